"""KLX (Krawiec and Lichocki 2009) and competent crossover (Pawlak 2015)."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import sympy

from symgp.operators.context import Context
from symgp.operators.parameters import require_number
from symgp.operators.subtree_crossover import subtree_crossover

# Outputs this close, relative to their magnitude, differ by rounding alone.
_SAME = 1e-12
# Making a child costs about as much as evaluating this many more nodes.
_NODES_TO_BREED = 5


@dataclass(frozen=True)
class BroodCrossover:
    """This crossover makes `brood` standard children, and keeps the one most nearly midway.

    That one has the least d1 + d2 + |d1 - d2|, for the Euclidean distances from its outputs to the
    parents'. If `competent`, those whose outputs equal a parent's are discarded, and if that is all
    of them the first parent is copied. The whole brood counts as evaluations.
    """

    brood: int = 10
    competent: bool = False

    def __post_init__(self) -> None:
        require_number("brood", self.brood, 1, 1e4, whole=True)

    @np.errstate(all="ignore")
    def __call__(
        self, parents: Sequence[sympy.Expr], context: Context, rng: np.random.Generator
    ) -> list[sympy.Expr]:
        intern, weights = context.builder.intern, context.data.weights
        first, second = context.outputs(intern(parents[0])), context.outputs(intern(parents[1]))
        if first is None or second is None:
            return subtree_crossover(parents, context, rng)[:1]
        matings = range((self.brood + 1) // 2)
        brood = [child for _ in matings for child in subtree_crossover(parents, context, rng)]
        mean_size = sum(intern(parent).size for parent in parents) / 2
        context.count_trials(self.brood - 1, _NODES_TO_BREED + mean_size)
        best, least = parents[0], math.inf
        floor = _SAME**2 * weights.dot(first**2 + second**2) if self.competent else -1.0
        for child in brood[: self.brood]:
            if (outputs := context.outputs(intern(child))) is not None:
                squares = weights.dot((outputs - first) ** 2), weights.dot((outputs - second) ** 2)
                # The published sum is twice the greater distance.
                if min(squares) > floor and max(squares) < least:
                    best, least = child, max(squares)
        return [best]
