"""The coefficients of standardised terms under a likelihood, and the evidence for those terms.

All coefficients share a normal prior whose precision is learnt too (MacKay 1992). So separable
classes get finite coefficients, which grow as more rows bear the boundary out.
"""

from __future__ import annotations

import math
import time
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from symgp.learners.cases import Cases, Slopes

# The precision has a gamma prior, as if this many coefficients of this size had been seen.
_SEEN, _TYPICAL = 4.0, 1.5
USUAL_PRECISION = _TYPICAL**-2
_INTERCEPT_PRECISION = 0.05
_MOST_STEPS, _HALVINGS = 30, 8
_SETTLED = 0.03
_BLOCK = 4096


class Coefficients(NamedTuple):
    """`surprise` is the negative log evidence by Laplace's method, and `work` estimated seconds."""

    values: np.ndarray
    variances: np.ndarray
    precision: float
    surprise: float
    work: float


def pass_work(cases: Cases, count: int) -> float:
    """The estimated seconds for one Newton step in so many coefficients."""
    square = count * count * (5e-11 if cases.outputs == 1 else 1e-10)
    return 6e-5 + len(cases) * (2e-8 * cases.outputs + 3e-9 * count + square) + 3e-11 * count**3


class Regression:
    """Coefficient i multiplies `table[terms[i]]` in the score `outputs[i]`. Term 0 is all ones."""

    def __init__(
        self, cases: Cases, table: np.ndarray, outputs: np.ndarray, terms: np.ndarray
    ) -> None:
        self._cases, self._table, self._outputs, self._terms = cases, table, outputs, terms
        self._strictness = np.where(terms == 0, _INTERCEPT_PRECISION, 1.0)

    def scores(self, values: np.ndarray) -> np.ndarray:
        matrix = np.zeros((self._cases.outputs, len(self._table)))
        matrix[self._outputs, self._terms] = values
        return matrix @ self._table

    def _along_terms(self, vectors: np.ndarray) -> np.ndarray:
        return (vectors @ self._table.T)[self._outputs, self._terms]

    def _hessian(self, slopes: Slopes) -> np.ndarray:
        outputs = self._outputs
        hessian = np.zeros((len(outputs), len(outputs)))
        for start in range(0, len(self._cases), _BLOCK):
            rows = slice(start, start + _BLOCK)
            design = self._table[self._terms, rows]
            if slopes.coupling is None:
                hessian += (design * slopes.diagonal[:, rows]) @ design.T
                continue
            rooted = design * np.sqrt(slopes.diagonal[:, rows])[outputs]
            design *= slopes.coupling[outputs, rows]
            hessian += (rooted @ rooted.T) * (outputs[:, None] == outputs) - design @ design.T
        return hessian

    def _covariance(self, slopes: Slopes, precision: float) -> tuple[np.ndarray, float]:
        """The posterior's, and half the log of the factor by which it narrows the prior's."""
        hessian, prior = self._hessian(slopes), precision * self._strictness
        # The last part keeps collinear terms solvable where the rows outweigh any prior.
        hessian.flat[:: len(prior) + 1] += prior + 1e-12 * hessian.diagonal().max()
        lower, failed = lapack.dpotrf(hessian, lower=True)
        if failed:
            return np.diag(1 / prior), math.inf
        inverse = lapack.dtrtri(lower, lower=True)[0]
        return inverse.T @ inverse, float(np.log(lower.diagonal() / np.sqrt(prior)).sum())

    def _penalty(self, values: np.ndarray) -> float:
        return 0.5 * float(self._strictness @ values**2)

    @np.errstate(all="ignore")
    def fit(
        self,
        near: np.ndarray,
        slopes: Slopes,
        precision: float,
        goal: float = math.inf,
        deadline: float = math.inf,
    ) -> Coefficients:
        """Newton's method from the scores `near`, where the likelihood has these `slopes`.

        A fit is left unfinished if its surprise will plainly stay above the `goal`, or after a few
        steps if the `deadline` has passed.
        """
        held = slopes.diagonal * near
        if slopes.coupling is not None:
            held -= slopes.coupling * (slopes.coupling * near).sum(axis=0)
        step = self._covariance(slopes, precision)[0] @ self._along_terms(slopes.pulls + held)
        values, surprise, passes = np.zeros(len(step)), math.inf, 1.0
        slopes = self._cases.slopes(self.scores(values))
        for steps in range(_MOST_STEPS):
            objective = slopes.loss + precision * self._penalty(values)
            for _ in range(_HALVINGS):
                trial = self._cases.slopes(self.scores(values + step))
                passes += 0.2
                if trial.loss + precision * self._penalty(values + step) <= objective:
                    values, slopes = values + step, trial
                    break
                step *= 0.3
            covariance, narrowing = self._covariance(slopes, precision)
            passes += 0.8
            penalty, variances = self._penalty(values), covariance.diagonal()
            ratio = precision / USUAL_PRECISION
            before, surprise = surprise, slopes.loss + precision * penalty + narrowing
            surprise += 0.5 * _SEEN * (ratio - 1 - math.log(ratio))
            determined = len(values) - precision * float(self._strictness @ variances)
            precision = (determined + _SEEN) / (2 * penalty + _SEEN / USUAL_PRECISION)
            gradient = self._along_terms(slopes.pulls) - precision * self._strictness * values
            step = covariance @ gradient
            gain = float(step @ gradient)
            hopeless = surprise - 5 * (gain + abs(before - surprise)) > goal
            is_late = steps >= 3 and time.time() > deadline
            if hopeless or is_late or not gain > _SETTLED or not surprise < math.inf:
                break
        work = passes * pass_work(self._cases, len(values))
        return Coefficients(values, variances, precision, surprise, work)
