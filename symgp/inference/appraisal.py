"""Judging a formula on many rows: its description length, and whether it fits to the last digit."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import sympy

from symgp.algebra.language import Language
from symgp.algebra.packing import reduce_verbatim
from symgp.inference.description_length import (
    SHORT_DIGITS,
    length_of_formula,
    significant_digits,
    small_sample_correction,
)
from symgp.inference.form_prior import FormPrior
from symgp.inference.noise_models import Additive, NoiseModel, RowLoss, noise_models
from symgp.inference.noise_models.correlated import Axis, correlation_about, likeliest_correlation
from symgp.inference.noise_models.outliers import WithOutliers, likeliest_outliers
from symgp.inputs.precision import Precision, Recording
from symgp.semantics.dataset import Dataset
from symgp.semantics.derivation import Trail
from symgp.semantics.fitted import Fitted
from symgp.semantics.individual import Individual
from symgp.semantics.tolerance import EXACT_ERROR
from symgp.semantics.values import Values

# How far arithmetic in doubles, and constants fitted in them, can move a value.
_ARITHMETIC_SLACK = 1e-12
# The true formula uses only this share of that on average, which is a few units in the last place.
_TYPICAL_SLACK = 3e-3
# A formula with a larger error than this fits no data to its last digit.
_WORTH_CHECKING = 1e-4
# A smaller relative miss may come from arithmetic that lost digits, and makes no row an outlier.
_LEAST_SLIP = 1e-9
# The only row that is missed must be so by this many times as much as any other.
_CLEAR_SLIP = 1e3
# A long constant needs this many informative rows to bear it out.
_ROWS_PER_CONSTANT = 3
# So many exact rows, less one, show that a miss in the last digit is a slip and not rounding.
_ROWS_TO_SHOW_A_SLIP = 10
# To meet rounded values exactly with so few short constants is no accident of the rounding.
_PLAIN_CONSTANTS = 2
# With more long constants than this, a fit to a few recorded digits could be an accident.
_FEW_CONSTANTS = 4


@dataclass(slots=True, eq=False)
class Candidate(Individual):
    """A candidate is a formula as judged on many rows.

    `is_exact` says that it fits to about 12 digits on every row, `fits_doubles` that it fits as
    well as doubles allow, and `fits_digits` as well as the data was recorded. `long_constants`
    counts the floats that are not short decimals. These and the error leave out the rows that its
    `noise` sets aside. `trail` says how it was found.
    """

    complexity: float = 0.0
    description_length: float = math.inf
    noise: NoiseModel = field(default_factory=Additive)
    is_exact: bool = False
    fits_doubles: bool = False
    fits_digits: bool = False
    long_constants: int = 0
    trail: Trail = ()

    __reduce__ = reduce_verbatim

    def with_trail(self, trail: Trail) -> Candidate:
        return replace(self, trail=trail)

    @property
    def needs_pole_check(self) -> bool:
        """A fit to the last digit vouches for its poles, unless few digits meet many constants."""
        return not self.fits_doubles and not (
            self.fits_digits and self.long_constants <= _FEW_CONSTANTS
        )


class _Agreement(NamedTuple):
    """How closely a formula meets the rows, in the terms of `Candidate`."""

    is_exact: bool = False
    fits_doubles: bool = False
    fits_digits: bool = False


class Appraiser:
    """An appraiser turns formulas into candidates, on fixed rows and under a loss's models."""

    def __init__(
        self, language: Language, data: Dataset, precision: Precision, loss: str | RowLoss
    ) -> None:
        self.language, self.data = language, data
        self._noise_models = noise_models(data, loss)
        self.seeks_outliers = loss == "auto"
        self._precision = precision
        self._axis: Axis | None = None
        # Rows that share their misfit with their neighbours count for less.
        self.share_of_rows = 1.0
        self._prior = FormPrior(len(data.symbols), language.shapes)
        self._values = Values(data.symbols, data.columns, max_bytes=8 << 20)
        commonest = int(np.unique_counts(data.target).counts.max())
        self._informative_rows = (
            data.repeats * (len(data) - commonest) if 2 * commonest > len(data) else math.inf
        )
        self._small_target = float(np.quantile(np.abs(data.target[:4096]), 0.2))

    def first_rows(self) -> Dataset:
        """The rows, weighted for a fit that has no formula to go by."""
        return self._noise_models[0].least_squares_rows(self.data)

    def fitted(self, expr: sympy.Expr) -> Fitted | None:
        """The formula's values on the rows, or None if it is undefined on some."""
        return Fitted.of(self.language.builder.intern(expr), self.data, self._values)

    @np.errstate(all="ignore")
    def likeliest_noise(self, fitted: Fitted) -> NoiseModel:
        """The likeliest of the loss's models; under the default loss, with or without outliers."""
        if self.seeks_outliers and (lone := self._lone_slip(fitted)) is not None:
            return lone
        models = [self._likeliest_plain_noise(fitted)]
        if self.seeks_outliers:
            found = (likeliest_outliers(fitted, m, self._rounding) for m in self._noise_models)
            models += filter(None, found)
        return _likeliest(models, fitted)

    def _likeliest_plain_noise(self, fitted: Fitted) -> NoiseModel:
        return _likeliest(self._noise_models, fitted)

    @cached_property
    def _rounding(self) -> np.ndarray:
        return self._rounding_on(self.data)

    def _rounding_on(self, data: Dataset) -> np.ndarray:
        """On each row, the miss that the target's digits or arithmetic could explain."""
        arithmetic = _LEAST_SLIP * (np.abs(data.target) + self._small_target)
        return self._precision.target_step(data) + arithmetic

    def outliers_of_constant(self) -> tuple[int, ...]:
        """The origins of the rows that a constant would set aside."""
        fitted = self.fitted(sympy.Float(float(np.median(self.data.target))))
        noise = None if fitted is None else self.likeliest_noise(fitted)
        return noise.origins if isinstance(noise, WithOutliers) else ()

    @np.errstate(all="ignore")
    def extended(self, noise: NoiseModel, fitted: Fitted) -> NoiseModel:
        """A model that was chosen on this appraiser's rows, with the outliers among more rows."""
        data = fitted.data
        if not self.seeks_outliers or len(data) <= len(self.data):
            return noise
        found = likeliest_outliers(fitted, noise.plain, self._rounding_on(data))
        if found is None or (found.may_be_misfit and not isinstance(noise, WithOutliers)):
            return noise
        base = noise.base if isinstance(noise, WithOutliers) else noise
        return WithOutliers.of(base, data, found.outliers(fitted) | noise.outliers(fitted))

    @np.errstate(all="ignore")
    def appraise(self, expr: sympy.Expr) -> Candidate | None:
        """Judge a formula as it is, with no refitting.

        None if it is undefined on some row, or could only be memorising a few.
        """
        fitted, data = self.fitted(expr), self.data
        if fitted is None:
            return None
        error = _error(fitted, data.spread)
        if not error < math.inf:
            return None
        complexity, floats = self._prior.complexity(fitted.node), fitted.floats[1]
        long_constants = int(np.count_nonzero(significant_digits(floats) > SHORT_DIGITS))
        # Where most rows share one value, only the others can bear a formula out.
        if complexity and _ROWS_PER_CONSTANT * long_constants > self._informative_rows:
            return None
        noise, agreement = self._explanation(fitted)
        if self._axis is not None and not agreement.fits_digits:
            noise = self._with_correlation(noise, fitted, self._axis)
        if isinstance(noise, WithOutliers):
            error = _error(noise.kept(fitted), data.spread)
        return Candidate(
            (expr,),
            error,
            fitted.node.size,
            complexity=complexity,
            description_length=self._description_length(fitted, noise, agreement.fits_doubles),
            noise=noise,
            long_constants=long_constants,
            **agreement._asdict(),
        )

    @np.errstate(all="ignore")
    def allow_correlation(self, best: sympy.Expr) -> None:
        """Let noise be correlated from now on, if it is so about the `best` formula of a search.

        A search does not allow it, since the misfit of most of its formulas would pass for it.
        """
        fitted = self.fitted(best) if self.seeks_outliers else None
        if fitted is None:
            return
        noise, agreement = self._explanation(fitted)
        if not (agreement.fits_digits or agreement.is_exact):
            found = correlation_about(noise.kept(fitted), noise.plain)
            self._axis = None if found is None else found.axis

    def _with_correlation(self, noise: NoiseModel, fitted: Fitted, axis: Axis) -> NoiseModel:
        """The likeliest model, given the likeliest for independent noise."""
        kept, models = noise.kept(fitted), [noise]
        # The size of a random walk can happen to follow its level, so additive noise is tried too.
        for base in dict.fromkeys((noise.plain, self._noise_models[0])):
            found = likeliest_correlation(kept, base, axis.column)
            if found.gain(kept) > 0 and not found.is_misfit(kept):
                models.append(
                    replace(noise, base=found) if isinstance(noise, WithOutliers) else found
                )
        return _likeliest(models, fitted)

    def _explanation(self, fitted: Fitted) -> tuple[NoiseModel, _Agreement]:
        """The likeliest noise, and how closely the formula meets the rows that this keeps."""
        agreement = self._agreement(fitted, self._precision)
        if agreement.is_exact:
            return self._likeliest_plain_noise(fitted), agreement
        if self.seeks_outliers and (lone := self._lone_slip(fitted)) is not None:
            others = self._agreement(lone.kept(fitted), self._precision)
            if others.fits_doubles:
                return lone, others
        if agreement.fits_digits:
            return self._likeliest_plain_noise(fitted), agreement
        noise = self.likeliest_noise(fitted)
        # Wrong rows that lie together are more likely a part of the law that is still missing.
        if isinstance(noise, WithOutliers) and noise.are_scattered:
            kept = noise.kept(fitted)
            if _error(kept, kept.data.spread) < _WORTH_CHECKING:
                # A wrong value may have more digits than the others, which hides their rounding.
                recording = Recording.of(kept.data.target)
                agreement = self._agreement(kept, replace(self._precision, target=recording))
        if isinstance(noise, WithOutliers) and noise.may_be_misfit:
            needed = _ROWS_PER_CONSTANT * len(fitted.floats.values) + len(noise.origins)
            if not agreement.fits_digits or len(self.data) < needed:
                return self._likeliest_plain_noise(fitted), _Agreement()
        return noise, agreement

    def _lone_slip(self, fitted: Fitted) -> WithOutliers | None:
        """The model with the only row that is missed at all, even if rounding could explain it."""
        if self._informative_rows < math.inf or len(self.data) < _ROWS_TO_SHOW_A_SLIP:
            return None
        misses = np.abs(fitted.residuals) / (np.abs(self.data.target) + self._small_target + 1e-300)
        is_missed = misses > _LEAST_SLIP
        if (
            np.count_nonzero(is_missed) != 1
            or misses.max() < _CLEAR_SLIP * misses[~is_missed].max()
        ):
            return None
        lone = WithOutliers.of(self._noise_models[0], self.data, is_missed)
        return replace(lone, may_be_misfit=True)

    def _description_length(self, fitted: Fitted, noise: NoiseModel, fits_doubles: bool) -> float:
        digits = significant_digits(fitted.floats.values)
        is_plain = fits_doubles and len(digits) <= _PLAIN_CONSTANTS and all(digits <= SHORT_DIGITS)
        blurred = None if is_plain else self._with_rounding_errors(fitted, noise)
        if blurred is None:
            return self._length_under(fitted, noise, fits_doubles)
        if not isinstance(noise, WithOutliers):
            noise = self._likeliest_plain_noise(blurred)
        return self._length_under(blurred, noise, fits_doubles=False)

    def _with_rounding_errors(self, fitted: Fitted, noise: NoiseModel) -> Fitted | None:
        """The fit with the misses that rounding alone would leave, if its own are smaller.

        A formula cannot do better than to round to every recorded value. Without this floor, a term
        would be rewarded for following the pattern of the rounding itself.
        """
        if not self._precision.target.is_rounded or self._informative_rows < math.inf:
            return None
        is_kept, target = ~noise.outliers(fitted), self.data.target
        errors = self._precision.target_step(self.data) / math.sqrt(12)
        is_seen = is_kept & (errors > _ARITHMETIC_SLACK * np.abs(target))
        if not is_seen.any() or np.mean((fitted.residuals[is_seen] / errors[is_seen]) ** 2) >= 1:
            return None
        return fitted.with_values(np.where(is_seen, target - errors, fitted.values))

    def _length_under(self, fitted: Fitted, noise: NoiseModel, fits_doubles: bool) -> float:
        repeats, floats = self.data.repeats, fitted.floats.values
        residuals = noise.negative_log_likelihood(fitted)[0]
        length = length_of_formula(fitted, self._prior, noise)
        if fits_doubles:  # Among these, a smaller residual is only luck in the rounding.
            models = self._noise_models
            if isinstance(noise, WithOutliers):
                models = [replace(noise, base=model) for model in models]
            residuals = min(m.negative_log_likelihood(fitted, perfect=True)[0] for m in models)
        else:
            length += small_sample_correction(
                len(floats), repeats * int((~noise.outliers(fitted)).sum())
            )
        return _finite(self.share_of_rows * repeats * residuals + length)

    def _agreement(self, fitted: Fitted, precision: Precision) -> _Agreement:
        """Compare each row's residual with what arithmetic and the data's rounding explain."""
        data, misses = fitted.data, np.abs(fitted.residuals)
        error = _error(fitted, data.spread)
        # With a constant for nearly every row, any formula can pass through them all.
        if error >= _WORTH_CHECKING or len(fitted.floats.values) >= max(len(data) - 1, 3):
            return _Agreement()
        # A target that is large beside its spread has fewer digits left to vary in.
        resolution = EXACT_ERROR + (1e-14 * np.abs(data.target).max() / data.spread) ** 2
        if error >= resolution and not precision.is_rounded:
            return _Agreement()
        slack = _ARITHMETIC_SLACK * (fitted.sensitivity + np.abs(data.target) + self._small_target)
        is_exact = bool(error < resolution and np.all(misses <= slack))
        fits_doubles = is_exact and bool(np.mean(misses / (slack + 1e-300)) < _TYPICAL_SLACK)
        if fits_doubles or not precision.is_rounded:
            return _Agreement(is_exact, fits_doubles, fits_doubles)
        steps = np.hypot(precision.target_step(data), 1e-2 * slack)
        column_steps = self._column_steps if data is self.data else precision.column_steps(data)
        for axis, derivative in fitted.gradient.items():
            steps = np.hypot(steps, derivative * column_steps[axis])
        shares = misses / np.maximum(steps, 1e-300)
        # Rounding errors are uniform within half a step, so their mean square is 1/12.
        typical = (1.1 + 3 / math.sqrt(len(shares))) / 12
        fits_digits = bool(shares.max() < 1.25 and np.mean(shares**2) < typical)
        return _Agreement(is_exact, False, fits_digits)

    @cached_property
    def _column_steps(self) -> np.ndarray:
        return self._precision.column_steps(self.data)


def _likeliest(models: list[NoiseModel], fitted: Fitted) -> NoiseModel:
    if len(models) == 1:
        return models[0]
    return min(models, key=lambda noise: _finite(noise.negative_log_likelihood(fitted)[0]))


def _error(fitted: Fitted, spread: float) -> float:
    return float(fitted.data.weights @ (fitted.residuals / spread) ** 2) / len(fitted.data)


def _finite(length: float) -> float:
    return length if length < math.inf else math.inf
