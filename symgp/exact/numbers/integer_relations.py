"""An integer relation between a number and some constants is found by lattice reduction.

The rows (e_i, v_i / radius) span a lattice whose short vectors are the integer combinations of the
v_i that vanish to within the radius. Some vector is always shortest, so each is judged by its
length in bits.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import flint
import mpmath
import sympy

from symgp.algebra.meter import Event
from symgp.constants.recognition import MAX_CHANCE
from symgp.engine.budget import Budget
from symgp.exact.arithmetic.numbers import to_sympy
from symgp.exact.numbers.constant_basis import ConstantBasis
from symgp.exact.numbers.digits import Digits, Explanation, natural_bits, vector_bits
from symgp.exact.numbers.rationals import short_fraction

X = sympy.Symbol("x")
"""The variable of a minimal polynomial."""

# A polynomial of one degree shows those of all lower degrees as its factors, so some are skipped.
_DEGREES = (2, 3, 4, 5, 6, 8, 10, 12, 16, 20, 24, 32, 48, 64)
# What it costs to say that a relation is of one of these kinds.
_IRRATIONAL_DIVISOR_BITS, _ROOT_BITS = 3, 2
# Reducing n rows of b bits takes time in proportion to n**2 * b * (n + this).
_LATTICE_OVERHEAD = 6.25


class NumberTransform(NamedTuple):
    """A transform is a function of a positive number that may be easier to explain than it is.

    `undo` is its inverse, `bits` name it, and it applies to numbers less than `below`.
    """

    of: Callable[[Any], Any]
    undo: Callable[[sympy.Expr], sympy.Expr]
    bits: float
    below: float = math.inf


def _over_pi(power: float, bits: float) -> NumberTransform:
    return NumberTransform(
        lambda x: x / mpmath.pi**power, lambda y: y * sympy.pi ** sympy.Rational(power), bits
    )


ITSELF = NumberTransform(lambda x: x, lambda y: y, 1)
LOGARITHM = NumberTransform(mpmath.log, sympy.exp, 3)
TRANSFORMS = (
    NumberTransform(lambda x: x**2, sympy.sqrt, 5),
    NumberTransform(lambda x: 1 / x, lambda y: 1 / y, 5),
    LOGARITHM._replace(bits=5),
    NumberTransform(mpmath.exp, sympy.log, 5, below=100),
    NumberTransform(lambda x: x**3, sympy.cbrt, 7),
    NumberTransform(mpmath.tan, sympy.atan, 7, below=1.57),
)
ALGEBRAIC_TRANSFORMS = (
    *TRANSFORMS[:1],
    *TRANSFORMS[2:],
    *(_over_pi(power, 7) for power in (1, -1, 2, 0.5, -0.5)),
    NumberTransform(lambda x: mpmath.log(x) / mpmath.pi, lambda y: sympy.exp(sympy.pi * y), 8),
    NumberTransform(
        lambda x: mpmath.cos(mpmath.pi * x), lambda y: sympy.acos(y) / sympy.pi, 8, below=1
    ),
    NumberTransform(mpmath.cos, sympy.acos, 8, below=3.14),
)


class IntegerRelations:
    """These are the searches for a relation with one number, whose absolute value is x.

    They calculate at mpmath's present precision, which must be at least `digits.precision`.
    """

    def __init__(self, digits: Digits) -> None:
        self._digits = digits
        self._size, self._radius = digits.size()
        self._values: dict[ConstantBasis, list[mpmath.mpf]] = {}
        self.dimension = int(min(max(digits.bits / 9, 4), 24))
        """How many constants can be tried at once and still have coefficients of some hundreds."""

    def fractions(self, basis: ConstantBasis) -> Iterator[Explanation]:
        """Yield x as a multiple of the first element, 1. This relation needs no lattice."""
        if found := short_fraction(self._digits, Fraction(MAX_CHANCE)):
            numerator, denominator = abs(found).as_integer_ratio()
            bits = _relation_bits(ITSELF, basis, {0: numerator}, {0: denominator})
            if bits <= self._digits.most_bits:
                yield Explanation(to_sympy(abs(found)), bits)

    def sums(
        self,
        transform: NumberTransform,
        basis: ConstantBasis,
        subsets: Iterable[Sequence[int]],
        budget: Budget,
    ) -> Iterator[Explanation]:
        """Yield transform(x) as a rational combination of the elements, for each subset."""
        return self.quotients(transform, basis, ((subset, (0,)) for subset in subsets), budget)

    def quotients(
        self,
        transform: NumberTransform,
        basis: ConstantBasis,
        shapes: Iterable[tuple[Sequence[int], Sequence[int]]],
        budget: Budget,
    ) -> Iterator[Explanation]:
        """Yield transform(x) as a combination of some elements over a combination of others."""
        if (transformed := self._transformed(transform)) is None:
            return
        y, radius = transformed
        if basis not in self._values:
            self._values[basis] = basis.values()
        values = self._values[basis]
        for tops, bottoms in shapes:
            numbers = [values[i] for i in tops] + [-y * values[i] for i in bottoms]
            if (rows := _reduced(numbers, radius, budget)) is None:
                return
            # A dependent basis has relations of its own, which say nothing about the number.
            row = next((row for row in rows if any(row[len(tops) :])), None)
            if row is None or vector_bits([c for c in row if c]) > self._digits.most_bits:
                continue
            top = {i: c for i, c in zip(tops, row, strict=False) if c}
            bottom = {i: c for i, c in zip(bottoms, row[len(tops) :], strict=True) if c}
            bits = _relation_bits(transform, basis, top, bottom)
            divisor = mpmath.fsum(c * values[i] for i, c in bottom.items())
            error = abs(mpmath.fdot(row, numbers))
            if top and bits <= self._digits.most_bits and error < radius * abs(divisor):
                yield Explanation(transform.undo(_quotient(basis, top, bottom)), bits)

    def roots(
        self, transform: NumberTransform, max_degree: int, budget: Budget
    ) -> Iterator[Explanation]:
        """Yield transform(x) as a root of a polynomial with integer coefficients."""
        if (transformed := self._transformed(transform)) is None:
            return
        y, radius = transformed
        for degree in _DEGREES:
            if degree > min(max_degree, self._digits.most_bits / 1.6):
                return
            powers = [y**k for k in range(degree + 1)]
            if (rows := _reduced(powers, radius * max(1, abs(powers[-2])), budget)) is None:
                return
            shortest = next(rows)
            if not any(shortest) or vector_bits(shortest) > self._digits.bits:
                continue
            for factor, _ in flint.fmpz_poly(shortest).factor()[1]:
                leading_first = [int(c) for c in reversed(factor.coeffs())]
                bits = transform.bits + _ROOT_BITS + natural_bits(factor.degree())
                bits += vector_bits(leading_first)
                terms = list(enumerate(reversed(leading_first)))
                low, high = (sum(c * (y + r) ** k for k, c in terms) for r in (-radius, radius))
                if bits <= self._digits.most_bits and low * high <= 0:
                    polynomial = sympy.Poly(leading_first, X)
                    root = transform.undo(_root_near(polynomial, y))
                    yield Explanation(root, bits, polynomial if transform is ITSELF else None)
                    return

    def _transformed(self, transform: NumberTransform) -> tuple[mpmath.mpf, mpmath.mpf] | None:
        """The transform's value and how far that may be off."""
        if self._size >= transform.below:
            return None
        y = transform.of(self._size)
        radius = max(abs(transform.of(self._size + r) - y) for r in (-self._radius, self._radius))
        # Beyond this, no relation with constants near one could be short.
        return (y, radius) if y and abs(mpmath.mag(y)) < self._digits.bits else None


def _reduced(
    numbers: Sequence[mpmath.mpf], radius: mpmath.mpf, budget: Budget
) -> Iterator[list[int]] | None:
    """Small integer combinations that nearly vanish, shortest first; None if past the budget."""
    count = len(numbers)
    largest = max(map(mpmath.mag, numbers))
    # More digits than the coefficients can plausibly need are kept for the check.
    bits = min(largest - mpmath.mag(radius), max(40 * count, 4000 // count))
    steps = count**2 * max(bits, 0) * (count + _LATTICE_OVERHEAD)
    if not budget.spend(Event.LATTICE_REDUCTION, count, steps):
        return None
    lattice = flint.fmpz_mat(count, count + 1)
    for i, number in enumerate(numbers):
        lattice[i, i] = 1
        lattice[i, count] = int(mpmath.ldexp(number, bits - largest))
    reduced = lattice.lll()
    return ([int(reduced[i, j]) for j in range(count)] for i in range(count))


def _relation_bits(
    transform: NumberTransform, basis: ConstantBasis, top: dict[int, int], bottom: dict[int, int]
) -> float:
    """The length of the statement that transform(x) is top/bottom, whose common sign is free."""
    bits = transform.bits + vector_bits([*top.values(), *bottom.values()]) - 1
    bits += _names_bits(basis, top)
    if list(bottom) != [0]:
        bits += _IRRATIONAL_DIVISOR_BITS + _names_bits(basis, bottom)
    return bits


def _names_bits(basis: ConstantBasis, chosen: dict[int, int]) -> float:
    """The bits that say how many elements there are, and which, in any order."""
    count = len(chosen)
    return count + sum(map(basis.bits, chosen)) - math.log2(math.factorial(count))


def _quotient(basis: ConstantBasis, top: dict[int, int], bottom: dict[int, int]) -> sympy.Expr:
    """One combination of elements over another, written with a positive divisor."""
    above, below = (
        sympy.Add(*(c * basis.expression(i) for i, c in part.items())) for part in (top, bottom)
    )
    if below.evalf() < 0:
        above, below = -above, -below
    return above / below if below.is_Rational else sympy.factor_terms(above / below)


def _root_near(polynomial: sympy.Poly, value: mpmath.mpf) -> sympy.Expr:
    """The real root, in radicals where square roots and pure powers are enough."""
    roots = polynomial.real_roots()
    root = min(roots, key=lambda root: abs(mpmath.mpf(root.evalf(30)) - value))
    if root.has(sympy.CRootOf) and polynomial.degree() <= 8:
        for radical in sympy.roots(polynomial, cubics=False, quartics=False):
            if not radical.has(sympy.I) and abs((radical / root).evalf(30) - 1) < 1e-25:
                return radical
    return root
