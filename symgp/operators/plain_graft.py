"""The impact-guided graft for tree GP, where no constant is fitted afterwards."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import sympy

from symgp.algebra.meter import Event
from symgp.algebra.sites import replace
from symgp.operators.context import Context
from symgp.operators.random_site import random_site
from symgp.semantics.spine import impact_at

_MOVES = ("add", "multiply", "replace")


@np.errstate(all="ignore")
def plain_graft(
    parents: Sequence[sympy.Expr], context: Context, rng: np.random.Generator
) -> list[sympy.Expr]:
    """At a random site, add, multiply by or put in the a + b*L that best explains the residual.

    A small change d in the site's output changes the formula's by about impact*d, so each of the
    three moves is a weighted least-squares line, found for every library tree L at once. It has
    the library of RDO and the angle-driven operators, and needs no inverses.
    """
    builder, sample = context.builder, context.sample
    root = builder.intern(parents[0])
    if (outputs := sample.outputs(root)) is None:
        return [parents[0]]
    path, node = random_site(root, context, rng)
    impact, present = impact_at(root, path, sample.values), sample.values.of(node)
    change = (sample.data.target - outputs) / impact
    move = _MOVES[int(len(_MOVES) * rng.random())]
    if move == "add":
        aim, leverage = change, impact
    elif move == "multiply":
        aim, leverage = 1 + change / present, impact * present
    else:
        aim, leverage = present + change, impact
    line = sample.library.best_line(aim, leverage * leverage)
    context.meter.count(Event.PLAIN_GRAFT)
    if line is None:
        return [parents[0]]
    if move == "replace":
        donor = line
    else:
        donor = builder.build(sympy.Add if move == "add" else sympy.Mul, [node, line])
    return [context.admit(replace(builder, root, path, donor), parents[0])]
