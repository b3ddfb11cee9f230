"""What the data says about the shape of the function behind it."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from symgp.semantics.dataset import Dataset
from symgp.taylor.assessment import CONSISTENT, UNKNOWN, VIOLATED, Assessment, confidence_from
from symgp.taylor.polynomial import PolynomialFit, fit_in_all_coordinates, fit_quickly
from symgp.taylor.separability import KINDS, Groups, Kind, Split, groups_from, interactions, split

# Fewer rows than this show no feature at all.
_FEWEST_ROWS = 6
# The rows on which a column is moved to see its effect, and mirrored to see its parity.
_MOVED_ROWS, _MIRRORED_ROWS = 64, 128
# A column is called irrelevant only if the fit leaves at most this share unexplained. It must
# leave far less if it is on few rows or was cut short, as the rest may then be that column's doing.
_UNEXPLAINED_IF_NOISE, _UNEXPLAINED_IF_UNSURE, _FEW_ROWS = 0.3, 0.02, 100
# Variance inflation factors: the customary limit for noisy data, and one that means dependence.
_COLLINEAR, _DEPENDENT = 10.0, 1e8


class Features:
    """These are the features of one fitted polynomial, each computed when it is first asked for.

    Every test compares a discrepancy with the fit's own error at the same points, so no threshold
    depends on units or on the level of noise. Columns are named by their position. `thorough`
    fits more rows and terms, and tries all coordinates in full.

    >>> x, y, z = np.random.default_rng(0).uniform(-1, 1, (3, 300))
    >>> features = Features(Dataset.of("xyz", [x, y, z], x * np.cos(z) + np.exp(y)))
    >>> features.groups("additive").value
    ((0, 2), (1,))
    >>> [assessment.value for assessment in features.parity]
    ['neither', 'neither', 'even']
    """

    def __init__(self, data: Dataset, thorough: bool = False) -> None:
        self.data = data
        self._thorough = thorough
        self.fits = fit_in_all_coordinates(data) if thorough else [fit_quickly(data)]
        self.fit: PolynomialFit = min(self.fits, key=lambda fit: fit.cost)
        self._columns = self.fit.data.columns

    @property
    def bounds(self) -> Assessment[tuple[float, float]]:
        """The target's range, with the chance that a new row falls within it."""
        rows, target = len(self.data), self.data.target
        return Assessment((float(target.min()), float(target.max())), (rows - 1) / (rows + 1))

    @property
    def reached(self) -> tuple[float, float] | None:
        """A range that the function surely reaches once noise is allowed for, if there is one."""
        fit = self.fit
        low, high = fit.data.target.min(), fit.data.target.max()
        margin = 6 * fit.noise + fit.worst + 1e-12
        if fit.log_unit is None:
            low, high = low + margin * fit.unit, high - margin * fit.unit
        else:
            # Noise that looks relative may be additive, and as large as on the largest row.
            slack = np.expm1(min(margin * fit.log_unit, 1.0)) * max(-low, high)
            low, high = low + slack, high - slack
        return (float(low), float(high)) if low <= high and len(fit.data) >= _FEWEST_ROWS else None

    @cached_property
    def relevant(self) -> tuple[int, ...]:
        """The columns that have an effect above the fit's error."""
        axes = np.union1d(self.fit.terms.nonzero()[1], self.fit.sign_axes).astype(int)
        rows = self._columns[:, :_MOVED_ROWS]
        moves = np.eye(len(rows), dtype=bool)[:, axes, None]
        moved = np.where(moves, np.roll(rows, 1, axis=1)[:, None], rows[:, None])
        values = self.fit.estimate(np.concatenate([rows[:, None], moved], axis=1))
        return tuple(axes[(values[1:] - values[:1]).significance() > CONSISTENT].tolist())

    @cached_property
    def irrelevant(self) -> tuple[int, ...]:
        """The columns with no effect, if the fit is close enough to have shown one."""
        is_unsure = self.fit.is_cut_short or len(self.fit.data) < _FEW_ROWS
        limit = _UNEXPLAINED_IF_UNSURE if is_unsure else _UNEXPLAINED_IF_NOISE
        if self.fit.unexplained > limit or len(self.fit.data) < _FEWEST_ROWS:
            return ()
        unseen = ~self._collinear
        unseen[list(self.relevant)] = False
        return tuple(np.flatnonzero(unseen).tolist())

    @cached_property
    def _varies(self) -> np.ndarray:
        return self._columns.min(axis=1) < self._columns.max(axis=1)

    @cached_property
    def _collinear(self) -> np.ndarray:
        """Columns that follow others so closely that the data cannot show their own effect."""
        collinear = np.full(len(self._columns), len(self.fit.data) < _FEWEST_ROWS)
        columns = self._columns[self._varies]
        if len(columns) > 1 and not collinear.any():
            ranks = np.array([np.searchsorted(np.sort(column), column) for column in columns])
            scaled = columns / np.abs(columns).max(axis=1, keepdims=True)
            limit = _DEPENDENT if self.fit.is_exact else _COLLINEAR
            collinear[self._varies] = (_inflation(ranks) > limit) | (
                _inflation(scaled) > _DEPENDENT
            )
        return collinear

    def groups(self, kind: Kind) -> Assessment[Groups]:
        """The finest groups of relevant columns whose effects add, or multiply.

        Where the data cannot tell, there is one group and the confidence is 0.
        """
        found = self._groups[kind]
        if len(found.value) > 1 or self.irrelevant:
            return Assessment(found.value, min(found.confidence, self.confidence_in_absence))
        return found

    @cached_property
    def _groups(self) -> dict[Kind, Assessment[Groups]]:
        axes = self.relevant
        possible = tuple(
            a for a in np.flatnonzero(self._varies).tolist() if a not in self.irrelevant
        )
        whole = (possible,) if possible else ()
        if len(possible) <= 1 and len(self.fit.data) >= _FEWEST_ROWS:
            return dict.fromkeys(KINDS, Assessment(whole, 0.99 if possible == axes else 0.0))
        unseen = set(possible) - set(axes)
        if self._collinear[list(axes)].any() or not self._collinear[list(unseen)].all() or not axes:
            return dict.fromkeys(KINDS, Assessment(whole, 0.0))
        if len(axes) == 1:
            return dict.fromkeys(KINDS, Assessment((axes,), 0.9))
        adding, multiplying = interactions(self.fit, axes)
        return {
            "additive": groups_from(adding, multiplying, axes),
            "multiplicative": groups_from(multiplying, adding, axes),
        }

    def split(self, kind: Kind) -> Split | None:
        """The data of each group, on the rows `fit.data`; None unless there are several groups."""
        groups = self.groups(kind).value
        return split(self.fit, kind, groups) if len(groups) > 1 else None

    @cached_property
    def parity(self) -> tuple[Assessment[str], ...]:
        """For each column "odd", "even", "neither" or "unknown", with the others held fixed."""
        return tuple(map(self._parity, range(len(self._columns))))

    def _parity(self, axis: int) -> Assessment[str]:
        column = self._columns[axis]
        reach = min(-column.min(), column.max())
        mirrored = np.flatnonzero((np.abs(column) <= reach) & (column != 0))
        sides = np.count_nonzero(column[mirrored] > 0), np.count_nonzero(column[mirrored] < 0)
        if min(sides) < 2 or self._collinear[axis]:
            return UNKNOWN
        if axis not in self.relevant:
            return (
                Assessment("even", self.confidence_in_absence)
                if axis in self.irrelevant
                else UNKNOWN
            )
        points = np.stack([self._columns[:, mirrored[:_MIRRORED_ROWS]]] * 2, axis=1)
        points[axis, 1] *= -1
        values = self.fit.estimate(points)
        misfits = {
            "even": (values[0] - values[1]).significance(),
            "odd": (values[0] + values[1]).significance(),
        }
        best, other = sorted(misfits, key=misfits.__getitem__)
        if misfits[best] > VIOLATED:
            return Assessment("neither", confidence_from(misfits[best]))
        # Close to zero, any smooth function looks odd or even.
        is_broad = reach > 0.1 * np.ptp(column) or self.fit.is_exact
        if misfits[best] < CONSISTENT and misfits[other] > 2 * VIOLATED and is_broad:
            return Assessment(
                best, min(confidence_from(misfits[other]), self.confidence_in_absence)
            )
        return UNKNOWN

    @property
    def confidence_in_absence(self) -> float:
        """The confidence that an effect, or an exception, which was not seen is not there."""
        return float(
            np.clip(1 - np.sqrt(self.fit.unexplained * (1 + 100 / len(self.fit.data))), 0.5, 0.99)
        )

    @cached_property
    def monotonicity(self) -> tuple[Assessment[str], ...]:
        """For each column "increasing", "decreasing", "neither" or "unknown"."""
        return tuple(map(self._monotonicity, range(len(self._columns))))

    def _monotonicity(self, axis: int) -> Assessment[str]:
        if self._collinear[axis] or not self._varies[axis]:
            return UNKNOWN
        if axis in self.irrelevant:
            return Assessment("neither", self.confidence_in_absence)
        if (sorted_rows := self._direction_of_sorted_rows(axis)) is not None:
            return sorted_rows
        if axis not in self.relevant:
            return UNKNOWN
        rise, fall = self._largest_steps(axis)
        # Where the fit's errors have heavy tails, one large step proves less.
        real = 2.5 * VIOLATED * max(1.0, self.fit.worst / self.fit.noise / 4)
        if min(rise, fall) > real:
            return Assessment("neither", confidence_from(min(rise, fall) / 2))
        if min(rise, fall) < CONSISTENT and max(rise, fall) > max(real, 10):
            direction = "increasing" if rise > fall else "decreasing"
            return Assessment(
                direction, min(confidence_from(max(rise, fall) / 2), self.confidence_in_absence)
            )
        return UNKNOWN

    def _direction_of_sorted_rows(self, axis: int) -> Assessment[str] | None:
        """The target's direction, if this column alone puts it in order. That needs no fit."""
        column, target = self._columns[axis], self.fit.data.target
        steps = np.diff(target[np.argsort(column, kind="stable")])
        if np.count_nonzero(steps) < _FEWEST_ROWS or steps.min() < 0 < steps.max():
            return None
        return Assessment(
            "increasing" if steps.max() > 0 else "decreasing", confidence_from(len(steps))
        )

    def _largest_steps(self, axis: int) -> tuple[float, float]:
        """The clearest rise and fall, in errors, along lines through rows."""
        count, stops = (64, 33) if self._thorough else (16, 13)
        others = self._columns[[other for other in self.relevant if other != axis][:8]]
        extremes = np.r_[others.argmin(axis=1), others.argmax(axis=1)]
        through = np.union1d(np.arange(len(self.fit.data))[: count if len(others) else 1], extremes)
        shares = (1 - np.cos(np.linspace(0, np.pi, stops if len(others) else 129))) / 2
        points = np.repeat(self._columns[:, None, through], len(shares), axis=1)
        points[axis] = np.quantile(self._columns[axis], shares, method="nearest")[:, None]
        values = self.fit.estimate(points)
        lags = (lag for lag in (1, 2, 4, 8, 16, 32, 64, len(shares) - 1) if lag < len(shares))
        steps = np.vstack([(values[lag:] - values[:-lag]).in_errors for lag in lags])
        return float(steps.max()), float(-steps.min())


def _inflation(columns: np.ndarray) -> np.ndarray:
    """Each column's variance inflation factor, which is `1 / (1 - R**2)` against the others.

    If rows are few it is against the closest one alone.
    """
    correlations, identity = np.corrcoef(columns), np.eye(len(columns))
    if columns.shape[1] < 3 * len(columns):
        return 1 / (1 + 1e-12 - ((correlations - identity) ** 2).max(axis=1))
    return np.diag(np.linalg.inv(correlations + 1e-12 * identity))
