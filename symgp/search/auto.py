"""The default search: analyse, solve by linear algebra, and evolve what remains."""

from __future__ import annotations

import math
import time
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing

import numpy as np
import sympy

from symgp.search.appraisal import Candidate
from symgp.search.direct import DirectSolver
from symgp.search.episode import Episode
from symgp.search.islands import Islands
from symgp.search.itinerary import Itinerary, Standing
from symgp.search.options import AutoOptions
from symgp.search.promotion import Promoter
from symgp.search.stopping import neighbour_correlation, patience
from symgp.search.task import Task
from symgp.semantics.dataset import Dataset
from symgp.semantics.poles import has_unsupported_pole
from symgp.taylor.reformulation import Reformulation
from symgp.taylor.symmetry import reductions

_SEARCH_ROWS = 10_000
_ATTEMPTS = 3
_EXHAUSTIVE_BANKS = (10_000, 70_000)
_WORK_BEFORE_LARGE_BANK = 1.5
# A gain in description length below this is luck, and does not renew the search's patience.
_NEWS = 4.0


def run_auto(task: Task) -> str:
    """Search on a sample. If an exact fit there fails on other rows, add those and go again."""
    sample = task.data.with_extremes(_SEARCH_ROWS)
    for attempts_left in reversed(range(_ATTEMPTS)):
        search = _Search(task, sample)
        reason = search.run()
        if not attempts_left or task.budget.exhausted() or not search.best.fits_digits:
            break
        if (missed := task.missed_rows(search.best.genome, task.data, sample)) is None:
            break
        sample = missed.joined(sample)
    return reason


class _Search:
    def __init__(self, task: Task, sample: Dataset) -> None:
        self._task, self._budget = task, task.budget
        self._options: AutoOptions = task.settings.options or AutoOptions()
        self._data = sample
        self._promoter = Promoter(task.appraiser(self._data), task.budget.deadline)
        self.best = Candidate((sympy.S.Zero,), math.inf, 1)
        self._found_after = task.budget.work
        self._last = Standing(self.best, 1.0, self._data.weights)

    def run(self) -> str:
        # What an earlier attempt found was judged on other rows.
        earlier = list(map(self._promoter.appraiser.appraise, self._task.finalists()))
        self._task.forget()
        for candidate in filter(None, earlier):
            self._take(candidate)
        with closing(self._stages()) as stages:
            for candidates in stages:
                for candidate in candidates:
                    self._take(candidate)
                self._task.report(self.best.genome, self.best.error)
                if reason := self._settled() or self._budget.exhausted():
                    return reason
        return "the linear algebra was done"

    def _stages(self) -> Generator[list[Candidate], None, None]:
        """The cheapest ways first. The search may stop after any step."""
        task, options = self._task, self._options
        whole, reduced = Reformulation.identity(self._data), []
        direct = DirectSolver(task.language, self._budget, task.rng)
        islands = Islands(task.settings, self._budget)
        solves = options.linear_algebra and len(self._data) >= 4
        yield from self._promoted([sympy.S.One])
        if solves:
            yield from self._promoted(direct.at_a_glance(whole))
        for problem in reductions(whole, self._may_spend) if options.symmetries else ():
            reduced.append(problem)
            if solves:
                yield from self._promoted(direct.at_a_glance(problem))
        smallest = [whole, *reduced][-1]
        if solves:
            yield from self._promoted(direct.in_depth(smallest))
        itinerary = Itinerary(task, whole, reduced)
        if options.evolution:
            yield from self._round(itinerary, islands, 1)
        if solves and self._may_be_clean():
            yield from self._promoted(direct.with_one_function(smallest))
        if solves and (self._standing.is_noisy or not self._may_be_clean()):
            for problem in dict.fromkeys([smallest, whole]):
                yield from self._promoted(direct.through_noise(problem, self._standing.weights), 2)
        for capacity in _EXHAUSTIVE_BANKS:
            if options.symmetries and (smaller := self._reduced_further(whole, smallest)):
                reduced.append(smallest := smaller)
                if solves:
                    yield from self._promoted(direct.in_depth(smallest))
            if solves and self._may_be_clean():
                for problem in dict.fromkeys([smallest, whole]):
                    peel = problem is smallest and capacity == _EXHAUSTIVE_BANKS[0]
                    yield from self._promoted(direct.exhaustively(problem, capacity, peel))
            while options.evolution and self._budget.work < _WORK_BEFORE_LARGE_BANK:
                yield from self._round(itinerary, islands, islands.round_size())
        while options.evolution:
            yield from self._round(itinerary, islands, islands.round_size())

    def _reduced_further(
        self, whole: Reformulation, smallest: Reformulation
    ) -> Reformulation | None:
        """A problem with fewer variables still, read from the slopes of the best formula so far."""
        guide = self._promoter.appraiser.fitted(self.best.genome)
        if guide is None or self.best.error > 0.05 or len(smallest.variables) < 2:
            return None
        *_, last = whole, *reductions(whole, self._may_spend, guide)
        return last if len(last.variables) < len(smallest.variables) else None

    def _may_be_clean(self) -> bool:
        """Exact relations can only be seen in data that has nearly all its digits, or is whole."""
        recording = self._task.precision.target
        digits = max(recording.digits or 0, recording.decimals or 0)
        if recording.single or 0 < digits < 13:
            return False
        return len(self._data) < 200 or self.best.error > 0.3 or self._standing.correlation > 0.1

    def _may_spend(self, work: float) -> bool:
        self._budget.work += work
        return self._budget.exhausted() is None

    def _promoted(
        self, formulas: Iterable[sympy.Expr], slack: float = math.inf
    ) -> Iterator[list[Candidate]]:
        language = self._task.language
        for formula in formulas:
            before = self._promoter.work
            candidate = self._promoter.promote(formula, slack * (self.best.error + 1e-20))
            self._budget.charge(candidate.size if candidate else 1, self._promoter.work - before)
            candidates = [candidate] if candidate else []
            if candidate and slack < math.inf and language.allows(language.builder.intern(formula)):
                # Fitting may have added constants; the front should have the plain form too.
                candidates += filter(None, [self._promoter.appraiser.appraise(formula)])
            yield candidates
        yield []

    def _round(
        self, itinerary: Itinerary, islands: Islands, size: int
    ) -> Iterator[list[Candidate]]:
        left = self._budget.max_evaluations - self._budget.evaluations
        episodes: list[Episode] = []
        while len(episodes) < size and left > 0:
            episodes.append(itinerary.next(self._standing, left))
            left -= episodes[-1].budget.max_evaluations
        with closing(islands.run(episodes)) as outcomes:
            for candidates, spent in outcomes:
                self._budget.absorb(spent)
                yield candidates
        builder = self._task.language.builder
        builder.keep_only(self._task.finalists())

    def _take(self, candidate: Candidate) -> None:
        task, best = self._task, self.best
        if not task.would_keep(candidate):
            return
        # Past the deadline this is left to the conclusion, which checks only what it chooses.
        if candidate.needs_pole_check and time.time() < self._budget.deadline:
            self._budget.work += 1e-3
            if has_unsupported_pole(candidate.genome, self._data, task.settings.intervals):
                return
        task.keep(candidate)
        gain = best.description_length - candidate.description_length
        if gain > 0:
            self.best = candidate
        if gain > _NEWS:
            self._found_after = self._budget.work

    @property
    def _standing(self) -> Standing:
        best, data = self.best, self._data
        fitted = None if self._last.best is best else self._promoter.appraiser.fitted(best.genome)
        if fitted is not None:
            with np.errstate(all="ignore"):
                weights = best.noise.working(data, fitted).weights
                residuals = fitted.residuals * np.sqrt(weights)
                correlation = neighbour_correlation(data, residuals, sorted(fitted.gradient))
            self._last = Standing(best, correlation, weights)
            self._budget.work += 3e-3
        return self._last

    def _settled(self) -> str | None:
        idle = self._budget.work - self._found_after
        if not self.best.fits_digits and (idle < 1.0 or not self._options.stop_at_noise):
            return None
        correlation = 0.0 if self.best.fits_digits else self._standing.correlation
        is_rounded = self._task.precision.is_rounded
        wait, reason = patience(
            self.best, correlation, len(self._data), is_rounded, self._found_after
        )
        return reason if idle >= wait else None
