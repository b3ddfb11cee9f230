"""Gene expression programming as a configuration of the loop: no fitting and no scaling."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np

from symgp.engine.budget import Budget
from symgp.engine.loop import Method, Population, Variation, choose_parents
from symgp.gep.chromosome import Chromosome, random_chromosome
from symgp.gep.roulette import best_of
from symgp.methods.gep_options import GEPOptions
from symgp.methods.gep_scoring import CellContext, TeamContext
from symgp.operators.catalogue import resolve
from symgp.operators.context import Context
from symgp.operators.selection import SemanticSelection
from symgp.search.task import Task
from symgp.semantics.individual import Individual

__all__ = ["GEPOptions", "gep", "run_gep"]


def gep(options: GEPOptions, context: CellContext) -> Method:
    """Each generation is the best individual and the children of selected couples."""
    layout, size = options.layout(context.language, context.output_count), options.population_size

    select = resolve("selection", options.selection)
    if isinstance(select, SemanticSelection) and isinstance(context, TeamContext):
        raise ValueError(
            f"{type(select).__name__} compares a formula with one target, and there is no such "
            "target here; use 'tournament' or 'roulette'"
        )

    def founders(_: Context, rng: np.random.Generator) -> Iterator[Chromosome]:
        return (random_chromosome(layout, rng) for _ in range(size))

    def score(chromosome: Chromosome, _: Context, budget: Budget) -> tuple[Individual]:
        return (context.score(chromosome, budget),)

    breeding = Variation(options.breeding(layout), 1.0, (select, select))

    def renew(population: Population, _: Context, rng: np.random.Generator) -> list[Any]:
        couples = choose_parents(breeding, population, size // 2, context, rng)
        children = breeding.operator(list(chain.from_iterable(couples)), context, rng)
        return [best_of(population), *children[: size - 1]]

    # All couples breed at once in the population step, so the loop has no matings of its own.
    return Method(
        founders,
        (breeding,),
        score,
        survive=lambda population, founded: population or founded,
        matings=0,
        generations=options.generations,
        revise=renew,
    )


def run_gep(task: Task) -> str:
    options = task.settings.options or GEPOptions()
    context = CellContext(task.language, task.data, task.plain_loss())
    task.program_of = lambda expr: context.program_behind(expr, task.front.members())
    return task.evolve(gep(options, context), context, task.observer(options.target_loss))
