"""Sparse least squares: a few rows of a large table that add up to a target."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
import scipy.linalg

# A relative residual below this is rounding.
NEGLIGIBLE = 1e-11


class Combination(NamedTuple):
    """`residual` is relative to the target's norm."""

    indices: list[int]
    coefficients: np.ndarray
    residual: float


def unit_rows(table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows scaled in place to length 1, or to zero if they cannot be, and their lengths."""
    with np.errstate(all="ignore"):
        norms = np.sqrt(np.einsum("ij,ij->i", table, table))
        table *= 1 / norms[:, None]
    table[~((norms > 1e-150) & (norms < 1e150))] = 0.0
    return table, norms


def pursue(
    table: np.ndarray, target: np.ndarray, handicaps: np.ndarray, fixed: list[int], most: int
) -> Combination:
    """Orthogonal least squares on unit rows, beginning with the `fixed` ones.

    It takes `most` more, since a wrong early choice falls out once the right ones are in.
    A row's score is multiplied by its handicap, so that of equally good ones the simplest wins.
    """
    size, forced = math.sqrt(target @ target), len(fixed)
    residual = target / size
    basis = np.zeros((forced + most, len(target)))
    overlaps, room = table @ residual, np.ones(len(table))
    chosen: list[int] = []
    for step in range(forced + most):
        scores = handicaps * overlaps**2 / np.maximum(room, 1e-12) * (room > 1e-12)
        index = fixed[step] if step < forced else int(scores.argmax())
        direction = table[index] - (basis @ table[index]) @ basis
        direction -= (basis @ direction) @ basis
        length = math.sqrt(direction @ direction)
        room[index] = 0.0
        if length < 1e-8:
            continue
        basis[step] = direction = direction / length
        chosen.append(index)
        share, shadows = direction @ residual, table @ direction
        residual = residual - share * direction
        overlaps -= share * shadows
        room -= shadows**2
        if residual @ residual < NEGLIGIBLE**2:
            break
    return prune(table, target, chosen)


def prune(table: np.ndarray, target: np.ndarray, chosen: list[int]) -> Combination:
    """Drop rows, least useful first, while that costs less than a constant is worth."""
    size = math.sqrt(target @ target)
    chosen = chosen[: len(target) - 1]
    # One factorisation with the target as last column; deleting a column then needs few rows.
    reduced = scipy.linalg.qr(np.vstack([table[chosen], target / size]).T, mode="r")[0]
    allowance = math.expm1(16 / len(target))
    while chosen:
        count = len(chosen)
        reduced = reduced[: count + 1]
        inverse = scipy.linalg.lapack.dtrtri(reduced[:count, :count])[0]
        coefficients, error = inverse @ reduced[:count, -1], float(reduced[-1, -1]) ** 2
        costs = coefficients**2 / np.einsum("ij,ij->i", inverse, inverse)
        weakest = int(costs.argmin())
        if not costs[weakest] < allowance * error + NEGLIGIBLE**2:
            return Combination(chosen, coefficients * size, math.sqrt(error))
        del chosen[weakest]
        reduced = scipy.linalg.qr_delete(
            np.eye(count + 1), reduced, weakest, 1, "col", False, False
        )[1]
    return Combination([], np.zeros(0), 1.0)
