"""Geometric semantic operators: GSGP (Moraglio, Krawiec and Johnson 2012), and DGX (Hara,
Ueno and Takahama 2012).

A child is a weighted sum of its parents with like terms collected, so its size grows with the
number of distinct terms among its ancestors and not exponentially. Parents and children are
expressions, or all `WeightedSum`s of one basis.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from symgp.algebra.meter import Event
from symgp.operators.context import Context
from symgp.operators.parameters import require_number
from symgp.semantics.weighted_sums import WeightedSum

# Far along a line through two close points there is only their rounding, so a share is bounded.
_FARTHEST = 1e3
# Outputs whose squared distance is under this share of their squared length differ by rounding.
_SAME = 1e-28


def geometric_crossover(
    parents: Sequence[Any], context: Context, rng: np.random.Generator
) -> list[Any]:
    """The child is r*p1 + (1 - r)*p2, for a random r in [0, 1]."""
    share = rng.random()
    if _outputs(parents[0], context) is None or _outputs(parents[1], context) is None:
        return [parents[0]]
    return [_combined([(share, parents[0]), (1 - share, parents[1])], 0.0, context)]


def deterministic_crossover(
    parents: Sequence[Any], context: Context, rng: np.random.Generator
) -> list[Any]:
    """DGX gives the point on the parents' line that is nearest the target, between them or not."""
    first, second = _outputs(parents[0], context), _outputs(parents[1], context)
    if first is None or second is None:
        return [parents[1] if first is None else parents[0]]
    share = nearest_share(first, second, context)
    parts = [(share, parents[0]), (1 - share, parents[1])]
    # The better parent goes first, to stand in for a child that is past the limits.
    return [_combined(parts if share >= 0.5 else parts[::-1], 0.0, context)]


@np.errstate(all="ignore")
def nearest_share(first: np.ndarray, second: np.ndarray, context: Context) -> float:
    """The r that brings r*first + (1 - r)*second nearest the target; 1 if the two are the same."""
    direction = first - second
    weighted = direction * context.data.weights
    length = weighted.dot(direction)
    share = float(weighted.dot(context.data.target - second) / length)
    if not (length > _SAME * first.dot(first) and math.isfinite(share)):
        return 1.0
    return max(-_FARTHEST, min(_FARTHEST, share))


@dataclass(frozen=True)
class GeometricMutation:
    """This mutation gives p + s*(R1 - R2), for random library trees scaled to run from 0 to 1.

    s is drawn evenly from 0 to `step` times the target's standard deviation. The trees come from
    a fixed pool, so that their terms recur and are collected too.
    """

    step: float = 1.0

    def __post_init__(self) -> None:
        require_number("step", self.step, 0, 1e6)

    def __call__(
        self, parents: Sequence[Any], context: Context, rng: np.random.Generator
    ) -> list[Any]:
        trees = context.sample.library.safe
        draws = rng.random(3).tolist()
        if not len(trees) or _outputs(parents[0], context) is None:
            return [parents[0]]
        step = self.step * context.data.spread * draws[2]
        parts, offset = [(1.0, parents[0])], 0.0
        for sign, draw in ((1, draws[0]), (-1, draws[1])):
            index = int(draw * len(trees))
            tree: Any = trees.expression(index).expr
            if isinstance(parents[0], WeightedSum):
                tree = parents[0].basis.sum_of(tree)
            if _outputs(tree, context) is None:
                return [parents[0]]
            weight = sign * step / float(trees.scales[index])
            parts.append((weight, tree))
            offset -= weight * float(trees.offsets[index])
        return [_combined(parts, offset, context)]


def is_geometric(operator: Any) -> bool:
    """Whether it is one of the operators here."""
    crossovers = (geometric_crossover, deterministic_crossover)
    return operator in crossovers or isinstance(operator, GeometricMutation)


def _outputs(parent: Any, context: Context) -> np.ndarray | None:
    if isinstance(parent, WeightedSum):
        return parent.outputs
    return context.outputs(context.builder.intern(parent))


def _combined(parts: list[tuple[float, Any]], offset: float, context: Context) -> Any:
    """The offset plus multiples of the parts, or the first part if that is past the limits."""
    share, first = parts[0]
    if share == 1 and len(parts) == 2:
        return first
    if isinstance(first, WeightedSum):
        return first.basis.combine(parts, offset) or first
    builder = context.builder
    terms = [builder.scale(factor, builder.intern(part)) for factor, part in parts]
    child = builder.add([builder.number(offset), *terms])
    context.meter.count(Event.GEOMETRIC_SUM, len(child.args), len(child.args) * len(context.data))
    return context.admit(child, first)
