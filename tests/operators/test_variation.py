"""What each operator is for. What all of them promise is in tests/testing."""

import numpy as np
import pytest
import sympy
from sympy import cos, exp, log, sin

from symgp.algebra.sites import walk
from symgp.fitting.plan import LoosePlan
from symgp.operators.context import Context
from symgp.operators.exponent_change import change_exponent
from symgp.operators.graft import AddGraft, CollapseGraft, ExponentGraft, ReplaceGraft, ScaleGraft
from symgp.operators.impact_crossover import ImpactCrossover
from symgp.operators.initialisation import RandomTrees
from symgp.operators.loosening import free_factors, free_powers, free_sum, saturate
from symgp.operators.subtree_crossover import subtree_crossover
from symgp.operators.trimming import trim, unwrap
from symgp.semantics.dataset import Dataset
from tests.strategies import NAMES, SYMBOLS, language_of, sample

x, y, z = SYMBOLS


def name_of(operator):
    return getattr(operator, "__name__", type(operator).__name__)


def offspring(operator, parents, context, calls, seed=0):
    rng = np.random.default_rng(seed)
    return [child for _ in range(calls) for child in operator(parents, context, rng)]


@pytest.mark.parametrize(
    ("operator", "parent", "truth"),
    [
        (AddGraft(), 2.0 * x * y, 2 * x * y + 0.3 * log(z)),
        (AddGraft(), exp(0.5 * x * y), exp(x * y / 2 + z / (20 * x))),
        (ScaleGraft(), 1.2 * sin(x), 2 * sin(x) * (y + z) ** -0.3),
        (ExponentGraft(), x**0.6, x ** (0.3 * y)),
        (ReplaceGraft(), x**3 + 0.5 * z, x**3 + 0.5 * y / z),
        (ReplaceGraft(reshape=True), 0.1 * x * y, sin(0.8 * x * y + 0.4)),
        (CollapseGraft(), y * (z + 0.2 * x - 0.01 * x**2), y * (z + log(x + 4))),
        (change_exponent, y / (x**0.01 - 0.98), y / (log(x) + 2)),
        (change_exponent, y / (x + 1.0), y / (x + 3) ** 2),
        (free_sum, sin(0.5 * x), sin(0.5 * x + 0.05 * y - 0.03 * z)),
        (free_powers, x + y, x + y * z**0.2),
        (saturate, y * exp(-1.0 * x), y / (exp(x) + 2)),
        (free_factors, x * y * z, (x + 0.3) * y * z),
    ],
    ids=lambda part: str(part) if isinstance(part, sympy.Expr) else name_of(part),
)
def test_one_move_and_a_fit_find_what_is_missing(operator, parent, truth):
    context = Context(language_of(), sample(truth))

    def fitted_error(expr):
        return context.fitter.fit(LoosePlan(context.builder.intern(expr), context.language))

    assert fitted_error(parent) > 1e-16
    assert any(fitted_error(child) < 1e-20 for child in offspring(operator, [parent], context, 40))


def test_trimming_takes_out_what_matters_least():
    parent = 5 * x + 3 * y + 1e-6 * sin(z)
    children = offspring(trim, [parent], Context(language_of(), sample(parent)), 10)
    assert {frozenset(child.free_symbols) for child in children} == {frozenset({x, y})}


def test_unwrapping_takes_out_a_function_that_barely_bends():
    parent = sin(100 * sin(0.01 * x * y)) + exp(z)
    context = Context(language_of(), sample(sin(x * y) + exp(z)))
    children = offspring(unwrap, [parent], context, 10)
    plain = next(c for c in children if c.count(sin) == 1 and c.free_symbols == {x, y, z})
    point = {x: 1.5, y: 2.0, z: 1.0}
    assert float(plain.subs(point)) == pytest.approx(float(parent.subs(point)), abs=0.01)


def test_unwrapping_finds_nothing_in_a_variable():
    assert not offspring(unwrap, [x], Context(language_of(), sample(x)), 3)


def test_crossover_swaps_and_neither_loses_nor_copies():
    children = offspring(
        subtree_crossover, [sin(cos(x)), exp(sympy.atan(y))], Context(language_of(), sample(x)), 30
    )
    assert exp(cos(x)) in children
    for first, second in zip(children[::2], children[1::2], strict=True):
        assert (first.free_symbols, second.free_symbols) == ({y}, {x})


@pytest.mark.parametrize("is_good", [True, False])
def test_impact_crossover_cuts_good_parents_low_and_poor_ones_high(is_good):
    parent = x**3 + sympy.atan(3 * y) / 1000
    context = Context(language_of(), sample(parent if is_good else -parent))
    root, rng = context.builder.intern(parent), np.random.default_rng(0)
    ranked = [
        dict(walk(root))[path].expr for path in ImpactCrossover().ranked_sites(root, context, rng)
    ]
    assert ranked.index(y) < len(ranked) / 2 < ranked.index(x)
    children = set(offspring(ImpactCrossover(), [parent, z], context, 60))
    low, high = x**3 + sympy.atan(3 * z) / 1000, z**3 + sympy.atan(3 * y) / 1000
    assert (low in children, high in children) == (is_good, not is_good)


@pytest.mark.parametrize(("measure", "lowest"), [("mean", x), ("magnitude", y)])
def test_only_the_papers_measure_lets_signs_cancel(measure, lowest):
    data = Dataset.of(NAMES, np.array([[1, 1], [-5, 5], [0, 0]]), np.array([0, 1]))
    context = Context(language_of(), data)
    root, rng = context.builder.intern(x * y), np.random.default_rng(0)
    path = ImpactCrossover(measure=measure).ranked_sites(root, context, rng)[0]
    assert (x * y).args[path[0]] == lowest


@pytest.mark.parametrize(("method", "depths"), [("full", {4}), ("grow", {1, 2, 3, 4})])
def test_full_trees_reach_their_depth_and_grown_ones_vary(method, depths):
    context, rng = Context(language_of(["sin", "cos"]), sample(x)), np.random.default_rng(0)
    trees = RandomTrees(method, (4, 4), constant_range=None)
    assert {context.builder.intern(trees(context, rng)).depth for _ in range(150)} == depths


def test_random_trees_are_valid_varied_and_repeat():
    def population():
        context, rng = Context(language_of(max_size=15), sample(x)), np.random.default_rng(0)
        trees = [RandomTrees()(context, rng) for _ in range(100)]
        assert all(context.language.allows(context.builder.intern(tree)) for tree in trees)
        return trees

    assert population() == population()
    assert len(set(population())) > 70


@pytest.mark.parametrize(
    ("kind", "name", "value"),
    [
        (RandomTrees, "method", "half"),
        (RandomTrees, "depths", (3, 2)),
        (ImpactCrossover, "threshold", -1),
        (ImpactCrossover, "measure", "max"),
    ],
)
def test_a_bad_setting_is_named(kind, name, value):
    with pytest.raises(ValueError, match=name):
        kind(**{name: value})
