"""A whole search, from checked data to a result."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import sympy

from symgp.engine.budget import Budget
from symgp.engine.result import Progress, Result
from symgp.engine.runtime import undisturbed
from symgp.engine.workers import dismiss_workers
from symgp.fitting.fitter import load_kernels
from symgp.methods.registry import METHODS
from symgp.methods.settings import Settings
from symgp.search.conclusion import Conclusion
from symgp.search.prior.declaration import Prior
from symgp.search.prior.knowledge import Knowledge, with_constants
from symgp.search.prior.own_formula import fit_own_formula
from symgp.search.prior.template_search import run_template
from symgp.search.task import INTERRUPTED, Task
from symgp.semantics.dataset import Dataset

UNFINISHED = "it was still running"

_LARGEST_MAGNITUDE = 50
_SEARCH_PER_CHECKPOINT = 4
_SCALE_FREE_LOSSES = ("auto", "squared", "relative")


@dataclass(frozen=True)
class Continuity:
    """An `earlier` result on the same data to go on from, and whom to give the best so far.

    `starts` are formulas from other data, of which those still allowed serve as guesses.
    `on_checkpoint` is called between steps, about `every` seconds. With
    `renews_work`, the default amount of work is done once more.
    """

    earlier: Result | None = None
    starts: tuple[sympy.Expr, ...] = ()
    renews_work: bool = False
    on_checkpoint: Callable[[Result], None] | None = None
    every: float = 10.0


_UNBROKEN = Continuity()


def search(
    data: Dataset,
    settings: Settings,
    seed: int,
    on_progress: Callable[[Progress], None] | None = None,
    started: float | None = None,
    continuity: Continuity = _UNBROKEN,
) -> Result:
    """Search for a formula. Ctrl-C ends the search, and the best so far is returned.

    The time limit counts from `started`, a reading of `time.time()`, or else from now.
    """
    if METHODS[settings.method].fits_constants and not _is_own_formula(data, settings):
        started = (started or time.time()) + load_kernels()
    with undisturbed():
        return _searched(data, settings, seed, on_progress, started, continuity)


def _is_own_formula(data: Dataset, settings: Settings) -> bool:
    template = Knowledge(settings.prior, with_constants(data, settings.prior)).template
    return template is not None and not template.holes


def _searched(
    data: Dataset,
    settings: Settings,
    seed: int,
    on_progress: Callable[[Progress], None] | None,
    started: float | None,
    continuity: Continuity,
) -> Result:
    data = with_constants(data, settings.prior)
    settings.check_against(data)
    budget = Budget.of(settings.max_time, settings.max_evaluations, started)
    template = Knowledge(settings.prior, data).template
    if template is not None and not template.holes:
        return fit_own_formula(Task(data, settings, budget, seed), template, data)
    method = METHODS[settings.method]
    run = method.run if template is None else run_template
    training, unused = hold_out(data)
    task = Task(training, settings, budget, seed, on_progress, _unit(training, settings))

    def conclude(reason: str) -> Result:
        result = Conclusion(task, data, unused, polish=method.fits_constants).result(reason)
        return _no_worse(result, continuity.earlier)

    try:
        _connect(task, continuity, conclude)
        reason = run(task)
    except KeyboardInterrupt:
        reason = INTERRUPTED
        dismiss_workers(settings.n_jobs)
    try:
        return conclude(reason)
    except KeyboardInterrupt:  # Once more, doing no more than it must.
        budget.deadline = -math.inf
        return conclude(reason)
    finally:
        # These refer back to the task. Without them it is freed before the collector resumes.
        del task.on_mark, task.program_of


def unstarted(data: Dataset, settings: Settings) -> Result:
    """The mean, as the result of a search that has not begun."""
    data = with_constants(data, settings.prior)
    settings.check_against(data)
    task = Task(data, settings, Budget(), 0)
    return Conclusion(task, data, None, polish=False).result(UNFINISHED)


def _unit(data: Dataset, settings: Settings) -> float:
    """What to divide the target by, if its squares would overflow."""
    magnitude, prior = round(math.log10(data.spread)), settings.prior or Prior()
    is_plain = data.errors is None and settings.loss in _SCALE_FREE_LOSSES
    is_free = prior.template is None and prior.bounds == (None, None)
    may_scale = is_plain and is_free and METHODS[settings.method].fits_constants
    return 10.0**magnitude if may_scale and abs(magnitude) > _LARGEST_MAGNITUDE else 1.0


def _connect(task: Task, continuity: Continuity, conclude: Callable[[str], Result]) -> None:
    builder = task.language.builder
    starts = (builder.scale(1 / task.unit, builder.canonical(expr)) for expr in continuity.starts)
    task.guesses += [node.expr for node in starts if task.language.fault(node) is None]
    if continuity.earlier is not None:
        task.go_on_from(continuity.earlier)
        if continuity.renews_work:
            task.budget.max_work += task.budget.work
    if (keep := continuity.on_checkpoint) is None:
        return
    due = time.time() + continuity.every

    def checkpoint_if_due() -> None:
        nonlocal due
        if due <= (began := time.time()) < task.budget.deadline:
            keep(conclude(UNFINISHED))
            # However costly a checkpoint is, most of the time goes on the search.
            due = time.time() + max(
                continuity.every, _SEARCH_PER_CHECKPOINT * (time.time() - began)
            )

    task.on_mark = checkpoint_if_due


def _no_worse(result: Result, earlier: Result | None) -> Result:
    """The earlier result stands until the search is past the step in which that stopped."""
    if earlier is None or result.statistics.evaluations >= earlier.statistics.evaluations:
        return result
    return replace(earlier, stop_reason=result.stop_reason)


def hold_out(data: Dataset) -> tuple[Dataset, Dataset | None]:
    """Keep a few rows back to test the answer on, but not the extremes, which shape the search."""
    rows = len(data)
    if rows < 5:
        return data, None
    count = max(1, min(rows // 10, 32), min(rows // 50, 2000))
    priority = np.arange(rows)
    priority[data.extremes] -= rows
    kept_back = np.zeros(rows, dtype=bool)
    kept_back[np.argpartition(priority, -count)[-count:]] = True
    return data.rows(~kept_back), data.rows(kept_back)
