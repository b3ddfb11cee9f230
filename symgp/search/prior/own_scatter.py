"""The scatter about a user's own formula, which least squares fitted as even and independent."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from symgp.inference.appraisal import Appraiser
from symgp.inference.noise_estimate import NoiseEstimate
from symgp.inference.noise_models import Additive, NoiseModel, Poisson, noise_models
from symgp.inference.noise_models.correlated import (
    Correlated,
    correlation_about,
    likeliest_correlation,
)
from symgp.inference.suspects import Influence
from symgp.inference.uncertainty import NoiseScale
from symgp.search.diagnosis.validation import left_out_together
from symgp.semantics.fitted import Fitted

# Users compare the textbook's errors with other programs', so only odds of 20 overrule those.
_NATS_FOR_UNEVEN = _NATS_FOR_CORRELATED = math.log(20)
# Noise whose size varies by less than this factor is still served fairly by those errors.
_WIDE_RATIO = 6
# Tables are often sorted into runs and replicates, whose misfit makes neighbours a little alike. So
# a correlation down the table counts only if it leaves the rows worth less than this share.
_WORTH_DOWN_A_TABLE = 1 / 3
# Rows where the formula nears zero are taken to have at least this share of the largest variance.
_LEAST_SHARE = 1e-3


@dataclass(frozen=True)
class Proportional(NoiseModel):
    """Proportional noise has a variance that grows with the value, as a rate of counts has.

    The variance of rounding to a `step` is added, as it is to that of additive noise.
    """

    step: float = 0.0

    def standardised(self, fitted: Fitted) -> tuple[np.ndarray, np.ndarray]:
        sizes = np.abs(fitted.values)
        derivatives = np.maximum(sizes, _LEAST_SHARE * sizes.max() + 1e-300) ** -0.5
        return fitted.residuals * derivatives, derivatives

    def _variance(self, fitted: Fitted, standardised: np.ndarray) -> float:
        rounding = np.mean((self.step * self.standardised(fitted)[1]) ** 2) / 12
        return super()._variance(fitted, standardised) + float(rounding)

    def estimate(self, fitted: Fitted) -> NoiseEstimate:
        variance = self._variance(fitted, self.standardised(fitted)[0])
        return NoiseEstimate("proportional", fitted.data.observations, per_count=variance)


class Scatter(NamedTuple):
    """A scatter is the `noise` that the residuals show, and a model that sets `suspects` aside."""

    noise: NoiseModel
    suspects: NoiseModel

    @classmethod
    def of(
        cls, fitted: Fitted, fitted_by: NoiseModel, jacobian: np.ndarray, appraiser: Appraiser
    ) -> Scatter:
        """Judge the residuals of a fit under one model, given its derivative in each unknown."""
        if not appraiser.seeks_outliers:
            return cls(fitted_by, fitted_by)
        unpulled = Influence(fitted, fitted_by, jacobian).unpulled()
        suspects = appraiser.likeliest_noise(unpulled)
        # Judged on all rows, an outlier where the formula is large would pass for uneven noise.
        sound = suspects.kept(unpulled) if suspects.outliers(fitted).any() else fitted
        noise = _independent(sound, fitted_by, jacobian[:, ~suspects.outliers(fitted)])
        # The size of a drift can happen to follow the value, so even noise is tried too.
        found = (correlation_about(sound, base) for base in dict.fromkeys((fitted_by, noise)))
        clear = [m for m in found if m is not None and _is_clear(m, sound)]
        nats = {m: _nats(m.base, sound) - m.gain(sound) for m in clear}
        return cls(min(nats, key=nats.__getitem__) if nats else noise, suspects)

    def on_more_rows(self, fitted: Fitted) -> NoiseModel:
        """The noise where rows lie closer together, since a correlation is measured in gaps."""
        if not isinstance(noise := self.noise, Correlated):
            return noise
        return likeliest_correlation(fitted, noise.base, noise.axis.column)


def _is_clear(model: Correlated, fitted: Fitted) -> bool:
    """Whether a correlation clearly beats independent noise, with or without a smooth misfit."""
    worth = model.estimate(fitted).effective_rows / fitted.data.observations
    if model.axis.column is None and worth > _WORTH_DOWN_A_TABLE:
        return False
    return model.gain(fitted) > max(model.gain_of_trend(fitted), 0.0) + _NATS_FOR_CORRELATED


def _independent(fitted: Fitted, fitted_by: NoiseModel, jacobian: np.ndarray) -> NoiseModel:
    """The model of the fit, unless the residuals clearly show uneven noise."""
    if not isinstance(fitted_by, Additive):
        return fitted_by
    even, *uneven = *noise_models(fitted.data), Proportional(fitted_by.step)
    least = _nats(even, fitted)
    shown = [model for model in uneven if _nats(model, fitted) < least]
    # Least squares neglects the small values, so each model is compared at its own best fit.
    return min(shown, key=lambda m: _nats(m, _refitted(fitted, m, jacobian)), default=fitted_by)


def _refitted(fitted: Fitted, model: NoiseModel, jacobian: np.ndarray) -> Fitted:
    """The formula with the values that a step of fitting under the model would give it."""
    precisions, nothing = model.negative_log_likelihood(fitted)[1], np.zeros(len(fitted.data), bool)
    residuals = left_out_together(fitted.residuals, jacobian, precisions, nothing)
    return fitted.with_values(fitted.data.target - residuals)


def _nats(model: NoiseModel, fitted: Fitted) -> float:
    """Minus the log of a model's posterior probability."""
    nats, precisions = model.negative_log_likelihood(fitted)
    deviations = np.sqrt(fitted.data.weights) / precisions
    is_wide = deviations.max() > _WIDE_RATIO * deviations.min()
    if not math.isfinite(nats) or (isinstance(model, Proportional) and not is_wide):
        return math.inf
    if isinstance(model, Poisson):  # Least squares hides much of the largest counts' scatter.
        return nats - _NATS_FOR_UNEVEN * is_wide
    return nats if isinstance(model, Additive) else nats + _NATS_FOR_UNEVEN


def sandwich_root(
    fitted: Fitted, jacobian: np.ndarray, fitted_by: NoiseModel, noise: NoiseModel
) -> np.ndarray:
    """A square root of the covariance of least-squares estimates under another `noise`.

    The estimates are a linear map A of the target, so their covariance is A V A' if the rows have
    the covariance V (Huber 1967). That comes from the model, which is steadier than the residuals.
    """
    data, scale = fitted.data, fitted_by.negative_log_likelihood(fitted)[1]
    scale = scale / scale.max()
    norms = np.maximum(np.abs(jacobian).max(axis=1, keepdims=True), 1e-300)
    response = np.linalg.pinv((jacobian / norms * scale).T, rcond=0) * scale / norms
    inflation = NoiseScale.of(fitted, noise, len(jacobian)).inflation
    deviations = inflation / noise.negative_log_likelihood(fitted)[1] / math.sqrt(data.repeats)
    response = response * deviations
    if isinstance(noise, Correlated):
        response = noise.mixed(fitted, response)
    return np.asarray(np.linalg.qr(response.T, "r")).T
