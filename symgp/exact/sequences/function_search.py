"""The search for a function of x, among sums of products of composed elementary functions."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
import sympy
from flint import fmpq, nmod_poly

from symgp.exact.arithmetic.null_space import PRIME, combination, residues
from symgp.exact.arithmetic.numbers import to_fmpq, to_sympy
from symgp.exact.effort import Effort
from symgp.exact.sequences.laws import X
from symgp.exact.sequences.power_series import coefficients
from symgp.exact.sequences.product_bank import ProductBank, bank_of, matches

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
_SCALES = {1: [-1], 2: [2, -2, _HALF], 3: [3, 4, -4, -_HALF], 4: [-3, _THIRD, _HALF / 2]}


class FunctionGuess(NamedTuple):
    """A function, how many leading coefficients fixed it, and the bits that name its shape."""

    expression: sympy.Expr
    used: int
    bits: float


class _SeriesAtom(NamedTuple):
    """A series modulo the prime, and how to write it; most are never written."""

    series: nmod_poly
    form: Callable[..., sympy.Expr]
    operands: tuple[_SeriesAtom, ...] = ()

    def expression(self) -> sympy.Expr:
        return self.form(*(operand.expression() for operand in self.operands))


class _FunctionEnumeration:
    """Functions with distinct series, in order of cost, made as they are needed."""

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
                    self._levels[cost] += [atom] if cost else []
                    yield atom, key

    def _vanishing(self, cost: int) -> list[_SeriesAtom]:
        return [atom for atom in self._levels[cost] if atom.series[0] == 0]

    def _made(self, cost: int) -> Iterator[_SeriesAtom]:
        if cost < 2:
            yield _SeriesAtom(nmod_poly([0] * cost + [1], PRIME), lambda: X**cost)
        for u in self._levels[cost - 1]:
            if u.series[0] == 1:
                yield _SeriesAtom(u.series - 1, lambda f: f - 1, (u,))
                yield _SeriesAtom(u.series.inverse_series_trunc(_LENGTH), lambda f: 1 / f, (u,))
        for u in self._vanishing(cost - 2):
            if u.series[1] in (0, 1):
                yield _SeriesAtom(u.series.right_shift(1), lambda f: f / X, (u,))
        for price, outer, form in self._outer:
            for u in self._vanishing(cost - price):
                series = outer.compose_mod(u.series, self._modulus)
                yield _SeriesAtom(series, lambda f, g=form: g.xreplace({X: f}), (u,))
        for price, scales in _SCALES.items():
            for scale in map(sympy.S, scales):
                (factor,) = residues([to_fmpq(scale)])
                for u in self._vanishing(cost - price):
                    yield _SeriesAtom(u.series * factor, lambda f, c=scale: c * f, (u,))
        for price in range(1, cost):
            for u in self._vanishing(price):
                for v in self._levels[cost - price - 1]:
                    yield _SeriesAtom(u.series.mul_low(v.series, _LENGTH), sympy.Mul, (u, v))
                for v in self._vanishing(cost - price - 2):
                    yield _SeriesAtom(u.series + v.series, sympy.Add, (u, v))


@cache
def _atoms(count: int) -> tuple[list[_SeriesAtom], np.ndarray]:
    atoms, vectors = zip(
        *(entry for _, entry in zip(range(count), _FunctionEnumeration(), strict=False)),
        strict=True,
    )
    return list(atoms), np.array(vectors)


def _multiply(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    columns = [
        np.einsum("ij,ij->i", left[:, : k + 1], right[:, k::-1]) for k in range(left.shape[1])
    ]
    return np.stack(columns, axis=1) % PRIME


@lru_cache(maxsize=6)
def _bank(length: int, size: int) -> tuple[ProductBank, list[_SeriesAtom]]:
    atoms, vectors = _atoms(size // 6)
    return bank_of(vectors[:, :length], _multiply, size), atoms


def bank_cost(size: int) -> float:
    """The effort of making a bank, which then serves every target."""
    return size * 7e-6


def searched_functions(values: list[fmpq], size: int, effort: Effort) -> Iterator[FunctionGuess]:
    """Up to three products from a bank of about this size, plus a quadratic, over a product."""
    sample = values[:_SAMPLE]
    if len(sample) < 5:
        return
    bank, atoms = _bank(len(sample), size)
    free = min(max(len(sample) - 7, 0), 3)
    target = np.array([int(r) for r in residues(sample)])
    for match in matches(bank, target, np.eye(free, len(sample), dtype=np.int64), effort):
        if not effort.spend(4e-3):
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
