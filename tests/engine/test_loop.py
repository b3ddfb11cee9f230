"""The loop, on a genotype of two exponents that decodes to two outputs."""

from dataclasses import replace

import numpy as np
import sympy

from symgp.engine.budget import Budget
from symgp.engine.loop import Method, Variation, evolve
from symgp.methods.options import GPOptions
from symgp.methods.tree_gp import tree_gp
from symgp.operators import context as context_module
from symgp.operators.context import Context
from symgp.operators.selection import Tournament
from symgp.semantics.individual import Individual
from tests.strategies import SYMBOLS, language_of, sample

x, y, z = SYMBOLS


def score(genotype, context, budget):
    budget.charge(6, 0.0)
    error = abs(genotype[0] - 4) + abs(genotype[1] + 3)
    return [Individual((x ** genotype[0], y ** genotype[1]), error, 6, genotype)]


def step(parents, context, rng):
    return [tuple((parents[0] + rng.integers(-1, 2, size=2)).tolist())]


METHOD = Method(
    founders=lambda context, rng: [(0, 0)] * 10,
    variations=[Variation(step, 1.0, (Tournament(3),))],
    score=score,
    survive=lambda population, children: children,
    matings=10,
)


def run(method, evaluations=1000, halt=lambda child: None):
    seen, context = [], Context(language_of(), sample(sympy.sin(x * y) + z, rows=20))

    def observe(child):
        seen.append(child)
        return halt(child)

    reason = evolve(method, context, Budget(evaluations), np.random.default_rng(0), observe)
    return reason, seen, context


def test_genotypes_evolve_until_the_observer_halts():
    reason, seen, _ = run(METHOD, halt=lambda child: None if child.error else "found")
    assert (reason, seen[-1].expressions) == ("found", (x**4, y**-3))


def test_the_budget_stops_it_within_a_generation():
    reason, seen, _ = run(METHOD, evaluations=37)
    assert "evaluation limit" in reason and len(seen) == 37


def test_generations_and_broods_are_counted():
    reason, seen, _ = run(replace(METHOD, generations=3, brood=4))
    assert "last generation" in reason and len(seen) == 10 + 3 * 4


def test_operators_are_used_at_their_rates():
    variations = [Variation(lambda *_, n=n: [(n, n)], rate, ()) for n, rate in enumerate([0, 3, 1])]
    _, seen, _ = run(replace(METHOD, variations=variations), evaluations=2010)
    counts = np.bincount([child.genotype[0] for child in seen[10:]])
    np.testing.assert_allclose(counts, [0, 1500, 500], rtol=0.15)


def test_it_says_so_when_nothing_survives():
    assert "no valid formula" in run(replace(METHOD, survive=lambda *_: []))[0]


def test_releasing_memory_changes_no_result(monkeypatch):
    method = tree_gp(GPOptions(population_size=50, mutation_rate=0.1), impact_aware=True)
    _, kept, roomy = run(method)
    monkeypatch.setattr(context_module, "_SPARE_NODES", 50)
    _, released, tight = run(method)
    assert [(c.genome, c.error) for c in released] == [(c.genome, c.error) for c in kept]
    assert len(tight.builder) < len(roomy.builder) / 2
