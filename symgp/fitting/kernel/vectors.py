"""Operations on vectors that write into a target, since the compiled kernel cannot allocate.

`compilation` says what the first three functions are in machine code.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy.linalg.blas import ddot

# A projection that leaves less than this share of a squared length has left nothing.
_ROUNDING = 1e-26


def entries(vector: np.ndarray) -> Iterable[Any]:
    """The indices of a loop over a vector: each in turn if compiled, and else all in one slice."""
    return (slice(None),)


def where(condition: Any, if_true: Any, if_false: Any) -> Any:
    """The conditional expression of a loop over `entries`."""
    return np.where(condition, if_true, if_false)


def dot(first: np.ndarray, second: np.ndarray) -> float:
    """The dot product of SciPy's BLAS, which Numba calls too. NumPy's may add in another order."""
    return np.float64(ddot(first, second))


def add_multiple(target: np.ndarray, factor: float, source: np.ndarray) -> None:
    for index in entries(target):
        target[index] += factor * source[index]


def multiply(target: np.ndarray, first: np.ndarray, second: np.ndarray) -> None:
    for index in entries(target):
        target[index] = first[index] * second[index]


def assign(target: np.ndarray, factor: float, source: np.ndarray) -> None:
    for index in entries(target):
        target[index] = factor * source[index]


def fill(target: np.ndarray, value: float) -> None:
    for index in entries(target):
        target[index] = value


def project_out(vector: np.ndarray, directions: np.ndarray) -> None:
    """Take orthonormal directions out of a vector. If only rounding is left, it becomes zero."""
    if len(directions) > 0:
        before = dot(vector, vector)
        for i in range(len(directions)):
            add_multiple(vector, -dot(vector, directions[i]), directions[i])
        if dot(vector, vector) < _ROUNDING * before:
            fill(vector, 0.0)
