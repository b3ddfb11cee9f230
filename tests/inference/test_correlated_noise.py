"""Correlation that is found in the residuals, and correlation that is stated."""

import numpy as np
import pytest
import scipy
import sympy
from hypothesis import given
from hypothesis import strategies as st

from symgp import Limits, Prior, SymbolicRegressor, fit_formula, parse
from symgp.algebra.interning import InternTable
from symgp.engine.budget import Budget
from symgp.inference.appraisal import Appraiser
from symgp.inference.noise_models import Additive, Correlated, Relative
from symgp.inference.noise_models.correlated import Axis
from symgp.inputs.precision import Precision
from symgp.inputs.validation import checked_covariance
from symgp.methods.settings import Settings
from symgp.search.promotion import Promoter
from symgp.semantics.dataset import Dataset
from symgp.semantics.fitted import Fitted

RIVALS = ["1.1", "1.1*x + 0.3", "1.1*x**2 + 0.3"]


def chosen(x, y, formulas):
    """The best of some formulas, chosen as the conclusion does."""
    data = Dataset.of(["x"], x[None], y)
    appraiser = Appraiser(Settings().language(data), data, Precision.of(data), "auto")
    found = [Promoter(appraiser, Budget()).promote(parse(formula)) for formula in formulas]
    appraiser.allow_correlation(min(found, key=lambda c: c.description_length).genome)
    judged = (appraiser.appraise(candidate.genome) for candidate in found)
    return min(judged, key=lambda candidate: candidate.description_length)


@given(st.floats(0.5, 50), st.sampled_from([0.0, 0.1, 0.6]), st.integers(0, 100))
def test_whitening_and_likelihood_are_those_of_the_full_matrix(length, white, seed):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0.1, 2, 25).cumsum()
    data = Dataset.of(["x"], x[None], rng.normal(size=25))
    fitted = Fitted.of(InternTable().intern(sympy.Float(0.1)), data)
    distances = np.abs(data.columns.T - data.columns) / np.median(np.diff(x))
    matrix = (1 - white) * np.exp(-distances / length) + white * np.eye(25)
    variance = fitted.residuals @ np.linalg.solve(matrix, fitted.residuals) / 25
    model, changes = Correlated(Additive(), Axis(0), length, white), rng.normal(size=(2, 25))
    whitened = model.whitened(fitted, changes)
    assert whitened @ whitened.T == pytest.approx(
        changes @ np.linalg.solve(variance * matrix, changes.T)
    )
    nats = np.linalg.slogdet(variance * matrix)[1] / 2 - 25 * np.log(data.spread)
    price = 3 + 2 * (white > 0)
    assert model.negative_log_likelihood(fitted)[0] == pytest.approx(nats + price)


@pytest.mark.parametrize("against", ["time", "another walk"])
def test_a_random_walk_is_no_law(against):
    laws = 0
    for seed in range(20):
        x, y = np.random.default_rng(seed).normal(size=(2, 120)).cumsum(axis=1)
        laws += chosen(np.arange(120.0) if against == "time" else x, y, RIVALS).complexity > 0
    assert laws <= 2


@pytest.mark.parametrize("rows", [32, 60, 400])
@pytest.mark.parametrize("noise", [0, 0.05])
def test_smooth_misfit_is_not_taken_for_noise(rows, noise):
    x = np.linspace(0, 4, rows)
    y = scipy.special.erf(x - 1.5) + noise * np.random.default_rng(0).normal(size=rows)
    found = chosen(x, y, [*RIVALS, "1.1*tanh(1.2*x - 1.7)"])
    assert found.genome.has(sympy.tanh) and not isinstance(found.noise, Correlated)


def test_a_search_keeps_a_real_trend_and_widens_its_error():
    x = np.linspace(0, 10, 300)
    noise = scipy.signal.lfilter([0.3], [1, -0.9], np.random.default_rng(1).normal(size=300))
    model = SymbolicRegressor(max_evaluations=300, random_state=0).fit({"t": x}, 1.37 * x + noise)
    assert model.sympy().diff(sympy.Symbol("t")).is_number
    assert model.noise_.along == "t" and 0.7 < model.noise_.correlation < 0.97
    independent = noise.std() / np.linalg.norm(x)
    assert model.constants_[-1].standard_error > 2.5 * independent


def correlated_rows(rows=40):
    x = np.linspace(1, 5, rows)
    deviations = 0.02 * (1 + x)
    matrix = 0.95 * np.exp(-np.abs(x - x[:, None]) / 1.5) + 0.05 * np.eye(rows)
    matrix *= np.outer(deviations, deviations)
    return x, matrix, np.linalg.cholesky(matrix) @ np.random.default_rng(3).normal(size=rows)


def test_a_covariance_matrix_gives_generalised_least_squares():
    x, matrix, noise = correlated_rows()
    y, design = 2.377 * x + 6.83 + noise, np.c_[x, np.ones(len(x))]
    covariance = np.linalg.inv(design.T @ np.linalg.solve(matrix, design))
    values = covariance @ design.T @ np.linalg.solve(matrix, y)
    residuals = y - design @ values
    chi_squared = residuals @ np.linalg.solve(matrix, residuals)
    covariance *= max(chi_squared / 38, 1)
    own = fit_formula("a*x + b", {"x": x}, y, y_error=matrix)
    assert [own.parameters_[name].value for name in "ab"] == pytest.approx(values, rel=1e-9)
    assert own.covariance_ == pytest.approx(covariance)
    assert own.evidence_.diagnostics.chi_squared == pytest.approx(chi_squared)
    y[20] += 3
    model = SymbolicRegressor(max_evaluations=300, random_state=0).fit({"x": x}, y, y_error=matrix)
    assert model.outliers_ == [20]
    found = sorted(model.constants_, key=lambda constant: constant.value)
    errors = np.sqrt(np.diagonal(covariance))
    assert [c.value for c in found] == pytest.approx(values, abs=0.3 * errors.min())
    assert [c.standard_error for c in found] == pytest.approx(errors, rel=0.05)


def test_an_unknown_in_two_places_is_fitted_by_generalised_least_squares_too():
    x, matrix, noise = correlated_rows()
    y, root = 1.7 * np.exp(x / 1.7) + noise, np.linalg.cholesky(matrix)
    best = scipy.optimize.least_squares(
        lambda a: np.linalg.solve(root, y - a * np.exp(x / a)), [1.7], xtol=1e-14
    )
    own = fit_formula("a*exp(x/a)", {"x": x}, y, {"a": 1.5}, y_error=matrix)
    assert own.parameters_["a"].value == pytest.approx(best.x[0], rel=1e-7)


@pytest.mark.parametrize(
    ("y_error", "options", "message"),
    [
        (np.eye(2), {}, r"covariance matrix, of shape \(3, 3\)"),
        (np.eye(3) + np.eye(3, k=1) / 2, {}, "not symmetric, as in row 0 and column 1"),
        (np.ones((3, 3)), {}, "not positive definite"),
        (np.diag([1.0, 0, 1]), {}, "diagonal above 0, but has 0 in row 1"),
        (np.diag([1, np.nan, 1]), {}, "missing value"),
        (np.eye(3), {"X_error": 0.1}, "cannot go with"),
        (np.eye(3), {"sample_weight": [1, 2, 3]}, "cannot go with"),
    ],
)
def test_a_bad_covariance_matrix_is_refused(y_error, options, message):
    with pytest.raises(ValueError, match=message):
        SymbolicRegressor().fit({"x": [1, 2, 3]}, [0.5, 5, 7], y_error=y_error, **options)


def test_several_targets_take_their_covariance_matrices_by_name():
    x, matrix, noise = correlated_rows()
    targets = {"u": 2.4 * x + noise, "v": 1.3 * x - noise}
    with pytest.raises(ValueError, match="by name"):
        fit_formula("a*x", {"x": x}, targets, y_error=matrix)
    model = fit_formula("a*x", {"x": x}, targets, y_error={"u": matrix, "v": 0.1})
    alone = fit_formula("a*x", {"x": x}, targets["u"], y_error=matrix)
    assert model.parameters_[0] == alone.parameters_


def test_an_offset_that_the_stated_covariance_explains_is_pruned():
    x = np.linspace(1, 5, 60)
    matrix = 0.01**2 * np.eye(60) + 0.1**2
    y = 2.377 / x + 0.05 + 0.01 * np.random.default_rng(0).normal(size=60)
    deviations, correlations = checked_covariance(matrix, 60)
    data = Dataset.of(["x"], x[None], y, None, np.array([0 * x, deviations]), correlations)
    appraiser = Appraiser(Settings().language(data), data, Precision.of(data), "auto")
    found = Promoter(appraiser, Budget()).promote(parse("2.3/x + 0.1"))
    assert (found.genome * sympy.Symbol("x")).is_number


def test_the_pull_of_an_outlier_on_a_template_is_not_correlation():
    x = np.linspace(1, 5, 40)
    y = 2.3 * x + 1 + 0.1 * np.random.default_rng(0).normal(size=40)
    y[7] *= 3
    model = SymbolicRegressor(max_evaluations=120, random_state=0, prior=Prior(template="f(x)"))
    model.fit({"x": x}, y)
    assert model.outliers_ == [7] and not model.noise_.correlation


@pytest.mark.parametrize("seed", [0, 1])
def test_a_constant_cannot_pass_off_a_smooth_curve_as_noise(seed):
    x = np.linspace(1, 8, 30)
    y = (x - 3) ** 2 + 0.05 * np.random.default_rng(seed).normal(size=30)
    model = SymbolicRegressor(max_evaluations=100, random_state=0, limits=Limits(max_size=5))
    assert model.fit({"x": x}, y).score({"x": x}, y) > 0.7


def test_a_constant_still_wins_on_a_walk_in_the_logarithm():
    walk = np.exp(0.3 * np.random.default_rng(0).normal(size=100).cumsum())
    found = chosen(np.arange(100.0), walk, RIVALS)
    assert found.genome.is_number and isinstance(found.noise.plain, Relative)


def test_points_read_off_a_plot_in_turn_still_show_their_line():
    rng = np.random.default_rng(0)
    x = np.sort(rng.uniform(0, 2, 36))
    y = 5 * x + 2 * rng.normal(size=36)
    # The hand goes up one strip of the plot and down the next.
    strips = np.arange(36) // 6
    order = np.lexsort((y * (-1) ** strips, strips))
    assert chosen(x[order], y[order], RIVALS).complexity > 0
