"""Bands and intervals, on fixed formulas and with no search."""

import numpy as np
import pytest
import scipy.stats
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

from symgp import SymbolicRegressor, fit_formula, load, parse
from symgp.fitting.fitter import fit_constants
from symgp.inference.bands import Band
from symgp.inference.curve_error import CurveError
from symgp.inference.noise_estimate import NoiseEstimate
from symgp.inference.noise_models import Additive, Poisson, Relative, WithOutliers
from symgp.inference.rivals import Rival, next_measurement, points_around, with_probabilities
from symgp.inference.uncertainty import fitted_constants, fitted_in_unit
from symgp.semantics.dataset import Dataset

X = np.linspace(1, 3, 30)
AT = np.array([[0.5, 1.0, 2.0, 3.0, 4.0]])


@np.errstate(all="ignore")
def rival_for(text, x, y, noise=None, **options):
    noise, data, expr = noise or Additive(), Dataset.of(["x"], x[None], y), parse(text)
    for _ in range(noise.rounds):
        rows = noise.least_squares_rows(data, fitted_in_unit(expr, data, 1))
        expr = fit_constants(expr, rows).expression
    error = CurveError.of(expr, fitted_in_unit(expr, data, 1), noise, **options)
    return Rival(expr, 0, 0.0, 0.0, error)


def level_rival(value, deviation, probability, freedom=8.0):
    expr, noise = sympy.Float(value), NoiseEstimate("additive", freedom, additive=deviation)
    error = CurveError(expr, degrees_of_freedom=freedom, noise=noise)
    return Rival(expr, 1, 0.0, 0.0, error, probability)


def holds(rival, truth, noise=False):
    low, high = Band([rival], ["x"], AT, noise).interval(0.95)
    return (low <= truth) & (truth <= high)


@pytest.mark.parametrize("noise", [False, True])
def test_a_line_has_the_textbook_band(noise):
    x = X[::6]
    y = 2 * x + 1 + 0.1 * np.random.default_rng(0).normal(size=5)
    line = scipy.stats.linregress(x, y)
    variance = np.sum((y - line.slope * x - line.intercept) ** 2) / 3
    leverage = 1 / 5 + (AT[0] - x.mean()) ** 2 / np.sum((x - x.mean()) ** 2)
    half = scipy.stats.t.ppf(0.95, 3) * np.sqrt(variance * (noise + leverage))
    model = fit_formula("a*x + b", {"x": x}, y)
    low, high = model.predict_interval({"x": AT[0]}, 0.9, noise)
    np.testing.assert_allclose([low, high], line.slope * AT[0] + line.intercept + [-half, half])
    reach = scipy.stats.t.ppf(0.975, 3) * line.stderr
    np.testing.assert_allclose(
        model.parameters_["a"].interval(), line.slope + [-1, 1] * np.r_[reach]
    )


def test_a_polynomial_in_the_calendar_year_has_the_band_of_a_centred_one():
    year = np.linspace(1990, 2020, 25)
    y = 1e-3 * (year - 2000) ** 3 + 0.1 * np.random.default_rng(0).normal(size=25)
    widths = [
        fit_formula("a + b*t + c*t^2 + d*t^3", {"t": t}, y).predict(
            {"t": t}, return_std=True, noise=False
        )[1]
        for t in (year, year - 2005)
    ]
    np.testing.assert_allclose(*widths, rtol=1e-4)


def test_the_interval_of_a_constant_from_five_rows_covers_it():
    rng, covered = np.random.default_rng(0), []
    for _ in range(300):
        data = Dataset.of(["x"], X[None, ::6], 2.3 * X[::6] + 1 + 0.1 * rng.normal(size=5))
        expr = fit_constants(parse("2.1*x + 1.1"), data).expression
        low, high = fitted_constants(expr, data, Additive())[0][1].interval()
        covered.append(low < 2.3 < high)
    assert 0.92 < np.mean(covered) < 0.98


@pytest.mark.parametrize(
    ("shown", "truth", "least"),
    [
        ("3.1*x^(3/2)", lambda x: 3.028 * x**1.529, 0.93),
        ("3*x", lambda x: 3.02 * x, 0.93),
        ("3.1*x", lambda x: 3 * x + 0.12, 0.8),
    ],
    ids=["a rounded exponent", "an exact coefficient", "a pruned offset"],
)
def test_the_band_allows_for_constants_that_are_not_shown_as_floats(shown, truth, least):
    rng, loose, settled = np.random.default_rng(0), [], []
    for _ in range(60):
        y = truth(X) + 0.1 * rng.normal(size=30)
        loose.append(holds(rival_for(shown, X, y), truth(AT[0])))
        settled.append(holds(rival_for(shown, X, y, is_settled=True), truth(AT[0])))
    assert np.mean(loose) > least > np.mean(settled) + 0.1


@pytest.mark.parametrize(
    ("noise", "draw"),
    [
        (Relative(0.01), lambda mean, rng: mean * np.exp(0.05 * rng.normal(size=len(mean)))),
        (Poisson(), lambda mean, rng: rng.poisson(mean).astype(float)),
    ],
    ids=["relative", "Poisson"],
)
def test_the_band_follows_the_kind_of_noise(noise, draw):
    rng, curve, measured = np.random.default_rng(0), [], []
    truth = 900 * np.exp(-1.1 * AT[0])
    for _ in range(150):
        rival = rival_for("800.5*exp(-1.2*x)", X, draw(900 * np.exp(-1.1 * X), rng), noise)
        curve.append(holds(rival, truth))
        measured.append(holds(rival, draw(truth, rng), noise=True))
    assert 0.92 < np.mean(curve) < 0.995
    assert 0.92 < np.mean(measured) < 0.99
    assert np.mean(measured, axis=0).min() > 0.89


def test_an_outlier_has_no_bearing_on_the_band():
    y = 2.3 * X + 0.1 * np.random.default_rng(0).normal(size=30)
    slipped = rival_for("2.1*x", X, np.r_[50, y[1:]], WithOutliers(Additive(), (0,)))
    bands = (Band([r], ["x"], AT, True) for r in (slipped, rival_for("2.1*x", X[1:], y[1:])))
    np.testing.assert_allclose(*(band.interval(0.95) for band in bands), rtol=1e-4)


def test_stated_errors_are_believed_unless_the_scatter_is_larger():
    y = 2.3 * X + 0.1 * np.random.default_rng(0).normal(size=30)
    for stated, expected in ((1.0, 1.0), (0.01, np.std(y - 2.3 * X))):
        model = fit_formula("a*x", {"x": X}, y, y_error=stated)
        assert model.predict([[1.0]], return_std=True)[1] == pytest.approx(expected, rel=0.1)


def test_without_a_spare_row_nothing_is_known():
    low, high = fit_formula("a*x + b", {"x": [1.0, 2.0]}, [2.1, 3.7]).predict_interval([[1.5]])
    assert (low, high) == (-np.inf, np.inf)


@settings(max_examples=40, deadline=None)
@given(st.floats(-3, 3), st.floats(0.1, 1e6), st.floats(0.5, 0.999), st.floats(0.5, 0.999))
def test_the_band_is_the_central_interval_of_the_mixture(offset, deviation, probability, level):
    rivals = [level_rival(1, 1, probability), level_rival(1 + offset, deviation, 1 - probability)]
    ends = np.ravel(Band(rivals, ["x"], AT[:, :1], True).interval(level))
    below = probability * scipy.stats.t.cdf(ends, 8, 1)
    below += (1 - probability) * scipy.stats.t.cdf(ends, 8, 1 + offset, deviation)
    assert below == pytest.approx([(1 - level) / 2, (1 + level) / 2], abs=1e-4)


def test_a_rival_that_is_undefined_or_wild_does_not_spoil_the_band():
    first = level_rival(1, 1, 0.99)
    alone = np.array(Band([first], ["x"], AT, True).interval(0.9))
    for text in ("log(x - 9)", "1e200*x"):
        other = Rival(parse(text), 1, 0.0, 0.0, CurveError(parse(text)), 0.01)
        np.testing.assert_allclose(Band([first, other], ["x"], AT, True).interval(0.9), alone, 0.1)


def test_the_next_measurement_is_where_the_rivals_part():
    x = np.linspace(2, 6, 20)
    y = 3 * x / (1 + x) + 0.02 * np.random.default_rng(0).normal(size=20)
    rivals = with_probabilities([rival_for(t, x, y) for t in ("3.1*x/(1.1 + x)", "1.7*x^0.2")])
    points = points_around(Dataset.of(["x"], x[None], y))
    advice = next_measurement(rivals, ["x"], points, ["x"])
    assert 1 <= advice.point["x"] < 2
    assert advice.predictions[1] == pytest.approx(float(rivals[1].expression.subs(advice.point)))
    assert advice.separations[0] == 0 and advice.separations[1] > 3
    assert next_measurement(rivals[:1], ["x"], points, ["x"]) is None


def test_suggested_points_are_ones_that_could_be_measured():
    rng = np.random.default_rng(0)
    columns = np.array([rng.uniform(0.01, 9, 99), rng.integers(1, 20, 99), rng.integers(0, 2, 99)])
    size, count, switch = points_around(Dataset.of(["a", "n", "s"], columns, columns[0]))
    assert size.min() > 0 and size.max() > 10
    assert count.min() > 0 and count.max() > 20 and not (count % 1).any()
    assert set(switch) == {0, 1}


@pytest.mark.parametrize(
    "text", ["2.0 + sign(x - 4.2)", "2.0 + tanh(200*x - 840)", "1.0 + 2/(1 + exp(504 - 120*x))"]
)
def test_a_band_spans_both_levels_of_a_step_only_in_its_gap(text):
    x = np.linspace(0, 10, 61)
    y = 1 + 2.0 * (x > 4.25) + 0.05 * np.random.default_rng(0).normal(size=61)
    data, expr = Dataset.of(["x"], x[None], y), parse(text)
    error = CurveError.of(expr, fitted_in_unit(expr, data, 1), Additive(), is_settled=True)
    points = np.array([[4.17, 4.2, 4.21, 4.33, 4.1, x[25], x[26], 4.34]])
    low, high = Band([Rival(expr, 0, 0.0, 0.0, error)], ["x"], points, False).interval(0.95)
    assert low[:4] == pytest.approx(1, abs=0.05) and high[:4] == pytest.approx(3, abs=0.05)
    assert (high - low)[4:].max() < 0.1


def test_the_gap_of_a_step_is_saved(tmp_path):
    x = np.linspace(0, 10, 61)
    model = SymbolicRegressor(max_evaluations=100, random_state=0)
    model.fit({"x": x}, 1 + 2.0 * (x > 4.25)).save(tmp_path / "step.json")
    low, high = load(tmp_path / "step.json").predict_interval({"x": [4.17, 4.33]}, noise=False)
    assert low == pytest.approx(1, abs=0.01) and high == pytest.approx(3, abs=0.01)
