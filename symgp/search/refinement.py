"""How the default search scores a child: fit all its constants, then prune it."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable

import sympy

from symgp.algebra import interning
from symgp.algebra.interning import Interned
from symgp.algebra.skeleton import Skeletons
from symgp.engine.budget import Budget
from symgp.fitting.plan import LoosePlan
from symgp.operators.context import Context
from symgp.search.archive import Archive, Elite

FLOOR = 1e-27
# A child must come within this factor of the best error among formulas a little simpler.
_LENIENCE = 2.0
# On a few rows, chance gains are large: prune harder than on all of them.
_NATS_PER_CONSTANT = 9


def pruning_allowance(rows: float, nats: float = 5.0) -> float:
    """The share by which the error may rise for one constant less, if that is worth so much."""
    return math.expm1(min(2 * nats / rows, 3.0))


class Refiner:
    """Fits only as far as a child stands a chance in the archive, and no skeleton too often."""

    def __init__(
        self, archive: Archive, ceiling: float, accepts: Callable[[Interned], bool]
    ) -> None:
        self._accepts = accepts
        self._ceiling = ceiling
        self._archive = archive
        self._skeletons = Skeletons()
        self._tries: Counter[int] = Counter()

    def __call__(self, expr: sympy.Expr, context: Context, budget: Budget) -> list[Elite]:
        child = context.builder.intern(expr)
        complexity, skeleton = self._skeletons.of(child)
        self._tries[skeleton] += 1
        tries = self._tries[skeleton]
        # Another start may find another minimum, but ever more rarely.
        repeat = tries & (tries - 1) != 0
        budget.charge(child.size, 6e-5, repeat)
        # Pruning takes a little out of most children, and a lot out of those with free exponents.
        excess = 68 if child.uses & interning.GENERAL_POWER else 8
        if repeat or complexity > self._ceiling + excess:
            return []
        goal = _LENIENCE * self._archive.record(complexity - 3)
        fitted = self._fit(child, context, budget, goal, must_round=False)
        if fitted and context.builder.intern(fitted[0].genome).uses & interning.GENERAL_POWER:
            loose = context.builder.intern(fitted[0].genome)
            fitted += self._fit(loose, context, budget, math.inf, must_round=True)
        fitted = [elite for elite in fitted if elite.complexity <= self._ceiling + 4]
        return [e for e in fitted if self._accepts(context.builder.intern(e.genome))]

    def _fit(
        self, child: Interned, context: Context, budget: Budget, goal: float, must_round: bool
    ) -> list[Elite]:
        fitter = context.fitter
        plan = LoosePlan(child, context.language)
        allowance = pruning_allowance(context.data.observations, _NATS_PER_CONSTANT)
        error = fitter.fit(plan, goal, 3e-3, 40, allowance, FLOOR, must_round)
        if not error < goal:
            return []
        budget.work += 6e-5
        node = plan.fitted()
        if node is context.builder.undefined:
            return []
        complexity, skeleton = self._skeletons.of(node)
        return [Elite((node.expr,), error, node.size, None, complexity, skeleton)]
