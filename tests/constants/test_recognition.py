import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sympy import E, Float, Integer, Rational, exp, log, pi, sqrt

from symgp.constants.grammar import grammar, spell
from symgp.constants.recognition import best_match, recognise

FORMS = [
    *(Integer(n) for n in (1, -7, 1000, 86400, 299792458)),
    *(Rational(*pair) for pair in ((2, 7), (-32, 5), (23, 10), (1, 64), (355, 113), (1, 5040))),
    *(1 / (4 * pi), 3 / (8 * pi**2), 1 / sqrt(2 * pi), 8 * pi**5 / 15, sqrt(8 / pi), -13 * pi / 5),
    *(sqrt(3) / 2, (1 + sqrt(5)) / 2, (1 - sqrt(5)) / 2, 2 ** Rational(1, 3), sqrt(2) - 1),
    *(log(2), 1 / log(10), 20 / log(10), E, exp(Rational(-1, 2)), 2 * sqrt(2 * log(2))),
    *(
        log(Rational(21, 20)),
        exp(Rational(-31, 100)),
        11 * sqrt(723) / 10,
        Integer(299792458) ** -2,
    ),
]


@pytest.mark.parametrize("form", FORMS, ids=str)
def test_finds_closed_forms(form):
    value = float(form) * (1 + 1e-15)
    assert abs((recognise(value, 1e-15 * abs(value)) - form).evalf(40)) < 1e-35


@pytest.mark.parametrize("value", [0.1591, 9.81, -273.15, 6.62607015e-34, 3e8, 4.2e-250, 4.2e200])
def test_decimals_stay_floats(value):
    assert recognise(value * (1 + 4e-16), 5e-16 * abs(value)) == Float(value)


def test_needs_more_digits_for_more_complex_forms():
    assert recognise(0.15915494, 1e-8) == 1 / (2 * pi)
    assert recognise(0.15915, 1e-5) is None
    complex_form = 17 * sqrt(7) / (11 * pi)
    assert recognise(float(complex_form), 1e-8) is None
    assert recognise(float(complex_form), 1e-14) == complex_form


def test_a_near_miss_is_not_a_match():
    assert recognise(math.pi + 1e-11, 1e-15) is None
    assert recognise(3e-17, 1e-16) == 0
    assert recognise(3.1234567890123e-17, 1e-33) is None


@pytest.mark.parametrize("digits", [2, 4, 6, 8, 10, 13, 16])
def test_random_numbers_have_no_form(digits):
    values = np.exp(np.random.default_rng(digits).uniform(-5, 5, 500))
    assert not any(recognise(value, value * 10.0**-digits) for value in values)


def test_the_stated_chance_is_about_the_rate_of_coincidences():
    values = np.exp(np.random.default_rng(0).uniform(-2, 2, 3000))
    matches = sum(best_match(value, value * 1e-6, 0.01) is not None for value in values)
    assert 5 <= matches <= 90


@given(st.floats(), st.floats(min_value=0))
def test_a_match_is_within_the_uncertainty(value, uncertainty):
    form = recognise(value, uncertainty)
    assert form is None or abs(float(form) - value) <= 4.01 * uncertainty + 2e-15 * abs(value)


def test_factors_are_spelled_as_they_are_valued():
    for factor in grammar().factors[::23]:
        assert float(spell(factor.spelling)) == pytest.approx(factor.value, rel=1e-14)


def test_refuses_a_negative_uncertainty():
    with pytest.raises(ValueError, match="uncertainty"):
        recognise(1.0, -1.0)
