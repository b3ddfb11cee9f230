"""What compiled code can say beyond plain Python."""

from __future__ import annotations

import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any, NamedTuple, TypeVar

import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])


class ArrayKind(NamedTuple):
    """The kind of an array that Python hands to compiled code."""

    element: type  # Either int or float, of 64 bits.
    axes: int


class Generated:
    """A generated function has its source written only when it is compiled.

    The source is that of one `def`, whose global names are in the `namespace`.
    """

    def __init__(self, source: Callable[[], str], namespace: dict[str, Any]) -> None:
        self.source, self.__globals__ = source, namespace

    def __call__(self, *arguments: Any) -> Any:
        raise NotImplementedError("only compiled code can call a generated function")


def in_order(function: Function) -> Function:
    """Compile into each caller, with the arithmetic in exactly the order that is written.

    Elsewhere the compiler may reorder arithmetic, which lets it vectorise sums.
    """
    vars(function)["is_in_order"] = True
    return function


def fma(a: float, b: float, c: float) -> float:
    """a*b + c, with a single rounding."""
    plain = a * b + c
    return float(Fraction(a) * Fraction(b) + Fraction(c)) if math.isfinite(plain) else plain


def to_bits(number: float) -> int:
    """The integer that has the same bits as a double."""
    return int(np.float64(number).view(np.int64))


def from_bits(bits: int) -> float:
    """The double that has the same bits as an integer."""
    return float(np.uint64(bits % 2**64).view(np.float64))


def call_back(*arguments: Any) -> None:
    """Hand numbers and arrays to the Python function that was named when the code was loaded.

    If that raises, later calls are skipped, and the error is raised once the compiled code ends.
    """
    raise NotImplementedError("only compiled code can call back")
