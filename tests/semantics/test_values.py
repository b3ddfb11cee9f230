import tracemalloc

import numpy as np
import pytest
import sympy
from hypothesis import given, settings
from sympy import asin, atan, exp, log, sqrt, tanh

from symgp.algebra.canonical import Builder
from symgp.operators.context import Context
from symgp.semantics.dataset import Dataset
from symgp.semantics.values import Values, evaluate
from tests.strategies import NAMES, POINTS, SYMBOLS, UNUSUAL, formulas, language_of, stable_value

x, y, z = SYMBOLS


@given(formulas() | formulas(UNUSUAL))
@settings(max_examples=200)
def test_values_agree_with_mpmath(expr):
    for point, value in zip(POINTS, evaluate(expr, NAMES, POINTS.T), strict=True):
        if (wanted := stable_value(expr, point)) is not None:
            assert value == pytest.approx(wanted, rel=1e-9, abs=1e-12)


@pytest.mark.parametrize(
    ("expr", "outside"),
    [
        (log(x), 0), (sqrt(x), -1), (asin(x), 1.5), (1 / x, 0), (x**0.3, -2), (x**x, -0.5),
        (atan(1 / x), 0), (exp(-1 / x**2), 0), (tanh(log(x)), 0), (sympy.gamma(x), -2),
        (1 / sympy.gamma(x), 0), (sympy.Max(1, log(x)), -1), ((2 * x) ** log(-x + 1), 2),
    ],
    ids=str,
)  # fmt: skip
def test_outside_the_domain_a_row_is_nan_and_the_individual_invalid(expr, outside):
    columns = np.array([[0.5, outside], [1, 1], [1, 1]], dtype=float)
    assert np.isnan(evaluate(expr, NAMES, columns)).tolist() == [False, True]
    context = Context(language_of(), Dataset.of(NAMES, columns, np.array([0.0, 1.0])))
    assert context.error(context.builder.intern(expr)) == np.inf


def test_floats_keep_all_their_digits():
    number = 0.1 + 0.2
    assert evaluate(sympy.Float(number) * x, ["x"], np.ones((1, 1)))[0] == number != 0.3


def test_integers_do_not_wrap_and_a_constant_fills_every_row():
    columns = np.array([[10**6, 2]])
    np.testing.assert_allclose(evaluate(x**5, ["x"], columns), [1e30, 32])
    assert evaluate(sympy.pi, ["x"], columns).tolist() == [np.pi, np.pi]


def test_a_missing_column_is_named():
    with pytest.raises(ValueError, match="no column 'y'"):
        evaluate(x + y, ["x"], np.ones((1, 3)))


def test_the_cache_keeps_to_its_bytes_and_changes_no_value():
    builder, column, budget = Builder(), np.linspace(1, 2, 10_000), 1 << 20
    values = Values([x], column[None], max_bytes=budget)
    nodes = [builder.intern(x + shift) for shift in range(200)]
    values.of(nodes[1])
    tracemalloc.start()
    try:
        correct = [values.of(node)[0] == 1 + shift for shift, node in enumerate(nodes)]
        held = tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
    assert all(correct)
    assert column.nbytes < held <= budget
    assert values.of(nodes[-1]) is values.of(nodes[-1])
