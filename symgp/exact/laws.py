"""What every guesser of sequences takes and returns."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import sympy
from flint import fmpq, fmpq_poly

N, K, X, Y = sympy.symbols("n k x y")
A = sympy.Function("a")
MAX_BITS = 2**23
"""No term larger than this is calculated."""


@dataclass(frozen=True)
class Terms:
    """Consecutive terms, the first of which has the index `start`."""

    values: list[fmpq]
    start: int = 0

    def __len__(self) -> int:
        return len(self.values)

    @property
    def indices(self) -> range:
        return range(self.start, self.start + len(self))

    def first(self, count: int) -> Terms:
        return Terms(self.values[:count], self.start)

    def after(self, count: int) -> Terms:
        return Terms(self.values[count:], self.start + count)


class Recurrence(NamedTuple):
    """An equation for a(n), and how many terms must be given before it applies."""

    equation: sympy.Eq
    initial: int


class Law:
    """A rule that gives any number of terms, and the ways of writing it that follow directly."""

    def values(self, count: int) -> list[fmpq]:
        """The first terms. It raises ArithmeticError if one is undefined or too large."""
        raise NotImplementedError

    def expression(self) -> sympy.Expr | None:
        """The term with index n, apart from exceptional ones at the start."""
        return None

    def recurrence(self) -> Recurrence | None:
        return None

    def generating_function(self) -> sympy.Expr | None:
        return None

    def exponential_generating_function(self) -> sympy.Expr | None:
        return None

    def equation(self) -> sympy.Eq | None:
        """A polynomial equation between x and the generating function y."""
        return None


class Guess(NamedTuple):
    """A law, how many leading terms fixed it, and the bits that name its shape among all tried."""

    law: Law
    used: int
    bits: float


def bounded(value: fmpq) -> fmpq:
    if value.height_bits() > MAX_BITS:
        raise OverflowError("a term is too large to calculate")
    return value


def rational(value: fmpq) -> sympy.Rational:
    return sympy.Rational.from_coprime_ints(int(value.p), int(value.q))


def fraction(value: Any) -> fmpq:
    """Any exact rational number, as FLINT's."""
    return fmpq(int(value.numerator), int(value.denominator))


def expanded(coefficients: fmpq_poly | Sequence[fmpq], variable: sympy.Expr) -> sympy.Expr:
    """A polynomial as SymPy's."""
    terms = enumerate(fmpq_poly(coefficients).coeffs())
    return sympy.Add(*(rational(c) * variable**power for power, c in terms if c))


def quotient(top: fmpq_poly, bottom: fmpq_poly, variable: sympy.Symbol) -> sympy.Expr:
    """A rational function in lowest terms, factored where that is no longer.

    >>> quotient(fmpq_poly([0, 1, 1]), fmpq_poly([2]), N)
    n*(n + 1)/2
    """
    if top == 0:
        return sympy.S.Zero
    common = top.gcd(bottom)
    (above, tops), (below, bottoms) = (_factored(p // common, variable) for p in (top, bottom))
    return sympy.Mul(rational(above / below), *tops, *(1 / factor for factor in bottoms))


def _factored(polynomial: fmpq_poly, variable: sympy.Symbol) -> tuple[fmpq, list[sympy.Expr]]:
    factors, whole = [], fmpq_poly([1])
    for factor, power in polynomial.factor()[1]:
        # A series is written from its constant term, a polynomial in n from its leading one.
        factor = -factor if variable == X and factor[0] < 0 else factor
        factors.append(expanded(factor, variable) ** power)
        whole *= factor**power
    plain = [expanded(whole, variable)]
    is_shorter = sympy.count_ops(plain) + 1 < sympy.count_ops(factors)
    return (polynomial // whole)[0], plain if is_shorter else factors
