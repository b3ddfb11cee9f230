"""The errors that a formula would make on rows, had its constants been fitted without them.

These come from the linearised fit, so nothing is fitted again. Each function takes the residuals,
a row of derivatives for each constant, and each row's precision, which is its weight in the fit.
"""

from __future__ import annotations

import numpy as np

from symgp.search.diagnosis.structure import orthonormal
from symgp.semantics.dataset import Dataset

# A row that all but alone fixes a constant has a leverage this near 1, and nothing predicts it.
_LEAST_FREEDOM = 1e-3


def observations_behind(data: Dataset) -> np.ndarray:
    """For each row, the number of independent observations that were merged into it."""
    return np.ones(len(data)) if data.repeats == 1 else np.maximum(data.weights * data.repeats, 1)


def left_out_in_turn(
    residuals: np.ndarray,
    jacobian: np.ndarray,
    precisions: np.ndarray,
    observations: np.ndarray | float = 1.0,
) -> np.ndarray:
    """Each row's error under the constants that all the others give; NaN if they leave it open.

    Of a row's several `observations`, only one is left out.

    >>> left_out_in_turn(np.array([-1.0, -1.0, 2.0]), np.ones((1, 3)), np.ones(3)).round(9)
    array([-1.5, -1.5,  3. ])
    """
    basis, scaled = orthonormal(jacobian * precisions), residuals * precisions
    freedom = 1 - (basis**2).sum(axis=0) / observations
    freedom[freedom < _LEAST_FREEDOM] = np.nan
    return (scaled - (basis @ scaled) @ basis) / freedom / precisions


def left_out_together(
    residuals: np.ndarray, jacobian: np.ndarray, precisions: np.ndarray, is_left_out: np.ndarray
) -> np.ndarray:
    """Every row's error, under the constants that the rows which are not left out give.

    >>> last = np.array([False, False, True])
    >>> left_out_together(np.array([-1.0, 0.0, 1.0]), np.ones((1, 3)), np.ones(3), last).round(9)
    array([-0.5,  0.5,  1.5])
    """
    basis, scaled = orthonormal(jacobian * precisions), residuals * precisions
    if not len(basis):
        return residuals
    steps = np.linalg.lstsq(basis[:, ~is_left_out].T, scaled[~is_left_out])[0]
    return residuals - steps @ basis / precisions
