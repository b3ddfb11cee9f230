"""The null space of a rational matrix is sought modulo a prime, and then solved exactly.

Row reduction modulo a prime takes the same time however long the numbers are, and nearly always
shows that the columns are independent. Only where it shows a dependency are the rational columns
calculated. As few rows as possible then fix the coefficients, and every other row tests them.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from flint import fmpq, fmpq_mat, nmod, nmod_mat

from symgp.algebra.meter import Event
from symgp.engine.budget import Budget

PRIME = 512_345_777
"""It is below 2**29, so that a sum of 32 products fits in 64 bits, and far from a power of two."""

Column = Sequence[Any]


class Dependency(NamedTuple):
    """A dependency says that modulo the prime, the column at `place` combines earlier ones.

    `basis` holds the places of the independent columns before it, and `support` those of them
    whose coefficients are not zero.
    """

    place: int
    basis: list[int]
    support: list[int]


class LinearCombination(NamedTuple):
    """A linear combination is a coefficient for each column, fixed by so many leading rows."""

    coefficients: list[fmpq]
    rows_used: int


class NullSpace:
    """A null space is the set of dependencies among some columns, given by their residues.

    >>> columns = [[fmpq(1)] * 3, [fmpq(k) for k in range(3)], [fmpq(k, 2) for k in range(3)]]
    >>> space = NullSpace([residues(column) for column in columns])
    >>> list(space.dependencies())
    [Dependency(place=2, basis=[0, 1], support=[1])]
    >>> space.solve({1: columns[1]}, columns[2]), space.solve({0: columns[0]}, columns[2])
    ([1/2], None)
    """

    def __init__(self, modular_columns: Sequence[Column]) -> None:
        self._columns = modular_columns

    def dependencies(self) -> Iterator[Dependency]:
        """Yield one dependency for each column that earlier ones span, from left to right."""
        reduced, rank = nmod_mat(self._columns, PRIME).transpose().rref()
        basis: list[int] = []
        for place in range(len(self._columns)):
            if len(basis) < rank and reduced[len(basis), place] != 0:
                basis.append(place)
            else:
                support = [pivot for row, pivot in enumerate(basis) if reduced[row, place] != 0]
                yield Dependency(place, list(basis), support)

    def rows_needed(self, places: Iterable[int]) -> int:
        """The number of leading rows that fix the coefficients of these independent columns."""
        return max(self._independent_rows(places), default=-1) + 1

    def solve(self, columns: dict[int, Column], target: Column) -> list[fmpq] | None:
        """The coefficients with which independent columns give the target in every row, or None.

        `columns` holds their rational values by place.
        """
        coefficients = []
        if rows := self._independent_rows(columns):
            square = fmpq_mat([[column[row] for column in columns.values()] for row in rows])
            coefficients = square.solve(fmpq_mat([[target[row]] for row in rows])).entries()
        terms = [(c, column) for c, column in zip(coefficients, columns.values(), strict=True) if c]
        for row, value in enumerate(target):
            if sum(c * column[row] for c, column in terms) != value:
                return None
        return coefficients

    def _independent_rows(self, places: Iterable[int]) -> list[int]:
        """The earliest rows on which these columns make an invertible matrix."""
        if not (chosen := [self._columns[place] for place in places]):
            return []
        reduced, rank = nmod_mat(chosen, PRIME).rref()
        rows, row = [], 0
        for pivot in range(rank):
            while reduced[pivot, row] == 0:
                row += 1
            rows.append(row)
        return rows


def residues(values: Iterable[fmpq]) -> list[nmod]:
    """The values modulo the prime. One with no residue counts as 0, which may lose a dependency."""
    return [nmod(v, PRIME) if v.q % PRIME else nmod(0, PRIME) for v in values]


def first_dependency(
    columns_of: Callable[[list[Any]], list[Column]], values: list[fmpq], budget: Budget
) -> LinearCombination | None:
    """The vanishing combination of the fewest leading columns, if a row is left to test it.

    `columns_of` is called with the values' residues and, only if that succeeds, with the values.

    >>> first_dependency(lambda a: [a[:-1], a[1:]], [fmpq(3**k) for k in range(5)], Budget())
    LinearCombination(coefficients=[-3, 1], rows_used=1)
    """
    if not budget.spend(Event.DEPENDENCY_SEARCH, values=len(values) ** 2):
        return None
    modular = columns_of(residues(values))
    if not modular or len(modular[0]) < 2:
        return None
    space = NullSpace(modular)
    if (first := next(space.dependencies(), None)) is None:
        return None
    if (rows_used := space.rows_needed(first.basis)) >= len(modular[0]):
        return None
    columns = columns_of(values)
    found = space.solve({place: columns[place] for place in first.basis}, columns[first.place])
    return None if found is None else LinearCombination([*(-c for c in found), fmpq(1)], rows_used)


def combination(columns: Sequence[Column], target: Column) -> LinearCombination | None:
    """A nonzero target as a combination of the columns, in every row. Spare columns get zero."""
    space = NullSpace([residues(column) for column in (*columns, target)])
    last = next((each for each in space.dependencies() if each.place == len(columns)), None)
    if last is None:
        return None
    solved = space.solve({place: columns[place] for place in last.basis}, target)
    if solved is None or not any(solved):
        return None
    used = {place: c for place, c in zip(last.basis, solved, strict=True) if c}
    coefficients = [used.get(place, fmpq(0)) for place in range(len(columns))]
    return LinearCombination(coefficients, space.rows_needed(used))
