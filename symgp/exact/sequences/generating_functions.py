"""Linear algebra finds a function from its Taylor coefficients, whatever its rational constants.

Four classes are tried: rational functions, their integrals, sums of exponentials and waves, and
roots of quadratic equations. Each is tried on the series and on simple functions of it, so that
exp(atan(2 x)) is found through its logarithm and x/(exp(x) - 1) through its reciprocal.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import sympy
from flint import fmpq, fmpq_poly

from symgp.algebra.meter import Event
from symgp.engine.budget import Budget
from symgp.exact.arithmetic.null_space import combination
from symgp.exact.arithmetic.numbers import to_sympy
from symgp.exact.sequences.algebraic import algebraic_guesses
from symgp.exact.sequences.function_search import FunctionGuess, searched_functions
from symgp.exact.sequences.laws import Guess, SequenceLaw, Terms, X
from symgp.exact.sequences.polynomials import expanded
from symgp.exact.sequences.power_series import apply, coefficients, listed, series_of
from symgp.exact.sequences.recurrences import LinearRecurrence, constant_coefficients
from symgp.process.settings import series_length

# A function is guessed from so many coefficients, of which the first few may be exceptions.
_WINDOW = 40
_SKIPS = range(5)


@dataclass(frozen=True)
class GeneratingFunction(SequenceLaw):
    """This law gives the Taylor coefficients of a function, times n! if it is exponential."""

    function: sympy.Expr
    start: int
    is_exponential: bool

    def values(self, count: int) -> list[fmpq]:
        if not self.is_exponential:
            return coefficients(self.function, count)
        return _times_factorials(coefficients(self.function, self.start + count))[self.start :]

    def generating_function(self) -> sympy.Expr | None:
        return None if self.is_exponential else X**self.start * self.function

    def exponential_generating_function(self) -> sympy.Expr | None:
        return self.function if self.is_exponential else None


class _TransformedSeries(NamedTuple):
    """A transformed series holds the coefficients of a simple function of the given one.

    `undo` leads from its closed form back to that of the given series. Its coefficient k depends on
    the given ones up to k + `lag`, and `bits` name the transform.
    """

    values: list[fmpq]
    undo: Callable[[sympy.Expr], sympy.Expr]
    lag: int
    bits: float


def function_guesses(
    terms: Terms, is_exponential: bool, budget: Budget, bank_size: int | None = None
) -> Iterator[Guess]:
    """Yield generating functions, by linear algebra or, given the size of a bank, by search."""
    values, padding = terms.values[:_WINDOW], terms.start if is_exponential else 0
    if not 0 <= padding <= 3 or not any(values):
        return
    if is_exponential:
        values = [v / math.factorial(n) for n, v in enumerate([fmpq(0)] * padding + values)]
    # One bank serves all the transformed series.
    if bank_size is not None and not budget.spend(Event.FUNCTION_BANK, bank_size):
        return
    if not budget.spend(Event.SERIES_TRANSFORMED):
        return
    with series_length(len(values)):
        transformed = list(_transformed(values))
    for series in transformed:
        if bank_size is None:
            found = _by_linear_algebra(series.values, budget)
        else:
            found = searched_functions(series.values, bank_size, budget.portion(0.4))
        for function in found:
            law = GeneratingFunction(series.undo(function.expression), terms.start, is_exponential)
            used = max(function.used + series.lag - padding, 1)
            yield Guess(law, used, function.bits + series.bits)


def _transformed(values: list[fmpq]) -> Iterator[_TransformedSeries]:
    """Yield the series itself, and then its logarithm, reciprocal, square and so on."""
    yield _TransformedSeries(values, lambda f: f, 0, 0)
    zeros = next(i for i, value in enumerate(values) if value)
    unit = series_of(values[zeros:]) / values[zeros]
    scale, constant = to_sympy(values[zeros]) * X**zeros, to_sympy(values[0])
    change, zero = series_of(values) - values[0], [fmpq(0)]
    yield _TransformedSeries(listed(unit.log()), lambda f: scale * _exp(f), zeros, 2)
    yield _TransformedSeries(listed(unit.inv()), lambda f: _over(scale, f), zeros, 3)
    yield _TransformedSeries(listed(change.exp()), lambda f: constant + sympy.log(f), 0, 4)
    yield _TransformedSeries(listed(unit * unit), lambda f: scale * sympy.sqrt(f), zeros, 4)
    if zeros:
        yield _TransformedSeries(values[zeros:], lambda f: X**zeros * f, zeros, 4)
    yield _TransformedSeries(zero + listed(unit.inv()), lambda f: _over(scale * X, f), zeros - 1, 5)
    for k in (1, 2):
        yield _TransformedSeries(zero * k + values, partial(_over_power, k), -k, 3 + k)
    for name, inverse in (("tan", "atan"), ("sin", "asin"), ("atan", "tan"), ("asin", "sin")):
        undo = partial(_constant_plus, constant, getattr(sympy, inverse))
        yield _TransformedSeries(listed(apply(name, change)), undo, 0, 6)


def _over_power(k: int, f: sympy.Expr) -> sympy.Expr:
    return f / X**k


def _constant_plus(
    constant: sympy.Expr, outer: Callable[[sympy.Expr], sympy.Expr], f: sympy.Expr
) -> sympy.Expr:
    return constant + outer(f)


def _over(top: sympy.Expr, bottom: sympy.Expr) -> sympy.Expr:
    """The quotient, with the rational content of the divisor moved to the top."""
    content, primitive = bottom.as_content_primitive()
    return sympy.Mul(top / content, 1 / primitive)


def _exp(exponent: sympy.Expr) -> sympy.Expr:
    """The exponential of a sum, with the logarithms in it turned into powers."""
    logarithms = [t for t in sympy.Add.make_args(exponent) if t.as_coeff_Mul()[1].func is sympy.log]
    return sympy.Mul(*map(sympy.exp, logarithms), sympy.exp(exponent - sympy.Add(*logarithms)))


def _by_linear_algebra(values: list[fmpq], budget: Budget) -> Iterator[FunctionGuess]:
    """Yield the functions of the four classes that have these coefficients."""
    if found := _recurrence(values, budget):
        law, guess = found
        yield FunctionGuess(law.generating_function(), guess.used, guess.bits)
        return
    derivative = [k * value for k, value in enumerate(values)][1:]
    for stream, lag, parts_of in (
        (derivative, 1, _integrals),
        (_times_factorials(values), 0, _waves),
    ):
        found = _recurrence(stream, budget)
        if found and budget.spend(Event.SERIES_EXPANDED, len(found[0].initial)):
            law, guess = found
            powers = [X**k for k in range(len(law.initial) - law.order + lag)]
            parts = [*powers, *parts_of(law.denominator())]
            columns = [coefficients(part, len(values)) for part in parts]
            if solution := combination(columns, values):
                terms = (to_sympy(c) * p for c, p in zip(solution.coefficients, parts, strict=True))
                yield FunctionGuess(sympy.Add(*terms), guess.used + lag, guess.bits + 1)
    for curve, used, bits in algebraic_guesses(Terms(values), [2], budget):
        try:
            if curve.values(len(values)) == values and (root := curve.generating_function()):
                yield FunctionGuess(root, used, bits)
        except ArithmeticError:
            continue


def _recurrence(values: list[fmpq], budget: Budget) -> tuple[LinearRecurrence, Guess] | None:
    """The constant-coefficient recurrence that uses the fewest terms."""
    found = []
    for skip in _SKIPS[: max(len(values) - 3, 0)]:
        guess = constant_coefficients(Terms(values), skip, budget)
        if guess is None or not isinstance(guess.law, LinearRecurrence):
            continue
        if guess.law.values(len(values)) == values:
            found.append((guess.law, guess))
    return min(found, key=lambda pair: pair[1].used, default=None)


def _times_factorials(values: list[fmpq]) -> list[fmpq]:
    return [value * math.factorial(n) for n, value in enumerate(values)]


def _integrals(denominator: fmpq_poly) -> Iterator[sympy.Expr]:
    """Yield the terms that the integral of a proper fraction with this denominator is made of."""
    for factor, multiplicity in denominator.factor()[1]:
        factor /= factor[0]
        form = expanded(factor, X)
        yield sympy.log(form)
        for power in range(1, multiplicity):
            yield from (X**k / form**power for k in range(1, factor.degree() + 1))
        if factor.degree() == 2:
            discriminant = to_sympy(factor[1] ** 2 - 4 * factor[2])
            gap = sympy.sqrt(abs(discriminant))
            arc = sympy.atanh if discriminant > 0 else sympy.atan
            yield arc(gap * X / (2 + to_sympy(factor[1]) * X)) / gap


def _waves(denominator: fmpq_poly) -> Iterator[sympy.Expr]:
    """Yield the solutions of the differential equation that has the recurrence's coefficients."""
    for factor, multiplicity in denominator.factor()[1]:
        factor /= factor[0]
        growth = sympy.exp(-to_sympy(factor[1]) * X / factor.degree())
        waves = [sympy.S.One] if factor.degree() == 1 else []
        if factor.degree() == 2:
            discriminant = to_sympy(factor[1] ** 2 - 4 * factor[2])
            rate = sympy.sqrt(abs(discriminant)) / 2
            even, odd = (sympy.cosh, sympy.sinh) if discriminant > 0 else (sympy.cos, sympy.sin)
            waves = [even(rate * X), odd(rate * X) / rate]
        yield from (X**k * growth * wave for k in range(multiplicity) for wave in waves)
