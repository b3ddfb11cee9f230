"""The record of how the best formula improved during a search."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from typing import NamedTuple

import sympy

from symgp.engine.budget import Budget
from symgp.engine.result import Progress, Result, Statistics
from symgp.process.turns import standing_aside

# Often enough for a person who watches, and seldom enough to cost the search nothing.
_REPORT_SECONDS = 0.2
# Enough for a plot of convergence. Past it, every other step is dropped.
_MOST_STEPS = 300


class _Improvement(NamedTuple):
    """An improvement is a new best formula and its error, and when it was found."""

    evaluations: int
    seconds: float
    expression: sympy.Expr
    error: float


class History:
    """A history notes each change of the best formula, and tells whoever watches.

    It is given expressions and errors as the search holds them. `shown` turns such a pair into a
    formula and a loss in the user's terms, which is done only for the steps that are passed on.
    """

    def __init__(
        self,
        budget: Budget,
        shown: Callable[[sympy.Expr, float], tuple[sympy.Expr, float]],
        on_progress: Callable[[Progress], None] | None = None,
    ) -> None:
        self._budget, self._shown, self._on_progress = budget, shown, on_progress
        self._earlier: tuple[Progress, ...] = ()
        self._steps: list[_Improvement] = []
        self._started = time.time()
        self._reported = -math.inf

    @property
    def is_watched(self) -> bool:
        return self._on_progress is not None

    def report(self, expr: sympy.Expr, error: float) -> None:
        """Note the best so far, which need not have changed."""
        now = time.time()
        step = _Improvement(self._budget.evaluations, now - self._started, expr, error)
        if error < math.inf and (not self._steps or self._steps[-1].error != error):
            if len(self._steps) >= _MOST_STEPS:
                del self._steps[1::2]
            self._steps.append(step)
        if self._on_progress is not None and now - self._reported >= _REPORT_SECONDS:
            self._reported = now
            progress = self._progress(step)
            with standing_aside():
                self._on_progress(progress)

    def continue_from(self, earlier: Result) -> None:
        """Take over an earlier result's seconds, and its steps up to the budget's present count."""
        evaluations = self._budget.evaluations
        self._earlier = tuple(step for step in earlier.history if step.evaluations <= evaluations)
        self._started -= earlier.statistics.seconds

    def steps(self) -> tuple[Progress, ...]:
        stride = 1 + len(self._earlier) // _MOST_STEPS
        return (*self._earlier[::stride], *map(self._progress, self._steps))

    def _progress(self, step: _Improvement) -> Progress:
        return Progress(step.evaluations, step.seconds, *self._shown(step.expression, step.error))

    def statistics(self) -> Statistics:
        return Statistics.of(self._budget, time.time() - self._started)
