"""Roulette-wheel selection, and the best individual, which is copied."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from operator import attrgetter

import numpy as np

from symgp.operators.selection import proportional, uniform
from symgp.semantics.individual import Individual


@dataclass(frozen=True)
class Roulette:
    """Selection in proportion to the fitness `max_fitness - error`, or else to `1/(1 + error)`.

    The first suits an error that counts what is missing from a full score, such as rows missed.
    """

    max_fitness: float | None = None

    def __call__(
        self, population: Sequence[Individual], count: int, rng: np.random.Generator
    ) -> list[Individual]:
        if self.max_fitness is None:
            return proportional(population, count, rng)
        errors = np.array([individual.error for individual in population])
        wheel = np.maximum(self.max_fitness - errors, 0).cumsum()
        if not wheel[-1]:
            return uniform(population, count, rng)
        chosen = wheel.searchsorted(rng.random(count) * wheel[-1], "right")
        return [population[i] for i in chosen.tolist()]


def best_of(population: Sequence[Individual]) -> Individual:
    """The individual of least error; the last of equals, so that neutral changes accumulate."""
    return min(reversed(population), key=attrgetter("error"))
