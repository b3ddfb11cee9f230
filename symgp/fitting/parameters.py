"""A formula in named parameters, each of which may stand in several places, as a problem to fit."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import sympy

from symgp.algebra.interning import Interned, InternTable
from symgp.algebra.meter import UNMETERED, Event, Meter
from symgp.algebra.sites import walk
from symgp.fitting.constraints import UNCONSTRAINED, Constraints
from symgp.fitting.least_squares import (
    UNRESOLVED,
    LinearisedFit,
    Stopping,
    minimise,
    sums_of_squares,
)
from symgp.fitting.overflow import may_overflow_harmlessly, widely_evaluated
from symgp.fitting.trial_values import TrialValues
from symgp.semantics.dataset import Dataset

# A descent only has to tell one minimum from another.
_DESCENT_TOLERANCE, _DESCENT_PATIENCE = 1e-9, 12
_POLISHING_STEPS = 200
# A parameter's error goes as the root of the gain that is left, so polishing goes on until that
# gain is lost in rounding. In a sum over many rows, that happens sooner.
_POLISHING_TOLERANCE, _MANY_ROWS_TOLERANCE, _MANY_ROWS = 1e-24, 1e-13, 50_000
# This keeps the normal equations solvable where linear parameters are redundant.
_RIDGE = 1e-14
# Projection leaves less than this share of a column only by rounding.
_ABSORBED = 1e-10
# Where an intermediate result overflows, a derivative is taken over this share of the parameter.
_DIFFERENCE = 1e-6


class Parametric:
    """A formula with parameters, on some rows. Its methods take many trial points at once.

    Points are the rows of an array. Errors are mean squares over the target's variance, and
    infinite where the formula is undefined on some row. They keep the fixed values and the bounds
    of the `constraints`. Use it within `np.errstate`.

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
        constraints: Constraints = UNCONSTRAINED,
    ) -> None:
        self.expr, self.parameters, self.data = expr, tuple(parameters), data
        self.meter, self.constraints = meter, constraints
        self._node = InternTable().intern(expr)
        self._scale = np.sqrt(data.weights / len(data)) / data.spread
        self._may_overflow = may_overflow_harmlessly(expr)
        self._known_holders: dict[tuple[int, ...], set[Interned]] = {}
        self._known_linear: dict[frozenset[int], list[int]] = {}

    def on(self, data: Dataset) -> Parametric:
        """The same problem on other rows."""
        other = copy.copy(self)
        other.data, other._scale = data, np.sqrt(data.weights / len(data)) / data.spread
        return other

    def holding(self, positions: Iterable[int]) -> Parametric:
        """The same problem with more of its parameters fixed."""
        other = copy.copy(self)
        other.constraints = replace(self.constraints, fixed=self.constraints.fixed.union(positions))
        return other

    @cached_property
    def limits(self) -> np.ndarray:
        """A row of each parameter's least value, and a row of its greatest."""
        ends = [self.constraints.bounds.get(i) for i in range(len(self.parameters))]
        return np.reshape([pair or (-math.inf, math.inf) for pair in ends], (-1, 2)).T

    @property
    def free(self) -> list[int]:
        return self.constraints.free(len(self.parameters))

    @property
    def linear(self) -> list[int]:
        """The positions of free parameters in all of which together the formula is linear."""
        if (fixed := self.constraints.fixed) not in self._known_linear:
            chosen: list[int] = []
            for position in self.free:
                if _degree(self.expr, {self.parameters[i] for i in (*chosen, position)}) <= 1:
                    chosen.append(position)
            self._known_linear[fixed] = chosen
        return self._known_linear[fixed]

    def outputs(self, point: np.ndarray) -> np.ndarray:
        return np.array(self._spread(self._outputs(self._values(point[None])), 1)[0])

    def errors(self, points: np.ndarray) -> np.ndarray:
        return sums_of_squares(self._residuals(self._values(points), len(points)))

    def jacobian(self, point: np.ndarray) -> np.ndarray:
        """The formula's derivative in each parameter, on each row."""
        return self._jacobian(self._values(point[None]), 1, range(len(point)))[0]

    def by_row(self, trials: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Outputs and derivatives, shaped like the trials, if the one parameter differs by row."""
        values, count = self._values_at([trials], len(trials)), len(trials)
        outputs = np.array(self._spread(self._outputs(values), count))
        return outputs, self._jacobian(values, count, [0])[:, 0]

    def linearised(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The scaled residuals and Jacobian, in the form that `least_squares` asks for."""
        return self._linearised(self._values(points), len(points), range(len(self.parameters)))

    def projected(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The points with their linear parameters solved for, and the errors there."""
        points = self.constraints.applied(points)
        if not self.linear:
            return points, self.errors(points)
        points[:, self.linear] = 0
        residuals, terms = self._linearised(self._values(points), len(points), self.linear)
        coefficients, _ = self._coefficients(residuals, terms)
        points[:, self.linear] = coefficients
        return points, sums_of_squares(residuals - (coefficients[:, None] @ terms)[:, 0])

    def screened(self, points: np.ndarray, allowed: np.ndarray) -> np.ndarray:
        """The scaled residuals that the linear parameters would leave at each point.

        Any mixture of the `allowed` changes is taken off too. Terms that all the points share are
        dealt with once, so this is quick where the points differ in few parameters.
        """
        points = points.copy()
        points[:, self.linear] = 0
        values = self._values(points)
        terms = [term * self._scale for term in self._derivatives(values, self.linear)]
        is_shared = [
            term.size == len(self.data) and i not in self.constraints.bounds
            for i, term in zip(self.linear, terms, strict=True)
        ]
        shared = [term.ravel() for term, flag in zip(terms, is_shared, strict=True) if flag]
        basis = _orthonormal(np.vstack([allowed, *shared]))
        residuals = self._residuals(values, len(points))
        residuals = residuals - (residuals @ basis.T) @ basis
        own = [place for place, flag in enumerate(is_shared) if not flag]
        if not own:
            return residuals
        whole = np.stack([self._spread(terms[place], len(points)) for place in own], axis=1)
        flat = whole.reshape(-1, len(self.data))
        left = _beyond_rounding((flat - (flat @ basis.T) @ basis).reshape(whole.shape), whole)
        coefficients, _ = self._coefficients(residuals, left, [self.linear[i] for i in own])
        return np.asarray(residuals - (coefficients[:, None] @ left)[:, 0])

    def descended(
        self, points: np.ndarray, steps: int, tolerance: float = _DESCENT_TOLERANCE
    ) -> tuple[np.ndarray, np.ndarray]:
        """Points at or near the minima below these, however far off they are, and their errors.

        The linear parameters are solved for at every step, which widens the basin of the others.
        This is variable projection (Golub and Pereyra 1973).
        """
        if len(self.linear) < len(self.free):
            solved = self.holding(self.linear).constraints
            start = LinearisedFit.at(self._linearised_after_projection, points, solved)
            points = minimise(start, Stopping(steps, tolerance, patience=_DESCENT_PATIENCE)).points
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
        start = LinearisedFit.at(self.linearised, point[None], self.constraints, cutoff=UNRESOLVED)
        return minimise(start, stopping).points[0]

    def _linearised_after_projection(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The Jacobian loses whatever part of it the linear parameters would make up for."""
        linear, count = self.linear, len(points)
        if not linear:
            return self.linearised(points)
        points = points.copy()
        points[:, linear] = 0
        values, others = self._values(points), [i for i in self.free if i not in linear]
        residuals, terms = self._linearised(values, count, linear)
        coefficients, terms = self._coefficients(residuals, terms)
        solved = {self.parameters[i]: coefficients[:, k, None] for k, i in enumerate(linear)}
        values.change(solved, self._holders(linear))
        residuals, moving = self._linearised(values, count, others)
        jacobian = np.zeros((count, len(self.parameters), len(self.data)))
        jacobian[:, others] = _beyond_rounding(moving - _regressed(moving, terms) @ terms, moving)
        return residuals, jacobian

    def _coefficients(
        self, residuals: np.ndarray, terms: np.ndarray, positions: list[int] | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The terms' coefficients within their bounds, and the terms with zeros for those on one.

        A coefficient that would pass its bound is put on it, and the others are solved for again.
        """
        coefficients = _regressed(residuals[:, None], terms)[:, 0]
        if not self.constraints.bounds:
            return coefficients, terms
        low, high = self.limits[:, positions or self.linear]
        is_held, loose = np.zeros(coefficients.shape, bool), terms
        while (is_beyond := (coefficients < low) | (coefficients > high)).any():
            is_held |= is_beyond
            held = np.where(is_held, np.clip(coefficients, low, high), 0.0)
            loose = np.where(is_held[:, :, None], 0.0, terms)
            others = _regressed(residuals[:, None] - held[:, None] @ terms, loose)[:, 0]
            coefficients = np.where(is_held, held, others)
        return coefficients, loose

    def _values(self, points: np.ndarray) -> TrialValues:
        is_shared = (points == points[:1]).all(axis=0).tolist()
        leaves = [points[0, i] if flag else points[:, i, None] for i, flag in enumerate(is_shared)]
        return self._values_at(leaves, len(points))

    def _values_at(self, parameters: Sequence[Any], copies: int) -> TrialValues:
        size = self._node.size
        self.meter.count(Event.PARAMETRIC_PASS, size, size * copies * len(self.data))
        symbols, leaves = (*self.data.symbols, *self.parameters), (*self.data.columns, *parameters)
        return TrialValues(dict(zip(symbols, leaves, strict=True)))

    def _spread(self, values: Any, copies: int) -> np.ndarray:
        shape = copies, len(self.data)
        return values if np.shape(values) == shape else np.broadcast_to(values, shape)

    def _outputs(self, values: TrialValues) -> Any:
        outputs = values.of(self._node)
        if (is_lost := self._overflows(values)) is not None:
            outputs = np.array(outputs)
            outputs[is_lost] = widely_evaluated(self._node, _leaves_at(values, is_lost))
        return outputs

    def _overflows(self, values: TrialValues) -> np.ndarray | None:
        """Which outputs may have been lost to overflow on the way, if any."""
        if not self._may_overflow or np.isfinite(outputs := values.of(self._node)).all():
            return None
        return ~np.isfinite(outputs) if np.ndim(outputs) else None

    def _residuals(self, values: TrialValues, copies: int) -> np.ndarray:
        return self._spread((self.data.target - self._outputs(values)) * self._scale, copies)

    def _linearised(
        self, values: TrialValues, copies: int, positions: Sequence[int]
    ) -> tuple[np.ndarray, np.ndarray]:
        jacobian = self._jacobian(values, copies, positions)
        jacobian *= self._scale
        return np.array(self._residuals(values, copies)), jacobian

    def _jacobian(self, values: TrialValues, copies: int, positions: Sequence[int]) -> np.ndarray:
        jacobian = np.empty((copies, len(positions), len(self.data)))
        for place, derivative in enumerate(self._derivatives(values, positions)):
            jacobian[:, place] = derivative
        return jacobian

    def _derivatives(self, values: TrialValues, positions: Sequence[int]) -> list[Any]:
        """The sum of the impacts of each parameter's places, or zero where that is not finite."""
        sums: dict[Any, Any] = dict.fromkeys((self.parameters[i] for i in positions), 0.0)
        for leaf, impact in values.impacts(self._node, self._holders(positions)):
            if leaf in sums:
                sums[leaf] = sums[leaf] + impact
        if (is_lost := self._overflows(values)) is not None:
            leaves = _leaves_at(values, is_lost)
            for symbol, total in sums.items():
                sums[symbol] = np.array(np.broadcast_to(total, is_lost.shape))
                sums[symbol][is_lost] = self._difference_quotient(leaves, symbol)
        return [
            total if np.isfinite(np.sum(total)) else np.where(np.isfinite(total), total, 0.0)
            for total in sums.values()
        ]

    def _difference_quotient(self, leaves: dict[Any, np.ndarray], symbol: sympy.Symbol) -> Any:
        value = leaves[symbol]
        step = np.where(value == 0, self.data.spread, _DIFFERENCE * value)
        above, below = (
            widely_evaluated(self._node, leaves | {symbol: value + side}) for side in (step, -step)
        )
        return (above - below) / (2 * step)

    def _holders(self, positions: Collection[int]) -> set[Interned]:
        """The nodes that hold any of these parameters."""
        if (key := tuple(positions)) not in self._known_holders:
            symbols = {self.parameters[i] for i in key}
            found = self._known_holders[key] = set()
            for _, node in reversed(list(walk(self._node))):
                if not found.isdisjoint(node.args) or (not node.args and node.expr in symbols):
                    found.add(node)
        return self._known_holders[key]


def _leaves_at(values: TrialValues, mask: np.ndarray) -> dict[Any, np.ndarray]:
    def selected(leaf: Any) -> np.ndarray:
        is_used = np.broadcast_shapes(np.shape(leaf), mask.shape) == mask.shape
        return np.broadcast_to(leaf if is_used else 0.0, mask.shape)[mask]

    return {symbol: selected(leaf) for symbol, leaf in values.leaves.items()}


def _beyond_rounding(left: np.ndarray, before: np.ndarray) -> np.ndarray:
    """What a projection left of each vector, or zero if that is only rounding."""
    sizes, whole = (np.abs(each).max(axis=2, keepdims=True) for each in (left, before))
    return np.where(sizes < _ABSORBED * whole, 0.0, left)


def _orthonormal(vectors: np.ndarray) -> np.ndarray:
    if not len(vectors):
        return vectors
    largest = np.maximum(np.abs(vectors).max(axis=1, keepdims=True), 1e-300)
    _, sizes, basis = np.linalg.svd(np.nan_to_num(vectors / largest), full_matrices=False)
    return np.asarray(basis[sizes > _ABSORBED])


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
