"""The coefficients of standardised terms under a likelihood, and the evidence for those terms.

All coefficients share a normal prior whose precision is learnt too (MacKay 1992). So separable
classes get finite coefficients, which grow as more rows bear the boundary out.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from symgp.algebra.meter import Event
from symgp.engine.budget import Budget, price
from symgp.learners.cases import Cases, Likelihood

# The precision has a gamma prior, as if this many coefficients of this size had been seen.
_SEEN, _TYPICAL = 4.0, 1.5
USUAL_PRECISION = _TYPICAL**-2
# An intercept has this share of that precision, since a rare class needs a large one.
_INTERCEPT_PRECISION = 0.05
# A fit takes at least the first number of steps however late it is, and at most the second.
_LEAST_STEPS, _MOST_STEPS = 4, 30
# A step that does not go downhill is cut to this share, up to so many times.
_BACKTRACKING, _MOST_BACKTRACKS = 0.3, 8
# A fit has converged once its next step would gain less than this in chi-squared.
_CONVERGED = 0.03
# A fit is hopeless if it would miss its goal even after this many times its present progress.
_OPTIMISM = 5
# This share of the largest curvature keeps collinear terms solvable where rows outweigh the prior.
_JITTER = 1e-12
# The Hessian is summed over blocks of this many rows, which bounds its memory.
_BLOCK = 4096


class Coefficients(NamedTuple):
    """These are fitted coefficients, their variances, and the precision learnt for their prior.

    The evidence is the likelihood integrated over the coefficients, by Laplace's method.
    """

    values: np.ndarray
    variances: np.ndarray
    precision: float
    negative_log_evidence: float


def newton_step_price(cases: Cases, count: int) -> float:
    """The work that one Newton step in so many coefficients would take."""
    likelihood = price(Event.LIKELIHOOD_EVALUATED, values=len(cases) * cases.outputs)
    return likelihood + price(Event.HESSIAN_FACTORISED, *_hessian_size(cases, count))


def _hessian_size(cases: Cases, count: int) -> tuple[float, float]:
    """The entries of the design matrix, and about the products that form and invert the Hessian."""
    entries = len(cases) * count
    return entries, entries * count * min(cases.outputs, 2) + 2 / 3 * count**3


class Regression:
    """A regression is a generalised linear model of the cases, whose terms are a table's rows.

    Coefficient i multiplies `table[terms[i]]` in the score `outputs[i]`. Term 0 is all ones.
    """

    def __init__(
        self,
        cases: Cases,
        table: np.ndarray,
        outputs: np.ndarray,
        terms: np.ndarray,
        budget: Budget,
    ) -> None:
        self._cases, self._table, self._outputs, self._terms = cases, table, outputs, terms
        self._budget = budget
        self._strictness = np.where(terms == 0, _INTERCEPT_PRECISION, 1.0)

    def scores(self, values: np.ndarray) -> np.ndarray:
        """Each score on each row, under these coefficients."""
        matrix = np.zeros((self._cases.outputs, len(self._table)))
        matrix[self._outputs, self._terms] = values
        return matrix @ self._table

    def _along_terms(self, vectors: np.ndarray) -> np.ndarray:
        """For each coefficient, the product of its term with the vector for its score."""
        return (vectors @ self._table.T)[self._outputs, self._terms]

    def _hessian(self, likelihood: Likelihood) -> np.ndarray:
        outputs = self._outputs
        hessian = np.zeros((len(outputs), len(outputs)))
        for start in range(0, len(self._cases), _BLOCK):
            rows = slice(start, start + _BLOCK)
            design = self._table[self._terms, rows]
            if likelihood.coupling is None:
                hessian += (design * likelihood.diagonal[:, rows]) @ design.T
                continue
            rooted = design * np.sqrt(likelihood.diagonal[:, rows])[outputs]
            design *= likelihood.coupling[outputs, rows]
            hessian += (rooted @ rooted.T) * (outputs[:, None] == outputs) - design @ design.T
        return hessian

    def _covariance(self, likelihood: Likelihood, precision: float) -> tuple[np.ndarray, float]:
        """The posterior's covariance, and minus the log of the Occam factor.

        That factor is the posterior's volume as a share of the prior's.
        """
        hessian, prior = self._hessian(likelihood), precision * self._strictness
        hessian.flat[:: len(prior) + 1] += prior + _JITTER * hessian.diagonal().max()
        lower, failed = lapack.dpotrf(hessian, lower=True)
        self._budget.count(Event.HESSIAN_FACTORISED, *_hessian_size(self._cases, len(prior)))
        if failed:
            return np.diag(1 / prior), math.inf
        inverse = lapack.dtrtri(lower, lower=True)[0]
        return inverse.T @ inverse, float(np.log(lower.diagonal() / np.sqrt(prior)).sum())

    def _likelihood_at(self, values: np.ndarray) -> Likelihood:
        likelihood = self._cases.likelihood(self.scores(values))
        self._budget.count(Event.LIKELIHOOD_EVALUATED, values=likelihood.gradient.size)
        return likelihood

    def _penalty(self, values: np.ndarray) -> float:
        """Minus the log of the prior, for each unit of its precision."""
        return 0.5 * float(self._strictness @ values**2)

    def _first_step(self, near: np.ndarray, there: Likelihood, precision: float) -> np.ndarray:
        """The coefficients that are best under the likelihood's quadratic model at some scores."""
        weighted = there.diagonal * near
        if there.coupling is not None:
            weighted -= there.coupling * (there.coupling * near).sum(axis=0)
        covariance, _ = self._covariance(there, precision)
        return covariance @ self._along_terms(there.gradient + weighted)

    def _descended(
        self, values: np.ndarray, likelihood: Likelihood, step: np.ndarray, precision: float
    ) -> tuple[np.ndarray, Likelihood]:
        """The coefficients after as much of the step as goes downhill, and their likelihood."""
        objective = likelihood.loss + precision * self._penalty(values)
        for _ in range(_MOST_BACKTRACKS):
            moved = values + step
            trial = self._likelihood_at(moved)
            if trial.loss + precision * self._penalty(moved) <= objective:
                return moved, trial
            step = _BACKTRACKING * step
        return values, likelihood

    @np.errstate(all="ignore")
    def fit(
        self, near: np.ndarray, there: Likelihood, precision: float, goal: float = math.inf
    ) -> Coefficients:
        """Newton's method from the scores `near`, given the likelihood `there`.

        A fit is left unfinished if its negative log evidence will plainly stay above the `goal`, or
        after a few steps if the budget's deadline has passed.
        """
        step = self._first_step(near, there, precision)
        values, cost = np.zeros(len(step)), math.inf
        likelihood = self._likelihood_at(values)
        for steps in range(1, _MOST_STEPS + 1):
            values, likelihood = self._descended(values, likelihood, step, precision)
            covariance, occam = self._covariance(likelihood, precision)
            penalty, variances = self._penalty(values), covariance.diagonal()
            ratio = precision / USUAL_PRECISION
            hyperprior = 0.5 * _SEEN * (ratio - 1 - math.log(ratio))
            before, cost = cost, likelihood.loss + precision * penalty + occam + hyperprior
            # MacKay's update, from the number of coefficients that the rows determine.
            determined = len(values) - precision * float(self._strictness @ variances)
            precision = (determined + _SEEN) / (2 * penalty + _SEEN / USUAL_PRECISION)
            shrinkage = precision * self._strictness * values
            gradient = self._along_terms(likelihood.gradient) - shrinkage
            step = covariance @ gradient
            gain = float(step @ gradient)
            is_hopeless = cost - _OPTIMISM * (gain + abs(before - cost)) > goal
            is_late = steps >= _LEAST_STEPS and self._budget.is_late()
            if is_hopeless or is_late or not gain > _CONVERGED or not cost < math.inf:
                break
        return Coefficients(values, variances, precision, cost)
