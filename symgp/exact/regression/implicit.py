"""`implicit` finds a relation f(x, y, ...) = 0 among columns, none of which is the target."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np
import sympy
from flint import fmpq

from symgp.constants.evidence import Evidence, Level
from symgp.engine.time_limit import DEFAULT_TIME
from symgp.exact.arithmetic.balls import values
from symgp.exact.arithmetic.polynomial_relations import exponents, relations
from symgp.exact.arithmetic.samples import Samples, least_agreement
from symgp.exact.budgets import best_in_time, time_budget
from symgp.exact.conjecture import Conjecture, Line
from symgp.exact.regression.refitting import solve_constants
from symgp.exact.regression.row_formulas import MOST_MONOMIALS
from symgp.exact.regression.rows import NumberColumn, read_columns
from symgp.exact.regression.shapes import load_search, searched_shapes
from symgp.exact.regression.vanishing_sums import shuffled, vanishing_sum
from symgp.inputs.validation import named_columns
from symgp.process.turns import thread_safe
from symgp.semantics.tolerance import NEARLY_EXACT_ERROR
from symgp.semantics.values import evaluate

MAX_COLUMNS = 12
_LEAST_POINTS, _MOST_SEEN = 6, 300
# The chance that a polynomial vanishes anyway is measured on so many points, shuffled by column.
_SHUFFLED_POINTS = 200
# It must be below this at one point, and amount to so many bits over all the unused points.
_MOST_CHANCE, _LEAST_BITS = 0.6, 14
_MOST_RELATIONS = 40
# So many of the last columns are each taken as the target of a short search.
_SEARCHED_COLUMNS, _EVALUATIONS = 3, 2_500
# An approximate relation's error on unused points is below this multiple of that on seen ones,
# and below this share of its terms.
_MOST_OVERFIT, _MOST_ERROR = 4, 0.2
# Points are checked exactly so many at a time, to bound the memory.
_BLOCK = 2048


@thread_safe
@dataclass(frozen=True, repr=False)
class ImplicitRelation(Conjecture):
    """An implicit relation says that `expression` vanishes on the points."""

    @property
    def equation(self) -> sympy.Eq:
        return sympy.Eq(self.expression, 0, evaluate=False)

    def lines(self) -> list[Line]:
        return [("Relation", self.equation)]


@thread_safe
def implicit(data: Any, *, max_time: float = DEFAULT_TIME) -> ImplicitRelation | None:
    """An expression that vanishes on every row of a mapping, frame or array; or None.

    It is a polynomial, a short sum with elementary functions, or one column less a formula in the
    others. Exact numbers are checked exactly. Noisy points give an approximate polynomial.

    >>> t = np.linspace(0, 6, 40)
    >>> implicit({"x": 2 * np.cos(t), "y": 3 * np.sin(t)}, max_time=60).equation
    Eq(9*x**2 + 4*y**2 - 36, 0)
    """
    budget, points = time_budget(max_time), _RelationSearch(data)
    if (found := best_in_time(budget, points.by_linear_algebra)) is None:
        found = best_in_time(budget, points.by_search, prepare=load_search)
    return budget.answer(found)


class _RelationSearch:
    """A relation search holds the distinct points, in an order that is random but fixed.

    The first are seen while a relation is sought, and the rest only test it.
    """

    def __init__(self, data: Any) -> None:
        if (read := read_columns(data)) is None:
            names, table = named_columns(data)
            read = names, True, tuple(NumberColumn(column, is_decimal=True) for column in table)
        self._names, _, self._columns = read
        if not 2 <= len(self._names) <= MAX_COLUMNS:
            raise ValueError(f"a relation needs 2 to {MAX_COLUMNS} columns, not {len(self._names)}")
        self._symbols = [sympy.Symbol(name) for name in self._names]
        self._doubles = np.array([column.doubles() for column in self._columns])
        order = np.lexsort(self._doubles)
        is_new = np.diff(self._doubles[:, order], prepend=np.nan).any(axis=0)
        if any(column.exceeds_doubles for column in self._columns):
            rows = zip(*(column.exact(order) for column in self._columns), strict=True)
            order = np.array(list(dict(zip(rows, order, strict=True)).values()))
        else:
            order = order[is_new]
        if len(order) < _LEAST_POINTS:
            raise ValueError(f"a relation needs at least {_LEAST_POINTS} distinct points")
        self._order = np.random.default_rng(0).permutation(order)
        self._seen, self._unused = np.split(self._order, [min(len(order) * 3 // 4, _MOST_SEEN)])
        self._is_measured = any(column.is_measured for column in self._columns)
        self._digits = min((c.digits for c in self._columns if c.digits), default=None)

    def by_linear_algebra(self) -> Iterator[ImplicitRelation]:
        """Yield a relation that is linear in its constants, if there is one."""
        found = None
        if not self._is_measured and self._digits is None:
            found = self._exact_polynomial()
        if found is None:
            total = vanishing_sum(self._symbols, self._doubles[:, self._seen])
            found = None if total is None else self._verified(total)
        if found is not None:
            yield found

    def by_search(self) -> Iterator[ImplicitRelation]:
        """Yield one column less a formula in the others, which may have inner constants."""
        columns = self._exact(self._seen)
        for symbol in self._symbols[::-1][:_SEARCHED_COLUMNS]:
            others = {s: column for s, column in columns.items() if s != symbol}
            samples = Samples(others, columns[symbol], None)
            for shape in searched_shapes(samples, max_evaluations=_EVALUATIONS)[:1]:
                found = self._verified(symbol - shape) if shape.free_symbols else None
                if found is not None and found.evidence.level is Level.EXACT:
                    yield found
                    return

    def _exact(self, places: np.ndarray) -> dict[sympy.Symbol, list[fmpq]]:
        return {s: c.exact(places) for s, c in zip(self._symbols, self._columns, strict=True)}

    def _exact_polynomial(self) -> ImplicitRelation | None:
        """The first polynomial that vanishes on all points, but seldom on shuffled ones."""
        count = len(self._order)
        columns = self._exact(self._order[: MOST_MONOMIALS + 20])
        monomials = exponents(len(columns), min(MOST_MONOMIALS, count - 1))
        mixed = shuffled(min(count, MOST_MONOMIALS), len(columns), _SHUFFLED_POINTS)
        others = {
            s: [c[i] for i in row] for (s, c), row in zip(columns.items(), mixed, strict=True)
        }
        for relation in islice(relations(list(columns.values()), monomials), _MOST_RELATIONS):
            polynomial = relation.polynomial(self._symbols)
            chance = (_zeros(polynomial, others) + 1) / (_SHUFFLED_POINTS + 1)
            unused = count - relation.rows_used
            is_telling = chance < _MOST_CHANCE and -unused * math.log2(chance) >= _LEAST_BITS
            if not is_telling or _patches_over(polynomial, columns):
                continue
            if self._agreement(polynomial, sympy.S.Zero) is not None:
                return ImplicitRelation(_cleared(-polynomial), Evidence.confirmed(unused, "point"))
        return None

    def _samples(self, places: np.ndarray, target: sympy.Expr) -> Samples:
        """The points at these places, with the values of an expression as their target."""
        samples = Samples(self._exact(places), [fmpq(1)] * len(places), None)
        found = samples.values(target)
        if self._digits is None and all(isinstance(v, fmpq) for v in found):
            return replace(samples, target=found)
        if self._digits is None:  # Enough to show a change in the last digit of any number.
            bits = 200 + 3 * max(v.height_bits() for c in samples.columns.values() for v in c)
        else:
            bits = int(self._digits * math.log2(10))
        return Samples(samples.columns, list(samples.rounded_values(target, bits)), bits)

    def _agreement(self, left: sympy.Expr, right: sympy.Expr) -> float | None:
        """The digits to which two expressions agree on all points, or None."""
        starts = range(0, len(self._order), _BLOCK)
        blocks = (self._samples(self._order[i : i + _BLOCK], right) for i in starts)
        return least_agreement(blocks, left)

    def _verified(self, total: sympy.Expr) -> ImplicitRelation | None:
        """The relation total = 0 with its evidence: at full precision if it can be had."""
        found = None if self._is_measured else self._at_full_precision(total)
        return found or self._in_doubles(total)

    def _at_full_precision(self, total: sympy.Expr) -> ImplicitRelation | None:
        """One term is taken as the target, and the constants of the others are solved."""
        terms = (term for term in sympy.Add.make_args(total) if term.free_symbols)
        pivot = min(sympy.ordered(terms), key=lambda term: term.has(sympy.Float))
        solved = solve_constants(pivot - total, self._samples(self._seen, pivot))
        if solved is None or solved == pivot or not (digits := self._agreement(solved, pivot)):
            return None
        unused = len(self._unused)
        evidence = Evidence.confirmed(unused, "point", None if digits == math.inf else digits)
        return ImplicitRelation(_cleared(pivot - solved), evidence)

    def _in_doubles(self, total: sympy.Expr) -> ImplicitRelation | None:
        """The sum is compared with the size of its terms, at each point."""
        terms = np.array(
            [evaluate(t, self._names, self._doubles) for t in sympy.Add.make_args(total)]
        )
        sizes = np.abs(terms).sum(axis=0)
        errors = np.abs(terms.sum(axis=0)) / np.maximum(sizes, np.median(sizes) or 1.0) + 1e-16
        if not np.isfinite(errors).all():
            return None
        unused = len(self._unused)
        seen, fresh = (math.sqrt(np.mean(errors[p] ** 2)) for p in (self._seen, self._unused))
        if self._is_measured and errors.max() ** 2 < NEARLY_EXACT_ERROR:
            evidence = Evidence.confirmed(unused, "point", -math.log10(errors[self._unused].max()))
        elif fresh < min(_MOST_OVERFIT * seen, _MOST_ERROR):
            evidence = Evidence(Level.APPROXIMATE, unused, max(-math.log10(fresh), 0), "point")
        else:
            return None
        return ImplicitRelation(_cleared(total), evidence)


def _zeros(polynomial: sympy.Expr, columns: dict[sympy.Symbol, list[fmpq]]) -> int:
    """The number of points at which a polynomial vanishes."""
    return values(polynomial, columns, len(next(iter(columns.values())))).count(0)


def _patches_over(polynomial: sympy.Expr, columns: dict[sympy.Symbol, list[fmpq]]) -> bool:
    """Whether some factor is there only to pass through a few stray points."""
    factors = (factor for factor, _ in sympy.factor_list(polynomial)[1])
    return any(_zeros(f, columns) <= len(sympy.Add.make_args(f)) + 1 for f in factors)


def _cleared(total: sympy.Expr) -> sympy.Expr:
    """The same relation without denominators, and starting with a positive term."""
    if not total.has(sympy.Float):
        total = total.primitive()[1]
    return -total if total.as_ordered_terms()[0].could_extract_minus_sign() else total
