"""A unit of measurement, as a product of powers of named units."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

# Sizes that agree this closely are one size, reached by different products.
_SAME_SIZE = 1e-9


@dataclass(frozen=True)
class NamedUnit:
    """A named unit, such as the millimetre, is `size` SI units of a `dimension`.

    A temperature plus `zero` is absolute. `kind` is "level" for a logarithmic unit, "angle",
    "difference" for one of temperatures, or empty.
    """

    symbol: str
    name: str
    size: float = 1.0
    dimension: tuple[tuple[str, Fraction], ...] = ()
    zero: float = 0.0
    kind: str = ""


@dataclass(frozen=True)
class Unit:
    """A unit is a product of powers of named units. That of a pure number has no factor."""

    factors: tuple[tuple[NamedUnit, Fraction], ...] = ()

    @classmethod
    def of(cls, factors: Iterable[tuple[NamedUnit, Fraction]]) -> Unit:
        """The product of these powers, with like factors collected."""
        return cls(tuple(_collected(factors).items()))

    @property
    def dimension(self) -> dict[str, Fraction]:
        """The exponent of each base dimension."""
        return _collected(
            (base, inner * power)
            for named, power in self.factors
            for base, inner in named.dimension
        )

    @property
    def size(self) -> float:
        """Its size in SI units."""
        return math.prod(named.size ** float(power) for named, power in self.factors)

    @property
    def zero(self) -> float:
        """What makes a temperature in it absolute. Within a product, a degree is a difference."""
        is_alone = len(self.factors) == 1 and self.factors[0][1] == 1
        return self.factors[0][0].zero if is_alone else 0.0

    @property
    def is_one(self) -> bool:
        """Whether it cancels altogether, as J/(N m) does and cm/m does not."""
        logarithm = sum(math.log(named.size) * power for named, power in self.factors)
        return not self.dimension and abs(logarithm) < _SAME_SIZE

    def of_kind(self, kind: str) -> dict[str, Fraction]:
        """The powers of its factors of one kind, by name."""
        return {named.name: power for named, power in self.factors if named.kind == kind}

    def with_zero(self, zero: float) -> Unit:
        """This unit of temperature, on a scale with another zero."""
        return Unit(tuple((replace(named, zero=zero), power) for named, power in self.factors))

    def over(self, other: Unit) -> Unit:
        return Unit.of((*self.factors, *((named, -power) for named, power in other.factors)))

    def equals(self, other: Unit) -> bool:
        """Whether a number means the same in both."""
        ratio = self.over(other)
        return ratio.is_one and self.zero == other.zero and not ratio.of_kind("level")

    def converted(self, values: Any, to: Unit, are_differences: bool = False) -> Any:
        """Numbers in this unit as numbers in another. Differences have no zero to move."""
        if self.equals(to):
            return values
        ratio, refusal = self.over(to), f"{self} cannot be converted to {to}"
        if ratio.dimension or ratio.of_kind("level"):
            raise ValueError(refusal)
        if self.dimension and bool(self.of_kind("angle")) != bool(to.of_kind("angle")):
            raise ValueError(f"{refusal}, since only one of them says what angle is counted")
        if are_differences or not (self.zero or to.zero):
            return values * ratio.size
        if ratio.of_kind("difference"):
            raise ValueError(f"{refusal}, since one is a temperature and the other a difference")
        return (values + self.zero) * ratio.size - to.zero

    def __str__(self) -> str:
        return product_text((named.symbol, power) for named, power in self.factors)

    def in_words(self) -> str:
        """Its factors' names, which show how its symbols were read."""
        ordered = sorted(self.factors, key=lambda factor: factor[1] < 0)
        words = (
            ("per " if power < 0 else "") + _raised(named.name, abs(power))
            for named, power in ordered
        )
        return " ".join(words) or "a pure number"


def product_text(factors: Iterable[tuple[str, Fraction | str]]) -> str:
    """Symbols with their powers, of which text stands for one that is not a number.

    >>> product_text([("K", Fraction(-1)), ("J", Fraction(1)), ("m", Fraction(-1, 2))])
    'J/(K m^(1/2))'
    """
    above: list[str] = []
    below: list[str] = []
    for symbol, power in factors:
        if isinstance(power, str):
            is_below = power.startswith("-") and " " not in power
            size: Fraction | str = power[1:] if is_below else power
        else:
            is_below, size = power < 0, abs(power)
        (below if is_below else above).append(_raised(symbol, size))
    top, bottom = " ".join(above) or "1", " ".join(below)
    if not below:
        return top
    return f"{top}/({bottom})" if len(below) > 1 else f"{top}/{bottom}"


def _raised(symbol: str, power: Fraction | str) -> str:
    if power == 1:
        return symbol
    if isinstance(power, Fraction) and power.denominator > 9:
        return f"{symbol}^{float(power):.12g}"
    return f"{symbol}^{power}" if str(power).isalnum() else f"{symbol}^({power})"


def _collected(powers: Iterable[tuple[Any, Fraction]]) -> dict[Any, Fraction]:
    totals: dict[Any, Fraction] = defaultdict(Fraction)
    for key, power in powers:
        totals[key] += power
    return {key: total for key, total in totals.items() if total}
