"""Recognising a measured number as an integer, a fraction, a closed form or a short decimal."""

from __future__ import annotations

import math
from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

import numpy as np
import sympy

from symgp.constants.grammar import grammar, spell

MAX_CHANCE = 5e-6
"""The largest chance of a coincidence at which a match is accepted."""
TOLERANCE = 4.0
"""A match lies within this many standard deviations."""

_ROUNDING = 2e-16
_MOST_DIGITS = 13


class Match(NamedTuple):
    """A form, and the chance that a random number lies as close to one at most as complex."""

    expr: sympy.Expr
    value: float
    chance: float


def recognise(value: float, uncertainty: float) -> sympy.Expr | None:
    """The form of a number known to this standard deviation, unless chance could explain it.

    If forms at most as complex as the match have density `n` around the value, and the match lies
    within `d` (taken as at least the uncertainty), a random number does as well with probability
    `2 n d`. That must be below `MAX_CHANCE`. Short decimals come back as Floats.

    >>> recognise(0.07957747154594767, 1e-16), recognise(0.28571428571, 1e-11)
    (1/(4*pi), 2/7)
    >>> print(recognise(0.1591, 1e-15))
    0.159100000000000

    Four digits are too few to tell 1/(2*pi) from its neighbours:

    >>> print(recognise(0.1592, 5e-5))
    None
    """
    match = best_match(value, uncertainty)
    return None if match is None else match.expr


def best_match(value: float, uncertainty: float, max_chance: float = MAX_CHANCE) -> Match | None:
    """The form that chance explains least well, if its chance is at most `max_chance`."""
    if uncertainty < 0:
        raise ValueError(f"uncertainty must not be negative, not {uncertainty!r}")
    if not (math.isfinite(value) and math.isfinite(uncertainty)):
        return None
    size = abs(float(value))
    if size <= TOLERANCE * uncertainty:
        chance = 2 * max(size, uncertainty)
        return Match(sympy.S.Zero, 0.0, chance) if chance <= max_chance else None
    relative = max(float(uncertainty) / size, _ROUNDING)
    best, least = None, max_chance
    for fraction, factor, density in _candidates(size, relative, max_chance / (2 * relative)):
        candidate = float(fraction) * grammar().factors[factor].value
        distance = abs(abs(candidate) / size - 1)
        chance = 2 * density * max(distance, relative)
        if distance <= TOLERANCE * relative and chance <= least:
            best, least = (fraction if candidate * value > 0 else -fraction, factor), chance
    if best is None:
        return None
    fraction, factor = best
    if factor == 0:
        return Match(_written(fraction), float(fraction), least)
    _, _, spelling = irrational = grammar().factors[factor]
    return Match(
        sympy.Rational(fraction) * spell(spelling), float(fraction) * irrational.value, least
    )


def _candidates(size: float, relative: float, most: float) -> Iterator[tuple[Fraction, int, float]]:
    """Nearby forms as a fraction, the index of a factor, and a density of at most about `most`."""
    for digits in range(1, _MOST_DIGITS + 1):
        text = f"{size:.{digits - 1}e}"
        if 10 ** (digits - 1) > most:
            break
        if abs(float(text) / size - 1) <= TOLERANCE * relative:
            yield Fraction(text), 0, 1.0 + int(text.partition("e")[0].replace(".", ""))
            break
    # Near a large or a small value, whole numbers or their reciprocals outnumber the estimate.
    extreme = max(size, 1 / size)
    if extreme > most:
        return
    forms = grammar()
    for top, bottom in _convergents(size, 4 * most):
        if abs(top / bottom / size - 1) <= TOLERANCE * relative:
            yield Fraction(top, bottom), 0, extreme + forms.density(top * bottom)
            break
    ratios = size / np.abs(forms.values[1 : np.searchsorted(forms.costs, most)])
    nearest = forms.nearest_fractions(ratios)
    close = np.abs(forms.fractions[nearest] / ratios - 1) <= TOLERANCE * relative
    found = np.flatnonzero(close)
    tops, bottoms = forms.tops[nearest[found]], forms.bottoms[nearest[found]]
    complexities = tops * bottoms * forms.costs[found + 1]
    if len(found):
        i = int(np.argmin(complexities))
        fraction = Fraction(int(tops[i]), int(bottoms[i]))
        yield fraction, int(found[i]) + 1, extreme + forms.density(float(complexities[i]))


def _convergents(size: float, max_height: float) -> Iterator[tuple[int, int]]:
    """The continued fraction's approximations, which include every unusually close fraction."""
    numerator, denominator = size.as_integer_ratio()
    top, bottom, last_top, last_bottom = 1, 0, 0, 1
    while denominator:
        whole, remainder = divmod(numerator, denominator)
        numerator, denominator = denominator, remainder
        top, last_top = whole * top + last_top, top
        bottom, last_bottom = whole * bottom + last_bottom, bottom
        if top * bottom > max_height:
            return
        yield top, bottom


def _written(fraction: Fraction) -> sympy.Expr:
    """A Rational, or a Float for what a person would write as a decimal: 9.81, 3e8, 1.2e-5."""
    top, bottom = abs(fraction.numerator), fraction.denominator
    if pow(10, bottom.bit_length(), bottom):
        return sympy.Rational(fraction)
    digits = len(str(top * 10 ** bottom.bit_length() // bottom).rstrip("0"))
    if bottom == 1:
        exact = top <= 10**6 or len(str(top)) - digits < 3
    else:
        binary = bottom & (bottom - 1) == 0
        exact = (digits <= 2 and bottom <= 1000) or top * bottom <= (20_000 if binary else 500)
    return sympy.Rational(fraction) if exact else sympy.Float(float(fraction), precision=53)
