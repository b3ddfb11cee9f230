"""Constraints on the parameters of a least-squares fit: fixed values, ties and bounds."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple

import numpy as np


class Tie(NamedTuple):
    """A tie makes a parameter equal to `ratio * leader**degree`. The leader is not itself tied."""

    leader: int
    ratio: Fraction
    degree: int


@dataclass(frozen=True)
class Constraints:
    """The constraints on a fit, by the parameters' positions.

    A `fixed` parameter keeps its starting value. `bounds` gives the least and the greatest value
    of a parameter that is not tied. Points are the rows of an array, with a column for each
    parameter.

    >>> constraints = Constraints(ties={2: Tie(0, Fraction(1, 2), 2)}, bounds={0: (0.0, 3.0)})
    >>> constraints.free(3), constraints.applied(np.array([[4.0, 1.0, 1.0]])).tolist()
    ([0, 1], [[3.0, 1.0, 4.5]])
    """

    fixed: frozenset[int] = frozenset()
    ties: Mapping[int, Tie] = field(default_factory=dict)
    bounds: Mapping[int, tuple[float, float]] = field(default_factory=dict)

    def free(self, count: int) -> list[int]:
        """Which of so many parameters a fit may move."""
        return [i for i in range(count) if i not in self.fixed and i not in self.ties]

    def applied(self, points: np.ndarray) -> np.ndarray:
        """A copy of the points, brought within the bounds and with the ties made to hold."""
        points = np.array(points, dtype=float)
        for i, (lower, upper) in self.bounds.items():
            points[:, i] = np.clip(points[:, i], lower, upper)
        for i, tie in self.ties.items():
            points[:, i] = float(tie.ratio) * points[:, tie.leader] ** tie.degree
        return points

    def free_jacobian(
        self, points: np.ndarray, residuals: np.ndarray, jacobian: np.ndarray
    ) -> np.ndarray:
        """The Jacobian in the free parameters, by the chain rule; zero where it is not finite.

        It is also zero for a parameter that the residuals press against its bound, which therefore
        takes no step.
        """
        jacobian = np.where(np.isfinite(jacobian), jacobian, 0.0)
        for i, tie in self.ties.items():
            rate = tie.degree * float(tie.ratio) * points[:, tie.leader] ** (tie.degree - 1)
            jacobian[:, tie.leader] += np.nan_to_num(jacobian[:, i] * rate[:, None])
        for i, (lower, upper) in self.bounds.items():
            downhill = (jacobian[:, i] * residuals).sum(axis=1)
            is_pressed = np.where(downhill < 0, points[:, i] <= lower, points[:, i] >= upper)
            jacobian[is_pressed, i] = 0.0
        return jacobian[:, self.free(points.shape[1])] if self.fixed or self.ties else jacobian


UNCONSTRAINED = Constraints()
