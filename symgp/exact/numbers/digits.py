"""A formula explains a number's digits if it has them all and is far shorter than they are.

Lengths are in bits, in a prefix code. So all formulas of up to L bits together match a random
number of D bits with a chance of about 2^(L - D).
"""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal, InvalidOperation
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

import mpmath
import sympy
from flint import arb

from symgp.algebra.sympy_internals import is_binary, precision_of, raw_float
from symgp.constants.recognition import MAX_CHANCE
from symgp.exact.arithmetic.balls import midpoint
from symgp.exact.arithmetic.numbers import DOUBTFUL_BITS, decimal_digits, fraction, log2, to_mpf

MAX_DIGITS = 5_000
"""The most digits of a number, and the largest power of ten in it."""
MARGIN = -math.log2(MAX_CHANCE)
"""The bits by which the digits must exceed the length of their explanation."""

_DECIMAL = re.compile(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")


class Explanation(NamedTuple):
    """An explanation is a formula for a number, with its length and perhaps its minimal polynomial.

    The length is in a code that leaves room for everything else that was tried.
    """

    expression: sympy.Expr
    bits: float
    polynomial: sympy.Poly | None = None


@dataclass(frozen=True)
class Digits:
    """Digits stand for the real numbers within `radius` of `centre`. There are `count` of them.

    >>> digits = Digits.read("3.14159 26535...")
    >>> digits.count, digits.agree_with(sympy.pi), digits.agree_with(sympy.Rational(355, 113))
    (11, True, False)
    """

    centre: Fraction
    radius: Fraction
    count: int

    @classmethod
    def read(cls, number: Any) -> Digits:
        """Read a text, a Decimal or a binary number. A decimal's last digit may be off by one."""
        if isinstance(number, float):
            return cls._binary(mpmath.libmp.from_float(number), 53)
        if isinstance(number, sympy.Float):
            return cls._binary(raw_float(number), precision_of(number))
        if is_binary(number) and not isinstance(number, sympy.Basic):
            # An mpf does not record its precision, and may outlive the one that it was made at.
            raw = raw_float(number)
            return cls._binary(raw, raw[3] if raw[3] > 40 else mpmath.mp.prec)
        if not isinstance(number, str | Decimal):
            raise TypeError(
                "give the number's digits as a string, a Decimal, a float or an mpmath number, "
                f"not as {type(number).__name__}"
            )
        decimal = _decimal(str(number))
        _, digits, exponent = decimal.as_tuple()
        _check_size(len(digits), decimal.adjusted())
        return cls(Fraction(decimal), Fraction(10) ** int(exponent), len(digits))

    @classmethod
    def of_ball(cls, ball: arb) -> Digits:
        """The numbers in a ball whose radius is not zero."""
        centre, radius = midpoint(ball), midpoint(ball.rad())
        return cls(centre, radius, decimal_digits(int(max(log2(centre / radius), 0))))

    @classmethod
    def _binary(cls, raw: tuple[int, int, int, int], precision: int) -> Digits:
        """Read mpmath's (sign, mantissa, exponent, length) of a number with so many bits."""
        sign, mantissa, exponent, length = map(int, raw)
        if length < 0:
            raise ValueError("the number must be finite")
        count = mpmath.libmp.prec_to_dps(precision)
        _check_size(count, (exponent + length) // 4)
        centre = fraction((sign, mantissa, exponent, length))
        return cls(centre, Fraction(2) ** (exponent + length - precision + DOUBTFUL_BITS), count)

    def __contains__(self, number: Fraction) -> bool:
        return abs(number - self.centre) <= self.radius

    @cached_property
    def bits(self) -> float:
        """The information in the digits."""
        return max(log2(self.centre / (2 * self.radius)), 0)

    @property
    def most_bits(self) -> float:
        """The length of the longest explanation that chance would hardly offer."""
        return self.bits - MARGIN

    @property
    def precision(self) -> int:
        """The bits to calculate with."""
        return int(self.bits) + 80

    def shortened(self, bits: int) -> Digits:
        """The same number, known to at most so many bits."""
        radius = max(self.radius, abs(self.centre) / 2**bits)
        return replace(self, radius=radius, count=min(self.count, decimal_digits(bits)))

    def size(self) -> tuple[mpmath.mpf, mpmath.mpf]:
        """The absolute value and the radius, at mpmath's present precision."""
        return to_mpf(abs(self.centre)), to_mpf(self.radius)

    def agree_with(self, expression: sympy.Expr) -> bool:
        """Whether the constant has these digits."""
        value = expression.evalf(self.count + 15)
        return bool(value.is_Float) and fraction(value) in self


def _decimal(text: str) -> Decimal:
    """The number in a text as it may be copied from a table or a web page."""
    if len(text) > 10 * MAX_DIGITS:
        _check_size(len(text), 0)
    # Long numbers are printed in groups, over several lines and with dots at the end.
    plain = re.sub(r"[\s_\\]|(?:\.\.\.|…)\s*$", "", text).replace("\N{MINUS SIGN}", "-")
    if plain.count(",") == 1 and "." not in plain and not re.fullmatch(r".{1,4},\d{3}", plain):
        plain = plain.replace(",", ".")
    if not _DECIMAL.fullmatch(plain) or text.count(".") - 3 * text.count("...") > 1:
        raise ValueError(f"expected one decimal number such as 1.6449340668, not {text[:40]!r}")
    try:
        return Decimal(plain)
    except InvalidOperation:
        raise ValueError(f"the number's exponent is past the limit of {MAX_DIGITS:,}") from None


def _check_size(digits: int, exponent: int) -> None:
    if digits > MAX_DIGITS:
        raise ValueError(f"the number is past the limit of {MAX_DIGITS:,} digits; give fewer")
    if abs(exponent) > MAX_DIGITS:
        raise ValueError(f"the number's exponent is past the limit of {MAX_DIGITS:,}")


def natural_bits(number: int) -> float:
    """The length of a positive integer in a prefix code: the sum of 2**-bits is below one."""
    return math.log2(number + 1) + 2 * math.log2(math.log2(number + 2)) - 0.4


def vector_bits(integers: Sequence[int]) -> float:
    """The length of so many integers, written one by one or all as wide as the largest."""
    height = max(map(abs, integers))
    singly = sum(1 + natural_bits(abs(c)) if c else 2 for c in integers)
    return min(singly, natural_bits(height) + len(integers) * math.log2(2 * height + 1))
