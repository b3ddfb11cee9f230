"""Gene expression programming (Ferreira 2006), and the method "gep"."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain

import numpy as np
import sympy

from symgp.algebra.programs.program import Program
from symgp.engine.loop import Algorithm, Population, expressions_of
from symgp.engine.mating import choose_parents
from symgp.gep.chromosome import Chromosome, random_chromosome
from symgp.gep.roulette import best_of
from symgp.methods.gep_options import GEPOptions
from symgp.methods.gep_scoring import ChromosomeScorer, small_cache
from symgp.methods.plain_search import PlainSearch
from symgp.operators.catalogue import resolve
from symgp.operators.context import Context
from symgp.operators.selection import SemanticSelection
from symgp.semantics.individual import Individual


class GeneExpressionProgramming(Algorithm):
    """In GEP each generation is the best individual of the last, and children of selected couples.

    All couples breed at once, since the operators act on whole arrays of chromosomes.
    """

    def __init__(self, options: GEPOptions, scorer: ChromosomeScorer) -> None:
        self.scorer, self.generations = scorer, options.generations
        self._size = options.population_size
        self._layout = options.layout(scorer.context.language, scorer.outputs)
        self._select = resolve("selection", options.selection)
        self._breeding = options.breeding(self._layout)

    def founders(self, rng: np.random.Generator) -> Iterator[Chromosome]:
        return (random_chromosome(self._layout, rng) for _ in range(self._size))

    def breed(self, population: Population, rng: np.random.Generator) -> list[Chromosome]:
        context, selections = self.scorer.context, (self._select, self._select)
        couples = choose_parents(selections, self._size // 2, population, context, rng)
        return self._breeding(list(chain.from_iterable(couples)), context, rng)[: self._size - 1]

    def score(self, genome: Chromosome) -> tuple[Individual]:
        return (self.scorer.score(genome),)

    def survive(self, population: Population, children: list[Individual]) -> Population:
        return [best_of(population), *children] if population else children

    def release(self, population: Population) -> bool:
        return self.scorer.release_all_but(expressions_of(population))


def require_selection_by_error(options: GEPOptions) -> None:
    """Refuse a semantic selection, where there is no one target for it to look at."""
    if isinstance(options.selection, SemanticSelection):
        raise ValueError(
            f"{type(options.selection).__name__} compares a formula with one target, and there is "
            "no such target here; use 'tournament' or 'roulette'"
        )


class GEPSearch(PlainSearch):
    """This is the search of the method "gep" on one target."""

    default_options = GEPOptions()
    algorithm: GeneExpressionProgramming

    def make_algorithm(self) -> GeneExpressionProgramming:
        task, data = self.task, self.task.data
        context = Context(
            task.language, data, loss=task.plain_loss, meter=self.budget, values=small_cache(data)
        )
        scorer = ChromosomeScorer(context, lambda cells: context.scorer.trial_error(cells[0]))
        return GeneExpressionProgramming(self.options, scorer)

    def program_of(self, expr: sympy.Expr) -> Program:
        return self.algorithm.scorer.program_behind(expr, self.finalists.by_error.members())
