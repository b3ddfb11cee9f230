"""What all our estimators share: seeds, remembering and matching columns, and saving."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from symgp.estimators.columns import column_attributes
from symgp.inputs.categories import is_category
from symgp.inputs.column_units import ColumnUnits
from symgp.inputs.quantities import in_fitted_units, table_in_units
from symgp.inputs.times import columns_of, on_scales
from symgp.inputs.validation import column_labels, named_columns
from symgp.saving import files


class SymbolicEstimator(BaseEstimator):
    """The base of the regressor, the classifier and the transformer."""

    random_state: Any
    n_features_in_: int
    _names: tuple[str, ...]

    def save(self, path: files.PathLike, *, data: bool | None = None) -> None:
        """Write the fitted model as JSON, which `symgp.load` opens.

        The file holds no training rows. With `data=True` a regressor's has up to about 2,000, for
        plots and reports. An opened model that is saved over a file with its rows leaves them
        there, unless `data=False`.

        A user's own functions, such as a loss, are left out; the model predicts without them.
        """
        check_is_fitted(self)
        name = next(c.__name__ for c in type(self).__mro__ if c.__module__.startswith("symgp."))
        parameters = self.get_params(deep=False)
        state: Any = self.__getstate__()
        learnt = {key: state[key] for key in vars(self) if key in state and key not in parameters}
        learnt |= self._rows_to_save(path, data)
        if not isinstance(parameters["random_state"], Integral):
            parameters["random_state"] = None
        files.write(path, files.Saved(name, parameters, learnt))

    def _rows_to_save(self, path: files.PathLike, data: bool | None) -> dict[str, Any]:
        """The attributes that can hold rows, as the file is to have them."""
        if data:
            raise ValueError(f"a {type(self).__name__} keeps no rows, so it has no data to save")
        return {}

    def __copy__(self) -> Self:
        """A copy stays in the process, so it keeps the rows that a pickle leaves out."""
        twin = object.__new__(type(self))
        twin.__dict__.update(vars(self))
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        memo[id(self)] = twin = object.__new__(type(self))
        twin.__dict__.update(copy.deepcopy(vars(self), memo))
        return twin

    def _draw_seed(self) -> int:
        """The seed of one fit: `random_state` if that is a number, or else drawn from it.

        None stands for NumPy's global generator, as it does throughout scikit-learn.
        """
        state = self.random_state
        if isinstance(state, Integral) and int(state) >= 0:
            return int(state)
        if state is None:
            state = check_random_state(None)
        if not isinstance(state, np.random.Generator | np.random.RandomState):
            raise ValueError(
                "random_state must be None, an integer that is not negative, or a NumPy generator, "
                f"not {state!r}"
            )
        return int.from_bytes(state.bytes(4))

    def _remember_columns(self, names: Sequence[str], are_labelled: bool) -> None:
        self.__dict__.pop("feature_names_in_", None)
        self.__dict__.update(column_attributes(names, are_labelled))

    def _matched_columns(self, X: Any) -> np.ndarray:
        """The fitted columns of X, in an array of shape (columns, rows).

        They are matched by name where both sides have names, and otherwise by position.
        """
        X = self._in_fitted_units(X)
        if self._matches_by_name(X):
            return named_columns(X, self._names)[1]
        return self._counted(named_columns(X)[1])

    def _columns_as_given(self, X: Any) -> dict[str, Any]:
        """The fitted columns of X by name, with their numbers neither checked nor rounded."""
        if any(map(is_category, columns_of(X).values())):
            self._matched_columns(X)  # This refuses a category, unless it was not fitted.
        X = self._in_fitted_units(X)
        labels = column_labels(X)
        if labels is None:
            given = list(np.atleast_2d(np.array(X, dtype=object)).T)
        else:
            given = [X[label] for label in labels]
        if not self._matches_by_name(X):
            return dict(zip(self._names, self._counted(given), strict=True))
        by_name = dict(zip(map(str, labels or ()), given, strict=True))
        return {name: by_name[name] for name in self._names if name in by_name}

    def _fitted_columns(self, X: Any) -> dict[str, Any]:
        """The fitted columns of X by name, with their own types, units and uncertainties."""
        columns = columns_of(X)
        if not self._matches_by_name(X):
            return dict(zip(self._names, self._counted(columns.values()), strict=True))
        if missing := [name for name in self._names if name not in columns]:
            raise ValueError(f"X has no column {missing[0]!r}, which was fitted")
        return {name: columns[name] for name in self._names}

    def _in_fitted_units(self, X: Any) -> Any:
        units = self._column_units()
        X = table_in_units(X, units)
        if scales := [s for s in getattr(self, "time_scales_", ()) if s.column in self._names]:
            columns = columns_of(X)
            if not self._matches_by_name(X):
                columns = dict(zip(self._names, self._counted(columns.values()), strict=True))
            X = on_scales(columns, scales)
        return in_fitted_units(X, self._names, units.inputs, self._matches_by_name(X))

    def _column_units(self) -> ColumnUnits:
        """The units that were fitted, to which new columns are converted."""
        return getattr(self, "_units", ColumnUnits())

    def _matches_by_name(self, X: Any) -> bool:
        labels = column_labels(X)
        return labels is not None and (
            hasattr(self, "feature_names_in_") or bool(set(self._names) & set(labels))
        )

    def _counted(self, columns: Any) -> Any:
        """The columns, which must be as many as were fitted."""
        if len(columns) != self.n_features_in_:
            raise ValueError(
                f"X has {len(columns)} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input"
            )
        return columns
