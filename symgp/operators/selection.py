"""Individuals, and ways to choose parents among them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from symgp.operators.context import Context
from symgp.operators.parameters import require_number
from symgp.semantics.individual import Individual
from symgp.semantics.meter import Event

Selection = Callable[[Sequence[Individual], int, np.random.Generator], list[Individual]]
# Gives the members that stay, and new genomes to be scored and added to them.
PopulationStep = Callable[[Sequence[Individual], Context, np.random.Generator], list[Any]]


class SemanticSelection(ABC):
    """A selection that looks at outputs, and so takes the context.

    In choosing mates it is also given their `partners`, one for each.
    """

    @abstractmethod
    def __call__(
        self,
        population: Sequence[Individual],
        count: int,
        rng: np.random.Generator,
        context: Context,
        partners: Sequence[Individual] = (),
    ) -> list[Individual]: ...


def valid_outputs(
    population: Sequence[Individual], context: Context
) -> tuple[list[Individual], np.ndarray]:
    """The members that are defined on all rows, and a row of outputs on the sample for each."""
    view, intern = context.sample, context.builder.intern
    valid = [member for member in population if member.error < np.inf]
    with np.errstate(all="ignore"):
        rows = [view.values.vector(intern(member.expressions[0])) for member in valid]
    context.meter.count(
        Event.OUTPUTS_GATHERED if view is context else Event.OUTPUTS_SAMPLED, len(valid)
    )
    return valid, np.array(rows).reshape(len(valid), len(view.data))


def uniform(
    population: Sequence[Individual], count: int, rng: np.random.Generator
) -> list[Individual]:
    return [population[i] for i in rng.integers(len(population), size=count).tolist()]


@dataclass(frozen=True)
class Tournament:
    """The lowest error among a few drawn with replacement."""

    size: int = 7

    def __post_init__(self) -> None:
        require_number("size", self.size, 1, 1e6, whole=True)

    def __call__(
        self, population: Sequence[Individual], count: int, rng: np.random.Generator
    ) -> list[Individual]:
        return [population[i] for i in self.winners(population, count, rng).tolist()]

    def winners(
        self, population: Sequence[Individual], count: int, rng: np.random.Generator
    ) -> np.ndarray:
        """Their places in the population."""
        errors = np.array([individual.error for individual in population])
        entrants = rng.integers(len(population), size=(count, self.size))
        return entrants[np.arange(count), errors[entrants].argmin(axis=1)]


def proportional(
    population: Sequence[Individual], count: int, rng: np.random.Generator
) -> list[Individual]:
    """In proportion to Koza's adjusted fitness, 1/(1 + error)."""
    fitness = 1 / (1 + np.array([individual.error for individual in population]))
    if not fitness.any():
        return uniform(population, count, rng)
    chosen = rng.choice(len(population), size=count, p=fitness / fitness.sum())
    return [population[i] for i in chosen.tolist()]
