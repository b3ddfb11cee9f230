"""Candidate terms for a model, in tables that are scored at once by Rao's test.

Near a fitted model, the likelihood of one score is that of a weighted least-squares problem. So
what a new term would gain is known without fitting it, and only the most promising are then fitted.
The cost of a candidate in these tables is about what it takes to write down, in nats.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import sympy

from symgp.algebra import interning
from symgp.algebra.interning import Interned
from symgp.algebra.language import Language
from symgp.algebra.meter import Event
from symgp.bank.donors import DonorSupply
from symgp.bank.enumeration import Bank
from symgp.bank.expression_table import ExpressionTable, in_order
from symgp.fitting.sparse import TermScores
from symgp.inference.form_prior import NATS_PER_SYMBOL
from symgp.learners.cases import SEARCH_ROWS, TINY
from symgp.learners.term_models import ModelScorer, TermModel
from symgp.operators.context import Context

_BANK_ENTRIES = 1000
# The share of a sample of rows that is drawn evenly. The rest is drawn by the size of the gradient.
_EVEN_SHARE = 0.3
# How many pairs of columns are offered as products.
_PAIRS = 8
# Any smooth bump passes for a parabola, so the parabola sometimes has the field to itself.
_PARABOLA_RATE = 0.3
# About the nats for one more operation in a term.
_NATS_PER_FACTOR = 2
# The least curvature for each unit of gradient: it bounds the step that a misjudged row asks for.
_DAMPING = 0.1
# The least curvature for each observation, so that a row which is beyond doubt has a finite step.
_LEAST_CURVATURE = 1e-7
# Candidates are in single precision, so a remainder under this share of one's length is rounding.
_LEAST_REMAINDER = math.sqrt(1e-5)
# This keeps collinear terms solvable where the rows outweigh the prior.
_JITTER = 1e-9
# This stands in for a variance of zero in single precision.
_LEAST_VARIANCE = 1e-20


class WorkingProblem(NamedTuple):
    """This is the weighted least-squares problem of one Newton step in one score."""

    scores: np.ndarray
    gradient: np.ndarray
    weights: np.ndarray

    @property
    def response(self) -> np.ndarray:
        """The working response of iteratively reweighted least squares."""
        return self.scores + self.gradient / self.weights


class ScreeningRows:
    """These are the rows on which candidates are screened, with the tables that need no target.

    They are the `indices` of a scorer's cases, and each stands for its `multiplicity` of them.
    """

    def __init__(
        self,
        scorer: ModelScorer,
        indices: np.ndarray,
        multiplicity: np.ndarray,
        rng: np.random.Generator,
    ) -> None:
        self.indices, self.multiplicity = indices, multiplicity
        self.data = scorer.cases.data.rows(indices)
        # Grafts build freely. Only the terms that survive their fit are proved safe.
        self.language = scorer.language.unguarded()
        self._nats_per_variable, self._meter = scorer.prior.nats_per_variable, scorer.budget
        self._rng = rng
        values, self.means, _ = scorer.cases.standardised(scorer.cases.data.columns)
        costs = np.full(len(values), self._nats_per_variable)
        column = partial(_column, self.language)
        self.columns = ExpressionTable(values[:, indices], costs, column).standardised()

    @classmethod
    def informative(cls, scorer: ModelScorer, rng: np.random.Generator) -> ScreeningRows:
        """An importance sample, in which the rows that the best model misjudges are likelier."""
        rows = len(scorer.cases)
        sizes = np.abs(scorer.evaluate(scorer.best).likelihood.gradient).sum(axis=0)
        shares = (1 - _EVEN_SHARE) * sizes / (sizes.sum() + TINY) + _EVEN_SHARE / rows
        chances = SEARCH_ROWS * shares
        kept = np.flatnonzero(rng.random(rows) < chances)
        return cls(scorer, kept, 1 / np.minimum(chances[kept], 1), rng)

    def has_columns(self, columns: np.ndarray) -> bool:
        return np.array_equal(columns, self.data.columns)

    @cached_property
    def donors(self) -> DonorSupply:
        columns = self.data.columns
        bank = Bank(self.language, columns, len(columns) + _BANK_ENTRIES, self._rng)
        return DonorSupply(self.language, bank, columns)

    @cached_property
    def bank(self) -> ExpressionTable:
        """The bank's entries other than the columns. About half of an entry's nodes are columns."""
        entries = self.donors.entries
        built = entries.take(np.flatnonzero(entries.costs > 1))
        costs = 0.5 * (built.costs + 1) * self._nats_per_variable + built.costs - 1
        table = ExpressionTable(built.values, costs, built.expression).standardised()
        self._meter.count(Event.TERM_BANK_BUILT, values=_BANK_ENTRIES * len(self.data))
        return table


def _column(language: Language, index: int) -> Interned:
    return language.builder.intern(language.symbols[index])


class TermScreen:
    """A term screen makes tables of candidates for a scorer's models, and ranks them."""

    def __init__(self, scorer: ModelScorer, rows: ScreeningRows) -> None:
        self.scorer, self._rows = scorer, rows
        self._language, self._builder = scorer.language, scorer.language.builder

    @property
    def columns(self) -> ExpressionTable:
        return self._rows.columns

    @property
    def bank(self) -> ExpressionTable:
        return self._rows.bank

    def listed(self, exprs: Sequence[sympy.Expr]) -> ExpressionTable:
        """Those of these expressions that are allowed as terms."""
        known = {expr: term for expr in exprs if (term := self.scorer.term(expr))}
        return self._table_of(list(known), np.array([term.length for term in known.values()]))

    def shared(self, model: TermModel) -> ExpressionTable:
        """The terms that the model's scores already have, which need only be pointed to."""
        terms = model.terms
        cost = math.log(len(terms) + 1) - math.log(self.scorer.cases.outputs)
        return self._table_of(terms, np.full(len(terms), cost))

    @np.errstate(all="ignore")
    def multiples(self, term: sympy.Expr) -> ExpressionTable:
        """The term times each column, and over each."""
        scorer, builder, factors = self.scorer, self._builder, self._rows.data.columns
        known, count = scorer.term(term), len(factors)
        if self._language.offers(interning.RECIPROCAL):
            factors = np.vstack([factors, 1 / factors])
        values = factors * scorer.values(term)[self._rows.indices]
        values = np.nan_to_num(values / np.abs(values).max(axis=1, keepdims=True))

        def expression(index: int) -> Interned:
            column = self.columns.expression(index % count)
            factor = builder.raised(column, 1 if index < count else -1)
            return builder.mul([builder.intern(term), factor])

        cost = (known.length if known else 0.0) + scorer.prior.nats_per_variable + _NATS_PER_FACTOR
        table = ExpressionTable(values, np.full(len(values), cost), expression).standardised()
        scorer.budget.count(Event.TERM_MULTIPLES, values=values.size)
        return table

    def shapes(self, symbol: sympy.Symbol, rng: np.random.Generator) -> ExpressionTable:
        """The standard shapes of a column, or sometimes its centred square alone."""
        index = self._language.positions[symbol]
        if rng.random() < _PARABOLA_RATE:
            return self.listed([self._builder.raised(self._centred(index), 2).expr])
        core = ExpressionTable(
            self._rows.data.columns[[index]], np.ones(1), lambda _: self.columns.expression(index)
        ).on_unit_interval()
        shapes = self._rows.donors.shapes_of(core, rng) if len(core) else core
        costs = self.scorer.prior.nats_per_variable + NATS_PER_SYMBOL * (shapes.costs + 1)
        table = ExpressionTable(shapes.values, costs, shapes.expression).standardised()
        self.scorer.budget.count(Event.TERM_SHAPES, values=shapes.values.size)
        return table

    def interactions(self, model: TermModel, output: int) -> ExpressionTable:
        """Of all products of two columns, those that follow the gradient, plain and centred.

        There are too many to tabulate, so each is tested alone, by two products of matrices.
        """
        builder, values, squares = self._builder, self.columns.values, self.columns.squares
        gradient = self.working_problem(model, output).gradient
        gradient = (gradient / (np.abs(gradient).max() + TINY)).astype(np.float32)
        variances = (squares * gradient**2) @ squares.T + _LEAST_VARIANCE
        strengths = np.triu(((values * gradient) @ values.T) ** 2 / variances)
        self.scorer.budget.count(Event.TERM_INTERACTIONS, values=values.size * len(values))
        products = []
        for flat in np.argsort(-strengths, axis=None, kind="stable")[:_PAIRS].tolist():
            pair = divmod(flat, len(values))
            products.append(builder.mul(map(self.columns.expression, pair)).expr)
            products.append(builder.mul(map(self._centred, pair)).expr)
        return self.listed(products)

    def working_problem(self, model: TermModel, output: int) -> WorkingProblem:
        cases, rows, multiplicity = self.scorer.cases, self._rows.indices, self._rows.multiplicity
        scores, likelihood = self.scorer.evaluate(model)
        gradient, weights = likelihood.gradient[output, rows], likelihood.curvature(output)[rows]
        if cases.classes:
            least = _DAMPING * np.abs(gradient) + _LEAST_CURVATURE * cases.counts[rows]
            weights = np.maximum(weights, least)
        return WorkingProblem(scores[output, rows], gradient * multiplicity, weights * multiplicity)

    def context(self, working: WorkingProblem) -> Context:
        """A context in which the default search's operators and fitter solve a working problem."""
        rows, weights = self._rows, working.weights / working.weights.mean()
        data = replace(rows.data, target=working.response, weights=weights)
        return Context(rows.language, data, rows.donors, meter=self.scorer.budget)

    def ranked(
        self,
        model: TermModel,
        output: int,
        tables: Sequence[ExpressionTable],
        luck: np.ndarray | float = 0.0,
    ) -> Iterator[tuple[float, Interned]]:
        """Candidates for one score, each with the nats that it should save plus its luck.

        That is its gain in log-likelihood, less the Occam factor of its coefficient and its cost.
        """
        budget = self.scorer.budget
        _, gradient, weights = self.working_problem(model, output)
        # The weights are made to add up to 1, so that single precision holds every product.
        total = weights.sum()
        gradient, weights, ridge = gradient / total, weights / total, model.precision / total
        present = np.vstack([np.ones(len(weights)), self._values_of(model.terms_of(output))])
        gram = (present * weights) @ present.T + (ridge + _JITTER) * np.eye(len(present))
        directions = np.linalg.solve(np.linalg.cholesky(gram), present * weights)
        single_weights, savings = weights.astype(np.float32), []
        for table in tables:
            lengths = table.squares @ single_weights
            scores = TermScores(table.values, lengths, gradient, directions, _LEAST_REMAINDER)
            # A nearly dependent candidate keeps its gain: it may be what the model approximates.
            curvatures = scores.curvatures(ridge)
            gains = 0.5 * (total * scores.overlaps**2 / curvatures - np.log(curvatures / ridge))
            savings.append(gains - table.costs)
            size = table.values.size
            budget.count(Event.TERMS_SCREENED, size, size * len(present))
        budget.count(Event.TERMS_RANKED)
        merits = np.concatenate(savings) + luck
        by_table = np.split(merits, np.cumsum([len(table) for table in tables]))
        for number, index in in_order(-merits, [len(table) for table in tables]):
            yield float(by_table[number][index]), tables[number].expression(index)

    def _centred(self, index: int) -> Interned:
        mean = self._builder.number(-float(self._rows.means[index]))
        return self._builder.add([self.columns.expression(index), mean])

    def _values_of(self, exprs: Sequence[sympy.Expr]) -> np.ndarray:
        rows = self._rows.indices
        values = [term.values[rows] for term in map(self.scorer.term, exprs) if term]
        return np.array(values).reshape(len(values), len(rows))

    def _table_of(self, exprs: Sequence[sympy.Expr], costs: np.ndarray) -> ExpressionTable:
        intern = self._builder.intern
        table = ExpressionTable(self._values_of(exprs), costs, lambda index: intern(exprs[index]))
        return table.standardised()
