"""Each crossover and mutation of the literature against its definition."""

import numpy as np
import pytest
import sympy
from hypothesis import assume, given
from hypothesis import strategies as st
from sympy import cos, exp, log, sin, sqrt

from symgp.algebra.sites import replace, walk
from symgp.operators.brood_crossover import BroodCrossover
from symgp.operators.catalogue import CATALOGUE, names_of
from symgp.operators.context import Context
from symgp.operators.geometric import GeometricMutation
from symgp.operators.semantic_approximation import SubtreeApproximation
from symgp.operators.similarity_crossover import SemanticsAwareCrossover, SimilarityCrossover
from symgp.operators.subtree_crossover import subtree_crossover
from symgp.operators.subtree_geometric_crossover import SubtreeGeometricCrossover
from symgp.semantics.dataset import Dataset
from symgp.semantics.values import evaluate
from tests.strategies import NAMES, SYMBOLS, formulas, language_of, sample

x, y, z = SYMBOLS
seeds = st.integers(0, 10_000)


def context_for(target, *names, rows=30, **limits):
    return Context(language_of(*names, **limits), sample(target, rows))


def bred(operator, parents, context, calls=1, seed=0):
    operator = CATALOGUE[operator].operator if isinstance(operator, str) else operator
    rng, parents = np.random.default_rng(seed), [context.builder.intern(p).expr for p in parents]
    return [child for _ in range(calls) for child in operator(parents, context, rng)]


def outputs(expr, context):
    return evaluate(expr, NAMES, context.data.columns)


def reaches(children, aim, context):
    return any(np.allclose(outputs(child, context), aim, rtol=1e-9) for child in children)


def tame(parents, context):
    found = [outputs(parent, context) for parent in parents]
    assume(np.abs(found).max() < 1e4)
    return found


@pytest.mark.parametrize("name", names_of("crossover"))
def test_undefined_constant_and_huge_parents_give_legal_children(name):
    context = context_for(x * y, rows=300)
    awkward = [log(x - 2), sympy.S.Zero, exp(exp(exp(x))), 1e200 * x, sqrt(x) + y]
    for first in awkward:
        for second in (first, awkward[0], awkward[-1]):
            children = bred(name, [first, second], context, 2)
            assert children
            assert all(context.language.allows(context.builder.intern(c)) for c in children)


def test_context_aware_crossover_keeps_the_best_site_and_pays_for_the_others():
    context = context_for(sin(x) + exp(z) * cos(x))
    assert bred("context_aware", [sin(x) + exp(y) * cos(x), z], context) == [
        sin(x) + exp(z) * cos(x)
    ]
    assert context.trials == 7 - 1


@given(formulas(), seeds)
def test_no_site_beats_the_context_aware_one(parent, seed):
    context = context_for(x * y + z, rows=10)
    builder = context.builder
    root, donor = builder.intern(parent), builder.intern(z)
    (child,) = bred("context_aware", [parent, z], context, seed=seed)
    for rival in (replace(builder, root, path, donor) for path, _ in walk(root) if path):
        if context.language.allows(rival):
            assert context.error(builder.intern(child)) <= context.error(rival)


def test_sac_never_swaps_subtrees_that_are_alike():
    context, parents = context_for(x), [sin(x), 1.001 * sin(x)]
    first_children = bred(SemanticsAwareCrossover(), parents, context, 40)[::2]
    assert parents[1] in bred(subtree_crossover, parents, context, 40)[::2]
    assert parents[1] not in first_children and len(set(first_children)) > 1
    assert bred(SemanticsAwareCrossover(bound=100), [x, y], context) == [x, y]


def test_ssc_swaps_only_subtrees_that_are_similar_and_otherwise_any():
    context, near = context_for(x), sin(x) + 0.1
    operator = SimilarityCrossover(low=0.09, high=0.11, tries=500)
    assert set(bred(operator, [exp(3 * sin(x)), near], context, 10)[::2]) == {
        context.builder.canonical(exp(3 * near)).expr
    }
    assert bred(SimilarityCrossover(), [x, sympy.Integer(50)], context) == [50, x]
    assert context.trials == 0


@pytest.mark.parametrize("competent", [False, True])
@given(formulas(), formulas(), seeds)
def test_a_brood_gives_the_child_of_least_published_score(competent, first, second, seed):
    context = context_for(x, rows=10)
    ends = tame([first, second], context)

    def score(child):
        a, b = (np.linalg.norm(outputs(child, context) - end) for end in ends)
        is_copy = min(a, b) <= 1e-12 * np.linalg.norm(ends)
        return np.inf if np.isnan(a + b) or (competent and is_copy) else a + b + abs(a - b)

    with np.errstate(all="ignore"):
        least = min(map(score, bred(subtree_crossover, [first, second], context, 5, seed)))
    (child,) = bred(BroodCrossover(competent=competent), [first, second], context, seed=seed)
    assert child == first if least > 1e150 else score(child) == pytest.approx(least)
    assert context.trials == 9


@given(formulas(), formulas(), seeds)
def test_a_geometric_child_is_a_convex_blend(first, second, seed):
    context = context_for(x, rows=10)
    a, b = tame([first, second], context)
    share = np.random.default_rng(seed).random()
    (child,) = bred("gsgp", [first, second], context, seed=seed)
    np.testing.assert_allclose(outputs(child, context), share * a + (1 - share) * b, atol=1e-8)


def test_blends_of_blends_collect_like_terms():
    context, couple = context_for(x), [sin(x) + y, x * y - sin(x)]
    for seed in range(30):
        couple = [couple[1], *bred("gsgp", couple, context, seed=seed)]
    assert {term.as_coeff_Mul()[1] for term in couple[1].args} == {sin(x), y, x * y}


@given(formulas(), formulas())
def test_dgx_leaves_a_residual_at_right_angles_to_the_parents_line(first, second):
    columns = np.random.default_rng(0).uniform(1, 3, (3, 10))
    context = Context(
        language_of(), Dataset.of(NAMES, columns, columns[0] / columns[1], columns[2])
    )
    a, b = tame([first, second], context)
    assume(np.abs(a - b).mean() > 0.1 + 0.01 * np.abs(b).max())
    residual = context.data.target - outputs(*bred("dgx", [first, second], context), context)
    assert (residual * context.data.weights) @ (a - b) == pytest.approx(0, abs=1e-4)


def test_dgx_goes_beyond_its_parents_and_copies_equal_ones():
    context = context_for(3 * x - 2 * y)
    assert reaches(bred("dgx", [x, y], context), context.data.target, context)
    assert bred("dgx", [x, x], context) == [x]


def test_geometric_mutation_stays_within_its_step():
    context = context_for(x * y)
    children = bred(GeometricMutation(0.1), [sin(z)], context, 50)
    moves = [np.abs(outputs(child - sin(z), context)).max() for child in children]
    assert 0.03 < max(moves) / context.data.spread <= 0.1


def test_ssgx_blends_the_subtrees_that_are_most_like_their_parents():
    context, parents = context_for(x), [x * y + sin(z) / 100, exp(z) + cos(x) / 100]
    children = bred(SubtreeGeometricCrossover(rate=1, samples=100), parents, context, 10)
    a, b = outputs(x * y, context), outputs(exp(z), context)
    pairs = np.reshape([outputs(child, context) for child in children], (10, 2, -1))
    np.testing.assert_allclose(pairs.sum(axis=1), [a + b] * 10)
    shares = (pairs[:, 0] - b) / (a - b)
    assert shares.min() > -1e-9 and shares.max() < 1 + 1e-9 and np.ptp(shares, axis=1).any()
    assert bred(SubtreeGeometricCrossover(rate=0), [x, y], context) == [y, x]


@pytest.mark.parametrize("rows", [30, 600])
@pytest.mark.parametrize(
    ("name", "parents", "target"),
    [
        ("rdo", [z + exp(sin(x) * z)], z + exp(x / y * z)),
        ("rdo", [z + (z - 9) ** 2], z + (x * y - 9) ** 2),
        ("rdo", [z * log(x + z)], z * log(7.25 + z)),
        ("angle", [z * exp(x) + 1 / z, z * exp(x)], z * exp(x) + 2 / z),
        ("graft", [z * sin(x)], z * (sin(x) + 0.3 * x / y - 2)),
        ("graft", [exp(z) + sin(x)], exp(z) + sin(x) * (1 + 4 * x * y)),
        ("graft", [exp(z) + sin(x)], exp(z) + 5 * log(y)),
    ],
    ids=str,
)
def test_one_step_finds_the_missing_part(name, parents, target, rows):
    context = context_for(target, rows=rows)
    assert reaches(set(bred(name, parents, context, 60)), context.data.target, context)


def test_agx_aims_at_the_midpoint_and_not_at_the_target():
    context = context_for(log(x))
    children = bred("agx", [exp(z) + sin(y), exp(z) + 2 * x * y - sin(y)], context, 30)
    assert exp(z) + x * y in children[::2]


def test_angle_mutation_moves_along_the_segment_to_the_target():
    context = context_for(exp(z) + 5 * x * y)
    children = bred("angle_mutation", [exp(z) + x * y], context, 40)
    slopes = np.array([outputs((child - exp(z)) / (x * y), context) for child in children])
    on_segment = slopes[np.ptp(slopes, axis=1) < 1e-9, 0]
    assert len(on_segment) > 10 and 1 <= on_segment.min() < 2 and 4 < on_segment.max() <= 5


@pytest.mark.parametrize(("target", "donor"), [(x + 1, 9), (x - 0.5, sympy.Rational(1, 2))])
def test_gppde_takes_the_smallest_subtree_that_points_downhill(target, donor):
    assert bred("gppde", [x, 9 * sqrt(y)], context_for(target)) == [donor]


def test_gppde_follows_the_sign_of_the_impact():
    children = bred("gppde", [exp(-x), 9 * sqrt(y)], context_for(x), 30)
    assert any(float(child) == pytest.approx(np.exp(-0.5)) for child in children if child.is_number)
    assert not any(float(child) < 0.01 for child in children if child.is_number)


def test_point_mutation_changes_one_node():
    context = context_for(x, ["+", "*", "sin", "cos"])
    children = {c for c in bred("point", [sin(x + y)], context, 200) if not c.has(sympy.Float)}
    leaves = {sin(a + b) for a, b in [(x, x), (y, y), (x, y), (x, z), (z, y)]}
    assert children == {cos(x + y), sin(x * y), *leaves}


def test_hoisting_lifts_a_part_of_a_subtree():
    children = set(bred("hoist", [sin(exp(x) + y)], context_for(x), 300))
    assert children == {exp(x) + y, exp(x), x, y, sin(exp(x)), sin(x), sin(y), sin(x + y)}


@pytest.mark.parametrize("name", ["hoist", "approximation"])
@given(formulas(), seeds)
def test_a_child_that_differs_is_smaller(name, parent, seed):
    context = context_for(x, rows=5)
    size = context.builder.intern(parent).size
    for child in bred(name, [parent], context, 5, seed):
        assert child == parent or context.builder.intern(child).size < size


def test_approximation_projects_the_subtree_on_the_small_tree():
    context, parent = context_for(x), sin(cos(sin(x)))
    children = bred(SubtreeApproximation(lambda *_: y), [parent], context, 20)
    old, new = outputs(parent, context), outputs(y, context)
    assert reaches(children, new * (new @ old) / (new @ new), context)
