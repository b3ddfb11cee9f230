"""A language whose formulas have no pole and no edge of their domain near the data."""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy

import numpy as np
import sympy

from symgp.algebra import interning
from symgp.algebra.interning import Interned
from symgp.algebra.intervals import Encloser
from symgp.algebra.language import Language, Limits
from symgp.algebra.primitives import Primitive
from symgp.semantics.meter import UNMETERED, Event, Meter

_MARGIN = 0.15
_MOST_PROOFS = 5000
_LARGEST = 1e300


class SafeLanguage(Language):
    """Allows only what intervals prove to be defined and bounded around the columns' ranges.

    Each range is widened by 15% on either side, but at most half way to zero: a column that has
    one sign is taken to keep it. One that reaches zero is not, since min-max scaling makes any
    column so.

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
        super().__init__(symbols, primitives, limits)
        self.ranges = ranges
        low, high = ranges.T
        margin = _MARGIN * high - _MARGIN * low
        low = np.where(low > 0, np.maximum(low - margin, low / 2), low - margin)
        high = np.where(high < 0, np.minimum(high + margin, high / 2), high + margin)
        self._box = dict(zip(symbols, zip(low.tolist(), high.tolist(), strict=True), strict=True))
        self._polynomial = self.variable_bits | interning.SUM | interning.PRODUCT
        self._encloser = Encloser(self._box)
        self._proved: dict[sympy.Expr, bool] = {}
        self._is_guarded = True
        self._meter = meter

    def unguarded(self) -> Language:
        """The same language and builder, without the proofs."""
        twin = copy(self)
        twin._is_guarded = False
        return twin

    def allows(self, node: Interned) -> bool:
        return super().allows(node) and (not self._is_guarded or self.is_safe(node))

    def is_safe(self, node: Interned) -> bool:
        if not node.uses & ~self._polynomial:
            return True
        if node.head is sympy.Add or node.head is sympy.Mul:
            return all(map(self.is_safe, node.args))
        if node.expr not in self._proved:
            if len(self._proved) >= _MOST_PROOFS:
                self._encloser, self._proved = Encloser(self._box), {}
            values = self._encloser.of(node.expr)
            self._meter.count(Event.SAFETY_PROOF, node.size)
            is_bounded = values.low > -_LARGEST and values.high < _LARGEST
            self._proved[node.expr] = values.is_total and is_bounded
        return self._proved[node.expr]
