"""An episode of the default search: a short run of the loop on its own view of the data."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import sympy

from symgp.algebra.interning import Interned
from symgp.algebra.meter import Event
from symgp.algebra.packing import reduce_verbatim
from symgp.bank.donors import DonorSupply
from symgp.bank.enumeration import Bank
from symgp.engine.budget import Budget
from symgp.engine.loop import Algorithm, Population, evolve, expressions_of
from symgp.engine.mating import Variation, mate
from symgp.engine.stop_reason import StopReason
from symgp.inference.appraisal import Appraiser, Candidate
from symgp.inputs.precision import Precision
from symgp.operators.context import Context
from symgp.search import moves, tuning
from symgp.search.archive import Archive, Elite, TradeOffSelection
from symgp.search.child_fitting import ChildFitter
from symgp.search.prior.knowledge import Knowledge
from symgp.search.promotion import Promoter
from symgp.search.specification import Specification
from symgp.semantics.dataset import Dataset
from symgp.semantics.individual import Individual
from symgp.semantics.tolerance import EXACT_ERROR
from symgp.taylor.reformulation import Reformulation


@dataclass(frozen=True)
class Episode:
    """An episode holds all that its run needs, so that it gives the same result in any process.

    It evolves on so many `rows` of `problem`, from the `founders`, with parents no more complex
    than `ceiling`. What it finds is refitted and judged on `data`. An exact fit ends it early, if
    its description is shorter than `length_to_beat`.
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
        bank = Bank(language, view.columns, tuning.EPISODE_BANK, rng)
        donors = DonorSupply(language, bank, view.columns, budget)
        context = Context(language, view, donors, meter=budget)
        promoter = Promoter(Appraiser(original, self.data, self.precision, settings.loss), budget)
        budget.count(Event.EPISODE)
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

        archive = Archive()
        fitter = ChildFitter(context, archive, self.ceiling, accepts)
        evolve(_ArchiveEvolution(self, context, archive, fitter), budget, rng, observe)
        for elite in archive.shortlist(len(view)):
            found.append(promoter.promote(restored(elite.genome).expr))
            if budget.is_late(tuning.EPISODE_GRACE):
                break
        return [candidate for candidate in found if candidate], budget


class _ArchiveEvolution(Algorithm):
    """The loop of an episode: moves make children, a fitter fits them, an archive keeps them."""

    def __init__(
        self, episode: Episode, context: Context, archive: Archive, fitter: ChildFitter
    ) -> None:
        self._founders, self._context = episode.founders, context
        self._archive, self._fitter = archive, fitter
        self._variations = [
            Variation(
                move.operator,
                move.share,
                (TradeOffSelection(episode.ceiling + move.headroom, move.skew),),
            )
            for move in moves.MOVES
        ]

    def founders(self, rng: np.random.Generator) -> list[sympy.Expr]:
        return [sympy.S.One, *self._founders]

    def breed(self, population: Population, rng: np.random.Generator) -> Iterator[sympy.Expr]:
        return mate(self._variations, tuning.MATINGS, population, self._context, rng)

    def score(self, genome: sympy.Expr) -> list[Elite]:
        return self._fitter.fit(genome)

    def survive(self, population: Population, children: list[Individual]) -> Population:
        for child in children:
            assert isinstance(child, Elite)
            self._archive.offer(child)
        return self._archive.elites()

    def release(self, population: Population) -> bool:
        return self._context.release_all_but(expressions_of(population))
