"""The record of how a formula was found. It is written as that happens, and holds no rows."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

import sympy

from symgp.algebra.packing import reduce_verbatim


class Hint(Enum):
    """A hint is what led to other variables. The values are part of the saved format."""

    ABSOLUTE_ZERO = "absolute zero"
    UNITS = "units"
    SYMMETRIES = "symmetries"


class Proposer(Enum):
    """A proposer is a way of coming to a formula. The values are part of the saved format."""

    GUESS = "guess"
    CONSTANT = "constant"
    LINEAR_ALGEBRA = "linear algebra"
    EXACT_LINEAR_ALGEBRA = "exact linear algebra"
    SHAPE = "shape"
    JOINED_SHAPE = "joined shape"
    SHAPE_IN_PLACE = "shape in place"
    WIDE_SUM = "wide sum"
    WAVE = "wave"
    PARTS = "parts"
    REVISION = "revision"
    FRESH_EPISODE = "fresh episode"
    SEEDED_EPISODE = "seeded episode"
    TAYLOR_POLYNOMIAL = "taylor polynomial"
    TAYLOR_PARTS = "taylor parts"
    TAYLOR_WHOLE = "taylor whole"


@dataclass(frozen=True)
class Route:
    """A route leads from the user's problem to the form of it that was solved.

    By the `hints`, the target is `template` of a function of the `variables`. That function may
    be `outer` of another. In both, a dummy symbol stands for the function. With `is_centred`,
    variables were measured from their middles, which are not kept since they tell of the rows.
    """

    hints: tuple[Hint, ...] = ()
    variables: tuple[sympy.Expr, ...] = ()
    template: sympy.Expr | None = None
    outer: sympy.Expr | None = None
    is_centred: bool = False

    __reduce__ = reduce_verbatim


@dataclass(frozen=True)
class Advance:
    """An advance is one proposal on the way to a formula, after so many `evaluations`.

    `number` is that of the episode or generation, from 1. `outline` has a call of an unknown
    function for each part that was sought on its own.
    """

    proposer: Proposer
    route: Route = Route()
    number: int = 0
    outline: sympy.Expr | None = None
    evaluations: int = 0

    __reduce__ = reduce_verbatim


Trail = tuple[Advance, ...]
"""The advances that led to a formula, each from the one before. It is empty if none is known."""


@dataclass(frozen=True)
class Derivation:
    """A derivation is the chosen formula's `trail`, and what that led to if it has another form."""

    trail: Trail
    as_found: sympy.Expr | None = None

    __reduce__ = reduce_verbatim


class Lead(NamedTuple):
    """A lead is a formula that is yet to be refitted and judged, with its trail."""

    formula: sympy.Expr
    trail: Trail


def leads(formulas: Iterable[sympy.Expr], *trail: Advance) -> Iterator[Lead]:
    """The formulas, all with one trail."""
    return (Lead(formula, trail) for formula in formulas)


def unknown_part(number: int, arguments: Sequence[sympy.Expr]) -> sympy.Expr:
    """The call that stands for a part in an outline."""
    return sympy.Function(f"f{number}")(*arguments)
