"""A number is sought as a combination of a basis of constants, a subset of them at a time.

An integer relation among m numbers shows only if the digits hold m coefficients. So a large basis
is searched in subsets: first those that belong together, then a cover of all pairs and triples.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import combinations
from typing import NamedTuple

import mpmath
import sympy
from sympy import Catalan, E, EulerGamma, Rational, gamma, log, pi, sqrt, zeta

# A factor's cost is about the bits that name it. Products are kept up to this cost and this count.
_MAX_COST = 9.0
_MAX_SIZE = 260
# Roots are one family, since a product of two is another.
_ROOTS = "roots"


class ConstantPower(NamedTuple):
    """A power of a constant is a factor of the basis. Two of one `family` are never multiplied."""

    expression: sympy.Expr
    cost: float
    family: str
    weight: float | None = None
    """The transcendental weight: 1 for pi and logarithms, k for zeta(k), 0 for roots."""


class ConstantBasis:
    """A basis lists products of a few factors by rising cost. The first is the empty product, 1."""

    def __init__(self, factors: Sequence[ConstantPower], most_factors: int = 3) -> None:
        products = [
            chosen
            for count in range(most_factors + 1)
            for chosen in combinations(factors, count)
            if count == 1
            or (_cost(chosen) <= _MAX_COST and len({f.family for f in chosen}) == count)
        ]
        products.sort(key=_cost)
        self.products = [p for i, p in enumerate(products) if i < _MAX_SIZE or len(p) == 1]
        self._factors = factors

    def __len__(self) -> int:
        return len(self.products)

    def expression(self, index: int) -> sympy.Expr:
        return sympy.Mul(*(factor.expression for factor in self.products[index]))

    def values(self) -> list[mpmath.mpf]:
        """The value of each element, at mpmath's present precision."""
        value = {f: mpmath.mpf(f.expression.evalf(mpmath.mp.dps)) for f in self._factors}
        return [mpmath.fprod(value[f] for f in product) for product in self.products]

    def bits(self, index: int) -> float:
        """The length of an element's name, in a code that favours the early ones."""
        return math.log2((index + 1) * (1 + math.log(len(self))))

    def prefixes(self, dimension: int) -> list[tuple[int, ...]]:
        """Ever longer runs of the first elements, up to `dimension` of them."""
        sizes = sorted({min(size, dimension, len(self)) for size in (2, 4, 7, 11, 16, 24, 36)})
        return [tuple(range(size)) for size in sizes]

    def related_subsets(self, dimension: int) -> list[tuple[int, ...]]:
        """The subsets of elements that share a weight, or are made of up to three families."""
        families = [{factor.family for factor in product} for product in self.products]
        weights = [_weight(product) for product in self.products]
        # Integrals of algebraic functions give sums of roots and logarithms.
        groups = [[i for i, w in enumerate(weights) if w in (0, 1) and len(families[i]) == 1]]
        for weight in range(8):
            members = [i for i, w in enumerate(weights) if w == weight]
            groups += [members, [i for i in members if len(families[i]) == 1]]
            groups.append([i for i in members if _ROOTS not in families[i]])
        leading = list(dict.fromkeys(f.family for p in self.products for f in p))
        for count, among in ((1, 12), (2, 8), (3, 5)):
            for chosen in map(set, combinations(leading[:among], count)):
                groups.append([i for i, used in enumerate(families) if used <= chosen])
        sizes = (dimension // 2, dimension, dimension * 4 // 3)
        subsets = (tuple(sorted({0, *group})[:size]) for size in sizes for group in groups)
        return [subset for subset in dict.fromkeys(subsets) if len(subset) > 2]

    def cover(self, dimension: int) -> Iterator[tuple[int, ...]]:
        """Yield unions of blocks that hold every two, three and four elements, the cheap first."""
        unions = []
        for count in (2, 3, 4):
            width = max(1, (dimension - 1) // count)
            blocks = [range(i, min(i + width, len(self))) for i in range(1, len(self), width)]
            for chosen in combinations(blocks[: 120 // (count - 1) ** 2 + 4], count):
                unions.append((math.prod(block.stop / 5 for block in chosen), chosen))
        for _, chosen in sorted(unions, key=lambda union: union[0]):
            yield (0, *(index for block in chosen for index in block))


def _cost(product: Sequence[ConstantPower]) -> float:
    return sum(factor.cost for factor in product)


def _weight(product: Sequence[ConstantPower]) -> float | None:
    """The transcendental weight of a product, if each of its factors has one."""
    weights = [factor.weight for factor in product if factor.weight is not None]
    return sum(weights) if len(weights) == len(product) else None


def _powers(
    base: sympy.Expr, weight: int | None, costs: dict[float, float]
) -> Iterator[ConstantPower]:
    """Yield one family: the powers of a base that `costs` lists."""
    for power, cost in costs.items():
        yield ConstantPower(base ** Rational(power), cost, str(base), weight and weight * power)


def _units() -> list[sympy.Expr]:
    """The fundamental units of the first real quadratic fields."""
    return [1 + sqrt(2), (1 + sqrt(5)) / 2, 2 + sqrt(3)]


@cache
def sums_basis() -> ConstantBasis:
    """The default basis, of which a number may be a rational combination."""
    of_pi = {1: 1, 2: 2, -1: 3, 3: 3.5, 4: 3.8, 0.5: 4.2, -2: 4.5, -0.5: 5.5, 5: 6, 6: 6, 1.5: 7}
    radicands = (2, 3, 5, 6, 7, 10, 11, 13, 14, 15, 17, 19, 21, 30)
    factors = [
        *_powers(pi, 1, {**of_pi, -3: 7, -4: 7.5, 7: 8, 8: 8}),
        *_powers(log(2), 1, {1: 2, 2: 3.8, 3: 5.5, 4: 6.5, -1: 6, 5: 8}),
        *_powers(log(3), 1, {1: 3.4, 2: 6.5}),
        *_powers(E, None, {1: 3, -1: 4, 2: 5, -2: 6, 0.5: 6, -0.5: 7, 3: 7.5}),
        *_powers(EulerGamma, 1, {1: 3.5, 2: 6, 3: 8}),
        *_powers(zeta(3), 3, {1: 3, 2: 7}),
        *_powers(Catalan, 2, {1: 3.5}),
        *(ConstantPower(zeta(k), k, f"zeta({k})", k) for k in (5, 7, 9)),
        *(ConstantPower(sqrt(k), 2 * math.log2(k) ** 0.85, _ROOTS, 0) for k in radicands),
        *(ConstantPower(sympy.cbrt(k), 6 + k / 3, _ROOTS, 0) for k in (2, 3, 4)),
        *(ConstantPower(log(k), 2.2 * math.log2(k), "logarithms", 1) for k in (5, 7, 11, 13)),
        *(
            ConstantPower(log(k), 5.2 + i / 3, "logarithms", 1)
            for i, k in enumerate([pi, *_units()])
        ),
    ]
    return ConstantBasis(factors)


@cache
def products_basis() -> ConstantBasis:
    """The logarithms of the constants of whose rational powers a number may be a product."""
    bases = [2, 3, pi, 5, gamma(Rational(1, 4)), gamma(Rational(1, 3)), 7, log(2), zeta(3)]
    bases += [*_units(), Catalan, sympy.exp(pi), sympy.exp(EulerGamma), EulerGamma, log(3), 11, 13]
    bases += [zeta(5), log(5), log(10), 17, 19]
    return logarithms_of(bases)


def logarithms_of(constants: Sequence[sympy.Expr]) -> ConstantBasis:
    """A basis of 1 and the logarithms of these constants."""
    return ConstantBasis(
        [ConstantPower(log(c), i + 1, str(i)) for i, c in enumerate(constants)], most_factors=1
    )


def basis_of(constants: Sequence[sympy.Expr]) -> ConstantBasis:
    """A basis of a user's constants, then their squares and the products of two."""
    factors = [ConstantPower(c, 1, str(i)) for i, c in enumerate(constants)]
    squares = [
        ConstantPower(c**2, 5, str(i)) for i, c in enumerate(constants) if not (c**2).is_Rational
    ]
    return ConstantBasis(factors + squares, most_factors=2)
