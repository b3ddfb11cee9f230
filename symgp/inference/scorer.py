"""The error of an expression as it is, with no fitting: what the published methods select by."""

from __future__ import annotations

import math

import numpy as np

from symgp.algebra.interning import Interned
from symgp.inference.noise_models import NoiseModel
from symgp.semantics.dataset import Dataset
from symgp.semantics.fitted import Fitted
from symgp.semantics.values import Values


class Scorer:
    """A scorer measures expressions against a target, and remembers the errors that it found.

    An error is the mean squared residual over the target's variance, or with a `loss` the weighted
    mean of that. It is infinite if the expression is undefined on some row.
    """

    def __init__(self, data: Dataset, values: Values, loss: NoiseModel | None = None) -> None:
        self._data, self._values, self._loss = data, values, loss
        self._errors: dict[Interned, float] = {}
        self._scale = np.sqrt(data.weights / len(data)) / data.spread
        self._is_uniform = np.ptp(data.weights) == 0 and 1e-100 < data.spread < 1e100

    def has_scored(self, node: Interned) -> bool:
        return node in self._errors

    def forget(self) -> None:
        self._errors.clear()

    @Values.guard()
    def outputs(self, node: Interned) -> np.ndarray | None:
        """One value for each row, not to be written to; None if any is undefined."""
        try:
            outputs = self._values.vector(node)
            return outputs if math.isfinite(outputs.dot(self._scale)) else None
        except FloatingPointError:
            return None

    def error(self, node: Interned) -> float:
        error = self._errors.get(node)
        if error is None:
            error = self._errors[node] = self.trial_error(node)
        return error

    def trial_error(self, node: Interned) -> float:
        """The error, without marking the expression as one that the search has scored."""
        try:
            error = self._measure(node)
        except FloatingPointError:
            return math.inf
        return error if error < math.inf else math.inf

    @np.errstate(all="ignore")
    def error_of(self, outputs: np.ndarray | None) -> float:
        """The squared error of some outputs, on the scale of `error` without a loss."""
        error = math.inf if outputs is None else self._squared_error(outputs)
        return error if error < math.inf else math.inf

    @Values.guard()
    def _measure(self, node: Interned) -> float:
        if self._loss is None:
            return self._squared_error(self._values.of(node))
        fitted = Fitted(node, self._data, self._values, self._values.vector(node))
        with np.errstate(all="ignore"):
            return float(self._data.weights @ self._loss.row_losses(fitted)[0]) / len(self._data)

    def _squared_error(self, outputs: np.ndarray) -> float:
        residual = outputs - self._data.target
        if self._is_uniform:
            return float(residual.dot(residual) * self._scale[0] ** 2)
        residual *= self._scale
        return float(residual.dot(residual))
