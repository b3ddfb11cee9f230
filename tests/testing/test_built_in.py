"""Every built-in operator goes through the kit."""

import numpy as np
import pytest
import sympy
from sympy import cos, exp, log, sin, sqrt

from symgp import GEPOptions, Limits
from symgp.algebra.programs.adf_branches import Architecture
from symgp.gep.breeding import RATES, steps
from symgp.operators.branches import BranchCrossover, BranchMutation
from symgp.operators.catalogue import CATALOGUE
from symgp.operators.feature_recombination import FeatureRecombination
from symgp.operators.initialisation import RandomTrees
from symgp.operators.subspace_initialisation import SubSpaceInitialisation
from symgp.taylor.shape import Shape
from symgp.taylor.subspaces import SubSpaces
from symgp.testing import Case, check_operator
from tests.programs import VOCABULARIES
from tests.strategies import SYMBOLS, UNUSUAL, language_of, rebuilt, sample

x, y, z = SYMBOLS
AWKWARD = [
    *(sympy.S.One, x, log(x - 2), 1.5 * x * sin(2.1 * y) + z, sqrt(x + y) / (z + 0.3)),
    *(exp(-0.4 * x) * y**1.3, x**y - cos(z), sympy.Max(x, y, z) * x),
]
SHAPE = Shape({x: (-1.0, 1.0)}, (-0.8, 0.8), {x: "odd"}, {x: "increasing"})
ON_BOX = ({"x": np.linspace(-1, 1, 6)}, np.linspace(-0.8, 0.8, 6))


@pytest.mark.parametrize("name", CATALOGUE)
def test_the_catalogue_keeps_its_claims(name):
    entry = CATALOGUE[name]
    report = check_operator(name, examples=20 if entry.invariants else 8)
    assert set(report.findings) == entry.invariants


def test_the_convex_blend_and_the_parity_rules_are_proved():
    report = check_operator("gsgp", "no_worse_than_worst", "between", examples=20)
    assert len(report.proved) == 5 and not report.sampled
    report = check_operator("dgx", examples=20)
    assert (report.proved, report.sampled) == (("keeps_parity",), ("no_worse",))


@pytest.mark.parametrize(
    "name",
    ["subtree", "iac", "subtree_mutation", *(n for n, e in CATALOGUE.items() if e.kind == "move")],
)
def test_children_of_awkward_parents_are_as_sympy_would_build_them(name):
    def is_fixed_point(parents, child, context):
        return rebuilt(child) == child

    primitives = (*UNUSUAL, "pow", "log", "sin", "cos")
    rows = [sample(x * y + sin(z), 10, low) for low in (-3.0, 1.0)]
    cases = [
        Case(pair[: CATALOGUE[name].parents], rows[seed % 2], seed, primitives)
        for seed, pair in enumerate(zip(AWKWARD, AWKWARD[::-1], strict=True))
    ]
    assert "is_fixed_point" in check_operator(name, is_fixed_point, cases=cases).sampled


@pytest.mark.parametrize("name", steps())
def test_a_gep_step_leaves_valid_chromosomes(name):
    report = check_operator(name, examples=8)
    assert (report.kind, report.parents) == ("chromosomes", steps()[name].parents)


def test_gep_breeds_valid_chromosomes_with_all_steps_together():
    options = GEPOptions(cells=2, rates=dict.fromkeys(RATES, 0.7))
    breeding = options.breeding(options.layout(language_of()))
    assert check_operator(breeding, options=options, examples=12).children


def test_taylor_recombination_keeps_the_targets_traits():
    operator = FeatureRecombination(SHAPE)

    def keeps_traits(parents, child, context):
        claims = set(operator.claims(parents))
        return claims <= set(SHAPE.traits_of(child)) if claims else None

    assert check_operator(operator, keeps_traits, data=ON_BOX, examples=25).parents == 2


def test_taylor_initialisation_gives_valid_formulas():
    primitives = language_of().primitives
    operator = SubSpaceInitialisation(SHAPE, SubSpaces(primitives, SHAPE).kept)
    report = check_operator(operator, parents=0, data=ON_BOX, primitives=primitives, examples=12)
    assert report.children == report.calls


@pytest.mark.parametrize("vocabulary", VOCABULARIES)
def test_typed_operators_keep_each_branch_to_its_grammar(vocabulary):
    architecture = Architecture(VOCABULARIES[vocabulary], Limits(25), 300, (1, 2))
    operators = BranchCrossover(architecture), BranchMutation(architecture, RandomTrees())
    reports = [check_operator(operator, examples=10) for operator in operators]
    assert [(r.kind, r.parents) for r in reports] == [("programs", 2), ("programs", 1)]
