"""Least squares in named parameters, which may each stand in several places."""

from __future__ import annotations

import math
import time
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import scipy  # Its subpackages load on first use, and this one takes 0.2 s.
import sympy

from symgp.algebra.interning import InternTable
from symgp.semantics.dataset import Dataset
from symgp.semantics.impact import backpropagate
from symgp.semantics.meter import UNMETERED, Event, Meter
from symgp.semantics.values import Values

_MOST_DAMPING = 1e8
_MANY_ROWS = 50_000


class Parametric:
    """A formula on some rows. Its methods take many trial points at once, one in each row.

    Use it within `np.errstate`.

    >>> x, a, b = sympy.symbols("x a b")
    >>> rows = np.linspace(1, 5, 9)
    >>> data = Dataset.of(["x"], rows[None], 3 * rows / (2 + rows))
    >>> model = Parametric(a * x / (b + x), (a, b), data)
    >>> model.polished(np.ones(2)).round(9), model.linear
    (array([3., 2.]), [0])
    """

    def __init__(
        self,
        expr: sympy.Expr,
        parameters: Sequence[sympy.Symbol],
        data: Dataset,
        meter: Meter = UNMETERED,
    ) -> None:
        self.expr, self.parameters, self.data = expr, tuple(parameters), data
        self._node = InternTable().intern(expr)
        self._scale = np.sqrt(data.weights / len(data)) / data.spread
        self.meter = meter

    def _values(self, points: np.ndarray) -> Values:
        return self._values_by_row(points.T.repeat(len(self.data), axis=1))

    def _values_by_row(self, parameters: np.ndarray) -> Values:
        """On copies of the rows end to end, with each parameter as one more column."""
        size = self._node.size
        self.meter.count(Event.PARAMETRIC_PASS, size, size * parameters.shape[1])
        copies = np.tile(self.data.columns, parameters.shape[1] // len(self.data))
        symbols = (*self.data.symbols, *self.parameters)
        return Values(symbols, np.vstack([copies, parameters]), 1 << 40, by_row=True)

    def _slopes(self, values: Values, copies: int) -> np.ndarray:
        slopes = np.zeros((len(self.parameters), copies * len(self.data)))
        position = {parameter: index for index, parameter in enumerate(self.parameters)}
        for _, part, impact in backpropagate(self._node, values):
            if not part.args and part.expr in position:
                slopes[position[part.expr]] += impact
        by_copy = slopes.reshape(len(slopes), copies, len(self.data)).swapaxes(0, 1)
        return np.where(np.isfinite(by_copy), by_copy, 0.0)

    def slopes(self, point: np.ndarray) -> np.ndarray:
        """In each parameter, on each row."""
        return self._slopes(self._values(point[None]), 1)[0]

    def by_row(self, trials: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Outputs and slopes, shaped like the trials, if its one parameter differs by row."""
        values = self._values_by_row(trials.reshape(1, -1))
        return values.vector(self._node).reshape(trials.shape), self._slopes(values, len(trials))[
            :, 0
        ]

    def _residuals(self, values: Values) -> np.ndarray:
        outputs = values.vector(self._node).reshape(-1, len(self.data))
        return (self.data.target - outputs) * self._scale

    def errors(self, points: np.ndarray) -> np.ndarray:
        """Mean squares over the target's variance; infinite if undefined on some row."""
        return _sum_of_squares(self._residuals(self._values(points)))

    def linearised(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Scaled residuals by point and row, and the formula's slopes by point, parameter, row."""
        values = self._values(points)
        return self._residuals(values), self._slopes(values, len(points)) * self._scale

    @cached_property
    def linear(self) -> list[int]:
        """The positions of parameters in all of which together the formula is linear."""
        chosen: list[sympy.Symbol] = []
        for parameter in self.parameters:
            if _degree(self.expr, {*chosen, parameter}) <= 1:
                chosen.append(parameter)
        return [self.parameters.index(parameter) for parameter in chosen]

    def projected(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The points with their linear parameters solved for, and the errors there."""
        if not self.linear:
            return points, self.errors(points)
        points = points.copy()
        points[:, self.linear] = 0
        residuals, slopes = self.linearised(points)
        slopes = slopes[:, self.linear]
        solved = _damped_steps(residuals, slopes, np.full(len(points), 1e-14))
        points[:, self.linear] = solved
        return points, _sum_of_squares(residuals - np.einsum("kp,kpr->kr", solved, slopes))

    def descended(self, points: np.ndarray, steps: int) -> tuple[np.ndarray, np.ndarray]:
        """Levenberg-Marquardt with variable projection (Golub and Pereyra 1973)."""
        points, errors = self.projected(points.copy())
        damping = np.full(len(points), 1e-2)
        damped = np.ones(len(self.parameters))
        damped[self.linear] = 0
        for _ in range(steps if self.parameters else 0):
            active = np.flatnonzero((damping < _MOST_DAMPING) & (errors < math.inf))
            if not len(active):
                break
            residuals, slopes = self.linearised(points[active])
            step = _damped_steps(residuals, slopes, damping[active, None] * damped + 1e-14)
            trial, reached = self.projected(points[active] + step)
            is_better = reached < errors[active]
            is_done = is_better & (reached > (1 - 1e-9) * errors[active])
            points[active[is_better]], errors[active[is_better]] = (
                trial[is_better],
                reached[is_better],
            )
            damping[active] *= np.where(is_done, math.inf, np.where(is_better, 0.2, 8.0))
        return points, errors

    def polished(self, point: np.ndarray, deadline: float = math.inf) -> np.ndarray:
        """The nearest minimum, to all the digits that the rows determine; or, once it is past the
        `deadline`, the best point so far."""
        best, lowest = point, math.inf

        def residuals(trial: np.ndarray) -> np.ndarray:
            nonlocal best, lowest
            found = self._residuals(self._values(trial[None]))
            if (error := _sum_of_squares(found)[0]) < lowest:
                best, lowest = trial.copy(), error
            if lowest == math.inf or time.time() > deadline:
                raise _Halt
            return -found[0]

        if not len(point) or time.time() > deadline:
            return point
        try:
            return scipy.optimize.least_squares(
                residuals,
                point,
                lambda trial: self.linearised(trial[None])[1][0].T,
                x_scale="jac",
                # On many rows, a smaller gain is only the rounding of their sum.
                ftol=1e-13 if len(self.data) > _MANY_ROWS else None,
                xtol=1e-15,
                gtol=None,
                max_nfev=200,
            ).x
        except _Halt:
            return best


class _Halt(Exception):
    """Ends SciPy's iteration from inside."""


def _sum_of_squares(residuals: np.ndarray) -> np.ndarray:
    return np.nan_to_num((residuals**2).sum(axis=1), nan=math.inf, posinf=math.inf)


def _damped_steps(residuals: np.ndarray, slopes: np.ndarray, damping: np.ndarray) -> np.ndarray:
    """For each point, the least-squares step, damped in proportion to each parameter's effect."""
    largest = np.maximum(np.abs(slopes).max(axis=2), 1e-300)
    slopes = slopes / largest[:, :, None]
    normal = slopes @ slopes.swapaxes(1, 2)
    diagonal = np.arange(normal.shape[1])
    normal[:, diagonal, diagonal] += damping.reshape(len(normal), -1) * (
        normal[:, diagonal, diagonal] + 1
    )
    pull = slopes @ np.nan_to_num(residuals, posinf=0, neginf=0)[:, :, None]
    return np.linalg.solve(normal, pull)[:, :, 0] / largest


def _degree(expr: sympy.Basic, symbols: set[sympy.Symbol]) -> float:
    """As a polynomial in the symbols, read from its form; infinite if it is not one."""
    if not expr.args:
        return float(expr in symbols)
    degrees = [_degree(arg, symbols) for arg in expr.args]
    if expr.is_Add or not any(degrees):
        return max(degrees)
    return sum(degrees) if expr.is_Mul else math.inf
