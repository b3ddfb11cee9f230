"""The noise that a fit found, as a few numbers that need no rows to be used or saved."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class NoiseEstimate:
    """A noise estimate is the kind and size of the scatter about a formula.

    Where the formula's value is f, the variance is `additive**2 + (relative*f)**2 + per_count*f`.
    `correlation` is that of rows which are neighbours in the column `along`, and `effective_rows`
    is the number of independent rows that would say as much.

    >>> float(NoiseEstimate("relative", 30, additive=0.3, relative=0.1).deviations(np.array(4.0)))
    0.5
    """

    kind: str
    effective_rows: float
    additive: float = 0.0
    relative: float = 0.0
    per_count: float = 0.0
    correlation: float = 0.0
    along: str = ""

    def deviations(self, values: np.ndarray) -> np.ndarray:
        """The standard deviation of a new measurement, where the formula has these values."""
        counted = np.sqrt(self.per_count * np.maximum(values, 0))
        return np.hypot(np.hypot(self.additive, self.relative * values), counted)
