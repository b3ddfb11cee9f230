"""The loop, on a genotype of two exponents that decodes to two outputs."""

from dataclasses import dataclass
from itertools import islice

import numpy as np
import sympy

from symgp.engine.budget import Budget
from symgp.engine.loop import Algorithm, evolve
from symgp.engine.mating import Variation, mate
from symgp.methods.options import GPOptions
from symgp.methods.tree_gp import TreeGP
from symgp.operators import context as context_module
from symgp.operators.context import Context
from symgp.operators.selection import Tournament
from symgp.semantics.individual import Individual
from tests.strategies import SYMBOLS, language_of, sample

x, y, z = SYMBOLS


def step(parents, context, rng):
    return [tuple((parents[0] + rng.integers(-1, 2, size=2)).tolist())]


@dataclass
class Exponents(Algorithm):
    budget: Budget
    variations: tuple = (Variation(step, 1.0, (Tournament(3),)),)
    generations: int | None = None
    brood: int | None = None
    is_fatal: bool = False

    def founders(self, rng):
        return [(0, 0)] * 10

    def breed(self, population, rng):
        return islice(mate(self.variations, 10, population, None, rng), self.brood)

    def score(self, genotype):
        self.budget.count_evaluations(1, 6)
        error = abs(genotype[0] - 4) + abs(genotype[1] + 3)
        return [Individual((x ** genotype[0], y ** genotype[1]), error, 6, genotype)]

    def survive(self, population, children):
        return [] if self.is_fatal else children


def run(make=Exponents, evaluations=1000, halt=lambda child: None, **fields):
    seen, budget = [], Budget(evaluations)
    algorithm = make(budget, **fields)

    def observe(child):
        seen.append(child)
        return halt(child)

    return evolve(algorithm, budget, np.random.default_rng(0), observe), seen, algorithm


def test_genotypes_evolve_until_the_observer_halts():
    reason, seen, _ = run(halt=lambda child: None if child.error else "found")
    assert (reason, seen[-1].expressions) == ("found", (x**4, y**-3))


def test_the_budget_stops_it_within_a_generation():
    reason, seen, _ = run(evaluations=37)
    assert "evaluation limit" in reason and len(seen) == 37


def test_generations_and_broods_are_counted():
    reason, seen, _ = run(generations=3, brood=4)
    assert "last generation" in reason and len(seen) == 10 + 3 * 4


def test_operators_are_used_at_their_rates():
    variations = [Variation(lambda *_, n=n: [(n, n)], rate, ()) for n, rate in enumerate([0, 3, 1])]
    _, seen, _ = run(variations=variations, evaluations=2010)
    counts = np.bincount([child.genotype[0] for child in seen[10:]])
    np.testing.assert_allclose(counts, [0, 1500, 500], rtol=0.15)


def test_it_says_so_when_nothing_survives():
    assert "no valid formula" in run(is_fatal=True)[0]


def test_releasing_memory_changes_no_result(monkeypatch):
    def method(budget):
        context = Context(language_of(), sample(sympy.sin(x * y) + z, rows=20), meter=budget)
        return TreeGP(GPOptions(population_size=50, mutation_rate=0.1, crossover="iac"), context)

    _, kept, roomy = run(method)
    monkeypatch.setattr(context_module, "_SPARE_NODES", 50)
    _, released, tight = run(method)
    assert [(c.genome, c.error) for c in released] == [(c.genome, c.error) for c in kept]
    assert len(tight.context.builder) < len(roomy.context.builder) / 2
