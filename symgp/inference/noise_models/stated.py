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

# In units of the share of an input's variance that is error: how much steeper than its plain fit a
# trend is taken to be, which is twice what is needed on average; and the most nats a row that come
# from flattening.
_STEEPENING, _MOST_FLATTENING = 2.0, 3.0
# The outermost inputs lie within so many errors of either end, and a fold gains up to so many nats
# on each.
_OUTER, _NATS_PER_FOLDED_ROW = 4.0, 3.0
# Factors of a covariance are kept for so many sets of rows: all, and all but some outliers.
_KEPT_FACTORS = 3


@dataclass(frozen=True)
class StatedErrors(NoiseModel):
    """Stated errors are Gaussian; an input's reaches the target through the formula's gradient."""

    rounds: ClassVar[int] = 4
    least_scatter: ClassVar[float] = 1.0

    def _deviations(self, data: Dataset, fitted: Fitted | None) -> np.ndarray:
        """Each row's whole error. Only ratios of these are squared, as the errors may be huge."""
        assert data.errors is not None
        deviations = data.errors[-1]
        for axis, derivative in _slopes(fitted).items():
            deviations = np.hypot(deviations, derivative * data.errors[axis])
        return deviations

    def least_squares_rows(self, data: Dataset, fitted: Fitted | None = None) -> Dataset:
        """The rows with their inputs at the likeliest true values (Britt and Luecke 1973).

        Left where they were measured, the inputs would flatten the formula.
        """
        assert data.errors is not None
        deviations = self._deviations(data, fitted)
        columns, target = data.columns.copy(), data.target.copy()
        for axis, derivative in _slopes(fitted).items():
            assert fitted is not None
            share = derivative * data.errors[axis] / deviations
            shift = data.errors[axis] * np.clip(share * (fitted.residuals / deviations), -4, 4)
            columns[axis] += shift
            target += derivative * shift
        rows = data.reweighted((deviations.min() / deviations) ** 2)
        return replace(rows, columns=columns, target=target)

    def standardised(self, fitted: Fitted) -> tuple[np.ndarray, np.ndarray]:
        derivatives = 1 / self._deviations(fitted.data, fitted)
        return fitted.residuals * derivatives, derivatives

    def negative_log_likelihood(
        self, fitted: Fitted, perfect: bool = False
    ) -> tuple[float, np.ndarray]:
        nats, precisions = super().negative_log_likelihood(fitted, perfect)
        if _slopes(fitted):
            nats += self._gain_by_flattening(fitted) + self._gain_by_folding(fitted)
        return nats, precisions

    def _gain_by_folding(self, fitted: Fitted) -> float:
        """The nats that a formula may gain by turning back only among the outermost inputs.

        Those were most likely measured too far out, and a fold meets them where they are.
        """
        data, rows = fitted.data, 0.0
        assert data.errors is not None
        deviations = self._deviations(data, fitted)
        for axis, slopes in _slopes(fitted).items():
            column, errors = data.columns[axis], data.errors[axis]
            is_outer = np.minimum(column - column.min(), column.max() - column) < _OUTER * errors
            is_folded = slopes * np.sign(np.median(slopes)) < 0
            if is_outer[is_folded].all():
                rows += float(((slopes * errors / deviations) ** 2)[is_folded].sum())
        return _NATS_PER_FOLDED_ROW * rows

    def _gain_by_flattening(self, fitted: Fitted) -> float:
        """The nats that a formula gains only by being flatter than the trend that it describes.

        Errors spread the inputs beyond their true range, so a line seems to level off at both ends,
        and a formula that does so claims a smaller variance. Without that gain, formulas near the
        trend compete by chi-squared alone. The cap leaves the rest to a real curve.
        """
        data, axes = fitted.data, list(_slopes(fitted))
        assert data.errors is not None
        own, deviations = (
            data.errors[-1] / data.spread,
            self._deviations(data, fitted) / data.spread,
        )
        true_values = (data.target - fitted.residuals * (own / deviations) ** 2) / data.spread
        columns = data.columns[axes] - data.columns[axes].mean(axis=1, keepdims=True)
        widths = np.maximum(columns.std(axis=1, keepdims=True), 1e-300)
        errors = data.errors[axes] / widths
        # This is the share of each column's variance that is error, by which it flattens a trend.
        shares = np.minimum(np.mean(errors**2, axis=1), 1.0)
        if not np.isfinite(true_values.sum()):
            return 0.0
        trend = np.linalg.lstsq((columns / widths).T, true_values - true_values.mean())[0]
        trend *= 1 + _STEEPENING * shares
        of_trend = own**2 + trend**2 @ errors**2
        gain = float(np.log(of_trend / deviations**2).mean()) / 2
        return len(data) * min(max(gain, 0.0), _MOST_FLATTENING * float(shares.max()))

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
