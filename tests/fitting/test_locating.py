"""Components are found in the data with no starting values, however they are spelled."""

import numpy as np
import pytest
import sympy

import symgp
from symgp.algebra.parsing import names_in
from symgp.fitting import starts
from symgp.fitting.components import components_of
from symgp.fitting.parameters import Parametric
from symgp.fitting.waves import strongest_frequencies
from symgp.semantics.dataset import Dataset
from symgp.semantics.values import evaluate

EVEN = np.linspace(0, 10, 300)
UNEVEN = np.random.default_rng(0).uniform(0, 10, 300)
YEARS = np.arange(1950.0, 2021)
CASES = {
    "fast tone": ("a*cos(2*pi*f*x + p) + c", np.linspace(0, 10, 2000), [1, 21.5, 1, 0.5]),
    "near Nyquist's": ("a*sin(2*pi*x/T + p)", EVEN, [1, 0.0675, 1]),
    "beyond it, uneven": ("a*sin(w*(x - m))", UNEVEN, [1, 170, 0.01]),
    "timestamps": ("a*sin(2*pi*x/T + p)", 1.7e9 + 1e4 * UNEVEN, [1, 3000, 1]),
    "phase in turns": ("a*sin(2*pi*(f*x + p))", EVEN, [1, 13.1, 0.3]),
    "chirp": ("a*sin(2*pi*(f*x + k*x^2/2) + p)", np.linspace(0, 10, 500), [1, 2, 1.3, 0.4]),
    "square wave": ("a*sign(sin(w*x + p))", EVEN, [1, 5, 1]),
    "harmonics": ("a*sin(w*x + p) + b*sin(2*w*x + q)", EVEN, [0.3, 17, 1, 1, 2]),
    "two ringing tones": (
        "a*exp(-x/s)*cos(v*x + p) + b*exp(-x/t)*cos(w*x + q)",
        EVEN,
        [1, 2, 23, 1, 0.5, 5, 61, 2],
    ),
    "three peaks": (
        "a*exp(-(x - m)^2/v) + b*g/((x - n)^2 + g^2) + c/cosh((x - o)/w)",
        1e-9 * EVEN,
        [1, 2e-9, 1e-20, 1e-10, 2e-10, 7e-9, -0.6, 4e-9, 1e-10],
    ),
    "one width": ("a*exp(-(x - m)^2/v) + b*exp(-(x - n)^2/v)", EVEN, [1, 2, 0.01, 0.5, 8]),
    "peak between samples": ("a*exp(-((x - m)/w)^2)", np.arange(5000.0), [1, 3333, 2]),
    "absorption": (
        "c*exp(-a/(1 + (x - m)^2/v) - b/(1 + (x - n)^2/w))",
        EVEN,
        [1, 1, 2, 0.1, 2, 7, 0.02],
    ),
    "logistic in years": ("L/(1 + b*exp(-k*x))", YEARS, [1, np.exp(0.15 * 1990), 0.15]),
    "two jumps": ("a*sign(x - m) + b*sign(x - n)", np.arange(900.0), [0.5, 123.5, -0.2, 700.5]),
    "doses": (
        "a/(1 + (K/x)^n) + b/(1 + (L/x)^m)",
        np.logspace(-10, -2, 80),
        [1, 1e-8, 2, 1, 1e-4, 1],
    ),
    "three decays": ("a*exp(-k*x) + b*2^(-x/t) + c*r^x", EVEN, [1, 9, 1, 0.5, 1, 0.8]),
    "mixed": (
        "a*erf(k*(x - m)) + b*sin(w*x + p) + c*exp(-(x - n)^2/v)",
        UNEVEN,
        [0.5, 3, 4, 0.3, 40, 1, 1, 8, 0.05],
    ),
}


@pytest.mark.parametrize("case", CASES)
@np.errstate(all="ignore")
def test_components_are_located_with_no_random_draws(case, monkeypatch):
    monkeypatch.setattr(starts, "_ROUNDS", 0)
    formula, x, truth = CASES[case]
    names = [name for name in names_in(formula)[0] if name not in ("x", "pi")]
    expr, rng = symgp.parse(formula), np.random.default_rng(1)
    y = evaluate(expr, ["x", *names], np.vstack([x, np.outer(truth, np.ones(len(x)))]))
    data = Dataset.of(["x"], x[None], y + 0.01 * rng.normal(size=len(x)))
    model = Parametric(expr, sympy.symbols(names), data)
    found, true = model.errors(np.array([starts.best_start(model, {}, rng, lambda: False), truth]))
    assert found <= true


def test_a_spot_is_located_in_two_columns():
    x, z = np.random.default_rng(0).uniform(0, 100, (2, 500))
    y = 3 * np.exp(-((x - 71) ** 2) / 30 - (z - 22) ** 2 / 60)
    model = symgp.fit_formula("a*exp(-(x - m)^2/v - (z - n)^2/w)", {"x": x, "z": z}, y)
    assert [c.value for c in model.parameters_.values()] == pytest.approx([3, 71, 30, 22, 60])


def test_a_plane_wave_is_located_in_two_columns():
    x, z = np.random.default_rng(0).uniform(0, 10, (2, 300))
    model = symgp.fit_formula("a*sin(k*x - l*z + p)", {"x": x, "z": z}, np.sin(7 * x - 4.4 * z + 1))
    assert [c.value for c in model.parameters_.values()] == pytest.approx([1, 7, 4.4, 1])


def test_a_sample_of_even_rows_shows_all_their_frequencies():
    times = np.random.default_rng(0).choice(20_000, 1000, replace=False) / 8
    assert strongest_frequencies(times, np.sin(24 * times), 1) == pytest.approx([24], abs=1e-3)


def test_like_terms_come_in_rising_order():
    y = np.exp(-((EVEN - 2) ** 2)) + 3 * np.exp(-((EVEN - 7) ** 2))
    model = symgp.fit_formula("a*exp(-(x - m)^2) + b*exp(-(x - n)^2)", {"x": EVEN}, y)
    assert [c.value for c in model.parameters_.values()] == pytest.approx([1, 2, 3, 7])


@pytest.mark.parametrize("formula", ["a*x + b", "a*exp(-x) + b*sin(x)", "exp(a)*x/b"])
def test_a_formula_with_nothing_to_place_has_no_components(formula):
    assert not components_of(symgp.parse(formula), sympy.symbols("a b"), [sympy.Symbol("x")])
