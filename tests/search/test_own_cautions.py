"""Where `fit_formula` could mislead: bounds, wild rows, drift, idle terms and equal fits."""

import numpy as np
import pytest
from scipy.signal import lfilter

import symgp
from symgp import fit_formula
from symgp.inference.noise_models import Additive
from symgp.inference.noise_models.correlated import Axis, Correlated
from symgp.inference.uncertainty import fitted_in_unit
from symgp.report.printed import as_text
from symgp.search.prior import own_formula
from symgp.semantics.dataset import Dataset

X = np.linspace(0, 10, 40)
PEAKS = "a*exp(-(x - m)^2/(2*s^2)) + b*exp(-(x - n)^2/(2*w^2))"


def noise(seed, rows=40):
    return np.random.default_rng(seed).normal(size=rows)


def drift(seed, rows):
    return lfilter([1], [1, -0.9], noise(seed, rows))


@pytest.mark.parametrize(
    ("formula", "y"), [("a*x + c", 2 * X - 3), ("a*exp(-k*x) + c", 2 * np.exp(-X / 2) - 0.2)]
)
def test_an_unknown_on_its_bound_is_judged_as_a_fixed_one(formula, y):
    y = y + 0.05 * noise(0)
    bounded = fit_formula(formula, {"x": X}, y, within={"c": (0, None)})
    fixed = fit_formula(formula, {"x": X}, y, fixed={"c": 0})
    assert bounded.evidence_.lines() == fixed.evidence_.lines()
    assert "does not fit" in str(bounded.evidence_)
    assert np.allclose(bounded.predict_interval({"x": X}), fixed.predict_interval({"x": X}))


@pytest.mark.parametrize("loss", ["robust", "absolute"])
@pytest.mark.parametrize(
    ("rows", "wild", "start"),
    [([20], 999, {"t": 1}), ([0], -999, None), (range(8, 15), -999, None), ([5, 39], 9.9e37, None)],
)
def test_wild_rows_own_neither_the_values_nor_the_errors(loss, rows, wild, start):
    y = 5 * np.exp(-X / 3) + 0.05 * noise(0)
    y[list(rows)] = wild
    t = fit_formula("a*exp(-x/t)", {"x": X}, y, start, loss=loss).parameters_["t"]
    assert t.value == pytest.approx(3, abs=0.15) and 0.01 < t.standard_error < 0.1


@pytest.mark.parametrize("loss", ["robust", "absolute"])
@pytest.mark.parametrize("wild", [0, 150, -9999])
def test_a_tall_peak_is_not_taken_for_wild_rows(loss, wild):
    x = np.linspace(0, 10, 150)
    y = 100 * np.exp(-((x - 7) ** 2) / 0.1) + noise(1, 150)
    y[30] += wild
    found = fit_formula("h*exp(-(x - m)^2/v)", {"x": x}, y, loss=loss).parameters_
    assert [found[name].value for name in "hmv"] == pytest.approx([100, 7, 0.1], rel=0.05)


def test_intervals_allow_for_a_drift_and_values_stay_those_of_least_squares():
    t, held = np.arange(300.0), 0
    for seed in range(100, 120):
        y = 4 + 9 * t / (60 + t) + 0.05 * drift(seed, 300)
        model = fit_formula("c + a*t/(b + t)", {"t": t}, y)
        low, high = model.parameters_["b"].interval()
        held += low < 60 < high
    assert held >= 16
    assert "correlated" in str(model.evidence_) and "errors allow for" in as_text(model.run_)
    plain = fit_formula("c + a*t/(b + t)", {"t": t}, y, loss="squared")
    assert model.parameters_["b"].value == pytest.approx(plain.parameters_["b"].value)
    band = model.predict_interval({"t": [0.0]}, noise=False)
    assert np.ravel(band) == pytest.approx(model.parameters_["c"].interval(), rel=0.01)


def test_a_correlation_is_measured_on_all_rows_and_not_only_on_the_sample(monkeypatch):
    t = np.arange(2000.0)
    whole = fit_formula("a*t + b", {"t": t}, t + drift(0, 2000)).parameters_["a"]
    monkeypatch.setattr(own_formula, "_FIRST_ROWS", 500)
    sampled = fit_formula("a*t + b", {"t": t}, t + drift(0, 2000)).parameters_["a"]
    assert sampled.standard_error == pytest.approx(whole.standard_error)


def test_mixed_responses_have_the_covariance_that_whitening_undoes():
    data = Dataset.of(["x"], noise(0)[None], noise(1))
    fitted = fitted_in_unit(symgp.parse("0.1*x"), data, 1.0)
    model = Correlated(Additive(), Axis(0), 4.0, 0.3)
    root = model.mixed(fitted, np.diag(1 / model.negative_log_likelihood(fitted)[1]))
    white = model.whitened(fitted, root.T)
    assert np.allclose(white.T @ white, np.eye(40))


@pytest.mark.parametrize("rows", [30, 300])
def test_misfit_is_not_taken_for_a_drift(rows):
    x = np.linspace(0, 5, rows)
    for formula, y in (("a*x + b", x**2 / 50), ("a*exp(-k*x)", 2 * np.exp(-x) - 0.05)):
        model = fit_formula(formula, {"x": x}, y + 0.02 * noise(1, rows))
        assert "does not fit" in str(model.evidence_) and not model.result_.cautions


@pytest.mark.parametrize("seed", range(3))
def test_a_peak_that_only_matches_noise_is_named_and_a_faint_one_is_not(seed):
    x = np.linspace(0, 10, 120)
    y = 5 * np.exp(-2 * (x - 3) ** 2) + 0.1 * noise(seed, 120)
    model = fit_formula(PEAKS, {"x": x}, y)
    assert as_text(model.run_).count("explains no more than noise would") == 1
    assert "not determined" in (model.parameters_["a"].status, model.parameters_["b"].status)
    faint = fit_formula(PEAKS, {"x": x}, y + 0.25 * np.exp(-2 * (x - 7) ** 2))
    assert not faint.result_.cautions


@pytest.mark.parametrize("term", ["b*sin(w*x + p)", "b*exp(-q*x)"])
def test_other_idle_terms_are_named(term, tmp_path):
    y = 5 * np.exp(-X / 3) + 0.05 * noise(2)
    fit_formula(f"a*exp(-k*x) + {term}", {"x": X}, y).save(tmp_path / "model.json")
    assert as_text(symgp.load(tmp_path / "model.json").run_).count("no more than noise") == 1


@pytest.mark.parametrize("level", [5, 1.234])
def test_constant_data_gives_its_level_and_no_bounds_from_rounding(level):
    model = fit_formula("a*exp(-k*x) + c", {"x": X + 1}, np.full(40, level))
    assert model.parameters_["c"].interval() == pytest.approx((level, level))
    assert "only bounded" not in as_text(model.run_)


@pytest.mark.parametrize("rows", [12, 100])
@pytest.mark.parametrize("height", ["D", "100/V"])
def test_other_values_with_the_same_curve_are_named(rows, height):
    x = np.linspace(0, 4, rows) ** 2
    y = 11.5 * (np.exp(-0.2 * x) - np.exp(-1.5 * x)) + 0.1 * noise(0, rows)
    formula = f"{height}*ka/(ka - ke)*(exp(-ke*x) - exp(-ka*x))"
    model = fit_formula(formula, {"x": x}, y)
    (caution,) = model.result_.cautions
    assert f"ka = {model.parameters_['ke'].value:.4g}" in caution and "within=" in caution
    assert not fit_formula(formula, {"x": x}, y, within={"ka": (1, None)}).result_.cautions


def test_a_twin_that_is_no_exchange_is_named_if_a_start_reaches_it():
    y = np.exp(-2 * X[:12]) + 0.01 * noise(0, 12)
    (caution,) = fit_formula("exp(-k*(k - 1)*x)", {"x": X[:12]}, y).result_.cautions
    assert "The same curve has k = " in caution


@pytest.mark.parametrize(
    ("formula", "y"),
    [
        ("a*exp(-k*x) + b*exp(-q*x)", 3 * np.exp(-2 * X) + np.exp(-X / 5)),
        ("c + a/(1 + exp(-k*(x - m)))", 1 + 2 / (1 + np.exp(4 - X))),
        ("a*sin(w*x + p)", np.sin(X + 1)),
        (PEAKS, np.exp(-((X - 3) ** 2)) + 2 * np.exp(-((X - 7) ** 2) / 3)),
    ],
)
def test_reorderings_and_signs_need_no_remark(formula, y):
    assert not fit_formula(formula, {"x": X[::2]}, y[::2] + 0.01 * noise(0, 20)).result_.cautions


def test_a_time_limit_is_passed_on():
    assert fit_formula("a*x", {"x": X}, X, max_time=50).max_time == 50
