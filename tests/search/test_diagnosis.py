import numpy as np
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special

from symgp import AutoOptions, Prior, SymbolicRegressor
from symgp.algebra.interning import InternTable
from symgp.inference.noise_models import Additive
from symgp.inputs.precision import Precision
from symgp.search.diagnosis import imitation
from symgp.search.diagnosis.computed import looks_computed
from symgp.search.diagnosis.structure import structure_p_value
from symgp.search.diagnosis.validation import left_out_in_turn, left_out_together
from symgp.semantics.dataset import Dataset
from symgp.semantics.fitted import Fitted
from symgp.semantics.values import evaluate


def fitted_of(formula, columns, target):
    columns = np.atleast_2d(columns)
    data = Dataset.of(list("xyz")[: len(columns)], columns, target)
    return Fitted.of(InternTable().intern(sympy.sympify(formula)), data)


def typed(values, digits):
    return np.array([float(f"{value:.{digits}g}") for value in values])


@np.errstate(all="ignore")
def doubt(formula, x, target=None, digits=17):
    if target is None:
        target = evaluate(sympy.sympify(formula), ["x"], x[None])
    fitted = fitted_of(formula, x, typed(target, digits))
    return imitation.doubt(fitted, Precision.of(fitted.data))


@pytest.mark.parametrize("rows", [8, 200])
@pytest.mark.parametrize("digits", [5, 17])
@pytest.mark.parametrize(
    "law",
    [
        "3*x",
        "1.37712*x - 0.71934",
        "0.7312*x**2 - 1.234*x + 2.871",
        "4.113*x/(1.532 + x)",
        "3.028*x**1.529",
        "3.7213*exp(-0.6137*x)",
        "1.712*sin(2.113*x + 0.41)",
        "1/(2*pi*x)",
    ],
)
def test_laws_are_not_doubted_even_if_they_are_series_themselves(law, rows, digits):
    assert not doubt(law, np.random.default_rng(0).uniform(0.5, 5, rows), digits=digits)


@pytest.mark.parametrize(("degree", "digits"), [(1, 5), (2, 8), (5, 17)])
def test_a_polynomial_on_a_narrow_range_is_doubted(degree, digits):
    x = np.linspace(1, 1.01, 50)
    coefficients = np.polyfit(x - 1, special.erf(x), degree)
    formula = sum(c * (sympy.Symbol("x") - 1) ** k for k, c in enumerate(coefficients[::-1]))
    assert doubt(formula, x, special.erf(x), digits)


def test_an_approximation_with_exact_constants_is_doubted():
    x = np.linspace(0.001, 0.1, 200)
    assert doubt("(x**2/8 - 1)**2", x, special.j0(x), 8) == imitation.GENERIC


@pytest.mark.parametrize("formula", ["1e9*sin(1e-9*x)", "10**9*sin(x/10**9)", "x*tanh(90*x)"])
def test_a_function_that_the_rows_do_not_show_is_doubted(formula):
    x = np.random.default_rng(0).uniform(1, 5, 100)
    assert doubt(formula, x, x)
    assert doubt(f"exp(x)*{formula}", x, x * np.exp(x)) == imitation.UNDETERMINED


def test_floats_that_fade_evenly_into_the_rounding_are_doubted():
    # Each term of this series in the nome is about a hundredth of the one before.
    x, nome = np.linspace(0, 6, 80), 0.004
    terms = [f"{nome**n / (1 - nome ** (2 * n + 1))}*sin({2 * n + 1}*x)" for n in range(8)]
    whole = evaluate(sympy.sympify("+".join(terms)), ["x"], x[None])
    assert doubt("+".join(terms[:7]), x, whole) == imitation.UNDETERMINED
    assert not doubt("+".join(terms[:3]), x)


def test_a_smooth_miss_in_the_last_digits_is_doubted_and_a_ragged_one_is_not():
    x, law = np.linspace(1, 2, 200), "sin(3*x)/sqrt(x + 1) + exp(x/2)"
    values = evaluate(sympy.sympify(law), ["x"], x[None])
    miss = 3e-14 * (x - 1) ** 8
    assert doubt(law, x, values + miss) == imitation.SYSTEMATIC
    assert not doubt(law, x, values + miss * np.random.default_rng(0).normal(size=len(x)))


def test_rows_where_a_function_has_saturated_are_no_evidence():
    x = np.concatenate([[0.0, 1.5], np.linspace(9, 40, 100)])
    assert doubt("tanh(1.3546*x)", x, special.erf(x), 4)
    assert doubt("1", x[2:], special.erf(x[2:])) == imitation.CONSTANT


def p_values(rows, columns, signal, draws):
    rng, found = np.random.default_rng(0), []
    for _ in range(draws):
        table = rng.uniform(0, 4, (columns, rows))
        fitted = fitted_of("x", table, table[0] + signal(table) + rng.normal(size=rows))
        jacobian = np.vstack([np.ones(rows), fitted.data.columns[0]])
        found.append(structure_p_value(fitted, jacobian, lambda changes: changes))
    return np.array(found)


@pytest.mark.parametrize(("rows", "columns"), [(8, 1), (30, 3), (150, 1)])
def test_noise_seldom_has_structure_and_a_parabola_nearly_always(rows, columns):
    assert np.mean(p_values(rows, columns, lambda table: 0, 100) < 0.05) <= 0.08
    assert np.mean(p_values(rows, columns, lambda table: 20 * table[-1] ** 2, 20) < 0.01) > 0.9


def test_neighbours_show_a_wave_that_no_polynomial_follows():
    assert p_values(300, 1, lambda table: 2 * np.sin(40 * table[0]), 3).max() < 1e-6


def test_structure_is_not_tested_without_spare_rows():
    assert p_values(5, 1, lambda table: 0, 1)[0] is None


@settings(max_examples=20, deadline=None)
@given(st.integers(0, 10**6), st.integers(5, 20), st.integers(0, 3))
def test_leaving_rows_out_equals_fitting_without_them(seed, rows, constants):
    rng = np.random.default_rng(seed)
    residuals, jacobian = rng.normal(size=rows), rng.normal(size=(constants, rows))
    precisions, first = rng.uniform(0.5, 2, rows), np.arange(rows) == 0
    steps = np.linalg.lstsq((jacobian * precisions).T[1:], (residuals * precisions)[1:])[0]
    wanted = pytest.approx(residuals[0] - steps @ jacobian[:, 0], rel=1e-6)
    assert left_out_in_turn(residuals, jacobian, precisions)[0] == wanted
    assert left_out_together(residuals, jacobian, precisions, first)[0] == wanted


@pytest.mark.parametrize(
    ("columns", "residuals", "is_computed"),
    [
        (3, lambda table, rng: np.sin(900 * table.prod(axis=0)), True),
        (3, lambda table, rng: np.tan(300 * table.prod(axis=0)), True),
        (1, lambda table, rng: sum(np.sin(k * table[0]) for k in range(700, 1300, 41)), True),
        (1, lambda table, rng: rng.normal(size=300), False),
        (3, lambda table, rng: rng.uniform(-1, 1, 300), False),
        (1, lambda table, rng: rng.standard_t(3, 300), False),
        (1, lambda table, rng: table[0] * rng.normal(size=300), False),
    ],
)
def test_wild_functions_are_told_from_noise(columns, residuals, is_computed):
    rng = np.random.default_rng(0)
    table = rng.uniform(1, 4, (columns, 300))
    fitted = fitted_of("x", table, table[0] + residuals(table, rng))
    assert looks_computed(fitted, Additive(), explains=True) == is_computed


@pytest.mark.parametrize(
    ("is_scattered", "noise", "code", "is_kept"),
    [(False, 0, 0, True), (True, 0, 0, False), (False, 0.05, 0, False), (False, 0, -999, False)],
    ids=["a region", "scattered slips", "only noise elsewhere", "a code"],
)
def test_an_approximation_of_computed_data_keeps_the_region_that_it_misses(
    is_scattered, noise, code, is_kept
):
    rng = np.random.default_rng(0)
    u, v = columns = rng.uniform(1, 2, (2, 400))
    y = 3 * u + v + 0.01 * np.sin(9 * u * v) + noise * rng.normal(size=400)
    wrong = np.arange(8) if is_scattered else np.sort(np.argsort(u + v)[:8])
    y[wrong] = code or y[wrong] + rng.uniform(2, 2.3, 8)
    options = AutoOptions(linear_algebra=False, symmetries=False, evolution=False, shapes=False)
    model = SymbolicRegressor(options=options, prior=Prior(guesses=["3*x0 + x1"]), random_state=0)
    assert model.fit(columns.T, y).outliers_ == ([] if is_kept else wrong.tolist())
