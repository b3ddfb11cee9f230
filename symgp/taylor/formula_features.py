"""The features of a known formula: proved by rules and intervals, or refuted at points."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Iterator
from itertools import combinations, pairwise
from typing import Any

import mpmath
import numpy as np
import sympy
from sympy import Add, Mul, S

from symgp.algebra.intervals import Box, Encloser, Enclosure, holds_throughout
from symgp.algebra.monotonicity import direction_of
from symgp.algebra.parity import parity_of
from symgp.algebra.precise import precise_value
from symgp.algebra.series import round_point_in, taylor_series
from symgp.taylor.assessment import UNKNOWN, Assessment
from symgp.taylor.coefficients import TaylorPolynomial
from symgp.taylor.separability import Groups, Kind, components

# For a feature that no rule proves and no trial point refutes.
_UNREFUTED = 0.9
# Values are computed to so many digits, and cancellation may cost some of them.
_DIGITS, _DIGITS_LOST = 150, 50
_TRIALS = 16
# These bound the work of a proof: the nodes of a formula to differentiate, and cuts of the box.
_MOST_DIFFERENTIATED, _BISECTIONS = 150, 200
_DIRECTIONS = {1: "increasing", -1: "decreasing", 0: "neither"}

Point = dict[sympy.Symbol, float]


class FormulaFeatures:
    """These are the features of a formula over a box, whose order numbers the variables."""

    def __init__(self, expr: sympy.Expr, box: Box, intervals: str) -> None:
        self.expr, self.box, self.intervals = expr, box, intervals
        self.symbols = tuple(box)
        # An end of a range may be a pole, as 0 is for log(x).
        self._interior = {symbol: _interior(*side) for symbol, side in box.items()}
        self._encloser = Encloser(self._interior, intervals)
        if not self._encloser.of(expr).pieces:
            raise ValueError("the formula has no real value anywhere in the domain")
        rng = np.random.default_rng(0)
        self._trials = [
            {symbol: _at_share(*side, rng.uniform(0.001, 0.999)) for symbol, side in box.items()}
            for _ in range(_TRIALS)
        ]

    def _at(self, point: Point) -> Any:
        return precise_value(self.expr, point, _DIGITS)

    def polynomial(self, order: int, is_whole: bool) -> TaylorPolynomial | None:
        """The Taylor polynomial, or None if no centre that is tried has one.

        It is about zero if it is the whole formula or is smooth there, else about a round point.
        """
        middle = {symbol: round_point_in(*side) for symbol, side in self.box.items()}
        zero = {s: S.Zero if low <= 0 <= high else middle[s] for s, (low, high) in self.box.items()}
        above = {s: round_point_in(float(middle[s]), high) for s, (_, high) in self.box.items()}
        anywhere = {s: sympy.Rational(f"{value:.3g}") for s, value in self._trials[0].items()}
        origin = [dict.fromkeys(self.box, S.Zero)] if is_whole else []
        for centre in (*origin, zero, middle, above, anywhere):
            try:
                series, reached = taylor_series(self.expr, centre, order)
            except ValueError:
                continue
            return TaylorPolynomial(series, centre, reached)
        return None

    def groups(self, kind: Kind) -> Assessment[Groups]:
        """The finest groups of variables whose effects add, or multiply.

        Variables that share no term or factor as written are apart by proof. Those that share one
        are tested at the trial points.
        """
        axes = [i for i, symbol in enumerate(self.symbols) if symbol in self.expr.free_symbols]
        pieces = _terms(self.expr) if kind == "additive" else _factors(self.expr)
        together = [piece.free_symbols for piece in pieces]
        written, linked = np.zeros((2, len(axes), len(axes)), dtype=bool)
        is_tested = True
        for (i, first), (j, second) in combinations(enumerate(self.symbols[a] for a in axes), 2):
            written[i, j] = any({first, second} <= symbols for symbols in together)
            if written[i, j] and not (linked[:, i] & linked[:, j]).any():
                interacts = self._interacts(kind, first, second)
                linked[i, j] = interacts is not False
                is_tested &= interacts is not None
        groups = components(linked, axes)
        confidence = 1.0 if groups == components(written, axes) else _UNREFUTED
        return Assessment(groups, confidence if is_tested else 0.0)

    def _interacts(self, kind: Kind, first: sympy.Symbol, second: sympy.Symbol) -> bool | None:
        """Whether two variables fail the test on rectangles; None if no rectangle is defined."""
        verdict = None
        for here, there in pairwise(self._trials):
            moves = ((), (first, second), (first,), (second,))
            f00, f11, f10, f01 = (self._at(here | {s: there[s] for s in move}) for move in moves)
            if all(map(mpmath.isfinite, (f00, f11, f10, f01))):
                join = mpmath.fadd if kind == "additive" else mpmath.fmul
                if _differ(join(f00, f11, exact=True), join(f10, f01, exact=True)):
                    return True
                verdict = False
        return verdict

    def parity(self, symbol: sympy.Symbol) -> Assessment[str]:
        """The parity of the formula as a whole, whether or not the box is symmetric."""
        if proved := parity_of(self.expr, symbol):
            return Assessment(proved, 1.0)
        possible = {"even", "odd"}
        for point in self._trials:
            value, mirrored = self._at(point), self._at(point | {symbol: -point[symbol]})
            if mpmath.isnan(value) != mpmath.isnan(mirrored):
                possible.clear()
            elif mpmath.isfinite(value) and mpmath.isfinite(mirrored):
                images = {"even": mirrored, "odd": mpmath.fneg(mirrored, exact=True)}
                possible -= {name for name, image in images.items() if _differ(value, image)}
            if not possible:
                return Assessment("neither", 1.0)
        return Assessment(possible.pop(), _UNREFUTED) if len(possible) == 1 else UNKNOWN

    def monotonicity(self, symbol: sympy.Symbol) -> Assessment[str]:
        proved = direction_of(self.expr, symbol, self._encloser)
        if proved is not None:
            return Assessment(_DIRECTIONS[proved], 1.0)
        seen: set[int] = set()
        for step in self._steps_along(symbol):
            seen.add(step)
            if len(seen) == 2:
                return Assessment("neither", 1.0)
        if not seen or not self._holds(self.expr, lambda values: values.is_total):
            return UNKNOWN
        direction = seen.pop()
        is_proved = any(
            self._holds(derivative, lambda values: values.sign == direction)
            for derivative in self._derivatives(symbol)
        )
        return Assessment(_DIRECTIONS[direction], 1.0 if is_proved else _UNREFUTED)

    def _holds(self, expr: sympy.Expr, test: Callable[[Enclosure], bool]) -> bool:
        return holds_throughout(test, expr, self._interior, self.intervals, _BISECTIONS)

    def _steps_along(self, symbol: sympy.Symbol) -> Iterator[int]:
        """The signs of the changes between neighbouring points on lines through the box."""
        alone = len(self.expr.free_symbols) == 1
        shares = np.r_[1e-9, (1 - np.cos(np.linspace(0, np.pi, 200 if alone else 16)[1:-1])) / 2]
        stops = [_at_share(*self.box[symbol], share) for share in (*shares, 1 - 1e-9)]
        corners = [
            {s: _at_share(*side, end) for s, side in self.box.items()} for end in (1e-9, 1 - 1e-9)
        ]
        for point in self._trials[:1] if alone else corners + self._trials:
            values = filter(mpmath.isfinite, (self._at(point | {symbol: stop}) for stop in stops))
            yield from (1 if b > a else -1 for a, b in pairwise(values) if _differ(a, b))

    def _derivatives(self, symbol: sympy.Symbol) -> Iterator[sympy.Expr]:
        """The derivative, then the same over one denominator, which intervals often suit better."""
        size = sum(1 for _ in sympy.preorder_traversal(self.expr))
        if size <= _MOST_DIFFERENTIATED and not self.expr.has(sympy.sign):
            real = {s: sympy.Dummy(real=True) for s in self.symbols}
            derivative = self.expr.xreplace(real).diff(real[symbol])
            derivative = derivative.xreplace({dummy: s for s, dummy in real.items()})
            yield derivative
            yield sympy.together(derivative)


def _differ(first: Any, second: Any) -> bool:
    """Whether two precise values are further apart than rounding could put them."""
    gap = abs(mpmath.fsub(first, second, exact=True))
    return bool(gap > mpmath.mpf(10) ** (_DIGITS_LOST - _DIGITS) * max(abs(first), abs(second)))


def _interior(low: float, high: float) -> tuple[float, float]:
    """The range without its finite ends."""

    def inwards(end: float, towards: float) -> float:
        if math.isinf(end):
            return end
        return math.nextafter(end, towards) if end else math.copysign(sys.float_info.min, towards)

    return (inwards(low, high), inwards(high, low)) if low < high else (low, high)


def _at_share(low: float, high: float, share: float) -> float:
    """The point this share of the way through a range, which may be infinite."""
    if math.isinf(low) and math.isinf(high):
        return (share - 0.5) / (share * (1 - share))
    if math.isinf(high - low):
        return low + share / (1 - share) if math.isinf(high) else high - (1 - share) / share
    return low + share * (high - low)


def _terms(expr: sympy.Expr) -> list[sympy.Expr]:
    """Parts, each with some of the variables, whose weighted sum is the expression."""
    varying = [arg for arg in expr.args if not arg.is_number]
    if isinstance(expr, Add) or (isinstance(expr, Mul) and len(varying) == 1):
        return [term for arg in varying for term in _terms(arg)]
    return _factors(expr.args[0]) if isinstance(expr, sympy.log) else [expr]


def _factors(expr: sympy.Expr) -> list[sympy.Expr]:
    """Parts, each with some of the variables, such that the expression is a product over them."""
    if isinstance(expr, Mul):
        return [factor for arg in expr.args for factor in _factors(arg)]
    if isinstance(expr, sympy.exp) or (expr.is_Pow and expr.base.is_number):
        return _terms(expr.args[-1])
    is_power = isinstance(expr, sympy.Abs) or (expr.is_Pow and expr.exp.is_number)
    return _factors(expr.args[0]) if is_power else [expr]
