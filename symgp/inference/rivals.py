"""Rivals: the distinct formulas that the data cannot rule out, and what would tell them apart."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Any

import numpy as np
import sympy

from symgp.algebra.packing import reduce_verbatim
from symgp.inference.curve_error import CurveError
from symgp.process.settings import with_long_repr
from symgp.semantics.dataset import Dataset
from symgp.semantics.surroundings import Margins
from symgp.semantics.values import evaluate

# Formulas are compared, and a measurement is sought, up to this share of each range beyond it.
_BEYOND = Margins(widening=0.25)
# Enough points to see a narrow peak in one column, and few enough to fit in a millisecond.
_POINTS = 120
# A column with no more values than this is a setting, and has no others.
_FEW_VALUES = 3
# A suggested point is rounded to about this share of each column's range.
_RESOLUTION = 0.01


@with_long_repr
@dataclass(frozen=True)
class Rival:
    """A rival is a formula with the probability that its form is the right one of those listed.

    `size`, `loss` and `description_length` are those of a `Formula`. `error` gives its band.
    """

    expression: sympy.Expr
    size: int
    loss: float
    description_length: float
    error: CurveError = field(compare=False, repr=False)
    probability: float = 1.0

    __reduce__ = reduce_verbatim

    @classmethod
    def of(cls, formula: Any, error: CurveError | None = None) -> Rival:
        """The rival for a `Formula`. Without an `error`, it is one that holds exactly."""
        expr, error = formula.expression, error or CurveError(formula.expression)
        return cls(expr, formula.size, formula.loss, formula.description_length, error)


def with_probabilities(rivals: Sequence[Rival]) -> tuple[Rival, ...]:
    """The rivals with their posterior probabilities, which add up to 1."""
    lengths = np.nan_to_num([rival.description_length for rival in rivals], posinf=1e300)
    odds = np.exp(lengths.min() - lengths)
    shares = (odds / odds.sum()).tolist()
    return tuple(replace(r, probability=p) for r, p in zip(rivals, shares, strict=True))


@dataclass(frozen=True)
class NextMeasurement:
    """The next measurement is the `point` where one more row would best separate the rivals.

    `predictions` has each rival's value there, and `deviation` is that of the noise there.

    >>> NextMeasurement({"x": 12.0}, (5.0, 5.6, 4.9), 0.2).separations
    (0.0, 3.0, -0.5)
    """

    point: dict[str, float]
    predictions: tuple[float, ...]
    deviation: float

    @property
    def separations(self) -> tuple[float, ...]:
        """How far each rival's prediction is above the first's, in deviations of the noise."""
        first = self.predictions[0]
        return tuple(round((value - first) / self.deviation, 2) for value in self.predictions)


def points_around(
    data: Dataset, integer: Collection[str] = (), *, to_show: bool = False
) -> np.ndarray:
    """Points among the rows and a little beyond them, as an array with a row for each column.

    In several columns they are rows and rows moved outwards, so that they keep any correlation.
    Points `to_show` go into results, which hold no rows, so there the rows are rounded too.
    """
    rows = data.with_extremes(_POINTS // 2).columns
    is_line = np.count_nonzero(np.ptp(rows, axis=1)) == 1
    columns = []
    for name, column, whole in zip(data.names, rows, data.columns, strict=True):
        low, high = column.min(), column.max()
        values = np.unique(whole[:1000])
        if len(values) <= _FEW_VALUES and not (is_line and low < high):
            columns.append(np.resize(column, _POINTS if is_line else 2 * len(column)))
            continue
        wider = _BEYOND.widened(low, high)
        moved = np.linspace(*wider, _POINTS) if is_line else np.interp(column, (low, high), wider)
        digits = -math.floor(math.log10(_RESOLUTION * (high - low)))
        is_whole = name in integer or not (values % 1).any()
        points = moved if is_line else np.concatenate([column, moved])
        short = np.array(
            [round(v, min(digits, 0) if is_whole else digits) for v in points.tolist()]
        )
        # Rounding must not take a column of one sign to zero.
        short[(short == 0) & (low * high > 0)] = float(f"{low if low > 0 else high:.2g}")
        if not (is_line or to_show):
            short[: len(column)] = column
        columns.append(short)
    return np.array(columns)


@np.errstate(all="ignore")
def next_measurement(
    rivals: Sequence[Rival], names: Sequence[str], points: np.ndarray, inputs: Sequence[str]
) -> NextMeasurement | None:
    """The best of some points at which to measure, given by its `inputs`; None if none would help.

    It has the least overlap of the rivals' predictive distributions (Bhattacharyya's coefficient),
    summed over pairs of rivals by their probabilities.
    """
    if len(rivals) < 2:
        return None
    values = np.array([evaluate(rival.expression, names, points) for rival in rivals])
    noise = rivals[0].error.noise
    # Where no count is expected, one would still be only a little surprising.
    expected = np.maximum(values[0], noise.per_count) if noise.per_count else values[0]
    scatter = np.maximum(noise.deviations(expected), 1e-15 * np.abs(expected))
    spreads = [np.hypot(scatter, rival.error.deviations(names, points)) for rival in rivals]
    gain = np.zeros(points.shape[1])
    for i, j in combinations(range(len(rivals)), 2):
        distance = (values[i] - values[j]) / np.hypot(spreads[i], spreads[j])
        # A formula that the user chose may be very improbable, and is still to be put to the test.
        weight = max(rivals[i].probability, 1e-3) * rivals[j].probability
        gain -= weight * np.expm1(-(distance**2) / 4)
    gain = np.where(np.isfinite(values).all(axis=0) & (scatter > 0), np.nan_to_num(gain), 0.0)
    if not gain.any():
        return None
    best = int(gain.argmax())
    # In the columns that no rival uses, the best point would only tell which row it came from.
    used = {symbol.name for rival in rivals for symbol in rival.expression.free_symbols}
    usual = np.quantile(points, 0.5, axis=1, method="lower")
    place = np.where([name in used for name in names], points[:, best], usual)
    point = {name: float(place[names.index(name)]) for name in inputs}
    return NextMeasurement(point, tuple(values[:, best].tolist()), float(scatter[best]))
