"""Scores that are weighted sums of shared terms, judged by their description length."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import sympy

from symgp.algebra.canonical import Builder
from symgp.algebra.interning import Interned
from symgp.algebra.skeleton import Skeletons
from symgp.engine.budget import Budget
from symgp.inference.description_length import NATS_PER_SYMBOL
from symgp.learners.cases import Cases, Slopes
from symgp.learners.coefficients import USUAL_PRECISION, Coefficients, Regression
from symgp.semantics.safe_language import SafeLanguage
from symgp.semantics.values import Values

# A score's number, and a term in it.
Entry = tuple[int, sympy.Expr]

_CACHE_BYTES = 64 << 20
_MOST_REMEMBERED = 5000
# A model this much longer than its parent needs no exact length.
_HOPELESS = 12.0
_SCALE_FREE = (sympy.Add, sympy.Mul, sympy.Pow, sympy.log, sympy.Abs, sympy.Min, sympy.Max)


class Term(NamedTuple):
    """`values` are standardised. `size` includes the coefficient, and `length` is in nats."""

    values: np.ndarray
    mean: float
    deviation: float
    size: int
    length: float
    skeleton: int


@dataclass(frozen=True, eq=False)
class Model:
    """`worths` foretells the rise in `length` without each entry.

    Models of one `shape` differ in their constants alone.
    """

    entries: tuple[Entry, ...]
    formulas: tuple[sympy.Expr, ...]
    length: float
    precision: float
    worths: np.ndarray
    shape: Hashable

    def terms_of(self, output: int) -> list[sympy.Expr]:
        return [term for k, term in self.entries if k == output]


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


class Judge:
    """Fits models to fixed cases, charges the budget, and remembers the shortest.

    Naming a column costs the log of `choices`. `fresh` collects the models fitted so far.
    """

    def __init__(self, language: SafeLanguage, cases: Cases, budget: Budget, choices: int) -> None:
        self.language, self.cases, self.budget = language, cases, budget
        self.nats_per_variable = math.log(max(choices, 2))
        self._values = Values(cases.data.symbols, cases.data.columns, by_row=True)
        self._skeletons = Skeletons()
        self._terms: dict[sympy.Expr, Term | None] = {}
        self._models: dict[frozenset[Entry], Model | None] = {}
        self._last: tuple[Model, np.ndarray, Slopes] | None = None
        self.fresh: list[Model] = []
        zeros = (sympy.S.Zero,) * cases.outputs
        self.best = Model((), zeros, math.inf, USUAL_PRECISION, np.zeros(0), ())
        self.empty = self.best = self._fit((), self.best) or self.best

    def values(self, expr: sympy.Expr) -> np.ndarray:
        return self._values.vector(self.language.builder.intern(expr))

    def term(self, expr: sympy.Expr) -> Term | None:
        """None if it is constant or not allowed."""
        if expr not in self._terms:
            if len(self._terms) * (8 * len(self.cases) + 1000) > _CACHE_BYTES:
                self._terms.clear()
            self._terms[expr] = self._describe(self.language.builder.intern(expr))
            self.budget.work += 5e-5 + 2e-8 * len(self.cases)
        return self._terms[expr]

    def _describe(self, node: Interned) -> Term | None:
        is_product = node.head is sympy.Mul
        if node.depth + 2 - is_product > self.language.limits.max_depth:
            return None
        if not self.language.allows(node):
            return None
        values, mean, deviation = self.cases.standardised(self._values.vector(node))
        if not deviation > 1e-300:
            return None
        complexity, skeleton = self._skeletons.of(node)
        length = NATS_PER_SYMBOL * (complexity - 1) + self._length_of_parts(node)
        size = node.size + 2 - is_product
        return Term(values, float(mean), float(deviation), size, length, skeleton)

    def _length_of_parts(self, node: Interned) -> float:
        if node.args:
            length = sum(map(self._length_of_parts, node.args))
            if node.head not in _SCALE_FREE:  # A large argument takes more digits to get right.
                length += math.log1p(float(np.abs(self._values.of(node.args[0])).mean()) / 2)
            return length
        if node.value is None:
            return self.nats_per_variable
        return 0.5 * math.log1p(self.cases.total) if isinstance(node.value, float) else 0.0

    def room(self, terms: Iterable[sympy.Expr]) -> int:
        """The nodes that a formula with these terms and a constant has to spare."""
        sizes = (term.size for term in map(self.term, terms) if term)
        return self.language.limits.max_size - 2 - sum(sizes)

    def state(self, model: Model) -> tuple[np.ndarray, Slopes]:
        """A model's scores, and the likelihood there."""
        if self._last is None or self._last[0] is not model:
            scores = np.array([self.values(formula) for formula in model.formulas])
            self._last = (model, scores, self.cases.slopes(scores))
            self.budget.work += 5e-5 + len(self.cases) * 3e-8 * (len(scores) + len(model.entries))
        return self._last[1:]

    def fit(self, entries: Sequence[Entry], parent: Model) -> Model | None:
        """The model with these entries, starting from a like one; None if it is not allowed."""
        key = frozenset(entries)
        self.budget.count_evaluations(1, len(key), key in self._models)
        self.budget.work += 2e-5
        if key not in self._models:
            if len(self._models) > _MOST_REMEMBERED:
                self._models.clear()
            model = self._models[key] = self._fit(tuple(dict.fromkeys(entries)), parent)
            if model is not None:
                self.fresh.append(model)
                self.best = min(self.best, model, key=lambda m: m.length)
        return self._models[key]

    def _fit(self, entries: tuple[Entry, ...], parent: Model) -> Model | None:
        count, uses = self.cases.outputs, Counter(expr for _, expr in entries)
        terms = {expr: term for expr in uses if (term := self.term(expr))}
        sizes = Counter[int]()
        for output, expr in entries:
            sizes[output] += terms[expr].size if expr in terms else 1 << 20
        if any(size + 2 > self.language.limits.max_size for size in sizes.values()):
            return None
        # The order of the terms says nothing. Which scores share a term has to be said.
        length = sum(term.length for term in terms.values()) - math.lgamma(len(terms) + 1)
        length += sum(math.log(count * math.comb(count, used)) for used in uses.values())
        found, _ = self._regress(entries, terms, parent, parent.length + _HOPELESS - length)
        slopes, variances = found.values[count:], found.variances[count:]
        formulas = self._formulas(entries, terms, found.values)
        if not found.surprise < math.inf or sympy.nan in formulas:
            return None
        worths = 0.5 * (slopes**2 / variances + np.log(variances * found.precision))
        worths -= [
            (terms[e].length - math.log(len(terms) / count**2)) * (uses[e] == 1) for _, e in entries
        ]
        shape = tuple(sorted((output, terms[expr].skeleton) for output, expr in entries))
        return Model(entries, formulas, length + found.surprise, found.precision, worths, shape)

    def with_every_column(self, model: Model, whiten: bool = False) -> tuple[np.ndarray, float]:
        """The scores and the length of a model that has these terms and all columns in each score.

        It has no columns to name, and no limit on its size. With `whiten`, the prior is even in
        the coordinates in which classes are round, and not in the standardised terms.
        """
        exprs = dict.fromkeys([*self.cases.data.symbols, *(expr for _, expr in model.entries)])
        terms = {expr: term for expr in exprs if (term := self.term(expr))}
        entries = [(output, expr) for output in range(self.cases.outputs) for expr in terms]
        built = [term.length for expr, term in terms.items() if expr.args]
        found, regression = self._regress(entries, terms, model, math.inf, whiten)
        length = found.surprise + sum(built) - math.lgamma(len(built) + 1)
        return regression.scores(found.values), length

    def _regress(
        self,
        entries: Sequence[Entry],
        terms: dict[sympy.Expr, Term],
        parent: Model,
        goal: float,
        whiten: bool = False,
    ) -> tuple[Coefficients, Regression]:
        count, place = self.cases.outputs, {expr: index for index, expr in enumerate(terms, 1)}
        table = np.array([np.ones(len(self.cases)), *(term.values for term in terms.values())])
        if whiten:
            table[1:] = self.cases.whitened(table[1:])
        outputs = np.array([*range(count), *(output for output, _ in entries)])
        places = np.array([0] * count + [place[expr] for _, expr in entries])
        regression = Regression(self.cases, table, outputs, places)
        found = regression.fit(*self.state(parent), parent.precision, goal, self.budget.deadline)
        self.budget.work += found.work + 1e-4 + 1.5e-5 * len(entries)
        return found, regression

    def _formulas(
        self, entries: Sequence[Entry], terms: dict[sympy.Expr, Term], values: np.ndarray
    ) -> tuple[sympy.Expr, ...]:
        offsets = values[: self.cases.outputs].tolist()
        parts: list[list[tuple[sympy.Expr, float]]] = [[] for _ in offsets]
        for (output, expr), value in zip(entries, values[len(offsets) :].tolist(), strict=True):
            weight = value / terms[expr].deviation
            parts[output].append((expr, weight))
            offsets[output] -= weight * terms[expr].mean
        builder = self.language.builder
        return tuple(weighted_sum(*pair, builder).expr for pair in zip(parts, offsets, strict=True))
