"""Polynomial relations among columns of rational numbers: sought modulo a prime, solved exactly."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations_with_replacement, count
from typing import NamedTuple

import numpy as np
import sympy
from flint import fmpq, nmod_mat

from symgp.exact.arithmetic.dependencies import PRIME, combination, residues
from symgp.exact.laws import rational

Powers = tuple[int, ...]


class Relation(NamedTuple):
    """Coefficients of monomials whose sum is zero, and how many rows it took to fix them."""

    coefficients: dict[Powers, fmpq]
    rows_used: int

    def polynomial(self, symbols: Sequence[sympy.Symbol]) -> sympy.Expr:
        return sympy.Add(
            *(rational(c) * monomial(symbols, p) for p, c in self.coefficients.items())
        )

    def degree(self, variable: int) -> int:
        return max(powers[variable] for powers in self.coefficients)


def exponents(variables: int, most: int) -> list[Powers]:
    """The first monomials by degree.

    >>> exponents(2, 5)
    [(0, 0), (1, 0), (0, 1), (2, 0), (1, 1)]
    """
    found: list[Powers] = []
    for degree in count():
        for chosen in combinations_with_replacement(range(variables), degree):
            if len(found) >= most:
                return found
            times = Counter(chosen)
            found.append(tuple(times[i] for i in range(variables)))
    raise AssertionError


def monomial(symbols: Sequence[sympy.Symbol], powers: Powers) -> sympy.Expr:
    return sympy.Mul(*(symbol**k for symbol, k in zip(symbols, powers, strict=True)))


def relations(
    columns: Sequence[Sequence[fmpq]], monomials: Sequence[Powers], involving: int | None = None
) -> Iterator[Relation]:
    """For each monomial that is a combination of earlier ones, if rows are left to test that.

    With `involving`, only relations in which that column appears.

    >>> x, y = [fmpq(k) for k in range(1, 9)], [fmpq(6, k) for k in range(1, 9)]
    >>> next(relations([x, y], exponents(2, 6)))
    Relation(coefficients={(0, 0): 6, (1, 1): -1}, rows_used=4)
    """
    rows = len(columns[0])
    reduced, rank = nmod_mat(_modular(columns, monomials).T.tolist(), PRIME).rref()
    pivots: list[Powers] = []
    for place, powers in enumerate(monomials):
        if len(pivots) < rank and reduced[len(pivots), place] != 0:
            pivots.append(powers)
            continue
        if len(pivots) >= rows:
            return
        support = [p for i, p in enumerate(pivots) if reduced[i, place] != 0]
        if not support or (
            involving is not None and not any(p[involving] for p in (*support, powers))
        ):
            continue
        *others, last = (_exact(columns, p) for p in (*support, powers))
        if (solution := combination(others, last)) is not None:
            found = dict(zip(support, solution.coefficients, strict=True))
            yield Relation({**found, powers: fmpq(-1)}, len(pivots))


def _modular(columns: Sequence[Sequence[fmpq]], monomials: Sequence[Powers]) -> np.ndarray:
    table = np.ones((len(monomials), len(columns[0])), dtype=np.int64)
    for column, wanted in zip(columns, np.array(monomials).T, strict=True):
        base = np.array([int(residue) for residue in residues(column)], dtype=np.int64)
        powers = [np.ones_like(base)]
        for _ in range(wanted.max()):
            powers.append(powers[-1] * base % PRIME)
        table = table * np.array(powers)[wanted] % PRIME
    return table


def _exact(columns: Sequence[Sequence[fmpq]], powers: Powers) -> list[fmpq]:
    used = [(column, k) for column, k in zip(columns, powers, strict=True) if k]
    rows = range(len(columns[0]))
    return [math.prod((column[row] ** k for column, k in used), start=fmpq(1)) for row in rows]


def bits_in(column: Sequence[fmpq], rows_used: int) -> float:
    """About how hard it is to predict the values by chance, leaving out the hardest so many."""
    times, middle = Counter(column), sorted(column)[len(column) // 2]
    each = [
        math.log2(len(column) / times[v]) if times[v] > 1 else 1 + (v - middle).height_bits()
        for v in column
    ]
    return sum(sorted(each, reverse=True)[rows_used:])
