"""From a candidate to the formula that users see: in their units, readable, with its loss."""

from __future__ import annotations

import math

import numpy as np
import sympy

from symgp.algebra.interning import InternTable
from symgp.algebra.primitives import expand_definitions
from symgp.engine.result import Formula, loss_unit_for
from symgp.inference.appraisal import Appraiser, Candidate
from symgp.inference.curve_error import CurveError
from symgp.inference.noise_estimate import NoiseEstimate
from symgp.inference.rivals import Rival
from symgp.inference.uncertainty import fitted_in_unit
from symgp.search.exactness import make_exact, make_exact_in_form, shorten
from symgp.search.prior.named_constants import with_named_constants
from symgp.search.task import Task
from symgp.semantics.dataset import Dataset
from symgp.semantics.fitted import Fitted
from symgp.semantics.poles import has_unsupported_pole

# Losses on all rows are added up in blocks, so that memory does not grow with the rows.
_BLOCK_ROWS = 16_384
# Enough rows to tell how many digits a constant needs.
_ROWS_FOR_DIGITS = 2000


class Presenter:
    """A presenter shows candidates as they are, with short floats, or made exact.

    Each method gives None for a formula that is too large, or is invalid on some row. `sample`
    holds the appraiser's rows in the user's units. Losses are over the square of `loss_unit`. With
    `keeps_form`, making a formula exact changes only its constants.
    """

    def __init__(self, task: Task, appraiser: Appraiser, sample: Dataset) -> None:
        self._task, self._appraiser, self._sample = task, appraiser, sample
        self.loss_unit, self.keeps_form = 1.0, False
        self.noise: NoiseEstimate | None = None
        self.outliers: tuple[int, ...] = ()

    def measure_scatter(self, chosen: Candidate) -> None:
        """Find the chosen formula's `noise` and `outliers`. Losses then leave those rows out."""
        scatter = self._task.scatter_about(chosen.genome, chosen.noise, self._appraiser)
        self.noise, self.outliers = scatter
        if chosen.is_exact and self.noise is not None:
            self.noise = NoiseEstimate("none", self.noise.effective_rows)

    def has_stray_pole(self, candidate: Candidate) -> bool:
        """Whether it has a pole among the rows that the data does not show."""
        expr, intervals = self._task.in_units(candidate.genome), self._task.settings.intervals
        return candidate.needs_pole_check and has_unsupported_pole(expr, self._sample, intervals)

    def as_it_is(self, candidate: Candidate) -> Formula | None:
        return self._measured(self._task.in_units(candidate.genome), candidate)

    def shortened(self, candidate: Candidate) -> Formula | None:
        expr = self._task.in_units(candidate.genome)
        short = shorten(expr, self._working_rows(candidate).rows(slice(_ROWS_FOR_DIGITS)))
        is_admitted = self._task.knowledge.admits(InternTable().intern(short))
        return self._measured(short if is_admitted else expr, candidate)

    def made_exact(self, candidate: Candidate) -> Formula | None:
        task, settings, template = self._task, self._task.settings, self._task.knowledge.template
        # Making constants exact moves each on its own, which would part those of one unknown.
        if template and template.repeats_an_unknown and not candidate.fits_digits:
            return self.as_it_is(candidate)
        expr, rows = task.in_units(candidate.genome), self._working_rows(candidate)
        finish = make_exact_in_form if self.keeps_form else make_exact
        forms = [finish(expr, rows, task.language, settings.positive, settings.integer)]
        if task.knowledge.prior.constants:
            named = with_named_constants(forms[0], task.knowledge.prior.constants, rows)
            if task.language.allows(task.language.builder.canonical(named)):
                forms.insert(0, named)
        exact = next(filter(None, (self._measured(form, candidate) for form in forms)), None)
        # A constant that was made zero can leave the formula undefined on a row.
        return exact or self.shortened(candidate) or self.as_it_is(candidate)

    def as_rival(self, formula: Formula, candidate: Candidate) -> Rival:
        """A formula that was shown for a candidate, with the error of its values."""
        expr, unit = self._task.knowledge.zeros.as_fractions(formula.expression), self._task.unit
        fitted = fitted_in_unit(expr, self._appraiser.data, unit)
        error = CurveError.of(
            expr, fitted, candidate.noise, is_settled=candidate.is_exact, unit=unit
        )
        return Rival.of(formula, error)

    def _working_rows(self, candidate: Candidate) -> Dataset:
        fitted = self._appraiser.fitted(candidate.genome)
        assert fitted is not None
        rows = candidate.noise.trusted_rows(fitted)
        return rows if self._task.unit == 1 else rows.with_target(rows.target * self._task.unit)

    def _measured(self, expr: sympy.Expr, candidate: Candidate) -> Formula | None:
        """The formula with its loss on all rows but the outliers."""
        expr = self._task.knowledge.zeros.as_decimals(expr)
        data, node = self._task.all_rows, InternTable().intern(expand_definitions(expr))
        if node.size > self._task.language.limits.max_size:
            return None
        total, weight = 0.0, 0.0
        for block in data.blocks(_BLOCK_ROWS):
            if (fitted := Fitted.of(node, block)) is None:
                return None
            if (is_outlier := np.isin(block.row_numbers, self.outliers)).all():
                continue
            losses, unit = candidate.noise.plain.row_losses(fitted.without(is_outlier))
            self.loss_unit = self.loss_unit if weight else loss_unit_for(unit)
            total += float(block.weights[~is_outlier] @ losses) * (unit / self.loss_unit) ** 2
            weight += float(block.weights[~is_outlier].sum())
        if not (loss := total / weight) < math.inf:
            return None
        # A conditional is one node to the search, but is shown written out.
        size = sum(1 for _ in sympy.preorder_traversal(node.expr))
        return Formula(node.expr, size, loss, candidate.description_length)
