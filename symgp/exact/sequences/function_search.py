"""A function of x is sought among sums of products of composed elementary functions."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from itertools import islice
from typing import NamedTuple

import numpy as np
import sympy
from flint import fmpq, nmod_poly

from symgp.algebra.meter import Event
from symgp.engine.budget import Budget
from symgp.exact.arithmetic.null_space import PRIME, combination, residues
from symgp.exact.arithmetic.numbers import to_fmpq, to_sympy
from symgp.exact.sequences.laws import X
from symgp.exact.sequences.power_series import coefficients
from symgp.exact.sequences.product_bank import ProductBank, bank_of, matches

# Functions are compared on so many coefficients.
_SAMPLE = 16
# Each division by x loses a coefficient.
_LENGTH = _SAMPLE + 3
_HALF, _THIRD = sympy.Rational(1, 2), sympy.Rational(1, 3)
# Functions of a series that starts with 0, by cost.
_OUTER = {
    2: [sympy.exp(X), sympy.log(1 + X), sympy.sin(X), sympy.cos(X), 1 / (1 - X)],
    3: [
        *(sympy.log(1 - X), 1 / (1 + X), 1 + X, 1 - X, sympy.tan(X), sympy.atan(X), sympy.asin(X)),
        *(sympy.sinh(X), sympy.cosh(X), (1 + X) ** _HALF, (1 - X) ** _HALF),
    ],
    4: [sympy.tanh(X), sympy.asinh(X), sympy.atanh(X), sympy.LambertW(X), (1 - X) ** -2],
    6: [(1 + X) ** _THIRD, (1 - X) ** _THIRD],
}
# Factors for such a series, by cost.
_SCALES = {1: [-1], 2: [2, -2, _HALF], 3: [3, 4, -4, -_HALF], 4: [-3, _THIRD, _HALF / 2]}


class FunctionGuess(NamedTuple):
    """A function guess is a function, the coefficients that fixed it, and the bits of its shape."""

    expression: sympy.Expr
    used: int
    bits: float


class _SeriesAtom(NamedTuple):
    """An atom is a function's series modulo the prime, with a recipe for writing the function.

    Most atoms are never written, so their expressions are not built in advance.
    """

    series: nmod_poly
    form: Callable[..., sympy.Expr]
    operands: tuple[_SeriesAtom, ...] = ()

    def expression(self) -> sympy.Expr:
        return self.form(*(operand.expression() for operand in self.operands))


class _FunctionEnumeration:
    """The enumeration yields functions with distinct series, by rising cost, as they are needed."""

    def __init__(self) -> None:
        self._levels: defaultdict[int, list[_SeriesAtom]] = defaultdict(list)
        self._modulus = nmod_poly([0] * _LENGTH + [1], PRIME)
        self._outer = [
            (cost, nmod_poly(residues(coefficients(form, _LENGTH)), PRIME), form)
            for cost, forms in _OUTER.items()
            for form in forms
        ]

    def __iter__(self) -> Iterator[tuple[_SeriesAtom, list[int]]]:
        seen = set()
        for cost in range(30):
            for atom in self._made(cost):
                key = [int(atom.series[i]) for i in range(_SAMPLE)]
                if (cost == 0 or any(key[1:])) and tuple(key) not in seen:
                    seen.add(tuple(key))
                    if cost:
                        self._levels[cost].append(atom)
                    yield atom, key

    def _vanishing(self, cost: int) -> list[_SeriesAtom]:
        """The atoms of this cost that are 0 at 0, so that they can be composed into a series."""
        return [atom for atom in self._levels[cost] if atom.series[0] == 0]

    def _made(self, cost: int) -> Iterator[_SeriesAtom]:
        """Yield every atom of this cost that one operation makes of cheaper ones."""
        if cost < 2:
            yield _SeriesAtom(nmod_poly([0] * cost + [1], PRIME), lambda: X**cost)
        for u in self._levels[cost - 1]:
            if u.series[0] == 1:
                yield _SeriesAtom(u.series - 1, lambda f: f - 1, (u,))
                yield _SeriesAtom(u.series.inverse_series_trunc(_LENGTH), lambda f: 1 / f, (u,))
        for u in self._vanishing(cost - 2):
            if u.series[1] in (0, 1):
                yield _SeriesAtom(u.series.right_shift(1), lambda f: f / X, (u,))
        for step_cost, outer, form in self._outer:
            for u in self._vanishing(cost - step_cost):
                series = outer.compose_mod(u.series, self._modulus)
                yield _SeriesAtom(series, lambda f, g=form: g.xreplace({X: f}), (u,))
        for step_cost, scales in _SCALES.items():
            for scale in map(sympy.S, scales):
                (factor,) = residues([to_fmpq(scale)])
                for u in self._vanishing(cost - step_cost):
                    yield _SeriesAtom(u.series * factor, lambda f, c=scale: c * f, (u,))
        for step_cost in range(1, cost):
            for u in self._vanishing(step_cost):
                for v in self._levels[cost - step_cost - 1]:
                    yield _SeriesAtom(u.series.mul_low(v.series, _LENGTH), sympy.Mul, (u, v))
                for v in self._vanishing(cost - step_cost - 2):
                    yield _SeriesAtom(u.series + v.series, sympy.Add, (u, v))


@cache
def _atoms(count: int) -> tuple[list[_SeriesAtom], np.ndarray]:
    """The first atoms, and a row of coefficients for each."""
    atoms, vectors = zip(*islice(_FunctionEnumeration(), count), strict=True)
    return list(atoms), np.array(vectors)


def _multiply(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """The products of truncated series modulo the prime, row by row."""
    columns = [
        np.einsum("ij,ij->i", left[:, : k + 1], right[:, k::-1]) for k in range(left.shape[1])
    ]
    return np.stack(columns, axis=1) % PRIME


@lru_cache(maxsize=6)
def _bank(length: int, size: int) -> tuple[ProductBank, list[_SeriesAtom]]:
    atoms, vectors = _atoms(size // 6)
    return bank_of(vectors[:, :length], _multiply, size), atoms


def searched_functions(values: list[fmpq], size: int, budget: Budget) -> Iterator[FunctionGuess]:
    """Yield functions with these coefficients, from a bank of about this size.

    Each is a sum of up to three products and a quadratic, perhaps over another product.
    """
    sample = values[:_SAMPLE]
    if len(sample) < 5:
        return
    bank, atoms = _bank(len(sample), size)
    free = min(max(len(sample) - 7, 0), 3)
    target = np.array([int(r) for r in residues(sample)])
    for match in matches(bank, target, np.eye(free, len(sample), dtype=np.int64), budget):
        if not budget.spend(Event.FUNCTION_SOLVED):
            return
        multiplier, *entries = (
            sympy.Mul(*(atoms[i].expression() for i in bank.atoms[place]))
            for place in (match.multiplier, *match.entries)
        )
        parts = [*(X**k for k in range(free)), *entries]
        try:
            *columns, scale = (coefficients(part, len(sample)) for part in (*parts, multiplier))
        except ArithmeticError:
            continue
        scaled = [sum(sample[i] * scale[k - i] for i in range(k + 1)) for k in range(len(sample))]
        if found := combination(columns, scaled):
            total = sympy.Add(
                *(to_sympy(c) * p for c, p in zip(found.coefficients, parts, strict=True))
            )
            yield FunctionGuess(total / multiplier, found.rows_used, match.bits + free)
