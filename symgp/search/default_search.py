"""The default search: analyse, solve by linear algebra, and evolve what remains."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from functools import partial

import numpy as np
import sympy

from symgp.engine.state import AutoPlace
from symgp.engine.workers import Islands
from symgp.inference.appraisal import Candidate
from symgp.search.episode import Episode
from symgp.search.linear_stage import DirectSolver
from symgp.search.options import AutoOptions
from symgp.search.prior.knowledge import starting_problems
from symgp.search.promotion import Promoter
from symgp.search.schedule import Itinerary, Standing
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

Steps = Generator[list[Candidate], None, None]


def run_auto(task: Task) -> str:
    """Search on a sample. If an exact fit there fails on other rows, add those and go again."""
    place = task.state and task.state.place
    place = place if isinstance(place, AutoPlace) else None
    missed = place.missed if place else ()
    while True:
        search = _Search(task, missed)
        reason, place = search.run(place), None
        if len(missed) == _ATTEMPTS - 1 or task.budget.exhausted() or not search.best.fits_digits:
            return reason
        if (worst := task.missed_rows(search.best.genome, task.data, search.data)) is None:
            return reason
        missed = (*missed, worst)


class _Search:
    def __init__(self, task: Task, missed: tuple[Dataset, ...]) -> None:
        self._task, self._budget, self._missed = task, task.budget, missed
        self._options: AutoOptions = task.settings.options or AutoOptions()
        self.data = task.data.with_extremes(_SEARCH_ROWS)
        for rows in missed:
            self.data = rows.joined(self.data)
        self._promoter = Promoter(task.appraiser(self.data), task.budget.deadline)
        self.best = Candidate((sympy.S.Zero,), math.inf, 1)
        self._found_after = task.budget.work
        self._last = Standing(self.best, 1.0, self.data.weights)
        self._whole, self._dimensionless = starting_problems(task.knowledge, self.data)
        self._reduced: list[Reformulation] = []
        evolved, dimensionless = self._whole, self._dimensionless
        if (shape := task.knowledge.shape) is not None and shape.parity:
            evolved, dimensionless = starting_problems(task.knowledge, shape.mirrored(self.data))
        self._itinerary = Itinerary(task, self.data, evolved, self._reduced, dimensionless)
        self._direct = DirectSolver(task.language, self._budget, task.rng)
        self._islands = Islands(task.settings, self._budget)
        self._solves = self._options.linear_algebra and len(self.data) >= 4

    def run(self, place: AutoPlace | None) -> str:
        if place is not None:
            self._restore(place)
        else:
            # What an earlier attempt found was judged on other rows.
            earlier = list(map(self._promoter.appraiser.appraise, self._task.finalists()))
            self._task.forget()
            for candidate in filter(None, earlier):
                self._take(candidate)
        for number, (stage, until) in enumerate(self._stages()):
            if place is not None and number < place.stage:
                continue
            while until is None or (self._options.evolution and self._budget.work < until):
                self._task.mark(self._place(number))
                with closing(stage()) as steps:
                    for candidates in steps:
                        for candidate in candidates:
                            self._take(candidate)
                        self._task.report(self.best.genome, self.best.error)
                        if reason := self._settled() or self._budget.exhausted():
                            return reason
                if until is None:
                    break
        return "the linear algebra was done"

    def _stages(self) -> Iterator[tuple[Callable[[], Steps], float | None]]:
        """The cheapest ways first. Each runs once, or again until so much work has been done.

        The search may stop after any step, and may resume before any stage.
        """
        for stage in (self._at_a_glance, self._in_depth, self._first_round, self._further):
            yield stage, None
        for capacity in _EXHAUSTIVE_BANKS:
            yield partial(self._exhaustively, capacity), None
            yield self._round, _WORK_BEFORE_LARGE_BANK
        yield self._round, math.inf

    def _place(self, stage: int) -> AutoPlace:
        finalists = (
            (self.best.genome, *self._task.finalists()) if self.best.error < math.inf else ()
        )
        return AutoPlace(
            stage,
            self._itinerary.count,
            self._missed,
            tuple(problem.changes[len(self._whole.changes) :] for problem in self._reduced),
            finalists,
            self._found_after,
            self._last.best is self.best,
        )

    def _restore(self, place: AutoPlace) -> None:
        appraised = {e: self._promoter.appraiser.appraise(e) for e in place.finalists}
        for candidate in filter(None, appraised.values()):
            self._task.keep(candidate)
        self.best = next(filter(None, appraised.values()), self.best)
        for changes in place.reduced:
            problem = self._whole
            for change in changes:
                problem = problem.with_variables(*change) or problem
            self._reduced.append(problem)
        self._itinerary.count, self._found_after = place.episodes, place.found_after
        if place.knows_standing:
            self._last = self._standing
        self._task.restore()

    @property
    def _smallest(self) -> Reformulation:
        return [self._whole, *self._reduced][-1]

    @property
    def _hints(self) -> list[Reformulation]:
        """The forms of the problem that are most likely to be easy."""
        return list(dict.fromkeys([*self._dimensionless[:1], self._smallest]))

    def _at_a_glance(self) -> Steps:
        guesses = self._task.guesses
        products = (
            p.restore(sympy.S.One, self._task.language.builder) for p in self._dimensionless
        )
        yield from self._promoted([*guesses, *(node.expr for node in products), sympy.S.One])
        for problem in dict.fromkeys(
            [self._whole, *self._dimensionless[:2]] if self._solves else ()
        ):
            yield from self._promoted(self._direct.at_a_glance(problem))
        for problem in reductions(self._whole, self._may_spend) if self._options.symmetries else ():
            self._reduced.append(problem)
            if self._solves:
                yield from self._promoted(self._direct.at_a_glance(problem))

    def _in_depth(self) -> Steps:
        for problem in self._hints if self._solves else ():
            yield from self._promoted(self._direct.in_depth(problem))

    def _first_round(self) -> Steps:
        if self._options.evolution:
            yield from self._round(1)

    def _further(self) -> Steps:
        if self._solves and self._may_be_clean():
            for problem in self._hints:
                yield from self._promoted(self._direct.with_one_function(problem))
        if self._solves and (self._standing.is_noisy or not self._may_be_clean()):
            for problem in dict.fromkeys([*self._dimensionless[:2], self._smallest, self._whole]):
                solutions = self._direct.through_noise(problem, self._standing.weights)
                yield from self._promoted(solutions, 2)

    def _exhaustively(self, capacity: int) -> Steps:
        whole = self._whole
        if self._options.symmetries and (smaller := self._reduced_further(whole, self._smallest)):
            self._reduced.append(smaller)
            if self._solves:
                yield from self._promoted(self._direct.in_depth(smaller))
        if self._solves and self._may_be_clean():
            for problem in dict.fromkeys([*self._hints, whole]):
                peel = problem in self._hints and capacity == _EXHAUSTIVE_BANKS[0]
                yield from self._promoted(self._direct.exhaustively(problem, capacity, peel))

    def _reduced_further(
        self, whole: Reformulation, smallest: Reformulation
    ) -> Reformulation | None:
        """A problem with fewer variables still, read from the slopes of the best formula so far."""
        guide = self._promoter.appraiser.fitted(self.best.genome)
        if whole.inverse or guide is None or self.best.error > 0.05 or len(smallest.variables) < 2:
            return None
        *_, last = whole, *reductions(whole, self._may_spend, guide)
        return last if len(last.variables) < len(smallest.variables) else None

    def _may_be_clean(self) -> bool:
        """Exact relations can only be seen in data that has nearly all its digits, or is whole."""
        recording = self._task.precision.target
        digits = max(recording.digits or 0, recording.decimals or 0)
        if recording.single or 0 < digits < 13:
            return False
        return len(self.data) < 200 or self.best.error > 0.3 or self._standing.correlation > 0.1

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

    def _round(self, size: int | None = None) -> Steps:
        itinerary, islands = self._itinerary, self._islands
        size = size or islands.round_size()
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
            if has_unsupported_pole(candidate.genome, self.data, task.settings.intervals):
                return
        task.keep(candidate)
        gain = best.description_length - candidate.description_length
        if gain > 0:
            self.best = candidate
        if gain > _NEWS:
            self._found_after = self._budget.work

    @property
    def _standing(self) -> Standing:
        best, data = self.best, self.data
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
        if self.best.error == math.inf:
            return None
        idle = self._budget.work - self._found_after
        if not self.best.fits_digits and (idle < 1.0 or not self._options.stop_at_noise):
            return None
        correlation = 0.0 if self.best.fits_digits else self._standing.correlation
        is_rounded = self._task.precision.is_rounded
        wait, reason = patience(
            self.best, correlation, len(self.data), is_rounded, self._found_after
        )
        return reason if idle >= wait else None
