"""Noise models: how residuals are distributed, and so how a formula is fitted and judged.

Every fit is by least squares. A model with another likelihood is fitted by iteratively reweighted
least squares: it gives the rows the weights under which a step of that improves its likelihood.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from symgp.inference.noise_estimate import NoiseEstimate
from symgp.semantics.dataset import Dataset
from symgp.semantics.fitted import Fitted

RowLoss = Callable[[np.ndarray, np.ndarray], Any]

# No residual can be told from zero below this share of the target: doubles end there.
_RESOLUTION = 1e-15
# Nats a row. The misfit of a wrong formula also tends to grow with the target, like relative noise.
_RELATIVE_HANDICAP = 0.1


@dataclass(frozen=True)
class NoiseModel:
    """A noise model is a likelihood for residuals, and a way to maximise it by least squares.

    Each method's default is that of additive Gaussian noise, so a new model overrides only what
    differs. One that is Gaussian after a transformation needs `standardised` and
    `least_squares_rows`; any other needs `negative_log_likelihood` in place of the first.
    """

    # How many rounds of reweighted least squares a fit takes.
    rounds: ClassVar[int] = 1
    # Whether a few rows may be far off, so that a term which only meets those can be spared.
    allows_outliers: ClassVar[bool] = False

    @property
    def loss_name(self) -> str:
        """What a report calls the mean of `row_losses`."""
        return "the mean squared error"

    def least_squares_rows(self, data: Dataset, fitted: Fitted | None = None) -> Dataset:
        """The rows, reweighted so that least squares improves on `fitted`, or makes a first fit."""
        return data

    def trusted_rows(self, fitted: Fitted) -> Dataset:
        """The rows and weights on which the constants of a finished fit are made exact."""
        return self.least_squares_rows(fitted.data, fitted)

    def standardised(self, fitted: Fitted) -> tuple[np.ndarray, np.ndarray]:
        """Residuals that should all have one variance, and their derivatives in the target."""
        derivatives = np.full(len(fitted.data), 1 / fitted.data.spread)
        return fitted.residuals * derivatives, derivatives

    def negative_log_likelihood(
        self, fitted: Fitted, perfect: bool = False
    ) -> tuple[float, np.ndarray]:
        """Minus the log-likelihood in nats, and for each row 1 over the noise's deviation.

        The noise's size is estimated from the residuals. Models are compared by this number, so
        all are densities of the target over its spread, and all leave out the constant
        log(2*pi*e)/2 for each row. With `perfect`, it is the number for residuals of zero.
        """
        data = fitted.data
        residuals, derivatives = self.standardised(fitted)
        floor = float(np.mean((_RESOLUTION * data.target * derivatives) ** 2)) + 1e-60
        variance = floor + (0.0 if perfect else float(data.weights @ residuals**2) / len(data))
        precisions = derivatives * np.sqrt(data.weights / variance)
        return -float(np.log(precisions * data.spread).sum()), precisions

    def whitened(self, fitted: Fitted, changes: np.ndarray) -> np.ndarray:
        """Changes to the formula's values, one in each row, in units of independent noise.

        The sum of a result's squares is the chi-squared by which the data would see that change.
        """
        return changes * self.negative_log_likelihood(fitted)[1]

    def outliers(self, fitted: Fitted) -> np.ndarray:
        """For each row, whether it is set aside."""
        return np.zeros(len(fitted.data), dtype=bool)

    def estimate(self, fitted: Fitted) -> NoiseEstimate:
        """The likeliest size of the noise, which does not allow for the constants fitted."""
        data = fitted.data
        size = np.sqrt(np.average((fitted.residuals / data.spread) ** 2, weights=data.weights))
        return NoiseEstimate("additive", data.observations, additive=float(size) * data.spread)

    def row_losses(self, fitted: Fitted) -> tuple[np.ndarray, float]:
        """Each row's loss as users see it, over the square of a unit; and that unit.

        The unit keeps squares of huge or tiny targets from overflowing.
        """
        return (fitted.residuals / fitted.data.spread) ** 2, fitted.data.spread


@dataclass(frozen=True)
class Additive(NoiseModel):
    """Additive noise is Gaussian, and of one size on all rows."""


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
        handicap = 0.0 if self.asked else 1 + _RELATIVE_HANDICAP * len(precisions)
        return nats + handicap, precisions

    def row_losses(self, fitted: Fitted) -> tuple[np.ndarray, float]:
        if not self.asked:
            return super().row_losses(fitted)
        return (fitted.residuals / fitted.data.target) ** 2, 1.0


@dataclass(frozen=True)
class StatedErrors(NoiseModel):
    """Stated errors are Gaussian; an input's reaches the target through the formula's gradient."""

    rounds: ClassVar[int] = 4

    def _variance(self, data: Dataset, fitted: Fitted | None) -> np.ndarray:
        assert data.errors is not None
        variance = data.errors[-1] ** 2
        for axis, derivative in (fitted.gradient if fitted else {}).items():
            variance = variance + (derivative * data.errors[axis]) ** 2
        return variance

    def least_squares_rows(self, data: Dataset, fitted: Fitted | None = None) -> Dataset:
        """The rows with their inputs at the likeliest true values (Britt and Luecke 1973).

        Left where they were measured, the inputs would flatten the formula.
        """
        assert data.errors is not None
        variance = self._variance(data, fitted)
        columns, target = data.columns.copy(), data.target.copy()
        for axis, derivative in (fitted.gradient if fitted else {}).items():
            assert fitted is not None
            shift = data.errors[axis] ** 2 * derivative * fitted.residuals / variance
            shift = np.clip(shift, -4 * data.errors[axis], 4 * data.errors[axis])
            columns[axis] += shift
            target += derivative * shift
        return replace(data.reweighted(1 / variance), columns=columns, target=target)

    def standardised(self, fitted: Fitted) -> tuple[np.ndarray, np.ndarray]:
        derivatives = self._variance(fitted.data, fitted) ** -0.5
        return fitted.residuals * derivatives, derivatives

    def row_losses(self, fitted: Fitted) -> tuple[np.ndarray, float]:
        return self.standardised(fitted)[0] ** 2, 1.0


@dataclass(frozen=True)
class Robust(NoiseModel):
    """Robust noise is Student's t with three degrees of freedom, so outliers barely count."""

    rounds: ClassVar[int] = 8
    allows_outliers: ClassVar[bool] = True

    @property
    def loss_name(self) -> str:
        return "the mean absolute error"

    def _scale(self, fitted: Fitted) -> float:
        floor = _RESOLUTION * np.median(np.abs(fitted.data.target)) + 1e-30 * fitted.data.spread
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

    def row_losses(self, fitted: Fitted) -> tuple[np.ndarray, float]:
        return np.abs(fitted.residuals), 1.0


@dataclass(frozen=True)
class Custom(NoiseModel):
    """A custom loss is a function of target and prediction, row by row, least where they agree."""

    function: RowLoss
    rounds: ClassVar[int] = 6

    @property
    def loss_name(self) -> str:
        is_absolute = self.function is _absolute_error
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


def _absolute_error(target: np.ndarray, predictions: np.ndarray) -> np.ndarray:
    return np.abs(target - predictions)


def _magnitudes(data: Dataset) -> np.ndarray:
    """The sizes of a sample of the targets that are not zero, in order."""
    return np.sort(np.abs(data.target[data.target != 0][:4096]))


def _automatic(data: Dataset) -> list[NoiseModel]:
    """Additive noise, and relative noise too if the target's size varies enough to tell."""
    sizes = _magnitudes(data)
    if not len(sizes):
        return [Additive()]
    smallest = max(sizes[len(sizes) // 200] / 2, 1e-140 * sizes[-1])
    middle = max(sizes[len(sizes) // 3], smallest)
    knees = [smallest] if middle < 4 * smallest else [middle, smallest]
    return [Additive(), *(Relative(float(knee)) for knee in knees if 5 * knee < sizes[-1])]


def _relative(data: Dataset) -> list[NoiseModel]:
    if not data.target.all():
        raise ValueError("the relative loss cannot be used, as the target is 0 on some row")
    sizes = _magnitudes(data)
    return [Relative(float(max(sizes[0] / 100, 1e-140 * sizes[-1])), asked=True)]


# For each name of a loss, the models that it allows on some data. The first is for a first fit.
LOSSES: dict[str, Callable[[Dataset], list[NoiseModel]]] = {
    "auto": _automatic,
    "squared": lambda _: [Additive()],
    "relative": _relative,
    "absolute": lambda _: [Custom(_absolute_error)],
    "robust": lambda _: [Robust()],
}
# The losses that stated uncertainties turn into chi-squared.
GAUSSIAN_LOSSES = ("auto", "squared")
# The losses whose choice of formula does not change when the target is rescaled.
SCALE_FREE_LOSSES = ("auto", "squared", "relative")


def noise_models(data: Dataset, loss: str | RowLoss = "auto") -> list[NoiseModel]:
    """The models that a loss allows. Each formula is judged under the likeliest of them."""
    if callable(loss):
        return [Custom(loss)]
    if data.errors is not None and loss in GAUSSIAN_LOSSES:
        return [StatedErrors()]
    return LOSSES[loss](data)
