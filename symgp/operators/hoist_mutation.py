"""Hoist mutation (Kinnear 1993)."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import sympy

from symgp.algebra.sites import pick_site, replace
from symgp.operators.context import Context
from symgp.operators.random_site import random_site


def hoist_mutation(
    parents: Sequence[sympy.Expr], context: Context, rng: np.random.Generator
) -> list[sympy.Expr]:
    """Put one of a random subtree's own parts in its place. The child is never larger."""
    parent = context.builder.intern(parents[0])
    path, subtree = pick_site(parent, rng.random(), inner=True)
    if not subtree.args:
        return [parents[0]]
    has_fixed_exponent = subtree.head is sympy.Pow and subtree.args[1].value is not None
    parts = subtree.args[:1] if has_fixed_exponent else subtree.args
    _, part = random_site(parts[int(rng.random() * len(parts))], context, rng)
    child = replace(context.builder, parent, path, part)
    # A coefficient that comes to stand before a sum is multiplied out, which can add nodes.
    return [context.admit(child, parents[0]) if child.size < parent.size else parents[0]]
