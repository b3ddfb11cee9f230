import pickle

import numpy as np
import pytest
import sympy

from symgp import SymbolicRegressor
from symgp.algebra.canonical import Builder
from symgp.algebra.conditionals import MOST_IN_CONDITION, rebuilt
from symgp.algebra.primitives import PROTECTED, Defined, Primitive, expand_definitions
from symgp.semantics.values import evaluate

x, y = sympy.symbols("x y")
DIV, LOG = PROTECTED["protected_div"].head, PROTECTED["protected_log"].head
GRID = np.array([[0.0, 0.0, -4.0, 2.0], [0.0, 3.0, 0.0, -1.0]])


@pytest.mark.parametrize(
    ("name", "args", "expected"),
    [
        ("protected_div", (x, y), [1, 0, 1, -2]),
        ("protected_log", (x,), [0, 0, np.log(4), np.log(2)]),
        ("protected_sqrt", (x,), [0, 0, 2, 2**0.5]),
        ("protected_sqrt", (sympy.exp(2 * y),), np.exp(GRID[1])),
        ("protected_div", (y, LOG(x)), [1, 1, 0, -1 / np.log(2)]),
        ("iflte", (x, y, x + 1, y), [1, 1, -3, -1]),
        ("protected_div", (y, DIV(x, y)), [0, 1, 0, 0.5]),
        ("protected_div", (y, 1 + DIV(y, LOG(x))), [0, 1.5, 0, 1 / (1 / np.log(2) - 1)]),
    ],
)
def test_a_protected_operator_is_the_same_written_out(name, args, expected):
    call = PROTECTED[name].head(*args)
    written = expand_definitions(call)
    assert not written.has(Defined, sympy.re, sympy.zoo)
    assert pickle.loads(pickle.dumps(written)) == written
    for form in (call, written):
        np.testing.assert_allclose(evaluate(form, "xy", GRID), expected)
    by_sympy = [float(written.subs({x: p, y: q})) for p, q in GRID.T]
    np.testing.assert_allclose(by_sympy, expected)


def test_nested_protections_have_the_slopes_of_their_values():
    written = expand_definitions(LOG(LOG(x)) * DIV(y, x * LOG(y)))
    whole = Primitive("whole", sympy.Lambda((x, y), written))
    point = np.array([[0.3, -2.0], [1.7, -0.4]])
    with np.errstate(all="ignore"):
        for partial, step in zip(whole.partials, 1e-6 * np.eye(2)[:, :, None], strict=True):
            rise = whole.evaluate(*(point + step)) - whole.evaluate(*(point - step))
            np.testing.assert_allclose(partial(*point), rise / 2e-6, rtol=1e-6)


def test_a_condition_holds_only_a_few_conditionals():
    builder = Builder()
    node = top = builder.intern(x)
    for _ in range(MOST_IN_CONDITION + 1):
        node = builder.call(PROTECTED["protected_div"], [top, node])
    assert node is not builder.undefined
    assert builder.call(PROTECTED["protected_div"], [node, top]) is not builder.undefined
    assert builder.call(PROTECTED["protected_div"], [top, node]) is builder.undefined


def test_the_regressor_shows_protection_as_a_piecewise():
    columns = {"x": np.arange(-10.0, 20), "y": np.arange(30.0) % 4}
    target = [p / q if q else 1.0 for p, q in zip(*columns.values(), strict=True)]
    model = SymbolicRegressor(
        method="gp", primitives=["+", "pdiv"], max_evaluations=1000, random_state=0
    ).fit(columns, target)
    assert model.result_.best.expression.has(sympy.Piecewise)
    np.testing.assert_allclose(model.predict(columns), target)


def test_a_comparison_whose_canonical_form_alternates_can_be_a_condition():
    left, right = x * y - x, -(x**2) * y**3
    choice = sympy.Piecewise((1, rebuilt(sympy.Lt, [left, right])), (0, True))
    for point in ({x: 1, y: 0}, {x: 1, y: 2}):
        assert choice.subs(point) == int(bool((left < right).subs(point)))
