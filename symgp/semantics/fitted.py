"""A formula's values on some rows, and how they depend on its leaves."""

from __future__ import annotations

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from symgp.algebra.interning import Interned
from symgp.algebra.sites import Path
from symgp.semantics.dataset import Dataset
from symgp.semantics.impact import backpropagate
from symgp.semantics.values import Values


class FloatSites(NamedTuple):
    """These are a formula's floats. The effect of each is its value times the derivative in it."""

    paths: list[Path]
    values: np.ndarray
    effects: np.ndarray


class Fitted:
    """A formula together with a dataset on all of whose rows it is defined.

    It computes residuals and derivatives when they are first asked for, and fits nothing itself.
    Make one with `Fitted.of`, and use it within `np.errstate`.
    """

    def __init__(self, node: Interned, data: Dataset, cache: Values, values: np.ndarray) -> None:
        self.node, self.data, self.cache, self.values = node, data, cache, values

    @classmethod
    def of(cls, node: Interned, data: Dataset, cache: Values | None = None) -> Fitted | None:
        """Evaluate a formula on the data, or return None if it is undefined on some row."""
        cache = cache or Values(data.symbols, data.columns)
        try:
            with Values.guard():
                values = cache.vector(node)
        except FloatingPointError:
            return None
        return cls(node, data, cache, values) if np.isfinite(values).all() else None

    def without(self, mask: np.ndarray) -> Fitted:
        """The same formula on the rows that are not in the mask."""
        if not mask.any():
            return self
        data = self.data.rows(~mask)
        return Fitted(self.node, data, Values(data.symbols, data.columns), self.values[~mask])

    def with_values(self, values: np.ndarray) -> Fitted:
        """The formula as if a small change of its floats gave it these values."""
        moved = Fitted(self.node, self.data, self.cache, values)
        moved.impacts, moved.floats = self.impacts, self.floats
        return moved

    @cached_property
    def residuals(self) -> np.ndarray:
        return self.data.target - self.values

    @cached_property
    def impacts(self) -> list[tuple[Path, Interned, Any]]:
        """Each site's path and subexpression, with the formula's derivative in it on each row."""
        return list(backpropagate(self.node, self.cache))

    @cached_property
    def gradient(self) -> dict[int, np.ndarray]:
        """The derivative in each column that is used, by position; 0 where there is none."""
        derivatives: dict[int, Any] = {}
        for _, part, impact in self.impacts:
            if part.expr.is_Symbol:
                axis = self.data.symbols.index(part.expr)
                derivatives[axis] = derivatives.get(axis, 0.0) + impact
        return {axis: _finite(total, len(self.data)) for axis, total in derivatives.items()}

    @cached_property
    def floats(self) -> FloatSites:
        sites = [site for site in self.impacts if isinstance(site[1].value, float)]
        effects = [_finite(part.value * impact, len(self.data)) for _, part, impact in sites]
        values = np.array([part.value for _, part, _ in sites])
        paths = [path for path, _, _ in sites]
        return FloatSites(paths, values, np.reshape(effects, (-1, len(self.data))))

    @cached_property
    def sensitivity(self) -> np.ndarray:
        """On each row, the error that rounding at every step could make, in rounding units."""
        total = np.zeros(len(self.data))
        for _, part, impact in self.impacts:
            if part.value is None or isinstance(part.value, float):
                total += _finite(np.abs(impact * self.cache.of(part)), len(total))
        return total


def _finite(values: Any, rows: int) -> np.ndarray:
    """One value for each row, with zero in place of any that is not finite."""
    if np.ndim(values) == 0:
        values = np.full(rows, values)
    return values if np.isfinite(values.sum()) else np.where(np.isfinite(values), values, 0.0)


def relative_covariance(effects: np.ndarray) -> np.ndarray:
    """The covariance of the constants' relative errors, given their effects in units of the noise.

    It is huge along directions that the rows do not determine.
    """
    norms = np.maximum(np.linalg.norm(effects, axis=1), 1e-100)
    unit = effects / norms[:, None]
    sizes, directions = np.linalg.eigh(np.nan_to_num(unit @ unit.T))
    spreads = directions / np.sqrt(np.maximum(sizes, 1e-15)) / norms[:, None]
    return spreads @ spreads.T
