import random
from fractions import Fraction

import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

from symgp import identify
from symgp.exact.numbers.digits import Digits
from symgp.exact.numbers.fitted_constants import closed_form_constant, rational_constant


def digits_of(number, count=40):
    return Digits.read(str(sympy.N(number, count)))


@settings(max_examples=50)
@given(st.integers(-(10**9), 10**9).filter(bool), st.integers(1, 10**9))
def test_a_fraction_is_recognised_from_its_digits(top, bottom):
    number = sympy.Rational(top, bottom)
    assert rational_constant(digits_of(number), None) == number


def test_a_decimal_is_a_float_only_on_rounded_data():
    decimal = sympy.Rational(371, 1000)
    assert rational_constant(digits_of(decimal), None) == decimal
    assert rational_constant(digits_of(decimal), 40) == sympy.Float(decimal, 40)
    assert rational_constant(digits_of(decimal / 10**60), None) == decimal / 10**60
    assert rational_constant(digits_of(sympy.Rational(1, 4)), 40).is_Rational


def test_a_ball_around_zero_is_zero():
    assert rational_constant(Digits(Fraction(1, 10**30), Fraction(1, 10**29), 0), 40) == 0


def test_random_digits_are_not_recognised():
    rng = random.Random(0)
    numbers = [Digits.read(f"0.{rng.randrange(10**19, 10**20)}") for _ in range(500)]
    assert all(rational_constant(digits, None) is None for digits in numbers)
    assert closed_form_constant(numbers[0]) is None


def test_a_fitted_constant_and_a_given_number_get_the_same_form():
    fraction, irrational = -sympy.Rational(123457, 987653), sympy.sqrt(5) / sympy.pi
    assert identify(str(fraction.evalf(40)), max_time=60).expression == fraction
    assert closed_form_constant(digits_of(fraction)) == fraction
    assert closed_form_constant(digits_of(irrational)) == irrational
