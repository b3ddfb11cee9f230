"""A formula's exact Taylor coefficients at 0 come from FLINT's arithmetic on rational series.

Unlike `algebra.series`, this passes removable singularities and reaches hundreds of terms quickly,
but only for one variable and rational coefficients.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import sympy
from flint import fmpq, fmpq_series

from symgp.exact.arithmetic.numbers import to_fmpq, to_sympy
from symgp.exact.sequences.laws import X
from symgp.process.settings import series_length

_EVEN = ("cos", "cosh")
_ODD = ("sin", "tan", "asin", "atan", "sinh", "tanh", "asinh", "atanh")


class NoRationalSeries(ArithmeticError):
    """The formula has no power series at 0 that this module can find in rational numbers."""


class _ScaledSeries(NamedTuple):
    """A scaled series is scale * x**shift * series, where only the scale may be irrational."""

    scale: sympy.Expr
    shift: int
    series: fmpq_series


def series_of(values: Sequence[fmpq]) -> fmpq_series:
    return fmpq_series(list(values), prec=len(values))


def listed(series: fmpq_series) -> list[fmpq]:
    """Every known coefficient, with the zeros at the end."""
    known = series.coeffs()
    return known + [fmpq(0)] * (series.prec - len(known))


def coefficients(expression: sympy.Expr, count: int) -> list[fmpq]:
    """The first Taylor coefficients of a formula in x, or else `NoRationalSeries` is raised.

    >>> coefficients(X / (sympy.exp(X) - 1), 5)
    [1, -1/2, 1/12, 0, -1/720]
    """
    # Dividing by a series that starts late loses coefficients at the end.
    for spare in (4, 40):
        with series_length(count + spare):
            values = listed(_plain(_expand(expression)))
        if len(values) >= count:
            return values[:count]
    raise NoRationalSeries(expression)


def _expand(expression: sympy.Expr) -> _ScaledSeries:
    """The series of a formula, built from those of its parts."""
    if not expression.has(X):
        return _ScaledSeries(expression, 0, fmpq_series([1]))
    if expression == X:
        return _ScaledSeries(sympy.S.One, 1, fmpq_series([1]))
    if expression.is_Pow and expression.exp.is_Rational:
        return _power(_leading(_expand(expression.base)), expression.exp)
    if expression.is_Pow:
        exponent = expression.exp * sympy.log(expression.base)
        return _call("exp", _expand(exponent))
    first, *others = map(_expand, expression.args)
    if expression.is_Mul:
        for scale, shift, series in others:
            first = _ScaledSeries(first.scale * scale, first.shift + shift, first.series * series)
        return first
    if expression.is_Add:
        least = min(part.shift for part in (first, *others))
        parts = (
            _ScaledSeries(c / first.scale, shift - least, s) for c, shift, s in (first, *others)
        )
        return _ScaledSeries(first.scale, least, sum(map(_plain, parts), fmpq_series([])))
    return _call(type(expression).__name__, first)


def _plain(part: _ScaledSeries) -> fmpq_series:
    """A scaled series multiplied out, if it is rational and has no pole."""
    values = listed(part.series)
    if not part.scale.is_Rational or any(values[: max(-part.shift, 0)]):
        raise NoRationalSeries(part.scale)
    moved = [fmpq(0)] * part.shift + values[max(-part.shift, 0) :]
    return series_of(moved) * to_fmpq(part.scale)


def _leading(part: _ScaledSeries) -> _ScaledSeries:
    """The same function, scaled and shifted so that its series starts with 1."""
    values = listed(part.series)
    if not any(values):
        raise NoRationalSeries(0)
    zeros = part.series.valuation()
    series = series_of(values[zeros:]) / values[zeros]
    return _ScaledSeries(part.scale * to_sympy(values[zeros]), part.shift + zeros, series)


def _power(base: _ScaledSeries, exponent: sympy.Rational) -> _ScaledSeries:
    """A rational power of a scaled series that starts with 1."""
    if base.shift and exponent.q > 1:
        raise NoRationalSeries(exponent)
    if exponent.q > 2:
        series = (base.series.log() * to_fmpq(exponent)).exp()
    else:
        root = base.series.sqrt() if exponent.q == 2 else base.series
        series = (root if exponent > 0 else root.inv()) ** abs(exponent.p)
    return _ScaledSeries(base.scale**exponent, base.shift * exponent.p, series)


def _call(name: str, inner: _ScaledSeries) -> _ScaledSeries:
    """A function, by SymPy's name, of a scaled series."""
    square = inner.scale**2
    if not inner.scale.is_Rational and square.is_Rational and name in _EVEN + _ODD:
        # If c^2 is rational, so is the series of an even function of c u, or of an odd one over c.
        outer = listed(apply(name, fmpq_series([0, 1])))
        scaled = series_of([c * to_fmpq(square) ** (k // 2) for k, c in enumerate(outer)])
        argument = _plain(inner._replace(scale=sympy.S.One))
        if argument[0] == 0:
            return _ScaledSeries(inner.scale if name in _ODD else sympy.S.One, 0, scaled(argument))
    return _ScaledSeries(sympy.S.One, 0, apply(name, _plain(inner)))


def apply(name: str, series: fmpq_series) -> fmpq_series:
    """A function, by SymPy's name, of a series that starts with 0, or with 1 for the logarithm."""
    if series[0] != (1 if name == "log" else 0):
        raise NoRationalSeries(name)
    if name == "LambertW":
        x = fmpq_series([0, 1])
        return (x * x.exp()).reversion()(series)
    if name not in ("exp", "log", *_EVEN, *_ODD):
        raise NoRationalSeries(name)
    return getattr(series, name)()
