"""The fast constructor for Boolean expressions, and for calls to functions that evolve."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, ClassVar

import sympy
from sympy import ITE, And, Lambda, Nand, Nor, Not, Or, Xor
from sympy.core.function import UndefinedFunction
from sympy.logic.boolalg import BooleanAtom, BooleanFunction

from symgp.algebra.canonical import Builder
from symgp.algebra.interning import Interned
from symgp.algebra.meter import UNMETERED, Meter
from symgp.algebra.primitives import Defined, compared_positions
from symgp.algebra.sympy_internals import ConnectiveOrder, Shortcuts


class BooleanCall(BooleanFunction):
    """A call that gives a truth value: to a comparison, a user's primitive or an ADF.

    An ADF has no `definition` here, since each program has its own.
    """

    definition: ClassVar[Lambda | None]
    compared: ClassVar[tuple[int, ...]]

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return _call_predicate, (type(self).__name__, self.definition, self.args)


@lru_cache(maxsize=1024)
def predicate_head(name: str, definition: Lambda | None) -> type:
    """The class of a named predicate's calls; equal definitions share one."""
    compared = () if definition is None else compared_positions(definition)
    return sympy.FunctionClass(
        name, (BooleanCall,), {"definition": definition, "compared": compared}
    )


def _call_predicate(name: str, definition: Lambda | None, args: tuple[Any, ...]) -> sympy.Basic:
    return predicate_head(name, definition)(*args)


def is_logical(head: Any) -> bool:
    """Whether nodes of this class are truth values. A `Symbol` may or may not be one."""
    return issubclass(head, (BooleanFunction, BooleanAtom))


class LogicBuilder(Builder):
    """A builder that also makes `And`, `Or`, `Not`, `Xor`, `Nand`, `Nor` and `ITE` as SymPy does.

    >>> builder = LogicBuilder()
    >>> a, b = map(builder.intern, sympy.symbols("a b"))
    >>> builder.build(Nand, [b, builder.build(And, [a, b])]).expr
    ~(a & b)
    """

    def __init__(self, shortcuts: Shortcuts | None = None, meter: Meter = UNMETERED) -> None:
        super().__init__(shortcuts, meter)
        self.true, self.false = self.intern(sympy.true), self.intern(sympy.false)
        self._order = ConnectiveOrder()

    def keep_only(self, expressions: Iterable[sympy.Expr]) -> None:
        super().keep_only([sympy.true, sympy.false, *expressions])
        self._order = ConnectiveOrder()

    def build(self, head: Any, args: Sequence[Interned]) -> Interned:
        if self.undefined in args:
            return self.undefined
        if head is Not:
            return self._negated(args[0])
        if head is And or head is Or:
            return self._joined(head, args)
        if head is Nand or head is Nor:
            return self._negated(self._joined(And if head is Nand else Or, args))
        if head is Xor:
            return self._exclusive(args)
        if head is ITE:
            return self._choice(*args)
        if type(head) is UndefinedFunction:
            return self.node(head, tuple(args))
        if BooleanCall in head.__bases__:
            return self._guarded(head, tuple(args))
        return super().build(head, args)

    def _negated(self, node: Interned) -> Interned:
        if node.head is Not:
            return node.args[0]
        if node is self.true or node is self.false:
            return self.false if node is self.true else self.true
        return self.node(Not, (node,))

    def _joined(self, head: Any, args: Sequence[Interned]) -> Interned:
        """An `And` or an `Or`, flattened and without repeats or constants."""
        neutral, absorbing = (self.true, self.false) if head is And else (self.false, self.true)
        parts: dict[Interned, None] = {}
        for arg in args:
            if arg.head is head:
                parts.update(dict.fromkeys(arg.args))
            elif arg is absorbing:
                return arg
            elif arg is not neutral:
                parts[arg] = None
        return self._unordered(head, parts) if parts else neutral

    def _exclusive(self, args: Sequence[Interned]) -> Interned:
        """An `Xor`, flattened, in which equal arguments cancel in pairs."""
        parts: dict[Interned, bool] = {}
        for arg in args:
            for part in arg.args if arg.head is Xor else (arg,):
                if part in parts:
                    del parts[part]
                elif part is not self.false:
                    parts[part] = True
        is_negated = parts.pop(self.true, False)
        rest = self._unordered(Xor, parts) if parts else self.false
        return self._negated(rest) if is_negated else rest

    def _choice(self, condition: Interned, then: Interned, otherwise: Interned) -> Interned:
        """An `ITE`, unless a constant or equal branches decide it."""
        if condition is self.true or then is otherwise:
            return then
        if condition is self.false:
            return otherwise
        if then is self.true and otherwise is self.false:
            return condition
        if then is self.false and otherwise is self.true:
            return self._negated(condition)
        return self.node(ITE, (condition, then, otherwise))

    def _unordered(self, head: Any, parts: Iterable[Interned]) -> Interned:
        """A connective of distinct parts, in SymPy's order."""
        args = self._order.sorted(parts, may_hold_floats=bool(self._floats))
        return args[0] if len(args) == 1 else self.node(head, tuple(args))

    def _take_in(self, expr: sympy.Expr) -> Interned:
        if isinstance(expr, BooleanFunction | Defined):
            return self.verbatim(type(expr), tuple(map(self.intern, expr.args)))
        return super()._take_in(expr)
