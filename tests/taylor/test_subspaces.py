import numpy as np
import sympy
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from symgp.algebra.canonical import Builder
from symgp.algebra.primitives import resolve_primitives
from symgp.semantics.dataset import Dataset
from symgp.semantics.values import evaluate
from symgp.taylor.features import Features
from symgp.taylor.shape import Shape
from symgp.taylor.subspaces import Prefix, SubSpaces
from tests.boxes import both_back_ends
from tests.strategies import SYMBOLS, build, recipes

NAMES = ("+", "*", "/", "sqrt", "exp", "log", "sin", "tanh", "acos")


def first_symbol(recipe):
    if isinstance(recipe, tuple):
        return recipe[0]
    return recipe if isinstance(recipe, sympy.Symbol) else "constant"


@both_back_ends
@settings(max_examples=25)
@given(
    recipes(NAMES, max_leaves=4).filter(lambda recipe: isinstance(recipe, tuple)),
    st.sampled_from([0, 0.02]),
)
def test_pruning_keeps_the_sub_space_of_the_true_formula(intervals, recipe, noise):
    rng, expr = np.random.default_rng(0), build(Builder(), recipe).expr
    columns = rng.uniform(0.1, 0.9, (3, 120)) * [[1], [3], [-1]]
    target = evaluate(expr, "xyz", columns)
    # The canonical form can be defined where the formula as drawn is not, as sqrt(z)**2 is.
    parts = (build(Builder(), part).expr for part in recipe[1:])
    assume(all(np.isfinite(evaluate(e, "xyz", columns)).all() for e in (expr, *parts)))

    data = Dataset.of("xyz", columns, target + noise * target.std() * rng.normal(size=120))
    kept = SubSpaces(resolve_primitives(NAMES), Shape.of(Features(data), intervals)).kept
    assert Prefix(recipe[0], tuple(map(first_symbol, recipe[1:]))) in kept


@both_back_ends
def test_what_cannot_reach_the_target_is_pruned(intervals):
    shape = Shape({SYMBOLS[0]: (0, 1)}, (-3.0, 3.0), {}, {}, intervals)
    spaces = SubSpaces(resolve_primitives(NAMES), shape)
    assert {prefix.root.name for prefix in spaces.kept} == {"add", "mul", "div", "log"}
    assert 0.2 < spaces.share_pruned == (spaces.total - len(spaces.kept)) / spaces.total


def test_nothing_is_pruned_without_bounds():
    box = dict.fromkeys(sympy.symbols("x:50"), (0, 1))
    assert SubSpaces(resolve_primitives(NAMES), Shape(box, None, {}, {})).share_pruned == 0
