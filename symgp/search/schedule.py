"""Which episode to run next: on which form of the problem, which rows, and from what start.

No one choice suits all problems, so the choices are drawn at random. A hint read from the data
gets a share of the episodes and never all of them: a wrong one costs time, not the answer.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import sympy

from symgp.engine.budget import Budget
from symgp.inference.appraisal import Candidate
from symgp.inference.noise_models import noise_models
from symgp.search.episode import Episode
from symgp.search.task import Task
from symgp.semantics.dataset import Dataset
from symgp.taylor.reformulation import Reformulation

# The most complexity that parents may have. Higher, and the time goes on patching approximations.
_CEILINGS = (16, 22)
_HEADROOM = 6
_LARGEST_GUESS = 50
_FEW_ROWS = 56
_MANY_ROWS = (250, 1000)
_FIRST_EVALUATIONS = 1000
_MOST_EVALUATIONS = 3500
_CARRY_ON_RATE = 0.65
_SEEDED_RATE = 0.4
_FORGETTING_RATE = 0.6
_MANY_ROWS_RATE = 0.7
_PEELING_RATE = 0.3
_REGROUPING_RATE = 0.6


class Standing(NamedTuple):
    """The best so far, the correlation of neighbouring residuals, and weights that suit them."""

    best: Candidate
    correlation: float
    weights: np.ndarray

    @property
    def is_noisy(self) -> bool:
        return self.correlation < 0.4 and not self.best.is_exact and self.best.error < 0.9


class Itinerary:
    """`reduced` holds ever smaller forms of the `whole` problem, and `dimensionless` those that
    declared units give. All have the rows of `data`. `count` is the number of episodes so far."""

    def __init__(
        self,
        task: Task,
        data: Dataset,
        whole: Reformulation,
        reduced: Sequence[Reformulation],
        dimensionless: Sequence[Reformulation],
    ) -> None:
        self._task, self._data, self._whole = task, data, whole
        self._reduced, self._dimensionless = reduced, dimensionless
        self.count = 0

    def next(self, standing: Standing, allowance: float) -> Episode:
        """`allowance` is the number of evaluations left."""
        best = standing.best
        task, rng, index = self._task, self._task.rng, self.count
        self.count += 1
        # Where even large formulas leave a large residual, there is noise or no law at all.
        is_rough = index >= 3 and best.error > 1e-4
        looks_computed = standing.correlation > 0.5 and not task.precision.is_rounded
        carries_on = is_rough and rng.random() < _CARRY_ON_RATE / (2.5 if looks_computed else 1)
        if self._dimensionless and (carries_on or index % 3 != 1):
            problem = self._with_units(index, may_change=not carries_on)
        else:
            problem = self._whole if carries_on else self._problem(index)
        ceiling = float(rng.choice(_CEILINGS))
        founders: tuple[sympy.Expr, ...] = ()
        is_seeded = carries_on or index < 2
        if problem.inverse is not None and (is_seeded or rng.random() < _SEEDED_RATE):
            founders = (*task.finalists(), *(task.guesses if index < 2 or not carries_on else ()))
            if carries_on:
                ceiling = max(ceiling, best.complexity + _HEADROOM)
            elif index >= 2 and rng.random() < _FORGETTING_RATE:
                founders = self._without_some_variables(founders)
                ceiling += 4
            if task.guesses:
                ceiling = max(ceiling, min(best.complexity, _LARGEST_GUESS) + _HEADROOM)
            founders = tuple(problem.express(expr, task.language.builder) for expr in founders)
        if best.fits_digits:
            ceiling = min(ceiling, best.complexity)
        many_rows = carries_on or (standing.is_noisy and rng.random() < _MANY_ROWS_RATE)
        is_default = task.settings.loss == "auto" and task.data.errors is None
        if many_rows or (not is_default and rng.random() < 0.8):
            problem = problem.weighted_as(standing.weights)
        else:
            models = noise_models(replace(problem.data, errors=None))
            problem = replace(problem, data=models[rng.integers(len(models))].working(problem.data))
        evaluations = min(_FIRST_EVALUATIONS * 1.2 ** min(index, 20), _MOST_EVALUATIONS)
        return Episode(
            data=self._data,
            precision=task.precision,
            settings=task.settings,
            problem=problem,
            seed=int(rng.integers(1 << 62)),
            budget=Budget(min(int(evaluations), allowance), deadline=task.budget.deadline),
            rows=self._many_rows(standing) if many_rows else _FEW_ROWS,
            ceiling=ceiling,
            founders=founders,
            length_to_beat=best.description_length,
        )

    def _many_rows(self, standing: Standing) -> int:
        """More rows tell finer differences from noise, and leave time for fewer formulas."""
        choices = (*_MANY_ROWS, 4000) if standing.correlation < 0.1 else _MANY_ROWS
        return int(self._task.rng.choice(choices))

    def _with_units(self, index: int, may_change: bool) -> Reformulation:
        rng, choices = self._task.rng, self._dimensionless
        problem = choices[int(len(choices) * rng.random() ** 2) if index else 0]
        if may_change and index > 1 and rng.random() < _REGROUPING_RATE:
            problem = self._regrouped(problem)
        return self._maybe_peeled(problem, index) if may_change else problem

    def _problem(self, index: int) -> Reformulation:
        rng, problem = self._task.rng, self._whole
        if self._reduced and index % (2 if self._dimensionless else 3) != 1:
            problem = self._reduced[-1 if index % 6 != 5 else int(rng.integers(len(self._reduced)))]
            if index > 0 and rng.random() < _REGROUPING_RATE:
                problem = self._regrouped(problem)
        return self._maybe_peeled(problem, index)

    def _maybe_peeled(self, problem: Reformulation, index: int) -> Reformulation:
        rng = self._task.rng
        if index > 1 and rng.random() < _PEELING_RATE:
            inner = list(problem.peeled(self._task.language, powers_only=True))
            problem = inner[int(len(inner) * rng.random() ** 2)] if inner else problem
        return problem

    def _regrouped(self, problem: Reformulation) -> Reformulation:
        """Symmetry fixes the groups, and the factor outside, only up to powers of the groups."""
        rng, variables = self._task.rng, list(problem.data.symbols)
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

    def _without_some_variables(self, founders: Sequence[sympy.Expr]) -> tuple[sympy.Expr, ...]:
        """Freeze one or two variables, so that their part is sought afresh and the rest is kept."""
        builder, data, rng = self._task.language.builder, self._data, self._task.rng
        row = data.columns[:, rng.integers(len(data))].tolist()
        frozen = rng.permutation(len(row))[: rng.integers(1, 3)]
        bound = {builder.intern(data.symbols[i]): builder.number(row[i]) for i in frozen}
        return tuple(builder.substitute(builder.intern(expr), bound).expr for expr in founders)
