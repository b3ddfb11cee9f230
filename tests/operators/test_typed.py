import pickle

import numpy as np
import pytest
import sympy
from hypothesis import given, settings

from symgp.semantics.case_table import CaseTable
from tests.programs import (
    VOCABULARIES,
    a,
    b,
    bred,
    c,
    checked_kind,
    interpreted,
    rebuilt,
    seeds,
    x,
    y,
)

PARAMETERS = sympy.symbols("ARG:3")
few = settings(max_examples=12)
each_language = pytest.mark.parametrize("name", VOCABULARIES)


@each_language
@few
@given(seed=seeds)
def test_every_branch_is_well_typed_and_canonical(name, seed):
    architecture, genomes = bred(name, seed, arities=(1, 2))
    booleans = (a, b, c, *PARAMETERS) if name == "logic" else (a,)
    for genome in genomes:
        for branch, grammar in zip(genome, architecture.grammars, strict=True):
            assert checked_kind(branch, booleans) is grammar.kind
            assert sum(1 for _ in sympy.preorder_traversal(branch)) <= 25
            assert rebuilt(branch) == branch == pickle.loads(pickle.dumps(branch))


@pytest.mark.parametrize("hierarchical", [True, False])
@given(seed=seeds)
def test_an_adf_sees_only_its_parameters_and_earlier_adfs(hierarchical, seed):
    arities = (2, 1, 3)
    for *bodies, main in bred("logic", seed, arities, hierarchical)[1]:
        assert main.free_symbols <= {a, b, c}
        for position, body in enumerate(bodies):
            assert body.free_symbols <= set(PARAMETERS[: arities[position]])
            names = {type(part).__name__ for part in sympy.preorder_traversal(body)}
            called = [int(name[3:]) for name in names if name.startswith("ADF")]
            assert all(hierarchical and other < position for other in called)


@each_language
@few
@given(seed=seeds)
def test_what_is_scored_is_plain_canonical_and_means_what_the_genome_does(name, seed):
    architecture, genomes = bred(name, seed, arities=(1, 2), max_size=14)
    genome = genomes[-1]
    point = {x: sympy.Rational(3, 8), y: sympy.Rational(-5, 4), a: sympy.true, b: sympy.false}
    point[c] = sympy.true if seed % 2 else sympy.false
    branches = architecture.used_branches(genome)
    flat, program = (
        architecture.plain(architecture.inlined(branches)),
        architecture.program(branches),
    )
    if flat is None:
        assert name != "protected"  # Such programs are defined everywhere.
        return
    assert rebuilt(flat) == flat == pickle.loads(pickle.dumps(flat))
    assert all(type(p).__module__.startswith("sympy") for p in sympy.preorder_traversal(flat))
    expected = interpreted(genome[-1], point, genome[:-1])
    if expected.has(sympy.nan, sympy.zoo):
        return
    cases = CaseTable({symbol: [as_float(value)] for symbol, value in point.items()})
    for form in (flat, program):
        np.testing.assert_allclose(cases.values(form), as_float(expected), rtol=1e-7, atol=1e-9)


def as_float(value):
    return float(value if isinstance(value, sympy.Expr) else bool(value))


def test_crossover_and_mutation_reach_both_kinds():
    def conditions(genome):
        return {call.args[0] for call in genome[-1].find(lambda e: type(e).__name__ == "if")}

    families = [bred("mixed", seed)[1] for seed in range(60)]
    for parent, child in ((0, 2), (2, 4)):
        assert sum(family[child] != family[parent] for family in families) > 35
        assert any(conditions(f[child]) - conditions(f[0]) - conditions(f[1]) for f in families)
