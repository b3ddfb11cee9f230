"""The library: small trees with their outputs, searched for the one that suits a site best."""

from __future__ import annotations

import math
from functools import cached_property
from itertools import islice

import numpy as np
import sympy

from symgp.algebra.interning import Interned
from symgp.algebra.language import Language
from symgp.bank.enumeration import Bank
from symgp.semantics.dataset import Dataset
from symgp.semantics.desired import Desired
from symgp.semantics.meter import UNMETERED, Event, Meter
from symgp.semantics.surroundings import Surroundings

_TREES = 500
_SAFE_TREES = 200


class Library:
    """The bank's simplest entries that vary and are defined on every row; `outputs` has a row each.

    Search it within `np.errstate`.
    """

    @np.errstate(all="ignore")
    def __init__(self, language: Language, data: Dataset, meter: Meter = UNMETERED) -> None:
        self._meter = meter
        self._builder, self._weights, self._data = language.builder, data.weights, data
        self._bank = Bank(language, data.columns, _TREES, np.random.default_rng(0))
        table = self._bank.values(data.columns)
        sizes = np.abs(table).max(axis=1)
        varies = np.ptp(table, axis=1) > 1e-9 * sizes
        self._entries = np.flatnonzero(varies & (sizes > 1e-100) & (sizes < 1e100))[:_TREES]
        self.outputs = table[self._entries]
        self.lows, self.widths = self.outputs.min(axis=1), np.ptp(self.outputs, axis=1)
        self._expressions: dict[int, sympy.Expr] = {}
        meter.count(Event.LIBRARY_BUILT)

    def __len__(self) -> int:
        return len(self._entries)

    def tree(self, index: int) -> Interned:
        if index not in self._expressions:
            self._expressions[index] = self._bank.expression(int(self._entries[index])).expr
        return self._builder.intern(self._expressions[index])

    @cached_property
    def safe(self) -> list[int]:
        """The simplest trees that are sure to be defined and bounded around the rows too."""
        around = Surroundings.of(self._data)
        found = (index for index in range(len(self)) if around.is_safe(self.tree(index).expr))
        safe = list(islice(found, _SAFE_TREES))
        self._meter.count(Event.LIBRARY_PROVED)
        return safe

    def nearest(self, desired: Desired) -> Interned | None:
        """The tree or constant with the least squared distance to each row's nearest choice.

        Rows where any value would do, or none, are left out; None if that is all of them.
        """
        first = np.fmax.reduce(desired.choices, axis=0)
        is_bound = np.abs(first) < 1e100
        weights = self._weights * is_bound
        total = weights.sum()
        if not total:
            return None
        first = np.where(is_bound, first, 0.0)
        choices = np.where(np.abs(desired.choices) < 1e100, desired.choices, first)
        constants = choices @ weights / total
        misses = _distances(constants[:, None], choices, weights)
        if len(choices) == 1:
            distances = self._squares @ weights - self.outputs @ (2 * weights * first)
            distances += weights @ first**2
            self._meter.count(Event.LIBRARY_SEARCH, values=self.outputs.size)
        else:
            # Most trees miss by more on a few rows than the best constant does on all.
            few = self._first_outputs.shape[1]
            distances = _distances(self._first_outputs, choices[:, :few], weights[:few])
            close = np.flatnonzero(distances < misses.min())
            distances[close] = _distances(self.outputs[close], choices, weights)
            self._meter.count(Event.LIBRARY_CHOICE, values=len(close) * choices.size)
        if len(self) and distances.min() < misses.min():
            return self.tree(int(distances.argmin()))
        return self._builder.number(float(constants[misses.argmin()]))

    def best_line(self, aim: np.ndarray, emphasis: np.ndarray | float = 1.0) -> Interned | None:
        """a + b*L by weighted least squares, for the tree L at the least angle to the aim.

        Angles are between vectors less their means. Rows whose aim is not finite are left out.
        """
        weights = self._weights * emphasis
        is_bound = np.isfinite(aim * aim * weights)
        weights, aim = np.where(is_bound, weights, 0.0), np.where(is_bound, aim, 0.0)
        total = weights.sum()
        if not 0 < total < math.inf:
            return None
        weights /= total
        mean = float(weights @ aim)
        builder, (centres, centred, squares) = self._builder, self._centred
        shifts, moments = centred @ weights, squares @ weights
        covariances, variances = centred @ (weights * (aim - mean)), moments - shifts**2
        gains = np.where(variances > 1e-9 * moments, covariances**2 / variances, 0.0)
        self._meter.count(Event.LIBRARY_SEARCH, values=self.outputs.size)
        if not len(self) or not gains.max() > 1e-28 * mean * mean:
            return builder.number(mean)
        # Of trees that differ by an offset or a factor, rounding must not favour the larger.
        best = int((gains >= (1 - 1e-12) * gains.max()).argmax())
        slope = float(covariances[best] / variances[best])
        offset = mean - slope * float(centres[best] + shifts[best])
        return builder.add([builder.number(offset), builder.scale(slope, self.tree(best))])

    @cached_property
    def _first_outputs(self) -> np.ndarray:
        return np.asfortranarray(self.outputs[:, : 1 + len(self._weights) // 8])

    @cached_property
    def _squares(self) -> np.ndarray:
        return self.outputs**2

    @cached_property
    def _centred(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        centres = np.median(self.outputs, axis=1)
        centred = self.outputs - centres[:, None]
        return centres, centred, centred**2


def _distances(outputs: np.ndarray, choices: np.ndarray, weights: np.ndarray) -> np.ndarray:
    least = outputs - choices[0]
    least *= least
    for choice in choices[1:]:
        gaps = outputs - choice
        gaps *= gaps
        np.minimum(least, gaps, out=least)
    return least @ weights
