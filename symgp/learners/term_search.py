"""The search for a model's terms in stages: long on a few rows, and briefly on ever more."""

from __future__ import annotations

import math
from typing import NamedTuple

import sympy

from symgp.engine.budget import Budget
from symgp.engine.stop_reason import StopReason
from symgp.learners.cases import SEARCH_ROWS, Cases
from symgp.learners.coefficients import newton_step_price
from symgp.learners.problem import TermProblem
from symgp.learners.term_evolution import TermEvolver


class _RowStage(NamedTuple):
    """A stage scores models on so many rows, until about `patience` were tried in vain."""

    rows: int
    patience: int


_STAGES = (_RowStage(SEARCH_ROWS, 700), _RowStage(20_000, 120), _RowStage(200_000, 15))
# The last fit takes as many rows as keep a Newton step to this much work, if they are this many
# times those of the last stage.
_LAST_STEP_WORK, _WORTH_REFITTING = 0.012, 1.5
# Moving a model to new rows may take as long as this many Newton steps, on a slow machine too.
_STEPS_TO_MOVE = 50


class TermSearch:
    """A term search looks for the shortest model of some cases. Its `scorer` has the best so far.

    It breeds within `budget`. Refitting the best model to more rows is worth more than breeding,
    and may use the time that is left of the `overall` budget.
    """

    def __init__(
        self,
        problem: TermProblem,
        evolver: TermEvolver,
        cases: Cases,
        budget: Budget,
        overall: Budget,
    ) -> None:
        self._problem, self._evolver, self._cases = problem, evolver, cases
        self._budget, self._overall = budget, overall
        self.scorer = problem.scorer(cases.sample(SEARCH_ROWS), budget)

    @property
    def formulas(self) -> tuple[sympy.Expr, ...]:
        return self.scorer.best.formulas

    def run(self) -> StopReason:
        for stage in _STAGES:
            if stage is not _STAGES[0]:
                self._move_to(min(stage.rows, self._affordable_rows()))
            is_last = len(self._cases) <= stage.rows or stage is _STAGES[-1]
            uses_whole_budget = is_last and not self._evolver.options.stop_at_noise
            patience = math.inf if uses_whole_budget else stage.patience
            reason = self._evolver.improve(self.scorer, patience)
            if is_last or self._budget.exhausted():
                break
        rows = self._affordable_rows(_LAST_STEP_WORK)
        if rows > _WORTH_REFITTING * len(self.scorer.cases):
            self._move_to(rows)
        return reason

    def _affordable_rows(self, step_work: float = math.inf) -> int:
        """How many rows the best model can be fitted to in the time left, at this work a step."""
        cases, entries = self._cases, len(self.scorer.best.entries)
        by_work = step_work / newton_step_price(cases, entries + 1)
        moving = _STEPS_TO_MOVE * newton_step_price(cases, entries + cases.outputs)
        share = min(by_work, max(self._overall.seconds_left(), 0) / moving, 1)
        return max(int(len(cases) * share), 1)

    def _move_to(self, rows: int) -> None:
        """Refit the best model to about so many rows and go on there, if they are more than now."""
        cases = self._cases.sample(rows)
        if len(cases) > len(self.scorer.cases):
            larger = self._problem.scorer(cases, self._budget)
            larger.adopt(self.scorer.best)
            self.scorer = larger
