"""The box just around the rows, where unseen rows are likely to fall."""

from __future__ import annotations

import numpy as np
import sympy

from symgp.algebra.intervals import Encloser
from symgp.semantics.dataset import Dataset

_MARGIN = 0.1


class Surroundings:
    """Each column's range, wider by a tenth at both ends. A column of one sign keeps it."""

    def __init__(self, data: Dataset) -> None:
        low, high = data.columns.min(axis=1), data.columns.max(axis=1)
        margin = _MARGIN * (high - low)
        low = np.where(low >= 0, np.maximum(low - margin, low / 10), low - margin)
        high = np.where(high <= 0, np.minimum(high + margin, high / 10), high + margin)
        self._encloser = Encloser(dict(zip(data.symbols, zip(low, high, strict=True), strict=True)))

    def is_safe(self, expr: sympy.Expr) -> bool:
        """Whether intervals prove the expression to be defined and bounded on all of the box."""
        if not all(map(self.is_safe, expr.args)):  # Most fail on a small part, and early.
            return False
        values = self._encloser.of(expr)
        return values.is_total and -1e100 < values.low <= values.high < 1e100
