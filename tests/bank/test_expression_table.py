import numpy as np
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st

from symgp.algebra.primitives import DEFAULT_NAMES
from symgp.bank.donors import DonorSupply
from symgp.bank.enumeration import Bank
from symgp.bank.expression_table import ExpressionTable
from symgp.bank.screening import DonorScreen
from symgp.bank.shapes import DonorShapes
from symgp.semantics.values import evaluate
from tests.strategies import NAMES, SYMBOLS, language_of, sample

x, y, z = SYMBOLS
COLUMNS = sample(x, rows=40, low=0.5, high=2).columns


def restored(table):
    return table.offsets[:, None] + table.scales[:, None] * table.values


def supply(seed=0):
    language = language_of()
    return DonorSupply(language, Bank(language, COLUMNS, 300, np.random.default_rng(seed)), COLUMNS)


@given(st.integers(0, 10**6))
def test_rescaling_and_taking_keep_each_expression_with_its_values(seed):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(6, 9)) * 10.0 ** rng.integers(-3, 4, (6, 1)) + rng.normal(size=(6, 1))
    order = rng.permutation(6)[:4]
    table = ExpressionTable(values, np.arange(6.0), int).on_unit_interval()
    part = table.take(order).standardised()
    assert [part.expression(i) for i in range(4)] == order.tolist() == part.costs.tolist()
    widths = np.ptp(values[order], axis=1, keepdims=True)
    np.testing.assert_allclose((restored(part) - values[order]) / widths, 0, atol=1e-6)
    np.testing.assert_allclose(part.squares.mean(axis=1), 1, rtol=1e-5)


def test_constants_and_undefined_expressions_are_no_donors():
    values = np.array([[3, 3, 3], [1, np.nan, 2], [1, np.inf, 2], [1e9, 1e9, 1e9 + 1e-6]])
    assert not len(ExpressionTable(values, np.ones(4), int).on_unit_interval())


def test_every_block_of_shapes_has_the_values_of_its_expressions():
    donors, rng = supply(), np.random.default_rng(0)
    for _ in range(30):
        block = donors.some_shapes(rng)
        for index in rng.integers(len(block), size=5).tolist():
            outputs = evaluate(block.expression(index).expr, NAMES, COLUMNS)
            np.testing.assert_allclose(outputs, block.values[index], rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize(("names", "has_bell"), [(DEFAULT_NAMES, True), (("+", "*"), False)])
def test_shapes_are_only_those_that_the_language_can_write(names, has_bell):
    language = language_of(names)
    core = ExpressionTable(COLUMNS[:1], np.ones(1), lambda _: language.builder.intern(x))
    shapes = DonorShapes(language).applied_to(core.on_unit_interval())
    nodes = [shapes.expression(index) for index in range(len(shapes))]
    assert nodes and all(map(language.allows, nodes))
    assert any(n.head is sympy.exp and n.expr.has(sympy.Pow) for n in nodes) == has_bell


def test_screening_finds_the_donor_that_the_residual_is_made_of():
    entries, (xs, ys, zs) = supply().entries, COLUMNS
    screen = DonorScreen(zs, zs * (3 * xs / ys - 2), np.empty((0, len(zs))))
    indices, left = screen.shortlist(entries)
    best = int(indices[left.argmin()])
    slope, offset = screen.regress(entries, best)
    line = evaluate(slope * entries.expression(best).expr + offset, NAMES, COLUMNS)
    np.testing.assert_allclose(line, 3 * xs / ys - 2, atol=1e-5)
    noise = np.random.default_rng(0).normal(size=len(zs))
    assert DonorScreen(zs, noise, np.empty((0, len(zs)))).shortlist(entries)[1].min() > 0.5
