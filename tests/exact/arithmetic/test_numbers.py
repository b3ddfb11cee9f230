from decimal import Decimal
from fractions import Fraction

import flint
import mpmath
import numpy as np
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st

from symgp.exact.arithmetic.numbers import fraction, read_numbers


@given(st.fractions())
def test_every_spelling_of_a_fraction_reads_the_same(number):
    top, bottom = number.as_integer_ratio()
    spellings = [number, str(number), sympy.Rational(top, bottom), flint.fmpq(top, bottom)]
    assert set(map(fraction, spellings)) == {number}


def test_rounded_numbers_cover_the_truth_whatever_the_precision_is_now():
    truth = [Fraction(k, 7) * Fraction(10) ** (k - 5) for k in range(1, 12)]
    with mpmath.workdps(50):
        binary = [mpmath.mpf(v.numerator) / v.denominator for v in truth]
    for column in (binary, [Decimal(mpmath.nstr(v, 50)) for v in binary]):
        read = read_numbers(column)
        assert 49 <= read.digits <= 50
        for true, value, radius in zip(truth, read.values, read.radii, strict=True):
            assert abs(true - value) <= radius < true / 10**47


def test_whole_and_short_numbers_are_exact():
    with mpmath.workdps(50):
        powers = [mpmath.mpf(3) ** n + 1 for n in range(61)]
    assert read_numbers(powers).values[-1] == 3**60 + 1
    for column in (powers, [str(10**40 + 1)], [np.int64(3), Decimal("1.5")]):
        assert read_numbers(column).digits is None


@pytest.mark.parametrize("bad", ["1/0", "abc", "1e999999999", float("nan"), mpmath.inf, 1j, None])
def test_refuses_what_is_no_finite_real_number(bad):
    with pytest.raises((ValueError, TypeError), match="number"):
        fraction(bad)
