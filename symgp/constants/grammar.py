"""The closed forms that a number is compared with: a fraction times an irrational factor.

The complexity of `p/q * factor` is `p * q * cost`. Factors are roots, powers of pi and e,
logarithms, products of those, and sums of one of them with an integer.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import cache
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import sympy

MAX_HEIGHT = 12_000
_MAX_COST = 3_000

# What `Factor.spelling` holds: an integer, "pi", "e", or an operation with its operands.
Spelling = Any


class Factor(NamedTuple):
    value: float
    cost: float
    spelling: Spelling

    def times(self, other: Factor) -> Factor:
        spelling = (sympy.Mul, self.spelling, other.spelling)
        return Factor(self.value * other.value, self.cost * other.cost, spelling)

    def raised(self, top: int, bottom: int, cost: float) -> Factor:
        spelling = (sympy.Pow, self.spelling, (sympy.Rational, top, bottom))
        return Factor(self.value ** (top / bottom), self.cost * cost, spelling)


@cache
def spell(spelling: Spelling) -> sympy.Expr:
    """SymPy's constructors are slow, so a factor is built only when it has matched."""
    if isinstance(spelling, tuple):
        return spelling[0](*map(spell, spelling[1:]))
    return sympy.Integer(spelling) if isinstance(spelling, int) else spelling


def _integer(n: int) -> Factor:
    return Factor(n, n, n)


def _logarithm(inner: Factor, cost: float) -> Factor:
    return Factor(math.log(inner.value), cost, (sympy.log, inner.spelling))


def _free_of_powers(limit: int, degree: int) -> list[Factor]:
    numbers = range(2, limit + 1)
    return [_integer(n) for n in numbers if all(n % k**degree for k in range(2, 15))]


def _with_reciprocals(factors: list[Factor]) -> list[Factor]:
    return factors + [factor.raised(-1, 1, 1) for factor in factors]


def _factors() -> Iterator[Factor]:
    pi, e = Factor(math.pi, 1, sympy.pi), Factor(math.e, 8, sympy.E)
    roots = [n.raised(1, 2, 2) for n in _free_of_powers(200, 2)]
    high_roots = [n.raised(1, k, 3 * k) for k in (3, 4) for n in _free_of_powers(24, k)]
    high_roots += [_integer(2).raised(1, k, 6 * k) for k in (5, 6, 12)]
    of_pi = [pi, *(pi.raised(k, 1, k * k / 1.5) for k in range(2, 9)), pi.raised(1, 2, 2)]
    of_pi += [pi.raised(top, bottom, 8 * top) for top, bottom in ((3, 2), (5, 2), (1, 3), (2, 3))]
    of_pi += [pi.raised(1, 4, 16)]
    of_e = [e, *(e.raised(p, q, 2 * p * q) for p, q in ((2, 1), (3, 1), (1, 2), (3, 2), (1, 4)))]
    logs = [_logarithm(_integer(n), 4 * n) for n in range(2, 31) if n not in (4, 8, 9, 16, 25, 27)]
    logs = [log._replace(cost=10) if log.spelling[1] == 10 else log for log in logs]
    common_logs = [log for log in logs if log.cost <= 12]
    logs += [_logarithm(pi, 30), _logarithm(_integer(2).times(pi), 30)]
    logs += [log.raised(p, q, 4) for log in common_logs for p, q in ((2, 1), (1, 2))]
    families = [_with_reciprocals(f) for f in (roots + high_roots, of_pi, of_e, logs)]
    yield _integer(1)
    for family in families:
        yield from family
    short = [[factor for factor in family if factor.cost <= 60] for family in families]
    for left, right in ((0, 1), (0, 2), (1, 2), (0, 3), (1, 3)):
        # Roots with pi are common, since they come from the root of a multiple of pi.
        surcharge, limit = (0.5, 300) if (left, right) == (0, 1) else (4, 700)
        for first, second in product(short[left], short[right]):
            if first.cost * second.cost * surcharge <= limit:
                both = first.times(second)
                yield both._replace(cost=both.cost * surcharge)
    for first, second in product(common_logs, repeat=2):
        if first is not second:
            yield first.times(second.raised(-1, 1, 1))
    for term in (*roots[:5], pi, of_pi[1], e, *common_logs[:2]):
        for whole, multiple in product(range(-6, 7), range(1, 5)):
            if whole and math.gcd(whole, multiple) == 1:
                spelling = (sympy.Add, whole, (sympy.Mul, multiple, term.spelling))
                cost = 6 * max(term.cost, 3) * (abs(whole) * multiple) ** 1.5
                total = Factor(whole + multiple * term.value, cost, spelling)
                yield total
                if term not in roots:
                    yield total.raised(-1, 1, 2)


class Grammar:
    """The factors in order of cost and the fractions in order of value, as arrays."""

    def __init__(self) -> None:
        self.factors = sorted((f for f in _factors() if f.cost <= _MAX_COST), key=lambda f: f.cost)
        self.values = np.array([factor.value for factor in self.factors], dtype=float)
        self.costs = np.array([factor.cost for factor in self.factors], dtype=float)
        self._abundance = np.cumsum(1 / self.costs)
        counts = MAX_HEIGHT // np.arange(1, MAX_HEIGHT + 1)
        tops = np.repeat(np.arange(1, MAX_HEIGHT + 1), counts)
        bottoms = np.arange(len(tops)) - np.repeat(np.cumsum(counts) - counts, counts) + 1
        reduced = np.flatnonzero(np.gcd(tops, bottoms) == 1)
        order = reduced[np.argsort(tops[reduced] / bottoms[reduced])]
        self.tops, self.bottoms = tops[order], bottoms[order]
        self.fractions = self.tops / self.bottoms
        self._midpoints = (self.fractions[1:] + self.fractions[:-1]) / 2

    def nearest_fractions(self, values: np.ndarray) -> np.ndarray:
        return np.searchsorted(self._midpoints, values)

    def density(self, complexity: float) -> float:
        """How many forms at most this complex there are for each unit of `log|value|`.

        Reduced fractions with `p * q <= h` number `3 h / pi**2` for each unit.
        """
        cheap_enough = max(1, int(np.searchsorted(self.costs, complexity, side="right")))
        return 3 / math.pi**2 * complexity * float(self._abundance[cheap_enough - 1])


@cache
def grammar() -> Grammar:
    return Grammar()
