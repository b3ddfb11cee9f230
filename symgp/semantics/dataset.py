"""The rows that a search learns from."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import sympy

# A column's zero is far off if its middle lies more than so many of its ranges from it.
DISTANT_ORIGIN = 2.5
# The fractional part of the golden ratio, which Fibonacci hashing multiplies by.
_MIXER = np.uint64(0x9E3779B97F4A7C15)
# Enough rows for quartiles.
_ROWS_FOR_SCALES = 4096


@dataclass(frozen=True, eq=False)
class Dataset:
    """A dataset holds input columns, a target and weights, all finite and in float64.

    `columns[i]` has the values of `symbols[i]`, and the weights average 1. `errors`, if
    uncertainties were stated, has an array for each symbol and a last one for the target. `repeats`
    is the mean number of observations behind a row.

    `origins` has each row's number in the user's table, which also identifies it in any subset.
    `copies` pairs the origins of merged rows with the numbers of their later copies.
    `correlations`, if a covariance was stated, are those of the target's errors, indexed by origin.
    """

    symbols: tuple[sympy.Symbol, ...]
    columns: np.ndarray
    target: np.ndarray
    weights: np.ndarray
    errors: np.ndarray | None = None
    repeats: float = 1.0
    origins: np.ndarray | None = None
    copies: np.ndarray | None = None
    correlations: np.ndarray | None = None

    @classmethod
    def of(
        cls,
        names: Sequence[str],
        columns: np.ndarray,
        target: np.ndarray,
        weights: np.ndarray | None = None,
        errors: np.ndarray | None = None,
        correlations: np.ndarray | None = None,
    ) -> Dataset:
        """Put checked data in a form that does not depend on the order of its rows.

        Rows are sorted by a hash of their content, so any prefix is a fair sample. Rows of weight
        zero go, and identical rows merge, so that a weight of two is the same as a repeat and
        held-out rows really are unseen. Rows with `correlations` stay apart, as those differ.
        """
        columns, target = np.asarray(columns, dtype=float), np.asarray(target, dtype=float)
        weights = np.ones(len(target)) if weights is None else np.asarray(weights, dtype=float)
        order = np.argsort(_row_hashes(columns, target), kind="stable")
        order = order[weights[order] > 0]
        data = cls(tuple(map(sympy.Symbol, names)), columns, target, weights, errors).rows(order)
        if correlations is not None:
            return replace(data, correlations=correlations)
        changes = np.zeros(len(order), dtype=bool)
        changes[0] = True
        for values in (data.target, *data.columns, *(() if data.errors is None else data.errors)):
            changes[1:] |= values[1:] != values[:-1]
        merged = np.add.reduceat(weights[order], np.flatnonzero(changes))
        data = data if changes.all() else data.rows(changes)
        firsts = data.row_numbers[np.cumsum(changes)[~changes] - 1]
        copies = np.array([firsts, order[~changes]]) if len(firsts) else None
        repeats = _repeats(data, merged)
        return replace(data, weights=merged / merged.mean(), repeats=repeats, copies=copies)

    def __len__(self) -> int:
        return len(self.target)

    @property
    def observations(self) -> float:
        return len(self) * self.repeats

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(symbol.name for symbol in self.symbols)

    @property
    def row_numbers(self) -> np.ndarray:
        """The origins, or the rows' own positions if they came from no table."""
        return np.arange(len(self)) if self.origins is None else self.origins

    def users_rows(self, which: np.ndarray) -> tuple[int, ...]:
        """The numbers in the user's table of the rows in a mask, copies included, in order."""
        numbers = self.row_numbers[which]
        if self.copies is not None:
            numbers = np.r_[numbers, self.copies[1, np.isin(self.copies[0], numbers)]]
        return tuple(np.unique(numbers).tolist())

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the names and all the numbers, by which the same data is known again."""
        digest = hashlib.sha256(repr(self.names).encode())
        for table in (self.columns, self.target, self.weights, self.errors, self.correlations):
            digest.update(b"" if table is None else np.ascontiguousarray(table, "<f8").data)
        return digest.hexdigest()

    @cached_property
    def spread(self) -> float:
        """The target's standard deviation, or its magnitude if it is constant. Never zero."""
        magnitude = float(np.abs(self.target).max()) or 1.0
        scaled = self.target / magnitude
        mean = float(np.average(scaled, weights=self.weights))
        deviation = float(np.sqrt(np.average((scaled - mean) ** 2, weights=self.weights)))
        return magnitude * (deviation if deviation > 1e-15 * abs(mean) else abs(mean) or 1.0)

    @cached_property
    def middle_spread(self) -> float:
        """The range of the middle half of the target, which outliers leave alone. Never zero."""
        ordered = np.sort(self.target[:_ROWS_FOR_SCALES])
        quarter = len(ordered) // 4
        return float(ordered[-1 - quarter] - ordered[quarter]) or self.spread

    def neighbours(self, rows: np.ndarray) -> np.ndarray:
        """The two nearest other rows to each of these, with each column over its own range."""
        distances = np.zeros((len(rows), len(self)))
        for column in self.columns:
            scaled = column / (np.ptp(column) or 1.0)
            distances += (scaled - scaled[rows, None]) ** 2
        distances[np.arange(len(rows)), rows] = np.inf
        return np.argpartition(distances, 1, axis=1)[:, :2]

    def rows(self, which: slice | np.ndarray) -> Dataset:
        """A copy of the rows that a slice, mask or indices select; its weights average 1."""
        if isinstance(which, slice):
            indices = np.arange(*which.indices(len(self)))
        else:
            indices = np.arange(len(self))[which]
        weights = self.weights[indices]
        errors = None if self.errors is None else self.errors.take(indices, axis=1)
        columns, target = self.columns.take(indices, axis=1), self.target[indices]
        origins = indices if self.origins is None else self.origins[indices]
        parts = columns, target, weights / weights.mean(), errors, self.repeats, origins
        return Dataset(self.symbols, *parts, correlations=self.correlations)

    def rows_numbered(self, origins: Sequence[int]) -> Dataset:
        """A copy of the rows with these origins, in that order."""
        order = np.argsort(self.row_numbers)
        return self.rows(order[np.searchsorted(self.row_numbers, origins, sorter=order)])

    def with_extremes(self, count: int) -> Dataset:
        """A sample, and the rows where a formula fitted to it would most likely break down."""
        if len(self) <= count:
            return self
        return self.rows(np.union1d(np.arange(count), self.extremes))

    @cached_property
    def ends(self) -> np.ndarray:
        """The rows where a column is least or greatest."""
        return np.r_[self.columns.argmin(axis=1), self.columns.argmax(axis=1)]

    @cached_property
    def extremes(self) -> np.ndarray:
        """The rows where a column or the target is least or greatest."""
        return np.unique([*self.ends, self.target.argmin(), self.target.argmax()])

    def blocks(self, size: int) -> Iterator[Dataset]:
        """Views of the rows in turn, which keep the whole's weights and spread."""
        numbers = self.row_numbers
        for start in range(0, len(self), size):
            part = slice(start, start + size)
            errors = None if self.errors is None else self.errors[:, part]
            rows = (self.columns[:, part], self.target[part], self.weights[part], errors)
            yield _DatasetBlock(
                self.symbols,
                *rows,
                origins=numbers[part],
                correlations=self.correlations,
                whole=self,
            )

    def joined(self, other: Dataset) -> Dataset:
        """These rows followed by the other's, each with the weight that it had."""
        parts = ("columns", "target", "weights", *(() if self.errors is None else ("errors",)))
        stacked: dict[str, Any] = {
            name: np.hstack([getattr(self, name), getattr(other, name)]) for name in parts
        }
        return replace(self, **stacked, origins=np.r_[self.row_numbers, other.row_numbers])

    def with_target(self, target: np.ndarray) -> Dataset:
        return replace(self, target=target)

    def reweighted(self, factors: np.ndarray) -> Dataset:
        weights = self.weights * (factors / factors.max())
        return replace(self, weights=weights / weights.mean())


@dataclass(frozen=True, eq=False)
class _DatasetBlock(Dataset):
    """A block is a run of a dataset's rows, whose errors are measured in the whole's spread."""

    whole: Dataset = field(kw_only=True)

    @cached_property
    def spread(self) -> float:
        return self.whole.spread


def _repeats(data: Dataset, counts: np.ndarray) -> float:
    """The mean number of independent observations behind a row, given how often each occurs.

    Repeats are fresh evidence only if the same inputs sometimes give different targets. A factor
    that all counts share, as in a table that was pasted twice, is no evidence either.
    """
    if np.ptp(counts) == 0 or (counts % 1).any() or counts.max() > 1e15:
        return 1.0
    disagree = (np.diff(data.columns) == 0).all(axis=0) & (np.diff(data.target) != 0)
    return float(counts.mean() / np.gcd.reduce(counts.astype(np.int64))) if disagree.any() else 1.0


def _row_hashes(columns: np.ndarray, target: np.ndarray) -> np.ndarray:
    digest = np.zeros(len(target), dtype=np.uint64)
    for column in columns:
        digest = _mix(digest, column)
    # Rescaling the target should not change which rows come first, so it has only the low 20 bits.
    return (digest >> np.uint64(20) << np.uint64(20)) | _mix(digest, target) >> np.uint64(44)


def _mix(digest: np.ndarray, column: np.ndarray) -> np.ndarray:
    """Each row's hash after taking in one more value. Adding 0.0 makes -0.0 hash as zero."""
    digest = (digest ^ (column + 0.0).view(np.uint64)) * _MIXER
    digest ^= digest >> np.uint64(32)
    digest *= _MIXER
    return digest ^ digest >> np.uint64(29)
