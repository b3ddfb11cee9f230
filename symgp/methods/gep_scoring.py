"""Scoring chromosomes, for one output or for several."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence

import sympy

from symgp.algebra.interning import Interned
from symgp.algebra.language import Language
from symgp.algebra.programs.program import Program
from symgp.engine.budget import Budget
from symgp.gep.chromosome import Chromosome
from symgp.gep.decoding import Decoder
from symgp.inference.noise_models import Additive
from symgp.operators.context import Context
from symgp.semantics.dataset import Dataset
from symgp.semantics.individual import Individual
from symgp.semantics.values import Values

# Estimated seconds: to breed and read one gene, to build a new cell, and to compute it on a row.
_GENE_WORK, _CELL_WORK, _ROW_WORK = 6e-6, 45e-6, 20e-9
_CACHED_VECTORS, _MOST_BYTES = 400, 128 << 20
_MOST_TEAMS = 200_000


def small_cache(data: Dataset, share: float = 1.0) -> Values:
    """Genes are short, so computing one again is quicker than filling ever new memory."""
    size = min(_CACHED_VECTORS * 8 * max(len(data), 1000), int(share * _MOST_BYTES))
    return Values(data.symbols, data.columns, size)


class CellContext(Context):
    """Scores chromosomes for one output: each is as good as its best cell."""

    output_count = 1

    def __init__(self, language: Language, data: Dataset, loss: Additive | None = None) -> None:
        super().__init__(language, data, loss=loss)
        self.decoder = Decoder(language)
        self.values = small_cache(data)
        self._cell_work = _CELL_WORK + _ROW_WORK * len(data)

    def score(self, chromosome: Chromosome, budget: Budget) -> Individual:
        cells = self.decoder.decode(chromosome)
        known = len(self.errors)
        best, lowest = cells[0], math.inf
        for cell in cells:
            error = self.errors.get(cell)
            if error is None:
                is_allowed = self.language.allows(cell)
                error = self.errors[cell] = self.measure(cell) if is_allowed else math.inf
            if error < lowest or (error == lowest and cell.size < best.size):
                best, lowest = cell, error
        self.charge(budget, chromosome, best.size, len(self.errors) - known)
        return Individual((best.expr,), lowest, best.size, chromosome)

    def measure(self, cell: Interned) -> float:
        return self.trial_error(cell)

    def charge(self, budget: Budget, chromosome: Chromosome, size: int, new_cells: int) -> None:
        work = _GENE_WORK * (len(chromosome.layout.bounds) - 1) + self._cell_work * new_cells
        budget.charge(size, work, repeat=not new_cells)

    def release_all_but(self, live: Iterable[sympy.Expr]) -> bool:
        if released := super().release_all_but(live):
            self.decoder.forget()
        return released

    def program_behind(self, expr: sympy.Expr, holders: Iterable[Individual]) -> Program:
        """That of the individual whose formula this is. Any other formula has no definitions."""
        for holder in holders:
            if holder.expressions == (expr,):
                return self.decoder.program(holder.genotype, (expr,))
        return Program((), (expr,))


class TeamContext(CellContext, ABC):
    """Scores chromosomes for several outputs: one cell for each, judged together."""

    def __init__(self, language: Language, data: Dataset, outputs: int) -> None:
        super().__init__(language, data)
        self.output_count = outputs
        self._teams: dict[tuple[Interned, ...], float] = {}

    @abstractmethod
    def joint_error(self, cells: Sequence[Interned]) -> float:
        """The error of one cell for each output; infinite if any is undefined on some row."""

    def measure(self, cell: Interned) -> float:
        return self.joint_error((cell,))

    def score(self, chromosome: Chromosome, budget: Budget) -> Individual:
        if self.output_count == 1:
            return super().score(chromosome, budget)
        team = tuple(self.decoder.decode(chromosome))
        error, new_cells = self._teams.get(team), 0
        if error is None:
            is_allowed = all(map(self.language.allows, team))
            error = self._teams[team] = self.joint_error(team) if is_allowed else math.inf
            new_cells = len(team)
        size = sum([cell.size for cell in team])
        self.charge(budget, chromosome, size, new_cells)
        return Individual(tuple([cell.expr for cell in team]), error, size, chromosome)

    def release_all_but(self, live: Iterable[sympy.Expr]) -> bool:
        released = super().release_all_but(live)
        # Teams of known cells can multiply while the builder makes nothing new.
        if released or len(self._teams) > _MOST_TEAMS:
            self._teams.clear()
        return released
