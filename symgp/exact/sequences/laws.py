"""Every guesser of sequences takes `Terms`, and yields a `Guess` for each law that fits them.

Laws are written in a(n), with k as the index of a sum and y(x) as the generating function.
"""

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
    """Terms are consecutive values of a sequence, the first of which has the index `start`."""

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
        """The terms without the first `count`."""
        return Terms(self.values[count:], self.start + count)


class Recurrence(NamedTuple):
    """A recurrence is an equation for a(n), which applies once `initial` terms are given."""

    equation: sympy.Eq
    initial: int


class SequenceLaw:
    """A law is a rule that gives any number of a sequence's terms.

    Each method but `values` returns one way of writing the law, or None if that way does not follow
    directly from the rule.
    """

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
    """A guess is a law together with what it cost to find.

    The first `used` terms fixed its constants, and `bits` name its shape among all that were tried.
    """

    law: SequenceLaw
    used: int
    bits: float


def bounded(value: fmpq) -> fmpq:
    """The value itself. It raises OverflowError if that is too long to calculate with."""
    if value.height_bits() > MAX_BITS:
        raise OverflowError("a term is too large to calculate")
    return value
