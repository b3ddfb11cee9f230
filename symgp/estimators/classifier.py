"""Classification by formulas, as a scikit-learn estimator."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from scipy.special import log_softmax, softmax
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils.validation import check_is_fitted
from sympy import Expr, S

from symgp.algebra.language import Limits
from symgp.algebra.primitives import PrimitiveLike
from symgp.algebra.printing import latex
from symgp.estimators.learner import SymbolicLearner
from symgp.inputs.categories import is_category
from symgp.inputs.labels import class_factors, label_array, numbered
from symgp.inputs.validation import checked_weights, listed
from symgp.learners.cases import Cases
from symgp.learners.classification import classify
from symgp.process.turns import thread_safe


@thread_safe
class SymbolicClassifier(ClassifierMixin, SymbolicLearner):
    """Finds a formula f_k for each class k, whose probability is exp(f_k) / sum_j exp(f_j).

    Of two classes the first has the formula 0, so the second's is its log-odds.

    Parameters
    ----------
    method : "auto", or "gep" for one cell a formula and ADFs that they share.
    primitives : what a formula's terms are made of; None for the method's default set.
    max_time : seconds. With neither budget, at most about 30 s of work is done.
    max_evaluations : the number of models to score, repeats included.
    random_state : an integer or a NumPy generator; None draws from NumPy's global generator.
    limits : `Limits` on each formula's size and depth.
    class_weight : "balanced", or a mapping from labels to weights.
    options : `AutoOptions` or `GEPOptions`.

    Attributes
    ----------
    classes_, formulas_ : the labels in order, and the formula of each.
    class_prior_ : each class's share of the training rows, with their weights.
    program_ : with "gep", the ADFs and the main programs that call them; otherwise None.
    ranges_ : each column's least and greatest value in training.
    time_scales_ : the origin and unit of each column that was dates or durations.
    n_evaluations_, stop_reason_ : the number of models scored, and why the search ended.

    Examples
    --------
    >>> x, y = np.random.default_rng(0).uniform(-2, 2, (2, 300))
    >>> model = SymbolicClassifier(max_evaluations=100, random_state=0)
    >>> model.fit({"x": x, "y": y}, x * y > 0.5).predict({"x": [1, 1], "y": [0.4, 0.6]})
    array([False,  True])
    """

    def __init__(
        self,
        method: str = "auto",
        primitives: Sequence[PrimitiveLike] | None = None,
        max_time: float | None = None,
        max_evaluations: int | None = None,
        random_state: int | np.random.Generator | np.random.RandomState | None = None,
        limits: Limits | None = None,
        class_weight: str | Mapping[Any, float] | None = None,
        options: Any = None,
    ) -> None:
        self.method = method
        self.primitives = primitives
        self.max_time = max_time
        self.max_evaluations = max_evaluations
        self.random_state = random_state
        self.limits = limits
        self.class_weight = class_weight
        self.options = options

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Search for the formulas. A weight of 2 is the same as a repeated row."""
        started = time.time()
        names, columns = self._plain_columns(X)
        classes, numbers = numbered(self._labels(y, columns.shape[1]), is_category(y))
        weights = checked_weights(sample_weight, len(numbers))
        cases = Cases.of(names, columns, numbers, weights, len(classes))
        if self.class_weight is not None:
            factors = class_factors(self.class_weight, classes, cases.class_totals)
            cases = cases.class_weighted(factors)
        result = classify(cases, self._settings(cases.outputs), self._draw_seed(), started)
        if len(classes) == 2:
            result = result._replace(formulas=(S.Zero, *result.formulas))
        self.classes_, self.class_prior_ = classes, cases.class_totals / cases.total
        self._keep(result, names, X)
        return self

    def sympy(self, label: Any = None) -> Any:
        """A class's formula. Without a label: the second of two, or else a dict of all by label."""
        check_is_fitted(self)
        by_label: dict[Any, Expr] = dict(zip(self.classes_.tolist(), self.formulas_, strict=True))
        if label is None:
            return by_label if len(by_label) > 2 else self.formulas_[-1]
        if label not in by_label:
            raise ValueError(f"there is no class {label!r}; the classes are {listed(by_label)}")
        return by_label[label]

    def latex(self, label: Any = None) -> Any:
        """What `sympy` gives, for LaTeX's math mode."""
        found = self.sympy(label)
        if isinstance(found, dict):
            return {key: latex(formula, self._names) for key, formula in found.items()}
        return latex(found, self._names)

    def decision_function(self, X: Any) -> np.ndarray:
        """The formulas' values, a column for each class; of two classes, the log-odds alone."""
        scores = self._values(X)
        return scores[:, 1] if len(self.classes_) == 2 else scores

    def predict_proba(self, X: Any) -> np.ndarray:
        """A column for each of `classes_`. A row outside any formula's domain is all NaN."""
        return np.asarray(softmax(self._values(X), axis=1))

    def predict_log_proba(self, X: Any) -> np.ndarray:
        return np.asarray(log_softmax(self._values(X), axis=1))

    def predict(self, X: Any) -> np.ndarray:
        """The likeliest class of each row; outside a formula's domain, that of `class_prior_`."""
        scores = self._values(X, "get the commonest class, since a label cannot be NaN")
        scores[np.isnan(scores).any(axis=1)] = self.class_prior_
        return np.asarray(self.classes_[scores.argmax(axis=1)])

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy, also for labels that scikit-learn's metrics cannot sort."""
        predicted = self.predict(X)
        if predicted.dtype != object or all(isinstance(label, str) for label in self.classes_):
            return float(accuracy_score(y, predicted, sample_weight=sample_weight))
        hits = predicted == label_array(y, len(predicted))
        return float(np.average(hits, weights=checked_weights(sample_weight, len(hits))))
