"""Putting a search's finalists in order, by their description lengths on all rows."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import sympy

from symgp.algebra.interning import InternTable
from symgp.engine.budget import Budget
from symgp.fitting.fitter import fit_constants
from symgp.inference.appraisal import Appraiser, Candidate
from symgp.inference.noise_models import NoiseModel, WithOutliers
from symgp.inference.noise_models.misfit import flattens_a_curve
from symgp.search import tuning
from symgp.search.finalists import form_of
from symgp.search.promotion import Promoter
from symgp.search.residuals import ResidualSummary
from symgp.search.task import Task
from symgp.semantics.fitted import Fitted


class Contender(NamedTuple):
    """A contender is a formula as the search found it, and as it stands on all rows."""

    as_found: sympy.Expr
    judged: Candidate
    is_from_pool: bool = False


class Ranker:
    """A ranker judges formulas on its appraiser's rows. With `polish`, it refits them first."""

    def __init__(self, task: Task, appraiser: Appraiser, budget: Budget, polish: bool) -> None:
        self._task, self._appraiser, self._budget, self._polish = task, appraiser, budget, polish
        self._template = task.knowledge.template
        # A refit would not keep a template's form.
        self._refits = polish and self._template is None
        # But its search fitted the outliers too, and a refit in one form keeps distinct unknowns.
        template = self._template
        self._unpulls = polish and template is not None and not template.repeats_an_unknown
        data = task.all_rows
        is_kept = ~np.isin(data.row_numbers, appraiser.outliers_of_constant())
        value = float(np.average(data.target[is_kept] / task.unit, weights=data.weights[is_kept]))
        mean = appraiser.appraise(task.language.builder.number(value).expr)
        assert mean is not None
        self.mean = mean
        self.mean_keeps_prior = self._template is None and task.knowledge.admits(
            InternTable().intern(mean.genome)
        )

    def allow_correlation(self, best: sympy.Expr) -> None:
        """Let all formulas have correlated noise, if the `best` without it shows that."""
        self._appraiser.allow_correlation(best)
        self._appraiser.share_of_rows = self._share_of_rows(best)
        self.mean = self._appraiser.appraise(self.mean.genome) or self.mean

    def _share_of_rows(self, best: sympy.Expr) -> float:
        """The share of the rows that count, if no formula is true.

        In several columns, what the best formula leaves of measured data is alike on neighbouring
        rows. Taken as independent, that would buy ever more terms for ever smaller gains.
        """
        appraiser, data = self._appraiser, self._appraiser.data
        has_room = len(data.symbols) > 1 and len(data) >= tuning.FEWEST_ROWS_TO_SEE_NOISE
        if not (has_room and appraiser.seeks_outliers):
            return 1.0
        appraiser.share_of_rows = 1.0
        judged, fitted = appraiser.appraise(best), appraiser.fitted(best)
        if judged is None or fitted is None or judged.fits_digits or judged.is_exact:
            return 1.0
        correlation = ResidualSummary.of(judged, fitted).correlation
        if not correlation > tuning.SHARED_MISFIT:
            return 1.0
        # Correlated noise along one column may have discounted the rows already.
        counted = judged.noise.estimate(fitted).effective_rows / data.observations
        return min(max(1 - correlation, tuning.LEAST_SHARE_OF_ROWS) / counted, 1.0)

    def ranked(
        self, finalists: Sequence[sympy.Expr], pool: Sequence[sympy.Expr] = ()
    ) -> list[Contender]:
        """The finalists, the pool and the mean, the best first; without `polish`, as they came.

        A mean that breaks the prior knowledge comes last.
        """
        best = finalists[0] if finalists else self.mean.genome
        if not self._is_pulled(best):
            self.allow_correlation(best)
        elif self._unpulls and (refitted := self.refitted(best)) is not None:
            self.allow_correlation(refitted.genome)
        ranked = self._finalists(finalists)
        if self._refits and not ranked:
            ranked = self._lines()
        has_many_rows = len(self._appraiser.data) >= tuning.ROWS_TO_SETTLE_A_LAW
        is_settled = has_many_rows and ranked and ranked[0].judged.is_exact
        if self._polish and not is_settled:
            ranked += self._pool(pool, ranked)
        last_resort = [Contender(self.mean.genome, self.mean)]
        if self.mean_keeps_prior:
            ranked, last_resort = ranked + last_resort, []
        if self._polish:
            ranked.sort(key=lambda contender: contender.judged.description_length)
        return ranked + last_resort

    def _is_pulled(self, expr: sympy.Expr) -> bool:
        """Whether it was fitted to its outliers too, which leaves a trend in the other rows."""
        fitted = None if self._template is None else self._appraiser.fitted(expr)
        noise = None if fitted is None else self._appraiser.likeliest_noise(fitted)
        return isinstance(noise, WithOutliers)

    def _finalists(self, finalists: Sequence[sympy.Expr]) -> list[Contender]:
        promoter = Promoter(self._appraiser, self._budget)
        ranked: list[Contender] = []
        for place, expr in enumerate(finalists):
            if ranked and self._budget.is_late(tuning.RANKING_GRACE):
                break
            promotes = self._refits and place < tuning.PROMOTED_FINALISTS
            judge = self.refitted if self._unpulls else self._appraiser.appraise
            judged = promoter.promote(expr) if promotes else judge(expr)
            if judged is not None and (not self._polish or self._is_presentable(judged)):
                ranked.append(Contender(expr, judged))
        return ranked

    def _lines(self) -> list[Contender]:
        """The least-squares line in each column, if the mean would stand for a smooth curve.

        Under a tight limit on size, all that a search proposes for a curve may be too large.
        """
        mean = self._appraiser.fitted(self.mean.genome)
        if mean is None or not flattens_a_curve(mean):
            return []
        language, lines = self._task.language, []
        for symbol in mean.data.symbols[: tuning.PROMOTED_FINALISTS]:
            fit = fit_constants(1.1 * symbol + 0.1, mean.data, self._budget)
            node = language.builder.canonical(fit.expression)
            judged = self._appraiser.appraise(node.expr) if language.allows(node) else None
            if judged is not None and self._is_presentable(judged):
                lines.append(Contender(node.expr, judged))
        return lines

    def _pool(self, pool: Sequence[sympy.Expr], ranked: Sequence[Contender]) -> list[Contender]:
        """The pool's formulas, each refitted in its own form, unless promotion has done that."""
        refitted = (c.judged.genome for c in ranked if c.judged.genome is not c.as_found)
        done, added = set(map(form_of, refitted)), []
        for expr in pool:
            if self._budget.is_late(tuning.POOL_GRACE):
                break
            if form_of(expr) not in done:
                judged = self.refitted(expr)
                if judged is not None and self._is_presentable(judged):
                    added.append(Contender(expr, judged, is_from_pool=True))
        return added

    def refitted(self, expr: sympy.Expr, suspects: Sequence[int] = ()) -> Candidate | None:
        """The formula with its floats refitted, and none added or pruned.

        The first fit leaves out the `suspects`, which are numbers of the user's rows.
        """
        appraiser, language = self._appraiser, self._task.language
        fitted = appraiser.fitted(expr)
        refits = self._refits or (self._unpulls and self._is_pulled(expr))
        if fitted is None or not refits or not len(fitted.floats.values):
            return appraiser.appraise(expr)
        noise, rounds = appraiser.likeliest_noise(fitted), 0
        noise = WithOutliers(noise.plain, tuple(suspects)) if suspects else noise
        for _ in range(tuning.MOST_REFITS):
            rows = noise.least_squares_rows(fitted.data, fitted)
            fit = fit_constants(fitted.node.expr, rows, self._budget)
            better = appraiser.fitted(fit.expression) if fit.loss < math.inf else None
            if better is None or not language.allows(better.node):
                break
            fitted, before, noise = better, noise, appraiser.likeliest_noise(better)
            rounds = rounds + 1 if _are_alike(noise, before, fitted) else 0
            if rounds >= noise.rounds or self._budget.is_late(tuning.POOL_GRACE):
                break
        return appraiser.appraise(fitted.node.expr)

    def refitted_from_guess(self, expr: sympy.Expr, suspects: Sequence[int]) -> Candidate | None:
        """The better of `refitted` from rough numbers, and from where least squares takes them.

        The misfit of a guess can pass for uneven noise, whose weights then keep it from improving.
        """
        found = self.refitted(expr, suspects)
        if found is None or not self._refits:
            return found
        data = self._appraiser.data
        fit = fit_constants(expr, data.rows(~np.isin(data.row_numbers, suspects)), self._budget)
        language = self._task.language
        is_valid = fit.loss < math.inf and language.allows(language.builder.intern(fit.expression))
        other = self.refitted(fit.expression, suspects) if is_valid else None
        return other if other and other.description_length < found.description_length else found

    def _is_presentable(self, candidate: Candidate) -> bool:
        """Whether it is neither a constant nor an imitation by huge numbers that cancel."""
        fitted = self._appraiser.fitted(candidate.genome)
        if fitted is None or candidate.fits_digits or not candidate.complexity:
            return fitted is not None and (candidate.complexity > 0 or self._template is not None)
        columns, inherent = fitted.data.columns, np.abs(fitted.data.target)
        for axis, derivative in fitted.gradient.items():
            inherent = inherent + np.abs(derivative * columns[axis])
        return fitted.sensitivity.max() < tuning.MOST_CANCELLATION * inherent.max()


def _are_alike(noise: NoiseModel, other: NoiseModel, fitted: Fitted) -> bool:
    """Whether two models are of one kind, and set the same rows aside."""
    return noise.plain == other.plain and np.array_equal(
        noise.outliers(fitted), other.outliers(fitted)
    )
