"""The description length by which formulas are compared, in nats: shorter is better.

It is what it takes to write down a formula's form, the digits of its fitted constants, and its
residuals. The first two parts are here, and the last is a noise model's negative log-likelihood.
"""

from __future__ import annotations

import math

import numpy as np

from symgp.algebra.interning import Interned
from symgp.algebra.skeleton import Skeletons
from symgp.semantics.fitted import relative_covariance
from symgp.semantics.tolerance import ROUNDING_ERROR

# For one unit of a skeleton's complexity: about the choice of one symbol among six.
NATS_PER_SYMBOL = 1.8
# The same together with its share of the constants' digits, where those have not been measured.
_NATS_PER_SYMBOL_WITH_DIGITS = 3.0
# A symbol's price already covers the choice among this many columns.
_FREE_COLUMNS = 3
# The probability of a fraction p/q falls as this power of p*q, so that simple ones are cheap.
_HEIGHT_EXPONENT = 1.5
# A float with no more significant digits than this is a short decimal.
SHORT_DIGITS = 4
# A float may be priced as a whole number or half up to this, if it is known to this share.
_LARGEST_SIMPLE, _WELL_DETERMINED = 4, 0.15


class FormPrior:
    """The prior over forms: what a formula in so many columns costs, apart from its floats."""

    def __init__(self, columns: int) -> None:
        self._skeletons = Skeletons()
        # Among many columns, some will fit by chance: naming one must cost accordingly.
        self._nats_per_variable = math.log(max(columns / _FREE_COLUMNS, 1))

    def complexity(self, node: Interned) -> float:
        """About one for each symbol and operation of the skeleton; 0 for a number."""
        return self._skeletons.of(node)[0] if node.value is None else 0.0

    def length(self, node: Interned) -> float:
        """The nats for its skeleton, its choice of columns and its exact numbers."""
        return NATS_PER_SYMBOL * self.complexity(node) + self._length_of_leaves(node)

    def _length_of_leaves(self, node: Interned) -> float:
        if node.args:
            return sum(map(self._length_of_leaves, node.args))
        if node.value is None:
            return self._nats_per_variable
        if isinstance(node.value, float):
            return 0.0
        height = abs(node.value.numerator) * node.value.denominator
        return _HEIGHT_EXPONENT * (math.log(max(height, 2)) - math.log(2))


def length_of_floats(values: np.ndarray, effects: np.ndarray) -> float:
    """The nats for the digits that the floats need.

    `effects` has a row for each float: its value times the formula's derivative in it, in units of
    the noise. One that is well determined and agrees with a small whole number or half costs only
    as much as that number.
    """
    if not len(values):
        return 0.0
    full = 1 + np.log1p(np.minimum(np.linalg.norm(effects, axis=1), 1e17))
    full = np.minimum(full, 1 + math.log(10) * significant_digits(values))
    deviations = np.sqrt(np.diagonal(relative_covariance(effects)))
    sizes = np.abs(values)
    nearest = np.maximum(np.round(2 * sizes) / 2, 0.5)
    simple = 0.7 + 2.5 * np.abs(np.log2(nearest)).clip(max=2)
    simple += 0.5 * ((1 - nearest / sizes) / deviations) ** 2
    may_be_simple = (deviations < _WELL_DETERMINED) & (nearest <= _LARGEST_SIMPLE)
    return float(np.where(may_be_simple, np.fmin(full, simple), full).sum())


def small_sample_correction(floats: int, observations: float) -> float:
    """The nats by which few spare rows understate the noise (Hurvich and Tsai 1989)."""
    return (floats + 1) * (floats + 2) / max(observations - floats - 2, 0.5)


def rough_length(error: float, rows: float, complexity: float) -> float:
    """The description length from the error and the complexity alone, to put a shortlist in order.

    It assumes additive noise, and takes no derivative.

    >>> rough_length(0.010, 100, 5) < rough_length(0.009, 100, 9)
    True
    """
    residuals = 0.5 * rows * math.log(error + ROUNDING_ERROR)
    return residuals + _NATS_PER_SYMBOL_WITH_DIGITS * complexity


def significant_digits(values: np.ndarray) -> np.ndarray:
    """How many digits each float has if it is a short decimal to ten places, or else 17."""
    mantissas = np.abs(values) / 10 ** np.floor(np.log10(np.abs(values)))
    scaled = mantissas * 10.0 ** np.arange(SHORT_DIGITS)[:, None]
    is_short = np.abs(scaled - scaled.round()) < 1e-10 * scaled
    return np.where(is_short.any(axis=0), is_short.argmax(axis=0) + 1, 17)
