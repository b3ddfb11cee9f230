"""Subtree crossover (Koza 1992)."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import sympy

from symgp.algebra.interning import Interned
from symgp.algebra.programs.grammar import Grammar
from symgp.algebra.sites import Path, pick_site, replace
from symgp.operators.context import Context

# The share of cuts that are at an operation. Without this bias, most cuts would only swap leaves.
INNER_RATE = 0.9

Cut = tuple[Path, Interned]


def random_cuts(first: Interned, second: Interned, rng: np.random.Generator) -> tuple[Cut, Cut]:
    draws = rng.random(4).tolist()
    return (
        pick_site(first, draws[0], draws[1] < INNER_RATE),
        pick_site(second, draws[2], draws[3] < INNER_RATE),
    )


def swapped(
    first: Interned, second: Interned, cuts: tuple[Cut, Cut], rules: Context | Grammar
) -> list[sympy.Expr]:
    """Each parent with the other's part at its cut, or unchanged if the rules refuse that."""
    (first_path, first_part), (second_path, second_part) = cuts
    return [
        rules.admit(replace(rules.builder, first, first_path, second_part), first.expr),
        rules.admit(replace(rules.builder, second, second_path, first_part), second.expr),
    ]


def subtree_crossover(
    parents: Sequence[sympy.Expr], context: Context, rng: np.random.Generator
) -> list[sympy.Expr]:
    """Swap a random subtree of each parent, giving two children."""
    first, second = context.builder.intern(parents[0]), context.builder.intern(parents[1])
    return swapped(first, second, random_cuts(first, second, rng), context)
