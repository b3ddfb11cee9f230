"""Telling the rows that an approximation misses from slips, on a curve in one column.

On clean data, an approximation gains digits on all the other rows by giving up a steep end, which
no price for outliers would deter. But what it leaves on those rows is not noise.
"""

from __future__ import annotations

import math

import numpy as np

from symgp.semantics.fitted import Fitted

# Residuals have structure if neighbours are alike by so many standard errors.
_STRUCTURE_ERRORS = 2.5
# Up to so many rows cannot always show that. There, residuals below this share of the target's
# spread are more likely an approximation's than a measurement's.
_FEW_ROWS, _FINEST_NOISE = 100, 1e-3
# So many rows at each end are where an approximation fails first.
_OUTER_ROWS = 3
# A slip stands alone if both its neighbours are off by less than this share as much.
_ALONE_SHARE = 0.15


def may_be_misfit(fitted: Fitted, distances: np.ndarray, rows: np.ndarray) -> bool:
    """Whether the other rows show misfit, and most of these are at an end or do not stand alone."""
    data = fitted.data
    varying = np.flatnonzero(np.ptp(data.columns, axis=1))
    if len(varying) != 1:
        return False
    order = np.argsort(data.columns[varying[0]])
    is_out, sizes = np.isin(order, rows), np.abs(distances[order])
    beside = np.maximum(np.roll(sizes, 1), np.roll(sizes, -1))
    beside[:_OUTER_ROWS] = beside[-_OUTER_ROWS:] = math.inf
    if np.mean(beside[is_out] > _ALONE_SHARE * sizes[is_out]) < 0.5:
        return False
    kept = order[~is_out]
    is_fine = np.abs(fitted.residuals[kept]).mean() < _FINEST_NOISE * data.middle_spread
    others = distances[kept] / (np.abs(distances[kept]).max() or 1.0)
    likeness = others[1:] @ others[:-1] / (others @ others + 1e-300)
    has_structure = likeness * math.sqrt(len(kept)) > _STRUCTURE_ERRORS
    return bool(has_structure or (is_fine and len(kept) <= _FEW_ROWS))
