import mpmath
import numpy as np
import pytest
from hypothesis import given
from sympy import Lambda, Max, cos, exp, log, sin, sqrt

from symgp.algebra.parity import parity_of
from symgp.algebra.precise import precise_value
from symgp.algebra.primitives import Primitive
from tests.boxes import formulas, points_in
from tests.strategies import SYMBOLS

x, y, z = SYMBOLS


@pytest.mark.parametrize(
    ("expr", "parity"),
    [
        *[(e, "odd") for e in (x + x**3, y / x, sin(x * y), sin(x) * cos(x), x**3.0)],
        *[(e, "even") for e in (y, x * sin(x), log(1 + x**2), cos(x**3), y ** abs(x))],
        *[(e, None) for e in (x + 1, x + y, exp(x), sqrt(x), 2**x, x**y, cos(x + 1), Max(x, y))],
        (Primitive("f", Lambda(z, z / (1 + z**2))).head(x), "odd"),
    ],
    ids=str,
)
def test_the_rules(expr, parity):
    assert parity_of(expr, x) == parity


@given(formulas().filter(lambda expr: expr.has(x) and parity_of(expr, x)))
def test_a_claimed_parity_holds(expr):
    sign = 1 if parity_of(expr, x) == "even" else -1
    for point in points_in(dict.fromkeys(SYMBOLS, (-1.9, 2.1)), np.random.default_rng(0)):
        value, mirrored = (precise_value(expr, point | {x: s * point[x]}) for s in (1, -1))
        assert mpmath.isnan(value) == mpmath.isnan(mirrored)
        assert mpmath.isnan(value) or float(value) == pytest.approx(sign * float(mirrored))
