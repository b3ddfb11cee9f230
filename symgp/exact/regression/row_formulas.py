"""Linear algebra decides some formulas for exact rows, whatever the size of their constants."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise
from typing import NamedTuple

import sympy
from flint import fmpq

from symgp.engine.budget import Budget
from symgp.exact.arithmetic.polynomial_relations import PolynomialRelation, exponents, relations
from symgp.exact.arithmetic.samples import Samples
from symgp.exact.sequences.formula_search import formula_guesses
from symgp.exact.sequences.information import TermInformation
from symgp.exact.sequences.laws import N, Terms
from symgp.exact.sequences.recurrences import linear_guesses
from symgp.exact.sequences.stages import SMALL_BANK

MOST_MONOMIALS = 250
"""The most monomials in a relation among exact columns."""
# Where doubles hold the target, the search can find what this many do not.
_FEW_MONOMIALS = 84
# Weaker evidence is left to the search, which prefers the shortest formula.
_LEAST_BITS = 30
_SPARE_VALUES = 3
_MOST_TERMS = 60
# The work, in priced seconds, for a sequence that doubles hold; and else for each guesser.
_QUICK_WORK, _RECURRENCE_WORK, _FORMULA_WORK = 0.03, 0.3, 0.5


class RowFormula(NamedTuple):
    """A row formula is an expression, with the number of rows that it took to fix it."""

    expression: sympy.Expr
    rows_used: int


def decided_formulas(samples: Samples, is_thorough: bool) -> Iterator[RowFormula]:
    """Yield polynomials, their ratios, and formulas for consecutive terms. No input may repeat."""
    yield from _rational_functions(samples, MOST_MONOMIALS if is_thorough else _FEW_MONOMIALS)
    if len(samples.columns) == 1:
        yield from _sequence_formulas(samples, is_thorough)


def _rational_functions(samples: Samples, most: int) -> Iterator[RowFormula]:
    """Yield a ratio of polynomials and then a polynomial, of up to `most` monomials each."""
    symbols, y = list(samples.columns), sympy.Dummy()
    powers = exponents(len(symbols), min(max(most, len(symbols) + 1), len(samples) - 2))
    polynomial = [*((*p, 0) for p in powers), (*[0] * len(symbols), 1)]
    ratio = [(*p, k) for p in powers for k in (0, 1)][: len(powers) + 1]
    for monomials in (ratio, polynomial):
        rows = samples.at(range(min(len(samples), len(monomials) + 20)))
        columns = [*rows.columns.values(), rows.target]
        for relation in islice(relations(columns, monomials, involving=len(symbols)), 1):
            # Coefficients that came out zero after the last term were a test, and no choice.
            last = max(monomials.index(p) for p in relation.coefficients if p != polynomial[-1])
            used = min(relation.rows_used, last + 1)
            if _information(samples.target, used) >= _LEAST_BITS and not _is_table(
                relation, samples
            ):
                top, bottom = relation.polynomial([*symbols, y]).as_independent(y, as_Add=True)
                yield RowFormula(_quotient(-top, bottom.xreplace({y: sympy.S.One})), used)


def _information(column: Sequence[fmpq], rows_used: int) -> float:
    """The bits that it takes to predict the values, leaving out the `rows_used` hardest."""
    times, middle = Counter(column), sorted(column)[len(column) // 2]
    each = [
        math.log2(len(column) / times[v]) if times[v] > 1 else 1 + (v - middle).height_bits()
        for v in column
    ]
    return sum(sorted(each, reverse=True)[rows_used:])


def _is_table(relation: PolynomialRelation, samples: Samples) -> bool:
    """Whether a relation's degree in some input is nearly the number of that input's values.

    On a grid, a polynomial of high enough degree can stand for any function of one input.
    """
    for place, column in enumerate(samples.columns.values()):
        sides = ([p[place] for p in relation.coefficients if p[-1] == k] for k in (0, 1))
        degree = sum(max(side, default=0) for side in sides)
        if degree > max(1, len(set(column)) - _SPARE_VALUES):
            return True
    return False


def _quotient(top: sympy.Expr, bottom: sympy.Expr) -> sympy.Expr:
    """The quotient of two polynomials, expanded or factored, whichever is shorter."""
    if bottom.is_number:
        forms = [sympy.expand(top / bottom)]
    else:
        (above, top), (below, bottom) = top.primitive(), bottom.primitive()
        sign, scale = -1 if bottom.could_extract_minus_sign() else 1, above / below
        forms = [sympy.expand(sign * scale.p * top) / sympy.expand(sign * scale.q * bottom)]
    return min([*forms, sympy.factor(forms[0])], key=sympy.count_ops)


def _sequence_formulas(samples: Samples, is_thorough: bool) -> Iterator[RowFormula]:
    """Yield formulas from the sequence guessers, if the one input takes equal steps."""
    ((symbol, column),) = samples.columns.items()
    indices, values = zip(
        *sorted(zip(column, samples.target, strict=True))[:_MOST_TERMS], strict=True
    )
    if len(indices) < 6 or len(steps := {b - a for a, b in pairwise(indices)}) > 1:
        return
    (step,) = steps
    if (start := indices[0] / step).q != 1 or abs(start) > 10_000:
        return
    terms, index = Terms(list(values), int(start.p)), symbol * int(step.q) / int(step.p)
    information = TermInformation(terms.values)
    work = _RECURRENCE_WORK if is_thorough else _QUICK_WORK
    stages = [linear_guesses(terms, [0], Budget(max_work=work))]
    if is_thorough:
        stages.append(formula_guesses(terms, SMALL_BANK, Budget(max_work=_FORMULA_WORK)))
    for stage in stages:
        for guess in sorted(stage, key=lambda guess: guess.used):
            if information.surplus(guess) >= 0 and (formula := guess.law.expression()) is not None:
                yield RowFormula(
                    formula.xreplace({N: index}), len(terms) - information.unused(guess)
                )
