import numpy as np
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st
from sympy import exp, log, sin, sqrt, tan

from symgp.semantics.surroundings import Margins, Surroundings
from symgp.semantics.values import evaluate

x = sympy.Symbol("x")
RANGES = st.tuples(st.floats(-50, 50), st.floats(-50, 50)).map(sorted)
FORMULAS = st.sampled_from([1 / (x - 2), log(x) * x, sqrt(3 - x), tan(x / 9), sin(exp(exp(x)))])


@given(RANGES, st.booleans())
def test_a_widened_range_holds_the_range_and_keeps_its_sign(side, stops_at_zero):
    low, high = Margins(stops_at_zero=stops_at_zero).widened(*side)
    assert low <= side[0] <= side[1] <= high
    assert low >= 0 or side[0] <= 0
    assert high <= 0 or side[1] >= 0


@given(RANGES, FORMULAS)
def test_what_is_safe_is_finite_all_over_the_box(side, expr):
    around = Surroundings({x: side}, Margins())
    values = evaluate(expr, ["x"], np.linspace(*around.box[x], 50)[None])
    assert np.isfinite(values).all() or not around.is_safe(expr)


@pytest.mark.parametrize("stops_at_zero", [True, False])
def test_the_margins_say_whether_a_range_may_cross_the_zero_that_it_reaches(stops_at_zero):
    around = Surroundings({x: (0.0, 1.0)}, Margins(stops_at_zero=stops_at_zero))
    assert around.is_safe(sqrt(x)) == stops_at_zero


def test_a_bounded_function_of_an_overflowing_argument_is_not_safe():
    around = Surroundings({x: (1.0, 9.0)}, Margins())
    assert around.is_safe(sin(exp(x)))
    assert not around.is_safe(sin(exp(exp(x))))
