"""Features that are weighted sums of terms, kept from being correlated as they are gathered."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
import sympy
from scipy.cluster.hierarchy import cut_tree, linkage

from symgp.algebra.canonical import Builder
from symgp.learners.cases import Standardised
from symgp.learners.term_models import ModelScorer, terms_in, weighted_sum

# A feature gives each of its terms a weight.
Feature = dict[sympy.Expr, float]

# A feature of which less than this share is new would be mostly rounding error.
_LEAST_NOVELTY = 0.02
# Room under the limit on correlations, for rounding the constants.
_MARGIN = 0.9
# Correlations that differ by less than this differ by rounding, and so do weights, relatively.
_ROUNDING = 1e-9
# Terms count as dependent in directions whose variance is under this share of the largest.
_DEPENDENT = 1e-12


def feature_of(formulas: Iterable[sympy.Expr], builder: Builder) -> Feature:
    """The terms of these formulas, each with its weight in the last that has it."""
    feature: Feature = {}
    for formula in formulas:
        feature |= terms_in(builder.intern(formula), builder)
    return feature


def standardised_feature(feature: Feature, scorer: ModelScorer) -> Standardised:
    parts = (weight * scorer.values(term) for term, weight in feature.items())
    return scorer.cases.standardised(sum(parts, np.zeros(len(scorer.cases))))


def _standardised_terms(terms: Iterable[sympy.Expr], scorer: ModelScorer) -> Standardised:
    return scorer.cases.standardised(np.array([scorer.values(term) for term in terms]))


def split(feature: Feature, count: int, scorer: ModelScorer) -> list[Feature]:
    """So many parts that add up to the feature, with correlated terms kept together."""
    if count == 1:
        return [feature]
    table = _standardised_terms(feature, scorer).values
    distances = 1 - np.abs((table * scorer.cases.shares) @ table.T).clip(max=1)
    tree = linkage(distances[np.triu_indices(len(table), 1)], "average")
    parts: list[Feature] = [{} for _ in range(count)]
    for term, part in zip(feature, cut_tree(tree, count)[:, 0], strict=True):
        parts[part][term] = feature[term]
    return parts


class FeatureSet:
    """A feature set holds `features` that are little correlated, and their standardised `values`.

    It never takes two that are the same but for an offset and a factor.
    """

    def __init__(self, scorer: ModelScorer, max_correlation: float) -> None:
        self._scorer, self._cases = scorer, scorer.cases
        limit = max_correlation if max_correlation == 1 else _MARGIN * max_correlation
        self._limit = min(limit + _ROUNDING, 1 - _ROUNDING)
        self.features: list[Feature] = []
        self.values = np.zeros((0, len(scorer.cases)))

    def __len__(self) -> int:
        return len(self.features)

    def offer(self, feature: Feature, may_change: bool = True) -> bool:
        """Take the feature, or else the nearest that is uncorrelated enough; say if either was."""
        rivals: list[int] = []
        changed: Feature | None = feature
        while changed:
            values, _, deviation = standardised_feature(changed, self._scorer)
            if not deviation > 0:
                break
            correlations = np.abs(self.values @ (values * self._cases.shares))
            if correlations.max(initial=0) <= self._limit:
                self.features.append(changed)
                self.values = np.vstack([self.values, values])
                return True
            if not may_change or correlations.argmax() in rivals:
                break
            rivals.append(int(correlations.argmax()))
            changed = self._apart_from(feature, rivals)
        return False

    def _apart_from(self, feature: Feature, rivals: list[int]) -> Feature | None:
        """The nearest feature that is uncorrelated with the rivals; None if little of it is left.

        It may use the rivals' terms too if there is room, which makes this a step of Gram-Schmidt.
        """
        terms = list(dict.fromkeys([*feature, *(t for i in rivals for t in self.features[i])]))
        language = self._scorer.language
        widest = weighted_sum(((term, np.e) for term in terms), np.pi, language.builder)
        if widest.size > language.limits.max_size:
            terms = list(feature)
        table, _, deviations = _standardised_terms(terms, self._scorer)
        weighted = table * self._cases.shares
        gram, overlaps = weighted @ table.T, weighted @ self.values[rivals].T
        old = np.array([feature.get(term, 0.0) for term in terms]) * deviations
        moves = np.linalg.lstsq(gram, overlaps, rcond=_DEPENDENT)[0]
        amounts = np.linalg.lstsq(overlaps.T @ moves, overlaps.T @ old, rcond=_DEPENDENT)[0]
        new = old - moves @ amounts
        if not new @ gram @ new > _LEAST_NOVELTY**2 * (old @ gram @ old):
            return None
        kept = np.flatnonzero((np.abs(new) > _ROUNDING * np.abs(new).max()) & (deviations > 0))
        return {terms[index]: float(new[index] / deviations[index]) for index in kept}

    def scaled(self, feature: Feature, standardize: bool) -> tuple[Feature, float]:
        """A multiple and an offset, for mean 0 and deviation 1 or else a bare largest term."""
        _, mean, deviation = standardised_feature(feature, self._scorer)
        weights = np.array(list(feature.values()))
        deviations = _standardised_terms(feature, self._scorer).deviations
        leading = weights[np.abs(weights * deviations).argmax()]
        unit = float(np.copysign(deviation, leading) if standardize else leading)
        offset = -float(mean) / unit if standardize else 0.0
        return {term: weight / unit for term, weight in feature.items()}, offset
