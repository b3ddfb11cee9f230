"""Poles that a formula has within the data's range, and whether the data shows them.

`semantics.surroundings` refuses whatever it cannot prove to be safe. Here the burden is the other
way round, since a law such as 1/x may have a true pole: a formula is refused only if a pole is
really found, and the target does not follow it.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import pairwise

import mpmath
import numpy as np
import scipy  # Its subpackages load on first use.
import sympy

from symgp.algebra.domain import singular_parts
from symgp.algebra.interning import InternTable
from symgp.algebra.intervals import enclose
from symgp.algebra.precise import precise_value
from symgp.semantics.dataset import Dataset
from symgp.semantics.surroundings import bounding_box
from symgp.semantics.values import Values, evaluate

# The search for a zero starts from so many points of each kind, drawn from so many rows.
_STARTS, _SAMPLE = 24, 1000
_NEWTON_STEPS = 25
_STEP_LENGTHS = np.array([2.0, 1.0, 0.5, 0.1, 0.01])  # 2 is exact for a double zero.
# A point is on a zero once the denominator has fallen to this share of what it was at the start.
_ZERO_SHARE = 1e-7
# So many halvings close in on a change of sign as far as doubles can.
_BISECTIONS = 60
_MAX_POLES = 8
_WITNESSES = 5  # The rows nearest to a pole, which must show it.
# A row follows a pole if the pole's term is this many times the row's error.
_FOLLOWING = 3
# The term must also be this share of the target's interquartile range, or this many errors.
_VISIBLE_SHARE, _OVERWHELMING = 0.1, 1e4
# No pole adds more at a row than so many times its second difference there. A logarithm adds 19.5.
_GROWTH_PER_BEND = 20
# A formula is probed at 10**-k of the way from a pole to a row, for each k of a ladder. A double
# zero is located too roughly for the second ladder, and a weak pole hides from the first.
_LADDERS = ((3, 4, 5, 6), (7, 8, 9, 10))
# At this share of the way from a pole to a row, no power is so many times the target's size.
_PROBE_SHARE, _EXPLOSION = 1e-3, 1e40
# The data shows such a pole if a row next to it is so many times the usual size.
_EXPLOSION_SHOWN = 10


def has_unsupported_pole(expr: sympy.Expr, data: Dataset, intervals: str = "mpmath") -> bool:
    """Whether the formula is unbounded somewhere in the data's range without the data's support.

    Intervals clear most formulas. For the others a zero of the suspect denominator must really
    be found, among the rows or next to them, and the formula must really grow towards it. The
    data shows such a pole if that growth stands out from the errors on the nearest rows.

    >>> x, column = sympy.Symbol("x"), np.linspace(-1, 1, 40)
    >>> line = Dataset.of(["x"], [column], column)
    >>> has_unsupported_pole(x + 1e-4 / x, line), has_unsupported_pole(sympy.sin(x) / x, line)
    (True, False)
    >>> has_unsupported_pole(1 / x, Dataset.of(["x"], [column], 1 / column))
    False
    """
    # A needless rebuild would take a large offset out of an exponent, and overflow.
    plain = {s: twin for s in expr.free_symbols if (twin := sympy.Symbol(s.name)) != s}
    expr = expr.xreplace(plain)
    box = bounding_box(data)
    parts = singular_parts(expr, box, intervals)
    if not parts or enclose(expr, box, intervals).is_bounded:
        return False
    with np.errstate(all="ignore"):
        return any(
            _is_unsupported(expr, data, rows, feet)
            for part in parts
            if part.free_symbols
            for rows, feet in _Zeros(part, data).approaches()
        )


class _Zeros:
    """These are the zeros of a denominator, sought in the space of its own variables.

    The foot of a row is the point on a zero that the row is moved to.
    """

    def __init__(self, part: sympy.Expr, data: Dataset) -> None:
        self._data = data
        self._axes = [i for i, symbol in enumerate(data.symbols) if symbol in part.free_symbols]
        self._node = InternTable().intern(part)
        self._rows = data.columns[self._axes]
        self._low = self._rows.min(axis=1, keepdims=True)
        self._high = self._rows.max(axis=1, keepdims=True)
        self._width = np.where(self._high > self._low, self._high - self._low, 1.0)

    def _values(self, points: np.ndarray) -> np.ndarray:
        symbols = [self._data.symbols[axis] for axis in self._axes]
        flat = points.reshape(len(symbols), -1)
        return Values(symbols, flat, by_row=True).vector(self._node).reshape(points.shape[1:])

    def _distances(self, points: np.ndarray, others: np.ndarray) -> np.ndarray:
        return np.linalg.norm((points - others) / self._width, axis=0)

    def approaches(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each pole, the nearest rows, and those rows moved onto it."""
        values = self._values(self._rows)
        chosen = np.union1d(_smallest(np.abs(values), _STARTS), np.arange(len(values))[:_STARTS])
        feet, found = self._descend(np.hstack([self._rows[:, chosen], self._starts_between_rows()]))
        for crossing in self._crossings(values).T:
            yield self._nearest_rows(crossing[:, None])
        if not found.any():
            return
        if len(self._axes) == 1:
            _, distinct = np.unique(np.round(feet[0, found] / self._width[0], 6), return_index=True)
            for index in np.flatnonzero(found)[distinct[:_MAX_POLES]]:
                yield self._nearest_rows(feet[:, [index]])
        elif values.min() < 0 < values.max() or self._reaches(feet[:, found]):
            arrived = np.flatnonzero(found[: len(chosen)])
            if len(arrived) < _WITNESSES:
                yield self._nearest_rows(feet[:, found][:, :1])
                return
            distances = self._distances(self._rows[:, chosen[arrived]], feet[:, arrived])
            nearest = arrived[_smallest(distances, _WITNESSES)]
            yield self._moved(chosen[nearest], feet[:, nearest])

    def _crossings(self, values: np.ndarray) -> np.ndarray:
        """The points where the denominator changes sign between rows, along its only variable.

        Newton's method stalls on a steep exponential, whose pole is too narrow to be hit by chance.
        """
        if len(self._axes) > 1:
            return np.zeros((len(self._axes), 0))
        order = np.argsort(self._rows[0])
        signs = np.sign(values[order])
        gaps = np.flatnonzero(signs[:-1] * signs[1:] < 0)[:_MAX_POLES]
        low, high = self._rows[:, order[gaps]], self._rows[:, order[gaps + 1]]
        for _ in range(_BISECTIONS if len(gaps) else 0):
            middle = low + (high - low) / 2
            is_before = np.sign(self._values(middle)) == signs[gaps]
            low, high = np.where(is_before, (middle, high), (low, middle))
        return low

    def _starts_between_rows(self) -> np.ndarray:
        """The points where the denominator is least, on the segments from each row to the next."""
        sample = self._rows[:, :_SAMPLE]
        shares = np.linspace(0, 1, 4 * _SAMPLE // sample.shape[1] + 2)[1:-1, None]
        between = sample[:, None] + shares * (np.roll(sample, 1, axis=1) - sample)[:, None]
        between = between.reshape(len(sample), -1)
        return between[:, _smallest(np.abs(self._values(between)), _STARTS)]

    def _nearest_rows(self, foot: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self._moved(_smallest(self._distances(self._rows, foot), _WITNESSES), foot)

    def _moved(self, rows: np.ndarray, feet: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        moved = self._data.columns[:, rows]
        moved[self._axes] = feet
        return rows, moved

    def _descend(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Damped Newton steps within the box: where each point ends, and whether on a zero."""
        values = initial = self._values(points)
        each, axes = np.arange(points.shape[1]), np.eye(len(points))[:, :, None]
        for _ in range(_NEWTON_STEPS):
            reach = np.minimum(self._width, np.abs(points) + 1e-4 * self._width * (points == 0))
            nudge = np.maximum(1e-7 * reach, 1e-13 * np.abs(points))
            gradient = (self._values(points[:, None] + axes * nudge[:, None]) - values) / nudge
            gradient = np.nan_to_num(gradient * self._width)
            # A side of the box stops the motion across it, not along it.
            gradient[np.where(gradient * values > 0, points <= self._low, points >= self._high)] = 0
            step = np.nan_to_num(-values * gradient / (gradient**2).sum(axis=0) * self._width)
            trials = points[:, None] + _STEP_LENGTHS[:, None] * step[:, None]
            trials = np.clip(trials, self._low[:, None], self._high[:, None])
            outcomes = np.nan_to_num(self._values(trials), nan=np.inf)
            best = np.abs(outcomes).argmin(axis=0)
            gain = np.abs(outcomes[best, each] / values)
            points = np.where(gain < 1, trials[:, best, each], points)
            values = np.where(gain < 1, outcomes[best, each], values)
            if not np.any((gain < 0.9) & (np.abs(values) > 1e-30 * np.abs(initial))):
                break
        return points, np.abs(values) <= _ZERO_SHARE * np.abs(initial)

    def _reaches(self, feet: np.ndarray) -> bool:
        """Whether a zero is as near a row as rows are to each other, or in their convex hull."""
        rows, zeros = (((p - self._low) / self._width).T for p in (self._rows[:, :_SAMPLE], feet))
        rows = np.unique(rows, axis=0)
        tree = scipy.spatial.KDTree(rows)
        spacing = np.quantile(tree.query(rows[:200], k=2)[0][:, 1], 0.9)
        distances = tree.query(zeros)[0]
        if distances.min() <= 2 * spacing:
            return True
        mixtures = np.vstack([rows.T, np.ones(len(rows))])
        return any(
            scipy.optimize.nnls(mixtures, [*zeros[i], 1.0])[1] < 1e-9
            for i in _smallest(distances, 3)
        )


def _smallest(values: np.ndarray, count: int) -> np.ndarray:
    """The positions of the least values, in rising order of those."""
    some = np.argpartition(values, min(count, len(values)) - 1)[:count]
    return some[np.argsort(values[some], kind="stable")]


def _is_unsupported(expr: sympy.Expr, data: Dataset, rows: np.ndarray, feet: np.ndarray) -> bool:
    """Whether the formula grows from these rows to their feet, and the target does not follow."""
    points = data.columns[:, rows]
    quartiles = np.quantile(data.target[:_SAMPLE], [0.25, 0.75])
    if _explodes(expr, data, feet, points):
        return not np.abs(data.target[rows]).max() > _EXPLOSION_SHOWN * np.abs(quartiles).max()
    growth = np.array(
        [_growth(expr, data, foot, point) for foot, point in zip(feet.T, points.T, strict=True)]
    )
    if not (growth > 0).any():
        return False
    errors = np.abs(evaluate(expr, data.names, points) - data.target[rows])
    if not np.isfinite(errors).all():
        return True
    errors = np.maximum(errors, 1e-15 * np.abs(data.target[rows]))
    # A row that is fitted far better than its neighbours is a coincidence, or an outlier.
    errors = np.maximum(errors, np.quantile(errors, 0.25))[growth > 0]
    growth = growth[growth > 0]
    follows = growth > _FOLLOWING * errors
    is_visible = growth.max() > _VISIBLE_SHARE * np.ptp(quartiles)
    stands_out = is_visible or np.median(growth / errors) > _OVERWHELMING
    return not (follows[growth.argmax()] and follows.mean() > 0.5 and stands_out)


def _explodes(expr: sympy.Expr, data: Dataset, feet: np.ndarray, points: np.ndarray) -> bool:
    """Whether it grows faster than any power on either side of the feet, within the data's range.

    From one side, exp(1/u) sinks quietly to zero, so the rows may lie right beside it.
    """
    if not expr.has(sympy.exp, sympy.cosh, sympy.sinh) and all(
        power.exp.is_number for power in expr.atoms(sympy.Pow)
    ):
        return False
    probes = np.hstack([feet + side * _PROBE_SHARE * (points - feet) for side in (1, -1)])
    low, high = data.columns.min(axis=1)[:, None], data.columns.max(axis=1)[:, None]
    probes = probes[:, np.all((low <= probes) & (probes <= high), axis=0)]
    values = evaluate(expr, data.names, probes) if probes.size else np.zeros(0)
    return bool(np.any(np.abs(values) > _EXPLOSION * np.abs(data.target).max()))


def _growth(expr: sympy.Expr, data: Dataset, foot: np.ndarray, row: np.ndarray) -> float:
    """How much the pole's leading term adds at the row, against ten times further away.

    It is zero if the formula stays bounded on the way from the row to the pole. A narrow pole has
    died away before the row, so it adds no more than the formula's bend there bears out.
    """

    def at(share: float) -> mpmath.mpf:
        offsets = map(mpmath.mpf, share * (row - foot))
        point = (mpmath.fadd(a, b, exact=True) for a, b in zip(foot, offsets, strict=True))
        return precise_value(expr, dict(zip(data.symbols, point, strict=True)))

    for ladder in _LADDERS:
        values = [at(10.0**-rung) for rung in ladder]
        if any(map(mpmath.isinf, values)):
            return float(abs(at(0.5) - at(1.0))) or math.inf
        steps = np.array([float(b - a) for a, b in pairwise(values)])
        ratios = steps[1:] / steps[:-1]
        is_steady = np.all(ratios > 0.9) and ratios.max() < 2 * ratios.min()
        # Slightly missing a bounded jump, as in x*y/(x**2 + y**2), looks like a very faint pole.
        if is_steady and (ratios[0] < 2 or abs(steps[-1]) > abs(values[0])):
            leading = float(abs(steps[0]) / ratios[0] ** ladder[1])
            bend = float(abs(at(0.5) - 2 * at(0.75) + at(1.0)))
            return min(leading, max(_GROWTH_PER_BEND * bend, math.ulp(0.0)))
    return 0.0
