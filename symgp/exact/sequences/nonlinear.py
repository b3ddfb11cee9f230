"""A nonlinear recurrence gives a(n) as a rational function of n and the terms before it."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations_with_replacement
from typing import Any

import sympy
from flint import fmpq

from symgp.engine.budget import Budget
from symgp.exact.arithmetic.null_space import Column, first_dependency
from symgp.exact.arithmetic.numbers import to_sympy
from symgp.exact.sequences.laws import A, Guess, N, Recurrence, SequenceLaw, Terms, bounded

# A monomial lists its factors: k stands for a(n - k), and _INDEX for n.
Monomial = tuple[int, ...]
_INDEX = -1
# A shape is the order, the degrees of the monomials, and whether n appears in them.
_SHAPES = (
    *((order, range(4), False) for order in (1, 2)),
    *((order, range(4), True) for order in (1, 2)),
    *((order, range(3), False) for order in (3, 4)),
    *((order, range(2, 3), False) for order in (3, 4, 5, 6)),
)
# What it costs to name this class of laws and one of its shapes.
_SHAPE_BITS = 8


@dataclass(frozen=True)
class NonlinearRecurrence(SequenceLaw):
    """This recurrence is a(n) = top/bottom, where each maps monomials to their coefficients."""

    top: dict[Monomial, fmpq]
    bottom: dict[Monomial, fmpq]
    initial: Terms

    def values(self, count: int) -> list[fmpq]:
        values = self.initial.values[:count]
        for n in range(self.initial.indices.stop, self.initial.start + count):
            top, bottom = (
                sum((c * _value(m, values, len(values), n) for m, c in part.items()), fmpq(0))
                for part in (self.top, self.bottom)
            )
            values.append(bounded(top / bottom))
        return values

    def recurrence(self) -> Recurrence:
        top, bottom = _written(self.top), _written(self.bottom)
        if bottom.could_extract_minus_sign():
            top, bottom = -top, -bottom
        return Recurrence(sympy.Eq(A(N), top / bottom, evaluate=False), len(self.initial))


def _written(polynomial: dict[Monomial, fmpq]) -> sympy.Expr:
    terms = (
        sympy.Mul(to_sympy(c), *(N if k == _INDEX else A(N - k) for k in monomial))
        for monomial, c in polynomial.items()
    )
    return sympy.Add(*terms)


def nonlinear_guesses(terms: Terms, budget: Budget) -> Iterator[Guess]:
    """Yield the polynomial relations among consecutive terms that are linear in the last one."""
    for order, degrees, has_index in _SHAPES:
        factors = list(range(order, -1, -1))
        if has_index:
            factors.append(_INDEX)
        monomials = [
            monomial
            for degree in degrees
            for monomial in combinations_with_replacement(factors, degree)
            if monomial.count(0) <= 1
        ]
        monomials.sort(key=lambda monomial: (len(monomial), 0 in monomial))
        found = first_dependency(partial(_columns, monomials, order, terms), terms.values, budget)
        if found is None:
            continue
        present = [(m, c) for m, c in zip(monomials, found.coefficients, strict=False) if c]
        top = {m: -c for m, c in present if 0 not in m}
        bottom = {tuple(k for k in m if k): c for m, c in present if 0 in m}
        if top and bottom:
            law = NonlinearRecurrence(top, bottom, terms.first(order))
            yield Guess(law, order + found.rows_used, _SHAPE_BITS)


def _columns(
    monomials: list[Monomial], order: int, terms: Terms, values: list[Any]
) -> list[Column]:
    """The values of each monomial along the sequence, in the kind of number that `values` holds."""
    places = range(order, len(values))
    return [
        [values[0] * 0 + _value(monomial, values, i, terms.start + i) for i in places]
        for monomial in monomials[: len(places)]
    ]


def _value(monomial: Monomial, values: Sequence[Any], place: int, n: int) -> Any:
    return math.prod(n if k == _INDEX else values[place - k] for k in monomial)
