"""Sums of shared terms, held as weights so that adding two costs a few array operations."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy

from symgp.algebra import interning
from symgp.algebra.interning import Interned
from symgp.algebra.language import Language
from symgp.semantics.values import Values

# Past this, blended outputs have lost four digits, and are computed afresh from the terms.
_MOST_DRIFT = 1e4


@dataclass(frozen=True, eq=False, slots=True)
class WeightedSum:
    """A weighted sum is `weights` times some `terms` of a basis, with its outputs if it has any.

    Outputs are blended along with the weights; `drift` bounds how much that has magnified rounding.
    """

    basis: TermBasis
    terms: np.ndarray
    weights: np.ndarray
    size: int
    outputs: np.ndarray | None
    drift: float = 1.0


class TermBasis:
    """A basis holds 1 and the terms of some expressions, each once and without its coefficient."""

    def __init__(
        self, language: Language, values: Values, expressions: Iterable[sympy.Expr]
    ) -> None:
        self._language, self._values = language, values
        builder, limits = language.builder, language.limits
        places = {builder.one: 0}
        parts = {}
        for expr in expressions:
            node = builder.intern(expr)
            split = [self._split(t) for t in (node.args if node.head is sympy.Add else [node])]
            terms = np.array([places.setdefault(term, len(places)) for term, _ in split])
            parts[expr] = terms, np.array([weight for _, weight in split]), node.size
        self._parts = parts
        self._terms = [term.expr for term in places]
        self._sizes = np.array([t.size + (1 if t.head is sympy.Mul else 2) for t in places], float)
        self._sizes[0] = 1
        depths = np.array([t.depth + (1 if t.head is sympy.Mul else 2) for t in places])
        self._sizes[(depths > limits.max_depth) | (not language.offers(interning.SUM))] = math.inf
        self._outputs = np.array([self._outputs_of(term) for term in places])
        self._known_outputs: dict[sympy.Expr, np.ndarray | None] = {}

    def _split(self, term: Interned) -> tuple[Interned, float]:
        builder = self._language.builder
        if term.value is not None:
            return builder.one, float(term.value)
        rest = term if term.coefficient == 1 else builder.mul(term.args[1:])
        return rest, float(term.coefficient)

    def _outputs_of(self, term: Interned) -> np.ndarray:
        try:
            with Values.guard():
                return self._values.vector(term)
        except FloatingPointError:
            return self._values.vector(self._language.builder.undefined)

    def sum_of(self, expr: sympy.Expr) -> WeightedSum:
        """One of the expressions that the basis was made from."""
        terms, weights, size = self._parts[expr]
        if expr not in self._known_outputs:
            self._known_outputs[expr] = self._evaluated(terms, weights, size).outputs
        return WeightedSum(self, terms, weights, size, self._known_outputs[expr])

    @np.errstate(all="ignore")
    def _evaluated(self, terms: np.ndarray, weights: np.ndarray, size: int) -> WeightedSum:
        outputs = weights @ self._outputs[terms]
        return WeightedSum(
            self, terms, weights, size, outputs if np.isfinite(outputs).all() else None
        )

    def combine(
        self, parts: Sequence[tuple[float, WeightedSum]], offset: float = 0.0
    ) -> WeightedSum | None:
        """The offset plus multiples of sums that have outputs; None if that is past the limits."""
        dense = np.zeros(len(self._terms))
        dense[0] = offset
        outputs: Any = offset
        drift = 1.0
        for factor, part in parts:
            dense[part.terms] += factor * part.weights
            outputs = outputs + factor * part.outputs  # type: ignore[operator]
            drift += abs(factor) * part.drift
        terms = (dense != 0).nonzero()[0]
        size = 1 + self._sizes[terms].sum()
        if size > self._language.limits.max_size:
            return None
        if drift > _MOST_DRIFT:
            return self._evaluated(terms, dense[terms], int(size))
        return WeightedSum(self, terms, dense[terms], int(size), outputs, drift)

    def expression(self, total: WeightedSum) -> Interned:
        builder = self._language.builder
        pairs = zip(total.terms.tolist(), total.weights.tolist(), strict=True)
        return builder.add([builder.scale(w, builder.intern(self._terms[i])) for i, w in pairs])
