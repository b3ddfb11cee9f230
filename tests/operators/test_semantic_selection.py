"""Selections and population steps that look at outputs."""

from collections import Counter
from itertools import permutations

import numpy as np
import pytest
import sympy
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.stats import norm, wilcoxon
from sympy import cos, exp, log, sin

from symgp.operators.angle_driven import AngleSelection
from symgp.operators.context import Context
from symgp.operators.equivalence_classes import one_of_each_class
from symgp.operators.lexicase import EpsilonLexicase
from symgp.operators.selection import SemanticSelection
from symgp.operators.semantic_approximation import SemanticApproximation
from symgp.operators.semantic_tournament import SemanticTournament, signed_rank_scores
from symgp.semantics.individual import Individual
from tests.strategies import SYMBOLS, language_of, sample

x, y, z = SYMBOLS


def scored(expressions, target, rows=40):
    context = Context(language_of(), sample(target, rows))
    nodes = map(context.builder.intern, map(sympy.S, expressions))
    return [Individual((node.expr,), context.error(node), node.size) for node in nodes], context


def chosen(selection, population, context, count=200, partners=()):
    members = selection(population, count, np.random.default_rng(0), context, partners)
    assert len(members) == count
    return Counter(member.genome for member in members)


@given(st.lists(st.integers(-4, 4) | st.floats(-9, 9), min_size=1, max_size=30))
def test_the_signed_rank_test_agrees_with_scipy(differences):
    assume(any(differences))
    row = np.array(differences, dtype=float)
    zeros, score, mirrored = signed_rank_scores(np.array([0 * row, row, -row]))
    expected = wilcoxon(row, alternative="greater", method="approx").pvalue
    assert (zeros, mirrored) == (0, -score)
    assert norm.sf(score) == pytest.approx(expected)


def test_a_semantic_tournament_prefers_the_smaller_unless_the_errors_really_differ():
    slightly_better = x + 1 + sin(40 * y) / 1e6
    slightly_better = min(
        scored([slightly_better, 2 * (x + 1) - slightly_better], x)[0], key=lambda m: m.error
    ).genome
    for rival, winner in [(slightly_better, x + 1), (x + sin(y) / 10, x + sin(y) / 10)]:
        population, context = scored([x + 1, rival], x)
        assert population[1].error < population[0].error
        assert set(chosen(SemanticTournament(size=30), population, context)) == {winner}


def test_lexicase_chooses_as_often_as_all_orders_of_the_rows_would():
    expressions = [x + sin(k * y) for k in (3, 3, 3, *range(4, 24))]
    population, context = scored([*expressions, log(x - 9)], x, rows=5)
    misses = [context.outputs(context.builder.intern(m.genome)) for m in population[:-1]]
    misses = np.abs(misses - context.data.target)
    epsilons = np.median(np.abs(misses - np.median(misses, axis=0)), axis=0)
    expected = Counter()
    for order in permutations(range(5)):
        pool = np.arange(len(misses))
        for row in order:
            pool = pool[misses[pool, row] <= misses[pool, row].min() + epsilons[row]]
        for place in pool:
            expected[population[place].genome] += 1 / len(pool) / 120
    found = chosen(EpsilonLexicase(), population, context, 30_000)
    assert len(expected) > 3
    assert {key: n / 30_000 for key, n in found.items()} == pytest.approx(expected, abs=0.01)


def test_the_mate_by_angle_is_on_the_other_side_of_the_target():
    population, context = scored([x + y, x + 2 * y, x + sin(z), x - 3 * y], x)
    mates = chosen(AngleSelection(1, 60), population, context, 20, population[:1] * 20)
    assert set(mates) == {x - 3 * y}


@pytest.mark.parametrize("selection", [EpsilonLexicase(), SemanticTournament(), AngleSelection()])
def test_an_undefined_member_is_chosen_only_if_all_are(selection):
    population, context = scored([log(x - 9), y], x)
    assert set(chosen(selection, population, context, 9, population[1:] * 9)) == {y}
    assert set(chosen(selection, population[:1], context, 9, population[:1] * 9)) == {log(x - 9)}


def test_one_member_of_each_class_stays_and_it_is_the_best():
    members = [x + 5, x, -3 * x, 2 * x + 1, x + y / 1e5, 0, 2, sin(y) ** 2, cos(y) ** 2, log(x - 9)]
    population, context = scored(members, x)
    kept = one_of_each_class(population, context, np.random.default_rng(0))
    assert [member.genome for member in kept] == [x, x + y / 1e5, 2, sin(y) ** 2]
    assert one_of_each_class(population[-1:], context, None) == population[-1:]


def test_only_the_largest_fifth_is_approximated():
    large = [exp(sin(cos(sin(sin(v))))) for v in (x, y)]
    population, context = scored([sin(cos(x))] * 8 + large, x)
    revised = SemanticApproximation(trees=lambda *_: z)(
        population, context, np.random.default_rng(1)
    )
    assert revised[:8] == population[:8]
    changed = [member for member in revised if not isinstance(member, Individual)]
    assert changed and all(child.has(z) for child in changed)


def test_a_subclass_defines_either_the_whole_call_or_only_the_choice():
    class First(SemanticSelection):
        def __call__(self, population, count, rng, context, partners=()):
            return [population[0]] * count

    class Minimax(SemanticSelection):
        def choose(self, members, misses, count, rng, context):
            return [members[misses.max(axis=1).argmin()]] * count

    context, rng = Context(language_of(), sample(x)), np.random.default_rng(0)
    undefined, far, near = (
        Individual((expr,), context.error(context.builder.intern(expr)), 3)
        for expr in (sympy.log(-x - 9), x + 2, x + 1)
    )
    assert First()([far, near], 2, rng, context) == [far, far]
    assert Minimax()([undefined, far, near], 2, rng, context) == [near, near]
    assert Minimax()([undefined], 1, rng, context) == [undefined]
    with pytest.raises(NotImplementedError, match="must define"):
        SemanticSelection()([far], 1, rng, context)
