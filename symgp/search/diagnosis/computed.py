"""Clues that residuals are a wild function that was computed, although neighbours seem unrelated.

Digits do not tell, since simulated noise has as many. Nor does noise that is merely uneven, uniform
or heavy-tailed. A wrong guess by `looks_computed` costs only time.
"""

from __future__ import annotations

import math

import numpy as np
import scipy

from symgp.inference.appraisal import Candidate
from symgp.inference.noise_models import NoiseModel
from symgp.search import tuning
from symgp.search.residuals import ResidualSummary, neighbour_correlation
from symgp.semantics.fitted import Fitted

# Each clue must be so many standard errors from what noise gives, as a search tests many formulas.
_REACH = 3.3
# The numbers of closest pairs that are compared. A faster function leaves fewer that agree.
_CLOSEST_PAIRS = (2, 5, 12, 30)
# The kurtosis of Gaussian noise, of uniform noise and of a wave.
_GAUSSIAN, _UNIFORM, _WAVE = 3.0, 1.8, 1.5
# A Gaussian sample's kurtosis falls short by about as much as a large one's with so many more rows.
_SKEW_ROWS = 70
# The ninth decile of the residuals' sizes over their median is 2.4 for Gaussian noise, 3.6 for
# Student's t with two degrees of freedom, and 6.3 near poles.
_POLE_TAILS, _ROWS_FOR_TAILS = 4.8, 60
# A larger share of outliers among many rows is more likely poles than slips.
_MOST_SLIPS = 0.08
# Outliers form a region if they neighbour each other so many standard errors more than by chance.
# That is measured on up to the second number of them, and needs more than one mutual pair.
_REGION_REACH, _PROBES, _LEAST_LINKS = 4.0, 100, 3


def looks_computed(fitted: Fitted, noise: NoiseModel, explains: bool) -> bool:
    """Whether the residuals are unlike any usual noise.

    Unless the formula `explains` much of the target, residuals whose size follows the columns are
    a clue too.
    """
    outliers, used = noise.outliers(fitted), sorted(fitted.gradient)
    if len(outliers) >= _ROWS_FOR_TAILS and outliers.mean() > _MOST_SLIPS:
        return True
    rows = np.flatnonzero(~outliers)[: tuning.CORRELATION_ROWS]
    data, residuals = (
        fitted.data.rows(rows),
        noise.whitened(fitted, fitted.residuals[None])[0, rows],
    )
    sizes = np.abs(residuals - np.median(residuals))
    if len(sizes) < 2 * _CLOSEST_PAIRS[0] or not 0 < sizes.max() < math.inf:
        return False
    if _is_bounded(residuals / np.abs(residuals).max()):
        return True
    if len(sizes) >= _ROWS_FOR_TAILS and np.quantile(sizes, 0.9) > _POLE_TAILS * np.median(sizes):
        return True
    if not explains and neighbour_correlation(data, sizes, used) > _REACH * (2 / len(sizes)) ** 0.5:
        return True
    views = {tuple(range(len(data.symbols))), tuple(used or [0])}
    return any(_close_rows_agree(data.columns[list(axes)], residuals) for axes in views)


def discards_a_region(candidate: Candidate, fitted: Fitted) -> bool:
    """Whether its outliers lie together in several columns, and it only approximates the rest.

    In computed data, those rows are a part of the law that it lacks, such as the side of a pole.
    """
    data, mask = fitted.data, candidate.noise.outliers(fitted)
    has_room = len(data.symbols) > 1 and len(data) >= tuning.FEWEST_ROWS_TO_SEE_NOISE
    if not (has_room and mask.any()) or candidate.fits_digits:
        return False
    probes = np.flatnonzero(mask)[:_PROBES]
    if 2 * len(np.unique(data.target[probes])) <= len(probes):  # They are a code, such as -999.
        return False
    links, chance = mask[data.neighbours(probes)], mask.mean()
    least = chance + _REGION_REACH * math.sqrt(chance * (1 - chance) / len(probes))
    if links.sum() < _LEAST_LINKS or links.mean() < least:
        return False
    return ResidualSummary.of(candidate, fitted).correlation > tuning.SHARED_MISFIT


def _is_bounded(residuals: np.ndarray) -> bool:
    """Whether the tails are lighter than a Gaussian's, as a wave's are, and yet not uniform."""
    squares = (residuals - residuals.mean()) ** 2
    kurtosis = np.mean(squares**2) / np.mean(squares) ** 2
    is_light = kurtosis < _GAUSSIAN - _REACH * math.sqrt(24 / (len(squares) + _SKEW_ROWS))
    return bool(is_light and abs(kurtosis - _UNIFORM) > (_UNIFORM - _WAVE) / 2)


def _close_rows_agree(columns: np.ndarray, residuals: np.ndarray) -> bool:
    """Whether the very closest rows have residuals that agree better than noise lets them.

    Under Gaussian noise of any size, the angle of a pair's difference and sum is uniform.
    """
    points = (columns / np.maximum(np.ptp(columns, axis=1, keepdims=True), 1e-300)).T
    distances, pairs = scipy.spatial.KDTree(points).query(points, k=2)
    pairs = np.sort(pairs[np.argsort(distances[:, 1], kind="stable")], axis=1)
    pairs = pairs[np.sort(np.unique(pairs, axis=0, return_index=True)[1])]
    first, second = residuals[pairs.T]
    shares = np.arctan2(np.abs(first - second), np.abs(first + second)) / (math.pi / 2)
    surprises = np.cumsum(-np.log(shares + 1e-16))
    # Fisher's method: the sum of minus the logarithms of uniform numbers has a gamma distribution.
    chances = [
        scipy.special.gammaincc(k, surprises[k - 1]) for k in _CLOSEST_PAIRS if k <= len(pairs)
    ]
    return bool(min(chances, default=1.0) < scipy.special.ndtr(-_REACH))
