from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings

from symgp import GEPOptions
from symgp.gep.breeding import RATES, steps
from symgp.gep.chromosome import Chromosome, random_chromosome
from symgp.gep.mutation import SymbolMutation
from symgp.gep.roulette import Roulette, best_of
from symgp.semantics.individual import Individual
from tests.gep.chromosomes import couples, generators, language_of

STEPS = steps(mutation=0.3, cell_mutation=0.3, dc_mutation=0.3, constant_redraw=0.3)
LAYOUT = GEPOptions(genes=3, head=5, cells=2, constants=4).layout(language_of(["+", "*", "sin"]))


def offspring(name, trials=150):
    """Each parent with its child."""
    rng, step = np.random.default_rng(0), STEPS[name]
    parents = [random_chromosome(LAYOUT, rng) for _ in range(trials)]
    return zip(parents, step.operator(parents, None, rng), strict=True)


def changed(parent, child):
    return [i for i, symbol in enumerate(parent.symbols) if symbol != child.symbols[i]]


def stretches(chromosome, domain):
    return [chromosome.symbols[start : start + domain.length] for start in domain.starts]


@given(couples(), generators)
@settings(max_examples=200)
def test_every_operator_leaves_valid_chromosomes(couple, rng):
    _, *parents = couple
    whole = GEPOptions(rates=dict.fromkeys(RATES, 0.7)).breeding(parents[0].layout)
    for operator, takes in [*((s.operator, s.parents) for s in STEPS.values()), (whole, 2)]:
        children = operator(parents[:takes], None, rng)
        assert [child.faults() for child in children] == [[]] * takes, operator


def test_faults_are_seen():
    valid = random_chromosome(LAYOUT, np.random.default_rng(0))
    genes, cells, dc = LAYOUT.domains.values()
    broken = [
        valid.spliced(genes.head, (0,)),
        valid.spliced(dc.starts[1], (4,)),
        valid.spliced(cells.starts[0], (LAYOUT.placeholder,)),
        replace(valid, symbols=valid.symbols[1:]),
        replace(valid, constants=valid.constants[1:]),
        replace(valid, constants=((9.0, 0.0, 0.0, 0.0), *valid.constants[1:])),
    ]
    assert [len(chromosome.faults()) for chromosome in broken] == [1] * len(broken)


@pytest.mark.parametrize("name", [n for n in RATES if "mutation" in n or "inversion" in n])
def test_an_operator_reaches_all_of_its_part_and_nothing_else(name):
    domain = LAYOUT.domains[STEPS[name].domain]
    reach = domain.length if "mutation" in name else domain.head
    touched = {i for parent, child in offspring(name) for i in changed(parent, child)}
    assert touched == {start + offset for start in domain.starts for offset in range(reach)}


def test_mutation_strikes_each_symbol_at_its_rate():
    rng = np.random.default_rng(0)
    blank = Chromosome(LAYOUT, (-1,) * LAYOUT.bounds[-1], ())
    children = SymbolMutation("genes", 0.1)([blank] * 4000, None, rng)
    struck = Counter(i for child in children for i in changed(blank, child))
    assert len(struck) == 33 and all(330 < count < 470 for count in struck.values())
    roots = Counter(child.symbols[0] for child in children if child.symbols[0] >= 0)
    assert sorted(roots) == list(range(8))
    assert SymbolMutation("genes", 0.0)([blank], None, rng) == [blank]
    assert len(changed(blank, SymbolMutation("genes", 1.0)([blank], None, rng)[0])) == 33


@pytest.mark.parametrize("name", [name for name in RATES if "inversion" in name])
def test_inversion_reverses_one_stretch(name):
    for parent, child in offspring(name):
        if places := changed(parent, child):
            stretch = slice(places[0], places[-1] + 1)
            assert child.symbols[stretch] == parent.symbols[stretch][::-1]


@pytest.mark.parametrize("name", [n for n in RATES if "transposition" in n and "gene" not in n])
def test_transposition_inserts_a_short_copy_and_cuts_the_overflow(name):
    domain = LAYOUT.domains[STEPS[name].domain]
    sites = [0] if "ris" in name else range(name != "dc_transposition", domain.head)
    moved = 0
    for parent, child in offspring(name):
        before = stretches(parent, domain)
        elements = {s[i : i + n] for s in before for i in range(len(s)) for n in (1, 2, 3)}
        if "ris" in name:
            elements = {element for element in elements if element[0] in domain.functions}
        pairs = [(x, y) for x, y in zip(before, stretches(child, domain), strict=True) if x != y]
        assert len(pairs) == bool(changed(parent, child))
        for old, new in pairs:
            heads = {(old[:i] + e + old[i:])[: domain.head] for i in sites for e in elements}
            assert new[: domain.head] in heads and new[domain.head :] == old[domain.head :]
            moved += 1
    assert moved > 40


def whole_genes(chromosome):
    bounds = LAYOUT.bounds
    arrays = (*chromosome.constants, (), ())
    return [(chromosome.symbols[bounds[i] : bounds[i + 1]], arrays[i]) for i in range(5)]


def test_gene_transposition_moves_a_gene_and_its_constants_to_the_front():
    orders = {
        tuple(map(whole_genes(parent).index, whole_genes(child)))
        for parent, child in offspring("gene_transposition")
    }
    assert orders == {(1, 0, 2, 3, 4), (2, 0, 1, 3, 4)}


@pytest.mark.parametrize("name", [name for name in RATES if "recombination" in name])
def test_recombination_exchanges_one_stretch(name):
    rng, length = np.random.default_rng(0), LAYOUT.bounds[-1]
    parents = [Chromosome(LAYOUT, (mark,) * length, ((mark,),) * 3) for mark in (0, 1)]
    spans = set()
    children = STEPS[name].operator(parents * 300, None, rng)
    for first, second in zip(children[::2], children[1::2], strict=True):
        places = changed(parents[0], first)
        assert places == changed(parents[1], second) == list(range(places[0], places[-1] + 1))
        assert all(symbols[-1:] == array for symbols, array in whole_genes(first)[:3])
        spans.add((places[0], places[-1] + 1))
    if name == "gene_recombination":
        assert spans == set(zip(LAYOUT.bounds, LAYOUT.bounds[1:], strict=False))
    elif name == "one_point_recombination":
        assert {end for _, end in spans} == {length} and min(spans)[0] == 1
    else:
        assert len(spans) > 200


def test_the_redraw_changes_only_constants():
    pairs = [(parent, child) for parent, child in offspring("constant_redraw")]
    assert all(parent.symbols == child.symbols for parent, child in pairs)
    share = np.mean([np.not_equal(parent.constants, child.constants) for parent, child in pairs])
    assert share == pytest.approx(0.3, abs=0.04)


def test_breeding_applies_each_operator_at_its_own_rate():
    rng, seen = np.random.default_rng(0), []

    def watcher(parents, context, rng):
        seen.append(parents[0])
        return list(parents)

    rates = {**dict.fromkeys(RATES, 0.0), "gene_recombination": 0.3}
    breed = GEPOptions(rates=rates, operators=[(watcher, 0.1)]).breeding(LAYOUT)
    parents = [random_chromosome(LAYOUT, rng) for _ in range(2)]
    children = breed(parents * 2000, None, rng)
    recombined = sum(children[i : i + 2] != parents for i in range(0, 4000, 2))
    assert 540 < recombined < 660 and 340 < len(seen) < 460


@pytest.mark.parametrize(
    ("operator", "cause"),
    [
        (lambda parents, *_: [parents[0].spliced(5, (0,))], "cannot stand at position 5"),
        (lambda parents, *_: parents[0], "a list of one chromosome"),
    ],
)
def test_a_faulty_operator_is_named(operator, cause):
    rng = np.random.default_rng(0)
    breed = GEPOptions(operators=[(operator, 1)]).breeding(LAYOUT)
    with pytest.raises((TypeError, ValueError), match=cause):
        breed([random_chromosome(LAYOUT, rng)] * 2, None, rng)


def population(*errors):
    return [Individual((), error, 1) for error in errors]


def test_roulette_chooses_in_proportion_to_fitness():
    rng = np.random.default_rng(0)
    counts = Counter(i.error for i in Roulette(10)(population(12, 1, np.inf, 7), 4000, rng))
    assert counts.keys() == {1, 7} and counts[1] / 4000 == pytest.approx(0.75, abs=0.03)
    assert {i.error for i in Roulette(10)(population(12, np.inf), 50, rng)} == {12, np.inf}


def test_the_last_of_equals_is_the_best():
    members = population(2, 1, 1, 3)
    assert best_of(members) is members[2]
