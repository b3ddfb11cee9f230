"""Epsilon-lexicase selection (La Cava, Spector and Danai 2016; La Cava et al. 2019)."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from symgp.algebra.meter import Event
from symgp.operators.context import Context
from symgp.operators.selection import SemanticSelection
from symgp.semantics.individual import Individual

# Selections are made in blocks that start with about this many candidates, which bounds memory.
_BLOCK = 1 << 17


@dataclass(frozen=True)
class EpsilonLexicase(SemanticSelection):
    """This selection takes the rows in random order, and keeps the members near the best on each.

    Near means within epsilon of the best that is still kept. A row's epsilon is the median absolute
    deviation of the population's errors on it, which is the semi-dynamic variant. Of the members
    that are left at the end, one is drawn.
    """

    def choose(
        self,
        members: Sequence[Individual],
        misses: np.ndarray,
        count: int,
        rng: np.random.Generator,
        context: Context,
    ) -> list[Individual]:
        by_row = np.ascontiguousarray(misses.T)
        epsilons = np.median(np.abs(by_row - np.median(by_row, axis=1)[:, None]), axis=1)
        # No row tells equal outputs apart, so they go through the rows as one.
        alike: dict[bytes, list[int]] = {}
        for place, row in enumerate(misses):
            alike.setdefault(row.tobytes(), []).append(place)
        groups = list(alike.values())
        table = by_row[:, [group[0] for group in groups]].copy()
        sizes = np.array([len(group) for group in groups])
        block = max(1, _BLOCK // len(groups))
        chosen: list[int] = []
        for start in range(0, count, block):
            chosen += _survivors(table, epsilons, sizes, min(block, count - start), context, rng)
        context.meter.count(Event.LEXICASE_SETUP, values=misses.size)
        draws = zip(chosen, rng.random(count).tolist(), strict=True)
        return [members[groups[i][int(draw * len(groups[i]))]] for i, draw in draws]


def _survivors(
    table: np.ndarray,
    epsilons: np.ndarray,
    sizes: np.ndarray,
    count: int,
    context: Context,
    rng: np.random.Generator,
) -> list[int]:
    """The winning column of the table for each of `count` selections, which are made together.

    A column stands for a group of members, as many as its size. The columns that each selection
    still keeps lie end to end in `pools`, at `starts` and with `lengths`.
    """
    rows, columns = table.shape
    orders = rng.permuted(np.tile(np.arange(rows), (count, 1)), axis=1)
    passes = (table <= (table.min(axis=1) + epsilons)[:, None])[orders[:, 0]]
    pools, lengths = np.flatnonzero(passes) % columns, passes.sum(axis=1)
    starts = lengths.cumsum() - lengths
    for row in orders.T[1:]:
        if len(pools) == count:
            break
        misses = table.ravel()[np.repeat(row * columns, lengths) + pools]
        stays = misses <= np.repeat(np.minimum.reduceat(misses, starts) + epsilons[row], lengths)
        context.meter.count(Event.LEXICASE_ROUND, values=len(pools))
        pools, lengths = pools[stays], np.add.reduceat(stays, starts, dtype=np.intp)
        starts = lengths.cumsum() - lengths
    ends = sizes[pools].cumsum()
    totals = np.add.reduceat(sizes[pools], starts)
    tickets = totals.cumsum() - totals + rng.integers(totals)
    return pools[np.searchsorted(ends, tickets, "right")].tolist()
