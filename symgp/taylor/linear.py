"""Formulas found by linear algebra: Taylor GP's low-order test, taken further.

The target may be a sparse sum of bank entries, a ratio of two such sums (y*Q = P is linear), or a
product of their powers (linear in logarithms).
"""

from __future__ import annotations

import math
from collections.abc import Callable
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import numpy as np
import sympy

from symgp.algebra.canonical import Builder
from symgp.algebra.interning import Interned
from symgp.algebra.language import Language
from symgp.algebra.meter import UNMETERED, Event, Meter
from symgp.bank.enumeration import Bank
from symgp.fitting.sparse import Combination, pursue, unit_rows
from symgp.taylor.collisions import collide, offset_product

# Asks for an exhaustive search over pairs in place of a greedy one for some number of terms.
ALL_PAIRS = -1
# In an offset product, one factor is among so many first entries, and the other among so many.
_SMALL_FACTORS, _LARGE_FACTORS = 200, 6000
# A table of logarithms is kept for the next target only if it has fewer numbers than this.
_KEPT_NUMBERS = 1_000_000
# Each unit of an entry's cost takes this share off its gain, so that ties go to the simplest.
_DISCOUNT_PER_COST = 0.004
# A denominator whose terms cancel to this share of their size is zero but for rounding.
_CANCELLED = 1e-8


class Proposal(NamedTuple):
    """A proposal is a way to build the formula found, if any was, and its relative residual."""

    build: Callable[[], Interned] | None = None
    residual: float = math.inf


class LinearSolver:
    """A solver holds the bank's values on a few rows, and writes targets in terms of them.

    Each way of solving takes about `terms` entries, or tries `ALL_PAIRS`. `weights`, if given, are
    those of the rows' squared errors.
    """

    def __init__(
        self, language: Language, bank: Bank, columns: np.ndarray, meter: Meter = UNMETERED
    ) -> None:
        self._language, self._builder, self._bank = language, language.builder, bank
        self._table = bank.values(columns)
        self._rows = columns.shape[1]
        # The bank begins with 1 and the variables.
        self._leaves = list(range(len(columns) + 1))
        self._meter = meter

    def _solve(
        self, table: tuple[np.ndarray, np.ndarray], target: np.ndarray, fixed: list[int], terms: int
    ) -> Combination | None:
        """Select from a table of unit rows and their norms, which lists the bank once or twice."""
        unit, norms = table
        costs = np.tile(self._bank.costs, len(unit) // len(self._bank))
        if terms == ALL_PAIRS:
            found = collide(unit, target, fixed, costs)
        else:
            most = max(0, min(terms, (len(target) - len(fixed)) // 2))
            found = pursue(unit, target, 1 - _DISCOUNT_PER_COST * costs, fixed, most)
        self._meter.count(Event.SPARSE_SOLVE, values=unit.size)
        if found is None:
            return None
        return found._replace(coefficients=found.coefficients / norms[found.indices])

    @np.errstate(all="ignore")
    def sparse_sum(
        self, target: np.ndarray, terms: int = 14, weights: np.ndarray | None = None
    ) -> Proposal:
        """A constant plus a weighted sum of a few entries."""
        target = target[: self._rows]
        scale = row_scale(target, weights)
        fixed = self._leaves if terms == ALL_PAIRS else [0]
        found = self._solve(unit_rows(self._table * scale), target * scale, fixed, terms)
        if found is None:
            return Proposal()
        return Proposal(
            lambda: weighted_sum(
                self._builder, found.indices, found.coefficients, self._bank.expression
            ),
            found.residual,
        )

    @cached_property
    def _shifted_copies(self) -> np.ndarray:
        """A mask of 1, and of each entry that is a + b*f for an earlier entry f.

        With both in a denominator they cancel it to zero, which fits any target.
        """
        # Differences remove a, and dividing by their size removes b, so copies get the same mark.
        steps = self._table[:, 1:8] - self._table[:, :1]
        marks = np.cos(np.arange(steps.shape[1])) @ steps.T / np.abs(steps).sum(axis=1)
        copies = np.ones(len(marks), dtype=bool)
        copies[np.unique(np.abs(marks).round(10), return_index=True)[1]] = False
        copies[0] = True
        return copies

    @np.errstate(all="ignore")
    def sparse_ratio(
        self, target: np.ndarray, terms: int = 12, weights: np.ndarray | None = None
    ) -> Proposal:
        """P / (1 + Q) for sums P and Q of a few entries, from the linear y = P - y*Q."""
        target = target[: self._rows]
        scale, count = row_scale(target, weights), len(self._bank)
        table = np.empty((2, *self._table.shape))
        np.multiply(self._table, np.array([scale, -target * scale])[:, None], out=table)
        table[1, self._shifted_copies] = 0.0
        fixed = self._leaves if terms == ALL_PAIRS else [0]
        found = self._solve(unit_rows(table.reshape(-1, self._rows)), target * scale, fixed, terms)
        if found is None:
            return Proposal()
        indices = np.array([*found.indices, count])
        entries, below = indices % count, indices >= count
        coefficients = np.append(found.coefficients, 1.0)
        divisors = coefficients[below, None] * self._table[entries[below]]
        if not np.abs(divisors.sum(axis=0)).sum() > _CANCELLED * np.abs(divisors).sum():
            return Proposal()  # An identity among the entries: 0/0.
        return Proposal(
            lambda: ratio_of_sums(
                self._builder, entries, below, coefficients, self._bank.expression
            ),
            found.residual,
        )

    @np.errstate(all="ignore")
    def offset_product(self, target: np.ndarray) -> Proposal:
        """A constant plus the product of two entries. A fit supplies the two constants."""
        table = unit_rows(self._table[:_LARGE_FACTORS].copy())[0]
        pair = offset_product(table, target[: self._rows], _SMALL_FACTORS)
        self._meter.count(Event.OFFSET_PRODUCT)
        if pair is None:
            return Proposal()
        return Proposal(lambda: self._builder.mul(map(self._bank.expression, pair)), 0.0)

    @np.errstate(all="ignore")
    def _logarithms_on(self, rows: np.ndarray | slice) -> tuple[np.ndarray, np.ndarray]:
        """The terms of a product's logarithm, as unit rows and their norms.

        They are 1, each other entry's log-magnitude and, if exp is on offer, the entries too.
        """
        entries = self._table[:, rows]
        tables = np.array([entries] * (2 if sympy.exp in self._language.functions else 1))
        np.log(np.abs(tables[0], out=tables[0]), out=tables[0])
        tables[0, 0] = 1.0
        return unit_rows(tables.reshape(-1, entries.shape[1]))

    @cached_property
    def _logarithms(self) -> tuple[np.ndarray, np.ndarray]:
        return self._logarithms_on(slice(None))

    @np.errstate(all="ignore")
    def product(
        self, target: np.ndarray, terms: int = 7, weights: np.ndarray | None = None
    ) -> Proposal:
        """Powers of the variables and of a few entries, times the exponential of a few more."""
        usable, fixed = np.flatnonzero(target[: self._rows]), self._leaves
        logarithms = np.log(np.abs(target[usable]))
        if len(usable) < len(fixed) + 2 or not logarithms.std() > 0:
            return Proposal()
        rows = slice(None) if len(usable) == self._rows else usable
        # The largest banks are used once, and their logarithms are too large to keep.
        is_kept = len(usable) == self._rows and self._table.size < _KEPT_NUMBERS
        table = self._logarithms if is_kept else self._logarithms_on(rows)
        if terms == ALL_PAIRS and len(table[0]) > len(self._bank):
            fixed = [*fixed, *(len(self._bank) + leaf for leaf in fixed[1:])]
        logarithms = logarithms - logarithms.mean()
        if weights is not None:
            scale = row_scale(target[usable], weights[usable]) * np.abs(target[usable])
            unit, norms = unit_rows(table[0] * scale)
            table, logarithms = (unit, norms * table[1]), logarithms * scale
        found = self._solve(table, logarithms, fixed, terms)
        if found is None:
            return Proposal()
        return Proposal(lambda: self._product(found, target, usable), found.residual)

    def _product(self, found: Combination, target: np.ndarray, usable: np.ndarray) -> Interned:
        """The product whose logarithm is the sum found, with the sign of most of the target."""
        builder, count = self._builder, len(self._bank)
        factors, signs = [], np.sign(target[usable])
        constant = float(np.log(np.abs(target[usable])).mean())
        for index, number in zip(found.indices, found.coefficients.tolist(), strict=True):
            entry, values = self._bank.expression(index % count), self._table[index % count, usable]
            if index % count == 0:
                constant += number
            elif index >= count:
                factors.append(builder.apply(sympy.exp, builder.scale(number, entry)))
            elif values.min() > 0 or values.max() < 0:
                positive = builder.scale(1 if values[0] > 0 else -1, entry)
                factors.append(builder.raised(positive, _tidy_exponent(number)))
            elif abs(number - round(number)) > 0.2:  # Only a magnitude can have such a power.
                factors.append(builder.raised(builder.raised(entry, 2), _tidy_exponent(number / 2)))
            else:
                factors.append(builder.raised(entry, round(number)))
                signs = signs * np.sign(values) ** (round(number) % 2)
        size = builder.apply(sympy.exp, builder.number(constant))
        return builder.mul([builder.number(1 if signs.sum() > 0 else -1), size, *factors])


def row_scale(target: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """The factor for each row's residual, which is in proportion to the root of its weight.

    Without weights it is one that keeps a few huge values from drowning the rest.
    """
    if weights is not None:
        return np.sqrt(weights[: len(target)]) / (np.abs(target).max() or 1.0)
    sizes = np.abs(target)
    return 1 / np.maximum(sizes, max(np.median(sizes), 1e-100 * sizes.max(), 1e-300))


def _tidy_exponent(exponent: float) -> float | Fraction:
    """The exponent as a whole number of quarters, if it is one but for rounding."""
    quarters = round(4 * exponent)
    return Fraction(quarters, 4) if abs(4 * exponent - quarters) < 1e-7 else exponent


def weighted_sum(
    builder: Builder, indices: list[int], coefficients: np.ndarray, entry: Callable[[int], Interned]
) -> Interned:
    pairs = zip(coefficients.tolist(), indices, strict=True)
    return builder.add([builder.scale(coefficient, entry(index)) for coefficient, index in pairs])


def ratio_of_sums(
    builder: Builder,
    indices: np.ndarray,
    below: np.ndarray,
    coefficients: np.ndarray,
    entry: Callable[[int], Interned],
) -> Interned:
    """The weighted sum of some entries over that of the others, which `below` marks."""
    top, bottom = (
        weighted_sum(builder, indices[side].tolist(), coefficients[side], entry)
        for side in (~below, below)
    )
    return builder.mul([top, builder.raised(bottom, -1)])
