"""Individuals, and ways to choose parents among them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy


@dataclass(slots=True, eq=False)
class Individual:
    """One expression for each output, their error, and the genotype if they were decoded.

    `error` is the mean squared error over the target's variance, infinite if invalid.
    """

    expressions: tuple[sympy.Expr, ...]
    error: float
    size: int
    genotype: Any = None

    @property
    def genome(self) -> Any:
        """What operators take."""
        return self.expressions[0] if self.genotype is None else self.genotype


Selection = Callable[[Sequence[Individual], int, np.random.Generator], list[Individual]]


def uniform(
    population: Sequence[Individual], count: int, rng: np.random.Generator
) -> list[Individual]:
    return [population[i] for i in rng.integers(len(population), size=count).tolist()]


@dataclass(frozen=True)
class Tournament:
    """The lowest error among a few drawn with replacement."""

    size: int = 7

    def __call__(
        self, population: Sequence[Individual], count: int, rng: np.random.Generator
    ) -> list[Individual]:
        errors = np.array([individual.error for individual in population])
        entrants = rng.integers(len(population), size=(count, self.size))
        winners = entrants[np.arange(count), errors[entrants].argmin(axis=1)]
        return [population[i] for i in winners.tolist()]


def proportional(
    population: Sequence[Individual], count: int, rng: np.random.Generator
) -> list[Individual]:
    """In proportion to Koza's adjusted fitness, 1/(1 + error)."""
    fitness = 1 / (1 + np.array([individual.error for individual in population]))
    if not fitness.any():
        return uniform(population, count, rng)
    chosen = rng.choice(len(population), size=count, p=fitness / fitness.sum())
    return [population[i] for i in chosen.tolist()]
