import json

import pytest
import sympy
from flint import arb
from hypothesis import given, settings
from hypothesis import strategies as st
from sympy import Interval, oo, pi

from symgp import antiderivative, parse, solve_ivp
from symgp.exact.equations import solving as equations
from symgp.exact.equations.problems import read_integrand, read_problem
from symgp.exact.equations.proof import is_refuted, proof_evidence, proved_interval
from symgp.exact.equations.regularity import regular_interval
from symgp.exact.equations.solving import _EquationSolver
from symgp.exact.equations.trajectory import solution_samples, taylor_coefficients

x = sympy.Symbol("x")


@pytest.mark.parametrize(
    ("problem", "answer", "interval", "source"),
    [
        ("dy/dx = y*(1 - y); y(0) = 0.1", "1/(1 + 9*exp(-x))", (-oo, oo), "series"),
        ("y(x)*y'(x) = -x, y(0) = -2", "-sqrt(4 - x^2)", (-2, 2), "series"),
        ("y' = exp(-y), y(0) = 1", "log(x + E)", (-sympy.E, oo), "search"),
    ],
)
def test_solves_and_names_the_interval(problem, answer, interval, source):
    found = solve_ivp(problem, max_time=120)
    assert (found.expression, found.source) == (parse(answer), source)
    assert found.interval == Interval.open(*interval)
    assert json.loads(json.dumps(found.as_dict()))["evidence"]["level"] == "proved"


@pytest.mark.parametrize(
    ("problem", "formula", "interval"),
    [
        ("y' = 1 + y^2, y(3) = tan(3)", "tan(x)", Interval.open(pi / 2, 3 * pi / 2)),
        ("y' = abs(x), y(1) = 1/2", "x^2/2", Interval.open(0, oo)),
        ("x*y' = y, y(-1) = 1", "-x", Interval.open(-oo, 0)),
        ("y' = 2*sqrt(y), y(0) = 1", "(x + 1)^2", Interval.open(-1, oo)),
        ("y' = 2*sqrt(y), y(0) = 1", "(x - 1)^2", None),
        ("y' = sqrt(y)^2 - 2, y(0) = 1", "2 - exp(x)", Interval.open(-oo, sympy.log(2))),
        ("y' = x*y/x, y(1) = e", "exp(x)", Interval.open(0, oo)),
        ("y' = e^y, y(0) = 0", "-log(1 - x)", Interval.open(-oo, 1)),
        ("de/dx = e, e(0) = 1", "exp(x)", Interval(-oo, oo)),
        ("y' = y, y(0) = 1", "2*exp(x)", None),
        ("y' = sqrt(2 + 2*cos(x)), y(0) = 0", "4*sin(x/2)", Interval.open(-pi, pi)),
        ("y' = sqrt(2 + 2*cos(x)), y(0) = 0", "-4*sin(x/2)", None),
        ("y' = y, y(0) = 1", "exp(x) + x^2/10^60", None),
        ("y'' = -y, y(0) = 0, y'(0) = 1", "-sin(x)", None),
    ],
)
def test_a_proof_minds_poles_branches_and_initial_values(problem, formula, interval):
    assert proved_interval(read_problem(problem, []), parse(formula)) == interval


@pytest.mark.parametrize(
    ("problem", "formula", "refuted"),
    [
        ("y' = y + exp(-1000/(x^2 + 1)), y(0) = 1", "exp(x)", True),
        ("y' = y + exp(-2000), y(0) = 1.5", "1.5*exp(x)", True),
        ("y' = y, y(0) = 1 + exp(-1000)", "exp(x)", True),
        ("y' = cos(2*x) + exp(-1000), y(0) = 0", "sin(x)*cos(x)", True),
        ("y' = cos(2*x), y(0) = 0", "sin(x)*cos(x)", False),
        ("y' = pi*y, y(0) = 1", "exp(3.141592653589793*x)", False),
    ],
)
def test_a_residual_too_small_for_the_samples_still_refutes(problem, formula, refuted):
    formula = sympy.sympify(formula).xreplace({sympy.Symbol("x"): x})
    assert is_refuted(read_problem(problem, []), formula, [arb(0.25)]) == refuted


@pytest.mark.parametrize(
    "problem",
    [
        read_problem("y' = y + exp(-1000/(x^2 + 1))", ["y(0) = 1"]),
        read_integrand("exp(x) + exp(-1000/(x^2 + 1))", None, None),
    ],
)
def test_a_refuted_formula_is_not_offered_although_the_samples_agree(problem):
    solver = _EquationSolver(problem)
    assert solver.agreement(sympy.exp(x)) > 30
    assert not list(solver.solutions([sympy.exp(x)], "series"))


@settings(max_examples=15, deadline=None)
@given(st.lists(st.fractions(-9, 9, max_denominator=50).filter(bool), min_size=1, max_size=3))
def test_an_interval_reaches_the_nearest_zeros_and_holds_none(zeros):
    guard = sympy.expand(sympy.prod(x - sympy.Rational(z) for z in zeros))
    low = max((sympy.Rational(z) for z in zeros if z < 0), default=-oo)
    high = min((sympy.Rational(z) for z in zeros if z > 0), default=oo)
    assert regular_interval([guard], x, sympy.S.Zero) == Interval.open(low, high)


def test_what_cancels_in_an_integrand_still_limits_the_proof():
    problem = read_integrand("e^log(x)", None, None)
    assert proved_interval(problem, x**2 / 2) == Interval.open(0, oo)


def test_an_end_is_not_rounded_outwards_in_print():
    end = sympy.Rational("1234567.999999999999")
    assert proof_evidence(Interval.open(-oo, end), x).domain == f"x < {end}"


def test_a_zero_without_a_name_is_approached_from_inside():
    interval = regular_interval([sympy.cos(x) - x], x, sympy.S.Zero)
    assert 0.738 < interval.end < 0.7390851


def test_the_series_and_the_values_are_those_of_the_solution():
    problem = read_problem("y'' = -y'^2", ["y(0) = 0", "y'(0) = 1"])
    assert [str(c) for c in taylor_coefficients(problem, 5)] == ["0", "1", "-1/2", "1/3", "-1/4"]
    samples = solution_samples(problem)
    assert len(samples) > 100 and all(arb(v) > -1 for v in samples.columns[x])
    assert samples.agreement(sympy.log(1 + x)) > 35
    assert samples.agreement(sympy.log(1 + x) + x / 10**30) is None


def test_what_is_not_proved_is_a_conjecture(monkeypatch):
    monkeypatch.setattr(equations, "proved_interval", lambda *_: None)
    solver = equations._EquationSolver(read_problem("y' = y", ["y(0) = 1"]))
    (found,) = solver.solutions([sympy.cosh(x), sympy.exp(x)], "series")
    assert (found.expression, found.evidence.level, found.interval) == (sympy.exp(x), "exact", None)
    assert "Tested    x >= -" in str(found) and "Conjecture" in found.latex()


def test_an_antiderivative_is_in_the_users_symbol():
    t = sympy.Symbol("t", positive=True)
    found = antiderivative(sympy.log(t), t, max_time=120)
    assert sympy.expand(found.expression) == t * sympy.log(t) - t
    assert found.evidence.domain == "t > 0"


def test_finds_nothing_where_there_is_no_closed_form():
    for problem in (
        read_problem("y' = x + y^3", ["y(0) = 0"]),
        read_integrand("exp(cos(x))", None, None),
    ):
        solver = equations._EquationSolver(problem)
        proposals = [*solver.from_series(), *solver.from_values(max_evaluations=300), x**2 / 2]
        assert not list(solver.solutions(proposals, "search"))


@pytest.mark.parametrize(
    ("problem", "message"),
    [
        ("y' = y", "initial conditions"),
        ("y'' = y, y(0) = 1", r"needs exactly these values: y\(0\), y'\(0\)"),
        ("y'' = y, y(0) = 1, y'(1) = 0", "one point"),
        ("y' = k*x*y, y(0) = 1", "numbers in place of k"),
        ("y' = k*y, y(0) = 1", "a number in place of k"),
        ("y' = exp(log(y)), y(0) = -1", "not real"),
        ("y'^2 = y, y(0) = 1", "linear in y'"),
        ("y = x, y(0) = 0", "no derivative"),
        ("y' = sqrt(y), y(0) = 0", "singular"),
        ("y' = gamma(y), y(0) = 1", "elementary"),
        ("y' = __import__(os), y(0) = 1", "unknown function"),
    ],
)
def test_says_what_is_wrong_with_a_problem(problem, message):
    with pytest.raises(ValueError, match=message):
        solve_ivp(problem, max_time=120)
