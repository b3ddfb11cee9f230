"""What every search for the formula of one target has in common."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import ClassVar, TypeVar

import numpy as np
import sympy

from symgp.algebra.programs.program import Program
from symgp.engine.budget import Budget
from symgp.engine.checkpoints import Mark
from symgp.engine.history import History
from symgp.engine.result import Progress, loss_unit_for
from symgp.engine.state import Place
from symgp.engine.stop_reason import StopReason
from symgp.search.finalists import Finalists
from symgp.search.specification import Specification
from symgp.search.task import Task

Given = TypeVar("Given", bound=Specification)


class FormulaSearch(ABC):
    """A formula search spends a budget on a task, and gathers `finalists` and a `history`.

    Each value of the estimator's `method` is a subclass. What it finds is in `finalists` at every
    moment, so that it can be interrupted. If it `fits_constants`, the conclusion refits them, makes
    them exact and chooses by description length; otherwise formulas stay as they are.
    """

    fits_constants: ClassVar[bool] = True

    def __init__(
        self,
        task: Task,
        budget: Budget,
        rng: np.random.Generator,
        on_progress: Callable[[Progress], None] | None = None,
    ) -> None:
        self.task, self.budget, self.rng = task, budget, rng
        self.finalists = Finalists()
        unit = task.data.spread * task.unit if self.fits_constants else task.plain_error_unit
        unit /= loss_unit_for(unit)
        self.history = History(budget, partial(task.shown, error_unit=unit), on_progress)

    @classmethod
    def with_defaults(cls, settings: Given) -> Given:
        """The settings, with any defaults of this method's own filled in."""
        return settings

    @abstractmethod
    def run(self, mark: Mark) -> StopReason:
        """Search until there is a reason to stop, and call `mark` between steps."""

    def restore(self, place: Place) -> None:
        """Rebuild what was known at a place that `run` marked, so that it goes on from there.

        The budget and the random generator are put back afterwards.
        """
        raise ValueError("the saved state belongs to another method")

    def program_of(self, expr: sympy.Expr) -> Program | None:
        """A finalist with its named definitions, if the method has such."""
        return None
