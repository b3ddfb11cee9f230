"""Nonlinear least squares in doubles, to all the digits that the rows determine.

This is Levenberg-Marquardt as a trust-region method. With the Jacobian J = U S V' and the residual
r, the step for a damping d is V S (S**2 + d)**-1 U'r. No damping gives Gauss-Newton's step, which
is taken whenever it lies within the trust region. The region grows while steps gain what the
linearised fit predicts, and shrinks when they do not.

The kernel solves normal equations, which is faster but squares the condition number. Singular
values cope with rows whose weights span many decades, and show which parameters are redundant.

Many starting points descend side by side, so every array's first axis runs over the points.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from symgp.fitting.constraints import UNCONSTRAINED, Constraints

Linearise = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
"""A function from points to the scaled residuals, by point and row, and the Jacobian of the scaled
outputs, by point, parameter and row. A residual is the target minus the output."""

SINGULAR = 1e-12
"""Along a direction with a smaller singular value than this, parameters are redundant."""
UNRESOLVED = 1e-15
"""Below this, doubles cannot tell a direction from none."""

# The dampings that are tried, as shares of the largest squared singular value.
_DAMPINGS = np.r_[0.0, np.logspace(-28, 4, 65)]
# A step is poor or good by the share of its predicted gain that it achieves.
_POOR, _GOOD = 0.25, 0.75
# The next radius, in lengths of a poor step and of a good one.
_SHRINK, _GROW = 0.25, 3.0
# However near zero the parameters are, the first step may remove this share of the residual.
_LEAST_FIRST_SHARE = 1e-4
# A sum of squares cannot show a gain that is a smaller share of it than this.
_LEAST_VISIBLE_GAIN = 1e-15
# A fit is not given up in its first steps, nor while it expects to leave only this share of its
# error, since far from a minimum the linearised fit says little about the error there.
_STEPS_OF_GRACE, _FAST_PROGRESS = 2, 0.2


class Stopping(NamedTuple):
    """The rules by which a descent ends. An error is a sum of squared residuals."""

    max_steps: int
    # It has converged if Gauss-Newton's step would gain at most this share of the error,
    tolerance: float
    # or at most this much.
    negligible: float = 0.0
    # It is stuck after this many steps in a row that gain nothing.
    patience: int = 30
    # It is given up if even the linearised fit stays above this error.
    goal: float = math.inf
    # It ends once this says that time is up.
    is_late: Callable[[], bool] = lambda: False


class Decomposition(NamedTuple):
    """The singular value decomposition of a Jacobian whose columns were divided by `norms`."""

    left: np.ndarray  # By point, row and direction.
    singular: np.ndarray  # By point and direction, the largest first.
    right: np.ndarray  # By point, free parameter and direction.
    norms: np.ndarray  # By point and free parameter.


@dataclass(frozen=True, eq=False)
class LinearisedFit:
    """A least-squares problem at some points, with its residuals and its free Jacobian there.

    Use it within `np.errstate`.

    >>> x = np.linspace(0, 1, 5)
    >>> def decay(points):
    ...     outputs = np.exp(-points * x)
    ...     return np.exp(-2 * x) - outputs, (-x * outputs)[:, None]
    >>> start = LinearisedFit.at(decay, np.array([[0.5], [6.0]]))
    >>> minimise(start, Stopping(max_steps=50, tolerance=1e-9)).points.round(12).tolist()
    [[2.0], [2.0]]
    """

    linearise: Linearise
    constraints: Constraints
    points: np.ndarray
    residuals: np.ndarray
    jacobian: np.ndarray
    errors: np.ndarray
    norms: np.ndarray
    # No step is taken along a direction with a smaller singular value.
    cutoff: float

    @classmethod
    def at(
        cls,
        linearise: Linearise,
        points: np.ndarray,
        constraints: Constraints = UNCONSTRAINED,
        least_norms: np.ndarray | float = 0.0,
        cutoff: float = SINGULAR,
    ) -> LinearisedFit:
        points = constraints.applied(points)
        residuals, jacobian = linearise(points)
        jacobian = constraints.free_jacobian(points, residuals, jacobian)
        # The largest entry stands for a column's length, which might overflow.
        norms = np.maximum(np.abs(jacobian).max(axis=2, initial=0.0), least_norms)
        errors = sums_of_squares(residuals)
        return cls(linearise, constraints, points, residuals, jacobian, errors, norms, cutoff)

    @cached_property
    def decomposition(self) -> Decomposition:
        _, count, rows = self.jacobian.shape
        norms = np.where(self.norms > 0, self.norms, 1.0)
        columns = self.jacobian / norms[:, :, None]
        if rows < count:  # Rows of zeros give every parameter a direction.
            columns = np.pad(columns, ((0, 0), (0, 0), (0, count - rows)))
        left, singular, right = np.linalg.svd(columns.swapaxes(1, 2), full_matrices=False)
        return Decomposition(left[:, :rows], singular, right.swapaxes(1, 2), norms)

    @cached_property
    def components(self) -> np.ndarray:
        """The residual's component along each direction in which the outputs can move."""
        left, singular, _, _ = self.decomposition
        return np.where(singular > self.cutoff, (self.residuals[:, None] @ left)[:, 0], 0.0)

    def subset(self, is_kept: np.ndarray) -> LinearisedFit:
        if is_kept.all():
            return self
        return replace(self, **{name: getattr(self, name)[is_kept] for name in _BY_POINT})

    def updated(self, places: np.ndarray, other: LinearisedFit) -> LinearisedFit:
        """This fit, with the other's points put at these places."""
        if len(places) == len(self.points):
            return other
        arrays = {name: getattr(self, name).copy() for name in _BY_POINT}
        for name, array in arrays.items():
            array[places] = getattr(other, name)
        return replace(self, **arrays)


_BY_POINT = ("points", "residuals", "jacobian", "errors", "norms")


class _Steps(NamedTuple):
    """Each point's step in the free parameters, its scaled length, and its predicted gain."""

    moves: np.ndarray
    lengths: np.ndarray
    gains: np.ndarray


def minimise(start: LinearisedFit, stopping: Stopping, is_cautious: bool = True) -> LinearisedFit:
    """Take each point to the nearest minimum, or as near as the rules allow. No error rises.

    A cautious descent has MINPACK's safeguards for a poor start. Its first step is no longer than
    the parameters are large, and each column of J is divided by the largest size that it has had,
    so that a parameter which loses its effect does not run off to infinity. Without them, a
    parameter can cross many decades in one step.
    """
    fit, count = start, len(start.points)
    free = fit.constraints.free(fit.points.shape[1])
    is_running = (fit.errors < math.inf) & bool(free)
    radii, failures = np.full(count, math.inf), np.zeros(count, int)
    for taken in range(stopping.max_steps):
        if not is_running.any() or stopping.is_late():
            break
        here, running = fit.subset(is_running), np.flatnonzero(is_running)
        goes_on = _can_gain(here, stopping, taken)
        if not goes_on.any():
            break
        if taken == 0 and is_cautious:
            radii[running] = _first_radii(here, free)
        steps = _steps_within(here, radii[running])
        points = here.points.copy()
        points[:, free] += steps.moves
        goes_on &= (points != here.points).any(axis=1)
        if not goes_on.any():
            break

        is_running[running] = goes_on
        running, errors = running[goes_on], here.errors[goes_on]
        lengths, predicted = steps.lengths[goes_on], steps.gains[goes_on]
        least_norms = here.norms[goes_on] if is_cautious else 0.0
        trial = LinearisedFit.at(
            fit.linearise, points[goes_on], fit.constraints, least_norms, fit.cutoff
        )
        is_better = trial.errors < errors
        if is_better.any():
            fit = fit.updated(running[is_better], trial.subset(is_better))
        radii[running] = _next_radii(radii[running], lengths, (errors - trial.errors) / predicted)
        failures[running] = np.where(is_better, 0, failures[running] + 1)
        was_visible = predicted > _LEAST_VISIBLE_GAIN * errors
        is_running[running] = is_better | (was_visible & (failures[running] < stopping.patience))
    return fit


def sums_of_squares(residuals: np.ndarray) -> np.ndarray:
    """Each point's error, which is infinite if some residual is undefined."""
    return np.fmin(np.einsum("kr,kr->k", residuals, residuals), math.inf)


def _can_gain(fit: LinearisedFit, stopping: Stopping, steps_taken: int) -> np.ndarray:
    """Whether each point has neither converged nor lost hope of the goal."""
    gains = (fit.components**2).sum(axis=1)
    can_gain = gains > np.maximum(stopping.tolerance * fit.errors, stopping.negligible)
    if steps_taken >= _STEPS_OF_GRACE:
        can_gain &= fit.errors - gains <= np.maximum(stopping.goal, _FAST_PROGRESS * fit.errors)
    return can_gain


def _first_radii(fit: LinearisedFit, free: list[int]) -> np.ndarray:
    least = _LEAST_FIRST_SHARE * np.sqrt(fit.errors) / fit.decomposition.singular[:, 0]
    return np.fmax(_lengths(fit.points[:, free] * fit.norms), least)


def _lengths(steps: np.ndarray) -> np.ndarray:
    return np.sqrt((steps * steps).sum(axis=-1))


def _steps_within(fit: LinearisedFit, radii: np.ndarray) -> _Steps:
    """The steps that lower the linearised error most, among those no longer than the radii."""
    _, singular, right, norms = fit.decomposition
    floored = np.maximum(singular, fit.cutoff)
    along = fit.components / floored
    lengths = _lengths(along)
    if (lengths > radii).any():
        # Of the steps for a ladder of dampings, the shortest that leaves the region is cut back.
        added = _DAMPINGS[:, None] * floored[:, None, :1] ** 2
        ladder = fit.components[:, None] / (floored[:, None] + added / floored[:, None])
        rungs = np.maximum((_lengths(ladder) > radii[:, None]).sum(axis=1) - 1, 0)
        along = ladder[np.arange(len(radii)), rungs]
        along *= np.fmin(radii / _lengths(along), 1.0)[:, None]
        lengths = _lengths(along)
    shifts = singular * along
    gains = (shifts * (2 * fit.components - shifts)).sum(axis=1)
    return _Steps((right @ along[:, :, None])[:, :, 0] / norms, lengths, gains)


def _next_radii(radii: np.ndarray, lengths: np.ndarray, achieved: np.ndarray) -> np.ndarray:
    """The radii after steps of these lengths, which `achieved` such shares of their promise."""
    grown = np.where(achieved > _GOOD, np.maximum(radii, _GROW * lengths), radii)
    return np.where(achieved > _POOR, grown, _SHRINK * lengths)
