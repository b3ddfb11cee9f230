"""Formulas for exact rows are proposed at full precision, and checked on every row."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import sympy
from flint import arb, fmpq

from symgp.algebra.language import Language
from symgp.algebra.simplification import tidied
from symgp.constants.evidence import Evidence, Level
from symgp.engine.result import Result
from symgp.exact.arithmetic.samples import Samples, least_agreement
from symgp.exact.regression.refitting import solve_constants, with_exact_decimals
from symgp.exact.regression.row_formulas import MOST_MONOMIALS, decided_formulas
from symgp.exact.regression.rows import ExactRows
from symgp.exact.regression.shapes import promising, searched_shapes
from symgp.methods.settings import Settings
from symgp.process.settings import flint_bits
from symgp.search.prior.knowledge import with_constants
from symgp.search.task import hold_out
from symgp.semantics.values import evaluate

# Formulas are fitted on so many rows, which leaves some to test the largest polynomial.
_SAMPLE_ROWS = MOST_MONOMIALS + 50
# Past so many rows, quicker ways of sorting and checking them are worth trying.
_MANY_ROWS = 20_000
# Below so many bits, the rounding errors of doubles are far smaller than a unit.
_SMALL_BITS = 36
# A rounded value is within half a unit, and this allows a little for the formula's own error.
_ROUNDING = fmpq(3, 5)
# A rewritten formula is screened on so many rows, before all of them check it.
_TIDYING_ROWS = 30
_REMAINDER_EVALUATIONS = 10_000


class VerifiedFormula(NamedTuple):
    """A verified formula has been checked on every row. None stands for the search's own."""

    expression: sympy.Expr | None
    evidence: Evidence


class RowSolver:
    """A row solver finds a formula in the user's language that holds on all the exact rows.

    `decided` and `solved` each yield at most one, and are meant to run under a time limit.
    `may_decide` says whether the settings and the rows allow the first. With `keeps_form`, a
    formula is not tidied, and its constants are solved only if it does not hold as it is.
    """

    def __init__(
        self, rows: ExactRows, settings: Settings, seed: int, keeps_form: bool = False
    ) -> None:
        self._keeps_form = keeps_form
        self.rows, self._seed = rows, seed
        # The solver may be pickled, and needs neither the user's loss nor their operators.
        options = settings.options if settings.method == "auto" else None
        self.settings = replace(settings, method="auto", loss="auto", options=options)
        prior = settings.prior
        self._named = {} if prior is None else dict(prior.constants)
        # The published methods and a user's own formula are checked, but not changed.
        is_own = prior is not None and (prior.template is not None or bool(self._named))
        self._may_change = settings.method == "auto" and not is_own
        uses_algebra = getattr(settings.options, "linear_algebra", True)
        self.may_decide = self._may_change and uses_algebra and rows.digits is None

    @cached_property
    def _language(self) -> Language:
        """The language, which cannot be pickled, and so is made where it is used."""
        return self.settings.language(with_constants(self.rows.dataset, self.settings.prior))

    def decided(self) -> Iterator[VerifiedFormula]:
        """Yield a formula that linear algebra finds with no search."""
        rows = self.rows
        order = self._order()
        if len(rows.inputs) == 1:  # A sequence's formula is read from consecutive terms.
            order = np.concatenate([np.argsort(rows.doubles[0])[: _SAMPLE_ROWS // 2], order])
        samples = _distinct(rows.samples(order[:_SAMPLE_ROWS]))
        if samples is None or len(samples) < 4:
            return
        for expression, used in decided_formulas(samples, rows.target.exceeds_doubles):
            for form in (self._tidied(expression, samples), expression.rewrite(sympy.gamma)):
                if self._allows(form) and (digits := self._agreement(form)) is not None:
                    in_doubles = len(rows.dataset) if rows.in_range.any() else 0
                    distinct = max(len(samples), in_doubles + self._rows_beyond_doubles())
                    yield VerifiedFormula(form, _confirmed(distinct - used, digits))
                    return

    def _rows_beyond_doubles(self) -> int:
        """The number of distinct rows that doubles cannot hold."""
        places = np.flatnonzero(~self.rows.in_range)
        return len(set(zip(*(column.exact(places) for column in self.rows.inputs), strict=True)))

    def solved(self, found: Result) -> Iterator[VerifiedFormula]:
        """Yield one of the search's shapes with its constants solved, or else its own formula."""
        rows = self.rows
        training, unused = self._split()
        named = {sympy.Symbol(name): sympy.Float(v) for name, v in self._named.items()}
        literal = with_exact_decimals(found.best.expression.xreplace(named))
        stands = self._keeps_form and self._agreement(literal) is not None
        shapes = promising(found) if self._may_change and not stands else []
        for shape in shapes:
            for formula in self._formulas(shape, training):
                if self._allows(formula) and (digits := self._agreement(formula)) is not None:
                    yield VerifiedFormula(formula, _confirmed(unused, digits, rows.digits))
                    return
        unused = unused if found.evidence.unused_rows else 0
        if (digits := self._agreement(literal)) is not None:
            yield VerifiedFormula(None, _confirmed(unused, digits, rows.digits))
        elif found.evidence.level is Level.EXACT and self._is_rounded(literal):
            yield VerifiedFormula(None, found.evidence)

    def _formulas(self, shape: sympy.Expr, training: Samples) -> Iterator[sympy.Expr]:
        """Yield the shape with its constants solved: tidied, and then as it came."""
        formula = solve_constants(shape, training)
        if formula is None and self.rows.target.exceeds_doubles:
            formula = self._with_remainder(with_exact_decimals(shape), training)
        if formula is not None:
            if not self._keeps_form:
                yield self._tidied(formula, training)
            yield formula

    def _tidied(self, formula: sympy.Expr, samples: Samples) -> sympy.Expr:
        few = samples.at(range(min(len(samples), _TIDYING_ROWS)))
        return tidied(formula, lambda form: self._allows(form) and few.agreement(form) is not None)

    def _with_remainder(self, shape: sympy.Expr, training: Samples) -> sympy.Expr | None:
        """Search again on what the shape leaves, where a term too small for doubles is plain."""
        with flint_bits(training.precision):
            rest = [y - v for y, v in zip(training.target, training.values(shape), strict=True)]
        parts = searched_shapes(
            replace(training, target=rest),
            self._seed,
            primitives=self.settings.primitives,
            max_evaluations=_REMAINDER_EVALUATIONS,
        )
        return solve_constants(shape + parts[0], training) if parts else None

    def _order(self) -> np.ndarray:
        """A fair order of the rows that does not depend on the one given."""
        table = self.rows.doubles
        if len(self.rows) > _MANY_ROWS:  # One key sorts ten times as fast.
            places = np.argsort(np.cos(np.arange(len(table))) @ table)
        else:
            places = np.lexsort((self.rows.target.magnitudes, *table[::-1]))
        return places[np.random.default_rng(0).permutation(len(places))]

    def _split(self) -> tuple[Samples, int]:
        """Samples of the rows that the search saw, and the number of those that it did not."""
        rows, (_, held) = self.rows, hold_out(self.rows.dataset)
        unseen = set() if held is None else set(map(tuple, held.columns.T.tolist()))
        order = self._order()
        order = order[rows.in_range[order]][: 2 * _SAMPLE_ROWS]
        seen = [i for i in order if tuple(rows.doubles[:-1, i].tolist()) not in unseen]
        if not seen:
            seen, unseen = list(order), set()
        unused = len(unseen) + self._rows_beyond_doubles()
        return rows.samples(np.array(seen[:_SAMPLE_ROWS])), unused

    def _allows(self, expression: sympy.Expr) -> bool:
        """Whether a formula keeps to the user's primitives and limits."""
        if expression.has(sympy.I, sympy.Sum, sympy.Product, sympy.Piecewise, sympy.CRootOf):
            return False
        # An irrational constant is a number, whatever functions spell it.
        plain = expression.replace(
            lambda part: part.is_number and not part.is_Number, lambda part: part.evalf()
        )
        return self._language.allows(self._language.builder.intern(plain))

    def _agreement(self, expression: sympy.Expr) -> float | None:
        """The digits to which a formula agrees with all rows, or None if one refutes it."""
        if len(self.rows) > _MANY_ROWS and self.rows.equal_in_doubles(expression):
            return math.inf
        return least_agreement(self.rows.blocks(), expression)

    def _is_rounded(self, expression: sympy.Expr) -> bool:
        """Whether the target is the formula to the nearest whole number, as measurements are."""
        if not self.rows.target.is_whole or self.rows.target.exceeds_doubles:
            return False
        if self.rows.in_range.all() and self.rows.target.magnitudes.max() < _SMALL_BITS:
            inputs, target = self.rows.doubles[:-1], self.rows.doubles[-1]
            errors = np.abs(evaluate(expression, self.rows.names, inputs) - target)
            if (errors < float(_ROUNDING)).all():
                return True
        return all(
            abs(arb(v - y)) < _ROUNDING
            for block in self.rows.blocks()
            for v, y in zip(block.values(expression), block.target, strict=True)
        )


def _confirmed(unused: int, digits: float, most: int | None = None) -> Evidence:
    """The evidence of agreement to so many digits, which is exact only if some rows were unused."""
    if unused < 1:
        return Evidence(Level.APPROXIMATE, 0, min(digits, most or 16))
    return Evidence.confirmed(unused, "row", None if digits == math.inf else digits)


def _distinct(samples: Samples) -> Samples | None:
    """The samples with one row for each input; None if one input has two targets."""
    first: dict[tuple[fmpq, ...], int] = {}
    for place, inputs in enumerate(zip(*samples.columns.values(), strict=True)):
        if samples.target[first.setdefault(inputs, place)] != samples.target[place]:
            return None
    return samples.at(first.values())
