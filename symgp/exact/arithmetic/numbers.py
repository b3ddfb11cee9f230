"""Numbers of any kind are read and converted without loss, together with their precision."""

from __future__ import annotations

import math
import numbers
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from fractions import Fraction
from typing import Any

import mpmath
import sympy
from flint import fmpq

from symgp.algebra.sympy_internals import is_binary, raw_float

MAX_DIGITS = 100_000
"""The largest power of ten, up or down, in a decimal or binary number."""
MAX_BITS = 2**23
"""No rational number that is longer than this is calculated."""

# A column in which no number is longer than this was not rounded: it holds 1/2, or 0.37.
_SHORT_BITS, _SHORT_DIGITS = 40, 15
# The last few bits of a computed binary number are rounding errors.
DOUBTFUL_BITS = 3


@dataclass(frozen=True)
class Numbers:
    """A column of numbers holds each as a fraction, with a bound on its rounding error.

    Each true number lies within `radii[i]` of `values[i]`. `digits` is None if all are exact.

    >>> read_numbers([3**50, "2/7", Decimal("0.25")]).digits is None
    True
    >>> read_numbers(["0.5", "1.41421356237309504880"]).digits
    21
    """

    values: tuple[Fraction, ...]
    radii: tuple[Fraction, ...]
    digits: int | None

    def __len__(self) -> int:
        return len(self.values)

    def at(self, places: Iterable[int]) -> Numbers:
        """The numbers at these places."""
        places = list(places)
        values, radii = (tuple(part[i] for i in places) for part in (self.values, self.radii))
        return Numbers(values, radii, self.digits)


def fraction(number: Any) -> Fraction:
    """The exact value of an integer, fraction, decimal, float, SymPy or mpmath number, or digits.

    >>> fraction("1.5e-3"), fraction(mpmath.mpf(0.75)), fraction(sympy.Rational(2, 3))
    (Fraction(3, 2000), Fraction(3, 4), Fraction(2, 3))
    """
    number = _typed(number)
    if isinstance(number, tuple):
        sign, mantissa, exponent, _ = number
        return (-1) ** sign * mantissa * Fraction(2) ** exponent
    return Fraction(number)


def read_numbers(column: Iterable[Any]) -> Numbers:
    """Read numbers that belong together, so that the longest shows the precision of all.

    An mpmath number does not record its precision, and a decimal may have lost trailing zeros.
    """
    items = list(map(_typed, column))
    values = tuple(map(fraction, items))
    decimals = [item for item in items if isinstance(item, Decimal)]
    digits = max((len(item.as_tuple().digits) for item in decimals), default=0)
    finest = min((int(item.as_tuple().exponent) for item in decimals), default=0)
    binaries = [item for item in items if isinstance(item, tuple)]
    bits = max((length for *_, length in binaries), default=0)
    are_whole = all(exponent >= 0 and exponent + n <= bits + 8 for *_, exponent, n in binaries)
    if digits > _SHORT_DIGITS and any(item.as_tuple().exponent for item in decimals):
        precision = digits
    elif bits > _SHORT_BITS and not are_whole:
        precision = mpmath.libmp.prec_to_dps(bits)
    else:
        return Numbers(values, (Fraction(0),) * len(values), None)

    def radius(item: Any) -> Fraction:
        if isinstance(item, tuple):
            *_, exponent, length = item
            return Fraction(2) ** (exponent + length - bits + DOUBTFUL_BITS)
        if isinstance(item, Decimal):
            # The column has a fixed number either of significant digits or of decimals.
            return Fraction(10) ** max(item.adjusted() + 1 - precision, finest)
        return Fraction(0)

    return Numbers(values, tuple(map(radius, items)), precision)


def _typed(number: Any) -> Any:
    """A Fraction, a Decimal, or mpmath's (sign, mantissa, exponent, length) of a binary number."""
    if type(number) in (Fraction, tuple):
        return number
    if isinstance(number, str):
        return _written(number)
    if isinstance(number, Decimal):
        _check_range(number.is_finite(), number.adjusted())
        return number
    if isinstance(number, numbers.Rational) or hasattr(number, "denominator"):
        return Fraction(int(number.numerator), int(number.denominator))
    if is_binary(number):
        raw = raw_float(number)
    elif isinstance(number, numbers.Real):
        raw = mpmath.libmp.from_float(float(number))
    else:
        raise TypeError(f"expected a real number, not {type(number).__name__} {number!r:.40}")
    sign, mantissa, exponent, length = map(int, raw)
    _check_range(length >= 0, (exponent + length) * 3 // 10)
    return sign, mantissa, exponent, length


def _written(text: str) -> Any:
    """The Decimal or Fraction that a text such as 1.25 or 3/4 stands for."""
    top, slash, bottom = text.replace("\N{MINUS SIGN}", "-").partition("/")
    try:
        if slash:
            return fraction(Decimal(top)) / fraction(Decimal(bottom))
        number = _typed(Decimal(top))
    except (InvalidOperation, ZeroDivisionError):
        raise ValueError(f"expected a number such as 12, 3/4 or 1.25, not {text[:40]!r}") from None
    return number


def _check_range(is_finite: bool, exponent: int) -> None:
    if not is_finite:
        raise ValueError("numbers must be finite, not NaN or infinity")
    if abs(exponent) > MAX_DIGITS:
        raise ValueError(f"a number's power of ten is past the limit of {MAX_DIGITS:,}")


def to_mpf(value: Fraction) -> mpmath.mpf:
    """The fraction as an mpmath number, rounded to the present precision."""
    raw = mpmath.libmp.from_rational(value.numerator, value.denominator, mpmath.mp.prec, "n")
    return mpmath.mp.make_mpf(raw)


def to_sympy(value: Fraction | fmpq) -> sympy.Rational:
    return sympy.Rational.from_coprime_ints(int(value.numerator), int(value.denominator))


def to_fmpq(value: Any) -> fmpq:
    """Any number with a numerator and a denominator, as FLINT's rational number."""
    return fmpq(int(value.numerator), int(value.denominator))


def decimal_digits(bits: int) -> int:
    """The number of decimal digits that hold so many bits."""
    return math.ceil(bits * math.log10(2))


def log2(value: Fraction) -> float:
    """The binary logarithm of the absolute value, however large. Zero gives minus infinity."""
    return math.log2(abs(value.numerator)) - math.log2(value.denominator) if value else -math.inf
