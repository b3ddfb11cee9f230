"""Crossover by the partial derivative of the error, GPPDE (Graff, Graff-Guerrero and
Cerda-Jacobo 2014)."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import sympy

from symgp.algebra.meter import Event
from symgp.algebra.sites import replace
from symgp.operators.context import Context
from symgp.operators.random_site import random_site
from symgp.operators.subtree_crossover import subtree_crossover
from symgp.semantics.spine import impact_at


@np.errstate(all="ignore")
def derivative_crossover(
    parents: Sequence[sympy.Expr], context: Context, rng: np.random.Generator
) -> list[sympy.Expr]:
    """At a random site with output u, put the mate's subtree w that most often points downhill.

    That is where w - u opposes the sign of the error's derivative in u. Ties go to the smaller.
    """
    builder, sample = context.builder, context.sample
    root, mate = builder.intern(parents[0]), builder.intern(parents[1])
    outputs = sample.outputs(root)
    if outputs is None or sample.outputs(mate) is None:
        return subtree_crossover(parents, context, rng)[:1]
    path, node = random_site(root, context, rng)
    uphill = np.sign((outputs - sample.data.target) * impact_at(root, path, sample.values))
    donors, theirs = sample.subtrees.of(mate)
    votes = ((theirs - sample.values.of(node)) * uphill < 0) @ sample.data.weights
    context.meter.count(Event.DERIVATIVE_CROSSOVER, values=theirs.size)
    return [context.admit(replace(builder, root, path, donors[votes.argmax()]), parents[0])]
