"""A whole search, from checked data to a result."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

from symgp.search.budget import Budget
from symgp.search.collector import collector_paused
from symgp.search.conclusion import Conclusion
from symgp.search.islands import dismiss_workers
from symgp.search.methods import METHODS
from symgp.search.result import Progress, Result
from symgp.search.settings import Settings
from symgp.search.task import Task
from symgp.semantics.dataset import Dataset
from symgp.semantics.fitting import load_kernels

_LARGEST_MAGNITUDE = 50
_SCALE_FREE_LOSSES = ("auto", "squared", "relative")


def search(
    data: Dataset,
    settings: Settings,
    seed: int,
    on_progress: Callable[[Progress], None] | None = None,
    started: float | None = None,
) -> Result:
    """Search for a formula. Ctrl-C ends the search, and the best so far is returned.

    The time limit counts from `started`, a reading of `time.time()`, or else from now.
    """
    settings.check_against(data)
    budget = Budget.of(settings.max_time, settings.max_evaluations, started)
    method = METHODS[settings.method]
    run, fits_constants = method.run, method.fits_constants
    if fits_constants:
        budget.deadline += load_kernels()
    training, unused = hold_out(data)
    magnitude = round(math.log10(training.spread))
    is_plain = fits_constants and data.errors is None and settings.loss in _SCALE_FREE_LOSSES
    unit = 10.0**magnitude if is_plain and abs(magnitude) > _LARGEST_MAGNITUDE else 1.0
    task = Task(training, settings, budget, seed, on_progress, unit)
    # The matrices are small, and threads would only add delay and make sums differ.
    with _thread_pools().limit(limits=1), collector_paused():
        try:
            reason = run(task)
        except KeyboardInterrupt:
            reason = "it was interrupted"
            dismiss_workers(settings.n_jobs)
        try:
            return Conclusion(task, data, unused, polish=fits_constants).result(reason)
        except KeyboardInterrupt:  # Once more, doing no more than it must.
            budget.deadline = -math.inf
            return Conclusion(task, data, unused, polish=fits_constants).result(reason)


_thread_pools = cache(ThreadpoolController)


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
