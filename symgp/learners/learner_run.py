"""One fit of the classifier or the transformer, as a search and a conclusion for the driver."""

from __future__ import annotations

from abc import ABC, abstractmethod
from functools import cached_property
from typing import NamedTuple

import numpy as np
import sympy

from symgp.algebra.programs.program import Program
from symgp.engine.budget import Budget
from symgp.engine.driver import drive
from symgp.engine.stop_reason import StopReason
from symgp.learners.cases import Cases
from symgp.learners.problem import TermProblem
from symgp.methods.settings import Settings


class LearnerResult(NamedTuple):
    """This is a formula for each score or feature, and how they were found.

    `ranges` has the least and the greatest value of each column that they were fitted on. Gene
    expression programming also gives the `program`, in which the formulas share definitions.
    """

    formulas: tuple[sympy.Expr, ...]
    ranges: np.ndarray
    evaluations: int
    stop_reason: StopReason
    program: Program | None = None


class LearnerRun(ABC):
    """A learner's run searches within `search_budget`, and then finishes what it found.

    That budget ends `finishing_seconds` before the whole `budget` does. Ctrl-C can end the search
    anywhere, so a run keeps what it has found as it goes, and makes its tools on first use.
    """

    def __init__(
        self,
        cases: Cases,
        settings: Settings,
        seed: int,
        started: float,
        finishing_seconds: float = 0.0,
    ) -> None:
        self._given_cases = cases
        self.settings, self.rng = settings, np.random.default_rng(seed)
        self.budget = Budget.of(settings.max_time, settings.max_evaluations, started)
        self.search_budget = self.budget.portion()
        self.search_budget.reserve(finishing_seconds, settings.max_time)

    @cached_property
    def problem(self) -> TermProblem:
        return TermProblem.of(self._given_cases, self.settings, self.search_budget)

    @abstractmethod
    def search(self) -> StopReason:
        """Search, and say why that ended."""

    @abstractmethod
    def finish(self) -> tuple[tuple[sympy.Expr, ...], Program | None]:
        """The final formulas, and their program if there is one. It may be called twice."""

    def result(self) -> LearnerResult:
        return drive(self.search, self._conclude, self.budget)

    def _conclude(self, reason: StopReason) -> LearnerResult:
        formulas, program = self.finish()
        ranges = self._given_cases.ranges
        return LearnerResult(formulas, ranges, self.budget.evaluations, reason, program)
