"""Poisson noise, for a target that counts events.

A count y whose mean is m has the deviance d = 2*(y*log(y/m) - y + m), and minus its log-probability
is d/2 plus a term in y alone. Real counts often scatter more than that. Their variance is then
taken as a multiple of the mean, by the extended quasi-likelihood (Nelder and Pregibon 1987).
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from symgp.inference.noise_estimate import NoiseEstimate
from symgp.inference.noise_models.base import NoiseModel, summed_nats
from symgp.semantics.dataset import Dataset
from symgp.semantics.fitted import Fitted

# Every larger double is whole, and nothing is counted so finely.
_LARGEST_COUNT = 1e15
# A formula may fall to zero or below, but no mean is taken to be less than this.
_LEAST_MEAN = 1e-3
# In weights, no variance is less than this, or this share of the count. Otherwise a few rows where
# the last fit came near zero would own the next.
_LEAST_VARIANCE, _LEAST_SHARE_OF_COUNT = 0.02, 0.05
# The nats for the dispersion as one more unknown, and those for each row if the model was not asked
# for: the misfit of a wrong formula tends to grow with the target too.
_NATS_FOR_DISPERSION, _DISPERSED_HANDICAP = 3.0, 0.05


def are_counts(target: np.ndarray) -> bool:
    is_in_range = target.min() >= 0 and 0 < target.max() < _LARGEST_COUNT
    return bool(is_in_range and not (target[:64] % 1).any() and not (target % 1).any())


@dataclass(frozen=True)
class Poisson(NoiseModel):
    """Poisson noise has a variance equal to the formula's value, or a multiple of that above 1.

    If it was not `asked` for, the squared error is still what is reported.
    """

    asked: bool = False
    rounds: ClassVar[int] = 4
    least_scatter: ClassVar[float] = 1.0

    @property
    def loss_name(self) -> str:
        return "the mean Poisson deviance" if self.asked else super().loss_name

    def least_squares_rows(self, data: Dataset, fitted: Fitted | None = None) -> Dataset:
        return data.reweighted(1 / (data.target + 1 if fitted is None else _variances(fitted)))

    def standardised(self, fitted: Fitted) -> tuple[np.ndarray, np.ndarray]:
        derivatives = _variances(fitted) ** -0.5
        return fitted.residuals * derivatives, derivatives

    def distances(self, fitted: Fitted) -> np.ndarray:
        return np.sign(fitted.residuals) * np.sqrt(_deviances(fitted))

    def negative_log_likelihood(
        self, fitted: Fitted, perfect: bool = False
    ) -> tuple[float, np.ndarray]:
        if perfect:
            return super().negative_log_likelihood(fitted, perfect)
        data = fitted.data
        per_row, dispersion = self._fit(fitted)
        # This is minus the log-probability of a count that equals its mean, by Gosper's formula.
        at_mean = 0.5 * np.log(
            np.where(data.target > 0, 2 * data.target + 1 / 3, 1 / np.pi) * np.pi
        )
        per_row -= math.log(data.spread) + math.log(2 * math.pi * math.e) / 2
        nats = len(data) * per_row + summed_nats(data, at_mean)
        return nats, np.sqrt(data.weights / (dispersion * _variances(fitted)))

    def _fit(self, fitted: Fitted) -> tuple[float, float]:
        """The nats a row that depend on the formula, and the likeliest dispersion."""
        data = fitted.data
        mean = float(data.weights @ _deviances(fitted)) / len(data)
        if not 1 < mean < math.inf:
            return mean / 2, 1.0
        price = _NATS_FOR_DISPERSION / data.observations + _DISPERSED_HANDICAP * (not self.asked)
        return min((mean / 2, 1.0), ((1 + math.log(mean)) / 2 + price, mean))

    def estimate(self, fitted: Fitted) -> NoiseEstimate:
        dispersion = self._fit(fitted)[1]
        return NoiseEstimate("Poisson", fitted.data.observations, per_count=dispersion)

    def row_losses(self, fitted: Fitted) -> tuple[np.ndarray, float]:
        return (_deviances(fitted), 1.0) if self.asked else super().row_losses(fitted)


def _variances(fitted: Fitted) -> np.ndarray:
    least = np.maximum(_LEAST_SHARE_OF_COUNT * fitted.data.target, _LEAST_VARIANCE)
    return np.maximum(np.abs(fitted.values), least)


def _deviances(fitted: Fitted) -> np.ndarray:
    """Each row's deviance. A negative value is as far from a count of zero as its size is."""
    counts = fitted.data.target
    means = np.maximum(fitted.values, _LEAST_MEAN * (counts > 0))
    # Near the count, log1p keeps the digits that the difference needs.
    excess = (means - counts) / np.maximum(counts, 1)
    logs = np.log1p(np.maximum(excess, 1e-16 - 1))
    deviances = 2 * np.where(counts > 0, counts * (excess - logs), means)
    return np.maximum(deviances, 0) + 2 * np.maximum(-fitted.values, 0)
