"""Sparse least squares: choosing a few terms, out of many, whose weighted sum fits a target.

A term is given by its values, and a table holds one term in each row. Let r be the residual of the
terms chosen so far, and u the remainder of a candidate: its part outside their span. Adding the
candidate lowers the squared error by (u.r)**2 / (u.u), which `TermScores` computes for a whole
table at once. Removing a chosen term raises the squared error by its squared coefficient over that
coefficient's variance, which `Posterior` knows. `StepwiseFit` takes both kinds of step, and its
caller says what the terms cost and when to stop. `pursue` and `prune` are the usual way to call it.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from symgp.semantics.tolerance import EXACT_ERROR

# The length of an exact fit's residual, relative to the target's.
EXACT_RESIDUAL = math.sqrt(EXACT_ERROR)
# A term is a sum of others, but for rounding, if they leave less than this share of its length.
DEPENDENT = EXACT_RESIDUAL / 10

# Squared remainders come from subtraction, so one under a millionth of its term has few digits.
_LEAST_SCORED_REMAINDER = 1e-6
_LEAST_PURSUED_REMAINDER = 1e-8
# A term must raise the log-likelihood by this much to pay for its coefficient.
_NATS_PER_TERM = 8
# The squares of lengths outside this range come near the limits of doubles.
_SHORTEST, _LONGEST = 1e-150, 1e150
# LAPACK's blocked algorithms want this much workspace for each column.
_WORKSPACE = 64


class TermScores:
    """The scores of a table of candidate terms, against the terms that a fit already has.

    `directions` are orthonormal rows that span the fit's terms. `overlaps` holds each candidate's
    product with the `residual`, and `remainders` its squared length outside that span.

    Under row weights w, multiply the residual and the directions by w, and weight the
    `squared_lengths` too. If w is the Fisher information, the weighted residual is the gradient of
    the log-likelihood, and a gain is the statistic of Rao's score test.

    >>> table = np.array([[1.0, 1.0, 0.0], [2.0, 0.0, 0.0], [0.0, 0.0, 1.0]])
    >>> residual, directions = np.array([0.0, 3.0, 1.0]), np.array([[1.0, 0.0, 0.0]])
    >>> TermScores(table, (table**2).sum(axis=1), residual, directions).gains().tolist()
    [9.0, 0.0, 1.0]
    """

    def __init__(
        self,
        table: np.ndarray,
        squared_lengths: np.ndarray | float,
        residual: np.ndarray,
        directions: np.ndarray,
        tolerance: float = _LEAST_SCORED_REMAINDER,
    ) -> None:
        """A candidate whose remainder is under `tolerance` of its length counts as dependent."""
        self._table = table
        self._least_remainders = tolerance**2 * squared_lengths + _SHORTEST**2
        # The products are taken in the table's own precision, to spare a large table a copy.
        probes = np.vstack([residual, directions]).astype(table.dtype, copy=False)
        products = (table @ probes.T).astype(float, copy=False)
        self.overlaps, shadows = products[:, 0].copy(), products[:, 1:]
        self.remainders = squared_lengths - np.einsum("ij,ij->i", shadows, shadows)

    @property
    def is_independent(self) -> np.ndarray:
        return self.remainders > self._least_remainders

    def curvatures(self, ridge: float = 0.0) -> np.ndarray:
        """Each new coefficient's precision, if its prior has the precision `ridge`."""
        curvatures = np.maximum(self.remainders, self._least_remainders)
        return curvatures + ridge if ridge else curvatures

    def gains(self, ridge: float = 0.0) -> np.ndarray:
        """How much each candidate would lower the squared error; zero for a dependent one."""
        gains = self.overlaps**2
        gains /= self.curvatures(ridge)
        gains[self.remainders <= self._least_remainders] = 0.0
        return gains

    def update(self, direction: np.ndarray, share: float) -> None:
        """Follow a fit that gained a direction, and so took `share` times it off its residual."""
        shadows = self._table @ direction
        self.overlaps -= share * shadows
        self.remainders -= np.square(shadows, out=shadows)


@dataclass
class Posterior:
    """The distribution of a linear fit's coefficients, which is that of `mean + spread @ z`.

    The entries of z are independent, and each has the deviation of the noise.
    """

    mean: np.ndarray
    spread: np.ndarray

    def deviations(self) -> np.ndarray:
        """Each coefficient's standard deviation, in units of the noise's."""
        return np.sqrt(np.einsum("ij,ij->i", self.spread, self.spread))

    def fix(self, index: int, value: float) -> float:
        """Hold one coefficient at a value and refit the rest; return the added squared error."""
        row = self.spread[index]
        variance = float(row @ row)
        if variance == 0:
            return 0.0
        shift, response = value - self.mean[index], self.spread @ row / variance
        self.mean += shift * response
        self.spread -= response[:, None] * row
        self.mean[index], self.spread[index] = value, 0.0
        return float(shift * shift / variance)


class Removal(NamedTuple):
    """A step of backward elimination: the term that goes, and the squared error around that."""

    term: int
    error_before: float
    error_after: float


# Reads as many steps of backward elimination as it needs, and returns the terms that are to go.
StoppingRule = Callable[[Iterator[Removal]], list[int]]


class StepwiseFit:
    """A least-squares fit of one target, which terms can enter and leave.

    It keeps a QR factorisation of its terms, up to `capacity` of them, and numbers them in the
    order in which they entered. The caller keeps track of what each term stands for.

    >>> x = np.linspace(0, 1, 20)
    >>> fit = StepwiseFit(2 - 3 * x**2, capacity=4)
    >>> fit.add_all(np.array([x**0, x, 5 * x, x**2]))
    [0, 1, 3]
    >>> fit.prune(partial(while_insignificant, allowance=0.1))
    [0, 2]
    >>> fit.posterior().mean.round(9).tolist()
    [2.0, -3.0]
    """

    def __init__(self, target: np.ndarray, capacity: int) -> None:
        self.target = self.residual = target
        self._count = 0
        # The terms' values are `triangle.T @ directions`.
        self._values = np.empty((capacity, len(target)))
        self._directions = np.empty((capacity, len(target)))
        self._triangle = np.zeros((capacity, capacity))

    def __len__(self) -> int:
        return self._count

    @property
    def values(self) -> np.ndarray:
        return self._values[: self._count]

    @property
    def directions(self) -> np.ndarray:
        """Orthonormal rows, of which the first k span the first k terms."""
        return self._directions[: self._count]

    @property
    def squared_error(self) -> float:
        return float(self.residual @ self.residual)

    def remainders(self, values: np.ndarray) -> np.ndarray:
        """The part of a term, or of each in a table, that is outside the span of the fit's."""
        directions = self.directions
        return values - (values @ directions.T) @ directions

    def scores(self, table: np.ndarray, tolerance: float = _LEAST_SCORED_REMAINDER) -> TermScores:
        squared_lengths = np.einsum("ij,ij->i", table, table)
        return TermScores(table, squared_lengths, self.residual, self.directions, tolerance)

    def add(self, values: np.ndarray, shortest: float) -> float | None:
        """Take in one term, and return how much of the residual lay along the new direction.

        The term is refused, with None, if its remainder is not longer than `shortest`.
        """
        place, directions = self._count, self.directions
        coordinates = directions @ values
        remainder = values - coordinates @ directions
        remainder -= (directions @ remainder) @ directions  # One pass leaves rounding in the span.
        length = math.sqrt(remainder @ remainder)
        if not length > shortest:
            return None
        direction = remainder / length
        self._values[place], self._directions[place] = values, direction
        self._triangle[:place, place], self._triangle[place, place] = coordinates, length
        self._count += 1
        share = float(direction @ self.residual)
        self.residual = self.residual - share * direction
        return share

    def add_all(
        self, table: np.ndarray, tolerance: float = DEPENDENT, condition: float = math.inf
    ) -> list[int]:
        """Take in a table's terms together, which is faster, and return those that entered.

        A term is refused if those before it leave less than `tolerance` of its length. Terms that
        each pass can still be nearly dependent as a whole, so one is also refused if it would
        raise the fit's condition number to about `condition`.
        """
        lengths = np.sqrt(np.einsum("ij,ij->i", table, table))
        coordinates, remainders = self.directions @ table.T, table
        if self._count:
            remainders = table - coordinates.T @ self.directions
            # Where most of a term cancelled, what is left of it holds rounding in the span.
            if np.any(np.linalg.norm(remainders, axis=1) < 0.01 * lengths):
                remainders = self.remainders(remainders)
        # There cannot be more independent terms than values in each.
        taken = np.arange(min(len(table), len(self.target) - self._count))
        while len(taken):
            directions, corner = _factorised(remainders[taken])
            passes = np.abs(np.diagonal(corner)) > tolerance * lengths[taken]
            if passes.all() and condition < math.inf:
                growth = self._largest_of_inverse(coordinates[:, taken], corner)
                passes = growth * lengths[taken] < condition
            if passes.all():
                self._append(table[taken], directions, coordinates[:, taken], corner)
                break
            taken = taken[passes]
        return taken.tolist()

    def _largest_of_inverse(self, coordinates: np.ndarray, corner: np.ndarray) -> np.ndarray:
        """The largest entry of each column that new terms would add to the triangle's inverse."""
        inverse = lapack.dtrtri(corner)[0]
        return np.abs(np.vstack([self._solved(coordinates @ inverse), inverse])).max(axis=0)

    def _append(
        self, table: np.ndarray, directions: np.ndarray, coordinates: np.ndarray, corner: np.ndarray
    ) -> None:
        old, new = slice(self._count), slice(self._count, self._count + len(table))
        self._values[new], self._directions[new] = table, directions
        self._triangle[old, new], self._triangle[new, new] = coordinates, corner
        self._count += len(table)
        self.residual = self.remainders(self.remainders(self.residual))

    def _solved(self, right_side: np.ndarray) -> np.ndarray:
        if not self._count:
            return right_side
        return lapack.dtrtrs(self._triangle[: self._count, : self._count], right_side)[0]

    def coefficients(self) -> np.ndarray:
        coefficients = self._solved(self.directions @ self.target)
        # A step of refinement recovers the digits that orthogonalising by blocks loses.
        residual = self.target - coefficients @ self.values
        return coefficients + self._solved(self.directions @ residual)

    def posterior(self) -> Posterior:
        """The coefficients with their errors, in which z is the noise along each direction."""
        triangle = self._triangle[: self._count, : self._count]
        inverse = lapack.dtrtri(triangle)[0] if self._count else triangle
        return Posterior(self.coefficients(), np.ascontiguousarray(inverse))

    def leverages(self) -> np.ndarray:
        """For each value of the target, the share of a change in it that its fit would follow."""
        return np.einsum("ij,ij->j", self.directions, self.directions)

    def prune(self, rule: StoppingRule, prices: np.ndarray | None = None) -> list[int]:
        """Remove terms by backward elimination, as far as the rule says; return those that stay.

        The next to go is the one that lowers the squared error least for its price. A term whose
        price is zero never goes.
        """
        removed = set(rule(self._eliminations(np.ones(self._count) if prices is None else prices)))
        kept = [term for term in range(self._count) if term not in removed]
        if removed:
            rotation, triangle = _factorised(self._triangle[: self._count, kept].T)
            values, directions = self._values[kept], rotation @ self.directions
            self._count, self.residual = 0, self.target
            self._append(values, directions, np.empty((0, len(kept))), triangle)
        return kept

    def _eliminations(self, prices: np.ndarray) -> Iterator[Removal]:
        posterior, error = self.posterior(), self.squared_error
        remaining = np.flatnonzero(prices).tolist()
        while remaining:
            losses = (posterior.mean / (posterior.deviations() + _SHORTEST))[remaining] ** 2
            weakest = remaining.pop(int((losses / prices[remaining]).argmin()))
            loss = posterior.fix(weakest, 0.0)
            yield Removal(weakest, error, error + loss)
            error += loss


def _factorised(table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Orthonormal rows Q and an upper triangle R, such that the table is `R.T @ Q`.

    LAPACK is called directly, since on a few terms SciPy's wrapper takes longer than the work.
    """
    if not len(table):
        return table, np.empty((0, 0))
    workspace = _WORKSPACE * len(table)
    packed, reflectors = lapack.dgeqrf(table.T, workspace)[:2]
    triangle = np.triu(packed[: len(table)])
    return lapack.dorgqr(packed, reflectors, workspace, overwrite_a=True)[0].T, triangle


def while_insignificant(removals: Iterator[Removal], allowance: float) -> list[int]:
    """The stopping rule that lets terms go while each adds less than a share of the error.

    A rise that is within an exact fit of a target of length 1 is allowed too.
    """
    removed = []
    for term, before, after in removals:
        if not after - before < allowance * before + EXACT_ERROR:
            break
        removed.append(term)
    return removed


class Combination(NamedTuple):
    """A weighted sum of a table's rows, with its residual's length relative to the target's."""

    indices: list[int]
    coefficients: np.ndarray
    residual: float


def unit_rows(table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows scaled in place to length 1, or to zero if they cannot be, and their lengths."""
    with np.errstate(all="ignore"):
        norms = np.sqrt(np.einsum("ij,ij->i", table, table))
        table *= 1 / norms[:, None]
    table[~((norms > _SHORTEST) & (norms < _LONGEST))] = 0.0
    return table, norms


def pursue(
    table: np.ndarray, target: np.ndarray, discounts: np.ndarray, fixed: Sequence[int], most: int
) -> Combination:
    """Forward selection among rows of length 1, which begins with the `fixed` ones, then pruning.

    It takes `most` more rows unless the fit is exact sooner, since a wrong early choice is pruned
    once the right ones are in. Each row's gain is multiplied by its discount, so that of equally
    good rows the simplest wins.
    """
    size = math.sqrt(target @ target)
    steps = min(len(fixed) + most, len(target) - 1)
    fit = StepwiseFit(target / size, steps)
    scores = TermScores(table, 1.0, fit.residual, fit.directions)
    chosen = []
    for step in range(steps):
        index = fixed[step] if step < len(fixed) else int((discounts * scores.gains()).argmax())
        share = fit.add(table[index], _LEAST_PURSUED_REMAINDER)
        if share is None:
            continue
        chosen.append(index)
        if fit.squared_error < EXACT_ERROR:
            break
        scores.update(fit.directions[-1], share)
    return _pruned(fit, chosen, size)


def prune(table: np.ndarray, target: np.ndarray, chosen: Sequence[int]) -> Combination:
    """The fit on those of the chosen rows that are worth a coefficient."""
    size = math.sqrt(target @ target)
    chosen = list(chosen[: len(target) - 1])
    fit = StepwiseFit(target / size, len(chosen))
    return _pruned(fit, [chosen[i] for i in fit.add_all(table[chosen])], size)


def _pruned(fit: StepwiseFit, indices: list[int], size: float) -> Combination:
    """Prune a fit, on the rows `indices`, of a target that was divided by its length, `size`."""
    allowance = math.expm1(2 * _NATS_PER_TERM / len(fit.target))
    kept = fit.prune(partial(while_insignificant, allowance=allowance))
    residual = math.sqrt(fit.squared_error) if kept else 1.0
    return Combination([indices[i] for i in kept], size * fit.coefficients(), residual)
