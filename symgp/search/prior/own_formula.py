"""Fitting the user's own formula: its named parameters and their errors, with no search."""

from __future__ import annotations

import copy
import math
import time
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import sympy

from symgp.algebra.domain import domain_of
from symgp.algebra.interning import InternTable
from symgp.algebra.parsing import spell
from symgp.algebra.printing import text
from symgp.constants.evidence import Evidence, Level
from symgp.engine.budget import Budget
from symgp.engine.result import Formula, Result, Statistics, loss_unit_for
from symgp.engine.stop_reason import StopReason
from symgp.fitting.constraints import Constraints
from symgp.fitting.parameters import Parametric
from symgp.fitting.starts import best_start
from symgp.inference.curve_error import CurveError
from symgp.inference.noise_models import (
    Correlated,
    Custom,
    NoiseModel,
    Robust,
    StatedCovariance,
    noise_models,
)
from symgp.inference.rivals import Rival
from symgp.search.assessment import digits_agreed, exact_evidence, holds_on_all_rows
from symgp.search.diagnosis.summary import diagnosed
from symgp.search.prior.declaration import Prior
from symgp.search.prior.own_errors import OwnErrors
from symgp.search.prior.own_limits import at_finite_limits, beside_singularities
from symgp.search.prior.own_outliers import RESISTANT_LOSSES, wild_rows
from symgp.search.prior.own_scatter import Scatter, sandwich_root
from symgp.search.prior.own_terms import IdleTerm, count_placed, idle_terms, nats_by_chance
from symgp.search.prior.own_twins import twin_of
from symgp.search.prior.template import Template, with_values
from symgp.search.task import Task
from symgp.semantics.dataset import Dataset
from symgp.semantics.fitted import Fitted
from symgp.semantics.values import Values

# Least squares is first done on this many rows, which leaves few steps to take on all.
_FIRST_ROWS = 20_000
_CORRELATED = "The values are those of least squares, and their errors allow for correlated noise."


class OwnFormulaFit:
    """This fits a template without unknown functions on all rows, and rounds no constant.

    It is by least squares, unless another loss is asked for. Outliers are named but still fitted.
    """

    def __init__(
        self, task: Task, template: Template, budget: Budget, rng: np.random.Generator
    ) -> None:
        data, prior = task.data, task.knowledge.prior
        unknowns = len(template.parameters) - len(prior.fixed)
        if unknowns > data.observations:
            raise ValueError(f"the formula has {unknowns} unknowns, but only {len(data)} rows")
        self._task, self._template, self._budget, self._rng = task, template, budget, rng
        loss = task.settings.loss
        self._noise = noise_models(data, loss)[0]
        if isinstance(loss, str):
            self._noise = RESISTANT_LOSSES.get(loss, self._noise)
        self._constraints = _constraints(prior, template)
        self._given_task = task
        self._use(beside_singularities(data, template, given_values(task)))
        self._started = time.time()
        self._point: np.ndarray | None = None
        self._reached: list[np.ndarray] = []
        self._is_settled = False

    def run(self) -> StopReason:
        task, budget, noise = self._task, self._budget, self._noise
        model = self._on(noise.least_squares_rows(self._sample))
        self._point = starting_point(task, model, budget, self._rng, self._reached)
        if isinstance(noise, Robust | Custom):
            self._try_without_wild_rows(model)
        if task is not self._given_task:
            self._use(at_finite_limits(self._given_task.data, self._template, self._point))
        for _ in range(noise.rounds):
            if not budget.is_late():
                rows = self._reweighted(self._point)
                self._point = self._on(rows).polished(self._point, budget.is_late)
        self._is_settled = not budget.is_late()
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
        settled = fitted if self._is_settled else self._fitted(self._sample)
        appraiser, sample = task.appraiser(self._sample), self._fitted(self._sample)
        model = self._on(self._sample)
        # A parameter on its bound cannot follow the residuals, any more than a fixed one can.
        held = model.holding(np.flatnonzero((model.limits == self._point).any(axis=0)).tolist())
        jacobian = model.jacobian(self._point)
        scatter = Scatter.of(sample, noise, jacobian[held.free], appraiser)
        suspects = data.users_rows(appraiser.extended(scatter.suspects, fitted).outliers(fitted))
        shown = (
            scatter.on_more_rows(settled) if len(settled.data) > len(sample.data) else scatter.noise
        )
        weighted, is_late = (
            model.on(noise.least_squares_rows(sample.data, sample)),
            self._budget.is_late,
        )
        idle = [] if is_late() else list(idle_terms(weighted, self._point, sample, scatter.noise))
        # Profiles through a term of no size would only follow rounding.
        vanished = [i for each in idle if each.vanishes for i in each.positions]
        whole = model.on(settled.data).holding(vanished)
        errors = OwnErrors(whole, self._point, settled, noise, shown, is_late)
        lost = [i for each in idle if each.is_placed or each.vanishes for i in each.positions]
        constants, covariance = errors.constants(lost)
        twin = {} if is_late() else twin_of(model, self._point, self._reached, constants)
        jacobian = jacobian[[i for i in errors.moving if i in held.free]]
        losses, unit = noise.row_losses(fitted)
        loss = float(data.weights @ losses) / len(data) * (unit / loss_unit_for(unit)) ** 2
        appraised = appraiser.appraise(expr)
        length = math.inf if appraised is None else appraised.description_length
        formula = Formula(expr, fitted.node.size, loss, length)
        if appraised and not suspects and holds_on_all_rows(task, appraiser, appraised):
            evidence = exact_evidence(task, sample, appraised.noise)
        else:
            evidence = self._evidence(held, sample, jacobian, scatter.noise, suspects)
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
            noise=shown.estimate(settled),
            outliers=suspects,
            rivals=(Rival.of(formula, self._curve_error(held, settled, errors)),),
            combinations=errors.combinations(),
            readings=self._template.readings,
            cautions=tuple(_cautions(shown, idle, twin)),
            loss_unit=loss_unit_for(unit),
        )

    def _try_without_wild_rows(self, model: Parametric) -> None:
        """Make the first fit again without rows that may have owned it, and let the loss choose."""
        assert self._point is not None
        points, sample = [self._point], self._fitted(self._sample)
        for mask in wild_rows(model.data, model.expr, len(model.free)):
            if not self._budget.is_late():
                tame = model.on(model.data.rows(~mask))
                points.append(starting_point(self._task, tame, self._budget, self._rng))

        def nats(point: np.ndarray) -> float:
            if not np.isfinite(values := model.outputs(point)).all():
                return math.inf
            return self._noise.negative_log_likelihood(sample.with_values(values))[0]

        self._point = min(points, key=nats)

    def _reweighted(self, point: np.ndarray) -> Dataset:
        """All the rows, made ready for a fit that improves on this point."""
        data, noise = self._task.data, self._noise
        if isinstance(noise, StatedCovariance):  # An unknown may stand for several of the floats.
            model = self._on(data)
            return noise.rows_for_step(self._fitted(data), model.jacobian(point)[model.free])
        return noise.least_squares_rows(data, self._fitted(data))

    def _use(self, columns: np.ndarray) -> None:
        """Go on with these columns, in which a few rows may have been moved a little."""
        self._task = task = self._given_task
        if columns is not task.data.columns:
            self._task = copy.copy(task)
            self._task.data = self._task.all_rows = replace(task.data, columns=columns)
        self._sample = self._task.data.with_extremes(_FIRST_ROWS)

    def _on(self, rows: Dataset) -> Parametric:
        form, parameters = self._template.outer, self._template.parameters
        return Parametric(form, parameters, rows, self._budget, self._constraints)

    def _values(self) -> dict[sympy.Symbol, float]:
        assert self._point is not None
        return dict(zip(self._template.parameters, self._point.tolist(), strict=True))

    def _expression(self) -> sympy.Expr:
        return with_values(self._template.outer, self._values())

    def _fitted(self, rows: Dataset) -> Fitted:
        node = InternTable().intern(self._expression())
        if (fitted := Fitted.of(node, rows)) is not None:
            return fitted
        assert self._point is not None
        values = self._on(rows).outputs(self._point)
        if not np.isfinite(values).all():
            first = rows.users_rows(~np.isfinite(values))[0]
            raise ValueError(
                f"the formula is undefined on some rows, such as row {first}, counted from 0"
            )
        # Only an intermediate result overflowed.
        return Fitted(node, rows, Values(rows.symbols, rows.columns, by_row=True), values)

    def _curve_error(self, held: Parametric, fitted: Fitted, errors: OwnErrors) -> CurveError:
        """The error of the curve, where only the parameters that are free in `held` move."""
        values, free = self._values(), [held.parameters[i] for i in held.free]
        form = with_values(self._template.outer, {p: v for p, v in values.items() if p not in free})
        error = CurveError.of(
            form, fitted, errors.noise, parameters={p.name: values[p] for p in free}
        )
        effective = [i for i in held.free if i in errors.effective]
        if errors.noise == self._noise or not 0 < len(error.root) == len(effective):
            return error
        assert self._point is not None
        moving = [i for i in effective if i in errors.moving]
        jacobian = held.on(fitted.data).jacobian(self._point)[moving]
        root = np.zeros((len(values), len(moving)))
        root[moving] = sandwich_root(fitted, jacobian, self._noise, errors.noise)
        return replace(error, root=root[effective])

    def _evidence(
        self,
        model: Parametric,
        fitted: Fitted,
        jacobian: np.ndarray,
        noise: NoiseModel,
        suspects: tuple[int, ...],
    ) -> Evidence:
        """The evidence of a fit that is not exact. No row was held out, and none set aside."""
        found = diagnosed(
            fitted, noise, jacobian, cross_validates=True, fitted_by=self._noise, suspects=suspects
        )
        digits = digits_agreed(fitted, self._noise)
        found = replace(found, suspects=len(suspects))
        if self._beats_the_mean(model, fitted, len(jacobian)):
            return Evidence(Level.APPROXIMATE, 0, digits, diagnostics=found)
        doubt = "the formula explains nothing, as it beats a constant by no more than chance"
        return Evidence(Level.NONE, 0, digits, doubt=doubt, diagnostics=found)

    def _beats_the_mean(self, model: Parametric, fitted: Fitted, unknowns: int) -> bool:
        """Whether it passes an F test that allows for all the places a peak or wave could take."""
        data, nats = fitted.data, self._noise.negative_log_likelihood
        levels = [np.average(data.target, weights=data.weights)]
        if isinstance(self._noise, Robust):
            levels.append(np.median(data.target))
        flats = [Fitted.of(InternTable().intern(sympy.Float(float(v))), data) for v in levels]
        least = min(nats(flat)[0] for flat in flats if flat is not None)
        placed = count_placed(model, model.expr, model.free)
        needed = nats_by_chance(data, unknowns, unknowns - 1, placed)
        return not np.ptp(data.target) or nats(fitted)[0] + needed < least


def _cautions(noise: NoiseModel, idle: list[IdleTerm], twin: dict[str, float]) -> Iterator[str]:
    if isinstance(noise, Correlated):
        yield _CORRELATED
    for each in idle:
        term = f"The term {text(each.term)}"
        if each.vanishes:
            yield f"{term} is zero on every row."
        else:
            freedom = ", given that its place or frequency was free" if each.is_placed else ""
            yield f"{term} explains no more than noise would{freedom}."
    if twin:
        values = ", ".join(f"{spell(name)} = {value:.4g}" for name, value in twin.items())
        yield f"The same curve has {values}. The data cannot choose; bounds in within= can."


def starting_point(
    task: Task,
    model: Parametric,
    budget: Budget,
    rng: np.random.Generator,
    reached: list[np.ndarray] | None = None,
) -> np.ndarray:
    """A point near a minimum: that below the user's starting values, or the best that turns up."""
    start = given_values(task)
    given = {i: start[p.name] for i, p in enumerate(model.parameters) if p.name in start}

    def must_stop() -> bool:
        budget.count_evaluations(1, 1)
        return budget.exhausted() is not None

    budget.count_evaluations(1, 1)
    if (point := best_start(model, given, rng, must_stop, reached)) is None:
        where = "from the starting values" if given else "wherever it was tried; give start values"
        raise ValueError(f"the formula is undefined on some rows {where}")
    return model.polished(point)


def given_values(task: Task) -> dict[str, float]:
    """The starting values and the fixed ones, by name."""
    prior, template = task.knowledge.prior, task.knowledge.template
    return {**(template.starts if template else {}), **prior.start, **prior.fixed}


def _constraints(prior: Prior, template: Template) -> Constraints:
    positions = {parameter.name: i for i, parameter in enumerate(template.parameters)}
    bounds = {
        positions[name]: (-math.inf if low is None else low, math.inf if high is None else high)
        for name, (low, high) in prior.within.items()
        if name in positions and name not in prior.fixed
    }
    return Constraints(
        frozenset(i for n, i in positions.items() if n in prior.fixed), bounds=bounds
    )
