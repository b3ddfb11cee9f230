"""A formula for each class's score, by the search for terms or by gene expression programming."""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import numpy as np
import sympy

from symgp.algebra.meter import Event
from symgp.algebra.primitives import expand_definitions
from symgp.algebra.programs.program import Program
from symgp.engine.budget import Budget, price
from symgp.engine.stop_reason import StopReason
from symgp.learners.cases import SEARCH_ROWS, TINY, Cases
from symgp.learners.class_scores import ClassScoreSearch
from symgp.learners.coefficients import USUAL_PRECISION, Regression
from symgp.learners.learner_run import LearnerResult, LearnerRun
from symgp.learners.rounding import rounded_formula
from symgp.learners.term_cells import CellSearch
from symgp.learners.term_evolution import TermEvolver
from symgp.methods.settings import Settings

# Rounding a formula may move it by this in chi-squared: a small part of its uncertainty.
_ROUNDING = 0.05
# An offset to the log-odds this small is what arithmetic leaves of zero.
_NEGLIGIBLE_OFFSET = 1e-9
# Even a row whose class is beyond doubt has this much say in how far its score may move.
_LEAST_PRECISION = 1e-6
# The rows on which formulas are rounded, and on which cells get their last slopes and offsets.
_ROUNDING_ROWS, _LAST_CELL_ROWS = 5 * SEARCH_ROWS, 10 * SEARCH_ROWS


def classify(cases: Cases, settings: Settings, seed: int, started: float) -> LearnerResult:
    """The scores of the cases' classes. Ctrl-C ends the search, and the best so far is returned."""
    if cases.classes == 1:
        return LearnerResult((sympy.S.Zero,), cases.ranges, 0, StopReason.ONE_CLASS)
    if settings.method == "gep":
        finishing = price(Event.CELLS_FINISHED, cases.outputs)
        return _ClassesByCells(cases, settings, seed, started, finishing).result()
    return _ClassesByTerms(cases, settings, seed, started).result()


class _ClassesByTerms(LearnerRun):
    """In this run each score is a weighted sum of terms."""

    @cached_property
    def _scores(self) -> ClassScoreSearch:
        evolver = TermEvolver(self.settings.options, self.rng)
        return ClassScoreSearch(self.problem, evolver, self.search_budget, self.budget)

    def search(self) -> StopReason:
        return self._scores.run()

    def finish(self) -> tuple[tuple[sympy.Expr, ...], None]:
        scorer, formulas = self._scores.scorer, self._scores.formulas
        likelihood = scorer.cases.likelihood(np.array([scorer.values(f) for f in formulas]))
        rounded = (
            self._rounded(formula, scorer.cases, likelihood.curvature(output))
            for output, formula in enumerate(formulas)
        )
        return tuple(map(expand_definitions, rounded)), None

    def _rounded(self, formula: sympy.Expr, cases: Cases, curvature: np.ndarray) -> sympy.Expr:
        precisions = curvature + _LEAST_PRECISION * cases.counts
        # The rows nearest the boundary carry the precision, so the others can be left out.
        rows = np.argsort(-precisions, kind="stable")[:_ROUNDING_ROWS]
        precisions = precisions[rows] * (precisions.sum() / precisions[rows].sum())
        offset, rest = formula.as_coeff_Add()
        if abs(offset) < _NEGLIGIBLE_OFFSET:
            formula = rest
        language = self.problem.language
        return rounded_formula(formula, language, cases.data.rows(rows), precisions, _ROUNDING)


class _CellLines(NamedTuple):
    """These are a slope and an offset for each cell, and how well the scores that they give fit."""

    slopes: np.ndarray
    offsets: np.ndarray
    negative_log_evidence: float


class _LineFitter:
    """A line fitter turns one cell for each score into that score, by a slope and an offset."""

    def __init__(self, cases: Cases, budget: Budget) -> None:
        self._cases, self._budget = cases, budget
        each = np.arange(cases.outputs)
        self._outputs = np.concatenate([each, each])
        self._terms = np.concatenate([np.zeros_like(each), each + 1])
        self._start = np.zeros((cases.outputs, len(cases)))
        self._likelihood = cases.likelihood(self._start)

    def fit(self, values: np.ndarray) -> _CellLines:
        standardised, means, deviations = self._cases.standardised(values)
        table = np.vstack([np.ones(len(self._cases)), standardised])
        regression = Regression(self._cases, table, self._outputs, self._terms, self._budget)
        found = regression.fit(self._start, self._likelihood, USUAL_PRECISION)
        offsets, slopes = found.values.reshape(2, -1)
        slopes = np.where(deviations > TINY, slopes / deviations, 0.0)
        return _CellLines(slopes, offsets - slopes * means, found.negative_log_evidence)


class _ClassesByCells(LearnerRun):
    """In this run each score is a line in one cell of a chromosome."""

    @cached_property
    def _cells(self) -> CellSearch:
        return CellSearch(self.problem.language, self.settings.options, self.rng)

    def search(self) -> StopReason:
        sample = self.problem.cases.sample(SEARCH_ROWS)
        lines = _LineFitter(sample, self.search_budget)

        def error_of(values: np.ndarray) -> float:
            return lines.fit(values).negative_log_evidence / sample.total

        return self._cells.run(sample, sample.outputs, error_of, self.search_budget)

    def finish(self) -> tuple[tuple[sympy.Expr, ...], Program]:
        cells, cases = self._cells.found(), self.problem.cases.sample(_LAST_CELL_ROWS)
        # This budget has no limits, since the last fit must be completed however late it is.
        scorer = self.problem.scorer(cases, Budget())
        values = np.array([scorer.values(cell) for cell in cells.flat])
        slopes, offsets, _ = _LineFitter(cases, scorer.budget).fit(values)
        likelihood = cases.likelihood(slopes[:, None] * values + offsets[:, None])
        curvatures = np.array([likelihood.curvature(output) for output in range(len(values))])
        precisions = curvatures + _LEAST_PRECISION

        def move(old: np.ndarray, new: np.ndarray) -> float:
            return float((precisions * (new - old) ** 2).sum()) / (_ROUNDING * len(old))

        lines = zip(cells.flat, slopes, offsets, strict=True)
        sums = [({cell: slope}, offset) for cell, slope, offset in lines]
        finished = cells.combined(scorer, sums, move, self.budget)
        self.budget.count(Event.CELLS_FINISHED, len(sums))
        return finished
