"""The losses that are not Gaussian and must be asked for: robust, absolute, or a function."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from symgp.inference.noise_estimate import NoiseEstimate
from symgp.inference.noise_models.base import RESOLUTION, NoiseModel
from symgp.semantics.dataset import Dataset
from symgp.semantics.fitted import Fitted

RowLoss = Callable[[np.ndarray, np.ndarray], Any]


@dataclass(frozen=True)
class Robust(NoiseModel):
    """Robust noise is Student's t with three degrees of freedom, so outliers barely count."""

    rounds: ClassVar[int] = 8

    @property
    def loss_name(self) -> str:
        return "the mean absolute error"

    def _scale(self, fitted: Fitted) -> float:
        floor = RESOLUTION * np.median(np.abs(fitted.data.target)) + 1e-30 * fitted.data.spread
        return float(1.3 * np.median(np.abs(fitted.residuals)) + floor)

    def _trust(self, fitted: Fitted) -> np.ndarray:
        return 1 / (1 + (fitted.residuals / self._scale(fitted)) ** 2 / 3)

    def least_squares_rows(self, data: Dataset, fitted: Fitted | None = None) -> Dataset:
        return data if fitted is None else data.reweighted(self._trust(fitted))

    def trusted_rows(self, fitted: Fitted) -> Dataset:
        return self.least_squares_rows(fitted.data, fitted).rows(self._trust(fitted) > 1e-3)

    def negative_log_likelihood(
        self, fitted: Fitted, perfect: bool = False
    ) -> tuple[float, np.ndarray]:
        if perfect:
            return super().negative_log_likelihood(fitted, perfect)
        data, scale, trust = fitted.data, self._scale(fitted), self._trust(fitted)
        nats = len(data) * math.log(scale / data.spread) - 2 * data.weights @ np.log(trust)
        return float(nats), np.sqrt(data.weights * trust) / scale

    def estimate(self, fitted: Fitted) -> NoiseEstimate:
        # With three degrees of freedom, the variance is three times the square of the scale.
        deviation = math.sqrt(3) * self._scale(fitted)
        return NoiseEstimate("heavy-tailed", fitted.data.observations, additive=deviation)

    def row_losses(self, fitted: Fitted) -> tuple[np.ndarray, float]:
        return np.abs(fitted.residuals), 1.0


@dataclass(frozen=True)
class Custom(NoiseModel):
    """A custom loss is a function of target and prediction, row by row, least where they agree."""

    function: RowLoss
    rounds: ClassVar[int] = 6

    @property
    def loss_name(self) -> str:
        is_absolute = self.function is absolute_error
        return "the mean absolute error" if is_absolute else "the mean of a function that was given"

    def __call__(self, target: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        losses = np.asarray(self.function(target.copy(), predictions.copy()), dtype=float)
        if losses.shape != target.shape:
            raise ValueError(
                f"loss(y, prediction) must give one number for each of the {len(target)} rows, "
                f"but gave shape {losses.shape}; leave out the mean"
            )
        if (losses < 0).any():
            raise ValueError(f"loss(y, prediction) must not be negative, but gave {losses.min():g}")
        return losses

    def least_squares_rows(self, data: Dataset, fitted: Fitted | None = None) -> Dataset:
        if fitted is None:
            return data
        residuals = fitted.residuals
        gain = self(data.target, fitted.values) - self(
            data.target, fitted.values + 1e-3 * residuals
        )
        factors = np.nan_to_num(gain / (residuals**2 + 1e-4 * np.median(residuals**2)), posinf=0.0)
        largest = factors.max()
        return data.reweighted(np.maximum(factors, 1e-9 * largest)) if largest > 0 else data

    def negative_log_likelihood(
        self, fitted: Fitted, perfect: bool = False
    ) -> tuple[float, np.ndarray]:
        data = fitted.data
        mean = 0.0 if perfect else float(data.weights @ self.row_losses(fitted)[0]) / len(data)
        return 0.5 * len(data) * math.log(mean + 1e-300), super().negative_log_likelihood(
            fitted, perfect
        )[1]

    def row_losses(self, fitted: Fitted) -> tuple[np.ndarray, float]:
        return self(fitted.data.target, fitted.values), 1.0


def absolute_error(target: np.ndarray, predictions: np.ndarray) -> np.ndarray:
    return np.abs(target - predictions)
