"""Finding a formula's parameters when there are no starting values."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping

import numpy as np

from symgp.fitting.parameters import Parametric
from symgp.fitting.waves import plainest_waves
from symgp.semantics.dataset import Dataset

_ROWS = 200
# The numbers in one batch of trial points.
_BATCH = 60_000
_DESCENTS, _STEPS = 24, 25
_ROUNDS, _PATIENCE = 40, 4


def best_start(
    whole: Parametric,
    given: Mapping[int, float],
    rng: np.random.Generator,
    must_stop: Callable[[], bool],
) -> np.ndarray | None:
    """A point near the best fit, or None if the formula is undefined wherever it was tried.

    Parameters that enter linearly are solved for. The others are drawn at the scales of the data,
    except those `given`, by position. Later rounds redraw or nudge a few parameters of the best
    points, which moves one peak or frequency and keeps the rest.
    `must_stop` is asked after each round.
    """
    model = Parametric(whole.expr, whole.parameters, whole.data.with_extremes(_ROWS), whole.meter)
    free = [i for i in range(len(model.parameters)) if i not in given and i not in model.linear]
    start = np.array([given.get(i, 1.0) for i in range(len(model.parameters))])
    if not free:
        # Projection gets further from a poor start, but may merge terms that the start kept apart.
        points = np.array([model.polished(start), model.descended(start[None], 20 * _STEPS)[0][0]])
        errors = model.errors(points) * [1, 1 + 1e-6]
        return points[errors.argmin()] if errors.min() < math.inf else None
    count = max(_BATCH // len(model.data), 2 * _DESCENTS)
    best, lowest = np.empty((0, len(start))), np.empty(0)
    idle = 0
    for _ in range(_ROUNDS):
        trials = np.tile(start, (count, 1))
        trials[:, free] = _drawn(model.data, (count, len(free)), rng)
        if len(best):
            kept = rng.random(trials.shape) > 1.5 / len(free)
            kept[np.arange(count), rng.choice(free, count)] = False
            kept[: count // 3] = False
            parents = best[(len(best) * rng.random(count) ** 3).astype(int)]
            nudges = rng.normal(size=trials.shape) * 10 ** rng.uniform(-2, -0.5, (count, 1))
            trials[-count // 5 :] = (parents * (1 + nudges))[-count // 5 :]
            trials = np.where(kept, parents, trials)
        trials, errors = model.projected(trials)
        # The best at first sight often lie on a plateau, so others get a turn too.
        ranks = (np.isfinite(errors).sum() * np.linspace(0, 0.7, _DESCENTS) ** 3).astype(int)
        chosen = np.argsort(errors)[ranks + np.arange(_DESCENTS) // 2]
        points, errors = model.descended(np.vstack([best[:2], trials[chosen]]), _STEPS)
        is_news = errors.min() < (1 - 1e-4) * lowest.min(initial=math.inf)
        idle = 0 if is_news or not len(best) else idle + 1
        best, lowest = _distinct(np.vstack([points, best]), np.r_[errors, lowest])
        if must_stop() or idle >= min(len(free), _PATIENCE) + 1 or lowest.min(initial=1) < 1e-24:
            break
    best = model.descended(best[:4], 8 * _STEPS)[0] if len(best) else best
    errors = np.array([whole.errors(point[None])[0] for point in best])
    if not np.isfinite(errors).any():
        return None
    return plainest_waves(model, whole.data, _positive(whole, best[errors.argmin()]), free)


def _drawn(data: Dataset, shape: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
    """Values such as positions, widths, rates, powers and amplitudes take on these rows."""
    table = np.vstack([data.columns, data.columns, data.target])
    which = rng.integers(len(table), size=shape)
    position = table[which, rng.integers(len(data), size=shape)]
    width = np.ptp(table, axis=1)[which] * 10 ** rng.uniform(-2.3, 0.5, shape)
    size = np.abs(position) * 10 ** rng.normal(0, 0.7, shape)
    plain = 10 ** rng.normal(0, 0.6, shape)
    kinds = [position, width, 1 / width, size, size ** -rng.integers(1, 4, shape), plain, plain**4]
    values = np.choose(rng.integers(len(kinds), size=shape), kinds)
    return np.nan_to_num(values, posinf=1.0) * rng.choice([1, 1, 1, -1], shape)


def _distinct(points: np.ndarray, errors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The best few, one for each minimum."""
    order = np.argsort(errors)[: np.isfinite(errors).sum()]
    order = order[np.diff(np.log(errors[order] + 1e-300), prepend=-math.inf) > 1e-5][:12]
    return points[order], errors[order]


def _positive(model: Parametric, point: np.ndarray) -> np.ndarray:
    """Where a sign is arbitrary, as a width's is, the positive one."""
    for index in np.flatnonzero(point < 0):
        flipped = point.copy()
        flipped[index] *= -1
        points, errors = model.projected(np.array([point, flipped]))
        if index not in model.linear and errors[1] <= errors[0] * (1 + 1e-9) + 1e-28:
            point = points[1]
    return point
