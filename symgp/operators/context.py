"""The context, which is all that an operator may look at besides its parents."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import sympy

from symgp.algebra.interning import Interned
from symgp.algebra.language import Language
from symgp.algebra.meter import UNMETERED, Event, Meter
from symgp.bank.donors import DonorSupply
from symgp.bank.enumeration import Bank
from symgp.bank.library import Library
from symgp.fitting.fitter import Fitter
from symgp.inference.noise_models import NoiseModel
from symgp.inference.scorer import Scorer
from symgp.operators.site_impacts import ImpactTables
from symgp.semantics.dataset import Dataset
from symgp.semantics.subtrees import SubtreeTables
from symgp.semantics.values import Values

# The builder may make this many nodes before those that no member holds are released.
_SPARE_NODES = 60_000
# Enough rows to tell formulas apart, where a whole population's outputs are compared.
_SAMPLE_ROWS = 256
# The cache of values holds the subexpressions of a large population, within a limit on bytes.
_CACHED_VECTORS, _MOST_BYTES = 6000, 256 << 20
# On few rows a vector's overhead outweighs its values, so it is given room for at least this many.
_LEAST_VECTOR = 300
_DEFAULT_BANK_ENTRIES = 1000


class Context:
    """A context gives operators the language, the rows, and tools that are made on first use.

    A tool never changes a result by what it has cached, except `donors`, which keeps the shapes
    that earlier grafts drew. Operators count their work on the `meter`, which in a search is its
    budget. `trials` is the number of candidates that they have run on the rows and then discarded.
    `leeway` is passed on to the fitter.
    """

    def __init__(
        self,
        language: Language,
        data: Dataset,
        donors: DonorSupply | None = None,
        loss: NoiseModel | None = None,
        meter: Meter = UNMETERED,
        values: Values | None = None,
        leeway: np.ndarray | None = None,
    ) -> None:
        self.language, self.builder = language, language.builder
        self.data, self.meter = data, meter
        cache_bytes = min(_CACHED_VECTORS * 8 * max(len(data), _LEAST_VECTOR), _MOST_BYTES)
        self.values = Values(data.symbols, data.columns, cache_bytes) if values is None else values
        self.scorer = Scorer(data, self.values, loss)
        self.impacts = ImpactTables(self.values, data.weights)
        self.trials = 0
        self._given_donors, self._leeway = donors, leeway
        self._node_limit = len(self.builder) + _SPARE_NODES

    @cached_property
    def fitter(self) -> Fitter:
        return Fitter(self.data, self.meter, self._leeway)

    @cached_property
    def donors(self) -> DonorSupply:
        """The grafts' donors: those that the context was given, or else a small bank's."""
        if self._given_donors is not None:
            return self._given_donors
        columns = self.data.columns
        bank = Bank(self.language, columns, _DEFAULT_BANK_ENTRIES, np.random.default_rng(0))
        return DonorSupply(self.language, bank, columns, self.meter)

    @cached_property
    def library(self) -> Library:
        return Library(self.language, self.data, self.meter)

    @cached_property
    def subtrees(self) -> SubtreeTables:
        return SubtreeTables(self.values, len(self.data))

    @property
    def sample(self) -> Context:
        """A context on a fair sample of the rows, for comparing many vectors at once."""
        return self if len(self.data) <= _SAMPLE_ROWS else self._sample

    @cached_property
    def _sample(self) -> Context:
        return Context(self.language, self.data.rows(slice(_SAMPLE_ROWS)), meter=self.meter)

    def outputs(self, node: Interned) -> np.ndarray | None:
        """One value for each row, not to be written to; None if any is undefined."""
        return self.scorer.outputs(node)

    def error(self, node: Interned) -> float:
        """The error that the search selects by; infinite if undefined on any row."""
        return self.scorer.error(node)

    def trial_error(self, node: Interned) -> float:
        """The error, without marking the expression as one that the search has scored."""
        return self.scorer.trial_error(node)

    def count_trials(self, count: int, size: float) -> None:
        """Count so many discarded candidates, of about this size, as evaluations."""
        self.trials += count
        self.meter.count(Event.TRIAL, count * size, count * size * len(self.data))
        self.meter.count_evaluations(count, size)

    def admit(self, child: Interned, otherwise: sympy.Expr) -> sympy.Expr:
        """The child if the language allows it; Koza copies a parent in place of one too deep."""
        return child.expr if self.language.allows(child) else otherwise

    def release_all_but(self, live: Iterable[sympy.Expr]) -> bool:
        """Keep memory flat, if it is time to. No `Interned` may be held across this call."""
        if len(self.builder) <= self._node_limit:
            return False
        self.builder.keep_only(live)
        self.scorer.forget()
        self.impacts.forget()
        self._node_limit = len(self.builder) + _SPARE_NODES
        return True


# Parents and children are SymPy expressions, or genotypes where the method has them.
Operator = Callable[[Sequence[Any], Context, np.random.Generator], list[Any]]
