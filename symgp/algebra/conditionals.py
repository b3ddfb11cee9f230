"""Substitution and derivatives where there may be conditions, without SymPy's slowest paths."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import sympy
from sympy import Basic, Piecewise
from sympy.core.relational import Relational

from symgp.algebra.special.calls import real_call
from symgp.algebra.special.slopes import slope_between_jumps

# SymPy allows no `Piecewise` inside a condition, so each one there doubles the condition's cases.
MOST_IN_CONDITION = 3
# A comparison is split on at most so many conditionals, which make a thousand cases.
_MOST_SPLIT = 10
# A comparison whose canonical form has not settled after so many tries is taken to alternate.
_MOST_FORMS = 5
NOT_REAL = (sympy.I, sympy.nan, sympy.zoo, sympy.oo, -sympy.oo)


def substituted(expr: Basic, done: dict[Basic, Basic]) -> Basic:
    """The expression with each key of `done` replaced. `done` grows, so equal parts cost once."""
    if expr not in done:
        args = tuple(substituted(arg, done) for arg in expr.args)
        done[expr] = expr if args == expr.args else rebuilt(expr.func, args)
    return done[expr]


def applied(definition: sympy.Lambda, args: Sequence[Basic]) -> Basic:
    """The body of a definition with these arguments in it."""
    return substituted(definition.expr, dict(zip(definition.variables, args, strict=True)))


def rebuilt(head: Any, args: Sequence[Basic]) -> Basic:
    """`head(*args)` for real arguments, with a comparison of a `Piecewise` split into its cases.

    >>> x = sympy.Symbol("x")
    >>> rebuilt(sympy.Lt, [Piecewise((x, x > 0), (x**2, True)), sympy.S.One])
    ITE(x > 0, x < 1, x**2 < 1)
    """
    if issubclass(head, Relational):
        is_split = any(arg.has(Piecewise) for arg in args)
        return _by_cases(head, args) if is_split else _compared(head, *args)
    expr = real_call(head, args)
    if head is sympy.Pow and expr.has(*NOT_REAL):  # SymPy raises a Piecewise branch by branch.
        return expr.replace(Piecewise, _where_real)
    if head is not sympy.Abs:
        return expr
    if expr.has(sympy.re, sympy.im, sympy.arg):  # As for Abs(exp(x)).
        return sympy.sqrt(args[0] ** 2)
    return _evaluated(expr)


def branchwise_derivative(expr: Basic, variable: sympy.Symbol) -> Basic:
    """The derivative within each branch, by the chain rule with every part taken as real.

    `diff` doubts that a `Piecewise` is real, and splits it into real and imaginary parts.
    """
    if expr == variable or not expr.has(variable):
        return sympy.Integer(expr == variable)
    if isinstance(expr, Piecewise):
        return Piecewise(
            *((branchwise_derivative(value, variable), condition) for value, condition in expr.args)
        )
    stand_ins = {arg: sympy.Dummy(real=True) for arg in expr.args if not arg.is_number}
    outer = expr.func(*(stand_ins.get(arg, arg) for arg in expr.args))
    done = {stand_in: arg for arg, stand_in in stand_ins.items()}
    return sympy.Add(
        *(
            substituted(smooth_part(slope_between_jumps(outer, stand_in)), done)
            * branchwise_derivative(arg, variable)
            for arg, stand_in in stand_ins.items()
            if arg.has(variable)
        )
    )


def smooth_part(derivative: Basic) -> Basic:
    """The derivative without the deltas of its jumps, which no data could show."""
    smooth = derivative.replace(sympy.DiracDelta, lambda *_: sympy.S.Zero)
    # powsimp turns y*x**y/x into y*x**(y - 1), which is defined at zero.
    return sympy.powsimp(smooth)


def _where_real(*branches: Basic) -> Basic:
    """A `Piecewise` without the branches that have no real value; it is undefined there."""
    kept, elsewhere = [], sympy.true
    for value, condition in branches:
        if value.has(*NOT_REAL):
            elsewhere &= ~condition
        else:
            kept.append((value, condition & elsewhere))
    return Piecewise(*kept) if kept else sympy.nan


def _evaluated(expr: Basic) -> Basic:
    """The expression rebuilt, as `Abs` can leave a `-(x - 1)` that pickling would change."""
    return expr.func(*map(_evaluated, expr.args)) if expr.args else expr


def _compared(relation: Any, left: Basic, right: Basic) -> Basic:
    """A comparison that a `Piecewise` can hold.

    That takes `canonical` until nothing changes, and for some pairs of sides this alternates
    between two forms for ever. With 0 on one side it cannot.
    """
    expr = form = relation(left, right)
    for _ in range(_MOST_FORMS):
        if not isinstance(form, Relational):
            return expr
        previous, form = form, form.canonical
        if form == previous:
            return expr
    return relation(left - right, 0)


def _by_cases(relation: Any, sides: Sequence[Basic]) -> Basic:
    """A comparison as an `ITE` over the branches of each `Piecewise` in its sides."""
    parts = (part for side in sides for part in sympy.preorder_traversal(side))
    choices = list(dict.fromkeys(part for part in parts if isinstance(part, Piecewise)))
    if not choices:
        # Splitting also makes cases that never arise, such as x/0 behind a test that rules it out.
        is_real = not any(side.has(*NOT_REAL) for side in sides)
        return _compared(relation, *sides) if is_real else sympy.false
    if len(choices) > _MOST_SPLIT:
        raise ValueError(f"a condition on {len(choices)} conditionals is too large to write out")
    outermost = max(choices, key=lambda choice: len(choice.atoms(Piecewise)))
    result = None
    for value, condition in reversed(outermost.args):
        done = {outermost: value}
        try:
            case = _by_cases(relation, [substituted(side, done) for side in sides])
        except (TypeError, ValueError):  # SymPy refuses to compare what is not real.
            case = sympy.false
        result = case if result is None else sympy.ITE(condition, case, result)
    return result
