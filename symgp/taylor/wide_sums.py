"""Sums of products and ratios of up to four columns, among too many columns for a bank.

Fifty columns have millions of such terms, so they are never tabulated. The overlap of a residual r
with every product f*g, for f and g from two tables, is one matrix product, (f*r) @ g. The terms
that overlap most join a small pool, among which the usual selector chooses.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from itertools import combinations_with_replacement

import numpy as np

from symgp.algebra import interning
from symgp.algebra.interning import Interned
from symgp.algebra.language import Language
from symgp.algebra.meter import Event, Meter
from symgp.fitting.sparse import EXACT_RESIDUAL, Combination, pursue, unit_rows
from symgp.semantics.dataset import Dataset

# A term lists its factors: column i as i + 1, and its reciprocal as -(i + 1).
Term = tuple[int, ...]

# Terms of four factors take far longer, and are sought once little else is left, so on fewer rows.
_ROWS_FOR_FOUR = 400
# So many products are screened at a time, which bounds the memory and the wait for a time limit.
_BLOCK = 2_000_000
# A term comes up once for each way of splitting it in two, of which there are about so many.
_SPLITS = 3
# Single precision cannot tell a product from a constant if it varies by less than this share.
_LEAST_VARIATION = 1e-5
# A row's say is halved where its miss is this many times the typical one.
_HALVING_MISS = 2
# In each round so many terms join the pool, and so many more may be chosen.
_POOLED, _NEW_TERMS = 150, 4
_MOST_ROUNDS, _MOST_TERMS = 16, 20
# A round that leaves more than this share of the typical miss has stalled.
_STALLED = 0.9
# A sum that leaves more than this share of the typical miss is no law, and is not proposed.
_MOST_LEFT = 0.1
# Each factor takes this share off a term's gain, so that ties go to the simplest.
_DISCOUNT_PER_FACTOR = 0.03
# Rounds of reweighting, in which the rows near a pole regain their say as it is explained.
_REWEIGHTINGS = 3


class WideSum:
    """A wide sum is sought greedily on the rows of `data`, for as long as `proceed` says so."""

    def __init__(
        self,
        language: Language,
        data: Dataset,
        meter: Meter,
        proceed: Callable[[], bool] = lambda: True,
    ) -> None:
        self._builder, self._variables = language.builder, language.variables
        self._data, self._meter, self._proceed = data, meter, proceed
        self._units = np.array([[_usual_size(column)] for column in data.columns])
        self._columns = data.columns / self._units
        atoms = [axis + 1 for axis, column in enumerate(data.columns) if np.ptp(column)]
        if language.offers(interning.RECIPROCAL):
            atoms += [-atom for atom in atoms if data.columns[atom - 1].all()]
        self._singles: list[Term] = [(), *((atom,) for atom in atoms)]
        pairs = (pair for pair in combinations_with_replacement(atoms, 2) if sum(pair))
        self._pairs: list[Term] = [*self._singles, *pairs]

    @np.errstate(all="ignore")
    def formula(self) -> Interned | None:
        """The sum that was found, unless it leaves too much of the target unexplained."""
        terms: list[Term] = [()]
        target, takes_four = self._data.target, False
        residual = target - np.median(target)
        first = typical = np.median(np.abs(residual))
        pair_table = _table(self._pairs, self._columns).astype(np.float32)
        for _ in range(_MOST_ROUNDS):
            pool = [*dict.fromkeys([*terms, *self._promising(pair_table, residual, takes_four)])]
            found, residual = self._chosen(pool, len(terms), residual)
            terms = [pool[index] for index in found.indices]
            before, typical = typical, np.median(np.abs(residual))
            has_stalled = not typical < _STALLED * before
            is_done = found.residual < EXACT_RESIDUAL or len(terms) > _MOST_TERMS
            if is_done or (has_stalled and takes_four) or not self._proceed():
                break
            takes_four = has_stalled
        return self._written(terms, found) if typical < _MOST_LEFT * first else None

    def _scale(self, residual: np.ndarray) -> np.ndarray:
        """Each row's factor, under which no row with an unexplained pole counts for much."""
        misses = np.abs(residual) * np.sqrt(self._data.weights)
        halving = _HALVING_MISS * np.median(misses) + 1e-300
        return np.sqrt(self._data.weights) / (misses / halving + 1)

    def _promising(self, pairs: np.ndarray, residual: np.ndarray, takes_four: bool) -> list[Term]:
        """The products of a pair and a column, or of two pairs, that overlap most with it."""
        places = list(range(len(self._singles)))
        if takes_four:
            places = [i for i, pair in enumerate(self._pairs) if len(pair) == 2 and min(pair) > 0]
        rows = slice(_ROWS_FOR_FOUR if takes_four else None)
        scale = self._scale(residual)[rows]
        aim, right = residual[rows] * scale, pairs[:, rows]
        squares, step = right**2, max(_BLOCK // len(right), 1)
        best: list[tuple[float, Term]] = []
        for start in range(0, len(places), step):
            block = places[start : start + step]
            left = (pairs[block, rows] * scale).astype(np.float32)
            gains = _gains(left, right, squares, aim, scale)
            count = min(_SPLITS * _POOLED, gains.size - 1)
            for place in np.argpartition(-gains, count, axis=None)[:count].tolist():
                i, j = divmod(place, len(right))
                best.append((gains[i, j], self._pairs[block[i]] + self._pairs[j]))
            if not self._proceed():
                break
        screened = len(places) * len(right)
        self._meter.count(Event.PRODUCTS_SCREENED, screened, screened * len(aim))
        best.sort(key=lambda found: -found[0])
        return [*self._singles, *(_reduced(term) for _, term in best[: _SPLITS * _POOLED])]

    def _chosen(
        self, pool: list[Term], count: int, residual: np.ndarray
    ) -> tuple[Combination, np.ndarray]:
        """The terms chosen from a pool that begins with `count` old ones, and their residual."""
        table, target = _table(pool, self._columns), self._data.target
        discounts = 1 - _DISCOUNT_PER_FACTOR * np.array([len(term) for term in pool])
        kept = list(range(count))
        for turn in range(_REWEIGHTINGS):
            scale = self._scale(residual)
            units, norms = unit_rows(table * scale)
            found = pursue(units, target * scale, discounts, kept, 0 if turn else _NEW_TERMS)
            self._meter.count(Event.SPARSE_SOLVE, values=units.size)
            kept = found.indices
            found = found._replace(coefficients=found.coefficients / norms[kept])
            residual = target - found.coefficients @ table[kept]
        return found, residual

    def _written(self, terms: list[Term], found: Combination) -> Interned:
        builder = self._builder
        coefficients = found.coefficients / _table(terms, self._units)[:, 0]
        products = (
            builder.mul(
                [builder.raised(self._variables[abs(a) - 1], 1 if a > 0 else -1) for a in term]
            )
            for term in terms
        )
        return builder.add(map(builder.scale, coefficients.tolist(), products))


def _usual_size(column: np.ndarray) -> float:
    """The median size of the values other than zero, of which an indicator may have few."""
    return float(np.median(np.abs(column[column != 0]))) if column.any() else 1.0


def _table(terms: list[Term], columns: np.ndarray) -> np.ndarray:
    """A row of values for each term."""
    # A factor's number is its row here: 0 pads a short term, and a negative counts from the end.
    factors = np.vstack([np.ones(columns.shape[1]), columns, 1 / columns[::-1]])
    width = max(map(len, terms))
    padded = np.array([(*term, *[0] * (width - len(term))) for term in terms], int)
    return factors[padded].prod(axis=1)


def _gains(
    left: np.ndarray, right: np.ndarray, squares: np.ndarray, aim: np.ndarray, level: np.ndarray
) -> np.ndarray:
    """The share of the aim that each product of a left and a right row explains beside the level.

    `squares` holds the squares of the right rows.
    """
    overlaps, levels = (
        (left * (vector / np.linalg.norm(vector)).astype(np.float32)) @ right.T
        for vector in (aim, level)
    )
    lengths = left**2 @ squares.T
    variations = np.maximum(lengths - levels**2, _LEAST_VARIATION * lengths)
    return np.nan_to_num(overlaps**2 / variations, posinf=0)


def _reduced(term: Term) -> Term:
    """The term in order, without the factors that cancel."""
    return tuple(sorted((Counter(term) - Counter(-atom for atom in term)).elements()))
