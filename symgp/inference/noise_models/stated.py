"""Noise whose size the user has stated."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import scipy

from symgp.inference.noise_estimate import NoiseEstimate
from symgp.inference.noise_models.base import NoiseModel
from symgp.semantics.dataset import Dataset
from symgp.semantics.fitted import Fitted

# Factors of a covariance are kept for so many sets of rows: all, and all but some outliers.
_KEPT_FACTORS = 3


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


@dataclass(frozen=True)
class StatedCovariance(StatedErrors):
    """A stated covariance gives the target's errors and the correlations between them.

    Fits can only weight rows one by one. So they are given a target that such a fit meets where
    generalised least squares would, to first order, and repeating that converges on it.
    """

    rounds: ClassVar[int] = 6

    def __reduce__(self) -> tuple[Any, ...]:
        return StatedCovariance, ()  # The factors are too large to send with every candidate.

    @cached_property
    def _factors(self) -> dict[bytes, np.ndarray]:
        return {}

    def _factor(self, data: Dataset) -> np.ndarray:
        """The Cholesky factor of the correlations among these rows."""
        assert data.correlations is not None
        numbers = data.row_numbers
        if (factor := self._factors.pop(key := numbers.tobytes(), None)) is None:
            factor = np.asfortranarray(np.linalg.cholesky(data.correlations[numbers][:, numbers]))
        self._factors[key] = factor
        if len(self._factors) > _KEPT_FACTORS:
            del self._factors[next(iter(self._factors))]
        return factor

    def _decorrelated(self, data: Dataset, rows: np.ndarray) -> np.ndarray:
        return scipy.linalg.solve_triangular(
            self._factor(data), rows.T, lower=True, check_finite=False
        ).T

    def least_squares_rows(self, data: Dataset, fitted: Fitted | None = None) -> Dataset:
        if fitted is None:
            return super().least_squares_rows(data)
        return self.rows_for_step(fitted, fitted.floats.effects)

    def rows_for_step(self, fitted: Fitted, jacobian: np.ndarray) -> Dataset:
        """The rows for the next fit, given the formula's derivative in each of its constants."""
        rows = super().least_squares_rows(fitted.data)
        residuals, scale = self.standardised(fitted)
        scaled = jacobian * scale
        scaled /= np.maximum(np.abs(scaled).max(axis=1, keepdims=True), 1e-300)
        if not len(scaled) or not np.isfinite(scaled.sum() + residuals.sum()):
            return rows
        whitened = self._decorrelated(fitted.data, np.vstack([scaled, residuals]))
        generalised = np.linalg.lstsq(whitened[:-1].T, whitened[-1])[0]
        ordinary = np.linalg.lstsq(scaled.T, residuals)[0]
        return rows.with_target(rows.target + (generalised - ordinary) @ scaled / scale)

    def _variance(self, fitted: Fitted, standardised: np.ndarray) -> float:
        return super()._variance(fitted, self._decorrelated(fitted.data, standardised))

    def negative_log_likelihood(
        self, fitted: Fitted, perfect: bool = False
    ) -> tuple[float, np.ndarray]:
        nats, precisions = super().negative_log_likelihood(fitted, perfect)
        return nats + float(np.log(np.diagonal(self._factor(fitted.data))).sum()), precisions

    def whitened(self, fitted: Fitted, changes: np.ndarray) -> np.ndarray:
        return self._decorrelated(fitted.data, super().whitened(fitted, changes))

    def row_losses(self, fitted: Fitted) -> tuple[np.ndarray, float]:
        return self._decorrelated(fitted.data, self.standardised(fitted)[0]) ** 2, 1.0
