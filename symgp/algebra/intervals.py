"""Rigorous enclosures of an expression's values over a box."""

from __future__ import annotations

import heapq
import math
import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, reduce
from typing import Any

import mpmath
import sympy

from symgp.algebra.interning import is_operation
from symgp.algebra.interval_backends import PRECISION, Piece, backend_named, outward
from symgp.algebra.primitives import Primitive, primitive_of
from symgp.algebra.sympy_internals import DOUBLE_BITS, raw_float
from symgp.process.settings import mpmath_bits

Box = Mapping[sympy.Symbol, tuple[float, float]]

REAL_LINE: Piece = (-math.inf, math.inf)
# Further pieces are joined to the last, since an operation tries every pair of them.
_MAX_PIECES = 4
# A higher power goes through the logarithm, and not through repeated products.
_MAX_WHOLE_DEGREE = 1e6


@dataclass(frozen=True, slots=True)
class Enclosure:
    """An enclosure is a few disjoint closed intervals, in order, that hold an expression's values.

    There are none if it is defined nowhere. `is_total` says that it is proved to be defined on
    the whole box.
    """

    pieces: tuple[Piece, ...]
    is_total: bool = True

    @classmethod
    def union(cls, pieces: Iterable[Piece], is_total: bool = True) -> Enclosure:
        """The enclosure of all these pieces, which may overlap."""
        merged: list[Piece] = []
        for low, high in sorted(pieces):
            if merged and (low <= merged[-1][1] or len(merged) == _MAX_PIECES):
                merged[-1] = (merged[-1][0], max(merged[-1][1], high))
            else:
                merged.append((low, high))
        return cls(tuple(merged), is_total)

    @property
    def low(self) -> float:
        return self.pieces[0][0] if self.pieces else math.inf

    @property
    def high(self) -> float:
        return self.pieces[-1][1] if self.pieces else -math.inf

    @property
    def is_bounded(self) -> bool:
        return -math.inf < self.low and self.high < math.inf

    @property
    def sign(self) -> int | None:
        """1 if no value is negative, -1 if none is positive, and otherwise None."""
        if self.low >= 0:
            return 1
        return -1 if self.high <= 0 else None

    def __contains__(self, value: Any) -> bool:
        return any(low <= value <= high for low, high in self.pieces)

    def within(self, low: float, high: float) -> Enclosure:
        """The part of the enclosure that lies between two bounds."""
        cut = ((max(a, low), min(b, high)) for a, b in self.pieces if a <= high and b >= low)
        return Enclosure(tuple(cut), self.is_total)


ANYTHING = Enclosure((REAL_LINE,), is_total=False)


def enclose(expr: sympy.Expr, box: Box, intervals: str = "mpmath") -> Enclosure:
    """Intervals that hold the expression's value at every point of the box where it has one.

    A symbol that the box leaves out ranges over the real line. Each occurrence of a variable is
    enclosed on its own, so the result can be wider than the true range:

    >>> x = sympy.Symbol("x")
    >>> enclose(x**2 - x, {x: (0, 1)}).pieces
    ((-1.0, 1.0),)
    >>> enclose(sympy.sqrt(x), {x: (-1, 4)})
    Enclosure(pieces=((0.0, 2.0),), is_total=False)
    """
    return Encloser(box, intervals).of(expr)


class Encloser:
    """An encloser finds enclosures over one box, and remembers those of subexpressions."""

    def __init__(
        self,
        box: Box,
        intervals: str = "mpmath",
        known: Iterable[tuple[sympy.Basic, Enclosure]] = (),
    ) -> None:
        self.intervals = intervals
        self._backend = backend_named(intervals)
        self._known: dict[sympy.Basic, Enclosure] = dict(known)
        for symbol, (low, high) in box.items():
            if not low <= high:
                raise ValueError(f"the range of {symbol} must run upwards, not {low} to {high}")
            self._known[symbol] = Enclosure(((float(low), float(high)),))

    def of(self, expr: sympy.Basic) -> Enclosure:
        found = self._known.get(expr)
        if found is None:
            found = self._known[expr] = self._compute(expr)
        return found

    def call(self, function: sympy.Lambda, args: Sequence[Enclosure]) -> Enclosure:
        """The enclosure of a function whose arguments range over these enclosures."""
        return self._binding(function, args).of(function.expr)

    def _binding(self, function: sympy.Lambda, args: Sequence[Enclosure]) -> Encloser:
        """An encloser in which the function's variables range over these enclosures."""
        return Encloser({}, self.intervals, zip(function.variables, args, strict=True))

    def _compute(self, expr: sympy.Basic) -> Enclosure:
        if not expr.args:
            return Enclosure((REAL_LINE,)) if expr.is_Symbol else _constant(expr)
        if isinstance(expr, sympy.Piecewise):
            branches = (self.of(branch) for branch, _ in expr.args)
            return Enclosure.union((p for branch in branches for p in branch.pieces), False)
        if not is_operation(expr):
            return ANYTHING
        args = [self.of(arg) for arg in expr.args]
        if not all(arg.pieces for arg in args):
            return Enclosure((), False)
        if expr.is_Add:
            return reduce(lambda a, b: self._lift(operator.add, a, b), args)
        if expr.is_Mul:
            return reduce(self._multiply, args)
        if expr.is_Pow:
            return self._power(*args)
        primitive = primitive_of(expr.func, len(args))
        if len(args) > primitive.arity:
            return reduce(lambda a, b: self._apply(primitive, [a, b]), args)
        return self._apply(primitive, args)

    def _lift(self, operation: Callable[..., Any], *args: Enclosure) -> Enclosure:
        """A back end's operation on every combination of the pieces of one or two arguments."""
        wrap, unwrap = self._backend.wrap, self._backend.unwrap
        first, last = args[0], args[-1]
        if len(args) == 1:
            results = [operation(wrap(*a)) for a in first.pieces]
        else:
            results = [operation(wrap(*a), wrap(*b)) for a in first.pieces for b in last.pieces]
        pieces = [piece for result in results for piece in unwrap(result)]
        return Enclosure.union(pieces, first.is_total and last.is_total)

    def _multiply(self, first: Enclosure, second: Enclosure) -> Enclosure:
        product = self._lift(operator.mul, first, second)
        # The libraries give up the sign when zero meets infinity.
        if product.is_bounded or first.sign is None or second.sign is None:
            return product
        return product.within(*((0.0, math.inf) if first.sign == second.sign else (-math.inf, 0.0)))

    def _whole_power(self, base: Enclosure, degree: int) -> Enclosure:
        if degree < 0:
            nonzero = tuple(piece for piece in base.pieces if piece != (0, 0))
            base = Enclosure(nonzero, base.is_total and 0 not in base)
            base = self._lift(lambda x: 1 / x, base)
        return base if abs(degree) == 1 else self._lift(lambda x: x ** abs(degree), base)

    def _power(self, base: Enclosure, exponent: Enclosure) -> Enclosure:
        functions, degree = self._backend.functions, exponent.low
        is_small_number = (
            degree == exponent.high and abs(degree) < _MAX_WHOLE_DEGREE and exponent.is_total
        )
        if is_small_number and degree.is_integer():
            return self._whole_power(base, int(degree))
        if is_small_number and (2 * degree).is_integer():
            radicand = Enclosure(base.within(0.0, math.inf).pieces, base.is_total and base.low >= 0)
            return self._whole_power(self._lift(functions["sqrt"], radicand), int(2 * degree))

        def of_positive(bases: Enclosure) -> list[Piece]:
            bases = Enclosure(tuple(p for p in bases.within(0.0, math.inf).pieces if p[1] > 0))
            logarithm = self._multiply(self._lift(functions["log"], bases), exponent)
            return list(self._lift(functions["exp"], logarithm).pieces)

        pieces = of_positive(base)
        if 0 in base and exponent.high > 0:
            pieces.append((0.0, 0.0))
        if 0 in base and 0 in exponent:
            pieces.append((1.0, 1.0))
        # A negative base has a power, of either sign, only where the exponent is whole.
        if base.low < 0 and any(b - a >= 1 or math.ceil(a) <= b for a, b in exponent.pieces):
            sizes = of_positive(Enclosure.union((-b, -a) for a, b in base.pieces))
            pieces += sizes + [(-b, -a) for a, b in sizes]
        defined = base.low > 0 or (base.low >= 0 and exponent.low >= 0)
        return Enclosure.union(pieces, defined and base.is_total and exponent.is_total)

    def _apply(self, primitive: Primitive, args: list[Enclosure]) -> Enclosure:
        """The enclosure of a primitive, by the back end, by monotonicity or by its definition."""
        is_monotone = primitive.direction is not None or primitive.trough is not None
        if primitive.definition is not None and not is_monotone:
            return self.call(primitive.definition, args)
        is_total = all(arg.is_total for arg in args)
        if primitive.domain is not None:
            inner = self._binding(primitive.domain, args)
            is_total = is_total and inner._proves(primitive.domain.expr)
            args = [args[0].within(*_span(primitive.domain)), *args[1:]]
        is_at_zero = len(args) == 1 and args[0].pieces == ((0, 0),)
        if primitive.pole is not None and is_at_zero and primitive.pole(0) == 0:
            return Enclosure((), False)
        if primitive.name in self._backend.functions:
            values = self._lift(self._backend.functions[primitive.name], *args)
        elif is_monotone:
            values = Enclosure.union(_by_ends(primitive, args))
        elif primitive.name in backend_named("mpmath").functions:
            values = Encloser({})._apply(primitive, args)
        else:
            values = ANYTHING
        return Enclosure(values.within(*primitive.image).pieces, is_total and values.is_total)

    def _proves(self, condition: sympy.Basic) -> bool:
        """Whether the enclosures show that a condition holds on the whole box."""
        if isinstance(condition, sympy.And | sympy.Or):
            quantifier = all if isinstance(condition, sympy.And) else any
            return quantifier(map(self._proves, condition.args))
        left, right = map(self.of, condition.args)
        if isinstance(condition, sympy.Ne):
            return left.low > right.high or left.high < right.low
        return _ORDERS[condition.rel_op](left, right)


_ORDERS: dict[str, Callable[[Enclosure, Enclosure], bool]] = {
    ">": lambda left, right: left.low > right.high,
    ">=": lambda left, right: left.low >= right.high,
    "<": lambda left, right: left.high < right.low,
    "<=": lambda left, right: left.high <= right.low,
    "==": lambda left, right: left.low == left.high == right.low == right.high,
}


@lru_cache(maxsize=256)
def _span(domain: sympy.Lambda) -> Piece:
    """The ends of a domain, as far as it states bounds on its first argument."""
    (low, high), first = REAL_LINE, domain.variables[0]
    for bound in sympy.And.make_args(domain.expr):
        if hasattr(bound, "gts") and bound.gts == first and bound.lts.is_Number:
            low = float(bound.lts)
        elif hasattr(bound, "lts") and bound.lts == first and bound.gts.is_Number:
            high = float(bound.gts)
    return low, high


def _around(value: float) -> Piece:
    """The doubles on each side of a rounded value."""
    return math.nextafter(value, -math.inf), math.nextafter(value, math.inf)


def _constant(atom: sympy.Basic) -> Enclosure:
    if atom.is_Float:
        return Enclosure((outward(raw_float(atom), raw_float(atom)),))
    if atom.is_Rational:
        roundings = (mpmath.libmp.round_floor, mpmath.libmp.round_ceiling)
        ends = (mpmath.libmp.from_rational(atom.p, atom.q, DOUBLE_BITS, way) for way in roundings)
        return Enclosure((outward(*ends),))
    return Enclosure((_around(float(atom)),)) if atom.is_NumberSymbol else Enclosure((), False)


def _by_ends(primitive: Primitive, args: Sequence[Enclosure]) -> Iterable[Piece]:
    """The ranges of a function that takes its extremes at the ends or at its trough."""
    for first in args[0].pieces:
        points = [
            (first[0], *(arg.low for arg in args[1:])),
            (first[1], *(arg.high for arg in args[1:])),
        ]
        if primitive.trough is not None and first[0] < primitive.trough < first[1]:
            points.append((primitive.trough,))
        with mpmath_bits(PRECISION):
            exact = [primitive.evaluate_precisely(*map(mpmath.mpf, point)) for point in points]
        ends = [
            (float(value),) * 2 if primitive.is_exact or value == 0 else _around(float(value))
            for value in exact
        ]
        yield min(low for low, _ in ends), max(high for _, high in ends)


def halves(box: Box, whole: Box) -> list[Box]:
    """The box cut across the side that is longest relative to the same side of `whole`."""

    def share(symbol: sympy.Symbol) -> float:
        (low, high), (start, end) = box[symbol], whole[symbol]
        return 1.0 if math.isinf(high - low) else (high - low) / (end - start or 1.0)

    symbol = max(box, key=share)
    low, high = box[symbol]
    if low < 0 < high and (math.isinf(high - low) or min(-low, high) > (high - low) / 4):
        middle = 0.0
    elif math.isinf(high - low):
        middle = 2 * low + 1 if low >= 0 else 2 * high - 1
    else:
        middle = low / 2 + high / 2
    return [{**box, symbol: (low, middle)}, {**box, symbol: (middle, high)}]


def restricted(box: Box, expr: sympy.Expr) -> Box:
    """The sides of the box that the expression depends on, in a fixed order."""
    symbols = sorted(expr.free_symbols, key=lambda symbol: symbol.name)
    return {symbol: box.get(symbol, REAL_LINE) for symbol in symbols}


def holds_throughout(
    test: Callable[[Enclosure], bool],
    expr: sympy.Expr,
    box: Box,
    intervals: str = "mpmath",
    bisections: int = 12,
) -> bool:
    """Whether the box can be cut into parts on each of which the enclosure passes the test."""
    whole = restricted(box, expr)
    pending = [whole]
    while pending:
        part = pending.pop()
        if not test(enclose(expr, part, intervals)):
            if bisections == 0 or not part:
                return False
            bisections -= 1
            pending += halves(part, whole)
    return True


def tight_bounds(
    expr: sympy.Expr, box: Box, intervals: str = "mpmath", bisections: int = 200
) -> Piece:
    """Rigorous bounds, tightened by cutting whichever part of the box sets them.

    >>> x = sympy.Symbol("x")
    >>> [round(bound, 2) for bound in tight_bounds(x**2 - x, {x: (0, 1)})]
    [-0.25, 0.0]
    """
    whole = restricted(box, expr)

    def least(bound: Callable[[Enclosure], float]) -> float:
        queue = [(bound(enclose(expr, whole, intervals)), 0, whole)]
        steps = bisections if whole else 0  # A constant has no side to cut.
        for step in range(1, steps + 1):
            outer, _, part = heapq.heappop(queue)
            for side, half in enumerate(halves(part, whole)):
                inner = max(outer, bound(enclose(expr, half, intervals)))
                heapq.heappush(queue, (inner, 2 * step + side, half))
        return queue[0][0]

    # Adding to zero turns -0.0 into 0.0.
    return least(lambda values: values.low) + 0.0, 0.0 - least(lambda values: -values.high)
