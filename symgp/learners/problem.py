"""The columns that terms are built from, and the language that they are written in."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from symgp.algebra.language import Limits
from symgp.algebra.meter import Meter
from symgp.algebra.primitives import resolve_primitives
from symgp.engine.budget import Budget
from symgp.learners.cases import SEARCH_ROWS, Cases
from symgp.learners.term_models import ModelScorer
from symgp.methods.settings import Settings
from symgp.semantics.safe_language import SafeLanguage

# Screening all products of two columns takes time and memory as the square of their number.
_MOST_COLUMNS = 400
# Two columns that are this correlated differ only by their units and by rounding.
_COPY_CORRELATION = 1 - 1e-12


@dataclass(frozen=True, eq=False)
class TermProblem:
    """A term problem is the cases with only their useful columns, and a safe language in those.

    `choices` is the number of columns that vary. Naming one must pay for the choice among them all,
    since those that were left out were left out by looking at the target.
    """

    cases: Cases
    language: SafeLanguage
    choices: int

    @classmethod
    def of(cls, cases: Cases, settings: Settings, meter: Meter) -> TermProblem:
        data, ranges = cases.data, cases.ranges
        varying = np.flatnonzero(ranges[:, 1] > ranges[:, 0])
        kept = _without_copies(cases, _likeliest(cases.sample(SEARCH_ROWS), varying))
        symbols = tuple(data.symbols[index] for index in kept)
        if len(kept) < len(data.symbols):
            cases = replace(cases, data=replace(data, symbols=symbols, columns=data.columns[kept]))
        primitives, limits = resolve_primitives(settings.primitives), settings.limits or Limits()
        language = SafeLanguage(symbols, primitives, limits, ranges[kept], meter)
        return cls(cases, language, len(varying))

    def scorer(self, cases: Cases, budget: Budget) -> ModelScorer:
        """A scorer of models on some of the rows, or with another target."""
        return ModelScorer(self.language, cases, budget, self.choices)


def _likeliest(cases: Cases, columns: np.ndarray) -> np.ndarray:
    """Of too many columns, those whose values or squares follow the target best. Never none."""
    if len(columns) <= _MOST_COLUMNS:
        return columns if len(columns) else np.arange(1)
    probes = (cases.standardised_targets() * cases.shares).T
    strengths = np.zeros(len(cases.data.symbols))
    for block in np.array_split(columns, len(columns) // _MOST_COLUMNS):
        values = cases.standardised(cases.data.columns[block]).values
        for vectors in (values, cases.standardised(values**2).values):
            strengths[block] = np.maximum(strengths[block], ((vectors @ probes) ** 2).max(axis=1))
    return np.sort(np.argsort(-strengths, kind="stable")[:_MOST_COLUMNS])


def _without_copies(cases: Cases, columns: np.ndarray) -> np.ndarray:
    """The columns less any that is an earlier one in other units.

    The prior on coefficients would rather spread a term over its copies than give it to one.
    """
    sample = cases.first(SEARCH_ROWS)
    values = sample.standardised(sample.data.columns[columns]).values
    is_alike = np.tril(np.abs((values * sample.shares) @ values.T) > _COPY_CORRELATION, -1)
    is_new = ~is_alike.any(axis=1)
    for index in np.flatnonzero(~is_new):  # Other rows may yet tell them apart.
        pair = columns[[index, is_alike[index].argmax()]]
        own, earlier = cases.standardised(cases.data.columns[pair]).values
        is_new[index] = abs((own * earlier) @ cases.shares) < _COPY_CORRELATION
    return np.asarray(columns[is_new])
