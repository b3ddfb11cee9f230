import pickle

import numpy as np
import pytest
import sympy
from hypothesis import assume, given, settings

from symgp import SymbolicRegressor
from symgp.algebra.language import Language, Limits
from symgp.algebra.parsing import parse
from symgp.algebra.primitives import resolve_primitives
from symgp.fitting.fitter import fit_constants
from symgp.search.exactness import make_exact, shorten
from symgp.semantics.dataset import Dataset
from symgp.semantics.values import evaluate
from tests.strategies import SYMBOLS, build, recipes

x, y, z = SYMBOLS


def dataset(truth, rows=200, digits=None, noise=0.0, seed=0, columns=None):
    rng = np.random.default_rng(seed)
    columns = rng.uniform(1, 5, (3, rows)) if columns is None else np.array([columns] * 3)
    target = evaluate(parse(truth) if isinstance(truth, str) else truth, "xyz", columns)
    if noise:
        target += noise * target.std() * rng.normal(size=len(target))
    if digits:
        target = np.array([float(f"{value:.{digits}g}") for value in target])
    return Dataset.of("xyz", columns, target)


def finished(found, data, primitives=None, max_size=80, **declared):
    language = Language(SYMBOLS, resolve_primitives(primitives), Limits(max_size))
    found = language.builder.canonical(parse(found)).expr if isinstance(found, str) else found
    return make_exact(found, data, language, **declared)


def loss(expr, data):
    return np.mean(((evaluate(expr, "xyz", data.columns) - data.target) / data.spread) ** 2)


def closed_forms(expr):
    """The fractions and irrational numbers, other than exponents."""
    exponents = {power.exp for power in expr.atoms(sympy.Pow)}
    numbers = (part for part in sympy.preorder_traversal(expr) if part.is_number)
    return [n for n in numbers if not (n.is_Float or n.is_Integer or n in exponents)]


@pytest.mark.parametrize(
    ("found", "truth"),
    [
        ("0.1591/x", "1/(2*pi*x)"),
        ("0.33*x**3 - 0.28*x", "x**3/3 - 2*x/7"),
        ("10000.1 + 0.0011*x", "10000 + x/1000"),
        ("0.31*z/sqrt(0.0961 - 0.0961*x**2/(y + 5.01)**2)", "z/sqrt(1 - x**2/(y + 5)**2)"),
        ("2.1*x**1.4999999997 + 3e-17*y + 1e-16*sin(1.3*z)", "2*x**(3/2)"),
        ("sin(x + 1.5707963268)", "cos(x)"),
        ("cos(2.6*x - 2.783185307)", "cos(13*x/5 + 7/2)"),
        ("0.6065*exp(-0.5*x**2 + x)", "exp(-(x - 1)**2/2)"),
        ("0.062*exp(-1.25*x**2 + 4.25*x)", "23*exp(-5*(x - 17/10)**2/4)/10"),
        ("log(1.5*x + 1) + 0.693", "log(3*x + 2)"),
        ("2.3*log(x + 3.01) + 1.27", "23*log(7*x/5 + 21/5)/10 + 1/2"),
        ("-1.01*sin(y + log(x) + 2.62)", "cos(y + log(11*x/5) + 17/5)"),
        ("0.7071*sqrt(x + 4.2*y)", "sqrt(x/2 + 21*y/10)"),
        ("7.6*exp(0.3*x)", "23*exp(3*x/10 + 6/5)/10"),
        ("0.6*sin(x) + 0.8*cos(x)", "3*sin(x)/5 + 4*cos(x)/5"),
        ("1.5*sin(x + 1.16)", "3*sin(x)/5 + 7*cos(x)/5"),
        ("-1.3*sin(1.3*x) - 2.3*cos(1.3001*x)", "27*sin(13*x/10 + 21/5)/10"),
        ("(2.1*x + 3.1)/(1.1*x + 0.9) + 1.1", "3 + 1/(x + 1)"),
        ("1.3*y*(2.1*x + 0.1*z) + 0.3*x*y", "y*(3*x + z/7)"),
        ("0.5 - 0.49*cos(2.01*x)", "sin(x)**2"),
        ("1e8*y*sin(1e-8*x)", "x*y"),
        ("3.1", "pi"),
        ("1.1e-10*7.79e-12**(-0.0262*x - 0.892)", "89*exp(67*x/100)/100"),
        ("1.1*1.06**x", "(21/20)**x"),
        ("sqrt((x - 3)**2)*sin(1.01*sqrt((x - 3)**2))", "(x - 3)*sin(x - 3)"),
        ("1.1*sqrt((x - 3)**2)", "sqrt((x - 3)**2)"),
    ],
)
def test_clean_data_gives_the_exact_formula(found, truth):
    assert finished(found, dataset(truth)) == parse(truth)


@pytest.mark.parametrize(
    "truth",
    [
        "0.1591/x",
        "1.0004*x - y",
        "3.39*x**3 + 1.7*x",
        *(f"6.62607015e{k}*x" for k in (-234, -34, 166)),
    ],
)
def test_longer_decimals_stay_short_floats(truth):
    expr = parse(truth)
    found = expr.xreplace({number: number * 1.001 for number in expr.atoms(sympy.Float)})
    assert finished(found, dataset(truth)) == expr


def test_small_rows_decide_a_small_term():
    data = dataset("3**x + 1", columns=np.arange(61.0))
    assert finished("1.0000001*exp(1.09861228866*x) + 4e11", data) == 3**x + 1


def test_rows_that_underflow_do_no_harm():
    data = dataset("exp(-x**2/2)/sqrt(2*pi)", columns=np.linspace(0, 45, 300))
    assert finished("0.4*exp(-0.5001*x**2)", data) == parse("exp(-x**2/2)/sqrt(2*pi)")


def test_whole_numbers_have_no_high_frequencies():
    data = dataset("2*cos(pi*x) + x", columns=np.arange(20.0))
    assert finished("2.1*cos(9.42477*x) + 1.1*x", data, integer=[x]) == 2 * (-1) ** x + x


def test_constants_without_a_form_are_still_tied():
    a = 0.7123456789876543
    result = finished("0.7*x*y/z - 0.71*x/y", dataset(a * x * (y / z - 1 / y)))
    assert result.as_coeff_Mul() == (pytest.approx(a, rel=2e-15), x * (y / z - 1 / y))
    result = finished("1.1*x**2 + 1.4*x + 0.5", dataset((x + a) ** 2))
    assert result.exp == 2
    assert float(result.base - x) == pytest.approx(a, rel=1e-14)


def test_typed_digits_support_only_so_much():
    assert finished("0.08/x", dataset("1/(4*pi*x)", digits=7)) == 1 / (4 * sympy.pi * x)
    rough = finished("0.08/x", dataset("1/(4*pi*x)", digits=3))
    assert float(rough * x) == pytest.approx(1 / (4 * np.pi), rel=1e-3)
    assert not closed_forms(rough)
    assert not finished("0.16/x", dataset("0.1591/x", digits=5)).has(sympy.pi)


def test_noise_leaves_simple_exponents_and_short_floats():
    data = dataset("2*pi*x**(3/2)/y", rows=500, noise=0.01)
    found = fit_constants(6.1 * x**1.49 * y**-1.01, data).expression
    result = finished(found, data)
    coefficient, rest = result.as_coeff_Mul()
    assert rest == x ** sympy.Rational(3, 2) / y
    assert float(coefficient) == round(float(coefficient), 3) == pytest.approx(6.283, abs=0.01)
    assert loss(result, data) <= 1.03 * loss(found, data)


def test_noise_keeps_an_exponent_that_is_clearly_not_simple():
    result = finished("x**1.45", dataset("x**1.47", noise=0.01))
    assert float(result.exp) == pytest.approx(1.47, abs=2e-3)


@pytest.mark.parametrize(("digits", "noise"), [(None, 0), (4, 0), (7, 0), (10, 0), (None, 0.01)])
def test_random_constants_get_no_closed_form(digits, noise):
    for seed in range(12):
        a, b, c, d = np.random.default_rng(seed).uniform(0.3, 3, 4).tolist()
        truth = a * sympy.sin(b * x + c) + sympy.log(d * y + z)
        assert not closed_forms(finished(truth, dataset(truth, 40, digits, noise, seed)))


def test_the_working_rows_do_not_limit_the_precision():
    data = dataset("2.34567*x + 0.76543*y", rows=20_000, noise=0.01)
    best = fit_constants(2.0 * x + 0.5 * y, data).expression
    assert loss(finished(best, data), data) <= loss(best, data) * (1 + 25 / len(data))


def test_the_language_limits_the_forms():
    data = dataset("sqrt(2)*x")
    assert finished("1.4*x", data) == sympy.sqrt(2) * x
    for limited in (finished("1.4*x", data, ["+", "*"]), finished("1.4*x", data, max_size=3)):
        assert limited.as_coeff_Mul() == (pytest.approx(2**0.5, rel=1e-15), x)


def test_a_formula_that_is_undefined_on_the_data_is_returned_as_it_is():
    found = 1.5 * sympy.log(x - 3.5)
    assert finished(found, dataset("x")) == found


def test_shorten_keeps_the_digits_that_the_loss_needs():
    data = dataset("x**2")
    found = fit_constants(1.5 * x + 0.5, data).expression
    short = shorten(found, data)
    assert all(float(n) == float(f"{float(n):.3g}") for n in short.atoms(sympy.Float))
    assert loss(short, data) <= 1.01 * loss(found, data)
    close = dataset("1.0004*x - y + 1e-9*sin(9*x)", columns=np.linspace(999, 1001, 50))
    assert shorten(1.00040000000001 * x - y, close) == 1.0004 * x - y


@settings(max_examples=60)
@given(recipes(("add", "mul", "div", "sqrt", "exp", "log", "sin")))
def test_the_loss_holds_for_any_formula(recipe):
    language = Language(SYMBOLS, resolve_primitives(), Limits())
    node = build(language.builder, recipe)
    data = dataset("x*sin(y) + z", noise=0.05)
    assume(language.allows(node) and np.all(abs(evaluate(node.expr, "xyz", data.columns)) < 1e6))
    found = fit_constants(1.1 * node.expr + 0.1, data).expression
    result = make_exact(found, data, language)
    assert loss(result, data) <= 1.1 * loss(found, data)
    assert language.allows(language.builder.intern(result))
    assert pickle.loads(pickle.dumps(result)) == result
    assert all(number._prec == 53 for number in result.atoms(sympy.Float))


@pytest.mark.parametrize("scale", [1e7, 1e36])
def test_a_redundant_scale_goes_however_far_it_has_drifted(scale):
    data = dataset(sympy.Max(0, 1.7 * x - 4.2), noise=0.01)
    found = scale * sympy.Max(0, 1.7 / scale * x - 4.2 / scale)
    floats = finished(found, data, ["+", "*", "max"]).atoms(sympy.Float)
    assert len(floats) == 2 and all(0.1 < abs(number) < 10 for number in floats)


def test_a_formula_whose_exact_form_is_undefined_on_a_row_still_gets_short_floats(monkeypatch):
    monkeypatch.setattr("symgp.search.choice.showing.make_exact", lambda *_: parse("1/x0"))
    column = np.linspace(0, 3, 40)
    target = 1.234567 * column + 0.01 * np.random.default_rng(0).normal(size=40)
    model = SymbolicRegressor(max_evaluations=50, random_state=0).fit(column[:, None], target)
    (slope,) = model.sympy().atoms(sympy.Float)
    assert float(slope) == round(float(slope), 4) == pytest.approx(1.2346, abs=0.01)
