"""Levenberg-Marquardt on a plan, and the pruning of numbers that the data does not ask for.

Coefficients of the root sum are solved exactly at every step (variable projection), which widens
the basin of the others. Residuals are `scale * (target - output)`.
"""

from __future__ import annotations

import math

import numpy as np
import sympy

from symgp.fitting.compilation import function_code, helper, kernel
from symgp.fitting.plan_kernels import (
    add_multiple,
    assign,
    backward,
    dot,
    fill,
    forward,
    load_leaves,
    multiply,
)
from symgp.fitting.plan_layout import (
    COEFFICIENT,
    END,
    EXPONENT,
    FIXED,
    KIND,
    ONE,
    OUTPUT,
    PARENT,
    PRODUCT,
    ROLE,
    SLOPE,
    SUM,
)

_LOG, _SIN, _COS = (function_code(head, 1) for head in (sympy.log, sympy.sin, sympy.cos))
# The entries of `control`. The last is a count that the kernel adds to.
GOAL, TOLERANCE, MAX_STEPS, FLOOR, ALLOWANCE, MUST_ROUND, PASSES = range(7)
_STEPS_AFTER_PRUNING = 8.0
_RIDGE = 1e-14


@helper
def _normal_equations(
    slopes: np.ndarray, chosen: np.ndarray, residual: np.ndarray, algebra: np.ndarray
) -> None:
    """For unit columns: the Gram matrix, with the gradient and the columns' norms below it."""
    gram, count = algebra[0], len(chosen)
    gradient, norms = gram[-2], gram[-1]
    for i in range(count):
        column = slopes[chosen[i]]
        norm = math.sqrt(dot(column, column))
        usable = 1e-150 < norm < 1e150
        norms[i] = norm if usable else math.inf
        gradient[i] = dot(column, residual) / norm if usable else 0.0
        gram[i, i] = 1.0
        for j in range(i):
            both = norms[i] * norms[j]
            gram[i, j] = dot(column, slopes[chosen[j]]) / both if both < math.inf else 0.0


@helper
def _factor(algebra: np.ndarray, count: int, undamped: int, damping: float) -> None:
    """The Cholesky factor. A column that depends on earlier ones gets an infinite pivot."""
    gram, lower = algebra[0], algebra[1]
    for i in range(count):
        for j in range(i + 1):
            total = gram[i, j]
            for k in range(j):
                total -= lower[i, k] * lower[j, k]
            if j < i:
                lower[i, j] = total / lower[j, j]
            else:
                total += damping if i >= undamped else 0.0
                lower[i, i] = math.sqrt(total + _RIDGE) if total > _RIDGE else math.inf


@helper
def _solve(algebra: np.ndarray, count: int) -> None:
    """Put the step that the gradient calls for, in the numbers' own units, below the factor."""
    gradient, norms = algebra[0, -2], algebra[0, -1]
    lower, step = algebra[1], algebra[1, -1]
    for i in range(count):
        total = gradient[i]
        for k in range(i):
            total -= lower[i, k] * step[k]
        step[i] = total / lower[i, i]
    for i in range(count - 1, -1, -1):
        step[i] /= lower[i, i]
        for k in range(i):
            step[k] -= lower[i, k] * step[i]
    for i in range(count):
        step[i] /= norms[i]


@helper
def _project(
    structure: np.ndarray,
    numbers: np.ndarray,
    work: np.ndarray,
    rows: np.ndarray,
    linear: np.ndarray,
    algebra: np.ndarray,
) -> float:
    """Evaluate, solve for the root's coefficients, and return the sum of squared residuals."""
    target, scale, residual = rows[0], rows[1], rows[2]
    forward(structure, numbers, work)
    output = work[OUTPUT, 0]
    for row in range(len(residual)):
        residual[row] = scale[row] * (target[row] - output[row])
    if not dot(residual, residual) < math.inf:
        return math.inf
    for node in linear:
        multiply(work[SLOPE, node], scale, work[OUTPUT, node])
    _normal_equations(work[SLOPE], linear, residual, algebra)
    _factor(algebra, len(linear), len(linear), _RIDGE * len(linear))
    _solve(algebra, len(linear))
    for i in range(len(linear)):
        numbers[linear[i]] += algebra[1, -1, i]
    # Summed afresh, so that the error is that of the numbers returned, cancellation included.
    if len(linear):
        fill(output, 0.0)
        child = 1
        while child < len(numbers):
            if numbers[child] != 0.0:
                add_multiple(output, numbers[child], work[OUTPUT, child])
            child = structure[END, child]
        for row in range(len(residual)):
            residual[row] = scale[row] * (target[row] - output[row])
    error = dot(residual, residual)
    return error if error < math.inf else math.inf


@helper
def _descend(
    structure: np.ndarray,
    numbers: np.ndarray,
    work: np.ndarray,
    rows: np.ndarray,
    control: np.ndarray,
    algebra: np.ndarray,
    chosen: np.ndarray,
    goal: float,
    max_steps: float,
) -> float:
    """Minimise, giving up early if the error falls too slowly ever to reach the goal."""
    size = len(numbers)
    role, parent, end = structure[ROLE], structure[PARENT], structure[END]
    tolerance, linear_count = control[TOLERANCE], np.int64(0)
    for node in range(size):
        if role[node] == COEFFICIENT and parent[node] == 0:
            chosen[linear_count] = node
            linear_count += 1
    linear = chosen[:linear_count]
    inner, accepted = algebra[2:], algebra[1, -2]
    error = _project(structure, numbers, work, rows, linear, inner)
    damping, steps, slow_steps = 1e-4, 0, 0
    while steps < max_steps and 1e-3 * control[FLOOR] < error < math.inf:
        backward(structure, numbers, work, rows[1])
        count, node = linear_count, 1
        while node < size:
            if role[node] == EXPONENT or (role[node] == COEFFICIENT and parent[node] != 0):
                chosen[count] = node
                count += 1
            # A term that is lost in the residual says nothing yet about the numbers inside it.
            slope = work[SLOPE, node]
            faint = role[node] == COEFFICIENT and end[node] > node + 1
            faint = faint and numbers[node] ** 2 * dot(slope, slope) < 1e-3 * error
            node = end[node] if faint else node + 1
        _normal_equations(work[SLOPE], chosen[:count], rows[2], algebra)
        assign(accepted, 1.0, numbers)
        trial = math.inf
        while steps < max_steps and damping < 1e4 and not trial < error:
            steps += 1
            _factor(algebra, count, linear_count, damping)
            _solve(algebra, count)
            for i in range(count):
                numbers[chosen[i]] += algebra[1, -1, i]
            trial = _project(structure, numbers, work, rows, linear, inner)
            if not trial < error:
                assign(numbers, 1.0, accepted)
                damping = max(damping * 8.0, 1e-10) if count > linear_count else math.inf
        if not trial < error:
            break
        gain, error = math.log(error / trial), trial
        damping *= 0.12
        hopeless = gain * 25.0 < math.log(error / goal)
        slow_steps = slow_steps + 1 if hopeless or gain < 10.0 * tolerance else 0
        if slow_steps >= 3 or (gain < tolerance and damping < 1e-5):
            break
    control[PASSES] += steps + 1
    return error


@helper
def _is_scale_free(structure: np.ndarray, node: int) -> bool:
    """Whether rescaling this sum can be undone by a number further up."""
    kind, parent = structure[KIND], structure[PARENT]
    if node == 0 or kind[node] != SUM:
        return False
    above = parent[node]
    if kind[above] == PRODUCT:
        return bool(structure[ROLE, above] == COEFFICIENT)
    offset = parent[above] + 1
    return bool(
        kind[above] == _LOG
        and structure[ROLE, above] == COEFFICIENT
        and kind[offset] == ONE
        and structure[ROLE, offset] == COEFFICIENT
    )


@helper
def _leading_term(structure: np.ndarray, numbers: np.ndarray, work: np.ndarray, node: int) -> int:
    leader, largest, child = node + 1, -1.0, node + 1
    while child < structure[END, node]:
        weight = numbers[child] ** 2 * dot(work[OUTPUT, child], work[OUTPUT, child])
        if weight > largest:
            leader, largest = child, weight
        child = structure[END, child]
    return leader


@helper
def _simple_value(structure: np.ndarray, numbers: np.ndarray, node: int) -> float:
    """The nearest half for an exponent, the nearest quarter turn for a phase, or else zero."""
    kind, parent = structure[KIND], structure[PARENT]
    unit = 0.5 if structure[ROLE, node] == EXPONENT else 0.0
    if kind[node] == ONE and parent[node] > 0:
        function = kind[parent[parent[node]]]
        unit = math.pi / 2 if function == _SIN or function == _COS else 0.0  # noqa: SIM109
    return float(np.floor(numbers[node] / unit + 0.5) * unit) if unit else 0.0


@helper
def _prune(
    structure: np.ndarray,
    numbers: np.ndarray,
    work: np.ndarray,
    rows: np.ndarray,
    control: np.ndarray,
    algebra: np.ndarray,
    marks: np.ndarray,
    error: float,
) -> float:
    """Zero coefficients and round exponents to halves, cheapest first, while the fit holds.

    The Gram matrix foretells each change's cost and the others' response; a refit confirms it.
    """
    allowance, floor = control[ALLOWANCE], control[FLOOR]
    size = len(numbers)
    role, end = structure[ROLE], structure[END]
    chosen, held, refused, old_role = marks[0], marks[1], marks[2], marks[3]
    old_numbers = algebra[3, -2]
    for node in range(size):
        refused[node] = 0
    refusals = 0
    while refusals < 3:
        forward(structure, numbers, work)
        backward(structure, numbers, work, rows[1])
        count = np.int64(0)
        for node in range(size):
            held[node] = 0
        for node in range(size):
            if _is_scale_free(structure, node):
                held[_leading_term(structure, numbers, work, node)] = 1
            if role[node] != FIXED and not held[node]:
                chosen[count] = node
                count += 1
        _normal_equations(work[SLOPE], chosen[:count], rows[2], algebra)
        _factor(algebra, count, np.int64(0), 1e-13)
        unit, response = algebra[0, -2], algebra[1, -1]
        limit = allowance * error + max(floor, 1e-11 * len(rows[0]))
        best, best_cost, best_value = -1, limit, 0.0
        for i in range(count):
            node = chosen[i]
            fill(unit, 0.0)
            unit[i] = 1.0 / algebra[0, -1, i]
            _solve(algebra, count)
            variance = response[i]
            value = _simple_value(structure, numbers, node)
            cost = (numbers[node] - value) ** 2 / variance if variance > 0.0 else 0.0
            if control[MUST_ROUND] and role[node] == EXPONENT:
                cost = -1.0 / (1.0 + cost)
            if cost < best_cost and not refused[node]:
                best, best_cost, best_value = i, cost, value
        if best < 0:
            break
        node = chosen[best]
        assign(old_numbers, 1.0, numbers)
        for other in range(size):
            old_role[other] = role[other]
        fill(unit, 0.0)
        unit[best] = 1.0
        _solve(algebra, count)
        if response[best] > 0.0:
            shift = (best_value - numbers[node]) / response[best]
            for i in range(count):
                numbers[chosen[i]] += shift * response[i]
        numbers[node] = best_value
        for other in range(node, end[node] if best_value == 0.0 else node + 1):
            role[other] = FIXED
        bound = math.inf if best_cost < 0.0 else error * (1.0 + allowance) + floor
        trial = _descend(
            structure, numbers, work, rows, control, algebra, chosen, bound, _STEPS_AFTER_PRUNING
        )
        if trial < bound:
            error = trial
        else:
            assign(numbers, 1.0, old_numbers)
            for other in range(size):
                role[other] = old_role[other]
            refused[node] = 1
            refusals += 1
    return error


@helper
def _fix_scales(structure: np.ndarray, numbers: np.ndarray) -> None:
    """Give the last term of every scale-free sum a coefficient of 1 or -1."""
    end, parent = structure[END], structure[PARENT]
    for node in range(len(numbers) - 1, 0, -1):
        if not _is_scale_free(structure, node):
            continue
        scale, child = 1.0, node + 1
        while child < end[node]:
            scale = abs(numbers[child]) if numbers[child] != 0.0 else scale
            child = end[child]
        child = node + 1
        while child < end[node]:
            numbers[child] /= scale
            child = end[child]
        above = parent[node]
        if structure[KIND, above] == PRODUCT:
            numbers[above] *= math.exp(numbers[node] * math.log(scale))
        else:
            numbers[parent[above] + 1] += numbers[above] * math.log(scale)


@kernel
def fit(
    structure: np.ndarray,
    numbers: np.ndarray,
    columns: np.ndarray,
    rows: np.ndarray,
    control: np.ndarray,
    work: np.ndarray,
    algebra: np.ndarray,
    marks: np.ndarray,
) -> float:
    """Fit `numbers` in place and return the sum of squared residuals; see `Fitter.fit`.

    `rows` holds the target, the scale and room for the residual. The last three are scratch space.
    With a negative step limit it only fills `work` by one forward and one backward pass.
    """
    load_leaves(structure, columns, work)
    forward(structure, numbers, work)
    goal, max_steps = control[GOAL], control[MAX_STEPS]
    if max_steps < 0:
        backward(structure, numbers, work, rows[1])
        return math.inf
    for node in range(len(numbers)):
        if structure[ROLE, node] == EXPONENT:
            for value in work[OUTPUT, node]:
                if value < 0.0:
                    structure[ROLE, node] = FIXED
    error = _descend(structure, numbers, work, rows, control, algebra, marks[0], goal, max_steps)
    if error < goal and control[ALLOWANCE] >= 0.0:
        error = _prune(structure, numbers, work, rows, control, algebra, marks, error)
        _fix_scales(structure, numbers)
    return error
