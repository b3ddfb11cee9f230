"""What features are built to explain, and which part of it is to be explained next."""

from __future__ import annotations

import numpy as np

from symgp.engine.budget import Budget
from symgp.learners.cases import SEARCH_ROWS, Cases
from symgp.learners.feature_set import Feature, standardised_feature
from symgp.learners.problem import TermProblem
from symgp.learners.term_evolution import TermEvolver

# Features are compared, and their correlations bounded, on at most this many rows.
_MOST_ROWS = 20_000
# So many of the bank's entries join the columns in testing which contrast can be predicted.
_PROBES = 20
# That test has a ridge of this much for each probe per row, and at least the second number.
_RIDGE, _LEAST_RIDGE = 0.1, 1e-6
# Features count as dependent in directions whose variance is under this share of the largest.
_DEPENDENT = 1e-10
# Classes whose spread along a feature is below this are apart, and squeezing them only overfits.
_WELL_APART = 0.5
# A numeric target is explained once less than this share of its deviation is left.
_EXPLAINED = 1e-5


class FeatureTargets:
    """The targets are the classes' indicators or the numeric target, in standardised `values`.

    `scorer` evaluates terms on the same `cases`, and `rows` are the first few, for screening.
    """

    def __init__(self, problem: TermProblem, evolver: TermEvolver) -> None:
        self.cases = cases = problem.cases.first(_MOST_ROWS)
        self.values = cases.standardised_targets()
        # These budgets have no limits, since the features must be completed whatever is left.
        self.scorer = problem.scorer(cases.aimed_at(cases.data.target), Budget())
        sample = self.scorer.cases.sample(SEARCH_ROWS)
        self.rows = evolver.screening_rows(problem.scorer(sample, Budget()))

    def strength(self, feature: Feature) -> float:
        """The sum of its squared correlations with the targets."""
        values = standardised_feature(feature, self.scorer).values
        return float(np.sum((self.values @ (values * self.cases.shares)) ** 2))

    def unexplained(self, features: np.ndarray) -> np.ndarray:
        """What a linear model on these standardised features leaves of the targets."""
        weighted = features * self.cases.shares
        gram, overlaps = weighted @ features.T, weighted @ self.values.T
        coefficients = np.linalg.lstsq(gram, overlaps, rcond=_DEPENDENT)[0]
        return self.values - coefficients.T @ features

    def next_target(self, features: np.ndarray) -> Cases:
        """The cases, with a numeric target for the feature that is to follow these."""
        residuals = self.unexplained(features)
        if len(residuals) > 2:
            residuals = self._contrasts(residuals).T @ residuals
        close_enough = _WELL_APART if self.cases.classes else _EXPLAINED
        return self.cases.aimed_at(residuals[-1], close_enough)

    def _contrasts(self, residuals: np.ndarray) -> np.ndarray:
        """Mixtures of the classes as columns, of which the last can be predicted best.

        That is Fisher's next discriminant, on the columns and the bank's likeliest entries.
        """
        rows = self.rows
        roots = np.sqrt(self.cases.shares[rows.indices])
        weighted = residuals[:, rows.indices] * roots
        promise = np.linalg.norm(rows.bank.values @ (weighted * roots).T, axis=1)
        likeliest = np.argsort(-promise, kind="stable")[:_PROBES]
        probes = np.vstack([rows.columns.values, rows.bank.values[likeliest]]) * roots
        gram, overlaps = probes @ probes.T, probes @ weighted.T
        ridge = (len(probes) / len(roots) * _RIDGE + _LEAST_RIDGE) * roots @ roots
        explained = overlaps.T @ np.linalg.solve(gram + ridge * np.eye(len(probes)), overlaps)
        return np.asarray(np.linalg.eigh(explained)[1])
