"""exp, log, sin and cos without branches, so that the compiler can vectorise loops over them.

The C library's versions take one number at a time, and would be most of the cost of a fit. These
are good to a few units in the last place. Reported losses and predictions never use them.
"""

from __future__ import annotations

import math
from typing import Any

import mpmath
import numpy as np

from symgp.fitting.kernel.compiler.directives import fma, from_bits, in_order, to_bits


def _split(constant: Any) -> tuple[float, float]:
    """A constant as the sum of two doubles."""
    value = constant(prec=140)
    return float(value), float(mpmath.fsub(value, float(value), exact=True))


_LN2, _LN2_REST = _split(mpmath.ln2)
_PI, _PI_REST = _split(mpmath.pi)
_EXP_SERIES = tuple(1 / math.factorial(k) for k in range(13, -1, -1))
_SIN_SERIES = tuple((-1) ** k / math.factorial(2 * k + 1) for k in range(10, -1, -1))
_ATANH_SERIES = tuple(2 / (2 * k + 1) for k in range(10, -1, -1))
_ROOT_HALF_BITS = to_bits(math.sqrt(0.5))
_SMALLEST_NORMAL = float(np.finfo(float).tiny)
# Adding this leaves a small whole number in the low bits of a double.
_SHIFTER = 1.5 * 2.0**52


@in_order
def _polynomial(coefficients: tuple[float, ...], x: float) -> float:
    """The polynomial with these coefficients, the highest power's first, by Horner's rule."""
    total = 0.0
    for coefficient in coefficients:
        total = fma(total, x, coefficient)
    return total


@in_order
def exp(x: float) -> float:
    """exp(x) = 2**k * exp(r), where r = x - k*log(2) is small and 2**k is made from its bits."""
    shifted = fma(x, 1 / _LN2, _SHIFTER)
    doublings = shifted - _SHIFTER
    rest = fma(-doublings, _LN2_REST, fma(-doublings, _LN2, x))
    result = _polynomial(_EXP_SERIES, rest) * from_bits((to_bits(shifted) + 1023) << 52)
    result = math.inf if x > 709.0 else result
    return 0.0 if x < -708.0 else result


@in_order
def log(x: float) -> float:
    """log(2**k * m) = k*log(2) + 2*atanh((m - 1)/(m + 1)), where m is near 1."""
    bits = to_bits(x)
    doublings = (bits - _ROOT_HALF_BITS) >> 52
    mantissa = from_bits(bits - (doublings << 52))
    ratio = (mantissa - 1.0) / (mantissa + 1.0)
    result = fma(float(doublings), _LN2, ratio * _polynomial(_ATANH_SERIES, ratio * ratio))
    return result if (x >= _SMALLEST_NORMAL) & (x < math.inf) else math.nan


@in_order
def _sine_about(x: float, offset: float) -> float:
    """sin(x + offset*pi), from the series about the nearest zero; NaN if x has too few decimals."""
    shifted = fma(x, 1 / _PI, offset) + _SHIFTER
    half_turns = (shifted - _SHIFTER) - offset
    rest = fma(-half_turns, _PI_REST, fma(-half_turns, _PI, x))
    result = rest * _polynomial(_SIN_SERIES, rest * rest)
    result = -result if to_bits(shifted) & 1 else result
    return result if abs(x) < 1e14 else math.nan


@in_order
def sin(x: float) -> float:
    return _sine_about(x, 0.0)


@in_order
def cos(x: float) -> float:
    return _sine_about(x, 0.5)


@in_order
def sign(x: float) -> float:
    return 1.0 if x > 0.0 else -1.0 if x < 0.0 else x


@in_order
def minimum(x: float, y: float) -> float:
    return x if x < y or x != x else y


@in_order
def maximum(x: float, y: float) -> float:
    return x if x > y or x != x else y


FUNCTIONS = {f.__name__: f for f in (exp, log, sin, cos, sign, minimum, maximum)}
