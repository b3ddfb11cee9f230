"""Whether an expression rises or falls in a variable over a box, by sound rules."""

from __future__ import annotations

from collections.abc import Iterable

import sympy

from symgp.algebra.intervals import Encloser
from symgp.algebra.primitives import primitive_of

# 1 never falls, -1 never rises, 0 does not depend on the variable, and None is not proved.
Direction = int | None
Known = dict[tuple[sympy.Expr, sympy.Symbol], Direction]


def direction_of(
    expr: sympy.Expr, symbol: sympy.Symbol, encloser: Encloser, known: Known | None = None
) -> Direction:
    """The direction over the encloser's box, with the other variables held fixed.

    A sum keeps a shared direction. Directions multiply under composition, with the outer
    function checked over the inner one's interval. A product needs factors that each keep one
    sign and whose sizes move together. Nothing is claimed across a pole or a gap in the domain.
    `known` remembers subexpressions between calls with one box.

    >>> x = sympy.Symbol("x")
    >>> [direction_of(x * sympy.exp(x), x, Encloser({x: side})) for side in [(0, 2), (-2, 2)]]
    [1, None]
    >>> [direction_of(1 / x, x, Encloser({x: side})) for side in [(1, 2), (-1, 2)]]
    [-1, None]
    """
    if not expr.args:
        return int(expr == symbol)
    known = {} if known is None else known
    if (expr, symbol) not in known:
        direction = _by_rules(expr, symbol, encloser, known)
        known[expr, symbol] = direction if not direction or encloser.of(expr).is_total else None
    return known[expr, symbol]


def _by_rules(
    expr: sympy.Expr, symbol: sympy.Symbol, encloser: Encloser, known: Known
) -> Direction:
    """The direction by the chain rule, wherever the expression is defined."""
    inner: list[Direction] = []
    for arg in expr.args:
        inner.append(direction_of(arg, symbol, encloser, known))
        if inner[-1] is None:
            return None
    if not any(inner):
        return 0
    if expr.is_Add:
        return _shared(inner)
    if not isinstance(expr, sympy.Expr) or isinstance(expr, sympy.Piecewise):
        return None
    outer: list[Direction]
    if expr.is_Mul:
        signs = [encloser.of(arg).sign for arg in expr.args]
        outer = [_product(signs[:i] + signs[i + 1 :]) for i in range(len(signs))]
    elif expr.is_Pow:
        outer = _of_power(expr, encloser)
    else:
        primitive = primitive_of(expr.func, len(expr.args))
        if primitive.direction is not None:
            outer = [primitive.direction] * len(inner)
        elif primitive.definition is not None:
            return direction_of(primitive.definition(*expr.args), symbol, encloser, known)
        else:
            args = [encloser.of(arg) for arg in expr.args]
            outer = [encloser.call(partial, args).sign for partial in primitive.derivatives]
    return _shared(_product(pair) for pair in zip(inner, outer, strict=True) if pair[0])


def _of_power(power: sympy.Pow, encloser: Encloser) -> list[Direction]:
    """The directions of a power in its base and in its exponent."""
    base, exponent = encloser.of(power.base), encloser.of(power.exp)
    if base.low >= 1:
        return [exponent.sign, 1]
    if base.low >= 0:
        return [exponent.sign, -1 if base.high <= 1 else None]
    # Defined for negative bases, so the exponent is a whole number.
    return [_product([exponent.sign, 1 if exponent.low % 2 else base.sign]), None]


def _product(signs: Iterable[Direction]) -> Direction:
    product = 1
    for sign in signs:
        if sign is None:
            return None
        product *= sign
    return product


def _shared(directions: Iterable[Direction]) -> Direction:
    """The one direction of those that move at all, or None if they disagree."""
    moving = set(directions) - {0}
    return moving.pop() if len(moving) == 1 else None
