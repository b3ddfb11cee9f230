"""The one evolution loop, and the `Algorithm` that fills in its steps."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import count
from typing import Any

import numpy as np
import sympy

from symgp.engine.budget import Budget
from symgp.engine.stop_reason import StopReason
from symgp.process.settings import collect_young
from symgp.semantics.individual import Individual

Population = Sequence[Individual]
# An observer sees each scored child, and may give a reason to stop.
Observer = Callable[[Individual], StopReason | None]


class Algorithm(ABC):
    """An algorithm says how a population is founded, bred, scored and replaced.

    A genome is whatever `score` takes: an expression, a chromosome, or a local search to be made
    from a parent. The loop only passes it on. After `generations` rounds of breeding, if that is
    not None, the run ends.
    """

    generations: int | None = None

    @abstractmethod
    def founders(self, rng: np.random.Generator) -> Iterable[Any]:
        """The genomes of the first generation."""

    @abstractmethod
    def breed(self, population: Population, rng: np.random.Generator) -> Iterable[Any]:
        """The genomes of the next generation. Each is scored before the next is asked for."""

    @abstractmethod
    def score(self, genome: Any) -> Iterable[Individual]:
        """Decode and score a genome, and count the evaluation on the budget.

        It gives no individual for a genome that is not worth keeping, and several for one that
        it improves in several ways.
        """

    def survive(self, population: Population, children: list[Individual]) -> Population:
        """The next population. By default the children replace their parents."""
        return children

    def revise(self, population: Population, rng: np.random.Generator) -> Sequence[Any] | None:
        """Before breeding: the members that stay and new genomes to join them; None keeps all."""
        return None

    def release(self, population: Population) -> bool:
        """Between generations: drop what this population does not need, and say if any was."""
        return False


def evolve(
    algorithm: Algorithm,
    budget: Budget,
    rng: np.random.Generator,
    observe: Observer,
    population: Population = (),
    first: int = 0,
    on_generation: Callable[[int, Population], None] = lambda *_: None,
) -> StopReason:
    """Breed until the budget, the last generation or `observe` ends the run, and say which did.

    `on_generation` is given each generation's number and population, and a later call can go on
    from there with those as `first` and `population`. The budget is checked before each child, so
    an operator's own trials overrun it by less than one mating.
    """

    def score_into(members: list[Individual], genomes: Iterable[Any]) -> StopReason | None:
        for genome in genomes:
            if reason := budget.exhausted():
                return reason
            for child in algorithm.score(genome):
                members.append(child)
                if reason := observe(child):
                    return reason
        return None

    if not population:
        founders: list[Individual] = []
        if reason := score_into(founders, algorithm.founders(rng)):
            return reason
        population = algorithm.survive((), founders)
    for generation in count(first):
        on_generation(generation, population)
        if reason := budget.exhausted():
            return reason
        if not population:
            return StopReason.NO_VALID_FORMULA
        if algorithm.generations is not None and generation >= algorithm.generations:
            break
        if algorithm.release(population):
            collect_young()
        if (revised := algorithm.revise(population, rng)) is not None:
            population = [member for member in revised if isinstance(member, Individual)]
            newcomers = (genome for genome in revised if not isinstance(genome, Individual))
            if reason := score_into(population, newcomers):
                return reason
            if not population:
                raise ValueError("the population step left no member")
        children: list[Individual] = []
        if reason := score_into(children, algorithm.breed(population, rng)):
            return reason
        population = algorithm.survive(population, children)
    return StopReason.LAST_GENERATION


def expressions_of(population: Population) -> Iterator[sympy.Expr]:
    return (expr for member in population for expr in member.expressions)
