"""Telling rounding from noise, since that decides how many digits of a constant are known.

Residuals may come from arithmetic in doubles, from the digits to which the data was recorded, or
from noise. The first two say how large an error to expect on each row. The finest explanation that
the residuals agree with is the one that the floats are fitted under.
"""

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
from symgp.semantics.tolerance import NEARLY_EXACT_ERROR, ROUNDING_ERROR
from symgp.semantics.values import Values

_EPSILON = 2.0**-53
# Rounding to a step leaves an error that is uniform, with this deviation in steps.
_UNIFORM_DEVIATION = 1 / math.sqrt(12)
# No rounding explains a relative loss as large as this.
_NOISY = 0.1
# A constant's own rounding is the same on every row, so more rows do not average it away.
_INDEPENDENT_DOUBLES = 4
# The largest misfit that each explanation allows. Data may come from a form of the formula that
# loses more digits than ours does.
_DOUBLES_MISFIT, _RECORDED_MISFIT = 1e6, 2.5
# The least misfit that is believed under each. The errors of arithmetic are a worst case, and some
# of the inputs may be exact, so those residuals may be well below what is expected.
_DOUBLES_FLOOR, _TARGET_FLOOR, _INPUTS_FLOOR = 0.25, 0.7, 0.2
# Values that underflow have lost their digits, so no error is taken to be smaller than these.
_LEAST_RELATIVE_ERROR, _LEAST_ERROR = 1e-200, 1e-305


def weighted_sample(data: Dataset, independent: float) -> Sample:
    """The rows with the user's weights, so that the misfit is the relative loss."""
    scale = np.sqrt(data.weights) / data.spread
    floor = float(np.mean((_EPSILON * data.target * scale) ** 2)) or _EPSILON**2
    return Sample(data, scale, floor, independent, is_clean=False)


def best_estimate(node: Interned, data: Dataset, builder: Builder) -> FloatEstimates:
    """Fit the floats under the finest model of the errors that the residuals agree with."""
    given = weighted_sample(data, data.observations).estimate(node)
    # Equal weights would spoil constants that only the smallest rows determine.
    fitted = given if given.misfit < ROUNDING_ERROR else given.fitted()
    if not fitted.misfit < _NOISY:
        return fitted
    for sample, max_misfit in _clean_samples(fitted, builder):
        trial = fitted.on(sample).fitted()
        if trial.misfit <= max_misfit:
            return trial
    return fitted.fitted()


def _clean_samples(estimate: FloatEstimates, builder: Builder) -> Iterator[tuple[Sample, float]]:
    """The explanations by rounding, the finest first, each with the largest misfit that it allows.

    They are arithmetic alone, then also the recorded target, then also the recorded inputs.
    """
    data = estimate.sample.data
    is_nearly_exact = estimate.misfit <= NEARLY_EXACT_ERROR
    # Reading the recorded digits is slow, so it waits until arithmetic cannot be the explanation.
    precision = None if is_nearly_exact else Precision.of(data)
    if precision is not None and not precision.is_rounded:
        return
    node, cache = estimate.built(builder), Values(data.symbols, data.columns)
    formula = Fitted(node, data, cache, cache.vector(node))
    arithmetic = _EPSILON * (np.abs(data.target) + formula.sensitivity)
    if is_nearly_exact and len(data) > len(estimate.values):
        yield _sample(data, arithmetic, _DOUBLES_FLOOR, _INDEPENDENT_DOUBLES), _DOUBLES_MISFIT
    for error, floor in _recording_errors(formula, precision or Precision.of(data)):
        sample = _sample(data, np.hypot(error, arithmetic), floor, len(data))
        expected = np.mean((estimate.sample.scale / sample.scale) ** 2)
        # A refit is worth trying if the residuals are at most twice as large as is allowed.
        if estimate.misfit <= 4 * _RECORDED_MISFIT * expected:
            yield sample, _RECORDED_MISFIT


def _recording_errors(formula: Fitted, precision: Precision) -> Iterator[tuple[np.ndarray, float]]:
    """Each row's error from the target's digits, then from the inputs' too, each with its floor."""
    target = precision.target_step(formula.data) * _UNIFORM_DEVIATION
    if target.any():
        yield target, _TARGET_FLOOR
    steps, inputs = precision.column_steps(formula.data), np.zeros(len(formula.data))
    for axis, derivative in formula.gradient.items():
        inputs = np.hypot(inputs, derivative * steps[axis] * _UNIFORM_DEVIATION)
    if inputs.any():
        yield np.hypot(target, inputs), _INPUTS_FLOOR


def _sample(data: Dataset, error: np.ndarray, floor: float, independent: float) -> Sample:
    """A clean sample with about these expected errors, none of which may be zero."""
    # Where the target is zero, an equal form of the formula may give a tiny number instead.
    error = np.where(data.target == 0, np.maximum(error, np.median(error)), error)
    error = np.where(error > 0, error, _EPSILON * data.spread)
    error = np.maximum(error, max(_LEAST_RELATIVE_ERROR * data.spread, _LEAST_ERROR))
    return Sample(data, 1 / error, floor, independent, is_clean=True)
