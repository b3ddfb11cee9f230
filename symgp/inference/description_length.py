"""The one score by which formulas are compared: their description length, in nats.

It is minus the logarithm of the posterior probability, so shorter is better. It has three parts:
the form (`form_prior.py`), the constants (`occam_factor.py`) and the residuals (a noise model's
negative log-likelihood).
"""

from __future__ import annotations

import math

import numpy as np

from symgp.fitting.steps import isolates_rows
from symgp.inference.form_prior import FormPrior
from symgp.inference.noise_models import NoiseModel
from symgp.inference.occam_factor import length_of_constants, length_of_jumps
from symgp.semantics.fitted import Fitted
from symgp.semantics.tolerance import EXACT_ERROR, ROUNDING_ERROR

# For one unit of complexity together with its share of the constants' digits, where those have not
# been measured.
_NATS_PER_SYMBOL_WITH_DIGITS = 3.0
# Integrating over the constants already allows for most of the noise that they take up. The rest
# guards against a formula that all but passes through a few rows.
_SMALL_SAMPLE_SHARE = 0.4
# A float with no more significant digits than this is a short decimal.
SHORT_DIGITS = 4


def length_of_formula(fitted: Fitted, prior: FormPrior, noise: NoiseModel) -> float:
    """The nats for a formula's form and its constants, which is all but its residuals.

    Where the residuals are those of double arithmetic, there is no noise to integrate over. The
    constants then cost their digits, and a short decimal costs few. No gain pays for a step or
    a kink that only meets a row or two.
    """
    if isolates_rows(fitted):
        return math.inf
    _, floats, effects = fitted.floats
    jumps = length_of_jumps(fitted)
    if np.median(np.abs(fitted.residuals)) > math.sqrt(EXACT_ERROR) * fitted.data.spread:
        return prior.length_as_law(fitted.node) + length_of_constants(fitted, noise) + jumps
    sizes = np.linalg.norm(noise.whitened(fitted, effects), axis=1) if len(floats) else floats
    digits = np.fmin(np.log1p(sizes), math.log(10) * significant_digits(floats))
    return prior.length(fitted.node) + float((1 + digits).sum()) + jumps


def small_sample_correction(floats: int, observations: float) -> float:
    """The nats by which few spare rows understate the noise (Hurvich and Tsai 1989), in part."""
    return _SMALL_SAMPLE_SHARE * (floats + 1) * (floats + 2) / max(observations - floats - 2, 0.5)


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
