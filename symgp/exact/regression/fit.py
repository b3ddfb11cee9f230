"""Regression on exact or many-digit numbers, verified on every row without rounding."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import flint
import numpy as np
import sympy
from flint import arb, fmpq

from symgp.algebra.domain import domain_of
from symgp.algebra.simplification import tidied
from symgp.algebra.sympy_internals import precision_of
from symgp.constants.evidence import Evidence, Level
from symgp.engine.result import Formula, Progress, Result, Statistics
from symgp.engine.stop_reason import StopReason
from symgp.engine.time_limit import best_within
from symgp.exact.arithmetic.samples import Samples
from symgp.exact.regression.prediction import evaluate_exactly
from symgp.exact.regression.refitting import solve_constants, with_exact_decimals
from symgp.exact.regression.row_formulas import MOST_MONOMIALS, decided_formulas
from symgp.exact.regression.rows import ExactRows, exact_rows
from symgp.exact.regression.shapes import promising, searched_shapes
from symgp.methods.regression import search
from symgp.methods.settings import Settings
from symgp.search.prior.knowledge import with_constants
from symgp.search.task import hold_out
from symgp.semantics.values import evaluate

__all__ = ["ExactRows", "evaluate_exactly", "exact_rows", "fit_exact"]

_SAMPLE_ROWS = MOST_MONOMIALS + 50
_MANY_ROWS = 20_000
# Below so many bits, the rounding errors of doubles are far smaller than a unit.
_SMALL_BITS = 36
_REMAINDER_EVALUATIONS = 10_000
# Without a limit from the user the work is counted, and this only guards against a runaway.
_LONGEST = 120.0
_GRACE = 0.5
_NATS_A_NODE = 1.8


class _Verdict(NamedTuple):
    """A formula to put in place of the search's, if any, and the evidence for the one chosen."""

    expression: sympy.Expr | None
    evidence: Evidence


def fit_exact(
    rows: ExactRows,
    settings: Settings,
    seed: int,
    on_progress: Callable[[Progress], None] | None = None,
    started: float | None = None,
    search: Callable[..., Result] = search,
) -> Result:
    """Linear algebra where it decides; else the search's shape, with its constants solved.

    The evidence is "exact" only if every row holds, exactly or at the input's precision.

    >>> rows = exact_rows({"n": range(61)}, [3**n + 1 for n in range(61)])
    >>> result = fit_exact(rows, Settings(), seed=0)
    >>> result.best.expression, result.evidence.is_lossless
    (3**n + 1, True)
    """
    started = started or time.time()
    settings.check_against(with_constants(rows.dataset, settings.prior))
    fit = _ExactFit(rows, settings, seed)

    def left() -> float:
        return _LONGEST if settings.max_time is None else started + settings.max_time - time.time()

    if fit.may_decide and left() > 0 and (verdict := best_within(left() / 2, fit.decided).best):
        return fit.result(verdict, None, started)
    if not rows.in_range.any():
        raise ValueError(
            "no polynomial or ratio of polynomials fits, and the search for other formulas "
            "needs rows whose inputs are between 1e-300 and 1e300 in size"
        )
    found = fit.in_units(search(rows.dataset, settings, seed, on_progress, started))
    verdict = None
    if promising(found) and found.stop_reason is not StopReason.INTERRUPTED:
        try:
            verdict = best_within(max(left(), _GRACE), fit.solved, found).best
        except KeyboardInterrupt:
            found = replace(found, stop_reason=StopReason.INTERRUPTED)
    if verdict is None and found.evidence.level is Level.EXACT:
        verdict = _Verdict(None, replace(found.evidence, level=Level.APPROXIMATE))
    return found if verdict is None else fit.result(verdict, found, started)


class _ExactFit:
    def __init__(self, rows: ExactRows, settings: Settings, seed: int) -> None:
        self._rows, self._settings, self._seed = rows, settings, seed
        self._language = settings.language(with_constants(rows.dataset, settings.prior))
        prior = settings.prior
        self._named = {} if prior is None else dict(prior.constants)
        # The published methods and a user's own formula are checked, but not changed.
        is_own = prior is not None and (prior.template is not None or bool(self._named))
        self._may_change = settings.method == "auto" and not is_own
        uses_algebra = getattr(settings.options, "linear_algebra", True)
        self.may_decide = self._may_change and uses_algebra and rows.digits is None

    def decided(self) -> Iterator[_Verdict]:
        rows = self._rows
        order = self._order()
        if len(rows.inputs) == 1:  # A sequence's formula is read from consecutive terms.
            order = np.concatenate([np.argsort(rows.doubles[0])[: _SAMPLE_ROWS // 2], order])
        samples = _distinct(rows.samples(order[:_SAMPLE_ROWS]))
        if samples is None or len(samples) < 4:
            return
        for expression, used in decided_formulas(samples, rows.target.exceeds_doubles):
            for form in (self._tidied(expression, samples), expression.rewrite(sympy.gamma)):
                if self._allows(form) and (digits := self._agreement(form)) is not None:
                    distinct = max(
                        len(samples), len(rows.dataset) * bool(rows.in_range.any()) + self._beyond()
                    )
                    yield _Verdict(form, _confirmed(distinct - used, digits))
                    return

    def _beyond(self) -> int:
        """The number of distinct rows that doubles cannot hold."""
        places = np.flatnonzero(~self._rows.in_range)
        return len(set(zip(*(column.exact(places) for column in self._rows.inputs), strict=True)))

    def solved(self, found: Result) -> Iterator[_Verdict]:
        rows = self._rows
        training, unused = self._split()
        for shape in promising(found) if self._may_change else ():
            for formula in self._formulas(shape, training):
                if self._allows(formula) and (digits := self._agreement(formula)) is not None:
                    yield _Verdict(formula, _confirmed(unused, digits, rows.digits))
                    return
        named = {sympy.Symbol(name): sympy.Float(v) for name, v in self._named.items()}
        literal = with_exact_decimals(found.best.expression.xreplace(named))
        unused = unused if found.evidence.unused_rows else 0
        if (digits := self._agreement(literal)) is not None:
            yield _Verdict(None, _confirmed(unused, digits, rows.digits))
        elif found.evidence.level is Level.EXACT and self._is_rounded(literal):
            yield _Verdict(None, found.evidence)

    def _formulas(self, shape: sympy.Expr, training: Samples) -> Iterator[sympy.Expr]:
        formula = solve_constants(shape, training)
        if formula is None and self._rows.target.exceeds_doubles:
            formula = self._with_remainder(with_exact_decimals(shape), training)
        if formula is not None:
            yield self._tidied(formula, training)
            yield formula

    def _tidied(self, formula: sympy.Expr, samples: Samples) -> sympy.Expr:
        few = samples.at(range(min(len(samples), 30)))
        return tidied(formula, lambda form: self._allows(form) and few.agreement(form) is not None)

    def _with_remainder(self, shape: sympy.Expr, training: Samples) -> sympy.Expr | None:
        """A term too small to show in doubles is in plain view once the rest is subtracted."""
        with flint.ctx.workprec(training.precision):
            rest = [y - v for y, v in zip(training.target, training.values(shape), strict=True)]
        for part in searched_shapes(
            replace(training, target=rest),
            self._seed,
            primitives=self._settings.primitives,
            max_evaluations=_REMAINDER_EVALUATIONS,
        )[:1]:
            return solve_constants(shape + part, training)
        return None

    def _order(self) -> np.ndarray:
        """A fair order of the rows that does not depend on the one given."""
        table = self._rows.doubles
        if len(self._rows) > _MANY_ROWS:  # One key sorts ten times as fast.
            places = np.argsort(np.cos(np.arange(len(table))) @ table)
        else:
            places = np.lexsort((self._rows.target.magnitudes, *table[::-1]))
        return places[np.random.default_rng(0).permutation(len(places))]

    def _split(self) -> tuple[Samples, int]:
        """Rows that the search saw, and the number of those that it did not."""
        rows, (_, held) = self._rows, hold_out(self._rows.dataset)
        unseen = set() if held is None else set(map(tuple, held.columns.T.tolist()))
        order = self._order()
        order = order[rows.in_range[order]][: 2 * _SAMPLE_ROWS]
        seen = [i for i in order if tuple(rows.doubles[:-1, i].tolist()) not in unseen]
        if not seen:
            seen, unseen = list(order), set()
        return rows.samples(np.array(seen[:_SAMPLE_ROWS])), len(unseen) + self._beyond()

    def _allows(self, expression: sympy.Expr) -> bool:
        if expression.has(sympy.I, sympy.Sum, sympy.Product, sympy.Piecewise, sympy.CRootOf):
            return False
        # An irrational constant is a number, whatever functions spell it.
        plain = expression.replace(
            lambda part: part.is_number and not part.is_Number, lambda part: part.evalf()
        )
        return self._language.allows(self._language.builder.intern(plain))

    def _agreement(self, expression: sympy.Expr) -> float | None:
        if len(self._rows) > _MANY_ROWS and self._rows.equal_in_doubles(expression):
            return math.inf
        least = math.inf
        for block in self._rows.blocks():
            if (digits := block.agreement(expression)) is None:
                return None
            least = min(least, digits)
        return least

    def _is_rounded(self, expression: sympy.Expr) -> bool:
        """Whether the target is the formula to the nearest whole number, as measurements are."""
        if not self._rows.target.is_whole or self._rows.target.exceeds_doubles:
            return False
        if self._rows.in_range.all() and self._rows.target.magnitudes.max() < _SMALL_BITS:
            inputs, target = self._rows.doubles[:-1], self._rows.doubles[-1]
            if (np.abs(evaluate(expression, self._rows.names, inputs) - target) < 0.6).all():
                return True
        return all(
            abs(arb(v - y)) < fmpq(3, 5)
            for block in self._rows.blocks()
            for v, y in zip(block.values(expression), block.target, strict=True)
        )

    def in_units(self, found: Result) -> Result:
        rows = self._rows
        if beyond := int((~rows.in_range).sum()):
            note = f"it left out {beyond:,} rows beyond the range of doubles"
            if found.stop_reason is not StopReason.INTERRUPTED:
                found = replace(found, stop_reason=found.stop_reason.with_remark(note))
        if rows.unit == 1:
            return found
        unit = sympy.Rational(rows.unit.numerator, rows.unit.denominator)
        best, *front = (
            replace(f, expression=f.expression * unit, size=_size(f.expression * unit))
            for f in (found.best, *found.front)
        )
        nothing = {"constants": (), "covariance": np.zeros((0, 0)), "history": (), "program": None}
        return replace(found, best=best, front=tuple(front), **nothing)  # type: ignore[arg-type]

    def result(self, verdict: _Verdict, found: Result | None, started: float) -> Result:
        expression, evidence = verdict
        if found is not None and (expression is None or expression == found.best.expression):
            expression = found.best.expression
            if not evidence.is_lossless:
                return replace(found, evidence=evidence)
        assert expression is not None
        size = _size(expression)
        digits = sum(math.log(abs(r.p) * r.q + 1) for r in expression.atoms(sympy.Rational))
        digits += sum(precision_of(f) * math.log(2) for f in expression.atoms(sympy.Float))
        best = Formula(expression, size, 0.0, _NATS_A_NODE * size + digits)
        if found is not None and expression == found.best.expression:
            front = (*(f for f in found.front if f.size < size), best)
            return replace(found, best=best, front=front, evidence=evidence)
        domain = domain_of(expression, self._settings.positive, self._settings.integer)
        nothing = (), np.zeros((0, 0))
        if found is None:
            statistics = Statistics(1, time.time() - started, size, 0.0)
            return Result(
                best, (best,), evidence, domain, *nothing, statistics, StopReason.DECIDED_EXACTLY
            )
        return replace(
            found,
            best=best,
            front=(*(f for f in found.front if f.size < size), best),
            evidence=evidence,
            domain=domain,
            constants=nothing[0],
            covariance=nothing[1],
        )


def _confirmed(unused: int, digits: float, most: int | None = None) -> Evidence:
    if unused < 1:
        return Evidence(Level.APPROXIMATE, 0, min(digits, most or 16))
    return Evidence.confirmed(unused, "row", None if digits == math.inf else digits)


def _distinct(samples: Samples) -> Samples | None:
    """One row for each input; None if one input has two targets, so that there is no law."""
    first: dict[tuple[fmpq, ...], int] = {}
    for place, inputs in enumerate(zip(*samples.columns.values(), strict=True)):
        if samples.target[first.setdefault(inputs, place)] != samples.target[place]:
            return None
    return samples.at(first.values())


def _size(expression: sympy.Expr) -> int:
    return sum(1 for _ in sympy.preorder_traversal(expression))
