"""Operators that move symbols within a chromosome.

They give one child for each parent, which is the parent itself if there is nothing to move.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from symgp.gep.chromosome import Chromosome, Domain, DomainName
from symgp.operators.context import Context

_LONGEST_ELEMENT = 3


def distinct_pair(count: int, first: float, second: float) -> tuple[int, int]:
    """Two different numbers below `count` in rising order, chosen by two numbers in [0, 1)."""
    one, other = int(first * count), int(second * (count - 1))
    return (one, other + 1) if other >= one else (other, one)


def _start(domain: Domain, draw: float) -> int:
    """Where one of the domain's stretches starts, chosen by a number in [0, 1)."""
    return domain.starts[int(draw * len(domain.starts))]


def _element(
    parent: Chromosome, domain: Domain, start: int, offset: int, draw: float
) -> tuple[int, ...]:
    """One to three symbols from an offset in the stretch at `start`, but none beyond it."""
    end = min(offset + 1 + int(draw * _LONGEST_ELEMENT), domain.length)
    return parent.symbols[start + offset : start + end]


def _inserted(
    parent: Chromosome, element: tuple[int, ...], position: int, head_end: int
) -> Chromosome:
    """The parent with the element put into a head. What is pushed past the head's end is lost."""
    shifted = element + parent.symbols[position:head_end]
    return parent.spliced(position, shifted[: head_end - position])


def _with_draws(
    parents: Sequence[Chromosome], count: int, rng: np.random.Generator
) -> Iterator[tuple[Chromosome, list[float]]]:
    """Each parent with `count` random numbers in [0, 1), which are drawn in bulk for speed."""
    return zip(parents, rng.random((len(parents), count)).tolist(), strict=True)


@dataclass(frozen=True)
class Inversion:
    """Inversion reverses a stretch of one head, or of one Dc domain."""

    domain: DomainName = "genes"

    def __call__(
        self, parents: Sequence[Chromosome], context: Context, rng: np.random.Generator
    ) -> list[Chromosome]:
        domain = parents[0].layout.domains[self.domain]
        if not domain.starts or domain.head < 2:
            return list(parents)
        children = []
        for parent, (gene, one_end, other_end) in _with_draws(parents, 3, rng):
            start = _start(domain, gene)
            first, last = distinct_pair(domain.head, one_end, other_end)
            stretch = parent.symbols[start + first : start + last + 1]
            children.append(parent.spliced(start + first, stretch[::-1]))
        return children


@dataclass(frozen=True)
class ISTransposition:
    """Insertion-sequence transposition copies one to three symbols into a head, past its root.

    They come from anywhere in the domain.

    A Dc domain has no root, so there they may land anywhere.
    """

    domain: DomainName = "genes"

    def __call__(
        self, parents: Sequence[Chromosome], context: Context, rng: np.random.Generator
    ) -> list[Chromosome]:
        domain = parents[0].layout.domains[self.domain]
        first = 1 if domain.functions else 0
        if not domain.starts or domain.head <= first:
            return list(parents)
        children = []
        for parent, (donor, offset, length, recipient, site) in _with_draws(parents, 5, rng):
            source, start = _start(domain, donor), _start(domain, recipient)
            element = _element(parent, domain, source, int(offset * domain.length), length)
            position = start + first + int(site * (domain.head - first))
            children.append(_inserted(parent, element, position, start + domain.head))
        return children


@dataclass(frozen=True)
class RISTransposition:
    """Root transposition copies one to three symbols, led by a function, to their gene's root.

    The function is the first at or after a random point of the head.
    """

    domain: DomainName = "genes"

    def __call__(
        self, parents: Sequence[Chromosome], context: Context, rng: np.random.Generator
    ) -> list[Chromosome]:
        domain = parents[0].layout.domains[self.domain]
        if not domain.starts:
            return list(parents)
        children = list(parents)
        for index, (parent, (gene, point, length)) in enumerate(_with_draws(parents, 3, rng)):
            start = _start(domain, gene)
            for offset in range(int(point * domain.head), domain.head):
                if parent.symbols[start + offset] in domain.functions:
                    element = _element(parent, domain, start, offset, length)
                    children[index] = _inserted(parent, element, start, start + domain.head)
                    break
        return children


def gene_transposition(
    parents: Sequence[Chromosome], context: Context, rng: np.random.Generator
) -> list[Chromosome]:
    """Move an ordinary gene to the front, with its constants.

    Cells call genes by their place, so they then call other genes.
    """
    layout = parents[0].layout
    if layout.genes < 2:
        return list(parents)
    children = []
    for parent, (draw,) in _with_draws(parents, 1, rng):
        gene = 1 + int(draw * (layout.genes - 1))
        start, end = layout.bounds[gene : gene + 2]
        symbols, arrays = parent.symbols, parent.constants
        moved = symbols[start:end] + symbols[:start] + symbols[end:]
        constants = (arrays[gene], *arrays[:gene], *arrays[gene + 1 :])
        children.append(Chromosome(layout, moved, constants))
    return children
