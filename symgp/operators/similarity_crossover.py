"""Semantics-aware and semantic similarity-based crossover (Uy et al. 2009, 2011)."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import sympy

from symgp.algebra.meter import Event
from symgp.operators.context import Context
from symgp.operators.parameters import require_number
from symgp.operators.subtree_crossover import random_cuts, subtree_crossover, swapped


@dataclass(frozen=True)
class SemanticsAwareCrossover:
    """SAC swaps two subtrees only if their mean absolute difference is at least `bound`.

    After `tries` draws the parents are copied.
    """

    bound: float = 0.01
    tries: int = 12

    def __post_init__(self) -> None:
        require_number("bound", self.bound, 0, math.inf)
        require_number("tries", self.tries, 1, 1e4, whole=True)

    def __call__(
        self, parents: Sequence[sympy.Expr], context: Context, rng: np.random.Generator
    ) -> list[sympy.Expr]:
        children = _swap_within(self.bound, math.inf, self.tries, parents, context, rng)
        return children or [parents[0], parents[1]]


@dataclass(frozen=True)
class SimilarityCrossover:
    """SSC swaps two subtrees whose mean absolute difference lies from `low` to `high`.

    After `tries` draws any two are swapped.
    """

    low: float = 1e-4
    high: float = 0.4
    tries: int = 12

    def __post_init__(self) -> None:
        require_number("low", self.low, 0, math.inf)
        require_number("high", self.high, self.low, math.inf)
        require_number("tries", self.tries, 1, 1e4, whole=True)

    def __call__(
        self, parents: Sequence[sympy.Expr], context: Context, rng: np.random.Generator
    ) -> list[sympy.Expr]:
        children = _swap_within(self.low, self.high, self.tries, parents, context, rng)
        return children or subtree_crossover(parents, context, rng)


@np.errstate(all="ignore")
def _swap_within(
    low: float,
    high: float,
    tries: int,
    parents: Sequence[sympy.Expr],
    context: Context,
    rng: np.random.Generator,
) -> list[sympy.Expr]:
    """The children of the first random cuts that differ by `low` to `high`, or else none."""
    first, second = context.builder.intern(parents[0]), context.builder.intern(parents[1])
    if context.outputs(first) is None or context.outputs(second) is None:
        return subtree_crossover(parents, context, rng)
    weights, outputs_of = context.data.weights, context.values.of
    for _ in range(tries):
        cuts = random_cuts(first, second, rng)
        gaps = abs(outputs_of(cuts[0][1]) - outputs_of(cuts[1][1]))
        context.meter.count(Event.SIMILARITY_TEST, values=len(weights))
        distance = gaps.dot(weights) / len(weights) if gaps.ndim else gaps
        if low <= distance <= high:
            return swapped(first, second, cuts, context)
    return []
