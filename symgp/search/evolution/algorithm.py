"""The algorithm in which moves make children, a fitter fits them and an archive keeps them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import sympy

from symgp.algebra.interning import Interned
from symgp.algebra.language import Language
from symgp.algebra.meter import Event, Meter
from symgp.bank.donors import DonorSupply
from symgp.bank.enumeration import Bank
from symgp.engine.loop import Algorithm, Population, expressions_of
from symgp.engine.mating import Variation, mate
from symgp.operators.context import Context
from symgp.search import tuning
from symgp.search.evolution import moves
from symgp.search.evolution.archive import Archive, Elite, TradeOffSelection
from symgp.search.evolution.child_fitting import ChildFitter
from symgp.semantics.dataset import Dataset
from symgp.semantics.individual import Individual


def context_for(
    rows: Dataset,
    language: Language,
    meter: Meter,
    rng: np.random.Generator,
    leeway: np.ndarray | None = None,
) -> Context:
    """A context with a fresh bank of donors on these rows."""
    bank = Bank(language, rows.columns, tuning.EPISODE_BANK, rng)
    donors = DonorSupply(language, bank, rows.columns, meter)
    meter.count(Event.EPISODE)
    return Context(language, rows, donors, meter=meter, leeway=leeway)


class ArchiveEvolution(Algorithm):
    """This algorithm fills its `archive`, from a constant and the `founders`.

    Parents are no more complex than `ceiling`, and `accepts` says whether a fitted child may live.
    If it `grows` a large formula, it has further moves.
    """

    def __init__(
        self,
        context: Context,
        founders: Sequence[sympy.Expr],
        ceiling: float,
        accepts: Callable[[Interned], bool],
        grows: bool = False,
    ) -> None:
        self._founders, self._context = founders, context
        self.archive = Archive()
        self._fitter = ChildFitter(context, self.archive, ceiling, accepts)
        self._variations = [
            Variation(
                move.operator, move.share, (TradeOffSelection(ceiling + move.headroom, move.skew),)
            )
            for move in (*moves.MOVES, *(moves.GROWING_MOVES if grows else ()))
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
            self.archive.offer(child)
        return self.archive.elites()

    def release(self, population: Population) -> bool:
        return self._context.release_all_but(expressions_of(population))
