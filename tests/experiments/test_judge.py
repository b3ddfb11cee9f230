import mpmath
import pytest
import sympy

from symgp.experiments.judge import judge
from symgp.experiments.problems import Problem, Variable, read_formula


def verdict(truth, answer, ranges="x0:1:5 x1:1:5"):
    variables = tuple(map(Variable.from_text, ranges.split()))
    return judge(Problem("p", read_formula(truth, [v.name for v in variables]), variables), answer)


@pytest.mark.parametrize(
    ("truth", "answer"),
    [
        ("x0/(2*pi*x1)", "x0/x1/pi/2"),
        ("x0/sqrt(1 - x0**2/(x1 + 9)**2)", "x0*(x1 + 9)/sqrt((x1 + 9)**2 - x0**2)"),
        ("0.3*x0 + x1/2", "3*x0/10 + 0.5*x1"),
        ("sin(x0)*cos(x0)*x1", "x1*sin(2*x0)/2"),
        ("tanh(x0/x1)", "sinh(x0/x1)/cosh(x0/x1)"),
    ],
)
def test_an_equal_formula_passes_every_rule(truth, answer):
    found = verdict(truth, answer)
    assert (found.form, found.exact, found.srbench) == (True, True, True)


@pytest.mark.parametrize(
    ("truth", "answer"),
    [
        ("x0/3 + x1", "0.3333333333333333*x0 + x1"),
        ("pi*x0*x1", "3.141592653589793*x0*x1"),
        ("pi*x0*x1", "355*x0*x1/113"),
        ("2.6*cos(1.7*x0 + 3.5) + x1**2", "-2.58*cos(1.71*x0 + 0.35) + 1.01*x1**2"),
        ("1.05*x0 + x1", "x0 + x1"),
        ("tanh(x0/3)*asin(x1/9)", "tanh(0.33*x0)*asin(0.11*x1)"),
        ("x0*x1", "0.99*x0*x1 + 0.2"),
        ("x0*x1", "x0*(x1 + 0.01)"),
        ("x0/(2*(x1 + 1))", "0.5000001*x0/(x1 + 1.0000007)"),
        ("x0*x1", "x0*x1 + 1e-7*sin(x0)"),
        ("x0**0.426*x1", "x0**0.43*x1"),
        ("x0**2*x1", "x0**2.0000001*x1"),
        ("6.626e-34*x0/x1", "6.6e-34*x0/x1 + 1e-40"),
        ("exp(-x0/2)*x1", "0.606**x0*x1"),
        ("log(Abs(x0 - 9))*x1", "1.01*log(Abs(x0 - 9.02))*x1"),
    ],
)
def test_other_values_of_constants_keep_the_form_but_are_not_exact(truth, answer):
    found = verdict(truth, answer)
    assert (found.form, found.exact) == (True, False), found.reason


@pytest.mark.parametrize(
    ("truth", "answer", "reason"),
    [
        ("x0*x1", "x0*x1 + 0.05*sin(x0)", "removed a term"),
        ("x0*x1", "x0*x1*exp(0.01*x0)", "removed a term"),
        ("x0*x1", "x0*x1 + 0.3*sin(x0)**2 + 0.2*cos(2*x0)", ""),
        ("x0*x1", "20*x1*sin(x0/20)", ""),
        ("x0**2*x1", "x0**1.98*x1", "rounded an exponent"),
        ("sqrt(x0)*x1", "x0**0.51*x1", "rounded an exponent"),
        ("x0*x1", "1.3*x0*x1", "20%"),
        ("x0*x1", "7", "20%"),
        ("x0 + 100", "103.0", "differs"),
        ("x1*sin(x0/9)", "x1*(x0/9 - x0**3/4374 + x0**5/7085880)", "differs"),
        ("x0 + x1", "x1 + 5.5 - Abs(x0 - 5.5)", "differs"),  # right inside the range only
        ("x0 + x1", "x0 + x1 + 1e-12*(sin(x0) + sin(2*x0) + sin(3*x0) + sin(4*x1))", "too large"),
        ("x0*x1", "x0*sqrt(-x1)", "20%"),
        (
            "x1 + x0/99",
            "x1*tanh(2 + sqrt(cos(sin(tanh(tanh(sqrt(1 + tanh(1.1*x0))))))))",
            "differs",
        ),
        ("x0*x1", "x0*x7", "unreadable"),
        ("x0*x1", "__import__('os')", "unreadable"),
    ],
)
def test_another_form_fails(truth, answer, reason):
    found = verdict(truth, answer)
    assert (found.form, found.exact) == (False, False)
    assert reason in found.reason


@pytest.mark.parametrize(
    ("truth", "answer", "passes"),
    [
        ("x0*x1", "x0*x1 + 7", True),
        ("x0*x1", "3.7*x0*x1", True),
        ("x0*x1", "1.00002*x0*x1 + 0.00003*sin(x0)", True),
        ("sin(pi*x0) + x1/3", "sin(3.1416*x0) + 0.3333*x1", True),
        ("x0*x1", "2*x0*x1 + 7", False),
        ("x0*x1", "x0*x1 + 0.002*x0", False),
        ("sin(1.7*x0)*x1", "sin(1.702*x0)*x1", False),
        ("x0*x1", "0", False),
        ("1e-9*x0*x1", "1e-9*x0", False),
        ("x0*x1", "x0/(0.00001*x1)", False),
    ],
)
def test_srbench_allows_an_offset_or_a_factor(truth, answer, passes):
    assert verdict(truth, answer).srbench == passes


def test_wide_ranges_and_cancellation_do_not_fail_a_true_form():
    ranges = "x0:1e-12:1e-3:log x1:1e20:1e24:log:pm"
    assert verdict("x1/(exp(3*x0) - 1)", "1.001*x1/(exp(3.001*x0) - 1)", ranges).form
    assert not verdict("x1/(exp(3*x0) - 1)", "x1/(3*x0)", ranges).form


def test_an_expression_is_judged_as_printed_and_leaves_mpmath_alone():
    x0, x1 = sympy.symbols("x0 x1")
    assert verdict("0.3*x0*x1", 0.3 * x0 * x1).exact
    assert not verdict("0.3*x0*x1", (0.1 + 0.2) * x0 * x1).exact
    assert mpmath.mp.dps == 15
