"""Which rows are set aside about a given formula, and which are not."""

import numpy as np
import pytest
import scipy
import sympy

from symgp import parse
from symgp.engine.budget import Budget
from symgp.inference.appraisal import Appraiser
from symgp.inputs.precision import Precision
from symgp.methods.settings import Settings
from symgp.search.promotion import Promoter
from symgp.search.steering import suspects_of_polynomial
from symgp.semantics.dataset import Dataset


def appraiser_for(x, y, names="x", loss="auto"):
    data = Dataset.of(names, np.atleast_2d(x), y)
    return Appraiser(Settings().language(data), data, Precision.of(data), loss)


def promoted(formula, x, y, **options):
    """The candidate, and the rows that it sets aside."""
    appraiser = appraiser_for(x, y, **options)
    found = Promoter(appraiser, Budget()).promote(parse(formula))
    mask = found.noise.outliers(appraiser.fitted(found.genome))
    return found, list(appraiser.data.users_rows(mask))


@pytest.mark.parametrize("row", [1, 4, 6, 11])
def test_one_slip_in_twelve_rows_is_found_though_it_pulls_the_fit(row):
    x = np.linspace(0, 4, 12)
    curve = 2 + 7 * np.exp(-0.8 * x)
    y = curve + 0.04 * curve.std() * np.random.default_rng(row).normal(size=12)
    y[row] -= 2.5 * curve.std()
    assert promoted("2.5 + 5.0*exp(-0.6*x)", x, y)[1] == [row]
    assert promoted("2.5 + 5.0*exp(-0.6*x)", x, y, loss="squared")[1] == []


@pytest.mark.parametrize("rows", [12, 1000])
@pytest.mark.parametrize("kind", ["additive", "relative", "counts"])
def test_plain_noise_has_no_outliers(rows, kind):
    x, named = np.linspace(0, 4, rows), 0
    curve = 5 + 300 * np.exp(-1.3 * x)
    for seed in range(30):
        rng = np.random.default_rng(seed)
        noise = rng.normal(size=rows)
        targets = {
            "additive": curve + 3 * noise,
            "relative": curve * (1 + 0.1 * noise),
            "counts": rng.poisson(curve),
        }
        named += bool(promoted("5.1 + 290.0*exp(-1.25*x)", x, targets[kind])[1])
    assert named == 0


def test_a_constant_does_not_win_by_setting_a_peak_aside():
    x = np.linspace(0, 10, 40)
    y = 3 + 8 * np.exp(-4 * (x - 6.1) ** 2) + 0.06 * np.random.default_rng(0).normal(size=40)
    peak, named = promoted("3.1 + 7.0*exp(-3.5*(x - 6.1)**2)", x, y)
    assert not named
    assert peak.description_length < promoted("3.1", x, y)[0].description_length - 10


def test_many_rows_side_by_side_are_no_outliers():
    x = np.linspace(0, 10, 500)
    y = 2 * x + 30 * (np.abs(x - 4) < 0.3) + 0.1 * np.random.default_rng(0).normal(size=500)
    assert promoted("2.1*x", x, y)[1] == []


def test_rare_events_are_no_outliers():
    y = np.random.default_rng(0).poisson(0.02, 400) * 7.5
    assert promoted("0.1", np.arange(400.0), y)[1] == []


def test_a_run_in_another_unit_is_named_and_beats_a_bump():
    x = np.arange(1.0, 27)
    y = (3 + 0.8 * x) * (1 + 0.04 * np.random.default_rng(0).normal(size=26))
    y[15:21] *= 9
    line, named = promoted("1.0 + 3.0*x", x, y)
    assert named == list(range(15, 21))
    bump = promoted("0.8*x + 3.1 + 160.0*exp(-0.1*(x - 18.5)**2)", x, y, loss="relative")[0]
    assert bump.genome.has(sympy.exp)
    assert line.description_length < bump.description_length


@pytest.mark.parametrize("noise", [0, 0.01])
@pytest.mark.parametrize("patch", ["0.0004/(x - 2.4999)", "4.0*exp(-3000.0*(x - 2.5)**2)"])
def test_a_term_planted_on_a_bad_row_is_dropped(noise, patch):
    x = np.linspace(1, 4, 31)
    y = 2.3 * x + noise * np.random.default_rng(0).normal(size=31)
    y[15] += 4
    found, named = promoted(f"2.3*x + {patch}", x, y)
    assert named == [15] and (found.genome / sympy.Symbol("x")).is_number
    assert found.fits_doubles == (noise == 0)


@pytest.mark.parametrize("rows", [30, 400])
def test_a_slip_in_the_last_digit_of_exact_whole_numbers_is_named(rows):
    x = np.arange(1.0, rows + 1)
    y = 3 * x
    y[9] += 1
    found, named = promoted("3.01*x", x, y)
    assert found.fits_doubles and named == [9]
    assert promoted("3.01*x", x, np.round(3.04 * x))[1] == []


def test_a_wrong_value_with_more_digits_does_not_hide_the_rounding():
    x = np.linspace(1, 5, 30)
    y = np.round(2.7 * np.sqrt(x), 4)
    y[-1] *= np.pi
    found, named = promoted("2.6*sqrt(x)", x, y)
    assert found.fits_digits and named == [29]


def test_a_polynomial_shows_gross_outliers_before_any_formula_is_known():
    rng = np.random.default_rng(0)
    columns = rng.uniform(1, 3, (3, 500))
    y = np.sin(columns[0] * columns[1]) * columns[2] + 0.01 * rng.normal(size=500)
    assert not suspects_of_polynomial(appraiser_for(columns, y, "xyz"), Budget()).any()
    y[:10] += rng.choice([-1, 1], 10) * rng.uniform(4, 12, 10)
    appraiser = appraiser_for(columns, y, "xyz")
    suspects = appraiser.data.users_rows(suspects_of_polynomial(appraiser, Budget()))
    assert set(range(10)) <= set(suspects) and len(suspects) < 25


@pytest.mark.parametrize("rows", [15, 60])
def test_an_approximation_of_clean_data_does_not_give_up_its_steep_end(rows):
    x = np.linspace(1.05, 8, rows)
    assert promoted("1.001 + 1.624/(exp(0.776*x) - 2.197)", x, scipy.special.zeta(x))[1] == []
    y = 1 + 1.6 / (np.exp(0.8 * x) - 2)
    y[0] *= 3
    found, named = promoted("1.001 + 1.624/(exp(0.79*x) - 1.99)", x, y)
    assert named == [0] and found.is_exact


@pytest.mark.parametrize(
    ("misfit", "noise", "wrong", "value", "are_named"),
    [
        (0.05, 0.001, range(5), 5, False),
        (0.05, 0.001, range(1, 5), 5, True),
        (0.05, 0.001, range(100, 105), 5, True),
        (0.05, 0.001, range(5), -999, True),
        (0, 0.01, range(5), 5, True),
        (0, 0, range(5), 5, True),
    ],
    ids=["whole edge", "part of an edge", "inner value", "a code", "only noise", "exact"],
)
def test_an_approximation_cannot_call_the_start_of_every_run_outliers(
    misfit, noise, wrong, value, are_named
):
    run, t = (axis.ravel() for axis in np.meshgrid(np.arange(1.0, 6), np.arange(60.0)))
    y = 10 + 0.5 * run + 0.1 * t + misfit * np.sin(t / 5)
    y += noise * np.random.default_rng(0).normal(size=300)
    y[wrong], y[201] = value, 9999
    appraiser = appraiser_for([run, t], y, names=["run", "t"])
    formula = parse("10.0 + 0.5*run + 0.1*t")
    mask = appraiser.appraise(formula).noise.outliers(appraiser.fitted(formula))
    assert list(appraiser.data.users_rows(mask)) == [*(wrong if are_named else ()), 201]
