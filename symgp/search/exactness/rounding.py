"""Writing floats with as few digits as keep the loss.

The least certain float is rounded first, and the others move to make up for it, as their covariance
says that they should. Each float takes the digits that make the description shortest.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from symgp.algebra.canonical import Builder
from symgp.algebra.interning import Interned
from symgp.fitting.sparse import Posterior
from symgp.search.exactness.float_estimates import FloatEstimates, Sample
from symgp.semantics.dataset import Dataset

LOSS_ALLOWANCE = 0.01
"""The share by which rounding may raise a loss that is more than the data's own rounding."""
FREE_DISTANCE = 12.0
"""The mean squared move of a float, in standard errors, where none is reported beside it."""

# By description length, a digit is worth this rise in the squared distance from the best value.
_DIGIT = 2 * math.log(10)
_MOST_DIGITS = 16
# The covariance foretells the loss only for moves of a small share of a float's size,
_MAX_MOVE = 0.02
# so if the loss rises too far, all moves are scaled down by each of these in turn.
_CAUTIONS = (1, 0.1, 1e-2, 1e-4, 1e-7)
# The relative error of a value that is right but for its last bit or two.
_LAST_BITS = 4e-16
# A misfit under this share of the floor shows that the expected errors are far too large.
_FAR_BELOW_FLOOR = 1e-3


class _Rounding(NamedTuple):
    """A shorter value, and its squared distance from the best one in standard errors."""

    value: float
    chi_squared: float


def rounded(estimate: FloatEstimates, distance: float = FREE_DISTANCE) -> FloatEstimates:
    """The estimates with their free floats rounded.

    `distance` bounds the squared move, in standard errors, that each takes on average.
    """
    sample = estimate.sample
    if not estimate.free or not estimate.unit < math.inf:
        return estimate
    floor = sample.floor
    if estimate.misfit <= _FAR_BELOW_FLOOR * floor:
        # A formula that cancels digits has large errors, yet may give the rows to the last bit.
        floor = min(floor, float(np.mean((_LAST_BITS * sample.data.target * sample.scale) ** 2)))
    allowance = max(LOSS_ALLOWANCE * estimate.misfit, floor)
    allowance = min(allowance, distance * len(estimate.free) * estimate.unit)
    for caution in _CAUTIONS:
        chi_squared = allowance / estimate.unit * caution**2
        trial = _rounded_within(estimate, estimate.spreads, chi_squared, _MAX_MOVE * caution)
        if trial.misfit <= estimate.misfit + allowance:
            return trial
    return estimate


def roundings(
    node: Interned,
    data: Dataset,
    precisions: np.ndarray,
    chi_squared: float,
    max_move: float,
    builder: Builder,
) -> Iterator[Interned]:
    """The formula with short floats, and outputs that move by about `chi_squared` at most.

    This is for a formula with no target of its own, whose output on each row is known to a given
    precision. No float moves by more than `max_move` of itself. The boldest rounding comes first.
    """
    rows = len(data)
    no_target = Dataset(data.symbols, data.columns, np.zeros(rows), np.ones(rows))
    estimate = Sample(no_target, np.sqrt(precisions), 1.0, rows, is_clean=False).estimate(node)
    if not estimate.free:
        return
    # A caller may refuse the boldest for a reason of its own, so one nearly as bold comes next.
    for caution in sorted((0.3, *_CAUTIONS), reverse=True):
        allowed = chi_squared * caution**2
        trial = _rounded_within(estimate, estimate.stated_spreads, allowed, max_move * caution)
        if precisions @ (trial.output - estimate.output) ** 2 <= 2 * chi_squared:
            yield trial.built(builder)


def _rounded_within(
    estimate: FloatEstimates, spreads: np.ndarray, chi_squared: float, max_move: float
) -> FloatEstimates:
    """Round the free floats, so that the linearised fit worsens by at most `chi_squared`."""
    best, values = estimate.values[estimate.free], estimate.values.copy()
    sizes = np.abs(best)
    # The posterior is of each float's move, as a share of its size.
    moves = Posterior(np.zeros(len(best)), np.nan_to_num(spreads))
    waiting = list(range(len(best)))
    while waiting:
        variances = moves.deviations() ** 2
        i = max(waiting, key=variances.__getitem__)
        value, size = float(best[i] + sizes[i] * moves.mean[i]), float(sizes[i])
        # A float may take up to twice its equal share, since most take less.
        share = 2 * chi_squared / (len(waiting) + 1)
        rounding = _best_rounding(value, size, float(variances[i]), share, max_move)
        waiting.remove(i)
        values[estimate.free[i]] = value if rounding is None else rounding.value
        if rounding is not None:
            chi_squared -= rounding.chi_squared
            moves.fix(i, moves.mean[i] + (rounding.value - value) / size)
    return estimate.at(values)


def _best_rounding(
    value: float, size: float, variance: float, max_chi_squared: float, max_move: float
) -> _Rounding | None:
    """The affordable rounding with the shortest description. `variance` is relative to `size`."""
    if not (size and 0 < variance < math.inf):
        return None
    best, shortest = None, math.inf
    for digits in range(1, _MOST_DIGITS + 1):
        if _DIGIT * digits > shortest:
            break
        short = float(f"{value:.{digits - 1}e}")
        move = abs(short - value) / size
        chi_squared = move * move / variance
        length = chi_squared + _DIGIT * digits
        if move <= max_move and chi_squared <= max_chi_squared and length < shortest:
            best, shortest = _Rounding(short, chi_squared), length
    return best
