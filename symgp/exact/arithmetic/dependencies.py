"""Linear dependencies among columns of rational numbers: sought modulo a prime, solved exactly."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from flint import fmpq, fmpq_mat, nmod, nmod_mat

from symgp.exact.effort import Effort

PRIME = 512_345_777
"""Below 2**29, so that a sum of 32 products fits in 64 bits, and far from any power of two."""

Column = Sequence[Any]


class Solution(NamedTuple):
    """Coefficients, and how many leading rows determine them. The other rows are a test."""

    coefficients: list[fmpq]
    rows_used: int


def residues(values: Iterable[fmpq]) -> list[nmod]:
    """A value with no residue counts as zero, which can only lose a dependency."""
    return [nmod(v, PRIME) if v.q % PRIME else nmod(0, PRIME) for v in values]


def first_dependency(
    columns_of: Callable[[list[Any]], list[Column]], values: list[fmpq], effort: Effort
) -> Solution | None:
    """The vanishing combination of the fewest leading columns, if a row is left to test it.

    `columns_of` is called with the values' residues and, only if that succeeds, with the values.

    >>> first_dependency(lambda a: [a[:-1], a[1:]], [fmpq(3**k) for k in range(5)], Effort(1))
    Solution(coefficients=[-3, 1], rows_used=1)
    """
    if not effort.spend(6e-5 + 3.5e-7 * len(values) ** 2):
        return None
    columns = columns_of(residues(values))
    if not columns or len(columns[0]) < 2:
        return None
    reduced, rank = nmod_mat(columns, PRIME).transpose().rref()
    count = next((i for i in range(rank) if reduced[i, i] == 0), rank)
    if count == len(columns):
        return None
    rows = _pivots(nmod_mat(columns[:count], PRIME)) if count else []
    if rows and rows[-1] + 1 >= len(columns[0]):
        return None
    *others, last = columns_of(values)[: count + 1]
    return Solution([*(-c for c in _solve(others, last, rows)), fmpq(1)], max(rows, default=-1) + 1)


def combination(columns: Sequence[Column], target: Column) -> Solution | None:
    """The target as a combination of the columns, in every row; spare columns get zero."""
    modular = [residues(column) for column in columns]
    kept = _pivots(nmod_mat([*modular, residues(target)], PRIME).transpose())
    if len(columns) in kept or not kept:
        return None
    rows = _pivots(nmod_mat([modular[i] for i in kept], PRIME))
    found = dict(zip(kept, _solve([columns[i] for i in kept], target, rows), strict=True))
    needed = [modular[i] for i in kept if found[i]]
    if not needed or any(
        sum(c * columns[i][row] for i, c in found.items()) != value
        for row, value in enumerate(target)
    ):
        return None
    coefficients = [found.get(i, fmpq(0)) for i in range(len(columns))]
    return Solution(coefficients, _pivots(nmod_mat(needed, PRIME))[-1] + 1)


def _pivots(matrix: nmod_mat) -> list[int]:
    """The places of the columns that are independent of those before them."""
    reduced, rank = matrix.rref()
    pivots, column = [], 0
    for row in range(rank):
        while reduced[row, column] == 0:
            column += 1
        pivots.append(column)
    return pivots


def _solve(columns: Sequence[Column], target: Column, rows: list[int]) -> list[fmpq]:
    if not rows:
        return []
    square = fmpq_mat([[column[row] for column in columns] for row in rows])
    return square.solve(fmpq_mat([[target[row]] for row in rows])).entries()
