import math
import pickle
import sys

import numpy as np
import pytest
import sympy
from scipy import special

import symgp
from symgp.algebra.interning import InternTable
from symgp.cli.main import main
from symgp.inference.noise_models import Additive
from symgp.inference.occam_factor import length_of_constants
from symgp.semantics.dataset import Dataset
from symgp.semantics.fitted import Fitted

x = sympy.Symbol("x")
ROWS = np.linspace(0.2, 6, 50)
ARITHMETIC = ["+", "-", "*", "/"]


def searched(primitives, y, rows=ROWS, **options):
    options = {"max_evaluations": 600, "random_state": 0, **options}
    return symgp.SymbolicRegressor(primitives=ARITHMETIC + primitives, **options).fit(
        {"x": rows}, y
    )


@pytest.mark.parametrize(
    ("formula", "y"),
    [
        ("a*besselj(b, x)", 2.5 * special.jv(0.7, ROWS)),
        (2.5 * sympy.hyper([sympy.Symbol("b")], [3], -x), 2.5 * special.hyp1f1(0.7, 3, -ROWS)),
        ("erfcinv(1/2)*floor(x) + b*(x % 4)", special.erfcinv(0.5) * (ROWS // 1) + ROWS % 4 * 0.7),
        ("b*jn(1, -x)", -0.7 * special.spherical_jn(1, ROWS)),
    ],
    ids=["order", "hyper", "steps", "spherical"],
)
def test_a_formula_is_fitted_kept_and_exported(formula, y, tmp_path):
    model = symgp.fit_formula(formula, {"x": ROWS}, y)
    assert model.parameters_["b"].value == pytest.approx(0.7)
    model.save(tmp_path / "model.json")
    for copy in (symgp.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model))):
        assert copy.sympy() == model.sympy() and copy.latex() and str(copy)
        assert copy.predict({"x": ROWS}) == pytest.approx(y)
    assert model.to_numpy()(ROWS) == pytest.approx(y)
    assert float(model.predict_exactly({"x": [6]}, digits=20)[0]) == pytest.approx(y[-1])


def test_columns_and_unknowns_may_have_the_names_of_functions():
    columns = {"floor": ROWS, "gamma": ROWS[::-1]}
    y = 2 * np.floor(ROWS) + 3 * special.beta(ROWS[::-1], 2)
    model = symgp.fit_formula("zeta*floor(floor) + beta*beta(gamma, 2)", columns, y)
    found = {name: constant.value for name, constant in model.parameters_.items()}
    assert found == pytest.approx({"zeta": 2, "beta": 3})


@pytest.mark.parametrize(
    ("primitive", "y", "formula"),
    [
        ("besselj0", 3 * special.j0(ROWS) / ROWS, "3*besselj(0, x)/x"),
        (sympy.floor, 2 * np.floor(ROWS) + ROWS, "2*floor(x) + x"),
        (sympy.Lambda(x, x % 4), ROWS % 4 + 2 * ROWS, "x % 4 + 2*x"),
    ],
    ids=["name", "class", "lambda"],
)
def test_a_search_uses_them(primitive, y, formula, tmp_path):
    model = searched([primitive], y)
    assert model.sympy() == symgp.parse(formula)
    model.save(tmp_path / "model.json")
    assert symgp.load(tmp_path / "model.json").sympy() == model.sympy()


WHOLE = np.arange(1.0, 51)


@pytest.mark.parametrize(
    ("primitive", "rows", "y", "formula"),
    [
        ("erfc", ROWS, 2 * special.erfc(ROWS / 3) + ROWS, "2*erfc(x/3) + x"),
        ("besselj0", ROWS, special.j0(2.3 * ROWS) + ROWS, "besselj(0, 23*x/10) + x"),
        ("%", WHOLE, WHOLE % 4 + 2 * WHOLE, "x % 4 + 2*x"),
        ("%", WHOLE, 3 * ((WHOLE + 2) % 7), "3*((x + 2) % 7)"),
        ("floor", ROWS, 2 * (ROWS // 1.5) + ROWS, "2*floor(2*x/3) + x"),
        ("floor", WHOLE, 2 * ((WHOLE + 1) // 3) + WHOLE, "2*floor((x + 1)/3) + x"),
        ("ceiling", ROWS, 4 * np.ceil(ROWS / 0.7), "4*ceiling(10*x/7)"),
    ],
    ids=["erfc", "bessel", "remainder", "shifted remainder", "floor", "shifted floor", "ceiling"],
)
def test_a_scale_or_a_period_inside_them_is_scanned_for(primitive, rows, y, formula):
    model = searched([primitive], y, rows, options=symgp.AutoOptions(evolution=False))
    assert model.sympy() == symgp.parse(formula)


def test_a_step_is_placed_along_its_column():
    assert (
        str(searched(["Heaviside"], 3 * (ROWS > 4.2) + ROWS).sympy()) == "x + 3*Heaviside(x - 4.2)"
    )
    (step,) = searched(["Heaviside"], ROWS**2 * (ROWS > 3) + 1).sympy().atoms(sympy.Heaviside)
    assert float(x - step.args[0]) == pytest.approx(3, abs=0.1)


def test_a_staircase_in_floats_becomes_the_nearest_exact_one():
    guess = symgp.Prior(guesses=["floor(0.69*x - 2.14) + 2"])
    model = searched(["floor"], ROWS // 1.5, prior=guess, max_evaluations=1)
    assert model.sympy() == symgp.parse("floor(2*x/3)")


def test_noise_gets_no_jumps():
    y = 2 * ROWS + np.random.default_rng(0).normal(0, 0.5, len(ROWS))
    assert not searched(["floor", "%", "Heaviside"], y).sympy().atoms(sympy.Function)


def test_a_float_that_places_jumps_costs_more_than_a_whole_number():
    y = WHOLE % 4 + 2 * WHOLE + np.random.default_rng(0).normal(0, 0.1, len(WHOLE))
    data = Dataset.of(["x"], WHOLE[None], y)
    exact, fitted = (
        length_of_constants(Fitted.of(InternTable().intern(2.0 * x + jumps), data), Additive())
        for jumps in (sympy.floor(x / 4), sympy.floor(0.25 * x))
    )
    assert fitted > exact + 3


def test_rounding_carries_no_row_across_a_jump():
    n, m = np.arange(1, 400), np.full(399, 49)
    y = (n + 1) // 3 + n // m - (-n // 49)
    formula = "a*(floor((n + 1)/3) + floor(n/m) + ceiling(n/49))"
    model = symgp.fit_formula(formula, {"n": n, "m": m}, y)
    assert model.predict({"n": n, "m": m}) == pytest.approx(y, abs=1e-9)
    assert model.to_numpy()(n, m) == pytest.approx(y, abs=1e-9)


def test_a_template_finds_a_parameter_whose_sign_its_function_hides():
    template = symgp.Prior(template="erfc(x/a)*f(x)")
    found = searched([], special.erfc(ROWS / 3) * ROWS**2, prior=template)
    assert found.sympy() == symgp.parse("x^2*erfc(x/3)")


@pytest.mark.parametrize(
    ("primitives", "guess", "words"),
    [
        (None, "abs(sin(x))", "more within Abs than a search allows unless it is a primitive"),
        ([*ARITHMETIC, "abs", "tanh"], "abs(tanh(x + 1/(2 + x + x^3)^4))", "take too long"),
    ],
)
def test_a_real_guess_is_refused_for_its_true_reason(primitives, guess, words):
    model = symgp.SymbolicRegressor(primitives=primitives, prior=symgp.Prior(guesses=[guess]))
    with pytest.raises(ValueError, match=words):
        model.fit({"x": ROWS}, ROWS)


@pytest.mark.parametrize("method", ["gp", "taylor", "gep"])
def test_every_method_takes_them(method):
    y = special.erfc(ROWS) + ROWS
    model = searched(["erfc", "besselk0", "%"], y, method=method, max_evaluations=150)
    assert model.score({"x": ROWS}, y) > 0


def test_guesses_templates_and_choices():
    y = 3 * special.j0(7.3 * ROWS)
    guess = symgp.Prior(guesses=["besselj(0, 7.2*x)"])
    assert searched(["besselj0"], y, prior=guess).sympy() == symgp.parse("3*besselj(0, 73*x/10)")
    with pytest.raises(ValueError, match="needs more than the primitives"):
        searched(["besselj1"], y, prior=guess)
    template = symgp.Prior(template="hyp1f1(1/2, 2, -x)*f(x)")
    found = searched([], special.hyp1f1(0.5, 2, -ROWS) * (ROWS + 1), prior=template)
    assert found.sympy() == symgp.parse("hyp1f1(1/2, 2, -x)*(x + 1)")
    n = np.arange(-20.0, 20)
    model = searched([], 3 * special.jv(2, n / 4) + n % 3, n, max_evaluations=100)
    chosen = model.choose("besselj(2, 0.24*x) + x % 3").sympy()
    assert chosen == symgp.parse("3*besselj(2, x/4) + x % 3")


def test_the_command_line(tmp_path, capsys):
    table = tmp_path / "table.csv"
    np.savetxt(table, np.c_[ROWS, 3 * special.j0(ROWS)], delimiter=",", header="x,y", comments="")
    assert not main(["fit", str(table), "--primitives", "add,mul,besselj0,%", "--seed", "0"])
    assert "3*besselj(0, x)" in capsys.readouterr().out


def test_predictions_pass_through_an_overflow():
    n = list(range(1, 20))
    model = symgp.fit_formula(
        "a*gamma(2*n + 1)/gamma(n + 1)^2", {"n": n}, special.comb(2 * np.array(n), n)
    )
    assert model.predict({"n": [100]})[0] == pytest.approx(math.comb(200, 100))


def test_an_integer_of_five_thousand_digits_prints(tmp_path, monkeypatch):
    n = list(range(1, 13))
    model = symgp.SymbolicRegressor(random_state=0).fit({"n": n}, [7**6000 * k + 1 for k in n])
    ending = str(7**6000 % 10**20)
    assert ending in repr(model.result_) and ending in repr(model.result_.best)
    monkeypatch.delattr(sys, "set_int_max_str_digits")
    model.save(tmp_path / "model.json")
    assert ending in model.latex() and ending in symgp.load(tmp_path / "model.json").latex()
    assert "38747178686649" in str(model)
    fraction = -sympy.Rational(7**6000, 3**10_000) * x - sympy.Rational(1, 7**6000)
    assert symgp.text(fraction).count(ending) == symgp.latex(fraction).count(ending) == 2
