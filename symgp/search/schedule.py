"""Planning the next episode: its form of the problem, its rows, its weights and its start."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import sympy

from symgp.engine.budget import Budget
from symgp.inference.appraisal import Candidate
from symgp.inference.noise_models import noise_models
from symgp.search import tuning
from symgp.search.episode import Episode
from symgp.search.options import AutoOptions
from symgp.search.prior.knowledge import starting_problems
from symgp.search.residuals import ResidualSummary
from symgp.search.strategies import GROWING, OPENING, Form, Prospect, Start, Strategy, strategy_for
from symgp.search.task import Task
from symgp.semantics.dataset import Dataset
from symgp.taylor.reformulation import Reformulation


class Schedule:
    """A schedule turns each strategy in turn into an episode. `count` is the number so far.

    `whole` is the problem that episodes evolve on, and `dimensionless` holds the forms of it that
    declared units give. They may lack suspected outliers, but formulas are judged on all of `data`.
    """

    def __init__(
        self,
        task: Task,
        data: Dataset,
        whole: Reformulation,
        dimensionless: Sequence[Reformulation],
        rng: np.random.Generator,
        count: int = 0,
    ) -> None:
        self._task, self._data, self._rng = task, data, rng
        self._whole, self._dimensionless = whole, dimensionless
        self.count = count

    def next(
        self,
        residuals: ResidualSummary,
        finalists: Sequence[sympy.Expr],
        reduced: Sequence[Reformulation],
        limits: Budget,
    ) -> Episode:
        """The next episode, given the search so far, and within the `limits` that are left.

        `reduced` holds the ever smaller forms of the problem that symmetries have given.
        """
        grows = self._is_time_to_grow(residuals)
        strategy = GROWING if grows else strategy_for(self.count, self._prospect(residuals))
        problem = self._problem(strategy, reduced)
        start = Start.FRESH if problem.inverse is None else strategy.start
        takes_many_rows = strategy.start is Start.REFINE or (
            not grows and residuals.is_noisy and self._rng.random() < tuning.MANY_ROWS_RATE
        )
        if self._takes_all_rows():
            problem = starting_problems(self._task.knowledge, self._data)[0]
            residuals = residuals._replace(weights=self._data.weights)
            start = Start.FRESH if problem.inverse is None else strategy.start
        builder = self._task.language.builder
        few_rows = tuning.GROWING_ROWS if grows else tuning.FEW_ROWS
        episode = Episode(
            data=self._data,
            precision=self._task.precision,
            settings=self._task.settings,
            problem=self._weighted(problem, residuals, takes_many_rows or grows),
            seed=int(self._rng.integers(1 << 62)),
            limits=replace(
                limits, max_evaluations=min(self._length(grows), limits.max_evaluations)
            ),
            rows=self._many_rows(residuals) if takes_many_rows else few_rows,
            ceiling=self._ceiling(start, residuals.best),
            founders=tuple(problem.express(e, builder) for e in self._founders(start, finalists)),
            length_to_beat=residuals.best.description_length,
            number=self.count + 1,
            grows=grows,
        )
        self.count += 1
        return episode

    def _takes_all_rows(self) -> bool:
        """Whether to look at the suspected rows again, since they may be part of the law."""
        has_left_some_out = len(self._whole.data) < len(self._data)
        is_due = (self.count + 1) % tuning.EPISODES_FOR_ONE_ON_ALL_ROWS == 0
        return has_left_some_out and is_due

    def _is_time_to_grow(self, residuals: ResidualSummary) -> bool:
        """Whether it is the turn of a long episode, and the data may hold a large, exact law."""
        task, best = self._task, residuals.best
        options: AutoOptions = task.settings.options or AutoOptions()
        if not options.parts or len(self._data) < tuning.FEWEST_ROWS_FOR_LARGE:
            return False
        if task.precision.is_rounded or best.fits_digits or not residuals.may_hide_a_law:
            return False
        has_many_columns = len(self._whole.variables) > tuning.FEW_COLUMNS
        is_urgent = has_many_columns and best.error > tuning.ROUGH_ASSEMBLY
        period = tuning.EPISODES_PER_URGENT_GROWING if is_urgent else tuning.EPISODES_PER_GROWING
        return (self.count + 1) % period == 0

    def _prospect(self, residuals: ResidualSummary) -> Prospect:
        is_early = self.count < tuning.EPISODES_BEFORE_REFINING
        if is_early or residuals.best.error <= tuning.ROUGH_ERROR:
            return Prospect.CLOSE
        if residuals.correlation > tuning.MOSTLY_STRUCTURE and not self._task.precision.is_rounded:
            return Prospect.STRUCTURED
        return Prospect.NOISY

    def _length(self, grows: bool) -> int:
        """The number of evaluations for this episode."""
        if grows:
            return tuning.GROWING_EVALUATIONS
        growth = tuning.EVALUATION_GROWTH ** min(self.count, 100)
        return int(min(tuning.FIRST_EVALUATIONS * growth, tuning.MOST_EVALUATIONS))

    def _problem(self, strategy: Strategy, reduced: Sequence[Reformulation]) -> Reformulation:
        if strategy.start is Start.REFINE and self._dimensionless:
            # What is refined must keep its units, which only a dimensionless form ensures.
            return self._favouring_the_first(self._dimensionless)
        problem = self._whole if strategy.form is Form.WHOLE else self._hinted(reduced)
        if strategy.form is Form.REGROUPED:
            problem = self._regrouped(problem)
        if (centred := problem.centred()) and self._rng.random() < tuning.CENTRED_RATE:
            problem = centred
        if strategy.peel and (inner := list(problem.peeled(self._task.language, powers_only=True))):
            problem = self._favouring_the_first(inner)
        return problem

    def _hinted(self, reduced: Sequence[Reformulation]) -> Reformulation:
        rng, dimensionless = self._rng, self._dimensionless
        if self.count < len(OPENING):
            return [*dimensionless[:1], *reduced[-1:], self._whole][0]
        if dimensionless and not (reduced and rng.random() < tuning.REDUCTION_BESIDE_UNITS_RATE):
            return self._favouring_the_first(dimensionless)
        if reduced and rng.random() < tuning.ANY_REDUCTION_RATE:
            return reduced[int(rng.integers(len(reduced)))]
        return reduced[-1] if reduced else self._whole

    def _favouring_the_first(self, choices: Sequence[Reformulation]) -> Reformulation:
        return choices[int(len(choices) * self._rng.random() ** 2)]

    def _regrouped(self, problem: Reformulation) -> Reformulation:
        """The same problem with its groups, and the factor outside, times powers of its groups."""
        rng, variables = self._rng, list(problem.data.symbols)
        groups = [i for i, meaning in enumerate(problem.variables) if meaning.is_Mul]
        if not groups:
            return problem
        factor = sympy.Mul(*(variables[i] ** int(rng.choice([-1, 0, 1])) for i in groups))
        first, second = rng.choice(groups, 2).tolist()
        if first != second and rng.random() < 0.5:
            variables[first] *= variables[second] ** int(rng.choice([-1, 1]))
        for index in groups:
            variables[index] **= int(rng.choice([-1, 1]))
        return problem.with_variables(variables, factor) or problem

    def _founders(self, start: Start, finalists: Sequence[sympy.Expr]) -> Sequence[sympy.Expr]:
        if start in (Start.FRESH, Start.GROW):
            return ()
        if start is Start.REFINE:
            return finalists
        formulas = [*finalists, *self._task.guesses]
        return self._with_frozen_variables(formulas) if start is Start.FROZEN else formulas

    def _with_frozen_variables(self, formulas: Sequence[sympy.Expr]) -> list[sympy.Expr]:
        """The formulas with one or two variables set to their values on a random row."""
        builder, data, rng = self._task.language.builder, self._data, self._rng
        row = data.columns[:, rng.integers(len(data))].tolist()
        frozen = rng.permutation(len(row))[: rng.integers(1, 3)]
        bound = {builder.intern(data.symbols[i]): builder.number(row[i]) for i in frozen}
        return [builder.substitute(builder.intern(expr), bound).expr for expr in formulas]

    def _ceiling(self, start: Start, best: Candidate) -> float:
        """The most complexity that the episode's parents may have."""
        if start is Start.GROW:
            return tuning.GROWING_CEILING
        ceiling = float(self._rng.choice(tuning.CEILINGS))
        if start is Start.REFINE:
            ceiling = max(ceiling, best.complexity + tuning.HEADROOM)
        if start is Start.FROZEN:
            ceiling += tuning.FROZEN_HEADROOM
        if start is not Start.FRESH and self._task.guesses:
            ceiling = max(ceiling, min(best.complexity, tuning.LARGEST_GUESS) + tuning.HEADROOM)
        # Once a formula fits to the last digit, only a simpler one is of any use.
        return min(ceiling, best.complexity) if best.fits_digits else ceiling

    def _weighted(
        self, problem: Reformulation, residuals: ResidualSummary, takes_likeliest: bool
    ) -> Reformulation:
        """The problem under the likeliest noise so far, or under one of the default models."""
        task, rng = self._task, self._rng
        is_stated = task.settings.loss != "auto" or task.data.errors is not None
        if takes_likeliest or (is_stated and rng.random() < tuning.STATED_WEIGHTS_RATE):
            return problem.weighted_as(residuals.weights)
        models = noise_models(replace(problem.data, errors=None))
        model = models[rng.integers(len(models))]
        return replace(problem, data=model.least_squares_rows(problem.data))

    def _many_rows(self, residuals: ResidualSummary) -> int:
        choices = list(tuning.MANY_ROWS)
        if residuals.correlation < tuning.PURE_NOISE:
            choices.append(tuning.MOST_ROWS)
        return int(self._rng.choice(choices))
