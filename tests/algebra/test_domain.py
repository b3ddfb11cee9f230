import pickle

import mpmath
import numpy as np
import pytest
import sympy
from hypothesis import given
from sympy import Lambda, Ne, S, asin, cos, exp, log, sqrt, tan

from symgp.algebra.domain import domain_of, singular_parts
from symgp.algebra.precise import precise_value
from symgp.algebra.primitives import Primitive
from tests.boxes import both_back_ends, formulas, points_in
from tests.strategies import SYMBOLS

x, y, z = SYMBOLS


@pytest.mark.parametrize(
    ("expr", "domain"),
    [
        (x**2 + sympy.sin(y), S.true),
        (1 / (1 + x**2) + log(1 + exp(y)) + sqrt(x**2 + y**2) + asin(sympy.tanh(x)), S.true),
        (1 / (x * y**2), Ne(x, 0) & Ne(y, 0)),
        (sqrt(x) + 1 / x, x > 0),
        (log(x) / (x + 1), x > 0),
        (1 / log(x), (x > 0) & Ne(x, 1)),
        (sqrt(3 - 2 * x), x <= S(3) / 2),
        (asin(x / 2), (x >= -2) & (x <= 2)),
        (z / sqrt(1 - x**2 / y**2), Ne(y, 0) & (x**2 / y**2 < 1)),
        (1 / (exp(x) - 1), Ne(exp(x), 1)),
        (tan(x), Ne(cos(x), 0)),
        (x**y, x > 0),
        (log(x) + log(-x), S.false),
        (Primitive("f", Lambda(z, 1 / (z - 1))).head(x), Ne(x, 1)),
    ],
    ids=str,
)
def test_conditions_are_tidy(expr, domain):
    assert domain_of(expr) == domain
    assert pickle.loads(pickle.dumps(domain_of(expr))) == domain


def test_implied_conditions_give_way_to_declarations():
    assert domain_of(log(x * y) / (x + y), positive=["x", y, z]) == (x > 0) & (y > 0)
    assert domain_of(sqrt(x * y), positive=[x]) == (x > 0) & (y >= 0)
    whole = sympy.Contains(y, S.Integers)
    assert domain_of(x**y, integer=[y]) == Ne(x, 0) & whole
    assert domain_of(x**y / (2 * y - 1), positive=[y], integer=[y]) == (y > 0) & whole
    assert domain_of(log(sympy.Symbol("x", positive=True) - 1)) == (x > 1)


@given(
    formulas(["+", "-", "*", "/", "sqrt", "log", "exp", "asin", "acos", "sin", "tanh", "square"])
)
def test_the_domain_is_where_the_formula_has_a_value(expr):
    conditions = [c for c in sympy.And.make_args(domain_of(expr)) if c is not S.true]

    def holds(condition, point):
        if condition is S.false:
            return False
        difference = precise_value(condition.lhs - condition.rhs, point)
        return not mpmath.isnan(difference) and condition.func(sympy.Float(difference), 0)

    for point in points_in(dict.fromkeys(SYMBOLS, (-2.1, 2.3)), np.random.default_rng(1), 40):
        if len({*point.values(), -2.1, 2.3}) == 5:
            is_defined = not mpmath.isnan(precise_value(expr, point))
            assert all(holds(condition, point) for condition in conditions) == is_defined


@both_back_ends
def test_singular_parts_are_those_that_can_vanish(intervals):
    box = {x: (0, 2), y: (1, 3)}
    assert singular_parts(log(x * y) / (y - 4), box, intervals) == [x]
    assert singular_parts(tan(x) + sqrt(x), box, intervals) == [cos(x)]
    assert singular_parts(1 / (x**2 - 2 * x + 1.5) + sympy.gamma(y), box, intervals) == []
    assert len(singular_parts(sympy.gamma(x), box, intervals)) == 1
