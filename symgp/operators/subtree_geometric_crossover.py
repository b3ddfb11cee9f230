"""Subtree semantic geometric crossover, SSGX (Nguyen, Pham, Nguyen and McDermott 2016)."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from operator import attrgetter

import numpy as np
import sympy

from symgp.algebra import interning
from symgp.algebra.interning import Interned
from symgp.algebra.meter import Event
from symgp.operators.context import Context
from symgp.operators.initialisation import RandomTrees
from symgp.operators.parameters import require_number
from symgp.operators.subtree_crossover import subtree_crossover

_SWITCHES = RandomTrees("grow", (2, 2))
_TRIES = 10
_size = attrgetter("size")


@dataclass(frozen=True)
class SubtreeGeometricCrossover:
    """With probability `rate`, this crossover blends the subtrees most like their parents.

    In each parent, of `samples` proper subtrees within `sizes`, S is the nearest to the parent's
    outputs by absolute difference; a parent that has none stands for itself. The children are
    R*S1 + (1 - R)*S2 and its mirror image. R is the logistic function of a random tree of depth 2
    that is defined on the rows, or a random number where the primitives cannot spell that. Other
    matings are standard.
    """

    rate: float = 0.3
    samples: int = 20
    sizes: tuple[int, int] = (2, 80)

    def __post_init__(self) -> None:
        require_number("rate", self.rate, 0, 1)
        require_number("samples", self.samples, 1, 1e4, whole=True)
        require_number("the smaller of sizes", self.sizes[0], 1, self.sizes[1], whole=True)

    def __call__(
        self, parents: Sequence[sympy.Expr], context: Context, rng: np.random.Generator
    ) -> list[sympy.Expr]:
        builder, sample = context.builder, context.sample
        roots = builder.intern(parents[0]), builder.intern(parents[1])
        if rng.random() >= self.rate or any(context.outputs(root) is None for root in roots):
            return subtree_crossover(parents, context, rng)
        first, second = (self._most_alike(root, sample, rng) for root in roots)
        share = _random_share(context, rng)
        rest = builder.add([builder.one, builder.scale(-1, share)])
        context.meter.count(Event.SUBTREE_GEOMETRIC_CROSSOVER)
        return [
            context.admit(builder.add([builder.mul([a, first]), builder.mul([b, second])]), parent)
            for a, b, parent in ((share, rest, parents[0]), (rest, share, parents[1]))
        ]

    @np.errstate(all="ignore")
    def _most_alike(self, root: Interned, sample: Context, rng: np.random.Generator) -> Interned:
        nodes, outputs = sample.subtrees.of(root)
        start = bisect_left(nodes, self.sizes[0], key=_size)
        stop = min(bisect_right(nodes, self.sizes[1], key=_size), len(nodes) - 1)
        if start >= stop:
            return root
        drawn = start + (rng.random(self.samples) * (stop - start)).astype(int)
        return nodes[drawn[(np.abs(outputs[drawn] - outputs[-1]) @ sample.data.weights).argmin()]]


def _random_share(context: Context, rng: np.random.Generator) -> Interned:
    """The weight R of a blend, which lies between 0 and 1 on every row."""
    builder = context.builder
    if context.language.offers(interning.RECIPROCAL | builder.bit(sympy.exp)):
        for _ in range(_TRIES):
            tree = builder.intern(_SWITCHES(context, rng))
            decay = builder.apply(sympy.exp, builder.scale(-1, tree))
            if context.outputs(tree) is not None and context.outputs(decay) is not None:
                return builder.raised(builder.add([builder.one, decay]), -1)
    return builder.number(rng.random())
