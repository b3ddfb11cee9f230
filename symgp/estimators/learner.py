"""What the classifier and the transformer share: their settings, and evaluating their formulas."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.exceptions import DataConversionWarning
from sklearn.utils.validation import check_is_fitted
from sympy import Expr

from symgp.algebra.language import Limits
from symgp.algebra.primitives import PrimitiveLike
from symgp.estimators.base import SymbolicEstimator
from symgp.inputs.column_units import column_units
from symgp.inputs.labels import label_array
from symgp.inputs.quantities import Measured, measured_columns, plain_table
from symgp.inputs.table import Table
from symgp.inputs.times import with_times_counted
from symgp.inputs.validation import column_labels, is_quantity, named_columns
from symgp.learners.learner_run import LearnerResult
from symgp.methods.settings import Settings
from symgp.process.notices import warn
from symgp.semantics.wide_range import predictions

_METHODS = ("auto", "gep")
# One unsafe cell spoils a whole chromosome, so with more cells none would be valid by chance.
_MOST_CELLS_THAT_DIVIDE = 3


class SymbolicLearner(SymbolicEstimator):
    """An estimator whose model is several formulas, each of which gives a column of values."""

    method: str
    primitives: Sequence[PrimitiveLike] | None
    max_time: float | None
    max_evaluations: int | None
    limits: Limits | None
    options: Any
    formulas_: tuple[Expr, ...]

    def _settings(self, cells: int) -> Settings:
        """The settings of a search for so many formulas, which under GEP are its cells."""
        if not isinstance(self.method, str) or self.method not in _METHODS:
            raise ValueError(f"unknown method {self.method!r}; choose from {', '.join(_METHODS)}")
        primitives = self.primitives
        if primitives is None and self.method == "gep":
            primitives = ["+", "-", "*", *(["/"] if cells <= _MOST_CELLS_THAT_DIVIDE else [])]
        return Settings(
            self.method,
            self.max_time,
            self.max_evaluations,
            primitives=primitives,
            limits=self.limits,
            options=self.options,
        )

    def _plain_columns(self, X: Any) -> tuple[tuple[str, ...], np.ndarray]:
        """The names and numbers of the columns to fit. Their units and origins are remembered."""
        texts = X.units if isinstance(X, Table) else {}
        X, times = with_times_counted(X)
        measured = measured_columns(X) or {}
        for name, column in measured.items():
            if column.uncertain is not None:
                raise ValueError(
                    f"a {type(self).__name__} cannot use the uncertainties of column {name!r}; "
                    "give its nominal values"
                )
        values = {name: column.values for name, column in measured.items()}
        found = named_columns(plain_table(X, values) if measured else X)
        own = {name: c.unit for name, c in measured.items() if c.unit is not None}
        self._units = column_units(found[0], "", {**texts, **own}, {})
        self.time_scales_ = times
        return found

    @staticmethod
    def _labels(y: Any, rows: int) -> np.ndarray:
        y = Measured.of(y, "the target y").values if is_quantity(y) else y
        labels = label_array(y, rows)
        if np.asarray(y).ndim == 2:
            warn(
                "A column-vector y was passed when a 1d array was expected; it was flattened.",
                DataConversionWarning,
            )
        return labels

    def _keep(self, result: LearnerResult, names: Sequence[str], X: Any) -> None:
        """Set the fitted attributes from what the search found."""
        self.formulas_, self.program_ = result.formulas, result.program
        self.n_evaluations_, self.stop_reason_ = result.evaluations, result.stop_reason
        self.ranges_ = result.ranges
        self._remember_columns(names, column_labels(X) is not None)

    def _values(self, X: Any, consequence: str = "give NaN") -> np.ndarray:
        """A column for each formula: NaN outside its domain. A warning has the `consequence`."""
        check_is_fitted(self)
        columns = self._matched_columns(X)
        values = np.column_stack([predictions(f, self._names, columns) for f in self.formulas_])
        if outside := int(np.isnan(values).any(axis=1).sum()):
            warn(
                f"{outside} of {len(values)} rows are outside a formula's domain and {consequence}",
                RuntimeWarning,
            )
        return values
