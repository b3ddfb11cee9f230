"""The default search's population: a few elites of every complexity, each of a different shape."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from symgp.engine.front import undominated
from symgp.inference.description_length import rough_length
from symgp.search import tuning
from symgp.semantics.individual import Individual

# An error of zero has no logarithm; this is below any that rounding leaves.
_LEAST_ERROR = 1e-30


@dataclass(slots=True, eq=False)
class Elite(Individual):
    """An elite is a fitted child, with its skeleton's key and a count of its turns as a parent."""

    complexity: float = 0.0
    skeleton: int = 0
    visits: int = 0

    def visit(self) -> None:
        self.visits += 1


class Archive:
    """The archive keeps the best elite of each skeleton, for a few skeletons of each complexity."""

    def __init__(self) -> None:
        self._levels: list[dict[int, Elite]] = [{} for _ in range(tuning.LEVELS)]
        # The lowest error at or below each level.
        self._records = [math.inf] * tuning.LEVELS

    def record(self, complexity: float) -> float:
        """The lowest error of any elite that is no more complex than this."""
        return self._records[max(0, min(int(complexity), tuning.LEVELS - 1))]

    def elites(self) -> list[Elite]:
        return [elite for level in self._levels for elite in level.values()]

    def shortlist(self, rows: int) -> list[Elite]:
        """The front, and others that noise may have kept off it; the likeliest choices first."""
        elites = self.elites()
        elites.sort(key=lambda e: rough_length(e.error, rows, e.complexity))
        front = undominated(elites, lambda elite: (elite.complexity, elite.error))
        front += undominated(elites, lambda elite: (elite.size, elite.error))
        runners_up = tuning.RUNNERS_UP if elites and elites[0].error > tuning.NOISELESS_ERROR else 0
        return [e for place, e in enumerate(elites) if place < runners_up or e in front]

    def offer(self, child: Elite) -> None:
        """Keep the child if it is the best of its skeleton, and among the best of its level."""
        index = min(int(child.complexity), tuning.LEVELS - 1)
        level = self._levels[index]
        holder = level.get(child.skeleton)
        if holder is not None:
            if child.error >= holder.error:
                return
            if child.error > tuning.RENEWING_GAIN * holder.error:
                child = replace(child, visits=holder.visits)
        elif any(
            abs(e.error - child.error) < tuning.SAME_ERROR * child.error for e in level.values()
        ):
            return
        level[child.skeleton] = child
        if len(level) > tuning.NICHES:
            del level[max(level, key=lambda key: level[key].error)]
        while index < tuning.LEVELS and child.error < self._records[index]:
            self._records[index] = child.error
            index += 1


@dataclass(frozen=True)
class TradeOffSelection:
    """This selection takes the best trade of error against complexity, below a random limit.

    A larger formula nearly always fits better, and patching it would take all the time. Every turn
    as a parent counts against an elite, so that others are reached too.
    """

    ceiling: float
    # Below 1, the random complexity tends to be high.
    skew: float = tuning.PARENT_SKEW

    def __call__(
        self, population: Sequence[Any], count: int, rng: np.random.Generator
    ) -> list[Any]:
        table = np.array([(elite.error, elite.complexity, elite.visits) for elite in population])
        complexity = table[:, 1]
        merit = (
            np.log(table[:, 0] + _LEAST_ERROR)
            + tuning.COMPLEXITY_HANDICAP * complexity
            + tuning.VISIT_HANDICAP * table[:, 2]
        )
        highest = min(self.ceiling, complexity.max() + 2)
        chosen = []
        for draw in rng.random(count).tolist():
            too_complex = complexity > highest * draw**self.skew
            # If all are too complex, the simplest is taken.
            index = int((merit + 1e3 * too_complex * complexity).argmin())
            merit[index] += tuning.VISIT_HANDICAP
            population[index].visit()
            chosen.append(population[index])
        return chosen
