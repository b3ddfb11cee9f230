"""Losses and models of the noise. Each is minimised by reweighted least squares."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from symgp.semantics.dataset import Dataset
from symgp.semantics.fitted import Fitted

RowLoss = Callable[[np.ndarray, np.ndarray], Any]
LOSS_NAMES = ("auto", "squared", "relative", "absolute", "robust")

# No residual can be told from zero below this share of the target: doubles end there.
_RESOLUTION = 1e-15


@dataclass(frozen=True)
class Additive:
    """Gaussian noise of one size on all rows, and the defaults for the other models."""

    # How many least-squares fits it takes to minimise.
    rounds: ClassVar[int] = 1

    def working(self, data: Dataset, fitted: Fitted | None = None) -> Dataset:
        """Rows on which least squares improves the present fit, or makes a first one."""
        return data

    def final(self, fitted: Fitted) -> Dataset:
        """The rows on which constants are made exact."""
        return self.working(fitted.data, fitted)

    def standardised(self, fitted: Fitted) -> tuple[np.ndarray, np.ndarray]:
        """Residuals that should all have one variance, and their slopes in the target."""
        slopes = np.full(len(fitted.data), 1 / fitted.data.spread)
        return fitted.residuals * slopes, slopes

    def surprise(self, fitted: Fitted, perfect: bool = False) -> tuple[float, np.ndarray]:
        """Minus the log-likelihood, and the reciprocal of the noise's deviation on each row."""
        data = fitted.data
        residuals, slopes = self.standardised(fitted)
        floor = float(np.mean((_RESOLUTION * data.target * slopes) ** 2)) + 1e-60
        variance = floor + (0.0 if perfect else float(data.weights @ residuals**2) / len(data))
        precisions = slopes * np.sqrt(data.weights / variance)
        return -float(np.log(precisions * data.spread).sum()), precisions

    def per_row(self, fitted: Fitted) -> tuple[np.ndarray, float]:
        """The loss that is reported, over the square of a unit that keeps it from overflowing."""
        return (fitted.residuals / fitted.data.spread) ** 2, fitted.data.spread


@dataclass(frozen=True)
class Relative(Additive):
    """Gaussian noise on `asinh(y/knee)`: additive well below the knee, and relative above it.

    If it was not `asked` for, it must be clearly better than additive noise to be believed, and
    the squared error is still what is reported.
    """

    knee: float
    asked: bool = False
    rounds: ClassVar[int] = 2

    def _slope(self, values: np.ndarray) -> np.ndarray:
        return 1 / np.hypot(1, values / self.knee)

    def working(self, data: Dataset, fitted: Fitted | None = None) -> Dataset:
        # Weights from the target alone would favour the rows that the noise pulled down.
        slopes = self._slope(data.target)
        if fitted is not None:
            slopes = np.clip(self._slope(fitted.values), slopes / 2, slopes * 2)
        return data.reweighted(slopes**2)

    def standardised(self, fitted: Fitted) -> tuple[np.ndarray, np.ndarray]:
        target = fitted.data.target
        slopes = self._slope(target) / self.knee
        linear = fitted.residuals * slopes
        exact = np.arcsinh(target / self.knee) - np.arcsinh(fitted.values / self.knee)
        return np.where(np.abs(linear) < 1e-6, linear, exact), slopes

    def surprise(self, fitted: Fitted, perfect: bool = False) -> tuple[float, np.ndarray]:
        surprise, precisions = super().surprise(fitted, perfect)
        return surprise + (0.0 if self.asked else 1 + 0.1 * len(precisions)), precisions

    def per_row(self, fitted: Fitted) -> tuple[np.ndarray, float]:
        if not self.asked:
            return super().per_row(fitted)
        return (fitted.residuals / fitted.data.target) ** 2, 1.0


@dataclass(frozen=True)
class Measured(Additive):
    """Stated uncertainties. Those of the inputs reach the target through the formula's slopes."""

    rounds: ClassVar[int] = 4

    def _variance(self, data: Dataset, fitted: Fitted | None) -> np.ndarray:
        assert data.errors is not None
        variance = data.errors[-1] ** 2
        for axis, slope in (fitted.gradient if fitted else {}).items():
            variance = variance + (slope * data.errors[axis]) ** 2
        return variance

    def working(self, data: Dataset, fitted: Fitted | None = None) -> Dataset:
        """Inputs move to their likeliest true values (Britt and Luecke 1973); left where they
        were measured, they would flatten the formula."""
        assert data.errors is not None
        variance = self._variance(data, fitted)
        columns, target = data.columns.copy(), data.target.copy()
        for axis, slope in (fitted.gradient if fitted else {}).items():
            assert fitted is not None
            shift = data.errors[axis] ** 2 * slope * fitted.residuals / variance
            shift = np.clip(shift, -4 * data.errors[axis], 4 * data.errors[axis])
            columns[axis] += shift
            target += slope * shift
        return replace(data.reweighted(1 / variance), columns=columns, target=target)

    def standardised(self, fitted: Fitted) -> tuple[np.ndarray, np.ndarray]:
        slopes = self._variance(fitted.data, fitted) ** -0.5
        return fitted.residuals * slopes, slopes

    def per_row(self, fitted: Fitted) -> tuple[np.ndarray, float]:
        return self.standardised(fitted)[0] ** 2, 1.0


@dataclass(frozen=True)
class Robust(Additive):
    """Student's t with three degrees of freedom, under which an outlier has almost no pull."""

    rounds: ClassVar[int] = 8

    def _scale(self, fitted: Fitted) -> float:
        floor = _RESOLUTION * np.median(np.abs(fitted.data.target)) + 1e-30 * fitted.data.spread
        return float(1.3 * np.median(np.abs(fitted.residuals)) + floor)

    def _trust(self, fitted: Fitted) -> np.ndarray:
        return 1 / (1 + (fitted.residuals / self._scale(fitted)) ** 2 / 3)

    def working(self, data: Dataset, fitted: Fitted | None = None) -> Dataset:
        return data if fitted is None else data.reweighted(self._trust(fitted))

    def final(self, fitted: Fitted) -> Dataset:
        return self.working(fitted.data, fitted).rows(self._trust(fitted) > 1e-3)

    def surprise(self, fitted: Fitted, perfect: bool = False) -> tuple[float, np.ndarray]:
        if perfect:
            return super().surprise(fitted, perfect)
        data, scale, trust = fitted.data, self._scale(fitted), self._trust(fitted)
        surprise = len(data) * math.log(scale / data.spread) - 2 * data.weights @ np.log(trust)
        return float(surprise), np.sqrt(data.weights * trust) / scale

    def per_row(self, fitted: Fitted) -> tuple[np.ndarray, float]:
        return np.abs(fitted.residuals), 1.0


@dataclass(frozen=True)
class Custom(Additive):
    """A function of target and prediction that gives each row's loss, least where they agree."""

    function: RowLoss
    rounds: ClassVar[int] = 6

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

    def working(self, data: Dataset, fitted: Fitted | None = None) -> Dataset:
        if fitted is None:
            return data
        residuals = fitted.residuals
        gain = self(data.target, fitted.values) - self(
            data.target, fitted.values + 1e-3 * residuals
        )
        factors = np.nan_to_num(gain / (residuals**2 + 1e-4 * np.median(residuals**2)), posinf=0.0)
        largest = factors.max()
        return data.reweighted(np.maximum(factors, 1e-9 * largest)) if largest > 0 else data

    def surprise(self, fitted: Fitted, perfect: bool = False) -> tuple[float, np.ndarray]:
        data = fitted.data
        mean = 0.0 if perfect else float(data.weights @ self.per_row(fitted)[0]) / len(data)
        return 0.5 * len(data) * math.log(mean + 1e-300), super().surprise(fitted, perfect)[1]

    def per_row(self, fitted: Fitted) -> tuple[np.ndarray, float]:
        return self(fitted.data.target, fitted.values), 1.0


def _absolute_error(target: np.ndarray, predictions: np.ndarray) -> np.ndarray:
    return np.abs(target - predictions)


def noise_models(data: Dataset, loss: str | RowLoss = "auto") -> list[Additive]:
    """The models that a loss allows. "auto" adds relative ones if the target varies enough."""
    if callable(loss) or loss == "absolute":
        return [Custom(loss if callable(loss) else _absolute_error)]
    if loss == "robust":
        return [Robust()]
    if data.errors is not None:
        return [Measured()]
    sizes = np.sort(np.abs(data.target[data.target != 0][:4096]))
    if loss == "squared" or not len(sizes):
        return [Additive()]
    if loss == "relative":
        return [Relative(float(max(sizes[0] / 100, 1e-140 * sizes[-1])), asked=True)]
    smallest = max(sizes[len(sizes) // 200] / 2, 1e-140 * sizes[-1])
    middle = max(sizes[len(sizes) // 3], smallest)
    knees = [smallest] if middle < 4 * smallest else [middle, smallest]
    return [Additive(), *(Relative(float(knee)) for knee in knees if 5 * knee < sizes[-1])]
