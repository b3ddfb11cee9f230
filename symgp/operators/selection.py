"""Ways to choose parents from a population."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from symgp.algebra.meter import Event
from symgp.operators.context import Context
from symgp.operators.parameters import require_number
from symgp.semantics.individual import Individual

Selection = Callable[[Sequence[Individual], int, np.random.Generator], list[Individual]]
# A population step gives the members that stay, and new genomes to be scored and added to them.
PopulationStep = Callable[[Sequence[Individual], Context, np.random.Generator], list[Any]]


class SemanticSelection:
    """A semantic selection looks at the members' outputs, and so is given the context.

    One that needs only their errors on each row defines `choose`. Any other defines `__call__`,
    which in choosing mates is also given their `partners`, one for each.
    """

    @np.errstate(all="ignore")
    def __call__(
        self,
        population: Sequence[Individual],
        count: int,
        rng: np.random.Generator,
        context: Context,
        partners: Sequence[Individual] = (),
    ) -> list[Individual]:
        """Choose among the members that are defined on all rows, or uniformly if there are none."""
        valid, outputs = valid_outputs(population, context)
        if not valid:
            return uniform(population, count, rng)
        return self.choose(valid, np.abs(outputs - context.sample.data.target), count, rng, context)

    def choose(
        self,
        members: Sequence[Individual],
        misses: np.ndarray,
        count: int,
        rng: np.random.Generator,
        context: Context,
    ) -> list[Individual]:
        """So many of the members, given each one's absolute error on each row of the sample."""
        raise NotImplementedError(f"{type(self).__name__} must define `choose` or `__call__`")


def valid_outputs(
    population: Sequence[Individual], context: Context
) -> tuple[list[Individual], np.ndarray]:
    """The members that are defined on all rows, and a row of outputs on the sample for each."""
    sample, intern = context.sample, context.builder.intern
    valid = [member for member in population if member.error < np.inf]
    with np.errstate(all="ignore"):
        rows = [sample.values.vector(intern(member.expressions[0])) for member in valid]
    context.meter.count(
        Event.OUTPUTS_GATHERED if sample is context else Event.OUTPUTS_SAMPLED, len(valid)
    )
    return valid, np.array(rows).reshape(len(valid), len(sample.data))


def uniform(
    population: Sequence[Individual], count: int, rng: np.random.Generator
) -> list[Individual]:
    """Draw members with equal chances, whatever their errors."""
    return [population[i] for i in rng.integers(len(population), size=count).tolist()]


@dataclass(frozen=True)
class Tournament:
    """A tournament chooses the member with the lowest error among `size` drawn at random."""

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
        """The places in the population of the winners of so many tournaments."""
        errors = np.array([individual.error for individual in population])
        entrants = rng.integers(len(population), size=(count, self.size))
        return entrants[np.arange(count), errors[entrants].argmin(axis=1)]


def proportional(
    population: Sequence[Individual], count: int, rng: np.random.Generator
) -> list[Individual]:
    """Draw members in proportion to Koza's adjusted fitness, 1/(1 + error)."""
    fitness = 1 / (1 + np.array([individual.error for individual in population]))
    if not fitness.any():
        return uniform(population, count, rng)
    chosen = rng.choice(len(population), size=count, p=fitness / fitness.sum())
    return [population[i] for i in chosen.tolist()]
