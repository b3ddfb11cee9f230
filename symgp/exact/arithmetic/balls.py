"""A formula is evaluated in rational arithmetic where that suffices, and otherwise in balls.

A ball, FLINT's `arb`, is a midpoint and a radius that is certain to cover the true value. It has
the precision set by `flint_bits`, cannot overflow, and is NaN outside a function's domain.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from functools import partial, reduce
from typing import Any

import flint
import mpmath
import sympy
from flint import arb, fmpq, fmpz

from symgp.algebra.precise import precise_value
from symgp.algebra.primitives import Defined, expand_definitions
from symgp.algebra.sympy_internals import raw_float
from symgp.exact.arithmetic.numbers import MAX_BITS, fraction, to_fmpq, to_sympy

Value = Any
"""A value is a rational number (`fmpq`) or a ball (`arb`)."""
Columns = Mapping[sympy.Symbol, Sequence[Value]]

# A larger factorial is a ball, since its digits would run to a million.
_LARGEST_FACTORIAL = 200_000
# SymPy and FLINT have the same names for these functions.
_SAME_NAME = "exp log sin cos tan cot sec csc asin acos atan sinh cosh tanh asinh acosh atanh erf"


def values(expr: sympy.Expr, columns: Columns, count: int) -> list[Value]:
    """The formula's value on each of `count` rows, rational if it can be and else a ball.

    >>> n = sympy.Symbol("n")
    >>> values(sympy.sqrt(n) + 3**n, {n: [fmpq(49), fmpq(-1)]}, 2)
    [239299329230617529590090, nan]
    >>> value(sympy.sqrt(n), {n: fmpq(2)}).str(5)
    '[1.4142 +/- 1.36e-5]'
    """
    if expr.is_Symbol:
        return list(columns[expr])
    if not expr.args:
        return [_constant(expr)] * count
    if count > 1 and not expr.free_symbols:
        return values(expr, {}, 1) * count
    if isinstance(expr, Defined):
        return values(expand_definitions(expr), columns, count)
    function = _FUNCTIONS.get(expr.func)
    if function is None or (len(expr.args) > 1 and expr.func not in _SEVERAL_ARGUMENTS):
        return [_by_sympy(expr, {s: c[row] for s, c in columns.items()}) for row in range(count)]
    arguments = [values(arg, columns, count) for arg in expr.args]
    if len(arguments) == 1:
        return list(map(function, arguments[0]))
    return reduce(lambda left, right: list(map(function, left, right)), arguments)


def value(expr: sympy.Expr, point: Mapping[sympy.Symbol, Value] | None = None) -> arb:
    """The formula's value at one point, as a ball."""
    return arb(values(expr, {s: [v] for s, v in (point or {}).items()}, 1)[0])


def sign_of(ball: arb) -> int:
    """The sign of every number in the ball, or 0 if they differ."""
    return int(ball > 0) - int(ball < 0)


def midpoint(number: Value) -> Fraction:
    """The centre of a ball, or a rational number itself, as an exact fraction."""
    if isinstance(number, fmpq):
        return fraction(number)
    mantissa, exponent = number.mid().man_exp()
    return int(mantissa) * Fraction(2) ** int(exponent)


def as_mpf(ball: arb) -> mpmath.mpf:
    """The ball's midpoint as an mpmath number with all its bits, or NaN."""
    if not ball.is_finite():
        return mpmath.nan
    return mpmath.mp.make_mpf(mpmath.libmp.from_man_exp(*map(int, ball.mid().man_exp())))


def _constant(atom: sympy.Expr) -> Value:
    """The value of a number or a named constant. One that is not real is NaN."""
    if atom.is_Rational:
        return to_fmpq(atom)
    number = atom if atom.is_Float else atom.evalf(flint.ctx.prec // 3 + 10)
    if not number.is_Float:
        return arb("nan")
    sign, mantissa, exponent, _ = map(int, raw_float(number))
    return arb((-1) ** sign * mantissa) * arb(2) ** exponent * arb(1, arb(2) ** -flint.ctx.prec)


def _by_sympy(expr: sympy.Expr, point: Mapping[sympy.Symbol, Value]) -> Value:
    """Evaluate a function that FLINT lacks. This loses the radius, so no proof may use it."""
    digits = flint.ctx.prec // 3 + 10
    known = {
        symbol: to_sympy(v) if isinstance(v, fmpq) else sympy.Float(as_mpf(v), digits)
        for symbol, v in point.items()
    }
    if expr.has(sympy.jn, sympy.yn):  # SymPy's values of these have the wrong sign below zero.
        numbers = {symbol: number.evalf(digits) for symbol, number in known.items()}
        return _constant(sympy.Float(precise_value(expr, numbers, digits), digits))
    try:
        result = expr.subs(known).doit()
    except (TypeError, ValueError):  # A comparison with NaN, or a pole.
        return arb("nan")
    result = result if result.is_Rational else result.evalf(digits)
    if result.has(sympy.Function) and result.is_number:  # SymPy has no value for erfcinv, say.
        result = sympy.Float(precise_value(result, {}, digits), digits)
    return _constant(result) if result.is_Number else arb("nan")


def _power(base: Value, exponent: Value) -> Value:
    """A power, which stays rational if it is rational and not too long."""
    if isinstance(exponent, arb) and exponent.is_integer() and abs(exponent) < MAX_BITS:
        exponent = fmpq(exponent.unique_fmpz())
    if not (isinstance(base, fmpq) and isinstance(exponent, fmpq)):
        return arb(base) ** arb(exponent)
    if base == 0:
        return arb("nan") if exponent < 0 else fmpq(int(exponent == 0))
    if exponent.q == 1 and abs(base) == 1:
        return base ** int(exponent.p % 2)
    if base.height_bits() * abs(exponent.p) <= MAX_BITS:
        if exponent.q == 1:
            return base ** int(exponent.p)
        if base > 0 and exponent.q <= base.height_bits() + 1:
            order = int(exponent.q)
            if (root := fmpq(base.p.root(order), base.q.root(order))) ** order == base:
                return root ** int(exponent.p)
    return arb(base) ** arb(exponent)


def _factorial(number: Value) -> Value:
    if isinstance(number, fmpq) and number.q == 1 and 0 <= number <= _LARGEST_FACTORIAL:
        return fmpq(fmpz.fac_ui(int(number.p)))
    return arb(number + 1).gamma()


def _sign(number: Value) -> Value:
    return fmpq(sign_of(number)) if isinstance(number, fmpq) else number.sgn()


def _on_ball(name: str, number: Value) -> arb:
    return getattr(arb(number), name)()


_FUNCTIONS: dict[Any, Callable[..., Value]] = {
    **{getattr(sympy, name): partial(_on_ball, name) for name in _SAME_NAME.split()},
    sympy.Add: operator.add,
    sympy.Mul: operator.mul,
    sympy.Pow: _power,
    sympy.Abs: abs,
    sympy.sign: _sign,
    sympy.factorial: _factorial,
    sympy.gamma: lambda number: _factorial(number - 1),
    sympy.LambertW: partial(_on_ball, "lambertw"),
}
_SEVERAL_ARGUMENTS = (sympy.Add, sympy.Mul, sympy.Pow)
