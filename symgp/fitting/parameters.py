"""A formula in named parameters, each of which may stand in several places, as a problem to fit."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
import sympy

from symgp.algebra.interning import InternTable
from symgp.algebra.meter import UNMETERED, Event, Meter
from symgp.fitting.constraints import Constraints
from symgp.fitting.least_squares import (
    UNRESOLVED,
    LinearisedFit,
    Stopping,
    minimise,
    sums_of_squares,
)
from symgp.semantics.dataset import Dataset
from symgp.semantics.impact import backpropagate
from symgp.semantics.values import Values

# A descent only has to tell one minimum from another.
_DESCENT_TOLERANCE, _DESCENT_PATIENCE = 1e-9, 12
_POLISHING_STEPS = 200
# A parameter's error goes as the root of the gain that is left, so polishing goes on until that
# gain is lost in rounding. In a sum over many rows, that happens sooner.
_POLISHING_TOLERANCE, _MANY_ROWS_TOLERANCE, _MANY_ROWS = 1e-24, 1e-13, 50_000
# This keeps the normal equations solvable where linear parameters are redundant.
_RIDGE = 1e-14
# Every subexpression's values are kept, since the backward pass needs them all.
_UNLIMITED_BYTES = 1 << 40
# Projection leaves less than this share of a column only by rounding.
_ABSORBED = 1e-10


class Parametric:
    """A formula with parameters, on some rows. Its methods take many trial points at once.

    Points are the rows of an array. Errors are mean squares over the target's variance, and
    infinite where the formula is undefined on some row. Use it within `np.errstate`.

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

    def errors(self, points: np.ndarray) -> np.ndarray:
        return sums_of_squares(self._residuals(self._values(points)))

    def jacobian(self, point: np.ndarray) -> np.ndarray:
        """The formula's derivative in each parameter, on each row."""
        return self._jacobian(self._values(point[None]), 1)[0]

    def by_row(self, trials: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Outputs and derivatives, shaped like the trials, if the one parameter differs by row."""
        values = self._values_by_row(trials.reshape(1, -1), len(trials))
        outputs = values.vector(self._node).reshape(trials.shape)
        return outputs, self._jacobian(values, len(trials))[:, 0]

    def linearised(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The scaled residuals and Jacobian, in the form that `least_squares` asks for."""
        values = self._values(points)
        return self._residuals(values), self._jacobian(values, len(points)) * self._scale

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
        residuals, jacobian = self.linearised(points)
        terms, residuals = jacobian[:, self.linear], residuals[:, None]
        coefficients = _regressed(residuals, terms)
        points[:, self.linear] = coefficients[:, 0]
        return points, sums_of_squares((residuals - coefficients @ terms)[:, 0])

    def descended(self, points: np.ndarray, steps: int) -> tuple[np.ndarray, np.ndarray]:
        """Points at or near the minima below these, however far off they are, and their errors.

        The linear parameters are solved for at every step, which widens the basin of the others.
        This is variable projection (Golub and Pereyra 1973).
        """
        if len(self.linear) < len(self.parameters):
            solved = Constraints(fixed=frozenset(self.linear))
            start = LinearisedFit.at(self._linearised_after_projection, points, solved)
            stopping = Stopping(steps, _DESCENT_TOLERANCE, patience=_DESCENT_PATIENCE)
            points = minimise(start, stopping).points
        return self.projected(points)

    def polished(
        self, point: np.ndarray, is_late: Callable[[], bool] = lambda: False
    ) -> np.ndarray:
        """The nearest minimum, or the best point that was reached before it `is_late`."""
        if not len(point) or is_late():
            return point
        tolerance = _MANY_ROWS_TOLERANCE if len(self.data) > _MANY_ROWS else _POLISHING_TOLERANCE
        stopping = Stopping(_POLISHING_STEPS, tolerance, is_late=is_late)
        # A user's formula may be as ill-conditioned as a polynomial in the calendar year.
        start = LinearisedFit.at(self.linearised, point[None], cutoff=UNRESOLVED)
        return minimise(start, stopping).points[0]

    def _linearised_after_projection(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The Jacobian loses whatever part of it the linear parameters would make up for."""
        if not self.linear:
            return self.linearised(points)
        residuals, jacobian = self.linearised(self.projected(points)[0])
        terms = jacobian[:, self.linear]
        left = jacobian - _regressed(jacobian, terms) @ terms
        # Of a parameter that they make up for wholly only rounding is left, and it must not move.
        sizes, before = (np.abs(j).max(axis=2, keepdims=True) for j in (left, jacobian))
        return residuals, np.where(sizes < _ABSORBED * before, 0.0, left)

    def _values(self, points: np.ndarray) -> Values:
        return self._values_by_row(points.T.repeat(len(self.data), axis=1), len(points))

    def _values_by_row(self, parameters: np.ndarray, copies: int) -> Values:
        """Values on copies of the rows laid end to end, with each parameter as one more column."""
        size = self._node.size
        self.meter.count(Event.PARAMETRIC_PASS, size, size * parameters.shape[1])
        columns = np.vstack([np.tile(self.data.columns, copies), parameters])
        symbols = (*self.data.symbols, *self.parameters)
        return Values(symbols, columns, _UNLIMITED_BYTES, by_row=True)

    def _residuals(self, values: Values) -> np.ndarray:
        outputs = values.vector(self._node).reshape(-1, len(self.data))
        return (self.data.target - outputs) * self._scale

    def _jacobian(self, values: Values, copies: int) -> np.ndarray:
        """The sum of the impacts of each parameter's places, or zero where that is not finite."""
        sums = np.zeros((len(self.parameters), copies * len(self.data)))
        position = {parameter: index for index, parameter in enumerate(self.parameters)}
        for _, part, impact in backpropagate(self._node, values):
            if not part.args and part.expr in position:
                sums[position[part.expr]] += impact
        by_copy = sums.reshape(len(sums), copies, len(self.data)).swapaxes(0, 1)
        return np.where(np.isfinite(by_copy), by_copy, 0.0)


def _regressed(targets: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """For each point, the least-squares coefficients of its terms, by target and term."""
    largest = np.maximum(np.abs(terms).max(axis=2, keepdims=True), 1e-300)
    terms = terms / largest
    gram = terms @ terms.swapaxes(1, 2)
    diagonal = np.arange(gram.shape[1])
    gram[:, diagonal, diagonal] += _RIDGE * (gram[:, diagonal, diagonal] + 1)
    overlaps = terms @ np.where(np.isfinite(targets), targets, 0.0).swapaxes(1, 2)
    return (np.linalg.solve(gram, overlaps) / largest).swapaxes(1, 2)


def _degree(expr: sympy.Basic, symbols: set[sympy.Symbol]) -> float:
    """The degree as a polynomial in the symbols, read from the form; infinite if it is none."""
    if not expr.args:
        return float(expr in symbols)
    degrees = [_degree(arg, symbols) for arg in expr.args]
    if expr.is_Add or not any(degrees):
        return max(degrees)
    return sum(degrees) if expr.is_Mul else math.inf
