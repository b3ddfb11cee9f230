"""Samples are a function's values, exact or to many digits, on which a formula is tested."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import sympy
from flint import arb, fmpq

from symgp.exact.arithmetic.balls import Columns, Value, values
from symgp.process.settings import flint_bits

# The values were themselves calculated, in some other order of operations.
_SLACK_BITS = 6
# How far beyond its last digit an exact value is compared with a formula that is not rational.
_GUARD_BITS = 200
_BITS_A_DIGIT = math.log2(10)


@dataclass(frozen=True)
class Samples:
    """Samples are rows of rational inputs, each with the value that a formula must give.

    The target is rational if `bits` is None, and otherwise holds balls of that precision.

    >>> n = sympy.Symbol("n")
    >>> samples = Samples({n: [fmpq(1), fmpq(60)]}, [fmpq(4), fmpq(3**60 + 1)], None)
    >>> samples.agreement(3**n + 1), samples.agreement(3**n + 1 / n)
    (inf, None)
    """

    columns: Columns
    target: list[Value]
    bits: int | None

    def __len__(self) -> int:
        return len(self.target)

    def at(self, places: Iterable[int]) -> Samples:
        """The rows at these places."""
        places = list(places)
        columns = {symbol: [column[i] for i in places] for symbol, column in self.columns.items()}
        return Samples(columns, [self.target[i] for i in places], self.bits)

    @cached_property
    def height(self) -> int:
        """The bits in the longest exact target."""
        return max(y.height_bits() for y in self.target)

    @property
    def precision(self) -> int:
        """The bits to calculate with, so that the calculation's own rounding does not show."""
        return (2 * self.height if self.bits is None else self.bits) + _GUARD_BITS

    @cached_property
    def scales(self) -> list[arb]:
        """The size that each row's error is compared with. A value near zero is a cancellation."""
        sizes = [abs(arb(y)).mid() for y in self.target]
        positive = sorted(size for size in sizes if size > 0) or [arb(1)]
        return [max(size, positive[len(positive) // 4]) for size in sizes]

    def values(self, expr: sympy.Expr) -> list[Value]:
        """The formula's values on the rows, at more than the target's precision."""
        with flint_bits(self.precision):
            return values(expr, self.columns, len(self))

    def rounded_values(self, expr: sympy.Expr, bits: int) -> list[arb]:
        """Balls that cover whatever a calculation with this precision might give."""
        with flint_bits(bits - _SLACK_BITS):
            columns = {s: [+arb(v) for v in column] for s, column in self.columns.items()}
            return list(map(arb, values(expr, columns, len(self))))

    def agreement(self, expr: sympy.Expr) -> float | None:
        """The digits to which the formula agrees, infinite if exactly; None if a row refutes it."""
        if self.bits is None:
            found = self.values(expr)
            if all(isinstance(v, fmpq) for v in found):
                return math.inf if found == self.target else None
            bits = self.height + _GUARD_BITS // 2
        else:
            found, bits = self.rounded_values(expr, self.bits), self.bits * 2 // 3
        with flint_bits(self.precision):
            for v, y, scale in zip(map(arb, found), self.target, self.scales, strict=True):
                # A ball that is wide enough would agree with anything.
                if not (v.overlaps(arb(y)) and v.rad() < scale * arb(2) ** -bits):
                    return None
        return min(self.digits(expr), (self.bits or bits) / _BITS_A_DIGIT)

    def digits(self, expr: sympy.Expr) -> float:
        """The number of digits that the formula gets right in its worst row."""
        found = self.values(expr)
        with flint_bits(self.precision):
            worst = arb(2) ** -self.precision
            for v, y, scale in zip(found, self.target, self.scales, strict=True):
                if not (error := abs(arb(v - y).mid()) / scale).is_finite():
                    return 0.0
                worst = max(worst, error.mid())
            return max(0.0, -float(worst.log()) / math.log(10))


def least_agreement(blocks: Iterable[Samples], expr: sympy.Expr) -> float | None:
    """The formula's agreement with all the blocks. None is returned as soon as one refutes it."""
    least = math.inf
    for block in blocks:
        if (digits := block.agreement(expr)) is None:
            return None
        least = min(least, digits)
    return least
