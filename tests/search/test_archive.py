import math

import numpy as np
import sympy
from hypothesis import given
from hypothesis import strategies as st

from symgp.search import tuning
from symgp.search.evolution.archive import Archive, Elite, TradeOffSelection


def elite(error, complexity, skeleton=0, visits=0):
    return Elite((sympy.S.One,), error, int(complexity), None, complexity, skeleton, visits)


def archive_of(*elites):
    archive = Archive()
    for each in elites:
        archive.offer(each)
    return archive


ELITES = st.lists(
    st.builds(elite, st.floats(1e-12, 1), st.integers(1, 6), st.integers(0, 12)), min_size=1
)


@given(ELITES)
def test_the_record_is_the_lowest_error_at_or_below_each_complexity(elites):
    archive = archive_of(*elites)
    for complexity in range(8):
        lowest = min((e.error for e in elites if e.complexity <= complexity), default=math.inf)
        kept = [e.error for e in archive.elites() if e.complexity <= complexity]
        assert archive.record(complexity) == min(kept, default=math.inf)
        assert lowest <= archive.record(complexity) <= lowest * (1 + 2 * tuning.SAME_ERROR)


def test_a_skeleton_keeps_only_its_best_fit():
    best = elite(0.1, 5)
    assert archive_of(elite(0.3, 5), best, elite(0.2, 5)).elites() == [best]


def test_a_level_keeps_its_best_few_skeletons_however_good_other_levels_are():
    level = [elite(0.1 * (n + 1), 5, skeleton=n) for n in range(tuning.NICHES + 3)]
    simpler = elite(1e-9, 2)
    kept = archive_of(simpler, *reversed(level)).elites()
    assert set(kept) == {simpler, *level[: tuning.NICHES]}


def test_another_spelling_of_one_function_takes_no_niche():
    first = elite(0.25, 5, skeleton=1)
    assert archive_of(first, elite(0.25 * (1 + 1e-6), 5, skeleton=2)).elites() == [first]


def test_only_a_real_gain_makes_an_elite_unvisited_again():
    assert archive_of(elite(0.5, 5, visits=9), elite(0.49, 5)).elites()[0].visits == 9
    assert archive_of(elite(0.5, 5, visits=9), elite(0.05, 5)).elites()[0].visits == 0


def test_runners_up_are_shortlisted_only_where_there_may_be_noise():
    for error, expected in ((1e-2, 2), (1e-14, 1)):
        archive = archive_of(elite(error, 5, skeleton=1), elite(1.1 * error, 5, skeleton=2))
        assert len(archive.shortlist(rows=50)) == expected


def test_parents_keep_below_the_ceiling_however_well_larger_formulas_fit():
    small, large = elite(0.5, 4), elite(1e-20, 30)
    chosen = TradeOffSelection(ceiling=16)([small, large], 200, np.random.default_rng(0))
    assert set(chosen) == {small}


def test_the_best_is_chosen_first_and_visits_give_the_others_a_turn():
    best, other = elite(0.01, 1), elite(0.1, 1, skeleton=1)
    selection, rng = TradeOffSelection(ceiling=16, skew=0.0), np.random.default_rng(0)
    chosen = [selection([other, best], 1, rng)[0] for _ in range(40)]
    assert chosen[0] is best and 0 < chosen.count(other) < chosen.count(best)
    assert best.visits == chosen.count(best)
