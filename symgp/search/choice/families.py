"""Telling whether two formulas are really one, whatever their spelling.

A formula's family is all that its floats can make of it. One family contains another's formula if
it can be fitted to that formula's values, among the rows and beyond them, far more closely than
the data could see. So a tanh contains a logistic curve, `log(x + c)` contains a straight line, and
a formula with one more term contains the formula without it.
"""

from __future__ import annotations

import math
from functools import cached_property

import numpy as np
import scipy  # Its subpackages load on first use.

from symgp.engine.budget import Budget
from symgp.fitting.fitter import fit_constants
from symgp.inference.appraisal import Appraiser, Candidate
from symgp.inference.rivals import points_around
from symgp.search import tuning
from symgp.semantics.dataset import Dataset
from symgp.semantics.fitted import Fitted
from symgp.semantics.values import evaluate

# The chi-squared, over as many rows as the data has, below which two curves are the same.
_SAME_CURVE = 0.01
# Fits in doubles stop about this share of a value short of it, however little noise there is.
_FITTING_ERROR = 1e-6
# More constants do nothing if chance alone would give their gain this often.
_CHANCE = 0.02


class Families:
    """This compares the families of candidates on an appraiser's rows and their surroundings."""

    def __init__(self, appraiser: Appraiser, budget: Budget) -> None:
        self._appraiser, self._budget = appraiser, budget

    @cached_property
    def _points(self) -> np.ndarray:
        return points_around(self._appraiser.data)

    def repeats(self, candidate: Candidate, other: Candidate) -> bool:
        """Whether a candidate is the other in a new spelling, or with idle parts added."""
        has_many_rows = len(self._appraiser.data) >= tuning.ROWS_TO_SETTLE_A_LAW
        if candidate.is_exact and other.is_exact and has_many_rows:
            return True
        own, its = self._fitted(candidate), self._fitted(other)
        extra = max(len(own.floats.values) - len(its.floats.values), 1)
        nats = [c.noise.negative_log_likelihood(f)[0] for c, f in ((other, its), (candidate, own))]
        gain = (nats[0] - nats[1]) * own.data.repeats
        is_chance = other.fits_digits or 2 * gain < scipy.special.chdtri(extra, _CHANCE)
        return bool(is_chance) and self.contains(candidate, other)

    def contains(self, candidate: Candidate, other: Candidate) -> bool:
        """Whether the candidate's floats can be set so that it gives the other's values."""
        data, points = self._appraiser.data, self._points
        start, goal = (evaluate(c.genome, data.names, points) for c in (candidate, other))
        is_shared = np.isfinite(start) & np.isfinite(goal)
        if not is_shared.any():
            return False
        points, goal = points[:, is_shared], goal[is_shared]
        scatter = other.noise.estimate(self._fitted(other)).deviations(goal)
        shortfall = _FITTING_ERROR * (np.abs(goal) + data.spread)
        scatter = np.hypot(scatter, shortfall * math.sqrt(data.observations))
        weights = (scatter.min() / scatter) ** 2
        rows = Dataset(data.symbols, points, goal, weights / weights.mean())
        fit = fit_constants(candidate.genome, rows, self._budget)
        misses = (evaluate(fit.expression, data.names, points) - goal) / scatter
        return bool(np.mean(misses**2) * data.observations < _SAME_CURVE)

    def _fitted(self, candidate: Candidate) -> Fitted:
        fitted = self._appraiser.fitted(candidate.genome)
        assert fitted is not None
        return fitted
