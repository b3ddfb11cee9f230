"""What an operator may look at."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import sympy

from symgp.algebra.interning import Interned
from symgp.algebra.language import Language
from symgp.algebra.sites import Path
from symgp.bank.enumeration import Bank
from symgp.bank.library import Library
from symgp.bank.stock import Stock
from symgp.fitting.fitter import Fitter
from symgp.inference.noise_models import Additive
from symgp.semantics.dataset import Dataset
from symgp.semantics.fitted import Fitted
from symgp.semantics.subtrees import SubtreeTables
from symgp.semantics.values import Values
from symgp.semantics.weighted_sums import Basis

_SPARE_NODES = 60_000
_SAMPLE_ROWS = 256
_CACHED_VECTORS, _MOST_BYTES = 6000, 256 << 20


class Context:
    """The language, the rows, and caches derived from them. A cache never changes a result,
    except `stock`, which keeps the donors that earlier grafts drew.

    `work` adds up the estimated seconds that operators spend beyond making a child. It is counted,
    not timed, so that a budget of work gives the same search on every machine.

    `trials` adds up the whole candidates that operators ran on the rows and then discarded. The
    loop counts each as an evaluation.
    """

    def __init__(
        self,
        language: Language,
        data: Dataset,
        bank: Bank | None = None,
        loss: Additive | None = None,
    ) -> None:
        self.language = language
        self.builder = language.builder
        self.data = data
        self.values = Values(
            data.symbols, data.columns, min(_CACHED_VECTORS * 8 * max(len(data), 300), _MOST_BYTES)
        )
        self.errors: dict[Interned, float] = {}
        self.impacts: dict[tuple[Interned, str], tuple[list[Path], np.ndarray]] = {}
        self.work = 0.0
        self.trials = 0
        # Set by a method whose genotypes are weighted sums.
        self.basis: Basis | None = None
        self._bank, self._loss = bank, loss
        self._scale = np.sqrt(data.weights / len(data)) / data.spread
        self._is_uniform = np.ptp(data.weights) == 0 and 1e-100 < data.spread < 1e100
        self._node_limit = len(self.builder) + _SPARE_NODES

    @cached_property
    def fitter(self) -> Fitter:
        return Fitter(self.data)

    @cached_property
    def stock(self) -> Stock:
        bank = self._bank or Bank(self.language, self.data.columns, 1000, np.random.default_rng(0))
        return Stock(self.language, bank, self.data.columns)

    @cached_property
    def library(self) -> Library:
        return Library(self.language, self.data)

    @cached_property
    def subtrees(self) -> SubtreeTables:
        return SubtreeTables(self.values, len(self.data))

    @property
    def sample(self) -> Context:
        """A context on a fair sample of the rows, for comparing many vectors at once."""
        return self if len(self.data) <= _SAMPLE_ROWS else self._sample

    @cached_property
    def _sample(self) -> Context:
        return Context(self.language, self.data.rows(slice(_SAMPLE_ROWS)))

    def take_work(self) -> float:
        """The work done since the last call, by operators and by the tools that they used."""
        made = vars(self)
        meters = [self, *(made[tool] for tool in ("fitter", "stock", "library") if tool in made)]
        total = sum(meter.work for meter in meters)
        for meter in meters:
            meter.work = 0.0
        return total + (self._sample.take_work() if "_sample" in made else 0.0)

    def count_trials(self, count: int, size: float) -> None:
        """Charge for making and running so many candidates, of about this size, to discard."""
        self.trials += count
        self.work += count * (3e-6 + size * (8e-7 + 4e-10 * len(self.data)))

    @Values.guard()
    def outputs(self, node: Interned) -> np.ndarray | None:
        """One value for each row, not to be written to; None if any is undefined."""
        try:
            outputs = self.values.vector(node)
            return outputs if math.isfinite(outputs.dot(self._scale)) else None
        except FloatingPointError:
            return None

    def error(self, node: Interned) -> float:
        """The mean squared error over the target's variance; infinite if undefined on any row.

        With a `loss`, it is the weighted mean of that.
        """
        error = self.errors.get(node)
        if error is None:
            error = self.errors[node] = self.trial_error(node)
        return error

    def trial_error(self, node: Interned) -> float:
        """The error, without marking the expression as one that the search has scored."""
        try:
            error = self._measure(node)
        except FloatingPointError:
            return math.inf
        return error if error < math.inf else math.inf

    @Values.guard()
    def _measure(self, node: Interned) -> float:
        if self._loss is not None:
            fitted = Fitted(node, self.data, self.values, self.values.vector(node))
            with np.errstate(all="ignore"):
                return float(self.data.weights @ self._loss.per_row(fitted)[0]) / len(self.data)
        return self._squared_error(self.values.of(node))

    @np.errstate(all="ignore")
    def error_of(self, outputs: np.ndarray | None) -> float:
        """The squared error of some outputs, on the scale of `error`."""
        error = math.inf if outputs is None else self._squared_error(outputs)
        return error if error < math.inf else math.inf

    def _squared_error(self, outputs: np.ndarray) -> float:
        residual = outputs - self.data.target
        if self._is_uniform:
            return float(residual.dot(residual) * self._scale[0] ** 2)
        residual *= self._scale
        return float(residual.dot(residual))

    def admit(self, child: Interned, otherwise: sympy.Expr) -> sympy.Expr:
        """The child if the language allows it; Koza copies a parent in place of one too deep."""
        return child.expr if self.language.allows(child) else otherwise

    def release_all_but(self, live: Iterable[sympy.Expr]) -> bool:
        """Keep memory flat, if it is time to. No `Interned` may be held across this call."""
        if len(self.builder) <= self._node_limit:
            return False
        self.builder.keep_only(live)
        self.errors.clear()
        self.impacts.clear()
        self._node_limit = len(self.builder) + _SPARE_NODES
        return True


# Parents and children are SymPy expressions, or genotypes where the method has them.
Operator = Callable[[Sequence[Any], Context, np.random.Generator], list[Any]]
