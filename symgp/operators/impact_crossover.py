"""Impact-aware crossover (Majeed, Wali and Beg 2021)."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import sympy

from symgp.algebra.interning import Interned
from symgp.algebra.meter import Event
from symgp.algebra.sites import Path, pick_site, replace, walk
from symgp.operators.context import Context
from symgp.operators.site_impacts import Measure


@dataclass(frozen=True)
class ImpactCrossover:
    """This crossover cuts a poor parent at a high-impact site and a good one at a low-impact site.

    The donor is a random subtree of the second parent. The paper leaves three things open. Here a
    parent is poor if its root mean squared error is above `threshold` times the target's standard
    deviation; high and low are the two halves of the ranking, with ties in random order; and the
    root is cut only if it is the one site. `measure` is the paper's magnitude of the mean, or the
    mean magnitude, in which rows of opposite sign do not cancel. A threshold of 0 always cuts high.
    """

    threshold: float = 0.1
    measure: Measure = "mean"

    def __post_init__(self) -> None:
        if self.measure not in ("mean", "magnitude"):
            raise ValueError(f"measure must be 'mean' or 'magnitude', not {self.measure!r}")
        if not self.threshold >= 0:
            raise ValueError(f"threshold must not be negative, but is {self.threshold!r}")

    def __call__(
        self, parents: Sequence[sympy.Expr], context: Context, rng: np.random.Generator
    ) -> list[sympy.Expr]:
        builder = context.builder
        recipient, mate = builder.intern(parents[0]), builder.intern(parents[1])
        ranked = self.ranked_sites(recipient, context, rng)
        is_poor = not self.threshold or math.sqrt(context.error(recipient)) > self.threshold
        half = (len(ranked) + 1) // 2
        rank = int(rng.random() * half)
        path = ranked[-1 - rank] if is_poor else ranked[rank]
        _, donor = pick_site(mate, rng.random(), rng.random() * mate.size < mate.inner)
        return [context.admit(replace(builder, recipient, path, donor), parents[0])]

    def ranked_sites(
        self, root: Interned, context: Context, rng: np.random.Generator
    ) -> list[Path]:
        """Paths from the lowest impact to the highest, less those whose impact does not exist."""
        if context.error(root) == math.inf:  # An invalid parent has no impacts: all sites tie.
            paths = [path for path, _ in walk(root) if path]
            return [paths[i] for i in rng.permutation(len(paths))] or [()]
        paths, impacts = context.impacts.of(root, self.measure)
        context.meter.count(Event.IMPACT_RANKING, root.size, root.size * len(context.data))
        order = np.lexsort((rng.random(len(paths)), impacts))
        return [paths[i] for i in order.tolist()] or [()]
