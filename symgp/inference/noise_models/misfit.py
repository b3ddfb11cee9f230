"""Telling misfit from noise: the rows that an approximation misses, and a curve taken as flat.

On clean data, an approximation gains digits on all the other rows by giving up a steep end, which
no price for outliers would deter. But what it leaves on those rows is not noise.
"""

from __future__ import annotations

import math

import numpy as np

from symgp.semantics.fitted import Fitted
from symgp.semantics.tolerance import NEARLY_EXACT_ERROR

# Residuals have structure if neighbours are alike by so many standard errors.
_STRUCTURE_ERRORS = 2.5
# Up to so many rows cannot always show that. There, residuals below this share of the target's
# spread are more likely an approximation's than a measurement's.
_FEW_ROWS, _FINEST_NOISE = 100, 1e-3
# So many rows at each end are where an approximation fails first.
_OUTER_ROWS = 3
# Slips do not hit every row at one end of a column, if there are so many different rows there.
_ROWS_ON_AN_EDGE = 3
# In several columns, structure is sought beside so many rows. It must also be this strong, since
# rounding on a grid leaves a little.
_PROBED_ROWS, _LEAST_LIKENESS = 100, 0.25
# A slip stands alone if both its neighbours are off by less than this share as much.
_ALONE_SHARE = 0.15
# A target is a smooth curve if a polynomial of this degree leaves less than this share of its
# variance. That of a random walk leaves about a tenth.
_SMOOTH_DEGREE, _ROUGH_SHARE = 6, 0.01
# That is tried on at most so many rows and columns, with at least so many rows for each degree.
_SMOOTH_ROWS, _SMOOTH_COLUMNS, _ROWS_PER_DEGREE = 200, 30, 5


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


def on_a_missed_edge(fitted: Fitted, distances: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """A mask of these rows that fill an edge of the data, if the formula has misfit elsewhere too.

    An edge is all the rows where a column is least or greatest, such as the start of every run.
    Targets far outside the others' range are left out of it, as codes such as -999 are.
    """
    data, mask = fitted.data, np.zeros(len(rows), dtype=bool)
    if len(rows) < _ROWS_ON_AN_EDGE:
        return mask
    columns, theirs = data.columns, data.columns[:, rows]
    for ends in (columns.min(axis=1, keepdims=True), columns.max(axis=1, keepdims=True)):
        is_filled = (theirs == ends).sum(axis=1) == (columns == ends).sum(axis=1)
        for is_on_edge in (theirs == ends)[is_filled]:
            if np.unique(theirs[:, is_on_edge], axis=1).shape[1] >= _ROWS_ON_AN_EDGE:
                mask |= is_on_edge
    if not mask.any():
        return mask
    others = np.delete(data.target, rows)
    mask &= np.abs(data.target[rows] - np.median(others)) < 2 * np.ptp(others)
    return mask & _has_misfit_elsewhere(fitted, distances, rows)


def _has_misfit_elsewhere(fitted: Fitted, distances: np.ndarray, rows: np.ndarray) -> bool:
    """Whether the other rows' residuals are more than rounding, and like their neighbours'."""
    data = fitted.data
    probes = np.delete(np.arange(len(data)), rows)[:_PROBED_ROWS]
    if np.mean((fitted.residuals[probes] / data.middle_spread) ** 2) < NEARLY_EXACT_ERROR:
        return False
    signs = np.sign(distances)
    signs[rows] = 0
    likeness = np.mean(signs[probes, None] * signs[data.neighbours(probes)])
    return bool(likeness > max(_LEAST_LIKENESS, _STRUCTURE_ERRORS / math.sqrt(len(probes))))


def flattens_a_curve(fitted: Fitted) -> bool:
    """Whether the formula is a constant, though the target is plainly smooth in some column."""
    data = fitted.data
    degree = min(_SMOOTH_DEGREE, len(data) // _ROWS_PER_DEGREE)
    if fitted.node.value is None or not degree:
        return False
    target = data.target[:_SMOOTH_ROWS] / data.spread
    for column in data.columns[:_SMOOTH_COLUMNS, :_SMOOTH_ROWS]:
        if 0 < (width := np.ptp(column)) < math.inf:
            terms = np.polynomial.chebyshev.chebvander(
                2 * ((column - column.min()) / width) - 1, degree
            )
            left = target - terms @ np.linalg.lstsq(terms, target)[0]
            if left.var() < _ROUGH_SHARE * target.var():
                return True
    return False
