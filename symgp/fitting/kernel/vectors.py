"""Operations on vectors that write into a target, since the kernel's helpers cannot allocate."""

from __future__ import annotations

import numpy as np

from symgp.fitting.kernel.compilation import helper


@helper
def dot(first: np.ndarray, second: np.ndarray) -> float:
    total = 0.0
    for index in range(len(first)):
        total += first[index] * second[index]
    return total


@helper
def add_multiple(target: np.ndarray, factor: float, source: np.ndarray) -> None:
    for index in range(len(target)):
        target[index] += factor * source[index]


@helper
def multiply(target: np.ndarray, first: np.ndarray, second: np.ndarray) -> None:
    for index in range(len(target)):
        target[index] = first[index] * second[index]


@helper
def assign(target: np.ndarray, factor: float, source: np.ndarray) -> None:
    for index in range(len(target)):
        target[index] = factor * source[index]


@helper
def fill(target: np.ndarray, value: float) -> None:
    for index in range(len(target)):
        target[index] = value
