"""Values of a fitted polynomial with their errors, and arithmetic that carries the errors along."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

# A discrepancy must show on more points than this quantile leaves out, to count as real.
_ROBUST_QUANTILE = 0.85


@dataclass(frozen=True)
class Estimate:
    """An estimate is an array of values with errors, which arithmetic carries to first order.

    The last axis of `scatter` holds draws of the error that comes from fitted coefficients, which
    can cancel between nearby points. `bias` is the variance due to missing terms, which cannot.
    """

    value: np.ndarray
    scatter: np.ndarray
    bias: np.ndarray

    @property
    def error(self) -> np.ndarray:
        draws = self.scatter.shape[-1]
        return np.sqrt(np.einsum("...i,...i", self.scatter, self.scatter) / draws + self.bias)

    @property
    def in_errors(self) -> np.ndarray:
        """Each value over its own error, which is its z-score."""
        return self.value / (self.error + 1e-150)

    def significance(self) -> Any:
        """The root mean square of the values along the last axis, in errors.

        A few wild points, where a fit is easily wrong, can raise doubt but show no violation.
        """
        sizes = np.sort(np.abs(self.in_errors), axis=-1)
        most = sizes[..., int(_ROBUST_QUANTILE * sizes.shape[-1])]
        return np.minimum(np.sqrt(np.mean(sizes**2, axis=-1)), np.maximum(2 * most, 2.0))

    def __getitem__(self, where: Any) -> Estimate:
        return Estimate(self.value[where], self.scatter[where], self.bias[where])

    def __add__(self, other: Estimate) -> Estimate:
        scatter = self.scatter + other.scatter
        return Estimate(self.value + other.value, scatter, self.bias + other.bias)

    def __sub__(self, other: Estimate) -> Estimate:
        scatter = self.scatter - other.scatter
        return Estimate(self.value - other.value, scatter, self.bias + other.bias)

    def __mul__(self, other: Estimate) -> Estimate:
        scatter = self.scatter * other.value[..., None] + other.scatter * self.value[..., None]
        bias = self.bias * other.value**2 + other.bias * self.value**2
        return Estimate(self.value * other.value, scatter, bias)
