"""Subtree mutation (Koza 1992)."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import sympy

from symgp.algebra.sites import pick_site, replace
from symgp.operators.context import Context
from symgp.operators.initialisation import RandomTrees
from symgp.operators.subtree_crossover import INNER_RATE

_SMALL_TREES = RandomTrees("grow", (0, 3))


@dataclass(frozen=True)
class SubtreeMutation:
    """This mutation puts a new random tree in the place of a random subtree."""

    trees: RandomTrees = _SMALL_TREES

    def __call__(
        self, parents: Sequence[sympy.Expr], context: Context, rng: np.random.Generator
    ) -> list[sympy.Expr]:
        builder = context.builder
        parent = builder.intern(parents[0])
        path, _ = pick_site(parent, rng.random(), rng.random() < INNER_RATE)
        donor = builder.intern(self.trees(context, rng))
        return [context.admit(replace(builder, parent, path, donor), parents[0])]
