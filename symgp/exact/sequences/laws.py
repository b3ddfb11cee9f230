"""What every guesser of sequences takes and returns."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import sympy
from flint import fmpq

from symgp.exact.arithmetic.numbers import MAX_BITS

N, K, X, Y = sympy.symbols("n k x y")
A = sympy.Function("a")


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


class SequenceLaw:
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

    law: SequenceLaw
    used: int
    bits: float


def bounded(value: fmpq) -> fmpq:
    if value.height_bits() > MAX_BITS:
        raise OverflowError("a term is too large to calculate")
    return value
