"""Operators that redraw symbols or constants. They give one child for each parent."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from symgp.gep.chromosome import Chromosome, DomainName
from symgp.operators.context import Context


def _struck(
    parents: int, places: int, rate: float, rng: np.random.Generator
) -> tuple[list[int], np.ndarray]:
    """The parents and places that are hit, if each place of each parent has the chance `rate`."""
    which, where = (rng.random((parents, places)) < rate).nonzero()
    return which.tolist(), where


@dataclass(frozen=True)
class SymbolMutation:
    """GEP's point mutation redraws each symbol of a domain with the chance `rate`.

    A symbol in a head may become anything, and one in a tail only a terminal.
    """

    domain: DomainName = "genes"
    rate: float = 0.044

    def __call__(
        self, parents: Sequence[Chromosome], context: Context, rng: np.random.Generator
    ) -> list[Chromosome]:
        layout = parents[0].layout
        domain = layout.domains[self.domain]
        which, places = _struck(len(parents), len(domain.positions), self.rate, rng)
        positions, drawn = domain.positions[places].tolist(), domain.draw(places, rng).tolist()
        edited = {index: list(parents[index].symbols) for index in dict.fromkeys(which)}
        for index, position, symbol in zip(which, positions, drawn, strict=True):
            edited[index][position] = symbol
        children = list(parents)
        for index, symbols in edited.items():
            children[index] = Chromosome(layout, tuple(symbols), parents[index].constants)
        return children


@dataclass(frozen=True)
class ConstantRedraw:
    """This operator redraws each random constant with the chance `rate`."""

    rate: float = 0.01

    def __call__(
        self, parents: Sequence[Chromosome], context: Context, rng: np.random.Generator
    ) -> list[Chromosome]:
        layout = parents[0].layout
        which, places = _struck(len(parents), layout.genes * layout.constants, self.rate, rng)
        children = list(parents)
        draws = rng.random(len(which)).tolist()
        for index, place, draw in zip(which, places.tolist(), draws, strict=True):
            gene, slot = divmod(place, layout.constants)
            arrays = list(children[index].constants)
            arrays[gene] = (*arrays[gene][:slot], layout.constant(draw), *arrays[gene][slot + 1 :])
            children[index] = Chromosome(layout, children[index].symbols, tuple(arrays))
        return children
