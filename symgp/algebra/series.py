"""Exact Taylor series in several variables, with a bound on the work."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from functools import reduce
from itertools import count, islice
from operator import add

import mpmath
import sympy
from sympy import Add, Mul, S

from symgp.algebra.precise import precise_value
from symgp.algebra.primitives import expand_definitions

# The coefficient for each tuple of powers.
Series = dict[tuple[int, ...], sympy.Expr]

# Exact arithmetic has no bound of its own, so the order is halved when a series needs more
# products of terms than this, or a constant with more bits or more nodes.
_MAX_PRODUCTS = 20_000
_MAX_BITS = 10_000
_MAX_CONSTANT_NODES = 40
# SymPy writes out the gamma function of a whole number.
_MAX_GAMMA_ARGUMENT = 200
# Differentiating is charged as so many products for each node of the result.
_PRODUCTS_PER_NODE = 10


class _TooMuchWork(Exception):
    """The series of this order would pass a bound on the work."""


def taylor_series(
    expr: sympy.Expr, centre: Mapping[sympy.Symbol, sympy.Expr], order: int
) -> tuple[sympy.Expr, int]:
    """The Taylor polynomial of this total order about the centre, and the order that was reached.

    That is lower than the one asked for if the work would be too great. It raises `ValueError`
    where a part of the formula is not smooth at the centre, even if the whole is.

    >>> x, y = sympy.symbols("x y")
    >>> taylor_series(sympy.exp(x) * sympy.log(y), {x: 0, y: 1}, 2)
    (x*(y - 1) + y - (y - 1)**2/2 - 1, 2)
    """
    expr = expand_definitions(expr)
    for halvings in range(order.bit_length() + 1):
        reached = order >> halvings
        try:
            series = _Expansion(centre, reached).of(expr)
        except _TooMuchWork:
            continue
        return polynomial_about(centre, series), reached
    raise ValueError("the formula's exact value at the centre is too large to write down")


def polynomial_about(centre: Mapping[sympy.Symbol, sympy.Expr], series: Series) -> sympy.Expr:
    """The series as a polynomial in the variables' offsets from the centre."""
    offsets = [symbol - value for symbol, value in centre.items()]
    return Add(*(Mul(c, *map(pow, offsets, powers)) for powers, c in series.items()))


def round_point_in(low: float, high: float) -> sympy.Rational:
    """The number with the fewest digits in the middle half of a range.

    >>> round_point_in(0.2, 2), round_point_in(1.62, 1.66)
    (1, 41/25)
    """
    if math.isinf(high - low):
        return S.Zero if low < 0 < high else round_point_in(*_finite_stretch(low, high))
    middle, reach = sympy.Rational(low / 2 + high / 2), (high - low) / 4
    if reach == 0:
        return middle
    for digits in count(math.ceil(math.log10(reach)) + 1, -1):
        step = S(10) ** digits
        if abs((point := round(middle / step) * step) - middle) <= reach:
            break
    return point


def _finite_stretch(low: float, high: float) -> tuple[float, float]:
    """A finite range that starts at the one finite end of a range."""
    return (low, low + 2 * max(abs(low), 1)) if low >= 0 else (high - 2 * max(abs(high), 1), high)


class _Expansion:
    """An expansion does arithmetic on truncated series, so it never differentiates the whole."""

    def __init__(self, centre: Mapping[sympy.Symbol, sympy.Expr], order: int) -> None:
        self._centre, self._order = centre, order
        self._constant = (0,) * len(centre)
        self._work = 0

    def _charge(self, work: int) -> None:
        self._work += work
        if self._work > _MAX_PRODUCTS:
            raise _TooMuchWork

    def of(self, expr: sympy.Expr) -> Series:
        if expr.is_number:
            return {self._constant: expr}
        if expr in self._centre:
            line = {self._constant: S(self._centre[expr])}
            if self._order > 0:
                line[tuple(int(symbol == expr) for symbol in self._centre)] = S.One
            return line
        if expr.is_Add:
            return self._sum([self.of(term) for term in expr.args])
        if expr.is_Mul:
            return reduce(self._product, map(self.of, expr.args))
        if expr.is_Pow and not expr.exp.is_number:
            exponent = self._product(self.of(expr.exp), self._call(sympy.log, self.of(expr.base)))
            return self._call(sympy.exp, exponent)
        if expr.is_Pow:
            return self._power(self.of(expr.base), expr.exp)
        if isinstance(expr, sympy.Min | sympy.Max):
            branches = sorted(
                map(self.of, expr.args), key=self._value, reverse=expr.func is sympy.Max
            )
            if self._value(branches[0]) != self._value(branches[1]):
                return branches[0]
        elif len(expr.args) == 1 and isinstance(expr, sympy.Function):
            return self._call(expr.func, self.of(expr.args[0]))
        raise ValueError(f"{expr} has no Taylor series at the centre")

    def _value(self, series: Series) -> sympy.Expr:
        return series.get(self._constant, S.Zero)

    def _sum(self, terms: list[Series]) -> Series:
        return _collected((powers, c) for term in terms for powers, c in term.items())

    def _product(self, first: Series, second: Series) -> Series:
        def products() -> Iterator[tuple[tuple[int, ...], sympy.Expr]]:
            for left, a in first.items():
                room = self._order - sum(left)
                for right, b in second.items():
                    if sum(right) <= room:
                        powers = tuple(map(add, left, right))
                        self._charge(len(Add.make_args(a)) * len(Add.make_args(b)))
                        yield from (
                            (powers, u * v) for u in Add.make_args(a) for v in Add.make_args(b)
                        )

        return _collected(products())

    def _compose(self, coefficients: Iterator[sympy.Expr], inner: Series) -> Series:
        """The sum of `coefficients[k] * (inner - inner(centre))**k`."""
        offset = {powers: c for powers, c in inner.items() if powers != self._constant}
        raised, terms = {self._constant: S.One}, []
        for coefficient in islice(coefficients, self._order + 1):
            if not mpmath.isfinite(precise_value(coefficient, {})):
                raise ValueError("the formula is not smooth at the centre")
            terms.append(self._product({self._constant: coefficient}, raised))
            raised = self._product(raised, offset)
        return self._sum(terms)

    def _argument(self, series: Series, degree: float = 1.0) -> sympy.Expr:
        """The value at the centre, unless raising it to the degree would be huge."""
        value = self._value(series)
        bits = sum(n.p.bit_length() + n.q.bit_length() for n in value.atoms(sympy.Rational))
        if bits * max(degree, 1) > _MAX_BITS or _node_count(value) > _MAX_CONSTANT_NODES:
            raise _TooMuchWork
        return value

    def _power(self, base: Series, degree: sympy.Expr) -> Series:
        """A constant power of a series, by the binomial series."""
        value = self._argument(base, abs(float(degree)))
        steps = range(int(degree) + 1) if degree.is_Integer and degree > 0 else count()
        return self._compose(
            (sympy.binomial(degree, k) * value ** (degree - k) for k in steps), base
        )

    def _call(self, head: type, inner: Series) -> Series:
        """A function of a series, by the function's own derivatives at the centre."""
        value, t = self._argument(inner), sympy.Dummy(real=True)
        if head is sympy.gamma and abs(value) > _MAX_GAMMA_ARGUMENT:
            raise _TooMuchWork

        def coefficients() -> Iterator[sympy.Expr]:
            derivative = head(t)
            for k in count():
                yield derivative.xreplace({t: value}) / math.factorial(k)
                derivative = derivative.diff(t)
                self._charge(_PRODUCTS_PER_NODE * _node_count(derivative))

        return self._compose(coefficients(), inner)


def _node_count(expr: sympy.Expr) -> int:
    return sum(1 for _ in sympy.preorder_traversal(expr))


def _collected(terms: Iterator[tuple[tuple[int, ...], sympy.Expr]]) -> Series:
    """The series whose coefficients are the sums of the terms with the same powers."""
    gathered: dict[tuple[int, ...], list[sympy.Expr]] = {}
    for powers, term in terms:
        gathered.setdefault(powers, []).append(term)
    return {powers: total for powers, parts in gathered.items() if (total := Add(*parts)) != 0}
