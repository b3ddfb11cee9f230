"""A formula for each class's score, by the default search or by gene expression programming."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

import numpy as np
import sympy

from symgp.algebra.primitives import expand_definitions
from symgp.engine.budget import Budget
from symgp.learners.cases import Cases
from symgp.learners.coefficients import USUAL_PRECISION, Regression, pass_work
from symgp.learners.term_cells import evolve_terms
from symgp.learners.term_models import Judge
from symgp.learners.term_search import (
    INTERRUPTED,
    SEARCH_ROWS,
    Learnt,
    Workshop,
    portion,
    searching,
)
from symgp.methods.settings import Settings

# Rounding a formula may move it by this in chi-squared: a small part of its uncertainty.
_ROUNDING = 0.05
# An offset to the log-odds this small is what arithmetic leaves of zero.
_NOISE = 1e-9
_SEARCH_SHARE = 0.7
# Labels that are probabilities hold no noise, so they count as if seen this many times.
_REPEATS = 10.0
_IMITATION_PATIENCE = 120
_MOST_REFERENCE_WORK = 0.15
_ROWS_TO_WHITEN = 5


def classify(cases: Cases, settings: Settings, seed: int, started: float) -> Learnt:
    """The scores of `Cases`. Ctrl-C ends the search, and the best so far is returned."""
    with searching():
        shop = Workshop(cases, settings, seed, started)
        if cases.classes == 1:
            return Learnt((sympy.S.Zero,), shop.ranges, 0, "there is only one class")
        if settings.method == "gep":
            return _by_cells(shop)
        judge, formulas, reason = class_scores(shop, shop.budget)
        formulas = tuple(map(expand_definitions, _rounded(shop, judge, formulas)))
        return Learnt(formulas, shop.ranges, shop.budget.evaluations, reason)


def class_scores(shop: Workshop, budget: Budget) -> tuple[Judge, tuple[sympy.Expr, ...], str]:
    """The default search's judge, its formulas before rounding, and why it stopped."""
    with portion(budget, _SEARCH_SHARE) as part:
        judge, reason = shop.search(shop.cases, part)
    judge.budget = budget
    with suppress(KeyboardInterrupt):
        if reason != INTERRUPTED:
            return judge, _imitating_all_columns(shop, judge), reason
    return judge, judge.best.formulas, INTERRUPTED


def _imitating_all_columns(shop: Workshop, judge: Judge) -> tuple[sympy.Expr, ...]:
    """Where many columns each say a little, choosing a few by noisy labels chooses badly.

    So if a model with all columns has more evidence, terms are chosen to match its probabilities
    instead (projection predictive selection).
    """
    cases, sparse = judge.cases, judge.best
    terms = list(dict.fromkeys(term for _, term in sparse.entries))
    count = cases.outputs * (1 + len({*cases.data.symbols, *terms}))
    if judge.budget.exhausted() or pass_work(cases, count) > _MOST_REFERENCE_WORK:
        return sparse.formulas
    scores, length = judge.with_every_column(sparse)
    if not length < sparse.length - 1:
        return sparse.formulas
    # This prior looks at the labels, which flatters it, so it has no say in the choice above.
    if len(cases) * cases.outputs >= _ROWS_TO_WHITEN * count and not judge.budget.exhausted():
        other, other_length = judge.with_every_column(sparse, whiten=True)
        scores = other if other_length < length else scores
    imitator = shop.judge(cases.believing(scores, _REPEATS), judge.budget)
    imitator.fit(sparse.entries, replace(sparse, length=np.inf))
    shop.evolve(imitator, _IMITATION_PATIENCE, [term for term in terms if term.args])
    return imitator.best.formulas


def _rounded(shop: Workshop, judge: Judge, formulas: tuple[sympy.Expr, ...]) -> list[sympy.Expr]:
    cases = judge.cases
    slopes = cases.slopes(np.array([judge.values(formula) for formula in formulas]))
    rounded = []
    for output, formula in enumerate(formulas):
        precisions = slopes.curvature(output) + 1e-6 * cases.counts
        # The rows nearest the boundary carry the precision, so the others can be left out.
        rows = np.argsort(-precisions, kind="stable")[: 5 * SEARCH_ROWS]
        precisions = precisions[rows] * (precisions.sum() / precisions[rows].sum())
        offset, rest = formula.as_coeff_Add()
        formula = rest if abs(offset) < _NOISE else formula
        rounded.append(shop.rounded(formula, cases.data.rows(rows), precisions, _ROUNDING))
    return rounded


class _Lines:
    """Fits a slope and an offset to each score's own cell."""

    def __init__(self, cases: Cases) -> None:
        self._cases = cases
        each = np.arange(cases.outputs)
        self._layout = np.concatenate([each, each]), np.concatenate([0 * each, each + 1])
        self._start = np.zeros((cases.outputs, len(cases)))
        self._slopes = cases.slopes(self._start)

    def fit(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray, float, float]:
        """The slopes, the offsets, the negative log evidence, and the work."""
        standardised, means, deviations = self._cases.standardised(values)
        table = np.vstack([np.ones(len(self._cases)), standardised])
        regression = Regression(self._cases, table, *self._layout)
        found = regression.fit(self._start, self._slopes, USUAL_PRECISION)
        offsets, slopes = found.values.reshape(2, -1)
        slopes = np.where(deviations > 1e-300, slopes / deviations, 0.0)
        return slopes, offsets - slopes * means, found.surprise, found.work


def _by_cells(shop: Workshop) -> Learnt:
    sample = shop.cases.sample(SEARCH_ROWS)
    lines = _Lines(sample)

    def error_of(values: np.ndarray) -> float:
        *_, surprise, work = lines.fit(values)
        shop.budget.work += work
        return surprise / sample.total

    shop.reserve(0.1 + 0.03 * sample.outputs)
    cells = evolve_terms(shop, sample, sample.outputs, error_of)
    judge = shop.judge(shop.cases.sample(10 * SEARCH_ROWS), shop.budget)
    values = np.array([judge.values(cell) for cell in cells.flat])
    slopes, offsets, *_ = _Lines(judge.cases).fit(values)
    likelihood = judge.cases.slopes(slopes[:, None] * values + offsets[:, None])
    precisions = np.array([likelihood.curvature(k) for k in range(len(values))]) + 1e-6

    def move(old: np.ndarray, new: np.ndarray) -> float:
        return float((precisions * (new - old) ** 2).sum()) / (_ROUNDING * len(old))

    sums = [
        ({c: slope}, offset) for c, slope, offset in zip(cells.flat, slopes, offsets, strict=True)
    ]
    formulas, program = cells.combined(judge, sums, move, shop.deadline)
    return Learnt(formulas, shop.ranges, shop.budget.evaluations, cells.stop_reason, program)
