"""Evolving a small population of models, in which every mating is a local search."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import sympy

from symgp.algebra.meter import Event
from symgp.engine.loop import Algorithm, Population, evolve
from symgp.engine.mating import Variation, mate
from symgp.engine.stop_reason import StopReason
from symgp.learners.cases import SEARCH_ROWS
from symgp.learners.term_models import ModelScorer, TermModel
from symgp.learners.term_moves import BUILDING_MOVES, SELECTING_MOVES, LocalSearch, TermMove
from symgp.learners.term_screening import ScreeningRows, TermScreen
from symgp.operators.selection import Tournament
from symgp.search.options import AutoOptions
from symgp.semantics.individual import Individual

# A mating fits many models, so the population is small and is renewed after few of them.
_POPULATION, _MATINGS = 12, 4
_SELECTION = Tournament(2)
# A gain in description length renews the search's patience if it is over so many nats, and over
# this share of the length.
_LEAST_GAIN, _LEAST_RELATIVE_GAIN = 1.0, 0.002
# Patience grows by this share of the evaluations that it took to reach the last gain.
_PATIENCE_GROWTH = 0.5


class Climb(NamedTuple):
    """A climb is the genome of this search: a move that is yet to be made from a parent."""

    move: TermMove | None
    parent: TermModel


def _climb_from(move: TermMove, parents: Sequence[TermModel], *_: object) -> list[Climb]:
    return [Climb(move, parents[0])]


class TermEvolution(Algorithm):
    """This algorithm breeds climbs, and scores one by making it. The shortest models survive.

    With `given` terms, no others are built: models draw on those and on the columns.
    """

    def __init__(
        self,
        screen: TermScreen,
        options: AutoOptions,
        rng: np.random.Generator,
        given: Sequence[sympy.Expr] | None = None,
    ) -> None:
        self.generations = None if options.evolution else 0
        self._scorer = screen.scorer
        self._first_move = LocalSearch.select_stepwise if options.linear_algebra else None
        builds = given is None
        plain = [screen.columns, screen.listed(given)] if given else [screen.columns]
        self._new_search: Callable[[], LocalSearch] = partial(
            LocalSearch, screen, plain, builds, rng
        )
        moves = SELECTING_MOVES | BUILDING_MOVES if builds else SELECTING_MOVES
        self._variations = [
            Variation(partial(_climb_from, move), rate, (_SELECTION,))
            for move, rate in moves.items()
        ]

    def founders(self, rng: np.random.Generator) -> list[Climb]:
        return [Climb(self._first_move, self._scorer.best)]

    def breed(self, population: Population, rng: np.random.Generator) -> Iterator[Climb]:
        return mate(self._variations, _MATINGS, population, None, rng)

    def score(self, genome: Climb) -> list[Individual]:
        """The parent, and every model that the local search fitted on its way."""
        search, budget = self._new_search(), self._scorer.budget
        if genome.move is not None:
            before = budget.evaluations
            genome.move(search, genome.parent)
            # A move that found nothing to fit counts too, or a search could go on for ever.
            if budget.evaluations == before and not budget.exhausted():
                budget.count_evaluations(1, 1, repeat=True)
                budget.count(Event.IDLE_MOVE)
        return [
            Individual(model.formulas, model.length, len(model.entries), model)
            for model in (genome.parent, *search.fitted)
        ]

    def survive(self, population: Population, children: list[Individual]) -> Population:
        """The shortest of parents and children, with no two that differ only in constants."""
        shortest: dict[Hashable, Individual] = {}
        for member in sorted([*population, *children], key=lambda member: member.error):
            shortest.setdefault(member.genotype.skeleton, member)
        return list(shortest.values())[:_POPULATION]


class TermEvolver:
    """An evolver runs the evolutions of one fit, and lets those on the same rows share a bank."""

    def __init__(self, options: AutoOptions | None, rng: np.random.Generator) -> None:
        self.options, self._rng = options or AutoOptions(), rng
        self._shared_rows: ScreeningRows | None = None

    def screening_rows(self, scorer: ModelScorer) -> ScreeningRows:
        """All of a scorer's rows if they are few, or else those that bear most on its best."""
        cases = scorer.cases
        if len(cases) > SEARCH_ROWS + cases.classes:
            return ScreeningRows.informative(scorer, self._rng)
        if self._shared_rows is None or not self._shared_rows.has_columns(cases.data.columns):
            everything = np.arange(len(cases))
            self._shared_rows = ScreeningRows(scorer, everything, np.ones(len(cases)), self._rng)
        return self._shared_rows

    def improve(
        self, scorer: ModelScorer, patience: float, given: Sequence[sympy.Expr] | None = None
    ) -> StopReason:
        """Improve on the scorer's best model, until about `patience` others were tried in vain."""
        budget = scorer.budget
        if reason := budget.exhausted():
            return reason
        screen = TermScreen(scorer, self.screening_rows(scorer))
        started = found_after = budget.evaluations
        record = math.inf

        def observe(_: Individual) -> StopReason | None:
            nonlocal record, found_after
            length = scorer.best.length
            if length < record - max(_LEAST_GAIN, _LEAST_RELATIVE_GAIN * abs(length)):
                record, found_after = length, budget.evaluations
            idle = budget.evaluations - found_after
            is_stuck = idle > patience + _PATIENCE_GROWTH * (found_after - started)
            return StopReason.NO_IMPROVEMENT if is_stuck else None

        algorithm = TermEvolution(screen, self.options, self._rng, given)
        return evolve(algorithm, budget, self._rng, observe)
