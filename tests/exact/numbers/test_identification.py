import math
import random
from decimal import Decimal

import mpmath
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st
from sympy import Catalan, E, Rational, exp, gamma, log, pi, sqrt, zeta

from symgp import identify
from symgp.constants.evidence import Evidence
from symgp.engine.budget import Budget
from symgp.exact.numbers.digits import Digits, natural_bits
from symgp.exact.numbers.identification import NumberConjecture
from symgp.exact.numbers.stages import explanations

x = sympy.Symbol("x")


def find(number, digits, basis=None):
    """With a limit long enough never to be reached."""
    return identify(str(number.evalf(digits)), basis, max_time=20)


@pytest.mark.parametrize(
    ("number", "digits"),
    [
        (pi**2 / 12 - log(2) ** 2 / 2, 50),
        (sqrt(2) + sqrt(3), 50),
        (exp(pi) / 3, 50),
        (-(pi**2) / 6, 12),
        (Rational(1234567, 7654321), 40),
        (7 * zeta(3) / 8 - pi**2 * log(2) / 12 + log(2) ** 3 / 6, 40),
        (gamma(Rational(1, 4)) ** 2 / sqrt(8 * pi), 30),
        ((E + 1) / (E - 1), 25),
        (sqrt(1 + sqrt(7)), 60),
        (gamma(Rational(1, 5)) + sympy.sin(2), 30),
        (exp(pi * sqrt(163)), 30),
    ],
    ids=str,
)
def test_a_closed_form_comes_back(number, digits):
    found = find(number, digits)
    assert found.expression == number
    assert 5 <= found.evidence.unused_rows < digits


def test_algebraic_numbers_have_their_minimal_polynomial():
    assert find(sqrt(2) + sqrt(3), 30).minimal_polynomial == x**4 - 10 * x**2 + 1
    root = sympy.CRootOf(x**5 - x + 1, 0)
    assert find(root, 30).minimal_polynomial == x**5 - x + 1
    assert find(pi, 30).minimal_polynomial is None


@settings(max_examples=5)
@given(st.lists(st.integers(-20, 20), min_size=3, max_size=3).filter(any), st.integers(1, 30))
def test_rational_combinations_come_back(weights, denominator):
    number = sum(w * c for w, c in zip(weights, (1, Catalan, pi * log(2)), strict=True))
    number = sympy.S(number) / denominator
    assert find(number, 40).expression == number


def test_a_basis_replaces_the_default():
    bessel = sympy.besselj(0, 1)
    number = 3 * zeta(3) / 7 + pi * bessel
    assert find(number, 30, ["zeta(3)", "pi", bessel, 1]).expression == number
    dependent = find(log(12) / 5, 20, ["log(2)", "log(3)", "log(6)"]).expression
    assert sympy.expand_log(dependent - log(12) / 5, factor=True).equals(0)


def test_the_last_digit_may_be_rounded_or_cut_off_but_not_wrong():
    for text, agrees in (
        ("2.71828182846", True),
        ("2.71828182845", True),
        ("2.71828182847", False),
    ):
        assert Digits.read(text).agree_with(E) is agrees


def test_digits_past_those_that_are_searched_are_checked():
    right = str((pi**2 / 6).evalf(1000))
    assert identify(right, max_time=20).evidence.unused_rows > 990
    assert not list(explanations(Digits.read(right[:-5] + "00000"), None, Budget(max_work=0.1)))


def test_numbers_of_every_kind():
    with mpmath.workdps(40):
        precise = mpmath.zeta(2)
    for number in (math.pi**2 / 6, precise, zeta(2).evalf(25), Decimal("1.64493406684822")):
        assert identify(number, max_time=20).expression == pi**2 / 6
    assert Digits.read(precise).count >= 38 and mpmath.mp.prec == 53
    assert Digits.read(" 1,644 934\n066 8…") == Digits.read("1.6449340668")


def lawless():
    rng = random.Random(0)
    yield from (f"0.{rng.randrange(10**digits)}" for digits in (9, 16, 50))
    yield from ("1.00000000000000000000000371", "0.5", "0.000000000000", "1.2345678901e-4000")
    # One wrong digit far from the end.
    yield "3.14159265358979323846264339327950288"


@pytest.mark.parametrize("text", list(lawless()))
def test_lawless_numbers_give_nothing(text):
    assert not list(explanations(Digits.read(text), None, Budget(max_work=0.2)))


def test_the_code_for_integers_is_a_prefix_code():
    head = 100_000
    assert sum(2 ** -natural_bits(k) for k in range(1, head)) + 1 / math.log2(head) < 1


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        (["pi"], ValueError, "decimal number"),
        (["1.5 2.5"], ValueError, "one decimal number"),
        (["1,234"], ValueError, "decimal number"),
        ([math.nan], ValueError, "finite"),
        (["0." + "3" * 5001], ValueError, "limit of 5,000 digits"),
        (["1e999999999"], ValueError, "exponent"),
        ([3], TypeError, "as a string"),
        (["1.5", "pi"], TypeError, "must be a list"),
        (["1.5", ["x"]], ValueError, "not a constant"),
        (["1.5", ["1.5*pi"]], ValueError, "not exact"),
        (["1.5", [sympy.I]], ValueError, "real"),
        (["1.5", ["__import__('os')"]], ValueError, "unknown function"),
        (["1.5", None, 0], ValueError, "max_time"),
    ],
)
def test_bad_input_is_refused_with_the_cause(arguments, error, message):
    with pytest.raises(error, match=message):
        identify(*arguments)


def test_a_result_longer_than_python_prints_is_printed():
    found = NumberConjecture(sympy.Integer(10) ** 4500, Evidence.confirmed(9, "digit"))
    assert all("0" * 4500 in text for text in (str(found), found.latex(), str(found.as_dict())))
