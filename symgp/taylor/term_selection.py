"""Which terms the data supports: forward selection, then pruning, by description length."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from scipy.linalg import qr, solve_triangular
from scipy.special import gammaln

from symgp.taylor.basis import Tables, complete_terms, design

# A residual this small, relative to the largest target, is rounding.
ROUNDING = 1e-15

_DEPENDENT = 1e-7
_ILL_CONDITIONED = 1e9
_DEGREE_STEPS = 4
_MOST_PARENTS = 1400
_MOST_DIVISORS = 3000  # A term in orthogonal polynomials expands into this many powers.


@dataclass
class Posterior:
    """Coefficients `mean + spread @ z`, where each entry of z has the deviation of the noise."""

    mean: np.ndarray
    spread: np.ndarray

    def deviations(self) -> np.ndarray:
        return np.sqrt(np.einsum("ij,ij->i", self.spread, self.spread))

    def fix(self, index: int, value: float) -> float:
        """Hold one coefficient at a value and refit the rest; return the added squared error."""
        row = self.spread[index]
        variance = float(row @ row)
        if variance == 0:
            return 0.0
        shift, pull = value - self.mean[index], self.spread @ row / variance
        self.mean += shift * pull
        self.spread -= pull[:, None] * row
        self.mean[index], self.spread[index] = value, 0.0
        return float(shift * shift / variance)


class TermSelection:
    """A growing least-squares fit. `cost` is the description length of the target, in nats."""

    def __init__(
        self, tables: Tables, degrees: np.ndarray, target: np.ndarray, scale: np.ndarray
    ) -> None:
        self._tables, self._degrees, self._scale = tables, degrees, scale
        self._target, self._rows = target * scale, len(target)
        centred = self._target - scale * (self._target @ scale) / (scale @ scale)
        self._variance = max(float(centred @ centred) / self._rows, ROUNDING**2)
        self.terms = np.zeros((0, len(degrees)), dtype=int)
        self._values = self._orthonormal = np.zeros((0, self._rows))
        self._inverse = np.zeros((0, 0))  # Of the triangle in the QR decomposition of the values.
        self._residual = self._target

    @property
    def is_exact(self) -> bool:
        return bool(self._residual @ self._residual <= self._rows * ROUNDING**2)

    @property
    def cost(self) -> float:
        naming = self._naming_costs(self.terms).sum()
        return self._data_cost(self._residual @ self._residual, len(self.terms)) + naming

    def _data_cost(self, squared_error: float, count: int) -> float:
        # Each coefficient takes the digits of one row.
        free = max(self._rows - count, 1)
        noise = max(squared_error / free, ROUNDING**2)
        return (free * math.log(noise) + count * math.log(max(self._variance, noise))) / 2

    def _naming_costs(self, terms: np.ndarray) -> np.ndarray:
        """The log of how many terms are no higher, and a margin against chance."""
        order, count = terms.sum(axis=1), len(self._tables)
        return gammaln(order + count + 1) - gammaln(order + 1) - gammaln(count + 1) + 1.5

    def _evaluated(self, terms: np.ndarray) -> np.ndarray:
        values = design(self._tables, terms, self._rows)
        values *= self._scale
        return values

    def _projected(self, values: np.ndarray) -> np.ndarray:
        return values - (values @ self._orthonormal.T) @ self._orthonormal

    def add(self, terms: np.ndarray) -> None:
        """Take in those of the terms that are independent of the ones before them."""
        values = self._evaluated(terms)
        self._take(terms, values, self._projected(values))

    def _take(self, terms: np.ndarray, values: np.ndarray, fresh: np.ndarray) -> None:
        sizes = np.linalg.norm(values, axis=1)
        if np.any(np.linalg.norm(fresh, axis=1) < 0.01 * sizes):
            fresh = self._projected(fresh)
        while len(terms):
            block, triangle = qr(fresh.T, mode="economic", check_finite=False)
            keep = np.abs(np.diag(triangle)) > _DEPENDENT * sizes
            if keep.all():
                # Terms that each add something can still be nearly dependent as a whole.
                corner = _inverted(triangle)
                added = np.vstack(
                    [-self._inverse @ (self._orthonormal @ values.T) @ corner, corner]
                )
                keep = np.abs(added).max(axis=0) * sizes < _ILL_CONDITIONED
            if keep.all():
                self._inverse = np.c_[np.pad(self._inverse, ((0, len(terms)), (0, 0))), added]
                self.terms = np.vstack([self.terms, terms])
                self._values = np.vstack([self._values, values])
                self._orthonormal = np.vstack([self._orthonormal, block.T])
                self._residual = self._projected(self._residual)
                return
            terms, values, fresh, sizes = terms[keep], values[keep], fresh[keep], sizes[keep]

    def grow(self, most: int, rounds: int) -> bool:
        """Add terms until they stop paying, and return False, or there is no room, and True."""
        low = complete_terms(self._degrees, min(_MOST_PARENTS, math.comb(len(self._tables) + 2, 2)))
        if len(self._tables) <= 8:
            # An oscillation shows only at a high degree, far from the terms that are present.
            steps = np.arange(_DEGREE_STEPS, self._degrees.max() + 1, _DEGREE_STEPS)
            pure = np.kron(
                np.eye(len(self._degrees), dtype=int)[list(self._tables)], steps[:, None]
            )
            low = np.vstack([low, pure[(pure <= self._degrees).all(axis=1)]])
        low = low[~_among(low, self.terms)]
        low_values = self._evaluated(low)
        multipliers = [
            (axis, step)
            for axis, table in self._tables.items()
            for step in range(1, min(_DEGREE_STEPS if len(low) < 300 else 2, len(table) - 1) + 1)
        ]
        is_small = self._rows < 100
        lowest, misses = self.cost, 0
        for _ in range(rounds):
            if self.is_exact or not multipliers:
                return False
            room = min(most - len(self.terms), max(len(self.terms) // 2, 16), self._rows // 25 or 1)
            if room <= 0:
                return misses == 0
            shortlist = 600 if is_small else 2 * room + 8
            candidates = self._candidates(low, low_values, multipliers, shortlist)
            values = self._evaluated(candidates)
            fresh = self._projected(values)
            lengths = np.einsum("ij,ij->i", fresh, fresh)
            usable = lengths > _DEPENDENT**2 * np.einsum("ij,ij->i", values, values)
            gains = np.where(usable, (fresh @ self._residual) ** 2 / (lengths + 1e-300), 0.0)
            noise = self._residual @ self._residual / (self._rows - len(self.terms))
            merits = gains / noise - (0.3 if is_small else 1.0) * self._naming_costs(candidates)
            best = np.argsort(-merits, kind="stable")[:room]
            best = best[usable[best] & ((merits[best] > 2) | (np.arange(len(best)) < 2))]
            if not len(best):
                return False
            before = self._residual @ self._residual
            self._take(candidates[best], values[best], fresh[best])
            # One good term among weak ones is progress, though the batch as a whole may not pay.
            stands_out = merits[best[0]] > 25 and self._residual @ self._residual < before
            misses = 0 if self.cost < lowest or stands_out else misses + 1
            lowest = min(lowest, self.cost)
            # With few rows the gain often comes only with the last of the true terms.
            if misses > (most if is_small else 1):
                return False
        return misses == 0

    def _candidates(
        self,
        low: np.ndarray,
        low_values: np.ndarray,
        multipliers: list[tuple[int, int]],
        count: int,
    ) -> np.ndarray:
        """Promising neighbours of the present terms and of the low ones.

        A term times a polynomial in one column is close to the term with that degree raised or
        lowered, so one matrix product scores them all without computing any.
        """
        factors = np.array([self._tables[axis][step] for axis, step in multipliers])
        factors *= self._residual / np.linalg.norm(factors, axis=1)[:, None]
        scores = np.vstack(
            [
                np.abs(values @ factors.T) / np.sqrt(np.einsum("ij,ij->i", values, values))[:, None]
                for values in (self._values, low_values)
            ]
        )
        best = np.argsort(-scores, axis=None, kind="stable")[: 6 * count]
        parents, which = np.divmod(best, len(multipliers))
        axes, steps = np.array(multipliers)[which].T
        terms = np.repeat(np.vstack([self.terms, low])[parents], 2, axis=0)
        terms[np.arange(len(terms)), np.repeat(axes, 2)] += np.c_[steps, -steps].ravel()
        terms = terms[((terms >= 0) & (terms <= self._degrees)).all(axis=1)]
        terms = terms[np.log1p(terms).sum(axis=1) < math.log(_MOST_DIVISORS)]
        terms = terms[np.sort(np.unique(_keys(terms), return_index=True)[1])]
        return terms[~_among(terms, self.terms)][:count]

    def projections(self, vectors: np.ndarray) -> np.ndarray:
        return self._orthonormal @ vectors

    def posterior(self) -> Posterior:
        posterior = Posterior(self._inverse @ self.projections(self._target), self._inverse.copy())
        # A step of refinement recovers the digits that orthogonalising by blocks loses.
        residual = self._target - posterior.mean @ self._values
        posterior.mean += posterior.spread @ (self._orthonormal @ residual)
        return posterior

    def prune(self) -> None:
        """Remove the weakest term again and again, and go back to the shortest description."""
        posterior, naming = self.posterior(), self._naming_costs(self.terms)
        squared_error, names = float(self._residual @ self._residual), float(naming.sum())
        barred = np.where(self.terms.any(axis=1), 0.0, np.inf)
        removed: list[int] = []
        lowest, best = self.cost, 0
        for count in range(len(self.terms) - 1, 0, -1):
            losses = (posterior.mean / (posterior.deviations() + 1e-100)) ** 2
            weakest = int(np.argmin(losses / naming + barred))
            squared_error += posterior.fix(weakest, 0.0)
            names -= naming[weakest]
            barred[weakest] = np.inf
            removed.append(weakest)
            cost = self._data_cost(squared_error, count) + names
            if cost <= lowest:
                lowest, best = cost, len(removed)
            elif cost > lowest + 30 and count > 15:
                break
        if best:
            kept = np.delete(np.arange(len(self.terms)), removed[:best])
            self.terms, self._values = self.terms[kept], self._values[kept]
            rotation, triangle = qr(self.projections(self._values.T), mode="economic")
            self._orthonormal, self._inverse = rotation.T @ self._orthonormal, _inverted(triangle)
            self._residual = self._projected(self._projected(self._target))

    def residuals(self, coefficients: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The residuals, and each row's share of its own noise that is left in its residual."""
        leverage = np.einsum("ij,ij->j", self._orthonormal, self._orthonormal)
        return self._target - coefficients @ self._values, np.maximum(1 - leverage, 1e-12)


def _inverted(triangle: np.ndarray) -> np.ndarray:
    return solve_triangular(triangle, np.eye(len(triangle)), check_finite=False)


def _keys(terms: np.ndarray) -> np.ndarray:
    packed = np.ascontiguousarray(terms, dtype=np.uint8)
    return packed.view(f"S{terms.shape[1]}").ravel()


def _among(terms: np.ndarray, others: np.ndarray) -> np.ndarray:
    known = set(_keys(others).tolist())
    return np.array([key in known for key in _keys(terms).tolist()], dtype=bool)
