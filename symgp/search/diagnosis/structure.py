"""A test of whether residuals follow the columns, or are only noise.

On a few rows only a smooth trend can show, and an F-test for further polynomial terms finds it.
On many rows, neighbours show structure of any shape. The least p-value is multiplied by the number
of tests (Bonferroni), so that noise has a p-value below p at most a share p of the time.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import scipy
from numpy.polynomial.chebyshev import chebvander

from symgp.search import tuning
from symgp.search.residuals import neighbour_correlation
from symgp.semantics.fitted import Fitted

# The numbers of further terms that are tried, and the rows that must be left to judge them.
_TERMS, _SPARE_ROWS = (1, 2, 3, 6), 3
# The formula may span the lowest degrees already.
_DEGREE = 9
# Unused columns are searched for a trend too, up to this many in all.
_MOST_COLUMNS = 30
# A term is new if this share of it is left beside the earlier ones.
_NEW_SHARE = 1e-6
# On fewer rows, the correlation of neighbours is far from normally distributed.
_ROWS_FOR_NEIGHBOURS = 20
# Two rows are often each other's nearest, which at most doubles the correlation's variance.
_MUTUAL_NEIGHBOURS = 2


def structure_p_value(
    fitted: Fitted, jacobian: np.ndarray, whiten: Callable[[np.ndarray], np.ndarray]
) -> float | None:
    """The chance that noise would show this much structure, or None if too few rows are spare.

    `jacobian` has a row for each fitted constant. `whiten` turns changes to the formula's values
    into units of independent noise, and gives zeros on the rows that are set aside.
    """
    kept = np.any(whiten(np.vstack([np.ones(len(fitted.data)), fitted.residuals])) != 0, axis=0)
    basis = orthonormal(whiten(jacobian)[:, kept])
    residuals = whiten(fitted.residuals[None])[0, kept]
    residuals = residuals - (basis @ residuals) @ basis
    if len(residuals) - len(basis) <= _SPARE_ROWS or not 0 < np.abs(residuals).max() < np.inf:
        return None
    residuals /= np.abs(residuals).max()
    p_values = []
    for axis in _axes(fitted):
        terms = whiten(chebvander(centred(axis), _DEGREE).T)[:, kept]
        p_values += _trend_p_values(residuals, basis, orthonormal(terms, basis))
    smooth = min(p_values) * len(p_values) if p_values else 1.0
    rows = min(len(residuals), tuning.CORRELATION_ROWS)
    if rows < _ROWS_FOR_NEIGHBOURS:
        return min(smooth, 1.0)
    correlation = neighbour_correlation(fitted.data.rows(kept), residuals, sorted(fitted.gradient))
    rough = float(scipy.special.ndtr(-correlation * np.sqrt(rows / _MUTUAL_NEIGHBOURS)))
    # The correlation is the larger of two.
    return min(2 * smooth, 4 * rough, 1.0)


def _axes(fitted: Fitted) -> list[np.ndarray]:
    """What a trend may follow: a column, its ranks if it is the only one, or the formula itself."""
    columns, used = fitted.data.columns, sorted(fitted.gradient)
    order = [*used, *(axis for axis in range(len(columns)) if axis not in used)]
    axes = [columns[axis] for axis in order[:_MOST_COLUMNS] if np.ptp(columns[axis])]
    if len(used) > 1 and np.ptp(fitted.values):
        axes.append(fitted.values)
    elif axes:
        axes.append(np.unique(axes[0], return_inverse=True)[1].astype(float))
    return axes


def _trend_p_values(residuals: np.ndarray, basis: np.ndarray, terms: np.ndarray) -> list[float]:
    """The p-value of the first few terms, for each number of them that the rows can test."""
    p_values = []
    for count in _TERMS:
        spare = len(residuals) - len(basis) - count
        if count > len(terms) or spare < _SPARE_ROWS:
            break
        tried = terms[:count]
        sizes = tried @ residuals
        left = residuals - sizes @ tried
        # Where the noise is uneven, a term that lies on the noisiest rows gains more by chance.
        leverages = (basis**2).sum(axis=0) + (tried**2).sum(axis=0)
        local = tried**2 @ (left**2 / np.maximum(1 - leverages, _NEW_SHARE))
        ratio = np.mean(sizes**2 / (np.maximum(local, left @ left / spare) + 1e-300))
        p_values.append(float(scipy.special.fdtrc(count, spare, ratio)))
    return p_values


def orthonormal(vectors: np.ndarray, earlier: np.ndarray | None = None) -> np.ndarray:
    """Orthonormal rows for what each vector adds to those before it, and to the `earlier` ones."""
    start = 0 if earlier is None else len(earlier)
    found = np.zeros((0, vectors.shape[1])) if earlier is None else earlier
    for vector in vectors:
        if not 0 < (largest := np.abs(vector).max(initial=0.0)) < np.inf:
            continue
        new = vector / largest
        length = np.linalg.norm(new)
        for _ in range(2):  # Once leaves rounding errors that a small remainder would magnify.
            new = new - (found @ new) @ found
        if (left := np.linalg.norm(new)) > _NEW_SHARE * length:
            found = np.vstack([found, new / left])
    return found[start:]


def centred(values: np.ndarray) -> np.ndarray:
    """The values moved and scaled to lie from -1 to 1."""
    low, high = values.min() / 2, values.max() / 2
    return (values - (low + high)) / (high - low or 1.0)
