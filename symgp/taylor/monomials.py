"""Is the target a polynomial, or a ratio of polynomials? One QR factorisation tells."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations_with_replacement, islice

import numpy as np
import scipy.linalg

from symgp.algebra.interning import Interned
from symgp.algebra.language import Language
from symgp.fitting.sparse import DEPENDENT, prune, unit_rows
from symgp.semantics.meter import UNMETERED, Event, Meter
from symgp.semantics.values import Values
from symgp.taylor.linear import Proposal, ratio_of_sums, row_scale

_MOST_TERMS, _MOST_RATIO_TERMS, _MOST_WITH_EXTRA = 130, 84, 36
_HIGHEST_DEGREE = 14
# An approximation creeps down to rounding level; a true relation drops there in one step.
_SHEER_DROP = 3e3


class Monomials:
    """Monomials by rising degree in the variables, and up to the square of one `extra` factor."""

    def __init__(
        self,
        language: Language,
        columns: np.ndarray,
        extra: Interned | None = None,
        meter: Meter = UNMETERED,
    ) -> None:
        self._meter = meter
        self._builder = language.builder
        self._factors = language.variables
        most = min(_MOST_TERMS if extra is None else _MOST_WITH_EXTRA, columns.shape[1] - 3)
        columns = columns[:, : 2 * max(most, 1) + 24]
        with np.errstate(all="ignore"):
            if extra is not None:
                columns = np.vstack([columns, Values(language.symbols, columns).vector(extra)])
                self._factors.append(extra)
            terms = _by_degree(len(columns))
            self._terms = list(
                islice((t for t in terms if t.count(len(language.symbols)) <= 2), max(most, 1))
            )
            self._table = np.ones((len(self._terms), columns.shape[1]))
            position = {term: index for index, term in enumerate(self._terms)}
            for index, term in enumerate(self._terms[1:], start=1):
                self._table[index] = self._table[position[term[:-1]]] * columns[term[-1]]
        self._is_finite = bool(np.isfinite(self._table).all())

    def polynomial(self, target: np.ndarray) -> Proposal:
        count = len(self._terms)
        indices, below = np.append(np.arange(count), 0), np.arange(count + 1) == count
        unit, norms, triangle = self._factorise(indices, below, target)
        # The target's distance from the span of the first 1, 2, ... monomials.
        distances = np.sqrt(np.cumsum(triangle[::-1, -1] ** 2))[::-1][1:]
        needed = _sheer_drop(distances)
        if needed is None:
            return Proposal()
        return self._relation(unit, norms, triangle, needed + 1, count, indices, below)

    def ratio(self, target: np.ndarray) -> Proposal:
        """The first relation among the monomials and the target times them, taken in turn."""
        count = max(1, min(len(self._terms), (self._table.shape[1] - 2) // 2, _MOST_RATIO_TERMS))
        indices, below = np.arange(2 * count) // 2, np.arange(2 * count) % 2 == 1
        unit, norms, triangle = self._factorise(indices, below, target)
        last = _sheer_drop(np.abs(np.diagonal(triangle)))
        if not last:
            return Proposal()
        return self._relation(unit, norms, triangle, last, last, indices, below)

    def _factorise(
        self, indices: np.ndarray, below: np.ndarray, target: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        target = target[: self._table.shape[1]]
        scale = row_scale(target)
        with np.errstate(all="ignore"):
            rows = self._table[indices] * np.where(below[:, None], -target * scale, scale)
        unit, norms = unit_rows(rows)
        if not self._is_finite or len(unit) > len(target):
            return unit, norms, np.eye(len(unit))
        triangle = scipy.linalg.qr(unit.T, mode="r", check_finite=False)[0][: len(unit)]
        self._meter.count(Event.MONOMIAL_SOLVE, values=unit.size * len(unit))
        return unit, norms, triangle

    def _relation(
        self,
        unit: np.ndarray,
        norms: np.ndarray,
        triangle: np.ndarray,
        count: int,
        last: int,
        indices: np.ndarray,
        below: np.ndarray,
    ) -> Proposal:
        """Row `last` as a sum of as few of the first `count` as will do."""
        earlier = [i for i in range(count) if abs(triangle[i, i]) > DEPENDENT]
        if not earlier or not unit[last].any():
            return Proposal()
        found = prune(unit, -unit[last], earlier)
        self._meter.count(Event.RELATION_PRUNED, values=unit.size * len(unit))
        kept = [*found.indices, last]
        coefficients = np.append(found.coefficients, 1.0) / norms[kept]

        def monomial(index: int) -> Interned:
            return self._builder.mul([self._factors[axis] for axis in self._terms[index]])

        return Proposal(
            lambda: ratio_of_sums(
                self._builder, indices[kept], below[kept], coefficients, monomial
            ),
            found.residual,
        )


def _sheer_drop(distances: np.ndarray) -> int | None:
    hits = np.flatnonzero(distances < DEPENDENT)
    if len(hits) and distances[: hits[0]].min(initial=1.0) > _SHEER_DROP * distances[hits[0]]:
        return int(hits[0])
    return None


def _by_degree(variables: int) -> Iterator[tuple[int, ...]]:
    for degree in range(_HIGHEST_DEGREE + 1):
        yield from combinations_with_replacement(range(variables), degree)
