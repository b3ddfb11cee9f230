"""Noise whose size the user has stated."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from symgp.inference.noise_estimate import NoiseEstimate
from symgp.inference.noise_models.base import NoiseModel
from symgp.semantics.dataset import Dataset
from symgp.semantics.fitted import Fitted


@dataclass(frozen=True)
class StatedErrors(NoiseModel):
    """Stated errors are Gaussian; an input's reaches the target through the formula's gradient."""

    rounds: ClassVar[int] = 4
    least_scatter: ClassVar[float] = 1.0

    def _stated_variance(self, data: Dataset, fitted: Fitted | None) -> np.ndarray:
        assert data.errors is not None
        variance = data.errors[-1] ** 2
        for axis, derivative in _slopes(fitted).items():
            variance = variance + (derivative * data.errors[axis]) ** 2
        return variance

    def least_squares_rows(self, data: Dataset, fitted: Fitted | None = None) -> Dataset:
        """The rows with their inputs at the likeliest true values (Britt and Luecke 1973).

        Left where they were measured, the inputs would flatten the formula.
        """
        assert data.errors is not None
        variance = self._stated_variance(data, fitted)
        columns, target = data.columns.copy(), data.target.copy()
        for axis, derivative in _slopes(fitted).items():
            assert fitted is not None
            shift = data.errors[axis] ** 2 * derivative * fitted.residuals / variance
            shift = np.clip(shift, -4 * data.errors[axis], 4 * data.errors[axis])
            columns[axis] += shift
            target += derivative * shift
        return replace(data.reweighted(1 / variance), columns=columns, target=target)

    def standardised(self, fitted: Fitted) -> tuple[np.ndarray, np.ndarray]:
        derivatives = self._stated_variance(fitted.data, fitted) ** -0.5
        return fitted.residuals * derivatives, derivatives

    def estimate(self, fitted: Fitted) -> NoiseEstimate:
        residuals, derivatives = self.standardised(fitted)
        factor = math.sqrt(self._variance(fitted, residuals))
        typical = max(factor, 1.0) / float(np.median(derivatives))
        return NoiseEstimate("stated", fitted.data.observations, additive=typical, factor=factor)

    def row_losses(self, fitted: Fitted) -> tuple[np.ndarray, float]:
        return self.standardised(fitted)[0] ** 2, 1.0


def _slopes(fitted: Fitted | None) -> dict[int, np.ndarray]:
    """The formula's gradient, if any input is uncertain."""
    errors = None if fitted is None else fitted.data.errors
    return fitted.gradient if fitted and errors is not None and errors[:-1].any() else {}
