"""Choosing the terms of a polynomial, by the length of the description that they give the target.

There are far too many terms to score them all. So each round of forward selection scores only the
neighbours of the present terms and of the lowest ones, and takes a batch of the best. Backward
elimination then removes those that do not pay for themselves.
"""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np
from scipy.special import gammaln

from symgp.fitting.sparse import Removal, StepwiseFit
from symgp.taylor.basis import Tables, complete_terms, design

# A residual this small, relative to the largest target, is rounding. It is a floor for the noise,
# and lies below `semantics.tolerance` because a linear fit loses hardly any digits.
ROUNDING = 1e-15

# A term is refused if the others leave less than this share of it, or the fit is this unstable.
_DEPENDENT = 1e-7
_ILL_CONDITIONED = 1e9
# Added to the price of each term, in nats, so that few enter by chance.
_MARGIN_AGAINST_CHANCE = 1.5

# A neighbour differs from its parent by at most so many degrees in one column; by fewer when the
# low terms are many.
_DEGREE_STEPS, _FEWER_DEGREE_STEPS, _MANY_LOW_TERMS = 4, 2, 300
_MOST_LOW_TERMS = 1400
_FEW_COLUMNS = 8
_MOST_DIVISORS = 3000  # A term in orthogonal polynomials expands into this many powers.

# On few rows a round is cheap and no term can gain much, so more candidates are scored, and only
# a share of their price counts against them.
_FEW_ROWS, _SHORTLIST_ON_FEW_ROWS, _PRICE_SHARE_ON_FEW_ROWS = 100, 600, 0.3
# A batch is half as large as the fit, or the least batch, but has so many rows for each term.
_LEAST_BATCH, _ROWS_PER_NEW_TERM = 16, 25
# A merit is a gain in units of the noise's variance, less the price. A batch has the best two
# candidates, and any others with this much.
_LEAST_MERIT, _OUTSTANDING_MERIT = 2, 25
# Elimination gives up this many nats above the shortest description, unless few terms are left.
_HOPELESS_EXCESS, _FEW_TERMS = 30, 15


class TermSelection:
    """A fit in a changing set of a polynomial's `terms`, each of which is a row of degrees.

    `degrees` has the highest degree of each column, and `scale` the root of each row's weight.
    There is room for `most` terms.
    """

    def __init__(
        self, tables: Tables, degrees: np.ndarray, target: np.ndarray, scale: np.ndarray, most: int
    ) -> None:
        self._tables, self._degrees, self._scale, self._most = tables, degrees, scale, most
        self._rows = len(target)
        weighted = target * scale
        centred = weighted - scale * (weighted @ scale) / (scale @ scale)
        self._variance = max(float(centred @ centred) / self._rows, ROUNDING**2)
        self.terms = np.zeros((0, len(degrees)), dtype=int)
        self.fit = StepwiseFit(weighted, most)

    @property
    def is_exact(self) -> bool:
        return self.fit.squared_error <= self._rows * ROUNDING**2

    @property
    def cost(self) -> float:
        """The description length of the target, in nats."""
        prices = self._prices(self.terms).sum()
        return self._data_cost(self.fit.squared_error, len(self.terms)) + prices

    def _data_cost(self, squared_error: float, count: int) -> float:
        """The nats for the residuals and `count` coefficients; each takes the digits of one row."""
        free = max(self._rows - count, 1)
        noise = max(squared_error / free, ROUNDING**2)
        return (free * math.log(noise) + count * math.log(max(self._variance, noise))) / 2

    def _prices(self, terms: np.ndarray) -> np.ndarray:
        """The nats that name each term, from the number of terms whose order is no higher."""
        order, count = terms.sum(axis=1), len(self._tables)
        log_count = gammaln(order + count + 1) - gammaln(order + 1) - gammaln(count + 1)
        return log_count + _MARGIN_AGAINST_CHANCE

    def _evaluated(self, terms: np.ndarray) -> np.ndarray:
        values = design(self._tables, terms, self._rows)
        values *= self._scale
        return values

    def add(self, terms: np.ndarray) -> None:
        """Take in those of the terms that are independent of the ones before them."""
        self._take(terms, self._evaluated(terms))

    def _take(self, terms: np.ndarray, values: np.ndarray) -> None:
        taken = self.fit.add_all(values, _DEPENDENT, _ILL_CONDITIONED)
        self.terms = np.vstack([self.terms, terms[taken]])

    def grow(self, rounds: int) -> bool:
        """Add batches of terms, and return whether they still paid when room or rounds ran out."""
        low = self._low_terms()
        low_values = self._evaluated(low)
        most_steps = _DEGREE_STEPS if len(low) < _MANY_LOW_TERMS else _FEWER_DEGREE_STEPS
        multipliers = [
            (axis, step)
            for axis, table in self._tables.items()
            for step in range(1, min(most_steps, len(table) - 1) + 1)
        ]
        has_few_rows = self._rows < _FEW_ROWS
        # With few rows the gain often comes only with the last of the true terms.
        patience = self._most if has_few_rows else 1
        lowest, misses = self.cost, 0
        for _ in range(rounds):
            if self.is_exact or not multipliers:
                return False
            batch = self._batch_size()
            if batch <= 0:
                break
            shortlist = _SHORTLIST_ON_FEW_ROWS if has_few_rows else 2 * batch + 8
            error_before = self.fit.squared_error
            merit = self._take_best(
                self._neighbours(low, low_values, multipliers, shortlist), batch
            )
            if merit is None:
                return False
            # One good term among weak ones is progress, though the batch as a whole may not pay.
            stands_out = merit > _OUTSTANDING_MERIT and self.fit.squared_error < error_before
            cost = self.cost
            misses = 0 if cost < lowest or stands_out else misses + 1
            lowest = min(lowest, cost)
            if misses > patience:
                return False
        return misses == 0

    def _low_terms(self) -> np.ndarray:
        """The absent terms whose neighbours are candidates too: mainly those up to order two."""
        columns = len(self._tables)
        low = complete_terms(self._degrees, min(_MOST_LOW_TERMS, math.comb(columns + 2, 2)))
        if columns <= _FEW_COLUMNS:
            # An oscillation shows only at a high degree, far from the terms that are present.
            steps = np.arange(_DEGREE_STEPS, self._degrees.max() + 1, _DEGREE_STEPS)
            axes = np.eye(len(self._degrees), dtype=int)[list(self._tables)]
            pure = np.kron(axes, steps[:, None])
            low = np.vstack([low, pure[(pure <= self._degrees).all(axis=1)]])
        return low[~_among(low, self.terms)]

    def _batch_size(self) -> int:
        count = len(self.terms)
        supported = max(self._rows // _ROWS_PER_NEW_TERM, 1)
        return min(self._most - count, max(count // 2, _LEAST_BATCH), supported)

    def _take_best(self, candidates: np.ndarray, batch: int) -> float | None:
        """Add a batch of the candidates, and return the best one's merit; None if none will do."""
        values = self._evaluated(candidates)
        scores = self.fit.scores(values, _DEPENDENT)
        noise = self.fit.squared_error / (self._rows - len(self.terms))
        price_share = _PRICE_SHARE_ON_FEW_ROWS if self._rows < _FEW_ROWS else 1.0
        merits = scores.gains() / noise - price_share * self._prices(candidates)
        best = np.argsort(-merits, kind="stable")[:batch]
        is_wanted = (merits[best] > _LEAST_MERIT) | (np.arange(len(best)) < 2)
        best = best[is_wanted & scores.is_independent[best]]
        if not len(best):
            return None
        self._take(candidates[best], values[best])
        return float(merits[best[0]])

    def _neighbours(
        self,
        low: np.ndarray,
        low_values: np.ndarray,
        multipliers: list[tuple[int, int]],
        count: int,
    ) -> np.ndarray:
        """Up to `count` promising neighbours of the present terms and of the low ones.

        A multiplier is a polynomial in one column, given as the axis and the degree. A term times
        it is close to the term with that column's degree raised or lowered by as much, so one
        matrix product ranks all the neighbours without computing any.
        """
        factors = np.array([self._tables[axis][step] for axis, step in multipliers])
        factors *= self.fit.residual / np.linalg.norm(factors, axis=1)[:, None]
        overlaps = np.vstack(
            [
                np.abs(values @ factors.T) / np.sqrt(np.einsum("ij,ij->i", values, values))[:, None]
                for values in (self.fit.values, low_values)
            ]
        )
        # Many of the best will prove to be repeats, or out of range.
        best = np.argsort(-overlaps, axis=None, kind="stable")[: 6 * count]
        parents, which = np.divmod(best, len(multipliers))
        axes, steps = np.array(multipliers)[which].T
        terms = np.repeat(np.vstack([self.terms, low])[parents], 2, axis=0)
        terms[np.arange(len(terms)), np.repeat(axes, 2)] += np.c_[steps, -steps].ravel()
        terms = terms[((terms >= 0) & (terms <= self._degrees)).all(axis=1)]
        terms = terms[np.log1p(terms).sum(axis=1) < math.log(_MOST_DIVISORS)]
        terms = terms[np.sort(np.unique(_keys(terms), return_index=True)[1])]
        return terms[~_among(terms, self.terms)][:count]

    def prune(self) -> None:
        """Remove the terms, other than the constant, that lengthen the description."""
        prices = self._prices(self.terms) * self.terms.any(axis=1)
        self.terms = self.terms[self.fit.prune(self._to_shortest_description, prices)]

    def _to_shortest_description(self, removals: Iterator[Removal]) -> list[int]:
        """The stopping rule that follows elimination on, and goes back to its best point."""
        prices = self._prices(self.terms)
        count, price = len(prices), float(prices.sum())
        removed: list[int] = []
        lowest, best = self.cost, 0
        for removal in removals:
            removed.append(removal.term)
            count, price = count - 1, price - prices[removal.term]
            cost = self._data_cost(removal.error_after, count) + price
            if cost <= lowest:
                lowest, best = cost, len(removed)
            elif cost > lowest + _HOPELESS_EXCESS and count > _FEW_TERMS:
                break
        return removed[:best]


def _keys(terms: np.ndarray) -> np.ndarray:
    """A string of bytes for each term, by which terms can be compared and hashed."""
    packed = np.ascontiguousarray(terms, dtype=np.uint8)
    return packed.view(f"S{terms.shape[1]}").ravel()


def _among(terms: np.ndarray, others: np.ndarray) -> np.ndarray:
    known = set(_keys(others).tolist())
    return np.array([key in known for key in _keys(terms).tolist()], dtype=bool)
