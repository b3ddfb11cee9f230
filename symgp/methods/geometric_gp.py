"""Tree GP with geometric operators, whose children are sums of their ancestors' terms.

If all operators are geometric, the terms are those of the founders and of mutation's pool, and a
genotype is their weights. Writing out a sum of hundreds of terms costs a hundred times more than
making and scoring it, so that is done only on demand, and for a generation's best. The search is
the same as on expressions, up to rounding.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

import numpy as np
import sympy

from symgp.algebra.meter import Event
from symgp.engine.budget import Budget
from symgp.engine.loop import Observer, Population, evolve
from symgp.engine.stop_reason import StopReason
from symgp.methods.options import GPOptions
from symgp.methods.tree_gp import TreeGP, variations_of
from symgp.operators.context import Context
from symgp.operators.geometric import is_geometric
from symgp.operators.reproduction import reproduction
from symgp.operators.selection import SemanticSelection
from symgp.semantics.individual import Individual
from symgp.semantics.surroundings import Surroundings
from symgp.semantics.weighted_sums import TermBasis, WeightedSum

# Up to this size a new best is written out at once.
_SMALL = 100
# At most this many populations are drawn in search of safe founders.
_TRIES = 20


def is_growing(options: GPOptions) -> bool:
    """Whether any operator in use is geometric."""
    return any(is_geometric(v.operator) for v in variations_of(options) if v.rate)


def breeds_only_sums(options: GPOptions) -> bool:
    """Whether nothing in the loop needs a member's expression."""
    used = [variation for variation in variations_of(options) if variation.rate]
    return (
        options.population_step is None
        and all(is_geometric(v.operator) or v.operator is reproduction for v in used)
        and not any(isinstance(select, SemanticSelection) for v in used for select in v.selections)
    )


class GeometricGP(TreeGP):
    """Geometric GP is tree GP whose founders are sure to be defined and bounded around the rows.

    The last child holds terms of hundreds of them, and is undefined wherever any one is. The
    published method has protected operators instead.
    """

    def founders(self, rng: np.random.Generator) -> Iterator[Any]:
        context, draw = self.context, super().founders
        around = Surroundings.of(context.data)

        def is_safe(expr: sympy.Expr) -> bool:
            is_valid = context.outputs(context.builder.intern(expr)) is not None
            is_proved = is_valid and around.is_safe(expr)
            context.meter.count(Event.FOUNDER_PROVED)
            return is_proved

        drawn = (founder for _ in range(_TRIES) for founder in draw(rng))
        return islice(filter(is_safe, drawn), self.options.population_size)


class _SumIndividual(Individual):
    """This individual's expression is decoded from its weights when it is asked for."""

    def __init__(self, total: WeightedSum, error: float) -> None:
        self.genotype, self.error, self.size = total, error, total.size

    @property
    def expressions(self) -> tuple[sympy.Expr, ...]:  # type: ignore[override]
        return (self.genotype.basis.expression(self.genotype).expr,)


class WeightedSumGP(GeometricGP):
    """This is geometric GP on weighted sums in place of expressions."""

    def __init__(self, options: GPOptions, context: Context, budget: Budget) -> None:
        super().__init__(options, context)
        self._budget = budget

    def founders(self, rng: np.random.Generator) -> Iterator[WeightedSum]:
        context, budget, founders = self.context, self._budget, []
        for founder in super().founders(rng):
            founders.append(founder)
            if len(founders) >= budget.max_evaluations or budget.exhausted():
                break
        trees = context.sample.library.safe
        pool = [trees.expression(index).expr for index in range(len(trees))]
        basis = TermBasis(context.language, context.values, [*founders, *pool])
        return map(basis.sum_of, founders)

    def score(self, genome: WeightedSum) -> list[Individual]:
        error = self.context.scorer.error_of(genome.outputs)
        self._budget.count(Event.SUM_SCORED, len(genome.terms), len(self.context.data))
        self._budget.count_evaluations(1, genome.size)
        return [_SumIndividual(genome, error)]

    def run(
        self,
        rng: np.random.Generator,
        observe: Observer,
        good_enough: float,
        on_generation: Callable[[], None],
    ) -> StopReason:
        """Evolve, and show `observe` each generation's best, or at once one of `good_enough`."""
        record = math.inf
        unwritten: WeightedSum | None = None

        def write_out() -> StopReason | None:
            nonlocal unwritten
            if unwritten is None:
                return None
            node, unwritten = unwritten.basis.expression(unwritten), None
            error = self.context.error(node)
            self._budget.count(Event.SUM_WRITTEN, node.size)
            return observe(Individual((node.expr,), error, node.size))

        def note(child: Individual) -> StopReason | None:
            nonlocal record, unwritten
            if not child.error < record:
                return None
            record, unwritten = child.error, child.genotype
            return write_out() if child.size <= _SMALL or record <= good_enough else None

        def end_generation(number: int, population: Population) -> None:
            write_out()
            on_generation()

        try:
            return evolve(self, self._budget, rng, note, on_generation=end_generation)
        finally:
            write_out()
