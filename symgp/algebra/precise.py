"""The value of an expression at one point, with far more digits than a double has."""

from __future__ import annotations

from collections.abc import Mapping
from functools import reduce
from typing import Any

import mpmath
import sympy

from symgp.algebra.primitives import expand_definitions, outermost_call
from symgp.algebra.sympy_internals import to_mpmath
from symgp.process.settings import mpmath_digits

# About the largest double.
_OVERFLOW = 1e300


def precise_value(expr: sympy.Expr, point: Mapping[sympy.Symbol, Any], digits: int = 60) -> Any:
    """The value as an mpmath number: NaN outside the domain, and infinite past any double.

    >>> x = sympy.Symbol("x")
    >>> float(precise_value((1 - sympy.cos(x)) / x**2, {x: 1e-12}))
    0.5
    """
    with mpmath_digits(digits):
        try:
            return _value(expand_definitions(expr), point)
        except (ArithmeticError, ValueError, TypeError, NameError):  # Or mpmath lacks a function.
            return mpmath.nan


def _value(expr: sympy.Expr, point: Mapping[sympy.Symbol, Any]) -> Any:
    if expr.is_Symbol:
        return mpmath.mpf(point[expr])
    if not expr.args:
        return mpmath.mpf(to_mpmath(expr))
    if isinstance(expr, sympy.Piecewise):
        return _value(expr.xreplace({s: sympy.Float(v) for s, v in point.items()}), point)
    primitive, parts = outermost_call(expr)
    args = [_value(part, point) for part in parts]
    function = primitive.evaluate_precisely
    value = reduce(function, args) if len(args) > primitive.arity else function(*args)
    if isinstance(value, mpmath.mpc) or mpmath.isnan(value):
        raise ValueError("not a real number")
    if mpmath.isinf(value) and all(map(mpmath.isfinite, args)):
        raise ValueError("at a pole")
    # Towers of exponentials would otherwise take unbounded time.
    if abs(value) > _OVERFLOW:
        return mpmath.inf * mpmath.sign(value)
    return mpmath.mpf(value if abs(value) > 1 / _OVERFLOW else 0)
