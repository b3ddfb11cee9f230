import numpy as np
import pytest
import sympy
from sympy import atan, cos, exp, log, sin, sqrt, tan

from symgp.semantics import poles
from symgp.semantics.dataset import Dataset
from symgp.semantics.poles import has_unsupported_pole
from symgp.semantics.values import evaluate
from tests.boxes import both_back_ends

x, y = sympy.symbols("x y")


def sampled(truth, rows=300, noise=0.0, seed=0, scale=1.0):
    rng = np.random.default_rng(seed)
    columns = scale * rng.uniform(-2, 2, (2, rows))
    target = evaluate(truth, "xy", columns)
    target += noise * np.median(np.abs(target)) * rng.normal(size=rows)
    return Dataset.of("xy", columns, target)


POLES = [
    *(1 / x, y / (x - 0.3) ** 2, 1 / (x**2 - 0.6 * x + 0.09), tan(3 * x), 1 / (x - y)),
    *(1 / (x**2 + y**2), log(abs(x)), 1 / (1 + cos(2 * x)), 1 / sqrt(abs(x * y - 1))),
]


@pytest.mark.parametrize("noise", [0, 0.01])
@pytest.mark.parametrize("pole", POLES, ids=str)
def test_a_pole_is_supported_only_by_data_that_shows_it(pole, noise):
    assert not has_unsupported_pole(pole, sampled(pole, noise=noise))
    assert has_unsupported_pole(x + 1e-5 * pole, sampled(x, noise=noise))


@both_back_ends
@pytest.mark.parametrize(
    "expr",
    [
        *(sin(x) / x, (1 - cos(x)) / x**2, (exp(x) - 1 - x) / x**2, x / (exp(x) - 1), atan(1 / x)),
        *(x * log(abs(x)), sin(x - y) / (x - y), exp(-1 / x**2), x * y / (x**2 + y**2)),
        *(1 / (x**2 - 2 * x * y + y**2 + 0.01), 1 / (1 + 1 / x**2), 1 / (x - 2.5)),
    ],
    ids=str,
)
def test_what_stays_bounded_is_no_pole(expr, intervals):
    assert not has_unsupported_pole(expr, sampled(x + y, noise=0.1), intervals)


def test_a_pole_that_nearly_cancels_is_found():
    assert has_unsupported_pole(exp(x) * (x - 0.3000001) / (x - 0.3), sampled(exp(x), noise=1e-4))


def test_one_outlier_does_not_show_a_pole():
    data = sampled(x, noise=0.05)
    target = data.target.copy()
    target[0] += 2
    assert has_unsupported_pole(
        x + 2e-5 / (x - data.columns[0, 0] + 1e-5), data.with_target(target)
    )


def test_an_empty_corner_is_outside_the_range_but_a_gap_is_inside():
    rng = np.random.default_rng(0)
    first = np.concatenate([rng.uniform(0, 1, 100), rng.uniform(4, 5, 100)])
    data = Dataset.of("xy", [first, first + rng.uniform(-0.3, 0.3, 200)], first)
    assert not has_unsupported_pole(x + 0.01 / (x - y + 3), data)
    assert has_unsupported_pole(x + 0.01 / (x + y - 5), data)
    assert has_unsupported_pole(x + 1e-4 / ((x - 2.5) ** 2 + (y - 2.5) ** 2), data)


@pytest.mark.parametrize("scale", [1e-30, 1e30])
def test_units_do_not_matter(scale):
    pole = scale**2 / (x - 0.3 * scale)
    assert not has_unsupported_pole(pole, sampled(pole, rows=20, scale=scale))
    assert has_unsupported_pole(x + 1e-5 * pole, sampled(x, rows=20, scale=scale))


def test_growth_that_cannot_be_measured_is_no_pole(monkeypatch):
    monkeypatch.setattr(poles, "_growth", lambda *_: np.nan)
    assert not has_unsupported_pole(x + 1e-5 / x, sampled(x, noise=0.01))


@pytest.mark.parametrize("rate", [24.3, 60.0, 2000.0])
def test_a_narrow_pole_in_the_gap_of_a_step_is_not_supported(rate):
    column = np.arange(86, 100.1, 0.5) if rate < 100 else np.arange(91.01, 91.5, 0.02)
    noise = 0.004 * np.random.default_rng(0).normal(size=len(column))
    data = Dataset.of("x", [column], 0.012 * column * (column > 91.26) + noise)
    steep = exp(rate * (91.26 - x), evaluate=False)
    assert has_unsupported_pole(0.012 * x / (1 - steep), data)
    assert not has_unsupported_pole(0.012 * x / (1 + steep), data)


def test_an_exponential_that_explodes_just_beyond_the_rows_is_a_pole():
    column = np.r_[-1, np.linspace(0.1, 5, 50)]
    quiet = Dataset.of("x", [column], np.exp(-0.1 / column))
    assert has_unsupported_pole(exp(-0.1 / (x - 0.05)), quiet)
    assert not has_unsupported_pole(exp(-0.1 / x), quiet.rows(quiet.columns[0] > 0))
    column = np.linspace(-2, 2, 40)
    assert not has_unsupported_pole(exp(0.3 / x), Dataset.of("x", [column], np.exp(0.3 / column)))
