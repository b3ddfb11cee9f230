"""Whether an expression is odd or even in a variable, by sound rules."""

from __future__ import annotations

from typing import Literal

import sympy

from symgp.algebra.interning import is_operation
from symgp.algebra.primitives import primitive_of

Parity = Literal["odd", "even"]


def parity_of(expr: sympy.Expr, symbol: sympy.Symbol) -> Parity | None:
    """The parity with the other variables held fixed, or None if the rules prove neither.

    A sum keeps a shared parity, parities multiply in a product, anything of even arguments is
    even, and an odd or even function of an odd argument has the function's parity.

    >>> x, y = sympy.symbols("x y")
    >>> parity_of(y * sympy.sin(x) / (1 + x**2), x), parity_of(sympy.cos(x) + y, x)
    ('odd', 'even')
    >>> print(parity_of(sympy.sin(x + y), x))
    None
    """
    if not expr.args:
        return "odd" if expr == symbol else "even"
    parities = [parity_of(arg, symbol) for arg in expr.args]
    if all(parity == "even" for parity in parities):
        return "even"
    if expr.is_Add:
        return "odd" if all(parity == "odd" for parity in parities) else None
    if expr.is_Mul:
        if None in parities:
            return None
        return "odd" if parities.count("odd") % 2 else "even"
    if expr.is_Pow:
        degree = expr.exp
        if parities[0] == "odd" and degree.is_Number and float(degree).is_integer():
            return "odd" if int(degree) % 2 else "even"
    elif isinstance(expr, sympy.Function) and is_operation(expr):
        primitive = primitive_of(expr.func, len(expr.args))
        if primitive.parity is None and primitive.definition is not None:
            return parity_of(primitive.definition(*expr.args), symbol)
        if parities == ["odd"]:
            return primitive.parity
    return None
