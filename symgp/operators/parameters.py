"""Checking the numbers that configure an operator or a method."""

from __future__ import annotations

from numbers import Integral, Real
from typing import Any


def require_number(name: str, value: Any, low: float, high: float, whole: bool = False) -> None:
    """Raise an error that names the setting, unless it is a number from `low` to `high`."""
    kind = Integral if whole else Real
    if isinstance(value, bool) or not isinstance(value, kind) or not low <= value <= high:  # type: ignore[operator]
        what = "an integer" if whole else "a number"
        raise ValueError(f"{name} must be {what} from {low:g} to {high:g}, not {value!r}")
