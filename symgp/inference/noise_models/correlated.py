"""Noise that is correlated along a column, or along the rows of the user's table.

Rows that are d apart have the correlation (1 - w)*exp(-d/length): an Ornstein-Uhlenbeck process
beneath a share w of white noise. A long length makes it a random walk. Taking from each row what
the one before predicts leaves a tridiagonal covariance, so all the algebra is linear in the rows.

The misfit of a wrong formula is correlated too. It differs in being smooth: a low polynomial
explains it, or each step foretells the next. Such residuals are refused this model.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

import numpy as np
import scipy

from symgp.inference.noise_estimate import NoiseEstimate
from symgp.inference.noise_models.base import NoiseModel
from symgp.inference.noise_models.misfit import flattens_a_curve
from symgp.semantics.dataset import Dataset
from symgp.semantics.fitted import Fitted

# Fewer rows cannot tell correlation from a curve. Its size is taken from a run of at most so many.
_FEWEST_ROWS, _MOST_ROWS = 20, 2000
# The lengths that are tried run from this many gaps between rows to so many ranges, in steps of
# this factor. Each is tried with white noise of these multiples of one step's variance.
_SHORTEST, _LONGEST, _LENGTH_STEP, _WHITE_RATIOS = 0.7, 4.0, 2.0, (0.0, 0.3, 1.0, 3.0)
# The nats for the length, and for a share of white noise.
_NATS_FOR_LENGTH, _NATS_FOR_WHITE = 3.0, 2.0
# The likeness of neighbouring rows is clear above so many standard errors, and faint above so many.
_CLEAR, _FAINT = 2.5, 0.5
# The nats more for any formula but a constant. One random walk in five seems to have a trend, and
# seldom by more than this (compare Dickey and Fuller 1979).
_NATS_FOR_A_TREND = 4.0
# Or these for each float, since smoothed noise has more power in some bands than this model allows.
_NATS_PER_FLOAT = 3.0
# A column with fewer distinct values than this share has replicates, whose likeness is misfit.
_DISTINCT_SHARE = 0.8
# The rows lie along a path if neighbours in the table are this alike in every column.
_ALIKE_ALONG_A_PATH = 0.55
# An only column is roughly sorted if its ranks correlate this well with the rows' numbers. Those of
# a random walk do so in 4% of cases.
_ROUGHLY_SORTED = 0.95
# No more columns than this are searched for correlation.
_MOST_COLUMNS = 30
# A polynomial of up to this degree shows misfit if it gains these nats, and these for each degree.
_DEGREE, _NATS_FOR_MISFIT, _NATS_PER_DEGREE = 12, 3.5, 1.5
# A gain below this share of the correlation's own does not count, as at the ends of a smoothing.
_MINOR_SHARE = 0.08
# The nats for each degree if the noise is then taken as independent. Part of a walk is smooth too.
_NATS_PER_DEGREE_ALONE = 2.0
# Whitened residuals are misfit if neighbours are still this alike, or if a few jumps give them
# this kurtosis, as where one sweep of an experiment ends and the next begins.
_TOO_SMOOTH, _TOO_JUMPY = 0.9, 25.0


class Axis(NamedTuple):
    """An axis orders the rows by a `column`, or as the user's table does if that is None.

    If it `is_even`, only the order counts, and not the distances.
    """

    column: int | None
    is_even: bool = False

    def laid_out(self, data: Dataset) -> tuple[np.ndarray, np.ndarray]:
        """The order of the rows, and the gaps between them over the typical gap."""
        places = data.row_numbers if self.column is None else data.columns[self.column]
        order = np.argsort(places, kind="stable")
        gaps = np.ones(len(data) - 1) if self.is_even else np.diff(places[order])
        typical = float(np.median(gaps)) if len(gaps) else 1.0
        # Without a floor, two rows at one place would have to agree exactly.
        return order, np.maximum(gaps / (typical or 1.0), 1e-3)


def _decorrelated(
    rows: np.ndarray, gaps: np.ndarray, length: float, white: float
) -> tuple[np.ndarray, float]:
    """Vectors in the axis's order, made independent; and half the correlation's log-determinant."""
    carried = np.exp(-gaps / length)
    steps = np.array(rows, ndmin=2).T
    steps[1:] -= carried[:, None] * steps[:-1]
    variances = np.r_[1.0, (1 - white) * (1 - carried**2) + white * (1 + carried**2)]
    if not white:
        whitened = steps / np.sqrt(variances)[:, None]
        return whitened.T.reshape(np.shape(rows)), float(np.log(variances).sum()) / 2
    lapack = scipy.linalg.lapack
    factor = lapack.dpbtrf(np.array([variances, np.r_[-white * carried, 0.0]]), lower=1)[0]
    whitened = lapack.dtbtrs(factor, steps, uplo="L")[0]
    return whitened.T.reshape(np.shape(rows)), float(np.log(factor[0]).sum())


def _gain(residuals: np.ndarray, gaps: np.ndarray, length: float, white: float) -> float:
    """The nats by which this correlation beats independence, each at its likeliest size."""
    whitened, log_determinant = _decorrelated(residuals, gaps, length, white)
    ratio = float(whitened @ whitened / (residuals @ residuals))
    nats = len(residuals) / 2 * np.log(ratio) + log_determinant
    return -float(nats) - _NATS_FOR_LENGTH - _NATS_FOR_WHITE * (white > 0)


def _residuals(fitted: Fitted, base: NoiseModel) -> np.ndarray:
    residuals = base.standardised(fitted)[0] * np.sqrt(fitted.data.weights)
    return residuals / (np.abs(residuals).max() or 1.0)


@dataclass(frozen=True)
class Correlated(NoiseModel):
    """This is the `base` model's noise, correlated along an axis over a `length` of so many gaps.

    A share `white` of its variance is independent. Constants are fitted as under the base model,
    which is unbiased and, for smooth formulas, nearly as precise as generalised least squares.
    """

    base: NoiseModel
    axis: Axis
    length: float
    white: float = 0.0

    @property
    def rounds(self) -> int:  # type: ignore[override]
        return self.base.rounds

    @property
    def loss_name(self) -> str:
        return self.base.loss_name

    @property
    def plain(self) -> NoiseModel:
        return self.base.plain

    def least_squares_rows(self, data: Dataset, fitted: Fitted | None = None) -> Dataset:
        return self.base.least_squares_rows(data, fitted)

    def standardised(self, fitted: Fitted) -> tuple[np.ndarray, np.ndarray]:
        return self.base.standardised(fitted)

    def row_losses(self, fitted: Fitted) -> tuple[np.ndarray, float]:
        return self.base.row_losses(fitted)

    def gain(self, fitted: Fitted) -> float:
        """The nats by which it beats the base model, after paying for its own numbers."""
        order, gaps = self.axis.laid_out(fitted.data)
        return _gain(_residuals(fitted, self.base)[order], gaps, self.length, self.white)

    def negative_log_likelihood(
        self, fitted: Fitted, perfect: bool = False
    ) -> tuple[float, np.ndarray]:
        nats, precisions = self.base.negative_log_likelihood(fitted, perfect)
        if perfect:
            return nats, precisions
        gain = self.gain(fitted)
        if fitted.node.value is None:
            doubt = _NATS_PER_FLOAT * len(fitted.floats.values)
            gain -= max(_NATS_FOR_A_TREND, min(doubt, gain / 2))
        return nats - gain, precisions

    def whitened(self, fitted: Fitted, changes: np.ndarray) -> np.ndarray:
        order, gaps = self.axis.laid_out(fitted.data)
        residuals = _residuals(fitted, self.base)[order]
        table = np.vstack([residuals, self.base.whitened(fitted, changes)[..., order]])
        table = _decorrelated(table, gaps, self.length, self.white)[0]
        result = np.empty(table[1:].shape)
        result[:, order] = table[1:] * (np.linalg.norm(residuals) / np.linalg.norm(table[0]))
        return result.reshape(np.shape(changes))

    def mixed(self, fitted: Fitted, responses: np.ndarray) -> np.ndarray:
        """Linear responses to each row's noise, as responses to independent sources of it.

        The result times its transpose is their covariance, if the base model's is the identity.
        """
        order, gaps = self.axis.laid_out(fitted.data)
        residuals, carried = _residuals(fitted, self.base)[order], np.exp(-gaps / self.length)
        steps = _decorrelated(residuals, gaps, self.length, self.white)[0]
        ordered = responses[:, order] * (np.linalg.norm(steps) / np.linalg.norm(residuals))
        # What is new on one row is carried on to all the later ones.
        band = np.array([np.r_[0.0, -carried], np.ones(len(order))])
        onwards = scipy.linalg.lapack.dtbtrs(band, ordered.T, uplo="U")[0].T
        shares = (1 - self.white) * np.r_[1.0, 1 - carried**2]
        return np.hstack([onwards * np.sqrt(shares), ordered * math.sqrt(self.white)])

    def estimate(self, fitted: Fitted) -> NoiseEstimate:
        data, gaps = fitted.data, self.axis.laid_out(fitted.data)[1]
        level = _decorrelated(np.ones(len(data)), gaps, self.length, self.white)[0]
        return replace(
            self.base.estimate(fitted),
            effective_rows=float(level @ level) * data.repeats,
            correlation=(1 - self.white) * math.exp(-1 / self.length),
            along="" if self.axis.column is None else data.names[self.axis.column],
        )

    def is_misfit(self, fitted: Fitted) -> bool:
        """Whether the residuals are too smooth, or too jumpy, to be noise of this kind."""
        if flattens_a_curve(fitted):
            return True
        table, gaps = self._with_polynomials(fitted)
        whitened = _decorrelated(table, gaps, self.length, self.white)[0]
        steps = whitened[-1] / np.linalg.norm(whitened[-1])
        if steps[1:] @ steps[:-1] > _TOO_SMOOTH or len(steps) * (steps**4).sum() > _TOO_JUMPY:
            return True
        gain = self.gain(fitted)
        beneath = _gain_of_polynomial(whitened, _NATS_PER_DEGREE) - _MINOR_SHARE * max(gain, 0.0)
        instead = _gain_of_polynomial(table, _NATS_PER_DEGREE_ALONE) - gain
        return max(beneath, instead - _NATS_FOR_LENGTH) > _NATS_FOR_MISFIT

    def gain_of_trend(self, fitted: Fitted) -> float:
        """The nats that a smooth curve along the axis gains instead, with independent noise."""
        table = self._with_polynomials(fitted)[0]
        of_level = len(fitted.data) / 2 * float(np.log(np.mean(table[-1] ** 2) / table[-1].var()))
        return of_level + _gain_of_polynomial(table, _NATS_PER_DEGREE_ALONE)

    def _with_polynomials(self, fitted: Fitted) -> tuple[np.ndarray, np.ndarray]:
        """Rows of polynomials and a last one of residuals, in the axis's order; and the gaps."""
        order, gaps = self.axis.laid_out(fitted.data)
        places = np.r_[0.0, np.cumsum(gaps)]
        degree = min(_DEGREE, len(places) // 4)
        terms = np.polynomial.chebyshev.chebvander(2 * places / places[-1] - 1, degree).T
        return np.vstack([terms, _residuals(fitted, self.base)[order]]), gaps


def _gain_of_polynomial(table: np.ndarray, nats_per_degree: float) -> float:
    """The most nats that the first terms gain over a constant, in explaining the last row."""
    # The last column of R has what each degree explains, and in the end what none does.
    left = np.cumsum(np.asarray(np.linalg.qr(table.T, "r"))[::-1, -1] ** 2)[::-1]
    degrees = np.arange(1, len(table) - 1)
    gains = (table.shape[1] - degrees) / 2 * np.log(left[1] / left[2:])
    return float((gains - nats_per_degree * degrees).max())


def likeliest_correlation(fitted: Fitted, base: NoiseModel, column: int | None) -> Correlated:
    """The likeliest correlation along a column, or along the rows, however weak it is."""
    residuals, best, most = _residuals(fitted, base), None, -math.inf
    for axis in (Axis(column), Axis(column, is_even=True)):
        order, gaps = axis.laid_out(fitted.data)
        run, gaps = residuals[order[:_MOST_ROWS]], gaps[: _MOST_ROWS - 1]
        count = math.ceil(math.log(_LONGEST * gaps.sum() / _SHORTEST, _LENGTH_STEP))
        for length, ratio in product(_SHORTEST * _LENGTH_STEP ** np.arange(count), _WHITE_RATIOS):
            white = 1 - 1 / (1 - ratio * math.expm1(-2 / length))
            if (gain := _gain(run, gaps, length, white)) > most or best is None:
                best, most = Correlated(base, axis, float(length), white), gain
        if np.ptp(gaps) < 1e-3:
            break
    assert best is not None
    return best


def correlation_about(fitted: Fitted, base: NoiseModel) -> Correlated | None:
    """The correlation that the residuals of the best formula for independent noise show, if any.

    That formula may have taken up most of a random walk. So a little likeness is enough along an
    axis where the target itself has much.
    """
    data = fitted.data
    if len(data) < _FEWEST_ROWS or data.correlations is not None or not fitted.residuals.any():
        return None
    orders = _orders(data)
    left = _likenesses(_residuals(fitted, base), orders)
    whole = _likenesses(data.target, orders)
    columns = [c for c in orders if left[c] > _CLEAR or (left[c] > _FAINT and whole[c] > _CLEAR)]
    if not columns:
        return None
    best = max(columns, key=lambda column: left[column] + whole[column])
    found = likeliest_correlation(fitted, base, best)
    return None if found.is_misfit(fitted) else found


def _orders(data: Dataset) -> dict[int | None, np.ndarray]:
    """The orders of the rows along which noise could be correlated, by the column of each."""
    orders: dict[int | None, np.ndarray] = {}
    for place, column in enumerate(data.columns[:_MOST_COLUMNS]):
        order = np.argsort(column)
        if np.count_nonzero(np.diff(column[order])) >= _DISTINCT_SHARE * len(data):
            orders[place] = order
    if _lie_along_a_path(data, order := np.argsort(data.row_numbers)):
        orders[None] = order
    return orders


def _likenesses(
    values: np.ndarray, orders: dict[int | None, np.ndarray]
) -> dict[int | None, float]:
    """The correlation of neighbours in each order, in standard errors."""
    return {key: _likeness(values[order]) * math.sqrt(len(order)) for key, order in orders.items()}


def _lie_along_a_path(data: Dataset, order: np.ndarray) -> bool:
    """Whether the columns change gradually down the table, and not because it was sorted."""
    steps = np.diff(data.target[order])
    if steps.min() >= 0 or steps.max() <= 0:
        return False
    varying = [column[order] for column in data.columns if np.ptp(column)]
    if len(varying) == 1 and _is_roughly_sorted(varying[0]):
        return False
    return all(_likeness(column) > _ALIKE_ALONG_A_PATH for column in varying)


def _is_roughly_sorted(column: np.ndarray) -> bool:
    """Whether it is nearly but not quite in order, as are points read off a plot one by one."""
    steps = np.diff(column)
    ranks = np.argsort(np.argsort(column, kind="stable"))
    is_close = abs(np.corrcoef(ranks, np.arange(len(ranks)))[0, 1]) > _ROUGHLY_SORTED
    return bool(is_close and steps.min() < 0 < steps.max())


def _likeness(values: np.ndarray) -> float:
    """The correlation of each value with the next."""
    values = values - values.mean()
    values = values / (np.abs(values).max() or 1.0)
    return float(values[1:] @ values[:-1] / (values @ values + 1e-300))
