"""A closed form for a function that can be calculated to any precision."""

from __future__ import annotations

import inspect
import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any

import flint
import mpmath
import numpy as np
import sympy
from flint import arb, fmpq

from symgp.algebra.primitives import DEFAULT_NAMES, PrimitiveLike, resolve_primitives
from symgp.algebra.sympy_internals import to_mpmath
from symgp.constants.evidence import Evidence
from symgp.engine.time_limit import DEFAULT_TIME
from symgp.exact.arithmetic.numbers import fraction, to_fmpq, to_mpf
from symgp.exact.arithmetic.samples import Samples
from symgp.exact.conjecture import Conjecture, FunctionConjecture, between
from symgp.exact.equations.problems import constant
from symgp.exact.regression.refitting import solve_constants
from symgp.exact.regression.shapes import Clock, searched_shapes
from symgp.exact.tidying import tidied
from symgp.inputs.validation import check_names, default_names

MAX_PARAMETERS = 6
DEFAULT_RANGE = (0.5, 3)

_FURTHER_PRIMITIVES = ("tan", "sinh", "cosh", "erf", "gamma")
_POINTS_A_PARAMETER, _LEAST_POINTS = 40, 10
_SAMPLING_SHARE = 0.25
_ROUGH_DIGITS, _CHECK_DIGITS, _FINE_DIGITS = 20, 35, 50
# What quadrature and summation commonly lose.
_LOST_DIGITS = 4
_LEAST_CHECKED, _MOST_CHECKED = 2, 6
_BITS_A_DIGIT = math.log2(10)

Point = tuple[fmpq, ...]


@dataclass(frozen=True)
class _Parameter:
    symbol: sympy.Symbol
    extent: range | tuple[float, float]


def closed_form(
    function: Callable[..., Any],
    ranges: Any = None,
    *,
    primitives: Sequence[PrimitiveLike] | None = None,
    max_time: float = DEFAULT_TIME,
) -> Conjecture | None:
    """A formula for `function`, confirmed to many digits on points that the search did not use.

    It is called with mpmath numbers, and must calculate at mpmath's precision of the moment.
    `ranges` is a pair (low, high), a list with one for each parameter, or a dict by name; the
    default is (0.5, 3). A `range` object stands for whole numbers. The time limit covers the calls.

    >>> def integral(a):
    ...     return mpmath.quad(lambda t: t**a * (1 - t), [0, 1])
    >>> closed_form(integral, (1, 4), max_time=60).expression
    1/((a + 1)*(a + 2))
    """
    clock = Clock(max_time)
    if not callable(function) or isinstance(function, sympy.Symbol):
        raise TypeError(f"function must be callable, not {function!r:.60}")
    parameters = _parameters(function, ranges)
    choices: list[Any] = [DEFAULT_NAMES, (*DEFAULT_NAMES, *_FURTHER_PRIMITIVES)]
    choices = choices if primitives is None else [resolve_primitives(primitives)]
    clock.load_search()
    return clock.best(_conjectures, function, parameters, choices, clock)


def _conjectures(
    function: Callable[..., Any], parameters: list[_Parameter], choices: list[Any], clock: Clock
) -> Iterator[Conjecture | None]:
    sampler = _Sampler(function, parameters)
    rough = sampler.rough(time.time() + _SAMPLING_SHARE * clock.left)
    subject = sympy.Function("f")(*rough.columns)
    # Points without a value were left out, so this may be less than the ranges.
    tested = tuple(end for s, points in rough.columns.items() for end in between(s, points))
    whole = [p.symbol.name for p in parameters if isinstance(p.extent, range)]
    for place, primitives in enumerate(choices):
        seconds = max(clock.left * (0.7 if place == len(choices) - 1 else 0.3), 1e-3)
        shapes = searched_shapes(rough, primitives=primitives, integer=whole, max_time=seconds)
        for formula in (f for shape in shapes for f in _with_constants(shape, sampler)):
            if not formula.has(sympy.Float):
                formula = tidied(formula, partial(_is_same, formula, rough))
            for count in range(_LEAST_CHECKED, _MOST_CHECKED + 1):
                if (evidence := sampler.evidence(formula, count)) is None:
                    yield None
                    break
                yield FunctionConjecture(formula, evidence, subject, tested)
            else:
                return


def _with_constants(shape: sympy.Expr, sampler: _Sampler) -> Iterator[sympy.Expr]:
    """Costly samples are taken only if the constants are not plain already."""
    floats = len(shape.atoms(sympy.Float))
    if not floats or sampler.is_double:
        yield shape
    while not sampler.is_double:
        fine = sampler.seen(floats + 4, _FINE_DIGITS)
        if len(fine) and (formula := solve_constants(shape, fine)) is not None:
            yield formula
            return
        if not sampler.distrust():
            return


def _is_same(formula: sympy.Expr, samples: Samples, form: sympy.Expr) -> bool:
    return Samples(samples.columns, samples.values(formula), 150).agreement(form) is not None


class _Sampler:
    """Calls the function at fixed points. Those for the final check never serve anything else."""

    def __init__(self, function: Callable[..., Any], parameters: list[_Parameter]) -> None:
        self._function, self._parameters = function, parameters
        self._known: dict[tuple[Point, int], fmpq | None] = {}
        self._boost = 1.0
        self.is_double, self._is_trusting = False, True
        points = _points(parameters, _POINTS_A_PARAMETER * len(parameters) + 3 * _MOST_CHECKED)
        kept = min(3 * _MOST_CHECKED, len(points) // 4)
        self._points, self._unused = points[:-kept], points[-kept:]

    def rough(self, deadline: float) -> Samples:
        """Right to a double's precision; fewer if the function is slow."""
        self._calibrate()
        found = 0
        for count, point in enumerate(self._points):
            if found >= _LEAST_POINTS * len(self._parameters) and time.time() > deadline:
                self._points = self._points[:count]
                break
            found += self._trusted(point, _ROUGH_DIGITS) is not None
        samples = self.seen(len(self._points), _ROUGH_DIGITS)
        if len(samples) < min(len(self._points), _LEAST_POINTS) / 2:
            raise ValueError(
                "the function has no finite real value, or no accurate one, on most of its ranges"
            )
        return samples

    def seen(self, count: int, digits: int) -> Samples:
        return self._samples(self._points, count, digits)

    def evidence(self, formula: sympy.Expr, count: int) -> Evidence | None:
        """From so many unused points."""
        unused = self._samples(self._unused, count, _CHECK_DIGITS)
        if len(unused) and (digits := unused.agreement(formula)) is not None:
            return Evidence.confirmed(len(unused), "point", digits)
        return self.evidence(formula, count) if self.distrust() else None

    def distrust(self) -> bool:
        """Check every value from now on, and say whether that is a change."""
        was_trusting, self._is_trusting = self._is_trusting, False
        return was_trusting

    def _calibrate(self) -> None:
        """A singular integrand gives only a share of the digits everywhere, so more are asked
        for. One that oscillates fails in part of the range, so each value must be checked."""
        ends = min(self._points), max(self._points)
        agreed = [self._digits_right(point, _ROUGH_DIGITS) for point in ends]
        self._is_trusting = min(agreed) >= _ROUGH_DIGITS - _LOST_DIGITS
        if 0 < max(agreed) < _ROUGH_DIGITS - _LOST_DIGITS:
            self._boost = min(1.1 * _ROUGH_DIGITS / max(agreed), 3)
            self._known.clear()

    def _digits_right(self, point: Point, digits: int) -> float:
        if (first := self._value(point, digits)) is None:
            return 0.0
        # mpmath refines its quadrature rule only when the precision doubles.
        if (second := self._value(point, 2 * digits)) == first:
            return math.inf
        return -float(abs(arb(first / second - 1)).log()) / math.log(10) if second else 0.0

    def _trusted(self, point: Point, digits: int) -> fmpq | None:
        if self._is_trusting:
            return self._value(point, digits)
        if all(self._digits_right(point, d) >= d - _LOST_DIGITS for d in (_ROUGH_DIGITS, digits)):
            return self._value(point, 2 * digits)
        return None

    def _samples(self, points: list[Point], count: int, digits: int) -> Samples:
        found: dict[Point, fmpq] = {}
        for point in points:
            if len(found) < count and (y := self._trusted(point, digits)) is not None:
                found[point] = y
        bits = int((13 if self.is_double else digits - _LOST_DIGITS) * _BITS_A_DIGIT)
        with flint.ctx.workprec(4 * digits):
            balls = [arb(y) * arb(1, arb(2) ** -bits) for y in found.values()]
        columns = {p.symbol: [point[i] for point in found] for i, p in enumerate(self._parameters)}
        return Samples(columns, balls, bits)

    def _value(self, point: Point, digits: int) -> fmpq | None:
        if (point, digits) not in self._known:
            with mpmath.workdps(round(digits * self._boost)):
                self._known[point, digits] = self._call(point)
        return self._known[point, digits]

    def _call(self, point: Point) -> fmpq | None:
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


def _points(parameters: list[_Parameter], count: int) -> list[Point]:
    """Distinct, and spread evenly however many of the first are taken."""
    rng, extents = np.random.default_rng(0), [parameter.extent for parameter in parameters]
    if all(isinstance(e, range) for e in extents) and math.prod(map(len, extents)) <= 2 * count:
        grid = [tuple(map(fmpq, point)) for point in product(*extents)]
        return [grid[i] for i in rng.permutation(len(grid))[:count]]
    # Multiples of unrelated irrational numbers leave no gaps; the jitter breaks up their lattice.
    multiples = np.outer(np.arange(1.0, count + 1), np.sqrt([2, 3, 5, 7, 11, 13][: len(extents)]))
    shares = (multiples + rng.uniform(0, 0.02, multiples.shape)) % 1
    return list(dict.fromkeys(tuple(map(_place, extents, row)) for row in shares))


def _place(extent: range | tuple[float, float], share: float) -> fmpq:
    if isinstance(extent, range):
        return fmpq(extent[int(share * len(extent))])
    low, high = extent
    is_wide = low > 0 and high > 30 * low
    return to_fmpq(fraction(low * (high / low) ** share if is_wide else low + share * (high - low)))


def _parameters(function: Callable[..., Any], ranges: Any) -> list[_Parameter]:
    try:
        declared = list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):
        declared = []
    positional = [p for p in declared if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    names = [p.name for p in positional if p.default is p.empty]
    if isinstance(ranges, Mapping):
        given = {str(name): extent for name, extent in ranges.items()}
        if set(given) != set(names):
            names, expected = list(given), names
            if expected and (len(names) != len(expected) or set(names) & set(expected)):
                raise ValueError(f"ranges names {names}, but the function takes {expected}")
        extents = [given[name] for name in names]
    elif isinstance(ranges, list | tuple) and all(
        isinstance(r, list | tuple | range) for r in ranges
    ):
        if names and len(names) != len(ranges):
            raise ValueError(f"there are {len(ranges)} ranges, but the function takes {names}")
        names, extents = names or list(default_names(len(ranges))), list(ranges)
    else:
        names = names or ["x"]
        extents = [DEFAULT_RANGE if ranges is None else ranges] * len(names)
    check_names(names)
    if not 1 <= len(names) <= MAX_PARAMETERS:
        raise ValueError(f"there must be 1 to {MAX_PARAMETERS} parameters, not {len(names)}")
    parameters = [
        _Parameter(sympy.Symbol(n), _extent(e, n)) for n, e in zip(names, extents, strict=True)
    ]
    if math.prod(len(e) if isinstance(e, range) else math.inf for e in extents) < 8:
        raise ValueError("the ranges must hold at least 8 points")
    return parameters


def _extent(given: Any, name: str) -> range | tuple[float, float]:
    if isinstance(given, range) and given:
        return given
    if not isinstance(given, list | tuple) or len(given) != 2:
        raise ValueError(f"the range of {name} must be (low, high) or a range, not {given!r:.60}")
    try:
        low, high = (float(constant(end, "an end")) for end in given)
    except ValueError:
        low = high = math.nan
    if not -math.inf < low < high < math.inf:
        raise ValueError(f"the range of {name} must be finite and run upwards, not {given!r:.60}")
    return low, high
