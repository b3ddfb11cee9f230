"""Picking a formula from a run, and putting symbols in place of its parts."""

from __future__ import annotations

from collections.abc import Mapping

import sympy

from symgp.search.record import Run


def chosen(run: Run, index: int | None) -> sympy.Expr:
    """The chosen formula, or the front's at that index."""
    front = run.result.front
    if index is not None and not -len(front) <= index < len(front):
        raise ValueError(f"there is no index {index}; the front's run from 0 to {len(front) - 1}")
    return (run.result.best if index is None else front[index]).expression


def substituted(expr: sympy.Basic, parts: Mapping[sympy.Basic, sympy.Basic]) -> sympy.Basic:
    """As `xreplace`, but nothing is evaluated, which could reorder terms or take very long.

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
        args = [number] * (number is not sympy.S.One) + [f for f in factors if not f.is_Number]
    if expr.is_Add or expr.is_Mul:
        return expr.func._from_args(args)
    can_wait = expr.is_Pow or expr.is_Function or expr.is_Relational or expr.func in _EXTREMES
    return expr.func(*args, evaluate=False) if can_wait else expr.func(*args)


_EXTREMES = (sympy.Min, sympy.Max)
