import numpy as np
import pytest
import sympy

from symgp import AutoOptions
from symgp.engine import budget
from symgp.engine.stop_reason import StopReason
from symgp.inference.appraisal import Candidate
from symgp.methods.regression import search
from symgp.methods.settings import Settings
from symgp.search import tuning
from symgp.search.residuals import neighbour_correlation
from symgp.search.stopping import patience
from symgp.semantics.dataset import Dataset
from tests.strategies import SYMBOLS, sample

x, y, z = SYMBOLS
EXACT = {"error": 1e-31, "is_exact": True, "fits_doubles": True, "fits_digits": True}


def patience_for(correlation=0.0, rows=500, is_rounded=False, found_after=0.0, **best):
    candidate = Candidate((x,), **{"error": 0.01, "size": 1} | best)
    return patience(candidate, correlation, rows, is_rounded, found_after)


def test_an_exact_fit_stops_at_once_unless_its_constants_could_imitate_anything():
    assert patience_for(**EXACT, long_constants=3) == (0, StopReason.EXACT_FIT)
    assert patience_for(**EXACT | {"error": 3e-23}, long_constants=5).work > 1
    works = [patience_for(**EXACT, long_constants=count).work for count in (8, 10, 15)]
    assert 0 < works[0] < works[1] < works[2]
    assert patience_for(**EXACT, long_constants=6).work == 0
    assert patience_for(**EXACT, long_constants=6, rows=20).work > 0


def test_a_fit_to_recorded_digits_needs_several_for_each_constant():
    rounded = {"error": 1e-16, "fits_digits": True, "is_rounded": True}
    assert patience_for(**rounded, long_constants=2) == (0, StopReason.FIT_TO_PRECISION)
    assert patience_for(**rounded, long_constants=4, complexity=8).work > 1
    assert patience_for(**rounded, long_constants=3, complexity=4).work < 0.1


def test_a_tiny_formula_that_gives_three_digits_needs_little_patience():
    evident = {"error": 2e-7, "complexity": 2.5, "long_constants": 1, "rows": 8}
    assert patience_for(**evident).work < 0.1
    for doubt in ({"error": 1e-4}, {"complexity": 6}, {"long_constants": 2}):
        assert patience_for(**evident | doubt).work > 1
    assert patience_for(**evident | {"rows": 500}, correlation=0.5) is None


def test_structure_in_the_residuals_never_ends_a_search():
    assert patience_for(correlation=0.5) is None
    assert patience_for(correlation=0.05).reason is StopReason.ONLY_NOISE_LEFT


@pytest.mark.parametrize("doubt", [{"rows": 30}, {"error": 0.9}, {"found_after": 3.0}])
def test_doubt_about_noise_lengthens_the_wait(doubt):
    assert patience_for(**doubt).work > patience_for().work + 1


def test_neighbours_tell_structure_from_noise_among_irrelevant_columns():
    rng = np.random.default_rng(0)
    data = Dataset.of([f"x{i}" for i in range(12)], rng.uniform(0, 1, (12, 500)), np.zeros(500))
    assert abs(neighbour_correlation(data, rng.normal(size=500), [0])) < 0.15
    assert neighbour_correlation(data, np.sin(20 * data.columns[0]), [0]) > 0.9
    assert neighbour_correlation(data, np.sin(20 * data.columns[0]), [1]) < 0.15


def stopped(data, **settings):
    return search(data, Settings(**settings), seed=0).stop_reason


def test_a_search_says_why_it_stopped(monkeypatch):
    monkeypatch.setattr(budget, "DEFAULT_WORK", 0.5)
    monkeypatch.setattr(tuning, "LEAST_PATIENCE", 0.1)
    monkeypatch.setattr(tuning, "NOISE_PATIENCE", 0.1)
    clean, noisy = sample(3 * x * y, rows=200), sample(3 * x * y, rows=200, noise=0.01)
    assert stopped(clean) is StopReason.EXACT_FIT
    assert stopped(clean.with_target(clean.target.round(5))) is StopReason.FIT_TO_PRECISION
    assert stopped(noisy) is StopReason.ONLY_NOISE_LEFT
    assert stopped(noisy, options=AutoOptions(stop_at_noise=False)) is StopReason.WORK_DONE
    assert stopped(noisy, max_evaluations=3) is StopReason.EVALUATION_LIMIT
    wild = noisy.with_target(clean.target + np.sin(9e4 * clean.columns.prod(axis=0)) / 100)
    assert stopped(wild) is StopReason.WORK_DONE
    typed = wild.with_target(wild.target.round(5))
    assert stopped(typed) is StopReason.ONLY_NOISE_LEFT
    wave = sample(sympy.sin(7.7 * x * y + z), rows=200)
    assert stopped(wave, options=AutoOptions(evolution=False), max_evaluations=10**6) is (
        StopReason.LINEAR_ALGEBRA_DONE
    )
