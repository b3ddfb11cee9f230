import math

import numpy as np
import pytest
import sympy

from symgp.engine.budget import Budget
from symgp.learners.cases import Cases
from symgp.learners.problem import TermProblem
from symgp.learners.term_evolution import Climb, TermEvolution, TermEvolver
from symgp.learners.term_moves import LocalSearch
from symgp.learners.term_screening import TermScreen
from symgp.methods.settings import Settings
from symgp.search.options import AutoOptions


def screen_of(log_odds):
    rng = np.random.default_rng(0)
    columns = rng.normal(size=(4, 1500))
    cases = Cases.of("abcd", columns, log_odds(*columns) > rng.logistic(size=1500), None, 2)
    budget = Budget()
    problem = TermProblem.of(cases, Settings(), budget)
    scorer = problem.scorer(problem.cases, budget)
    return TermScreen(scorer, TermEvolver(None, rng).screening_rows(scorer))


def test_screening_foretells_what_a_fit_saves():
    screen = screen_of(lambda a, b, c, d: 0.3 * a + 0.15 * b)
    scorer, empty = screen.scorer, screen.scorer.empty
    for merit, node in screen.ranked(empty, 0, [screen.columns]):
        saved = empty.length - scorer.fit([(0, node.expr)], empty).length
        assert merit == pytest.approx(saved, abs=1)


def test_screening_promises_nothing_on_noise():
    screen = screen_of(lambda a, b, c, d: 0 * a)
    merit, _ = next(screen.ranked(screen.scorer.empty, 0, [screen.columns, screen.bank]))
    assert merit < 0


def test_breeding_fits_nothing_and_scoring_makes_the_climb():
    screen, rng = screen_of(lambda a, b, c, d: 2 * a * b - c), np.random.default_rng(0)
    scorer, algorithm = screen.scorer, TermEvolution(screen, AutoOptions(), rng)
    population = algorithm.score(Climb(None, scorer.empty))
    assert [climb.parent for climb in algorithm.breed(population, rng)] == [scorer.empty] * 4
    assert scorer.budget.evaluations == 0
    children = algorithm.score(Climb(LocalSearch.select_stepwise, scorer.empty))
    a, b, c, _ = scorer.language.symbols
    assert set(algorithm.survive(population, children)[0].genotype.terms) == {a * b, c}


def test_a_term_pays_for_its_columns_its_floats_and_a_large_argument():
    scorer = screen_of(lambda a, b, c, d: a).scorer
    a = scorer.language.symbols[0]
    column, wave, slow, fast = (
        scorer.term(term).length for term in (a, *(sympy.sin(k * a) for k in (1, 1.1, 90.1)))
    )
    assert column == pytest.approx(math.log(4))
    assert column < wave < slow - 0.5 * math.log(1500) and slow < fast - 2
