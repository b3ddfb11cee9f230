"""The diagnostics of a formula on noisy rows."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial

import numpy as np
import scipy

from symgp.constants.diagnostics import Diagnostics
from symgp.inference.noise_estimate import NoiseEstimate
from symgp.inference.noise_models import Additive, NoiseModel, Relative, WithOutliers
from symgp.inference.noise_models.correlated import Correlated
from symgp.search.diagnosis.structure import structure_p_value
from symgp.search.diagnosis.validation import left_out_in_turn, observations_behind
from symgp.semantics.dataset import Dataset
from symgp.semantics.fitted import Fitted

# More rows would only show structure too faint to matter.
_ROWS_FOR_STRUCTURE = 2000
# Rows that expect fewer counts are left out of chi-squared, since one count there would own it.
_LEAST_MEAN = 0.5


def diagnosed(
    fitted: Fitted,
    noise: NoiseModel,
    jacobian: np.ndarray,
    cross_validates: bool,
    *,
    unit: float = 1.0,
    fitted_by: NoiseModel | None = None,
    suspects: tuple[int, ...] = (),
) -> Diagnostics:
    """What the residuals say, given a row of derivatives for each fitted constant.

    The target is in this `unit`. The fit was under the same `noise`, unless it was `fitted_by`
    another model. The pull of the `suspects`, which are rows that it kept, is no structure.
    """
    sound = ~noise.outliers(fitted)
    if sound.sum() <= len(jacobian):
        return Diagnostics()
    estimate = noise.estimate(fitted).scaled(unit)
    kept = noise.kept(fitted)
    found = _with_chi_squared(kept, estimate, len(jacobian))
    # Correlation is no excuse for residuals that the stated errors do not allow.
    is_correlated = bool(estimate.correlation) and not found.exceeds_errors
    ignores_correlation = bool(estimate.correlation) and not is_correlated
    p_value = _structure(fitted, setting_aside(noise, suspects), jacobian, ignores_correlation)
    found = replace(found, structure_p_value=p_value, is_correlated=is_correlated)
    # Otherwise the scatter is misfit, and no noise.
    if is_correlated or not found.has_structure:
        found = replace(found, noise=str(estimate))
    is_relative = bool(estimate.relative and not estimate.additive and kept.data.target.all())
    found = replace(found, is_share_of_value=is_relative)
    found = replace(found, error_share=_share(kept, kept.data, is_relative))
    if not cross_validates:
        return found
    precisions = (fitted_by or noise).negative_log_likelihood(fitted)[1][sound]
    counts = observations_behind(fitted.data)[sound]
    errors = left_out_in_turn(kept.residuals, jacobian[:, sound], precisions, counts)
    is_open = ~np.isfinite(errors)
    if 2 * is_open.sum() >= len(errors):
        return found
    predicted = kept.with_values(kept.data.target - errors).without(is_open)
    found = replace(found, is_cross_validated=True, unpredicted_rows=int(is_open.sum()))
    return with_prediction_error(found, predicted, round(counts[~is_open].sum()), kept.data, unit)


def with_prediction_error(
    found: Diagnostics, predicted: Fitted, rows: int, whole: Dataset, unit: float
) -> Diagnostics:
    """The diagnostics with the error on so many `rows` of the `whole`, fitted without them."""
    error = root_mean_square(predicted.residuals, predicted.data.weights) * unit
    if not math.isfinite(error):
        return replace(found, is_cross_validated=False)
    found = replace(found, prediction_error=error, predicted_rows=rows)
    if not found.is_share_predicted:
        return found
    return replace(found, error_share=_share(predicted, whole, found.is_share_of_value))


def _share(fitted: Fitted, whole: Dataset, is_relative: bool) -> float | None:
    """The root mean square error, over each row's value or else the spread of the `whole`."""
    sizes = np.abs(fitted.data.target) if is_relative else whole.spread
    share = root_mean_square(fitted.residuals / sizes, fitted.data.weights)
    return share if math.isfinite(share) and np.ptp(whole.target) else None


def setting_aside(noise: NoiseModel, rows: tuple[int, ...]) -> NoiseModel:
    """The model with these of the user's rows as its outliers, if there are any."""
    if not rows:
        return noise
    return WithOutliers(noise.base if isinstance(noise, WithOutliers) else noise, rows)


def _structure(
    fitted: Fitted, noise: NoiseModel, jacobian: np.ndarray, ignores_correlation: bool
) -> float | None:
    if len(fitted.data) > _ROWS_FOR_STRUCTURE:
        fewer = Fitted.of(fitted.node, fitted.data.rows(slice(_ROWS_FOR_STRUCTURE)))
        assert fewer is not None
        fitted, jacobian = fewer, jacobian[:, :_ROWS_FOR_STRUCTURE]
    if ignores_correlation:
        jacobian, fitted = jacobian[:, ~noise.outliers(fitted)], noise.kept(fitted)
        noise = noise.plain
    if not fitted.gradient:
        noise = _made_even(noise)
    return structure_p_value(fitted, jacobian, partial(noise.whitened, fitted))


def _made_even(noise: NoiseModel) -> NoiseModel:
    """The model with additive noise for relative, which about a constant would hide any trend."""
    if isinstance(noise, WithOutliers | Correlated):
        return replace(noise, base=_made_even(noise.base))
    return Additive() if isinstance(noise, Relative) else noise


def _with_chi_squared(fitted: Fitted, estimate: NoiseEstimate, constants: int) -> Diagnostics:
    """Diagnostics with only chi-squared, if the noise's size is known apart from the residuals."""
    data, excess = fitted.data, 1.0
    if data.errors is not None:
        total, rows = data.observations * estimate.factor**2, data.observations
    elif estimate.kind == "Poisson" and (is_counted := fitted.values >= _LEAST_MEAN).any():
        means, repeats = fitted.values[is_counted], data.repeats * data.weights[is_counted]
        total, rows = repeats @ (fitted.residuals[is_counted] ** 2 / means), repeats.sum()
        # A count with the mean m adds 2 + 1/m to the sum's variance, where a Gaussian adds 2.
        excess += float(np.mean(0.5 / means))
    else:
        return Diagnostics()
    freedom = round(rows) - constants
    if freedom < 1 or not math.isfinite(total):
        return Diagnostics()
    p_value = float(scipy.special.chdtrc(freedom / excess, total / excess))
    return Diagnostics(
        chi_squared=float(total), degrees_of_freedom=freedom, chi_squared_p_value=p_value
    )


def root_mean_square(values: np.ndarray, weights: np.ndarray) -> float:
    """The weighted root mean square, even of values whose squares would overflow."""
    largest = float(np.abs(values).max()) or 1.0
    return largest * math.sqrt(weights @ (values / largest) ** 2 / (weights.sum() or 1.0))
