"""Operators by name, and what they are charged in a search."""

from dataclasses import replace

import numpy as np
import pytest
import sympy

from symgp.algebra.language import Limits
from symgp.engine.budget import Budget
from symgp.engine.loop import evolve
from symgp.methods import tree_search
from symgp.methods.options import PRESETS, GPOptions, TaylorOptions
from symgp.methods.settings import Settings
from symgp.methods.tree_gp import TreeGP
from symgp.operators.brood_crossover import BroodCrossover
from symgp.operators.catalogue import CATALOGUE, INVARIANTS
from symgp.operators.context import Context
from symgp.operators.hoist_mutation import hoist_mutation
from symgp.operators.lexicase import EpsilonLexicase
from symgp.operators.similarity_crossover import SimilarityCrossover
from symgp.search.task import Task
from tests.strategies import SYMBOLS, language_of, sample

x, y, z = SYMBOLS
DATA = sample(x * sympy.sin(2.3 * y) / (z + 0.4), rows=30)


def searched(options, evaluations, limits=None):
    settings = Settings(
        "gp", primitives=["+", "-", "*", "/", "sin", "exp"], options=options, limits=limits
    )
    task = Task(DATA, tree_search.TreeSearch.with_defaults(settings), settings.check_against(DATA))
    search = tree_search.TreeSearch(task, Budget(evaluations), np.random.default_rng(0))
    search.run(lambda place: None)
    return search


def test_names_and_objects_are_the_same_choice():
    by_name = GPOptions(crossover="SSC", mutation="hoist", selection="lexicase")
    objects = {"crossover": SimilarityCrossover(), "selection": EpsilonLexicase()}
    assert by_name == GPOptions(mutation=hoist_mutation, **objects)
    assert GPOptions(mutation="subtree") == GPOptions(mutation="subtree_mutation")


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: GPOptions(crossover="scc"), "unknown crossover 'scc'; choose from subtree, "),
        (lambda: GPOptions(mutation="ssc"), "unknown mutation 'ssc'"),
        (lambda: GPOptions(mutation=SimilarityCrossover()), "is a crossover"),
        (lambda: GPOptions(crossover=SimilarityCrossover), "must be an instance"),
        (lambda: GPOptions(selection=None), "selection must be callable"),
        (lambda: GPOptions(population_step=3), "population_step must be callable"),
        (lambda: GPOptions.preset("best"), "unknown preset"),
        (lambda: TaylorOptions(selection=EpsilonLexicase()), "by error alone"),
        (lambda: SimilarityCrossover(low=2, high=1), "high must be"),
        (lambda: BroodCrossover(brood=0), "brood must be"),
    ],
)
def test_a_wrong_choice_is_named(make, message):
    with pytest.raises((ValueError, TypeError), match=message):
        make()


def test_every_invariant_is_defined_and_claimed():
    assert set().union(*(entry.invariants for entry in CATALOGUE.values())) == set(INVARIANTS)


@pytest.mark.parametrize("name", PRESETS)
def test_a_preset_repeats_and_keeps_to_its_budget(name):
    first, second = (searched(GPOptions.preset(name, population_size=30), 200) for _ in range(2))
    assert first.finalists.formulas() == second.finalists.formulas() != []
    assert 200 <= first.budget.evaluations < 200 + (80 if name == "context_aware" else 10)


def scored_and_charged(options):
    budget, seen = Budget(), []
    context = Context(language_of(["+", "*", "sin"]), DATA, meter=budget)
    evolve(TreeGP(options, context), budget, np.random.default_rng(0), seen.append)
    return len(seen), budget.evaluations


def test_trials_and_revised_members_count_as_evaluations():
    options = GPOptions(20, generations=2, crossover_rate=1, mutation_rate=0)
    assert scored_and_charged(replace(options, crossover="ssc")) == (60, 60)
    assert scored_and_charged(replace(options, crossover="klx")) == (60, 20 + 40 * 10)
    adding_one = replace(options, population_step=lambda population, *_: [*population, x])
    assert scored_and_charged(adding_one) == (62, 62)


@pytest.mark.parametrize("name", ["gsgp", "dgx"])
def test_weighted_sums_search_as_expressions_do(name, monkeypatch):
    options = GPOptions.preset(name, population_size=40)
    on_sums = searched(options, 200).finalists.by_error.best
    monkeypatch.setattr(tree_search, "_MOST_OUTPUTS", 0)
    on_expressions = searched(options, 200).finalists.by_error.best
    assert on_sums.error == pytest.approx(on_expressions.error, rel=1e-6)


def test_geometric_gp_outgrows_the_default_limit_but_not_a_stated_one():
    options = GPOptions.preset("gsgp", population_size=40)
    assert searched(options, 1500).finalists.by_error.best.size > Limits().max_size
    bounded = searched(options, 1500, Limits(max_size=30))
    assert max(member.size for member in bounded.finalists.by_error.members()) <= 30
