"""Context-aware crossover (Majeed and Ryan 2006)."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import sympy

from symgp.algebra.meter import Event
from symgp.algebra.sites import pick_site, replace, walk
from symgp.operators.context import Context
from symgp.operators.subtree_crossover import INNER_RATE


def context_aware_crossover(
    parents: Sequence[sympy.Expr], context: Context, rng: np.random.Generator
) -> list[sympy.Expr]:
    """Try one random subtree of the mate at every legal site, and keep the best child.

    The root is a site only if it is the one site. Every legal child counts as an evaluation.
    """
    builder = context.builder
    recipient, mate = builder.intern(parents[0]), builder.intern(parents[1])
    _, donor = pick_site(mate, rng.random(), rng.random() < INNER_RATE)
    paths = [path for path, _ in walk(recipient) if path] or [()]
    children = [replace(builder, recipient, path, donor) for path in paths]
    legal = list(filter(context.language.allows, children))
    context.meter.count(Event.ILLEGAL_CHILDREN, recipient.size * (len(children) - len(legal)))
    if not legal:
        return [parents[0]]
    context.count_trials(len(legal) - 1, recipient.size)
    return [min(legal, key=context.trial_error).expr]
