"""What `evolve` gives back."""

from __future__ import annotations

from dataclasses import dataclass, field

import sympy

from symgp.algebra.packing import reduce_verbatim
from symgp.algebra.programs.program import Program
from symgp.engine.result import Statistics
from symgp.engine.stop_reason import StopReason
from symgp.process.turns import thread_safe


@dataclass(frozen=True)
class Solution:
    """A program, its fitness and its number of nodes, and when it was scored.

    `flat` is the expression that the fitness function saw, or None if it saw the program.
    """

    program: Program
    fitness: float
    size: int
    generation: int
    evaluations: int
    flat: sympy.Basic | None = field(default=None, repr=False)

    __reduce__ = reduce_verbatim

    @property
    def expression(self) -> sympy.Basic:
        """The program as one expression, with any ADFs written out."""
        return self.program.flat()[0] if self.flat is None else self.flat


@thread_safe
@dataclass(frozen=True)
class Evolution:
    """The outcome of a run. Invalid programs appear nowhere in it.

    `top` holds the best distinct programs, the best first, and of equally fit ones the smallest.
    `last` is the best of the last generation, or None if all of those were invalid. `history` has
    the best so far each time that its fitness improved. `seed` repeats the run.
    """

    top: tuple[Solution, ...] = field(repr=False)
    last: Solution | None = field(repr=False)
    history: tuple[Solution, ...] = field(repr=False)
    reached_target: bool
    stop_reason: StopReason
    generations: int
    statistics: Statistics = field(compare=False)
    seed: int

    @property
    def best(self) -> Solution:
        return self.top[0]

    @property
    def expression(self) -> sympy.Basic:
        return self.best.expression

    @property
    def program(self) -> Program:
        return self.best.program

    @property
    def fitness(self) -> float:
        return self.best.fitness

    def __str__(self) -> str:
        return (
            f"{self.program}\nfitness {self.fitness:g} after {self.statistics.evaluations:,} "
            f"evaluations; stopped because {self.stop_reason}"
        )

    def _repr_latex_(self) -> str:
        return self.program._repr_latex_()
