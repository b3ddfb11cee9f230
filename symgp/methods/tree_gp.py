"""Koza's generational GP on trees, with any operators of the catalogue."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np
import sympy

from symgp.algebra.meter import Event
from symgp.engine.loop import Algorithm, Population, expressions_of
from symgp.engine.mating import Variation, mate
from symgp.methods.options import GPOptions
from symgp.operators.catalogue import resolve
from symgp.operators.context import Context
from symgp.operators.impact_crossover import ImpactCrossover
from symgp.operators.reproduction import reproduction
from symgp.operators.selection import uniform
from symgp.semantics.individual import Individual


class GenerationalGP(Algorithm):
    """In generational GP, crossover, mutation and reproduction replace the whole population.

    A subclass says how genomes are scored. There is no `context` where there are no rows.
    """

    def __init__(self, options: GPOptions, context: Context | None) -> None:
        self.options, self._context = options, context
        self.generations = options.generations
        self.variations = variations_of(options)

    def founders(self, rng: np.random.Generator) -> Iterable[Any]:
        initialise: Any = self.options.initialisation
        return (initialise(self._context, rng) for _ in range(self.options.population_size))

    def breed(self, population: Population, rng: np.random.Generator) -> Iterator[Any]:
        size = self.options.population_size
        return islice(mate(self.variations, size, population, self._context, rng), size)

    def revise(self, population: Population, rng: np.random.Generator) -> Sequence[Any] | None:
        step: Any = self.options.population_step
        return None if step is None else step(population, self._context, rng)


class TreeGP(GenerationalGP):
    """Tree GP is generational GP on expressions, scored by their error on the context's rows."""

    def __init__(self, options: GPOptions, context: Context) -> None:
        super().__init__(options, context)
        self.context = context

    def score(self, genome: Any) -> list[Individual]:
        return [scored_as_it_is(genome, self.context)]

    def release(self, population: Population) -> bool:
        return self.context.release_all_but(expressions_of(population))


def variations_of(options: GPOptions) -> tuple[Variation, ...]:
    """Crossover, mutation and reproduction at the options' rates, by default on subtrees."""
    select = resolve("selection", options.selection)
    crossover = resolve("crossover", options.crossover or "subtree")
    mutation = resolve("mutation", options.mutation or "subtree")
    # Impact-aware crossover takes its donor from anywhere in the population.
    select_mate = uniform if isinstance(crossover, ImpactCrossover) else select
    copy_rate = max(1 - options.crossover_rate - options.mutation_rate, 0.0)
    return (
        Variation(crossover, options.crossover_rate, (select, select_mate)),
        Variation(mutation, options.mutation_rate, (select,)),
        Variation(reproduction, copy_rate, (select,)),
    )


def scored_as_it_is(expr: sympy.Expr, context: Context, genotype: Any = None) -> Individual:
    """The individual for an expression, counted as one evaluation."""
    node, scorer, meter = context.builder.intern(expr), context.scorer, context.meter
    is_repeat = scorer.has_scored(node)
    error = scorer.error(node)
    if is_repeat:
        meter.count(Event.TREE_REPEATED)
    else:
        meter.count(Event.TREE_SCORED, node.depth, len(context.data.target))
    meter.count_evaluations(1, node.size, is_repeat)
    return Individual((expr,), error, node.size, genotype)
