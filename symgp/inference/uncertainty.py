"""The standard errors and covariance of a formula's floats."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
import sympy

from symgp.algebra.interning import InternTable
from symgp.inference.noise_models import NoiseModel, StatedErrors
from symgp.semantics.dataset import Dataset
from symgp.semantics.fitted import Fitted, relative_covariance


@dataclass(frozen=True)
class Constant:
    """A float of the chosen formula, its standard error, and the paths to where it stands.

    A parameter of the user's own formula has a `name` instead of paths.
    """

    value: float
    standard_error: float
    paths: tuple[tuple[int, ...], ...]
    name: str = ""


def fitted_constants(
    expr: sympy.Expr, data: Dataset, noise: NoiseModel
) -> tuple[tuple[Constant, ...], np.ndarray]:
    """A formula's floats with their standard errors, and their covariance.

    These come from the linearised fit, with the noise's size taken from the residuals.
    Stated uncertainties are believed, unless the residuals are larger. A value that stands in
    several places, with either sign, is one constant.
    """
    fitted = Fitted.of(InternTable().intern(expr), data)
    assert fitted is not None
    paths, values, effects = fitted.floats
    groups: dict[float, list[int]] = {}
    for index, value in enumerate(np.abs(values).tolist()):
        groups.setdefault(value, []).append(index)
    if not groups:
        return (), np.zeros((0, 0))
    merged = np.array([effects[group].sum(axis=0) for group in groups.values()])
    leaders = values[[group[0] for group in groups.values()]]
    errors, covariance = standard_errors(leaders, merged, fitted, noise)
    constants = tuple(
        Constant(float(value), float(error), tuple(paths[index] for index in group))
        for value, error, group in zip(leaders, errors, groups.values(), strict=True)
    )
    return constants, covariance


def standard_errors(
    values: np.ndarray, effects: np.ndarray, fitted: Fitted, noise: NoiseModel
) -> tuple[np.ndarray, np.ndarray]:
    """Standard errors and covariance, given a row of each constant times its derivative."""
    data = fitted.data
    spare = data.observations - len(values)
    precisions = noise.negative_log_likelihood(fitted)[1] * math.sqrt(max(spare, 0) / len(data))
    if isinstance(noise, StatedErrors):
        stated = noise.standardised(fitted)[1] * np.sqrt(data.weights * data.repeats)
        precisions = np.minimum(precisions, stated) if spare > 0 else stated
    relative = relative_covariance(effects * precisions)
    if not precisions.any():
        relative[:] = math.inf
    return np.abs(values) * np.sqrt(np.diagonal(relative)), relative * np.outer(values, values)
