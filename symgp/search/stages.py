"""The default search's stages: its ways of proposing candidates, the cheapest first."""

from __future__ import annotations

import math
from collections.abc import Callable, Generator, Iterable
from copy import copy
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import sympy

from symgp.engine.budget import Budget
from symgp.engine.state import AutoPlace, PlannedJob
from symgp.engine.workers import Job, Workers, run_here
from symgp.inference.appraisal import Appraiser, Candidate
from symgp.search import tuning
from symgp.search.finalists import Finalists
from symgp.search.large.one_argument import problems_of_one_argument
from symgp.search.large.proposals import LargeStage
from symgp.search.large_attempt import LargeAttempt
from symgp.search.leader import Leader
from symgp.search.linear_stage import LinearStage
from symgp.search.look_ahead import LookAhead, Outcome
from symgp.search.options import AutoOptions
from symgp.search.prior.knowledge import absolute_problems, starting_problems
from symgp.search.promotion import Promoter
from symgp.search.residuals import ResidualSummary
from symgp.search.schedule import Schedule
from symgp.search.shape_stage import ShapeStage
from symgp.search.task import Task
from symgp.semantics.derivation import Advance, Hint, Lead, Proposer, leads, unknown_part
from symgp.semantics.fitted import Fitted
from symgp.semantics.tolerance import NEARLY_EXACT_ERROR
from symgp.taylor.reformulation import Change, Reformulation
from symgp.taylor.symmetry import reductions

# A stage yields the candidates of each small step, and the search may stop after any of them.
Steps = Generator[list[Candidate], None, None]


class Stage(NamedTuple):
    """A stage is run once; or with `until_work`, for as long as the search has done less work."""

    steps: Callable[[], Steps]
    until_work: float | None = None


class Stages:
    """The stages of one attempt on one sample of the rows, with the forms of the problem so far.

    They read the `leader` to decide what is worth trying. Given a saved `place`, they take up its
    reductions, episodes and plans. Formulas are sought without the rows in `is_suspect`.
    """

    def __init__(
        self,
        task: Task,
        budget: Budget,
        workers: Workers[Outcome],
        rng: np.random.Generator,
        appraiser: Appraiser,
        leader: Leader,
        finalists: Finalists,
        place: AutoPlace | None,
        is_suspect: np.ndarray,
    ) -> None:
        self._task, self._budget, self._leader, self._finalists = task, budget, leader, finalists
        self._options: AutoOptions = task.settings.options or AutoOptions()
        self._appraiser, self._is_suspect, self._rng = appraiser, is_suspect, rng
        data = appraiser.data.rows(~is_suspect) if is_suspect.any() else appraiser.data
        self._promoter = Promoter(appraiser, budget)
        self._linear = LinearStage(task.language, budget, rng)
        self._solves = self._options.linear_algebra and len(data) >= tuning.FEWEST_ROWS_TO_SOLVE
        self._whole, self._dimensionless = starting_problems(task.knowledge, data)
        self._absolute = absolute_problems(task.knowledge, data)
        self._reduced = [self._replayed(changes) for changes in place.reduced] if place else []
        evolved = self._whole, self._dimensionless
        if (shape := task.knowledge.shape) is not None and shape.parity:
            evolved = starting_problems(task.knowledge, shape.mirrored(data))
        if evolved[1] and self._absolute:
            # An episode cannot shift a temperature within a dimensionless group.
            evolved = evolved[0], [evolved[1][0], *self._absolute, *evolved[1][1:]]
        episodes, plans = (place.episodes, place.planned) if place else (0, ())
        self._evolved = evolved
        self.schedule = Schedule(task, appraiser.data, *evolved, rng, episodes)
        self.ahead = LookAhead(budget, workers, rng, self._job_for, plans)

    def in_order(self) -> list[Stage]:
        """A checkpoint names a stage by its position in this list."""
        small, large = (partial(self._all_pairs, size) for size in tuning.EXHAUSTIVE_BANKS)
        return [
            Stage(self._first_look),
            Stage(self._outer_functions),
            Stage(self._shapes_alone),
            Stage(self._first_episode),
            Stage(self._clean_or_noisy),
            Stage(partial(self._shapes_around, is_late=False)),
            Stage(small),
            Stage(self._wide_and_wavy),
            Stage(partial(self._first_assembly, is_late=False)),
            Stage(self._episodes, tuning.WORK_BEFORE_LARGEST_BANK),
            Stage(partial(self._first_assembly, is_late=True)),
            Stage(large),
            Stage(partial(self._shapes_around, is_late=True)),
            Stage(self._episodes, math.inf),
        ]

    def reductions_so_far(self) -> tuple[tuple[Change, ...], ...]:
        """The changes of variables that lead from the whole problem to each smaller one."""
        return tuple(problem.changes[len(self._whole.changes) :] for problem in self._reduced)

    def _replayed(self, changes: Iterable[Change]) -> Reformulation:
        problem = self._whole
        for change in changes:
            problem = problem.with_variables(*change, Hint.SYMMETRIES) or problem
        return problem

    @property
    def _smallest(self) -> Reformulation:
        return self._reduced[-1] if self._reduced else self._whole

    @property
    def _hinted(self) -> list[Reformulation]:
        """The forms of the problem that are most likely to be easy."""
        return _distinct(*self._dimensionless[:1], self._smallest)

    def _residuals(self) -> ResidualSummary:
        return self._leader.residuals().without(self._is_suspect)

    def _first_look(self) -> Steps:
        """Try the guesses, a constant and a small bank, and look for symmetries."""
        builder, one = self._task.language.builder, sympy.S.One
        forms = [*self._dimensionless, *self._absolute] if self._dimensionless else []
        starts = list(leads(self._task.guesses, Advance(Proposer.GUESS)))
        for problem in forms:
            product = problem.restore(one, builder).expr
            starts.append(Lead(product, (Advance(Proposer.CONSTANT, problem.route),)))
        yield from self._promoted([*starts, Lead(one, (Advance(Proposer.CONSTANT),))])
        if self._solves:
            dimensionless = self._dimensionless[: tuning.DIMENSIONLESS_FORMS]
            for problem in _distinct(self._whole, *dimensionless, *self._absolute):
                yield from self._promoted(self._linear.quickly(problem))
        if self._options.symmetries:
            for problem in self._reductions():
                self._reduced.append(problem)
                if self._solves:
                    yield from self._promoted(self._linear.quickly(problem))

    def _outer_functions(self) -> Steps:
        """Solve inside each outer function, with a larger bank."""
        if self._solves:
            for problem in (*self._hinted, *self._absolute[:1]):
                yield from self._promoted(self._linear.in_depth(problem))

    def _shapes_alone(self) -> Steps:
        """Try each standard shape, if the problem has one variable or can be reduced to one."""
        for problem in _distinct(self._whole, *self._hinted):
            if len(problem.variables) != 1 or not self._task.language.shapes:
                continue
            # The noise about a poor formula says little, so the first pass takes none from it.
            first = self._appraiser.first_rows().weights[~self._is_suspect]
            scan = Advance(Proposer.SHAPE, problem.route)
            yield from self._promoted(leads(self._shape_stage(problem, first).alone(), scan))
            later = self._residuals().weights
            if not np.allclose(first / first.mean(), later / later.mean(), rtol=0.5):
                yield from self._promoted(leads(self._shape_stage(problem, later).alone(), scan))

    def _shapes_around(self, is_late: bool) -> Steps:
        """Join standard shapes to the best formulas, for as long as that gives a better one.

        On clean data in several variables that seldom helps, so it waits until it `is_late`.
        """
        problem, leader, builder = self._whole, self._leader, self._task.language.builder
        has_few_variables = len(problem.variables) <= tuning.MOST_VARIABLES_FOR_SHAPES
        if not (self._task.language.shapes and has_few_variables and problem.inverse is not None):
            return
        is_curve = len(problem.variables) == 1
        if is_late != (not is_curve and leader.may_be_clean()):
            return
        tried: set[sympy.Expr] = set()
        count = tuning.SHAPE_PARENTS if is_curve else 1
        for _ in range(tuning.SHAPE_ROUNDS if is_curve else tuning.SHAPE_ROUNDS // 2):
            before = leader.best
            best = dict.fromkeys([before.genome, *self._finalists.formulas()])
            parents = [e for e in best if e not in tried and self._has_room(e)][:count]
            tried.update(parents)
            stage = self._shape_stage(problem, self._residuals().weights)
            trails = self._finalists.trails()
            starts = [Lead(problem.express(e, builder), trails.get(e, ())) for e in parents]
            yield from self._promoted(stage.around(starts))
            if leader.best.description_length > before.description_length - tuning.REAL_GAIN:
                return

    def _has_room(self, formula: sympy.Expr) -> bool:
        return self._task.language.builder.intern(formula).size <= tuning.LARGEST_SHAPE_PARENT

    def _shape_stage(self, problem: Reformulation, weights: np.ndarray) -> ShapeStage:
        return ShapeStage(self._task.language, problem.weighted_as(weights), self._budget)

    def _first_episode(self) -> Steps:
        if self._options.evolution and self._budget.evaluations_left > 0:
            yield from self._episode_in_turn()

    def _clean_or_noisy(self) -> Steps:
        """Solve in the ways that suit clean data, or noisy data, or both if it may be either."""
        leader = self._leader
        if not self._solves:
            return
        if leader.may_be_clean():
            for problem in (*self._hinted, *self._absolute[:1]):
                yield from self._promoted(self._linear.with_one_function(problem))
        if leader.residuals().is_noisy or not leader.may_be_clean():
            dimensionless = self._dimensionless[: tuning.DIMENSIONLESS_FORMS]
            for problem in _distinct(*dimensionless, self._smallest, self._whole, *self._absolute):
                solutions = self._linear.through_noise(problem, self._residuals().weights)
                yield from self._promoted(solutions, tuning.NOISY_SOLUTION_SLACK)

    def _all_pairs(self, capacity: int) -> Steps:
        """Look for more symmetries, then try all pairs of entries of a bank of this size."""
        if self._options.symmetries and (smaller := self._reduced_further()):
            self._reduced.append(smaller)
            if self._solves:
                yield from self._promoted(self._linear.in_depth(smaller))
        if self._solves and self._leader.may_be_clean():
            for problem in _distinct(*self._hinted, self._whole):
                peel = problem in self._hinted and capacity == tuning.EXHAUSTIVE_BANKS[0]
                yield from self._promoted(self._linear.exhaustively(problem, capacity, peel))

    def _episodes(self) -> Steps:
        """Run the next episode, or whichever job was planned ahead for this turn."""
        if self._budget.evaluations_left > 0:
            yield from self._planned_job() if self.ahead.is_in_use else self._episode_in_turn()

    def _episode_in_turn(self) -> Steps:
        budget, before = self._budget, self._leader.best
        limits = Budget(budget.evaluations_left, deadline=budget.deadline)
        finalists = self._finalists.formulas()
        episode = self.schedule.next(self._residuals(), finalists, self._reduced, limits)
        candidates, spent = run_here(episode.run)
        budget.absorb(spent)
        yield candidates
        yield from self._shapes_within(before)
        if self._is_time_to_assemble(self.schedule.count):
            yield from self._waves()
            yield from self._assembly(is_first=False)
        self._task.language.builder.keep_only(self._finalists.formulas())

    def _planned_job(self) -> Steps:
        leader, finalists = self._leader, tuple(self._finalists.formulas())
        before, reductions, count = leader.best, len(self._reduced), self.schedule.count
        now = PlannedJob(before.genome, finalists, reductions, leader.found_after, count)
        now = replace(now, trail=before.trail)
        self.ahead.extend(now, lambda count: self._seeks_parts and self._is_time_to_assemble(count))
        self.schedule.count += not self.ahead.plans[0].is_attempt
        yield self.ahead.take()
        yield from self._shapes_within(before)
        self._task.language.builder.keep_only(self._finalists.formulas())

    def _job_for(self, plan: PlannedJob, limits: Budget) -> Job[Outcome]:
        # When a job is made depends on the workers, so that must touch no count and no cache.
        task, data = copy(self._task), self._appraiser.data
        task.language = task.settings.language(task.all_rows, task.knowledge)
        residuals = ResidualSummary.of_formula(plan.best, task.appraiser(data))
        residuals = residuals.without(self._is_suspect)
        if plan.is_attempt:
            problem = self._whole.weighted_as(residuals.weights)
            given = data, task.precision, task.settings
            return LargeAttempt(*given, problem, plan.seed, limits, plan.best, plan.trail).run
        rng = np.random.default_rng(plan.seed)
        schedule = Schedule(task, data, *self._evolved, rng, plan.episode)
        reduced = self._reduced[: plan.reductions]
        return schedule.next(residuals, plan.finalists, reduced, limits).run

    def _is_time_to_assemble(self, episodes: int) -> bool:
        complexity = self._leader.best.complexity
        if complexity <= min(tuning.CEILINGS) and self._leader.residuals().is_noisy:
            return False
        is_large = self._has_many_columns and complexity > max(tuning.CEILINGS)
        period = 1 if is_large else tuning.EPISODES_PER_ASSEMBLY
        return episodes % period == 0 and self._budget.work > tuning.WORK_BEFORE_REASSEMBLY

    @property
    def _has_many_columns(self) -> bool:
        return len(self._whole.variables) > tuning.FEW_COLUMNS

    @property
    def _seeks_parts(self) -> bool:
        return self._options.parts and not self._leader.best.fits_digits

    def _wide_and_wavy(self) -> Steps:
        if self._seeks_parts:
            advance = Advance(Proposer.WIDE_SUM, self._whole.route)
            yield from self._promoted(leads(self._large_stage().wide_sum(), advance))
        yield from self._waves()

    def _waves(self) -> Steps:
        """Add fast waves to the best formula, for as long as that gives a better one."""
        for _ in range(tuning.WAVE_ROUNDS if self._seeks_parts else 0):
            before = self._leader.best
            formulas = self._large_stage().with_waves(before.genome)
            yield from self._promoted(leads(formulas, *before.trail, Advance(Proposer.WAVE)))
            if self._leader.best.description_length > before.description_length - tuning.REAL_GAIN:
                return

    def _first_assembly(self, is_late: bool) -> Steps:
        """Assemble a formula from parts. In few columns evolution is quicker, so it `is_late`."""
        if is_late != self._has_many_columns:
            yield from self._assembly(is_first=True)

    def _assembly(self, is_first: bool) -> Steps:
        if self._seeks_parts and self._options.evolution:
            best, stage = self._leader.best, self._large_stage()
            yield from self._promoted(stage.assembled(best.genome, is_first, best.trail))

    def _large_stage(self) -> LargeStage:
        problem = self._whole.weighted_as(self._residuals().weights)
        return LargeStage(self._task.language, problem, self._budget, self._rng)

    def _shapes_within(self, before: Candidate) -> Steps:
        """Try the standard shapes in place of each function of one argument in a new best formula.

        Through noise, evolution finds such an argument long before it finds the right function.
        """
        language, budget = self._task.language, self._budget
        if self._leader.best is before or not self._leader.residuals().is_noisy:
            return
        if not language.shapes or len(self._whole.variables) == 1:
            return
        rows = replace(self._appraiser.data, weights=self._leader.residuals().weights)
        rows = rows.rows(~self._is_suspect).with_extremes(tuning.SHAPE_ROWS)
        best = self._leader.best
        parts = problems_of_one_argument(best.genome, rows, language, budget)
        parts.sort(key=lambda part: part.variables[0].is_Symbol)
        for part in parts[: tuning.PARTS_RESHAPED]:
            advance = Advance(Proposer.SHAPE_IN_PLACE, outline=unknown_part(1, part.variables))
            formulas = ShapeStage(language, part, budget).in_place()
            yield from self._promoted(leads(formulas, *best.trail, advance))

    def _reductions(self, guide: Fitted | None = None) -> Iterable[Reformulation]:
        budget = self._budget
        return reductions(self._whole, lambda: not budget.exhausted(), guide, budget)

    def _reduced_further(self) -> Reformulation | None:
        """A problem with fewer variables still, read from the best formula's gradient."""
        best, variables = self._leader.best, len(self._smallest.variables)
        guide = self._appraiser.fitted(best.genome)
        # The guide is in the original variables, which the whole problem may not have.
        if guide is None or self._whole.inverse or best.error > tuning.GUIDE_ERROR or variables < 2:
            return None
        last = [self._whole, *self._reductions(guide)][-1]
        return last if len(last.variables) < variables else None

    def _promoted(self, proposed: Iterable[Lead], slack: float = math.inf) -> Steps:
        """Promote each formula that starts within `slack` times the best error."""
        language = self._task.language
        for formula, trail in proposed:
            most_error = slack * (self._leader.best.error + NEARLY_EXACT_ERROR)
            candidate = self._promoter.promote(formula, most_error)
            self._budget.count_evaluations(1, candidate.size if candidate else 1)
            candidates = [candidate] if candidate else []
            if candidate and slack < math.inf and language.allows(language.builder.intern(formula)):
                # Fitting may have added constants; the front should have the plain form too.
                candidates += filter(None, [self._appraiser.appraise(formula)])
            yield [each.with_trail(trail) for each in candidates]
        yield []


def _distinct(*problems: Reformulation) -> list[Reformulation]:
    return list(dict.fromkeys(problems))
