"""Moving the rows where a user's own formula is 0/0 or the like, so that it can be fitted there."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

import numpy as np

from symgp.search.prior.template import Template
from symgp.semantics.dataset import Dataset
from symgp.semantics.finite_limits import at_limits, singular_cells

# Until its limit is known, a row is moved by this share of the least gap between rows.
_ASIDE = 1e-4


@np.errstate(all="ignore")
def beside_singularities(
    data: Dataset, template: Template, given: Mapping[str, float]
) -> np.ndarray:
    """The columns with each such row moved a little towards the others, for a first fit."""
    # Unknowns have values that no row is likely to have.
    point = [given.get(p.name, math.sin(i) ** 2) for i, p in enumerate(template.parameters, 1)]
    cells = singular_cells(template.outer, *_table(data, template, point))[: len(data.columns)]
    if not cells.any():
        return data.columns
    columns = data.columns.copy()
    for place, (column, is_moved) in enumerate(zip(columns, cells, strict=True), 1):
        gaps = np.diff(np.unique(column))
        step = np.maximum(_ASIDE / place * min(gaps, default=1.0), 4 * np.spacing(abs(column)))
        column += is_moved * np.where(column < column.max(), step, -step)
    return columns


def at_finite_limits(data: Dataset, template: Template, point: np.ndarray) -> np.ndarray:
    """The columns with each such row moved to where the fitted formula has its limit, if any."""
    return at_limits(template.outer, *_table(data, template, point.tolist()))[: len(data.columns)]


def _table(
    data: Dataset, template: Template, point: Sequence[float]
) -> tuple[list[str], np.ndarray]:
    """The names and values of the columns, with each parameter as one more."""
    names = [*data.names, *(parameter.name for parameter in template.parameters)]
    return names, np.vstack([data.columns, np.outer(point, np.ones(len(data)))])
