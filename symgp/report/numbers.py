"""Numbers as they are written: in math mode, with no more digits than they deserve, and in JSON."""

from __future__ import annotations

import math
from decimal import Context, Decimal
from typing import Any

import numpy as np

_PLAIN_POWERS = range(-3, 5)
_MOST_ALIGNED_DIGITS = 9
_ALL_DIGITS = Context(prec=700)  # more than the decades from the least double to the greatest


def number(value: float, digits: int = 3) -> str:
    r"""The value rounded to so many significant digits.

    >>> print(number(1234.5), number(0.000012345), number(0.5), sep=", ")
    1230, 1.23 \cdot 10^{-5}, 0.500
    """
    if math.isnan(value):
        return r"\text{undefined}"
    if math.isinf(value):
        return r"-\infty" if value < 0 else r"\infty"
    return _written(Decimal(f"{value:.{digits - 1}e}")) if value else "0"


def short(value: float, digits: int = 17) -> str:
    """A number for math mode, without zeros at the end."""
    return _written(Decimal(repr(float(f"{value:.{digits}g}"))).normalize(_ALL_DIGITS))


def measurement(value: float, error: float) -> str:
    r"""The error to two digits or one, and the value to the same place.

    >>> print(measurement(9.81234, 0.0567), measurement(6.62607e-34, 1.2e-37), sep="\n")
    9.812 \pm 0.057
    (6.6261 \pm 0.0012) \cdot 10^{-34}
    """
    if not 0 < error < math.inf:
        return short(value)
    rounded_error = Decimal(f"{error:.1e}")
    exact = Decimal(repr(float(value)))
    coarse = Decimal(f"{error:.0e}")
    if exact == exact.quantize(coarse, context=_ALL_DIGITS):
        # The search dropped the digit that would be shown, so a zero there would mislead.
        rounded_error = rounded_error if coarse.as_tuple().digits == (1,) else coarse
    rounded = exact.quantize(rounded_error, context=_ALL_DIGITS)
    if len(rounded.as_tuple().digits) > _MOST_ALIGNED_DIGITS:
        return rf"{short(float(rounded))} \pm {_written(rounded_error)}"
    power = max(rounded.copy_abs(), rounded_error).adjusted()
    power = 0 if power in _PLAIN_POWERS and rounded_error < 100 else power
    pair = rf"{_shifted(rounded, power)} \pm {_shifted(rounded_error, power)}"
    return rf"({pair}) \cdot 10^{{{power}}}" if power else pair


def _shifted(value: Decimal, power: int) -> str:
    return f"{value.scaleb(-power, _ALL_DIGITS):zf}"


def _written(value: Decimal) -> str:
    """The value in plain digits, or with a power of ten if it is very large or small."""
    power = value.adjusted()
    if power in _PLAIN_POWERS:
        return _shifted(value, 0)
    return rf"{_shifted(value, power)} \cdot 10^{{{power}}}"


def for_json(value: Any) -> Any:
    """The value with None for each infinity, which JSON lacks and a huge error's square can be."""
    if isinstance(value, dict):
        return {key: for_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(for_json, value))
    if isinstance(value, np.generic):
        value = value.item()
    return None if isinstance(value, float) and not math.isfinite(value) else value
