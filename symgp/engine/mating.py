"""The usual way to breed: draw an operator by its rate, select its parents, and apply it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy

from symgp.engine.loop import Population
from symgp.operators.context import Context
from symgp.operators.selection import Selection, SemanticSelection
from symgp.semantics.individual import Individual

Selections = tuple[Selection | SemanticSelection, ...]


@dataclass(frozen=True)
class Variation:
    """A variation is an operator, its share of all matings, and a selection for each parent."""

    operator: Callable[[Sequence[Any], Any, np.random.Generator], list[Any]]
    rate: float
    selections: Selections


def mate(
    variations: Sequence[Variation],
    matings: int,
    population: Population,
    context: Context | None,
    rng: np.random.Generator,
) -> Iterator[Any]:
    """Yield the children of so many matings. There is no context where there are no rows."""
    thresholds = np.cumsum([variation.rate for variation in variations])
    schedule = np.searchsorted(thresholds, rng.random(matings) * thresholds[-1], "right")
    uses = np.bincount(schedule, minlength=len(thresholds)).tolist()
    couples = [
        iter(choose_parents(variation.selections, times, population, context, rng))
        for variation, times in zip(variations, uses, strict=True)
    ]
    for choice in schedule.tolist():
        parents = next(couples[choice])
        children = variations[choice].operator(parents, context, rng)
        if isinstance(children, sympy.Basic):
            raise TypeError("an operator must return a list of children, such as [child]")
        # A barren mating copies a parent, so that it too uses up an evaluation budget.
        yield from children or parents[:1]


def choose_parents(
    selections: Selections,
    times: int,
    population: Population,
    context: Context | None,
    rng: np.random.Generator,
) -> list[tuple[Any, ...]]:
    """The parents' genomes for so many matings, one from each selection."""
    if not times or not selections:
        return [()] * times
    sides: list[list[Individual]] = []
    for select in selections:
        if isinstance(select, SemanticSelection):
            assert context is not None
            sides.append(select(population, times, rng, context, sides[0] if sides else ()))
        else:
            sides.append(select(population, times, rng))
    return list(zip(*([parent.genome for parent in side] for side in sides), strict=True))
