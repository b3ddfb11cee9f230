"""When the default search has nothing more to find."""

from __future__ import annotations

import math

import numpy as np
import scipy

from symgp.inference.appraisal import Candidate
from symgp.search.task import EXACT_FIT
from symgp.semantics.dataset import Dataset

_TESTED_ROWS = 1000


def neighbour_correlation(data: Dataset, residuals: np.ndarray, used: list[int]) -> float:
    """How alike the residuals of neighbouring rows are: near 0 for noise, near 1 for structure.

    Neighbours are sought in all columns and in those that the formula uses, since irrelevant
    columns hide structure and a missing one holds it. Ranks make it immune to scale and outliers.
    """
    ranks = _ranks(np.vstack([data.columns[:, :_TESTED_ROWS], residuals[:_TESTED_ROWS]]))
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


def patience(
    best: Candidate, correlation: float, rows: int, is_rounded: bool, found_after: float
) -> tuple[float, str]:
    """How much more work to spend on finding something simpler, and the reason for stopping then.

    Any smooth function can be approximated to a few digits for each free constant, so a fit is
    convincing only if it has many more digits than that.
    """
    constants = best.long_constants
    if best.is_sharp:
        convincing = constants <= (7 if rows >= 50 else 4)
        return (0.0 if convincing else 0.3 * 2 ** (min(constants - 5, 20) / 1.5)), EXACT_FIT
    if best.fits_digits:
        convincing = constants <= -math.log10(best.error + 1e-300) / 7
        reason = "a fit to the data's precision was found"
        return (0.0 if convincing else 0.5 * constants + found_after), reason
    if best.is_exact:
        return 1.0 + 0.5 * constants + found_after, "a fit to about 12 digits was found"
    if correlation > 3 / math.sqrt(min(rows, _TESTED_ROWS)) + 0.02:
        return math.inf, ""
    # A few rows cannot show structure, nor can neighbours show a law that is still all hidden.
    doubt = 1.5 if rows >= 100 or is_rounded else 8.0
    reason = "the residual looks like noise and nothing simpler turned up"
    return doubt + 10 * min(best.error, 1.0) + 2 * found_after, reason
