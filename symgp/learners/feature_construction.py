"""Building a few strong, uncorrelated features for classes or for a numeric target.

A search proposes features. They are then made uncorrelated, completed with the next best terms if
they are too few, put in order of strength, scaled and rounded.
"""

from __future__ import annotations

from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np
import sympy

from symgp.algebra.meter import Event
from symgp.algebra.primitives import expand_definitions
from symgp.algebra.programs.program import Program
from symgp.engine.budget import Budget, price
from symgp.engine.stop_reason import StopReason
from symgp.learners.cases import SEARCH_ROWS, Cases
from symgp.learners.feature_search import FeatureSearch
from symgp.learners.feature_set import Feature, FeatureSet, feature_of, split, standardised_feature
from symgp.learners.feature_targets import FeatureTargets
from symgp.learners.learner_run import LearnerResult, LearnerRun
from symgp.learners.rounding import rounded_formula
from symgp.learners.term_cells import CellSearch
from symgp.learners.term_evolution import TermEvolver
from symgp.learners.term_models import weighted_sum
from symgp.learners.term_screening import TermScreen
from symgp.methods.settings import Settings

# So many candidates are looked at for a missing feature, and two more for each further one.
_MOST_LOOKS = 150
# Rounding may move a feature by between these shares of its standard deviation. Within that, it
# may move it by a share of what is left of the targets, and a share of the correlation allowed.
_FINEST_ROUNDING, _COARSEST_ROUNDING = 1e-6, 0.01
_SHARE_OF_RESIDUAL, _SHARE_OF_CORRELATION = 0.05, 0.02
# This keeps equal cells solvable.
_JITTER = 1e-9


class FeatureOptions(NamedTuple):
    """These are the transformer's parameters that say what its features must be like."""

    components: int
    max_correlation: float
    standardize: bool


def build_features(
    cases: Cases, wanted: FeatureOptions, settings: Settings, seed: int, started: float
) -> LearnerResult:
    """The features, the strongest first. They are too few if the columns can give no more.

    Ctrl-C ends the search, and the cheapest way supplies the features still missing.
    """
    run = _FeaturesByCells if settings.method == "gep" else _FeaturesByTerms
    return run(cases, wanted, settings, seed, started).result()


class _FeatureRun(LearnerRun):
    """A run that builds features completes what its search proposes in the same way for all."""

    def __init__(
        self, cases: Cases, wanted: FeatureOptions, settings: Settings, seed: int, started: float
    ) -> None:
        finishing = price(Event.FEATURES_FINISHED, wanted.components)
        super().__init__(cases, settings, seed, started, finishing)
        self._wanted = wanted
        options = None if settings.method == "gep" else settings.options
        self._evolver = TermEvolver(options, self.rng)

    @cached_property
    def _targets(self) -> FeatureTargets:
        return FeatureTargets(self.problem, self._evolver)

    def _completed(self, proposed: list[Feature]) -> tuple[list[tuple[Feature, float]], float]:
        """The scaled features with their offsets, and by what share rounding may move each."""
        targets, wanted = self._targets, self._wanted
        chosen = FeatureSet(targets.scorer, wanted.max_correlation)
        for feature in sorted(proposed, key=targets.strength, reverse=True):
            chosen.offer(feature)
        while len(chosen) < wanted.components:
            if not self._add_next_best(chosen):
                break
        features = sorted(chosen.features, key=targets.strength, reverse=True)
        sums = [chosen.scaled(feature, wanted.standardize) for feature in features]
        residual = np.sqrt(np.mean(targets.unexplained(chosen.values) ** 2 @ targets.cases.shares))
        tolerance = min(
            _SHARE_OF_RESIDUAL * residual, _SHARE_OF_CORRELATION * wanted.max_correlation
        )
        return sums, float(np.clip(tolerance, _FINEST_ROUNDING, _COARSEST_ROUNDING))

    def _add_next_best(self, chosen: FeatureSet) -> bool:
        """Add the column or bank entry that best follows what is unexplained; say if there was one.

        One that can go in unchanged is preferred. Once it is late, one ranking supplies as many as
        it can.
        """
        targets, before = self._targets, len(chosen)
        goal = self._wanted.components if self.search_budget.is_late() else before + 1
        cases = targets.next_target(chosen.values).sample(SEARCH_ROWS)
        scorer = self.problem.scorer(cases, Budget())
        screen = TermScreen(scorer, targets.rows)
        ranked = screen.ranked(scorer.empty, 0, [screen.columns, screen.bank])
        correlated = []
        for _, node in islice(ranked, _MOST_LOOKS + 2 * (goal - before - 1)):
            feature = feature_of([node.expr], scorer.language.builder)
            if feature and all(map(scorer.term, feature)) and scorer.room(feature) >= 0:
                if not chosen.offer(feature, may_change=False):
                    correlated.append(feature)
                elif len(chosen) == goal:
                    break
        return len(chosen) > before or any(map(chosen.offer, correlated))


class _FeaturesByTerms(_FeatureRun):
    """In this run each feature is a weighted sum of terms."""

    @cached_property
    def _search(self) -> FeatureSearch:
        count, budget = self._wanted.components, self.search_budget
        return FeatureSearch(self.problem, self._evolver, self._targets, count, budget)

    def search(self) -> StopReason:
        return self._search.run()

    def finish(self) -> tuple[tuple[sympy.Expr, ...], None]:
        sums, tolerance = self._completed(self._cut_up(self._search.features()))
        formulas = tuple(self._rounded(feature, offset, tolerance) for feature, offset in sums)
        self.budget.count(Event.FEATURES_FINISHED, len(sums))
        return formulas, None

    def _cut_up(self, found: list[Feature]) -> list[Feature]:
        """Parts of the formulas, of which the longest are cut first, until there are enough."""
        sizes, counts = np.array([len(feature) for feature in found]), np.ones(len(found), int)
        while counts.sum() < min(self._wanted.components, sizes.sum()):
            counts[(sizes / counts).argmax()] += 1
        scorer, pairs = self._targets.scorer, zip(found, counts.tolist(), strict=True)
        return [part for feature, count in pairs for part in split(feature, count, scorer)]

    def _rounded(self, feature: Feature, offset: float, tolerance: float) -> sympy.Expr:
        language, cases = self.problem.language, self._targets.cases.first(SEARCH_ROWS)
        deviation = standardised_feature(feature, self._targets.scorer).deviations
        formula = weighted_sum(feature.items(), offset, language.builder).expr
        precisions = cases.shares / (deviation * tolerance) ** 2
        # Rounding may overshoot its allowance twofold, so half keeps it within the tolerance.
        return expand_definitions(rounded_formula(formula, language, cases.data, precisions, 0.5))


class _FeaturesByCells(_FeatureRun):
    """In this run each feature is one cell of a chromosome, or a mixture of cells."""

    @cached_property
    def _cells(self) -> CellSearch:
        return CellSearch(self.problem.language, self.settings.options, self.rng)

    def search(self) -> StopReason:
        sample = self._targets.cases.first(SEARCH_ROWS)
        targets = sample.standardised(self._targets.values[:, : len(sample)]).values * sample.shares

        def error_of(cells: np.ndarray) -> float:
            """The share of the targets that is left unexplained, raised by excess correlation."""
            values = sample.standardised(cells).values
            gram, overlaps = (values * sample.shares) @ values.T, values @ targets.T
            coefficients = np.linalg.solve(gram + _JITTER * np.eye(len(gram)), overlaps)
            excess = np.maximum(np.abs(np.triu(gram, 1)) - self._wanted.max_correlation, 0)
            self.search_budget.count(Event.CELLS_CORRELATED, values=values.size)
            left = max(1 - float(np.sum(coefficients * overlaps)) / len(targets), 0.0)
            return left * (1 + float(excess.sum()) / len(gram))

        return self._cells.run(sample, self._wanted.components, error_of, self.search_budget)

    def finish(self) -> tuple[tuple[sympy.Expr, ...], Program | None]:
        cells, cases = self._cells.found(), self._targets.cases
        sums, tolerance = self._completed([{cell: 1.0} for cell in cells.flat])
        if not sums:
            return (), None

        def move(old: np.ndarray, new: np.ndarray) -> float:
            deviations = cases.standardised(old).deviations[:, None]
            return float((((new - old) / deviations) ** 2 @ cases.shares).max()) / tolerance**2

        finished = cells.combined(self._targets.scorer, sums, move, self.budget)
        self.budget.count(Event.FEATURES_FINISHED, len(sums))
        return finished
