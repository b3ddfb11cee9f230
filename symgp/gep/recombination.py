"""Operators by which two chromosomes exchange what they hold at the same positions."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence

import numpy as np

from symgp.gep.chromosome import Chromosome
from symgp.gep.transposition import distinct_pair
from symgp.operators.context import Context


def _exchanged(parents: Sequence[Chromosome], start: int, end: int) -> list[Chromosome]:
    """An array of constants goes where the last symbol of its gene's Dc domain goes."""
    first, second = parents[:2]
    layout = first.layout
    low, high = bisect_right(layout.bounds, start) - 1, bisect_right(layout.bounds, end) - 1
    return [
        Chromosome(
            layout,
            host.symbols[:start] + donor.symbols[start:end] + host.symbols[end:],
            host.constants[:low] + donor.constants[low:high] + host.constants[high:],
        )
        for host, donor in ((first, second), (second, first))
    ]


def one_point_recombination(
    parents: Sequence[Chromosome], context: Context, rng: np.random.Generator
) -> list[Chromosome]:
    """Exchange everything after a random point."""
    length = len(parents[0].symbols)
    return _exchanged(parents, 1 + int(rng.random() * (length - 1)), length)


def two_point_recombination(
    parents: Sequence[Chromosome], context: Context, rng: np.random.Generator
) -> list[Chromosome]:
    """Exchange what lies between two random points."""
    points = distinct_pair(len(parents[0].symbols) + 1, rng.random(), rng.random())
    return _exchanged(parents, *points)


def gene_recombination(
    parents: Sequence[Chromosome], context: Context, rng: np.random.Generator
) -> list[Chromosome]:
    """Exchange one whole gene, ordinary or homeotic."""
    bounds = parents[0].layout.bounds
    gene = int(rng.random() * (len(bounds) - 1))
    return _exchanged(parents, bounds[gene], bounds[gene + 1])
