"""A formula in n is sought among sums of products of powers, factorials and their kin."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import islice
from typing import Any

import numpy as np
import sympy
from flint import fmpq, fmpq_poly, fmpz
from sympy import Add, Mul, Pow, binomial, factorial, fibonacci, floor, harmonic

from symgp.algebra.meter import Event
from symgp.engine.budget import Budget
from symgp.exact.arithmetic.null_space import PRIME, combination, residues
from symgp.exact.arithmetic.numbers import MAX_BITS, to_fmpq, to_sympy
from symgp.exact.sequences.laws import Guess, N, SequenceLaw, Terms
from symgp.exact.sequences.polynomials import quotient
from symgp.exact.sequences.product_bank import BankMatch, ProductBank, bank_of, inverses, matches
from symgp.exact.sequences.recurrences import EXCEPTION_BITS

# The search looks at so many terms, after skipping a few that may be exceptions.
_SAMPLE, _MOST_SKIPPED = 10, 4
# An atom's cost is about the bits that name it.
_MAX_COST = 9.5
# A bank is charged for no more atoms than this.
_MOST_ATOMS = 1500


class _TermEvaluator:
    """An evaluator calculates formulas exactly at some indices, and remembers their parts.

    A value is None where it is undefined or would be longer than `most_bits`.
    """

    def __init__(self, indices: range, most_bits: int) -> None:
        self._known: dict[sympy.Expr, list[Any]] = {N: [fmpq(n) for n in indices]}
        self._most_bits = most_bits
        self._rules: dict[type, Any] = {
            Add: lambda *terms: sum(terms),
            Mul: lambda *factors: math.prod(factors),
            Pow: self._power,
            floor: lambda value: value.floor(),
            factorial: lambda m: fmpz.fac_ui(self._natural(m, m.height_bits())),
            binomial: lambda m, k: math.comb(self._natural(m, 1), self._natural(k, 1)),
            fibonacci: lambda m: fmpz.fib_ui(self._natural(m, 1)),
            harmonic: self._harmonic,
        }

    def of(self, expression: sympy.Expr) -> list[Any]:
        if expression.is_Rational:
            return [to_fmpq(expression)] * len(self._known[N])
        if expression not in self._known:
            rule, operands = self._rules[expression.func], map(self.of, expression.args)
            self._known[expression] = [_tried(rule, row) for row in zip(*operands, strict=True)]
        return self._known[expression]

    def _natural(self, value: fmpq, bits_each: int) -> int:
        """The value as a count, if a result of so many bits for each unit is short enough."""
        if value.q != 1 or value < 0 or value * bits_each > self._most_bits:
            raise OverflowError
        return int(value.p)

    def _power(self, base: fmpq, exponent: fmpq) -> fmpq:
        if abs(base) == 1 and exponent.q == 1:
            return base ** int(exponent.p % 2)
        size = self._natural(abs(exponent), base.height_bits())
        return base ** (size if exponent > 0 else -size)

    def _harmonic(self, m: fmpq, order: fmpq | None = None) -> fmpq:
        count = self._natural(m, 2)
        if order is None:
            return fmpq.harmonic(count)
        return _power_sums(int(order.p), 1 << count.bit_length())[count]


def _tried(rule: Callable[..., Any], operands: Sequence[Any]) -> fmpq | None:
    """The rule's result, or None if it or an operand is undefined."""
    try:
        return None if any(x is None for x in operands) else fmpq(rule(*operands))
    except ArithmeticError:
        return None


@lru_cache(maxsize=16)
def _power_sums(order: int, count: int) -> list[fmpq]:
    """The first generalised harmonic numbers of this order."""
    sums = [fmpq(0)]
    for k in range(1, count):
        sums.append(sums[-1] + fmpq(1, k**order))
    return sums


@dataclass(frozen=True)
class ExplicitFormula(SequenceLaw):
    """An explicit formula is an expression in n, which holds after the exceptional terms."""

    formula: sympy.Expr
    exceptions: Terms

    def values(self, count: int) -> list[fmpq]:
        indices = range(self.exceptions.indices.stop, self.exceptions.start + count)
        values = _TermEvaluator(indices, MAX_BITS).of(self.formula)
        if any(value is None for value in values):
            raise OverflowError("a term is undefined or too large to calculate")
        return self.exceptions.values[:count] + values

    def expression(self) -> sympy.Expr:
        return self.formula


@cache
def _grammar() -> list[tuple[sympy.Expr, float]]:
    """The atoms of the bank with their costs: unevaluated functions of short integer arguments."""
    linear = {
        a * N + b: 1.5 * math.log2(a) + (1 + 1.2 * math.log2(abs(b)) + (b < 0) / 2 if b else 0)
        for a in (1, 2, 3, 4)
        for b in range(-2, 4)
    }
    halves = {floor(N / 2): 3, floor((N + 1) / 2): 4}
    fast = {N**2: 2, N * (N + 1) / 2: 3, N * (N - 1) / 2: 3, 2**N: 3, N**3: 4, N * (N + 1): 4}
    fast |= {N * (N - 1): 4, N**2 + 1: 4.5, 2**N - 1: 5, 3**N: 5, factorial(N): 5, fibonacci(N): 5}
    arguments = linear | halves | fast
    atoms = [(argument, cost + 0.5) for argument, cost in arguments.items()]

    def add(cost: float, head: type, *operands: Any) -> None:
        if cost <= _MAX_COST:
            atoms.append((head(*map(sympy.S, operands), evaluate=False), cost))

    for argument, cost in arguments.items():
        for base in (-1, *range(2, 11)):
            add(cost + 1.5 * math.log2(max(base, 2)) - 0.5, Pow, base, argument)
        add(cost + 1, factorial, argument)
        add(cost + 2.5, harmonic, argument)
        add(cost + 3.5, fibonacci, argument)
        for order in (2, 3):
            add(cost + 2 + order, harmonic, argument, order)
        for other, more in (linear | halves).items():
            add(cost + more + 2, Pow, other, argument)
            add(cost + more + 1, binomial, argument, other)
    for argument, cost in (linear | halves).items():
        for power in (2, 3, 4):
            add(cost + power, Pow, argument, power)
    for atom, cost in [(atom, cost) for atom, cost in atoms if cost <= 4 and not atom.is_Add]:
        add(cost + 2.5, Pow, atom, 2)
        add(cost + 4.5, Pow, atom, 3)
        add(cost + 5, Pow, atom, N)
        for constant in (1, -1):
            add(cost + 3.5, Add, atom, constant)
    return sorted(atoms, key=lambda atom: atom[1])


def irregular_factors(count: int) -> Iterator[sympy.Expr]:
    """The simplest atoms that are not hypergeometric, and so hide a recurrence from its guesser."""

    def is_irregular(atom: sympy.Expr) -> bool:
        if not (atom.is_Pow and atom.exp.has(N)):
            return atom.func in (harmonic, fibonacci)
        is_quadratic = atom.exp.is_polynomial(N) and sympy.degree(atom.exp, N) == 2
        return atom.exp.is_polynomial(N) and (atom.base.has(N) or is_quadratic)

    return islice((atom.doit() for atom, _ in _grammar() if is_irregular(atom)), count)


@lru_cache(maxsize=4)
def _bank(
    indices: range, most_bits: int, size: int
) -> tuple[ProductBank, list[tuple[sympy.Expr, int]]]:
    """The bank at these indices, and its atoms with their powers of 1 or -1."""
    evaluator = _TermEvaluator(indices, most_bits)
    found = [(0.0, sympy.S.One, 1, np.ones(len(indices), np.int64))]
    for atom, cost in _grammar()[: size // 8]:
        if not any(value is None for value in evaluator.of(atom)):
            vector = np.array([int(r) for r in residues(evaluator.of(atom))])
            found.append((cost, atom, 1, vector))
            if vector.all():
                found.append((cost + 1.5, atom, -1, inverses(vector)))
    found.sort(key=lambda entry: entry[0])
    bank = bank_of(np.array([entry[3] for entry in found]), lambda u, v: u * v % PRIME, size)
    return bank, [entry[1:3] for entry in found]


def formula_guesses(terms: Terms, size: int, budget: Budget) -> Iterator[Guess]:
    """Yield formulas for the terms, from a bank of about this size.

    Each is a sum of up to three products and a quadratic, perhaps over another product.
    """
    # Eight terms are kept if there are as many, but the first is skipped if five remain.
    spare = max(len(terms) - 8, 1 if len(terms) > 5 else 0)
    sample = terms.after(min(spare, _MOST_SKIPPED)).first(_SAMPLE)
    if len(sample) < 4 or not budget.spend(Event.FORMULA_BANK, size, min(size // 8, _MOST_ATOMS)):
        return
    # A formula's parts may be larger than its value, but not without bound.
    most_bits = 2 ** (8 * max(v.height_bits() for v in sample.values) + 1000).bit_length()
    bank, atoms = _bank(sample.indices, min(most_bits, 2**17), size)
    degrees = range(min(len(sample) - 4, 3))
    free = np.array([[pow(n, k, PRIME) for n in sample.indices] for k in degrees], np.int64)
    target = np.array([int(r) for r in residues(sample.values)])
    for match in matches(bank, target, free.reshape(-1, len(sample)), budget):
        multiplier, *entries = (
            Mul(*(atoms[i][0].doit() ** atoms[i][1] for i in bank.atoms[place]))
            for place in (match.multiplier, *match.entries)
        )
        if not budget.spend(Event.FORMULA_SOLVED):
            return
        if guess := _solved(match, multiplier, entries, len(degrees), terms, sample):
            yield guess


def _solved(
    match: BankMatch,
    multiplier: sympy.Expr,
    entries: list[sympy.Expr],
    free: int,
    terms: Terms,
    sample: Terms,
) -> Guess | None:
    """Solve for the rational coefficients of a match, and find which early terms are exceptions."""
    evaluator = _TermEvaluator(sample.indices, MAX_BITS)
    columns = [evaluator.of(part) for part in (*(N**k for k in range(free)), *entries, multiplier)]
    if any(value is None for column in columns for value in column):
        return None
    target = [value * scale for value, scale in zip(sample.values, columns.pop(), strict=True)]
    if (found := combination(columns, target)) is None:
        return None
    weighted = [to_sympy(c) * e for c, e in zip(found.coefficients[free:], entries, strict=True)]
    rest = quotient(fmpq_poly(found.coefficients[:free]), fmpq_poly([1]), N)
    formula = Add(*weighted, rest) / multiplier
    before = terms.first(sample.start - terms.start)
    early = _TermEvaluator(before.indices, MAX_BITS).of(formula)
    wrong = [i for i, value in enumerate(early) if value is None or value != before.values[i]]
    skip = max(wrong, default=-1) + 1
    used = skip + sum(map(bool, found.coefficients))
    bits = match.bits + free + EXCEPTION_BITS * skip
    return Guess(ExplicitFormula(formula, terms.first(skip)), used, bits)
