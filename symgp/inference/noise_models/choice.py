"""The noise models that each loss allows."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from symgp.inference.noise_models.base import NoiseModel
from symgp.inference.noise_models.counts import Poisson, are_counts
from symgp.inference.noise_models.gaussian import Additive, Relative
from symgp.inference.noise_models.other_losses import Custom, Robust, RowLoss, absolute_error
from symgp.inference.noise_models.stated import StatedCovariance, StatedErrors
from symgp.semantics.dataset import Dataset

# With a larger share of zeros among counts, relative noise would win by its density at zero alone.
_MOST_ZEROS = 0.1


def _magnitudes(data: Dataset) -> np.ndarray:
    """The sizes of a sample of the targets that are not zero, in order."""
    return np.sort(np.abs(data.target[data.target != 0][:4096]))


def _automatic(data: Dataset) -> list[NoiseModel]:
    """Gaussian noise, and Poisson noise too if the target could be counts."""
    if not are_counts(data.target):
        return _gaussian(data)
    zeros = np.mean(data.target == 0)
    if not zeros:
        return [*_gaussian(data), Poisson()]
    relative = _gaussian(data)[1:] if zeros < _MOST_ZEROS else []
    return [Additive(step=1.0), *relative, Poisson()]


def _gaussian(data: Dataset) -> list[NoiseModel]:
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


def _poisson(data: Dataset) -> list[NoiseModel]:
    wrong = data.target[(data.target < 0) | (data.target % 1 != 0)]
    if len(wrong):
        raise ValueError(
            f"the poisson loss needs counts, which are whole and not negative, "
            f"but the target holds {wrong[0]:g}"
        )
    return [Poisson(asked=True)]


# For each name of a loss, the models that it allows on some data. The first is for a first fit.
LOSSES: dict[str, Callable[[Dataset], list[NoiseModel]]] = {
    "auto": _automatic,
    "squared": lambda _: [Additive()],
    "relative": _relative,
    "poisson": _poisson,
    "absolute": lambda _: [Custom(absolute_error)],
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
        return [StatedErrors() if data.correlations is None else StatedCovariance()]
    return LOSSES[loss](data)
