"""Outliers as a noise model: some rows are set aside, at the price of naming them and their values.

The other rows keep their own model. Setting k of n rows aside shrinks their variance from v to u,
which gains about (n/2)*log(v/u) nats. It costs log(n choose k) for the names, and for each value
what it takes to write it down without the formula's help.

A wrong formula would gladly buy off the rows that it misses. But its misses fade into the noise and
lie side by side, where slips stand clear and alone. So the rows set aside must be far beyond all
the others, and they cost more if their neighbours lean the same way.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from symgp.algebra.interning import Interned
from symgp.inference.noise_estimate import NoiseEstimate
from symgp.inference.noise_models.base import NoiseModel
from symgp.inference.noise_models.misfit import may_be_misfit, on_a_missed_edge
from symgp.semantics.dataset import Dataset
from symgp.semantics.fitted import Fitted

# At most this share of the rows is set aside, and so many more than the formula's floats are kept.
_MOST_SHARE, _SPARE_ROWS = 1 / 3, 3
# The typical outlier is this many times as far off as the worst row kept. Heavy tails rarely are.
_CLEARANCE = 2.0
# The same if the nearest outlier is not beyond that row by a gap of the second factor.
_CLEARANCE_WITHOUT_GAP, _GAP = 5.0, 1.4
# Outliers form two groups if the sizes of their misses have a gap of this factor.
_WIDE_GAP = 2.5
# No row within this many deviations of the others is an outlier.
_LEAST_DEVIATIONS = 4.0
# The nats for having any outliers. With fewer, over 1% of fits to a dozen rows would name one.
_NATS_FOR_ANY = 3.0
# The nats more for having several, or one real slip would make it cheap to drop a second row.
_NATS_FOR_SEVERAL = 3.0
# A wrong value is as likely to be off by one power of e as by another, over so many of them.
_POWERS_OF_E = 8
# A neighbour leans with an outlier if it is off on the same side, by this many deviations and by
# this share as much. Unless they are level, to the last share, the two lie on a slope.
_LEANING_DEVIATIONS, _LEANING_SHARE, _LEVEL_SHARE = 2.5, 0.15, 0.8
# The nats more for a row on a slope, as on the flank of a peak that the formula lacks.
_NATS_ON_A_SLOPE = 4.0
# The same for a row at the end of a column, where the curve may really turn steeply.
_NATS_AT_AN_END = 3.0
# A run of slips can be so long. More rows that lean together are a feature of the curve.
_LONGEST_RUN = 10
# So are outliers of which more than this share lie on a slope, unless that is only one.
_MOST_ON_A_SLOPE = 0.5
# Chance is taken to give company to no outlier if it would to fewer than this on average, and never
# to more than this share of them.
_NEGLIGIBLE_CHANCE, _MOST_BY_CHANCE = 0.25, 0.5
# Outliers are scattered if no more than this share have company, or if they are only a pair.
_SCATTERED_SHARE, _PAIR = 0.2, 2
# So many outliers share a unit if the logarithms of their factors are above the second number and
# within the third of each other.
_ROWS_IN_ANOTHER_UNIT, _LEAST_FACTOR, _FACTOR_WIDTH = 4, 0.7, 0.4
# Neighbours are found for at most so many outliers, and for fewer in a table above so many values.
_MOST_PROBES, _PROBED_VALUES = 32, 4_000_000


@dataclass(frozen=True)
class WithOutliers(NoiseModel):
    """This is the `base` model on all rows but those with these `origins`, in any subset of them.

    `surcharge` is the nats for how much they look like misfit, less what a common factor saves.
    They `are_scattered` if they lie little closer together than chance would put them.
    If they `may_be_misfit`, they are worth a fit without them, but count only if that is exact.
    """

    base: NoiseModel
    origins: tuple[int, ...]
    surcharge: float = 0.0
    are_scattered: bool = True
    may_be_misfit: bool = False

    @classmethod
    def of(cls, base: NoiseModel, data: Dataset, mask: np.ndarray) -> WithOutliers:
        return cls(base, tuple(data.row_numbers[mask].tolist()))

    @property
    def rounds(self) -> int:  # type: ignore[override]
        return self.base.rounds

    @property
    def loss_name(self) -> str:
        return self.base.loss_name

    @property
    def plain(self) -> NoiseModel:
        return self.base.plain

    def _mask(self, data: Dataset) -> np.ndarray:
        numbers = data.row_numbers
        return (
            numbers == self.origins[0] if len(self.origins) == 1 else np.isin(numbers, self.origins)
        )

    def outliers(self, fitted: Fitted) -> np.ndarray:
        return self._mask(fitted.data)

    def least_squares_rows(self, data: Dataset, fitted: Fitted | None = None) -> Dataset:
        mask = self._mask(data)
        if mask.all() or not mask.any():  # The first can happen to a few rows that were held out.
            return self.base.least_squares_rows(data, fitted)
        kept = None if fitted is None else fitted.without(mask)
        rows = self.base.least_squares_rows(data.rows(~mask) if kept is None else kept.data, kept)
        # The wrong values go too, since even with no weight a huge one would overflow.
        target, weights = np.full(len(data), rows.target[0]), np.zeros(len(data))
        columns = data.columns.copy()
        target[~mask], weights[~mask], columns[:, ~mask] = rows.target, rows.weights, rows.columns
        return replace(data, columns=columns, target=target, weights=weights / weights.mean())

    def trusted_rows(self, fitted: Fitted) -> Dataset:
        return self.base.trusted_rows(self.kept(fitted))

    def standardised(self, fitted: Fitted) -> tuple[np.ndarray, np.ndarray]:
        residuals, derivatives = self.base.standardised(fitted)
        mask = self.outliers(fitted)
        return np.where(mask, 0.0, residuals), np.where(mask, 0.0, derivatives)

    def negative_log_likelihood(
        self, fitted: Fitted, perfect: bool = False
    ) -> tuple[float, np.ndarray]:
        data, mask = fitted.data, self.outliers(fitted)
        if mask.all() or not mask.any():
            return self.base.negative_log_likelihood(fitted, perfect)
        kept, precisions = fitted.without(mask), np.zeros(len(data))
        nats, precisions[~mask] = self.base.negative_log_likelihood(kept, perfect)
        nats += len(kept.data) * math.log(kept.data.spread / data.spread)
        values = _nats_for_values(fitted.residuals[mask], data) - math.log(data.spread)
        if data.repeats > 1:  # Each row counts as often as it was observed.
            nats, values = nats * data.weights[~mask].mean(), values * data.weights[mask]
        names = _nats_for_names(len(data), len(values))[-1]
        return float(nats + values.sum() + names + self.surcharge), precisions

    def whitened(self, fitted: Fitted, changes: np.ndarray) -> np.ndarray:
        mask, result = self.outliers(fitted), np.zeros(np.shape(changes))
        if not mask.all():
            result[..., ~mask] = self.base.whitened(fitted.without(mask), changes[..., ~mask])
        return result

    def estimate(self, fitted: Fitted) -> NoiseEstimate:
        return self.base.estimate(self.kept(fitted))

    def row_losses(self, fitted: Fitted) -> tuple[np.ndarray, float]:
        """The losses, scaled so that their mean over all rows is that of the rows kept."""
        mask, weights = self.outliers(fitted), fitted.data.weights
        losses, unit = np.zeros(len(mask)), 1.0
        if not mask.all():
            losses[~mask], unit = self.base.row_losses(fitted.without(mask))
            losses *= weights.sum() / weights[~mask].sum()
        return losses, unit


def _nats_for_names(rows: int, most: int) -> np.ndarray:
    """The nats for choosing 1, 2, ... up to `most` of the rows."""
    counts = np.arange(1, most + 1)
    choices = np.cumsum(np.log((rows + 1 - counts) / counts))
    return _NATS_FOR_ANY + _NATS_FOR_SEVERAL * (counts > 1) + choices


def _nats_for_values(misses: np.ndarray, data: Dataset) -> np.ndarray:
    """Minus the log of the density of wrong values, less what `NoiseModel` leaves out."""
    width = 2 * _POWERS_OF_E / math.sqrt(2 * math.pi * math.e)
    return np.log(width * (np.abs(misses) + data.middle_spread))


def likeliest_outliers(
    fitted: Fitted, base: NoiseModel, rounding: np.ndarray | float = 0.0
) -> WithOutliers | None:
    """The model with the rows that are best set aside under the `base` model, if any are.

    A row is kept if `rounding`, which is its step, could explain its miss. Nothing is refitted.
    """
    data = fitted.data
    most = min(int(_MOST_SHARE * len(data)), len(data) - _count_floats(fitted.node) - _SPARE_ROWS)
    # A weight may be a precision or a number of repeats, and no row is blamed for being repeated.
    scale = np.sqrt(np.minimum(data.weights, 1)) if data.repeats == 1 else 1.0
    distances = base.distances(fitted) * scale
    while most > 0 and (cut := _best_cut(fitted, base, distances, most)) is not None:
        rows, deviation = cut
        is_slip = np.abs(fitted.residuals[rows]) > 2 * np.broadcast_to(rounding, len(data))[rows]
        is_slip &= ~on_a_missed_edge(fitted, distances, rows)
        if not is_slip.all():
            most = int(is_slip.argmin())
            continue
        company = _Company.of(data, distances, rows, deviation)
        if not company.is_part_of_curve(len(rows)) and not _leaves_one_value(data, rows):
            surcharge = _NATS_ON_A_SLOPE * company.on_a_slope - _saving_by_unit(fitted, rows)
            surcharge += _NATS_AT_AN_END * int(np.isin(rows, data.ends).sum())
            origins = tuple(data.row_numbers[np.sort(rows)].tolist())
            are_scattered = len(rows) <= _PAIR or company.leaning <= _SCATTERED_SHARE * len(rows)
            is_doubtful = may_be_misfit(fitted, distances, rows)
            return WithOutliers(base, origins, surcharge, are_scattered, is_doubtful)
        most = 2 * len(rows) // 3
    return None


def _best_cut(
    fitted: Fitted, base: NoiseModel, distances: np.ndarray, most: int
) -> tuple[np.ndarray, float] | None:
    """The farthest rows that pay best for being set aside, and the deviation of the others."""
    count, sizes = len(distances), np.abs(distances)
    ordered = np.sort(sizes)
    # Arrays from here on run over the number set aside, from 1. Most residuals end at this test.
    farthest, places = ordered[: -most - 2 : -1], np.arange(most)
    worst_kept = farthest[1:]
    # Rows beyond a wide gap do not vouch for those before it, which may be the tail of a misfit.
    is_first = np.r_[True, farthest[:-2] > _WIDE_GAP * farthest[1:-1]]
    typical = farthest[(np.maximum.accumulate(places * is_first) + places + 1) // 2]
    if not (typical > _CLEARANCE * worst_kept).any() or not ordered[-1] < math.inf:
        return None
    kept, floats = count - np.arange(1, most + 1), _count_floats(fitted.node)
    sums = np.cumsum((ordered / ordered[-1]) ** 2)
    floor = max(base.least_scatter / ordered[-1], 1e-100) ** 2
    variances = np.maximum(sums[kept - 1] / (kept - floats), floor)
    deviations = np.sqrt(variances) * ordered[-1]
    # Where the rows kept have heavy tails themselves, the outliers must stand clearer still.
    tails = np.maximum(worst_kept / deviations / np.sqrt(2 * np.log(kept + 1)), 1.0)
    has_gap = farthest[:-1] > _GAP * worst_kept
    is_clear = typical > np.where(has_gap, _CLEARANCE, _CLEARANCE_WITHOUT_GAP) * tails * worst_kept
    is_clear &= farthest[:-1] > _LEAST_DEVIATIONS * deviations
    if not is_clear.any():
        return None
    rows = np.argsort(-sizes)[:most]
    # The floats were fitted to these rows, so each takes one of them from the evidence.
    before = max(sums[-1] / (count - floats), floor)
    nats = (kept - floats) / 2 * np.log(variances / before)
    misses = np.abs(fitted.residuals[rows])
    as_noise = np.log(misses * math.sqrt(before) * ordered[-1] / sizes[rows])
    nats += np.cumsum(_nats_for_values(misses, fitted.data) - as_noise)
    nats = np.where(is_clear, nats + _nats_for_names(count, most), math.inf)
    best = int(np.argmin(np.nan_to_num(nats, nan=math.inf)))
    return (rows[: best + 1], float(deviations[best])) if nats[best] < 0 else None


def _saving_by_unit(fitted: Fitted, rows: np.ndarray) -> float:
    """The nats saved if some rows are off by one factor, as when recorded in another unit."""
    if len(rows) < _ROWS_IN_ANOTHER_UNIT:
        return 0.0
    target = fitted.data.target[rows]
    factors = np.log(target / fitted.values[rows])
    order = np.argsort(factors)
    order = order[np.isfinite(factors[order]) & (np.abs(factors[order]) > _LEAST_FACTOR)]
    ends = np.searchsorted(factors[order], factors[order] + _FACTOR_WIDTH)
    counts = ends - np.arange(len(order))
    if counts.max(initial=0) < _ROWS_IN_ANOTHER_UNIT:
        return 0.0
    # The first of them pays in full, and so gives the factor.
    others = order[counts.argmax() + 1 : ends[counts.argmax()]]
    alone = _nats_for_values(fitted.residuals[rows[others]], fitted.data)
    together = np.log(_FACTOR_WIDTH * np.abs(target[others]) / math.sqrt(2 * math.pi * math.e))
    return max(float((alone - together).sum()) - _NATS_FOR_ANY, 0.0)


def _count_floats(node: Interned) -> int:
    return sum(map(_count_floats, node.args)) if node.args else isinstance(node.value, float)


def _leaves_one_value(data: Dataset, rows: np.ndarray) -> bool:
    """Whether most other rows share one value, as zeros may. The rest are then the signal."""
    others = np.delete(data.target, rows)
    middle = np.partition(others, len(others) // 2)[len(others) // 2]
    is_lone_slip = len(rows) == 1 and middle != 0 and not np.ptp(others)
    return bool(2 * np.count_nonzero(others == middle) > len(others) and not is_lone_slip)


class _Company(NamedTuple):
    """These count the outliers with a neighbour that leans with them, beyond what chance gives."""

    leaning: float
    on_a_slope: float

    def is_part_of_curve(self, outliers: int) -> bool:
        """Whether they make a long run, or mostly a slope. On clean data no price deters that."""
        return self.leaning > _LONGEST_RUN or self.on_a_slope > _MOST_ON_A_SLOPE * outliers + 0.5

    @classmethod
    def of(
        cls, data: Dataset, distances: np.ndarray, rows: np.ndarray, deviation: float
    ) -> _Company:
        most = min(_MOST_PROBES, max(_PROBED_VALUES // data.columns.size, 4))
        probes = rows[:: math.ceil(len(rows) / most)]
        beside = distances[data.neighbours(probes)]
        shares = beside / distances[probes, None]
        ratios = np.minimum(shares, 1 / shares)
        leans = (shares > _LEANING_SHARE) & (np.abs(beside) > _LEANING_DEVIATIONS * deviation)
        slopes = leans & (ratios > _LEANING_SHARE) & (ratios < _LEVEL_SHARE)
        # Each of two neighbours may be another outlier by chance.
        by_chance = 2 * (len(rows) - 1) / len(data) * len(probes)
        allowed = min(by_chance + 2 * math.sqrt(by_chance), _MOST_BY_CHANCE * len(probes))
        allowed = allowed if by_chance > _NEGLIGIBLE_CHANCE else 0.0
        leaning, sloping = leans.any(axis=1).sum(), slopes.any(axis=1).sum()
        each = len(rows) / len(probes)
        return cls(float(each * (leaning - allowed)), float(each * max(sloping - by_chance / 2, 0)))
