"""Locating a formula's peaks, steps, waves and decays in the data, one at a time.

A component is added by screening many placements of it against what the others leave, and letting
the best few descend together with those others. A component is absent while the linear parameters
that multiply it are held at zero. Once all are there, one, two or all of them are taken out and
added again, for as long as that helps or the residual is not yet like noise.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import combinations, permutations

import numpy as np

from symgp.fitting.components import Component
from symgp.fitting.least_squares import sums_of_squares
from symgp.fitting.parameters import Parametric
from symgp.fitting.placing import Placer
from symgp.semantics.dataset import Dataset
from symgp.semantics.tolerance import EXACT_ERROR

# So many placements descend, for so many steps or until a step would gain less than this share.
_DESCENTS, _STEPS, _TOLERANCE = 5, 30, 1e-4
# On more rows than this, each costs enough that only two do.
_MANY_ROWS = 1500
# They are picked from so many of the best, passing over those that explain much the same.
_SHORTLIST, _ALIKE = 40, 0.9
# Placements are screened in batches of this many values, which stay in the processor's cache.
_BATCH = 40_000
# A rearrangement helps if it lowers the error by this share. At most so many are tried.
_PROGRESS, _MOST_MOVES = 1e-3, 60
# A jump is tried in so many gaps on each side, so many times over.
_GAPS, _GAP_ROUNDS = 24, 8
# Fewer spare rows than this cannot show that a residual is noise.
_FEWEST_SPARE = 20
# Neighbouring residuals of noise are correlated by less than so many standard errors.
_CORRELATED = 1.5


class Locator:
    """A locator finds the `components` of a model on its rows."""

    def __init__(
        self, model: Parametric, components: Sequence[Component], rng: np.random.Generator
    ) -> None:
        self._model, self._rng = model, rng
        self._placers = [Placer(component, model, rng) for component in components]
        self._amplitudes: list[set[int]] = []

    def located(
        self, start: np.ndarray, must_stop: Callable[[], bool], is_placed: bool = False
    ) -> tuple[np.ndarray, float]:
        """The best point that turns up, and its error. The start may already have them placed."""
        everything, neutral = list(range(len(self._placers))), start
        for placer in self._placers:
            neutral = placer.neutral(neutral)
        self._amplitudes = [self._amplitudes_of(placer, neutral) for placer in self._placers]
        if is_placed:
            points, errors = self._model.descended(start[None], _STEPS, _TOLERANCE)
            best, error = points[0], float(errors[0])
        else:
            best, error = self._rebuilt(neutral, everything, is_greedy=True)
        moves, idle = list(self._moves()), 0
        for _ in range(_MOST_MOVES if is_placed or len(everything) > 1 else 0):
            if error < EXACT_ERROR or idle == len(moves) or must_stop():
                break
            if idle >= len(everything) and leaves_noise(self._model, best):
                break
            point, reached = self._rebuilt(best if error < math.inf else neutral, moves[idle])
            idle = 0 if reached < (1 - _PROGRESS) * error else idle + 1
            if reached < error:
                best, error = point, reached
        return best, error

    def _moves(self) -> Iterator[Sequence[int]]:
        """Which components to take out, in the order of their return; the cheapest moves first."""
        everything = range(len(self._placers))
        yield from combinations(everything, 1)
        yield from permutations(everything, 2)
        if len(everything) > 2:
            for first in everything:
                others = [each for each in everything if each != first]
                yield [first, *self._rng.permutation(others).tolist()]

    def _amplitudes_of(self, placer: Placer, point: np.ndarray) -> set[int]:
        """The linear parameters whose terms change with a component."""
        before, after = (self._model.jacobian(each) for each in (point, placer.neutral(point)))
        return {i for i in self._model.linear if (before[i] != after[i]).any()}

    def _rebuilt(
        self, point: np.ndarray, order: Sequence[int], is_greedy: bool = False
    ) -> tuple[np.ndarray, float]:
        """Take components out and add them again, in this order or the most useful first."""
        absent, error = list(order), math.inf
        for each in absent:
            kept = self._positions(self._others(absent))
            point = np.where(
                np.isin(range(len(point)), kept), point, self._placers[each].neutral(point)
            )
        if len(absent) < len(self._placers):  # The others close ranks.
            model, point = self._without(absent, point)
            points, errors = model.descended(point[None], _STEPS // 3, _TOLERANCE)
            point = points[0] if errors[0] < math.inf else point
        while absent:
            scans = {
                each: self._scanned(each, absent, point)
                for each in absent[: None if is_greedy else 1]
            }
            added = min(scans, key=lambda each: scans[each][1])
            absent.remove(added)
            model, _ = self._without(absent, point)
            points, errors = model.descended(scans[added][0], _STEPS, _TOLERANCE)
            point, error = points[errors.argmin()], float(errors.min())
            point, error = self._with_jumps_settled(model, absent, point, error)
        return point, error

    def _others(self, some: Collection[int]) -> list[int]:
        return [each for each in range(len(self._placers)) if each not in some]

    def _positions(self, components: Collection[int]) -> list[int]:
        return sorted({i for each in components for i in self._placers[each].positions})

    def _without(self, absent: Collection[int], point: np.ndarray) -> tuple[Parametric, np.ndarray]:
        """The model and point in which these components are absent, or failing that stay put."""
        present = self._others(absent)
        silenced = {i for each in absent for i in self._amplitudes[each]}
        silenced -= {i for each in present for i in self._amplitudes[each]}
        point = point.copy()
        point[list(silenced)] = 0.0
        # A factor of a term that is present, such as a wave's envelope, is there too.
        idle = [each for each in absent if self._amplitudes[each] <= silenced]
        held = set(self._positions(idle)) - set(self._positions(self._others(idle)))
        return self._model.holding(held | silenced), point

    def _scanned(
        self, added: int, absent: Collection[int], point: np.ndarray
    ) -> tuple[np.ndarray, float]:
        """A few unlike placements of one absent component, and the least of their errors."""
        placer, present = self._placers[added], self._positions(self._others(absent))
        before, point = self._without(absent, point)
        point = np.nan_to_num(before.projected(point[None])[0][0])
        residuals, jacobian = (each[0] for each in before.linearised(point[None]))
        if not np.isfinite(residuals).all():
            residuals = before.data.target / before.data.spread
        residuals = residuals - residuals.mean()
        trials = placer.trials(point, residuals, set(present) & set(placer.positions))
        model, _ = self._without([each for each in absent if each != added], point)
        allowed, size = jacobian[present], max(_BATCH // len(residuals), 2)
        errors = np.concatenate(
            [
                sums_of_squares(model.screened(trials[start : start + size], allowed))
                for start in range(0, len(trials), size)
            ]
        )
        shortlist = trials[np.argsort(errors)[:_SHORTLIST]]
        left = np.nan_to_num(model.screened(shortlist, allowed))
        unexplained = before.screened(point[None], allowed)[0]
        count = _DESCENTS if len(residuals) < _MANY_ROWS else 2
        return shortlist[_unlike(np.nan_to_num(unexplained) - left, count)], float(errors.min())

    def _with_jumps_settled(
        self, model: Parametric, absent: Collection[int], point: np.ndarray, error: float
    ) -> tuple[np.ndarray, float]:
        """Move each jump to its best gap, which no descent can do since its derivative is zero."""
        jumping = [
            self._placers[i]
            for i in self._others(absent)
            if self._placers[i].component.jump is not None
        ]
        for _ in range(_GAP_ROUNDS):
            before = error
            for placer in jumping:
                points, errors = model.projected(placer.in_gaps(point, _GAPS))
                if errors.min() < error * (1 - 1e-12):
                    points, errors = model.descended(points[[errors.argmin()]], _STEPS, _TOLERANCE)
                    point, error = points[0], float(errors[0])
            if error == before:
                break
        return point, error


def leaves_noise(model: Parametric, point: np.ndarray) -> bool:
    """Whether the residuals of neighbouring rows are as unrelated as those of noise."""
    data: Dataset = model.data
    used = [
        row
        for symbol, row in zip(data.symbols, data.columns, strict=True)
        if model.expr.has(symbol)
    ]
    if len(used) != 1 or len(data) - len(model.free) < _FEWEST_SPARE:
        return False
    residuals = ((data.target - model.outputs(point)) * np.sqrt(data.weights))[np.argsort(used[0])]
    residuals = residuals / np.abs(residuals).max()
    correlation = residuals[1:] @ residuals[:-1] / (residuals @ residuals)
    # Fitting leaves the residuals of noise a little opposed.
    expected = -len(model.free) / len(data)
    return bool(-2 * _CORRELATED < (correlation - expected) * math.sqrt(len(data)) < _CORRELATED)


def _unlike(vectors: np.ndarray, count: int) -> list[int]:
    """The first few vectors that are not nearly parallel to an earlier one."""
    units = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-300)
    likeness, chosen = np.abs(units @ units.T), [0]
    for index in range(1, len(vectors)):
        if len(chosen) < count and likeness[index, chosen].max() < _ALIKE:
            chosen.append(index)
    # Where all explain one large feature, they may still differ in the rest.
    return chosen if len(chosen) > 1 else list(range(min(len(vectors), 2)))
