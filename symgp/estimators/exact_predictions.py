"""A run's formula on exact numbers, without rounding."""

from __future__ import annotations

from collections.abc import Mapping
from fractions import Fraction
from typing import Any

import numpy as np

from symgp.exact.arithmetic.numbers import fraction
from symgp.exact.regression.prediction import evaluate_exactly
from symgp.methods.record import Run


def exact_predictions(
    run: Run, columns: Mapping[str, Any], index: int | None = None, digits: int | None = None
) -> np.ndarray:
    """The formula's value on each row: exact if it is rational, or else to so many `digits`."""
    formula = run.formula(index)
    given = {
        name: np.array(list(map(fraction, column)), object) for name, column in columns.items()
    }
    rows = max(map(len, given.values()), default=0)
    given |= {name: np.full(rows, Fraction(repr(value))) for name, value in run.constants.items()}
    return run.within_domain(evaluate_exactly(formula, given, digits), formula, given)
