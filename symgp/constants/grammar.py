"""The closed forms that a number is compared with: a fraction times an irrational factor.

The complexity of `p/q * factor` is `p * q * cost`. Factors are roots, powers of pi and e,
logarithms, products of those, and sums of one of them with an integer.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import cache
from itertools import permutations, product
from typing import Any, NamedTuple

import numpy as np
import sympy

# The tables hold fractions p/q with p * q up to this height, and factors up to this cost.
MAX_HEIGHT, _MAX_COST = 12_000, 3_000
# Only factors up to the first cost go into products, and logarithms up to the second into ratios.
_SHORT_COST, _COMMON_LOG_COST = 60, 12

# What `Factor.spelling` holds: an integer, pi, e, or a tuple of an operation and its operands.
Spelling = Any


class Factor(NamedTuple):
    """A factor is a number with a cost, which is higher the more rarely formulas contain it."""

    value: float
    cost: float
    spelling: Spelling

    def times(self, other: Factor) -> Factor:
        spelling = (sympy.Mul, self.spelling, other.spelling)
        return Factor(self.value * other.value, self.cost * other.cost, spelling)

    def raised(self, top: int, bottom: int, cost: float) -> Factor:
        """This factor to the power `top/bottom`, with its cost multiplied by `cost`."""
        spelling = (sympy.Pow, self.spelling, (sympy.Rational, top, bottom))
        return Factor(self.value ** (top / bottom), self.cost * cost, spelling)


@cache
def spell(spelling: Spelling) -> sympy.Expr:
    """Build a factor's expression. SymPy is slow, so this waits until the factor has matched."""
    if isinstance(spelling, tuple):
        return spelling[0](*map(spell, spelling[1:]))
    return sympy.Integer(spelling) if isinstance(spelling, int) else spelling


def _integer(n: int) -> Factor:
    return Factor(n, n, n)


def _logarithm(inner: Factor, cost: float) -> Factor:
    return Factor(math.log(inner.value), cost, (sympy.log, inner.spelling))


def _free_of_powers(limit: int, degree: int) -> list[Factor]:
    """The integers from 2 to `limit` whose roots of this degree have no whole factor."""
    bases = range(2, math.isqrt(limit) + 1)
    return [_integer(n) for n in range(2, limit + 1) if all(n % k**degree for k in bases)]


def _with_reciprocals(factors: list[Factor]) -> list[Factor]:
    return factors + [factor.raised(-1, 1, 1) for factor in factors]


def _factors() -> Iterator[Factor]:
    """Every factor of the grammar, beginning with 1."""
    pi, e = Factor(math.pi, 1, sympy.pi), Factor(math.e, 8, sympy.E)
    square_roots = [n.raised(1, 2, 2) for n in _free_of_powers(200, 2)]
    high_roots = [n.raised(1, k, 3 * k) for k in (3, 4) for n in _free_of_powers(24, k)]
    high_roots += [_integer(2).raised(1, k, 6 * k) for k in (5, 6, 12)]

    of_pi = [pi, *(pi.raised(k, 1, k * k / 1.5) for k in range(2, 9)), pi.raised(1, 2, 2)]
    of_pi += [pi.raised(top, bottom, 8 * top) for top, bottom in ((3, 2), (5, 2), (1, 3), (2, 3))]
    of_pi += [pi.raised(1, 4, 16)]
    of_e = [e, *(e.raised(p, q, 2 * p * q) for p, q in ((2, 1), (3, 1), (1, 2), (3, 2), (1, 4)))]

    # The logarithm of a power is a multiple of another, and that of 10 is common for its size.
    arguments = (n for n in range(2, 31) if n not in (4, 8, 9, 16, 25, 27))
    logs = [_logarithm(_integer(n), 10 if n == 10 else 4 * n) for n in arguments]
    common_logs = [log for log in logs if log.cost <= _COMMON_LOG_COST]
    logs += [_logarithm(pi, 30), _logarithm(_integer(2).times(pi), 30)]
    logs += [log.raised(p, q, 4) for log in common_logs for p, q in ((2, 1), (1, 2))]

    families = [_with_reciprocals(f) for f in (square_roots + high_roots, of_pi, of_e, logs)]
    yield _integer(1)
    for family in families:
        yield from family
    yield from _products(*([f for f in family if f.cost <= _SHORT_COST] for family in families))
    for top, bottom in permutations(common_logs, 2):
        yield top.times(bottom.raised(-1, 1, 1))
    # The reciprocal of a sum with a square root is a multiple of another such sum.
    for root in square_roots[:5]:
        yield from _sums_with_integers(root)
    for term in (*of_pi[:2], e, *common_logs[:2]):
        for total in _sums_with_integers(term):
            yield total
            yield total.raised(-1, 1, 2)


def _products(
    roots: list[Factor], of_pi: list[Factor], of_e: list[Factor], logs: list[Factor]
) -> Iterator[Factor]:
    """The products of factors from two families."""
    # Roots with pi are common, since they come from the root of a multiple of pi.
    yield from _pairs(roots, of_pi, surcharge=0.5, max_cost=300)
    for left, right in ((roots, of_e), (of_pi, of_e), (roots, logs), (of_pi, logs)):
        yield from _pairs(left, right, surcharge=4, max_cost=700)


def _pairs(
    left: list[Factor], right: list[Factor], surcharge: float, max_cost: float
) -> Iterator[Factor]:
    for first, second in product(left, right):
        cost = first.cost * second.cost * surcharge
        if cost <= max_cost:
            yield first.times(second)._replace(cost=cost)


def _sums_with_integers(term: Factor) -> Iterator[Factor]:
    """The sums `whole + multiple*term` in small integers that have no common factor."""
    for whole, multiple in product(range(-6, 7), range(1, 5)):
        if whole and math.gcd(whole, multiple) == 1:
            spelling = (sympy.Add, whole, (sympy.Mul, multiple, term.spelling))
            cost = 6 * max(term.cost, 3) * (abs(whole) * multiple) ** 1.5
            yield Factor(whole + multiple * term.value, cost, spelling)


class FormTable:
    """The table of closed forms lists the factors by cost, and the reduced fractions by value."""

    def __init__(self) -> None:
        self.factors = sorted((f for f in _factors() if f.cost <= _MAX_COST), key=lambda f: f.cost)
        self.values = np.array([factor.value for factor in self.factors], dtype=float)
        self.costs = np.array([factor.cost for factor in self.factors], dtype=float)
        self._abundance = np.cumsum(1 / self.costs)
        # Each numerator p goes with the denominators from 1 to MAX_HEIGHT // p.
        counts = MAX_HEIGHT // np.arange(1, MAX_HEIGHT + 1)
        tops = np.repeat(np.arange(1, MAX_HEIGHT + 1), counts)
        bottoms = np.arange(len(tops)) - np.repeat(np.cumsum(counts) - counts, counts) + 1
        reduced = np.flatnonzero(np.gcd(tops, bottoms) == 1)
        order = reduced[np.argsort(tops[reduced] / bottoms[reduced])]
        self.tops, self.bottoms = tops[order], bottoms[order]
        self.fractions = self.tops / self.bottoms
        self._midpoints = (self.fractions[1:] + self.fractions[:-1]) / 2

    def nearest_fractions(self, values: np.ndarray) -> np.ndarray:
        """For each value, the position of the nearest fraction."""
        return np.searchsorted(self._midpoints, values)

    def density(self, complexity: float) -> float:
        """How many forms at most this complex there are for each unit of `log|value|`.

        Reduced fractions with `p * q <= h` number `3 h / pi**2` for each unit.
        """
        cheap_enough = max(1, int(np.searchsorted(self.costs, complexity, side="right")))
        return 3 / math.pi**2 * complexity * float(self._abundance[cheap_enough - 1])


@cache
def grammar() -> FormTable:
    """The one table, which is built when it is first needed."""
    return FormTable()
