"""Fitting a formula that the user wrote, with no search."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from sympy import Expr

from symgp.estimators.regressor import SymbolicRegressor
from symgp.inference.noise_models import RowLoss
from symgp.process.turns import thread_safe
from symgp.search.prior.declaration import Prior


@thread_safe
def fit_formula(
    formula: str | Expr,
    X: Any,
    y: Any,
    start: Mapping[str, float] | None = None,
    *,
    within: Mapping[str, tuple[float | None, float | None]] | None = None,
    fixed: Mapping[str, float] | None = None,
    loss: str | RowLoss = "auto",
    units: Mapping[str, str] | None = None,
    target_unit: str | None = None,
    max_time: float | None = None,
    **fit_options: Any,
) -> SymbolicRegressor:
    """Fit the names in a formula that are not columns, by least squares and with no search.

    None needs a value in `start`: peaks, steps, waves and decays are located in the data. `within`
    gives some of them a (low, high), with None for an open end, and `fixed` gives others their
    values. If there are no such names, the formula's decimals are refitted. `fit_options`, such as
    `y_error`, go to `SymbolicRegressor.fit`.
    `max_time` is a limit in seconds.
    Given the columns' `units` and the `target_unit`, each unknown gets the unit that follows.

    >>> import numpy as np
    >>> x = np.array([0.5, 1, 2, 4, 8, 16])
    >>> model = fit_formula("a*x/(b + x)", {"x": x}, 3 * x / (2 + x))
    >>> {name: round(constant.value, 9) for name, constant in model.parameters_.items()}
    {'a': 3.0, 'b': 2.0}
    """
    prior = Prior(
        template=formula,
        start=start or {},
        within=within or {},
        fixed=fixed or {},
        units=units or {},
        target_unit=target_unit,
    )
    model = SymbolicRegressor(prior=prior, loss=loss, max_time=max_time, random_state=0)
    return model.fit(X, y, **fit_options)
