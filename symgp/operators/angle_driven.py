"""Angle-driven selection, crossover and mutation (Chen, Xue and Zhang 2019)."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import sympy

from symgp.algebra.interning import Interned
from symgp.algebra.meter import Event
from symgp.algebra.sites import replace
from symgp.operators.context import Context
from symgp.operators.geometric import nearest_share
from symgp.operators.parameters import require_number
from symgp.operators.random_site import random_site
from symgp.operators.selection import SemanticSelection, Tournament, valid_outputs
from symgp.operators.subtree_crossover import subtree_crossover
from symgp.semantics.desired import desired_outputs
from symgp.semantics.individual import Individual


@dataclass(frozen=True)
class AngleSelection(SemanticSelection):
    """This selection holds tournaments of `size`, and chooses mates that err in other directions.

    A mate is the one of `candidates` winners whose residual is at the widest angle to that of its
    partner.
    """

    size: int = 7
    candidates: int = 10

    def __post_init__(self) -> None:
        require_number("size", self.size, 1, 1e4, whole=True)
        require_number("candidates", self.candidates, 1, 1e3, whole=True)

    @np.errstate(all="ignore")
    def __call__(
        self,
        population: Sequence[Individual],
        count: int,
        rng: np.random.Generator,
        context: Context,
        partners: Sequence[Individual] = (),
    ) -> list[Individual]:
        tournament, data = Tournament(self.size), context.sample.data
        valid, outputs = valid_outputs(population if partners else [], context)
        if not valid:
            return tournament(population, count, rng)
        directions = (data.target - outputs) * np.sqrt(data.weights)
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        places = {member: place for place, member in enumerate(valid)}
        own = directions[[places.get(partner, 0) for partner in partners]]
        rivals = tournament.winners(valid, self.candidates * count, rng).reshape(-1, count)
        cosines = np.array([np.einsum("ij,ij->i", own, directions[row]) for row in rivals])
        widest = np.nan_to_num(cosines, nan=1.0).argmin(axis=0)
        context.meter.count(Event.ANGLE_SELECTION, values=rivals.size * len(data))
        return [valid[i] for i in rivals[widest, np.arange(count)].tolist()]


def perpendicular_crossover(
    parents: Sequence[sympy.Expr], context: Context, rng: np.random.Generator
) -> list[sympy.Expr]:
    """Aim the first parent at the target's projection on the line through both."""
    sample, root = context.sample, context.builder.intern(parents[0])
    first, second = sample.outputs(root), sample.outputs(context.builder.intern(parents[1]))
    if first is None or second is None:
        return subtree_crossover(parents, context, rng)[:1]
    return [_aimed(root, second, first, nearest_share(first, second, sample), sample, rng)]


def random_segment_mutation(
    parents: Sequence[sympy.Expr], context: Context, rng: np.random.Generator
) -> list[sympy.Expr]:
    """Aim the parent at a random point between its outputs and the target."""
    sample, root = context.sample, context.builder.intern(parents[0])
    if (outputs := sample.outputs(root)) is None:
        return [parents[0]]
    return [_aimed(root, outputs, sample.data.target, rng.random(), sample, rng)]


@np.errstate(all="ignore")
def _aimed(
    root: Interned,
    start: np.ndarray,
    end: np.ndarray,
    share: float,
    sample: Context,
    rng: np.random.Generator,
) -> sympy.Expr:
    """At a random site put a + b*L, for the tree L at the least angle to what is desired there."""
    path, node = random_site(root, sample, rng)
    desired = desired_outputs(root, path, start + share * (end - start), sample.values)
    donor = sample.library.best_line(desired.nearest_to(sample.values.of(node)))
    sample.meter.count(Event.BACKPROPAGATION, len(path))
    if donor is None:
        return root.expr
    return sample.admit(replace(sample.builder, root, path, donor), root.expr)
