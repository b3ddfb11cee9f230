"""The standard errors and covariance of a formula's floats."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from enum import StrEnum
from fractions import Fraction
from itertools import pairwise
from numbers import Real
from typing import NamedTuple

import numpy as np
import scipy  # Its subpackages load on first use.
import sympy

from symgp.algebra.interning import InternTable
from symgp.algebra.printing import about_origin
from symgp.inference.noise_models import NoiseModel, StatedErrors
from symgp.semantics.dataset import Dataset
from symgp.semantics.fitted import Fitted, relative_covariance
from symgp.semantics.impact import backpropagate

# Correlated rows may count for fewer than the constants, yet they still show the noise's size.
_LEAST_FREEDOM = 3
# Between knots of a profile that differ by more than this factor, it is linear in the logarithm.
_WIDE_STEP = 3


class Status(StrEnum):
    """A status says what the data tells of a parameter. The last three have no standard error."""

    FITTED = "fitted"
    FIXED = "fixed"
    ON_LOWER_BOUND = "on its lower bound"
    ON_UPPER_BOUND = "on its upper bound"
    BOUNDED_BELOW = "only bounded below"
    BOUNDED_ABOVE = "only bounded above"
    UNDETERMINED = "not determined"


@dataclass(frozen=True)
class Constant:
    """A float of the chosen formula, its standard error, and the paths to where it stands.

    A parameter of the user's own formula has a `name` instead of paths. `degrees_of_freedom` is
    how many spare rows the noise's size was taken from, and is infinite if that size was stated.
    `unit` is "1" for a pure number, and None where it does not follow from the columns' units.

    Such a parameter may have a `status`, and be kept `within` bounds. Where its linearised error
    misleads, `profile` has rising values, each with its deviation by the profile likelihood.
    One that is not determined may still have a `gap`, which the data rules out at the 95% level.
    """

    value: float
    standard_error: float
    paths: tuple[tuple[int, ...], ...]
    name: str = ""
    degrees_of_freedom: float = math.inf
    unit: str | None = None
    status: Status = Status.FITTED
    within: tuple[float, float] = (-math.inf, math.inf)
    profile: tuple[tuple[float, float], ...] = field(default=(), repr=False)
    gap: tuple[float, float] | None = None

    def interval(self, level: float = 0.95) -> tuple[float, float]:
        """The confidence interval of this level, from Student's t. An open end is infinite.

        >>> [round(end, 2) for end in Constant(10.0, 1.0, (), "a", 3).interval()]
        [6.82, 13.18]
        """
        reach = float(scipy.special.stdtrit(self.degrees_of_freedom or 1, 1 - tail_of(level)))
        low, high = self._end(-reach), self._end(reach)
        return max(low, self.within[0]), min(high, self.within[1])

    def _end(self, deviation: float) -> float:
        """The value that lies so many standard errors from the estimate."""
        if not self.profile:
            return self.value + deviation * self.standard_error
        outwards = self.profile if deviation > 0 else self.profile[::-1]
        knots = [(self.value, 0.0), *(k for k in outwards if (k[0] - self.value) * deviation > 0)]
        for (near, before), (far, after) in pairwise(knots):
            if abs(after) >= abs(deviation):
                share = (deviation - before) / (after - before)
                if near and not 1 / _WIDE_STEP < far / near < _WIDE_STEP and far / near > 0:
                    return float(near * (far / near) ** share)
                return near + (far - near) * share
        # Beyond the last knot, the profile is level or goes on as it has on average.
        far, after = knots[-1]
        if not after or not far or far in self.within:
            return far if len(knots) > 1 else math.copysign(math.inf, deviation)
        return self.value + (far - self.value) * deviation / after


def tail_of(level: float) -> float:
    """The probability beyond each end of a central interval of this level."""
    if not isinstance(level, Real) or not 0 < level < 1:
        raise ValueError(f"level must be between 0 and 1, such as 0.95, not {level!r}")
    return (1 - float(level)) / 2


class NoiseScale(NamedTuple):
    """A noise scale says how far to trust the likeliest size of the noise about a fitted formula.

    Fitted constants take up some of the noise, so it is really `inflation` times that size.
    """

    inflation: float
    degrees_of_freedom: float

    @classmethod
    def of(cls, fitted: Fitted, noise: NoiseModel, constants: int) -> NoiseScale:
        """Stated uncertainties and those of counts are believed, unless residuals are larger."""
        kept, estimate = noise.kept(fitted), noise.estimate(fitted)
        if estimate.per_count == 1:
            return cls(1.0, math.inf)
        spare = max(kept.data.observations - constants, 0)
        freedom = min(spare, max(estimate.effective_rows - constants, _LEAST_FREEDOM))
        inflation = math.sqrt(1 + constants / freedom) if spare else math.inf
        if isinstance(plain := noise.plain, StatedErrors):
            stated = plain.standardised(kept)[1] * np.sqrt(kept.data.weights)
            ratio = float(np.median(plain.negative_log_likelihood(kept)[1] / stated))
            if ratio >= inflation or not spare:
                return cls(ratio, math.inf)
        return cls(inflation, freedom)


def fitted_in_unit(expr: sympy.Expr, data: Dataset, unit: float) -> Fitted:
    """A formula over a unit, on rows where it is defined and whose target is in that unit."""
    scaled = expr if unit == 1 else sympy.Mul(sympy.Float(1 / unit), expr, evaluate=False)
    fitted = Fitted.of(InternTable().intern(scaled), data)
    assert fitted is not None
    return fitted


def fitted_constants(
    expr: sympy.Expr, data: Dataset, noise: NoiseModel, unit: float = 1.0
) -> tuple[tuple[Constant, ...], np.ndarray]:
    """A formula's floats with their standard errors, and their covariance.

    These come from the linearised fit, with the noise's size taken from the residuals.
    Stated uncertainties are believed, unless the residuals are larger. A value that stands in
    several places, with either sign, is one constant. A column's fractional exponent may have been
    rounded, and they allow for that. The target of `data` is in this `unit`.
    """
    own = fitted_in_unit(expr, data, 1.0)
    fitted = own if unit == 1 else fitted_in_unit(expr, data, unit)
    paths, values, _ = own.floats
    effects = _about_origins(own)
    groups: dict[float, list[int]] = {}
    for index, value in enumerate(np.abs(values).tolist()):
        groups.setdefault(value, []).append(index)
    if not groups:
        return (), np.zeros((0, 0))
    merged = np.array([effects[group].sum(axis=0) for group in groups.values()]) / unit
    leaders = values[[group[0] for group in groups.values()]]
    errors, covariance = standard_errors(leaders, merged, fitted, noise)
    if 0 < len(exponents := _rounded_exponents(own) / unit) < len(data) - len(groups):
        errors, covariance = _allowing_for(exponents, leaders, merged, fitted, noise)
    freedom = NoiseScale.of(fitted, noise, len(groups)).degrees_of_freedom
    constants = tuple(
        Constant(float(value), float(error), tuple(paths[index] for index in group), "", freedom)
        for value, error, group in zip(leaders, errors, groups.values(), strict=True)
    )
    return constants, covariance


def _about_origins(fitted: Fitted) -> np.ndarray:
    """The floats' effects, where the rate in `exp(k*(x - origin))` leaves the origin in place."""
    paths, _, effects = fitted.floats
    effects = effects.copy()
    for path, site, impact in fitted.impacts:
        if site.head is sympy.exp and about_origin(site.args[0].expr) is not site.args[0].expr:
            change = impact * fitted.cache.of(site) * fitted.cache.of(site.args[0])
            effects[paths.index((*path, 0, 1, 0))] = change
    return effects


def _rounded_exponents(fitted: Fitted) -> np.ndarray:
    """The formula's derivative in each fractional exponent of a column: 3/2 may be 1.529."""
    derivatives = [
        impact * fitted.cache.of(part) * np.log(np.abs(fitted.cache.of(part.args[0])))
        for _, part, impact in fitted.impacts
        if part.head is sympy.Pow
        and part.args[0].expr.is_Symbol
        and isinstance(part.args[1].value, Fraction)
        and np.ptp(fitted.cache.of(part.args[0]))
    ]
    return np.nan_to_num(derivatives, posinf=0.0, neginf=0.0)


def _allowing_for(
    others: np.ndarray, values: np.ndarray, effects: np.ndarray, fitted: Fitted, noise: NoiseModel
) -> tuple[np.ndarray, np.ndarray]:
    """The errors and covariance of floats that were fitted with other constants held fixed.

    They are those of a fit that frees the others, with the distance to that fit added.
    """
    count, effects = len(values), np.vstack([effects, others])
    errors, covariance = standard_errors(
        np.r_[values, np.ones(len(others))], effects, fitted, noise
    )
    whitened = np.nan_to_num(noise.whitened(fitted, np.vstack([effects, fitted.residuals])))
    moves = values * np.linalg.lstsq(whitened[:-1].T, whitened[-1])[0][:count]
    return np.hypot(errors[:count], moves), covariance[:count, :count] + np.outer(moves, moves)


def standard_errors(
    values: np.ndarray, effects: np.ndarray, fitted: Fitted, noise: NoiseModel
) -> tuple[np.ndarray, np.ndarray]:
    """Standard errors and covariance, given a row of each constant times its derivative."""
    inflation = NoiseScale.of(fitted, noise, len(values)).inflation
    whitened = noise.whitened(fitted, effects) * (math.sqrt(fitted.data.repeats) / inflation)
    relative = relative_covariance(whitened)
    if inflation == math.inf:
        relative[:] = math.inf
    for place in np.flatnonzero(~effects.any(axis=1) & (inflation < math.inf)).tolist():
        if (error := error_of_step(values[place], fitted, noise, inflation)) is not None:
            relative[place] = relative[:, place] = 0.0
            relative[place, place] = (error / values[place]) ** 2
    return np.abs(values) * np.sqrt(np.diagonal(relative)), relative * np.outer(values, values)


@np.errstate(all="ignore")
def error_of_step(
    value: float, fitted: Fitted, noise: NoiseModel, inflation: float
) -> float | None:
    """The root mean square error of a float that places a step; None if it places none.

    No derivative shows it. The step lies in a gap between rows, and each gap counts by its width
    and by the likelihood of the rows that the step would have to pass to get there.
    """
    for _, step, impact in fitted.impacts:
        if step.head not in (sympy.sign, sympy.Heaviside):
            continue
        sites = backpropagate(step.args[0], fitted.cache)
        slope = sum(
            change * site.value / value
            for _, site, change in sites
            if isinstance(site.value, float) and abs(site.value) == abs(value)
        )
        # The change of the float that would bring the step to each row.
        shifts = -fitted.cache.vector(step.args[0]) / slope
        precisions = noise.negative_log_likelihood(fitted)[1] / inflation
        height = 2 if step.head is sympy.sign else 1
        jumps = -height * impact * np.sign(fitted.cache.vector(step.args[0])) * precisions
        nats = fitted.data.repeats * jumps * (jumps / 2 - fitted.residuals * precisions)
        order = np.flatnonzero(np.isfinite(shifts + nats) & (precisions > 0))
        order = order[np.argsort(shifts[order])]
        shifts, nats = shifts[order], nats[order]
        if not len(order) or not shifts[0] < 0 < shifts[-1]:
            continue
        low, high = shifts[:-1], shifts[1:]
        passed = np.where(high > low, np.cumsum(nats * np.sign(shifts))[:-1], math.inf)
        weights = (high - low) * np.exp(passed.min() - passed)
        return math.sqrt(weights @ (low**2 + low * high + high**2) / 3 / weights.sum())
    return None
