"""Typed languages, in which each subexpression is a number (`float`) or a truth value (`bool`)."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy

from symgp.algebra import interning
from symgp.algebra.interning import Interned
from symgp.algebra.language import Limits, arithmetic_bits
from symgp.algebra.primitives import Primitive
from symgp.algebra.programs.logic import LogicBuilder, is_logical

Kind = type
KINDS: tuple[Kind, ...] = (float, bool)

_ARITHMETIC = interning.SUM | interning.RECIPROCAL | interning.ROOT | interning.GENERAL_POWER


@dataclass(frozen=True)
class Operation:
    """An operation is a function with the kinds of its arguments and of its value.

    `head` is the class of its nodes, or None if `primitive` spells it with arithmetic.
    """

    name: str
    takes: tuple[Kind, ...]
    gives: Kind
    head: Any
    primitive: Primitive | None = None

    @classmethod
    def of(cls, primitive: Primitive) -> Operation:
        return cls(primitive.name, (float,) * primitive.arity, float, primitive.head, primitive)

    def call(self, builder: LogicBuilder, args: Sequence[Interned]) -> Interned:
        if self.head is None and self.primitive is not None:
            return builder.call(self.primitive, args)
        return builder.build(self.head, args)


@dataclass(frozen=True)
class Terminal:
    """A terminal is a symbol, a constant, or a function that draws an ephemeral constant."""

    source: sympy.Basic | Callable[[np.random.Generator], Any]
    kind: Kind

    @property
    def is_symbol(self) -> bool:
        return isinstance(self.source, sympy.Symbol)

    def draw(self, builder: LogicBuilder, rng: np.random.Generator) -> Interned:
        if isinstance(self.source, sympy.Symbol):
            return builder.intern(self.source)
        value = self.source if isinstance(self.source, sympy.Basic) else self.source(rng)
        if self.kind is bool:
            return builder.true if value else builder.false
        if isinstance(value, float):
            return builder.number(float(value))
        return builder.canonical(sympy.sympify(value, strict=True))


class Grammar:
    """A grammar is the set of expressions of one kind that operations and terminals can form."""

    def __init__(
        self,
        builder: LogicBuilder,
        operations: Sequence[Operation],
        terminals: Sequence[Terminal],
        kind: Kind,
        limits: Limits,
    ) -> None:
        self.builder, self.kind, self.limits = builder, kind, limits
        self.terminals = {k: [t for t in terminals if t.kind is k] for k in KINDS}
        # The depth of the shallowest expression of each kind.
        self.least_depth = {k: 0 if self.terminals[k] else math.inf for k in KINDS}
        for _ in KINDS:  # Each pass settles at least one more kind.
            for operation in operations:
                needed = self._depth_needed(operation)
                self.least_depth[operation.gives] = min(self.least_depth[operation.gives], needed)
        possible = [o for o in operations if self._depth_needed(o) < math.inf]
        self.kinds = {kind, *(k for o in possible if o.gives is kind for k in o.takes)}
        self.operations = [o for o in possible if o.gives in self.kinds]
        self._within = {
            (k, room): [o for o in possible if o.gives is k and self._depth_needed(o) <= room]
            for k in KINDS
            for room in range(len(KINDS) + 1)
        }
        self._booleans = {t.source for t in self.terminals[bool] if t.is_symbol}
        # Collecting terms can bring about arithmetic that no operation offers, but no function.
        offered = arithmetic_bits(o.primitive for o in self.operations if o.primitive)
        self._forbidden = _ARITHMETIC & ~offered

    def _depth_needed(self, operation: Operation) -> float:
        """The depth of the shallowest expression that has this operation at its root."""
        return 1 + max(self.least_depth[kind] for kind in operation.takes)

    def operations_within(self, kind: Kind, depth: int) -> list[Operation]:
        """The operations that can stand at the root of an expression of this kind and depth."""
        return self._within[kind, min(depth, len(KINDS))]

    def kind_of(self, node: Interned) -> Kind:
        is_boolean = is_logical(node.head) or (not node.args and node.expr in self._booleans)
        return bool if is_boolean else float

    def allows(self, node: Interned) -> bool:
        return self.limits.admit(node, self._forbidden)

    def admit(self, child: Interned, otherwise: sympy.Basic) -> sympy.Basic:
        """The child if it is allowed, and otherwise the given expression."""
        return child.expr if self.allows(child) else otherwise

    def require_use_of(self, operations: Iterable[Operation]) -> None:
        """Refuse a problem in which some primitive or terminal could never appear."""
        word: dict[Kind, str] = {float: "number", bool: "truth value"}
        if self.least_depth[self.kind] == math.inf:
            raise ValueError(f"these primitives and terminals cannot form a {word[self.kind]}")
        for operation in operations:
            for kind in operation.takes:
                if self.least_depth[kind] == math.inf:
                    raise ValueError(
                        f"primitive {operation.name!r} takes a {word[kind]}, but nothing gives "
                        "one; add a terminal or a comparison, or name Boolean symbols in `boolean`"
                    )
            if operation not in self.operations:
                raise ValueError(
                    f"primitive {operation.name!r} gives a {word[operation.gives]}, but a program "
                    "has no place for one; add 'if' or a comparison, or set `returns`"
                )
        for kind in set(KINDS) - self.kinds:
            if self.terminals[kind]:
                unused = self.terminals[kind][0].source
                raise ValueError(f"terminal {unused} is a {word[kind]}, but no primitive takes one")
