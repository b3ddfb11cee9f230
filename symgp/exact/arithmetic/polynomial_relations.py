"""A polynomial relation among rational columns is a dependency among their monomials."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from itertools import combinations_with_replacement, count, islice
from typing import NamedTuple

import numpy as np
import sympy
from flint import fmpq

from symgp.exact.arithmetic.null_space import PRIME, NullSpace, residues
from symgp.exact.arithmetic.numbers import to_sympy

Powers = tuple[int, ...]


class PolynomialRelation(NamedTuple):
    """A relation is a sum of monomials that is zero, and the number of rows that fixed it."""

    coefficients: dict[Powers, fmpq]
    rows_used: int

    def polynomial(self, symbols: Sequence[sympy.Symbol]) -> sympy.Expr:
        """The sum as an expression, with one symbol for each column."""
        return sympy.Add(
            *(to_sympy(c) * monomial(symbols, p) for p, c in self.coefficients.items())
        )


def exponents(variables: int, most: int) -> list[Powers]:
    """The exponents of the first `most` monomials in so many variables, by rising degree.

    >>> exponents(2, 5)
    [(0, 0), (1, 0), (0, 1), (2, 0), (1, 1)]
    """
    choices = (
        chosen
        for degree in count()
        for chosen in combinations_with_replacement(range(variables), degree)
    )
    return [tuple(map(chosen.count, range(variables))) for chosen in islice(choices, max(most, 0))]


def monomial(symbols: Sequence[sympy.Symbol], powers: Powers) -> sympy.Expr:
    return sympy.Mul(*(symbol**k for symbol, k in zip(symbols, powers, strict=True)))


def relations(
    columns: Sequence[Sequence[fmpq]], monomials: Sequence[Powers], involving: int | None = None
) -> Iterator[PolynomialRelation]:
    """Yield a relation for each monomial that combines earlier ones, if rows are left to test it.

    With `involving`, only relations in which that column appears.

    >>> x, y = [fmpq(k) for k in range(1, 9)], [fmpq(6, k) for k in range(1, 9)]
    >>> next(relations([x, y], exponents(2, 6)))
    PolynomialRelation(coefficients={(0, 0): 6, (1, 1): -1}, rows_used=4)
    """
    space = NullSpace(_modular(columns, monomials).tolist())
    for place, basis, support in space.dependencies():
        if len(basis) >= len(columns[0]):
            return
        present = [monomials[i] for i in (*support, place)]
        if not support or (involving is not None and not any(p[involving] for p in present)):
            continue
        *others, last = (_exact(columns, powers) for powers in present)
        if (solved := space.solve(dict(zip(support, others, strict=True)), last)) is not None:
            coefficients = dict(zip(present, [*solved, fmpq(-1)], strict=True))
            yield PolynomialRelation(coefficients, len(basis))


def _modular(columns: Sequence[Sequence[fmpq]], monomials: Sequence[Powers]) -> np.ndarray:
    """The residues of each monomial on every row."""
    table = np.ones((len(monomials), len(columns[0])), dtype=np.int64)
    for column, wanted in zip(columns, np.array(monomials).T, strict=True):
        base = np.array([int(residue) for residue in residues(column)], dtype=np.int64)
        powers = [np.ones_like(base)]
        for _ in range(wanted.max()):
            powers.append(powers[-1] * base % PRIME)
        table = table * np.array(powers)[wanted] % PRIME
    return table


def _exact(columns: Sequence[Sequence[fmpq]], powers: Powers) -> list[fmpq]:
    """The rational values of one monomial on every row."""
    used = [(column, k) for column, k in zip(columns, powers, strict=True) if k]
    rows = range(len(columns[0]))
    return [math.prod((column[row] ** k for column, k in used), start=fmpq(1)) for row in rows]
