"""Expressions with their values on some rows, so that one matrix product can search them all.

The grafts' donors, the semantic operators' library and the classifier's candidate terms are all
such tables. An expression is built only when a search has chosen it.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cached_property

import numpy as np

from symgp.algebra.interning import Interned

# Values that vary by less than this share of their size are constant but for rounding.
_LEAST_VARIATION = 1e-12
# The squares of ranges outside these come near the limits of doubles.
_NARROWEST, _WIDEST = 1e-150, 1e150
# This is added to a deviation before dividing by it, so that a constant becomes zero.
_LEAST_DEVIATION = 1e-20


class ExpressionTable:
    """An expression table holds a row of `values` and a cost for each of its expressions.

    `expression(i)` builds the i-th, and `family(i)` is the same for those that differ in their
    constants alone. A table can be rescaled for searching in single precision, which is faster.
    The values that it was made from are then `offsets[i] + scales[i] * values[i]`.

    >>> table = ExpressionTable(np.array([[7.0, 7, 7], [2, 3, 6]]), np.ones(2), "ab".__getitem__)
    >>> donors = table.on_unit_interval()
    >>> len(donors), donors.expression(0), donors.values.tolist()
    (1, 'b', [[0.0, 0.25, 1.0]])
    """

    def __init__(
        self,
        values: np.ndarray,
        costs: np.ndarray,
        expression: Callable[[int], Interned],
        offsets: np.ndarray | None = None,
        scales: np.ndarray | None = None,
        family: Callable[[int], Hashable] = int,
    ) -> None:
        self.values, self.costs = values, costs
        self.expression, self.family = expression, family
        self.offsets = np.zeros(len(costs)) if offsets is None else offsets
        self.scales = np.ones(len(costs)) if scales is None else scales

    def __len__(self) -> int:
        return len(self.costs)

    @cached_property
    def squares(self) -> np.ndarray:
        """The squared values, whose product with the rows' weights gives the squared lengths."""
        return self.values**2

    def take(self, indices: np.ndarray) -> ExpressionTable:
        """The table of these expressions alone."""
        return self._part(
            indices, self.values[indices], self.offsets[indices], self.scales[indices]
        )

    @np.errstate(all="ignore")
    def on_unit_interval(self) -> ExpressionTable:
        """Those that are finite and not constant, each mapped onto [0, 1] in single precision."""
        lows, highs = self.values.min(axis=1), self.values.max(axis=1)
        widths = highs - lows
        varies = widths > _LEAST_VARIATION * np.abs(highs)
        kept = np.flatnonzero(varies & (widths > _NARROWEST) & (widths < _WIDEST))
        return self._rescaled(kept, self.values[kept], lows[kept], widths[kept])

    @np.errstate(all="ignore")
    def standardised(self) -> ExpressionTable:
        """All of them with mean 0 and deviation 1, in single precision. A constant becomes 0."""
        means = self.values.mean(axis=1)
        deviations = np.sqrt(np.mean((self.values - means[:, None]) ** 2, axis=1))
        everything = np.arange(len(self))
        return self._rescaled(everything, self.values, means, deviations + _LEAST_DEVIATION)

    def _rescaled(
        self, indices: np.ndarray, values: np.ndarray, origins: np.ndarray, units: np.ndarray
    ) -> ExpressionTable:
        rescaled = values - origins[:, None]
        rescaled /= units[:, None]
        scales = self.scales[indices]
        offsets = self.offsets[indices] + scales * origins
        return self._part(indices, rescaled.astype(np.float32), offsets, scales * units)

    def _part(
        self, indices: np.ndarray, values: np.ndarray, offsets: np.ndarray, scales: np.ndarray
    ) -> ExpressionTable:
        # The part refers to these functions and not to this table, whose values can then be freed.
        expression, family = self.expression, self.family
        return ExpressionTable(
            values,
            self.costs[indices],
            lambda index: expression(int(indices[index])),
            offsets,
            scales,
            lambda index: family(int(indices[index])),
        )


def in_order(ranks: np.ndarray, sizes: Sequence[int]) -> Iterator[tuple[int, int]]:
    """A table's number and a place in it, from the lowest rank up, given their ranks end to end.

    >>> list(in_order(np.array([0.5, 0.1, 0.3]), [2, 1]))
    [(0, 1), (1, 0), (0, 0)]
    """
    for place in np.argsort(ranks, kind="stable").tolist():
        number = 0
        while place >= sizes[number]:
            place -= sizes[number]
            number += 1
        yield number, place
