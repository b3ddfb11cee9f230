"""The impact of every site of an expression, summed up over the rows."""

from __future__ import annotations

import math
from typing import Literal, NamedTuple

import numpy as np

from symgp.algebra.interning import Interned
from symgp.algebra.sites import Path
from symgp.semantics.impact import backpropagate
from symgp.semantics.values import Values

# The magnitude of the mean impact, or the mean magnitude.
Measure = Literal["mean", "magnitude"]

_MOST_TABLES = 2000


class SiteImpacts(NamedTuple):
    """These are an expression's sites below the root, each with its impact, where that exists."""

    paths: list[Path]
    impacts: np.ndarray


class ImpactTables:
    """This is a cache of recent parents' impacts, since a good parent is chosen many times."""

    def __init__(self, values: Values, weights: np.ndarray) -> None:
        self._values, self._weights = values, weights
        self._tables: dict[tuple[Interned, Measure], SiteImpacts] = {}

    def of(self, root: Interned, measure: Measure) -> SiteImpacts:
        """The impacts in an expression that is defined on every row."""
        if (root, measure) not in self._tables:
            if len(self._tables) >= _MOST_TABLES:
                self.forget()
            self._tables[root, measure] = self._measured(root, measure)
        return self._tables[root, measure]

    def forget(self) -> None:
        self._tables.clear()

    @np.errstate(all="ignore")
    def _measured(self, root: Interned, measure: Measure) -> SiteImpacts:
        shares = self._weights / len(self._weights)
        paths, impacts = [], []
        for path, _, per_row in backpropagate(root, self._values):
            per_row = np.abs(per_row) if measure == "magnitude" else per_row
            impact = abs(shares.dot(per_row) if isinstance(per_row, np.ndarray) else per_row)
            if path and impact < math.inf:
                paths.append(path)
                impacts.append(impact)
        return SiteImpacts(paths, np.array(impacts, dtype=float))
