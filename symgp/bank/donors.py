"""The donors that grafts choose among: the bank's entries, and standard shapes of some of them.

There are too many shapes of entries to tabulate them all. So they are made in blocks, each of every
shape of a few random cores, and a few blocks are kept and now and then renewed.
"""

from __future__ import annotations

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from symgp.algebra import interning
from symgp.algebra.canonical import Builder
from symgp.algebra.interning import Interned
from symgp.algebra.language import Language
from symgp.algebra.meter import UNMETERED, Event, Meter
from symgp.bank.enumeration import Bank
from symgp.bank.expression_table import ExpressionTable
from symgp.bank.shapes import DonorShapes

_CORES_PER_BLOCK = 30
# A block takes 12 kB for each row, so fewer are kept where there are many rows.
_MANY_ROWS, _BLOCKS, _BLOCKS_ON_MANY_ROWS = 300, 8, 2
# How often a new block is made in place of the oldest. Making one costs more than searching one.
_RENEWAL_RATE = 0.15
# Each block's frequencies are multiplied by a random factor, so that blocks fill in the grid.
_LEAST_FREQUENCY, _FREQUENCY_RANGE = 0.85, 0.4
# Some blocks have faster waves than the grid reaches.
_FAST_RATE, _FAST_FREQUENCY = 0.15, 2.3

# The shares of blocks whose cores are mixtures and monomials. The others' are any entries.
_MIXTURE_RATE, _MONOMIAL_RATE = 0.3, 0.2
# A mixture is of two leaves of the bank, or as often of two among this many cheap entries.
_ENTRIES_TO_MIX = 12
# A mixture's direction keeps this angle from either part, which would be a core already.
_LEAST_ANGLE = 0.08
# An entry's chance of being a core falls as exp(-penalty*cost). The first block has the cheapest.
_FIRST_PENALTY, _MIXTURE_PENALTY, _MONOMIAL_PENALTY = 20.0, 2.0, 0.5
_USUAL_PENALTIES = (0.6, 2.0)


class _BankTables(NamedTuple):
    """These are the tables that are made from the bank's values, all on the unit interval."""

    entries: ExpressionTable
    logarithms: ExpressionTable
    leaves: ExpressionTable
    monomials: ExpressionTable


class DonorSupply:
    """A donor supply hands out tables of donors on one set of rows, and keeps some to use again."""

    def __init__(
        self, language: Language, bank: Bank, columns: np.ndarray, meter: Meter = UNMETERED
    ) -> None:
        self._language, self._bank, self._columns, self._meter = language, bank, columns, meter
        self._blocks: list[ExpressionTable] = []
        self._most_blocks = _BLOCKS if columns.shape[1] <= _MANY_ROWS else _BLOCKS_ON_MANY_ROWS

    @property
    def entries(self) -> ExpressionTable:
        """The bank's entries that are finite and vary."""
        return self._tables.entries

    @property
    def logarithms(self) -> ExpressionTable:
        """The bank's entries f again, but with the values of log|f|."""
        return self._tables.logarithms

    def shapes_of(
        self, cores: ExpressionTable, rng: np.random.Generator, frequency: float = 1.0
    ) -> ExpressionTable:
        """Every standard shape of these cores, whose values must be on the unit interval."""
        jitter = _LEAST_FREQUENCY + _FREQUENCY_RANGE * rng.random()
        block = self._shapes.applied_to(cores, frequency * jitter)
        self._meter.count(Event.SHAPES_BUILT, values=block.values.size)
        return block

    def some_shapes(self, rng: np.random.Generator) -> ExpressionTable:
        """A block of shapes of random cores: mostly one that is kept, and sometimes a new one."""
        if not len(self.entries):
            return self.entries
        slot = int(rng.integers(self._most_blocks))
        if slot < len(self._blocks) and rng.random() >= _RENEWAL_RATE:
            return self._blocks[slot]
        cores = self._random_cores(rng)
        block = self.shapes_of(cores, rng, _FAST_FREQUENCY if rng.random() < _FAST_RATE else 1.0)
        self._blocks = [*self._blocks, block][-self._most_blocks :]
        return block

    @cached_property
    def _shapes(self) -> DonorShapes:
        return DonorShapes(self._language)

    @cached_property
    @np.errstate(all="ignore")
    def _tables(self) -> _BankTables:
        bank = self._bank
        values = bank.values(self._columns)
        entries, logarithms, monomials = (
            ExpressionTable(each, bank.costs, bank.expression).on_unit_interval()
            for each in (
                values,
                np.log(np.abs(values)),
                np.where(bank.is_monomial[:, None], values, 0.0),
            )
        )
        leaves = entries.take(np.flatnonzero(entries.costs <= 1))
        self._meter.count(Event.DONORS_BUILT, values=values.size)
        return _BankTables(entries, logarithms, leaves, monomials)

    def _random_cores(self, rng: np.random.Generator) -> ExpressionTable:
        entries, _, leaves, monomials = self._tables
        if not self._blocks:
            return _sample(entries, _CORES_PER_BLOCK, _FIRST_PENALTY, rng)
        draw = rng.random()
        if draw < _MIXTURE_RATE and len(leaves) > 1 and self._language.offers(interning.SUM):
            if rng.random() < 0.5:
                parts = leaves
            else:
                parts = _sample(entries, _ENTRIES_TO_MIX, _MIXTURE_PENALTY, rng)
            return _mixtures(self._language.builder, parts, _CORES_PER_BLOCK, rng)
        if draw < _MIXTURE_RATE + _MONOMIAL_RATE and len(monomials):
            return _sample(monomials, _CORES_PER_BLOCK, _MONOMIAL_PENALTY, rng)
        return _sample(entries, _CORES_PER_BLOCK, rng.uniform(*_USUAL_PENALTIES), rng)


def _sample(
    table: ExpressionTable, count: int, penalty: float, rng: np.random.Generator
) -> ExpressionTable:
    """So many, drawn without replacement with chances in proportion to exp(-penalty*cost)."""
    ranks = penalty * table.costs - rng.gumbel(size=len(table))
    return table.take(np.argsort(ranks)[:count])


def _mixtures(
    builder: Builder, parts: ExpressionTable, count: int, rng: np.random.Generator
) -> ExpressionTable:
    """Random weighted sums of two parts, among which to scan for a function of both."""
    pairs = rng.integers(len(parts), size=(2, count))
    angles = rng.uniform(_LEAST_ANGLE, math.pi / 2 - _LEAST_ANGLE, count)
    angles *= rng.choice([-1, 1], count)
    shares = np.array([np.cos(angles), np.sin(angles)])
    first, second = pairs
    values = shares[0][:, None] * parts.values[first] + shares[1][:, None] * parts.values[second]

    def expression(index: int) -> Interned:
        terms = []
        for part, share in zip(pairs[:, index], shares[:, index], strict=True):
            weight = float(share / parts.scales[part])
            terms.append(builder.scale(weight, parts.expression(part)))
            terms.append(builder.number(-weight * float(parts.offsets[part])))
        return builder.add(terms)

    costs = parts.costs[first] + parts.costs[second] + 1
    return ExpressionTable(values, costs, expression).on_unit_interval()
