"""A finished search, with what it takes to use it, to report it and to repeat it."""

from __future__ import annotations

import copy
import hashlib
import platform
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cache
from importlib.metadata import version
from typing import Any

import numpy as np
import sympy

from symgp.algebra.interning import InternTable
from symgp.engine.result import Result
from symgp.inference.bands import Band
from symgp.inference.curve_error import CurveError
from symgp.inference.noise_models import noise_models
from symgp.inference.rivals import Rival
from symgp.inputs.times import TimeScale
from symgp.inputs.validation import listed
from symgp.methods.row_summary import RowSummary, Source, rough_range
from symgp.methods.settings import Settings
from symgp.process.notices import warn
from symgp.process.turns import thread_safe
from symgp.search.prior.knowledge import with_constants
from symgp.semantics.dataset import Dataset
from symgp.semantics.finite_limits import at_limits
from symgp.semantics.fitted import Fitted
from symgp.semantics.values import evaluate
from symgp.semantics.wide_range import predictions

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

    `target` names the column explained, and `versions` pairs Python and each library with its
    version. `sample` holds up to about 2,000 of the `rows`, for plots and analysis. A run that was
    pickled, or saved without them, has a `summary` in their place. `fingerprint` tells whether
    other data has the same rows, and `order` whether they stand in the same order. `source` is the
    table that the command line read. `times` has a scale for each column that held times.
    """

    result: Result
    settings: Settings
    seed: int
    target: str
    sample: Dataset | None
    rows: int
    versions: tuple[tuple[str, str], ...]
    fingerprint: str = ""
    order: str = ""
    summary: RowSummary | None = None
    source: Source | None = None
    times: tuple[TimeScale, ...] = ()

    @classmethod
    def of(
        cls, result: Result, settings: Settings, seed: int, target: str, data: Dataset, rows: int
    ) -> Run:
        run = cls(result, settings, seed, target, None, rows, versions(), data.fingerprint)
        return run.with_rows(data)

    def with_rows(self, data: Dataset) -> Run:
        """The run with a sample of the data that it was fitted to."""
        sample = with_constants(data.with_extremes(_SAMPLE_ROWS), self.settings.prior)
        order = self.order if data.origins is None else _order_of(data)
        return replace(self, sample=sample, order=order, summary=None)

    def without_rows(self) -> Run:
        """The run with only a summary of its data."""
        if self.sample is None:
            return self
        error = None if self.result.rivals else self._error_on(self.sample)
        summary = RowSummary(
            self.names, self.ranges, self.has_errors, self.is_beyond_doubles, error
        )
        return replace(self, sample=None, summary=summary)

    def __reduce__(self) -> tuple[Any, ...]:
        # Pickles get passed on, by people who do not expect them to hold the data.
        bare = self.without_rows()
        return Run, tuple(getattr(bare, field.name) for field in fields(bare))

    def __copy__(self) -> Run:
        """A copy stays in the process, so it keeps the rows that a pickle leaves out."""
        return replace(self)

    def __deepcopy__(self, memo: dict[int, Any]) -> Run:
        return Run(*(copy.deepcopy(getattr(self, field.name), memo) for field in fields(self)))

    def has_order_of(self, data: Dataset) -> bool:
        """Whether the same rows are numbered as they were. Format 1 recorded no order."""
        return self.order in ("", _order_of(data))

    @property
    def held_rows(self) -> Dataset:
        """The sample, for what cannot do without it."""
        if self.sample is None:
            raise ValueError("the model holds no rows, since it was saved or pickled without")
        return self.sample

    @property
    def ranges(self) -> tuple[tuple[float, float], ...]:
        """Each input's range, rounded outwards."""
        if self.summary is not None:
            return self.summary.ranges
        return tuple(map(rough_range, self.held_rows.columns[: len(self.inputs)]))

    @property
    def has_errors(self) -> bool:
        """Whether uncertainties were stated."""
        return self.summary.has_errors if self.summary else self.held_rows.errors is not None

    @property
    def names(self) -> tuple[str, ...]:
        """The inputs, then the named constants."""
        return (self.summary or self.held_rows).names

    @property
    def constants(self) -> Mapping[str, float]:
        return {} if self.settings.prior is None else self.settings.prior.constants

    @property
    def inputs(self) -> tuple[str, ...]:
        return self.names[: len(self.names) - len(self.constants)]

    @property
    def is_outlier(self) -> np.ndarray:
        """For each row of the sample, whether it was set aside."""
        return np.isin(self.held_rows.row_numbers, self.result.outliers)

    def time_scale(self, column: str) -> TimeScale | None:
        return next((scale for scale in self.times if scale.column == column), None)

    def formula(self, index: int | None = None) -> sympy.Expr:
        """The chosen formula, or one of the front."""
        front = self.result.front
        if index is not None and not -len(front) <= index < len(front):
            raise IndexError(f"index must be from 0 to {len(front) - 1}, not {index}")
        return (self.result.best if index is None else front[index]).expression

    def predict(self, columns: np.ndarray, index: int | None = None) -> np.ndarray:
        """The formula's values, given a row for each input; NaN with a warning where undefined."""
        formula = self.formula(index)
        values = predictions(formula, self.names, self._table(columns))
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
            block = self._table(columns[:, start : start + _BAND_ROWS])
            yield Band(rivals, self.names, block, noise)

    def _table(self, columns: np.ndarray) -> np.ndarray:
        """The inputs and named constants. The user's own formula takes its finite limits."""
        table = self._with_constants(columns)
        return table if self.result.form is None else at_limits(self.formula(), self.names, table)

    def _with_constants(self, columns: np.ndarray) -> np.ndarray:
        fixed = np.outer(list(self.constants.values()), np.ones(columns.shape[1]))
        return np.vstack([columns, fixed]) if len(fixed) else columns

    @property
    def rivals(self) -> tuple[Rival, ...]:
        """The result's rivals. A file from before there were any has the chosen formula alone."""
        if self.result.rivals:
            return self.result.rivals
        error = self.summary.error if self.summary else self._error_on(self.held_rows)
        return (Rival.of(self.result.best, error),)

    @np.errstate(all="ignore")
    def _error_on(self, data: Dataset) -> CurveError:
        result, expr = self.result, self.formula()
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
        if self.summary is not None:
            return self.summary.is_beyond_doubles
        values = evaluate(self.formula(), self.names, self.held_rows.columns)
        is_lost = np.mean(~np.isfinite(values) | (np.abs(values) < _SMALLEST)) > 0.5
        return bool(is_lost and self.formula() != 0 and np.mean(self.held_rows.target != 0) > 0.5)

    def all_rows(self) -> Dataset | None:
        """The rows that were fitted, without named constants, if the sample holds them all."""
        if self.sample is None:
            return None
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


def _order_of(data: Dataset) -> str:
    """A hash of the rows' numbers in the user's table, which the fingerprint ignores."""
    return hashlib.sha256(np.ascontiguousarray(data.row_numbers, "<i8").data).hexdigest()


def run_for(runs: Sequence[Run], output: Output) -> Run:
    """The run for a target's name or position, which may be None if there is only one."""
    for place, run in enumerate(runs):
        if output in (run.target, place, place - len(runs)) or (output is None and len(runs) == 1):
            return run
    raise ValueError(f"choose an output: one of {listed(run.target for run in runs)}")


@cache
def versions() -> tuple[tuple[str, str], ...]:
    return (("Python", platform.python_version()), *((name, version(name)) for name in _LIBRARIES))
