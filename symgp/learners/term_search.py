"""The search for scores that are weighted sums of terms, as a configuration of the one loop."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import sympy

from symgp.algebra.language import Limits
from symgp.algebra.programs.program import Program
from symgp.engine.budget import Budget
from symgp.engine.loop import Algorithm, Population, evolve
from symgp.engine.mating import Variation, mate
from symgp.engine.runtime import collector_paused, one_blas_thread
from symgp.engine.stop_reason import StopReason
from symgp.fitting.fitter import load_kernels
from symgp.learners.cases import Cases
from symgp.learners.coefficients import pass_work
from symgp.learners.term_models import Judge, Model
from symgp.learners.term_moves import Moves
from symgp.learners.term_pools import Screen
from symgp.methods.settings import Settings
from symgp.operators.selection import Tournament
from symgp.search.exactness.rounding import roundings
from symgp.search.options import AutoOptions
from symgp.semantics.dataset import Dataset
from symgp.semantics.individual import Individual
from symgp.semantics.safe_language import SafeLanguage

INTERRUPTED = StopReason.INTERRUPTED
SETTLED = StopReason.NO_IMPROVEMENT
SEARCH_ROWS = 2000
# The rows that models are judged on, and how many may be tried in vain before going on.
_STAGES = ((SEARCH_ROWS, 700), (20_000, 120), (200_000, 15))
_MOST_COLUMNS = 400
_POPULATION, _MATINGS = 12, 4
# A gain in description length below this does not renew the search's patience.
_NEWS = 1.0
_LAST_FIT_WORK = 0.03
# A fit on new rows takes about as long as this many of its Newton steps are estimated to.
_PASSES_TO_CARRY = 20
_MOST_MOVE = 0.03


class Workshop:
    """What the searches of one fit share. Of very many columns, only the likeliest are used."""

    def __init__(self, cases: Cases, settings: Settings, seed: int, started: float) -> None:
        self.settings, self.rng = settings, np.random.default_rng(seed)
        self.budget = Budget.of(settings.max_time, settings.max_evaluations, started)
        self.budget.deadline += load_kernels()
        self.deadline = self.budget.deadline
        data = cases.data
        self.ranges = np.column_stack([data.columns.min(axis=1), data.columns.max(axis=1)])
        kept = _without_copies(cases, _likeliest_columns(cases.sample(SEARCH_ROWS), self.ranges))
        symbols = tuple(data.symbols[index] for index in kept)
        self.choices = int(np.count_nonzero(self.ranges[:, 1] > self.ranges[:, 0]))
        if len(kept) < len(data.symbols):
            cases = replace(cases, data=replace(data, symbols=symbols, columns=data.columns[kept]))
        self.cases = cases
        limits = settings.limits or Limits()
        self.language = SafeLanguage(
            symbols, settings.primitives, limits, self.ranges[kept], self.budget
        )  # type: ignore[arg-type]
        self._screen: Screen | None = None

    @property
    def options(self) -> AutoOptions:
        return self.settings.options or AutoOptions()

    def reserve(self, seconds: float) -> None:
        """End the search so long before `deadline`, but by no more than a tenth of `max_time`."""
        self.budget.deadline -= min(seconds, 0.1 * (self.settings.max_time or 0))

    def judge(self, cases: Cases, budget: Budget) -> Judge:
        return Judge(self.language, cases, budget, self.choices)

    def screen(self, judge: Judge) -> Screen:
        """On all of a few rows, or else on those that bear most on the judge's best model."""
        rows = len(judge.cases)
        if rows > SEARCH_ROWS + judge.cases.classes:
            pulls = np.abs(judge.state(judge.best)[1].pulls).sum(axis=0)
            chances = SEARCH_ROWS * (0.7 * pulls / (pulls.sum() + 1e-300) + 0.3 / rows)
            kept = np.flatnonzero(self.rng.random(rows) < chances)
            return Screen(judge, kept, 1 / np.minimum(chances[kept], 1), self.rng)
        if self._screen is None or not self._screen.is_on(judge.cases.data.columns):
            self._screen = Screen(judge, np.arange(rows), np.ones(rows), self.rng)
        return self._screen

    def search(self, cases: Cases, budget: Budget) -> tuple[Judge, str]:
        """The judge that holds the shortest model, and why the search stopped."""
        judge = self.judge(cases.sample(SEARCH_ROWS), budget)
        try:
            for rows, patience in _STAGES:
                if rows > SEARCH_ROWS:
                    timely = self._rows_within(math.inf, judge, cases)
                    judge = self._carried(judge, cases.sample(min(rows, timely)))
                is_last = len(cases) <= rows or rows == _STAGES[-1][0]
                waits = patience if self.options.stop_at_noise or not is_last else math.inf
                reason = self.evolve(judge, waits)
                if is_last or budget.exhausted():
                    break
            affordable = self._rows_within(_LAST_FIT_WORK, judge, cases)
            if affordable > 1.5 * len(judge.cases):
                judge = self._carried(judge, cases.sample(affordable))
        except KeyboardInterrupt:
            reason = INTERRUPTED
        return judge, reason

    def _rows_within(self, work: float, judge: Judge, cases: Cases) -> int:
        """How many the best model can be fitted to in the time left, at this `work` a step."""
        entries, seconds = len(judge.best.entries), self.budget.deadline - time.time()
        by_work = work / pass_work(cases, entries + 1)
        by_time = seconds / (_PASSES_TO_CARRY * pass_work(cases, entries + cases.outputs))
        return max(int(len(cases) * min(by_work, by_time, 1)), 1)

    def _carried(self, judge: Judge, cases: Cases) -> Judge:
        """A judge that has refitted the best model to these rows, if they are more."""
        if len(cases) <= len(judge.cases):
            return judge
        larger = self.judge(cases, judge.budget)
        larger.fit(judge.best.entries, replace(judge.best, length=math.inf))
        return larger

    def evolve(
        self, judge: Judge, patience: float, given: Sequence[sympy.Expr] | None = None
    ) -> str:
        """Improve on the judge's best model, until about `patience` others were tried in vain."""
        budget, options = judge.budget, self.options
        if reason := budget.exhausted():
            return reason
        screen = self.screen(judge)
        moves = Moves(judge, screen, self.rng, given)
        started = found_after = budget.evaluations
        record = math.inf

        def as_operator(move: Callable[[Model], object]) -> Callable[..., list[Model]]:
            def operator(parents: Sequence[Model], *_: object) -> list[Model]:
                before = budget.evaluations
                move(parents[0])
                if budget.evaluations == before and not budget.exhausted():
                    budget.count_evaluations(1, 1, repeat=True)
                    budget.work += 1e-5
                children, judge.fresh = judge.fresh, []
                return children

            return operator

        def founders(*_: object) -> list[Model]:
            start = judge.best
            return [start, *(as_operator(moves.begin)([start]) if options.linear_algebra else ())]

        def observe(_: Individual) -> StopReason | None:
            nonlocal record, found_after
            if judge.best.length < record - max(_NEWS, 0.002 * abs(judge.best.length)):
                record, found_after = judge.best.length, budget.evaluations
            idle = budget.evaluations - found_after
            return SETTLED if idle > patience + 0.5 * (found_after - started) else None

        variations = [
            Variation(as_operator(move), rate, (Tournament(2),))
            for move, rate in moves.with_rates()
        ]

        class Climbing(Algorithm):
            generations = None if options.evolution else 0

            def founders(self, rng: np.random.Generator) -> list[Model]:
                return founders()

            def breed(self, population: Population, rng: np.random.Generator) -> Iterator[Model]:
                return mate(variations, _MATINGS, population, None, rng)

            def score(self, m: Model) -> list[Individual]:
                return [Individual(m.formulas, m.length, len(m.entries), m)]

            def survive(self, population: Population, children: list[Individual]) -> Population:
                return _shortest_shapes(population, children)

        return evolve(Climbing(), budget, self.rng, observe)

    def rounded(
        self, formula: sympy.Expr, data: Dataset, precisions: np.ndarray, allowance: float
    ) -> sympy.Expr:
        """With short constants, and values that move by about `allowance` in chi-squared."""
        builder = self.language.builder
        node = builder.intern(formula)
        for shorter in roundings(node, data, precisions, allowance, _MOST_MOVE, builder):
            if self.language.is_safe(shorter):
                return shorter.expr
        return formula


class Learnt(NamedTuple):
    """Formulas, with the least and the greatest value of each column that they were fitted on."""

    formulas: tuple[sympy.Expr, ...]
    ranges: np.ndarray
    evaluations: int
    stop_reason: str
    program: Program | None = None


@contextmanager
def portion(whole: Budget, share: float) -> Iterator[Budget]:
    """A share of what is left of a budget, which is charged for it afterwards."""
    now = time.time()
    evaluations = float(np.ceil(share * (whole.max_evaluations - whole.evaluations)))
    work, seconds = whole.max_work - whole.work, whole.deadline - now
    part = Budget(evaluations, share * work, now + share * seconds)
    try:
        yield part
    finally:
        whole.absorb(part)


@contextmanager
def searching() -> Iterator[None]:
    """One thread, since more would make sums differ, and no floating-point warnings."""
    with one_blas_thread(), collector_paused(), np.errstate(all="ignore"):
        yield


def _shortest_shapes(old: Sequence[Individual], new: list[Individual]) -> list[Individual]:
    best: dict[Hashable, Individual] = {}
    for member in sorted([*old, *new], key=lambda member: member.error):
        best.setdefault(member.genotype.shape, member)
    return list(best.values())[:_POPULATION]


def _likeliest_columns(cases: Cases, ranges: np.ndarray) -> np.ndarray:
    """Those that vary. Of too many, those whose values or squares follow the target best."""
    kept = np.flatnonzero(ranges[:, 1] > ranges[:, 0])
    if len(kept) > _MOST_COLUMNS:
        targets = cases.standardised(cases.indicators if cases.classes else cases.data.target[None])
        probes = (targets[0] * cases.shares).T
        strengths = np.zeros(len(ranges))
        for block in np.array_split(kept, len(kept) // _MOST_COLUMNS):
            values = cases.standardised(cases.data.columns[block])[0]
            for shape in (values, cases.standardised(values**2)[0]):
                strengths[block] = np.maximum(strengths[block], ((shape @ probes) ** 2).max(axis=1))
        kept = np.sort(np.argsort(-strengths, kind="stable")[:_MOST_COLUMNS])
    return kept if len(kept) else np.arange(1)


def _without_copies(cases: Cases, kept: np.ndarray) -> np.ndarray:
    """Less those that are an earlier one in other units, over which a prior would spread a term."""
    sample = cases.first(SEARCH_ROWS)
    values = sample.standardised(sample.data.columns[kept])[0]
    alike = np.tril(np.abs((values * sample.shares) @ values.T) > 1 - 1e-12, -1)
    is_new = ~alike.any(axis=1)
    for index in np.flatnonzero(~is_new):  # Other rows may yet tell them apart.
        own, earlier = cases.standardised(cases.data.columns[kept[[index, alike[index].argmax()]]])[
            0
        ]
        is_new[index] = abs((own * earlier) @ cases.shares) < 1 - 1e-12
    return np.asarray(kept[is_new])
