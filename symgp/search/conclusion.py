"""After the search: refit on all rows, choose, make exact, and state the evidence."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import sympy

from symgp.algebra.domain import domain_of
from symgp.algebra.interning import InternTable
from symgp.algebra.primitives import expand_definitions
from symgp.algebra.programs.program import Program
from symgp.engine.budget import Budget
from symgp.engine.front import undominated
from symgp.engine.history import History
from symgp.engine.result import Formula, Result
from symgp.engine.stop_reason import StopReason
from symgp.fitting.fitter import MAX_FITTED_ROWS
from symgp.inference.appraisal import Candidate
from symgp.inference.uncertainty import fitted_constants
from symgp.search import tuning
from symgp.search.assessment import assess
from symgp.search.exactness import make_exact, shorten
from symgp.search.prior.named_constants import with_named_constants
from symgp.search.promotion import Promoter
from symgp.search.task import Task
from symgp.semantics.dataset import Dataset
from symgp.semantics.fitted import Fitted
from symgp.semantics.poles import has_unsupported_pole

# Losses on all rows are added up in blocks, so that memory does not grow with the rows.
_BLOCK_ROWS = 16_384
# Enough rows to tell how many digits a constant needs.
_ROWS_FOR_DIGITS = 2000
_NOTHING_KEEPS_PRIOR = "No formula that keeps the prior knowledge was found; this is the mean."


class Conclusion:
    """The conclusion turns a search's finalists into a result.

    With `polish`, constants are refitted and made exact, and the choice is by description length.
    Without it the formulas stay as they are, and the first finalist is chosen.
    """

    def __init__(self, task: Task, budget: Budget, polish: bool) -> None:
        self._task, self._data, self._polish = task, task.all_rows, polish
        self._budget = budget
        self._template = task.knowledge.template
        self._sample = self._data.with_extremes(MAX_FITTED_ROWS)
        self._appraiser = task.appraiser(task.rescaled(self._sample))

    @np.errstate(all="ignore")
    def result(
        self,
        finalists: Sequence[sympy.Expr],
        history: History,
        stop_reason: StopReason,
        program_of: Callable[[sympy.Expr], Program | None] = lambda _: None,
    ) -> Result:
        """The result for these finalists, the best first. The mean competes with them."""
        task, data = self._task, self._data
        mean = float(np.average(data.target / task.unit, weights=data.weights))
        constant = self._appraiser.appraise(task.language.builder.number(mean).expr)
        assert constant is not None
        ranked = self._ranked(finalists, constant)
        as_found, chosen, best, unit = self._choice(ranked)
        is_last_resort = chosen is constant and not self._keeps_prior(constant)
        explains = chosen.complexity > 0 and chosen.description_length < constant.description_length
        constants, covariance = fitted_constants(best.expression, self._sample, chosen.noise)
        evidence = assess(task, self._appraiser, best.expression, chosen, explains, self._polish)
        domain = domain_of(best.expression, task.settings.positive, task.settings.integer)
        claims = (
            (_NOTHING_KEEPS_PRIOR,) if is_last_resort else task.knowledge.claims(best.expression)
        )
        others = [other for _, other in ranked if other is not constant or self._keeps_prior(other)]
        front = self._front(best, chosen, others)
        best, *front = (replace(f, loss=f.loss * unit * unit) for f in (best, *front))
        noise, outliers = task.scatter_about(chosen.genome, chosen.noise, self._appraiser)
        return Result(
            best=best,
            front=tuple(front),
            evidence=evidence,
            domain=domain,
            constants=constants,
            covariance=covariance,
            statistics=history.statistics(),
            stop_reason=stop_reason,
            history=history.steps(),
            program=program_of(as_found),
            claims=claims,
            noise=noise,
            outliers=outliers,
        )

    def _choice(
        self, ranked: list[tuple[sympy.Expr, Candidate]]
    ) -> tuple[sympy.Expr, Candidate, Formula, float]:
        """The first that may be chosen: as found, as judged and as shown, and its loss's unit."""
        for as_found, candidate in ranked:
            if (finished := self._finished(candidate)) is not None:
                return as_found, candidate, *finished
        raise ValueError("the loss is not finite for any formula found, nor for the mean")

    def _ranked(
        self, finalists: Sequence[sympy.Expr], constant: Candidate
    ) -> list[tuple[sympy.Expr, Candidate]]:
        """Each finalist as it was found and as it stands now, the best first."""
        promoter = Promoter(self._appraiser, self._budget)
        ranked: list[tuple[sympy.Expr, Candidate]] = []
        for place, expr in enumerate(finalists):
            if ranked and self._budget.is_late(tuning.RANKING_GRACE):
                break
            refit = self._polish and place < tuning.REFITTED_FINALISTS and self._template is None
            judged = promoter.promote(expr) if refit else self._appraiser.appraise(expr)
            if judged is not None and (not self._polish or self._is_presentable(judged)):
                ranked.append((expr, judged))
        is_rival = self._keeps_prior(constant)
        ranked += [(constant.genome, constant)] if is_rival else []
        if self._polish:
            ranked.sort(key=lambda pair: pair[1].description_length)
        return ranked if is_rival else [*ranked, (constant.genome, constant)]

    def _keeps_prior(self, candidate: Candidate) -> bool:
        node = InternTable().intern(candidate.genome)
        return self._template is None and self._task.knowledge.admits(node)

    def _is_presentable(self, candidate: Candidate) -> bool:
        """Whether it is neither a constant nor an imitation by huge numbers that cancel."""
        fitted = self._appraiser.fitted(candidate.genome)
        if fitted is None or candidate.fits_digits or not candidate.complexity:
            return fitted is not None and (candidate.complexity > 0 or self._template is not None)
        columns, inherent = fitted.data.columns, np.abs(fitted.data.target)
        for axis, derivative in fitted.gradient.items():
            inherent = inherent + np.abs(derivative * columns[axis])
        return fitted.sensitivity.max() < tuning.MOST_CANCELLATION * inherent.max()

    def _finished(self, candidate: Candidate) -> tuple[Formula, float] | None:
        """The formula to show, or None if it must not be the chosen one."""
        task, settings = self._task, self._task.settings
        expr = task.in_units(candidate.genome)
        if not self._polish:
            return self._measured(expr, candidate)
        if candidate.needs_pole_check and has_unsupported_pole(
            expr, self._sample, settings.intervals
        ):
            return None
        # Making constants exact moves each on its own, which would part those of one unknown.
        if self._template and self._template.repeats_an_unknown and not candidate.fits_digits:
            return self._measured(expr, candidate)
        rows = self._working_rows(candidate)
        forms = [make_exact(expr, rows, task.language, settings.positive, settings.integer), expr]
        if task.knowledge.prior.constants:
            named = with_named_constants(forms[0], task.knowledge.prior.constants, rows)
            forms[:0] = (
                [named] if task.language.allows(task.language.builder.canonical(named)) else []
            )
        return next(filter(None, (self._measured(form, candidate) for form in forms)), None)

    def _working_rows(self, candidate: Candidate) -> Dataset:
        fitted = self._appraiser.fitted(candidate.genome)
        assert fitted is not None
        rows = candidate.noise.trusted_rows(fitted)
        return rows if self._task.unit == 1 else rows.with_target(rows.target * self._task.unit)

    def _measured(self, expr: sympy.Expr, candidate: Candidate) -> tuple[Formula, float] | None:
        """The formula with its loss on all rows, and the loss's unit; None if invalid on them."""
        data, node = self._data, InternTable().intern(expand_definitions(expr))
        if node.size > self._task.language.limits.max_size:
            return None
        total, unit = 0.0, 1.0
        for block in data.blocks(_BLOCK_ROWS):
            if (fitted := Fitted.of(node, block)) is None:
                return None
            losses, unit = candidate.noise.row_losses(fitted)
            total += float(block.weights @ losses)
        # A conditional is one node to the search, but is shown written out.
        size = sum(1 for _ in sympy.preorder_traversal(node.expr))
        formula = Formula(node.expr, size, total / len(data), candidate.description_length)
        return (formula, unit) if total < math.inf else None

    def _front(self, best: Formula, chosen: Candidate, ranked: list[Candidate]) -> list[Formula]:
        others = undominated(ranked, lambda c: (c.size, c.error))
        others += [candidate for candidate in ranked if candidate not in others]
        formulas = [best]
        for other in others:
            if other is chosen or (chosen.fits_digits and other.fits_digits and self._polish):
                continue
            if self._budget.is_late(grace=1.0):
                break
            expr = self._task.in_units(other.genome)
            if self._polish and not self._budget.is_late(tuning.SHORTENING_GRACE):
                short = shorten(expr, self._working_rows(other).rows(slice(_ROWS_FOR_DIGITS)))
                expr = short if self._task.knowledge.admits(InternTable().intern(short)) else expr
            measured = self._measured(expr, other)
            # One that beats the choice in size and in loss lost on its poles or on its noise model.
            if measured and (measured[0].size > best.size or measured[0].loss > best.loss):
                formulas.append(measured[0])
        return undominated(formulas, lambda formula: (formula.size, formula.loss))
