"""One shared SymPy object for each distinct expression, with the facts derived from it."""

from __future__ import annotations

import math
from collections.abc import Iterable
from fractions import Fraction
from functools import cache
from typing import Any

import sympy
from mpmath.libmp import MPZ
from sympy import Add, Float, Mul, Pow, S
from sympy.core.basic import ordering_of_classes

from symgp.algebra.primitives import Primitive

Number = int | Fraction | float

# Bits of `Interned.uses`. Functions and variables get theirs on first use.
SUM, PRODUCT, RECIPROCAL, ROOT, GENERAL_POWER, DELICATE = (1 << bit for bit in range(6))

_MAX_EXACT = 1 << 62
_new = object.__new__


class Interned:
    """A SymPy expression and what would otherwise be recomputed from it at every use.

    `size` counts SymPy nodes and `inner` those that are not leaves. `order` sorts as
    `Basic.compare` does. `value` is set for a number. Terms of a sum are alike if they share
    `unscaled`; None stands for the expression itself, which avoids a reference cycle.
    """

    __slots__ = (
        *("expr", "head", "args", "size", "inner", "depth", "uses", "order", "value"),
        "unscaled",
    )
    expr: sympy.Expr
    head: Any
    args: tuple[Interned, ...]
    size: int
    inner: int
    depth: int
    uses: int
    order: tuple[Any, ...]
    value: Any
    unscaled: Interned | tuple[Interned, ...] | None

    def __repr__(self) -> str:
        return f"Interned({self.expr})"

    @property
    def coefficient(self) -> Number:
        """The numeric factor of a term that is not itself a number."""
        leading = self.args[0].value if self.head is Mul else None
        return 1 if leading is None else leading


@cache
def _class_order(name: str) -> tuple[int, str]:
    known = name in ordering_of_classes
    return (ordering_of_classes.index(name) if known else len(ordering_of_classes) + 1, name)


_FLOAT_RANK = _class_order("Float")


def _exact_binary(value: float) -> tuple[int, Any, int, int]:
    """mpmath's form of a double that is not zero, made without its rounding machinery."""
    top, bottom = abs(value).as_integer_ratio()
    zeros = (top & -top).bit_length() - 1
    top >>= zeros
    return int(value < 0), MPZ(top), zeros + 1 - bottom.bit_length(), top.bit_length()


class InternTable:
    """Makes SymPy objects without evaluating them, and never makes the same one twice."""

    def __init__(self) -> None:
        self._bits: dict[Any, int] = {Add: SUM, Mul: PRODUCT}
        self._bit_count = DELICATE.bit_length()
        self._heads: dict[Any, tuple[Any, ...]] = {}
        self._by_id: dict[int, Interned] = {}
        self._by_structure: dict[Any, Interned] = {}
        self._floats: dict[float, Interned] = {}
        self._exact: dict[int | Fraction, Interned] = {}
        self.undefined = self._leaf(S.NaN, math.nan)
        self.zero, self.one, self.minus_one = map(self.number, (0, 1, -1))

    def __len__(self) -> int:
        return len(self._by_id)

    def keep_only(self, expressions: Iterable[sympy.Expr]) -> None:
        """Free all else. Records other than those of these expressions must not be used again."""
        pending = [self.undefined, self.zero, self.one, self.minus_one]
        pending.extend(map(self.intern, expressions))
        live = set()
        while pending:
            node = pending.pop()
            if node not in live:
                live.add(node)
                pending.extend(node.args)
        self._by_id = {id(node.expr): node for node in live}
        self._by_structure = {key: n for key, n in self._by_structure.items() if n in live}
        self._floats = {key: n for key, n in self._floats.items() if n in live}
        self._exact = {key: n for key, n in self._exact.items() if n in live}

    def bit(self, symbol_or_head: Any) -> int:
        """The bit that marks a variable or a function in `Interned.uses`."""
        if symbol_or_head not in self._bits:
            self._bits[symbol_or_head] = 1 << self._bit_count
            self._bit_count += 1
        return self._bits[symbol_or_head]

    def intern(self, expr: sympy.Expr) -> Interned:
        """The record of an expression, which keeps its structure exactly."""
        return self._by_id.get(id(expr)) or self._take_in(expr)

    def number(self, value: Number) -> Interned:
        """A SymPy number. The floats 0, 1 and -1 become exact, and huge fractions floats."""
        if isinstance(value, float):
            found = self._floats.get(value)
            if found is not None:
                return found
            if value == 0.0 or value == 1.0 or value == -1.0:
                return self._exact[int(value)]
            if not math.isfinite(value):
                return self.undefined
            expr = _new(Float)
            expr._assumptions, expr._mhash, expr._args = Float.default_assumptions, None, ()
            expr._mpf_, expr._prec = _exact_binary(value), 53
            order = (_FLOAT_RANK, 2, expr._mpf_, 53)
            found = self._floats[value] = self._leaf(expr, float(value), 0, order)
            return found
        found = self._exact.get(value)
        if found is None:
            top, bottom = value.numerator, value.denominator
            if abs(top) > _MAX_EXACT or bottom > _MAX_EXACT:
                return self.number(float(sympy.Rational(top, bottom)))
            value = top if bottom == 1 else value
            found = self._exact[value] = self._leaf(sympy.Rational(top, bottom), value)
        return found

    def node(self, head: Any, args: tuple[Interned, ...]) -> Interned:
        """`head(*args)` as it stands; the caller vouches that this is canonical."""
        structure = (head, args)
        node = self._by_structure.get(structure)
        if node is not None:
            return node
        rank, uses, assumptions, nargs = self._heads.get(head) or self._describe(head)
        size = inner = 1
        depth = 0
        order, children = [rank, len(args)], []
        for arg in args:
            size += arg.size
            inner += arg.inner
            uses |= arg.uses
            if arg.depth > depth:
                depth = arg.depth
            order.append(arg.order)
            children.append(arg.expr)
        expr = _new(head)
        expr._assumptions, expr._mhash, expr._args = assumptions, None, tuple(children)
        node = self._by_structure[structure] = self._by_id[id(expr)] = _new(Interned)
        node.unscaled = None
        if nargs is not None:
            expr.nargs = nargs
        else:
            expr.is_commutative = True
            if head is Mul:
                rest = args if args[0].value is None else args[1:]
                node.unscaled = rest if len(rest) > 1 else rest[0]
            elif head is Pow:
                uses |= power_bits(args[1].value)
        node.expr, node.head, node.args = expr, head, args
        node.size, node.inner, node.depth = size, inner, depth + 1
        node.uses, node.order, node.value = uses, tuple(order), None
        return node

    def _describe(self, head: Any) -> tuple[Any, ...]:
        bit = 0 if head is Pow else self.bit(head)
        nargs = None if head in (Add, Mul, Pow) else head.nargs
        facts = (_class_order(head.__name__), bit, head.default_assumptions, nargs)
        self._heads[head] = facts
        return facts

    def _leaf(
        self, expr: sympy.Expr, value: Number | None, uses: int = 0, order: tuple[Any, ...] = ()
    ) -> Interned:
        leaf = self._by_id[id(expr)] = _new(Interned)
        if not order:
            content = expr._hashable_content()
            order = (_class_order(type(expr).__name__), len(content), *content)
        leaf.expr, leaf.head, leaf.args, leaf.unscaled = expr, type(expr), (), None
        leaf.size, leaf.inner, leaf.depth, leaf.uses, leaf.value = 1, 0, 0, uses, value
        leaf.order = order
        return leaf

    def _take_in(self, expr: sympy.Expr) -> Interned:
        if expr.args:
            if not all(isinstance(arg, sympy.Expr) for arg in expr.args):
                return self._take_in_whole(expr)
            node = self.node(type(expr), tuple(map(self.intern, expr.args)))
            if isinstance(expr, sympy.core.operations.LatticeOp):
                node.expr._argset = expr._argset
            if isinstance(expr, _DELICATE_HEADS) or (expr.is_Pow and expr.base.is_Rational):
                node.uses |= DELICATE
            return node
        if expr.is_Rational and abs(expr.p) <= _MAX_EXACT >= expr.q:
            return self.number(Fraction(int(expr.p), int(expr.q)))
        value = float(expr) if expr.is_Number else None
        if value is not None and expr.is_Float and expr._prec == 53 and abs(value) not in (0, 1):
            return self.number(value)
        if expr not in self._by_structure:
            plain = expr.is_Symbol and len(expr.assumptions0) == 1
            uses = (self.bit(expr) if expr.is_Symbol else 0) | (0 if plain else DELICATE)
            self._by_structure[expr] = self._leaf(expr, value, uses)
        return self._by_structure[expr]

    def _take_in_whole(self, expr: sympy.Expr) -> Interned:
        """Treat what has parts that are not numbers, such as `Piecewise`, as one primitive."""
        variables = tuple(sympy.ordered(expr.free_symbols))
        head = Primitive(type(expr).__name__, sympy.Lambda(variables, expr)).head
        node = self.node(head, tuple(map(self.intern, variables)))
        if type(node.expr) is head:
            self._by_id[id(expr)] = self._by_id.pop(id(node.expr))
            node.expr = expr
        return node


# SymPy knows the sign of these, and rewrites what is built on them accordingly.
_DELICATE_HEADS = (sympy.Abs, sympy.sign, sympy.Min, sympy.Max)


def power_bits(exponent: Number | None) -> int:
    if exponent is None or isinstance(exponent, float):
        return GENERAL_POWER
    denominator = exponent.denominator
    if denominator & (denominator - 1):
        return GENERAL_POWER
    bits = RECIPROCAL if exponent.numerator < 0 else 0
    return bits | (ROOT if denominator > 1 else 0)
