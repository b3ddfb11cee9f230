"""The library: small trees with their outputs, searched for the one that suits a site best."""

from __future__ import annotations

import math
from functools import cache, cached_property
from itertools import islice

import numpy as np
import sympy

from symgp.algebra.interning import Interned
from symgp.algebra.language import Language
from symgp.algebra.meter import UNMETERED, Event, Meter
from symgp.bank.enumeration import Bank
from symgp.bank.expression_table import ExpressionTable
from symgp.semantics.dataset import Dataset
from symgp.semantics.desired import Desired
from symgp.semantics.surroundings import Surroundings

_TREES = 500
# Geometric mutation draws from no more trees than this, which bounds the size of its sums.
_SAFE_TREES = 200
# Products of values between these stay far from the limits of doubles.
_SMALLEST, _LARGEST = 1e-100, 1e100
# A tree counts as constant if its range is under this share of its size, or under some weights if
# its variance is under this share of its mean square.
_LEAST_VARIATION = 1e-9
# A line that explains less than this share of the aim's squared mean explains only its rounding.
_LEAST_GAIN = 1e-28
# Gains that differ by less than this share differ by rounding.
_SAME_GAIN = 1e-12
# One row in so many is used to rule trees out, before the rest are measured on all rows.
_ROWS_PER_PROBE = 8


class Library(ExpressionTable):
    """The library is the table of the bank's simplest entries that are defined and vary.

    Its values are the trees' own outputs, and its searches weigh the rows as the data does. Search
    it within `np.errstate`.
    """

    @np.errstate(all="ignore")
    def __init__(self, language: Language, data: Dataset, meter: Meter = UNMETERED) -> None:
        builder = language.builder
        bank = Bank(language, data.columns, _TREES, np.random.default_rng(0))
        values = bank.values(data.columns)
        sizes = np.abs(values).max(axis=1)
        varies = np.ptp(values, axis=1) > _LEAST_VARIATION * sizes
        kept = np.flatnonzero(varies & (sizes > _SMALLEST) & (sizes < _LARGEST))[:_TREES]

        # This keeps SymPy's expression, since the builder may release its nodes between searches.
        @cache
        def built(index: int) -> sympy.Expr:
            return bank.expression(int(kept[index])).expr

        super().__init__(values[kept], bank.costs[kept], lambda i: builder.intern(built(i)))
        self._builder, self._data, self._meter = builder, data, meter
        meter.count(Event.LIBRARY_BUILT)

    @cached_property
    def safe(self) -> ExpressionTable:
        """The simplest trees that are sure to be defined and bounded around the rows too.

        Their values are on the unit interval.
        """
        around = Surroundings.of(self._data)
        found = (i for i in range(len(self)) if around.is_safe(self.expression(i).expr))
        safe = self.take(np.fromiter(islice(found, _SAFE_TREES), int))
        self._meter.count(Event.LIBRARY_PROVED)
        return safe.on_unit_interval()

    def nearest(self, desired: Desired) -> Interned | None:
        """The tree or constant with the least squared distance to each row's nearest choice.

        Rows where any value would do, or none, are left out; None if that is all of them.
        """
        first = np.fmax.reduce(desired.choices, axis=0)
        is_bound = np.abs(first) < _LARGEST
        weights = self._data.weights * is_bound
        total = weights.sum()
        if not total:
            return None
        first = np.where(is_bound, first, 0.0)
        choices = np.where(np.abs(desired.choices) < _LARGEST, desired.choices, first)
        constants = choices @ weights / total
        misses = _distances(constants[:, None], choices, weights)
        if len(choices) == 1:
            distances = self.squares @ weights - self.values @ (2 * weights * first)
            distances += weights @ first**2
            self._meter.count(Event.LIBRARY_SEARCH, values=self.values.size)
        else:
            # Most trees miss by more on a few rows than the best constant does on all.
            few = self._first_outputs.shape[1]
            distances = _distances(self._first_outputs, choices[:, :few], weights[:few])
            close = np.flatnonzero(distances < misses.min())
            distances[close] = _distances(self.values[close], choices, weights)
            self._meter.count(Event.LIBRARY_CHOICE, values=len(close) * choices.size)
        if len(self) and distances.min() < misses.min():
            return self.expression(int(distances.argmin()))
        return self._builder.number(float(constants[misses.argmin()]))

    def best_line(self, aim: np.ndarray, emphasis: np.ndarray | float = 1.0) -> Interned | None:
        """a + b*L by weighted least squares, for the tree L at the least angle to the aim.

        Angles are between vectors less their means. Rows whose aim is not finite are left out.
        """
        weights = self._data.weights * emphasis
        is_bound = np.isfinite(aim * aim * weights)
        weights, aim = np.where(is_bound, weights, 0.0), np.where(is_bound, aim, 0.0)
        total = weights.sum()
        if not 0 < total < math.inf:
            return None
        weights /= total
        mean = float(weights @ aim)
        builder, centred = self._builder, self._centred
        shifts, moments = centred.values @ weights, centred.squares @ weights
        covariances, variances = centred.values @ (weights * (aim - mean)), moments - shifts**2
        gains = np.where(variances > _LEAST_VARIATION * moments, covariances**2 / variances, 0.0)
        self._meter.count(Event.LIBRARY_SEARCH, values=self.values.size)
        if not len(self) or not gains.max() > _LEAST_GAIN * mean * mean:
            return builder.number(mean)
        # Of trees that differ by an offset or a factor, rounding must not favour the larger.
        best = int((gains >= (1 - _SAME_GAIN) * gains.max()).argmax())
        slope = float(covariances[best] / variances[best])
        offset = mean - slope * float(centred.offsets[best] + shifts[best])
        return builder.add([builder.number(offset), builder.scale(slope, self.expression(best))])

    @cached_property
    def _first_outputs(self) -> np.ndarray:
        return np.asfortranarray(self.values[:, : 1 + len(self._data) // _ROWS_PER_PROBE])

    @cached_property
    def _centred(self) -> ExpressionTable:
        """The trees less their medians, so that a variance loses few digits to a large mean."""
        medians = np.median(self.values, axis=1)
        return ExpressionTable(self.values - medians[:, None], self.costs, self.expression, medians)


def _distances(outputs: np.ndarray, choices: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each vector's weighted squared distance, taking on each row the nearest of the choices."""
    least = outputs - choices[0]
    least *= least
    for choice in choices[1:]:
        gaps = outputs - choice
        gaps *= gaps
        np.minimum(least, gaps, out=least)
    return least @ weights
