"""Choosing among the parameters that give one wave on the rows.

Whole turns of a phase change nothing, nor, on evenly spaced rows, do whole turns between one row
and the next. A fit with no starting values lands on any of these aliases.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

import numpy as np
import sympy

from symgp.algebra.reading import with_numbers
from symgp.fitting.parameters import Parametric
from symgp.semantics.dataset import Dataset
from symgp.semantics.values import evaluate

_TURN = 2 * math.pi
# A faster wave must fit better than a slower one by two standard deviations.
_CHI_SQUARED = 4.0
_ALL_BUT_EXACT = 1e-18


def plainest_waves(
    model: Parametric, whole: Dataset, point: np.ndarray, free: Sequence[int]
) -> np.ndarray:
    """As good a fit with the slowest waves, positive signs and small phases.

    Only `free` and linear parameters move. `model` is on a sample of the `whole` rows.
    """
    waves = model.expr.atoms(sympy.sin, sympy.cos, sympy.tan)
    for angle in sympy.ordered({wave.args[0] for wave in waves}):
        moving = [i for i in free if angle.has(model.parameters[i])]
        # An alias by the last recorded digit may hide one by the spacing of the rows.
        for _ in range(2 if moving else 0):
            point = _with_plainest(angle, moving, model, whole, point)
    return point


def _with_plainest(
    angle: sympy.Expr, moving: list[int], model: Parametric, whole: Dataset, point: np.ndarray
) -> np.ndarray:
    data, symbols = model.data, [model.parameters[i] for i in moving]
    numbers = dict(zip(model.parameters, point.tolist(), strict=True))
    form = with_numbers(angle, {p: v for p, v in numbers.items() if p not in symbols})
    with_origin = np.hstack([np.zeros((len(data.columns), 1)), data.columns, whole.columns])
    angles = evaluate(with_numbers(angle, numbers), data.names, with_origin)
    if not np.isfinite(angles).all():
        return point
    phase, sampled, every = angles[0], angles[1 : 1 + len(data)], angles[1 + len(data) :]
    slopes = Parametric(form, symbols, data).jacobian(point[moving])
    is_signed = np.ones(len(point), bool)
    is_signed[moving] = np.ptp(slopes, axis=1) > 1e-9 * np.abs(slopes).max(axis=1)
    allowed = model.projected(point[None])[1][0] * (1 + _CHI_SQUARED / len(data)) + _ALL_BUT_EXACT
    middle = np.sort(every)[len(every) // 2]
    for ratio in _slowings(every):
        shifted = phase + (middle - phase) * (1 - ratio)
        offsets = {_wrapped(shifted), _wrapped(shifted + math.pi), _wrapped(phase)}
        trials = []
        for offset in sorted(offsets, key=abs):
            for sign in (1, -1):
                wanted = data.with_target(sign * ((sampled - phase) * ratio + offset))
                starts = np.outer([1, -1], point[moving])
                found, misses = Parametric(form, symbols, wanted).descended(starts, 80)
                trials.append(point.copy())
                trials[-1][moving] = found[misses.argmin()]
        points, errors = model.projected(np.array(trials))
        # Rows that are only roughly even leave a slower wave a little off its minimum.
        if not (errors <= allowed).any():
            points, errors = model.descended(points, 20)
        if len(equals := points[errors <= allowed]):
            return equals[(equals[:, is_signed] < 0).sum(axis=1).argmin()]
    return point


def _slowings(angles: np.ndarray) -> Iterator[float]:
    """Factors on the frequency that leave at most half a turn between rows; and last, 1."""
    gaps = np.diff(np.unique(angles))
    for gap in (np.median(gaps), *_divisors(gaps)) if len(gaps) else ():
        if gap > math.pi:
            # Over the whole span, the errors of single gaps cancel.
            step = np.ptp(angles) / np.round(gaps / gap).sum()
            yield _wrapped(step) / step
    yield 1.0


def _divisors(gaps: np.ndarray) -> Iterator[float]:
    """Euclid's steps towards the gaps' common measure, while that could hide a turn."""
    step, negligible = gaps.min(), 1e-4 * gaps.min()
    while step > max(math.pi, negligible):
        yield step
        rests = np.abs(gaps - step * np.round(gaps / step))
        step = min(rests[rests > negligible], default=0.0)


def _wrapped(angle: float) -> float:
    return math.remainder(angle, _TURN)
