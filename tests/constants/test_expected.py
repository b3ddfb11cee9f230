import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sympy import Rational, pi, symbols

from symgp.constants.expected import expected_fraction, named_product

c, h = symbols("c h")
NAMED = {"c": 299792458.0, "h": 6.62607015e-34}


@given(st.fractions(-20, 20, max_denominator=12), st.floats(-2.9, 2.9))
def test_a_fraction_is_found_within_three_deviations(fraction, offset):
    match = expected_fraction(float(fraction) + offset * 1e-5, 1e-5, lambda _: 0.01, 12)
    assert match.expr == Rational(fraction)


def test_each_fraction_has_its_own_bar():
    def only_one(fraction):
        return 0.1 if fraction == 1 else 0.0

    assert expected_fraction(1.01, 0.01, only_one).expr == 1
    assert expected_fraction(2.01, 0.01, only_one) is None
    assert expected_fraction(1.04, 0.01, only_one) is None
    assert expected_fraction(1.01, 0.06, only_one) is None


@pytest.mark.parametrize("uncertainty", [1e-1, 1e-2, 3e-3, 1e-4])
def test_random_numbers_pass_no_more_often_than_is_allowed(uncertainty):
    values = np.random.default_rng(0).uniform(0, 9, 3000).tolist()
    passed = [value for value in values if expected_fraction(value, uncertainty, lambda _: 0.01)]
    assert len(passed) <= 45


@pytest.mark.parametrize("value", [math.nan, math.inf, 1e308])
def test_a_number_out_of_range_is_no_fraction(value):
    assert expected_fraction(value, 1.0, lambda _: 0.01, 4) is None


@pytest.mark.parametrize("form", [2 * h * c**2, h / (2 * pi), 1 / c**2], ids=str)
def test_a_product_of_named_constants_is_found(form):
    value = float(form.subs(NAMED))
    assert named_product(value, 1e-12 * value, NAMED, 0.01) == form


def test_random_numbers_are_no_products():
    values = NAMED["c"] * np.exp(np.random.default_rng(0).uniform(-2, 2, 20))
    assert not any(named_product(value, 1e-9 * value, NAMED, 0.01) for value in values.tolist())
