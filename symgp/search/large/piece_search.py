"""Seeking a formula for one piece of an assembly, while the other parts stand in."""

from __future__ import annotations

from itertools import islice
from typing import NamedTuple

import numpy as np
import sympy

from symgp.algebra.language import Language
from symgp.engine.budget import Budget
from symgp.engine.loop import evolve
from symgp.engine.stop_reason import StopReason
from symgp.inference.description_length import rough_length
from symgp.search import tuning
from symgp.search.evolution.algorithm import ArchiveEvolution, context_for
from symgp.search.evolution.archive import Elite
from symgp.search.shape_stage import ShapeStage
from symgp.semantics.dataset import Dataset
from symgp.semantics.individual import Individual
from symgp.semantics.tolerance import EXACT_ERROR
from symgp.taylor.assemblies.assembly import Assembly, Part
from symgp.taylor.assemblies.formulas import as_part
from symgp.taylor.assemblies.outline import Outliner
from symgp.taylor.assemblies.pieces import Opening, Piece, PieceProblem
from symgp.taylor.reformulation import Reformulation


class _Allowance(NamedTuple):
    """An allowance has the parents' `ceiling`, and the `evaluations` for each unit of effort.

    A child that is no more complex than `plain` ends the search, if it is as close as can be.
    """

    ceiling: float
    evaluations: int
    plain: float


# For a piece in one column, in two, and in more. Each unit of effort raises the ceiling too.
_ALLOWANCES = (_Allowance(9, 300, 5.5), _Allowance(12, 600, 8), _Allowance(16, 900, 10))
_CEILING_PER_EFFORT = 2
# As close as can be is within this factor of what the other parts leave. Before a search ends for
# that, so many children get the chance to be simpler.
_FLOOR_FACTOR, _LEAST_EVALUATIONS = 2.0, 40
# The rows for a piece, besides one for each direction of leeway; more if the assembly is rough.
_ROWS, _NOISY_ROWS = 80, 300
# How often a search starts from earlier finds. Otherwise it cannot be drawn to their imitations.
_RECALL_RATE = 0.4
# So many formulas are tried in a piece's place, and so many pairs of shapes are among the founders.
_FORMULAS_TRIED, _SHAPES = 3, 8
# The least degree of a gauge, below which it would leave a misfit of its own.
_GAUGE_DEGREE = 8
# A trial with more than this many times the error is not worth pruning.
_HOPELESS = 4.0


class Way(NamedTuple):
    """A way of seeking a piece says what is left to other parts, and with how much `effort`.

    It may leave them any function of a column that a flexible neighbour shares, or of each of its
    columns. Or it takes in the lesser neighbours. A rigid search leaves them nothing at all.
    """

    frees_shared: bool = False
    frees_all: bool = False
    takes_lesser: bool = False
    is_rigid: bool = False
    effort: int = 1


class PieceSearch:
    """A piece search evolves small formulas, and remembers the best for each set of columns."""

    def __init__(
        self,
        language: Language,
        data: Dataset,
        outliner: Outliner,
        budget: Budget,
        rng: np.random.Generator,
    ) -> None:
        self._language, self._data, self._outliner = language, data, outliner
        self._budget, self._rng = budget, rng
        self._found: dict[tuple[int, ...], list[sympy.Expr]] = {}

    def replaced(
        self, assembly: Assembly, piece: Piece, way: Way, longest: float
    ) -> Assembly | None:
        """The assembly with a formula for a piece, if one gives a shorter length than `longest`."""
        if way.takes_lesser:
            piece = piece.with_lesser()
        loose = piece.axes if way.frees_all else piece.shared * way.frees_shared
        gauges = [self._gauge(assembly, axis) for axis in loose if len(piece.axes) > 1]
        opening, best = Opening(assembly, piece, gauges), None
        count = _NOISY_ROWS if assembly.error > tuning.ROUGH_ASSEMBLY else _ROWS
        problem = opening.problem(self._data, count, self._rng, way.is_rigid)
        for formula in self._likeliest(problem, piece.axes, way) if problem else ():
            if (part := as_part(self._language.builder.canonical(formula), self._data)) is None:
                continue
            trial = opening.filled(part).fitted()
            if trial.error < _HOPELESS * assembly.error:
                trial = self._outliner.pruned(trial)
            if trial.length < longest:
                best, longest = trial, trial.length
        return best

    def _gauge(self, assembly: Assembly, axis: int) -> Part:
        """A function of one column that is as flexible as any part is in that column."""
        parts = (assembly[slot] for slot in assembly.slots() if axis in assembly[slot].axes)
        richest = max(parts, key=lambda part: part.degree)
        return self._outliner.part((axis,), max(richest.degree, _GAUGE_DEGREE), richest.logged)

    def _likeliest(
        self, problem: PieceProblem, axes: tuple[int, ...], way: Way
    ) -> list[sympy.Expr]:
        found = self._found.setdefault(axes, [])
        founders = list(found) if way.is_rigid or self._rng.random() < _RECALL_RATE else []
        if len(axes) == 1 and way.effort > 1:
            whole = Reformulation.identity(problem.data)
            shapes = ShapeStage(self._language, whole, self._budget, is_patient=True)
            founders += islice(shapes.pairs(), _SHAPES)
        elites, rows = (
            self._evolved(problem, founders, way),
            len(problem.data) - len(problem.leeway),
        )
        elites.sort(key=lambda elite: rough_length(elite.error, rows, elite.complexity))
        best = list(dict.fromkeys(elite.genome for elite in elites))[:_FORMULAS_TRIED]
        found[:] = [*best, *found[:_FORMULAS_TRIED]]
        return best

    def _evolved(self, problem: PieceProblem, founders: list[sympy.Expr], way: Way) -> list[Elite]:
        symbols, budget = problem.data.symbols, self._budget.portion()
        allowance = _ALLOWANCES[min(len(symbols), len(_ALLOWANCES)) - 1]
        budget.max_evaluations = min(budget.max_evaluations, way.effort * allowance.evaluations)
        language = self._language.in_symbols(symbols, budget)
        context = context_for(problem.data, language, budget, self._rng, problem.leeway)
        ceiling = allowance.ceiling + _CEILING_PER_EFFORT * (way.effort - 1)
        evolution = ArchiveEvolution(context, founders, ceiling, language.allows)
        plain: list[Elite] = []

        def observe(child: Individual) -> StopReason | None:
            assert isinstance(child, Elite)
            is_close = child.error < _FLOOR_FACTOR * problem.floor + EXACT_ERROR
            if is_close and child.complexity <= allowance.plain:
                plain.append(child)
            is_done = plain and budget.evaluations > _LEAST_EVALUATIONS
            return StopReason.EXACT_FIT if is_done else None

        evolve(evolution, budget, self._rng, observe)
        return [*plain, *evolution.archive.elites()]
