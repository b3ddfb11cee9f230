"""What a run keeps of its data when it holds no rows."""

from __future__ import annotations

import math
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from typing import Any

import numpy as np

from symgp.inference.curve_error import CurveError

# A range is kept to so many digits of its width, which places an axis but gives away no value.
_RANGE_DIGITS = 2
# The caller's own context may have too few digits for a double.
_DECIMALS = Context(prec=28, Emin=-999, Emax=999, traps=[])


@dataclass(frozen=True)
class RowSummary:
    """A row summary stands in for the rows in a saved or pickled run.

    `names` are the inputs and then the named constants, and `ranges` has a rough one for each
    input. The target has none, since its extremes are often its outliers. `error` is that of the
    chosen formula, for a result that has no rivals to hold it.
    """

    names: tuple[str, ...]
    ranges: tuple[tuple[float, float], ...]
    has_errors: bool
    is_beyond_doubles: bool
    error: CurveError | None = None


@dataclass(frozen=True)
class Source:
    """A source is the table that the command line fitted, and the options that it was read with.

    `name` is None for a stream, which cannot be read again.
    """

    name: str | None
    options: dict[str, Any]


def rough_range(values: np.ndarray) -> tuple[float, float]:
    """The least and the greatest value, rounded outwards, but never to zero.

    >>> rough_range(np.array([0.0372, 8.4127])), rough_range(np.array([1991.27, 2020.61]))
    ((0.03, 8.5), (1991.0, 2021.0))
    """
    low, high = Decimal(repr(float(values.min()))), Decimal(repr(float(values.max())))
    place = (_DECIMALS.subtract(high, low) or high).adjusted() - _RANGE_DIGITS + 1

    def rounded(end: Decimal, way: str) -> float:
        own = min(place, end.adjusted())
        short = float(end.quantize(Decimal(f"1e{own}"), way, _DECIMALS))
        return short if math.isfinite(short) else float(end)

    return rounded(low, ROUND_FLOOR), rounded(high, ROUND_CEILING)
