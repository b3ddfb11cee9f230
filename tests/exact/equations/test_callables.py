import math
import time

import mpmath
import pytest
import sympy

from symgp import closed_form, parse


def test_several_parameters_with_identified_constants():
    found = closed_form(
        lambda a, b: a / (b + mpmath.euler), {"b": (1, 2), "a": (0, 1)}, max_time=120
    )
    assert found.expression == sympy.Symbol("a") / (sympy.Symbol("b") + sympy.EulerGamma)
    assert found.evidence.level == "exact" and found.evidence.digits >= 30
    assert mpmath.mp.dps == 15


def test_whole_parameters_and_functions_in_doubles():
    found = closed_form(lambda n: sum(k**3 for k in range(n + 1)), range(30), max_time=120)
    assert sympy.expand(found.expression - parse("n^2*(n + 1)^2/4")) == 0
    found = closed_form(lambda x: math.exp(x) / 2, max_time=120)
    assert found.expression == parse("exp(x)/2") and found.evidence.digits <= 13


def test_a_match_in_doubles_alone_is_refused():
    assert closed_form(lambda x: x + mpmath.besselj(0, 9 * x) / 10**22, max_time=5) is None


def test_the_result_says_where_the_function_had_values():
    found = closed_form(lambda r: 1 / (1 - r) if r < 1 else mpmath.nan, (0.2, 2), max_time=120)
    low, high = (bound.rhs for bound in found.tested)
    assert 0.2 < low < 0.3 and 0.9 < high < 1
    assert "Tested    r >= 0.2" in str(found)


def test_the_limit_covers_the_function():
    assert closed_form(lambda x: time.sleep(600), max_time=0.3) is None


@pytest.mark.parametrize(
    ("function", "ranges", "message"),
    [
        ("x", None, "callable"),
        (lambda a: a, (2, 1), "run upwards"),
        (lambda a: a, (0, mpmath.inf), "finite"),
        (lambda a, b: a, {"a": (0, 1)}, "takes"),
        (lambda a: mpmath.sqrt(-a), None, "no finite real value"),
        (lambda a: [a], None, "must return a real number"),
    ],
)
def test_says_what_is_wrong(function, ranges, message):
    with pytest.raises((ValueError, TypeError), match=message):
        closed_form(function, ranges, max_time=120)


def test_points_where_the_function_is_inaccurate_are_left_out():
    def uneven(a):
        return 1 / a + (a < 1) * mpmath.sin(99 * a) / 10 ** (mpmath.mp.dps // 3)

    assert closed_form(uneven, (0.5, 3), max_time=120).expression == parse("1/a")
