"""A member of a population."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import sympy


@dataclass(slots=True, eq=False)
class Individual:
    """One expression for each output, their error, and the genotype if they were decoded.

    `error` is the mean squared error over the target's variance, infinite if invalid.
    """

    expressions: tuple[sympy.Expr, ...]
    error: float
    size: int
    genotype: Any = None

    @property
    def genome(self) -> Any:
        """What operators take."""
        return self.expressions[0] if self.genotype is None else self.genotype
