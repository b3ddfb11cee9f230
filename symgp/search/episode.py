"""An episode of the default search: a short run of the loop on its own view of the data."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import sympy

from symgp.algebra.interning import Interned
from symgp.algebra.meter import Event
from symgp.algebra.packing import reduce_verbatim
from symgp.engine.budget import Budget
from symgp.engine.loop import evolve
from symgp.engine.stop_reason import StopReason
from symgp.inference.appraisal import Appraiser, Candidate
from symgp.inputs.precision import Precision
from symgp.search import tuning
from symgp.search.evolution.algorithm import ArchiveEvolution, context_for
from symgp.search.prior.knowledge import Knowledge
from symgp.search.promotion import Promoter
from symgp.search.specification import Specification
from symgp.semantics.dataset import Dataset
from symgp.semantics.derivation import Advance, Proposer
from symgp.semantics.individual import Individual
from symgp.semantics.tolerance import EXACT_ERROR
from symgp.taylor.reformulation import Reformulation


@dataclass(frozen=True)
class Episode:
    """An episode holds all that its run needs, so that it gives the same result in any process.

    It evolves on so many `rows` of `problem`, from the `founders`, with parents no more complex
    than `ceiling`. What it finds is refitted and judged on `data`. An exact fit ends it early, if
    its description is shorter than `length_to_beat`. Episodes have a `number`, from 1. One that
    `grows` a large formula has further moves.
    """

    data: Dataset
    precision: Precision
    settings: Specification
    problem: Reformulation
    seed: int
    limits: Budget
    rows: int
    ceiling: float
    founders: tuple[sympy.Expr, ...]
    length_to_beat: float
    number: int = 1
    grows: bool = False

    __reduce__ = reduce_verbatim

    @np.errstate(all="ignore")
    def run(self) -> tuple[list[Candidate], Budget]:
        """The candidates that it finds for the original target, and what it spent."""
        rng, budget, settings = (
            np.random.default_rng(self.seed),
            replace(self.limits),
            self.settings,
        )
        view = self.problem.data.rows(rng.permutation(len(self.problem.data))[: self.rows])
        knowledge = Knowledge(settings.prior, self.data, settings.intervals)
        original = settings.language(self.data, knowledge, budget)
        language = original.in_symbols(view.symbols, budget)
        promoter = Promoter(Appraiser(original, self.data, self.precision, settings.loss), budget)
        found: list[Candidate | None] = []

        def restored(expr: sympy.Expr) -> Interned:
            return self.problem.restore(expr, original.builder)

        def accepts(node: Interned) -> bool:
            # Units are left to promotion, since the way to a formula often breaks them.
            if not language.allows(node):
                return False
            if knowledge.shape is None:
                return True
            is_kept = knowledge.shape.seems_kept(restored(node.expr), quickly=True)
            budget.count(Event.SHAPE_TEST)
            return is_kept

        def observe(child: Individual) -> StopReason | None:
            if child.error < EXACT_ERROR and len(found) < tuning.MOST_EXACT_CHECKS:
                latest = promoter.promote(restored(child.genome).expr)
                found.append(latest)
                if latest and latest.is_exact and latest.description_length < self.length_to_beat:
                    return StopReason.EXACT_FIT
            return None

        context = context_for(view, language, budget, rng)
        evolution = ArchiveEvolution(context, self.founders, self.ceiling, accepts, self.grows)
        evolve(evolution, budget, rng, observe)
        for elite in evolution.archive.shortlist(len(view)):
            found.append(promoter.promote(restored(elite.genome).expr))
            if budget.is_late(tuning.EPISODE_GRACE):
                break
        proposer = Proposer.SEEDED_EPISODE if self.founders else Proposer.FRESH_EPISODE
        trail = (Advance(proposer, self.problem.route, self.number),)
        return [candidate.with_trail(trail) for candidate in found if candidate], budget
