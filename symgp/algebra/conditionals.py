"""Substituting into expressions that may hold conditions, without SymPy's slowest paths."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import sympy
from sympy import Basic, Piecewise
from sympy.core.relational import Relational

# SymPy allows no `Piecewise` inside a condition, so each one there doubles the condition's cases.
MOST_IN_CONDITION = 3
_MOST_SPLIT = 10


def substituted(expr: Basic, done: dict[Basic, Basic]) -> Basic:
    """The expression with each key of `done` replaced. `done` grows, so equal parts cost once."""
    if expr not in done:
        args = tuple(substituted(arg, done) for arg in expr.args)
        done[expr] = expr if args == expr.args else rebuilt(expr.func, args)
    return done[expr]


def applied(definition: sympy.Lambda, args: Sequence[Basic]) -> Basic:
    return substituted(definition.expr, dict(zip(definition.variables, args, strict=True)))


def rebuilt(head: Any, args: Sequence[Basic]) -> Basic:
    """`head(*args)` for real arguments, with a comparison of a `Piecewise` split into its cases.

    >>> x = sympy.Symbol("x")
    >>> rebuilt(sympy.Lt, [Piecewise((x, x > 0), (x**2, True)), sympy.S.One])
    ITE(x > 0, x < 1, x**2 < 1)
    """
    if issubclass(head, Relational) and any(arg.has(Piecewise) for arg in args):
        return _by_cases(head, args)
    expr = head(*args)
    if head is not sympy.Abs:
        return expr
    if expr.has(sympy.re, sympy.im, sympy.arg):  # As for Abs(exp(x)).
        return sympy.sqrt(args[0] ** 2)
    return _evaluated(expr)


def _evaluated(expr: Basic) -> Basic:
    """`Abs` can leave a product such as -(x - 1) inside, which would not survive pickling."""
    return expr.func(*map(_evaluated, expr.args)) if expr.args else expr


def _by_cases(relation: Any, sides: Sequence[Basic]) -> Basic:
    parts = (part for side in sides for part in sympy.preorder_traversal(side))
    choices = list(dict.fromkeys(part for part in parts if isinstance(part, Piecewise)))
    if len(choices) > _MOST_SPLIT:
        raise ValueError(f"a condition on {len(choices)} conditionals is too large to write out")
    result = None
    for value, condition in reversed(choices[0].args):
        done = {choices[0]: value}
        try:
            case = rebuilt(relation, [substituted(side, done) for side in sides])
        except (TypeError, ValueError):  # SymPy refuses to compare what is not real.
            case = sympy.false
        result = case if result is None else sympy.ITE(condition, case, result)
    return result
