"""Parity, monotonicity and bounds that a user declares: a quick test, and a proof if possible."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import sympy

from symgp.algebra.interning import Interned, InternTable
from symgp.algebra.intervals import Box, Enclosure, holds_throughout
from symgp.algebra.parity import parity_of
from symgp.fitting.sparse import EXACT_RESIDUAL
from symgp.semantics.dataset import Dataset
from symgp.semantics.values import Values
from symgp.taylor.formula_features import FormulaFeatures

# Lines through the box, and points on each.
_QUICK, _THOROUGH = (12, 24), (96, 256)
# A breach smaller than this share of the values is put down to rounding.
_ROUNDING = EXACT_RESIDUAL
_BISECTIONS = 200

# Scattered points under None, and points on lines under each variable that has a direction.
_TestPoints = dict[sympy.Symbol | None, np.ndarray]


@dataclass(frozen=True, eq=False)
class DeclaredShape:
    """A declared shape is what a user says that the formula must be like.

    `parity` holds "odd" or "even", and `direction` "increasing" or "decreasing". Directions and
    `bounds` apply over the `box` wherever the formula is defined, and not strictly.
    """

    box: Box
    parity: Mapping[sympy.Symbol, str]
    direction: Mapping[sympy.Symbol, str]
    bounds: tuple[float, float]
    intervals: str

    def seems_kept(self, node: Interned, quickly: bool = False) -> bool:
        """Whether the formula keeps the declarations on all the test points, or on a few."""
        node = InternTable().intern(node.expr)
        return self._holds(node, self._quick) and (quickly or self._holds(node, self._thorough))

    def claims(self, expr: sympy.Expr) -> Iterator[str]:
        """How each declaration is known to hold, for a formula that seems to keep them."""
        sampled = f"not proved, only sampled on {math.prod(_THOROUGH):,} points"
        for symbol, parity in self.parity.items():
            mirrored = expr.xreplace({symbol: -symbol}) * (-1 if parity == "odd" else 1)
            is_proved = parity_of(expr, symbol) == parity or mirrored == expr
            how = "proved from the formula's form" if is_proved else sampled
            yield f"{parity.capitalize()} in {symbol}: {how}."
        for symbol, direction in self.direction.items():
            is_proved = symbol not in expr.free_symbols
            if not is_proved:
                found = FormulaFeatures(expr, self.box, self.intervals).monotonicity(symbol)
                is_proved = found.value == direction and found.confidence == 1
            how = "proved by intervals" if is_proved else sampled
            yield f"{direction.capitalize()} in {symbol}{self._where(expr)}: {how}."
        low, high = self.bounds
        if self.bounds != (-math.inf, math.inf):

            def is_within(values: Enclosure) -> bool:
                return low <= values.low and values.high <= high

            is_proved = holds_throughout(is_within, expr, self.box, self.intervals, _BISECTIONS)
            how = "proved by intervals" if is_proved else sampled
            if low == -math.inf:
                span = f"At most {high:g}"
            elif high == math.inf:
                span = f"At least {low:g}"
            else:
                span = f"Between {low:g} and {high:g}"
            yield f"{span}{self._where(expr)}: {how}."

    def mirrored(self, data: Dataset) -> Dataset:
        """The same rows with signs changed at random as parity allows, which steers a fit to it."""
        rng, columns, target = np.random.default_rng(0), data.columns.copy(), data.target.copy()
        for symbol, parity in self.parity.items():
            signs = rng.choice([-1.0, 1.0], len(data))
            columns[data.symbols.index(symbol)] *= signs
            target *= signs if parity == "odd" else 1
        return replace(data, columns=columns, target=target)

    def _where(self, expr: sympy.Expr) -> str:
        """The ranges of the formula's variables, as the end of a claim."""
        used = expr.free_symbols
        sides = [
            f"{s} from {a:g} to {b:g}" for s, (a, b) in self.box.items() if s in used and a < b
        ]
        return f" for {', '.join(sides)}" if sides else ""

    @cached_property
    def _quick(self) -> _TestPoints:
        return self._points(*_QUICK)

    @cached_property
    def _thorough(self) -> _TestPoints:
        return self._points(*_THOROUGH)

    def _points(self, lines: int, steps: int) -> _TestPoints:
        """Test points that crowd towards the box's faces, where a formula is likeliest to stray."""
        rng = np.random.default_rng(0)
        low, high = np.array(list(self.box.values())).T[:, :, None]

        def placed(shares: np.ndarray) -> np.ndarray:
            return np.clip(low + (high - low) * np.sin(np.pi / 2 * shares) ** 2, low, high)

        def scattered(count: int) -> np.ndarray:
            return rng.uniform(-0.1, 1.1, (len(self.box), count)).clip(0, 1)

        points: _TestPoints = {None: placed(scattered(lines * steps))}
        for symbol in self.direction:
            shares = scattered(lines).repeat(steps, axis=1)
            along = np.sort(rng.random((lines, steps)), axis=1)
            along[:, 0], along[:, -1] = 0, 1
            shares[list(self.box).index(symbol)] = along.ravel()
            points[symbol] = placed(shares).reshape(-1, lines, steps)
        return points

    @np.errstate(all="ignore")
    def _holds(self, node: Interned, points: _TestPoints) -> bool:
        def at(columns: np.ndarray) -> np.ndarray:
            flat = Values(list(self.box), columns.reshape(len(columns), -1), by_row=True)
            return flat.vector(node).reshape(columns.shape[1:])

        values = at(points[None])
        typical = np.median(np.abs(values[np.isfinite(values)])) if np.isfinite(values).any() else 0
        if (values < self.bounds[0]).any() or (values > self.bounds[1]).any():
            return False
        for symbol, parity in self.parity.items():
            signs = np.array([[-1.0 if other == symbol else 1.0] for other in self.box])
            image = at(points[None] * signs) * (-1 if parity == "odd" else 1)
            if not np.allclose(image, values, 1e-9, _ROUNDING * typical, equal_nan=True):
                return False
        for symbol, direction in self.direction.items():
            lines = at(points[symbol]) * (1 if direction == "increasing" else -1)
            highest = np.fmax.accumulate(lines, axis=1)
            if (highest - lines > _ROUNDING * (np.abs(lines) + typical)).any():
                return False
        return True
