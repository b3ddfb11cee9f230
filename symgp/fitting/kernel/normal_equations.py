"""Linear least squares by the normal equations J'J step = J'r, with Cholesky's factorisation.

The columns of J are scaled to unit length, so that damping treats all numbers alike.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from symgp.fitting.kernel.vectors import dot, project_out

# A pivot this small is rounding: its column depends on earlier ones.
_RIDGE = 1e-14
# The squares of lengths outside this range come near the limits of doubles.
_SHORTEST, _LONGEST = 1e-150, 1e150


class NormalEquations(NamedTuple):
    """Room for the equations in some of a plan's numbers. Only the leading entries are in use."""

    gram: np.ndarray  # The lower triangle of J'J.
    factor: np.ndarray  # Its Cholesky factor, after damping.
    gradient: np.ndarray  # J'r, which points downhill.
    norms: np.ndarray  # The columns' lengths before scaling; infinite for an unusable column.
    step: np.ndarray  # The solution, in the numbers' own units.


def set_up(
    equations: NormalEquations,
    jacobian: np.ndarray,
    chosen: np.ndarray,
    residual: np.ndarray,
    ignored: np.ndarray,
) -> None:
    """Form the equations for the numbers of the `chosen` nodes, apart from `ignored` directions."""
    gram, norms = equations.gram, equations.norms
    for i in range(len(chosen)):
        column = jacobian[chosen[i]]
        project_out(column, ignored)
        norm = math.sqrt(dot(column, column))
        is_usable = _SHORTEST < norm < _LONGEST
        norms[i] = norm if is_usable else math.inf
        equations.gradient[i] = dot(column, residual) / norm if is_usable else 0.0
        gram[i, i] = 1.0
        for j in range(i):
            both = norms[i] * norms[j]
            gram[i, j] = dot(column, jacobian[chosen[j]]) / both if both < math.inf else 0.0


def factorise(equations: NormalEquations, count: int, undamped: int, damping: float) -> None:
    """Damp all but the first `undamped` columns. A dependent column gets an infinite pivot."""
    gram, factor = equations.gram, equations.factor
    for i in range(count):
        for j in range(i + 1):
            total = gram[i, j]
            for k in range(j):
                total -= factor[i, k] * factor[j, k]
            if j < i:
                factor[i, j] = total / factor[j, j]
            else:
                total += damping if i >= undamped else 0.0
                factor[i, i] = math.sqrt(total + _RIDGE) if total > _RIDGE else math.inf


def solve(equations: NormalEquations, count: int) -> None:
    """Fill in the step that the gradient calls for."""
    factor, step = equations.factor, equations.step
    for i in range(count):
        total = equations.gradient[i]
        for k in range(i):
            total -= factor[i, k] * step[k]
        step[i] = total / factor[i, i]
    for i in range(count - 1, -1, -1):
        step[i] /= factor[i, i]
        for k in range(i):
            step[k] -= factor[i, k] * step[i]
    for i in range(count):
        step[i] /= equations.norms[i]
