"""Tree GP with any operators of the catalogue, as published: no fitting and no scaling."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import sympy

from symgp.algebra.language import Limits
from symgp.engine.budget import Budget
from symgp.engine.front import EXACT_ERROR
from symgp.engine.loop import Method, Population, Variation
from symgp.methods.geometric_gp import evolve_sums, with_safe_founders
from symgp.methods.options import GPOptions
from symgp.operators.catalogue import resolve
from symgp.operators.context import Context
from symgp.operators.geometric import is_geometric
from symgp.operators.impact_crossover import ImpactCrossover
from symgp.operators.reproduction import reproduction
from symgp.operators.selection import SemanticSelection, uniform
from symgp.search.task import Task
from symgp.semantics.individual import Individual

# Geometric operators only ever add terms, and the usual limit would soon turn away every child.
_GEOMETRIC_LIMITS = Limits(max_size=10_000, max_depth=19)
# Weighted sums keep the outputs of every member and term; members may have this many in all.
_MOST_OUTPUTS = 1 << 24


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

    select = resolve("selection", options.selection)
    crossover = resolve("crossover", options.crossover or ("iac" if impact_aware else "subtree"))
    mutation = resolve("mutation", options.mutation or "subtree")
    step = options.population_step and resolve("population_step", options.population_step)
    # Impact-aware crossover takes its donor from anywhere in the population.
    mate = uniform if isinstance(crossover, ImpactCrossover) else select
    copy_rate = max(1 - options.crossover_rate - options.mutation_rate, 0.0)
    variations = (
        Variation(crossover, options.crossover_rate, (select, mate)),
        Variation(mutation, options.mutation_rate, (select,)),
        Variation(reproduction, copy_rate, (select,)),
    )
    size = options.population_size
    return Method(
        founders,
        variations,
        score_as_is,
        generational,
        size,
        size,
        options.generations,
        step or None,
    )


def _breeds_only_sums(method: Method) -> bool:
    used = [variation for variation in method.variations if variation.rate]
    return (
        method.revise is None
        and all(is_geometric(v.operator) or v.operator is reproduction for v in used)
        and not any(isinstance(select, SemanticSelection) for v in used for select in v.selections)
    )


def run_classic(task: Task) -> str:
    options = task.settings.options or GPOptions()
    loss, observe = task.plain_loss(), task.observer(options.target_loss)
    method = tree_gp(options, impact_aware=task.settings.method == "iac")
    grows = any(is_geometric(v.operator) for v in method.variations if v.rate)
    if grows:
        method = with_safe_founders(method)
    if grows and task.settings.limits is None:
        task.language = replace(task.settings, limits=_GEOMETRIC_LIMITS).language(task.data)
    context = Context(task.language, task.data, loss=loss)
    outputs_fit = options.population_size * len(task.data) <= _MOST_OUTPUTS
    # These conditions can be checked only on an expression.
    is_free = task.language.rule is None and not task.language.limits.nesting
    if grows and loss is None and is_free and outputs_fit and _breeds_only_sums(method):
        return evolve_sums(
            task, method, context, observe, max(task.error_for(options.target_loss), EXACT_ERROR)
        )
    return task.evolve(method, context, observe)
