"""A user's function is sampled to many digits, which it may be slow or unable to deliver."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from typing import Any

import mpmath
import numpy as np
import sympy
from flint import arb, fmpq

from symgp.algebra.sympy_internals import to_mpmath
from symgp.constants.evidence import Evidence
from symgp.engine.budget import Budget
from symgp.exact.arithmetic.numbers import fraction, to_fmpq, to_mpf
from symgp.exact.arithmetic.samples import Samples
from symgp.process.settings import flint_bits, mpmath_digits

_POINTS_A_PARAMETER, _LEAST_POINTS = 40, 10
# The digits asked for: to search in doubles, to check a formula, and to solve for its constants.
_ROUGH_DIGITS, _CHECK_DIGITS, _FINE_DIGITS = 20, 35, 50
# What quadrature and summation commonly lose.
_LOST_DIGITS = 4
# What is believed of a function that returns floats.
_DOUBLE_DIGITS = 13
MOST_CHECKED = 6
"""The most unused points on which a formula is checked."""
_BITS_A_DIGIT = math.log2(10)

Point = tuple[fmpq, ...]


@dataclass(frozen=True)
class ParameterRange:
    """A parameter ranges over an interval (low, high), or over the whole numbers of a `range`."""

    symbol: sympy.Symbol
    extent: range | tuple[float, float]


class FunctionSampler:
    """A sampler calls the function at fixed points, and remembers its values.

    The points for the final check never serve anything else. Values are trusted until there is a
    reason for doubt, and are then calculated twice at different precisions. `is_double` says that
    the function has returned a float, so that it cannot give more digits.
    """

    def __init__(self, function: Callable[..., Any], parameters: list[ParameterRange]) -> None:
        self._function, self._parameters = function, parameters
        self._known: dict[tuple[Point, int], fmpq | None] = {}
        self._digits_factor = 1.0
        self.is_double, self._is_trusting = False, True
        points = _points(parameters, _POINTS_A_PARAMETER * len(parameters) + 3 * MOST_CHECKED)
        kept = min(3 * MOST_CHECKED, len(points) // 4)
        self._points, self._unused = points[:-kept], points[-kept:]

    def rough(self, budget: Budget) -> Samples:
        """Samples that are right to a double's precision, and fewer if the time runs out."""
        self._calibrate()
        found = 0
        for count, point in enumerate(self._points):
            if found >= _LEAST_POINTS * len(self._parameters) and budget.is_late():
                self._points = self._points[:count]
                break
            found += self._trusted(point, _ROUGH_DIGITS) is not None
        samples = self._samples(self._points, len(self._points), _ROUGH_DIGITS)
        if len(samples) < min(len(self._points), _LEAST_POINTS) / 2:
            raise ValueError(
                "the function has no finite real value, or no accurate one, on most of its ranges"
            )
        return samples

    def fine(self, count: int) -> Samples:
        """So many of the same samples, precise enough to solve for a formula's constants."""
        return self._samples(self._points, count, _FINE_DIGITS)

    def evidence(self, formula: sympy.Expr, count: int) -> Evidence | None:
        """The evidence for a formula from so many unused points, or None if they refute it."""
        unused = self._samples(self._unused, count, _CHECK_DIGITS)
        if len(unused) and (digits := unused.agreement(formula)) is not None:
            return Evidence.confirmed(len(unused), "point", digits)
        return self.evidence(formula, count) if self.distrust() else None

    def distrust(self) -> bool:
        """Check every value from now on, and say whether that is a change."""
        was_trusting, self._is_trusting = self._is_trusting, False
        return was_trusting

    def _calibrate(self) -> None:
        """Find out how many digits to ask for, and whether to trust them.

        A singular integrand gives only a share of the digits everywhere, so more are asked for. One
        that oscillates fails in part of the range, so each value must be checked.
        """
        ends = min(self._points), max(self._points)
        agreed = [self._digits_right(point, _ROUGH_DIGITS) for point in ends]
        self._is_trusting = min(agreed) >= _ROUGH_DIGITS - _LOST_DIGITS
        if 0 < max(agreed) < _ROUGH_DIGITS - _LOST_DIGITS:
            self._digits_factor = min(1.1 * _ROUGH_DIGITS / max(agreed), 3)
            self._known.clear()

    def _digits_right(self, point: Point, digits: int) -> float:
        """How many digits of the value stay the same when the precision is doubled."""
        if (first := self._value(point, digits)) is None:
            return 0.0
        # mpmath refines its quadrature rule only when the precision doubles.
        if (second := self._value(point, 2 * digits)) == first:
            return math.inf
        return -float(abs(arb(first / second - 1)).log()) / math.log(10) if second else 0.0

    def _trusted(self, point: Point, digits: int) -> fmpq | None:
        """The value at a point, or None if it has none that is right to about so many digits."""
        if self._is_trusting:
            return self._value(point, digits)
        if all(self._digits_right(point, d) >= d - _LOST_DIGITS for d in (_ROUGH_DIGITS, digits)):
            return self._value(point, 2 * digits)
        return None

    def _samples(self, points: list[Point], count: int, digits: int) -> Samples:
        """Samples at the first `count` of the points that have trusted values."""
        found: dict[Point, fmpq] = {}
        for point in points:
            if len(found) < count and (y := self._trusted(point, digits)) is not None:
                found[point] = y
        bits = int((_DOUBLE_DIGITS if self.is_double else digits - _LOST_DIGITS) * _BITS_A_DIGIT)
        with flint_bits(4 * digits):
            balls = [arb(y) * arb(1, arb(2) ** -bits) for y in found.values()]
        columns = {p.symbol: [point[i] for point in found] for i, p in enumerate(self._parameters)}
        return Samples(columns, balls, bits)

    def _value(self, point: Point, digits: int) -> fmpq | None:
        if (point, digits) not in self._known:
            with mpmath_digits(round(digits * self._digits_factor)):
                self._known[point, digits] = self._call(point)
        return self._known[point, digits]

    def _call(self, point: Point) -> fmpq | None:
        """The function's value at mpmath's present precision, or None if it is not real."""
        pairs = zip(self._parameters, map(fraction, point), strict=True)
        y = self._function(
            *(int(v) if isinstance(p.extent, range) else to_mpf(v) for p, v in pairs)
        )
        self.is_double |= isinstance(y, float)
        if isinstance(y, sympy.Expr) and not y.is_Rational:
            y = to_mpmath(y)
        if isinstance(y, mpmath.mpc):
            y = y.real if abs(y.imag) <= 1000 * mpmath.mp.eps * abs(y) else mpmath.nan
        try:
            return to_fmpq(fraction(y))
        except ValueError:
            return None
        except TypeError:
            raise TypeError(f"the function must return a real number, not {y!r:.60}") from None


def _points(parameters: list[ParameterRange], count: int) -> list[Point]:
    """Distinct points, which are spread evenly however many of the first are taken."""
    rng, extents = np.random.default_rng(0), [parameter.extent for parameter in parameters]
    if all(isinstance(e, range) for e in extents) and math.prod(map(len, extents)) <= 2 * count:
        grid = [tuple(map(fmpq, point)) for point in product(*extents)]
        return [grid[i] for i in rng.permutation(len(grid))[:count]]
    # Multiples of unrelated irrational numbers leave no gaps; the jitter breaks up their lattice.
    multiples = np.outer(np.arange(1.0, count + 1), np.sqrt([2, 3, 5, 7, 11, 13][: len(extents)]))
    shares = (multiples + rng.uniform(0, 0.02, multiples.shape)) % 1
    return list(dict.fromkeys(tuple(map(_place, extents, row)) for row in shares))


def _place(extent: range | tuple[float, float], share: float) -> fmpq:
    """The point at a share of a range, on a logarithmic scale if the range is wide."""
    if isinstance(extent, range):
        return fmpq(extent[int(share * len(extent))])
    low, high = extent
    is_wide = low > 0 and high > 30 * low
    point = low * (high / low) ** share if is_wide else low + share * (high - low)
    return to_fmpq(fraction(point))
