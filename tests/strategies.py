"""Expressions for property tests."""

from fractions import Fraction

import sympy
from hypothesis import strategies as st

from symgp.algebra.primitives import DEFAULT_NAMES, resolve_primitives

SYMBOLS = sympy.symbols("x y z")
NUMBERS = [1, -1, 2, -3, Fraction(1, 2), Fraction(-2, 3), 0.37, -1.9, 2.5]


def recipes(names=DEFAULT_NAMES, max_leaves=8):
    """Nested `(primitive, *arguments)` tuples over symbols and numbers."""
    primitives = st.sampled_from(resolve_primitives(names))
    leaves = st.sampled_from(SYMBOLS) | st.sampled_from(SYMBOLS) | st.sampled_from(NUMBERS)
    return st.recursive(
        leaves,
        lambda parts: primitives.flatmap(lambda p: st.tuples(st.just(p), *[parts] * p.arity)),
        max_leaves=max_leaves,
    )


def build(builder, recipe):
    if isinstance(recipe, tuple):
        return builder.call(recipe[0], [build(builder, part) for part in recipe[1:]])
    return builder.intern(recipe) if isinstance(recipe, sympy.Symbol) else builder.number(recipe)


def rebuilt(expr):
    return expr.func(*map(rebuilt, expr.args)) if expr.args else expr
