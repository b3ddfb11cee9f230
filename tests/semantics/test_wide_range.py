import math

import numpy as np
import pytest
import sympy

from symgp.algebra.parsing import parse
from symgp.semantics import wide_range
from symgp.semantics.values import evaluate
from symgp.semantics.wide_range import predictions

x = sympy.Symbol("x")


@pytest.mark.parametrize(
    ("formula", "point", "value"),
    [
        (parse("gamma(2*x + 1)/gamma(x + 1)^2"), 100, math.comb(200, 100)),
        (parse("150^x/factorial(x)"), 200, 150**200 / math.factorial(200)),
        (parse("x^100/gamma(x)"), 200, 200**100 / math.factorial(199)),
        (parse("exp(x)/(1 + exp(x))"), 800, 1),
        (parse("log(exp(-x) + exp(-2*x))"), 1000, -1000),
        (parse("10^300*exp(-x)"), 800, math.exp(300 * math.log(10) - 800)),
        (parse("cosh(x)^2 - sinh(x)^2"), 800, 1),
        (parse("x*erfc(x)*exp(x^2)"), 1e8, 1 / math.sqrt(math.pi)),
        (parse("besseli(1, x)/besseli(0, x)"), 1e6, 1 - 0.5e-6 - 0.125e-12),
        (parse("sqrt(x^2 + x^4)/x"), 1e-200, 1),
        (sympy.Piecewise((sympy.log(1 + sympy.exp(x)), x > 0), (0, True)), 1000, 1000),
        (7**6000 * x + 1, 0, 1),
    ],
    ids=range(12),
)
def test_a_part_may_leave_the_range_of_doubles(formula, point, value):
    columns, expected = np.array([[point]], float), pytest.approx(float(value), rel=1e-12, abs=0)
    assert evaluate(formula, ["x"], columns)[0] != expected
    assert predictions(formula, ["x"], columns)[0] == expected


@pytest.mark.parametrize(
    ("formula", "value"),
    [
        ("exp(x)", math.inf),
        ("exp(exp(exp(x)))", math.inf),
        ("sqrt(1 - exp(x))", math.nan),
        ("exp(x)/(x - 1000)", math.nan),
        ("sin(exp(exp(x)))", math.nan),
    ],
)
def test_what_is_infinite_or_undefined_stays_so(formula, value):
    np.testing.assert_equal(predictions(parse(formula), ["x"], np.array([[1000.0]])), [value])


@pytest.mark.parametrize(
    "formula", ["1e9*exp(-x^2)", "1/(1 + exp(x))", "sqrt(max(0, x))", "log(x)", "erfc(x) + 1/x"]
)
def test_harmless_tails_and_true_zeros_stay_in_doubles(formula, monkeypatch):
    monkeypatch.delattr(wide_range, "_unbounded_value")
    columns = np.linspace(-2000, 2000, 401)[None]
    expected = evaluate(parse(formula), ["x"], columns)
    np.testing.assert_array_equal(predictions(parse(formula), ["x"], columns), expected)


def test_only_a_block_of_rows_with_an_extreme_part_is_examined(monkeypatch):
    examined, examine = [], wide_range._within_range
    monkeypatch.setattr(wide_range, "_BLOCK_ROWS", 2)
    monkeypatch.setattr(
        wide_range, "_within_range", lambda *args: examined.append(args[1]) or examine(*args)
    )
    rows = np.array([1.0, 2, 3, 1000, 5])
    values = predictions(parse("log(1 + exp(x))"), ["x"], rows[None])
    assert values == pytest.approx(np.logaddexp(0, rows)) and len(set(examined)) == 1
