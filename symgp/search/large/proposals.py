"""The default search's proposals for formulas that are too large or too rough to be bred whole."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np
import sympy

from symgp.algebra.language import Language
from symgp.algebra.rewriting.exact_builder import terms_of
from symgp.bank.periodogram import Periodogram
from symgp.engine.budget import Budget
from symgp.search import tuning
from symgp.search.large.assembling import Assembler
from symgp.semantics.dataset import Dataset
from symgp.semantics.derivation import Advance, Lead, Proposer, Trail
from symgp.semantics.fitted import Fitted
from symgp.semantics.tolerance import ROUNDING_ERROR
from symgp.taylor.assemblies.formulas import outline_of
from symgp.taylor.reformulation import Reformulation
from symgp.taylor.wide_sums import WideSum


class LargeStage:
    """The large stage proposes formulas for one form of the problem, whose weights it keeps.

    The formulas that it takes and gives are those for the original target.
    """

    def __init__(
        self, language: Language, problem: Reformulation, budget: Budget, rng: np.random.Generator
    ) -> None:
        self._original, self._problem, self._budget, self._rng = language, problem, budget, rng
        self._language = language.in_symbols(problem.data.symbols, budget)
        self._rows = problem.data.with_extremes(tuning.LARGE_ROWS)

    def wide_sum(self) -> list[sympy.Expr]:
        """A sum of products and ratios of columns."""
        if not self._suits(*tuning.WIDE_COLUMNS):
            return []
        found = WideSum(self._language, self._rows, self._budget, self._proceed).formula()
        return [] if found is None else [self._restored(found.expr)]

    @np.errstate(all="ignore")
    def with_waves(self, best: sympy.Expr) -> list[sympy.Expr]:
        """The best formula plus a fast wave, whose amplitude may be one of its terms."""
        fitted = self._fitted(best, self._rows) if self._suits(*tuning.WAVE_COLUMNS) else None
        # What a close approximation leaves is wavy too, and a wave would only patch it.
        if fitted is None or _error(fitted) < tuning.ROUGH_ERROR:
            return []
        periodogram = Periodogram(self._language, self._rows, self._budget, self._proceed)
        terms = [term for term in terms_of(fitted.node) if term.value is None]
        amplitudes = [*periodogram.monomials(), *terms]
        waves = periodogram.waves(fitted.residuals, amplitudes)[: tuning.WAVES_PROPOSED]
        sums = [self._language.builder.add([fitted.node, wave]) for wave in waves]
        return [self._restored(node.expr) for node in (*waves[:1], *sums)]

    def assembled(self, best: sympy.Expr, is_first: bool, trail: Trail = ()) -> Iterator[Lead]:
        """A formula put together from parts, or the best one revised; and then its revisions.

        `trail` is that of the best formula.
        """
        rows = self._rows if is_first else self._tilted()
        fitted = self._fitted(best, rows) if self._suits(*tuning.ASSEMBLY_COLUMNS) else None
        if fitted is None:
            return
        work = min(tuning.ASSEMBLY_WORK_PER_COLUMN * len(rows.symbols), tuning.ASSEMBLY_WORK)
        budget = self._budget.portion(max_work=work)
        budget.max_evaluations -= 1  # The last is for promoting what was found.
        assembler, error = Assembler(self._language, rows, budget, self._rng), _error(fitted)
        rate = tuning.FRESH_OUTLINE_RATES[error < tuning.NOISELESS_ERROR]
        if is_first or self._rng.random() < rate:
            formula, trail, proposer = assembler.assembled(error), (), Proposer.PARTS
        else:
            proposer = Proposer.REVISION
            formula = assembler.revised(fitted.node.expr) if assembler.could_beat(error) else None
        before = math.inf
        while formula is not None:
            outline = outline_of(assembler.latest, self._problem.variables)
            trail = (*trail, Advance(proposer, self._problem.route, outline=outline))
            yield Lead(self._restored(formula), trail)
            budget.max_evaluations -= 1  # A revision will be promoted too.
            merit = self._merit(formula, rows)
            if not merit < before - tuning.REVISION_GAIN or budget.exhausted():
                return
            formula, before, proposer = assembler.revised(formula), merit, Proposer.REVISION

    def _proceed(self) -> bool:
        return not self._budget.exhausted()

    def _tilted(self) -> Dataset:
        """The rows with more or less weight on large targets, which leads to other outlines."""
        rows, rng = self._rows, self._rng
        sizes = np.abs(rows.target - rng.integers(2) * np.median(rows.target))
        return rows.reweighted((1 + sizes / (sizes.mean() or 1)) ** rng.uniform(*tuning.TILTS))

    def _merit(self, formula: sympy.Expr, rows: Dataset) -> float:
        """The logarithm of the error with a handicap for size; lower is better."""
        if (fitted := Fitted.of(self._language.builder.intern(formula), rows)) is None:
            return math.inf
        misfit = math.log(_error(fitted) + ROUNDING_ERROR)
        return misfit + tuning.COMPLEXITY_HANDICAP * fitted.node.size

    def _suits(self, fewest_columns: int, most_columns: int) -> bool:
        has_rows = len(self._rows) >= tuning.FEWEST_ROWS_FOR_LARGE
        has_columns = fewest_columns <= np.count_nonzero(np.ptp(self._rows.columns, axis=1))
        has_room = len(self._rows.symbols) <= most_columns and self._problem.inverse is not None
        return bool(has_rows and has_columns and has_room)

    def _fitted(self, formula: sympy.Expr, rows: Dataset) -> Fitted | None:
        builder = self._language.builder
        return Fitted.of(builder.canonical(self._problem.express(formula, builder)), rows)

    def _restored(self, formula: sympy.Expr) -> sympy.Expr:
        return self._problem.restore(formula, self._original.builder).expr


@np.errstate(all="ignore")
def _error(fitted: Fitted) -> float:
    data = fitted.data
    return float(np.average((fitted.residuals / data.spread) ** 2, weights=data.weights))
