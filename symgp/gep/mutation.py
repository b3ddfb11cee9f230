"""Operators that redraw symbols or constants, each on its own with one probability."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from symgp.gep.chromosome import Chromosome, DomainName
from symgp.operators.context import Context


def _struck(count: int, rate: float, rng: np.random.Generator) -> list[int]:
    """Each of `count` places with probability `rate`. Drawing the gaps skips all the others."""
    places = []
    place = rng.geometric(rate) - 1 if rate else count
    while place < count:
        places.append(place)
        place += rng.geometric(rate)
    return places


@dataclass(frozen=True)
class PointMutation:
    """Redraw each symbol of a domain at `rate`: anything in a head, a terminal in a tail."""

    domain: DomainName = "genes"
    rate: float = 0.044

    def __call__(
        self, parents: Sequence[Chromosome], context: Context, rng: np.random.Generator
    ) -> list[Chromosome]:
        parent = parents[0]
        domain = parent.layout.domains[self.domain]
        places = _struck(len(domain.starts) * domain.length, self.rate, rng)
        if not places:
            return [parent]
        symbols = list(parent.symbols)
        for place in places:
            gene, offset = divmod(place, domain.length)
            symbols[domain.starts[gene] + offset] = domain.symbol(offset, rng.random())
        return [Chromosome(parent.layout, tuple(symbols), parent.constants)]


@dataclass(frozen=True)
class ConstantRedraw:
    """Redraw each random constant at `rate`."""

    rate: float = 0.01

    def __call__(
        self, parents: Sequence[Chromosome], context: Context, rng: np.random.Generator
    ) -> list[Chromosome]:
        parent = parents[0]
        layout = parent.layout
        places = _struck(layout.genes * layout.constants, self.rate, rng)
        if not places:
            return [parent]
        arrays = list(parent.constants)
        for place in places:
            gene, index = divmod(place, layout.constants)
            array = arrays[gene]
            arrays[gene] = (*array[:index], layout.constant(rng.random()), *array[index + 1 :])
        return [Chromosome(layout, parent.symbols, tuple(arrays))]
