"""Writing floats with as few digits as keep the loss."""

from __future__ import annotations

import math

import numpy as np

from symgp.search.exactness.float_estimates import FloatEstimates

# By description length, a digit is worth this rise in the squared distance from the best value.
_DIGIT = 2 * math.log(10)
_MAX_MOVE = 0.02
LOSS_ALLOWANCE = 0.01
"""The share by which rounding may raise a loss that is more than the data's own rounding."""


def rounded(estimate: FloatEstimates, distance: float = 12.0) -> FloatEstimates:
    """Round the least certain constant first, and let the others make up for it.

    `distance` bounds the squared move, in standard errors, that each takes on average.
    """
    sample = estimate.sample
    if not estimate.free or not estimate.unit < math.inf:
        return estimate
    # A formula that cancels digits has large errors, yet may reproduce the rows to the last bit.
    last_bits = float(np.mean((4e-16 * sample.data.target * sample.scale) ** 2))
    floor = sample.floor if estimate.misfit > 1e-3 * sample.floor else min(sample.floor, last_bits)
    allowance = max(LOSS_ALLOWANCE * estimate.misfit, floor)
    allowance = min(allowance, distance * len(estimate.free) * estimate.unit)
    # The covariance foretells the loss only for small moves, so be ready to make smaller ones.
    for care in (1, 0.1, 1e-2, 1e-4, 1e-7):
        values = rounded_values(estimate, allowance / estimate.unit * care**2, _MAX_MOVE * care)
        trial = estimate.at(values)
        if trial.misfit <= estimate.misfit + allowance:
            return trial
    return estimate


def rounded_values(estimate: FloatEstimates, budget: float, max_move: float) -> np.ndarray:
    sizes = np.abs(estimate.values[estimate.free])
    values, spreads = estimate.values[estimate.free], np.nan_to_num(estimate.spreads)
    waiting = list(range(len(values)))
    result = estimate.values.copy()
    while waiting:
        variances = (spreads**2).sum(axis=1)
        row = max(waiting, key=variances.__getitem__)
        value, size, variance = float(values[row]), float(sizes[row]), float(variances[row])
        best, least, surprise = value, math.inf, 0.0
        for digits in range(1, 17 if 0 < variance < math.inf and size else 0):
            short = float(f"{value:.{digits - 1}e}")
            move = abs(short - value) / size
            distance = move * move / variance
            affordable = move <= max_move and distance <= budget * 2 / (len(waiting) + 1)
            if affordable and distance + _DIGIT * digits < least:
                best, least, surprise = short, distance + _DIGIT * digits, distance
            if _DIGIT * digits > least:
                break
        waiting.remove(row)
        result[estimate.free[row]] = best
        if least < math.inf:
            budget -= surprise
            response = spreads @ spreads[row] / variance
            values = values + sizes * response * ((best - value) / size)
            spreads = spreads - np.outer(response, spreads[row])
    return result
