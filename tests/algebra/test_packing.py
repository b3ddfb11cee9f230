import pickle

import sympy
from hypothesis import given

from symgp.algebra.canonical import Builder
from symgp.engine.result import Formula
from tests.strategies import SYMBOLS, UNUSUAL, formulas

x = SYMBOLS[0]


def round_trip(expr):
    return pickle.loads(pickle.dumps(Formula(expr, 1, 0.0, 0.0))).expression


@given(formulas() | formulas(UNUSUAL))
def test_a_formula_comes_back_equal(expr):
    assert round_trip(expr) == expr


def test_nothing_is_rewritten():
    expr = sympy.Mul(2, x + 1, evaluate=False) + sympy.exp(sympy.log(x), evaluate=False)
    assert round_trip(expr) == expr


def test_deeply_nested_tanh_does_not_go_through_evaluation():
    builder = Builder()
    node = builder.intern(x)
    for _ in range(12):
        inner = builder.add([builder.one, builder.apply(sympy.sin, node)])
        node = builder.apply(sympy.tanh, builder.raised(inner, 0.5))
    assert round_trip(node.expr) == node.expr
