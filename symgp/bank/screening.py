"""Scoring every donor of a block against a residual, in one matrix product."""

from __future__ import annotations

from functools import lru_cache

import numpy as np
from scipy.linalg import lapack

from symgp.bank.donors import Donors

_SKETCH = 8
_SHORTLIST = 32


@lru_cache(maxsize=16)
def _random_directions(rows: int) -> np.ndarray:
    return np.random.default_rng(rows).standard_normal((_SKETCH, rows))


class Lens:
    """Asks of donors f how much of `residual` the change `impact*f` would explain.

    Directions that refitting could supply anyway (`free`, and `impact` itself) are projected out.
    Donors are first seen along the residual and a few random directions, which estimates each
    one's angle to the residual; only the best are then measured on all rows.
    """

    def __init__(self, impact: np.ndarray, residual: np.ndarray, free: np.ndarray) -> None:
        self._impact, self._residual = impact, residual
        rows = len(impact)
        factored, reflectors, _, _ = lapack.dgeqrf(
            np.concatenate([impact[None], free[: rows // 2]]).T
        )
        self._basis = lapack.dorgqr(factored, reflectors)[0]
        directions = _random_directions(rows).copy()
        directions[0] = residual
        directions -= (directions @ self._basis) @ self._basis.T
        self.error = float(directions[0] @ directions[0])
        self._unit_residual = directions[0] / np.sqrt(self.error)
        directions[0] = self._unit_residual
        directions[1:] -= np.outer(directions[1:] @ self._unit_residual, self._unit_residual)
        self._unit_impact = impact / np.abs(impact).max()
        self._sketch = (directions * self._unit_impact).T.astype(np.float32)

    def best(self, donors: Donors) -> tuple[np.ndarray, np.ndarray]:
        """The most promising donors, and the share of the error that each would leave."""
        indices = np.arange(len(donors))
        if len(donors) > 4 * _SHORTLIST:
            seen = donors.values @ self._sketch
            seen *= seen
            spread = seen @ _OTHERS
            spread += np.float32(1e-12)
            spread /= seen[:, 0]
            indices = np.argpartition(spread, _SHORTLIST)[:_SHORTLIST]
        changes = donors.values[indices] * self._unit_impact
        floor = 1e-13 * np.einsum("ij,ij->i", changes, changes)
        changes -= (changes @ self._basis) @ self._basis.T
        norms = np.einsum("ij,ij->i", changes, changes) + floor
        return indices, np.maximum(1 - (changes @ self._unit_residual) ** 2 / norms, 1e-9)

    def regress(self, donors: Donors, index: int) -> tuple[float, float]:
        """The slope and offset with which the donor's expression best explains the residual."""
        impact, values = self._impact, donors.values[index]
        weights = impact * impact
        total = weights.sum()
        mean = weights @ values / total
        change = impact * (values - mean)
        slope = change @ self._residual / (change @ change) / donors.width[index]
        centre = donors.low[index] + donors.width[index] * mean
        return float(slope), float(impact @ self._residual / total - slope * centre)


_OTHERS = np.array([0] + [1] * (_SKETCH - 1), np.float32)
