"""The Pareto front of size against error."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from typing import TypeVar

from symgp.semantics.individual import Individual

Member = TypeVar("Member")


class Front:
    """A front holds the individual with the lowest error at each size, of those offered."""

    def __init__(self) -> None:
        self._by_size: dict[int, Individual] = {}
        self.best: Individual | None = None

    def offer(self, individual: Individual) -> None:
        holder = self._by_size.get(individual.size)
        if individual.error < (math.inf if holder is None else holder.error):
            self._by_size[individual.size] = individual
            if self.best is None or individual.error < self.best.error:
                self.best = individual

    def members(self) -> list[Individual]:
        """From small to large, those with a lower error than every smaller one."""
        return undominated(self._by_size.values(), lambda member: (member.size, member.error))


def undominated(
    members: Iterable[Member], score: Callable[[Member], tuple[float, float]]
) -> list[Member]:
    """From small to large, those whose error is below that of all smaller ones."""
    kept, lowest = [], math.inf
    for member in sorted(members, key=score):
        if score(member)[1] < lowest:
            kept.append(member)
            lowest = score(member)[1]
    return kept
