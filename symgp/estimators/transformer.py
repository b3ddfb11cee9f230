"""Building features as formulas, as a scikit-learn transformer."""

from __future__ import annotations

import time
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted
from sympy import S

from symgp.algebra.language import Limits
from symgp.algebra.primitives import PrimitiveLike
from symgp.algebra.printing import latex
from symgp.estimators.learner import SymbolicLearner
from symgp.inputs.categories import is_category
from symgp.inputs.labels import are_numbers, numbered
from symgp.inputs.validation import checked_target, checked_weights
from symgp.learners.cases import Cases
from symgp.learners.feature_construction import FeatureOptions, build_features
from symgp.operators.parameters import require_number
from symgp.process.notices import warn
from symgp.process.turns import thread_safe

_TARGET_TYPES = ("auto", "classes", "numeric")
_MOST_COMPONENTS = 200
_LEAST_CORRELATION = 0.001
_MOST_GUESSED_CLASSES, _ROWS_PER_CLASS = 32, 3


@thread_safe
class SymbolicTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, SymbolicLearner):
    """Builds formulas of the columns from which a linear model can predict y.

    Parameters
    ----------
    n_components : the number of features.
    method : "auto", or "gep" for one cell a feature and ADFs that they share.
    target_type : "classes", "numeric" or "auto". That takes numbers as classes if they are whole,
        and there are at most 32 different ones with 3 rows each on average.
    max_correlation : the bound on the correlation of any two features on the training rows.
    standardize : whether features get mean 0 and deviation 1, or a bare largest term.
    primitives, max_time, max_evaluations, random_state, limits, options : as for the classifier.
        The budgets are for all features together.

    Attributes
    ----------
    formulas_ : the features, the strongest first.
    target_type_ : "classes" or "numeric".
    program_, ranges_, time_scales_, n_evaluations_, stop_reason_ : as for the classifier.

    Examples
    --------
    >>> a, b, c = np.random.default_rng(0).normal(size=(3, 200))
    >>> model = SymbolicTransformer(2, standardize=False, max_evaluations=100, random_state=0)
    >>> model.fit({"a": a, "b": b, "c": c}, 3 * a * b + c**2).sympy()
    [a*b, c**2]
    """

    def __init__(
        self,
        n_components: int = 3,
        method: str = "auto",
        target_type: str = "auto",
        max_correlation: float = 0.3,
        standardize: bool = True,
        primitives: Sequence[PrimitiveLike] | None = None,
        max_time: float | None = None,
        max_evaluations: int | None = None,
        random_state: int | np.random.Generator | np.random.RandomState | None = None,
        limits: Limits | None = None,
        options: Any = None,
    ) -> None:
        self.n_components = n_components
        self.method = method
        self.target_type = target_type
        self.max_correlation = max_correlation
        self.standardize = standardize
        self.primitives = primitives
        self.max_time = max_time
        self.max_evaluations = max_evaluations
        self.random_state = random_state
        self.limits = limits
        self.options = options

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    @property
    def _n_features_out(self) -> int:
        return len(self.formulas_)

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Search for the features. A weight of 2 is the same as a repeated row."""
        started = time.time()
        require_number("n_components", self.n_components, 1, _MOST_COMPONENTS, whole=True)
        require_number("max_correlation", self.max_correlation, _LEAST_CORRELATION, 1)
        if not isinstance(self.target_type, str) or self.target_type not in _TARGET_TYPES:
            choices = ", ".join(_TARGET_TYPES)
            raise ValueError(f"unknown target_type {self.target_type!r}; choose from {choices}")
        wanted = FeatureOptions(
            int(self.n_components), self.max_correlation, bool(self.standardize)
        )
        settings = self._settings(wanted.components)
        names, columns = self._plain_columns(X)
        labels = self._labels(y, columns.shape[1])
        weights = checked_weights(sample_weight, len(labels))
        if weights is not None:
            kept = weights > 0
            columns, labels, weights = columns[:, kept], labels[kept], weights[kept]
        kind = self.target_type
        if kind == "auto":
            kind = "classes" if is_category(y) else _guessed_type(labels, weights)
        elif kind == "numeric" and is_category(y):
            raise ValueError("y is a category, which is labels; use target_type='classes'")
        if kind == "classes":
            classes, numbers = numbered(labels, is_category(y))
            cases = Cases.of(names, columns, numbers, weights, len(classes))
        else:
            cases = Cases.of(names, columns, checked_target(labels, len(labels)), weights)
        result = build_features(cases, wanted, settings, self._draw_seed(), started)
        if missing := wanted.components - len(result.formulas):
            warn(
                f"only {len(result.formulas)} uncorrelated features could be built from these "
                f"columns within the limits, so the last {missing} are 0"
            )
        self.target_type_ = kind
        self._keep(result._replace(formulas=result.formulas + (S.Zero,) * missing), names, X)
        return self

    def transform(self, X: Any) -> np.ndarray:
        """A column for each feature, with NaN where a row is outside its domain."""
        return self._values(X)

    def sympy(self, index: int | None = None) -> Any:
        """One feature's formula, or a list of all."""
        check_is_fitted(self)
        return list(self.formulas_) if index is None else self.formulas_[index]

    def latex(self, index: int | None = None) -> Any:
        """What `sympy` gives, for LaTeX's math mode."""
        found = self.sympy(index)
        if index is None:
            return [latex(formula, self._names) for formula in found]
        return latex(found, self._names)


def _guessed_type(labels: np.ndarray, weights: np.ndarray | None) -> str:
    """Whether the target reads as classes or as numbers, by the rule of `target_type="auto"`."""
    if not are_numbers(labels):
        return "classes"
    rows = max(len(labels), 0 if weights is None else weights.sum())
    most = max(2, min(_MOST_GUESSED_CLASSES, rows / _ROWS_PER_CLASS))
    return "numeric" if np.any(labels % 1) or len(np.unique(labels)) > most else "classes"
