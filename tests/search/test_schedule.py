from collections import Counter

import numpy as np
import pytest
import sympy

from symgp import Prior
from symgp.engine.budget import Budget
from symgp.inference.appraisal import Candidate
from symgp.methods.settings import Settings
from symgp.search import tuning
from symgp.search.residuals import ResidualSummary
from symgp.search.schedule import Schedule
from symgp.search.strategies import EXPLORING, REFINING, Prospect, strategy_for
from symgp.search.task import Task
from symgp.semantics.dataset import Dataset
from symgp.taylor.reformulation import Reformulation
from tests.strategies import SYMBOLS, sample

x, y, z = SYMBOLS
DATA = sample(z * sympy.exp(x * y), rows=100)
MANY_ROWS = sample(z * sympy.exp(x * y), rows=300)
REDUCED = Reformulation.identity(DATA).with_variables([x * y], z)
FINALIST = x * y + z


def episodes(
    count=200, reduced=(), correlation=0.9, evaluations=1e9, prior=None, data=DATA, **best
):
    settings = Settings(prior=prior)
    task = Task(data, settings, settings.check_against(data))
    leader = Candidate((FINALIST,), **{"error": 1e-6, "size": 5, "complexity": 5} | best)
    residuals = ResidualSummary(leader, correlation, data.weights)
    schedule = Schedule(task, data, Reformulation.identity(data), [], np.random.default_rng(0))
    return [
        schedule.next(residuals, [FINALIST], reduced, Budget(evaluations)) for _ in range(count)
    ]


def share(episodes, condition):
    return np.mean([bool(condition(episode)) for episode in episodes])


def test_even_a_short_search_gives_each_strategy_its_share():
    counts = Counter(strategy_for(number, Prospect.CLOSE) for number in range(2, 102))
    assert counts.keys() == EXPLORING.keys()
    assert max(abs(counts[strategy] - wanted) for strategy, wanted in EXPLORING.items()) <= 2


@pytest.mark.parametrize(
    ("prospect", "wanted"), [(Prospect.CLOSE, 0), (Prospect.STRUCTURED, 26), (Prospect.NOISY, 65)]
)
def test_rough_fits_are_refined_the_more_the_more_they_look_like_noise(prospect, wanted):
    refined = sum(strategy_for(number, prospect) == REFINING for number in range(2, 102))
    assert refined == pytest.approx(wanted, abs=2)


def test_a_hint_gets_the_first_episode_and_most_others_but_never_all():
    planned = episodes(reduced=[REDUCED])
    assert [len(episode.problem.variables) for episode in planned[:2]] == [1, 3]
    assert 0.6 < share(planned, lambda e: len(e.problem.variables) == 1) < 0.72
    assert len({e.problem.variables for e in planned}) > 2  # Some are regrouped.


def test_episodes_start_afresh_from_the_finalists_and_from_parts_of_them():
    planned = episodes()
    assert share(planned, lambda e: not e.founders) > 0.5
    assert share(planned, lambda e: e.founders == (FINALIST,)) > 0.05
    assert share(planned, lambda e: e.founders and len(e.founders[0].free_symbols) < 3) > 0.1


def test_some_episodes_seek_the_inside_of_an_outer_function():
    peeled = share(episodes(), lambda e: not e.problem.template.is_Symbol)
    assert peeled == pytest.approx(0.3, abs=0.03)


def test_noise_calls_for_many_rows_and_room_to_grow():
    assert {episode.rows for episode in episodes()} == {tuning.FEW_ROWS}
    noisy = episodes(correlation=0.0, error=0.01, complexity=30)
    assert share(noisy, lambda e: e.rows > tuning.FEW_ROWS) > 0.8
    assert share(noisy, lambda e: e.ceiling > 30 and e.founders == (FINALIST,)) > 0.6


def test_some_episodes_on_clean_data_are_long_and_grow_a_large_formula_from_nothing():
    growing = [episode for episode in episodes(12, data=MANY_ROWS) if episode.grows]
    assert [episode.number for episode in growing] == [5, 10]
    for episode in growing:
        assert not episode.founders and episode.rows > tuning.FEW_ROWS
        assert episode.ceiling > max(tuning.CEILINGS)
        assert episode.limits.max_evaluations > tuning.MOST_EVALUATIONS


def test_growing_comes_sooner_in_many_columns_unless_their_parts_nearly_fit():
    table = np.random.default_rng(0).uniform(1, 3, (6, 300))
    data = Dataset.of(["x", "y", "z", "u", "v", "w"], table, table.prod(axis=0))
    for error, numbers in ((1e-2, [2, 4, 6]), (1e-9, [5])):
        assert [e.number for e in episodes(6, data=data, error=error) if e.grows] == numbers


@pytest.mark.parametrize(
    "case",
    [
        {"data": DATA},
        {"data": MANY_ROWS.with_target(MANY_ROWS.target.round(3))},
        {"correlation": 0.0},
        {"fits_digits": True},
    ],
    ids=["few rows", "rounded", "noisy", "solved"],
)
def test_nothing_is_grown_where_a_large_formula_would_only_be_patches(case):
    assert not any(episode.grows for episode in episodes(12, **{"data": MANY_ROWS} | case))


def test_after_a_fit_to_the_last_digit_only_simpler_formulas_are_bred():
    assert {episode.ceiling for episode in episodes(fits_digits=True)} == {5}


def test_guesses_join_the_founders():
    assert episodes(1, prior=Prior(guesses=["sin(x)"]))[0].founders == (FINALIST, sympy.sin(x))


def test_episodes_lengthen_up_to_a_limit_and_keep_to_what_is_left():
    lengths = [episode.limits.max_evaluations for episode in episodes()]
    assert lengths == sorted(lengths)
    assert (lengths[0], lengths[-1]) == (tuning.FIRST_EVALUATIONS, tuning.MOST_EVALUATIONS)
    assert episodes(1, evaluations=7)[0].limits.max_evaluations == 7
