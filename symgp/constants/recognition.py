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

# A form this simple that matches many digits will not be beaten by a later one.
_UNRIVALLED = 2000

# A value, the density of forms that are at most as complex, and a way to build its form.
_Candidate = tuple[float, float, Callable[[], sympy.Expr]]


class _View(NamedTuple):
    """A function of a decimal, and how many decimals it counts as."""

    do: Callable[[float], float]
    undo: Callable[[float], float]
    form: Callable[[sympy.Expr], sympy.Expr]
    cost: float
    most_digits: int
    most_exponent: int


def _power(degree: int) -> _View:
    return _View(lambda d: d**degree, lambda v: v ** (1 / degree), lambda d: d**degree, 30, 9, 8)


def _times(factor: sympy.Expr, value: float) -> _View:
    return _View(lambda d: d * value, lambda v: v / value, lambda d: d * factor, 30, 10, 300)


_PLAIN = (_View(float, float, lambda d: d, 1, 13, 300),)
_DISGUISED = (
    *map(_power, (-1, 2, -2)),
    _View(math.sqrt, lambda v: v * v, sympy.sqrt, 30, 8, 6),
    _View(lambda d: d**-0.5, lambda v: v**-2, lambda d: 1 / sympy.sqrt(d), 30, 8, 6),
    _View(math.exp, math.log, sympy.exp, 100, 4, 2),
    _View(math.log, math.exp, sympy.log, 100, 4, 2),
    _View(lambda d: -math.log(d), lambda v: math.exp(-v), lambda d: -sympy.log(d), 100, 4, 2),
    _times(sympy.pi, math.pi),
    _times(1 / sympy.pi, 1 / math.pi),
)


class Match(NamedTuple):
    """An exact form, and the chance that a random number is as close to one at most as complex."""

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
    for candidate, density, spelling in _candidates(size, relative, max_chance / (2 * relative)):
        distance = abs(abs(candidate) / size - 1)
        chance = 2 * density * max(distance, relative)
        if distance <= TOLERANCE * relative and chance <= least:
            best, least = (candidate, spelling), chance
            if density < _UNRIVALLED and chance < 1e-3 * MAX_CHANCE:
                break
    if best is None:
        return None
    form = best[1]()
    return Match(
        form if (best[0] > 0) == (value > 0) else -form, math.copysign(best[0], value), least
    )


def _candidates(size: float, relative: float, most: float) -> Iterator[_Candidate]:
    """Nearby forms among those whose density is at most about `most`."""
    yield from _decimals(size, relative, most, _PLAIN)
    # Near a large or a small value, whole numbers or their reciprocals outnumber the estimate.
    extreme = max(size, 1 / size)
    if extreme <= most:
        for top, bottom in _convergents(size, 4 * most):
            if abs(top / bottom / size - 1) <= TOLERANCE * relative:
                density = extreme + grammar().density(top * bottom)
                yield top / bottom, density, partial(sympy.Rational, top, bottom)
                break
        yield from _multiples(size, relative, most)
    yield from _decimals(size, relative, most, _DISGUISED)


def _multiples(size: float, relative: float, most: float) -> Iterator[_Candidate]:
    """The simplest fraction times an irrational factor."""
    forms = grammar()
    ratios = size / np.abs(forms.values[1 : np.searchsorted(forms.costs, most)])
    nearest = forms.nearest_fractions(ratios)
    found = np.flatnonzero(np.abs(forms.fractions[nearest] / ratios - 1) <= TOLERANCE * relative)
    tops, bottoms = forms.tops[nearest[found]], forms.bottoms[nearest[found]]
    complexities = tops * bottoms * forms.costs[found + 1]
    if len(found):
        i = int(np.argmin(complexities))
        top, bottom, factor = int(tops[i]), int(bottoms[i]), forms.factors[found[i] + 1]
        density = max(forms.density(float(complexities[i])), top, bottom)
        yield top / bottom * factor.value, density, lambda: top * spell(factor.spelling) / bottom


def _decimals(
    size: float, relative: float, most: float, views: Sequence[_View]
) -> Iterator[_Candidate]:
    """Functions of a short decimal. Decimals as short as `m * 10**k` are `1/m` apart."""
    for view in views:
        try:
            inner = view.undo(size)
            stretch = abs(view.undo(size * (1 + 1e-6)) / inner - 1) * 1e6
        except (ArithmeticError, ValueError):
            continue
        for digits in range(1, view.most_digits + 1):
            if view.cost * 10 ** (digits - 1) * stretch > most or not 1e-300 < abs(inner) < 1e300:
                break
            text = f"{inner:.{digits - 1}e}"
            if abs(float(text) / inner - 1) <= TOLERANCE * relative * stretch:
                mantissa, _, exponent = text.partition("e")
                density = view.cost * (1 + abs(int(mantissa.replace(".", "")))) * stretch
                if abs(int(exponent)) <= view.most_exponent:
                    yield view.do(float(text)), density, partial(_spelled, view, text)
                break


def _spelled(view: _View, text: str) -> sympy.Expr:
    return view.form(sympy.Rational(Fraction(text)))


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
    if pow(10, bottom.bit_length(), bottom):
        return number
    digits = len(str(top * 10 ** bottom.bit_length() // bottom).rstrip("0"))
    if bottom == 1:
        exact = top <= 10**6 or len(str(top)) - digits < 3
    else:
        binary = bottom & (bottom - 1) == 0
        exact = (digits <= 2 and bottom <= 1000) or top * bottom <= (20_000 if binary else 500)
    return number if exact else sympy.Float(int(number.p) / bottom, precision=53)
