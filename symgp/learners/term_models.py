"""Models whose scores are weighted sums of shared terms, and their description length.

A model's length is the nats that it takes to write its terms and to say which scores have them,
plus the negative log evidence, which pays for the coefficients and for the labels.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import sympy

from symgp.algebra.canonical import Builder
from symgp.algebra.interning import Interned
from symgp.algebra.meter import Event
from symgp.engine.budget import Budget
from symgp.inference.form_prior import TermPrior, length_of_set
from symgp.learners.cases import TINY, Cases, Likelihood
from symgp.learners.coefficients import USUAL_PRECISION, Regression
from symgp.semantics.safe_language import SafeLanguage
from symgp.semantics.values import Values

# A score's number, and a term in it.
TermEntry = tuple[int, sympy.Expr]

# The nodes of a column with its coefficient, and those of a sum with its constant.
SMALLEST_TERM, _EMPTY_SUM = 3, 2

# The cache of terms is emptied at this size. Each takes about so many bytes besides its values.
_CACHE_BYTES, _BYTES_PER_TERM = 64 << 20, 1000
_MOST_REMEMBERED = 5000
# A model this much longer than its parent needs no exact length.
_HOPELESS = 12.0


class Term(NamedTuple):
    """A term is an expression that a score may hold, as it is on the scorer's rows.

    `values` are standardised. `size` includes the coefficient, and `length` is in nats.
    """

    values: np.ndarray
    mean: float
    deviation: float
    size: int
    length: float
    skeleton: int


@dataclass(frozen=True, eq=False)
class TermModel:
    """A term model is a fitted formula for each score, with the entries that they are made of.

    `precision` is that of the coefficients' prior. `removal_costs` foretells the rise in `length`
    without each entry. Models of one `skeleton` differ in their constants alone.
    """

    entries: tuple[TermEntry, ...]
    formulas: tuple[sympy.Expr, ...]
    length: float
    precision: float
    removal_costs: np.ndarray
    skeleton: Hashable

    @property
    def terms(self) -> list[sympy.Expr]:
        """The distinct terms of all scores."""
        return list(dict.fromkeys(term for _, term in self.entries))

    def terms_of(self, output: int) -> list[sympy.Expr]:
        return [term for k, term in self.entries if k == output]


class ModelScores(NamedTuple):
    """These are a model's scores on each row, and the likelihood there."""

    scores: np.ndarray
    likelihood: Likelihood


def terms_in(node: Interned, builder: Builder) -> dict[sympy.Expr, float]:
    """The terms of a sum with their coefficients, leaving out the constant."""
    terms = {}
    for part in node.args if node.head is sympy.Add else (node,):
        if part.value is None:
            rest = part.unscaled or part
            bare = builder.mul(rest) if isinstance(rest, tuple) else rest
            terms[bare.expr] = float(part.coefficient)
    return terms


def weighted_sum(
    terms: Iterable[tuple[sympy.Expr, float]], offset: float, builder: Builder
) -> Interned:
    parts = [builder.scale(float(weight), builder.intern(term)) for term, weight in terms]
    return builder.add([builder.number(float(offset)), *parts])


class ModelScorer:
    """A model scorer fits models to fixed cases, counts them on a budget, and keeps the `best`.

    A column is named among so many `choices`. The `empty` model has only a constant in each score.
    """

    def __init__(self, language: SafeLanguage, cases: Cases, budget: Budget, choices: int) -> None:
        self.language, self.cases, self.budget = language, cases, budget
        self._values = Values(cases.data.symbols, cases.data.columns, by_row=True)
        self.prior = TermPrior(choices, cases.total, self._values)
        self._terms: dict[sympy.Expr, Term | None] = {}
        self._models: dict[frozenset[TermEntry], TermModel | None] = {}
        self._last_evaluated: tuple[TermModel, ModelScores] | None = None
        zeros = (sympy.S.Zero,) * cases.outputs
        unfitted = TermModel((), zeros, math.inf, USUAL_PRECISION, np.zeros(0), ())
        self.empty = self.best = self._fit((), unfitted) or unfitted

    def values(self, expr: sympy.Expr) -> np.ndarray:
        return self._values.vector(self.language.builder.intern(expr))

    def term(self, expr: sympy.Expr) -> Term | None:
        """An expression as a term, or None if it is constant or not allowed."""
        if expr not in self._terms:
            if len(self._terms) * (8 * len(self.cases) + _BYTES_PER_TERM) > _CACHE_BYTES:
                self._terms.clear()
            self._terms[expr] = self._described(self.language.builder.intern(expr))
            self.budget.count(Event.TERM_DESCRIBED, values=len(self.cases))
        return self._terms[expr]

    def _described(self, node: Interned) -> Term | None:
        # A coefficient joins a product as one more factor, and makes anything else a product.
        new_product = int(node.head is not sympy.Mul)
        if node.depth + new_product + 1 > self.language.limits.max_depth:
            return None
        if not self.language.allows(node):
            return None
        values, mean, deviation = self.cases.standardised(self._values.vector(node))
        if not deviation > TINY:
            return None
        length, skeleton = self.prior.length(node), self.prior.skeleton(node)
        size = node.size + new_product + 1
        return Term(values, float(mean), float(deviation), size, length, skeleton)

    def room(self, exprs: Iterable[sympy.Expr]) -> int:
        """The nodes that a formula with these terms and a constant has to spare."""
        sizes = (term.size for term in map(self.term, exprs) if term)
        return self.language.limits.max_size - _EMPTY_SUM - sum(sizes)

    def evaluate(self, model: TermModel) -> ModelScores:
        """A model's scores and likelihood. The last are kept, since a parent has many children."""
        if self._last_evaluated is None or self._last_evaluated[0] is not model:
            scores = np.array([self.values(formula) for formula in model.formulas])
            self._last_evaluated = model, ModelScores(scores, self.cases.likelihood(scores))
            vectors = len(scores) + len(model.entries)
            self.budget.count(Event.MODEL_EVALUATED, values=vectors * len(self.cases))
        return self._last_evaluated[1]

    def fit(self, entries: Sequence[TermEntry], parent: TermModel) -> TermModel | None:
        """The model with these entries, starting from a like one; None if it is not allowed."""
        key = frozenset(entries)
        self.budget.count_evaluations(1, len(key), key in self._models)
        self.budget.count(Event.MODEL_PROPOSED)
        if key not in self._models:
            if len(self._models) > _MOST_REMEMBERED:
                self._models.clear()
            model = self._models[key] = self._fit(tuple(dict.fromkeys(entries)), parent)
            if model is not None and model.length < self.best.length:
                self.best = model
        return self._models[key]

    def adopt(self, model: TermModel) -> None:
        """Refit another scorer's model to these cases, on which its length means nothing."""
        self.fit(model.entries, replace(model, length=math.inf))

    def _fit(self, entries: tuple[TermEntry, ...], parent: TermModel) -> TermModel | None:
        count, uses = self.cases.outputs, Counter(expr for _, expr in entries)
        terms = {expr: term for expr in uses if (term := self.term(expr))}
        if len(terms) < len(uses):
            return None
        sizes = Counter[int]()
        for output, expr in entries:
            sizes[output] += terms[expr].size
        if any(size + _EMPTY_SUM > self.language.limits.max_size for size in sizes.values()):
            return None
        length = length_of_set([term.length for term in terms.values()])
        # For each term, how many scores have it and which those are.
        length += sum(math.log(count * math.comb(count, used)) for used in uses.values())
        regression = self._regression(entries, terms, self.budget)
        goal = parent.length + _HOPELESS - length
        found = regression.fit(*self.evaluate(parent), parent.precision, goal)
        formulas = self._formulas(entries, terms, found.values)
        self.budget.count(Event.MODEL_FITTED, len(entries))
        if not found.negative_log_evidence < math.inf or sympy.nan in formulas:
            return None
        # Without an entry, the evidence changes by the Savage-Dickey ratio of its coefficient, and
        # a term that no other score has need not be written.
        values, variances = found.values[count:], found.variances[count:]
        removal_costs = 0.5 * (values**2 / variances + np.log(variances * found.precision))
        for index, (_, expr) in enumerate(entries):
            if uses[expr] == 1:
                removal_costs[index] -= terms[expr].length - math.log(len(terms) / count**2)
        skeleton = tuple(sorted((output, terms[expr].skeleton) for output, expr in entries))
        length += found.negative_log_evidence
        return TermModel(entries, formulas, length, found.precision, removal_costs, skeleton)

    def with_every_column(
        self, model: TermModel, budget: Budget, whiten: bool = False
    ) -> tuple[np.ndarray, float]:
        """The scores and the length of a model that has these terms and all columns in each score.

        It has no columns to name, and no limit on its size. It is no part of the scorer's search,
        and so is fitted within a `budget` of its own. With `whiten`, the prior is even in the
        coordinates in which classes are round, and not in the standardised terms.
        """
        exprs = dict.fromkeys([*self.cases.data.symbols, *model.terms])
        terms = {expr: term for expr in exprs if (term := self.term(expr))}
        entries = [(output, expr) for output in range(self.cases.outputs) for expr in terms]
        regression = self._regression(entries, terms, budget, whiten)
        found = regression.fit(*self.evaluate(model), model.precision)
        budget.count(Event.MODEL_FITTED, len(entries))
        built = [term.length for expr, term in terms.items() if expr.args]
        length = found.negative_log_evidence + length_of_set(built)
        return regression.scores(found.values), length

    def _regression(
        self,
        entries: Sequence[TermEntry],
        terms: dict[sympy.Expr, Term],
        budget: Budget,
        whiten: bool = False,
    ) -> Regression:
        """The regression whose coefficients are the scores' intercepts, and then the entries'."""
        count, place = self.cases.outputs, {expr: index for index, expr in enumerate(terms, 1)}
        table = np.array([np.ones(len(self.cases)), *(term.values for term in terms.values())])
        if whiten:
            table[1:] = self.cases.whitened(table[1:])
        outputs = np.array([*range(count), *(output for output, _ in entries)])
        places = np.array([0] * count + [place[expr] for _, expr in entries])
        return Regression(self.cases, table, outputs, places, budget)

    def _formulas(
        self, entries: Sequence[TermEntry], terms: dict[sympy.Expr, Term], values: np.ndarray
    ) -> tuple[sympy.Expr, ...]:
        """The scores written out, given the coefficients of the standardised terms."""
        offsets = values[: self.cases.outputs].tolist()
        parts: list[list[tuple[sympy.Expr, float]]] = [[] for _ in offsets]
        for (output, expr), value in zip(entries, values[len(offsets) :].tolist(), strict=True):
            weight = value / terms[expr].deviation
            parts[output].append((expr, weight))
            offsets[output] -= weight * terms[expr].mean
        builder = self.language.builder
        return tuple(weighted_sum(*pair, builder).expr for pair in zip(parts, offsets, strict=True))
