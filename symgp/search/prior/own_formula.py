"""Fitting the user's own formula: its named parameters and their errors, with no search."""

from __future__ import annotations

import math
import time
from dataclasses import replace

import numpy as np
import sympy

from symgp.algebra.domain import domain_of
from symgp.algebra.interning import InternTable
from symgp.algebra.printing import text
from symgp.algebra.reading import with_numbers
from symgp.constants.evidence import Evidence, Level
from symgp.engine.budget import Budget
from symgp.engine.result import Formula, Result, Statistics, loss_unit_for
from symgp.engine.stop_reason import StopReason
from symgp.fitting.parameters import Parametric
from symgp.fitting.starts import best_start
from symgp.inference.curve_error import CurveError
from symgp.inference.noise_models import NoiseModel, StatedCovariance, noise_models
from symgp.inference.rivals import Rival
from symgp.inference.uncertainty import Constant, NoiseScale, standard_errors
from symgp.search.assessment import digits_agreed, exact_evidence, holds_on_all_rows
from symgp.search.diagnosis.summary import diagnosed
from symgp.search.prior.own_scatter import Scatter, sandwich_root
from symgp.search.prior.template import Template
from symgp.search.task import Task
from symgp.semantics.dataset import Dataset
from symgp.semantics.fitted import Fitted

# Least squares is first done on this many rows, which leaves few steps to take on all.
_FIRST_ROWS = 20_000


class OwnFormulaFit:
    """This fits a template without unknown functions on all rows, and rounds no constant.

    It is by least squares, unless another loss is asked for. Outliers are named but still fitted.
    """

    def __init__(
        self, task: Task, template: Template, budget: Budget, rng: np.random.Generator
    ) -> None:
        data, unknowns = task.data, len(template.parameters)
        if unknowns > data.observations:
            raise ValueError(f"the formula has {unknowns} unknowns, but only {len(data)} rows")
        self._task, self._template, self._budget, self._rng = task, template, budget, rng
        self._noise = noise_models(data, task.settings.loss)[0]
        self._sample = data.with_extremes(_FIRST_ROWS)
        self._started = time.time()
        self._point: np.ndarray | None = None
        self._settled_on = self._sample

    def run(self) -> StopReason:
        task, budget, noise = self._task, self._budget, self._noise
        model = self._on(noise.least_squares_rows(self._sample))
        self._point = starting_point(task, model, budget, self._rng)
        for _ in range(noise.rounds):
            if not budget.is_late():
                rows = self._reweighted(self._point)
                self._point = self._on(rows).polished(self._point, budget.is_late)
        if not budget.is_late():
            self._settled_on = task.data
        return budget.exhausted() or StopReason.FORMULA_FITTED

    def result(self, stop_reason: StopReason) -> Result:
        if self._point is None:  # Ctrl-C came before there was anything to return.
            raise KeyboardInterrupt
        task, noise, data = self._task, self._noise, self._task.data
        fitted = self._fitted(data)
        expr = fitted.node.expr
        if (fault := task.knowledge.fault(fitted.node)) is not None:
            raise ValueError(f"the fitted formula, {text(expr, data.names):.200}, {fault}")
        # Values that were not settled on all rows are only as sure as the sample makes them.
        settled = fitted if self._settled_on is data else self._fitted(self._sample)
        appraiser, sample = task.appraiser(self._sample), self._fitted(self._sample)
        jacobian = self._on(self._sample).jacobian(self._point)
        scatter = Scatter.of(sample, noise, jacobian, appraiser)
        suspects = data.users_rows(appraiser.extended(scatter.suspects, fitted).outliers(fitted))
        constants, covariance, error = self._uncertainty(self._point, settled, scatter.noise)
        losses, unit = noise.row_losses(fitted)
        loss = float(data.weights @ losses) / len(data) * (unit / loss_unit_for(unit)) ** 2
        appraised = appraiser.appraise(expr)
        length = math.inf if appraised is None else appraised.description_length
        formula = Formula(expr, fitted.node.size, loss, length)
        if appraised and not suspects and holds_on_all_rows(task, appraiser, appraised):
            evidence = exact_evidence(task, sample, appraised.noise)
        else:
            evidence = self._evidence(sample, jacobian, scatter.noise, suspects)
        return Result(
            best=formula,
            front=(formula,),
            evidence=evidence,
            domain=domain_of(expr, task.settings.positive, task.settings.integer),
            constants=constants,
            covariance=covariance,
            statistics=Statistics.of(self._budget, time.time() - self._started),
            stop_reason=stop_reason,
            claims=task.knowledge.claims(expr),
            form=self._template.outer,
            noise=scatter.noise.estimate(settled),
            outliers=suspects,
            rivals=(Rival.of(formula, error),),
            loss_unit=loss_unit_for(unit),
        )

    def _reweighted(self, point: np.ndarray) -> Dataset:
        """All the rows, made ready for a fit that improves on this point."""
        data, noise = self._task.data, self._noise
        if isinstance(noise, StatedCovariance):  # An unknown may stand for several of the floats.
            return noise.rows_for_step(self._fitted(data), self._on(data).jacobian(point))
        return noise.least_squares_rows(data, self._fitted(data))

    def _on(self, rows: Dataset) -> Parametric:
        return Parametric(self._template.outer, self._template.parameters, rows, self._budget)

    def _fitted(self, rows: Dataset) -> Fitted:
        assert self._point is not None
        values = dict(zip(self._template.parameters, self._point.tolist(), strict=True))
        node = InternTable().intern(with_numbers(self._template.outer, values))
        if (fitted := Fitted.of(node, rows)) is None:
            raise ValueError("the formula is undefined on some rows")
        return fitted

    def _uncertainty(
        self, point: np.ndarray, fitted: Fitted, noise: NoiseModel
    ) -> tuple[tuple[Constant, ...], np.ndarray, CurveError]:
        """The unknowns with their errors, their covariance and the curve's error, under `noise`."""
        sizes, jacobian = np.where(point == 0, 1, point), self._on(fitted.data).jacobian(point)
        errors, covariance = standard_errors(sizes, jacobian * sizes[:, None], fitted, self._noise)
        names = [parameter.name for parameter in self._template.parameters]
        named = dict(zip(names, point.tolist(), strict=True))
        error = CurveError.of(self._template.outer, fitted, noise, parameters=named)
        # An unknown that the rows leave open keeps its huge error.
        if noise != self._noise and error.root.shape[1:] == (len(point) + 1,):
            root = sandwich_root(fitted, jacobian, noise)
            error = replace(error, root=root) if len(error.root) == len(root) else error
            errors, covariance = np.hypot.reduce(root, axis=1, initial=0.0), root @ root.T
        freedom = NoiseScale.of(fitted, noise, len(point)).degrees_of_freedom
        rows = zip(named.items(), errors.tolist(), strict=True)
        constants = (Constant(value, own, (), name, freedom) for (name, value), own in rows)
        return tuple(constants), covariance, error

    def _evidence(
        self, fitted: Fitted, jacobian: np.ndarray, noise: NoiseModel, suspects: tuple[int, ...]
    ) -> Evidence:
        """The evidence of a fit that is not exact. No row was held out, and none set aside."""
        level = Level.APPROXIMATE if self._beats_the_mean(fitted) else Level.NONE
        found = diagnosed(
            fitted, noise, jacobian, cross_validates=True, fitted_by=self._noise, suspects=suspects
        )
        digits = digits_agreed(fitted, self._noise)
        return Evidence(level, 0, digits, diagnostics=replace(found, suspects=len(suspects)))

    def _beats_the_mean(self, fitted: Fitted) -> bool:
        data, nats = fitted.data, self._noise.negative_log_likelihood
        mean = sympy.Float(float(np.average(data.target, weights=data.weights)))
        flat = Fitted.of(InternTable().intern(mean), data)
        assert flat is not None
        return not np.ptp(data.target) or nats(fitted)[0] < nats(flat)[0]


def starting_point(
    task: Task, model: Parametric, budget: Budget, rng: np.random.Generator
) -> np.ndarray:
    """A point near a minimum: that below the user's starting values, or the best that turns up."""
    start = task.knowledge.prior.start
    given = {i: start[p.name] for i, p in enumerate(model.parameters) if p.name in start}

    def must_stop() -> bool:
        budget.count_evaluations(1, 1)
        return budget.exhausted() is not None

    budget.count_evaluations(1, 1)
    if (point := best_start(model, given, rng, must_stop)) is None:
        where = "from the starting values" if given else "wherever it was tried; give start values"
        raise ValueError(f"the formula is undefined on some rows {where}")
    return model.polished(point)
