"""Sequences and constants that a model wrote down after the search was tuned.

They were picked by subject (lattice paths, trees, permutations, tilings, number theory, sums and
integrals), not by whether a class or a basis covers them. Each sequence comes from its definition.
"""

# ruff: noqa: E501
from collections.abc import Callable
from functools import cache
from math import comb, isqrt, prod
from typing import Any, NamedTuple

import sympy
from sympy import Catalan, E, EulerGamma, atan, cbrt, cos, exp, gamma, log, pi, sin, sqrt, zeta
from sympy import Rational as R
from sympy import factorial as fac
from sympy.functions.combinatorial.numbers import stirling

x = sympy.Symbol("x")


class Sequence(NamedTuple):
    term: Callable[[int], Any]
    given: int
    start: int = 0


def recursive(initial: list[int], rule: Callable[..., Any]) -> Callable[[int], Any]:
    @cache
    def a(n: int) -> Any:
        return sympy.S(initial[n]) if n < len(initial) else rule(a, n)

    return a


def total(summand: Callable[[int, int], Any], first: int = 0) -> Callable[[int], Any]:
    return lambda n: sum(summand(n, k) for k in range(first, n + 1))


def sigma(n: int, power: int = 1) -> int:
    return sum(d**power for d in sympy.divisors(n))


@cache
def ways(n: int, parts: tuple[int, ...], repeats: bool) -> int:
    """To write n as an unordered sum of the parts."""
    if n <= 0 or not parts:
        return int(n == 0)
    return ways(n, parts[1:], repeats) + ways(n - parts[0], parts[not repeats :], repeats)


def catalan(n: int) -> int:
    return comb(2 * n, n) // (n + 1)


# fmt: off
SEQUENCES = {
    # Lattice paths and binomial sums
    "central Delannoy": Sequence(total(lambda n, k: comb(n, k) * comb(n + k, k)), 16),
    "large Schroeder": Sequence(total(lambda n, k: comb(n + k, 2 * k) * catalan(k)), 15),
    "central trinomial": Sequence(total(lambda n, k: comb(n, 2 * k) * comb(2 * k, k)), 16),
    "Riordan": Sequence(total(lambda n, k: (-1) ** (n - k) * comb(n, k) * catalan(k)), 18),
    "Franel": Sequence(total(lambda n, k: comb(n, k) ** 3), 18),
    "Domb": Sequence(total(lambda n, k: comb(n, k) ** 2 * comb(2 * k, k) * comb(2 * n - 2 * k, n - k)), 20),
    "fifth powers of binomials": Sequence(total(lambda n, k: comb(n, k) ** 5), 40),
    "quarter-plane excursions": Sequence(lambda n: catalan(n) * catalan(n + 1), 14),
    "Gessel excursions": Sequence(lambda n: 16**n * sympy.rf(R(5, 6), n) * sympy.rf(R(1, 2), n) / sympy.rf(R(5, 3), n) / fac(n + 1), 14),
    "area under Dyck paths": Sequence(lambda n: 4**n - comb(2 * n + 1, n), 14),
    "sums of Catalan numbers": Sequence(total(lambda n, k: catalan(k)), 16),
    "reciprocal binomials": Sequence(total(lambda n, k: R(1, comb(n, k))), 15),
    # Trees, maps and graphs
    "rooted planar maps": Sequence(lambda n: 2 * 3**n * catalan(n) / R(n + 2), 12),
    "Tamari intervals": Sequence(lambda n: 2 * fac(4 * n + 1) / fac(n + 1) / fac(3 * n + 2), 14, 1),
    "labelled forests of rooted trees": Sequence(lambda n: (n + 1) ** (n - 1), 11, 1),
    "spanning trees of K(n, n)": Sequence(lambda n: n ** (2 * n - 2), 10, 1),
    "connected labelled graphs": Sequence(recursive([1, 1], lambda a, n: 2 ** comb(n, 2) - sum(comb(n - 1, k - 1) * a(k) * 2 ** comb(n - k, 2) for k in range(1, n))), 16, 1),
    "unlabelled rooted trees": Sequence(recursive([0, 1], lambda a, n: sum(sum(d * a(d) for d in sympy.divisors(k)) * a(n - k) for k in range(1, n)) / (n - 1)), 25, 1),
    "spanning trees of wheels": Sequence(lambda n: sympy.lucas(2 * n) - 2, 12, 3),
    "spanning trees of hypercubes": Sequence(lambda n: 2 ** (2**n - n - 1) * prod(k ** comb(n, k) for k in range(1, n + 1)), 7, 1),
    "binary trees by height": Sequence(recursive([1], lambda a, n: a(n - 1) ** 2 + 1), 8),
    "transitive tournaments' complement": Sequence(lambda n: 2 ** comb(n, 2) - fac(n), 12, 1),
    # Permutations and set partitions
    "involutions": Sequence(total(lambda n, k: comb(n, 2 * k) * sympy.factorial2(2 * k - 1)), 14),
    "menage": Sequence(total(lambda n, k: (-1) ** k * R(2 * n, 2 * n - k) * comb(2 * n - k, k) * fac(n - k)), 20, 2),
    "Baxter": Sequence(total(lambda n, k: R(comb(n + 1, k - 1) * comb(n + 1, k) * comb(n + 1, k + 1), (n + 1) * comb(n + 1, 2)), 1), 20, 1),
    "ordered set partitions": Sequence(total(lambda n, k: fac(k) * stirling(n, k)), 14),
    "set partitions without singletons": Sequence(total(lambda n, k: (-1) ** (n - k) * comb(n, k) * sympy.bell(k)), 16),
    "Eulerian, two descents": Sequence(lambda n: 3**n - (n + 1) * 2**n + comb(n + 1, 2), 18, 1),
    "permutations with three cycles": Sequence(lambda n: stirling(n, 3, kind=1), 22, 3),
    "total inversions": Sequence(lambda n: fac(n) * n * (n - 1) / 4, 12, 1),
    "partial injections": Sequence(total(lambda n, k: fac(k) * comb(n, k) ** 2), 16),
    "indecomposable permutations": Sequence(recursive([1, 1], lambda a, n: fac(n) - sum(a(k) * fac(n - k) for k in range(1, n))), 20, 1),
    "Genocchi": Sequence(lambda n: 2 * (1 - 2**n) * sympy.bernoulli(n) if n != 1 else 1, 18),
    "avoiding 1234": Sequence(total(lambda n, k: R(comb(2 * k, k) * comb(n + 1, k + 1) * comb(n + 2, k + 1), (n + 1) ** 2 * (n + 2))), 20),
    # Tilings, words and geometry
    "dominoes on 3 by n": Sequence(recursive([1, 0, 3, 0], lambda a, n: 4 * a(n - 2) - a(n - 4)), 18),
    "dominoes on 4 by n": Sequence(recursive([1, 1, 5, 11], lambda a, n: a(n - 1) + 5 * a(n - 2) + a(n - 3) - a(n - 4)), 14),
    "Aztec diamonds": Sequence(lambda n: 2 ** comb(n + 1, 2), 9),
    "plane partitions in a cube": Sequence(lambda n: prod(R(i + j + n + 1, i + j + 1) for i in range(n) for j in range(n)), 16),
    "Padovan": Sequence(recursive([1, 1, 1], lambda a, n: a(n - 2) + a(n - 3)), 20),
    "binary words with three 1s in a row": Sequence(recursive([0, 0, 0], lambda a, n: a(n - 1) + a(n - 2) + a(n - 3) + 2 ** (n - 3)), 16),
    "triangles in a triangular grid": Sequence(lambda n: n * (n + 2) * (2 * n + 1) // 8, 16, 1),
    "integer triangles by perimeter": Sequence(lambda n: ways(n - 3, (2, 3, 4), True), 40),
    "two queens at peace": Sequence(lambda n: n * (n - 1) * (n - 2) * (3 * n - 1) // 6, 10, 1),
    "3 by 3 semi-magic squares": Sequence(lambda n: comb(n + 2, 2) + 3 * comb(n + 3, 4), 10),
    "colourings of a cube": Sequence(lambda n: (n**6 + 3 * n**4 + 12 * n**3 + 8 * n**2) // 24, 12),
    "knight's reach": Sequence(lambda n: [1, 8, 32, 68, 96][n] if n < 5 else 28 * n - 20, 16),
    # Number theory
    "partitions into distinct parts": Sequence(lambda n: ways(n, tuple(range(1, n + 1)), False), 30),
    "plane partitions": Sequence(recursive([1], lambda a, n: sum(sigma(k, 2) * a(n - k) for k in range(1, n + 1)) / n), 20),
    "sums of cubes of divisors": Sequence(lambda n: sigma(n, 3), 20, 1),
    "square triangular numbers": Sequence(recursive([0, 1], lambda a, n: 34 * a(n - 1) - a(n - 2) + 2), 10),
    "Cullen": Sequence(lambda n: n * 2**n + 1, 10),
    "convergents of the root of 7": Sequence(recursive([2, 3], lambda a, n: (4 if n % 4 == 0 else 1) * a(n - 1) + a(n - 2)), 24),
    "sums of integer square roots": Sequence(total(lambda n, k: isqrt(k)), 40),
    "Somos 5": Sequence(recursive([1] * 5, lambda a, n: (a(n - 1) * a(n - 4) + a(n - 2) * a(n - 3)) / a(n - 5)), 30),
    # Probability and analysis
    "quicksort comparisons": Sequence(lambda n: 2 * (n + 1) * sympy.harmonic(n) - 4 * n, 14, 1),
    "coupon collector's variance": Sequence(lambda n: n**2 * sympy.harmonic(n, 2) - n * sympy.harmonic(n), 16, 1),
    "all birthdays distinct": Sequence(lambda n: fac(n) / n**n, 10, 1),
    "Wallis products": Sequence(lambda n: prod(R(4 * k * k, 4 * k * k - 1) for k in range(1, n + 1)), 12),
    "Hilbert determinants": Sequence(lambda n: prod(fac(k) ** 3 / fac(n + k) for k in range(n)), 14, 1),
    "Legendre polynomials at 1/3": Sequence(lambda n: sympy.legendre(n, R(1, 3)), 14),
}

PHI = (1 + sqrt(5)) / 2
# Each with the number of digits that are given.
CONSTANTS = {
    # Sums
    "sum of 1/binomial(2n, n)": (R(4, 3) + 2 * sqrt(3) * pi / 27, 30),
    "sum of (-1)^n/(3n + 1)": (log(2) / 3 + pi / (3 * sqrt(3)), 30),
    "sum of (-1)^n/(4n + 1)": ((pi + 2 * log(1 + sqrt(2))) / (4 * sqrt(2)), 40),
    "sum of 1/(n^2 (n + 1)^2)": (pi**2 / 3 - 3, 20),
    "sum of (H(n)/n)^2": (17 * pi**4 / 360, 25),
    "sum of H(n)/n^4": (3 * zeta(5) - pi**2 * zeta(3) / 6, 40),
    "sum of H(n)/(2^n n^2)": (zeta(3) - pi**2 * log(2) / 12, 30),
    "sum of (-1)^n/(2n + 1)^5": (5 * pi**5 / 1536, 30),
    "sum of n^3/n!": (5 * E, 16),
    "sum of 1/(3n)!": ((E + 2 * cos(sqrt(3) / 2) / sqrt(E)) / 3, 50),
    "sum of 1/F(2^n)": ((7 - sqrt(5)) / 2, 20),
    "sum of (-1)^n log(n)/n": (EulerGamma * log(2) - log(2) ** 2 / 2, 30),
    "dilogarithm of 1/phi": (pi**2 / 10 - log(PHI) ** 2, 40),
    "trigamma of 1/4": (pi**2 + 8 * Catalan, 25),
    "digamma of 1/3": (-EulerGamma - pi / (2 * sqrt(3)) - 3 * log(3) / 2, 40),
    # Integrals
    "integral of log(1 + x)/(1 + x^2)": (pi * log(2) / 8, 20),
    "integral of log(sin x)^2": (pi**3 / 24 + pi * log(2) ** 2 / 2, 40),
    "Ahmed's integral": (5 * pi**2 / 96, 20),
    "integral of x/tan x to pi/4": (Catalan / 2 + pi * log(2) / 8, 30),
    "integral of cos(x)/(1 + x^2)": (pi / E, 16),
    "integral of exp(-x^2) cos x": (sqrt(pi) * exp(R(-1, 4)) / 2, 30),
    "integral of exp(-x) log(x)^2": (EulerGamma**2 + pi**2 / 6, 30),
    "integral of 1/(1 + x^5)": (pi / (5 * sin(pi / 5)), 30),
    "integral of 1/sqrt(1 - x^3)": (gamma(R(1, 3)) ** 3 / (2 * cbrt(2) * sqrt(3) * pi), 50),
    "integral of exp(-x^3)": (gamma(R(4, 3)), 25),
    # Geometry and probability
    "mean distance in a disc": (128 / (45 * pi), 20),
    "Sylvester's four points in a disc": (1 - 35 / (12 * pi**2), 25),
    "mean distance in an equilateral triangle": (R(1, 5) + 3 * log(3) / 20, 25),
    "mean distance from a cube's corner": (sqrt(3) / 4 - pi / 24 + log(2 + sqrt(3)) / 2, 50),
    "solid angle of a tetrahedron": (sympy.acos(R(23, 27)), 30),
    "area of a pentagon": (sqrt(25 + 10 * sqrt(5)) / 4, 30),
    "volume of the Reuleaux tetrahedron": (8 * pi / 3 - 27 * sympy.acos(R(1, 3)) / 4 + sqrt(2) / 4, 50),
    "angle of a 5-12-13 triangle, in turns": (atan(R(5, 12)) / (2 * pi), 30),
    # Algebraic numbers and statistical mechanics
    "tribonacci constant": (sympy.CRootOf(x**3 - x**2 - x - 1, 0), 25),
    "Lehmer's number": (sympy.CRootOf(x**10 + x**9 - x**7 - x**6 - x**5 - x**4 - x**3 + x + 1, 1), 50),
    "logistic map's period 3 window": (1 + sqrt(8), 16),
    "bond percolation on the triangular lattice": (2 * sin(pi / 18), 30),
    "square ice": (8 * sqrt(3) / 9, 16),
    "dimers on the square lattice": (exp(Catalan / pi), 30),
    "Ising critical temperature": (2 / log(1 + sqrt(2)), 25),
}
# fmt: on
