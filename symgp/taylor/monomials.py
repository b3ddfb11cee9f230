"""Finding a target that is exactly a polynomial, or a ratio of polynomials.

With the monomials in order of degree, one QR factorisation gives the target's distance from the
span of the first 1, 2, ... of them. If that drops to rounding, the terms before it are pruned.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations_with_replacement, islice
from typing import NamedTuple

import numpy as np
import scipy.linalg

from symgp.algebra.interning import Interned
from symgp.algebra.language import Language
from symgp.algebra.meter import UNMETERED, Event, Meter
from symgp.fitting.sparse import DEPENDENT, prune, unit_rows
from symgp.semantics.values import Values
from symgp.taylor.linear import Proposal, ratio_of_sums, row_scale

# These bound the work, which grows with the cube of the number of terms.
_MOST_TERMS, _MOST_RATIO_TERMS, _MOST_WITH_EXTRA = 130, 84, 36
_HIGHEST_DEGREE = 14
# An approximation creeps down to rounding level; a true relation drops there in one step.
_SHEER_DROP = 3e3


class _FactorisedTerms(NamedTuple):
    """These are the terms of a possible relation P - y*Q = 0, with the R of their QR factorisation.

    Term i is the monomial `indices[i]`, times -y if it is `below` the line. Its values are
    `norms[i] * unit[i]`.
    """

    indices: np.ndarray
    below: np.ndarray
    unit: np.ndarray
    norms: np.ndarray
    triangle: np.ndarray


class Monomials:
    """These are the monomials of lowest degree, with their values on a few rows.

    They are products of the variables and, at most twice, of one `extra` factor.
    """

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
        """The target as a sum of the monomials, if it is one."""
        count = len(self._terms)
        indices, below = np.append(np.arange(count), 0), np.arange(count + 1) == count
        terms = self._factorised(indices, below, target)
        # The target's distance from the span of the first 1, 2, ... monomials.
        distances = np.sqrt(np.cumsum(terms.triangle[::-1, -1] ** 2))[::-1][1:]
        needed = _sheer_drop(distances)
        return Proposal() if needed is None else self._relation(terms, needed + 1, count)

    def ratio(self, target: np.ndarray) -> Proposal:
        """The first relation among the monomials and the target times them, taken in turn."""
        count = max(1, min(len(self._terms), (self._table.shape[1] - 2) // 2, _MOST_RATIO_TERMS))
        indices, below = np.arange(2 * count) // 2, np.arange(2 * count) % 2 == 1
        terms = self._factorised(indices, below, target)
        last = _sheer_drop(np.abs(np.diagonal(terms.triangle)))
        return self._relation(terms, last, last) if last else Proposal()

    def _factorised(
        self, indices: np.ndarray, below: np.ndarray, target: np.ndarray
    ) -> _FactorisedTerms:
        target = target[: self._table.shape[1]]
        scale = row_scale(target)
        with np.errstate(all="ignore"):
            rows = self._table[indices] * np.where(below[:, None], -target * scale, scale)
        unit, norms = unit_rows(rows)
        if self._is_finite and len(unit) <= len(target):
            triangle = scipy.linalg.qr(unit.T, mode="r", check_finite=False)[0][: len(unit)]
            self._meter.count(Event.MONOMIAL_SOLVE, values=unit.size * len(unit))
        else:
            triangle = np.eye(len(unit))  # That of independent terms, which shows no relation.
        return _FactorisedTerms(indices, below, unit, norms, triangle)

    def _relation(self, terms: _FactorisedTerms, count: int, last: int) -> Proposal:
        """The formula that has term `last` as a sum of as few of the first `count` as will do."""
        unit = terms.unit
        earlier = [i for i in range(count) if abs(terms.triangle[i, i]) > DEPENDENT]
        if not earlier or not unit[last].any():
            return Proposal()
        found = prune(unit, -unit[last], earlier)
        self._meter.count(Event.RELATION_PRUNED, values=unit.size * len(unit))
        kept = [*found.indices, last]
        indices, below = terms.indices[kept], terms.below[kept]
        coefficients = np.append(found.coefficients, 1.0) / terms.norms[kept]
        return Proposal(
            lambda: ratio_of_sums(self._builder, indices, below, coefficients, self._monomial),
            found.residual,
        )

    def _monomial(self, index: int) -> Interned:
        return self._builder.mul([self._factors[axis] for axis in self._terms[index]])


def _sheer_drop(distances: np.ndarray) -> int | None:
    """The position at which the distances fall to rounding level in one step, if they do."""
    hits = np.flatnonzero(distances < DEPENDENT)
    if len(hits) and distances[: hits[0]].min(initial=1.0) > _SHEER_DROP * distances[hits[0]]:
        return int(hits[0])
    return None


def _by_degree(variables: int) -> Iterator[tuple[int, ...]]:
    """The monomials by rising degree, each as the positions of its factors."""
    for degree in range(_HIGHEST_DEGREE + 1):
        yield from combinations_with_replacement(range(variables), degree)
