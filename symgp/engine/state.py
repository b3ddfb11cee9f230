"""Where a search stood between two steps. Going on from there repeats an unbroken search."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import sympy

from symgp.algebra.packing import reduce_verbatim
from symgp.engine.budget import Budget
from symgp.semantics.dataset import Dataset
from symgp.taylor.reformulation import Change


@dataclass(frozen=True)
class LoopPlace:
    """The genomes of a generation, and of the front."""

    generation: int
    population: tuple[Any, ...]
    front: tuple[Any, ...]

    __reduce__ = reduce_verbatim


@dataclass(frozen=True)
class AutoPlace:
    """The default search before one of its stages.

    `missed` holds the rows that earlier attempts added to the sample, and `reduced` the changes of
    variables that lead to each smaller problem. `finalists` starts with the best.
    """

    stage: int
    episodes: int
    missed: tuple[Dataset, ...]
    reduced: tuple[tuple[Change, ...], ...]
    finalists: tuple[sympy.Expr, ...]
    found_after: float
    knows_standing: bool

    __reduce__ = reduce_verbatim


@dataclass(frozen=True)
class State:
    """Of `spent`, only the counts matter. `generator` is NumPy's state of the random generator."""

    spent: Budget
    generator: dict[str, Any]
    place: LoopPlace | AutoPlace
