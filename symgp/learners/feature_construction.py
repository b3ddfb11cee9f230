"""Building a few strong, uncorrelated features for a class or a numeric target."""

from __future__ import annotations

import time
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np
import sympy

from symgp.algebra.primitives import expand_definitions
from symgp.engine.budget import Budget
from symgp.learners.cases import Cases
from symgp.learners.classification import class_scores
from symgp.learners.feature_set import Feature, FeatureSet
from symgp.learners.term_cells import evolve_terms
from symgp.learners.term_models import terms_in, weighted_sum
from symgp.learners.term_search import (
    INTERRUPTED,
    SEARCH_ROWS,
    Learnt,
    Workshop,
    portion,
    searching,
)
from symgp.methods.gep_cells import ErrorOf
from symgp.methods.settings import Settings

_MOST_ROWS = 20_000
_PROBES = 20
# With more, a model of all classes at once has too many terms to go into each feature.
_FEW_CLASSES = 6
_MOST_LOOKS = 150
# How far rounding may move a feature, in its standard deviations.
_ROUNDING = 0.01
# Classes whose spread along a feature is below this are apart, and squeezing them only overfits.
_WELL_APART = 0.5


class Wanted(NamedTuple):
    components: int
    max_correlation: float
    standardize: bool


def build_features(
    cases: Cases, wanted: Wanted, settings: Settings, seed: int, started: float
) -> Learnt:
    """The strongest first. There are fewer than wanted if the columns can give no more.

    Ctrl-C ends the search, and the cheapest way supplies the features still missing.
    """
    with searching():
        shop = Workshop(cases, settings, seed, started)
        # Completing and rounding the features comes after the search.
        shop.reserve(0.04 * wanted.components)
        return _Builder(shop, wanted).run()


class _Builder:
    def __init__(self, shop: Workshop, wanted: Wanted) -> None:
        self._shop, self._wanted = shop, wanted
        self._cases = cases = shop.cases.first(_MOST_ROWS)
        # Its budget is its own, as the features must be completed whatever is left.
        self._judge = shop.judge(cases.aimed_at(cases.data.target), Budget())
        self._screen = shop.screen(shop.judge(self._judge.cases.sample(SEARCH_ROWS), Budget()))
        self._chosen = FeatureSet(self._judge, wanted.max_correlation)
        targets = cases.indicators if cases.classes else cases.data.target[None]
        self._targets = cases.standardised(targets)[0]

    def run(self) -> Learnt:
        shop, chosen, program = self._shop, self._chosen, None
        if shop.settings.method == "gep":
            sample = self._cases.first(SEARCH_ROWS)
            cells = evolve_terms(shop, sample, self._wanted.components, self._cell_error(sample))
            found, reason = [{cell: 1.0} for cell in cells.flat], cells.stop_reason
        else:
            found, reason = self._directions()
            found = self._parts(found)
        for feature in sorted(found, key=lambda feature: -self._strength(feature)):
            chosen.offer(feature)
        while len(chosen) < self._wanted.components and self._add_next_best():
            pass
        features = sorted(chosen.features, key=lambda feature: -self._strength(feature))
        sums = [chosen.scaled(feature, self._wanted.standardize) for feature in features]
        if shop.settings.method == "gep" and sums:
            formulas, program = cells.combined(self._judge, sums, self._move, shop.deadline)
        else:
            formulas = tuple(self._rounded(*pair) for pair in sums)
        return Learnt(formulas, shop.ranges, shop.budget.evaluations, reason, program)

    def _strength(self, feature: Feature) -> float:
        values = self._chosen.values_of(feature)[0]
        return float(np.sum((self._targets @ (values * self._cases.shares)) ** 2))

    def _unexplained(self, features: np.ndarray) -> np.ndarray:
        """What a linear model on these standardised features leaves of the targets."""
        weighted = features * self._cases.shares
        fit = np.linalg.lstsq(weighted @ features.T, weighted @ self._targets.T, rcond=1e-10)[0]
        return self._targets - fit.T @ features

    def _next_target(self, features: np.ndarray) -> Cases:
        """Of all contrasts between classes, the one whose rest can be predicted best.

        This is Fisher's next discriminant, on the columns and the bank's likeliest entries.
        """
        rests, screen = self._unexplained(features), self._screen
        if len(rests) > 2:
            roots = np.sqrt(self._cases.shares[screen.rows])
            seen = rests[:, screen.rows] * roots
            promise = np.linalg.norm(screen.bank.values @ (seen * roots).T, axis=1)
            likeliest = np.argsort(-promise, kind="stable")[:_PROBES]
            probes = np.vstack([screen.columns.values, screen.bank.values[likeliest]]) * roots
            gram, overlaps = probes @ probes.T, probes @ seen.T
            ridge = (len(probes) / len(roots) * 0.1 + 1e-6) * roots @ roots * np.eye(len(probes))
            explained = overlaps.T @ np.linalg.solve(gram + ridge, overlaps)
            rests = np.linalg.eigh(explained)[1].T @ rests
        return self._cases.aimed_at(rests[-1], _WELL_APART if self._cases.classes else 1e-5)

    def _directions(self) -> tuple[list[Feature], str]:
        """A formula for each contrast, and more for what those had no room to say."""
        shop, count = self._shop, self._wanted.components
        found: list[Feature] = []
        least_share = 0.0
        planned, reason = min(count, max(self._cases.classes - 1, 1)), INTERRUPTED
        try:
            if 2 <= self._cases.classes <= _FEW_CLASSES:
                with portion(shop.budget, 0.7) as budget:
                    _, formulas, reason = class_scores(shop, budget)
                if reason == INTERRUPTED or self._judge.room(self._terms(*formulas)) >= 0:
                    found, planned = self._contrasts(formulas)[:count], 0
            while len(found) < (count if any(map(self._is_full, found)) else planned):
                if found and reason == INTERRUPTED:
                    break
                values = np.reshape(
                    [self._chosen.values_of(feature)[0] for feature in found],
                    (len(found), len(self._cases)),
                )
                sure = max(planned - len(found), 1)
                shares = sure + 0.5 * min(count - len(found) - sure, 3)
                target, share = self._next_target(values), max(1 / shares, least_share)
                with portion(shop.budget, share) as budget:
                    judge, reason = shop.search(target, budget)
                if judge.best.entries:
                    found.append(self._terms(*judge.best.formulas))
                elif reason == INTERRUPTED or share == 1 or time.time() < budget.deadline:
                    break
                else:  # The share was too short to find a first term.
                    least_share = min(2 * share, 1.0)
        except KeyboardInterrupt:
            reason = INTERRUPTED
        return [feature for feature in found if self._judge.room(feature) >= 0], reason

    def _terms(self, *formulas: sympy.Expr) -> Feature:
        builder = self._shop.language.builder
        each = (terms_in(builder.intern(formula), builder) for formula in formulas)
        return {term: weight for terms in each for term, weight in terms.items()}

    def _is_full(self, feature: Feature) -> bool:
        return self._judge.room(feature) < 4

    def _contrasts(self, formulas: tuple[sympy.Expr, ...]) -> list[Feature]:
        """Uncorrelated mixtures of the classes' scores, the most telling first."""
        terms, shares = list(self._terms(*formulas)), self._cases.shares
        if not terms:
            return []
        table, _, deviations = self._cases.standardised(np.array([*map(self._judge.values, terms)]))
        each = map(self._terms, formulas)
        mixtures = np.array([[own.get(term, 0.0) for term in terms] for own in each]) * deviations
        if len(mixtures) > 1:  # What all scores have in common says nothing.
            mixtures -= mixtures.mean(axis=0)
        scores = mixtures @ table
        variances, axes = np.linalg.eigh((scores * shares) @ scores.T)
        kept = variances > 1e-6 * variances[-1]
        mixtures = (axes[:, kept] / np.sqrt(variances[kept])).T @ mixtures
        turns = np.linalg.svd(((mixtures @ table) * shares) @ self._targets.T)[0]
        weights = turns.T @ mixtures / np.where(deviations > 0, deviations, np.inf)
        return [{t: w for t, w in zip(terms, row, strict=True) if w} for row in weights.tolist()]

    def _parts(self, found: list[Feature]) -> list[Feature]:
        """The formulas cut up, the longest first, until there are enough."""
        sizes, counts = np.array([len(feature) for feature in found]), np.ones(len(found), int)
        while counts.sum() < min(self._wanted.components, sizes.sum()):
            counts[(sizes / counts).argmax()] += 1
        pairs = zip(found, counts.tolist(), strict=True)
        return [part for feature, count in pairs for part in self._chosen.split(feature, count)]

    def _add_next_best(self) -> bool:
        """The column or bank entry that best follows what is unexplained, as it is if possible.

        Past the deadline, one ranking supplies as many as it can.
        """
        shop, screen, chosen = self._shop, self._screen, self._chosen
        before = len(chosen)
        goal = self._wanted.components if time.time() > shop.budget.deadline else before + 1
        judge = shop.judge(self._next_target(chosen.values).sample(SEARCH_ROWS), Budget())
        ranked = screen.ranked(judge, judge.empty, 0, [screen.columns, screen.bank], np.zeros(1))
        later = []
        for _, node in islice(ranked, _MOST_LOOKS + 2 * (goal - before - 1)):
            feature = self._terms(node.expr)
            if feature and all(map(judge.term, feature)) and judge.room(feature) >= 0:
                if not chosen.offer(feature, may_change=False):
                    later.append(feature)
                elif len(chosen) == goal:
                    break
        return len(chosen) > before or any(map(chosen.offer, later))

    @cached_property
    def _tolerance(self) -> float:
        """Finer where the features leave little of the target, or correlations little room."""
        left = np.sqrt(np.mean(self._unexplained(self._chosen.values) ** 2 @ self._cases.shares))
        return float(
            np.clip(min(0.05 * left, 0.02 * self._wanted.max_correlation), 1e-6, _ROUNDING)
        )

    def _rounded(self, feature: Feature, offset: float) -> sympy.Expr:
        builder, cases = self._shop.language.builder, self._cases.first(SEARCH_ROWS)
        deviation = self._chosen.values_of(feature)[2]
        formula = weighted_sum(feature.items(), offset, builder).expr
        precisions = cases.shares / (deviation * self._tolerance) ** 2
        return expand_definitions(self._shop.rounded(formula, cases.data, precisions, 0.5))

    def _move(self, old: np.ndarray, new: np.ndarray) -> float:
        moves = ((new - old) / self._cases.standardised(old)[2][:, None]) ** 2 @ self._cases.shares
        return float(moves.max()) / self._tolerance**2

    def _cell_error(self, sample: Cases) -> ErrorOf:
        """The share of the targets that cells leave unexplained, plus their excess correlation."""
        targets = sample.standardised(self._targets[:, : len(sample)])[0] * sample.shares

        def error_of(cells: np.ndarray) -> float:
            values = sample.standardised(cells)[0]
            gram, overlaps = (values * sample.shares) @ values.T, values @ targets.T
            fit = np.linalg.solve(gram + 1e-9 * np.eye(len(gram)), overlaps)
            excess = np.maximum(np.abs(np.triu(gram, 1)) - self._wanted.max_correlation, 0)
            self._shop.budget.work += 1e-4 + 1e-8 * values.size
            left = max(1 - float(np.sum(fit * overlaps)) / len(targets), 0.0)
            return left * (1 + float(excess.sum()) / len(gram))

        return error_of
