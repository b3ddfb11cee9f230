"""A formula is evaluated on exact numbers without loss."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import mpmath
import numpy as np
import sympy
from flint import arb, fmpq

from symgp.algebra.sympy_internals import precision_of
from symgp.exact.arithmetic.balls import Value, as_mpf, values
from symgp.exact.arithmetic.numbers import fraction, to_fmpq, to_sympy
from symgp.process.settings import flint_bits, mpmath_bits

_DEFAULT_DIGITS = 50
# Bits beyond those asked for, which rounding may spoil.
_GUARD_BITS = 64
# The most bits before the point that are calculated.
_MOST_BITS = 2**17


def evaluate_exactly(
    expr: sympy.Expr, columns: Mapping[str, Iterable[Any]], digits: int | None = None
) -> np.ndarray:
    """The formula's values: ints and Fractions where they are rational, and else mpmath numbers.

    Those have `digits` digits; by default as many as the formula's longest Float, and at least 50
    beyond the units. Outside the formula's domain the value is NaN.

    >>> n = sympy.Symbol("n")
    >>> evaluate_exactly(3**n + 1 / n, {"n": [1, 40, 0]}).tolist()
    [4, Fraction(486306618362277152041, 40), mpf('nan')]
    """
    given = {name: [to_fmpq(fraction(v)) for v in column] for name, column in columns.items()}
    if missing := {symbol.name for symbol in expr.free_symbols} - given.keys():
        raise ValueError(f"the formula needs the column {min(missing)!r}")
    if len(counts := set(map(len, given.values()))) != 1:
        raise ValueError("there must be at least one column, and all must have the same length")
    inputs = {symbol: given[symbol.name] for symbol in expr.free_symbols}
    longest = max(map(precision_of, expr.atoms(sympy.Float)), default=0)
    bits = mpmath.libmp.dps_to_prec(digits or _DEFAULT_DIGITS)
    bits = bits if digits else max(bits, longest)
    with flint_bits(bits + _GUARD_BITS):
        found = values(expr, inputs, counts.pop())
    result = np.empty(len(found), dtype=object)
    for row, number in enumerate(found):
        if isinstance(number, arb):
            point = {symbol: column[row] for symbol, column in inputs.items()}
            number = _refined(expr, point, number, bits, to_units=not digits and not longest)
        if isinstance(number, fmpq):
            number = int(number.p) if number.q == 1 else fraction(number)
        result[row] = number
    return result


def _refined(
    expr: sympy.Expr, point: dict[sympy.Symbol, Value], ball: arb, bits: int, to_units: bool
) -> Any:
    """A ball as an mpmath number with so many right bits, or as the integer that it proves to be.

    It is calculated again if digits cancelled. With `to_units`, the bits count from the units.
    """
    if to_units and ball.is_finite() and abs(ball) > 1:
        bits += min(int(float(abs(ball).log()) * 1.45), _MOST_BITS)
    precision = bits + _GUARD_BITS
    for _ in range(3):
        if ball.rel_accuracy_bits() < bits:
            with flint_bits(precision):
                ball = arb(values(expr, {s: [v] for s, v in point.items()}, 1)[0])
            precision *= 3
    if to_units and ball.is_finite() and ball.rad() < 1e-30 and ball.contains_integer():
        exact = sympy.expand(expr.xreplace({s: to_sympy(v) for s, v in point.items()}))
        if exact.is_Integer:
            return to_fmpq(exact)
    with mpmath_bits(bits):
        return +as_mpf(ball)
