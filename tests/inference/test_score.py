import numpy as np
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

from symgp.algebra.canonical import Builder
from symgp.algebra.parsing import parse
from symgp.algebra.shape_table import SHAPES
from symgp.inference.description_length import length_of_formula
from symgp.inference.form_prior import FormPrior
from symgp.inference.noise_models import Additive
from symgp.inference.occam_factor import length_of_constants
from symgp.semantics.dataset import Dataset
from symgp.semantics.fitted import Fitted
from symgp.semantics.values import evaluate

x = sympy.Symbol("x")
ROWS = np.linspace(0.5, 10, 80)
NOISE = 0.02 * np.random.default_rng(0).normal(size=len(ROWS))
LOCATED = [
    "1.3 + 2.2*exp(-0.41*(x - 4.3)^2)",
    "0.7 + 3.1/((x - 5.6)^2 + 1.4)",
    "0.4 + 2.6*exp(-0.37*x)",
    "2.3/(1 + 40.1*exp(-0.83*x))",
    "0.2*x + 1.7*sin(1.3*x + 0.4) + 0.6",
]
FROM_ZERO = ["2.1*x/(x + 1.7)", "1.4*x^0.63", "sin(x)", "2.7*x*exp(-0.4*x)"]


def fitted(expr, column=ROWS, noise=NOISE):
    target = evaluate(expr, ["x"], column[None]) + noise
    return Fitted.of(Builder().canonical(expr), Dataset.of(["x"], [column], target))


@np.errstate(all="ignore")
def length(expr, column=ROWS, noise=NOISE):
    return length_of_formula(fitted(expr, column, noise), FormPrior(1, SHAPES), Additive())


def form_length(text, shapes=SHAPES):
    return FormPrior(1, shapes).length_as_law(Builder().canonical(parse(text)))


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.sampled_from(LOCATED + FROM_ZERO), st.floats(-9, 9), st.floats(-9, 9))
def test_no_change_of_units_alters_the_score(text, x_decades, y_decades):
    law, x_unit, y_unit = parse(text), 10**x_decades, 10**y_decades
    rescaled = y_unit * law.subs(x, x / x_unit)
    assert length(rescaled, ROWS * x_unit, NOISE * y_unit) == pytest.approx(length(law), abs=1e-4)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.sampled_from(LOCATED), st.floats(20, 300))
def test_a_distant_origin_barely_alters_the_score(text, origin):
    law = parse(text)
    assert length(law.subs(x, x - origin), ROWS + origin) == pytest.approx(length(law), abs=0.5)


@np.errstate(all="ignore")
def test_each_constant_costs_a_digit_more_where_the_noise_is_a_tenth():
    law = parse(LOCATED[0])
    coarse, fine = (
        length_of_constants(fitted(law, noise=n), Additive()) for n in (NOISE, NOISE / 10)
    )
    assert fine - coarse == pytest.approx(4 * np.log(10), abs=0.05)


def test_terms_that_cancel_cost_more_than_the_same_curve_about_its_vertex():
    far = ROWS + 1000
    assert length(parse("0.1*(x - 1004.2)^2"), far) + 8 < length(
        sympy.expand(parse("0.1*(x - 1004.2)^2")), far
    )


def test_a_wave_that_is_faster_than_the_rows_pays_for_it():
    turn = 2 * np.pi / (ROWS[1] - ROWS[0])
    assert length(sympy.sin((1.3 + turn) * x + 0.4)) > length(sympy.sin(1.3 * x + 0.4)) + 15


@pytest.mark.parametrize(
    ("plausible", "implausible"),
    [
        ("exp(-x^2)", "exp(x^2)"),
        ("sin(x) + cos(x)", "sin(cos(x))"),
        ("x^-2.4", "x^-54.1"),
        ("(1 + (x - 2.5)^2)^3 + (x - 1.5)^3", "(1 + ((x - 2.5)^2 + x)^3)^3"),
        ("log(1 + exp(x))", "sin(1 + exp(x))"),
    ],
)
def test_an_implausible_form_costs_more_without_any_table(plausible, implausible):
    assert form_length(plausible, ()) + 1 < form_length(implausible, ())


def test_only_a_standard_shape_is_cheaper_for_the_table():
    assert form_length("exp(-(x - 2.5)^2)") + 3 < form_length("exp(-(x - 2.5)^2)", ())
    for text in ("exp((x - 2.5)^2)", "exp(-(x - 2.5)^3)", "exp(-(x - z)^2)"):
        assert form_length(text) == form_length(text, ())


def test_the_prices_of_the_shapes_are_chances_that_leave_room_for_other_formulas():
    assert 0.2 < sum(np.exp(-shape.nats) for shape in SHAPES) < 0.5


@pytest.mark.parametrize(
    ("text", "is_refused"),
    [
        ("sign(x - 5)", False),
        ("sign(x - 9.8)", True),
        ("sign(x - 5) - sign(x - 5.2)", True),
        ("x + max(0, x - 9.8)", True),
        ("x + max(0, x - 9)", False),
    ],
)
def test_no_step_or_kink_may_rest_on_a_row_or_two(text, is_refused):
    assert (length(parse(text)) == np.inf) == is_refused


def test_a_part_that_comes_again_costs_the_same_whatever_its_size():
    def saving(part, other):
        return form_length(f"sin({part})/log({other})") - form_length(f"sin({part})/log({part})")

    assert saving("x + exp(1/x)", "x + exp(x^2)") > 3
    assert saving("x", "y") == pytest.approx(0)


def test_a_power_of_a_number_plus_a_function_costs_more_than_its_symbols():
    assert form_length("(sqrt(x) - 3)^2", ()) > form_length("sqrt(x^2 + 3)", ()) + 1
    assert form_length("x^(1/3)", ()) > form_length("x^3", ())
