"""Gaussian noise of unknown size: additive, or relative to the target."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from symgp.inference.noise_estimate import NoiseEstimate
from symgp.inference.noise_models.base import NoiseModel
from symgp.inference.noise_models.misfit import flattens_a_curve
from symgp.semantics.dataset import Dataset
from symgp.semantics.fitted import Fitted

# Nats a row. The misfit of a wrong formula also tends to grow with the target, like relative noise.
_RELATIVE_HANDICAP = 0.1


@dataclass(frozen=True)
class Additive(NoiseModel):
    """Additive noise is Gaussian, and of one size on all rows.

    With a `step`, the target takes only multiples of that. The variance of rounding is then added,
    since a narrower density would give one of those values a probability above 1.
    """

    step: float = 0.0

    def _variance(self, fitted: Fitted, standardised: np.ndarray) -> float:
        return super()._variance(fitted, standardised) + (self.step / fitted.data.spread) ** 2 / 12


@dataclass(frozen=True)
class Relative(NoiseModel):
    """Relative noise is Gaussian on `asinh(y/knee)`: additive below the knee, relative above it.

    If it was not `asked` for, it must be clearly better than additive noise to be believed, and
    the squared error is still what is reported.
    """

    knee: float
    asked: bool = False
    rounds: ClassVar[int] = 2

    @property
    def loss_name(self) -> str:
        return "the mean squared relative error" if self.asked else super().loss_name

    def _derivative(self, values: np.ndarray) -> np.ndarray:
        return 1 / np.hypot(1, values / self.knee)

    def least_squares_rows(self, data: Dataset, fitted: Fitted | None = None) -> Dataset:
        # Weights from the target alone would favour the rows that the noise pulled down.
        derivatives = self._derivative(data.target)
        if fitted is not None:
            derivatives = np.clip(self._derivative(fitted.values), derivatives / 2, derivatives * 2)
        return data.reweighted(derivatives**2)

    def standardised(self, fitted: Fitted) -> tuple[np.ndarray, np.ndarray]:
        target = fitted.data.target
        derivatives = self._derivative(target) / self.knee
        linear = fitted.residuals * derivatives
        exact = np.arcsinh(target / self.knee) - np.arcsinh(fitted.values / self.knee)
        return np.where(np.abs(linear) < 1e-6, linear, exact), derivatives

    def negative_log_likelihood(
        self, fitted: Fitted, perfect: bool = False
    ) -> tuple[float, np.ndarray]:
        nats, precisions = super().negative_log_likelihood(fitted, perfect)
        # The values of a curve are skewed too, but they are not noise about a constant.
        if not (self.asked or perfect) and flattens_a_curve(fitted):
            return math.inf, precisions
        handicap = 0.0 if self.asked else 1 + _RELATIVE_HANDICAP * len(precisions)
        return nats + handicap, precisions

    def estimate(self, fitted: Fitted) -> NoiseEstimate:
        size = math.sqrt(self._variance(fitted, self.distances(fitted)))
        # A knee below the smallest target only keeps the logarithm finite.
        floor = size * self.knee if self.knee > np.abs(fitted.data.target).min() else 0.0
        return NoiseEstimate("relative", fitted.data.observations, additive=floor, relative=size)

    def row_losses(self, fitted: Fitted) -> tuple[np.ndarray, float]:
        if not self.asked:
            return super().row_losses(fitted)
        return (fitted.residuals / fitted.data.target) ** 2, 1.0
