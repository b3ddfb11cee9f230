"""The diagnostics of a formula on noisy rows."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial

import numpy as np
import scipy

from symgp.constants.diagnostics import Diagnostics
from symgp.inference.noise_models import NoiseModel
from symgp.search.diagnosis.structure import structure_p_value
from symgp.search.diagnosis.validation import left_out_in_turn
from symgp.semantics.fitted import Fitted

# More rows would only show structure too faint to matter.
_ROWS_FOR_STRUCTURE = 2000


def diagnosed(
    fitted: Fitted, noise: NoiseModel, jacobian: np.ndarray, cross_validates: bool, unit: float = 1
) -> Diagnostics:
    """What the residuals say, given a row of derivatives for each fitted constant.

    The fitted rows' target is in this `unit`.
    """
    sound = ~noise.outliers(fitted)
    spare = int(sound.sum()) - len(jacobian)
    if spare < 1:
        return Diagnostics()
    found = Diagnostics(structure_p_value=_structure(fitted, noise, jacobian))
    if (chi_squared := _chi_squared(fitted, noise, sound)) is not None:
        freedom = round(sound.sum() * fitted.data.repeats) - len(jacobian)
        p_value = float(scipy.special.chdtrc(freedom, chi_squared))
        found = replace(
            found, chi_squared=chi_squared, degrees_of_freedom=freedom, chi_squared_p_value=p_value
        )
    if cross_validates:
        precisions = noise.negative_log_likelihood(fitted)[1][sound]
        errors = left_out_in_turn(fitted.residuals[sound], jacobian[:, sound], precisions)
        error = root_mean_square(errors, fitted.data.weights[sound]) * unit
        if math.isfinite(error):
            found = replace(
                found, prediction_error=error, predicted_rows=len(errors), is_cross_validated=True
            )
    return found


def _structure(fitted: Fitted, noise: NoiseModel, jacobian: np.ndarray) -> float | None:
    if len(fitted.data) > _ROWS_FOR_STRUCTURE:
        fewer = Fitted.of(fitted.node, fitted.data.rows(slice(_ROWS_FOR_STRUCTURE)))
        assert fewer is not None
        fitted, jacobian = fewer, jacobian[:, :_ROWS_FOR_STRUCTURE]
    return structure_p_value(fitted, jacobian, partial(noise.whitened, fitted))


def _chi_squared(fitted: Fitted, noise: NoiseModel, sound: np.ndarray) -> float | None:
    data = fitted.data
    if data.errors is None:
        return None
    squares = noise.plain.row_losses(fitted.without(~sound))[0]
    total = float(data.repeats * data.weights[sound] @ squares)
    return total if math.isfinite(total) else None


def root_mean_square(values: np.ndarray, weights: np.ndarray) -> float:
    """The weighted root mean square, even of values whose squares would overflow."""
    largest = float(np.abs(values).max()) or 1.0
    return largest * math.sqrt(weights @ (values / largest) ** 2 / (weights.sum() or 1.0))
