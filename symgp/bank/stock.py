"""The donors on hand for one set of rows."""

from __future__ import annotations

import numpy as np

from symgp.algebra import interning
from symgp.algebra.language import Language
from symgp.bank.donors import Donors, Shapes, mixtures
from symgp.bank.enumeration import Bank
from symgp.semantics.meter import UNMETERED, Event, Meter

_CORES = 30
_RENEWAL_RATE = 0.15


class Stock:
    """The bank's entries, their logarithms, and shapes of the simplest ones."""

    def __init__(
        self, language: Language, bank: Bank, columns: np.ndarray, meter: Meter = UNMETERED
    ) -> None:
        self._language, self._meter = language, meter
        self._shapes = Shapes(language)
        table = bank.values(columns)
        self.plain = Donors.of(table, bank.costs, bank.expression)
        with np.errstate(all="ignore"):
            # The expression of a logarithm here is that of the entry itself.
            self.logarithms = Donors.of(np.log(np.abs(table)), bank.costs, bank.expression)
        self._simplest = self.plain.take(np.flatnonzero(self.plain.costs <= 1))
        monomials = np.where(bank.is_monomial[:, None], table, 0.0)
        self._monomials = Donors.of(monomials, bank.costs, bank.expression)
        self._tuned: list[Donors] = []
        self._blocks = 8 if columns.shape[1] <= 300 else 2  # Each takes 12 kB a row.
        meter.count(Event.DONORS_BUILT, values=table.size)

    def tuned(self, rng: np.random.Generator) -> Donors:
        """One block of shapes of cores. New ones are made now and then, and take turns."""
        if not len(self.plain):
            return self.plain
        slot = int(rng.integers(self._blocks))
        if slot >= len(self._tuned) or rng.random() < _RENEWAL_RATE:
            block = self.shapes_of(self._draw_cores(rng), rng, 2.3 if rng.random() < 0.15 else 1.0)
            self._tuned = [*self._tuned[1 - self._blocks :], block]
            return block
        return self._tuned[slot]

    def shapes_of(self, cores: Donors, rng: np.random.Generator, stretch: float = 1.0) -> Donors:
        block = self._shapes.applied_to(cores, stretch * (0.85 + 0.4 * rng.random()))
        self._meter.count(Event.SHAPES_BUILT, values=block.values.size)
        return block

    def _draw_cores(self, rng: np.random.Generator) -> Donors:
        """First the cheapest entries; then mixtures, monomials or any, cheap ones likelier."""
        draw = rng.random() if self._tuned else 1.0
        if draw < 0.3 and len(self._simplest) > 1 and self._language.offers(interning.SUM):
            parts = self._simplest if rng.random() < 0.5 else _sample(self.plain, 12, 2.0, rng)
            return mixtures(self._language, parts, _CORES, rng)
        if draw < 0.5 and len(self._monomials):
            return _sample(self._monomials, _CORES, 0.5, rng)
        return _sample(self.plain, _CORES, rng.uniform(0.6, 2.0) if self._tuned else 20.0, rng)


def _sample(donors: Donors, count: int, thrift: float, rng: np.random.Generator) -> Donors:
    ranks = thrift * donors.costs - rng.gumbel(size=len(donors))
    return donors.take(np.argsort(ranks)[:count])
