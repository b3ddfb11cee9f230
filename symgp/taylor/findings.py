"""Numbers with errors, and what can be concluded from them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np

Value = TypeVar("Value")

# How many errors a discrepancy may be and still count as none, and how many show it to be real.
CONSISTENT, VIOLATED = 1.2, 3.0


@dataclass(frozen=True)
class Finding(Generic[Value]):
    """A feature with a confidence from 0, for "the data cannot tell", to 1, for a proof.

    In between it is a score that grows with the margin of the test, not a probability.
    """

    value: Value
    confidence: float


UNKNOWN: Finding[str] = Finding("unknown", 0.0)


def confidence_from(margin: float) -> float:
    """For a test that was passed by this many errors."""
    return float(np.clip(1 - 1.5 / max(margin, 1.0), 0.5, 0.99))


@dataclass(frozen=True)
class Estimate:
    """Values with errors, carried through arithmetic to first order.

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
        return self.value / (self.error + 1e-150)

    def significance(self) -> Any:
        """The root mean square of the values along the last axis, in errors.

        A few wild points, where a fit is easily wrong, can raise doubt but show no violation.
        """
        sizes = np.sort(np.abs(self.in_errors), axis=-1)
        most = sizes[..., int(0.85 * sizes.shape[-1])]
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
