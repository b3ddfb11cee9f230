"""The two libraries that do outward-rounded arithmetic, behind one interface."""

from __future__ import annotations

import ctypes.util
import math
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any

import mpmath
from mpmath.libmp import from_float, round_ceiling, round_floor, to_float

Piece = tuple[float, float]


# mpmath rounds a function's approximation, not its true value, so keep spare bits beyond a double.
PRECISION = 90
# mpmath steps up to gamma of a negative argument one unit at a time.
_LOWEST_GAMMA_ARGUMENT = -100


@dataclass(frozen=True)
class Backend:
    """A back end is a library of interval arithmetic.

    `wrap` makes its interval, which has `+`, `*`, `/` and whole powers, and `unwrap` gives that
    interval's pieces as doubles. `functions` are those that it encloses itself, by primitive name.
    """

    wrap: Callable[[float, float], Any]
    unwrap: Callable[[Any], Iterable[Piece]]
    functions: Mapping[str, Callable[[Any], Any]]


def backend_named(name: str) -> Backend:
    """The back end for the `intervals` option."""
    if name == "mpmath":
        return _mpmath()
    if name == "pyinterval":
        return _pyinterval()
    raise ValueError(f"intervals must be 'mpmath' or 'pyinterval', not {name!r}")


def outward(low: Any, high: Any) -> Piece:
    """The doubles just outside two of mpmath's raw numbers."""
    below, above = to_float(low, rnd=round_floor), to_float(high, rnd=round_ceiling)
    # Beyond the range of normal doubles the conversion ignores the direction.
    tiny, huge = sys.float_info.min, sys.float_info.max
    if abs(below) < tiny and low[1]:
        below = -tiny if low[0] else 0.0
    if abs(above) < tiny and high[1]:
        above = 0.0 if high[0] else tiny
    return min(below, huge), max(above, -huge)


@cache
def _mpmath() -> Backend:
    iv = type(mpmath.iv)()  # Our own copy of `mpmath.iv`, whose precision no one else sets.
    iv.prec = PRECISION

    def gamma(x: Any) -> Any:
        return iv.gamma(x) if x.a > _LOWEST_GAMMA_ARGUMENT else iv.mpf([-math.inf, math.inf])

    functions = {name: getattr(iv, name) for name in ("sqrt", "exp", "log", "sin", "cos", "tan")}
    return Backend(
        lambda low, high: iv.make_mpf((from_float(low), from_float(high))),
        lambda x: (outward(*x._mpi_),),
        {**functions, "gamma": gamma},
    )


@cache
def _c_library() -> ctypes.CDLL:
    return ctypes.CDLL(ctypes.util.find_library("m"))


@contextmanager
def _floating_point_state_kept() -> Iterator[None]:
    """Restore the processor's floating-point settings afterwards.

    crlibm cuts long doubles to 53 bits, which changes what BLAS returns. Only 32-bit code needs it.
    """
    if os.name != "posix" or sys.maxsize < 2**32:
        yield
        return
    library, state = _c_library(), ctypes.create_string_buffer(256)
    library.fegetenv(state)
    try:
        yield
    finally:
        library.fesetenv(state)


@cache
def _pyinterval() -> Backend:
    try:
        with _floating_point_state_kept():
            import crlibm  # noqa: F401
            from interval import fpu, imath, interval
    except ImportError as error:
        raise ValueError(
            "intervals='pyinterval' needs the pyinterval package, which is not installed. With a "
            "C compiler at hand, run: echo 'setuptools<75' > build.txt && "
            "pip install --build-constraint build.txt pyinterval"
        ) from error

    def wrap(low: float, high: float) -> Any:
        return interval.new((interval.Component(low, high),))

    def sqrt(x: Any) -> Any:
        # The processor's root obeys the rounding mode; imath's runs Newton's method.
        low, high = x[0]
        return wrap(fpu.down(lambda: math.sqrt(low)), fpu.up(lambda: math.sqrt(high)))

    def unwrap(x: Any) -> Iterable[Piece]:
        return [(low, high) for low, high in x if low < math.inf and high > -math.inf]

    names = ("exp", "log", "sin", "cos", "tan", "atan", "sinh", "cosh", "tanh")
    functions = {name: _floating_point_state_kept()(getattr(imath, name)) for name in names}
    return Backend(wrap, unwrap, {"sqrt": sqrt} | functions)
