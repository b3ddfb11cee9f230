"""Other values of a formula's unknowns that give the same curve, as when two rates trade places."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations, islice

import numpy as np

from symgp.fitting.components import WAVES
from symgp.fitting.parameters import Parametric
from symgp.inference.uncertainty import Constant, Status

# Candidates are screened on so many rows. At most so many are exchanges, and so many descend.
_ROWS, _MOST_EXCHANGES, _MOST_TRIED, _STEPS = 200, 100, 12, 30
# Curves are the same if they differ by less than these shares of the residuals and the spread.
_OF_RESIDUALS, _OF_SPREAD = 1e-3, 1e-9
# Values are the same to this share, and are told apart only beyond an interval of this level.
_SAME, _LEVEL = 1e-3, 0.99


def twin_of(
    model: Parametric, point: np.ndarray, reached: Sequence[np.ndarray], known: Sequence[Constant]
) -> dict[str, float]:
    """The values that differ at another point with the same curve; none if there is no such point.

    It is sought among the minima that the starts `reached`, and by exchanging two unknowns, since
    an easy fit makes few starts. `known` is what the data tells of each unknown.
    """
    angles = [wave.args[0] for wave in model.expr.atoms(*WAVES)]
    # Every wave has twins, in its whole turns and its aliases.
    waves = [i for i in model.free if any(angle.has(model.parameters[i]) for angle in angles)]
    nonlinear = [i for i in model.free if i not in model.linear and i not in waves]
    if not nonlinear or any(each.standard_error == np.inf for each in known):
        return {}
    model = model.holding(waves)
    few = model.on(model.data.with_extremes(_ROWS))
    trials = [*_exchanges(few, point, nonlinear), *(() if waves else reached)]
    trials = [each for each in trials if not _is_plain(each, point, nonlinear)][:_MOST_TRIED]
    if not trials:
        return {}
    values = model.outputs(point)
    slack = _OF_RESIDUALS * np.median(np.abs(model.data.target - values))
    slack += _OF_SPREAD * np.abs(values).max()
    curve = few.on(few.data.with_target(few.outputs(point)))
    for twin in curve.descended(np.array(trials), _STEPS)[0]:
        if _is_plain(twin, point, nonlinear):
            continue
        if np.abs(model.outputs(twin) - values).max() <= slack and any(map(_excludes, known, twin)):
            differs = ~np.isclose(twin, point, _SAME, 0)
            return {known[i].name: float(twin[i]) for i in np.flatnonzero(differs).tolist()}
    return {}


def _exchanges(model: Parametric, point: np.ndarray, positions: list[int]) -> list[np.ndarray]:
    """The points with two unknowns exchanged whose curves have the same shape, at any height."""
    pairs = [list(pair) for pair in islice(combinations(positions, 2), _MOST_EXCHANGES)]
    found, values = [], model.outputs(point)
    curve, trials = model.on(model.data.with_target(values)), np.tile(point, (len(pairs), 1))
    for trial, pair in zip(trials, pairs, strict=True):
        trial[pair] = point[pair[::-1]]
    for trial, pair in zip(curve.projected(trials)[0] if pairs else (), pairs, strict=True):
        if np.corrcoef(curve.outputs(trial), values)[0, 1] > 1 - _OF_SPREAD:
            # The height may be a nonlinear unknown, such as a volume that divides a dose.
            found.append(curve.holding(pair).descended(trial[None], _STEPS)[0][0])
    return found


def _is_plain(twin: np.ndarray, point: np.ndarray, nonlinear: list[int]) -> bool:
    """Whether it only reorders like terms, or changes signs, as in turning a step over."""
    sizes, own = np.abs(twin), np.abs(point)
    if np.allclose(np.sort(sizes), np.sort(own), _SAME, 0):
        return True
    if np.allclose(sizes[nonlinear], own[nonlinear], _SAME, 0):
        return True
    is_reordered = np.allclose(np.sort(sizes[nonlinear]), np.sort(own[nonlinear]), _SAME, 0)
    signed = np.sort(twin[nonlinear]), np.sort(point[nonlinear])
    return is_reordered and not np.allclose(*signed, _SAME, 0)


def _excludes(constant: Constant, value: float) -> bool:
    low, high = constant.interval(_LEVEL)
    return constant.status is Status.FITTED and not low <= value <= high
