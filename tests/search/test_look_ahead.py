"""Jobs are planned ever further ahead, are run only in their turn, and keep to the budget."""

import math
import time

import numpy as np
import sympy

from symgp.engine.budget import Budget
from symgp.engine.state import PlannedJob
from symgp.engine.workers import Workers
from symgp.search import tuning
from symgp.search.look_ahead import LookAhead


class Ahead(Workers):
    """These workers have run every job already, for 100 evaluations."""

    def output(self, number):
        return ["from a worker"], Budget(evaluations=100)


def look_ahead(budget, workers=Workers):
    def job_for(plan, limits):
        spent = Budget(evaluations=min(100, limits.max_evaluations))
        return lambda: ([plan.episode], spent)

    return LookAhead(budget, workers(1, budget, None), np.random.default_rng(0), job_for, ())


def extended(ahead, found_after=0.0):
    ahead.extend(PlannedJob(sympy.S.One, (), 0, found_after, 5), lambda count: count % 3 == 0)
    return ahead.plans


def test_plans_reach_further_as_work_is_done_and_none_is_run_before_its_turn():
    budget = Budget()
    ahead, depths = look_ahead(budget), []
    for budget.work in (3, 10, 30, 1000):
        depths.append(len(extended(ahead)))
    assert depths == sorted(set(depths)) and depths[-1] == tuning.MOST_JOBS_AHEAD >= 3 * 32
    assert budget.evaluations == 0
    assert ahead.take() == [5] and budget.evaluations == 100


def test_attempts_take_turns_with_episodes():
    plans = extended(look_ahead(Budget(work=10)))[:7]
    assert [plan.episode for plan in plans] == [5, 6, 6, 7, 8, 9, 9]
    assert [number for number, plan in enumerate(plans) if plan.is_attempt] == [1, 5]


def test_a_real_gain_is_built_on_at_once_and_no_episode_is_skipped():
    ahead = look_ahead(Budget(work=9))
    before, after = extended(ahead), extended(ahead, found_after=9.0)
    assert after[:2] == before[:2] and {plan.found_after for plan in after[2:]} == {9.0}
    assert [plan.episode for plan in after] == [plan.episode for plan in before]


def test_a_workers_job_that_would_pass_the_limit_is_run_again_within_it():
    budget = Budget(max_evaluations=150, work=10)
    extended(ahead := look_ahead(budget, Ahead))
    assert (ahead.take(), ahead.take(), budget.evaluations) == (["from a worker"], [6], 150)


def test_when_the_time_is_up_all_finished_jobs_are_taken(monkeypatch):
    monkeypatch.setattr(Ahead, "has_finished", lambda self, number: True)
    budget = Budget(work=10)
    plans = extended(ahead := look_ahead(budget, Ahead))
    budget.deadline = -math.inf
    assert len(ahead.take()) == len(plans)


def test_one_process_with_a_time_limit_does_not_take_up_earlier_plans():
    budget = Budget(work=10)
    assert extended(ahead := look_ahead(budget)) and ahead.is_in_use
    budget.deadline = time.time() + 600
    assert not ahead.is_in_use


def test_when_the_time_is_up_a_job_that_no_worker_has_finished_is_not_begun():
    budget = Budget(work=10)
    extended(ahead := look_ahead(budget))
    budget.deadline = -math.inf
    assert ahead.take() == [] and budget.evaluations == 0
