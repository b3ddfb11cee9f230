"""A whole regression on one target, from checked data to a result."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import sympy

from symgp.engine.budget import Budget
from symgp.engine.checkpoints import Checkpoints
from symgp.engine.driver import drive
from symgp.engine.history import History
from symgp.engine.result import Progress, Result
from symgp.engine.stop_reason import StopReason
from symgp.methods.registry import METHODS
from symgp.methods.settings import Settings
from symgp.search import tuning
from symgp.search.conclusion import Conclusion
from symgp.search.formula_search import FormulaSearch
from symgp.search.prior.knowledge import with_constants
from symgp.search.prior.own_formula import OwnFormulaFit
from symgp.search.prior.template_search import TemplateSearch
from symgp.search.task import Task
from symgp.semantics.dataset import Dataset


@dataclass(frozen=True)
class Continuity:
    """Continuity links a search to an `earlier` result on the same data, and to later ones.

    `starts` are formulas from other data, of which those still allowed serve as guesses. With
    `renews_work`, the default amount of work is done once more. `on_checkpoint` is given the result
    so far between steps, about `every` seconds.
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
    budget = Budget.of(settings.max_time, settings.max_evaluations, started)
    rng = np.random.default_rng(seed)
    data = with_constants(data, settings.prior)
    knowledge = settings.check_against(data)
    template = knowledge.template
    if template is not None and not template.holes:
        fit = OwnFormulaFit(Task(data, settings, knowledge), template, budget, rng)
        return drive(fit.run, fit.result, budget)
    method = METHODS[settings.method].search_class if template is None else TemplateSearch
    task = Task(
        data,
        method.with_defaults(settings),
        knowledge,
        budget,
        holds_out=True,
        may_rescale=method.fits_constants,
        starts=continuity.starts,
    )
    regression = _CheckpointedSearch(method(task, budget, rng, on_progress), continuity)
    kept_back = min(tuning.RIVALS_SHARE * (settings.max_time or 0), tuning.RIVALS_SECONDS)
    budget.reserve(kept_back, settings.max_time)

    def conclude(reason: StopReason) -> Result:
        budget.postpone(kept_back)
        return regression.result(reason)

    return drive(regression.run, conclude, budget)


def unstarted(data: Dataset, settings: Settings) -> Result:
    """The mean, as the result of a search that has not begun."""
    data, budget = with_constants(data, settings.prior), Budget()
    task = Task(data, settings, settings.check_against(data))
    history = History(budget, lambda expr, error: (expr, error))
    return Conclusion(task, budget, polish=False).result((), history, StopReason.UNFINISHED)


class _CheckpointedSearch:
    """This is a formula search together with its checkpoints and its conclusion."""

    def __init__(self, method: FormulaSearch, continuity: Continuity) -> None:
        self._method, self._continuity = method, continuity
        self._checkpoints = Checkpoints(method.budget, method.rng, continuity.every)
        self._is_restored = continuity.earlier is None or continuity.earlier.state is None

    def run(self) -> StopReason:
        method, earlier = self._method, self._continuity.earlier
        # Without a state, the search repeats the earlier one from its seed.
        if earlier is not None and earlier.state is not None:
            method.restore(earlier.state.place)
            self._checkpoints.rewind(earlier.state)  # Afterwards, so that rebuilding costs nothing.
            method.history.continue_from(earlier)
            if self._continuity.renews_work:
                method.budget.renew_work()
            self._is_restored = True
        save = None if self._continuity.on_checkpoint is None else self._save
        return method.run(lambda place: self._checkpoints.mark(place, save))

    def _save(self) -> None:
        assert self._continuity.on_checkpoint is not None
        spent = self._method.budget.spent()
        self._continuity.on_checkpoint(self.result(StopReason.UNFINISHED))
        self._method.budget.rewind(spent)  # Or checkpoints would change the search.

    def result(self, reason: StopReason) -> Result:
        method, earlier = self._method, self._continuity.earlier
        # The earlier result stands until the search is past the step in which that stopped.
        if earlier is not None and (
            not self._is_restored or method.budget.evaluations < earlier.statistics.evaluations
        ):
            return replace(earlier, stop_reason=reason)
        conclusion = Conclusion(method.task, method.budget, polish=method.fits_constants)
        finalists, pool = method.finalists.formulas(), method.finalists.pool()
        history, trails = method.history, method.finalists.trails()
        result = conclusion.result(finalists, history, reason, method.program_of, pool, trails)
        return replace(result, state=self._checkpoints.state)
