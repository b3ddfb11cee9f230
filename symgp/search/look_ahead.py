"""Planning a long search's jobs well before their turn, so that many workers can run them at once.

Results are taken in the order of the plans, and how far the plans reach follows from the work done.
So the number of workers changes nothing, and one process runs only the jobs whose turn comes.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from symgp.engine.budget import Budget
from symgp.engine.state import PlannedJob
from symgp.engine.workers import Job, Workers, run_here
from symgp.inference.appraisal import Candidate
from symgp.search import tuning

Outcome = tuple[list[Candidate], Budget]


class LookAhead:
    """A look-ahead holds the `plans` whose turn is yet to come, and keeps the workers on them.

    `job_for` makes a plan's job within given limits. It must count no work, and give the same job
    whenever it is called.
    """

    def __init__(
        self,
        budget: Budget,
        workers: Workers[Outcome],
        rng: np.random.Generator,
        job_for: Callable[[PlannedJob, Budget], Job[Outcome]],
        plans: tuple[PlannedJob, ...],
    ) -> None:
        self._budget, self._workers, self._rng, self._job_for = budget, workers, rng, job_for
        self.plans = plans

    @property
    def _must_repeat(self) -> bool:
        """Whether a seed must give one result, which it cannot if only the clock ends a search."""
        return self._budget.deadline == math.inf or self._budget.max_evaluations < math.inf

    @property
    def is_in_use(self) -> bool:
        """Whether jobs are planned ahead. Otherwise each is planned when its turn comes."""
        workers = self._workers
        return workers.is_search_long if self._must_repeat else workers.are_worth_using

    def _reach(self) -> tuple[int, int]:
        """How many jobs to have planned, and how many of them outlast a real gain."""
        work = self._budget.work
        depth = tuning.FEWEST_JOBS_AHEAD + int(work / tuning.WORK_PER_JOB_AHEAD)
        kept = tuning.FEWEST_JOBS_AHEAD + int(work / tuning.WORK_PER_JOB_KEPT)
        if self._must_repeat:
            return min(depth, tuning.MOST_JOBS_AHEAD), kept
        count = self._workers.count
        return tuning.JOBS_PER_WORKER * count, max(kept, count)

    def extend(self, now: PlannedJob, is_attempt_due: Callable[[int], bool]) -> None:
        """Plan further jobs like `now`, whose `episode` is the next one to be taken.

        `is_attempt_due` says whether a large attempt follows so many episodes.
        """
        (depth, kept), plans = self._reach(), list(self.plans)
        if plans and plans[-1].found_after != now.found_after:
            del plans[kept:]
        while len(plans) < depth:
            follows_episode = bool(plans) and not plans[-1].is_attempt
            number = plans[-1].episode + follows_episode if plans else now.episode
            is_attempt = follows_episode and is_attempt_due(number)
            seed = int(self._rng.integers(1 << 62))
            plans.append(replace(now, seed=seed, episode=number, is_attempt=is_attempt))
        self.plans = tuple(plans)
        self._workers.expect({plan.seed: partial(self._job, plan, math.inf) for plan in plans})

    def take(self) -> list[Candidate]:
        """The candidates of the next job. If the time is up, also those of all finished jobs."""
        first, self.plans = self.plans[0], self.plans[1:]
        candidates = self._candidates(first)
        for plan in self.plans if self._budget.is_late() else ():
            if self._workers.has_finished(plan.seed) and self._budget.evaluations_left > 0:
                candidates += self._candidates(plan)
        return candidates

    def _candidates(self, plan: PlannedJob) -> list[Candidate]:
        outcome, left = self._workers.output(plan.seed), self._budget.evaluations_left
        if outcome is None and self._budget.is_late():
            return []
        # A worker cannot know how many evaluations will be left. An attempt keeps one in reserve.
        if outcome is None or outcome[1].evaluations + 1 >= left:
            outcome = run_here(self._job(plan, left))
        candidates, spent = outcome
        self._budget.absorb(spent)
        return candidates

    def _job(self, plan: PlannedJob, evaluations: float) -> Job[Outcome]:
        return self._job_for(plan, Budget(evaluations, deadline=self._budget.deadline))
