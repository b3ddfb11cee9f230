"""Screening a table of donors against a residual, in one matrix product.

Adding c*f at a site whose impact is a changes the formula's output by about c*a*f. The share of the
error that the best c leaves is the squared sine of the angle between a*f and the residual, once
both are rid of the directions that refitting the formula's constants could supply anyway.

A table has thousands of donors, so they are first seen only along the residual and a few random
directions. That estimates each one's angle, and only a shortlist is then measured on all rows.
"""

from __future__ import annotations

from functools import lru_cache

import numpy as np
from scipy.linalg import lapack

from symgp.bank.expression_table import ExpressionTable

# The directions of the sketch: the residual's first, and then random ones.
_SKETCH = 8
_RANDOM_ONES = np.array([0] + [1] * (_SKETCH - 1), np.float32)
_SHORTLIST = 32
# A table up to this size is measured whole, since a sketch would save little.
_SMALL_TABLE = 4 * _SHORTLIST
# Donors are in single precision, so this share of a squared length is only their rounding.
_ROUNDING = 1e-13
_LEAST_SHARE_LEFT = 1e-9
_LEAST_SKETCHED = np.float32(1e-12)


@lru_cache(maxsize=16)
def _random_directions(rows: int) -> np.ndarray:
    return np.random.default_rng(rows).standard_normal((_SKETCH, rows))


class DonorScreen:
    """A donor screen says how much of a residual each donor would explain at one site.

    `jacobian` has a row for each constant that is trusted to adjust. Those directions, and that of
    a new offset at the site, are projected out, and `error` is the squared residual that remains.
    """

    def __init__(self, impact: np.ndarray, residual: np.ndarray, jacobian: np.ndarray) -> None:
        self._impact, self._residual = impact, residual
        self._weights = impact * impact
        self._total_weight = self._weights.sum()
        self._offset = impact @ residual / self._total_weight
        rows = len(impact)
        adjustable = np.concatenate([impact[None], jacobian[: rows // 2]])
        factored, reflectors, _, _ = lapack.dgeqrf(adjustable.T)
        self._basis = lapack.dorgqr(factored, reflectors)[0]
        directions = _random_directions(rows).copy()
        directions[0] = residual
        directions -= (directions @ self._basis) @ self._basis.T
        self.error = float(directions[0] @ directions[0])
        self._unit_residual = directions[0] / np.sqrt(self.error)
        directions[0] = self._unit_residual
        directions[1:] -= np.outer(directions[1:] @ self._unit_residual, self._unit_residual)
        self._unit_impact = impact / np.abs(impact).max()
        self._sketch = (directions * self._unit_impact).T.astype(np.float32, order="C")

    def shortlist(self, donors: ExpressionTable) -> tuple[np.ndarray, np.ndarray]:
        """The indices of the most promising donors, and the share of the error that each leaves."""
        if len(donors) <= _SMALL_TABLE:
            indices = np.arange(len(donors))
        else:
            squares = donors.values @ self._sketch
            squares *= squares
            squared_tangents = squares @ _RANDOM_ONES
            squared_tangents += _LEAST_SKETCHED
            squared_tangents /= squares[:, 0]
            indices = np.argpartition(squared_tangents, _SHORTLIST)[:_SHORTLIST]
        changes = donors.values[indices] * self._unit_impact
        rounding = _ROUNDING * np.einsum("ij,ij->i", changes, changes)
        changes -= (changes @ self._basis) @ self._basis.T
        squared_lengths = np.einsum("ij,ij->i", changes, changes) + rounding
        explained = (changes @ self._unit_residual) ** 2 / squared_lengths
        return indices, np.maximum(1 - explained, _LEAST_SHARE_LEFT)

    def regress(self, donors: ExpressionTable, index: int) -> tuple[float, float]:
        """The slope and offset with which the donor's expression best explains the residual."""
        values = donors.values[index].astype(float)
        mean = self._weights @ values / self._total_weight
        change = self._impact * (values - mean)
        slope = change @ self._residual / (change @ change) / donors.scales[index]
        centre = donors.offsets[index] + donors.scales[index] * mean
        return float(slope), float(self._offset - slope * centre)
