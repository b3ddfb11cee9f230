"""Features that are weighted sums of terms, kept from being correlated as they are gathered."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
import sympy
from scipy.cluster.hierarchy import cut_tree, linkage

from symgp.learners.term_models import Judge, weighted_sum

Feature = dict[sympy.Expr, float]

# A feature of which less than this share is new would be mostly rounding error.
_LEAST_NOVELTY = 0.02
# Room under the limit on correlations, for rounding the constants.
_MARGIN = 0.9


class FeatureSet:
    """`values` has a standardised row for each of the `features`."""

    def __init__(self, judge: Judge, max_correlation: float) -> None:
        self._judge, self._cases = judge, judge.cases
        self._limit = max_correlation if max_correlation == 1 else _MARGIN * max_correlation
        self.features: list[Feature] = []
        self.values = np.zeros((0, len(judge.cases)))

    def __len__(self) -> int:
        return len(self.features)

    def _table(self, terms: Iterable[sympy.Expr]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self._cases.standardised(np.array([self._judge.values(term) for term in terms]))

    def values_of(self, feature: Feature) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Standardised, with the mean and the deviation."""
        parts = (weight * self._judge.values(term) for term, weight in feature.items())
        return self._cases.standardised(sum(parts, np.zeros(len(self._cases))))

    def offer(self, feature: Feature, may_change: bool = True) -> bool:
        """Take the feature, or else the nearest that is uncorrelated with those that it follows."""
        rivals: list[int] = []
        changed: Feature | None = feature
        while changed:
            values, _, deviation = self.values_of(changed)
            if not deviation > 0:
                break
            correlations = np.abs(self.values @ (values * self._cases.shares))
            if correlations.max(initial=0) <= min(self._limit + 1e-9, 1 - 1e-9):
                self.features.append(changed)
                self.values = np.vstack([self.values, values])
                return True
            if not may_change or correlations.argmax() in rivals:
                break
            rivals.append(int(correlations.argmax()))
            changed = self._apart_from(feature, rivals)
        return False

    def _apart_from(self, feature: Feature, rivals: list[int]) -> Feature | None:
        """With the rivals' terms too if there is room, which is then a step of Gram-Schmidt."""
        terms = list(dict.fromkeys([*feature, *(t for i in rivals for t in self.features[i])]))
        language = self._judge.language
        widest = weighted_sum(((term, np.e) for term in terms), np.pi, language.builder)
        if widest.size > language.limits.max_size:
            terms = list(feature)
        table, _, deviations = self._table(terms)
        weighted = table * self._cases.shares
        gram, overlaps = weighted @ table.T, weighted @ self.values[rivals].T
        old = np.array([feature.get(term, 0.0) for term in terms]) * deviations
        moves = np.linalg.lstsq(gram, overlaps, rcond=1e-12)[0]
        new = old - moves @ np.linalg.lstsq(overlaps.T @ moves, overlaps.T @ old, rcond=1e-12)[0]
        if not new @ gram @ new > _LEAST_NOVELTY**2 * (old @ gram @ old):
            return None
        kept = np.flatnonzero((np.abs(new) > 1e-9 * np.abs(new).max()) & (deviations > 0))
        return {terms[index]: float(new[index] / deviations[index]) for index in kept}

    def split(self, feature: Feature, count: int) -> list[Feature]:
        """Parts that add up to the feature, with correlated terms kept together."""
        if count == 1:
            return [feature]
        table = self._table(feature)[0]
        distances = 1 - np.abs((table * self._cases.shares) @ table.T).clip(max=1)
        tree = linkage(distances[np.triu_indices(len(table), 1)], "average")
        parts: list[Feature] = [{} for _ in range(count)]
        for term, part in zip(feature, cut_tree(tree, count)[:, 0], strict=True):
            parts[part][term] = feature[term]
        return parts

    def scaled(self, feature: Feature, standardize: bool) -> tuple[Feature, float]:
        """With an offset: to mean 0 and deviation 1, or so that the largest term stands bare."""
        _, mean, deviation = self.values_of(feature)
        weights = np.array(list(feature.values()))
        leading = weights[np.abs(weights * self._table(feature)[2]).argmax()]
        unit = float(np.copysign(deviation, leading) if standardize else leading)
        offset = -float(mean) / unit if standardize else 0.0
        return {term: weight / unit for term, weight in feature.items()}, offset
