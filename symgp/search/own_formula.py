"""Fitting the user's own formula: its named parameters and their errors, with no search."""

from __future__ import annotations

import math

import numpy as np
import sympy

from symgp.algebra.domain import domain_of
from symgp.algebra.interning import InternTable
from symgp.algebra.reading import with_numbers
from symgp.algebra.template import Template
from symgp.constants.evidence import Evidence, Level
from symgp.search.conclusion import digits_agreed
from symgp.search.result import Constant, Formula, Result
from symgp.search.task import Task
from symgp.search.uncertainty import standard_errors
from symgp.semantics.dataset import Dataset
from symgp.semantics.fitted import Fitted
from symgp.semantics.losses import noise_models
from symgp.semantics.parameters import Parametric
from symgp.semantics.starts import best_start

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

    def fitted_at(point: np.ndarray) -> Fitted:
        expr = with_numbers(template.outer, dict(zip(parameters, point.tolist(), strict=True)))
        if (fitted := Fitted.of(InternTable().intern(expr), data)) is None:
            raise ValueError("the formula is undefined on some rows")
        return fitted

    point = starting_point(task, on(noise.working(data).with_extremes(_FIRST_ROWS)))
    for _ in range(noise.rounds):
        point = on(noise.working(data, fitted_at(point))).polished(point)
        if task.budget.exhausted():
            break
    fitted = fitted_at(point)
    if not task.knowledge.admits(fitted.node):
        raise ValueError("the fitted formula does not keep the declared units or shape")
    effects = on(data).slopes(point) * np.where(point == 0, 1, point)[:, None]
    errors, covariance = standard_errors(np.where(point == 0, 1, point), effects, fitted, noise)
    constants = tuple(
        Constant(value, error, (), parameter.name)
        for value, error, parameter in zip(point.tolist(), errors.tolist(), parameters, strict=True)
    )
    losses, unit = noise.per_row(fitted)
    loss = float(data.weights @ losses) / len(data) * unit * unit
    appraised = task.appraiser(data.with_extremes(_FIRST_ROWS)).appraise(fitted.node.expr)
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
        "the given formula was fitted",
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
