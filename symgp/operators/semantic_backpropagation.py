"""AGX and RDO (Krawiec and Pawlak 2013; Pawlak, Wieloch and Krawiec 2015)."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import sympy

from symgp.algebra.interning import Interned
from symgp.algebra.meter import Event
from symgp.algebra.sites import replace
from symgp.operators.context import Context
from symgp.operators.random_site import random_site
from symgp.operators.subtree_crossover import subtree_crossover
from symgp.semantics.desired import desired_outputs


def random_desired_operator(
    parents: Sequence[sympy.Expr], context: Context, rng: np.random.Generator
) -> list[sympy.Expr]:
    """RDO: at a random site, put the tree or constant nearest to what the target desires there."""
    parent, sample = context.builder.intern(parents[0]), context.sample
    if sample.outputs(parent) is None:
        return [parents[0]]
    return [_aimed(parent, sample.data.target, sample, rng)]


def approximately_geometric_crossover(
    parents: Sequence[sympy.Expr], context: Context, rng: np.random.Generator
) -> list[sympy.Expr]:
    """AGX: change each parent as RDO does, but aim at the midpoint of the parents' outputs."""
    sample = context.sample
    roots = context.builder.intern(parents[0]), context.builder.intern(parents[1])
    first, second = sample.outputs(roots[0]), sample.outputs(roots[1])
    if first is None or second is None:
        return subtree_crossover(parents, context, rng)
    midpoint = first / 2 + second / 2
    return [_aimed(root, midpoint, sample, rng) for root in roots]


@np.errstate(all="ignore")
def _aimed(
    root: Interned, aim: np.ndarray, sample: Context, rng: np.random.Generator
) -> sympy.Expr:
    """At a random site, put the library's nearest to what would give the whole these outputs."""
    path, _ = random_site(root, sample, rng)
    donor = sample.library.nearest(desired_outputs(root, path, aim, sample.values))
    sample.meter.count(Event.BACKPROPAGATION, len(path))
    if donor is None:
        return root.expr
    return sample.admit(replace(sample.builder, root, path, donor), root.expr)
