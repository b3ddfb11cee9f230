"""The formulas that a search may consider: its variables, primitives and limits."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral

import sympy

from symgp.algebra import interning
from symgp.algebra.canonical import Builder
from symgp.algebra.interning import Interned
from symgp.algebra.primitives import Primitive

_LARGEST = {"max_size": 10_000, "max_depth": 100}
_ARITHMETIC_BITS = {
    "add": interning.SUM,
    "sub": interning.SUM,
    "div": interning.RECIPROCAL,
    "sqrt": interning.ROOT,
    "pow": interning.RECIPROCAL | interning.ROOT | interning.GENERAL_POWER,
}


@dataclass(frozen=True)
class Limits:
    """Bounds on a formula's SymPy tree: its number of nodes, and its depth below the root."""

    max_size: int = 80
    max_depth: int = 17

    def __post_init__(self) -> None:
        for name, largest in _LARGEST.items():
            value = getattr(self, name)
            if not isinstance(value, Integral) or not 1 <= int(value) <= largest:
                raise ValueError(f"{name} must be an integer from 1 to {largest}, not {value!r}")


class Language:
    """Variables, primitives and limits, with the builder that makes formulas of them.

    Products and whole positive powers are always allowed, since collecting like terms and
    scaling by a constant bring them about.
    """

    def __init__(
        self, symbols: Sequence[sympy.Symbol], primitives: Sequence[Primitive], limits: Limits
    ) -> None:
        self.symbols = tuple(symbols)
        self.primitives = tuple(primitives)
        self.limits = limits
        self.builder = Builder()
        self.positions = {symbol: index for index, symbol in enumerate(self.symbols)}
        self.functions = {p.head: p for p in primitives if p.head is not None}
        self.variable_bits = sum(map(self.builder.bit, self.symbols))
        allowed = self.variable_bits | interning.PRODUCT | interning.DELICATE
        for primitive in primitives:
            if primitive.head is None:
                allowed |= _ARITHMETIC_BITS.get(primitive.name, 0)
            else:
                allowed |= self.builder.bit(primitive.head)
        self._forbidden = ~allowed

    @property
    def variables(self) -> list[Interned]:
        return [self.builder.intern(symbol) for symbol in self.symbols]

    def offers(self, bits: int) -> bool:
        """Whether formulas may use all that these bits of `Interned.uses` stand for."""
        return not bits & self._forbidden

    def can_spell(self, form: sympy.Lambda) -> bool:
        """Whether formulas may use all the operations in a definition."""
        arguments = sum(map(self.builder.bit, form.variables))
        return self.offers(self.builder.intern(form.expr).uses & ~arguments)

    def allows(self, node: Interned) -> bool:
        """The one check of every constraint on a formula."""
        return (
            node.size <= self.limits.max_size
            and node.depth <= self.limits.max_depth
            and not node.uses & self._forbidden
            and node is not self.builder.undefined
        )
