"""Where a search stood between two steps. Going on from there repeats an unbroken search."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import sympy

from symgp.algebra.packing import reduce_verbatim
from symgp.engine.budget import Budget
from symgp.semantics.derivation import Trail
from symgp.taylor.reformulation import Change


@dataclass(frozen=True)
class LoopPlace:
    """The loop's place is a generation's number and genomes, and the genomes of the front."""

    generation: int
    population: tuple[Any, ...]
    front: tuple[Any, ...]

    __reduce__ = reduce_verbatim


@dataclass(frozen=True)
class PlannedJob:
    """A planned job is the episode with this number, or with `is_attempt` the attempt before it.

    The other fields are the search as it stood then: the `best` formula, the `finalists`, the
    number of `reductions`, the work at the last real gain, and the best formula's `trail`.
    """

    best: sympy.Expr
    finalists: tuple[sympy.Expr, ...]
    reductions: int
    found_after: float
    episode: int
    is_attempt: bool = False
    seed: int = 0
    trail: Trail = ()

    __reduce__ = reduce_verbatim


@dataclass(frozen=True)
class AutoPlace:
    """The default search's place is before one of its stages, which are numbered.

    `missed` holds the origins of the rows that each earlier attempt added to the sample, and
    `reduced` the changes of variables that lead to each smaller problem. `finalists` starts with
    the best formula.
    `found_after` is the work at its last real gain, and `knows_standing` says that the best
    formula's residuals had been examined. `suspects` holds, for each time that the stages began
    again, the origins of the rows that they then left out. `pool` holds the possible rivals, and
    `planned` the jobs whose turn is yet to come. `trails` has one for each of the finalists, and
    then of the pool. These names are part of the saved format.
    """

    stage: int
    episodes: int
    missed: tuple[tuple[int, ...], ...]
    reduced: tuple[tuple[Change, ...], ...]
    finalists: tuple[sympy.Expr, ...]
    found_after: float
    knows_standing: bool
    suspects: tuple[tuple[int, ...], ...] = ()
    pool: tuple[sympy.Expr, ...] = ()
    planned: tuple[PlannedJob, ...] = ()
    trails: tuple[Trail, ...] = ()

    __reduce__ = reduce_verbatim


Place = LoopPlace | AutoPlace


@dataclass(frozen=True)
class State:
    """A state is a place, the counts that were `spent` there, and NumPy's `generator` state."""

    spent: Budget
    generator: dict[str, Any]
    place: Place
