"""Operators by which chromosomes exchange what they hold at the same positions.

Parents pair up in order, and each couple gives two children.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable, Sequence

import numpy as np

from symgp.gep.chromosome import Chromosome
from symgp.gep.transposition import distinct_pair
from symgp.operators.context import Context


def _exchanged(parents: Sequence[Chromosome], spans: Iterable[Sequence[int]]) -> list[Chromosome]:
    """Two children for each couple, who exchange the symbols of their span.

    An array of constants goes where the last symbol of its gene's Dc domain goes.
    """
    layout = parents[0].layout
    children = []
    for first, second, (start, end) in zip(parents[::2], parents[1::2], spans, strict=True):
        low, high = bisect_right(layout.bounds, start) - 1, bisect_right(layout.bounds, end) - 1
        for recipient, donor in (first, second), (second, first):
            symbols = recipient.symbols[:start] + donor.symbols[start:end] + recipient.symbols[end:]
            arrays = (
                recipient.constants[:low] + donor.constants[low:high] + recipient.constants[high:]
            )
            children.append(Chromosome(layout, symbols, arrays))
    return children


def one_point_recombination(
    parents: Sequence[Chromosome], context: Context, rng: np.random.Generator
) -> list[Chromosome]:
    """Exchange everything after a random point."""
    length = len(parents[0].symbols)
    draws = rng.random(len(parents) // 2).tolist()
    return _exchanged(parents, [(1 + int(draw * (length - 1)), length) for draw in draws])


def two_point_recombination(
    parents: Sequence[Chromosome], context: Context, rng: np.random.Generator
) -> list[Chromosome]:
    """Exchange what lies between two random points."""
    points = len(parents[0].symbols) + 1
    draws = rng.random((len(parents) // 2, 2)).tolist()
    return _exchanged(parents, [distinct_pair(points, one, other) for one, other in draws])


def gene_recombination(
    parents: Sequence[Chromosome], context: Context, rng: np.random.Generator
) -> list[Chromosome]:
    """Exchange one whole gene, ordinary or homeotic."""
    bounds = parents[0].layout.bounds
    genes = [int(draw * (len(bounds) - 1)) for draw in rng.random(len(parents) // 2).tolist()]
    return _exchanged(parents, [bounds[gene : gene + 2] for gene in genes])
