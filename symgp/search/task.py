"""One search in progress: what every method reads, and where it leaves what it finds."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np
import sympy

from symgp.algebra.primitives import expand_definitions
from symgp.engine.budget import Budget
from symgp.engine.front import EXACT_ERROR, Front, undominated
from symgp.engine.loop import Method, Population, evolve
from symgp.engine.result import Progress, Result, Statistics
from symgp.engine.state import AutoPlace, LoopPlace, State
from symgp.inference.appraisal import Appraiser, Candidate
from symgp.inference.noise_models import Additive, noise_models
from symgp.inputs.precision import Precision
from symgp.methods.settings import Settings
from symgp.operators.context import Context
from symgp.search.prior.knowledge import Knowledge
from symgp.semantics.dataset import Dataset
from symgp.semantics.individual import Individual
from symgp.semantics.values import evaluate

EXACT_FIT = "an exact fit was found"
TARGET_MET = "the target loss was met"
INTERRUPTED = "it was interrupted"
_REPORT_SECONDS = 0.2
_WORST = 200
_MOST_STEPS = 300


class Task:
    """`data` is what the search may use; other rows are kept back to test the answer on.

    Its target has been divided by `unit`, where squares of the real one would overflow.
    """

    def __init__(
        self,
        data: Dataset,
        settings: Settings,
        budget: Budget,
        seed: int,
        on_progress: Callable[[Progress], None] | None = None,
        unit: float = 1.0,
    ) -> None:
        self.data = data if unit == 1 else data.with_target(data.target / unit)
        self.precision = Precision.of(self.data.with_extremes(10_000))
        self.unit = unit
        # An individual's error times the square of this is the loss in progress reports.
        self.error_unit = self.data.spread * unit
        self.settings = settings
        self.language = settings.language(data)
        self.knowledge = Knowledge(settings.prior, data, settings.intervals)
        builder = self.language.builder
        self.guesses = [
            builder.scale(1 / unit, builder.intern(guess)).expr
            for guess in self.knowledge.guesses(self.language)
        ]
        # Where the search last stood between steps, and whom to tell when that changes.
        self.state: State | None = None
        self.on_mark: Callable[[], None] = lambda: None
        self._earlier: tuple[Progress, ...] = ()
        self.budget = budget
        self.rng = np.random.default_rng(seed)
        self.front = Front()
        self.steps: list[Progress] = []
        # A method with definitions gives the `Program` behind an expression on the front.
        self.program_of: Callable[[sympy.Expr], Any] = lambda _: None
        self._shortest: dict[int, Candidate] = {}
        self._started = time.time()
        self._on_progress = on_progress
        self._reported = -math.inf

    def observe(self, individual: Individual) -> str | None:
        """Take in a scored individual, and call a halt if it is exact."""
        self.front.offer(individual)
        best = self.front.best
        if best is individual or (self._on_progress is not None and best is not None):
            self.report(best.expressions[0], best.error)
        return EXACT_FIT if individual.error < EXACT_ERROR else None

    def evolve(
        self, method: Method, context: Context, observe: Callable[[Individual], str | None]
    ) -> str:
        """Run the loop for all of the budget, from the last state if there is one."""
        place, resumed, generations = self.state and self.state.place, [], count()
        survive = method.survive
        if isinstance(place, LoopPlace):
            for genome in place.front:
                observe(*method.score(genome, context, Budget()))
            resumed = [m for g in place.population for m in method.score(g, context, Budget())]
            context.take_work()
            self.restore()
            generations = count(place.generation)
            left = (
                None
                if method.generations is None
                else max(method.generations - place.generation, 0)
            )
            method = replace(method, founders=lambda *_: (), generations=left)

        def survive_and_mark(population: Population, children: list[Individual]) -> Population:
            population = survive(population, children) if population or not resumed else resumed
            genomes = (
                tuple(m.genome for m in group) for group in (population, self.front.members())
            )
            if context.basis is None:
                self.mark(LoopPlace(next(generations), *genomes))
            else:  # Weighted sums mean nothing without their basis, so they have no state.
                self.on_mark()
            return population

        method = replace(method, survive=survive_and_mark)
        return evolve(method, context, self.budget, self.rng, observe)

    def mark(self, place: LoopPlace | AutoPlace) -> None:
        self.state = State(self.budget.spent(), dict(self.rng.bit_generator.state), place)
        self.on_mark()

    def go_on_from(self, earlier: Result) -> None:
        """Take an earlier search's state. Without one, this search repeats it from the start."""
        if (state := earlier.state) is not None:
            self.state = state
            self._earlier = tuple(
                s for s in earlier.history if s.evaluations <= state.spent.evaluations
            )
            self._started -= earlier.statistics.seconds
            self.restore()

    def restore(self) -> None:
        """Undo what rebuilding the last state has spent."""
        assert self.state is not None
        self.budget.rewind(self.state.spent)
        self.rng.bit_generator.state = self.state.generator
        self.steps = []

    def plain_loss(self) -> Additive | None:
        """For a method that scores formulas as they are: its loss, or None for the squared error.

        This sets the unit of the task's errors.
        """
        loss = noise_models(self.data, self.settings.loss)[0]
        is_squared = type(loss) is Additive
        self.error_unit = self.data.spread if is_squared else 1.0
        return None if is_squared else loss

    def error_for(self, loss: float) -> float:
        return loss / self.error_unit / self.error_unit

    def observer(self, target_loss: float) -> Callable[[Individual], str | None]:
        """For such a method: `observe`, which also calls a halt at a target loss."""
        is_squared, target_error = self.plain_loss() is None, self.error_for(target_loss)

        def observe(individual: Individual) -> str | None:
            if (reason := self.observe(individual)) and is_squared:
                return reason
            return TARGET_MET if individual.error <= target_error else None

        return observe

    def forget(self) -> None:
        self.front, self._shortest = Front(), {}

    def would_keep(self, candidate: Candidate) -> bool:
        """Whether nothing as small has as low an error, or else as short a description."""
        rivals = [c for size, c in self._shortest.items() if size <= candidate.size]
        is_shorter = all(candidate.description_length < c.description_length - 1e-3 for c in rivals)
        smaller = (member for member in self.front.members() if member.size <= candidate.size)
        return is_shorter or all(candidate.error < 0.9999 * member.error for member in smaller)

    def keep(self, candidate: Candidate) -> None:
        self.front.offer(candidate)
        holder = self._shortest.setdefault(candidate.size, candidate)
        if candidate.description_length < holder.description_length:
            self._shortest[candidate.size] = candidate

    def finalists(self) -> list[sympy.Expr]:
        """The fronts of size against description length and against error, the best first."""
        shortest = undominated(self._shortest.values(), lambda c: (c.size, c.description_length))
        members = (*reversed(shortest), *reversed(self.front.members()))
        return list(dict.fromkeys(member.expressions[0] for member in members))

    def appraiser(self, data: Dataset) -> Appraiser:
        return Appraiser(self.language, data, self.precision, self.settings.loss)

    def missed_rows(self, expr: sympy.Expr, data: Dataset, sample: Dataset) -> Dataset | None:
        """The rows where a formula that is exact on a sample does worst, if it fails there."""
        if len(data) <= len(sample):
            return None
        misses = np.abs(evaluate(expr, data.names, data.columns) - data.target)
        worst = data.rows(np.argpartition(np.nan_to_num(misses, nan=math.inf), -_WORST)[-_WORST:])
        judged = self.appraiser(worst.joined(sample)).appraise(expr)
        return None if judged is not None and judged.fits_digits else worst

    def in_units(self, expr: sympy.Expr) -> sympy.Expr:
        builder = self.language.builder
        return builder.scale(self.unit, builder.intern(expr)).expr

    def statistics(self) -> Statistics:
        budget, seconds = self.budget, time.time() - self._started
        scored = max(budget.evaluations, 1)
        return Statistics(
            budget.evaluations, seconds, budget.nodes / scored, budget.repeats / scored
        )

    def report(self, expr: sympy.Expr, error: float) -> None:
        """Note the best so far, for the history and for whoever watches."""
        now = time.time()
        step = Progress(self.budget.evaluations, now - self._started, expr, error)
        if error < math.inf and (not self.steps or self.steps[-1].loss != error):
            if len(self.steps) >= _MOST_STEPS:
                del self.steps[1::2]
            self.steps.append(step)
        if self._on_progress is not None and now - self._reported >= _REPORT_SECONDS:
            self._reported = now
            self._on_progress(self._shown(step))

    def history(self) -> tuple[Progress, ...]:
        return (
            *self._earlier[:: 1 + len(self._earlier) // _MOST_STEPS],
            *map(self._shown, self.steps),
        )

    def _shown(self, step: Progress) -> Progress:
        expr = self.in_units(step.expression)
        loss = step.loss * self.error_unit * self.error_unit
        return replace(step, expression=expand_definitions(expr), loss=loss)
