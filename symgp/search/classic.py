"""Standard tree GP and impact-aware crossover, as published: no fitting and no scaling."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import sympy

from symgp.operators.context import Context
from symgp.operators.impact_crossover import ImpactCrossover
from symgp.operators.reproduction import reproduction
from symgp.operators.selection import Individual, uniform
from symgp.operators.subtree_crossover import subtree_crossover
from symgp.operators.subtree_mutation import SubtreeMutation
from symgp.search.budget import Budget
from symgp.search.loop import Method, Population, Variation, evolve
from symgp.search.options import GPOptions
from symgp.search.task import Task
from symgp.semantics.losses import Additive, noise_models


def score_as_is(expr: sympy.Expr, context: Context, budget: Budget) -> list[Individual]:
    node = context.builder.intern(expr)
    repeat = node in context.errors
    work = 10e-6 if repeat else 20e-6 + 2e-6 * node.depth + 14e-9 * len(context.data.target)
    budget.charge(node.size, work, repeat)
    return [Individual((expr,), context.error(node), node.size)]


def generational(population: Population, children: list[Individual]) -> Population:
    return children


def tree_gp(options: GPOptions, impact_aware: bool) -> Method:
    def founders(context: Context, rng: np.random.Generator) -> Iterator[sympy.Expr]:
        return (options.initialisation(context, rng) for _ in range(options.population_size))

    select = options.selection
    # Impact-aware crossover takes its donor from anywhere in the population.
    crossover, mate = (ImpactCrossover(), uniform) if impact_aware else (subtree_crossover, select)
    copy_rate = max(1 - options.crossover_rate - options.mutation_rate, 0.0)
    variations = (
        Variation(options.crossover or crossover, options.crossover_rate, (select, mate)),
        Variation(options.mutation or SubtreeMutation(), options.mutation_rate, (select,)),
        Variation(reproduction, copy_rate, (select,)),
    )
    size = options.population_size
    return Method(founders, variations, score_as_is, generational, size, size, options.generations)


def run_classic(task: Task) -> str:
    options = task.settings.options or GPOptions()
    loss = noise_models(task.data, task.settings.loss)[0]
    is_squared = type(loss) is Additive
    unit = task.data.spread if is_squared else 1.0
    target_error = options.target_loss / unit / unit
    task.error_unit = unit

    def observe(individual: Individual) -> str | None:
        if (reason := task.observe(individual)) and is_squared:
            return reason
        return "the target loss was met" if individual.error <= target_error else None

    method = tree_gp(options, impact_aware=task.settings.method == "iac")
    context = Context(task.language, task.data, loss=None if is_squared else loss)
    return evolve(method, context, task.budget, task.rng, observe)
