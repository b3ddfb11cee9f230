"""exp, log, powers, sin and cos without branches, so that the compiler can vectorise their loops.

The C library's versions take one number at a time, and would be most of the cost of a fit. These
are good to a few units in the last place. Reported losses and predictions never use them.
Uncompiled, they take whole arrays.
"""

from __future__ import annotations

import math
from typing import Any

import mpmath
import numpy as np

from symgp.fitting.kernel.vectors import where

# The product of two numbers with this many bits is exact.
_HALF_PRECISION = 26


def _split(constant: Any, count: int) -> tuple[float, ...]:
    """A constant as a sum of doubles, all but the last of half precision (Cody and Waite 1980)."""
    rest, parts = constant(prec=200), []
    for _ in range(count - 1):
        parts.append(float(mpmath.fadd(rest, 0, prec=_HALF_PRECISION)))
        rest = mpmath.fsub(rest, parts[-1], exact=True)
    return *parts, float(rest)


def to_bits(x: Any) -> Any:
    return np.asarray(x).view(np.int64)


def from_bits(bits: Any) -> Any:
    return np.asarray(bits).view(np.float64)


_LN2, _LN2_PARTS, _PI_PARTS = (
    float(mpmath.ln2(prec=53)),
    _split(mpmath.ln2, 2),
    _split(mpmath.pi, 4),
)
_EXP_SERIES = tuple(1 / math.factorial(k) for k in range(13, -1, -1))
_SIN_SERIES = tuple((-1) ** k / math.factorial(2 * k + 1) for k in range(11, -1, -1))
_ATANH_SERIES = tuple(2 / (2 * k + 1) for k in range(9, -1, -1))
_ROOT_HALF_BITS = int(to_bits(math.sqrt(0.5)))
_SMALLEST_NORMAL = float(np.finfo(float).tiny)
# Adding this leaves a small whole number in the low bits of a double.
_SHIFTER = 1.5 * 2.0**52


def _polynomial(coefficients: tuple[float, ...], x: Any) -> Any:
    """The polynomial with an even number of coefficients, the highest power's first.

    The odd and the even powers are summed apart, which a processor does side by side.
    """
    square, odd, even = x * x, coefficients[0], coefficients[1]
    for i in range(2, len(coefficients) - 2, 2):
        odd, even = odd * square + coefficients[i], even * square + coefficients[i + 1]
    return ((odd * x + even) * x + coefficients[-2]) * x + coefficients[-1]


def _less_multiple(x: Any, multiple: Any, parts: tuple[float, ...]) -> Any:
    for part in parts:
        x = x - multiple * part
    return x


def exp(x: Any) -> Any:
    """exp(x) = 2**k * exp(r), where r = x - k*log(2) is small and 2**k is made from its bits."""
    shifted = x * (1 / _LN2) + _SHIFTER
    rest = _less_multiple(x, shifted - _SHIFTER, _LN2_PARTS)
    result = _polynomial(_EXP_SERIES, rest) * from_bits((to_bits(shifted) + 1023) << 52)
    return where(x < -708.0, 0.0, where(x > 709.0, math.inf, result))


def log(x: Any) -> Any:
    """log(2**k * m) = k*log(2) + 2*atanh((m - 1)/(m + 1)), where m is near 1."""
    bits = to_bits(x)
    doublings = (bits - _ROOT_HALF_BITS) >> 52
    mantissa = from_bits(bits - (doublings << 52))
    ratio = (mantissa - 1.0) / (mantissa + 1.0)
    result = doublings * _LN2 + ratio * _polynomial(_ATANH_SERIES, ratio * ratio)
    return where((x >= _SMALLEST_NORMAL) & (x < math.inf), result, math.nan)


def power(x: Any, y: Any) -> Any:
    """x**y, whose error grows with y*log|x|. A negative x needs a whole y."""
    size = exp(y * where(x == 0.0, -math.inf, log(abs(x))))
    signed = where(np.floor(y) == y, where(2.0 * np.floor(0.5 * y) == y, size, -size), math.nan)
    return where((y == 0.0) & (x == x), 1.0, where(x < 0.0, signed, size))


def _sine_about(x: Any, offset: float) -> Any:
    """sin(x + offset*pi), from the series about the nearest zero; NaN if x has too few decimals.

    Beyond 1e8, the angle is off by as much as x itself is rounded.
    """
    shifted = (x * (1 / math.pi) + offset) + _SHIFTER
    rest = _less_multiple(x, (shifted - _SHIFTER) - offset, _PI_PARTS)
    result = rest * _polynomial(_SIN_SERIES, rest * rest)
    return where(abs(x) < 1e14, where(to_bits(shifted) & 1, -result, result), math.nan)


def sin(x: Any) -> Any:
    return _sine_about(x, 0.0)


def cos(x: Any) -> Any:
    return _sine_about(x, 0.5)


def sign(x: Any) -> Any:
    return where(x > 0.0, 1.0, where(x < 0.0, -1.0, x))


def minimum(x: Any, y: Any) -> Any:
    return where((x < y) | (x != x), x, y)


def maximum(x: Any, y: Any) -> Any:
    return where((x > y) | (x != x), x, y)


FUNCTIONS = {f.__name__: f for f in (exp, log, power, sin, cos, sign, minimum, maximum)}
