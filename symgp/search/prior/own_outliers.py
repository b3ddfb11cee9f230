"""Fitting a user's own formula under a loss that is meant to resist wild rows."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
import scipy  # Its subpackages load on first use.
import sympy

from symgp.inference.noise_models import NoiseModel, Robust
from symgp.inference.noise_models.base import RESOLUTION
from symgp.semantics.dataset import Dataset
from symgp.semantics.fitted import Fitted

# A row is compared with the median of so many nearest ones, itself among them.
_NEIGHBOURS = 9
# It is wild if it misses that by so many times as much as the median row does.
_WILD_MISS = 10
# So are the farthest targets beyond a gap of this factor. At most so many such gaps are tried.
_GAP, _MOST_GAPS = 3, 3
# No larger share of the rows is left out.
_MOST_SHARE = 0.4
# In reweighting, a residual counts as between these multiples of the noise's scale.
_LEAST_MISS, _LARGEST_MISS = 0.01, 1e4
# Student's t with three degrees of freedom has a scale of so many times its median size.
_SCALE_PER_MEDIAN = 1.3
# The median of Gaussian noise scatters by sqrt(pi/2) times as much as its mean does.
_MEDIAN_ERROR = 1.25


@dataclass(frozen=True)
class Resistant(Robust):
    """This is robust noise whose scale not even an instrument's 9.9e37 for overflow can raise."""

    def _scale(self, fitted: Fitted) -> float:
        data = fitted.data
        floor = RESOLUTION * (np.median(np.abs(data.target)) + RESOLUTION * data.middle_spread)
        return float(_SCALE_PER_MEDIAN * np.median(np.abs(fitted.residuals)) + floor)


@dataclass(frozen=True)
class LeastAbsolute(Resistant):
    """This is fitted by least absolute error, and judged as robust noise is.

    How far off a wild row lies does not move such a fit, so it must not widen the errors either.
    """

    rounds: ClassVar[int] = 12

    def least_squares_rows(self, data: Dataset, fitted: Fitted | None = None) -> Dataset:
        if fitted is None:
            return data
        scale = self._scale(fitted)
        misses = np.clip(fitted.residuals, -_LARGEST_MISS * scale, _LARGEST_MISS * scale)
        target = np.where(misses == fitted.residuals, data.target, fitted.values + misses)
        factors = 1 / np.maximum(np.abs(misses) / scale, _LEAST_MISS)
        return replace(data, target=target).reweighted(factors)

    def negative_log_likelihood(
        self, fitted: Fitted, perfect: bool = False
    ) -> tuple[float, np.ndarray]:
        nats, precisions = super().negative_log_likelihood(fitted, perfect)
        return nats, precisions / _MEDIAN_ERROR


RESISTANT_LOSSES: dict[str, NoiseModel] = {"robust": Resistant(), "absolute": LeastAbsolute()}


def wild_rows(data: Dataset, form: sympy.Expr, unknowns: int) -> list[np.ndarray]:
    """Masks of rows that could own a first fit. Each is a guess, for the loss to judge.

    A wild row stands out from its neighbours, unless it is one of a run. It stands out from the
    whole target, unless the curve reaches as far elsewhere.
    """
    most = min(int(_MOST_SHARE * len(data)), len(data) - unknowns - 1)
    if most < 1:
        return []
    distances = np.abs(data.target - np.median(data.target))
    farthest = np.sort(distances)[: -most - 2 : -1]
    gaps = np.flatnonzero(farthest[:-1] > _GAP * farthest[1:])[-_MOST_GAPS:]
    masks = [distances >= farthest[gap] for gap in gaps]
    used = data.columns[[form.has(symbol) for symbol in data.symbols]]
    if len(used) and len(data) > _NEIGHBOURS:
        places = np.transpose([np.searchsorted(np.sort(column), column) for column in used])
        nearest = scipy.spatial.KDTree(places).query(places, _NEIGHBOURS)[1]
        misses = np.abs(data.target - np.median(data.target[nearest], axis=1))
        # On a steady slope most rows are their own median.
        typical = np.median(np.abs(data.target - data.target[nearest[:, 1]]))
        masks.append(misses > _WILD_MISS * typical)
    return list({mask.tobytes(): mask for mask in masks if 0 < mask.sum() <= most}.values())
