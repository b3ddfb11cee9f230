import pickle

import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st
from sympy import ITE, And, Nand, Nor, Not, Or, Xor

from symgp.algebra.programs.logic import LogicBuilder, predicate_head
from tests.programs import a, b, c

CALL = predicate_head("ADF0", None)
recipes = st.recursive(
    st.sampled_from([a, b, c, sympy.Symbol("a10"), sympy.Symbol("B"), sympy.true, sympy.false]),
    lambda inner: (
        st.tuples(st.sampled_from([And, Or, Nand, Nor, Xor, CALL]), inner, inner)
        | st.tuples(st.just(Not), inner)
        | st.tuples(st.sampled_from([ITE, And, Xor]), inner, inner, inner)
    ),
    max_leaves=14,
)


def made(recipe, leaf, call):
    if not isinstance(recipe, tuple):
        return leaf(recipe)
    return call(recipe[0], [made(part, leaf, call) for part in recipe[1:]])


@given(recipes)
def test_the_builder_makes_what_sympy_makes(recipe):
    builder = LogicBuilder()
    ours = made(recipe, builder.intern, builder.build)
    theirs = made(recipe, lambda leaf: leaf, lambda head, args: head(*args))
    assert sympy.srepr(ours.expr) == sympy.srepr(theirs)
    assert ours.expr == theirs and hash(ours.expr) == hash(theirs)
    assert builder.intern(pickle.loads(pickle.dumps(ours.expr))) is ours
    assert ours.size == sum(1 for _ in sympy.preorder_traversal(theirs))


@pytest.mark.parametrize("head", [And, Or, Xor, Nand])
def test_what_is_undefined_spreads(head):
    builder = LogicBuilder()
    assert builder.build(head, [builder.intern(a), builder.undefined]) is builder.undefined


def test_truth_values_outlive_a_release():
    builder = LogicBuilder()
    builder.keep_only([])
    assert builder.build(And, [builder.intern(a), builder.intern(sympy.false)]) is builder.false
