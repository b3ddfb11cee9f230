"""Desired outputs, and the library that is searched for them."""

import numpy as np
import pytest
import sympy
from hypothesis import assume, given
from hypothesis import strategies as st
from sympy import Abs, Max, cos, exp, log, sin, sqrt, tan

from symgp.algebra.canonical import Builder
from symgp.algebra.sites import walk
from symgp.operators.context import Context
from symgp.semantics.dataset import Dataset
from symgp.semantics.desired import Desired, desired_outputs
from symgp.semantics.impact import backpropagate
from symgp.semantics.spine import impact_at
from symgp.semantics.surroundings import Surroundings
from symgp.semantics.values import Values, evaluate
from tests.strategies import LOGISTIC, NAMES, SYMBOLS, formulas, language_of, sample

x, y, z = SYMBOLS
PI = np.pi


def desired_of_x(expr, aim, at):
    root = Builder().intern(expr)
    path = next(path for path, node in walk(root) if node.expr == x)
    values = Values([x, y], np.array(at, dtype=float)[:, None])
    found = desired_outputs(root, path, np.array([float(aim)]), values)
    return "any" if found.is_free[0] else sorted(c for c in found.choices[:, 0] if c == c)


@pytest.mark.parametrize(
    ("expr", "aim", "at", "expected"),
    [
        (x + y + 1, 5, (0, 2), [2]),
        (3 * x * y, 12, (1, 2), [2]),
        (x * y, 0, (1, 0), "any"),
        (x * y, 1, (1, 0), []),
        (y * exp(x), 0, (1, 0), "any"),
        (y / x, 0, (1, 2), []),
        (x**2, 9, (1, 0), [-3, 3]),
        (x**2, -9, (1, 0), []),
        (x**3, -8, (1, 0), [-2]),
        (sqrt(x), -2, (1, 0), []),
        (y**x, 8, (1, 2), [3]),
        (y**x, 1, (5, 1), "any"),
        (y**x, 2, (5, 1), []),
        (x**y, 1, (5, 0), "any"),
        (exp(x), -1, (1, 0), []),
        (log(x), 0, (2, 0), [1]),
        (sin(x), 0.5, (1, 0), [PI / 6, 5 * PI / 6]),
        (sin(x), 0.5, (7, 0), [13 * PI / 6, 17 * PI / 6]),
        (sin(x), 1.5, (1, 0), []),
        (cos(x), 0.5, (0, 0), [-PI / 3, PI / 3]),
        (tan(x), 3**0.5, (3.5, 0), [4 * PI / 3]),
        (sympy.asin(x), 2, (0, 0), []),
        (Abs(x), 2, (1, 0), [-2, 2]),
        (Max(x, y), 5, (1, 2), [5]),
        (Max(x, y), 1, (1, 2), []),
        ((x**2 - 5) ** 2, 16, (1, 0), [-3, -1, 1, 3]),
        (sympy.gamma(x), 6, (3.5, 0), [4]),
        (language_of([LOGISTIC]).primitives[0].head(x), 0.75, (0, 0), [np.log(3)]),
    ],
    ids=str,
)
def test_a_row_has_several_values_any_or_none(expr, aim, at, expected):
    found = desired_of_x(expr, aim, at)
    assert found == (expected if expected == "any" else pytest.approx(expected))


def with_stand_in(expr, path, symbol):
    if not path:
        return symbol
    args = list(expr.args)
    args[path[0]] = with_stand_in(args[path[0]], path[1:], symbol)
    return expr.func(*args, evaluate=False)


@given(formulas(max_leaves=5), st.integers(0, 100))
def test_every_choice_meets_the_aim(expr, draw):
    context = Context(language_of(), sample(x, rows=8))
    root = context.builder.intern(expr)
    outputs = context.outputs(root)
    assume(outputs is not None and np.abs(outputs).max() < 1e3)
    path, _ = list(walk(root))[draw % root.size]
    aim = 0.9 * outputs + 0.01
    opened = with_stand_in(expr, path, sympy.Symbol("site"))
    for choice in desired_outputs(root, path, aim, context.values).choices:
        reached = evaluate(opened, [*NAMES, "site"], np.vstack([context.data.columns, choice]))
        rows = (np.abs(choice) < 1e4) & (np.abs(choice) > 1e-4)
        np.testing.assert_allclose(reached[rows], aim[rows], rtol=1e-4, atol=1e-6)


@given(formulas())
def test_one_sites_impact_is_what_the_backward_pass_gives(expr):
    context = Context(language_of(), sample(x, rows=5))
    root = context.builder.intern(expr)
    assume(context.outputs(root) is not None)
    with np.errstate(all="ignore"):
        for path, _, impact in backpropagate(root, context.values):
            np.testing.assert_allclose(impact_at(root, path, context.values), impact, rtol=1e-12)


@pytest.fixture(scope="module")
def context():
    columns = np.random.default_rng(0).uniform(1, 3, (3, 30))
    return Context(language_of(), Dataset.of(NAMES, columns, columns[0], columns[1] ** 2))


@given(st.integers(0, 10_000), st.integers(1, 3))
def test_the_nearest_tree_is_the_one_that_a_plain_scan_finds(context, seed, count):
    library, rng = context.library, np.random.default_rng(seed)
    choices = library.values[rng.integers(len(library), size=count)] * rng.uniform(0.9, 1.1, 30)
    choices[rng.random(choices.shape) < 0.3] = np.nan

    def distance(outputs):
        gaps = np.fmin.reduce((outputs[..., None, :] - choices) ** 2, axis=-2)
        return np.nan_to_num(gaps) @ context.data.weights

    found = library.nearest(Desired(choices, np.zeros(30, dtype=bool)))
    assert distance(context.outputs(found)) <= distance(library.values).min() * (1 + 1e-6)


def test_the_library_offers_a_constant_a_line_or_nothing(context):
    library, (xs, ys, _), nowhere = context.library, context.data.columns, np.full(30, np.nan)
    assert library.nearest(Desired(np.full((1, 30), 7.5), nowhere < 0)).value == pytest.approx(7.5)
    assert library.nearest(Desired(nowhere[None], nowhere < 0)) is None
    assert library.best_line(nowhere) is None
    with np.errstate(all="ignore"):
        line = library.best_line(np.where(xs < 2.5, 4 - 3 * xs / ys, np.nan))
    np.testing.assert_allclose(context.outputs(line), 4 - 3 * xs / ys)


@pytest.mark.parametrize(
    ("expr", "is_safe"),
    [(log(x) / y, True), (1 / (x - 2), False), (sqrt(x - 0.99), False), (sin(1 / (y - 2)), False)],
)
def test_what_could_fail_on_an_unseen_row_is_not_safe(context, expr, is_safe):
    assert Surroundings.of(context.data).is_safe(expr) == is_safe
