"""A finished search, with what it takes to use it, to report it and to repeat it."""

from __future__ import annotations

import platform
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from importlib.metadata import version

import numpy as np
import sympy

from symgp.algebra.interning import InternTable
from symgp.engine.result import Result
from symgp.inference.bands import Band
from symgp.inference.curve_error import CurveError
from symgp.inference.noise_models import noise_models
from symgp.inference.rivals import Rival
from symgp.inputs.validation import listed
from symgp.methods.settings import Settings
from symgp.process.notices import warn
from symgp.process.turns import thread_safe
from symgp.search.prior.knowledge import with_constants
from symgp.semantics.dataset import Dataset
from symgp.semantics.fitted import Fitted
from symgp.semantics.values import evaluate

Output = str | int | None

_SAMPLE_ROWS = 2000
# Bands are computed in blocks, since each row takes a number for every constant of every rival.
_BAND_ROWS = 16_384
_SMALLEST = 1e-300
_LIBRARIES = ("symgp", "sympy", "mpmath", "numpy", "scipy", "numba")


@thread_safe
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
        values = evaluate(formula, self.names, self._with_constants(columns))
        return self.within_domain(values, formula, dict(zip(self.inputs, columns, strict=True)))

    def interval(
        self, columns: np.ndarray, level: float = 0.95, noise: bool = True
    ) -> tuple[np.ndarray, np.ndarray]:
        """The ends of the band for a new measurement, or without `noise` for the curve itself."""
        ends = [band.interval(level) for band in self._bands(columns, noise)]
        low, high = (np.concatenate(end) for end in zip(*ends, strict=True))
        low = self.within_domain(low, self.formula(), dict(zip(self.inputs, columns, strict=True)))
        return low, np.where(np.isnan(low), np.nan, high)

    def deviations(self, columns: np.ndarray, noise: bool = True) -> np.ndarray:
        """The standard deviation of a new measurement, or without `noise` of the curve itself."""
        return np.concatenate([band.deviations() for band in self._bands(columns, noise)])

    def _bands(self, columns: np.ndarray, noise: bool) -> Iterator[Band]:
        rivals = self.rivals
        if not rivals[0].error.degrees_of_freedom and self.is_beyond_doubles:
            raise ValueError("there is no band for a target beyond the range of doubles")
        for start in range(0, max(columns.shape[1], 1), _BAND_ROWS):
            block = self._with_constants(columns[:, start : start + _BAND_ROWS])
            yield Band(rivals, self.names, block, noise)

    def _with_constants(self, columns: np.ndarray) -> np.ndarray:
        fixed = np.outer(list(self.constants.values()), np.ones(columns.shape[1]))
        return np.vstack([columns, fixed]) if len(fixed) else columns

    @property
    def rivals(self) -> tuple[Rival, ...]:
        """The result's rivals. A file from before there were any has the chosen formula alone."""
        return self.result.rivals or (Rival.of(self.result.best, self._error_on_sample()),)

    @np.errstate(all="ignore")
    def _error_on_sample(self) -> CurveError:
        result, data, expr = self.result, self.sample, self.formula()
        if result.evidence.is_lossless:
            return CurveError(expr)
        fitted = None if self.is_beyond_doubles else Fitted.of(InternTable().intern(expr), data)
        if fitted is None:
            return CurveError(expr, degrees_of_freedom=0.0)
        # A user's own loss was not saved.
        loss = "squared" if callable(self.settings.loss) else self.settings.loss
        models = noise_models(data, loss)
        if result.form is not None:
            named = {constant.name: constant.value for constant in result.constants}
            return CurveError.of(result.form, fitted, models[0], parameters=named)
        noise = min(models, key=lambda model: model.negative_log_likelihood(fitted)[0])
        return CurveError.of(expr, fitted, noise)

    @property
    def is_beyond_doubles(self) -> bool:
        """Whether the target was exact numbers beyond doubles, which the sample has rescaled."""
        values = evaluate(self.formula(), self.names, self.sample.columns)
        is_lost = np.mean(~np.isfinite(values) | (np.abs(values) < _SMALLEST)) > 0.5
        return bool(is_lost and self.formula() != 0 and np.mean(self.sample.target != 0) > 0.5)

    def all_rows(self) -> Dataset | None:
        """The rows that were fitted, without named constants, if the sample holds them all."""
        data, count = self.sample, len(self.inputs)
        errors = None if data.errors is None else np.vstack([data.errors[:count], data.errors[-1:]])
        own = replace(
            data, symbols=data.symbols[:count], columns=data.columns[:count], errors=errors
        )
        return own if own.fingerprint == self.fingerprint else None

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
            warn(
                f"{undefined} of {len(values)} rows are outside the formula's domain and give NaN",
                RuntimeWarning,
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
