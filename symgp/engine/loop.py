"""The one evolution loop. A method is a configuration of it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count, islice
from typing import Any

import numpy as np
import sympy

from symgp.engine.budget import Budget
from symgp.engine.runtime import collect_young
from symgp.operators.context import Context, Operator
from symgp.operators.selection import PopulationStep, Selection, SemanticSelection
from symgp.semantics.individual import Individual

Population = Sequence[Individual]


@dataclass(frozen=True)
class Variation:
    """An operator, its share of all matings, and how each of its parents is chosen."""

    operator: Operator
    rate: float
    selections: tuple[Selection | SemanticSelection, ...]


@dataclass(frozen=True)
class Method:
    """What sets one algorithm apart from another.

    `founders` gives the first genomes. `score` decodes and scores a genome and charges the budget;
    it gives no individual for one not worth keeping, and several for one that it refines in several
    ways. `survive` makes the next population from the
    last one and its children. A generation is `matings` calls of operators, or ends sooner once
    it has `brood` children. `revise` acts on a population before it breeds.
    """

    founders: Callable[[Context, np.random.Generator], Iterable[Any]]
    variations: Sequence[Variation]
    score: Callable[[Any, Context, Budget], Iterable[Individual]]
    survive: Callable[[Population, list[Individual]], Population]
    matings: int
    brood: int | None = None
    generations: int | None = None
    revise: PopulationStep | None = None


def evolve(
    method: Method,
    context: Context,
    budget: Budget,
    rng: np.random.Generator,
    observe: Callable[[Individual], str | None],
) -> str:
    """Breed until the budget, the generations or `observe` gives a reason to stop; return it.

    `observe` sees every child that `method.score` keeps. An operator's trials are charged as soon
    as it returns, so they overrun an evaluation limit by less than one mating.
    """

    def score_into(members: list[Individual], genomes: Iterable[Any]) -> str | None:
        for genome in genomes:
            trials, context.trials = context.trials, 0
            budget.evaluations += trials
            if reason := budget.exhausted():
                return reason
            for child in method.score(genome, context, budget):
                members.append(child)
                budget.nodes += trials * child.size  # Its siblings stand in the mean size too.
                if reason := observe(child):
                    return reason
        return None

    population: Population = []
    genomes = iter(method.founders(context, rng))
    for generation in count():
        children: list[Individual] = []
        if reason := score_into(children, genomes):
            return reason
        budget.work += context.take_work()
        population = method.survive(population, children)
        if reason := budget.exhausted():
            return reason
        if not population:
            return "no valid formula was found"
        if generation == method.generations:
            break
        if context.release_all_but(expr for member in population for expr in member.expressions):
            collect_young()
        if method.revise is not None:
            revised = method.revise(population, context, rng)
            population = [member for member in revised if isinstance(member, Individual)]
            if reason := score_into(
                population, (g for g in revised if not isinstance(g, Individual))
            ):
                return reason
            if not population:
                raise ValueError("the population step left no member")
        genomes = islice(_breed(method, population, context, rng), method.brood)
    return "the last generation was reached"


def _breed(
    method: Method, population: Population, context: Context, rng: np.random.Generator
) -> Iterator[Any]:
    thresholds = np.cumsum([variation.rate for variation in method.variations])
    schedule = np.searchsorted(thresholds, rng.random(method.matings) * thresholds[-1], "right")
    uses = np.bincount(schedule, minlength=len(thresholds)).tolist()
    couples = [
        iter(choose_parents(variation, population, times, context, rng))
        for variation, times in zip(method.variations, uses, strict=True)
    ]
    for choice in schedule.tolist():
        parents = next(couples[choice])
        # A barren mating copies a parent, so that it too uses up an evaluation budget.
        children = method.variations[choice].operator(parents, context, rng)
        if isinstance(children, sympy.Basic):
            raise TypeError("an operator must return a list of children, such as [child]")
        yield from children or parents[:1]


def choose_parents(
    variation: Variation,
    population: Population,
    times: int,
    context: Context,
    rng: np.random.Generator,
) -> list[tuple[Any, ...]]:
    if not times or not variation.selections:
        return [()] * times
    sides: list[list[Individual]] = []
    for select in variation.selections:
        if isinstance(select, SemanticSelection):
            sides.append(select(population, times, rng, context, sides[0] if sides else ()))
        else:
            sides.append(select(population, times, rng))
    return list(zip(*([parent.genome for parent in side] for side in sides), strict=True))
