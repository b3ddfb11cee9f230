import numpy as np
import pytest
from scipy.optimize import curve_fit

from symgp import SymbolicRegressor, fit_formula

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
