"""A language whose formulas have no pole and no edge of their domain near the data."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import sympy

from symgp.algebra import interning
from symgp.algebra.interning import Interned
from symgp.algebra.language import Language, Limits
from symgp.algebra.meter import UNMETERED, Event, Meter
from symgp.algebra.primitives import Primitive
from symgp.semantics.surroundings import Margins, Surroundings

# A range that reaches zero is not taken to stop there, since min-max scaling makes any column so.
_MARGINS = Margins(widening=0.15, clearance=0.5, stops_at_zero=False, largest=1e300)


class SafeLanguage(Language):
    """A safe language allows only the formulas that are safe in the columns' `Surroundings`.

    `ranges` has the least and the greatest value of each column.

    >>> from symgp.algebra.primitives import resolve_primitives
    >>> x = sympy.Symbol("x")
    >>> language = SafeLanguage([x], resolve_primitives(), Limits(), np.array([[1.0, 9.0]]))
    >>> [language.allows(language.builder.intern(1 / u)) for u in (x, x - 5, x - 9.5, x - 12)]
    [True, False, False, True]
    """

    def __init__(
        self,
        symbols: Sequence[sympy.Symbol],
        primitives: Sequence[Primitive],
        limits: Limits,
        ranges: np.ndarray,
        meter: Meter = UNMETERED,
    ) -> None:
        super().__init__(symbols, primitives, limits, meter=meter)
        self.ranges = ranges
        sides = zip(symbols, map(tuple, ranges.tolist()), strict=True)
        self._surroundings = Surroundings(dict(sides), _MARGINS)
        self._polynomial = self.variable_bits | interning.SUM | interning.PRODUCT
        self._meter = meter

    def unguarded(self) -> Language:
        """The same language and builder, without the proofs."""
        return _UnguardedLanguage(self)

    def allows(self, node: Interned) -> bool:
        return super().allows(node) and self.is_safe(node)

    def is_safe(self, node: Interned) -> bool:
        """Whether the formula is safe. Sums and products of safe parts need no proof."""
        if not node.uses & ~self._polynomial:
            return True
        if node.head is sympy.Add or node.head is sympy.Mul:
            return all(map(self.is_safe, node.args))
        is_new = not self._surroundings.remembers(node.expr)
        is_safe = self._surroundings.is_safe(node.expr)
        if is_new:
            self._meter.count(Event.SAFETY_PROOF, node.size)
        return is_safe


class _UnguardedLanguage(Language):
    """This is a safe language without its proofs. They share a builder, and so their formulas."""

    def __init__(self, safe: SafeLanguage) -> None:
        super().__init__(safe.symbols, safe.primitives, safe.limits)
        # The bits of `Interned.uses` agree, since both builders gave them out in the same order.
        self.builder = safe.builder
