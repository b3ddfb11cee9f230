"""The default search's best formula so far, and whether it is time to stop."""

from __future__ import annotations

import math
from dataclasses import replace

import sympy

from symgp.algebra.meter import Event
from symgp.engine.budget import Budget
from symgp.engine.state import AutoPlace
from symgp.engine.stop_reason import StopReason
from symgp.inference.appraisal import Appraiser, Candidate
from symgp.search import tuning
from symgp.search.diagnosis.computed import looks_computed
from symgp.search.finalists import Finalists
from symgp.search.residuals import ResidualSummary
from symgp.search.stopping import is_evident, patience
from symgp.search.task import Task
from symgp.semantics.poles import has_unsupported_pole


class Leader:
    """The leader takes in candidates for the finalists, and follows the `best` of them.

    The best has the shortest description on the appraiser's rows. `found_after` is the work that
    had been done at its last real gain.
    """

    def __init__(
        self, task: Task, budget: Budget, appraiser: Appraiser, finalists: Finalists
    ) -> None:
        self._task, self._budget = task, budget
        self._appraiser, self._finalists = appraiser, finalists
        self.best = Candidate((sympy.S.Zero,), math.inf, 1)
        self.found_after = budget.work
        self._summary = ResidualSummary(self.best, 1.0, appraiser.data.weights)
        self._computed = self.best, False

    def restore(self, place: AutoPlace) -> None:
        """Take in a saved place's finalists, which have been through `offer` before."""
        candidates = list(filter(None, map(self._appraiser.appraise, place.finalists)))
        for candidate in candidates:
            self._finalists.keep(candidate)
        pooled = list(filter(None, map(self._appraiser.appraise, place.pool)))
        for candidate in pooled:
            self._finalists.add_to_pool(candidate)
        trails = dict(zip((*place.finalists, *place.pool), place.trails, strict=False))
        for candidate in (*candidates, *pooled):
            candidate.trail = trails.get(candidate.genome, ())
        self.best = candidates[0] if candidates else self.best
        self.found_after = place.found_after
        if place.knows_standing:
            self.residuals()

    def offer(self, candidate: Candidate) -> None:
        """Keep a candidate that improves a front, unless it has a pole that the data lacks."""
        if candidate.trail and not candidate.trail[-1].evaluations:
            latest = replace(candidate.trail[-1], evaluations=self._budget.evaluations)
            candidate.trail = (*candidate.trail[:-1], latest)
        if not self._finalists.would_keep(candidate):
            self._finalists.add_to_pool(candidate)
            return
        # Past the deadline this is left to the conclusion, which checks only what it chooses.
        if candidate.needs_pole_check and not self._budget.is_late():
            data, intervals = self._appraiser.data, self._task.settings.intervals
            has_pole = has_unsupported_pole(candidate.genome, data, intervals)
            self._budget.count(Event.POLE_CHECK, candidate.size)
            if has_pole:
                return
        self._finalists.keep(candidate)
        gain = self.best.description_length - candidate.description_length
        if gain > 0:
            self.best = candidate
        if gain > tuning.REAL_GAIN:
            self.found_after = self._budget.work

    @property
    def has_examined_residuals(self) -> bool:
        return self._summary.best is self.best

    def residuals(self) -> ResidualSummary:
        """The summary of the best formula's residuals, which is made once for each formula."""
        if not self.has_examined_residuals and (fitted := self._appraiser.fitted(self.best.genome)):
            self._summary = ResidualSummary.of(self.best, fitted)
            self._budget.count(Event.RESIDUAL_TEST, values=fitted.data.columns.size)
        return self._summary

    def may_be_clean(self) -> bool:
        """Whether the data may be free of noise and have nearly all its digits, or be whole."""
        if self._is_typed():
            return False
        return (
            len(self._appraiser.data) < tuning.FEWEST_ROWS_TO_SEE_NOISE
            or self.best.error > tuning.WORST_ERROR_TO_SEE_NOISE
            or self.residuals().correlation > tuning.PURE_NOISE
            or self._looks_computed()
        )

    def _is_typed(self) -> bool:
        """Whether the target has too few digits to have come straight from a computation."""
        recording = self._task.precision.target
        digits = max(recording.digits or 0, recording.decimals or 0)
        return recording.single or 0 < digits < tuning.CLEAN_DIGITS

    def _looks_computed(self) -> bool:
        """Whether the target has all its digits, and the best formula leaves no usual noise."""
        best, target = self.best, self._appraiser.data.target
        if self._computed[0] is not best:
            is_measured = self._is_typed() or not (target % 1).any()
            fitted = None if is_measured else self._appraiser.fitted(best.genome)
            explains = best.error < tuning.WORST_ERROR_TO_SEE_NOISE
            self._computed = best, bool(fitted and looks_computed(fitted, best.noise, explains))
        return self._computed[1]

    def stop_reason(self, stop_at_noise: bool) -> StopReason | None:
        """Why the search need not go on, once its patience has run out."""
        best, idle = self.best, self._budget.work - self.found_after
        if best.error == math.inf:
            return None
        least = tuning.EVIDENT_PATIENCE if is_evident(best) else tuning.LEAST_PATIENCE
        if not best.fits_digits and (idle < least or not stop_at_noise):
            return None
        correlation = 0.0 if best.fits_digits else self.residuals().correlation
        rows, is_rounded = len(self._appraiser.data), self._task.precision.is_rounded
        allowed = patience(best, correlation, rows, is_rounded, self.found_after)
        if allowed is None or idle < allowed.work:
            return None
        is_mistaken = allowed.reason is StopReason.ONLY_NOISE_LEFT and self._looks_computed()
        return None if is_mistaken else allowed.reason
