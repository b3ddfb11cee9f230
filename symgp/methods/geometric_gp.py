"""Tree GP whose operators are all geometric, so that every child is a sum of known terms.

The terms are those of the founders and of mutation's pool, and a genotype is their weights. Writing
out a sum of hundreds of terms costs a hundred times more than making and scoring it, so that is
done only on demand, and for a generation's best.
The search is the same as on expressions, up to rounding.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice

import numpy as np
import sympy

from symgp.engine.budget import Budget
from symgp.engine.loop import Method, Population
from symgp.operators.context import Context
from symgp.search.task import Task
from symgp.semantics.individual import Individual
from symgp.semantics.surroundings import Surroundings
from symgp.semantics.weighted_sums import Basis, WeightedSum

# Up to this size a new best is written out at once.
_SMALL = 100
_TRIES = 20


class _SumIndividual(Individual):
    """Its expression is decoded from its genotype when it is asked for."""

    def __init__(self, total: WeightedSum, error: float, basis: Basis) -> None:
        self.genotype, self.error, self.size, self._basis = total, error, total.size, basis

    @property
    def expressions(self) -> tuple[sympy.Expr, ...]:  # type: ignore[override]
        return (self._basis.expression(self.genotype).expr,)


def with_safe_founders(method: Method) -> Method:
    """Draw founders again until they are sure to be defined and bounded around the rows too.

    The last child holds terms of hundreds of them, and is undefined wherever any one is. The
    published method has protected operators instead.
    """

    def founders(context: Context, rng: np.random.Generator) -> Iterator[sympy.Expr]:
        around = Surroundings.of(context.data)

        def is_safe(expr: sympy.Expr) -> bool:
            context.work += 1.5e-4
            is_valid = context.outputs(context.builder.intern(expr)) is not None
            return is_valid and around.is_safe(expr)

        drawn = (founder for _ in range(_TRIES) for founder in method.founders(context, rng))
        return islice(filter(is_safe, drawn), method.matings)

    return replace(method, founders=founders)


def evolve_sums(
    task: Task,
    method: Method,
    context: Context,
    observe: Callable[[Individual], str | None],
    good_enough: float,
) -> str:
    """`observe` sees the best of each generation, and at once any error of `good_enough`."""
    founders = []
    for founder in method.founders(context, task.rng):
        founders.append(founder)
        if len(founders) >= task.budget.max_evaluations or task.budget.exhausted():
            break
    library = context.sample.library
    pool = [library.tree(index).expr for index in library.safe]
    basis = context.basis = Basis(context.language, context.values, [*founders, *pool])
    record, unwritten = math.inf, None

    def score(total: WeightedSum, context: Context, budget: Budget) -> list[Individual]:
        budget.charge(total.size, 2.8e-5 + 1e-8 * len(total.terms) + 6e-9 * len(context.data))
        return [_SumIndividual(total, context.error_of(total.outputs), basis)]

    def write_out() -> str | None:
        nonlocal unwritten
        if unwritten is None:
            return None
        node, unwritten = basis.expression(unwritten), None
        context.work += 5e-6 * node.size
        return observe(Individual((node.expr,), context.error(node), node.size))

    def note(child: Individual) -> str | None:
        nonlocal record, unwritten
        if not child.error < record:
            return None
        record, unwritten = child.error, child.genotype
        return write_out() if child.size <= _SMALL or record <= good_enough else None

    def survive(population: Population, children: list[Individual]) -> Population:
        write_out()
        return method.survive(population, children)

    on_sums = replace(
        method, founders=lambda *_: map(basis.sum_of, founders), score=score, survive=survive
    )
    try:
        return task.evolve(on_sums, context, note)
    finally:
        write_out()
