"""Semantic approximation (Nguyen and Chu 2020)."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy

from symgp.algebra.meter import Event
from symgp.algebra.sites import pick_site, replace
from symgp.operators.context import Context
from symgp.operators.initialisation import RandomTrees
from symgp.operators.parameters import require_number
from symgp.semantics.individual import Individual

_SMALL_TREES = RandomTrees("grow", (0, 2))


@dataclass(frozen=True)
class SubtreeApproximation:
    """This mutation replaces a random subtree b by theta*a, if that shrinks the tree.

    a is a small random tree, and theta = <a, b>/<a, a> brings its outputs nearest to b's.
    """

    trees: RandomTrees = _SMALL_TREES

    @np.errstate(all="ignore")
    def __call__(
        self, parents: Sequence[sympy.Expr], context: Context, rng: np.random.Generator
    ) -> list[sympy.Expr]:
        builder = context.builder
        root, small = builder.intern(parents[0]), builder.intern(self.trees(context, rng))
        path, subtree = pick_site(root, rng.random(), inner=True)
        new, old = context.outputs(small), context.outputs(subtree)
        context.meter.count(Event.SEMANTIC_APPROXIMATION)
        if new is None or old is None:
            return [parents[0]]
        weighted = new * context.data.weights
        theta = builder.number(float(weighted.dot(old) / weighted.dot(new)))
        child = replace(builder, root, path, builder.mul([theta, small]))
        return [context.admit(child, parents[0]) if child.size < root.size else parents[0]]


@dataclass(frozen=True)
class SemanticApproximation:
    """This step approximates a subtree in each of the largest `share` of the population.

    Each member that changes is scored again, which counts as an evaluation.
    """

    share: float = 0.2
    trees: RandomTrees = _SMALL_TREES

    def __post_init__(self) -> None:
        require_number("share", self.share, 0, 1)

    def __call__(
        self, population: Sequence[Individual], context: Context, rng: np.random.Generator
    ) -> list[Any]:
        approximate = SubtreeApproximation(self.trees)
        largest = np.argsort([-member.size for member in population], kind="stable")
        revised: list[Any] = list(population)
        for place in largest[: round(self.share * len(population))].tolist():
            (child,) = approximate([population[place].genome], context, rng)
            if child is not population[place].genome:
                revised[place] = child
        return revised
