"""Putting symbols in place of parts of a formula."""

from __future__ import annotations

from collections.abc import Mapping

import sympy

_EXTREMES = (sympy.Min, sympy.Max)


def substituted(expr: sympy.Basic, parts: Mapping[sympy.Basic, sympy.Basic]) -> sympy.Basic:
    """Replace parts as `xreplace` does, but evaluate nothing, which could reorder terms or hang.

    >>> x, y = sympy.symbols("x y")
    >>> substituted(sympy.exp(x) * y, {x: sympy.S.Zero})
    y*exp(0)
    """
    if expr in parts:
        return parts[expr]
    args = [substituted(arg, parts) for arg in expr.args]
    if all(new is old for new, old in zip(args, expr.args, strict=True)):
        return expr
    if expr.is_Mul:  # A minus sign that came in with a part goes to the front.
        factors = [factor for arg in args for factor in sympy.Mul.make_args(arg)]
        number = sympy.Mul(*(factor for factor in factors if factor.is_Number))
        others = [factor for factor in factors if not factor.is_Number]
        args = others if number is sympy.S.One else [number, *others]
    if expr.is_Add or expr.is_Mul:
        return expr.func(*args, evaluate=False)
    can_wait = expr.is_Pow or expr.is_Function or expr.is_Relational or expr.func in _EXTREMES
    return expr.func(*args, evaluate=False) if can_wait else expr.func(*args)
