import numpy as np
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

from symgp.algebra.intervals import enclose
from symgp.algebra.language import Language, Limits
from symgp.algebra.precise import precise_value
from symgp.algebra.primitives import DEFAULT_NAMES, resolve_primitives
from symgp.operators.context import Context
from symgp.operators.feature_recombination import FeatureRecombination
from symgp.operators.initialisation import RandomTrees
from symgp.operators.subspace_initialisation import SubSpaceInitialisation
from symgp.semantics.dataset import Dataset
from symgp.taylor.shape import DIRECTIONS, Shape
from symgp.taylor.subspaces import SubSpaces
from tests.boxes import assert_direction, formulas, points_in
from tests.strategies import SYMBOLS

x, y, z = SYMBOLS
BOX = {x: (-1.0, 1.0), y: (0.5, 2.0), z: (-2.0, 2.0)}


def context_of(symbols=SYMBOLS):
    columns = [np.linspace(*BOX[symbol], 20) for symbol in symbols]
    data = Dataset.of([symbol.name for symbol in symbols], columns, columns[0])
    return Context(Language(symbols, resolve_primitives(), Limits()), data)


@settings(max_examples=80)
@given(
    st.tuples(*[formulas(DEFAULT_NAMES, 3)] * 2),
    st.sampled_from(["odd", "even"]),
    st.sampled_from(sorted(DIRECTIONS)),
    st.integers(0, 99),
)
def test_recombination_keeps_each_feature_that_it_claims(parents, parity, trend, seed):
    shape = Shape(BOX, (0.5, 0.9), {x: parity, z: "even"}, {x: "increasing", y: trend})
    recombine, rng = FeatureRecombination(shape), np.random.default_rng(seed)
    (child,) = recombine(parents, context_of(), rng)
    for name, symbol in recombine.claims(parents):
        if name in DIRECTIONS:
            assert_direction(child, symbol, DIRECTIONS[name], BOX, rng)
        elif name == "bounds":
            assert enclose(child, BOX).low <= 0.5 and enclose(child, BOX).high >= 0.9
        else:
            for point in points_in(BOX, rng, 3):
                value = float(precise_value(child, point))
                mirrored = float(precise_value(child, point | {symbol: -point[symbol]}))
                assert value == pytest.approx(
                    mirrored if name == "even" else -mirrored, nan_ok=True
                )


def test_odd_parents_are_added_but_not_multiplied():
    parents, rng = (2 * x + 2 * sympy.sin(x), x + x**3), np.random.default_rng(0)
    recombine, context = FeatureRecombination(Shape(BOX, None, {x: "odd"}, {})), context_of((x,))
    children = {recombine(parents, context, rng)[0] for _ in range(100)}
    assert sympy.Add(*parents) in children and sympy.Mul(*parents) not in children
    assert len(children) > 5


def test_fresh_individuals_have_the_features_far_more_often_than_random_trees():
    shape = Shape({x: BOX[x]}, (-0.8, 0.8), {x: "odd"}, {x: "increasing"})
    context, rng = context_of((x,)), np.random.default_rng(0)
    fresh = SubSpaceInitialisation(shape, SubSpaces(context.language.primitives, shape).kept)

    def share(draw):
        return np.mean([len(shape.traits_of(draw())) == 3 for _ in range(200)])

    assert share(lambda: fresh((), context, rng)[0]) > 3 * share(
        lambda: RandomTrees()(context, rng)
    )
