"""Regression on several targets at once: one cell for each, and ADFs that they share."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from functools import partial

import sympy

from symgp.algebra.interning import Interned
from symgp.engine.budget import Budget
from symgp.engine.front import EXACT_ERROR, Front
from symgp.engine.loop import evolve
from symgp.engine.result import Result
from symgp.engine.runtime import collector_paused
from symgp.methods.gep import GEPOptions, gep
from symgp.methods.gep_scoring import TeamContext, small_cache
from symgp.methods.regression import hold_out
from symgp.methods.settings import Settings
from symgp.operators.context import Context
from symgp.search.conclusion import Conclusion
from symgp.search.task import EXACT_FIT, TARGET_MET, Task
from symgp.semantics.dataset import Dataset
from symgp.semantics.individual import Individual


class _OutputsContext(TeamContext):
    """Each output has its own rows and loss, and the error is the mean of theirs."""

    def __init__(self, tasks: Sequence[Task]) -> None:
        super().__init__(tasks[0].language, tasks[0].data, len(tasks))
        losses = [task.plain_loss() for task in tasks]
        self.is_squared = all(loss is None for loss in losses)
        self._parts = []
        for task, loss in zip(tasks, losses, strict=True):
            part = Context(self.language, task.data, loss=loss)
            part.values = small_cache(task.data, 1 / len(tasks))
            self._parts.append(part)

    def joint_error(self, cells: Sequence[Interned]) -> float:
        return sum(map(Context.error, self._parts, cells)) / self.output_count

    def split(self, individual: Individual) -> list[Individual]:
        """An individual for each output."""
        cells = map(self.builder.intern, individual.expressions)
        return [
            Individual((cell.expr,), part.error(cell), cell.size, individual.genotype)
            for part, cell in zip(self._parts, cells, strict=True)
        ]

    def release_all_but(self, live: Iterable[sympy.Expr]) -> bool:
        if released := super().release_all_but(live):
            for part in self._parts:
                part.errors.clear()
        return released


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
    for data in datasets:
        settings.check_against(data)
    options = settings.options or GEPOptions()
    budget = Budget.of(settings.max_time, settings.max_evaluations, started)
    trainings, unused = zip(*map(hold_out, datasets), strict=True)
    tasks = [Task(training, settings, budget, seed) for training in trainings]
    context = _OutputsContext(tasks)
    targets = [task.error_for(options.target_loss) for task in tasks]
    fronts = [Front() for _ in tasks]
    record = (math.inf, 0)
    chosen: list[Individual] = []

    def observe(individual: Individual) -> str | None:
        nonlocal record, chosen
        if individual.error == math.inf:
            return None
        parts = context.split(individual)
        for front, part in zip(fronts, parts, strict=True):
            front.offer(part)
        is_met = all(part.error <= target for part, target in zip(parts, targets, strict=True))
        if is_met or (individual.error, individual.size) < record:
            record, chosen = (individual.error, individual.size), parts
            for task, part in zip(tasks, parts, strict=True):
                task.report(part.expressions[0], part.error)
        if context.is_squared and individual.error < EXACT_ERROR:
            return EXACT_FIT
        return TARGET_MET if is_met else None

    with collector_paused():
        try:
            reason = evolve(gep(options, context), context, budget, tasks[0].rng, observe)
        except KeyboardInterrupt:
            reason = "it was interrupted"
        for task, front, part in zip(tasks, fronts, chosen, strict=False):
            # The conclusion takes the lowest error, which must be the shared chromosome's.
            members = [part, *(m for m in front.members() if m.error > part.error)]
            for member in members:
                task.front.offer(member)
        results = []
        for task, data, kept_back in zip(tasks, datasets, unused, strict=True):
            task.program_of = partial(context.program_behind, holders=task.front.members())
            results.append(Conclusion(task, data, kept_back, polish=False).result(reason))
    return tuple(results)
