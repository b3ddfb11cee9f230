"""Semantic tournament selection (Chu, Nguyen and O'Neill 2018)."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from symgp.algebra.meter import Event
from symgp.operators.context import Context
from symgp.operators.parameters import require_number
from symgp.operators.selection import SemanticSelection
from symgp.semantics.individual import Individual

# Tests are made in blocks of about this many differences, which stay in the processor's cache.
_BLOCK = 1 << 14


@dataclass(frozen=True)
class SemanticTournament(SemanticSelection):
    """In this tournament each entrant in turn meets the leader, in a signed-rank test of errors.

    If they differ at the level `alpha` the lower error wins, and otherwise the smaller tree.
    """

    size: int = 7
    alpha: float = 0.05

    def __post_init__(self) -> None:
        require_number("size", self.size, 1, 1e4, whole=True)
        require_number("alpha", self.alpha, 1e-300, 1)

    def choose(
        self,
        members: Sequence[Individual],
        misses: np.ndarray,
        count: int,
        rng: np.random.Generator,
        context: Context,
    ) -> list[Individual]:
        errors, sizes = np.array([(member.error, member.size) for member in members]).T
        critical, block = -NormalDist().inv_cdf(self.alpha / 2), _BLOCK // misses.shape[1]
        leaders, *rounds = rng.integers(len(members), size=(self.size, count))
        for rivals in rounds:
            wins = errors[rivals] < errors[leaders]
            # The test decides only where error and size disagree.
            is_open = (sizes[rivals] != sizes[leaders]) & ((sizes[rivals] < sizes[leaders]) != wins)
            disputed = np.flatnonzero(is_open)
            for start in range(0, len(disputed), block):
                some = disputed[start : start + block]
                scores = signed_rank_scores(misses[rivals[some]] - misses[leaders[some]])
                wins[some] ^= np.abs(scores) <= critical
            leaders = np.where(wins, rivals, leaders)
            context.meter.count(Event.SEMANTIC_TOURNAMENT, values=len(disputed) * misses.shape[1])
        return [members[i] for i in leaders.tolist()]


def signed_rank_scores(differences: np.ndarray) -> np.ndarray:
    """Wilcoxon's statistic for each row, in standard deviations of its normal approximation.

    Zeros are left out and ties share their mean rank.

    >>> signed_rank_scores(np.array([[1.0, 2.0, -3.0], [0.0, 3.0, 3.0]])).round(3)
    array([0.   , 1.414])
    """
    # Rotating the sign to the lowest bit lets one plain sort order magnitudes and carry signs.
    bits = differences.view(np.uint64)
    keys = np.sort(bits << np.uint64(1) | bits >> np.uint64(63), axis=1)
    magnitudes = keys >> np.uint64(1)
    signs = np.where(magnitudes, 1.0 - 2.0 * (keys & np.uint64(1)), 0.0)
    starts_tie = np.ones(keys.shape, dtype=bool)
    starts_tie[:, 1:] = magnitudes[:, 1:] != magnitudes[:, :-1]
    starts = np.flatnonzero(starts_tie)
    lengths = np.diff(starts, append=keys.size)
    ranks = np.repeat(starts + (lengths + 1) / 2, lengths).reshape(keys.shape)
    # Those ranks count through the whole table. Take off the earlier rows, and this row's zeros.
    skipped = keys.shape[1] * np.arange(1, len(keys) + 1) - np.count_nonzero(signs, axis=1)
    ranks -= skipped[:, None]
    ranks *= signs
    return ranks.sum(axis=1) / np.sqrt(np.maximum(np.einsum("ij,ij->i", ranks, ranks), 1))
