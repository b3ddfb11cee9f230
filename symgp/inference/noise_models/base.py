"""What every noise model provides.

Every fit is by least squares. A model with another likelihood is fitted by iteratively reweighted
least squares: it gives the rows the weights under which a step of that improves its likelihood.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from symgp.inference.noise_estimate import NoiseEstimate
from symgp.semantics.dataset import Dataset
from symgp.semantics.fitted import Fitted

# No residual can be told from zero below this share of the target: doubles end there.
RESOLUTION = 1e-15


def summed_nats(data: Dataset, nats: np.ndarray) -> float:
    """The sum over the rows of minus a log-density at unit weight, allowing for their weights.

    Where rows repeat, a weight says how often a row counts. Otherwise it narrows the density.
    """
    if data.repeats > 1:
        return float(data.weights @ nats)
    return float(nats.sum() - np.log(data.weights).sum() / 2)


@dataclass(frozen=True)
class NoiseModel:
    """A noise model is a likelihood for residuals, and a way to maximise it by least squares.

    Each method's default is that of additive Gaussian noise, so a new model overrides only what
    differs. One that is Gaussian after a transformation needs `standardised` and
    `least_squares_rows`; any other needs `negative_log_likelihood` in place of the first.
    """

    # How many rounds of reweighted least squares a fit takes.
    rounds: ClassVar[int] = 1
    # No scatter in `distances` is believed to be below this, when outliers are sought.
    least_scatter: ClassVar[float] = 0.0

    @property
    def loss_name(self) -> str:
        """What a report calls the mean of `row_losses`."""
        return "the mean squared error"

    @property
    def plain(self) -> NoiseModel:
        """The model of one ordinary row, apart from outliers and correlation."""
        return self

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
        floor = float(np.mean((RESOLUTION * data.target * derivatives) ** 2)) + 1e-60
        variance = floor + (0.0 if perfect else self._variance(fitted, residuals))
        nats = summed_nats(data, -np.log(derivatives * data.spread / np.sqrt(variance)))
        return nats, derivatives * np.sqrt(data.weights / variance)

    def _variance(self, fitted: Fitted, standardised: np.ndarray) -> float:
        return float(fitted.data.weights @ standardised**2) / len(standardised)

    def distances(self, fitted: Fitted) -> np.ndarray:
        """Signed residuals that should all have one variance, by which outliers are told."""
        return self.standardised(fitted)[0]

    def whitened(self, fitted: Fitted, changes: np.ndarray) -> np.ndarray:
        """Changes to the formula's values, one in each row, in units of independent noise.

        The sum of a result's squares is the chi-squared by which the data would see that change.
        """
        return changes * self.negative_log_likelihood(fitted)[1]

    def outliers(self, fitted: Fitted) -> np.ndarray:
        """For each row, whether it is set aside."""
        return np.zeros(len(fitted.data), dtype=bool)

    def kept(self, fitted: Fitted) -> Fitted:
        """The formula on the rows that are not set aside."""
        return fitted.without(self.outliers(fitted))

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
