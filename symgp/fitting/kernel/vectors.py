"""Operations on vectors that write into a target, since the kernel cannot allocate."""

from __future__ import annotations

import numpy as np

# A projection that leaves less than this share of a squared length has left nothing.
_ROUNDING = 1e-26


def dot(first: np.ndarray, second: np.ndarray) -> float:
    total = 0.0
    for index in range(len(first)):
        total += first[index] * second[index]
    return total


def add_multiple(target: np.ndarray, factor: float, source: np.ndarray) -> None:
    for index in range(len(target)):
        target[index] += factor * source[index]


def multiply(target: np.ndarray, first: np.ndarray, second: np.ndarray) -> None:
    for index in range(len(target)):
        target[index] = first[index] * second[index]


def assign(target: np.ndarray, factor: float, source: np.ndarray) -> None:
    for index in range(len(target)):
        target[index] = factor * source[index]


def fill(target: np.ndarray, value: float) -> None:
    for index in range(len(target)):
        target[index] = value


def project_out(vector: np.ndarray, directions: np.ndarray) -> None:
    """Take orthonormal directions out of a vector. If only rounding is left, it becomes zero."""
    if len(directions) > 0:
        before = dot(vector, vector)
        for i in range(len(directions)):
            add_multiple(vector, -dot(vector, directions[i]), directions[i])
        if dot(vector, vector) < _ROUNDING * before:
            fill(vector, 0.0)
