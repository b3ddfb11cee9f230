"""Scoring chromosomes, for one output or for several."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence

import sympy

from symgp.algebra.interning import Interned
from symgp.algebra.meter import Event
from symgp.algebra.programs.program import Program
from symgp.gep.chromosome import Chromosome
from symgp.gep.decoding import Decoder
from symgp.operators.context import Context
from symgp.semantics.dataset import Dataset
from symgp.semantics.individual import Individual
from symgp.semantics.values import Values

# The error of one cell for each output; infinite if any is undefined on some row.
JointError = Callable[[Sequence[Interned]], float]

_CACHED_VECTORS, _MOST_BYTES = 400, 128 << 20
# Teams of known cells can multiply while the builder makes nothing new, so they have a limit.
_MOST_TEAMS = 200_000


def small_cache(data: Dataset, share: float = 1.0) -> Values:
    """A cache of values for genes, which are so short that computing again beats new memory."""
    size = min(_CACHED_VECTORS * 8 * max(len(data), 1000), int(share * _MOST_BYTES))
    return Values(data.symbols, data.columns, size)


class ChromosomeScorer:
    """A chromosome scorer decodes chromosomes, and remembers the errors of their cells.

    With one output a chromosome is as good as its best cell. With several, it has a cell for each,
    and that team is judged together.
    """

    def __init__(self, context: Context, joint_error: JointError, outputs: int = 1) -> None:
        self.context, self.outputs, self._joint_error = context, outputs, joint_error
        self.decoder = Decoder(context.language)
        self._cells: dict[Interned, float] = {}
        self._teams: dict[tuple[Interned, ...], float] = {}

    def score(self, chromosome: Chromosome) -> Individual:
        meter, cells = self.context.meter, self.decoder.decode(chromosome)
        meter.count(Event.GENES_READ, len(chromosome.layout.bounds) - 1)
        known = len(self._cells) + len(self._teams)
        if self.outputs == 1:
            best, error = self._best_cell(cells)
            individual = Individual((best.expr,), error, best.size, chromosome)
        else:
            team = tuple(cells)
            if team not in self._teams:
                self._teams[team] = self._measured(team)
            size = sum([cell.size for cell in team])
            expressions = tuple([cell.expr for cell in team])
            individual = Individual(expressions, self._teams[team], size, chromosome)
        meter.count_evaluations(1, individual.size, known == len(self._cells) + len(self._teams))
        return individual

    def _best_cell(self, cells: Sequence[Interned]) -> tuple[Interned, float]:
        best, lowest = cells[0], math.inf
        for cell in cells:
            error = self._cells.get(cell)
            if error is None:
                error = self._cells[cell] = self._measured((cell,))
            if error < lowest or (error == lowest and cell.size < best.size):
                best, lowest = cell, error
        return best, lowest

    def _measured(self, team: Sequence[Interned]) -> float:
        context = self.context
        error = self._joint_error(team) if all(map(context.language.allows, team)) else math.inf
        context.meter.count(Event.CELLS_SCORED, len(team), len(team) * len(context.data.target))
        return error

    def release_all_but(self, live: Iterable[sympy.Expr]) -> bool:
        """Keep memory flat, as `Context.release_all_but` does."""
        released = self.context.release_all_but(live)
        if released:
            self.decoder.forget()
            self._cells.clear()
        if released or len(self._teams) > _MOST_TEAMS:
            self._teams.clear()
        return released

    def program_behind(self, expr: sympy.Expr, holders: Iterable[Individual]) -> Program:
        """The program of the holder whose formula this is. Any other has no definitions."""
        for holder in holders:
            if holder.expressions == (expr,):
                return self.decoder.program(holder.genotype, (expr,))
        return Program((), (expr,))
