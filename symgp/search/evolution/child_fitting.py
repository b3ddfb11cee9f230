"""How the default search scores a child: fit all its constants, then prune it."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable

import sympy

from symgp.algebra import interning
from symgp.algebra.interning import Interned
from symgp.algebra.meter import Event
from symgp.algebra.skeleton import Skeletons
from symgp.fitting.plan import LoosePlan
from symgp.operators.context import Context
from symgp.search import tuning
from symgp.search.evolution.archive import Archive, Elite
from symgp.semantics.tolerance import ROUNDING_ERROR


def pruning_allowance(rows: float, nats: float = tuning.NATS_PER_CONSTANT) -> float:
    """The share by which the error may rise for one constant less, if that is worth so many nats.

    It is capped, since on very few rows it would allow anything.
    """
    return math.expm1(min(2 * nats / rows, 3.0))


class ChildFitter:
    """A child fitter fits and prunes children, as far as they stand a chance in the archive.

    `accepts` says whether a fitted child may live.
    """

    def __init__(
        self,
        context: Context,
        archive: Archive,
        ceiling: float,
        accepts: Callable[[Interned], bool],
    ) -> None:
        self._context, self._archive = context, archive
        self._ceiling, self._accepts = ceiling, accepts
        self._skeletons = Skeletons()
        self._tries: Counter[int] = Counter()
        rows = context.data.observations
        self._allowance = pruning_allowance(rows, tuning.NATS_PER_CONSTANT_ON_FEW_ROWS)

    def fit(self, expr: sympy.Expr) -> list[Elite]:
        """The child as fitted; and if it has free exponents, also with those rounded."""
        meter, intern = self._context.meter, self._context.builder.intern
        child = intern(expr)
        complexity, skeleton = self._skeletons.of(child)
        self._tries[skeleton] += 1
        # Another start may find another minimum, but ever more rarely: fit tries 1, 2, 4, 8, ...
        is_repeat = self._tries[skeleton].bit_count() > 1
        meter.count(Event.CHILD_BRED, child.size)
        meter.count_evaluations(1, child.size, is_repeat)
        has_free_exponents = child.uses & interning.GENERAL_POWER
        excess = tuning.FREE_EXPONENT_EXCESS if has_free_exponents else tuning.UNPRUNED_EXCESS
        if is_repeat or complexity > self._ceiling + excess:
            return []
        goal = tuning.LENIENCE * self._archive.record(complexity - tuning.RIVAL_MARGIN)
        fitted = self._fitted(child, goal, must_round=False)
        if fitted and (loose := intern(fitted[0].genome)).uses & interning.GENERAL_POWER:
            fitted += self._fitted(loose, math.inf, must_round=True)
        most = self._ceiling + tuning.PRUNED_EXCESS
        return [e for e in fitted if e.complexity <= most and self._accepts(intern(e.genome))]

    def _fitted(self, child: Interned, goal: float, must_round: bool) -> list[Elite]:
        context = self._context
        plan = LoosePlan(child, context.language)
        error = context.fitter.fit(
            plan,
            goal=goal,
            tolerance=tuning.CHILD_TOLERANCE,
            max_steps=tuning.CHILD_STEPS,
            allowance=self._allowance,
            floor=ROUNDING_ERROR,
            must_round=must_round,
        )
        if not error < goal:
            return []
        node = plan.fitted()
        if node is context.builder.undefined:
            return []
        complexity, skeleton = self._skeletons.of(node)
        context.meter.count(Event.CHILD_REBUILT, node.size)
        return [Elite((node.expr,), error, node.size, None, complexity, skeleton)]
