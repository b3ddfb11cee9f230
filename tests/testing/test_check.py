"""The kit as a user meets it: what it works out, what it says, and what it leaves behind."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
import sympy
from hypothesis import given, settings

from symgp import Limits
from symgp.algebra.canonical import Builder
from symgp.gep.mutation import SymbolMutation
from symgp.gep.recombination import one_point_recombination
from symgp.operators.selection import Tournament
from symgp.operators.similarity_crossover import SimilarityCrossover
from symgp.testing import (
    Counterexample,
    check_operator,
    chromosomes,
    datasets,
    expressions,
    layouts,
)
from tests.strategies import SYMBOLS, language_of

x, y, z = SYMBOLS


def admit(child, parents, context):
    return [context.admit(context.builder.canonical(child), parents[0])]


def unpacks_one(parents, context, rng):
    (parent,) = parents
    return admit(2 * parent, parents, context)


def reads_the_first(parents, context, rng):
    return admit(sympy.sin(parents[0]), parents, context)


def adds_all(parents, context, rng):
    return admit(sum(parents), parents, context)


def doubles_the_smallest(parents, context, rng):
    return admit(2 * min(parents, key=sympy.count_ops), parents, context)


def seldom_mates(parents, context, rng):
    return admit(parents[0] * (parents[1] if rng.random() < 0.1 else 2), parents, context)


@pytest.mark.parametrize(
    ("operator", "kind", "parents"),
    [
        (unpacks_one, "expressions", 1),
        (reads_the_first, "expressions", 1),
        (adds_all, "expressions", 2),
        (doubles_the_smallest, "expressions", 2),
        (seldom_mates, "expressions", 2),
        (SimilarityCrossover(tries=3), "expressions", 2),
        (" SSC ", "expressions", 2),
        (SymbolMutation(rate=0.5), "chromosomes", 1),
        (one_point_recombination, "chromosomes", 2),
        (Tournament(2), "selection", 0),
        (lambda population, context, rng: population[:1], "population_step", 0),
    ],
)
def test_what_an_operator_takes_is_worked_out(operator, kind, parents):
    report = check_operator(operator, examples=5)
    assert (report.kind, report.parents) == (kind, parents)


def test_a_counterexample_is_shrunk_readable_and_can_be_run_again():
    def mishandles_cosines(parents, context, rng):
        return [sympy.I] if parents[0].has(sympy.cos) else admit(2 * parents[0], parents, context)

    with pytest.raises(AssertionError) as caught:
        check_operator(mishandles_cosines)
    error = caught.value
    assert error.case.parents == (sympy.cos(x),) and error.case.data.columns.shape == (1, 2)
    assert error.case.run(mishandles_cosines) == list(error.children) == [sympy.I]
    lines = [line.split(None, 2)[:2] for line in str(error).splitlines()]
    assert ["parent", "1"] in lines and ["rows", "x"] in lines and ["seed", "0"] in lines
    assert str(pickle.loads(pickle.dumps(error))) == str(error)
    with pytest.raises(Counterexample):
        check_operator(mishandles_cosines, cases=[error.case])


def test_a_child_for_each_parent_is_compared_with_its_own():
    def expands_both(parents, context, rng):
        return [admit(sympy.expand(parent), [parent], context)[0] for parent in parents]

    assert check_operator(expands_both, "keeps_values", parents=2, examples=15).proved


def test_what_is_fixed_is_what_the_operator_sees():
    seen, t = set(), sympy.Symbol("flow rate")

    def spy(parents, context, rng):
        language = context.language
        seen.add((parents[0], len(context.data), len(language.primitives), language.limits))
        return [sympy.Integer(5)]

    fixed = {"genomes": [t + 1], "primitives": ["+", "*"], "limits": Limits(9)}
    data = ({"flow rate": np.arange(30)}, np.ones(30))
    check_operator(spy, kind="expressions", parents=1, data=data, examples=5, **fixed)
    assert seen == {(t + 1, 30, 2, Limits(9))}


def cases_seen(seed):
    seen = []

    def spy(parents, context, rng):
        seen.append((str(parents), context.data.fingerprint, rng.random()))
        return [sympy.Integer(5)]

    check_operator(spy, examples=8, seed=seed)
    return seen


def test_the_seed_decides_the_cases_and_global_generators_are_left_alone():
    before = np.random.get_state()[1].tolist()
    assert cases_seen(1) == cases_seen(1) != cases_seen(2)
    assert np.random.get_state()[1].tolist() == before


def test_a_script_sees_the_same_cases_and_writes_nothing(tmp_path):
    script = """if True:
        import sys
        sys.modules["hypothesis"] = None
        try:
            import symgp.testing
        except ImportError as error:
            print(error)
        del sys.modules["hypothesis"]
        from symgp.testing import check_operator
        print(check_operator("hoist", examples=20))
        try:
            check_operator("point", "shrinks")
        except AssertionError as error:
            print(error.check)
    """
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert printed.splitlines() == [
        "symgp.testing needs Hypothesis: pip install hypothesis",
        *str(check_operator("hoist", examples=20)).splitlines(),
        "shrinks",
    ]
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("arguments", "keywords", "message"),
    [
        (["scc"], {}, "unknown operator 'scc'; choose from subtree"),
        ([SimilarityCrossover], {}, "must be an instance"),
        ([3], {}, "callable or a name"),
        ([lambda a, b: a], {}, r"takes \(parents, context, rng\)"),
        (["hoist", "smaller"], {}, "unknown invariant 'smaller'"),
        (["hoist", ["shrinks"]], {}, "each given alone"),
        (["hoist", "geometric"], {}, "needs 2 parents"),
        (["tournament", "shrinks"], {}, "can claim none"),
        (["hoist"], {"examples": 0}, "examples"),
        (["hoist"], {"kind": "mutation"}, "unknown kind"),
        (["hoist"], {"genomes": ["x + 1"]}, "symgp.parse"),
        (["hoist"], {"data": [1, 2, 3]}, "a pair"),
        (["hoist"], {"data": ([[1], [2]], [1, 2, 3])}, "X has 2 rows"),
        (["hoist"], {"limits": 20}, "expected Limits"),
        (["hoist"], {"cases": []}, "at least one Case"),
        ([adds_all], {"kind": "programs"}, "architecture"),
    ],
)
def test_a_wrong_argument_is_named(arguments, keywords, message):
    with pytest.raises((TypeError, ValueError), match=message):
        check_operator(*arguments, **keywords)


@settings(max_examples=25)
@given(expressions(["+", "*", "sin"], symbols=[x]), datasets(["t"], 3, 5, [(4.0, 5.0)]))
def test_expressions_and_data_sets_keep_to_their_arguments(expr, data):
    assert expr.free_symbols == {x} and Builder().canonical(expr).expr == expr
    assert {type(call) for call in expr.atoms(sympy.Function)} <= {sympy.sin}
    assert data.names == ("t",) and 3 <= len(data) <= 5
    assert data.columns.min() >= 4 and data.columns.max() <= 5


@settings(max_examples=25)
@given((layouts(language_of(["sin"])) | layouts(language_of())).flatmap(chromosomes))
def test_chromosomes_are_valid(chromosome):
    assert chromosome.faults() == []


def test_a_hypothesis_without_the_private_names_still_checks(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    gone = ("hypothesis.internal.gone.Provider.draw", "hypothesis.internal.conjecture.engine.gone")
    monkeypatch.setattr("symgp.testing.check._HABITS", gone)
    assert check_operator(unpacks_one, "keeps_parity", examples=10).proved
    with pytest.raises(Counterexample, match="shrinks"):
        check_operator(unpacks_one, "shrinks")
