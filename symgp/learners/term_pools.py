"""Candidate terms for a model, all scored at once by Rao's test."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import sympy

from symgp.algebra import interning
from symgp.algebra.interning import Interned
from symgp.bank.donors import Donors
from symgp.bank.enumeration import Bank
from symgp.bank.stock import Stock
from symgp.inference.description_length import NATS_PER_SYMBOL
from symgp.learners.term_models import Judge, Model
from symgp.operators.context import Context
from symgp.semantics.meter import Meter

_BANK_ENTRIES = 1000
_PAIRS = 8
_PARABOLA_RATE = 0.3
# The least curvature for each unit of pull: it bounds the step that a misjudged row asks for.
_DAMPING = 0.1


class Pool:
    """Candidates with their standardised values, and about what each costs to write, in nats."""

    @np.errstate(all="ignore")
    def __init__(
        self, values: np.ndarray, lengths: np.ndarray, expression: Callable[[int], Interned]
    ) -> None:
        self.lengths, self.expression = lengths, expression
        centred = values - values.mean(axis=1, keepdims=True)
        centred /= np.sqrt(np.mean(centred**2, axis=1, keepdims=True)) + 1e-20
        self.values = centred.astype(np.float32)
        self.squares = self.values**2


class Working(NamedTuple):
    """One score's weighted least squares problem: Newton's step is `pulls / weights`."""

    scores: np.ndarray
    pulls: np.ndarray
    weights: np.ndarray


class Screen:
    """The pools on some `rows` of a judge's cases, each of which stands for `factors` rows."""

    def __init__(
        self, judge: Judge, rows: np.ndarray, factors: np.ndarray, rng: np.random.Generator
    ) -> None:
        self.rows, self._factors, self._language = rows, factors, judge.language
        self._data = data = judge.cases.data.rows(rows)
        language, naming = judge.language, judge.nats_per_variable
        # Grafts build freely. Only the terms that survive their fit are proved safe.
        self._loose = language.unguarded()
        self._naming, self._rng = naming, rng
        standardised, self._means, _ = judge.cases.standardised(judge.cases.data.columns)
        self.columns = Pool(standardised[:, rows], np.full(len(data.symbols), naming), self._column)
        judge.budget.work += 5e-3 + 3e-8 * _BANK_ENTRIES * len(rows)

    @cached_property
    def _stock(self) -> Stock:
        columns = self._data.columns
        bank = Bank(self._loose, columns, len(columns) + _BANK_ENTRIES, self._rng)
        return Stock(self._loose, bank, columns)

    @cached_property
    def bank(self) -> Pool:
        built = self._stock.plain.take(np.flatnonzero(self._stock.plain.costs > 1))
        lengths = 0.5 * (built.costs + 1) * self._naming + built.costs - 1
        return Pool(built.values, lengths, built.expression)

    def is_on(self, columns: np.ndarray) -> bool:
        return np.array_equal(columns, self._data.columns)

    def _column(self, index: int) -> Interned:
        return self._language.builder.intern(self._language.symbols[index])

    def _centred(self, index: int) -> Interned:
        builder = self._language.builder
        return builder.add([self._column(index), builder.number(-float(self._means[index]))])

    def working(self, judge: Judge, model: Model, output: int) -> Working:
        scores, slopes = judge.state(model)
        pulls, weights = slopes.pulls[output, self.rows], slopes.curvature(output)[self.rows]
        if judge.cases.classes:
            least = _DAMPING * np.abs(pulls) + 1e-7 * judge.cases.counts[self.rows]
            weights = np.maximum(weights, least)
        return Working(scores[output, self.rows], pulls * self._factors, weights * self._factors)

    def context(self, working: Working, meter: Meter) -> Context:
        """For the default search's operators and fitter, with the working response as target."""
        target = working.scores + working.pulls / working.weights
        data = replace(self._data, target=target, weights=working.weights / working.weights.mean())
        context = Context(self._loose, data, meter=meter)
        context.stock = self._stock
        return context

    def _table(self, judge: Judge, terms: Sequence[sympy.Expr]) -> np.ndarray:
        known = (term.values[self.rows] for term in map(judge.term, terms) if term)
        return np.array([np.ones(len(self.rows)), *known])

    def shared(self, judge: Judge, model: Model) -> Pool:
        """The terms that the model's scores already have."""
        terms = list(dict.fromkeys(term for _, term in model.entries))
        lengths = np.full(len(terms), math.log(len(terms) + 1) - math.log(judge.cases.outputs))
        intern = self._language.builder.intern
        return Pool(self._table(judge, terms)[1:], lengths, lambda index: intern(terms[index]))

    @np.errstate(all="ignore")
    def multiples(self, judge: Judge, term: sympy.Expr) -> Pool:
        """The term times each column, and over each."""
        builder, columns, known = self._language.builder, self._data.columns, judge.term(term)
        if self._language.offers(interning.RECIPROCAL):
            columns = np.vstack([columns, 1 / columns])
        values = columns * judge.values(term)[self.rows]
        values = np.nan_to_num(values / np.abs(values).max(axis=1, keepdims=True))
        count = len(self._means)

        def expression(index: int) -> Interned:
            factor = builder.raised(self._column(index % count), 1 if index < count else -1)
            return builder.mul([builder.intern(term), factor])

        length = (known.length if known else 0.0) + judge.nats_per_variable + 2
        judge.budget.work += 1e-4 + 2e-8 * values.size
        return Pool(values, np.full(len(values), length), expression)

    def shapes(self, judge: Judge, symbol: sympy.Symbol, rng: np.random.Generator) -> Pool:
        """Functions of a column, with their inner constants on a grid.

        Any smooth bump passes for a parabola, so sometimes that has the field to itself.
        """
        place = self._language.positions[symbol]
        if rng.random() < _PARABOLA_RATE:
            return self.listed(judge, [self._language.builder.raised(self._centred(place), 2)])
        cores = Donors.of(self._data.columns[[place]], np.ones(1), lambda _: self._column(place))
        shapes = self._stock.shapes_of(cores, rng) if len(cores) else cores
        judge.budget.work += 2e-4 + 1e-8 * shapes.values.size
        lengths = judge.nats_per_variable + NATS_PER_SYMBOL * (shapes.costs + 1)
        return Pool(shapes.values, lengths, shapes.expression)

    def interactions(self, judge: Judge, model: Model, output: int) -> list[Interned]:
        """Of all products of two columns, those that follow the residual; plain and centred."""
        builder, values = self._language.builder, self.columns.values
        pulls = self.working(judge, model, output).pulls
        pulls = (pulls / (np.abs(pulls).max() + 1e-300)).astype(np.float32)
        squares = self.columns.squares
        spread = (squares * pulls**2) @ squares.T + 1e-20
        strengths = np.triu(((values * pulls) @ values.T) ** 2 / spread)
        judge.budget.work += 1e-4 + 1e-10 * values.size * len(values)
        products = []
        for flat in np.argsort(-strengths, axis=None, kind="stable")[:_PAIRS].tolist():
            pair = divmod(flat, len(values))
            products.append(builder.mul(map(self._column, pair)))
            products.append(builder.mul(map(self._centred, pair)))
        return products

    def listed(self, judge: Judge, nodes: Sequence[Interned]) -> Pool:
        known = {node.expr: term for node in nodes if (term := judge.term(node.expr))}
        terms, intern = list(known), self._language.builder.intern
        lengths = np.array([term.length for term in known.values()])
        return Pool(self._table(judge, terms)[1:], lengths, lambda index: intern(terms[index]))

    def ranked(
        self, judge: Judge, model: Model, output: int, pools: Sequence[Pool], luck: np.ndarray
    ) -> Iterator[tuple[float, Interned]]:
        """Candidates for one score, by how much each should shorten the model, plus its luck."""
        _, pulls, weights = self.working(judge, model, output)
        table = self._table(judge, model.terms_of(output))
        unit = weights.sum()
        pulls, weights, precision = pulls / unit, weights / unit, model.precision / unit
        gram = (table * weights) @ table.T + (precision + 1e-9) * np.eye(len(table))
        basis = np.linalg.solve(np.linalg.cholesky(gram), table * weights)
        probes = np.vstack([pulls, basis]).T.astype(np.float32)
        merits = []
        for pool in pools:
            seen = (pool.values @ probes).astype(float)
            own = pool.squares @ weights.astype(np.float32)
            room = np.maximum(own - (seen[:, 1:] ** 2).sum(axis=1), 1e-5 * own) + precision
            gains = 0.5 * (unit * seen[:, 0] ** 2 / room - np.log(room / precision))
            merits.append(gains - pool.lengths)
            judge.budget.work += 5e-5 + pool.values.size * (6e-10 + 3e-11 * len(table))
        judge.budget.work += 2e-4
        merit = np.concatenate(merits) + luck
        starts = np.cumsum([0, *map(len, merits)])
        for index in np.argsort(-merit, kind="stable").tolist():
            number = int(np.searchsorted(starts, index, "right")) - 1
            yield float(merit[index]), pools[number].expression(index - int(starts[number]))
