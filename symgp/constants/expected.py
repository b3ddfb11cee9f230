"""Recognising a number as one of a few values that its context makes likely.

`recognition` compares a number with every form of a large grammar, so it needs many digits. An
exponent is far more often 1/2 than any of its neighbours, and a user who names the speed of light
expects to see it. Such values need less evidence, and the caller says how much.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from fractions import Fraction
from itertools import combinations, islice, product

import sympy

from symgp.constants.recognition import Match, as_written, best_match

REACH = 3.0
"""An expected fraction lies within this many standard deviations."""

_POWERS = tuple(map(Fraction, ["1", "-1", "2", "-2", "1/2", "-1/2", "3", "-3", "4", "-4"]))
_MOST_FACTORS, _MOST_PRODUCTS = 3, 1500
# What multiplies a product of named constants is a simple number, so it is not far from 1.
_LARGEST_MULTIPLE = 1e4
# The fourth power of a larger constant would overflow.
_LARGEST_CONSTANT = 1e70


def expected_fraction(
    value: float,
    uncertainty: float,
    max_chance: Callable[[Fraction], float],
    max_denominator: int = 1,
    reach: float = REACH,
) -> Match | None:
    """The fraction with the least denominator that is near the value, and not by mere chance.

    A random number comes within `d` of a multiple of `1/q` with probability `2 q d`, where `d` is
    taken as at least the uncertainty. That must be below the fraction's own `max_chance`.

    >>> expected_fraction(1.503, 0.002, lambda fraction: 0.05, max_denominator=4).expr
    3/2
    >>> print(expected_fraction(1.503, 0.1, lambda fraction: 0.05, max_denominator=4))
    None
    """
    if not math.isfinite(value * max_denominator):
        return None
    for denominator in range(1, max_denominator + 1):
        numerator = round(value * denominator)
        distance = abs(value - numerator / denominator)
        chance = 2 * denominator * max(distance, uncertainty)
        if distance <= reach * uncertainty and chance < max_chance(
            Fraction(numerator, denominator)
        ):
            return Match(sympy.Rational(numerator, denominator), numerator / denominator, chance)
    return None


def named_product(
    value: float, uncertainty: float, named: Mapping[str, float], max_chance: float
) -> sympy.Expr | None:
    """A positive number as a simple multiple of a product of powers of the named constants.

    The chance of a coincidence is multiplied by the number of products that were tried before.

    >>> named_product(2 * math.pi / math.sqrt(9.80665), 1e-9, {"g": 9.80665}, 0.01)
    2*pi/sqrt(g)
    >>> print(named_product(2.00718234, 1e-8, {"g": 9.80665}, 0.01))
    None
    """
    alone = best_match(value, uncertainty)
    # A number that is simple as it stands must become simpler still.
    best, least = None, max_chance if alone is None else alone.chance
    for tried, powers in enumerate(islice(_products(named), _MOST_PRODUCTS), start=1):
        logarithm = sum(power * math.log(abs(named[name])) for name, power in powers)
        if abs(math.log(value) - logarithm) > math.log(_LARGEST_MULTIPLE):
            continue
        size = math.prod(abs(named[name]) ** float(power) for name, power in powers)
        match = best_match(value / size, uncertainty / size, least / tried) if size else None
        if match and match.value and not as_written(match.expr.as_coeff_Mul()[0]).is_Float:
            factors = (
                (sympy.sign(named[name]) * sympy.Symbol(name)) ** sympy.Rational(power)
                for name, power in powers
            )
            # A later product must do better, and not merely as well.
            best, least = match.expr * sympy.Mul(*factors), 0.99 * match.chance * tried
    return best


def _products(named: Mapping[str, float]) -> Iterator[list[tuple[str, Fraction]]]:
    """Products of powers of the constants, as pairs of a name and a power, the simplest first."""
    usable = [
        name
        for name, value in named.items()
        if 1 / _LARGEST_CONSTANT < abs(value) < _LARGEST_CONSTANT and abs(value) != 1
    ]
    for count in range(1, _MOST_FACTORS + 1):
        for places in sorted(product(range(len(_POWERS)), repeat=count), key=sum):
            for names in combinations(usable, count):
                yield [(name, _POWERS[place]) for name, place in zip(names, places, strict=True)]
