"""What all our estimators share: seeds, and remembering and matching columns."""

from __future__ import annotations

from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from symgp.semantics.validation import column_labels, named_columns


class SymbolicEstimator(BaseEstimator):
    random_state: Any
    _names: tuple[str, ...]

    def _draw_seed(self) -> int:
        state = self.random_state
        if isinstance(state, Integral) and int(state) >= 0:
            return int(state)
        if state is None:
            state = np.random.default_rng()
        if not isinstance(state, np.random.Generator | np.random.RandomState):
            raise ValueError(
                "random_state must be None, an integer that is not negative, or a NumPy generator, "
                f"not {state!r}"
            )
        return int.from_bytes(state.bytes(4))

    def _remember_columns(self, names: Sequence[str], are_labelled: bool) -> None:
        self._names = tuple(names)
        self.n_features_in_ = len(names)
        if are_labelled:
            self.feature_names_in_ = np.array(names, dtype=object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_

    def _matched_columns(self, X: Any) -> np.ndarray:
        """By name where both sides have names, and otherwise by position; one row a column."""
        labels = column_labels(X)
        if labels is not None and (
            hasattr(self, "feature_names_in_") or set(self._names) & set(labels)
        ):
            return named_columns(X, self._names)[1]
        _, columns = named_columns(X)
        if len(columns) != self.n_features_in_:
            raise ValueError(
                f"X has {len(columns)} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input"
            )
        return columns
