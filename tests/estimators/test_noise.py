"""Noise, losses, stated uncertainties and standard errors."""

import pickle

import numpy as np
import pytest
import sympy

from symgp import AutoOptions, SymbolicRegressor

x, z = sympy.symbols("x z")


def fit(X, y, evaluations=300, errors=None, **parameters):
    model = SymbolicRegressor(max_evaluations=evaluations, random_state=0, **parameters)
    return model.fit(X, y, **errors or {})


def slope_of(model):
    slope = model.sympy().diff(x)
    assert slope.is_number, model.sympy()
    return float(slope)


def test_relative_noise_over_many_decades_is_recognised():
    rng = np.random.default_rng(0)
    X = {"x": 10 ** rng.uniform(-3, 3, 200), "z": 10 ** rng.uniform(-1, 1, 200)}
    model = fit(X, 7.31 * X["x"] ** 2 / X["z"] * np.exp(0.05 * rng.normal(size=200)))
    assert float(model.sympy() * z / x**2) == pytest.approx(7.31, rel=0.015)


def test_the_search_ends_once_the_residual_is_noise_unless_told_not_to():
    rng = np.random.default_rng(1)
    X = {"x": rng.uniform(1, 4, 300)}
    y = 2.37 / X["x"] + 0.01 * rng.normal(size=300)
    model = fit(X, y, evaluations=10**6)
    assert "noise" in model.result_.stop_reason
    assert float(model.sympy() * x) == pytest.approx(2.37, abs=0.005)
    budget = model.n_evaluations_ + 500
    assert fit(X, y, budget, options=AutoOptions(stop_at_noise=False)).n_evaluations_ == budget


def test_standard_errors_and_covariance_are_those_of_linear_regression():
    rng = np.random.default_rng(2)
    X = {"x": rng.uniform(1, 4, 150)}
    y = 2.7183 * X["x"] - 7.413 + 0.05 * rng.normal(size=150)
    model = fit(X, y, loss="squared")
    values, covariance = np.polyfit(X["x"], y, 1, cov=True)
    order = np.argsort([-constant.value for constant in model.constants_])
    np.testing.assert_allclose(model.covariance_[np.ix_(order, order)], covariance, rtol=0.02)
    for index, value, variance in zip(order, values, np.diag(covariance), strict=True):
        constant = model.constants_[index]
        assert constant.standard_error == pytest.approx(variance**0.5, rel=0.01)
        assert abs(constant.value - value) < 0.6 * constant.standard_error


def test_an_exact_formula_has_no_fitted_constants():
    model = fit({"x": np.arange(1.0, 30)}, np.arange(1.0, 30) / 3)
    assert (model.constants_, model.covariance_.shape) == ((), (0, 0))


def test_stated_uncertainties_weigh_rows_and_set_the_standard_error():
    rng = np.random.default_rng(3)
    X = {"x": rng.uniform(1, 4, 120)}
    error = np.where(np.arange(120) % 2, 2.0, 0.002)
    model = fit(X, 1.6183 * X["x"] + 0.5 * error * rng.normal(size=120), errors={"y_error": error})
    expected = np.sum((X["x"] / error) ** 2) ** -0.5
    assert model.constants_[0].standard_error == pytest.approx(expected, rel=0.01)
    assert slope_of(model) == pytest.approx(1.6183, abs=3 * expected)
    assert model.result_.best.loss == pytest.approx(0.25, rel=0.35)


def test_uncertain_inputs_do_not_flatten_the_slope():
    rng = np.random.default_rng(4)
    true = rng.normal(10, 1, 4000)
    X = {"x": true + 0.5 * rng.normal(size=4000)}
    y = 3.37 * true - 41.3 + 0.1 * rng.normal(size=4000)
    only_lines = {"primitives": ["+", "*"], "evaluations": 40}
    assert slope_of(fit(X, y, **only_lines)) == pytest.approx(3.37 * 0.8, rel=0.03)
    errors = {"y_error": 0.1, "X_error": {"x": 0.5}}
    assert slope_of(fit(X, y, errors=errors, **only_lines)) == pytest.approx(3.37, rel=0.03)


@pytest.mark.parametrize("noise", [0, 0.01])
def test_the_robust_loss_ignores_outliers(noise):
    rng = np.random.default_rng(5)
    X = {"x": rng.uniform(1, 4, 200), "z": rng.uniform(1, 4, 200)}
    y = X["x"] / X["z"] + 3 * X["z"] + noise * rng.normal(size=200)
    y[::20] += rng.uniform(50, 500, 10)
    model = fit(X, y, 4000, loss="robust")
    assert model.sympy() == x / z + 3 * z
    assert model.evidence_.digits > 2


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("level", [0, 10_000])
def test_a_few_odd_rows_are_no_law(level, seed):
    rng = np.random.default_rng(seed)
    model = fit({"x": rng.uniform(1, 4, 200)}, level + (rng.random(200) < 0.025), 200)
    assert model.sympy().is_number and model.evidence_.level == "none"


def pinball(y, prediction):
    return np.where(y > prediction, 0.9 * (y - prediction), 0.1 * (prediction - y))


@pytest.mark.parametrize("method", ["auto", "gp"])
def test_a_users_loss_is_minimised_and_reported(method):
    rng = np.random.default_rng(6)
    X = {"x": rng.uniform(1, 4, 600)}
    y = X["x"] * rng.uniform(1, 3, 600)
    model = pickle.loads(pickle.dumps(fit(X, y, 3000, loss=pinball, method=method)))
    # Least squares would leave half of the rows below; "gp" does not fit its constants.
    below = np.mean(y < model.predict(X))
    assert below == pytest.approx(0.9, abs=0.03 if method == "auto" else 0.15)
    for index, formula in enumerate(model.front_):
        assert formula.loss == pytest.approx(pinball(y, model.predict(X, index)).mean())


@pytest.mark.parametrize(
    ("loss", "measure"),
    [("relative", lambda y, f: (1 - f / y) ** 2), ("absolute", lambda y, f: abs(y - f))],
)
def test_named_losses_are_reported(loss, measure):
    rng = np.random.default_rng(7)
    X = {"x": rng.uniform(1, 9, 100)}
    y = 1.73 * X["x"] ** 2 * (1 + 0.03 * rng.normal(size=100))
    model = fit(X, y, loss=loss)
    assert (model.sympy() / x**2).is_number
    assert model.result_.best.loss == pytest.approx(measure(y, model.predict(X)).mean())


@pytest.mark.parametrize(
    ("parameters", "errors", "message"),
    [
        ({"loss": "huber"}, {}, "unknown loss 'huber'"),
        ({"loss": "relative"}, {}, "target is 0"),
        ({"loss": lambda y, f: np.mean((y - f) ** 2)}, {}, "one number for each"),
        ({"loss": lambda y, f: y - f}, {}, "must not be negative"),
        ({"loss": "robust"}, {"y_error": 1}, "chi-squared"),
        ({}, {"y_error": [1, 1, -1]}, "y_error is negative .* row 2"),
        ({}, {"y_error": [1, 0, 1]}, "is 0 in row 1"),
        ({}, {"y_error": [1, 1]}, "y_error has 2 rows"),
        ({}, {"y_error": 1, "X_error": {"w": 1}}, "X_error names 'w'"),
        ({}, {"y_error": 1, "X_error": np.ones((3, 2))}, "X_error has shape"),
        ({}, {"X_error": 1}, "one in the target too"),
        ({"loss": lambda y, f: np.log(y / f) ** 2}, {}, "not finite where both are 0"),
    ],
)
def test_bad_losses_and_uncertainties_are_refused(parameters, errors, message):
    with pytest.raises(ValueError, match=message):
        fit({"x": [1, 2, 3]}, [0, 5, 7], errors=errors, **parameters)


def test_a_law_is_found_among_two_hundred_columns():
    rng = np.random.default_rng(8)
    X = rng.uniform(1, 3, (400, 200))
    y = X[:, 17] * X[:, 150] + 2 * X[:, 3] + 0.01 * rng.normal(size=400)
    assert str(fit(X, y, 4000).sympy()) == "x150*x17 + 2*x3"


def test_what_a_sample_misses_is_caught_on_all_rows():
    X = {"x": np.random.default_rng(9).uniform(1, 4, 60_000)}
    y = X["x"] ** 2
    slipped = np.argsort(y)[[20_000, 30_000, 40_000]]
    y[slipped] += 0.5
    model = fit(X, y)
    assert model.sympy() == x**2 and model.outliers_ == sorted(slipped)
    assert model.result_.best.loss < 1e-25
    # So many rows side by side are part of the law.
    y = X["x"] ** 2
    y[np.argsort(y)[30_000:30_014]] += 0.5
    model = fit(X, y)
    assert model.evidence_.level == "approximate" and len(model.outliers_) < 14


def test_passing_through_a_few_noisy_rows_is_no_exact_fit():
    X = {"x": np.arange(1.0, 8)}
    y = 0.7 * X["x"] ** 2 * (1 + 0.01 * np.random.default_rng(10).normal(size=7))
    model = fit(X, y, 4000)
    assert model.result_.stop_reason == "the evaluation limit was reached"
    assert (model.sympy() / x**2).is_number


@pytest.mark.parametrize("unit", [1, 1e200])
def test_outliers_are_the_users_rows_and_the_noise_is_in_their_unit(unit):
    column = np.linspace(1, 5, 30)
    y = 3.14 * column + 0.05 * np.random.default_rng(0).normal(size=30)
    y[7] *= 10
    # Row 2 is dropped, row 30 repeats the slip, and so does row 32, which is dropped too.
    rows = [*range(30), 7, 3, 7]
    weights = np.ones(33)
    weights[[2, 32]] = 0
    model = fit({"x": column[rows]}, unit * y[rows], 100, {"sample_weight": weights})
    assert model.outliers_ == [7, 30] and slope_of(model) == pytest.approx(3.14 * unit, rel=0.01)
    assert model.noise_.deviations(np.array(9 * unit)) == pytest.approx(0.05 * unit, rel=0.3)
    assert model.run_.sample.target[model.run_.is_outlier] == [unit * y[7]]


def test_linear_algebra_finds_an_exact_law_behind_outliers():
    rng = np.random.default_rng(1)
    X = {"x": rng.uniform(1, 4, 300), "z": rng.uniform(1, 4, 300)}
    y = (X["x"] + 2 * X["z"]) / (1 + X["x"] * X["z"])
    y[::25] += rng.uniform(1, 3, 12)
    model = fit(X, y, options=AutoOptions(evolution=False))
    assert sympy.simplify(model.sympy() - (x + 2 * z) / (1 + x * z)) == 0
    assert model.outliers_ == list(range(0, 300, 25)) and model.evidence_.level == "exact"
    assert str(model.noise_) == "none"


def test_a_constant_is_not_pulled_by_its_outlier():
    y = 5.37 + 0.01 * np.random.default_rng(2).normal(size=30)
    y[3] = 50
    model = fit({"x": np.arange(30.0)}, y, 50)
    assert model.outliers_ == [3] and float(model.sympy()) == pytest.approx(5.37, abs=0.01)


def test_counts_have_poisson_noise_unless_they_follow_an_exact_law():
    column = np.arange(40.0)
    counts = np.random.default_rng(0).poisson(90 * np.exp(-column / 7))
    model = fit({"x": column}, counts.astype(float))
    assert str(model.noise_) == "Poisson" and model.sympy().has(sympy.exp)
    assert fit({"x": column}, column * (column - 1) / 2).evidence_.level == "exact"


@pytest.mark.parametrize("seed", range(3))
def test_a_line_does_not_bend_where_uncertain_inputs_spill_past_its_ends(seed):
    rng = np.random.default_rng(seed)
    true = rng.uniform(0, 10, 100)
    X, y = {"x": true + rng.normal(size=100)}, 2.3 * true + 4 + 0.3 * rng.normal(size=100)
    model = fit(X, y, 200, {"y_error": 0.3, "X_error": 1})
    assert slope_of(model) == pytest.approx(2.3, abs=0.25)


def test_a_resumed_search_leaves_out_the_same_suspects(tmp_path):
    rng = np.random.default_rng(0)
    X = {"x": rng.uniform(1, 3, 100), "z": rng.uniform(1, 3, 100)}
    y = np.sin(X["x"] * X["z"]) + 0.02 * rng.normal(size=100) + 9 * (np.arange(100) < 3)
    saving = {"checkpoint": tmp_path / "run.json"}
    fit(X, y, 100, saving)
    resumed = fit(X, y, 300, saving | {"resume": True})
    assert resumed.result_.state.place.suspects and resumed.front_ == fit(X, y, 300).front_
