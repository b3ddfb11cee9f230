"""exp, log, sin and cos without branches, so that the compiler can vectorise loops over them.

The C library's versions take one number at a time, and would be most of the cost of a fit. These
are good to a few units in the last place. Reported losses and predictions never use them.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import mpmath
import numba
import numpy as np
from numba.core import types
from numba.extending import intrinsic


def _split(constant: Any) -> tuple[float, float]:
    """A constant as the sum of two doubles."""
    value = constant(prec=140)
    return float(value), float(mpmath.fsub(value, float(value), exact=True))


_LN2, _LN2_REST = _split(mpmath.ln2)
_PI, _PI_REST = _split(mpmath.pi)
_EXP_SERIES = tuple(1 / math.factorial(k) for k in range(13, -1, -1))
_SIN_SERIES = tuple((-1) ** k / math.factorial(2 * k + 1) for k in range(10, -1, -1))
_ATANH_SERIES = tuple(2 / (2 * k + 1) for k in range(10, -1, -1))
_ROOT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))
_SMALLEST_NORMAL = float(np.finfo(float).tiny)


def _inlined(function: Callable[..., Any]) -> Any:
    """Compile into each caller, with the arithmetic in exactly the order that is written."""
    lean = {"no_cfunc_wrapper": True, "no_cpython_wrapper": True}
    return numba.njit(forceinline=True, error_model="numpy", fastmath=False, **lean)(function)


@intrinsic
def _fma(context: Any, a: Any, b: Any, c: Any) -> Any:
    """a*b + c, with a single rounding."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.fma(*args)

    return types.float64(types.float64, types.float64, types.float64), generate


@intrinsic
def _reinterpret(context: Any, number: Any) -> Any:
    """The bits of a double as an integer, or the other way round."""
    other = types.int64 if number == types.float64 else types.float64

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.bitcast(args[0], context.get_value_type(other))

    return other(number), generate


def _polynomial(coefficients: tuple[float, ...]) -> Any:
    """A compiled polynomial with these coefficients, the highest power's first."""

    @_inlined
    def horner(x: float) -> float:
        total = 0.0
        for coefficient in coefficients:
            total = _fma(total, x, coefficient)
        return total

    return horner


_exp_series, _sin_series, _atanh_series = map(
    _polynomial, (_EXP_SERIES, _SIN_SERIES, _ATANH_SERIES)
)
# Adding this leaves a small whole number in the low bits of a double.
_SHIFTER = 1.5 * 2.0**52


@_inlined
def exp(x: float) -> float:
    """exp(x) = 2**k * exp(r), where r = x - k*log(2) is small and 2**k is made from its bits."""
    shifted = _fma(x, 1 / _LN2, _SHIFTER)
    doublings = shifted - _SHIFTER
    rest = _fma(-doublings, _LN2_REST, _fma(-doublings, _LN2, x))
    result = _exp_series(rest) * _reinterpret((_reinterpret(shifted) + 1023) << 52)
    result = math.inf if x > 709.0 else result
    return 0.0 if x < -708.0 else result


@_inlined
def log(x: float) -> float:
    """log(2**k * m) = k*log(2) + 2*atanh((m - 1)/(m + 1)), where m is near 1."""
    bits = _reinterpret(x)
    doublings = (bits - _ROOT_HALF_BITS) >> 52
    mantissa = _reinterpret(bits - (doublings << 52))
    ratio = (mantissa - 1.0) / (mantissa + 1.0)
    result = _fma(float(doublings), _LN2, ratio * _atanh_series(ratio * ratio))
    return result if (x >= _SMALLEST_NORMAL) & (x < math.inf) else math.nan


@_inlined
def _sine_about(x: float, offset: float) -> float:
    """sin(x + offset*pi), from the series about the nearest zero; NaN if x has too few decimals."""
    shifted = _fma(x, 1 / _PI, offset) + _SHIFTER
    half_turns = (shifted - _SHIFTER) - offset
    rest = _fma(-half_turns, _PI_REST, _fma(-half_turns, _PI, x))
    result = rest * _sin_series(rest * rest)
    result = -result if _reinterpret(shifted) & 1 else result
    return result if abs(x) < 1e14 else math.nan


@_inlined
def sin(x: float) -> float:
    return _sine_about(x, 0.0)


@_inlined
def cos(x: float) -> float:
    return _sine_about(x, 0.5)


FUNCTIONS = {"exp": exp, "log": log, "sin": sin, "cos": cos}
