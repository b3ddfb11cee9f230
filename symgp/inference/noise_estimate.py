"""The noise that a fit found, as a few numbers that need no rows to be used or saved."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np


@dataclass(frozen=True)
class NoiseEstimate:
    """A noise estimate is the kind and size of the scatter about a formula.

    Where the formula's value is f, the variance is `additive**2 + (relative*f)**2 + per_count*f`.
    `kind` is "additive", "relative", "Poisson", "proportional", "stated", "heavy-tailed" or "none".
    The scatter is `factor` times any stated errors, and `additive` is typical of the larger.
    `correlation` is that of rows which are neighbours in the column `along`, or in the table if no
    column is named. `effective_rows` is the number of independent rows that would say as much.

    >>> float(NoiseEstimate("relative", 30, additive=0.3, relative=0.1).deviations(np.array(4.0)))
    0.5
    >>> print(NoiseEstimate("relative", 30, relative=0.021))
    relative, 2.1% of the value
    """

    kind: str
    effective_rows: float
    additive: float = 0.0
    relative: float = 0.0
    per_count: float = 0.0
    correlation: float = 0.0
    along: str = ""
    factor: float = 1.0

    def __str__(self) -> str:
        if not self.correlation:
            return self._size()
        return (
            f"{self._size()}; correlated along {self.along or 'the rows'} "
            f"({self.correlation:.2f} between neighbours), "
            f"so worth about {math.ceil(self.effective_rows):,} independent rows"
        )

    def _size(self) -> str:
        if self.kind == "none":
            return "none"
        if self.kind == "stated":
            return f"{_rounded(self.factor)} times the stated errors"
        if self.kind == "Poisson":
            wider = f", with {_rounded(self.per_count)} times its variance"
            return "Poisson" + (wider if self.per_count > 1 else "")
        if self.kind == "proportional":
            return f"uneven, with a variance of {_rounded(self.per_count)} times the value"
        if self.kind == "relative":
            floor = f", and at least {_rounded(self.additive)}" if self.additive else ""
            return f"relative, {_rounded(100 * self.relative)}% of the value{floor}"
        return f"{self.kind}, with a standard deviation of {_rounded(self.additive)}"

    def scaled(self, unit: float) -> NoiseEstimate:
        """The same noise for a target that is `unit` times as large."""
        return replace(self, additive=self.additive * unit, per_count=self.per_count * unit)

    def deviations(self, values: np.ndarray) -> np.ndarray:
        """The standard deviation of a new measurement, where the formula has these values."""
        counted = np.sqrt(self.per_count * np.maximum(values, 0))
        return np.hypot(np.hypot(self.additive, self.relative * values), counted)


def _rounded(size: float) -> str:
    """A size to two digits, which is as well as noise is usually known."""
    return f"{float(f'{size:.2g}'):g}"
