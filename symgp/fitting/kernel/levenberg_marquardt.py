"""Levenberg-Marquardt on a plan, with variable projection (Golub and Pereyra 1973).

The coefficients of the root sum are solved for exactly at every step, which widens the basin of the
other numbers. Residuals are `scale * (target - output)`, and an error is the sum of their squares.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from symgp.fitting.kernel.normal_equations import NormalEquations, factorise, set_up, solve
from symgp.fitting.kernel.passes import backward, forward
from symgp.fitting.kernel.vectors import (
    add_multiple,
    assign,
    dot,
    entries,
    fill,
    multiply,
    project_out,
)
from symgp.fitting.nodes import COEFFICIENT, EXPONENT, Nodes, NodeValues

# Damping starts low, since most candidates are a small change to a parent that has been fitted.
_FIRST_DAMPING, _LEAST_DAMPING, _MOST_DAMPING = 1e-4, 1e-10, 1e4
_AFTER_FAILURE, _AFTER_SUCCESS = 8.0, 0.12
# Below this damping a step is all but Gauss-Newton's, so a small gain means a minimum.
_SLIGHT_DAMPING = 1e-5
# A step is slow if it gains only a few tolerances, or if this many like it would miss the goal.
_SLOW_TOLERANCES, _STEPS_TO_GOAL = 10.0, 25.0
_MOST_SLOW_STEPS = 3
# A term is lost in the residual if its square is under this share of the error.
_FAINT = 1e-3
# The descent goes this far below the floor, so that pruning has room to raise the error.
_BELOW_FLOOR = 1e-3


class TargetRows(NamedTuple):
    """The rows that are fitted, with room for the latest residual.

    `ignored` holds orthonormal directions along which a residual does not count.
    """

    target: np.ndarray
    scale: np.ndarray
    residual: np.ndarray
    ignored: np.ndarray


class Convergence(NamedTuple):
    """The rules by which a descent ends."""

    goal: float  # A descent whose error falls too slowly ever to reach this is given up.
    tolerance: float  # A step that lowers the error's logarithm by less is the last.
    floor: float  # Differences between errors below this are rounding.
    max_steps: int


class DescentSpace(NamedTuple):
    """The memory in which a descent works, with an entry of each vector for each node."""

    equations: NormalEquations  # In all the free numbers.
    linear_equations: NormalEquations  # In the root's coefficients alone.
    free: np.ndarray  # The nodes whose numbers are the unknowns of `equations`.
    accepted: np.ndarray  # The numbers before the step that is on trial.


def _update_residual(rows: TargetRows, output: np.ndarray) -> float:
    """Fill in the residual and return the error, which is infinite if some row is undefined."""
    for row in entries(output):
        rows.residual[row] = rows.scale[row] * (rows.target[row] - output[row])
    project_out(rows.residual, rows.ignored)
    error = dot(rows.residual, rows.residual)
    return error if error < math.inf else math.inf


def _project(
    nodes: Nodes,
    values: NodeValues,
    rows: TargetRows,
    linear: np.ndarray,
    equations: NormalEquations,
) -> float:
    """Make a forward pass, solve for the `linear` nodes' coefficients, and return the error."""
    numbers, output, count = nodes.numbers, values.outputs[0], len(linear)
    forward(nodes, values)
    error = _update_residual(rows, output)
    if error == math.inf or count == 0:
        return error
    for node in linear:
        multiply(values.jacobian[node], rows.scale, values.outputs[node])
    set_up(equations, values.jacobian, linear, rows.residual, rows.ignored)
    factorise(equations, count, count, 0.0)
    solve(equations, count)
    for i in range(count):
        numbers[linear[i]] += equations.step[i]
    # Summed afresh, so that the error is that of the numbers returned, cancellation included.
    fill(output, 0.0)
    child = 1
    while child < len(numbers):
        if numbers[child] != 0.0:
            add_multiple(output, numbers[child], values.outputs[child])
        child = nodes.ends[child]
    return _update_residual(rows, output)


def _list_linear(nodes: Nodes, free: np.ndarray) -> int:
    """Begin `free` with the root's terms that have a free coefficient, and return their count."""
    count = 0
    for node in range(len(free)):
        if nodes.roles[node] == COEFFICIENT and nodes.parents[node] == 0:
            free[count] = node
            count += 1
    return count


def _list_nonlinear(nodes: Nodes, jacobian: np.ndarray, error: float, free: np.ndarray) -> int:
    """Begin `free` with the other nodes whose numbers may move, and return their count."""
    count, node = 0, 1
    while node < len(nodes.roles):
        is_term = nodes.roles[node] == COEFFICIENT
        if nodes.roles[node] == EXPONENT or (is_term and nodes.parents[node] != 0):
            free[count] = node
            count += 1
        following = node + 1
        if is_term and nodes.ends[node] > following:
            # A term that is lost in the residual says nothing yet about the numbers inside it.
            column = jacobian[node]
            if np.square(nodes.numbers[node]) * dot(column, column) < _FAINT * error:
                following = nodes.ends[node]
        node = following
    return count


def _log_ratio(error: float, other: float) -> float:
    """The C library's logarithm of the ratio, which Python would refuse at zero."""
    ratio = error / other
    return math.log(ratio) if ratio > 0.0 else -math.inf


def descend(
    nodes: Nodes, values: NodeValues, rows: TargetRows, space: DescentSpace, rules: Convergence
) -> tuple[float, int]:
    """Move the free numbers to a minimum. Return the error, and the number of forward passes."""
    numbers, equations, free = nodes.numbers, space.equations, space.free
    linear_count = _list_linear(nodes, free)
    linear = free[:linear_count]
    error = _project(nodes, values, rows, linear, space.linear_equations)
    damping, steps, slow_steps = _FIRST_DAMPING, 0, 0
    while steps < rules.max_steps and _BELOW_FLOOR * rules.floor < error < math.inf:
        backward(nodes, values, rows.scale)
        count = linear_count + _list_nonlinear(nodes, values.jacobian, error, free[linear_count:])
        set_up(equations, values.jacobian, free[:count], rows.residual, rows.ignored)
        assign(space.accepted, 1.0, numbers)
        trial = math.inf
        while steps < rules.max_steps and damping < _MOST_DAMPING and not trial < error:
            steps += 1
            factorise(equations, count, linear_count, damping)
            solve(equations, count)
            for i in range(count):
                numbers[free[i]] += equations.step[i]
            trial = _project(nodes, values, rows, linear, space.linear_equations)
            if not trial < error:
                assign(numbers, 1.0, space.accepted)
                can_damp = count > linear_count
                damping = max(damping * _AFTER_FAILURE, _LEAST_DAMPING) if can_damp else math.inf
        if not trial < error:
            break
        gain, error = _log_ratio(error, trial), trial
        damping *= _AFTER_SUCCESS
        is_hopeless = gain * _STEPS_TO_GOAL < _log_ratio(error, rules.goal)
        is_slow = is_hopeless or gain < _SLOW_TOLERANCES * rules.tolerance
        slow_steps = slow_steps + 1 if is_slow else 0
        has_converged = gain < rules.tolerance and damping < _SLIGHT_DAMPING
        if has_converged or slow_steps >= _MOST_SLOW_STEPS:
            break
    return error, steps + 1
