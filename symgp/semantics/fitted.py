"""A formula's values on some rows, and how they depend on its leaves."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np

from symgp.algebra.interning import Interned
from symgp.algebra.sites import Path
from symgp.semantics.dataset import Dataset
from symgp.semantics.impact import backpropagate
from symgp.semantics.values import Values


class Fitted:
    """Make one with `Fitted.of`, and use it within `np.errstate`."""

    def __init__(self, node: Interned, data: Dataset, cache: Values, values: np.ndarray) -> None:
        self.node, self.data, self.cache, self.values = node, data, cache, values

    @classmethod
    def of(cls, node: Interned, data: Dataset, cache: Values | None = None) -> Fitted | None:
        """None if the formula is undefined on some row."""
        cache = cache or Values(data.symbols, data.columns)
        try:
            with Values.guard():
                values = cache.vector(node)
        except FloatingPointError:
            return None
        return cls(node, data, cache, values) if np.isfinite(values).all() else None

    @cached_property
    def residuals(self) -> np.ndarray:
        return self.data.target - self.values

    @cached_property
    def impacts(self) -> list[tuple[Path, Interned, Any]]:
        return list(backpropagate(self.node, self.cache))

    @cached_property
    def gradient(self) -> dict[int, np.ndarray]:
        """The slope in each column that the formula uses, by position; 0 where there is none."""
        slopes: dict[int, Any] = {}
        for _, part, impact in self.impacts:
            if part.expr.is_Symbol:
                axis = self.data.symbols.index(part.expr)
                slopes[axis] = slopes.get(axis, 0.0) + impact
        return {axis: _finite(slope, len(self.data)) for axis, slope in slopes.items()}

    @cached_property
    def floats(self) -> tuple[list[Path], np.ndarray, np.ndarray]:
        """The floats' paths and values, and a row of each one's slope times its value."""
        sites = [site for site in self.impacts if isinstance(site[1].value, float)]
        effects = [_finite(part.value * impact, len(self.data)) for _, part, impact in sites]
        values = np.array([part.value for _, part, _ in sites])
        return [site[0] for site in sites], values, np.reshape(effects, (-1, len(self.data)))

    @cached_property
    def sensitivity(self) -> np.ndarray:
        """What rounding at every step could do to the values, over the rounding unit."""
        total = np.zeros(len(self.data))
        for _, part, impact in self.impacts:
            if part.value is None or isinstance(part.value, float):
                total += _finite(np.abs(impact * self.cache.of(part)), len(total))
        return total


def _finite(values: Any, rows: int) -> np.ndarray:
    if np.ndim(values) == 0:
        values = np.full(rows, values)
    return values if np.isfinite(values.sum()) else np.where(np.isfinite(values), values, 0.0)


def relative_covariance(effects: np.ndarray) -> np.ndarray:
    """The covariance of constants over their products, given their effects in units of the noise.

    It is huge along directions that the rows do not determine.
    """
    norms = np.maximum(np.linalg.norm(effects, axis=1), 1e-100)
    unit = effects / norms[:, None]
    sizes, directions = np.linalg.eigh(np.nan_to_num(unit @ unit.T))
    spreads = directions / np.sqrt(np.maximum(sizes, 1e-15)) / norms[:, None]
    return spreads @ spreads.T
