"""A formula for a number is sought from both ends at once, as Robert Munafo's RIES does.

One table holds formulas in order of cost. The other holds what invertible steps make of the number.
A value in both gives a formula as long as the two together. The tables hold absolute values as
doubles; a match is then checked on all the digits.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from types import SimpleNamespace
from typing import Any, NamedTuple

import mpmath
import numpy as np
import scipy.special
import sympy

from symgp.algebra.meter import Event
from symgp.engine.budget import Budget
from symgp.exact.budgets import affordable_items
from symgp.exact.numbers.digits import Digits, Explanation

# These bound the memory of a table, and the matches that are checked on all the digits.
_MAX_ENTRIES = 2_000_000
_MAX_CHECKS = 600
# The number is followed by a copy that is larger by this share, to show how errors grow.
_NUDGE = 1e-9
_ARRAYS = SimpleNamespace(**{**vars(np), **vars(scipy.special)})

# Atoms are the constants that formulas start from, each with its cost.
Atoms = tuple[tuple[sympy.Expr, int], ...]


class _NumberOperation(NamedTuple):
    """An operation is one step of a formula, for a first operand that is less than `below`.

    `do` and its inverse `undo` take a library (NumPy, mpmath or SymPy) and then the operands.
    """

    cost: int
    do: Callable[..., Any]
    undo: Callable[..., Any] | None = None
    below: float = math.inf


def _named(
    cost: int, name: str, inverse: str | None = None, below: float = math.inf
) -> _NumberOperation:
    """The operation that every library has under this name."""

    def caller(function: str) -> Callable[..., Any]:
        return lambda m, v: getattr(m, function)(v)

    return _NumberOperation(cost, caller(name), caller(inverse) if inverse else None, below)


_UNARY = (
    _NumberOperation(2, lambda m, v: 1 / v, lambda m, w: 1 / w),
    _NumberOperation(2, lambda m, v: v**2, lambda m, w: m.sqrt(w)),
    _NumberOperation(2, lambda m, v: m.sqrt(v), lambda m, w: w**2),
    _named(3, "exp", "log", below=30),
    _named(3, "log", "exp"),
    _named(4, "atan", "tan"),
    _named(5, "asin", "sin", below=1),
    _named(5, "acos", "cos", below=1),
)
# Formulas are built by these steps.
_FORWARD = (
    *_UNARY,
    *(_named(4, name, below=13) for name in ("sin", "cos")),
    _named(5, "tan", below=13),
    _NumberOperation(4, lambda m, v: m.cos(m.pi / v), below=100),
    _NumberOperation(4, lambda m, v: m.sin(m.pi / v), below=100),
    *(_named(5, name, below=13) for name in ("sinh", "cosh", "tanh", "gamma")),
    _named(6, "erf", below=3),
    _named(6, "zeta", below=13),
)
# These steps are applied to the number, so each must have an inverse.
_BACKWARD = (
    *_UNARY,
    _named(4, "tan", "atan", below=math.pi / 2),
    _named(5, "sin", "asin", below=math.pi / 2),
    _named(5, "cos", "acos", below=math.pi),
    _named(6, "asinh", "sinh"),
    _named(6, "atanh", "tanh", below=1),
    _NumberOperation(5, lambda m, v: v * m.exp(v), lambda m, w: m.LambertW(w), below=30),
)
_SUM = _NumberOperation(1, lambda m, v, c: v + c, lambda m, w, c: w - c)
_DIFFERENCE = _NumberOperation(1, lambda m, v, c: v - c, lambda m, w, c: w + c)
_PRODUCT = _NumberOperation(1, lambda m, v, c: v * c, lambda m, w, c: w / c)
_BINARY = (
    _PRODUCT,
    _NumberOperation(1, lambda m, v, c: v / c, lambda m, w, c: w * c),
    _SUM,
    _DIFFERENCE,
    _NumberOperation(3, lambda m, v, c: v**c, lambda m, w, c: w ** (1 / c)),
    _NumberOperation(3, lambda m, v, c: v ** (1 / c), lambda m, w, c: w**c),
)


def atoms_with(constants: Sequence[sympy.Expr] | None) -> Atoms:
    """Small integers, with the usual constants or a user's."""
    integers = [(sympy.Integer(n), max(2, round(1.7 * math.log2(n)))) for n in range(1, 33)]
    usual = [(sympy.pi, 2), (sympy.E, 3), (sympy.EulerGamma, 5), (sympy.GoldenRatio, 5)]
    usual += [(sympy.Catalan, 6), (sympy.zeta(3), 6)]
    return (*integers, *(usual if constants is None else [(abs(c), 3) for c in constants]))


class _ValueTable:
    """A table holds distinct values by rising cost, each made by a step from earlier ones.

    A value is a column, whose further rows follow nudged seeds. The second operands of binary steps
    come from `operands`, or from this table itself.
    """

    def __init__(
        self,
        seeds: Sequence[tuple[Sequence[float], int]],
        unary: Sequence[_NumberOperation],
        size: int,
        operands: _ValueTable | None = None,
    ) -> None:
        self.steps, self._unary = (*unary, *_BINARY), len(unary)
        self.operands = operands or self
        self.values = np.empty((len(seeds[0][0]), 0))
        # For each value: the step (-1 for a seed) and the places of its operands.
        self.origins = np.empty((3, 0), np.int32)
        self.levels: dict[int, np.ndarray] = {}
        self._keys = np.empty(0, np.int64)
        for cost in range(60):
            room = size - self.values.shape[1]
            parts = [
                (np.array(value)[:, None], np.array([[-1], [i], [0]]))
                for i, (value, seed_cost) in enumerate(seeds)
                if seed_cost == cost
            ]
            made = 0
            with np.errstate(all="ignore"):
                for part in self._made(cost):
                    parts.append(part)
                    if (made := made + part[0].shape[1]) > room:
                        break
                if parts:
                    self._add(cost, *(np.hstack(arrays) for arrays in zip(*parts, strict=True)))
            if made > room:
                break

    def _made(self, cost: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield the values of this cost, with their origins, a step and a level at a time."""
        for code, step in enumerate(self.steps):
            for spent, first in self.levels.items():
                if code < self._unary and spent + step.cost == cost:
                    first = first[self.values[0, first] < step.below]
                    values, second = step.do(_ARRAYS, self.values[:, first]), first
                elif code >= self._unary and cost - spent - step.cost in self.operands.levels:
                    others = self.operands.levels[cost - spent - step.cost]
                    first, second = np.repeat(first, len(others)), np.tile(others, len(first))
                    if self.operands is self and step in (_SUM, _DIFFERENCE, _PRODUCT):
                        first, second = first[first >= second], second[first >= second]
                    left, right = self.values[:, first], self.operands.values[0, second]
                    values = step.do(_ARRAYS, left, right)
                    if step in (_SUM, _DIFFERENCE):
                        # Doubles keep too little of a small term or of a small difference.
                        least = np.minimum(np.minimum(left[0], right), np.abs(values[0]))
                        values[:, least < 1e-4 * np.maximum(left[0], right)] = np.nan
                else:
                    continue
                yield np.abs(values), np.stack([np.full_like(first, code), first, second])

    def _add(self, cost: int, values: np.ndarray, origins: np.ndarray) -> None:
        """Add the values that are new, moderate in size and well conditioned, as one level."""
        logarithms = np.log(values[0])
        usable = (np.abs(logarithms) < 28) | ((origins[0] < 0) & np.isfinite(logarithms))
        if len(values) > 1:
            usable &= np.abs(np.log10(_condition_numbers(values))) < 4
        places = np.flatnonzero(usable)
        keys, first = np.unique(np.rint(logarithms[places] * 2.0**40), return_index=True)
        fresh = ~np.isin(keys, self._keys, assume_unique=True)
        kept = places[np.sort(first[fresh])]
        self._keys = np.concatenate([self._keys, keys[fresh]])
        self.levels[cost] = np.arange(len(kept), dtype=np.int32) + self.values.shape[1]
        self.values = np.hstack([self.values, values[:, kept]])
        self.origins = np.hstack([self.origins, origins[:, kept].astype(np.int32)])

    def evaluate(self, place: int, library: Any, seeds: Sequence[Any]) -> Any:
        """A formula's value in mpmath, or its form in SymPy."""
        code, first, second = self.origins[:, place]
        if code < 0:
            return seeds[first]
        places = (first,) if code < self._unary else (first, second)
        value = self.steps[code].do(library, *(self.evaluate(p, library, seeds) for p in places))
        return -value if (value.evalf() if library is sympy else value) < 0 else value

    def chain(self, place: int) -> list[tuple[_NumberOperation, list[int]]]:
        """The steps from the seed to a value, with the places of their other operands."""
        code, first, second = self.origins[:, place]
        if code < 0:
            return []
        return [*self.chain(first), (self.steps[code], [second] if code >= self._unary else [])]


def _condition_numbers(values: np.ndarray) -> np.ndarray:
    """The factor by which each value magnifies a relative error in the seed."""
    return np.abs(values[1] / values[0] - 1) / _NUDGE


@lru_cache(maxsize=2)
def _formulas(atoms: Atoms, size: int) -> _ValueTable:
    """The table of formulas in the atoms, which is the same for every number."""
    return _ValueTable([([float(atom)], cost) for atom, cost in atoms], _FORWARD, size)


def from_both_ends(digits: Digits, atoms: Atoms, budget: Budget) -> Iterator[Explanation]:
    """Yield formulas for the absolute value, calculating at mpmath's present precision."""
    size, radius = digits.size()
    affordable = affordable_items(budget, Event.NUMBER_TABLES, _MAX_ENTRIES)
    # A power of two, so that the table of formulas serves the next call too.
    entries = 2 ** int(math.log2(max(1, affordable)))
    if entries < 1000 or not 1e-300 < size < 1e300:
        return
    budget.spend(Event.NUMBER_TABLES, entries)
    formulas = _formulas(atoms, entries)
    seed = [float(size), float(size) * (1 + _NUDGE)]
    images = _ValueTable([(seed, 0)], _BACKWARD, entries, formulas)
    numbers = [mpmath.mpf(atom.evalf(mpmath.mp.dps)) for atom, _ in atoms]
    forms = [atom for atom, _ in atoms]
    for image, formula, bits in _matches(images, formulas, digits):
        value, other, signs = size, size + radius, []
        for step, places in images.chain(image):
            operands = [formulas.evaluate(p, mpmath, numbers) for p in places]
            value, other = (step.do(mpmath, v, *operands) for v in (value, other))
            signs.append(-1 if mpmath.re(value) < 0 else 1)
            value, other = abs(value), abs(other)
        if abs(formulas.evaluate(formula, mpmath, numbers) - value) <= 1.01 * abs(other - value):
            form = formulas.evaluate(formula, sympy, forms)
            for (step, places), sign in zip(images.chain(image)[::-1], signs[::-1], strict=True):
                assert step.undo is not None
                operands = [formulas.evaluate(p, sympy, forms) for p in places]
                form = step.undo(sympy, sign * form, *operands)
            yield Explanation(form, bits)


def _matches(
    images: _ValueTable, formulas: _ValueTable, digits: Digits
) -> Iterator[tuple[int, int, float]]:
    """Yield the places of values that agree as doubles, with the bits that name each pair."""
    ranks, sought = np.argsort(formulas.values[0]), np.argsort(images.values[0])
    known, wanted = np.log(formulas.values[0, ranks]), np.log(images.values[0, sought])
    nearest = np.searchsorted((known[1:] + known[:-1]) / 2, wanted)
    conditions = _condition_numbers(images.values[:, sought])
    tolerance = 1e-14 + conditions * (2.0**-digits.bits + 1e-15)
    close = np.flatnonzero(np.abs(known[nearest] - wanted) <= tolerance)
    nearest, sought, conditions = nearest[close], sought[close], conditions[close]
    # Formulas crowd around simple values, where a match says less.
    span = known.take(nearest + 16, mode="clip") - known.take(nearest - 16, mode="clip")
    crowding = np.maximum(32 / span / len(known), 0.25)
    # The sum of 1/(i j) over all pairs of places is about the product of two logarithms.
    pairs = (sought + 1.0) * (ranks[nearest] + 1.0) * math.log(len(known)) ** 2
    bits = 2 + np.log2(pairs * np.maximum(crowding * conditions, 0.25))
    for i in np.argsort(bits, kind="stable")[:_MAX_CHECKS]:
        if bits[i] <= digits.most_bits:
            yield int(sought[i]), int(ranks[nearest[i]]), float(bits[i])
