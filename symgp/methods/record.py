"""A finished search, with what it takes to use it, to report it and to repeat it."""

from __future__ import annotations

import platform
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version

import numpy as np
import sympy

from symgp.engine.result import Result
from symgp.inputs.validation import listed
from symgp.methods.settings import Settings
from symgp.search.prior.knowledge import with_constants
from symgp.semantics.dataset import Dataset
from symgp.semantics.values import evaluate

Output = str | int | None

_SAMPLE_ROWS = 2000
_LIBRARIES = ("symgp", "sympy", "mpmath", "numpy", "scipy", "numba")


@dataclass(frozen=True)
class Run:
    """A run is a result with its settings and seed, and what it needs of the data.

    `target` names the column explained. `sample` holds up to about 2,000 of the `rows`, for
    plots and analysis, and `fingerprint` tells whether other data is the same. `versions` pairs
    Python and each library with its version.
    """

    result: Result
    settings: Settings
    seed: int
    target: str
    sample: Dataset
    rows: int
    versions: tuple[tuple[str, str], ...]
    fingerprint: str = ""

    @classmethod
    def of(
        cls, result: Result, settings: Settings, seed: int, target: str, data: Dataset, rows: int
    ) -> Run:
        sample = with_constants(data.with_extremes(_SAMPLE_ROWS), settings.prior)
        return cls(result, settings, seed, target, sample, rows, versions(), data.fingerprint)

    @property
    def names(self) -> tuple[str, ...]:
        """The inputs, then the named constants."""
        return self.sample.names

    @property
    def constants(self) -> Mapping[str, float]:
        return {} if self.settings.prior is None else self.settings.prior.constants

    @property
    def inputs(self) -> tuple[str, ...]:
        return self.names[: len(self.names) - len(self.constants)]

    @property
    def is_outlier(self) -> np.ndarray:
        """For each row of the sample, whether it was set aside."""
        return np.isin(self.sample.row_numbers, self.result.outliers)

    def formula(self, index: int | None = None) -> sympy.Expr:
        """The chosen formula, or one of the front."""
        front = self.result.front
        if index is not None and not -len(front) <= index < len(front):
            raise IndexError(f"index must be from 0 to {len(front) - 1}, not {index}")
        return (self.result.best if index is None else front[index]).expression

    def predict(self, columns: np.ndarray, index: int | None = None) -> np.ndarray:
        """The formula's values, given a row for each input; NaN with a warning where undefined."""
        formula = self.formula(index)
        fixed = np.outer(list(self.constants.values()), np.ones(columns.shape[1]))
        values = evaluate(
            formula, self.names, np.vstack([columns, fixed]) if len(fixed) else columns
        )
        return self.within_domain(values, formula, dict(zip(self.inputs, columns, strict=True)))

    def within_domain(
        self, values: np.ndarray, formula: sympy.Expr, columns: Mapping[str, np.ndarray]
    ) -> np.ndarray:
        """NaN where a column is not as it was declared, and a warning that counts all NaNs."""
        for name in {symbol.name for symbol in formula.free_symbols} & columns.keys():
            if name in self.settings.positive:
                values[columns[name] <= 0] = np.nan
            if name in self.settings.integer:
                values[columns[name] % 1 != 0] = np.nan
        if undefined := int((values != values).sum()):
            warnings.warn(
                f"{undefined} of {len(values)} rows are outside the formula's domain and give NaN",
                RuntimeWarning,
                stacklevel=4,
            )
        return values


def run_for(runs: Sequence[Run], output: Output) -> Run:
    """The run for a target's name or position, which may be None if there is only one."""
    for place, run in enumerate(runs):
        if output in (run.target, place, place - len(runs)) or (output is None and len(runs) == 1):
            return run
    raise ValueError(f"choose an output: one of {listed(run.target for run in runs)}")


@cache
def versions() -> tuple[tuple[str, str], ...]:
    return (("Python", platform.python_version()), *((name, version(name)) for name in _LIBRARIES))
