from fractions import Fraction

import numpy as np
import pytest
import scipy.optimize
import sympy
from hypothesis import given
from hypothesis import strategies as st

from symgp.fitting.constraints import UNCONSTRAINED, Constraints, Tie
from symgp.fitting.least_squares import LinearisedFit, Stopping, minimise
from symgp.fitting.parameters import Parametric
from symgp.semantics.dataset import Dataset

x, a, b, c = sympy.symbols("x a b c")
ROWS = np.linspace(0.5, 4, 30)
THOROUGH = Stopping(max_steps=200, tolerance=1e-24)
seeds = st.integers(0, 2**32)


@np.errstate(all="ignore")
def fitted(linearise, starts, constraints=UNCONSTRAINED, stopping=THOROUGH):
    return minimise(LinearisedFit.at(linearise, np.atleast_2d(starts), constraints), stopping)


def formula(expr, target):
    return Parametric(expr, (a, b, c), Dataset.of(["x"], ROWS[None], target)).linearised


def linear(table, target):
    return lambda points: (target - points @ table, np.tile(table, (len(points), 1, 1)))


@given(seeds)
def test_a_bounded_linear_fit_matches_scipy(seed):
    rng = np.random.default_rng(seed)
    table, target = rng.normal(size=(4, 12)), rng.normal(size=12)
    table[1:] += table[0]
    lower, upper = -rng.uniform(0, 0.4, 4), rng.uniform(0, 0.4, 4)
    bounds = Constraints(bounds=dict(enumerate(zip(lower, upper, strict=True))))
    found = fitted(linear(table, target), rng.normal(size=4), bounds).points[0]
    wanted = scipy.optimize.lsq_linear(table.T, target, (lower, upper), method="bvls").x
    assert found == pytest.approx(wanted, abs=1e-6)
    assert (lower <= found).all() and (found <= upper).all()


def test_a_tie_is_the_same_as_writing_one_parameter_in_terms_of_another():
    target = 2 * np.exp(-0.7 * ROWS) + 0.3 * ROWS + 0.01 * np.sin(9 * ROWS)
    tie = Constraints(ties={2: Tie(1, Fraction(1, 2), 2)})
    tied = fitted(formula(a * sympy.exp(-b * x) + c * x, target), [1, 1, 1], tie).points[0]
    written = fitted(formula(a * sympy.exp(-b * x) + b**2 / 2 * x, target), [1, 1, 1]).points[0]
    assert tied == pytest.approx([*written[:2], written[1] ** 2 / 2], rel=1e-7)


def test_a_fixed_parameter_keeps_its_value_and_the_others_adjust():
    problem = formula(a * x**2 + b * x + c, ROWS**2)
    found = fitted(problem, [0, 0, 1], Constraints(frozenset({0}))).points[0]
    assert found == pytest.approx([0, *np.polyfit(ROWS, ROWS**2, 1)])


def test_it_resolves_what_normal_equations_cannot():
    table = np.vander(ROWS + 2000, 3).T
    found = fitted(linear(table, np.array([3, -2e3, 1e6]) @ table), [1, 1, 1]).points[0]
    assert np.linalg.cond(table / table[:, :1]) > 1e7
    assert found == pytest.approx([3, -2e3, 1e6], rel=1e-6)


def test_redundant_parameters_stay_near_their_start():
    found = fitted(formula(a * b * x + c, 6 * ROWS + 1), [2, 2, 0]).points[0]
    assert found == pytest.approx([6**0.5, 6**0.5, 1])


@given(seeds)
def test_points_descend_side_by_side_as_they_would_alone(seed):
    problem = formula(a * sympy.log(b * x + c), 2 * np.log(3 * ROWS + 1))
    starts, few = np.random.default_rng(seed).uniform(-1, 4, (4, 3)), Stopping(6, 1e-9)
    together = fitted(problem, starts, stopping=few)
    alone = [fitted(problem, start, stopping=few).points[0] for start in starts]
    assert together.points == pytest.approx(np.array(alone), rel=1e-6)
    assert (together.errors <= fitted(problem, starts, stopping=Stopping(0, 0)).errors).all()


def test_a_start_where_the_formula_is_undefined_stays():
    fit = fitted(formula(a * sympy.log(b * x + c), ROWS), [1, -1, 0])
    assert fit.points.tolist() == [[1, -1, 0]] and fit.errors[0] == np.inf


def test_a_fit_that_cannot_reach_its_goal_is_given_up():
    problem = formula(a * sympy.exp(b * x) + c, ROWS + np.sin(3 * ROWS))
    hopeless = fitted(problem, [1, 0.1, 0], stopping=THOROUGH._replace(goal=1e-6))
    assert hopeless.errors[0] > fitted(problem, [1, 0.1, 0]).errors[0] * (1 + 1e-6)


def test_no_step_is_taken_after_the_deadline():
    late = THOROUGH._replace(is_late=lambda: True)
    assert fitted(formula(a * x + b + c, ROWS), [3, 3, 3], stopping=late).points[0, 0] == 3
