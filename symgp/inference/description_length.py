"""The description length by which formulas are compared, in nats: shorter is better.

It is what it takes to write down a formula's form, the digits of its fitted constants, and its
residuals. The first two parts are here, and the last is a noise model's negative log-likelihood.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
import sympy

from symgp.algebra.interning import Interned
from symgp.algebra.skeleton import Skeletons
from symgp.inference.noise_models import NoiseModel
from symgp.semantics.fitted import Fitted, relative_covariance
from symgp.semantics.tolerance import ROUNDING_ERROR
from symgp.semantics.values import Values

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
# These need no more digits in an argument for its being large, as a wave or an exponential does.
_SCALE_FREE = (sympy.Add, sympy.Mul, sympy.Pow, sympy.log, sympy.Abs, sympy.Min, sympy.Max)


class FormPrior:
    """The prior over forms: what a formula in so many columns costs, apart from its floats."""

    def __init__(self, columns: int, free_columns: int = _FREE_COLUMNS) -> None:
        self._skeletons = Skeletons()
        # Among many columns, some will fit by chance: naming one must cost accordingly.
        self.nats_per_variable = math.log(max(columns / free_columns, 1))

    def complexity(self, node: Interned) -> float:
        """About one for each symbol and operation of the skeleton; 0 for a number."""
        return self._skeletons.of(node)[0] if node.value is None else 0.0

    def skeleton(self, node: Interned) -> int:
        """A number that is the same for formulas that differ in their constants alone."""
        return self._skeletons.of(node)[1]

    def length(self, node: Interned) -> float:
        """The nats for its skeleton, its choice of columns and its exact numbers."""
        return NATS_PER_SYMBOL * self.complexity(node) + self._length_of_leaves(node)

    def _length_of_leaves(self, node: Interned) -> float:
        if node.args:
            return sum(map(self._length_of_leaves, node.args))
        if node.value is None:
            return self.nats_per_variable
        if isinstance(node.value, float):
            return 0.0
        height = abs(node.value.numerator) * node.value.denominator
        return _HEIGHT_EXPONENT * (math.log(max(height, 2)) - math.log(2))


class TermPrior(FormPrior):
    """The prior over the terms of a weighted sum, whose coefficients the evidence pays for.

    A term's first symbol is free, and each column pays for the whole choice, of at least two. Terms
    are priced before any fit, so a float inside one is taken to need the digits that so many
    `observations` usually determine. `values` gives the sizes of arguments.
    """

    def __init__(self, columns: int, observations: float, values: Values) -> None:
        super().__init__(max(columns, 2), free_columns=1)
        self._nats_per_float, self._values = 0.5 * math.log1p(observations), values

    def length(self, node: Interned) -> float:
        """The nats for its form and for the digits of the floats inside it."""
        return super().length(node) - NATS_PER_SYMBOL + self._length_of_digits(node)

    def _length_of_digits(self, node: Interned) -> float:
        if not node.args:
            return self._nats_per_float if isinstance(node.value, float) else 0.0
        length = sum(map(self._length_of_digits, node.args))
        if node.head not in _SCALE_FREE:
            length += math.log1p(float(np.abs(self._values.of(node.args[0])).mean()) / 2)
        return length


def length_of_set(lengths: Sequence[float]) -> float:
    """The nats for distinct parts of these lengths, whose order says nothing."""
    return sum(lengths) - math.lgamma(len(lengths) + 1)


def length_of_formula(fitted: Fitted, prior: FormPrior, noise: NoiseModel) -> float:
    """The nats for a formula's form and its constants, which is all but its residuals."""
    _, floats, effects = fitted.floats
    effects = noise.whitened(fitted, effects) * math.sqrt(fitted.data.repeats)
    return prior.length(fitted.node) + length_of_floats(floats, effects)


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
