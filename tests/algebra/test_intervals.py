import math
import subprocess
import sys

import mpmath
import numpy as np
import pytest
import sympy
from hypothesis import given
from sympy import Lambda, Rational, exp, log, sin, sqrt

from symgp.algebra.intervals import enclose, tight_bounds
from symgp.algebra.precise import precise_value
from symgp.algebra.primitives import BUILT_IN, Primitive
from tests.boxes import both_back_ends, boxes, formulas, needs_pyinterval, points_in
from tests.strategies import SYMBOLS

x, y, z = SYMBOLS


def assert_holds_samples(expr, box, intervals):
    enclosure = enclose(expr, box, intervals)
    for point in points_in(box, np.random.default_rng(0)):
        value = precise_value(expr, point, digits=120)
        if mpmath.isfinite(value):
            assert float(value) in enclosure, point
    return enclosure


@both_back_ends
@given(formulas(), boxes)
def test_an_enclosure_holds_every_sampled_value(intervals, expr, box):
    assert_holds_samples(expr, box, intervals)


@both_back_ends
@pytest.mark.parametrize("name", BUILT_IN)
def test_every_primitive_has_a_rule_that_is_tight_on_a_small_box(intervals, name):
    primitive = BUILT_IN[name]
    expr = (primitive.head or primitive.form)(*SYMBOLS[: primitive.arity])
    small = assert_holds_samples(expr, {x: (0.4, 0.41), y: (1.5, 1.51)}, intervals)
    assert small.is_total and small.high - small.low < 0.2
    for side in [(-3.3, -0.2), (-0.5, 2.0), (0.0, 0.0), (-2.0, -2.0), (0.0, 800.0), (-1e30, 1)]:
        assert_holds_samples(expr, {x: side, y: (-2.0, 3.0)}, intervals)


@both_back_ends
def test_ends_are_rounded_outwards(intervals):
    for expr in (x / 3, x + Rational(1, 10), sympy.pi * x, exp(x), sqrt(2 * x), exp(-800 * x)):
        enclosure = enclose(expr, {x: (1, 1)}, intervals)
        assert Rational(enclosure.low) < expr.subs(x, 1) < Rational(enclosure.high)


@both_back_ends
@pytest.mark.parametrize(
    "expr", [1 / x, log(x), sqrt(x), sympy.asin(2 * x), sympy.tan(2 * x), x**y]
)
def test_a_partial_function_is_not_called_total(intervals, expr):
    assert not enclose(expr, {x: (-1, 1), y: (0.5, 2)}, intervals).is_total


@both_back_ends
def test_a_formula_defined_nowhere_has_no_values(intervals):
    assert enclose(1 + log(x), {x: (-2, -1)}, intervals).pieces == ()


@both_back_ends
def test_a_tower_of_exponentials_overflows_to_an_open_end(intervals):
    enclosure = enclose(exp(exp(exp(exp(exp(x))))), {x: (5, 9)}, intervals)
    assert enclosure.low > 1e300 and enclosure.high == math.inf


@both_back_ends
def test_other_functions_get_their_rule_from_their_definition(intervals):
    logistic = Primitive("logistic", Lambda(x, 1 / (1 + exp(-x)))).head
    assert enclose(logistic(y), {}, intervals).pieces == ((0.0, 1.0),)
    assert assert_holds_samples(sympy.asinh(x) + sympy.sec(x), {x: (0, 1)}, intervals).high < 3
    assert not enclose(sympy.besselj(0, x), {x: (0, 1)}, intervals).is_bounded


@needs_pyinterval
def test_pyinterval_keeps_the_gap_between_two_rays():
    assert enclose(1 / x, {x: (-1, 2)}, "pyinterval").pieces == ((-math.inf, -1), (0.5, math.inf))
    assert enclose(1 / x, {x: (-1, 2)}).pieces == ((-math.inf, math.inf),)


def test_bisection_tightens_bounds_from_outside():
    low, high = tight_bounds(sin(x) * sympy.cos(x), {x: (0, 3)})
    assert -0.52 < low <= -0.5 and 0.5 <= high < 0.52


def test_bad_requests_are_refused():
    with pytest.raises(ValueError, match="'mpmath' or 'pyinterval'"):
        enclose(x, {}, "arb")
    with pytest.raises(ValueError, match="range of x"):
        enclose(x, {x: (2, 1)})


def test_a_missing_back_end_says_how_to_install_it():
    code = (
        "import sys; sys.modules['interval'] = None\n"
        "from symgp.algebra.interval_backends import backend_named; backend_named('pyinterval')"
    )
    ran = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "ValueError" in ran.stderr and "pip install" in ran.stderr


@needs_pyinterval
def test_pyinterval_leaves_long_doubles_their_precision():
    enclose(exp(x) + log(x), {x: (1, 2)}, "pyinterval")
    assert np.longdouble(1) + np.finfo(np.longdouble).eps > 1
