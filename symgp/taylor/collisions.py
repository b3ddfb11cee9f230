"""Every pair of rows at once: which two, with a few fixed ones, add up to the target?

Once the target and the fixed rows are projected out, such a pair is parallel. Sorting rows by
direction brings it together, so all pairs are tried in the time of one sort. Greedy pursuit misses
these sums whenever neither row alone resembles the target. It needs data without noise.
"""

from __future__ import annotations

import numpy as np
import scipy.linalg

from symgp.fitting.sparse import DEPENDENT, Combination, prune

# Directions that differ by less than this are the same but for rounding.
_SAME_DIRECTION = 1e-7
# A row of length 1 is in a span if less than this is left of it outside.
_IN_SPAN = 1e-9
# These bound the work: the pairs that are fitted in full, and the repeats that are compared.
_MOST_CHECKED, _LONGEST_RUN = 12, 50
# With fewer values than this beyond the fixed rows, a match could be chance.
_SPARE_VALUES = 8


@np.errstate(all="ignore")
def collide(
    table: np.ndarray, target: np.ndarray, fixed: list[int], costs: np.ndarray
) -> Combination | None:
    """The cheapest exact combination of the fixed rows and at most two more of these unit rows."""
    rows = len(target)
    if rows < len(fixed) + _SPARE_VALUES:
        return None
    span, triangle, order = scipy.linalg.qr(table[fixed].T, mode="economic", pivoting=True)
    rank = int(np.count_nonzero(np.abs(np.diagonal(triangle)) > _IN_SPAN))
    fixed = sorted(fixed[i] for i in order[:rank])
    # What is left of a row is known by its parts along the target and along three random probes.
    probes = np.random.default_rng(0).standard_normal((rows, 3))
    directions = np.linalg.qr(np.column_stack([span[:, :rank], target, probes]))[0][:, rank:]
    along, first, second, third = directions.T @ table.T
    length = np.sqrt(first**2 + second**2 + third**2)
    singles = np.flatnonzero(length < _IN_SPAN * np.abs(along))
    usable = np.flatnonzero(length > _IN_SPAN)
    signed = np.copysign(length, first)
    ranked = usable[np.argsort((second / signed)[usable])]
    gaps = [np.abs(np.diff((part / signed)[ranked])) for part in (second, third, along)]
    # Rows that are parallel with the target left in merely repeat each other.
    hits = np.flatnonzero(
        (gaps[0] + gaps[1] < _SAME_DIRECTION) & (gaps[2] > 1e5 * (gaps[0] + gaps[1] + 1e-11))
    )
    hits = hits[np.argsort(costs[ranked[hits]] + costs[ranked[hits + 1]])[:_MOST_CHECKED]]
    trials = [[single] for single in singles[np.argsort(costs[singles])[:2]].tolist()]
    for hit in hits.tolist():
        # Each of the two may be one of a run of repeats; take the cheapest of each run.
        trials.append(
            [_cheapest(ranked, gaps, costs, hit, -1), _cheapest(ranked, gaps, costs, hit + 1, 1)]
        )
    for trial in trials:
        found = prune(table, target, [*fixed, *trial])
        if found.residual < DEPENDENT:
            return found
    return None


def _cheapest(
    ranked: np.ndarray, gaps: list[np.ndarray], costs: np.ndarray, position: int, step: int
) -> int:
    """The cheapest of the rows that repeat the one at a position, going one way from it."""
    run = [int(ranked[position])]
    while len(run) < _LONGEST_RUN and 0 <= (gap := position + min(step, 0)) < len(gaps[0]):
        if gaps[0][gap] + gaps[1][gap] > _SAME_DIRECTION or gaps[2][gap] > 1e-6:
            break
        position += step
        run.append(int(ranked[position]))
    return min(run, key=costs.__getitem__)


@np.errstate(all="ignore")
def offset_product(table: np.ndarray, target: np.ndarray, few: int) -> tuple[int, int] | None:
    """The positions of unit rows f, among the first `few`, and g, if the target is a + b*f*g."""
    rows = len(target)
    if rows < 10:
        return None
    probes = np.random.default_rng(0).standard_normal((rows, 2))
    directions = np.linalg.qr(np.column_stack([np.ones(rows), target, probes]))[0].T
    small, is_usable = table[:few], np.asarray(table.any(axis=1))
    # One direction rules out nearly all pairs.
    suspects = np.argwhere(np.abs((small * directions[2]) @ table.T) < 1e-13)
    suspects = suspects[is_usable[suspects].all(axis=1)]
    seen = (small[suspects[:, 0]] * table[suspects[:, 1]]) @ directions.T
    exact = suspects[np.hypot(seen[:, 2], seen[:, 3]) < 1e-11 * (np.abs(seen[:, 1]) - 1e-6)]
    return tuple(exact[exact.sum(axis=1).argmin()].tolist()) if len(exact) else None
