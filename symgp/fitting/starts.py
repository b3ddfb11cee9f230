"""Finding a formula's parameters when there are no starting values.

Parameters that enter linearly are solved for, and those that place a peak, step, wave or decay are
located in the data. Unless that leaves only noise, all are then drawn at the scales of the data.
Each round screens a batch of such points, and lets a few of them descend. It also redraws or nudges
a few parameters of the best minima so far, and keeps the rest.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from itertools import combinations
from typing import NamedTuple

import numpy as np

from symgp.fitting.components import Component, Role, Setting, components_of
from symgp.fitting.locating import Locator, leaves_noise
from symgp.fitting.origins import Centred
from symgp.fitting.parameters import Parametric
from symgp.fitting.waves import plainest_waves
from symgp.semantics.dataset import Dataset
from symgp.semantics.tolerance import EXACT_ERROR, ROUNDING_ERROR

# Minima are sought on this many rows, and a batch has this many values, rows times points.
_ROWS, _BATCH = 200, 60_000
# Components are located on this many rows first, and then again on all.
_LOCATING_ROWS = 600
# This starts a parameter that nothing else does. A share of 1 would hide the rest of its mixture.
_UNGUESSED = 0.7
# In a round, so many points each take so many steps, which is enough to tell which are promising.
_DESCENTS, _STEPS = 24, 25
# At the end, the best few minima go on to convergence; so does a start that the user gave.
_FINALISTS, _FINAL_STEPS, _STEPS_FROM_GIVEN = 4, 200, 500
# The search ends after so many rounds, or so many in a row that lower the error by a lesser share.
_ROUNDS, _PATIENCE, _PROGRESS = 40, 4, 1e-4
# So many minima are remembered, and so many of them go on descending in the next round.
_REMEMBERED, _CONTINUED = 12, 2
# A point that is bred from a minimum has about this many parameters redrawn, beyond one.
_REDRAWN = 1.5
# Errors that differ by less than this share belong to one minimum.
_SAME_MINIMUM = 1e-5


class _Minima(NamedTuple):
    """The best minima so far, as points and their errors, the lowest first."""

    points: np.ndarray
    errors: np.ndarray

    @property
    def lowest(self) -> float:
        return float(self.errors.min(initial=math.inf))

    def with_more(self, points: np.ndarray, errors: np.ndarray) -> _Minima:
        points, errors = np.vstack([points, self.points]), np.r_[errors, self.errors]
        order = np.argsort(errors)[: np.isfinite(errors).sum()]
        is_distinct = np.diff(np.log(errors[order] + 1e-300), prepend=-math.inf) > _SAME_MINIMUM
        kept = order[is_distinct][:_REMEMBERED]
        return _Minima(points[kept], errors[kept])


def best_start(
    whole: Parametric,
    given: Mapping[int, float],
    rng: np.random.Generator,
    must_stop: Callable[[], bool],
    reached: list[np.ndarray] | None = None,
) -> np.ndarray | None:
    """A point near the best fit, or None if the formula is undefined wherever it was tried.

    `given` holds starting values by position, and those of the fixed parameters. `must_stop` is
    asked after each round. Other points that fit about as well are added to `reached`.
    """
    count, linear = len(whole.parameters), whole.linear
    free = [i for i in range(count) if i not in given and i not in linear]
    start = np.array([given.get(i, _UNGUESSED if i in free else 1.0) for i in range(count)])
    start = whole.constraints.applied(start[None])[0]
    sample = whole.on(whole.data.with_extremes(_LOCATING_ROWS))
    if not free:
        return _minimum_below(sample, start)
    centred = Centred(whole, free)
    model, symbols = centred.model, [whole.parameters[i] for i in free]
    components = components_of(model.expr, symbols, whole.data.symbols)
    located = _located(model, components, start, rng, must_stop)
    minima = _Minima(np.empty((0, count)), np.empty(0)).with_more(located, model.errors(located))
    finalists = minima.points
    if not len(finalists) or not (minima.lowest < EXACT_ERROR or leaves_noise(model, located[0])):
        few = model.on(whole.data.with_extremes(_ROWS))
        best, ties = _drawn_minima(few, start, free, located, rng, must_stop)
        drawn = best.points[:_FINALISTS]
        if reached is not None and len(ties):
            reached.extend(centred.restored(ties))
        if len(drawn):
            drawn, _ = few.descended(drawn, _FINAL_STEPS)
            finalists = np.vstack([finalists, drawn[[model.errors(drawn).argmin()]]])
    if not len(finalists):
        return None
    finalists = centred.restored(model.descended(finalists, _FINAL_STEPS)[0])
    if not np.isfinite(errors := whole.errors(finalists)).any():
        return None
    point = _in_order(sample, components, _positive(sample, finalists[errors.argmin()]))
    plainest = plainest_waves(sample, whole.data, point, free)
    return _in_order(sample, components, plainest)


def _located(
    model: Parametric,
    components: list[Component],
    start: np.ndarray,
    rng: np.random.Generator,
    must_stop: Callable[[], bool],
) -> np.ndarray:
    """A table of one point, with the components where the rows show them."""
    if not components:
        return model.descended(start[None], _STEPS)[0]
    sample = model.on(model.data.with_extremes(_LOCATING_ROWS))
    point, _ = Locator(sample, components, rng).located(start, must_stop)
    if len(sample.data) < len(model.data):  # A sample may miss a narrow peak or a faint wave.
        point, _ = Locator(model, components, rng).located(point, must_stop, is_placed=True)
    return point[None]


def _drawn_minima(
    model: Parametric,
    start: np.ndarray,
    free: list[int],
    known: np.ndarray,
    rng: np.random.Generator,
    must_stop: Callable[[], bool],
) -> tuple[_Minima, np.ndarray]:
    """The best minima that random points lead to, and those that are bred from `known` ones.

    With them come all the points that tie for the lowest.
    """
    minima = _Minima(np.empty((0, len(start))), np.empty(0)).with_more(known, model.errors(known))
    idle_rounds, fixed, rounds = 0, list(model.constraints.fixed), [minima]
    for _ in range(_ROUNDS):
        trials = _batch(model.data, start, free, minima.points, rng)
        trials[:, fixed] = start[fixed]
        trials = _promising(model, trials)
        points, errors = model.descended(np.vstack([minima.points[:_CONTINUED], trials]), _STEPS)
        is_idle = len(minima.points) > 0 and errors.min() >= (1 - _PROGRESS) * minima.lowest
        idle_rounds = idle_rounds + 1 if is_idle else 0
        minima = minima.with_more(points, errors)
        rounds.append(_Minima(points, errors))
        if must_stop() or idle_rounds > min(len(free), _PATIENCE) or minima.lowest < EXACT_ERROR:
            break
    tied = minima.lowest * (1 + _SAME_MINIMUM) + EXACT_ERROR
    return minima, np.vstack([points[errors < tied] for points, errors in rounds])


def _minimum_below(model: Parametric, start: np.ndarray) -> np.ndarray | None:
    """The minimum that a given start leads to.

    Variable projection gets further from a poor start, but it may merge terms that the start kept
    apart. So it is preferred only where it reaches a lower minimum than the plain fit does.
    """
    plain, projected = model.polished(start), model.descended(start[None], _STEPS_FROM_GIVEN)[0][0]
    plain_error, projected_error = model.errors(np.array([plain, projected]))
    if projected_error * (1 + 1e-6) < plain_error:
        return projected
    return plain if plain_error < math.inf else None


def _batch(
    data: Dataset, start: np.ndarray, free: list[int], minima: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Trial points. Once there are minima, a third are new and the rest are bred from those."""
    count = max(_BATCH // len(data), 2 * _DESCENTS)
    trials = np.tile(start, (count, 1))
    trials[:, free] = _drawn(data, (count, len(free)), rng)
    if not len(minima):
        return trials
    is_kept = rng.random(trials.shape) > _REDRAWN / len(free)
    is_kept[np.arange(count), rng.choice(free, count)] = False
    is_kept[: count // 3] = False
    # Cubing favours the lowest minima.
    parents = minima[(len(minima) * rng.random(count) ** 3).astype(int)]
    # In the last fifth, parameters are nudged by 1% to 30% instead of being redrawn.
    nudges = rng.normal(size=trials.shape) * 10 ** rng.uniform(-2, -0.5, (count, 1))
    trials[-count // 5 :] = (parents * (1 + nudges))[-count // 5 :]
    return np.where(is_kept, parents, trials)


def _promising(model: Parametric, trials: np.ndarray) -> np.ndarray:
    """The trials that are to descend, with their linear parameters solved for."""
    trials, errors = model.projected(trials)
    # The best at first sight often lie on a plateau, so ranks further and further apart get a turn.
    ranks = (np.isfinite(errors).sum() * np.linspace(0, 0.7, _DESCENTS) ** 3).astype(int)
    return trials[np.argsort(errors)[ranks + np.arange(_DESCENTS) // 2]]


def _drawn(data: Dataset, shape: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
    """Random values, such as a position, a width, a rate or an amplitude takes on these rows."""
    # An input sets the scale twice as often as the target does.
    table = np.vstack([data.columns, data.columns, data.target])
    which = rng.integers(len(table), size=shape)
    position = table[which, rng.integers(len(data), size=shape)]
    width = np.ptp(table, axis=1)[which] * 10 ** rng.uniform(-2.3, 0.5, shape)
    size = np.abs(position) * 10 ** rng.normal(0, 0.7, shape)
    plain = 10 ** rng.normal(0, 0.6, shape)
    kinds = [position, width, 1 / width, size, size ** -rng.integers(1, 4, shape), plain, plain**4]
    values = np.choose(rng.integers(len(kinds), size=shape), kinds)
    return np.nan_to_num(values, posinf=1.0) * rng.choice([1, 1, 1, -1], shape)


def _positive(model: Parametric, point: np.ndarray) -> np.ndarray:
    """The point with a positive sign wherever the sign is arbitrary, as a width's is."""
    negatives = [i for i in model.free if point[i] < 0 and i not in model.linear]
    for index in [negatives, *([i] for i in negatives)] if negatives else ():
        flipped = point.copy()
        flipped[index] = np.abs(point[index])
        points, errors = model.projected(np.array([point, flipped]))
        if _fits_as_well(errors):
            point = points[1]
    return point


def _in_order(model: Parametric, components: list[Component], point: np.ndarray) -> np.ndarray:
    """The point with components that can trade places in rising order, or with fewer signs."""
    groups = [
        [model.parameters.index(setting.parameter) for setting in _leading_first(component)]
        for component in components
    ]
    for first, second in combinations(groups, 2):
        if first and len(first) == len(second):
            swapped = point.copy()
            swapped[first + second] = point[second + first]
            points, errors = model.projected(np.array([point, swapped]))
            old, new = (((each < 0).sum(), each[first[0]]) for each in points)
            if _fits_as_well(errors) and new < old:
                point = points[1]
    return point


def _leading_first(component: Component) -> list[Setting]:
    """The settings with a frequency first, since a wave's place says little."""
    return sorted(component.settings, key=lambda setting: setting.role is not Role.FREQUENCY)


def _fits_as_well(errors: np.ndarray) -> bool:
    return bool(errors[1] <= errors[0] * (1 + 1e-9) + ROUNDING_ERROR)
