"""The default search: analyse, solve by linear algebra, and evolve what remains.

This file runs the stages in order. `stages.py` says what each proposes, and `leader.py` which
candidates are kept and when to stop.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from contextlib import closing

import numpy as np

from symgp.engine.budget import Budget
from symgp.engine.checkpoints import Mark
from symgp.engine.result import Progress
from symgp.engine.state import AutoPlace, Place
from symgp.engine.stop_reason import StopReason
from symgp.engine.workers import Workers
from symgp.search import tuning
from symgp.search.finalists import Finalists
from symgp.search.formula_search import FormulaSearch
from symgp.search.leader import Leader
from symgp.search.look_ahead import Outcome
from symgp.search.options import AutoOptions
from symgp.search.stages import Stage, Stages
from symgp.search.steering import suspects_of, suspects_of_polynomial
from symgp.search.task import Task


class DefaultSearch(FormulaSearch):
    """The default search works on a sample of the rows.

    If a formula that is exact there fails on other rows, those join the sample, and another attempt
    begins. Within an attempt, the stages begin again without any rows that look like outliers.
    """

    def __init__(
        self,
        task: Task,
        budget: Budget,
        rng: np.random.Generator,
        on_progress: Callable[[Progress], None] | None = None,
    ) -> None:
        super().__init__(task, budget, rng, on_progress)
        self._options: AutoOptions = task.settings.options or AutoOptions()
        self._workers: Workers[Outcome] = Workers(task.settings.n_jobs, budget, task.settings)
        self._begin_attempt(())

    def restore(self, place: Place) -> None:
        if not isinstance(place, AutoPlace):
            return super().restore(place)
        self._begin_attempt(place.missed, place)

    def run(self, mark: Mark) -> StopReason:
        with closing(self._workers):
            return self._run_attempts(mark)

    def _run_attempts(self, mark: Mark) -> StopReason:
        while True:
            reason, best = self._run_stages(mark), self._leader.best
            is_last = len(self._missed) == tuning.ATTEMPTS - 1 or self.budget.exhausted()
            if is_last or not best.fits_digits:
                return reason
            worst = self.task.missed_rows(best.genome, self.task.data, self._sample)
            if worst is None:
                return reason
            self._begin_attempt((*self._missed, tuple(worst.row_numbers.tolist())))

    def _begin_attempt(
        self, missed: tuple[tuple[int, ...], ...], place: AutoPlace | None = None
    ) -> None:
        """Set up an attempt on the sample with the `missed` rows, at its start or at a place."""
        task, budget, finalists = self.task, self.budget, Finalists()
        sample = task.data.with_extremes(tuning.SEARCH_ROWS)
        for origins in missed:
            sample = task.data.rows_numbered(origins).joined(sample)
        appraiser = task.appraiser(sample)
        leader = Leader(task, budget, appraiser, finalists)
        if place is not None:
            leader.restore(place)
        # What an earlier attempt found was judged on other rows.
        trails = self.finalists.trails()
        for candidate in filter(None, map(appraiser.appraise, self.finalists.formulas())):
            leader.offer(candidate.with_trail(trails.get(candidate.genome, ())))
        self._missed, self._sample, self._appraiser = missed, sample, appraiser
        self._leader, self.finalists = leader, finalists
        self._begin_stages(() if place is None else place.suspects, place)

    def _begin_stages(
        self, suspects: tuple[tuple[int, ...], ...], place: AutoPlace | None = None
    ) -> None:
        """Set up the stages without the last of the `suspects`, at their start or at a place."""
        self._suspects = suspects
        self._is_suspect = np.isin(self._sample.row_numbers, suspects[-1] if suspects else ())
        judges = self._appraiser, self._leader, self.finalists
        means = self.budget, self._workers, self.rng
        self._stages = Stages(self.task, *means, *judges, place, self._is_suspect)
        self._first_stage = 0 if place is None else place.stage

    def _run_stages(self, mark: Mark) -> StopReason:
        while not isinstance(outcome := self._run_until_suspects(mark), StopReason):
            self._begin_stages((*self._suspects, outcome))
        return outcome

    def _run_until_suspects(self, mark: Mark) -> StopReason | tuple[int, ...]:
        """Run the stages until it is time to stop, or to begin again without some rows."""
        stages = self._stages.in_order()
        # A state from another release may count more stages; the last one runs without end.
        for number in range(min(self._first_stage, len(stages) - 1), len(stages)):
            stage, runs = stages[number], 0
            while self._is_due(stage, runs):
                mark(self._place(number))
                if reason := self._run_once(stage):
                    return reason
                if suspects := self._new_suspects(is_first=number == 0):
                    return suspects
                runs += 1
        return StopReason.LINEAR_ALGEBRA_DONE

    def _new_suspects(self, is_first: bool) -> tuple[int, ...]:
        """The origins of the rows to leave out, if any of them are still in."""
        if not self._appraiser.seeks_outliers or len(self._suspects) >= tuning.FRESH_STARTS:
            return ()
        mask = suspects_of(self._leader.best, self._appraiser)
        if is_first and not self._suspects and not self._leader.best.fits_digits:
            mask |= suspects_of_polynomial(self._appraiser, self.budget)
        is_new = (mask & ~self._is_suspect).any()
        return tuple(self._sample.row_numbers[mask].tolist()) if is_new else ()

    def _is_due(self, stage: Stage, runs: int) -> bool:
        if stage.until_work is None:
            return runs == 0
        return self._options.evolution and self.budget.work < stage.until_work

    def _run_once(self, stage: Stage) -> StopReason | None:
        leader = self._leader
        with closing(stage.steps()) as steps:
            for candidates in steps:
                for candidate in candidates:
                    leader.offer(candidate)
                self.history.report(leader.best.genome, leader.best.error)
                reason = leader.stop_reason(self._options.stop_at_noise) or self.budget.exhausted()
                if reason:
                    return reason
        # An episode has no step at all if a resumed search has no evaluations left.
        return self.budget.exhausted()

    def _place(self, stage: int) -> AutoPlace:
        leader = self._leader
        has_any = leader.best.error < math.inf
        finalists = (leader.best.genome, *self.finalists.formulas()) if has_any else ()
        pool, trails = tuple(self.finalists.pool()), self.finalists.trails()
        return AutoPlace(
            stage=stage,
            episodes=self._stages.schedule.count,
            missed=self._missed,
            reduced=self._stages.reductions_so_far(),
            finalists=finalists,
            found_after=leader.found_after,
            knows_standing=leader.has_examined_residuals,
            suspects=self._suspects,
            pool=pool,
            planned=self._stages.ahead.plans,
            trails=tuple(trails.get(formula, ()) for formula in (*finalists, *pool)),
        )
