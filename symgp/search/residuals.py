"""What the residuals of the best formula say: is there structure left, or only noise?"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import scipy
import sympy

from symgp.inference.appraisal import Appraiser, Candidate
from symgp.search import tuning
from symgp.search.steering import has_convincing_outliers
from symgp.semantics.dataset import Dataset
from symgp.semantics.fitted import Fitted


class ResidualSummary(NamedTuple):
    """A summary has the `correlation` of neighbouring residuals, and the `weights` that suit them.

    `best` is the formula whose residuals they are. Its outliers have no weight if they are
    convincing; otherwise they may be what it has yet to explain.
    """

    best: Candidate
    correlation: float
    weights: np.ndarray

    @classmethod
    def of(cls, best: Candidate, fitted: Fitted) -> ResidualSummary:
        noise = best.noise if has_convincing_outliers(best.noise, fitted) else best.noise.plain
        weights = noise.least_squares_rows(fitted.data, fitted).weights
        residuals = (fitted.residuals * np.sqrt(weights))[~noise.outliers(fitted)]
        correlation = neighbour_correlation(
            noise.kept(fitted).data, residuals, sorted(fitted.gradient)
        )
        return cls(best, correlation, weights)

    @classmethod
    def of_formula(cls, formula: sympy.Expr, appraiser: Appraiser) -> ResidualSummary:
        """The summary for a formula. One that cannot be judged leaves nothing but structure."""
        best, fitted = appraiser.appraise(formula), appraiser.fitted(formula)
        if best is None or fitted is None:
            return cls(Candidate((formula,), np.inf, 1), 1.0, appraiser.data.weights)
        return cls.of(best, fitted)

    def without(self, mask: np.ndarray) -> ResidualSummary:
        """The summary with weights for only the rows that are not in the mask."""
        return self._replace(weights=self.weights[~mask])

    @property
    def may_hide_a_law(self) -> bool:
        """Whether the residuals show some structure, or the formula is too poor for them to."""
        is_poor = self.best.error > tuning.WORST_ERROR_TO_SEE_NOISE
        return is_poor or self.correlation > tuning.PURE_NOISE

    @property
    def is_noisy(self) -> bool:
        """Whether the formula explains something, and what it leaves is mostly noise."""
        explains = self.best.error < tuning.USELESS_ERROR
        return explains and not self.best.is_exact and self.correlation < tuning.MOSTLY_NOISE


def neighbour_correlation(data: Dataset, residuals: np.ndarray, used: list[int]) -> float:
    """How alike the residuals of neighbouring rows are: near 0 for noise, near 1 for structure.

    Neighbours are sought in all columns and in those that the formula uses, since irrelevant
    columns hide structure and a missing one holds it. Ranks make it immune to scale and outliers.
    """
    rows = slice(tuning.CORRELATION_ROWS)
    ranks = _ranks(np.vstack([data.columns[:, rows], residuals[rows]]))
    if ranks.shape[1] < 3:
        return 0.0
    correlations = []
    for axes in {tuple(range(len(data.symbols))), tuple(used or [0])}:
        points = ranks[list(axes)].T
        pairs = scipy.spatial.KDTree(points).query(points, k=2)[1]
        # Among identical points, a row need not be listed as its own nearest.
        nearest = np.where(pairs[:, 0] == np.arange(len(points)), pairs[:, 1], pairs[:, 0])
        correlations.append(ranks[-1] @ ranks[-1, nearest] / (ranks[-1] @ ranks[-1] + 1e-300))
    return float(max(correlations))


def _ranks(table: np.ndarray) -> np.ndarray:
    ordered = np.sort(table, axis=1)
    ranks = np.array([np.searchsorted(o, row) for o, row in zip(ordered, table, strict=True)])
    return ranks - ranks.mean(axis=1, keepdims=True)
