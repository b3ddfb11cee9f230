"""From what a user hands to a fit, to checked rows for each target."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from symgp.exact.regression.rows import ExactRows, exact_rows
from symgp.inputs.validation import (
    checked_covariance,
    checked_errors,
    checked_target,
    checked_weights,
    column_labels,
    is_covariance,
    named_columns,
    split_targets,
)
from symgp.semantics.dataset import Dataset


@dataclass(frozen=True)
class Target:
    """A column to explain, its rows, and their number before repeats were merged.

    `exact` holds the same rows without rounding, if they were given as exact numbers.
    """

    name: str
    data: Dataset
    rows: int
    exact: ExactRows | None = None


def targets_of(
    X: Any, y: Any, sample_weight: Any = None, y_error: Any = None, x_error: Any = None
) -> list[Target]:
    """A `Target` for each column of y, with exact rows if the numbers are exact.

    Weights and uncertainties mark the numbers as measurements, which doubles can hold.
    """
    given, targets = split_targets(y), []
    is_plain = sample_weight is None and y_error is None and x_error is None
    inputs = None
    for place, (name, values) in enumerate(given.items()):
        if is_plain and (exact := exact_rows(X, values)) is not None:
            targets.append(Target(_unused(name, exact.names), exact.dataset, len(exact), exact))
            continue
        if inputs is None:  # Exact inputs may be too large for doubles, so not before it is needed.
            inputs = named_columns(X)
        names, columns = inputs
        rows, is_alone = columns.shape[1], len(given) == 1
        target = checked_target(
            values, rows, "the target y" if is_alone else f"the target {name!r}"
        )
        own_error = y_error if is_alone else _error_of(y_error, name, place, len(given))
        weights = checked_weights(sample_weight, rows)
        correlations = None
        if own_error is not None and is_covariance(own_error, rows):
            own_error, correlations = checked_covariance(own_error, rows)
            if weights is not None or x_error is not None:
                raise ValueError(
                    "a covariance matrix as y_error cannot go with sample_weight or X_error"
                )
        errors = checked_errors(own_error, x_error, names, rows)
        data = Dataset.of(names, columns, target, weights, errors, correlations)
        targets.append(Target(_unused(name, names), data, rows))
    return targets


def _unused(name: str, inputs: Sequence[str]) -> str:
    """The target's name, with primes added until no input has it."""
    return _unused(f"{name}'", inputs) if name in inputs else name


def _error_of(y_error: Any, name: str, place: int, count: int) -> Any:
    """One target's part of the uncertainties of several."""
    labels = column_labels(y_error)
    if labels is not None:
        return {str(label): y_error[label] for label in labels}.get(name)
    if np.ndim(y_error) == 0:
        return y_error
    if np.shape(y_error)[1:] != (count,):
        raise ValueError(
            "y_error must be one number, have the shape of y, or be given by name, "
            "as covariance matrices for several targets must be"
        )
    return np.asarray(y_error)[:, place]
