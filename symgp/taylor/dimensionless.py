"""Dimensionless groups from declared units (Buckingham 1914).

With some independent columns chosen as pivots, every formula that respects the units is a product
of the pivots' powers times a function of the other columns, each divided by such a product.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import combinations, islice
from typing import NamedTuple

import numpy as np
import sympy

from symgp.algebra.canonical import Builder
from symgp.inputs.units import Dimensions
from symgp.semantics.derivation import Hint
from symgp.taylor.reformulation import Reformulation

# These bound the work: the choices of pivots that are costed, and the problems that are returned.
_MOST_TRIED = 500
_MOST_KEPT = 6
# A fractional power makes a group harder to read, and a pivot with negative values may have none.
_COST_OF_ROOT, _COST_OF_SIGNED_PIVOT = 2, 5


class _PivotChoice(NamedTuple):
    """A choice of pivots has their powers in each column and, last, in the target."""

    cost: float
    pivots: tuple[int, ...]
    powers: np.ndarray


def dimensionless_problems(whole: Reformulation, dimensions: Dimensions) -> list[Reformulation]:
    """The problem in dimensionless terms for a few choices of pivots, the simplest first.

    There are none if every choice would divide by zero or take the root of a negative number.
    """
    choices = sorted(_choices(whole, dimensions), key=lambda choice: choice.cost)
    problems = (_reduced(whole, pivots, powers) for _, pivots, powers in choices[: 4 * _MOST_KEPT])
    return list(islice(filter(None, problems), _MOST_KEPT))


def _choices(whole: Reformulation, dimensions: Dimensions) -> Iterator[_PivotChoice]:
    """Sets of columns whose dimensions are independent and span those of all the others."""
    columns, table = whole.data.columns, np.vstack([dimensions.variables, dimensions.target])
    rank = int(np.linalg.matrix_rank(dimensions.variables)) if dimensions.variables.any() else 0
    is_constant, is_signed = np.ptp(columns, axis=1) == 0, columns.min(axis=1) < 0
    usable = [i for i, column in enumerate(columns) if column.all() and table[i].any()]
    # Constants make the best pivots, as they leave the variables apart.
    usable.sort(key=lambda i: not is_constant[i])
    for pivots in islice(combinations(usable, rank), _MOST_TRIED):
        basis = table[list(pivots)]
        if rank and np.linalg.matrix_rank(basis) < rank:
            continue
        powers = (table @ np.linalg.pinv(basis)).round(9)
        varying = powers[:, ~is_constant[list(pivots)]]
        cost = np.sqrt(np.abs(varying)).sum() + _COST_OF_ROOT * np.count_nonzero(powers % 1)
        cost += _COST_OF_SIGNED_PIVOT * is_signed[list(pivots)].sum()
        yield _PivotChoice(float(cost), pivots, powers)


def _reduced(
    whole: Reformulation, pivots: Sequence[int], powers: np.ndarray
) -> Reformulation | None:
    """The problem in the groups of one choice of pivots; None if a group is not finite."""
    builder, symbols = Builder(), whole.data.symbols
    nodes = [builder.intern(symbol) for symbol in symbols]

    def product(exponents: np.ndarray, *others: int) -> sympy.Expr:
        fractions = (Fraction(exponent).limit_denominator(1000) for exponent in exponents.tolist())
        factors = map(builder.raised, (nodes[i] for i in pivots), fractions)
        return builder.mul([*factors, *(nodes[i] for i in others)]).expr

    others = [i for i in range(len(symbols)) if i not in pivots]
    groups = [product(-powers[i], i) for i in others]
    # With no group the answer is a number, but a problem needs a variable.
    problem = whole.with_variables(groups or [sympy.S.One], product(powers[-1]), Hint.UNITS)
    if problem is None:
        return None
    # Where the pivots are 1, each other column is its own group.
    meanings = dict(zip(others, problem.data.symbols, strict=False))
    inverse = tuple((symbol, meanings.get(i, sympy.S.One)) for i, symbol in enumerate(symbols))
    if whole.inverse:  # Its variables are not the original ones, but are shifted.
        bound = {builder.intern(symbol): builder.intern(value) for symbol, value in inverse}
        inverse = tuple(
            (s, builder.substitute(builder.intern(e), bound).expr) for s, e in whole.inverse
        )
    problem = replace(problem, inverse=inverse).without_constants()
    return replace(problem, inverse=None) if whole.inverse is None else problem
