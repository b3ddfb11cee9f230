"""Regression on several targets at once: one cell for each, and ADFs that they share."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from symgp.algebra.interning import Interned
from symgp.engine.budget import Budget
from symgp.engine.driver import drive
from symgp.engine.front import Front
from symgp.engine.history import History
from symgp.engine.loop import Population, evolve
from symgp.engine.result import Result
from symgp.engine.stop_reason import StopReason
from symgp.inference.scorer import Scorer
from symgp.methods.gep import GeneExpressionProgramming, require_selection_by_error
from symgp.methods.gep_options import GEPOptions
from symgp.methods.gep_scoring import ChromosomeScorer, small_cache
from symgp.methods.settings import Settings
from symgp.operators.context import Context
from symgp.search.conclusion import Conclusion
from symgp.search.task import Task
from symgp.semantics.dataset import Dataset
from symgp.semantics.individual import Individual
from symgp.semantics.tolerance import EXACT_ERROR


def search_outputs(
    datasets: Sequence[Dataset], settings: Settings, seed: int, started: float | None = None
) -> tuple[Result, ...]:
    """One result for each dataset. They must have the same columns, but need not share rows.

    All the chosen formulas come from one chromosome, so a name means the same in each of their
    programs. The exception is a formula that fails on the rows kept back: a smaller one from an
    earlier chromosome takes its place. Ctrl-C ends the search, and the best so far is returned.
    """
    if len({data.symbols for data in datasets}) != 1:
        raise ValueError("there must be at least one output, and all must have the same columns")
    budget = Budget.of(settings.max_time, settings.max_evaluations, started)
    tasks = [
        Task(data, settings, settings.check_against(data), budget, holds_out=True)
        for data in datasets
    ]
    algorithm = _SharedGenes(settings.options or GEPOptions(), tasks, budget)
    rng = np.random.default_rng(seed)
    return drive(
        lambda: evolve(algorithm, budget, rng, algorithm.observe), algorithm.results, budget
    )


class _Output:
    """An output is one target, with its own rows and loss, its front and its history."""

    def __init__(self, task: Task, budget: Budget, target_loss: float, outputs: int) -> None:
        self.task, self.target_error = task, task.plain_error(target_loss)
        self.scorer = Scorer(task.data, small_cache(task.data, 1 / outputs), task.plain_loss)
        self.front = Front()
        self.history = History(budget, partial(task.shown, error_unit=task.plain_error_unit))


def _mean_error(outputs: Sequence[_Output], cells: Sequence[Interned]) -> float:
    pairs = zip(outputs, cells, strict=True)
    return sum(output.scorer.error(cell) for output, cell in pairs) / len(outputs)


class _SharedGenes(GeneExpressionProgramming):
    """This is GEP on the mean of the outputs' errors. It remembers the best chromosome's cells."""

    def __init__(self, options: GEPOptions, tasks: Sequence[Task], budget: Budget) -> None:
        require_selection_by_error(options)
        self._outputs = [_Output(task, budget, options.target_loss, len(tasks)) for task in tasks]
        context = Context(tasks[0].language, tasks[0].data, meter=budget)
        joint_error = partial(_mean_error, self._outputs)
        super().__init__(options, ChromosomeScorer(context, joint_error, len(tasks)))
        self._budget = budget
        self._is_squared = all(task.plain_loss is None for task in tasks)
        self._record = (math.inf, 0)
        self._chosen: list[Individual] = []

    def release(self, population: Population) -> bool:
        if released := super().release(population):
            for output in self._outputs:
                output.scorer.forget()
        return released

    def observe(self, individual: Individual) -> StopReason | None:
        if individual.error == math.inf:
            return None
        parts, is_met = [], True
        for output, expr in zip(self._outputs, individual.expressions, strict=True):
            cell = self.scorer.context.builder.intern(expr)
            part = Individual((expr,), output.scorer.error(cell), cell.size, individual.genotype)
            output.front.offer(part)
            parts.append(part)
            is_met &= part.error <= output.target_error
        if is_met or (individual.error, individual.size) < self._record:
            self._record, self._chosen = (individual.error, individual.size), parts
            for output, part in zip(self._outputs, parts, strict=True):
                output.history.report(part.expressions[0], part.error)
        if self._is_squared and individual.error < EXACT_ERROR:
            return StopReason.EXACT_FIT
        return StopReason.TARGET_LOSS if is_met else None

    def results(self, reason: StopReason) -> tuple[Result, ...]:
        results = []
        for place, output in enumerate(self._outputs):
            # The conclusion takes the first finalist, which must be the shared chromosome's.
            members = self._chosen[place : place + 1]
            if members:
                size, error = members[0].size, members[0].error
                smaller = reversed(output.front.members())
                members += [m for m in smaller if m.size < size and m.error > error]
            finalists = [member.expressions[0] for member in members]
            program_of = partial(self.scorer.program_behind, holders=members)
            conclusion = Conclusion(output.task, self._budget, polish=False)
            results.append(conclusion.result(finalists, output.history, reason, program_of))
        return tuple(results)
