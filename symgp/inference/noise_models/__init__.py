"""Noise models: how residuals are distributed, and so how a formula is fitted and judged."""

from symgp.inference.noise_models.base import NoiseModel
from symgp.inference.noise_models.choice import (
    GAUSSIAN_LOSSES,
    LOSSES,
    SCALE_FREE_LOSSES,
    noise_models,
)
from symgp.inference.noise_models.correlated import Correlated
from symgp.inference.noise_models.counts import Poisson
from symgp.inference.noise_models.gaussian import Additive, Relative
from symgp.inference.noise_models.other_losses import Custom, Robust, RowLoss
from symgp.inference.noise_models.outliers import WithOutliers
from symgp.inference.noise_models.stated import StatedCovariance, StatedErrors

__all__ = [
    "GAUSSIAN_LOSSES",
    "LOSSES",
    "SCALE_FREE_LOSSES",
    "Additive",
    "Correlated",
    "Custom",
    "NoiseModel",
    "Poisson",
    "Relative",
    "Robust",
    "RowLoss",
    "StatedCovariance",
    "StatedErrors",
    "WithOutliers",
    "noise_models",
]
