"""One search in progress: what every method reads, and where it leaves what it finds."""

from __future__ import annotations

import math
import time
from collections.abc import Callable

import numpy as np
import sympy

from symgp.algebra.primitives import expand_definitions
from symgp.operators.selection import Individual
from symgp.search.budget import Budget
from symgp.search.front import EXACT_ERROR, Front
from symgp.search.result import Progress
from symgp.search.settings import Settings
from symgp.semantics.dataset import Dataset

EXACT_FIT = "an exact fit was found"
_REPORT_SECONDS = 0.2


class Task:
    """`data` is what the search may use; other rows are kept back to test the answer on."""

    def __init__(
        self,
        data: Dataset,
        settings: Settings,
        budget: Budget,
        seed: int,
        on_progress: Callable[[Progress], None] | None = None,
    ) -> None:
        self.data = data
        self.settings = settings
        self.language = settings.language(data)
        self.budget = budget
        self.rng = np.random.default_rng(seed)
        self.front = Front()
        self.started = time.time()
        self._on_progress = on_progress
        self._reported = -math.inf

    def observe(self, individual: Individual) -> str | None:
        """Take in an individual scored on all of `data`, and call a halt if it is exact."""
        self.front.offer(individual)
        if self._on_progress is not None and self.front.best is not None:
            self.report(self.front.best.expressions[0], self.front.best.error)
        return EXACT_FIT if individual.error < EXACT_ERROR else None

    def report(self, expr: sympy.Expr, error: float, pending_evaluations: int = 0) -> None:
        now = time.time()
        if self._on_progress is not None and now - self._reported >= _REPORT_SECONDS:
            self._reported = now
            evaluations = self.budget.evaluations + pending_evaluations
            loss = error * self.data.spread * self.data.spread
            progress = Progress(evaluations, now - self.started, expand_definitions(expr), loss)
            self._on_progress(progress)
