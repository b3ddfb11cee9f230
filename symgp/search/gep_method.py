"""Gene expression programming as a configuration of the loop: no fitting and no scaling."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import sympy

from symgp.algebra.interning import Interned
from symgp.algebra.language import Language
from symgp.algebra.program import Program
from symgp.gep.chromosome import Chromosome, random_chromosome
from symgp.gep.decoding import Decoder
from symgp.gep.roulette import best_and_children
from symgp.operators.context import Context
from symgp.operators.selection import Individual
from symgp.search.budget import Budget
from symgp.search.gep_options import GEPOptions
from symgp.search.loop import Method, Variation
from symgp.search.task import Task
from symgp.semantics.dataset import Dataset
from symgp.semantics.losses import Additive, noise_models

__all__ = ["TARGET_MET", "CellContext", "GEPOptions", "gep", "own_loss", "run_gep"]

TARGET_MET = "the target loss was met"
# Estimated seconds: to breed and read one gene, to build a new cell, and to compute it on a row.
_GENE_WORK, _CELL_WORK, _ROW_WORK = 6e-6, 45e-6, 20e-9


class CellContext(Context):
    """Scores chromosomes. With one output, a chromosome is as good as its best cell."""

    outputs = 1

    def __init__(self, language: Language, data: Dataset, loss: Additive | None = None) -> None:
        super().__init__(language, data, loss=loss)
        self.decoder = Decoder(language)
        self._judged: dict[tuple[Interned, ...], float] = {}
        self._new_cell_work = _CELL_WORK + _ROW_WORK * len(data)

    def joint_error(self, cells: Sequence[Interned]) -> float:
        """The error of one cell for each output."""
        return self.error(cells[0])

    def score(self, chromosome: Chromosome, budget: Budget) -> Individual:
        cells = self.decoder.decode(chromosome)
        work = _GENE_WORK * (len(chromosome.layout.bounds) - 1)
        best, repeat = None, True
        for team in zip(cells) if self.outputs == 1 else (tuple(cells),):
            error = self._judged.get(team)
            if error is None:
                is_allowed = all(map(self.language.allows, team))
                error = self._judged[team] = self.joint_error(team) if is_allowed else math.inf
                work, repeat = work + self._new_cell_work * len(team), False
            size = sum([cell.size for cell in team])
            if best is None or (error, size) < (best.error, best.size):
                best = Individual(tuple([cell.expr for cell in team]), error, size, chromosome)
        assert best is not None
        budget.charge(best.size, work, repeat)
        return best

    def release_all_but(self, live: Iterable[sympy.Expr]) -> bool:
        released = super().release_all_but(live)
        if released:
            self.decoder.forget()
        # Teams of known cells can multiply while the builder makes nothing new.
        if released or len(self._judged) > 200_000:
            self._judged.clear()
        return released

    def program_behind(self, expr: sympy.Expr, holders: Iterable[Individual]) -> Program:
        """That of the individual whose formula this is. Any other formula has no definitions."""
        for holder in holders:
            if holder.expressions == (expr,):
                return self.decoder.program(holder.genotype, (expr,))
        return Program((), (expr,))


def gep(options: GEPOptions, context: CellContext) -> Method:
    """Each generation is the best individual and the children of selected couples."""
    layout, size = options.layout(context.language, context.outputs), options.population_size

    def founders(_: Context, rng: np.random.Generator) -> Iterator[Chromosome]:
        return (random_chromosome(layout, rng) for _ in range(size))

    def score(chromosome: Chromosome, _: Context, budget: Budget) -> tuple[Individual]:
        return (context.score(chromosome, budget),)

    breeding = Variation(options.breeding(layout), 1.0, (options.selection, options.selection))
    return Method(
        founders, (breeding,), score, best_and_children, size // 2, size - 1, options.generations
    )


def own_loss(task: Task) -> Additive | None:
    """The task's loss unless it is the squared error. Sets the unit of the task's errors."""
    loss = noise_models(task.data, task.settings.loss)[0]
    is_squared = type(loss) is Additive
    task.error_unit = task.data.spread if is_squared else 1.0
    return None if is_squared else loss


def run_gep(task: Task) -> str:
    options = task.settings.options or GEPOptions()
    loss = own_loss(task)
    target_error = options.target_loss / task.error_unit / task.error_unit
    context = CellContext(task.language, task.data, loss)
    task.program_of = lambda expr: context.program_behind(expr, task.front.members())

    def observe(individual: Individual) -> str | None:
        if (reason := task.observe(individual)) and loss is None:
            return reason
        return TARGET_MET if individual.error <= target_error else None

    return task.evolve(gep(options, context), context, observe)
