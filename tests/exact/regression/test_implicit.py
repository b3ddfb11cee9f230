from fractions import Fraction

import numpy as np
import pytest
import sympy
from scipy.special import j0

from symgp import implicit, parse
from symgp.exact.regression.vanishing_sums import vanishing_sum

rng = np.random.default_rng(0)
T, (U, V) = rng.uniform(0, 6.28, 80), rng.uniform(0.5, 2, (2, 80))
NOISE = rng.normal(0, 0.01, (2, 80))
Q = np.array([Fraction(k, 7) for k in range(1, 25)])
TRIPLES = [(m * m - n * n, 2 * m * n, m * m + n * n) for m in range(2, 6) for n in range(1, m)]


@pytest.mark.parametrize(
    ("columns", "answer", "level", "is_lossless"),
    [
        ((3 * Q / (1 + Q**3), 3 * Q**2 / (1 + Q**3)), "x^3 + y^3 - 3*x*y", "exact", True),
        (tuple(zip(*TRIPLES, strict=True)), "x^2 + y^2 - z^2", "exact", True),
        ((np.cos(U), np.sin(U)), "x^2 + y^2 - 1", "exact", False),
        ((np.arcsin(U / 3), np.arccos(1 - U / 3)), "sin(x) + cos(y) - 1", "exact", False),
        ((np.cos(T) + NOISE[0], np.sin(T) + NOISE[1]), "x^2 + y^2 - 1", "approximate", False),
    ],
)
def test_finds_the_relation(columns, answer, level, is_lossless):
    found = implicit(dict(zip("xyz", columns, strict=False)), max_time=120)
    assert found.expression == parse(answer)
    assert (found.evidence.level, found.evidence.is_lossless) == (level, is_lossless)


def test_one_wrong_last_digit_is_not_confirmed():
    x = [10**30 * k for k in range(40)]
    found = implicit({"x": x, "y": [v * v + (v == x[7]) for v in x]}, max_time=120)
    assert found.evidence.level == "approximate"


def test_random_points_have_no_relation():
    assert implicit({"x": U, "y": V}, max_time=2) is None


@pytest.mark.parametrize(
    "points", [(U, j0(3 * U)), (U > 1, V), (U, U**2 + np.eye(80)[3]), (np.ones(80), V)]
)
def test_neither_an_approximation_nor_a_fact_about_one_column_counts(points):
    assert vanishing_sum(sympy.symbols("x y"), np.array(points, dtype=float)) is None


def test_a_term_whose_square_overflows_is_left_out():
    draws = np.random.default_rng(4)
    t = draws.uniform(0, 5, 80)
    points = np.array([t**2 / 7, t**3 - t]) + 1e-3 * draws.normal(size=(2, 80))
    found = vanishing_sum(sympy.symbols("x y"), points)  # exp(x*y) passes 1e170 here.
    assert found is None or found.is_polynomial()


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"x": U}, "2 to 12 columns"),
        ({"x": [1, 2] * 9, "y": [3, 4] * 9}, "6 distinct points"),
        ({"x": U, "y": [np.nan] * 80}, "missing value"),
    ],
)
def test_says_what_is_wrong(data, message):
    with pytest.raises(ValueError, match=message):
        implicit(data)
