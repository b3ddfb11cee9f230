"""What the methods share that run the loop once and score formulas as they are."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from symgp.engine.budget import Budget
from symgp.engine.checkpoints import Mark
from symgp.engine.loop import Algorithm, Population, evolve
from symgp.engine.result import Progress
from symgp.engine.state import LoopPlace, Place
from symgp.engine.stop_reason import StopReason
from symgp.search.formula_search import FormulaSearch
from symgp.search.task import Task
from symgp.semantics.individual import Individual
from symgp.semantics.tolerance import EXACT_ERROR


class PlainSearch(FormulaSearch):
    """A plain search is one algorithm as published, with no fitting of constants and no scaling.

    It stops at an exact fit or at its options' `target_loss`, and can go on from any generation.
    """

    fits_constants = False
    default_options: Any

    def __init__(
        self,
        task: Task,
        budget: Budget,
        rng: np.random.Generator,
        on_progress: Callable[[Progress], None] | None = None,
    ) -> None:
        super().__init__(task, budget, rng, on_progress)
        self.options = task.settings.options or self.default_options
        self.target_error = task.plain_error(self.options.target_loss)
        self._is_squared = task.plain_loss is None
        self._population: Population = ()
        self._generation = 0
        self.algorithm = self.make_algorithm()

    @abstractmethod
    def make_algorithm(self) -> Algorithm:
        """The algorithm for the task and the options."""

    def observe(self, individual: Individual) -> StopReason | None:
        """Offer an individual to the front, and call a halt if it is good enough."""
        front = self.finalists.by_error
        front.offer(individual)
        best = front.best
        if best is not None and (best is individual or self.history.is_watched):
            self.history.report(best.expressions[0], best.error)
        if individual.error < EXACT_ERROR and self._is_squared:
            return StopReason.EXACT_FIT
        return StopReason.TARGET_LOSS if individual.error <= self.target_error else None

    def restore(self, place: Place) -> None:
        if not isinstance(place, LoopPlace):
            return super().restore(place)
        score = self.algorithm.score
        for genome in place.front:
            self.finalists.by_error.offer(*score(genome))
        self._population = [member for genome in place.population for member in score(genome)]
        self._generation = place.generation

    def run(self, mark: Mark) -> StopReason:
        def on_generation(number: int, population: Population) -> None:
            front = self.finalists.by_error.members()
            mark(LoopPlace(number, _genomes(population), _genomes(front)))

        return evolve(
            self.algorithm,
            self.budget,
            self.rng,
            self.observe,
            self._population,
            self._generation,
            on_generation,
        )


def _genomes(population: Population) -> tuple[Any, ...]:
    return tuple(member.genome for member in population)
