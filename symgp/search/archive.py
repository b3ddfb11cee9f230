"""The default search's population: a few elites of every complexity, each of a different shape."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from symgp.engine.front import undominated
from symgp.semantics.individual import Individual

_LEVELS = 100
_NICHES = 6
_RUNNERS_UP = 10
# In choosing parents, these count against the logarithm of the error.
_COMPLEXITY_HANDICAP = 0.22
_VISIT_HANDICAP = 0.2


@dataclass(slots=True, eq=False)
class Elite(Individual):
    """`skeleton` is its key from `Skeletons`, and `visits` counts its turns as a parent."""

    complexity: float = 0.0
    skeleton: int = 0
    visits: int = 0


class Archive:
    """One elite for each niche of complexity and skeleton, and a few niches for each complexity."""

    def __init__(self) -> None:
        self._levels: list[dict[int, Elite]] = [{} for _ in range(_LEVELS)]
        # The lowest error at or below each level.
        self._records = [math.inf] * _LEVELS

    def record(self, complexity: float) -> float:
        return self._records[max(0, min(int(complexity), _LEVELS - 1))]

    def survive(self, _: Sequence[Individual], children: Sequence[Individual]) -> list[Elite]:
        for child in children:
            assert isinstance(child, Elite)
            self._offer(child)
        return [elite for level in self._levels for elite in level.values()]

    def finalists(self, rows: int) -> list[Elite]:
        """The front, and others that noise may have kept off it; the likeliest choices first."""
        elites = self.survive([], [])
        elites.sort(key=lambda e: 0.5 * rows * math.log(e.error + 1e-30) + 3 * e.complexity)
        front = undominated(elites, lambda elite: (elite.complexity, elite.error))
        front += undominated(elites, lambda elite: (elite.size, elite.error))
        runners_up = _RUNNERS_UP if elites and elites[0].error > 1e-9 else 0
        return [e for place, e in enumerate(elites) if place < runners_up or e in front]

    def _offer(self, child: Elite) -> None:
        index = min(int(child.complexity), _LEVELS - 1)
        level = self._levels[index]
        holder = level.get(child.skeleton)
        if holder is not None:
            if child.error >= holder.error:
                return
            if child.error > 0.7 * holder.error:
                child.visits = holder.visits
        elif any(abs(e.error / child.error - 1) < 1e-3 for e in level.values() if child.error):
            return  # The same function, spelled another way.
        level[child.skeleton] = child
        if len(level) > _NICHES:
            del level[max(level, key=lambda key: level[key].error)]
        while index < _LEVELS and child.error < self._records[index]:
            self._records[index] = child.error
            index += 1


@dataclass(frozen=True)
class Promising:
    """Chooses the best trade of error against complexity, below a random complexity.

    A larger formula nearly always fits better, and patching it would take all the time. Every turn
    as a parent counts against an elite, so that others are reached too.
    """

    ceiling: float
    # Below 1, the random complexity tends to be high.
    skew: float = 0.6

    def __call__(
        self, population: Sequence[Any], count: int, rng: np.random.Generator
    ) -> list[Any]:
        table = np.array([(elite.error, elite.complexity, elite.visits) for elite in population])
        complexity = table[:, 1]
        merit = (
            np.log(table[:, 0] + 1e-30)
            + _COMPLEXITY_HANDICAP * complexity
            + _VISIT_HANDICAP * table[:, 2]
        )
        highest = min(self.ceiling, complexity.max() + 2)
        chosen = []
        for draw in rng.random(count).tolist():
            too_complex = complexity > highest * draw**self.skew
            index = int((merit + 1e3 * too_complex * complexity).argmin())
            merit[index] += _VISIT_HANDICAP
            population[index].visits += 1
            chosen.append(population[index])
        return chosen
