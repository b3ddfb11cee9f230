"""A site drawn evenly from those that can take any subtree."""

from __future__ import annotations

import numpy as np
import sympy

from symgp.algebra import interning
from symgp.algebra.interning import Interned
from symgp.algebra.sites import Path, pick_site
from symgp.operators.context import Context


def random_site(
    root: Interned, context: Context, rng: np.random.Generator
) -> tuple[Path, Interned]:
    """The path to a random site, and the subtree there.

    Where only fixed exponents are allowed, as in x**2 or 1/x, an exponent stands for its power.
    """
    path, node = pick_site(root, rng.random(), rng.random() * root.size < root.inner)
    if node.value is not None and path[-1:] == (1,):
        above = root
        for index in path[:-1]:
            above = above.args[index]
        if above.head is sympy.Pow and not context.language.offers(interning.GENERAL_POWER):
            return path[:-1], above
    return path, node
