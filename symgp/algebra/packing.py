"""Pickling an expression so that it comes back exactly as it was.

SymPy unpickles through its evaluating constructors, which may rewrite, and whose time grows
exponentially with the nesting of hyperbolic functions.
"""

from __future__ import annotations

from dataclasses import fields
from typing import Any

import sympy

from symgp.algebra.primitives import Defined, Primitive

# The constructors of these heads take `evaluate=False`.
_CAN_WAIT = (sympy.Function, sympy.Add, sympy.Mul, sympy.Pow)


class _Verbatim:
    """A wrapper that pickles as a recipe for an expression, and unpickles as the expression."""

    def __init__(self, expr: sympy.Expr) -> None:
        self._expr = expr

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpack, (_pack(self._expr),)


def _pack(expr: sympy.Basic) -> Any:
    """The expression as nested tuples of a head and its arguments."""
    if isinstance(expr, sympy.Lambda):
        return sympy.Lambda, expr.signature, _pack(expr.expr)
    if not expr.args or not all(isinstance(arg, sympy.Expr) for arg in expr.args):
        return expr
    head: Any = type(expr)
    if isinstance(expr, Defined):
        head = Primitive(head.__name__, expr.definition)
    return (head, *map(_pack, expr.args))


def _unpack(packed: Any) -> sympy.Expr:
    if not isinstance(packed, tuple):
        return packed
    head, args = packed[0], tuple(map(_unpack, packed[1:]))
    if isinstance(head, Primitive):
        return head.head(*args)  # type: ignore[misc]
    return head(*args, evaluate=False) if issubclass(head, _CAN_WAIT) else head(*args)


def reduce_verbatim(record: Any) -> tuple[Any, ...]:
    """A `__reduce__` for a dataclass whose fields hold expressions or tuples of them."""

    def guard(value: Any) -> Any:
        if type(value) is tuple:
            return tuple(map(guard, value))
        return _Verbatim(value) if isinstance(value, sympy.Expr) else value

    return type(record), tuple(guard(getattr(record, field.name)) for field in fields(record))
