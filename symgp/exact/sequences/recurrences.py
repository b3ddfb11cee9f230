"""A linear recurrence is p_0(n) a(n) + ... + p_r(n) a(n - r) = q(n), with polynomials p and q.

Order 0 gives the polynomials and rational functions, order 1 the hypergeometric terms, degree 0 the
constant-coefficient recurrences, and the rest are holonomic.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from itertools import pairwise
from typing import Any

import sympy
from flint import fmpq, fmpq_poly

from symgp.algebra.meter import Event
from symgp.engine.budget import Budget
from symgp.exact.arithmetic.null_space import Column, first_dependency
from symgp.exact.sequences.closed_forms import exponential_sum, hypergeometric_term
from symgp.exact.sequences.laws import A, Guess, N, Recurrence, SequenceLaw, Terms, X, bounded
from symgp.exact.sequences.polynomials import quotient

_MAX_ORDER = 12
_MAX_INHOMOGENEOUS_ORDER = 3
EXCEPTION_BITS = 2.0
"""What it costs to set a leading term aside, beyond the loss of that term."""
_ONE = fmpq_poly([1])


@dataclass(frozen=True)
class LinearRecurrence(SequenceLaw):
    """A linear recurrence gives each term as a combination of the few before it.

    `left` holds the coefficients of p_0, ..., p_r, and `right` those of q. `initial` holds every
    term before the first that the recurrence gives.
    """

    left: tuple[tuple[fmpq, ...], ...]
    right: tuple[fmpq, ...]
    initial: Terms

    @property
    def order(self) -> int:
        return len(self.left) - 1

    @property
    def is_constant(self) -> bool:
        """Whether it is homogeneous, with constant coefficients."""
        return not self.right and all(len(p) <= 1 for p in self.left)

    @property
    def is_hypergeometric(self) -> bool:
        """Whether the ratio of consecutive terms is a rational function of n."""
        return self.order == 1 and not self.right

    def values(self, count: int) -> list[fmpq]:
        leading, *others = map(fmpq_poly, map(list, self.left))
        present = [(k, p) for k, p in enumerate(others, 1) if p != 0]
        right, values = fmpq_poly(list(self.right)), self.initial.values[:count]
        for n in range(self.initial.indices.stop, self.initial.start + count):
            total = right(n) - sum(p(n) * values[-k] for k, p in present)
            values.append(bounded(total / leading(n)))
        return values

    def denominator(self) -> fmpq_poly:
        """The denominator of the generating function, if the coefficients are constant."""
        return fmpq_poly([p[0] if p else 0 for p in self.left]) / self.left[0][0]

    def expression(self) -> sympy.Expr | None:
        left = [fmpq_poly(list(p)) for p in self.left]
        if self.order == 0:
            return quotient(fmpq_poly(list(self.right)), left[0], N)
        regular = self.initial.after(len(self.initial) - self.order)
        if self.is_constant:
            return exponential_sum(self.denominator(), regular)
        if self.is_hypergeometric:
            return hypergeometric_term(-left[1], left[0], regular)
        return None

    def recurrence(self) -> Recurrence | None:
        if self.order == 0:
            return None
        leading, right = (quotient(fmpq_poly(list(p)), _ONE, N) for p in (self.left[0], self.right))
        earlier = [
            quotient(fmpq_poly(list(p)), -_ONE, N) * A(N - k) for k, p in enumerate(self.left) if k
        ]
        equation = sympy.Eq(leading * A(N), sympy.Add(*earlier, right), evaluate=False)
        return Recurrence(equation, len(self.initial))

    def generating_function(self) -> sympy.Expr | None:
        if not self.is_constant:
            return None
        bottom = self.denominator()
        top = bottom.mul_low(fmpq_poly(self.initial.values), len(self.initial))
        return X**self.initial.start * quotient(top, bottom, X)


def linear_guesses(terms: Terms, skips: Iterable[int], budget: Budget) -> Iterator[Guess]:
    """Yield the smallest recurrence of each kind and order, after each number of exceptions."""
    for skip in skips:
        guesses = [polynomial(terms, skip, budget), constant_coefficients(terms, skip, budget)]
        yield from filter(None, guesses)
        for order in range(min(_MAX_ORDER, (len(terms) - skip - 3) // 2) + 1):
            for homogeneous in (True, False):
                wanted = order > 0 if homogeneous else order <= _MAX_INHOMOGENEOUS_ORDER
                if wanted and (guess := _holonomic(terms, skip, order, homogeneous, budget)):
                    yield guess


def polynomial(terms: Terms, skip: int, budget: Budget) -> Guess | None:
    """Guess a polynomial in n by Newton's forward differences, after `skip` exceptions."""
    if not budget.spend(Event.DIFFERENCE_TABLE, values=len(terms) ** 2):
        return None
    row, total, falling = terms.values[skip:], fmpq_poly(), _ONE
    for k in range(len(row) - 1):
        if not any(row):
            return _guess([_ONE], total, terms, skip, k, 0)
        total += row[0] * falling
        falling *= fmpq_poly([-terms.start - skip - k, 1]) / (k + 1)
        row = [b - a for a, b in pairwise(row)]
    return None


def constant_coefficients(terms: Terms, skip: int, budget: Budget) -> Guess | None:
    """Guess a homogeneous recurrence with constant coefficients, after `skip` exceptions."""
    values = terms.values[skip:]
    highest = (len(values) - 2) // 2
    rows = len(values) - highest
    found = first_dependency(
        lambda a: [a[k : k + rows] for k in range(highest + 1)], values, budget
    )
    if found is None:
        return None
    left = [fmpq_poly([c]) for c in reversed(found.coefficients)]
    return _guess(left, fmpq_poly(), terms, skip, found.rows_used, 2)


def _holonomic(
    terms: Terms, skip: int, order: int, homogeneous: bool, budget: Budget
) -> Guess | None:
    """Guess the recurrence of this order whose polynomials have the least degree."""
    regular = terms.after(skip)
    columns = partial(_columns, regular.indices[order:], order, homogeneous)
    if (found := first_dependency(columns, regular.values, budget)) is None:
        return None
    width = order + 1 + (not homogeneous)
    parts = [fmpq_poly(found.coefficients[i::width]) for i in range(width)]
    right = fmpq_poly() if homogeneous else -parts.pop(0)
    bits = 3 + 2 * math.log2(max(order, 1)) + (order > 0 and not homogeneous)
    return _guess(parts[::-1], right, terms, skip, found.rows_used, bits)


def _columns(indices: range, order: int, homogeneous: bool, values: list[Any]) -> list[Column]:
    """The columns 1, a(n - r), ..., a(n), then the same times n, times n^2 and so on."""
    rows = len(indices)
    block: list[Column] = [values[k : k + rows] for k in range(order + 1)]
    if not homogeneous:
        block.insert(0, [values[0] * 0 + 1] * rows)
    columns = list(block)
    while len(columns) < rows:
        block = [[v * n for v, n in zip(column, indices, strict=True)] for column in block]
        columns += block
    return columns[:rows]


def _guess(
    left: Sequence[fmpq_poly], right: fmpq_poly, terms: Terms, skip: int, rows: int, bits: float
) -> Guess | None:
    """The guess that a relation amounts to, with coprime whole coefficients.

    It is None if the relation excuses terms by a common factor, or cannot give them all.
    """
    order = len(left) - 1
    if left[0] == 0 or left[-1] == 0 or reduce(fmpq_poly.gcd, left, right).degree() > 0:
        return None
    known = skip + order
    if any(root.q == 1 and root >= terms.start + known for root, _ in left[0].roots()):
        return None
    # A skipped term that obeys the recurrence after all need not be given.
    while known > order and left[0](n := terms.start + known - 1):
        if sum(p(n) * terms.values[known - 1 - k] for k, p in enumerate(left)) != right(n):
            break
        known -= 1
    scale = left[0].leading_coefficient()
    *monic, right = (p / scale for p in (*left, right))
    multiple = math.lcm(*(int(p.denom()) for p in (*monic, right)))
    *whole, constant = (tuple((p * multiple).coeffs()) for p in (*monic, right))
    law = LinearRecurrence(tuple(whole), constant, terms.first(known))
    return Guess(law, skip + order + rows, bits + EXCEPTION_BITS * min(skip, 3))
