"""Which rows the search should leave out when it looks for formulas.

Linear algebra and evolution both use plain least squares, which one gross outlier ruins. So they
work without the rows that are suspected. Formulas are still judged on all rows, and a row that was
suspected wrongly counts for the formula that explains it.
"""

from __future__ import annotations

import numpy as np
import sympy

from symgp.algebra.meter import Event, Meter
from symgp.inference.appraisal import Appraiser, Candidate
from symgp.inference.noise_models import Additive, NoiseModel, WithOutliers
from symgp.inference.suspects import Influence
from symgp.search import tuning
from symgp.semantics.fitted import Fitted
from symgp.taylor.polynomial import fit_quickly


def has_convincing_outliers(noise: NoiseModel, fitted: Fitted) -> bool:
    """Whether the model's outliers lie apart, and the formula explains the other rows."""
    if not isinstance(noise, WithOutliers) or not noise.are_scattered:
        return False
    kept = noise.kept(fitted)
    error = np.average((kept.residuals / kept.data.spread) ** 2, weights=kept.data.weights)
    return bool(error < tuning.ERROR_TO_SUSPECT)


def suspects_of(best: Candidate, appraiser: Appraiser) -> np.ndarray:
    """A mask of the formula's outliers, if they are convincing."""
    fitted = appraiser.fitted(best.genome) if isinstance(best.noise, WithOutliers) else None
    if fitted is None or not has_convincing_outliers(best.noise, fitted):
        return np.zeros(len(appraiser.data), dtype=bool)
    return best.noise.outliers(fitted)


@np.errstate(all="ignore")
def suspects_of_polynomial(appraiser: Appraiser, meter: Meter) -> np.ndarray:
    """A mask of the rows that stand clear of a polynomial, which needs no formula to be known."""
    data, constant = appraiser.data, appraiser.fitted(sympy.S.One)
    mask = np.zeros(len(data), dtype=bool)
    if constant is None or not np.ptp(data.target):
        return mask
    if len(data) < tuning.ROWS_FOR_POLYNOMIAL:
        return _suspect_among_few(constant)
    rows = data
    for _ in range(2):
        fitted = constant.with_values(fit_quickly(rows).predict(data.columns))
        meter.count(Event.REDUCTION_TEST)
        noise = appraiser.likeliest_noise(fitted)
        if not isinstance(noise, WithOutliers) and np.abs(fitted.residuals).max() < data.spread:
            return mask
        # The first fit was pulled by the outliers, so a second is made on the rows nearest to it.
        sizes = np.abs(noise.plain.distances(fitted))
        is_near = sizes <= np.quantile(sizes, 1 - tuning.TRIMMED_SHARE)
        rows = data.rows(is_near & ~noise.outliers(fitted))
    return noise.outliers(fitted) if has_convincing_outliers(noise, fitted) else _gross(fitted)


def _gross(fitted: Fitted) -> np.ndarray:
    """A mask of the rows that even a rough fit shows to be wrong, if it explains the others.

    It misses them by more than the target's spread, and by far more than it foresaw of them.
    """
    data, misses = fitted.data, np.abs(fitted.residuals)
    foreseen = np.abs(fitted.values - np.median(data.target))
    mask = misses > tuning.GROSS_MISS * np.maximum(data.spread, foreseen)
    noise = WithOutliers.of(Additive(), data, mask)
    return mask if mask.any() and has_convincing_outliers(noise, fitted) else np.zeros_like(mask)


def _suspect_among_few(constant: Fitted) -> np.ndarray:
    """A mask of the one row, if any, that a polynomial in the only column would miss by far."""
    data = constant.data
    mask, columns = np.zeros(len(data), dtype=bool), data.columns[np.ptp(data.columns, axis=1) > 0]
    if len(columns) != 1 or len(data) < tuning.SPIKE_DATA:
        return mask
    centred = 2 * (columns[0] - columns.min()) / np.ptp(columns) - 1
    terms = np.polynomial.chebyshev.chebvander(centred, min(len(data) // 2, tuning.HINT_DEGREE)).T
    fits = (Influence(constant, Additive(), terms[:count]) for count in range(2, len(terms) + 1))
    row, errors = max((fit.farthest() for fit in fits), key=lambda found: found[1])
    mask[row] = errors > tuning.SUSPECT_ERRORS
    return mask
