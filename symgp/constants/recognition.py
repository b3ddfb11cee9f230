"""Recognising a measured number as an integer, a fraction, a closed form or a short decimal."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from functools import partial
from typing import NamedTuple

import numpy as np
import sympy

from symgp.constants.grammar import grammar, spell

MAX_CHANCE = 1e-5
"""The largest chance of a coincidence at which a match is accepted."""
TOLERANCE = 4.0
"""A match lies within this many standard deviations."""
ROUNDING = 2e-16
"""No double is known better than to this share of its size."""

# A form with a density below the first, whose chance is below the second, will not be beaten.
_UNRIVALLED_DENSITY, _UNRIVALLED_CHANCE = 2000, 1e-3 * MAX_CHANCE
# The relative step over which a disguise's derivative is taken.
_STEP = 1e-6


class _NearbyForm(NamedTuple):
    """This is a form near the number. Its expression is built only if it wins."""

    value: float
    density: float  # Of the forms that are at most as complex, for each unit of log|value|.
    build: Callable[[], sympy.Expr]


class _Disguise(NamedTuple):
    """A disguise is a function that may have been applied to a short decimal."""

    do: Callable[[float], float]
    undo: Callable[[float], float]
    form: Callable[[sympy.Expr], sympy.Expr]
    cost: float  # How many plain decimals each disguised one counts as.
    most_digits: int
    most_exponent: int  # Of ten, in the decimal.


def _power(degree: int) -> _Disguise:
    return _Disguise(
        lambda d: d**degree, lambda v: v ** (1 / degree), lambda d: d**degree, 30, 9, 8
    )


def _times(factor: sympy.Expr, value: float) -> _Disguise:
    return _Disguise(lambda d: d * value, lambda v: v / value, lambda d: d * factor, 30, 10, 300)


_PLAIN = (_Disguise(float, float, lambda d: d, 1, 13, 300),)
_DISGUISED = (
    *map(_power, (-1, 2, -2)),
    _Disguise(math.sqrt, lambda v: v * v, sympy.sqrt, 30, 8, 6),
    _Disguise(lambda d: d**-0.5, lambda v: v**-2, lambda d: 1 / sympy.sqrt(d), 30, 8, 6),
    _Disguise(math.exp, math.log, sympy.exp, 100, 4, 2),
    _Disguise(math.log, math.exp, sympy.log, 100, 4, 2),
    _Disguise(lambda d: -math.log(d), lambda v: math.exp(-v), lambda d: -sympy.log(d), 100, 4, 2),
    _times(sympy.pi, math.pi),
    _times(1 / sympy.pi, 1 / math.pi),
)


class Match(NamedTuple):
    """A match is an exact form, with the chance that a random number is as near one as simple."""

    expr: sympy.Expr
    value: float
    chance: float


def recognise(
    value: float, uncertainty: float, max_chance: float = MAX_CHANCE
) -> sympy.Expr | None:
    """The form of a number known to this standard deviation, unless chance could explain it.

    If forms at most as complex as the match have density `n` around the value, and the match lies
    within `d` (taken as at least the uncertainty), a random number does as well with probability
    `2 n d`. That must be below `max_chance`. Short decimals come back as Floats.

    >>> recognise(0.07957747154594767, 1e-16), recognise(0.28571428571, 1e-11)
    (1/(4*pi), 2/7)
    >>> print(recognise(0.1591, 1e-15))
    0.159100000000000

    Four digits are too few to tell 1/(2*pi) from its neighbours:

    >>> print(recognise(0.1592, 5e-5))
    None
    """
    match = best_match(value, uncertainty, max_chance)
    if match is None:
        return None
    number, rest = match.expr.as_coeff_Mul()
    return as_written(number) * rest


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
    relative = max(float(uncertainty) / size, ROUNDING)
    best, least = None, max_chance
    for candidate in _candidates(size, relative, max_chance / (2 * relative)):
        distance = abs(abs(candidate.value) / size - 1)
        chance = 2 * candidate.density * max(distance, relative)
        if distance <= TOLERANCE * relative and chance <= least:
            best, least = candidate, chance
            if candidate.density < _UNRIVALLED_DENSITY and chance < _UNRIVALLED_CHANCE:
                break
    if best is None:
        return None
    form = best.build() if (best.value > 0) == (value > 0) else -best.build()
    return Match(form, math.copysign(best.value, value), least)


def _candidates(size: float, relative: float, max_density: float) -> Iterator[_NearbyForm]:
    """The forms near a positive number that has this `relative` uncertainty, the plainest first."""
    yield from _decimals(size, relative, max_density, _PLAIN)
    # Near a large or a small value, whole numbers or their reciprocals outnumber the estimate.
    extreme = max(size, 1 / size)
    if extreme <= max_density:
        # Fractions up to a height h have a density of 3 h / pi**2, which is more than h / 4.
        for top, bottom in _convergents(size, 4 * max_density):
            if abs(top / bottom / size - 1) <= TOLERANCE * relative:
                density = extreme + grammar().density(top * bottom)
                yield _NearbyForm(top / bottom, density, partial(sympy.Rational, top, bottom))
                break
        if multiple := _simplest_multiple(size, relative, max_density):
            yield multiple
    yield from _decimals(size, relative, max_density, _DISGUISED)


def _simplest_multiple(size: float, relative: float, max_density: float) -> _NearbyForm | None:
    """The simplest fraction times an irrational factor that is near the number."""
    forms = grammar()
    # The first factor is 1, which is left out.
    ratios = size / np.abs(forms.values[1 : np.searchsorted(forms.costs, max_density)])
    nearest = forms.nearest_fractions(ratios)
    found = np.flatnonzero(np.abs(forms.fractions[nearest] / ratios - 1) <= TOLERANCE * relative)
    if not len(found):
        return None
    tops, bottoms = forms.tops[nearest[found]], forms.bottoms[nearest[found]]
    complexities = tops * bottoms * forms.costs[found + 1]
    i = int(np.argmin(complexities))
    top, bottom, factor = int(tops[i]), int(bottoms[i]), forms.factors[found[i] + 1]
    density = max(forms.density(float(complexities[i])), top, bottom)
    value = top / bottom * factor.value
    return _NearbyForm(value, density, lambda: top * spell(factor.spelling) / bottom)


def _decimals(
    size: float, relative: float, max_density: float, disguises: Sequence[_Disguise]
) -> Iterator[_NearbyForm]:
    """For each disguise, the shortest decimal that it takes near the number, if there is one.

    Decimals as short as `m * 10**k` are `1/m` of their size apart.
    """
    for disguise in disguises:
        try:
            inner = disguise.undo(size)
            # Undoing the disguise multiplies a relative error by this much.
            stretch = abs(disguise.undo(size * (1 + _STEP)) / inner - 1) / _STEP
        except (ArithmeticError, ValueError):
            continue
        if not 1e-300 < abs(inner) < 1e300:
            continue
        for digits in range(1, disguise.most_digits + 1):
            if disguise.cost * 10 ** (digits - 1) * stretch > max_density:
                break
            text = f"{inner:.{digits - 1}e}"
            if abs(float(text) / inner - 1) <= TOLERANCE * relative * stretch:
                mantissa, _, exponent = text.partition("e")
                density = disguise.cost * (1 + abs(int(mantissa.replace(".", "")))) * stretch
                if abs(int(exponent)) <= disguise.most_exponent:
                    build = partial(_disguised, disguise, text)
                    yield _NearbyForm(disguise.do(float(text)), density, build)
                break


def _disguised(disguise: _Disguise, decimal: str) -> sympy.Expr:
    return disguise.form(sympy.Rational(Fraction(decimal)))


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


def as_written(number: sympy.Rational) -> sympy.Expr:
    """The Rational, or a Float for what a person writes as a decimal: 9.81, 3e8, 1.2e-5."""
    top, bottom = abs(int(number.p)), int(number.q)
    # Only a denominator that divides a power of ten gives a decimal that ends.
    power_of_ten = 10 ** bottom.bit_length()
    if power_of_ten % bottom:
        return number
    digits = len(str(top * power_of_ten // bottom).rstrip("0"))
    if bottom == 1:
        # A large integer with three or more zeros at its end has been rounded.
        exact = top <= 10**6 or len(str(top)) - digits < 3
    else:
        # People write 23/10 and 1/64, but not 981/100.
        is_binary = bottom.bit_count() == 1
        exact = (digits <= 2 and bottom <= 1000) or top * bottom <= (20_000 if is_binary else 500)
    return number if exact else sympy.Float(int(number.p) / bottom, precision=53)
