import numpy as np
import pytest
from scipy.optimize import curve_fit

import symgp
from symgp import Prior, SymbolicRegressor, fit_formula
from symgp.methods.regression import search
from symgp.methods.settings import Settings
from symgp.search.prior import own_formula
from symgp.semantics.dataset import Dataset

X = np.array([0.2, 0.5, 1, 2, 3, 5, 8, 12])
Y = 4 * X / (1.5 + X) + np.random.default_rng(0).normal(0, 0.05, 8)


def estimates(model):
    return np.array([(c.value, c.standard_error) for c in model.parameters_.values()]).T


@pytest.mark.parametrize("rows", [range(8), [*range(8), 0, 0, 3, 7]])
def test_values_and_errors_are_those_of_least_squares(rows):
    x, y = np.r_[X[rows], X[0]], np.r_[Y[rows], Y[0] + 0.03]
    model = fit_formula("a*x/(b + x)", {"x": x}, y)
    values, covariance = curve_fit(lambda x, a, b: a * x / (b + x), x, y, xtol=1e-14, ftol=1e-14)
    assert np.allclose(estimates(model), [values, np.sqrt(np.diag(covariance))], rtol=1e-5)
    assert np.allclose(model.covariance_, covariance, rtol=1e-4)
    assert np.allclose(model.predict({"x": x}), values[0] * x / (values[1] + x))
    assert len(model.front_) == 1


def test_stated_uncertainties_are_believed():
    model = fit_formula("a*x/(b + x)", {"x": X}, Y, y_error=0.5)
    _, covariance = curve_fit(lambda x, a, b: a * x / (b + x), X, Y, None, [0.5] * 8, True)
    assert np.allclose(model.covariance_, covariance, rtol=1e-3)


def test_a_peak_and_a_frequency_are_found_with_no_start():
    x = np.linspace(300, 700, 150)
    y = 5 / 12 * np.exp(-(((x - 611) / 12) ** 2)) + 0.1 * np.sin(0.21 * x)
    model = fit_formula("h/w*exp(-((x - m)/w)^2) + a*sin(k*x)", {"x": x}, y)
    assert np.allclose(model.predict({"x": x}), y, atol=1e-9)
    assert model.parameters_["w"].value == pytest.approx(12)


def test_starting_values_choose_the_minimum():
    x = np.linspace(0, 10, 100)
    y = np.exp(-4 * (x - 2) ** 2) + 2 * np.exp(-4 * (x - 8) ** 2)
    for start, centre in (({"m": 2.4}, 2), (None, 8)):
        model = fit_formula("h*exp(-4*(x - m)^2)", {"x": x}, y, start)
        assert model.parameters_["m"].value == pytest.approx(centre)


def test_what_the_rows_cannot_tell_is_said():
    assert (estimates(fit_formula("a*b*x", {"x": X}, Y))[1] > 1e3).all()
    with pytest.raises(ValueError, match="3 unknowns, but only 2 rows"):
        fit_formula("a + b*x + c*x^2", {"x": X[:2]}, Y[:2])


def test_repeated_rows_of_noisy_discrete_data_count_as_evidence():
    rng = np.random.default_rng(0)
    dose = rng.integers(0, 3, 3000).astype(float)
    cured = (rng.random(3000) < 0.3 + 0.1 * dose).astype(float)
    model = SymbolicRegressor(max_evaluations=300, random_state=0).fit({"dose": dose}, cured)
    assert np.allclose(model.predict({"dose": [0, 1, 2]}), [0.3, 0.4, 0.5], atol=0.04)
    assert model.evidence_.level == "approximate"


@pytest.mark.parametrize(
    "x",
    [np.arange(40) / 4 + 0.3, np.arange(40) / 4 + 0.6, (np.arange(50) / 3).round(2)],
    ids=["even", "even again", "even but rounded"],
)
@pytest.mark.parametrize(
    ("formula", "truth"),
    [
        ("a*sin(w*x + p)", {"a": 3, "w": 2, "p": 1}),
        ("a*cos(2*pi*(x - s)/T)", {"a": 3, "s": (np.pi / 2 - 1) / 2, "T": np.pi}),
    ],
)
def test_a_wave_comes_back_without_an_alias_or_whole_turns(x, formula, truth):
    y = 3 * np.sin(2 * x + 1) + np.random.default_rng(1).normal(0, 0.05, len(x))
    found = {name: c.value for name, c in fit_formula(formula, {"x": x}, y).parameters_.items()}
    assert found == pytest.approx(truth, abs=0.05)


def test_a_fast_wave_stays_if_it_is_asked_for_or_the_rows_show_it():
    even, scattered = np.arange(40) / 4, np.random.default_rng(0).uniform(0, 3, 25)
    for x, w, start in ((even, 2 + 8 * np.pi, {"w": 27.1}), (scattered, 45, None)):
        model = fit_formula("a*sin(w*x + p)", {"x": x}, np.sin(w * x + 1), start)
        assert model.parameters_["w"].value == pytest.approx(w)


def test_e_is_an_unknown_unless_it_is_the_base_of_an_exponential():
    assert np.allclose(
        estimates(fit_formula("A*exp(-E/T)", {"T": X}, 2 * np.exp(-1 / X)))[0], [2, 1]
    )
    assert list(fit_formula("A*E^(-k/T)", {"T": X}, Y).parameters_) == ["A", "k"]


def test_common_logarithms():
    model = fit_formula("a*log10(x) + b", {"x": X}, 20 * np.log10(X) + 3)
    assert np.allclose(estimates(model)[0], [20, 3])


@pytest.mark.parametrize(
    ("formula", "message"), [("v = a*x", "right-hand side"), ("a*x + v", "is the target")]
)
def test_the_target_is_no_unknown(formula, message):
    with pytest.raises(ValueError, match=message):
        fit_formula(formula, {"x": X}, {"v": Y})


def test_a_fit_that_is_cut_short_says_so_and_claims_no_more_than_it_has(monkeypatch):
    monkeypatch.setattr(own_formula, "_FIRST_ROWS", 100)
    x = np.linspace(1, 9, 10_000)
    y = 2 * x + np.random.default_rng(0).normal(0, 1, len(x))
    data, settings = (
        Dataset.of(["x"], x[None], y),
        Settings(max_time=1e9, prior=Prior(template="a*x")),
    )
    whole, late = (search(data, settings, 0, started=started) for started in (None, -2e9))
    assert (whole.stop_reason, late.stop_reason) == (
        "the given formula was fitted",
        "the time limit was reached",
    )
    (full,), (rough,) = whole.constants, late.constants
    assert rough.value != full.value
    assert rough.standard_error == pytest.approx(10 * full.standard_error, rel=0.3)


def test_a_polynomial_in_the_calendar_year_reaches_its_minimum():
    years = np.linspace(1990, 2025, 60)
    y = np.polynomial.chebyshev.chebval(np.linspace(-1, 1, 60), np.ones(6))
    y += 0.05 * np.random.default_rng(0).normal(size=60)
    model = symgp.fit_formula("a + b*x + c*x^2 + d*x^3 + f*x^4 + g*x^5", {"x": years}, y)
    assert model.score({"x": years}, y) > 0.99


def test_a_redundant_parameter_does_not_run_away():
    rng = np.random.default_rng(0)
    for _ in range(5):
        x = rng.uniform(1, 3, 60)
        model = symgp.fit_formula("a*b*x + c + d", {"x": x}, 2 * x + 1 + 0.01 * rng.normal(size=60))
        assert 1e-5 < abs(model.parameters_["b"].value) < 1e5
