"""The search for a score for each class, which the classifier and the transformer both use.

Where many columns each say a little, choosing a few by noisy labels chooses badly. So if a model
with all columns has more evidence than the best short one, terms are chosen afresh to match its
probabilities. This is projection predictive selection.
"""

from __future__ import annotations

import numpy as np
import sympy

from symgp.engine.budget import Budget
from symgp.engine.stop_reason import StopReason
from symgp.learners.coefficients import newton_step_price
from symgp.learners.problem import TermProblem
from symgp.learners.term_evolution import TermEvolver
from symgp.learners.term_models import ModelScorer
from symgp.learners.term_search import TermSearch

# The share of the budget for fitting the labels. The rest is for imitating all columns.
_SEARCH_SHARE = 0.7
# The model with all columns is fitted only if a Newton step in it takes less work than this.
_MOST_REFERENCE_WORK = 0.07
# It is imitated only if it is shorter by this many nats.
_LEAST_ADVANTAGE = 1
# Whitening estimates a covariance, which needs this many scores for each coefficient.
_ROWS_TO_WHITEN = 5
# Labels that are probabilities hold no noise, so they count as if seen this many times.
_REPEATS = 10.0
_IMITATION_PATIENCE = 120


class ClassScoreSearch:
    """This search finds a formula for each class's score. `formulas` has the best so far.

    The two budgets are as for a `TermSearch`.
    """

    def __init__(
        self, problem: TermProblem, evolver: TermEvolver, budget: Budget, overall: Budget
    ) -> None:
        self._problem, self._evolver, self._budget = problem, evolver, budget
        portion = budget.portion(_SEARCH_SHARE)
        self._on_labels = TermSearch(problem, evolver, problem.cases, portion, overall)
        self._imitation: tuple[sympy.Expr, ...] | None = None

    @property
    def scorer(self) -> ModelScorer:
        """The scorer on the real labels, and on the most rows that the search reached."""
        return self._on_labels.scorer

    @property
    def formulas(self) -> tuple[sympy.Expr, ...]:
        return self._imitation or self._on_labels.formulas

    def run(self) -> StopReason:
        reason = self._on_labels.run()
        reference = self._reference_scores()
        if reference is not None:
            sparse = self.scorer.best
            cases = self.scorer.cases.with_soft_labels(reference, _REPEATS)
            imitator = self._problem.scorer(cases, self._budget)
            imitator.adopt(sparse)
            built = [term for term in sparse.terms if term.args]
            self._evolver.improve(imitator, _IMITATION_PATIENCE, built)
            self._imitation = imitator.best.formulas
        return reason

    def _reference_scores(self) -> np.ndarray | None:
        """The scores of the model with all columns, if it is affordable and worth imitating."""
        scorer, budget = self.scorer, self._budget
        cases, sparse = scorer.cases, scorer.best
        count = cases.outputs * (1 + len({*cases.data.symbols, *sparse.terms}))
        if budget.exhausted() or newton_step_price(cases, count) > _MOST_REFERENCE_WORK:
            return None
        scores, length = scorer.with_every_column(sparse, budget)
        if not length < sparse.length - _LEAST_ADVANTAGE:
            return None
        # This prior looks at the labels, which flatters it, so it has no say in the choice above.
        if len(cases) * cases.outputs >= _ROWS_TO_WHITEN * count and not budget.exhausted():
            whitened, whitened_length = scorer.with_every_column(sparse, budget, whiten=True)
            if whitened_length < length:
                return whitened
        return scores
