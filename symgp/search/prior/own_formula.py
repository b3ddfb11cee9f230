"""Fitting the user's own formula: its named parameters and their errors, with no search."""

from __future__ import annotations

import math
import time

import numpy as np
import sympy

from symgp.algebra.domain import domain_of
from symgp.algebra.interning import InternTable
from symgp.algebra.printing import text
from symgp.algebra.reading import with_numbers
from symgp.constants.evidence import Evidence, Level
from symgp.engine.result import Formula, Result
from symgp.fitting.parameters import Parametric
from symgp.fitting.starts import best_start
from symgp.inference.noise_models import noise_models
from symgp.inference.uncertainty import Constant, standard_errors
from symgp.search.conclusion import digits_agreed
from symgp.search.prior.template import Template
from symgp.search.task import Task
from symgp.semantics.dataset import Dataset
from symgp.semantics.fitted import Fitted

_FITTED = "the given formula was fitted"
# Least squares is first done on this many rows, which leaves few steps to take on all.
_FIRST_ROWS = 20_000


@np.errstate(all="ignore")
def fit_own_formula(task: Task, template: Template, data: Dataset) -> Result:
    """On all rows, by least squares unless another loss is asked for. No constant is rounded."""
    settings, parameters = task.settings, template.parameters
    if len(parameters) > data.observations:
        raise ValueError(f"the formula has {len(parameters)} unknowns, but only {len(data)} rows")
    noise = noise_models(data, settings.loss)[0]

    def on(rows: Dataset) -> Parametric:
        return Parametric(template.outer, parameters, rows)

    def fitted_at(point: np.ndarray, rows: Dataset = data) -> Fitted:
        expr = with_numbers(template.outer, dict(zip(parameters, point.tolist(), strict=True)))
        if (fitted := Fitted.of(InternTable().intern(expr), rows)) is None:
            raise ValueError("the formula is undefined on some rows")
        return fitted

    deadline = task.budget.deadline
    sample = data.with_extremes(_FIRST_ROWS)
    point = starting_point(task, on(noise.working(sample)))
    for _ in range(noise.rounds):
        if time.time() < deadline:
            point = on(noise.working(data, fitted_at(point))).polished(point, deadline)
    stop_reason, is_late = task.budget.exhausted() or _FITTED, time.time() >= deadline
    fitted = fitted_at(point)
    if (fault := task.knowledge.fault(fitted.node)) is not None:
        raise ValueError(f"the fitted formula, {text(fitted.node.expr, data.names):.200}, {fault}")
    # Values that were not settled on all rows are only as sure as the sample makes them.
    settled, sizes = fitted_at(point, sample) if is_late else fitted, np.where(point == 0, 1, point)
    effects = on(settled.data).slopes(point) * sizes[:, None]
    errors, covariance = standard_errors(sizes, effects, settled, noise)
    constants = tuple(
        Constant(value, error, (), parameter.name)
        for value, error, parameter in zip(point.tolist(), errors.tolist(), parameters, strict=True)
    )
    losses, unit = noise.per_row(fitted)
    loss = float(data.weights @ losses) / len(data) * unit * unit
    appraised = task.appraiser(sample).appraise(fitted.node.expr)
    length = math.inf if appraised is None else appraised.description_length
    formula = Formula(fitted.node.expr, fitted.node.size, loss, length)
    mean = sympy.Float(float(np.average(data.target, weights=data.weights)))
    flat = Fitted.of(InternTable().intern(mean), data)
    assert flat is not None
    explains = not np.ptp(data.target) or noise.surprise(fitted)[0] < noise.surprise(flat)[0]
    return Result(
        formula,
        (formula,),
        Evidence(Level.APPROXIMATE if explains else Level.NONE, 0, digits_agreed(fitted, noise)),
        domain_of(formula.expression, settings.positive, settings.integer),
        constants,
        covariance,
        task.statistics(),
        stop_reason,
        claims=task.knowledge.claims(formula.expression),
        form=template.outer,
    )


def starting_point(task: Task, model: Parametric) -> np.ndarray:
    """Near a minimum: the one below the user's starting values, or else the best that turns up."""
    start = task.knowledge.prior.start
    given = {i: start[p.name] for i, p in enumerate(model.parameters) if p.name in start}

    def must_stop(work: float) -> bool:
        task.budget.charge(1, work)
        return task.budget.exhausted() is not None

    task.budget.charge(1, 0.0)
    if (point := best_start(model, given, task.rng, must_stop)) is None:
        where = "from the starting values" if given else "wherever it was tried; give start values"
        raise ValueError(f"the formula is undefined on some rows {where}")
    return model.polished(point)
