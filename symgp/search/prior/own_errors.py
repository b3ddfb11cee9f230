"""What the data tells of each unknown in a user's own formula."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection
from dataclasses import replace

import numpy as np
import scipy  # Its subpackages load on first use.

from symgp.algebra.printing import text
from symgp.fitting.parameters import Parametric
from symgp.inference.noise_models import Correlated, NoiseModel
from symgp.inference.profile import MISLEADING, Profile, Profiler
from symgp.inference.redundancy import redundancy_of, value_and_gradient
from symgp.inference.uncertainty import Constant, NoiseScale, Status, error_of_step
from symgp.search.prior.own_scatter import sandwich_root
from symgp.semantics.fitted import Fitted

# A profile takes the noise to be at least this share of the formula's parts, to stay clear of
# rounding and of the precision of its own descents.
_LEAST_NOISE = 1e-9
# A linearised error that is off by more than this factor gives way to the profile's width.
_ABSURD = 10
_OPEN = {(True, False): Status.BOUNDED_ABOVE, (False, True): Status.BOUNDED_BELOW}


class OwnErrors:
    """These are the errors of a model's parameters at its best point, where it is `fitted`.

    It was `fitted_by` one noise model, and its residuals show the `noise`. `effective` lists the
    free parameters that have a derivative, and `moving` as few as give the same curves. `root` has
    a row for each parameter, and times its transpose is their covariance while the rest are held.
    """

    def __init__(
        self,
        model: Parametric,
        point: np.ndarray,
        fitted: Fitted,
        fitted_by: NoiseModel,
        noise: NoiseModel,
        is_late: Callable[[], bool],
    ) -> None:
        self._model, self._point, self._fitted, self._is_late = model, point, fitted, is_late
        self._fitted_by, self.noise = fitted_by, noise
        self._jacobian = jacobian = model.jacobian(point)
        self.effective = [i for i in model.free if jacobian[i].any()]
        self._redundancy = redundancy_of(model, point, self.effective)
        self.moving = [i for i in model.free if i not in self._redundancy.spare]
        self._kept = kept = [i for i in self.moving if i in self.effective]
        self._inflation = NoiseScale.of(fitted, fitted_by, len(self.moving)).inflation
        self._freedom = NoiseScale.of(fitted, noise, len(self.moving)).degrees_of_freedom
        self.root = np.zeros((len(point), len(kept)))
        if kept and noise != fitted_by:
            self.root[kept] = sandwich_root(fitted, jacobian[kept], fitted_by, noise)
        elif kept:
            whitened = fitted_by.whitened(fitted, jacobian[kept]) * math.sqrt(fitted.data.repeats)
            self.root[kept] = _inverse_root(whitened) * self._inflation

    def constants(self, lost: Collection[int] = ()) -> tuple[tuple[Constant, ...], np.ndarray]:
        """Each parameter with its error and status, and their covariance.

        Those that are `lost` are known not to be determined.
        """
        model, covariance = self._model, self.root @ self.root.T
        constants = [self._linearised(position) for position in range(len(self._point))]
        for i in lost:
            constants[i] = replace(
                constants[i], standard_error=math.inf, status=Status.UNDETERMINED
            )
        is_linear = len(model.linear) == len(model.free) and not model.constraints.bounds
        if self._inflation < math.inf and not is_linear:
            self._add_profiles(constants, lost)
        for position, constant in enumerate(constants):
            if constant.standard_error != np.hypot.reduce(self.root[position], initial=0.0):
                covariance[position] = covariance[:, position] = 0.0
                covariance[position, position] = np.float64(constant.standard_error) ** 2
        return tuple(constants), covariance

    def combinations(self) -> tuple[Constant, ...]:
        """The determined combinations of the undetermined parameters, named by their formulas."""
        found = []
        for expr in self._redundancy.combinations:
            value, gradient = value_and_gradient(expr, self._model.parameters, self._point)
            error = float(np.hypot.reduce(gradient @ self.root, initial=0.0))
            error = error if self._inflation < math.inf else math.inf
            found.append(Constant(value, error, (), text(expr), self._freedom))
        return tuple(found)

    def _linearised(self, position: int) -> Constant:
        model, value = self._model, float(self._point[position])
        low, high = model.limits[:, position].tolist()
        error = float(np.hypot.reduce(self.root[position], initial=0.0))
        status = {low: Status.ON_LOWER_BOUND, high: Status.ON_UPPER_BOUND}.get(value, Status.FITTED)
        if position not in model.free:
            status, error = Status.FIXED, 0.0
        elif position in self._redundancy.undetermined:
            status, error = Status.UNDETERMINED, math.inf
        elif self._inflation == math.inf:
            error = math.inf
        elif position not in self.effective:
            step = error_of_step(value, self._fitted, self._fitted_by, self._inflation)
            error = math.inf if step is None else step
        name = model.parameters[position].name
        return Constant(value, error, (), name, self._freedom, status=status, within=(low, high))

    def _add_profiles(self, constants: list[Constant], lost: Collection[int]) -> None:
        """Give profiles to those of the constants whose linearised errors do not serve."""
        model, unit, floor = self._for_profiles()
        scaled = model.linearised(self._point[None])[1][0]
        root = np.zeros_like(self.root)
        root[self._kept] = _inverse_root(scaled[self._kept]) * math.sqrt(unit)
        if isinstance(self.noise, Correlated) and self._kept:  # It may widen them without limit.
            sizes = [np.hypot.reduce(each[self._kept], axis=1) for each in (self.root, root)]
            widening = max(float(np.nan_to_num(np.median(sizes[0] / sizes[1]), posinf=1.0)), 1.0)
            root, unit = root * widening, unit * widening**2
        covariance, errors = root @ root.T, np.hypot.reduce(root, axis=1, initial=0.0)
        threshold = float(scipy.special.stdtrit(self._freedom or 1, 0.975))
        profiler = Profiler(model, self._point, unit, threshold, self._is_late)
        smooth = [i for i in self._kept if constants[i].status is not Status.UNDETERMINED]
        doubted = [i for i in self.moving if i not in self._kept and i not in lost]
        doubted = [i for i in doubted if constants[i].standard_error == math.inf]
        if smooth:
            doubted += np.array(smooth)[~profiler.seem_linear(covariance, smooth)].tolist()
        for position in doubted:
            constant = constants[position]
            # Correlated or uneven noise widens an interval as it does the linearised error.
            stretch = constant.standard_error / errors[position] * floor
            stretch = stretch if 1 / _ABSURD < stretch < _ABSURD else 1.0
            error = errors[position] * stretch
            profile = profiler.profile(position, covariance[position], stretch)
            if not self._is_late():
                constants[position] = _with_profile(constant, profile, threshold, error)

    def _for_profiles(self) -> tuple[Parametric, float, float]:
        """A least-squares problem with its minimum at the fit, and its error for a chi2 of 1.

        Last comes the factor by which the noise was raised to stay clear of rounding.
        """
        fitted, data = self._fitted, self._fitted.data
        precisions = self._fitted_by.negative_log_likelihood(fitted)[1]
        precisions = precisions * math.sqrt(data.repeats) / self._inflation
        parts = np.abs(fitted.values) + np.abs(self._point) @ np.abs(self._jacobian) / 1e3
        floor = max(1.0, _LEAST_NOISE * math.sqrt(np.mean((parts * precisions) ** 2)))
        # Under another loss, the residuals are not at right angles to what the parameters can do.
        low, high = self._model.limits
        inside = [i for i in self._kept if low[i] < self._point[i] < high[i]]
        residuals = fitted.residuals * precisions
        if inside:
            columns = self._jacobian[inside] * (precisions / precisions.max())
            columns = (columns / np.maximum(np.abs(columns).max(axis=1)[:, None], 1e-300)).T
            residuals = residuals - columns @ np.linalg.lstsq(columns, residuals, 1e-8)[0]
        target = fitted.values + np.nan_to_num(residuals / precisions)
        squares = (precisions / precisions.max()) ** 2
        rows = replace(data, target=target, weights=squares / squares.mean())
        unit = (floor / (precisions.max() * rows.spread)) ** 2 / squares.sum()
        return self._model.on(rows).holding(self._redundancy.spare), unit, floor


def _with_profile(constant: Constant, profile: Profile, threshold: float, error: float) -> Constant:
    """The constant with what a profile shows, unless that only bears out the linearised `error`."""
    lower, upper, beyond = profile
    profiled = replace(constant, profile=(*lower.knots[::-1], *upper.knots))
    low, high = profiled.interval()
    if beyond:
        back = replace(constant, value=beyond[0][0], profile=tuple(sorted(beyond))).interval()
        gap = (high, back[0]) if lower.is_open else (back[1], low)
        lost = replace(constant, standard_error=math.inf, status=Status.UNDETERMINED)
        return replace(lost, gap=gap) if gap[0] < gap[1] else lost
    if lower.is_open or upper.is_open:
        # A side that only the user's bound closes is not closed by the data.
        ends = (
            lower.is_open or low == constant.within[0],
            upper.is_open or high == constant.within[1],
        )
        status = _OPEN.get(ends, Status.UNDETERMINED)
        return replace(profiled, standard_error=math.inf, status=status)
    ratios = np.array([constant.value - low, high - constant.value]) / (threshold * error)
    if (np.abs(np.log(ratios)) < math.log(MISLEADING)).all():
        return constant
    if ratios.mean() < 1 / _ABSURD or constant.standard_error == math.inf:
        return replace(profiled, standard_error=(high - low) / 2 / threshold)
    return profiled


def _inverse_root(columns: np.ndarray) -> np.ndarray:
    """A square root of the inverse of the Gram matrix of a Jacobian, without squaring it."""
    if not len(columns):
        return np.zeros((0, 0))
    norms = np.maximum(np.abs(columns).max(axis=1, keepdims=True), 1e-300)
    padded = np.pad(np.nan_to_num(columns / norms), ((0, 0), (0, len(columns))))
    _, sizes, directions = np.linalg.svd(padded.T, full_matrices=False)
    return np.asarray(directions.T / np.maximum(sizes, np.finfo(float).eps) / norms)
