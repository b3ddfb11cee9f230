"""The features that a formula should have, and which of them the rules prove for a given one."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import sympy

from symgp.algebra.intervals import Box, Encloser, Enclosure
from symgp.algebra.monotonicity import Known, direction_of
from symgp.algebra.parity import parity_of
from symgp.semantics.surroundings import bounding_box
from symgp.taylor.features import Features

DIRECTIONS = {"increasing": 1, "decreasing": -1}

# The memory of proofs is cleared at this many, to bound its size.
_MOST_REMEMBERED = 20_000


class Trait(NamedTuple):
    """A trait is "odd", "even", "increasing" or "decreasing" in a variable, or else "bounds"."""

    name: str
    symbol: sympy.Symbol | None = None


class Shape:
    """A shape is the traits that a formula should have over a box.

    A formula has the trait "bounds" if its enclosure covers the range `reached`.

    >>> x = sympy.Symbol("x")
    >>> shape = Shape({x: (-1, 1)}, (-2, 2), {x: "odd"}, {x: "increasing"})
    >>> [trait.name for trait in shape.traits_of(sympy.sin(x))]
    ['odd', 'increasing']
    """

    def __init__(
        self,
        box: Box,
        reached: tuple[float, float] | None,
        parity: Mapping[sympy.Symbol, str],
        monotonicity: Mapping[sympy.Symbol, str],
        intervals: str = "mpmath",
    ) -> None:
        self.box, self.reached, self.intervals = box, reached, intervals
        # The cheapest to check come first.
        self.traits = (
            *(Trait(name, s) for s, name in parity.items() if name in ("odd", "even")),
            *(Trait(name, s) for s, name in monotonicity.items() if name in DIRECTIONS),
            *([Trait("bounds")] if reached else []),
        )
        self._forget()

    @classmethod
    def of(cls, features: Features, intervals: str = "mpmath") -> Shape:
        """The shape that some data shows in its relevant columns."""
        symbols = features.data.symbols
        parity, monotonicity = (
            {symbols[axis]: assessments[axis].value for axis in features.relevant}
            for assessments in (features.parity, features.monotonicity)
        )
        return cls(bounding_box(features.data), features.reached, parity, monotonicity, intervals)

    def _forget(self) -> None:
        self._encloser = Encloser(self.box, self.intervals)
        self._directions: Known = {}
        self._known: dict[tuple[sympy.Expr, Trait], bool] = {}

    def is_covered_by(self, values: Enclosure) -> bool:
        """Whether a formula with these values could reach all that the target does."""
        if not self.reached:
            return True
        return values.low <= self.reached[0] and self.reached[1] <= values.high

    def has(self, expr: sympy.Expr, trait: Trait) -> bool:
        """Whether the rules prove that a formula has a trait."""
        found = self._known.get((expr, trait))
        if found is None:
            if len(self._known) >= _MOST_REMEMBERED:
                self._forget()
            if trait.name == "bounds":
                found = self.is_covered_by(self._encloser.of(expr))
            elif trait.name in DIRECTIONS:
                # A part that ignores the variable does not stand in the way of either direction.
                direction = direction_of(expr, trait.symbol, self._encloser, self._directions)
                found = direction in (0, DIRECTIONS[trait.name])
            else:
                found = parity_of(expr, trait.symbol) == trait.name
            self._known[expr, trait] = found
        return found

    def traits_of(self, expr: sympy.Expr, among: Iterable[Trait] | None = None) -> list[Trait]:
        return [t for t in (self.traits if among is None else among) if self.has(expr, t)]
