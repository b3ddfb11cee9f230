"""Profile likelihoods, for parameters whose linearised errors mislead (Bates and Watts 1988).

A parameter is held at a value and the others are fitted. The root of the rise in chi-squared, with
the sign of the move, is its deviation in standard errors. In a linear model that is a straight
line. Where it levels off below Student's t, the data does not bound the parameter on that side.
It may then come round from the other infinity, as the b of a*x/(b + x) does on a straight line.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from symgp.fitting.least_squares import LinearisedFit
from symgp.fitting.parameters import Parametric

# The linearised error serves if the deviation at the ends of its interval is right to this factor.
MISLEADING = 1.15
# A profile is followed to this many times the deviation of a 95% interval.
_FURTHEST = 1.7
# A step should raise the deviation by about this share of that, and by at most this.
_RISE, _LARGEST_RISE = 0.4, 0.75
# A side is open if the deviation rises by less than this, so many e-folds from the estimate.
_LEVEL, _NEAR_REACH, _FAR_REACH = 0.02, 9.0, 40.0
# So it is if it rises by less than this share of the threshold where floats are about to fail:
# where terms that cancel have grown so many times, or a factor has this size.
_SLOW, _CANCELLING, _HUGE = 0.05, 1e3, 1e250
# A jump in the deviation is located to this share of its distance from the estimate.
_LOCATED = 0.03
_MOST_FITS, _STEPS = 60, 20
# Over this share of a step, the valley is taken to follow its tangent.
_NUDGE = 1e-3
# Each fit is converged to this much chi-squared.
_CONVERGED = 0.003

Knot = tuple[float, float]
"""A value of the parameter, and its deviation there."""


class Side(NamedTuple):
    """A side of a profile has its knots from the estimate outwards. An open one levels off.

    It is open at the `last` point that was fitted.
    """

    knots: list[Knot]
    last: np.ndarray | None = None

    @property
    def is_open(self) -> bool:
        return self.last is not None


class Profile(NamedTuple):
    """A profile has two sides. If it comes round, the knots `beyond` lead back from infinity."""

    lower: Side
    upper: Side
    beyond: tuple[Knot, ...] = ()


class Profiler:
    """A profiler follows profiles from a minimum of a model, where an error of `unit` is 1 in chi2.

    `threshold` is the deviation at the ends of a 95% interval. Use it within `np.errstate`.
    """

    def __init__(
        self,
        model: Parametric,
        point: np.ndarray,
        unit: float,
        threshold: float,
        is_late: Callable[[], bool],
    ) -> None:
        self._model, self._point, self._unit = model, point, unit
        self._threshold, self._is_late = threshold, is_late
        self._least = float(model.errors(point[None])[0])

    def seem_linear(self, covariance: np.ndarray, positions: list[int]) -> np.ndarray:
        """For some parameters, whether one linearised fit at each end bears out its error."""
        moves = covariance[positions] / np.sqrt(np.diagonal(covariance))[positions, None]
        ends = self._point + self._threshold * np.nan_to_num(np.vstack([moves, -moves]))
        model, held = self._model, (np.arange(len(ends)), positions * 2)

        def linearised(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            residuals, jacobian = model.linearised(points)
            jacobian[held] = 0.0
            return residuals, jacobian

        fit = LinearisedFit.at(linearised, ends, model.constraints)
        rises = fit.errors - (fit.components**2).sum(axis=1) - self._least
        ratios = np.sqrt(rises / self._unit) / self._threshold
        is_right = (np.abs(np.log(ratios)) < math.log(MISLEADING)) & (fit.points == ends).all(
            axis=1
        )
        return np.asarray(is_right.reshape(2, -1).all(axis=0))

    def profile(self, position: int, covariances: np.ndarray, stretch: float) -> Profile:
        """One parameter's profile, given its row of the linearised covariance.

        Deviations are divided by `stretch`.
        """
        goal = _Goal(self._least, self._unit * stretch**2, self._threshold, self._is_late)
        walk = _Walk(self._model.holding([position]), position, self._point, covariances, goal)
        sides = walk.sides()
        inwards = sides[int(self._point[position] < 0)]
        if inwards.last is not None and walk.learns_to_pass_zero(inwards.last):
            sides = walk.sides()
        for one, other in (sides, sides[::-1]):
            if one.last is not None and one.knots[-1][0] and other.knots and not other.is_open:
                return Profile(*sides, walk.beyond(one.last, other.knots[-1][0]))
        return Profile(*sides)


class _Goal(NamedTuple):
    """The least error, the error that is 1 in chi-squared, and the deviation that is sought."""

    least: float
    unit: float
    threshold: float
    is_late: Callable[[], bool]


class _Walk:
    """A walk along one profile goes by the parameter's logarithm, unless it may pass zero.

    It then goes by the parameter itself up to a `knee`, and by its logarithm beyond.
    """

    def __init__(
        self,
        model: Parametric,
        position: int,
        point: np.ndarray,
        covariances: np.ndarray,
        goal: _Goal,
    ) -> None:
        self._model, self._position, self._point, self._goal = model, position, point, goal
        self._tangent = np.nan_to_num(covariances / covariances[position], posinf=0.0, neginf=0.0)
        self._tangent[position] = 1.0
        self._value = value = float(point[position])
        self._error = error = math.sqrt(covariances[position]) or math.inf
        self._threshold, self._knee = goal.threshold, 0.0
        self._limits = model.limits[:, position]
        if not value:
            self._knee = error if error < math.inf else 1.0
        elif abs(value) < 2 * _FURTHEST * goal.threshold * error:
            at_zero = self._fitted_at(0.0, point, point + _NUDGE * value * self._tangent)[1]
            if at_zero < _FURTHEST * goal.threshold:
                self._knee = min(max(abs(value), error), abs(value) * math.exp(_NEAR_REACH))

    def sides(self) -> tuple[Side, Side]:
        sides = {sign: self._side(sign, _NEAR_REACH) for sign in (-1, 1)}
        # The estimate may itself lie far out on the level side.
        for sign in (-1, 1) if self._value > 0 else (1, -1):
            if all(side.is_open for side in sides.values()):
                sides[sign] = self._side(sign, _FAR_REACH)
        return sides[-1], sides[1]

    def learns_to_pass_zero(self, near_zero: np.ndarray) -> bool:
        """Whether a walk that only neared zero should have gone on. If so, later ones do."""
        if self._knee or self._mirrored(near_zero) is None:
            return False
        self._knee = abs(self._value)
        return True

    def beyond(self, far: np.ndarray, end: float) -> tuple[Knot, ...]:
        """The knots from the other infinity back to `end`, if the profile comes round."""
        if (mirrored := self._mirrored(far)) is None:
            return ()
        value = float(mirrored[self._position])
        back = _Walk(self._model, self._position, mirrored, 0 * mirrored, self._goal)
        back._knee = min(abs(self._value), abs(value))
        back._limits, deviation = np.sort([value, end]), self._fitted_at(value, mirrored, far)[1]
        return (value, 0.0), *back._side(-1 if value > 0 else 1, _FAR_REACH, deviation).knots

    def _mirrored(self, point: np.ndarray) -> np.ndarray | None:
        """A good fit at minus this point's value, unless the sign is arbitrary, as a width's is."""
        low, high = self._limits
        if not low < (value := -point[self._position]) < high:
            return None
        mirrored, deviation = self._fitted_at(value, point, point)
        if deviation >= self._threshold:
            return None
        is_arbitrary = self._fitted_at(-self._value, self._point, self._point)[1] < _LEVEL
        return None if is_arbitrary else mirrored

    def _side(self, sign: int, reach: float, deviation: float = 0.0) -> Side:
        bound = self._limits[int(sign > 0)]
        size = math.hypot(self._value, self._knee)
        step, rise = min(_RISE * self._threshold * self._error / size, 0.5), math.inf
        point, distance = self._point, 0.0
        before = point - self._tangent * (self._value_at(sign * step * _NUDGE) - self._value)
        knots: list[Knot] = []
        # The nearest place where the deviation was found to have risen too far for one step.
        wall = math.inf
        for _ in range(_MOST_FITS):
            if (
                point[self._position] == bound
                or deviation >= _FURTHEST * self._threshold
                or self._goal.is_late()
            ):
                break
            is_last = wall - distance <= _LOCATED * distance
            ahead = (
                wall
                if is_last
                else distance + min(step, (wall - distance) / (2 if distance else 4))
            )
            value = self._value_at(sign * ahead)
            last = point if deviation < self._threshold else None
            level = Side([*knots, (self._value_at(sign * math.inf), sign * deviation)], last)
            if (distance > reach and rise < _LEVEL) or not 1e-290 < abs(value) + self._knee < 1e290:
                return level
            if rise < _SLOW * self._threshold and self._strains_floats(point):
                return level
            found, reached = self._fitted_at(value, point, before)
            if reached - deviation > _LARGEST_RISE * self._threshold and not is_last:
                wall = ahead
                continue
            if reached == math.inf and deviation < _LEVEL:  # It only overflows, to no effect.
                return level
            if reached == math.inf:  # The formula's domain ends here.
                return Side([*knots, (value, sign * self._threshold / _NUDGE)])
            rise, step = reached - deviation, ahead - distance
            step *= 2 if is_last else min(_RISE * self._threshold / max(rise, 1e-9), 3)
            wall = math.inf if is_last else wall
            before, point, distance, deviation = point, found, ahead, max(reached, deviation)
            knots.append((value, sign * deviation))
        return Side(knots)

    def _strains_floats(self, point: np.ndarray) -> bool:
        """Whether the terms are on their way to cancelling or overflowing, which is no bound."""
        model = self._model
        now, first = (np.abs(model.jacobian(p)[model.linear]) for p in (point, self._point))
        parts = np.abs(point[model.linear]) @ now, np.abs(self._point[model.linear]) @ first
        usual = max(parts[1].max(), np.abs(model.data.target).max())
        return bool(parts[0].max() > _CANCELLING * usual or now.max(initial=0) > _HUGE)

    def _value_at(self, distance: float) -> float:
        """The value so far along the walk, or the bound that comes first."""
        value = self._value * np.exp(distance * np.sign(self._value))
        if self._knee:
            value = self._knee * np.sinh(np.arcsinh(self._value / self._knee) + distance)
        return float(np.clip(value, *self._limits))

    def _fitted_at(
        self, value: float, point: np.ndarray, before: np.ndarray
    ) -> tuple[np.ndarray, float]:
        """The best point with the parameter at a value, and its deviation, given the last two."""
        model, position = self._model, self._position
        last, earlier = point[position], before[position]
        ratio, by_logarithm = value / last, np.log(value / last) / np.log(last / earlier)
        guesses = [
            point,
            point + (point - before) * (value - last) / (last - earlier),
            point + (point - before) * by_logarithm,
            point * (point / before) ** by_logarithm,
        ]
        # Far out, another parameter often has to keep in proportion, as c with d in c + d*x.
        for other in (i for i in model.free if i not in model.linear and abs(ratio - 1) > 0.1):
            guesses += [
                np.where(np.arange(len(point)) == other, point * ratio**n, point) for n in (1, -1)
            ]
        trials = np.where(np.isfinite(guesses), guesses, point)
        trials[:, position] = value
        points, errors = model.projected(trials)
        least, unit = self._goal.least, self._goal.unit
        tolerance = _CONVERGED * unit / max(least, unit)
        points, errors = model.descended(points[[errors.argmin()]], _STEPS, tolerance)
        return points[0], math.sqrt(max(errors[0] - least, 0.0) / unit)
