import numpy as np
import pytest
from hypothesis import assume, given
from sympy import Lambda, Max, acos, cos, cosh, exp, log, sin, sqrt, tan

from symgp.algebra.intervals import Encloser
from symgp.algebra.monotonicity import direction_of
from symgp.algebra.primitives import Primitive
from tests.boxes import assert_direction, both_back_ends, boxes, formulas
from tests.strategies import SYMBOLS

x, y, z = SYMBOLS


@both_back_ends
@pytest.mark.parametrize(
    ("expr", "side", "direction"),
    [
        (x * log(x) * y, (1, 3), 1),
        (x * (x - 3), (0, 4), None),  # Increasing times increasing.
        (acos(1 / x), (2, 3), 1),  # Decreasing of decreasing.
        (x * exp(-x), (-2, 0), 1),
        (-2 * sqrt(x), (0, 1), -1),
        (sqrt(x), (-1, 1), None),
        (x**-2, (-2, -1), 1),
        (x**3, (-1, 1), 1),
        (x**2, (-1, 1), None),
        (sin(x), (-1, 1), 1),
        (cos(x), (0.1, 3), -1),
        (sin(x), (1, 2), None),
        (tan(x), (1, 2), None),
        (cosh(x) + abs(x), (-2, -1), -1),
        ((y / 3) ** x, (-1, 1), -1),
        (Max(x, y), (0, 3), 1),
        (y, (0, 1), 0),
        (Primitive("f", Lambda(z, 1 / (1 + exp(z)))).head(x), (-9, 9), -1),
    ],
    ids=str,
)
def test_the_rules(expr, side, direction, intervals):
    assert direction_of(expr, x, Encloser({x: side, y: (1, 2)}, intervals)) == direction


@both_back_ends
@given(formulas(max_leaves=5).filter(lambda expr: expr.has(x)), boxes)
def test_a_claimed_direction_holds(intervals, expr, box):
    direction = direction_of(expr, x, Encloser(box, intervals))
    assume(direction)
    assert_direction(expr, x, direction, box, np.random.default_rng(0))
