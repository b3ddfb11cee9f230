"""Gene expression programming as a configuration of the loop: no fitting and no scaling."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np

from symgp.gep.chromosome import Chromosome, random_chromosome
from symgp.gep.roulette import best_of
from symgp.operators.catalogue import resolve
from symgp.operators.context import Context
from symgp.operators.selection import Individual, SemanticSelection
from symgp.search.budget import Budget
from symgp.search.gep_options import GEPOptions
from symgp.search.gep_scoring import CellContext, TeamContext
from symgp.search.loop import Method, Population, Variation, choose_parents
from symgp.search.task import Task
from symgp.semantics.losses import Additive, noise_models

__all__ = ["TARGET_MET", "GEPOptions", "gep", "own_loss", "run_gep"]

TARGET_MET = "the target loss was met"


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


def own_loss(task: Task) -> Additive | None:
    """The task's loss unless it is the squared error. Sets the unit of the task's errors."""
    loss = noise_models(task.data, task.settings.loss)[0]
    is_squared = type(loss) is Additive
    task.error_unit = task.data.spread if is_squared else 1.0
    return None if is_squared else loss


def run_gep(task: Task) -> str:
    options = task.settings.options or GEPOptions()
    loss = own_loss(task)
    target_error = options.target_loss / task.error_unit / task.error_unit
    context = CellContext(task.language, task.data, loss)
    task.program_of = lambda expr: context.program_behind(expr, task.front.members())

    def observe(individual: Individual) -> str | None:
        if (reason := task.observe(individual)) and loss is None:
            return reason
        return TARGET_MET if individual.error <= target_error else None

    return task.evolve(gep(options, context), context, observe)
