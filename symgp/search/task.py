"""A regression problem as a search sees it: rows, a language and prior knowledge."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

import numpy as np
import sympy

from symgp.algebra.meter import UNMETERED, Meter
from symgp.algebra.primitives import expand_definitions
from symgp.inference.appraisal import Appraiser
from symgp.inference.noise_estimate import NoiseEstimate
from symgp.inference.noise_models import SCALE_FREE_LOSSES, Additive, NoiseModel, noise_models
from symgp.inputs.precision import Precision
from symgp.search import tuning
from symgp.search.prior.knowledge import Knowledge
from symgp.search.specification import Specification
from symgp.semantics.dataset import Dataset
from symgp.semantics.fitted import Fitted
from symgp.semantics.values import evaluate

# A target beyond ten to this power is rescaled, so that its powers do not overflow.
_LARGEST_MAGNITUDE = 50


class Task:
    """A task is what one search is asked to do. Nothing in it changes as the search goes on.

    `data` holds the rows that the search may use, and `held_out` those kept back to test the answer
    on, if `holds_out`; `all_rows` has both. With `may_rescale`, the target of `data` is divided by
    `unit` where squares of the real one would overflow. `guesses` are the user's, and those of the
    `starts` that the language allows. The language counts its work on the `meter`.
    """

    def __init__(
        self,
        data: Dataset,
        settings: Specification,
        knowledge: Knowledge,
        meter: Meter = UNMETERED,
        *,
        holds_out: bool = False,
        may_rescale: bool = False,
        starts: Iterable[sympy.Expr] = (),
    ) -> None:
        self.all_rows, self.settings, self.knowledge = data, settings, knowledge
        training, self.held_out = hold_out(data) if holds_out else (data, None)
        self.unit = self._unit_for(training) if may_rescale else 1.0
        self.data = self.rescaled(training)
        self.precision = Precision.of(self.data.with_extremes(tuning.SEARCH_ROWS))
        self.language = language = settings.language(data, knowledge, meter)
        builder, factor = language.builder, 1 / self.unit
        guesses = [builder.scale(factor, builder.intern(e)) for e in knowledge.guesses(language)]
        earlier = [builder.scale(factor, builder.canonical(expr)) for expr in starts]
        guesses += [node for node in earlier if language.fault(node) is None]
        self.guesses = tuple(node.expr for node in guesses)

    def _unit_for(self, data: Dataset) -> float:
        magnitude, prior = round(math.log10(data.spread)), self.knowledge.prior
        loss_allows = self.settings.loss in SCALE_FREE_LOSSES
        prior_allows = prior.template is None and prior.bounds == (None, None)
        is_extreme = abs(magnitude) > _LARGEST_MAGNITUDE
        return 10.0**magnitude if is_extreme and loss_allows and prior_allows else 1.0

    def rescaled(self, data: Dataset) -> Dataset:
        """Some of the user's rows, with the target and its errors in the search's unit."""
        if self.unit == 1:
            return data
        errors = data.errors
        if errors is not None:
            errors = np.vstack([errors[:-1], errors[-1] / self.unit])
        return replace(data, target=data.target / self.unit, errors=errors)

    def in_units(self, expr: sympy.Expr) -> sympy.Expr:
        """One of the search's formulas, as a formula for the user's target."""
        builder = self.language.builder
        return builder.scale(self.unit, builder.intern(expr)).expr

    def shown(self, expr: sympy.Expr, error: float, error_unit: float) -> tuple[sympy.Expr, float]:
        """A formula as users see it, and its loss, which is its error times the unit squared."""
        expr = self.knowledge.zeros.as_decimals(self.in_units(expr))
        return expand_definitions(expr), error * error_unit * error_unit

    def appraiser(self, data: Dataset) -> Appraiser:
        return Appraiser(self.language, data, self.precision, self.settings.loss)

    def scatter_about(
        self, expr: sympy.Expr, noise: NoiseModel, appraiser: Appraiser
    ) -> tuple[NoiseEstimate | None, tuple[int, ...]]:
        """The noise about one of the search's formulas, and the user's rows that are outliers.

        The `noise` model was chosen by the `appraiser`, which may have seen only some of the rows.
        """
        fitted = appraiser.fitted(expr)
        if fitted is None:
            return None, ()
        estimate = noise.estimate(fitted).scaled(self.unit)
        share = len(self.all_rows) / len(fitted.data)
        if share > 1:
            estimate = replace(estimate, effective_rows=share * estimate.effective_rows)
            fitted = Fitted.of(fitted.node, self.rescaled(self.all_rows))
        if fitted is None:
            return estimate, ()
        return estimate, self.all_rows.users_rows(
            appraiser.extended(noise, fitted).outliers(fitted)
        )

    @cached_property
    def plain_loss(self) -> NoiseModel | None:
        """The loss of a method that scores formulas as they are, or None for the squared error."""
        loss = noise_models(self.data, self.settings.loss)[0]
        return None if isinstance(loss, Additive) else loss

    @property
    def plain_error_unit(self) -> float:
        """The unit whose square turns the errors of a method with `plain_loss` into losses."""
        return self.data.spread if self.plain_loss is None else 1.0

    def plain_error(self, loss: float) -> float:
        """The error that a method with `plain_loss` gives a formula with this loss."""
        return loss / self.plain_error_unit / self.plain_error_unit

    def missed_rows(self, expr: sympy.Expr, data: Dataset, sample: Dataset) -> Dataset | None:
        """The rows where a formula that is exact on a sample does worst, if it fails there."""
        if len(data) <= len(sample):
            return None
        misses = np.abs(evaluate(expr, data.names, data.columns) - data.target)
        order = np.argpartition(np.nan_to_num(misses, nan=math.inf), -tuning.MISSED_ROWS)
        worst = data.rows(order[-tuning.MISSED_ROWS :])
        judged = self.appraiser(worst.joined(sample)).appraise(expr)
        return None if judged is not None and judged.fits_digits else worst


def hold_out(data: Dataset) -> tuple[Dataset, Dataset | None]:
    """The rows for the search, and those kept back to test the answer on.

    That is a tenth up to 32 rows, or 2% up to 2,000 if that is more, and none of under five rows.
    The extremes stay with the search, which needs them to see where a formula breaks down.
    """
    rows = len(data)
    if rows < 5:
        return data, None
    count = max(1, min(rows // 10, 32), min(rows // 50, 2000))
    priority = np.arange(rows)
    priority[data.extremes] -= rows
    kept_back = np.zeros(rows, dtype=bool)
    kept_back[np.argpartition(priority, -count)[-count:]] = True
    return data.rows(~kept_back), data.rows(kept_back)
