"""Judging a formula on many rows: its description length, and whether it fits to the last digit."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import sympy

from symgp.algebra.interning import Interned
from symgp.algebra.language import Language
from symgp.algebra.packing import reduce_verbatim
from symgp.algebra.skeleton import Skeletons
from symgp.inference.noise_models import Additive, RowLoss, noise_models
from symgp.inputs.precision import Precision
from symgp.semantics.dataset import Dataset
from symgp.semantics.fitted import Fitted, relative_covariance
from symgp.semantics.individual import Individual
from symgp.semantics.values import Values

# Nats for one unit of a skeleton's complexity: about the choice of one symbol among six.
NATS_PER_SYMBOL = 1.8
# How far arithmetic in doubles, and constants fitted in them, can move a value.
_ARITHMETIC_SLACK = 1e-12


@dataclass(slots=True, eq=False)
class Candidate(Individual):
    """A formula as judged on many rows.

    `is_exact` says that it fits to about 12 digits on every row, `is_sharp` that it fits as well as
    doubles allow, and `fits_digits` as well as the data was recorded. `long_constants` counts
    those that have more than a few digits.
    """

    complexity: float = 0.0
    description_length: float = math.inf
    noise: Additive = field(default_factory=Additive)
    is_exact: bool = False
    is_sharp: bool = False
    fits_digits: bool = False
    long_constants: int = 0

    __reduce__ = reduce_verbatim

    @property
    def needs_pole_check(self) -> bool:
        """A fit to the last digit vouches for its poles, unless few digits meet many constants."""
        return not self.is_sharp and not (self.fits_digits and self.long_constants <= 4)


class Appraiser:
    def __init__(
        self, language: Language, data: Dataset, precision: Precision, loss: str | RowLoss
    ) -> None:
        self.language, self.data = language, data
        self._noise_models = noise_models(data, loss)
        self._precision = precision
        self._skeletons = Skeletons()
        self._values = Values(data.symbols, data.columns, max_bytes=8 << 20)
        # Among many columns, some will fit by chance: naming one must cost accordingly.
        self._nats_per_variable = max(0.0, math.log(len(data.symbols) / 3))
        commonest = int(np.unique_counts(data.target).counts.max())
        self._informative_rows = (
            data.repeats * (len(data) - commonest) if 2 * commonest > len(data) else math.inf
        )
        self._small_target = float(np.quantile(np.abs(data.target[:4096]), 0.2))

    def first_rows(self) -> Dataset:
        """Weighted for a fit that has no formula to go by."""
        return self._noise_models[0].working(self.data)

    def fitted(self, expr: sympy.Expr) -> Fitted | None:
        return Fitted.of(self.language.builder.intern(expr), self.data, self._values)

    @np.errstate(all="ignore")
    def likeliest_noise(self, fitted: Fitted) -> Additive:
        if len(self._noise_models) == 1:
            return self._noise_models[0]
        return min(self._noise_models, key=lambda noise: _finite(noise.surprise(fitted)[0]))

    @np.errstate(all="ignore")
    def appraise(self, expr: sympy.Expr) -> Candidate | None:
        """None if the formula is undefined on some row, or could only be memorising a few."""
        fitted, data = self.fitted(expr), self.data
        if fitted is None:
            return None
        node, misses = fitted.node, np.abs(fitted.residuals)
        error = float(np.mean(data.weights * (misses / data.spread) ** 2))
        if not error < math.inf:
            return None
        found = Candidate((expr,), error, node.size, noise=self.likeliest_noise(fitted))
        _, values, effects = fitted.floats
        found.long_constants = int(np.count_nonzero(_digits(values) > 4))
        # With a constant for nearly every row, any formula can pass through them all.
        if error < 1e-4 and len(values) < max(len(data) - 1, 3):
            self._check_digits(found, fitted, misses)
        surprise, precisions = found.noise.surprise(fitted)
        if found.is_sharp:  # Among these, a smaller residual is only luck in the rounding.
            surprise = min(model.surprise(fitted, perfect=True)[0] for model in self._noise_models)
        surprise, precisions = surprise * data.repeats, precisions * math.sqrt(data.repeats)
        found.complexity = self._skeletons.of(node)[0] if node.value is None else 0.0
        length = NATS_PER_SYMBOL * found.complexity + self._length_of_leaves(node)
        length += _length_of_floats(values, effects * precisions)
        # With few rows to spare, the residuals understate the noise (Hurvich and Tsai 1989).
        if not found.is_sharp:
            spare = data.observations - len(values)
            length += (len(values) + 1) * (len(values) + 2) / max(spare - 2, 0.5)
        # Where most rows share one value, only the others can bear a formula out.
        if found.complexity and 3 * found.long_constants > self._informative_rows:
            return None
        found.description_length = _finite(surprise + length)
        return found

    def _length_of_leaves(self, node: Interned) -> float:
        if node.args:
            return sum(map(self._length_of_leaves, node.args))
        if node.value is None:
            return self._nats_per_variable
        if isinstance(node.value, float):
            return 0.0
        height = abs(node.value.numerator) * node.value.denominator
        return 1.5 * math.log(max(height / 2, 1))

    def _check_digits(self, found: Candidate, fitted: Fitted, misses: np.ndarray) -> None:
        data = self.data
        resolution = 1e-22 + (1e-14 * np.abs(data.target).max() / data.spread) ** 2
        if found.error >= resolution and not self._precision.is_rounded:
            return
        slack = _ARITHMETIC_SLACK * (fitted.sensitivity + np.abs(data.target) + self._small_target)
        found.is_exact = bool(found.error < resolution and np.all(misses <= slack))
        found.is_sharp = found.is_exact and bool(np.mean(misses / (slack + 1e-300)) < 3e-3)
        found.fits_digits = found.is_sharp
        if self._precision.is_rounded and not found.is_sharp:
            steps = np.hypot(self._precision.target_step(data), 1e-2 * slack)
            for axis, slope in fitted.gradient.items():
                steps = np.hypot(steps, slope * self._column_steps[axis])
            shares = misses / np.maximum(steps, 1e-300)
            # Rounding errors are uniform within half a step, so their mean square is 1/12.
            typical = (1.1 + 3 / math.sqrt(len(shares))) / 12
            found.fits_digits = bool(shares.max() < 1.25 and np.mean(shares**2) < typical)

    @cached_property
    def _column_steps(self) -> np.ndarray:
        return self._precision.column_steps(self.data)


def _finite(length: float) -> float:
    return length if length < math.inf else math.inf


def _digits(values: np.ndarray) -> np.ndarray:
    """How many significant digits each has, if up to four give it to ten; or else many."""
    mantissas = np.abs(values) / 10 ** np.floor(np.log10(np.abs(values)))
    scaled = mantissas * 10.0 ** np.arange(4)[:, None]
    is_short = np.abs(scaled - scaled.round()) < 1e-10 * scaled
    return np.where(is_short.any(axis=0), is_short.argmax(axis=0) + 1, 17)


def _length_of_floats(values: np.ndarray, effects: np.ndarray) -> float:
    """The digits that each needs, given its effect in units of the noise.

    One that is well determined and agrees with a small whole number or half costs only that.
    """
    if not len(values):
        return 0.0
    full = 1 + np.log1p(np.minimum(np.linalg.norm(effects, axis=1), 1e17))
    full = np.minimum(full, 1 + math.log(10) * _digits(values))
    deviations = np.sqrt(np.diagonal(relative_covariance(effects)))
    sizes = np.abs(values)
    nearest = np.maximum(np.round(2 * sizes) / 2, 0.5)
    simple = 0.7 + 2.5 * np.abs(np.log2(nearest)).clip(max=2)
    simple += 0.5 * ((1 - nearest / sizes) / deviations) ** 2
    return float(np.where((deviations < 0.15) & (nearest <= 4), np.fmin(full, simple), full).sum())
