"""After the search: refit on all rows, choose, make exact, and state the evidence.

This file puts the result together. Its parts are in `choice/`.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import sympy

from symgp.algebra.domain import domain_of
from symgp.algebra.programs.program import Program
from symgp.engine.budget import Budget
from symgp.engine.history import History
from symgp.engine.result import Formula, Result
from symgp.engine.stop_reason import StopReason
from symgp.fitting.fitter import MAX_FITTED_ROWS
from symgp.inference.appraisal import Candidate
from symgp.inference.rivals import Rival, next_measurement, points_around, with_probabilities
from symgp.inference.uncertainty import fitted_constants
from symgp.search import tuning
from symgp.search.assessment import assess, in_context
from symgp.search.choice.families import Families
from symgp.search.choice.ranking import Contender, Ranker
from symgp.search.choice.shortlist import Shortlist, Shown, front_around
from symgp.search.choice.showing import Presenter
from symgp.search.diagnosis.computed import discards_a_region
from symgp.search.finalists import form_of
from symgp.search.task import Task
from symgp.semantics.derivation import Advance, Derivation, Proposer, Trail

_NOTHING_KEEPS_PRIOR = "No formula that keeps the prior knowledge was found; this is the mean."


class Conclusion:
    """The conclusion turns a search's finalists, or a user's choice, into a result.

    With `polish`, constants are refitted and made exact, and the choice is by description length.
    Without it the formulas stay as they are, and the first finalist is chosen and has no rival.
    """

    @np.errstate(all="ignore")
    def __init__(self, task: Task, budget: Budget, polish: bool) -> None:
        self._task, self._budget, self._polish = task, budget, polish
        self._sample = task.all_rows.with_extremes(MAX_FITTED_ROWS)
        self._appraiser = appraiser = task.appraiser(task.rescaled(self._sample))
        appraiser.seeks_outliers &= polish  # The other methods minimised the loss on all rows.
        self._ranker = Ranker(task, appraiser, budget, polish)
        self._presenter = Presenter(task, appraiser, self._sample)
        self._families = Families(appraiser, budget)
        self._shortlist = Shortlist(self._presenter, self._families, budget)

    @np.errstate(all="ignore")
    def result(
        self,
        finalists: Sequence[sympy.Expr],
        history: History,
        stop_reason: StopReason,
        program_of: Callable[[sympy.Expr], Program | None] = lambda _: None,
        pool: Sequence[sympy.Expr] = (),
        trails: Mapping[sympy.Expr, Trail] | None = None,
    ) -> Result:
        """The result for these finalists, the best first. The mean and the pool compete too."""
        if finalists:
            self._keep_rows_of_law(finalists[0])
        ranker, shortlist = self._ranker, self._shortlist
        ranked = ranker.ranked(finalists, pool)
        as_found, chosen = self._choice(ranked)
        ranked = [c for c in ranked if c.judged is not ranker.mean or ranker.mean_keeps_prior]
        if self._polish:
            shown = shortlist.rivals(chosen, [contender.judged for contender in ranked])
            front = shortlist.front(shown, [c.judged for c in ranked if not c.is_from_pool])
        else:
            shown, front = [chosen], shortlist.whole_front(chosen, [c.judged for c in ranked])
        rivals = [self._presenter.as_rival(formula, candidate) for candidate, formula in shown]
        trail = (trails or {}).get(as_found, ())
        if not trail and as_found is ranker.mean.genome:
            trail = (Advance(Proposer.CONSTANT),)
        return Result(
            **self._statements(chosen, with_probabilities(rivals)),
            front=tuple(front),
            statistics=history.statistics(),
            stop_reason=stop_reason,
            history=history.steps(),
            program=program_of(as_found),
            derivation=self._derivation(trail, as_found, chosen.formula),
        )

    def _derivation(self, trail: Trail, as_found: sympy.Expr, best: Formula) -> Derivation | None:
        if not trail:
            return None
        task, advances = self._task, list(trail)
        for place, advance in enumerate(trail):
            if (outer := advance.route.outer) is not None:  # The search may have scaled the target.
                route = replace(advance.route, outer=outer if task.unit == 1 else task.unit * outer)
                advances[place] = replace(advance, route=route)
        found = task.knowledge.zeros.as_decimals(task.in_units(as_found))
        return Derivation(
            tuple(advances), None if form_of(found) == form_of(best.expression) else found
        )

    @np.errstate(all="ignore")
    def with_choice(self, earlier: Result, expr: sympy.Expr, keeps_form: bool) -> Result:
        """An earlier result on the same rows, with this formula in place of the one it chose."""
        if not earlier.outliers:
            self._keep_rows_of_law(self._in_search_units(expr))
        presenter = self._presenter
        presenter.keeps_form = keeps_form
        has_columns = len(self._sample.symbols) > 1
        if earlier.noise is not None and (earlier.noise.correlation or has_columns):
            likeliest = min(earlier.rivals, key=lambda rival: rival.description_length)
            self._ranker.allow_correlation(self._in_search_units(likeliest.expression))
        refitted = self._ranker.refitted_from_guess if keeps_form else self._ranker.refitted
        candidate = refitted(self._in_search_units(expr), earlier.outliers)
        if candidate is None:
            raise ValueError("it is undefined on some rows, or has too many constants for them")
        presenter.measure_scatter(candidate)
        same = next((rival for rival in earlier.rivals if rival.expression == expr), None)
        others = [rival.expression for rival in earlier.rivals if same and rival is not same]
        best = self._shortlist.unlike(candidate, others) or presenter.as_it_is(candidate)
        if best is None:
            raise ValueError("it is undefined on some rows, or is larger than the limits allow")
        same = same or next((r for r in earlier.rivals if self._is_same(r, candidate, best)), None)
        if same is not None:
            best = replace(best, description_length=same.description_length)
        # An earlier choice of the user's stays only if it is a rival in its own right.
        least = tuning.LEAST_ODDS * max(rival.probability for rival in earlier.rivals)
        kept = [r for r in earlier.rivals if r is not same and r.probability >= least]
        kept.sort(key=lambda rival: rival.description_length)
        rivals = with_probabilities([presenter.as_rival(best, candidate), *kept])
        replaced = expr if same is None else same.expression
        return replace(
            earlier,
            **self._statements(Shown(candidate, best), rivals),
            front=front_around(best, earlier.front, replaced),
            program=None,
            derivation=None,
            is_users_choice=True,
        )

    def _keep_rows_of_law(self, best: sympy.Expr) -> None:
        """Set no rows aside, if those that this formula would discard are a part of the law."""
        appraiser = self._appraiser
        if self._task.precision.is_rounded or not appraiser.seeks_outliers:
            return
        judged, fitted = appraiser.appraise(best), appraiser.fitted(best)
        if judged is not None and fitted is not None and discards_a_region(judged, fitted):
            appraiser.seeks_outliers = False
            self._ranker = Ranker(self._task, appraiser, self._budget, self._polish)

    def _statements(self, shown: Shown, rivals: tuple[Rival, ...]) -> dict[str, Any]:
        """The fields of a result that are about its chosen formula."""
        task, (chosen, best), mean = self._task, shown, self._ranker.mean
        settings, expr = task.settings, best.expression
        is_last_resort = chosen is mean and not self._ranker.mean_keeps_prior
        explains = chosen.complexity > 0 and chosen.description_length < mean.description_length
        rows, held = self._appraiser.data, task.knowledge.zeros.as_fractions(expr)
        constants, covariance = fitted_constants(held, rows, chosen.noise, task.unit)
        noise, outliers = self._presenter.noise, self._presenter.outliers
        evidence = assess(task, self._appraiser, held, chosen, explains, self._polish, outliers)
        probabilities = [rival.probability for rival in rivals] if self._polish else []
        advice = None
        if len(rivals) > 1:
            names = self._sample.names
            points = points_around(self._sample, settings.integer, to_show=True)
            inputs = [name for name in names if name not in task.knowledge.prior.constants]
            advice = next_measurement(rivals, names, points, inputs)
        return {
            "best": best,
            "evidence": in_context(evidence, len(outliers), probabilities),
            "domain": domain_of(expr, settings.positive, settings.integer),
            "constants": constants,
            "covariance": covariance,
            "claims": (_NOTHING_KEEPS_PRIOR,) if is_last_resort else task.knowledge.claims(expr),
            "noise": noise,
            "outliers": outliers,
            "rivals": rivals,
            "next_measurement": advice,
            "loss_unit": self._presenter.loss_unit,
        }

    def _choice(self, ranked: Sequence[Contender]) -> tuple[sympy.Expr, Shown]:
        """The first that may be chosen, as it was found and as it is shown."""
        presenter = self._presenter
        for as_found, candidate, _ in ranked:
            if self._polish and presenter.has_stray_pole(candidate):
                continue
            presenter.measure_scatter(candidate)
            show = presenter.made_exact if self._polish else presenter.as_it_is
            if (formula := show(candidate)) is not None:
                return as_found, Shown(candidate, formula)
        raise ValueError("the loss is not finite for any formula found, nor for the mean")

    def _is_same(self, rival: Rival, candidate: Candidate, formula: Formula) -> bool:
        """Whether a rival has the form of a candidate, which is shown as this formula."""
        if form_of(rival.expression) == form_of(formula.expression):
            return True
        other = self._ranker.refitted(self._in_search_units(rival.expression))
        contains = self._families.contains
        return other is not None and contains(candidate, other) and contains(other, candidate)

    def _in_search_units(self, expr: sympy.Expr) -> sympy.Expr:
        builder, expr = self._task.language.builder, self._task.knowledge.zeros.as_fractions(expr)
        return builder.scale(1 / self._task.unit, builder.canonical(expr)).expr
