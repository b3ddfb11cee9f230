"""The search for a few formulas that together explain the classes or a numeric target.

A few classes are modelled all at once, and the features are then mixtures of their scores. For many
classes, or a numeric target, one formula at a time is fitted to what the earlier ones leave.
"""

from __future__ import annotations

import numpy as np
import sympy

from symgp.engine.budget import Budget
from symgp.engine.stop_reason import StopReason
from symgp.learners.class_scores import ClassScoreSearch
from symgp.learners.feature_set import Feature, feature_of, standardised_feature
from symgp.learners.feature_targets import FeatureTargets
from symgp.learners.problem import TermProblem
from symgp.learners.term_evolution import TermEvolver
from symgp.learners.term_models import SMALLEST_TERM
from symgp.learners.term_search import TermSearch

# With more, a model of all classes at once has too many terms to go into each feature.
_FEW_CLASSES = 6
# That model's share of the budget. The rest is kept in case its terms do not fit into a feature.
_JOINT_SHARE = 0.7
# Up to so many formulas that may prove to be needed are each kept this part of a share.
_MOST_SPARE, _SPARE_SHARE = 3, 0.5
# A mixture of scores with less than this share of the largest variance repeats the others.
_LEAST_VARIANCE = 1e-6


class FeatureSearch:
    """A feature search finds up to `count` formulas, and `features` gives those found so far."""

    def __init__(
        self,
        problem: TermProblem,
        evolver: TermEvolver,
        targets: FeatureTargets,
        count: int,
        budget: Budget,
    ) -> None:
        self._problem, self._evolver, self._targets = problem, evolver, targets
        self._scorer, self._count, self._budget = targets.scorer, count, budget
        self._found: list[Feature] = []
        self._running: ClassScoreSearch | TermSearch | None = None

    def run(self) -> StopReason:
        classes = self._targets.cases.classes
        planned = min(self._count, max(classes - 1, 1))
        if 2 <= classes <= _FEW_CLASSES:
            portion = self._budget.portion(_JOINT_SHARE)
            joint = ClassScoreSearch(self._problem, self._evolver, portion, self._budget)
            reason = self._run(joint)
            if self._scorer.room(self._feature_of(*joint.formulas)) >= 0:
                self._found, planned = self._contrasts(joint.formulas), 0
        least_share = 0.0
        # A formula that is full may have had more to say, so then further ones are sought.
        while len(self._found) < (self._count if any(map(self._is_full, self._found)) else planned):
            share = max(self._next_share(planned), least_share)
            portion = self._budget.portion(share)
            target = self._targets.next_target(self._values_found())
            single = TermSearch(self._problem, self._evolver, target, portion, self._budget)
            reason = self._run(single)
            if single.scorer.best.entries:
                self._found.append(self._feature_of(*single.formulas))
            elif share < 1 and portion.is_late():  # It had no time to find a first term.
                least_share = min(2 * share, 1.0)
            else:
                break
        return reason

    def features(self) -> list[Feature]:
        """The features within the limit on size, and the best of an interrupted search."""
        found = self._found
        if isinstance(self._running, ClassScoreSearch):
            found = self._contrasts(self._running.formulas)
        elif self._running is not None:
            found = [*found, self._feature_of(*self._running.formulas)]
        return [feature for feature in found if feature and self._scorer.room(feature) >= 0]

    def _run(self, search: ClassScoreSearch | TermSearch) -> StopReason:
        self._running = search
        reason = search.run()
        self._running = None
        return reason

    def _next_share(self, planned: int) -> float:
        """The share of what is left of the budget that the next formula may have."""
        sure = max(planned - len(self._found), 1)
        spare = min(self._count - len(self._found) - sure, _MOST_SPARE)
        return 1 / (sure + _SPARE_SHARE * spare)

    def _values_found(self) -> np.ndarray:
        values = [standardised_feature(feature, self._scorer).values for feature in self._found]
        return np.reshape(values, (len(values), len(self._targets.cases)))

    def _feature_of(self, *formulas: sympy.Expr) -> Feature:
        return feature_of(formulas, self._problem.language.builder)

    def _is_full(self, feature: Feature) -> bool:
        return self._scorer.room(feature) <= SMALLEST_TERM

    def _contrasts(self, formulas: tuple[sympy.Expr, ...]) -> list[Feature]:
        """Uncorrelated mixtures of the classes' scores, the most telling first."""
        cases, terms = self._targets.cases, list(self._feature_of(*formulas))
        if not terms:
            return []
        table, _, deviations = cases.standardised(np.array([*map(self._scorer.values, terms)]))
        each = map(self._feature_of, formulas)
        mixtures = np.array([[own.get(term, 0.0) for term in terms] for own in each]) * deviations
        if len(mixtures) > 1:  # What all scores have in common says nothing.
            mixtures -= mixtures.mean(axis=0)
        scores = mixtures @ table
        variances, axes = np.linalg.eigh((scores * cases.shares) @ scores.T)
        kept = variances > _LEAST_VARIANCE * variances[-1]
        whitened = (axes[:, kept] / np.sqrt(variances[kept])).T @ mixtures
        rotation = np.linalg.svd(((whitened @ table) * cases.shares) @ self._targets.values.T)[0]
        weights = rotation.T @ whitened / np.where(deviations > 0, deviations, np.inf)
        return [
            {term: weight for term, weight in zip(terms, row, strict=True) if weight}
            for row in weights[: self._count].tolist()
        ]
