"""Each check catches an operator that is broken on purpose, and passes its sound twin."""

import itertools
import random
from dataclasses import replace

import numpy as np
import pytest
import sympy

from symgp import Limits
from symgp.algebra import sites
from symgp.algebra.programs.adf_branches import Architecture
from symgp.gep.chromosome import Layout
from symgp.gep.notation import from_karva
from symgp.operators.catalogue import CATALOGUE
from symgp.testing import INVARIANTS, Case, Counterexample, NeverApplied, check, check_operator
from tests.programs import VOCABULARIES
from tests.strategies import SYMBOLS, language_of, sample

x, y, z = SYMBOLS
a = sympy.Symbol("a")
ROWS = ({"x": [1, 2, 3], "y": [2, 5, 3]}, [1, 0, 4])


@pytest.fixture(autouse=True)
def little_shrinking(monkeypatch):
    monkeypatch.setattr(check, "_MOST_SHRINKS", 3)


def failure_of(operator, *claims, **settings):
    with pytest.raises(Counterexample) as caught:
        check_operator(operator, *claims, **settings)
    return caught.value


def raw(make):
    return lambda parents, context, rng: [make(*parents)]


def admitted(make):
    def operator(parents, context, rng):
        return [context.admit(context.builder.canonical(make(*parents)), parents[0])]

    return operator


def rewrites_parent(parents, context, rng):
    if parents[0].args:
        parents[0]._args = (*parents[0].args[:-1], sympy.Integer(7))
    return [x]


def centres_target(parents, context, rng):
    context.data.target[:] -= context.data.target.mean()
    return [x]


def scales_outputs(parents, context, rng):
    outputs = context.outputs(context.builder.intern(parents[0]))
    if outputs is not None and parents[0].args:
        outputs *= 2
    return [x]


def lifts_limits(parents, context, rng):
    context.language.limits = Limits(max_size=1000)
    return [x]


def remembers_a_draw(parents, context, rng):
    return [vars(context).setdefault("factor", int(rng.integers(2, 99))) * sympy.S.One]


def avoids_scored(parents, context, rng):
    return [sympy.Integer(7 + context.scorer.has_scored(context.builder.intern(parents[0])))]


def numbers_from(draw):
    return lambda parents, context, rng: [sympy.Integer(int(draw()))]


@pytest.mark.parametrize(
    ("operator", "name", "reason"),
    [
        (raw(lambda p: p.args[0]), "runs", "IndexError"),
        (lambda parents, context, rng: parents[0], "runs", "must return a list"),
        (rewrites_parent, "parents_unchanged", "work on a copy"),
        (centres_target, "context_unchanged", "context.data.target"),
        (scales_outputs, "context_unchanged", "cached outputs"),
        (lifts_limits, "context_unchanged", "language"),
        (numbers_from(lambda: 99 * random.random()), "seed_repeats", "generator of random"),
        (numbers_from(lambda: np.random.randint(99)), "seed_repeats", "of numpy.random"),
        (numbers_from(lambda: np.random.default_rng().integers(1e9)), "seed_repeats", "also gave"),
        (numbers_from(itertools.count().__next__), "seed_repeats", "also gave"),
        (remembers_a_draw, "ignores_caches", "keeps_state=True"),
        (avoids_scored, "ignores_caches", "after other calls"),
    ],
)
def test_an_impure_operator_is_caught(operator, name, reason):
    failure = failure_of(operator)
    assert failure.check == name and reason in failure.reason


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda p: sympy.I * x, "no real value"),
        (lambda p: x / 0, "no real value"),
        (lambda p: sympy.nan, "no real value"),
        (lambda p: 1.0 * x, "not canonical; that would be x"),
        (lambda p: sympy.pi * x, "not canonical"),
        (lambda p: sympy.Mul(x, x, evaluate=False), "not canonical"),
        (lambda p: sympy.erf(x), "needs more than the primitives"),
        (lambda p: sympy.exp(x), "needs more than the primitives"),
        (lambda p: sympy.Piecewise((1, x > 0), (x, True)), "needs more than the primitives"),
        (lambda p: (p + 3) * (x + 5), "the limit is"),
    ],
)
def test_plain_sympy_is_caught_and_the_advice_mends_it(make, reason):
    failure = failure_of(raw(make))
    assert failure.check == "valid_children" and reason in failure.reason
    assert "context.admit(context.builder.canonical(child), parents[0])" in str(failure)
    assert check_operator(admitted(make), cases=[failure.case], may_copy=True).calls


@pytest.mark.parametrize(
    ("operator", "reason"),
    [
        (raw(lambda p: 2.5), "a float, not a SymPy expression"),
        (raw(lambda p: sympy.Symbol("x", positive=True)), "positive=True"),
        (lambda parents, context, rng: [context.builder.one], "return its .expr"),
    ],
)
def test_what_is_no_formula_in_the_variables_is_named(operator, reason):
    assert reason in failure_of(operator).reason


def cuts_own_way(half):
    """A mutation, so its donor is not among the parents."""

    def operator(parents, context, rng):
        root = context.builder.intern(parents[0])
        path = CATALOGUE["iac"].operator.ranked_sites(root, context, rng)[-(half == "high")]
        donor = context.builder.canonical(sympy.cos(7 * x))
        return [context.admit(sites.replace(context.builder, root, path, donor), parents[0])]

    return operator


def row_by_row(p, q):
    return p + (q - p) / (1 + x**2)


BREAKERS = [
    ("geometric", admitted(lambda p, q: 1.25 * p - 0.25 * q), "outside its parents'"),
    ("geometric", admitted(row_by_row), "weaker claim 'between'"),
    ("between", admitted(lambda p, q: p + q), "outside its parents'"),
    ("between", admitted(lambda p, q: (p + q) / 2 + sympy.log(x) / 1e30), "undefined on a row"),
    ("no_worse", admitted(lambda p, q: (p + q) / 2), "its better parent's"),
    ("no_worse_than_worst", admitted(lambda p, q: 2 * p - q), "its worse parent's"),
    ("keeps_parity", admitted(lambda p, q: p * q), "every parent is odd in"),
    ("keeps_parity", admitted(lambda p, q: p + q + x / 1000), "every parent is even in"),
    ("keeps_monotonicity", admitted(lambda p, q: p * q), "the child goes from"),
    ("keeps_monotonicity", admitted(lambda p: -p), "the child goes from"),
    ("keeps_values", admitted(lambda p: p * (1 + 1e-6)), "the child's outputs are"),
    ("shrinks", admitted(lambda p: p.subs(x, 2 * x)), "nodes"),
    ("high_impact", replace(CATALOGUE["iac"].operator, threshold=1e300), "upper half"),
    ("low_impact", replace(CATALOGUE["iac"].operator, threshold=1e-300), "lower half"),
    ("high_impact", cuts_own_way("low"), "upper half"),
    ("low_impact", cuts_own_way("high"), "lower half"),
]


@pytest.mark.parametrize(("claim", "operator", "reason"), BREAKERS)
def test_a_false_claim_is_caught(claim, operator, reason):
    failure = failure_of(operator, claim)
    assert failure.check == claim and reason in failure.reason
    assert failure.children[0] in failure.case.run(operator)


def test_every_invariant_has_a_breaker():
    assert {claim for claim, _, _ in BREAKERS} == set(INVARIANTS)


@pytest.mark.parametrize(
    ("claim", "operator", "is_proved"),
    [
        ("between", admitted(row_by_row), False),
        ("keeps_parity", admitted(lambda p: sympy.exp(p) - sympy.exp(-p)), True),
        ("keeps_monotonicity", admitted(lambda p: p + sympy.atan(p)), True),
        ("keeps_values", admitted(sympy.expand), True),
        ("high_impact", cuts_own_way("high"), False),
        ("low_impact", cuts_own_way("low"), False),
    ],
)
def test_a_true_claim_passes(claim, operator, is_proved):
    report = check_operator(operator, claim, examples=15)
    assert (report.proved if is_proved else report.sampled) == (claim,)


@pytest.mark.parametrize(
    ("claim", "child"),
    [
        ("keeps_parity", sympy.log(x + sympy.sqrt(x**2 + 1))),
        ("keeps_monotonicity", x - sympy.sin(x)),
        ("keeps_values", x * sympy.sin(y) ** 2 + x * sympy.cos(y) ** 2),
    ],
)
def test_what_holds_without_a_proof_is_only_sampled(claim, child):
    report = check_operator(admitted(lambda p: child), claim, cases=[Case([x], ROWS)])
    assert report.sampled == (claim,) and "proved" not in str(report)


def test_a_claim_of_ones_own_may_return_false_or_assert():
    def is_small(parents, child, context):
        assert len(child.args) < 2, "too many arguments"
        return True

    assert failure_of("subtree", is_small).reason.startswith("too many arguments")
    assert failure_of("subtree", lambda parents, child, context: child.is_Atom).check == "<lambda>"


@pytest.mark.parametrize(
    ("operator", "claims", "settings", "reason"),
    [
        (raw(lambda p: p), [], {}, "returned only what it was given"),
        (lambda parents, context, rng: [], [], {}, "returned only what it was given"),
        (lambda population, context, rng: population, [], {}, "returned only what it was given"),
        (admitted(lambda p: 2 * p), ["keeps_parity"], {"genomes": [x + 1]}, "'keeps_parity'"),
        ("hoist", [lambda parents, child, context: None], {}, "'<lambda>' applies"),
        ("hoist", [], {"genomes": [sympy.erf(x)]}, "no drawn parents"),
    ],
)
def test_a_check_that_never_applied_does_not_pass(operator, claims, settings, reason):
    with pytest.raises(NeverApplied, match=reason):
        check_operator(operator, *claims, examples=4, **settings)


def test_each_allowance_lifts_its_own_check():
    assert check_operator(remembers_a_draw, keeps_state=True, examples=5).children
    assert check_operator(raw(lambda p: sympy.erf(x)), within_limits=False, examples=5).children
    nudge = admitted(lambda p: p * (1 + 1e-6))
    assert check_operator(nudge, "keeps_values", tolerance=1e-5, examples=5).sampled
    assert failure_of(numbers_from(itertools.count().__next__), keeps_state=True)


def mutates_in_place(parents, context, rng):
    object.__setattr__(parents[0], "symbols", parents[0].symbols[::-1])
    return [parents[0]]


@pytest.mark.parametrize(
    ("operator", "reason"),
    [
        (raw(lambda c: replace(c, symbols=c.symbols[::-1])), "cannot stand at position"),
        (raw(lambda c: replace(c, symbols=c.symbols[1:])), "symbols, not"),
        (raw(lambda c: replace(c, symbols=list(c.symbols))), "must be tuples"),
        (raw(lambda c: replace(c, layout=replace(c.layout, head=9))), "another layout"),
        (raw(lambda c: c.symbols), "not a Chromosome"),
        (mutates_in_place, "changed what it was given"),
    ],
)
def test_a_broken_chromosome_is_caught(operator, reason):
    failure = failure_of(operator)
    assert failure.case.kind == "chromosomes" and reason in str(failure)


def test_claims_on_chromosomes_are_about_what_they_decode_to():
    def changes_the_last_tail_symbol(parents, context, rng):
        (parent,) = parents
        genes = parent.layout.domains["genes"]
        if parent.layout.coding_length(parent.symbols, 0) == genes.length:
            return [parent]
        return [parent.spliced(genes.length - 1, (genes.terminals[0],))]

    assert check_operator(changes_the_last_tail_symbol, "keeps_values", examples=15).proved
    assert failure_of("ris_transposition", "keeps_values").check == "keeps_values"


def test_a_chromosome_that_decodes_to_nothing_has_no_parity():
    language, layout = language_of(["-", "/"]), Layout((2, 2), variables=3, head=3)
    parent, child = (from_karva(f"/ x {sign} y y y y", layout, language) for sign in "/-")
    case = Case([parent], sample(x), primitives=["-", "/"])
    failure = failure_of(raw(lambda c: child), "keeps_parity", kind="chromosomes", cases=[case])
    assert "decodes to no real value" in failure.reason


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda body, main: (main,), "a tuple of 2"),
        (lambda body, main: (x, main), "not among its terminals"),
        (lambda body, main: (body, a), "must give a float"),
        (lambda body, main: (body, sympy.sin(a)), "wrong kind"),
        (lambda body, main: (body, sympy.cos(x)), "calls cos"),
        (lambda body, main: (body, 1 / x), "past its grammar's"),
        (lambda body, main: (body, sympy.Add(x, x, evaluate=False)), "not canonical"),
    ],
)
def test_a_broken_program_is_caught(make, reason):
    architecture = Architecture(VOCABULARIES["mixed"], Limits(25), 300, (1,))
    operator = raw(lambda genome: make(*genome))
    assert reason in failure_of(operator, architecture=architecture).reason


def sorts_in_place(population, count, rng):
    population.sort(key=lambda member: member.error)
    return population[:1] * count


def rescores(population, context, rng):
    population[0].error = -1.0
    return population


@pytest.mark.parametrize(
    ("operator", "reason"),
    [
        (sorts_in_place, "changed what it was given"),
        (lambda population, count, rng: population[:1], "when asked for"),
        (lambda population, count, rng: [population[0].genome] * count, "not one of the members"),
        (lambda population, count, rng: random.choices(population, k=count), "global generator"),
        (rescores, "changed what it was given"),
        (lambda population, context, rng: population[1:], "left no member"),
        (lambda population, context, rng: [replace(population[0])], "not one of the members"),
        (lambda population, context, rng: [*population, sympy.I], "no real value"),
    ],
)
def test_a_broken_selection_or_step_is_caught(operator, reason):
    assert reason in failure_of(operator).reason
