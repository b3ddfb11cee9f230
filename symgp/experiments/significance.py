"""Intervals and rank tests for repeated runs. In every sample, lower is better."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats


def wilson(successes: int, runs: int, confidence: float = 0.95) -> tuple[float, float]:
    """Wilson's score interval for a success rate.

    >>> [round(bound, 3) for bound in wilson(98, 100)]
    [0.93, 0.994]
    """
    interval = stats.binomtest(successes, runs).proportion_ci(confidence, method="wilson")
    return float(interval.low), float(interval.high)


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's adjustment: rejecting those below a level makes any false rejection that rare.

    The k-th smallest of m is multiplied by m - k + 1, and raised to the one before it.

    >>> holm([0.04, 0.01, 0.03])
    [0.06, 0.03, 0.06]
    """
    order = np.argsort(p_values)
    scaled = np.asarray(p_values, dtype=float)[order] * np.arange(len(order), 0, -1)
    return np.minimum(np.maximum.accumulate(scaled), 1)[np.argsort(order)].tolist()


def rank_sum(first: Sequence[float], second: Sequence[float]) -> tuple[float, float]:
    """The chance that a run of `first` is lower, ties halved, and Mann and Whitney's p-value.

    >>> rank_sum([1, 2, 3], [4, 5, float("inf")])
    (1.0, 0.1)
    """
    if len({*first, *second}) == 1:
        return 0.5, 1.0
    test = stats.mannwhitneyu(second, first)
    return float(test.statistic) / (len(first) * len(second)), float(test.pvalue)


def signed_rank(differences: ArrayLike) -> tuple[float, float]:
    """The share of the ranks that negative differences hold, and Wilcoxon's p-value.

    Zeros are left out.

    >>> signed_rank([-1, -2, -3, -4, -5, 0])
    (1.0, 0.0625)
    """
    values = np.asarray(differences, dtype=float)
    values = values[values != 0]
    if not len(values):
        return 0.5, 1.0
    ranks = stats.rankdata(np.abs(values))
    return float(ranks[values < 0].sum() / ranks.sum()), float(stats.wilcoxon(values).pvalue)


def friedman(table: ArrayLike) -> tuple[list[float], float | None]:
    """Each column's mean rank within the rows, and Friedman's p-value for equal ranks.

    The p-value is None with fewer than three columns or two rows.

    >>> friedman([[0.1, 0.5, 0.3], [1, 3, 3]])[0]
    [1.0, 2.75, 2.25]
    """
    ranks = stats.rankdata(table, axis=1)
    means = ranks.mean(axis=0).tolist()
    if len(ranks) < 2 or len(means) < 3:
        return means, None
    return means, float(stats.friedmanchisquare(*ranks.T).pvalue) if np.ptp(ranks) else 1.0
