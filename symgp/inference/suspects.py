"""Rows that a least-squares fit may be hiding, because it bent towards them.

An outlier pulls the fit its way, which makes its own residual smaller and the others larger. What
the fit would be without that pull is worked out here on the linearised formula, with no refitting.
"""

from __future__ import annotations

import numpy as np

from symgp.inference.noise_models import NoiseModel
from symgp.semantics.fitted import Fitted

# Rounds of reweighting, which is enough to leave a run of a quarter of the rows behind.
_ROUNDS = 7
# A row that is this many times as far off as the median row has half its weight.
_HALF_WEIGHT = 1.5
# Directions with a smaller singular value than this share are not determined by the rows.
_SINGULAR = 1e-9


class Influence:
    """This is a formula linearised in its floats, with the rows weighted as the `noise` says.

    `effects` may give other directions in which the fit can move, with a row for each.
    """

    def __init__(
        self, fitted: Fitted, noise: NoiseModel, effects: np.ndarray | None = None
    ) -> None:
        self._fitted = fitted
        self._effects = fitted.floats.effects if effects is None else effects
        weights = noise.least_squares_rows(fitted.data, fitted).weights
        self._scale = np.sqrt(weights) / fitted.data.spread
        weighted = np.nan_to_num(self._effects * self._scale)
        norms = np.maximum(np.abs(weighted).max(axis=1, keepdims=True), 1e-300)
        left, singular, right = np.linalg.svd(weighted / norms, full_matrices=False)
        is_determined = singular > _SINGULAR * singular.max(initial=0.0)
        self._directions = right[is_determined]
        self._to_floats = (left[:, is_determined] / singular[is_determined]) / norms

    @property
    def leverages(self) -> np.ndarray:
        """For each row, the share of a change in its target that the fit would follow."""
        return (self._directions**2).sum(axis=0)

    def farthest(self) -> tuple[int, float]:
        """The row that a fit to the others would miss most, and by how many standard errors."""
        residuals = self._fitted.residuals * self._scale
        residuals = residuals - (self._directions @ residuals) @ self._directions
        gains = residuals**2 / np.maximum(1 - self.leverages, 1e-6)
        row = int(gains.argmax())
        spare = np.count_nonzero(self._scale) - len(self._directions) - 1
        left = max(float(residuals @ residuals - gains[row]), 1e-300)
        return row, float(np.sqrt(max(spare, 0) * gains[row] / left))

    def unpulled(self) -> Fitted:
        """The formula with the values that a robust fit would give it; only those are changed."""
        fitted, directions = self._fitted, self._directions
        residuals, is_used = fitted.residuals * self._scale, self._scale > 0
        # What each row's residual would be if it were left out shows the one that pulled hardest.
        misses = residuals / np.maximum(1 - self.leverages, 1e-3)
        ridge, step = 1e-12 * np.eye(len(directions)), np.zeros(len(directions))
        middle = int(is_used.sum() + len(directions)) // 2 + int((~is_used).sum())
        middle = min(middle, len(misses) - 1)
        for _ in range(_ROUNDS):
            typical = np.partition(np.abs(misses), middle)[middle]
            weighted = directions / (1 + (misses / (_HALF_WEIGHT * typical + 1e-300)) ** 2)
            step = np.linalg.solve(weighted @ directions.T + ridge, weighted @ residuals)
            misses = residuals - step @ directions
        values = fitted.values + (self._to_floats @ step) @ self._effects
        return fitted.with_values(values) if np.isfinite(values).all() else fitted
