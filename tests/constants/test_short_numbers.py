from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sympy import Rational

from symgp.constants.recognition import MAX_CHANCE, TOLERANCE
from symgp.constants.short_numbers import find_short_number, short_numbers

decimals = st.builds(
    lambda top, places: Fraction(top, 10**places), st.integers(-9999, 9999), st.integers(0, 4)
)
fractions = st.builds(Fraction, st.integers(-44, 44), st.integers(1, 44))


def test_a_scan_pays_for_each_value_that_it_tries():
    others = np.random.default_rng(0).uniform(1, 9, 5000)
    assert find_short_number(np.append(others, -2.7), 1e-14) == (5000, Rational(-27, 10))
    assert find_short_number(np.array([-2.7]), 1e-8) is not None
    assert find_short_number(np.append(others, -2.7), 1e-8) is None


@given(decimals | fractions)
def test_any_short_number_is_found(number):
    assert find_short_number(np.array([np.pi, float(number)]), 1e-14) == (1, number)


@pytest.mark.parametrize(
    "ascending", [("2", "7", "2.7", "2.07", "2.071"), ("1/3", "2/7", "22/7"), ("3.7", "0.037")]
)
def test_more_digits_and_stranger_sizes_are_longer(ascending):
    lengths = short_numbers().lengths_of(np.array([float(Fraction(text)) for text in ascending]))
    assert np.all(np.diff(lengths) > 0) and np.all(np.isfinite(lengths))


def test_what_is_not_short_has_no_length_and_is_not_found():
    others = np.array([np.pi, 2.07131, 1e9, np.nan])
    assert np.all(np.isinf(short_numbers().lengths_of(others)))
    assert find_short_number(others, 1e-14) is None


def test_the_threshold_bounds_the_share_of_random_values_that_match():
    """The share is the length of the intervals that would be accepted, so nothing is sampled."""
    table = short_numbers()
    near = table.values[(table.values >= 1) & (table.values < 2)][::20]
    for width in (1e-7, 1e-9, 1e-10):
        accepted = sum(find_short_number(np.array([value]), width) is not None for value in near)
        assert 0 < 20 * accepted * 2 * TOLERANCE * width <= TOLERANCE * MAX_CHANCE
