"""An algebraic generating function y satisfies a polynomial equation P(x, y) = 0."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import sympy
from flint import fmpq, fmpq_poly, nmod_poly

from symgp.engine.budget import Budget
from symgp.exact.arithmetic.null_space import PRIME, Column, first_dependency
from symgp.exact.sequences.laws import Guess, SequenceLaw, Terms, X, Y
from symgp.exact.sequences.polynomials import expanded, quotient
from symgp.exact.sequences.power_series import coefficients, series_of
from symgp.process.settings import series_length

_ONE = fmpq_poly([1])


@dataclass(frozen=True)
class AlgebraicSeries(SequenceLaw):
    """An algebraic series is the root of P(x, y) that starts with the initial terms.

    `parts[i]` is the polynomial in x that multiplies y**i, where y starts at x**0.
    """

    parts: tuple[tuple[fmpq, ...], ...]
    initial: Terms

    def values(self, count: int) -> list[fmpq]:
        """The first terms, by Newton's method.

        A step takes m known terms to 2 m - v, if dP/dy starts at x**v.
        """
        known, y = len(self.initial), fmpq_poly(self.initial.values)
        lag = _valuation(self._residual(y, known)[1])
        if lag >= known:
            raise ZeroDivisionError("the initial terms do not choose a branch")
        while known < count:
            known = min(2 * known - lag, count)
            error, derivative = (p.right_shift(lag) for p in self._residual(y, known + lag))
            with series_length(known):
                top, bottom = (series_of([p[i] for i in range(known)]) for p in (error, derivative))
                y -= fmpq_poly((top * bottom.inv()).coeffs())
        return [y[i] for i in range(count)]

    def _residual(self, y: fmpq_poly, count: int) -> tuple[fmpq_poly, fmpq_poly]:
        """The first `count` coefficients of P and of dP/dy at the series y."""
        value = derivative = fmpq_poly()
        for part in reversed(self.parts):
            derivative = derivative.mul_low(y, count) + value
            value = (value.mul_low(y, count) + fmpq_poly(list(part))).truncate(count)
        return value, derivative

    def equation(self) -> sympy.Eq:
        start = self.initial.start
        parts = [(fmpq_poly(list(part)), -start * i) for i, part in enumerate(self.parts)]
        least = min(_valuation(part) + shift for part, shift in parts if part != 0)
        terms = [
            sympy.Mul(quotient(part, _ONE, X), X ** (shift - least), Y**i)
            for i, (part, shift) in enumerate(parts)
        ]
        return sympy.Eq(sympy.Add(*terms), 0, evaluate=False)

    def generating_function(self) -> sympy.Expr | None:
        """The root by the quadratic formula, if P is quadratic in y."""
        if len(self.parts) != 3:
            return None
        c, b, a = (fmpq_poly(list(part)) for part in self.parts)
        discriminant, radicand = b * b - 4 * a * c, _ONE
        for factor, power in discriminant.factor_squarefree()[1]:
            radicand *= factor ** (power % 2)
        radicand /= radicand[0]
        outside = (discriminant // radicand).sqrt()
        root = sympy.sqrt(expanded(radicand, X))
        common = b.gcd(outside)
        common *= outside[_valuation(outside)] / common[_valuation(common)]
        for sign in (1, -1):
            top = sympy.Add(
                quotient(-b, common, X), sympy.Mul(sign, quotient(outside, common, X), root)
            )
            scale = quotient(common, 2 * a, X)
            if scale.could_extract_minus_sign():
                top, scale = -top, -scale
            form = top * scale
            if b == 0:
                form = sign * quotient(outside * radicand, 2 * a, X) / root
                form = min(form, top * scale, key=sympy.count_ops)
            try:
                if coefficients(form, len(self.initial)) == self.initial.values:
                    return X**self.initial.start * form
            except ArithmeticError:  # The other branch has a pole.
                continue
        return None


def algebraic_guesses(terms: Terms, degrees: Iterable[int], budget: Budget) -> Iterator[Guess]:
    """Yield the equation of least degree in x, for each of these degrees in y that has one."""
    for degree in degrees:
        found = first_dependency(partial(_columns, degree), terms.values, budget)
        if found is None:
            continue
        parts = [fmpq_poly(found.coefficients[i :: degree + 1]) for i in range(degree + 1)]
        if parts[-1] != 0 and parts[0] != 0:
            scale = math.lcm(*(int(part.denom()) for part in parts))
            scale *= 1 if parts[-1][_valuation(parts[-1])] > 0 else -1
            whole = tuple(tuple((part * scale).coeffs()) for part in parts)
            law = AlgebraicSeries(whole, terms.first(found.rows_used))
            yield Guess(law, found.rows_used, 3 + 2 * math.log2(degree))


def _columns(degree: int, values: list[Any]) -> list[Column]:
    """The coefficients of 1, y, ..., y^d, then of the same times x, times x^2 and so on."""
    count = len(values)
    y = fmpq_poly(values) if isinstance(values[0], fmpq) else nmod_poly(values, PRIME)
    powers = [y.pow_trunc(i, count) if i else y * 0 + 1 for i in range(degree + 1)]
    rows = [[power[i] for i in range(count)] for power in powers]
    shifts = range(count // (degree + 1) + 1)
    zeros = [values[0] * 0] * count
    columns: list[Column] = [zeros[:k] + row[: count - k] for k in shifts for row in rows]
    return columns[:count]


def _valuation(polynomial: fmpq_poly) -> Any:
    """The lowest power that is present, which is infinite for the zero polynomial."""
    return next((i for i, c in enumerate(polynomial.coeffs()) if c), math.inf)
