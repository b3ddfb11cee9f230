"""Subtree crossover (Koza 1992)."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import sympy

from symgp.algebra.sites import pick_site, replace
from symgp.operators.context import Context

# Without this bias, most cuts would only swap leaves.
INNER_RATE = 0.9


def subtree_crossover(
    parents: Sequence[sympy.Expr], context: Context, rng: np.random.Generator
) -> list[sympy.Expr]:
    """Swap a random subtree of each parent, giving two children."""
    builder = context.builder
    first, second = builder.intern(parents[0]), builder.intern(parents[1])
    draws = rng.random(4).tolist()
    first_path, first_part = pick_site(first, draws[0], draws[1] < INNER_RATE)
    second_path, second_part = pick_site(second, draws[2], draws[3] < INNER_RATE)
    return [
        context.admit(replace(builder, first, first_path, second_part), parents[0]),
        context.admit(replace(builder, second, second_path, first_part), parents[1]),
    ]
