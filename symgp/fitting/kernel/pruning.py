"""Pruning a fitted plan: zeroing coefficients, and rounding exponents and phases, while it fits.

In the linearised fit, moving a number by d and refitting the others raises the error by d**2 / v,
where v is that number's entry on the diagonal of the inverse of J'J. The same column of the inverse
says how the others respond. The cheapest change is tried first, and a refit confirms it.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
import sympy

from symgp.fitting.kernel.functions import function_code
from symgp.fitting.kernel.levenberg_marquardt import Convergence, DescentSpace, TargetRows, descend
from symgp.fitting.kernel.normal_equations import NormalEquations, factorise, set_up, solve
from symgp.fitting.kernel.passes import backward, forward
from symgp.fitting.kernel.vector_math import exp, log
from symgp.fitting.kernel.vectors import assign, dot, fill
from symgp.fitting.nodes import COEFFICIENT, EXPONENT, FIXED, ONE, PRODUCT, SUM, Nodes, NodeValues
from symgp.semantics.dataset import DISTANT_ORIGIN

_LOG, _SIN, _COS = (function_code(head, 1) for head in (sympy.log, sympy.sin, sympy.cos))
# The refit starts from the predicted minimum, so it needs few steps.
_REFIT_STEPS = 8
_MOST_REFUSALS = 3
# With this damping a redundant number has a huge variance, and so costs nothing to remove.
_DAMPING = 1e-13
# The normal equations lose half of the digits, so a change predicted to cost less than this for
# each row may cost nothing, and is tried.
_UNRESOLVED_COST = 1e-11


class PruningRules(NamedTuple):
    """The rules by which a change is kept."""

    allowance: float  # A change may raise the error by this share of it, plus the floor.
    must_round: bool  # Every exponent is rounded, whatever that costs.


class PruningSpace(NamedTuple):
    """The memory in which pruning works, with an entry of each vector for each node."""

    is_held: np.ndarray  # The number sets the scale of a scale-free sum.
    is_refused: np.ndarray  # Changing the number was tried, and spoilt the fit.
    old_roles: np.ndarray
    old_numbers: np.ndarray


def _is_scale_free(nodes: Nodes, node: int) -> bool:
    """Whether this is a sum whose rescaling can be undone by a number further up."""
    kinds, parents, roles = nodes.kinds, nodes.parents, nodes.roles
    if node == 0 or kinds[node] != SUM:
        return False
    above = parents[node]
    if kinds[above] == PRODUCT:
        return bool(roles[above] == COEFFICIENT)
    offset = parents[above] + 1
    return bool(
        kinds[above] == _LOG
        and roles[above] == COEFFICIENT
        and kinds[offset] == ONE
        and roles[offset] == COEFFICIENT
    )


def _list_prunable(nodes: Nodes, outputs: np.ndarray, is_held: np.ndarray, free: np.ndarray) -> int:
    """Begin `free` with the free numbers' nodes, less the largest term of each scale-free sum."""
    for node in range(len(free)):
        is_held[node] = False
    count = 0
    for node in range(len(free)):
        if _is_scale_free(nodes, node):
            leader, largest, child = node + 1, -1.0, node + 1
            while child < nodes.ends[node]:
                size = np.square(nodes.numbers[child]) * dot(outputs[child], outputs[child])
                if size > largest:
                    leader, largest = child, size
                child = nodes.ends[child]
            is_held[leader] = True
        if nodes.roles[node] != FIXED and not is_held[node]:
            free[count] = node
            count += 1
    return count


def _simple_value(nodes: Nodes, node: int) -> float:
    """The nearest half for an exponent, the nearest quarter turn for a phase, or else zero."""
    kinds, parents = nodes.kinds, nodes.parents
    unit = 0.5 if nodes.roles[node] == EXPONENT else 0.0
    if kinds[node] == ONE and parents[node] > 0:
        function = kinds[parents[parents[node]]]
        unit = math.pi / 2 if function == _SIN or function == _COS else 0.0  # noqa: SIM109
    return float(np.floor(nodes.numbers[node] / unit + 0.5) * unit) if unit else 0.0


def _is_distant_phase(nodes: Nodes, outputs: np.ndarray, node: int) -> bool:
    """Whether this is the phase of a wave whose angle is far from zero on all rows.

    A slight change of frequency would stand in for it, and that says nothing about the law.
    """
    term = node + 1
    if (
        nodes.kinds[node] != ONE
        or nodes.parents[node] <= 0
        or term >= nodes.ends[nodes.parents[node]]
    ):
        return False
    function = nodes.kinds[nodes.parents[nodes.parents[node]]]
    if function != _SIN and function != _COS:
        return False
    low = high = outputs[term, 0]
    for value in outputs[term]:
        low, high = value if value < low else low, value if value > high else high
    return bool(abs(low + high) / 2 > DISTANT_ORIGIN * (high - low))


def _variance(equations: NormalEquations, count: int, unknown: int) -> float:
    """An entry on the diagonal of the inverse of J'J. Its whole column is left as the step."""
    fill(equations.gradient, 0.0)
    equations.gradient[unknown] = 1.0 / equations.norms[unknown]
    solve(equations, count)
    return float(equations.step[unknown])


def _cheapest(
    nodes: Nodes,
    equations: NormalEquations,
    free: np.ndarray,
    is_refused: np.ndarray,
    must_round: bool,
) -> tuple[int, float]:
    """The place in `free` of the cheapest change, and its cost, which is negative if it is due."""
    best, least = -1, math.inf
    for i in range(len(free)):
        node, variance = free[i], _variance(equations, len(free), i)
        distance = nodes.numbers[node] - _simple_value(nodes, node)
        cost = distance * distance / variance if variance > 0.0 else 0.0
        if must_round and nodes.roles[node] == EXPONENT:
            cost = -1.0 / (1.0 + cost)
        if cost < least and not is_refused[node]:
            best, least = i, cost
    return best, least


def _simplify(nodes: Nodes, equations: NormalEquations, free: np.ndarray, place: int) -> None:
    """Fix one number at its simple value, and move the others as the linearised fit predicts."""
    node, numbers = free[place], nodes.numbers
    value, variance = _simple_value(nodes, node), _variance(equations, len(free), place)
    if variance > 0.0:
        shift = (value - numbers[node]) / variance
        for i in range(len(free)):
            numbers[free[i]] += shift * equations.step[i]
    numbers[node] = value
    # A zero also takes away everything beneath it.
    for other in range(node, nodes.ends[node] if value == 0.0 else node + 1):
        nodes.roles[other] = FIXED


def prune(
    nodes: Nodes,
    values: NodeValues,
    rows: TargetRows,
    descent: DescentSpace,
    space: PruningSpace,
    convergence: Convergence,
    rules: PruningRules,
    error: float,
) -> tuple[float, int]:
    """Prune a plan that fits with this error. Return the new one, and the forward passes made."""
    equations, floor, size = descent.equations, convergence.floor, len(nodes.numbers)
    for node in range(size):
        space.is_refused[node] = error > floor and _is_distant_phase(nodes, values.outputs, node)
    passes = refusals = 0
    while refusals < _MOST_REFUSALS:
        passes += 1
        forward(nodes, values)
        backward(nodes, values, rows.scale)
        free = descent.free[: _list_prunable(nodes, values.outputs, space.is_held, descent.free)]
        set_up(equations, values.jacobian, free, rows.residual, rows.ignored)
        factorise(equations, len(free), 0, _DAMPING)
        place, cost = _cheapest(nodes, equations, free, space.is_refused, rules.must_round)
        if not cost < rules.allowance * error + max(floor, _UNRESOLVED_COST * len(rows.target)):
            break
        changed = free[place]
        assign(space.old_numbers, 1.0, nodes.numbers)
        for node in range(size):
            space.old_roles[node] = nodes.roles[node]
        _simplify(nodes, equations, free, place)
        bound = math.inf if cost < 0.0 else error * (1.0 + rules.allowance) + floor
        refit = Convergence(bound, convergence.tolerance, floor, _REFIT_STEPS)
        trial, refit_passes = descend(nodes, values, rows, descent, refit)
        passes += refit_passes
        if trial < bound:
            error = trial
        else:
            assign(nodes.numbers, 1.0, space.old_numbers)
            for node in range(size):
                nodes.roles[node] = space.old_roles[node]
            space.is_refused[changed] = True
            refusals += 1
    return error, passes


def normalise_scales(nodes: Nodes) -> None:
    """Give the last term of every scale-free sum a coefficient of 1 or -1."""
    ends, parents, numbers = nodes.ends, nodes.parents, nodes.numbers
    for node in range(len(numbers) - 1, 0, -1):
        if not _is_scale_free(nodes, node):
            continue
        scale, child = 1.0, node + 1
        while child < ends[node]:
            scale = abs(numbers[child]) if numbers[child] != 0.0 else scale
            child = ends[child]
        child = node + 1
        while child < ends[node]:
            numbers[child] /= scale
            child = ends[child]
        above = parents[node]
        if nodes.kinds[above] == PRODUCT:
            numbers[above] *= exp(numbers[node] * log(scale))
        else:
            numbers[parents[above] + 1] += numbers[above] * log(scale)
