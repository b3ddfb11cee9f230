"""The box around the data, where unseen rows are likely to fall, and what is safe on it.

A formula is safe if interval arithmetic proves every part of it to be defined and bounded on the
whole box. That asks nothing of the target, and so suits formulas that must never fail on a new
row. A law may have a true pole among the rows: `semantics.poles` asks whether the target shows it.
"""

from __future__ import annotations

from dataclasses import dataclass

import sympy

from symgp.algebra.intervals import Box, Encloser
from symgp.semantics.dataset import Dataset

# The memory of proofs is cleared at this many subexpressions, to bound its size.
_MOST_REMEMBERED = 20_000


def bounding_box(data: Dataset) -> Box:
    """The least and the greatest value of each column."""
    ends = zip(data.columns.min(axis=1).tolist(), data.columns.max(axis=1).tolist(), strict=True)
    return dict(zip(data.symbols, ends, strict=True))


@dataclass(frozen=True)
class Margins:
    """Margins say how far beyond the data a formula must be safe, and how large it may get.

    Each range grows by the share `widening` at both ends. A column of one sign is taken to keep
    it, so the end next to zero keeps at least the share `clearance` of its distance from zero.
    `stops_at_zero` says whether a range that just reaches zero counts as being of one sign.

    >>> Margins(widening=0.25).widened(1.0, 9.0)
    (0.1, 11.0)
    """

    widening: float = 0.1
    clearance: float = 0.1
    stops_at_zero: bool = True
    largest: float = 1e100  # The product of three such values is still finite.

    def widened(self, low: float, high: float) -> tuple[float, float]:
        margin = self.widening * high - self.widening * low  # The width itself could overflow.
        wider_low, wider_high = low - margin, high + margin
        if low > 0 or (low == 0 and self.stops_at_zero):
            wider_low = max(wider_low, self.clearance * low)
        if high < 0 or (high == 0 and self.stops_at_zero):
            wider_high = min(wider_high, self.clearance * high)
        return wider_low, wider_high


class Surroundings:
    """The surroundings of some data are its columns' ranges, widened by margins.

    >>> x = sympy.Symbol("x")
    >>> around = Surroundings({x: (1.0, 9.0)}, Margins())
    >>> [around.is_safe(1 / u) for u in (x, x - 5, x - 9.5, x - 12)]
    [True, False, False, True]
    """

    def __init__(self, ranges: Box, margins: Margins) -> None:
        self.box = {symbol: margins.widened(*side) for symbol, side in ranges.items()}
        self._largest = margins.largest
        self._forget()

    @classmethod
    def of(cls, data: Dataset) -> Surroundings:
        """The surroundings of a dataset's rows, with the default margins."""
        return cls(bounding_box(data), Margins())

    def _forget(self) -> None:
        self._encloser = Encloser(self.box)
        self._verdicts: dict[sympy.Expr, bool] = {}

    def remembers(self, expr: sympy.Expr) -> bool:
        """Whether `is_safe` would answer without a new proof."""
        return expr in self._verdicts

    def is_safe(self, expr: sympy.Expr) -> bool:
        """Whether intervals prove each part to be defined and bounded on all of the box."""
        verdict = self._verdicts.get(expr)
        if verdict is None:
            if len(self._verdicts) >= _MOST_REMEMBERED:
                self._forget()
            # Even a bounded function is NaN in doubles once its argument has overflowed.
            verdict = all(map(self.is_safe, expr.args)) and self._has_safe_values(expr)
            self._verdicts[expr] = verdict
        return verdict

    def _has_safe_values(self, expr: sympy.Expr) -> bool:
        values = self._encloser.of(expr)
        return values.is_total and -self._largest < values.low <= values.high < self._largest
