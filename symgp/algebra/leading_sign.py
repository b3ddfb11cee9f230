"""SymPy's choice between `u` and `-u` inside an odd or even function, made quickly.

`could_extract_minus_sign` breaks a tie between the terms of a sum by the sign of the one that
prints first. That takes up to a millisecond, and a coarse look at the terms nearly always tells.
"""

from __future__ import annotations

from fractions import Fraction
from typing import Any

import sympy
from sympy import Add, Mul, Pow

from symgp.algebra.interning import Interned


class LeadingSign:
    def __init__(self) -> None:
        self._class_keys: dict[type, Any] = {}

    def is_negative(self, node: Interned) -> bool:
        if node.head is not Add:
            return node.coefficient < 0
        negative = [(t.coefficient if t.value is None else t.value) < 0 for t in node.args]
        surplus = 2 * sum(negative) - len(negative)
        if surplus:
            return surplus > 0
        leader = self._first_printed(node.args)
        return node.expr.could_extract_minus_sign() if leader is None else negative[leader]

    def _first_printed(self, terms: tuple[Interned, ...]) -> int | None:
        """The term that is greatest in lexicographic order, or None if that needs a closer look."""
        generators: dict[Any, dict[Any, dict[int, int]]] = {}
        for index, term in enumerate(terms):
            for factor in term.args if term.head is Mul else (term,):
                if factor.value is None:
                    rank, generator, degree = self._decompose(factor)
                    generators.setdefault(rank, {}).setdefault(generator, {})[index] = degree
        leaders = list(range(len(terms)))
        for rank in sorted(generators):
            # Generators of one rank come in an unknown order, so all must agree.
            verdicts = []
            for degrees in generators[rank].values():
                highest = max(degrees.get(index, 0) for index in leaders)
                winners = [index for index in leaders if degrees.get(index, 0) == highest]
                if winners != leaders and winners not in verdicts:
                    verdicts.append(winners)
            if len(verdicts) > 1:
                return None
            leaders = verdicts[0] if verdicts else leaders
            if len(leaders) == 1:
                return leaders[0]
        return None

    def _decompose(self, factor: Interned) -> tuple[Any, Any, int]:
        """As `decompose_power`: a coarse sort key, the generator, and its integer exponent."""
        if factor.head is Pow:
            base, exponent = factor.args
            rank = self._rank(base)
        elif factor.head is sympy.exp:
            base, exponent = None, factor.args[0]
            rank = self._rank(factor)
        else:
            return self._rank(factor), factor, 1
        multiple = exponent.coefficient if exponent.value is None else exponent.value
        if not isinstance(multiple, int | Fraction):
            if exponent.value is not None:
                return rank, factor, 1
            # A float stays in the generator, but its sign comes out.
            return rank, (base, exponent.unscaled, 1, abs(multiple)), 1 if multiple > 0 else -1
        tail = None if exponent.value is not None else exponent.unscaled or exponent
        if tail is None and multiple.denominator == 1:
            return rank, base, multiple.numerator
        return rank, (base, tail, multiple.denominator), multiple.numerator

    def _rank(self, node: Interned) -> Any:
        if node.head not in self._class_keys:
            self._class_keys[node.head] = node.expr.class_key()
        return self._class_keys[node.head], node.expr.name if node.expr.is_Symbol else ""
