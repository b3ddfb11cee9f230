"""Finding a fast wave in a residual: in a column, a product or ratio of columns, or a mix of two.

Descent finds a frequency only from within a fraction of a turn, and to polynomials and neighbouring
rows a fast wave looks like noise. But if the residual r holds a*cos(w*c + p), for an amplitude a
and a core c, then the sum of a*r*exp(-i*w*c) over the rows is large at that w and at no other.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from itertools import combinations, combinations_with_replacement
from typing import NamedTuple

import numpy as np
import sympy

from symgp.algebra.interning import Interned
from symgp.algebra.language import Language
from symgp.algebra.meter import Event, Meter
from symgp.semantics.dataset import Dataset
from symgp.semantics.fitted import Fitted
from symgp.semantics.values import Values

# Frequencies are this many turns apart over the range of their core, which a fit can bridge.
_TURN_STEP = 0.4
# The fewest and most turns of a core, and the most of each column in a mixture. Grafts find slower.
_FEWEST_TURNS, _MOST_TURNS, _MOST_MIXED_TURNS = 2, 200, 20
# A core's range is taken as this many times that of its middle half, since a ratio has no other.
_RANGE_PER_MIDDLE = 3.0
# The least power over that of noise, for which the largest of ten million is about 16.
_LEAST_POWER = 24.0
# Measured rows come in clusters, which some wave always meets a little. So a wave must also explain
# this share of the residual, and have so many distinct values of its core for each turn.
_LEAST_SHARE, _VALUES_PER_TURN = 0.2, 4
# Residuals and amplitudes are cut off at this many times their usual size, lest a few rows own all.
_CLIP = 3.0
# Products of two columns are amplitudes, and those of three are cores, only up to so many columns.
_MOST_FOR_PRODUCTS = 4


class _Peak(NamedTuple):
    """A peak has its `power`, the place of its `amplitude`, and its `angle`."""

    power: float
    amplitude: int
    angle: Interned


class Periodogram:
    """A periodogram finds waves on these rows, if the language has a sine.

    It scans one core after another, for as long as `proceed` says so.
    """

    def __init__(
        self,
        language: Language,
        data: Dataset,
        meter: Meter,
        proceed: Callable[[], bool] = lambda: True,
    ) -> None:
        self._proceed = proceed
        self._builder, self._data, self._meter = language.builder, data, meter
        self._language, self._cache = language, Values(data.symbols, data.columns)
        self._variables = [x for x in language.variables if np.ptp(self._cache.vector(x))]
        self._has_few_columns = len(self._variables) <= _MOST_FOR_PRODUCTS

    def monomials(self) -> list[Interned]:
        """The usual amplitudes: 1, the columns, and if those are few, reciprocals and products."""
        builder, variables = self._builder, self._variables
        products = map(builder.mul, combinations_with_replacement(variables, 2))
        further = [*products, *(builder.raised(x, -1) for x in variables)]
        return [builder.one, *variables, *(further if self._has_few_columns else ())]

    @np.errstate(all="ignore")
    def waves(self, residual: np.ndarray, amplitudes: Iterable[Interned]) -> list[Interned]:
        """For each core, its strongest wave if that stands above noise; the strongest first."""
        if sympy.sin not in self._language.functions:
            return []
        sizes = dict(self._with_values(amplitudes))
        weights, bounded = self._data.weights, _clipped(np.array([residual, *sizes.values()]))
        table = bounded[1:] * (weights * bounded[0])
        table -= table.mean(axis=1, keepdims=True)  # A level would pass for the slowest waves.
        # A power is then half of what the wave would take off the squared error.
        table = np.nan_to_num(table / np.sqrt(bounded[1:] ** 2 @ weights)[:, None])
        least = _LEAST_POWER * (table**2).sum(axis=1)
        least = np.maximum(least, _LEAST_SHARE / 2 * (weights @ bounded[0] ** 2))
        peaks = [*self._peaks_of_cores(table), *self._peaks_of_mixtures(table)]
        peaks = sorted((p for p in peaks if p.power > least[p.amplitude]), key=lambda p: -p.power)
        return [self._term(list(sizes)[peak.amplitude], peak.angle, residual) for peak in peaks]

    def _with_values(self, nodes: Iterable[Interned]) -> Iterator[tuple[Interned, np.ndarray]]:
        """Those that the language can write and that are defined on all rows, with their values."""
        for node in dict.fromkeys(nodes):
            fitted = Fitted.of(node, self._data, self._cache)
            if fitted is not None and self._language.offers(node.uses):
                yield node, fitted.values

    def _cores(self) -> Iterator[Interned]:
        builder, variables = self._builder, self._variables
        atoms = [*variables, *(builder.raised(x, -1) for x in variables)]
        for count in (1, 2, 3) if self._has_few_columns else (1, 2):
            products = map(builder.mul, combinations_with_replacement(atoms, count))
            yield from (product for product in products if product.value is None)

    def _peaks_of_cores(self, table: np.ndarray) -> Iterator[_Peak]:
        builder = self._builder
        for core, values in self._with_values(self._cores()):
            if not self._proceed():
                return
            frequencies, phasors = _phasors(values, _FEWEST_TURNS, _MOST_TURNS)
            if not len(frequencies):
                continue
            powers = np.abs(table.astype(np.complex64) @ phasors.T) ** 2
            self._meter.count(Event.PERIODOGRAM, phasors.size, phasors.size * len(table))
            place, best = np.unravel_index(powers.argmax(), powers.shape)
            angle = builder.scale(float(frequencies[best]), core)
            yield _Peak(float(powers.max()), int(place), angle)

    def _peaks_of_mixtures(self, table: np.ndarray) -> Iterator[_Peak]:
        builder, most = self._builder, _MOST_MIXED_TURNS
        grids = {x: _phasors(self._cache.vector(x), -most, most) for x in self._variables}
        for x, y in combinations(self._variables, 2):
            if not self._proceed():
                return
            # A wave is the same with both frequencies negated, so the first need only be positive.
            is_positive = grids[x][0] > 0
            (first, along), (second, across) = (grid[is_positive] for grid in grids[x]), grids[y]
            if not len(first):
                continue
            weighted = table.astype(np.float32)[:, None] * along
            powers = np.abs(weighted.reshape(-1, along.shape[1]) @ across.T) ** 2
            self._meter.count(Event.PERIODOGRAM, 0, weighted.size * len(across))
            place, i, j = np.unravel_index(powers.argmax(), (len(table), len(first), len(second)))
            parts = builder.scale(float(first[i]), x), builder.scale(float(second[j]), y)
            yield _Peak(float(powers.max()), int(place), builder.add(parts))

    def _term(self, amplitude: Interned, angle: Interned, residual: np.ndarray) -> Interned:
        """The amplitude times the sine of the angle, with the factor and phase that fit best."""
        builder, sizes, angles = self._builder, *map(self._cache.vector, (amplitude, angle))
        weighted = self._data.weights * sizes
        overlap = (weighted * residual) @ np.exp(-1j * angles) * 2 / (weighted @ sizes)
        phase = builder.number(float(np.angle(overlap)) + math.pi / 2)
        wave = builder.apply(sympy.sin, builder.add([angle, phase]))
        return builder.mul([builder.number(float(abs(overlap))), amplitude, wave])


def _clipped(table: np.ndarray) -> np.ndarray:
    limits = _CLIP * np.quantile(np.abs(table), 0.75, axis=1, keepdims=True)
    return np.nan_to_num(np.clip(table / limits, -1, 1))


def _phasors(values: np.ndarray, fewest: float, most: float) -> tuple[np.ndarray, np.ndarray]:
    """Frequencies w between these turns that the values can show, and exp(-i*w*values) for each."""
    low, middle, high = np.quantile(values, [0.25, 0.5, 0.75])
    span = min(_RANGE_PER_MIDDLE * (high - low) or math.inf, np.ptp(values)) or 1.0
    turns = np.arange(fewest, most, _TURN_STEP)
    turns = turns[np.abs(turns) * _VALUES_PER_TURN < len(np.unique(values))]
    # Single precision has a narrow range, so the values' unit is divided out first.
    positions = ((values - middle) / span).astype(np.float32)
    angles = np.outer((turns * math.tau).astype(np.float32), positions)
    phasors = np.empty(angles.shape, np.complex64)
    phasors.real, phasors.imag = np.cos(angles), -np.sin(angles)
    return turns * math.tau / span, phasors
