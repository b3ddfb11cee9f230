"""A regression on exact or many-digit numbers is verified on every row without rounding."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import sympy

from symgp.algebra.domain import domain_of
from symgp.algebra.interning import InternTable
from symgp.algebra.sympy_internals import precision_of
from symgp.constants.evidence import Level
from symgp.engine.budget import Budget
from symgp.engine.driver import drive
from symgp.engine.result import Formula, Progress, Result, Statistics
from symgp.engine.stop_reason import StopReason
from symgp.engine.time_limit import best_within
from symgp.exact.arithmetic.numbers import to_sympy
from symgp.exact.regression.row_solver import RowSolver, VerifiedFormula
from symgp.exact.regression.rows import ExactRows
from symgp.exact.regression.shapes import promising
from symgp.inference.form_prior import FormPrior
from symgp.inference.rivals import Rival
from symgp.methods.regression import search
from symgp.methods.settings import Settings
from symgp.search.prior.knowledge import with_constants
from symgp.semantics.derivation import Advance, Derivation, Proposer

# Without a limit from the user the work is counted, and this time only guards against a runaway.
_LONGEST = 120.0
# Linear algebra may take this share of the time, which leaves the rest for the search.
_LINEAR_ALGEBRA_SHARE = 0.5
# An approximation that only just met the doubles would not hold for so many digits more.
_FURTHER_DIGITS = 8


def fit_exact(
    rows: ExactRows,
    settings: Settings,
    seed: int,
    on_progress: Callable[[Progress], None] | None = None,
    started: float | None = None,
    search: Callable[..., Result] = search,
) -> Result:
    """Fit by linear algebra where that decides, and else solve the constants of a searched shape.

    The evidence is "exact" only if every row holds, exactly or at the input's precision.

    >>> from symgp.exact.regression.rows import exact_rows
    >>> rows = exact_rows({"n": range(61)}, [3**n + 1 for n in range(61)])
    >>> result = fit_exact(rows, Settings(), seed=0)
    >>> result.best.expression, result.evidence.is_lossless
    (3**n + 1, True)
    """
    started = started or time.time()
    budget = Budget.of(settings.max_time, None, started)
    settings.check_against(with_constants(rows.dataset, settings.prior))
    solver = RowSolver(rows, settings, seed)
    if solver.may_decide and (seconds := _LINEAR_ALGEBRA_SHARE * _seconds_left(budget)) > 0:
        decided = best_within(seconds, solver.decided).best
        if decided is not None:
            return _decided_result(decided, rows, settings, time.time() - started)
    if not rows.in_range.any():
        raise ValueError(
            "no polynomial or ratio of polynomials fits, and the search for other formulas "
            "needs rows whose inputs are between 1e-300 and 1e300 in size"
        )
    found = _for_all_rows(search(rows.dataset, settings, seed, on_progress, started), rows)
    return verified(found, solver, budget)


def verified(found: Result, solver: RowSolver, budget: Budget) -> Result:
    """A result in doubles, with its formula and evidence as they stand at full precision."""
    verification = _Verification(found, solver, budget)
    return drive(verification.run, verification.result, budget)


class _Verification:
    """A verification takes the search's result in doubles to one that holds at full precision."""

    def __init__(self, found: Result, solver: RowSolver, budget: Budget) -> None:
        self._found, self._solver, self._budget = found, solver, budget
        self._verified: VerifiedFormula | None = None

    def run(self) -> StopReason:
        found = self._found
        if promising(found) and found.stop_reason is not StopReason.INTERRUPTED:
            # The search may have used all the time, and its answer is worth little unverified.
            self._budget.grant_grace()
            seconds = _seconds_left(self._budget)
            self._verified = best_within(seconds, self._solver.solved, found).best
        return found.stop_reason

    def result(self, reason: StopReason) -> Result:
        found = replace(self._found, stop_reason=reason)
        if self._verified is None:
            target = self._solver.rows.target
            # Outliers fail the check of every row, but doubles held all the others in full.
            is_settled = found.outliers and target.is_whole and not target.exceeds_doubles
            if found.evidence.level is not Level.EXACT or is_settled:
                return found
            return replace(found, evidence=replace(found.evidence, level=Level.APPROXIMATE))
        expression, evidence = self._verified
        is_borne_out = evidence.digits >= found.evidence.digits + _FURTHER_DIGITS
        if found.evidence.doubt and not (evidence.is_lossless or is_borne_out):
            evidence = replace(evidence, level=Level.APPROXIMATE, doubt=found.evidence.doubt)
        found = replace(found, evidence=evidence)
        if expression is None or expression == found.best.expression:
            return self._with_best(found, found.best.expression) if evidence.is_lossless else found
        settings = self._solver.settings
        domain = domain_of(expression, settings.positive, settings.integer)
        return replace(_without_fitted_constants(self._with_best(found, expression)), domain=domain)

    def _with_best(self, found: Result, expression: sympy.Expr) -> Result:
        """The result with an exact formula at the end of its front."""
        best = _exact_formula(expression, self._solver.rows)
        smaller = (formula for formula in found.front if formula.size < best.size)
        front, rivals = (*smaller, best), (Rival.of(best),)
        if expression != found.best.expression:  # It may come from any formula of the front.
            found = replace(found, derivation=None)
        return replace(found, best=best, front=front, rivals=rivals, next_measurement=None)


def _seconds_left(budget: Budget) -> float:
    seconds = budget.seconds_left()
    return _LONGEST if math.isinf(seconds) else seconds


def _decided_result(
    decided: VerifiedFormula, rows: ExactRows, settings: Settings, seconds: float
) -> Result:
    """The result of a fit that needed no search."""
    assert decided.expression is not None
    best = _exact_formula(decided.expression, rows)
    return Result(
        best=best,
        front=(best,),
        evidence=decided.evidence,
        domain=domain_of(best.expression, settings.positive, settings.integer),
        constants=(),
        covariance=np.zeros((0, 0)),
        statistics=Statistics(1, seconds, best.size, 0.0),
        stop_reason=StopReason.DECIDED_EXACTLY,
        rivals=(Rival.of(best),),
        derivation=Derivation((Advance(Proposer.EXACT_LINEAR_ALGEBRA),)),
    )


def _for_all_rows(found: Result, rows: ExactRows) -> Result:
    """A result on `rows.dataset` in the target's own units, with a note of any rows left out."""
    left_out = int((~rows.in_range).sum())
    if left_out and found.stop_reason is not StopReason.INTERRUPTED:
        remark = f"it left out {left_out:,} rows beyond the range of doubles"
        found = replace(found, stop_reason=found.stop_reason.with_remark(remark))
    if rows.unit == 1:
        return found
    unit = to_sympy(rows.unit)
    best, *front = (
        replace(f, expression=f.expression * unit, size=_size(f.expression * unit))
        for f in (found.best, *found.front)
    )
    found = replace(_without_fitted_constants(found), rivals=(), next_measurement=None)
    return replace(found, best=best, front=tuple(front), history=(), program=None, derivation=None)


def _without_fitted_constants(found: Result) -> Result:
    """The result without the uncertainties, for when its formula's constants have changed."""
    return replace(found, constants=(), covariance=np.zeros((0, 0)))


def _exact_formula(expression: sympy.Expr, rows: ExactRows) -> Formula:
    """A formula that leaves no residuals, so that only its form and its numbers have a length."""
    table = InternTable()
    length = FormPrior(len(rows.names)).length(table.intern(expression))
    # The prior leaves out floats, and takes long fractions for floats. Here every digit is needed.
    for number in expression.atoms(sympy.Float, sympy.Rational):
        if number.is_Float:
            length += precision_of(number) * math.log(2)
        elif isinstance(table.intern(number).value, float):
            length += math.log(abs(number.p) * number.q)
    return Formula(expression, _size(expression), 0.0, length)


def _size(expression: sympy.Expr) -> int:
    return sum(1 for _ in sympy.preorder_traversal(expression))
