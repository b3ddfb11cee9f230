"""A transform reduces a sequence to another that can be guessed, such as its differences.

Each function here takes a guesser for the other sequence, and yields a law that undoes the
transform. The guess costs a few bits more, which name the transform.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate, pairwise

import sympy
from flint import fmpq, fmpq_poly

from symgp.exact.arithmetic.numbers import to_sympy
from symgp.exact.sequences.formula_search import ExplicitFormula
from symgp.exact.sequences.laws import A, Guess, K, N, Recurrence, SequenceLaw, Terms, X, bounded
from symgp.exact.sequences.power_series import listed, series_of
from symgp.process.settings import series_length

# A guesser returns the best law with a formula for all of the terms that it is given.
Guesser = Callable[[Terms], Guess | None]
_MAX_PERIOD = 8


@dataclass(frozen=True)
class CumulativeLaw(SequenceLaw):
    """A cumulative law adds or multiplies the last initial term by each of the `steps` in turn."""

    steps: SequenceLaw
    initial: Terms
    is_product: bool

    def values(self, count: int) -> list[fmpq]:
        join = operator.mul if self.is_product else operator.add
        *before, last = self.initial.values
        steps = self.steps.values(max(count - len(self.initial), 0))
        return [*before, *map(bounded, accumulate(steps, join, initial=last))][:count]

    def expression(self) -> sympy.Expr:
        step, first = _in_k(self.steps), self.initial.indices.stop
        constant = to_sympy(self.initial.values[-1])
        neutral = sympy.S.One if self.is_product else sympy.S.Zero
        if constant != neutral and step.subs(K, first - 1) == constant:
            constant, first = neutral, first - 1
        if self.is_product:
            return constant * sympy.Product(step, (K, first, N))
        return constant + sympy.Sum(step, (K, first, N))

    def recurrence(self) -> Recurrence:
        join = sympy.Mul if self.is_product else sympy.Add
        equation = sympy.Eq(A(N), join(A(N - 1), self.steps.expression()), evaluate=False)
        return Recurrence(equation, len(self.initial))


@dataclass(frozen=True)
class ProductLaw(SequenceLaw):
    """A product law multiplies two sequences term by term."""

    factor: SequenceLaw
    inner: SequenceLaw

    def values(self, count: int) -> list[fmpq]:
        return list(map(operator.mul, self.factor.values(count), self.inner.values(count)))

    def expression(self) -> sympy.Expr:
        return sympy.Mul(self.factor.expression(), self.inner.expression())


@dataclass(frozen=True)
class ReciprocalLaw(SequenceLaw):
    """A reciprocal law inverts each term of another sequence."""

    inner: SequenceLaw

    def values(self, count: int) -> list[fmpq]:
        return [1 / value for value in self.inner.values(count)]

    def expression(self) -> sympy.Expr:
        return 1 / sympy.S(self.inner.expression())


@dataclass(frozen=True)
class InterlacedLaw(SequenceLaw):
    """An interlaced law takes its terms from several sequences in turn.

    With m parts, the term n = m q + r is the term q of its part. The first part has `start`.
    """

    parts: tuple[SequenceLaw, ...]
    start: int

    def values(self, count: int) -> list[fmpq]:
        period = len(self.parts)
        parts = [part.values(len(range(i, count, period))) for i, part in enumerate(self.parts)]
        return [parts[i % period][i // period] for i in range(count)]

    def expression(self) -> sympy.Expr:
        period = len(self.parts)
        cases = []
        for r in range(period):
            form = sympy.S(self.parts[(r - self.start) % period].expression())
            form = form.subs(N, (N - r) / period)
            form = sympy.factor(form) if form.is_rational_function(N) else form
            cases.append((form, sympy.Eq(sympy.Mod(N, period), r) if r < period - 1 else True))
        return sympy.Piecewise(*cases)


@dataclass(frozen=True)
class DivisorSums(SequenceLaw):
    """In this law a(n) is the sum of b(d) over the divisors d of n, from n = 1."""

    inner: SequenceLaw

    def values(self, count: int) -> list[fmpq]:
        return _over_divisors(self.inner.values(count))

    def generating_function(self) -> sympy.Expr:
        weight = _in_k(self.inner)
        return sympy.Sum(weight * X**K / (1 - X**K), (K, 1, sympy.oo))


@dataclass(frozen=True)
class EulerProduct(SequenceLaw):
    """This law gives the coefficients of the product of (1 - x^k)^-b(k), which count partitions."""

    inner: SequenceLaw
    start: int

    def values(self, count: int) -> list[fmpq]:
        sums = _over_divisors([k * b for k, b in enumerate(self.inner.values(count), 1)])
        values = [fmpq(0)] * count

        def solve(low: int, high: int) -> None:
            """n a(n) is the sum of sums[k - 1] a(n - k). FLINT's exp would carry n! along."""
            if high - low == 1:
                values[low] = values[low] / low if low else fmpq(1)
            elif high > low:
                solve(low, middle := (low + high) // 2)
                part = fmpq_poly(values[low:middle]) * fmpq_poly(sums[: high - low])
                for n in range(middle, high):
                    values[n] += part[n - low - 1]
                solve(middle, high)

        solve(0, count)
        return values

    def generating_function(self) -> sympy.Expr:
        power = _in_k(self.inner)
        return X**self.start * sympy.Product((1 - X**K) ** -power, (K, 1, sympy.oo))


def _in_k(law: SequenceLaw) -> sympy.Expr:
    """The term with index k. A product within it runs over j instead."""
    return sympy.S(law.expression()).xreplace({K: sympy.Symbol("j"), N: K})


def _over_divisors(values: list[fmpq], invert: bool = False) -> list[fmpq]:
    """The sum of the values over the divisors of each index from 1, or its Moebius inverse."""
    result = list(values)
    for d in range(1, len(values) // 2 + 1):
        for multiple in range(2 * d, len(values) + 1, d):
            result[multiple - 1] += -result[d - 1] if invert else values[d - 1]
    return result


def sums(terms: Terms, guess: Guesser) -> Iterator[Guess]:
    """Guess the differences of the terms."""
    steps = Terms([b - a for a, b in pairwise(terms.values)], terms.start + 1)
    if found := guess(steps):
        yield Guess(CumulativeLaw(found.law, terms.first(1), False), found.used + 1, found.bits + 3)


def products(terms: Terms, guess: Guesser) -> Iterator[Guess]:
    """Guess the ratios of the terms, after any zeros among the first two."""
    known = 1 + max((i + 1 for i, value in enumerate(terms.values) if not value), default=0)
    if known > 3:
        return
    ratios = Terms([b / a for a, b in pairwise(terms.values[known - 1 :])], terms.start + known)
    if found := guess(ratios):
        law = CumulativeLaw(found.law, terms.first(known), True)
        yield Guess(law, found.used + known, found.bits + 3)


def reciprocals(terms: Terms, guess: Guesser) -> Iterator[Guess]:
    """Guess the reciprocals of the terms."""
    if all(terms.values) and (found := guess(Terms([1 / v for v in terms.values], terms.start))):
        yield Guess(ReciprocalLaw(found.law), found.used, found.bits + 3)


def multiples(terms: Terms, guess: Guesser, factors: Iterable[sympy.Expr]) -> Iterator[Guess]:
    """Guess the terms divided by a factor, for the first of these factors that leads to a law."""
    if not 0 <= terms.start <= 100:
        return
    for rank, factor in enumerate(factors, 1):
        law = ExplicitFormula(factor, terms.first(0))
        try:
            inner = list(map(operator.truediv, terms.values, law.values(len(terms))))
        except ArithmeticError:
            continue
        if found := guess(Terms(inner, terms.start)):
            yield Guess(
                ProductLaw(law, found.law), found.used, found.bits + 4 + 2 * math.log2(rank)
            )
            return


def factorial_multiples(terms: Terms, guess: Guesser) -> Iterator[Guess]:
    """Guess the terms over n!, or the differences of those."""
    return multiples(
        terms, lambda inner: guess(inner) or next(sums(inner, guess), None), [sympy.factorial(N)]
    )


def interlacings(terms: Terms, guess: Guesser) -> Iterator[Guess]:
    """Guess every m-th term apart, for the least m at which all parts have laws."""
    for period in range(2, min(_MAX_PERIOD, len(terms) // 3) + 1):
        parts = []
        for i in range(period):
            if not (found := guess(Terms(terms.values[i::period], (terms.start + i) // period))):
                break
            parts.append(found)
        else:
            used = max((part.used - 1) * period + i + 1 for i, part in enumerate(parts))
            law = InterlacedLaw(tuple(part.law for part in parts), terms.start)
            yield Guess(law, used, 2 + period + sum(part.bits for part in parts))
            return


def divisor_transforms(terms: Terms, guess: Guesser) -> Iterator[Guess]:
    """Guess the Moebius transform and the inverse Euler transform of the terms."""
    if terms.start == 1 and (found := guess(Terms(_over_divisors(terms.values, True), 1))):
        yield Guess(DivisorSums(found.law), found.used, found.bits + 5)
    if terms.values[0] == 1:
        with series_length(len(terms)):
            logarithm = listed(series_of(terms.values).log())
        weighted = _over_divisors([n * c for n, c in enumerate(logarithm)][1:], True)
        if found := guess(Terms([c / k for k, c in enumerate(weighted, 1)], 1)):
            yield Guess(EulerProduct(found.law, terms.start), found.used + 1, found.bits + 5)
