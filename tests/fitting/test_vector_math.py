import math
from functools import cache

import mpmath
import pytest
from hypothesis import given
from hypothesis import strategies as st

from symgp.fitting.kernel.compiler.machine_code import MachineCode
from symgp.fitting.kernel.vector_math import cos, exp, log, sin

ANGLES = st.floats(-1e6, 1e6) | st.integers(-1000, 1000).map(lambda turns: turns * math.pi / 2)
ARGUMENTS = {
    "exp": st.floats(-708, 709),
    "log": st.floats(1e-307, 1e308) | st.floats(0.5, 2),
    "sin": ANGLES,
    "cos": ANGLES,
}


def all_four(x: float) -> tuple[float, float, float, float]:
    return exp(x), log(x), sin(x), cos(x)


compiled = cache(lambda: MachineCode(all_four, [float]))


def computed(name, argument):
    return compiled()(float(argument))[list(ARGUMENTS).index(name)]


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
