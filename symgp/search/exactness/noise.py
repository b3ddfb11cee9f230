"""Telling rounding from noise, since that decides how many digits of a constant are known."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from symgp.algebra.canonical import Builder
from symgp.algebra.interning import Interned
from symgp.inputs.precision import Precision
from symgp.search.exactness.float_estimates import FloatEstimates, Sample
from symgp.semantics.dataset import Dataset
from symgp.semantics.fitted import Fitted
from symgp.semantics.values import Values

_EPSILON = 2.0**-53
# A constant's own rounding is the same on every row, so more rows do not average it away.
_INDEPENDENT_DOUBLES = 4
# Data may come from a form of the formula that loses more digits than ours does.
_DOUBLES_MISFIT = 1e6
_RECORDED_MISFIT = 2.5


def weighted_sample(data: Dataset, independent: float) -> Sample:
    """Rows with the user's weights, whose misfit is the relative loss."""
    scale = np.sqrt(data.weights) / data.spread
    floor = float(np.mean((_EPSILON * data.target * scale) ** 2)) or _EPSILON**2
    return Sample(data, scale, floor, independent, is_clean=False)


def best_estimate(node: Interned, data: Dataset, builder: Builder) -> FloatEstimates:
    """The floats fitted under the finest model of the errors that the residuals agree with."""
    given = weighted_sample(data, data.observations).estimate(node)
    # Equal weights would spoil constants that only the smallest rows determine.
    fitted = given if given.misfit < 1e-26 else given.fitted()
    if not fitted.misfit < 0.1:
        return fitted
    for sample, most in _clean_samples(fitted, builder):
        trial = fitted.on(sample).fitted()
        if trial.misfit <= most:
            return trial
    return fitted.fitted()


def _clean_samples(estimate: FloatEstimates, builder: Builder) -> Iterator[tuple[Sample, float]]:
    """Errors of arithmetic, then also of the recorded target, then also of the recorded inputs."""
    data = estimate.sample.data
    spare = len(data) - len(estimate.values)
    precision = None if estimate.misfit < 1e-26 and spare > 0 else Precision.of(data)
    if estimate.misfit > 1e-18 and precision and not precision.is_rounded:
        return
    arithmetic, gradient = _sensitivity(estimate.built(builder), data)
    if estimate.misfit <= 1e-18 and spare > 0:
        yield _sample(data, arithmetic, 0.25, _INDEPENDENT_DOUBLES), _DOUBLES_MISFIT
    precision = precision or Precision.of(data)
    target = precision.target_step(data) / math.sqrt(12)
    inputs = np.hypot.reduce(gradient * precision.column_steps(data), initial=0.0) / math.sqrt(12)
    models = [(target, 0.7)] if target.any() else []
    # Some of the inputs may be exact, so the residuals may be smaller than expected.
    models += [(np.hypot(target, inputs), 0.2)] if inputs.any() else []
    for error, floor in models:
        sample = _sample(data, np.hypot(error, arithmetic), floor, len(data))
        allowed = np.mean((estimate.sample.scale / sample.scale) ** 2)
        if estimate.misfit <= 4 * _RECORDED_MISFIT * allowed:
            yield sample, _RECORDED_MISFIT


def _sample(data: Dataset, error: np.ndarray, floor: float, independent: float) -> Sample:
    # Where the target is zero, an equal form of the formula may give a tiny number instead.
    error = np.where(data.target == 0, np.maximum(error, np.median(error)), error)
    error = np.where(error > 0, error, _EPSILON * data.spread)
    # Values that underflow have lost their digits.
    error = np.maximum(error, max(1e-200 * data.spread, 1e-305))
    return Sample(data, 1 / error, floor, independent, is_clean=True)


def _sensitivity(node: Interned, data: Dataset) -> tuple[np.ndarray, np.ndarray]:
    """On each row, the error from rounding every step, and the slope in each input."""
    cache = Values(data.symbols, data.columns)
    fitted, gradient = Fitted(node, data, cache, cache.vector(node)), np.zeros(data.columns.shape)
    for axis, slope in fitted.gradient.items():
        gradient[axis] = slope
    return _EPSILON * (np.abs(data.target) + fitted.sensitivity), gradient
