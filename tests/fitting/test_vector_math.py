import math

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from symgp.fitting.kernel.vector_math import FUNCTIONS

ANGLES = st.floats(-1e6, 1e6) | st.integers(-1000, 1000).map(lambda turns: turns * math.pi / 2)
ARGUMENTS = {
    "exp": st.floats(-708, 709),
    "log": st.floats(1e-307, 1e308) | st.floats(0.5, 2),
    "sin": ANGLES,
    "cos": ANGLES,
}


@np.errstate(all="ignore")
def computed(name, argument):
    return FUNCTIONS[name](np.array([argument], float))[0]


@pytest.mark.parametrize("name", ARGUMENTS)
@given(st.data())
def test_they_are_good_to_a_few_units_in_the_last_place(name, data):
    argument = data.draw(ARGUMENTS[name])
    with mpmath.workdps(40):
        wanted = float(getattr(mpmath, name)(argument))
    assert abs(computed(name, argument) - wanted) <= 4 * math.ulp(wanted)


@pytest.mark.parametrize(
    ("name", "argument"),
    [
        ("log", 0),
        ("log", -1),
        ("sin", math.inf),
        ("cos", 1e300),
        *((name, math.nan) for name in ARGUMENTS),
    ],
)
def test_what_they_cannot_compute_is_nan(name, argument):
    assert math.isnan(computed(name, argument))


def test_exp_overflows_and_underflows():
    assert [computed("exp", x) for x in (-math.inf, -1e5, 1e5, math.inf)] == [
        0,
        0,
        math.inf,
        math.inf,
    ]


@np.errstate(all="ignore")
def test_powers_agree_with_numpy_for_bases_of_any_sign():
    bases, exponents = np.meshgrid([-2.5, -1, 0, 0.3, 1, 40], [-3, -2, -0.5, 0, 1, 1.7, 2, 7])
    np.testing.assert_allclose(FUNCTIONS["power"](bases, exponents), bases**exponents, rtol=1e-14)
    assert np.isnan(
        FUNCTIONS["power"](np.array([np.nan, 1, 0]), np.array([0, np.nan, np.nan]))
    ).all()
