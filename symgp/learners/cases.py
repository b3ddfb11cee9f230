"""Rows with a class or a numeric target, and the likelihood of scores on them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from symgp.semantics.dataset import Dataset

# Searches screen terms on about this many rows, and score their first models on them too.
SEARCH_ROWS = 2000
# This stands in for zero in a divisor or a logarithm.
TINY = 1e-300

# A vector whose deviation is under this share of its size is constant but for rounding.
_LEAST_VARIATION = 1e-12
# Whitening shrinks the covariance by this share towards the identity, since it is only estimated.
_SHRINKAGE = 0.1
# No fit to a standardised numeric target counts as closer than this, so likelihoods are finite.
_LEAST_VARIANCE = 1e-10
# Dividing by a smaller deviation than this could overflow once the quotient is squared.
_LEAST_DEVIATION = 1e-100


class Standardised(NamedTuple):
    """These are vectors with mean 0 and deviation 1, and the means and deviations that they had.

    A vector that is constant or not finite becomes 0, and has the deviation 0.
    """

    values: np.ndarray
    means: np.ndarray
    deviations: np.ndarray


class Likelihood(NamedTuple):
    """This is the likelihood at some scores, with its derivatives in each score on each row.

    `loss` is the negative log-likelihood, and `gradient` is that of the log-likelihood. On a row,
    the loss has the Hessian `diag(d) - outer(c, c)`, with d from `diagonal` and c from `coupling`,
    which is None for a single score.
    """

    loss: float
    gradient: np.ndarray
    diagonal: np.ndarray
    coupling: np.ndarray | None = None

    def curvature(self, output: int) -> np.ndarray:
        """The second derivative in one score alone."""
        if self.coupling is None:
            return self.diagonal[output]
        return np.maximum(self.diagonal[output] - self.coupling[output] ** 2, 0.0)


@dataclass(frozen=True, eq=False)
class Cases:
    """The cases are distinct rows, each of which stands for `counts` observations.

    The target holds class numbers below `classes`, or if that is 0, standardised numbers. Two
    classes have one score, the log-odds of the second; more have one each, joined by softmax.
    `offsets` are added to the scores, to make up for classes that were sampled at unequal rates.
    `soft_labels` are probabilities that stand in for the labels. No fit to a numeric target counts
    as closer than `least_variance`.
    """

    data: Dataset
    counts: np.ndarray
    classes: int = 0
    offsets: np.ndarray | float = 0.0
    soft_labels: np.ndarray | None = None
    least_variance: float = _LEAST_VARIANCE

    @classmethod
    def of(
        cls,
        names: Sequence[str],
        columns: np.ndarray,
        target: np.ndarray,
        weights: np.ndarray | None = None,
        classes: int = 0,
    ) -> Cases:
        """The cases of a table. A weight counts observations, but rows average at least one."""
        total = len(target) if weights is None else float(weights.sum())
        data = Dataset.of(names, columns, target, weights)
        cases = cls(data, data.weights * max(total / len(data), 1.0), classes)
        return cases if classes else cases.aimed_at(data.target)

    def __len__(self) -> int:
        return len(self.counts)

    def first(self, size: int) -> Cases:
        """A fair sample, since the rows are in the order of their hashes."""
        return replace(self, data=self.data.rows(slice(size)), counts=self.counts[:size])

    @cached_property
    def ranges(self) -> np.ndarray:
        """The least and the greatest value of each column."""
        return np.column_stack([self.data.columns.min(axis=1), self.data.columns.max(axis=1)])

    @property
    def outputs(self) -> int:
        """The number of scores."""
        return self.classes if self.classes > 2 else 1

    @cached_property
    def total(self) -> float:
        return float(self.counts.sum())

    @cached_property
    def shares(self) -> np.ndarray:
        return self.counts / self.total

    @cached_property
    def labels(self) -> np.ndarray:
        """Each row's class number; 0 for a numeric target."""
        return self.data.target.astype(int) if self.classes else np.zeros(len(self), int)

    @cached_property
    def indicators(self) -> np.ndarray:
        """For each class, 1 on its rows and 0 on the others."""
        return (self.labels == np.arange(self.classes)[:, None]).astype(float)

    @np.errstate(all="ignore")
    def standardised(self, values: np.ndarray) -> Standardised:
        """A vector, or each of a table's, standardised under the rows' shares."""
        size = np.abs(values).max(axis=-1, keepdims=True)
        scaled = values / size
        mean = (scaled @ self.shares)[..., None]
        scaled -= mean
        deviation = np.sqrt(scaled**2 @ self.shares)[..., None]
        varies = deviation > _LEAST_VARIATION
        return Standardised(
            np.where(varies, scaled / deviation, 0.0),
            np.nan_to_num(mean * size)[..., 0],
            np.where(varies, deviation * size, 0.0)[..., 0],
        )

    def standardised_targets(self) -> np.ndarray:
        """A row for each class's indicator, or one row for a numeric target."""
        return self.standardised(self.indicators if self.classes else self.data.target[None]).values

    def whitened(self, table: np.ndarray) -> np.ndarray:
        """Mixtures of standardised vectors that are about white within each class."""
        means = (table * self.counts) @ self.indicators.T / (self.class_totals + TINY)
        within = table - means[:, self.labels]
        variances, axes = np.linalg.eigh((within * self.shares) @ within.T)
        return np.asarray((axes / np.sqrt((1 - _SHRINKAGE) * variances + _SHRINKAGE)).T @ table)

    def aimed_at(self, target: np.ndarray, close_enough: float = 0.0) -> Cases:
        """The same rows with a numeric target. Errors well below `close_enough` gain nothing."""
        values, _, deviation = self.standardised(target)
        least = _LEAST_VARIANCE + (close_enough / max(float(deviation), _LEAST_DEVIATION)) ** 2
        return Cases(self.data.with_target(values), self.counts, least_variance=least)

    def class_weighted(self, factors: np.ndarray) -> Cases:
        """The cases with each class's counts multiplied by its factor.

        Weighting adds no evidence, so the total becomes Kish's effective number of rows.
        """
        scale = factors[self.labels]
        if not scale.any():
            raise ValueError("class_weight is zero for every class that has rows")
        scale /= scale.max()
        counts = self.counts * scale
        counts *= counts.sum() / (counts @ scale)
        kept = counts > 0
        data = replace(self.data, weights=counts).rows(kept)
        return replace(self, data=data, counts=counts[kept])

    def sample(self, size: int) -> Cases:
        """About so many rows. Only the commonest classes lose any."""
        if len(self) <= size:
            return self
        sizes = np.bincount(self.labels, minlength=self.classes)
        ascending = np.sort(sizes)
        # No class keeps more than a cap, which is the highest that keeps the total within `size`.
        room = size - np.cumsum(ascending) + ascending
        cap = max(int((room / np.arange(len(sizes), 0, -1)).max()), 1)
        kept = np.zeros(len(self), dtype=bool)
        for label in range(len(sizes)):
            kept[np.flatnonzero(self.labels == label)[:cap]] = True
        smaller = replace(self, data=self.data.rows(kept), counts=self.counts[kept])
        if not self.classes:
            return smaller
        rates = np.log((smaller.class_totals + TINY) / (self.class_totals + TINY))[:, None]
        return replace(smaller, offsets=rates if self.classes > 2 else rates[1:] - rates[:1])

    @property
    def class_totals(self) -> np.ndarray:
        return np.bincount(self.labels, self.counts, self.classes)

    def likelihood(self, scores: np.ndarray) -> Likelihood:
        """The likelihood of scores of shape (outputs, rows). Noise has its likeliest variance."""
        counts, target = self.counts, self.data.target
        if not self.classes:
            residuals = target - scores
            variance = float(residuals[0] ** 2 @ self.shares) + self.least_variance
            precisions = counts[None] / variance
            return Likelihood(
                0.5 * self.total * math.log(variance), precisions * residuals, precisions
            )
        scores, wanted = scores + self.offsets, self._wanted
        if self.classes == 2:
            chances = expit(scores)
            losses = np.log1p(np.exp(-np.abs(scores))) + scores * ((scores > 0) - wanted)
            curvatures = counts * chances * (1 - chances)
            return Likelihood(float(losses[0] @ counts), counts * (wanted - chances), curvatures)
        scores -= scores.max(axis=0)
        chances = np.exp(scores)
        sums = chances.sum(axis=0)
        chances /= sums
        loss = float((np.log(sums) - (wanted * scores).sum(axis=0)) @ counts)
        return Likelihood(
            loss, counts * (wanted - chances), counts * chances, counts**0.5 * chances
        )

    @property
    def _wanted(self) -> np.ndarray:
        """For each score, the probability that its class would have on each row if it fitted."""
        return self.indicators[-self.outputs :] if self.soft_labels is None else self.soft_labels

    def with_soft_labels(self, scores: np.ndarray, repeats: float) -> Cases:
        """The rows so many times over, with these scores' probabilities in place of the labels."""
        soft_labels = self._wanted - self.likelihood(scores).gradient / self.counts
        return replace(self, counts=self.counts * repeats, soft_labels=soft_labels)
