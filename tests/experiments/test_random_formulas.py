import numpy as np
import pytest
import sympy

from symgp.experiments.large_formulas import assembled_problem
from symgp.experiments.numerics import count_nodes, evaluate
from symgp.experiments.random_formulas import random_problem, random_problems


@pytest.fixture(scope="module")
def problems():
    return random_problems(seed=1, count=5)


def test_a_problem_depends_on_its_seed_and_index_alone(problems):
    assert random_problem(1, 3) == problems[3]
    assert random_problem(2, 3).formula != problems[3].formula
    assert len({problem.formula for problem in problems}) == len(problems)


def test_formulas_have_the_stated_shape(problems):
    for problem in problems:
        assert 12 <= count_nodes(problem.formula) <= 22
        assert 2 <= len(problem.variables) <= 5
        for number in problem.formula.atoms(sympy.Number):
            assert sympy.Rational(f"{float(number):.2g}") == number


def test_formulas_are_finite_and_every_variable_matters(problems):
    rng = np.random.default_rng(0)
    for problem in problems:
        X = np.column_stack([v.at(rng.random(2000), rng) for v in problem.variables])
        y = evaluate(problem.formula, X)
        assert np.isfinite(y).all()
        for column in range(X.shape[1]):
            shuffled = X.copy()
            shuffled[:, column] = rng.permutation(X[:, column])
            assert np.std(evaluate(problem.formula, shuffled) - y) > 0.01 * np.std(y)


@pytest.mark.parametrize(("index", "head"), [(0, sympy.Add), (1, sympy.Mul), (2, sympy.Add)])
def test_assembled_formulas_take_each_layout_in_turn(index, head):
    problem = assembled_problem(1, index)
    assert isinstance(problem.formula, head)
    assert len(problem.formula.free_symbols) == len(problem.variables) >= 4
    assert np.isfinite(problem.sample(0)[1]).all()
