"""The rows that a search learns from."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import sympy

_MIXER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True, eq=False)
class Dataset:
    """Finite float64 data: `columns` has one row for each symbol, and weights average 1."""

    symbols: tuple[sympy.Symbol, ...]
    columns: np.ndarray
    target: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(
        cls,
        names: Sequence[str],
        columns: np.ndarray,
        target: np.ndarray,
        weights: np.ndarray | None = None,
    ) -> Dataset:
        """Put checked data in a form that does not depend on the order of its rows.

        Rows are sorted by a hash of their content, so any prefix is a fair sample. Rows of weight
        zero go, and identical rows merge, so that a weight of two is the same as a repeat and
        held-out rows really are unseen.
        """
        columns, target = np.asarray(columns, dtype=float), np.asarray(target, dtype=float)
        weights = np.ones(len(target)) if weights is None else np.asarray(weights, dtype=float)
        digest = np.zeros(len(target), dtype=np.uint64)
        # Rescaling the target should not change which rows come first, so it only breaks ties.
        for column in columns:
            digest = _mix(digest, column)
        digest = (digest >> np.uint64(20) << np.uint64(20)) | _mix(digest, target) >> np.uint64(44)
        order = np.argsort(digest, kind="stable")
        order = order[weights[order] > 0]
        columns, target = columns.take(order, axis=1), target[order]
        changes = (target[1:] != target[:-1]) | (columns[:, 1:] != columns[:, :-1]).any(axis=0)
        starts = np.flatnonzero(np.concatenate([[True], changes]))
        weights = np.add.reduceat(weights[order], starts)
        if len(starts) < len(target):
            columns, target = columns.take(starts, axis=1), target[starts]
        return cls(tuple(map(sympy.Symbol, names)), columns, target, weights / weights.mean())

    def __len__(self) -> int:
        return len(self.target)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(symbol.name for symbol in self.symbols)

    @cached_property
    def spread(self) -> float:
        """The target's standard deviation, or its magnitude if it is constant. Never zero."""
        magnitude = float(np.abs(self.target).max()) or 1.0
        scaled = self.target / magnitude
        centred = scaled - np.average(scaled, weights=self.weights)
        deviation = float(np.sqrt(np.average(centred**2, weights=self.weights)))
        return magnitude * (deviation if deviation > 1e-15 else 1.0)

    def rows(self, which: slice | np.ndarray) -> Dataset:
        columns, weights = np.ascontiguousarray(self.columns[:, which]), self.weights[which]
        return Dataset(self.symbols, columns, self.target[which].copy(), weights / weights.mean())

    def with_target(self, target: np.ndarray) -> Dataset:
        return replace(self, target=target)

    def reweighted(self, factors: np.ndarray) -> Dataset:
        weights = self.weights * (factors / factors.max())
        return replace(self, weights=weights / weights.mean())


def _mix(digest: np.ndarray, column: np.ndarray) -> np.ndarray:
    digest = (digest ^ (column + 0.0).view(np.uint64)) * _MIXER
    digest ^= digest >> np.uint64(32)
    digest *= _MIXER
    return digest ^ digest >> np.uint64(29)
