"""Symbolic regression as a scikit-learn estimator."""

from __future__ import annotations

import time
import warnings
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.exceptions import DataConversionWarning
from sklearn.utils.validation import check_is_fitted
from sympy import Expr

from symgp.algebra.language import Limits
from symgp.algebra.primitives import PrimitiveLike
from symgp.algebra.printing import latex
from symgp.estimators.base import SymbolicEstimator
from symgp.search.record import Run
from symgp.search.result import Progress
from symgp.search.run import search
from symgp.search.settings import Settings
from symgp.semantics.dataset import Dataset
from symgp.semantics.losses import RowLoss
from symgp.semantics.validation import (
    checked_errors,
    checked_target,
    checked_weights,
    column_labels,
    named_columns,
)
from symgp.semantics.values import evaluate


class SymbolicRegressor(RegressorMixin, SymbolicEstimator):
    """Finds a formula for y in terms of the columns of X. The formula is the whole model.

    Parameters
    ----------
    method : "auto" for our best search, or the name of a published one, such as "gp".
    primitives : names, SymPy `Lambda`s or `Primitive`s; None for the default set.
    max_time : seconds. With neither budget, a fixed amount of work is done, about 30 s.
    max_evaluations : the number of formulas to score, repeats included.
    n_jobs : worker processes; -1 for all cores.
    random_state : an integer or a NumPy generator; None draws a fresh seed.
    limits : `Limits` on the formula's size and depth.
    positive, integer : names of columns that only take such values.
    options : the method's own settings, such as `GPOptions`.
    loss : "auto" (squared error, weighted to suit the noise), "squared", "relative", "absolute",
        "robust", or a function of the target and the prediction that gives each row's loss.
    intervals : the interval arithmetic, "mpmath" or "pyinterval".

    Attributes
    ----------
    front_ : the best `Formula` at each size, smallest first.
    evidence_ : how well the data supports the chosen formula.
    domain_ : a SymPy condition for where the chosen formula is defined.
    constants_, covariance_ : the chosen formula's floats with standard errors; their covariance.
    n_evaluations_ : the number of formulas scored, repeats included.
    result_ : all of these, with statistics and the reason for stopping.

    Examples
    --------
    >>> r = np.arange(1.0, 31.0)
    >>> SymbolicRegressor(random_state=0).fit({"r": r}, 3 / r**2).sympy()
    3/r**2
    """

    def __init__(
        self,
        method: str = "auto",
        primitives: Sequence[PrimitiveLike] | None = None,
        max_time: float | None = None,
        max_evaluations: int | None = None,
        n_jobs: int | None = None,
        random_state: int | np.random.Generator | np.random.RandomState | None = None,
        limits: Limits | None = None,
        positive: Sequence[str] = (),
        integer: Sequence[str] = (),
        options: Any = None,
        intervals: str = "mpmath",
        loss: str | RowLoss = "auto",
    ) -> None:
        self.method = method
        self.primitives = primitives
        self.max_time = max_time
        self.max_evaluations = max_evaluations
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.limits = limits
        self.positive = positive
        self.integer = integer
        self.options = options
        self.intervals = intervals
        self.loss = loss

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        on_progress: Callable[[Progress], None] | None = None,
        y_error: Any = None,
        X_error: Any = None,
    ) -> Self:
        """Search for a formula. X is an array (columns x0, x1, ...), a mapping or a frame.

        `y_error` and `X_error` are standard uncertainties: one number, or one for each row.
        `X_error` has the shape of X, or maps some columns' names to theirs.
        """
        started = time.time()
        parameters = self.get_params(deep=False)
        del parameters["random_state"]
        seed = self._draw_seed()
        settings = Settings(**parameters)
        names, columns = named_columns(X)
        target = checked_target(y, columns.shape[1])
        if np.asarray(y).ndim == 2:
            warnings.warn(
                "A column-vector y was passed when a 1d array was expected; it was flattened.",
                DataConversionWarning,
                stacklevel=2,
            )
        weights = checked_weights(sample_weight, len(target))
        errors = checked_errors(y_error, X_error, names, len(target))
        data = Dataset.of(names, columns, target, weights, errors)
        result = search(data, settings, seed, on_progress, started)

        self.result_ = result
        self.front_ = result.front
        self.evidence_ = result.evidence
        self.constants_, self.covariance_ = result.constants, result.covariance
        self.domain_ = result.domain
        self.n_evaluations_ = result.statistics.evaluations
        self.run_ = Run.of(result, settings, seed, "y", data, len(target))
        self._remember_columns(names, column_labels(X) is not None)
        self._positive, self._integer = settings.positive, settings.integer
        return self

    def sympy(self, index: int | None = None) -> Expr:
        """The chosen formula, or `front_[index]`, in plain symbols named after the columns."""
        check_is_fitted(self)
        return (self.result_.best if index is None else self.front_[index]).expression

    def latex(self, index: int | None = None) -> str:
        """The chosen formula, or `front_[index]`, for LaTeX's math mode."""
        return latex(self.sympy(index), self._names)

    def predict(self, X: Any, index: int | None = None) -> np.ndarray:
        """The values of the chosen formula, or `front_[index]`; NaN outside its domain."""
        formula = self.sympy(index)
        columns = self._matched_columns(X)
        values = evaluate(formula, self._names, columns)
        used = {symbol.name for symbol in formula.free_symbols}
        for name, column in zip(self._names, columns, strict=True):
            if name in used and name in self._positive:
                values[column <= 0] = np.nan
            if name in used and name in self._integer:
                values[column % 1 != 0] = np.nan
        if undefined := int(np.isnan(values).sum()):
            warnings.warn(
                f"{undefined} of {len(values)} rows are outside the formula's domain and give NaN",
                RuntimeWarning,
                stacklevel=2,
            )
        return values
