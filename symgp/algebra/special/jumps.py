"""Functions that jump: steps, staircases and remainders."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

import sympy

PERIODIC_JUMPS = (sympy.floor, sympy.ceiling, sympy.frac, sympy.Mod)


def is_step(head: Any) -> bool:
    """Whether it is `sign`, or the primitive that stands for `Heaviside` of one argument."""
    definition = getattr(head, "definition", None)
    if definition is None:
        return head is sympy.sign
    return (
        definition.expr.func is sympy.Heaviside and definition.expr.args[:1] == definition.variables
    )


@lru_cache(maxsize=1024)
def as_quotient(argument: sympy.Expr) -> tuple[sympy.Expr, sympy.Expr]:
    """A numerator and a denominator, for computing the argument of a staircase by one division.

    That is exact where the quotient is whole. In doubles, 5*(1/3) + 1/3 falls short of 2.

    >>> as_quotient((sympy.Symbol("n") + 1) / 3)
    (n + 1, 3)
    """
    content, rest = argument.primitive()
    top, bottom = sympy.fraction(rest)
    return top * content.p, bottom * content.q
