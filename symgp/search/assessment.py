"""The evidence for a formula as it is printed."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import sympy

from symgp.constants.evidence import Evidence, Level
from symgp.inference.appraisal import Appraiser, Candidate
from symgp.inference.noise_models import NoiseModel
from symgp.search.diagnosis.imitation import doubt, float_effects
from symgp.search.diagnosis.summary import (
    diagnosed,
    root_mean_square,
    setting_aside,
    with_prediction_error,
)
from symgp.search.diagnosis.validation import left_out_together, observations_behind
from symgp.search.task import Task
from symgp.semantics.fitted import Fitted

# Enough rows to tell how far the held-out ones moved the constants.
_ROWS_FOR_DIGITS = 2000
# Fewer held-out rows give the error to worse than 13%, so all rows are left out in turn instead.
_ROWS_FOR_ERROR = 30


def assess(
    task: Task,
    appraiser: Appraiser,
    shown: sympy.Expr,
    chosen: Candidate,
    explains: bool,
    is_refitted: bool = True,
    outliers: tuple[int, ...] = (),
) -> Evidence:
    """The evidence for the `chosen` formula in the form that is `shown`, on the appraiser's rows.

    `explains` says that it beats a constant. If it `is_refitted` on all rows, the held-out ones are
    judged by the constants that it would have had without them. `outliers` are those among all the
    user's rows, of which the appraiser may have seen only some.
    """
    builder = task.language.builder
    node = builder.intern(shown)
    expr = shown if task.unit == 1 else builder.scale(1 / task.unit, node).expr
    fitted = appraiser.fitted(expr)
    if fitted is None:  # Rescaling it overflowed.
        expr, fitted = chosen.genome, appraiser.fitted(chosen.genome)
        assert fitted is not None
    judged = appraiser.appraise(expr) if chosen.fits_digits or is_refitted else None
    if judged is not None and holds_on_all_rows(task, appraiser, judged):
        return exact_evidence(task, fitted, judged.noise)
    # Making its constants exact may have left no more than a constant.
    noise, level = chosen.noise, Level.APPROXIMATE if explains and fitted.gradient else Level.NONE
    named = setting_aside(noise, outliers)
    unused, digits = _held_out(task, fitted, named, is_refitted)
    count = _observations(task, unused)
    cross_validates = is_refitted and (unused is None or len(unused.data) < _ROWS_FOR_ERROR)
    found = diagnosed(fitted, noise, float_effects(fitted), cross_validates, unit=task.unit)
    if unused is not None and found.prediction_error is None:
        found = with_prediction_error(found, unused, count, noise.kept(fitted).data, task.unit)
    return Evidence(level, count, digits, outliers=len(outliers), diagnostics=found)


def in_context(evidence: Evidence, outliers: int, probabilities: Sequence[float]) -> Evidence:
    """The evidence with the count of outliers among all rows, and the chosen form's standing.

    `probabilities` are those of the rivals, the chosen one first, or none if no others were sought.
    """
    found = evidence.diagnostics
    if found is not None and probabilities and evidence.level is not Level.NONE:
        own, *others = probabilities
        best = max(others, default=0.0)
        found = replace(found, probability=own, next_probability=best, rivals=len(others))
    return replace(evidence, outliers=outliers, diagnostics=found)


def exact_evidence(task: Task, fitted: Fitted, noise: NoiseModel) -> Evidence:
    """The evidence for a formula that meets every recorded digit, except on its outliers."""
    outliers = noise.outliers(fitted)
    unused, digits = _held_out(task, fitted, noise, is_refitted=False)
    count = _observations(task, unused)
    sound = noise.kept(fitted)
    evidence = Evidence(Level.APPROXIMATE, count, digits, outliers=int(outliers.sum()))
    # A search that kept no rows back had too few, whereas the user's own formula needs none.
    if task.held_out is None and task.knowledge.template is None:
        return evidence
    if reason := doubt(sound, task.precision):
        return replace(evidence, doubt=reason)
    if count:
        return replace(evidence, level=Level.EXACT)
    spare = len(sound.data) - len(float_effects(sound))
    if spare < 1:
        return evidence
    return replace(evidence, level=Level.EXACT, unused_rows=spare, unit="spare row")


def holds_on_all_rows(task: Task, appraiser: Appraiser, judged: Candidate) -> bool:
    """Whether a formula meets every recorded digit, on the appraiser's rows and on the others."""
    if not judged.fits_digits:
        return False
    return task.missed_rows(judged.genome, task.rescaled(task.all_rows), appraiser.data) is None


def _held_out(
    task: Task, fitted: Fitted, noise: NoiseModel, is_refitted: bool
) -> tuple[Fitted | None, float]:
    """The held-out rows that are no outliers, with what is predicted there; and the digits agreed.

    Where there are none, the digits are those of the fitted rows.
    """
    joined = None
    if task.held_out is not None:
        seen = task.data.rows(slice(_ROWS_FOR_DIGITS))
        joined = Fitted.of(fitted.node, seen.joined(task.rescaled(task.held_out)))
    if joined is not None:
        outliers, residuals = noise.outliers(joined), joined.residuals
        is_unused = (np.arange(len(outliers)) >= len(seen)) & ~outliers
        # Beside more rows than these, the held-out ones barely moved the constants.
        if is_refitted and len(seen) == len(task.data):
            precisions = noise.negative_log_likelihood(joined)[1]
            jacobian = float_effects(joined)
            residuals = left_out_together(residuals, jacobian, precisions, is_unused | outliers)
        if is_unused.any():
            unused = joined.with_values(joined.data.target - residuals).without(~is_unused)
            return unused, _digits(joined, noise, residuals, is_unused)
    return None, digits_agreed(fitted, noise)


def _observations(task: Task, unused: Fitted | None) -> int:
    """How many of the user's observations were merged into these rows."""
    if unused is None:
        return 0
    if task.all_rows.repeats == 1:
        return len(unused.data)
    is_unused = np.isin(task.all_rows.row_numbers, unused.data.row_numbers)
    return round(observations_behind(task.all_rows)[is_unused].sum())


def digits_agreed(fitted: Fitted, noise: NoiseModel) -> float:
    """The digits to which a formula and the target agree, with rows weighted as in a fit."""
    return _digits(fitted, noise, fitted.residuals, ~noise.outliers(fitted))


def _digits(fitted: Fitted, noise: NoiseModel, residuals: np.ndarray, rows: np.ndarray) -> float:
    weights = noise.least_squares_rows(fitted.data, fitted).weights[rows]
    miss = root_mean_square(residuals[rows], weights)
    size = root_mean_square(fitted.data.target[rows], weights)
    relative = miss / size if size else math.inf if miss else 0.0
    return max(0.0, -math.log10(relative + 1e-16)) if relative < math.inf else 0.0
