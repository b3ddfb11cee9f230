"""Individuals that start out with the target's features (He, Lu, Yang, Luo and Wang 2022)."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import takewhile

import numpy as np
import sympy

from symgp.algebra.interning import Interned
from symgp.algebra.language import Language
from symgp.algebra.meter import Event
from symgp.algebra.primitives import Primitive
from symgp.operators.context import Context
from symgp.operators.initialisation import RandomTrees
from symgp.taylor.shape import Shape
from symgp.taylor.subspaces import Child, Prefix

_CONSTANT_RANGE = (-4.0, 4.0)
_TREES = RandomTrees("grow", (0, 2), constant_range=_CONSTANT_RANGE)
# The depth of a tree that fills a gap is drawn from these: a small one is likelier to keep a trait.
_DEPTHS = (0, 0, 0, 1, 1, 2)


@dataclass(frozen=True, eq=False)
class SubSpaceInitialisation:
    """This initialisation fills random sub-spaces until a formula has every trait of the target.

    After `tries` attempts it keeps the one that had the most traits before the first that it
    lacked. It is also an operator that takes no parents.
    """

    shape: Shape
    prefixes: Sequence[Prefix]
    tries: int = 6

    def __call__(
        self, parents: Sequence[sympy.Expr], context: Context, rng: np.random.Generator
    ) -> list[sympy.Expr]:
        language = context.language
        best, most = None, -1
        for _ in range(self.tries if self.prefixes else 0):
            prefix = self.prefixes[int(rng.random() * len(self.prefixes))]
            tree = language.builder.call(
                prefix.root, [_fill(c, language, rng) for c in prefix.children]
            )
            context.meter.count(Event.SUBSPACE_TREE, tree.size)
            if tree.value is None and language.allows(tree) and context.error(tree) < math.inf:
                count = len(list(takewhile(partial(self.shape.has, tree.expr), self.shape.traits)))
                if count > most:
                    best, most = tree.expr, count
                if most == len(self.shape.traits):
                    break
        return [_TREES(context, rng) if best is None else best]


def _fill(child: Child, language: Language, rng: np.random.Generator) -> Interned:
    """A random expression of the kind that a sub-space asks for below its root."""
    builder = language.builder

    def small_tree() -> Interned:
        return _TREES.draw(language, _DEPTHS[int(rng.random() * len(_DEPTHS))], False, rng)

    if isinstance(child, Primitive):
        return builder.call(child, [small_tree() for _ in range(child.arity)])
    if isinstance(child, sympy.Symbol):
        return builder.intern(child)
    if child == "variable":
        return language.variables[rng.integers(len(language.symbols))]
    return builder.number(rng.uniform(*_CONSTANT_RANGE)) if child == "constant" else small_tree()
