"""Trial points that put one component of a formula wherever the residual suggests.

Centres and widths are counted in rows, so that they suit any units, origin or spacing. Wide shapes
are tried all along the column, and narrow ones where the residual has a bump or a jump of their
width. Waves take their frequencies from the residual's periodogram.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterator
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import sympy

from symgp.algebra.interning import InternTable
from symgp.fitting.components import Component, Role, Setting
from symgp.fitting.parameters import Parametric
from symgp.fitting.trial_values import TrialValues
from symgp.fitting.waves import strongest_frequencies, strongest_pairs

# Each width is this many times the next. A descent mends a width that is off by such a factor.
_WIDTH_RATIO = 2.2
# A width is tried at so many centres for bumps, and as many for jumps.
_CENTRES = 6
# Centres beyond the rows, and widths beyond theirs, in ranges of the column.
_OUTSIDE, _WIDER = (0.01, 0.1, 0.5, 3.0), (3.0, 10.0)
_PEAKS = 10
# A formula may square its wave, or the strongest peak may be a harmonic.
_HARMONICS = (0.5, 2.0, 1 / 3)
# Waves too slow to make a peak, in radians over all the rows.
_SLOW_ANGLES = (1.0, 3.0, 6.0)
# An odd number, so that no two phases differ only by the amplitude's sign.
_PHASES = 5
# Exponents and the like are drawn from between these.
_PLAIN = (0.6, 3.0)
# For each gap that a single jump would try, others get so many random moves, of these sizes.
_JIGGLES, _LEAST_JIGGLE, _DIFFERENCE = 8, 1e-3, 1e-7
# An equation is solved if its sides agree to this share. Secants take so many steps to get there.
_SOLVED, _SECANT_STEPS = 1e-3, 6


class Placements(NamedTuple):
    """Placements are where trials put a component. `centres` and `edges` go by column and trial.

    Its arguments change by `changes` from the centre to the edge, and its angles are `phases` at
    the centre. Where the terms of an angle change each by its own, `changes` has a row for each.
    """

    centres: np.ndarray
    edges: np.ndarray
    changes: np.ndarray
    phases: np.ndarray


class Placer:
    """A placer makes the trial points for one component, on a model's rows."""

    def __init__(self, component: Component, model: Parametric, rng: np.random.Generator) -> None:
        self.component, self._model, self._rng = component, model, rng
        self.positions = [model.parameters.index(p) for p in component.parameters]
        data, self._table = model.data, InternTable()
        self._columns = data.columns[[data.symbols.index(c) for c in component.columns]]
        self._levels, self._ranks = np.unique(self._columns[0], return_inverse=True)

    @property
    def is_wave(self) -> bool:
        return bool(self.component.having(Role.FREQUENCY, Role.PHASE))

    def neutral(self, point: np.ndarray) -> np.ndarray:
        """The point with the component as wide as the rows, where it does little harm."""
        low, high = self._columns.min(axis=1)[:, None], self._columns.max(axis=1)[:, None]
        middle, one = low + self._rng.uniform(0.4, 0.6) * (high - low), np.ones(1)
        change = -self._rng.uniform(0.4, 0.6, 1)
        return self._at(point, Placements(middle, middle + high - low, change, one))[0]

    def trials(
        self, point: np.ndarray, residuals: np.ndarray, shared: Collection[int] = ()
    ) -> np.ndarray:
        """Copies of the point with the component moved. Half keep the `shared` parameters."""
        if self.is_wave:
            found = [self._as_wave(point, residuals), *self._as_paired_wave(point, residuals)]
        else:
            found = [(self._in_space if len(self._columns) > 1 else self._along)(residuals)]
        trials = [self._at(point, placements) for placements in found]
        if shared:
            trials += [self._at(point, placements, shared) for placements in found]
        return np.unique(np.vstack(trials), axis=0)

    def in_gaps(self, point: np.ndarray, count: int) -> np.ndarray:
        """Copies of the point with a jump moved to other gaps, and to all the nearest ones."""
        locations = self.component.having(Role.LOCATION)
        is_single = len(locations) == len(self.component.settings) == len(self._columns) == 1
        if not is_single or len(self._levels) < 2:
            return self._jiggled(point, _JIGGLES * count)
        line = self._of(locations[0].part + locations[0].rest, point[None], self._levels[None])
        nearest = np.abs(line[1:] + line[:-1]).argmin()
        distances = np.r_[: count // 2, np.geomspace(count // 2, len(self._levels), count // 2)]
        gaps = np.unique(np.clip(nearest + np.r_[distances, -distances], 0, len(line) - 2) // 1)
        centres, ones = self._level(gaps + 0.5)[None], np.ones(len(gaps))
        others = [i for i in self.positions if self._model.parameters[i] != locations[0].parameter]
        return self._at(point, Placements(centres, centres, ones, ones), others)

    def _jiggled(self, point: np.ndarray, count: int) -> np.ndarray:
        """Copies of the point with a row of jumps, or an oblique one, moved a little at random."""
        assert self.component.jump is not None
        jump, trials = self.component.jump, np.tile(point, (count, 1))
        before = self._of(jump, point[None], self._columns)
        sizes = min(np.ptp(before), 1.0) * np.geomspace(_LEAST_JIGGLE, 1, count)
        for position in self.positions:
            other = point.copy()
            other[position] += _DIFFERENCE * (point[position] or 1.0)
            change = np.abs(self._of(jump, other[None], self._columns) - before).max()
            if change > 0:
                step = (other[position] - point[position]) / change
                trials[:, position] += step * sizes * self._rng.normal(size=count)
        return trials

    def _along(self, residuals: np.ndarray) -> Placements:
        """Placements along a single column."""
        levels, count = self._levels, len(self._levels)
        sums = np.r_[0.0, np.cumsum(np.bincount(self._ranks, residuals))]
        has_place = bool(self.component.having(Role.LOCATION, Role.BALANCE))
        ratio = _WIDTH_RATIO if has_place else math.sqrt(_WIDTH_RATIO)
        spans = count / ratio ** np.arange(1, math.log(2 * count, ratio) + 0.5)
        pairs = []
        for span in spans:
            ranks = _notable(sums, span) if has_place else np.array([0.0, count - 1.0, count / 2])
            ranks = (
                np.minimum(ranks // 1, count - 2) + 0.5
                if self.component.jump is not None
                else ranks
            )
            beside = np.where(ranks + span <= count - 1, ranks + span, ranks - span)
            pairs.append([self._level(ranks), self._level(beside)])
        low, high = levels[0], levels[-1]
        beyond = (high - low) * np.array(_OUTSIDE if has_place else ())
        pairs += [[low - beyond, low + beyond], [high + beyond, high - beyond]]
        pairs.append([np.full(len(_WIDER), low), low + (high - low) * np.array(_WIDER)])
        centres, edges = np.tile(np.hstack(pairs), 2)
        signs = np.repeat([1.0, -1.0], len(centres) // 2)
        return Placements(centres[None], edges[None], signs, 0 * signs)

    def _in_space(self, residuals: np.ndarray) -> Placements:
        """Placements among several columns, at rows that stand out and at a few others."""
        order = np.argsort(residuals)
        rows = np.r_[order[:_CENTRES], order[-_CENTRES:], self._rng.choice(order, _CENTRES)]
        shares = _WIDTH_RATIO ** -np.arange(6.0)
        rows, shares, signs = np.array(list(product(rows, shares, (1, -1)))).T
        centres = self._columns[:, rows.astype(int)]
        edges = centres + np.ptp(self._columns, axis=1)[:, None] * shares
        return Placements(centres, edges, signs, 0 * signs)

    def _as_wave(self, point: np.ndarray, residuals: np.ndarray) -> Placements:
        """Placements with the centre at one end of the rows and the edge at the other."""
        times, angles = self._columns[0], np.ones(1)
        for setting in self.component.having(Role.FREQUENCY)[:1]:
            own = self._of(setting.part, self.neutral(point)[None], self._columns)
            times = own if np.isfinite(own).all() else times
            peaks = strongest_frequencies(times, residuals, _PEAKS) * np.ptp(times)
            angles = np.r_[peaks, np.outer(peaks[:2], _HARMONICS).ravel(), _SLOW_ANGLES]
        count = _PHASES if self.component.having(Role.PHASE, Role.LOCATION) else 1
        phases = np.tile(np.arange(count) * 2 * math.pi / count, len(angles))
        changes = np.repeat(angles, count)
        ends = sorted([times.argmin(), times.argmax()], key=lambda row: self._columns[0, row])
        centres, edges = (self._columns[:, [row]].repeat(len(changes), axis=1) for row in ends)
        if self.component.having(Role.LOCATION):
            # In w*(t - t0), the phase is a shift of the centre.
            shifts = (edges - centres) * phases / changes
            centres, edges = centres + shifts, edges + shifts
        return Placements(centres, edges, changes, phases)

    def _as_paired_wave(self, point: np.ndarray, residuals: np.ndarray) -> Iterator[Placements]:
        """Placements for an angle with two frequencies, if it has them."""
        parts = [setting.part for setting in self.component.having(Role.FREQUENCY)]
        if len(parts) != 2 or self.component.having(Role.LOCATION):
            return
        neutral = self.neutral(point)[None]
        times = np.array([self._of(part, neutral, self._columns) for part in parts])
        spans = np.ptp(times, axis=1)
        if not (np.isfinite(spans).all() and spans.all()):
            return
        # Both terms have to change from the centre to the edge.
        along = np.sign([1, np.corrcoef(times)[0, 1] or 1]) / spans @ times
        ends = along.argmin(), along.argmax()
        pairs = strongest_pairs(times, residuals, 2 * _PEAKS).repeat(_PHASES, axis=0)
        phases = np.arange(len(pairs)) % _PHASES * 2 * math.pi / _PHASES
        centres, edges = (self._columns[:, [row]].repeat(len(pairs), axis=1) for row in ends)
        yield Placements(
            centres, edges, (pairs * (times[:, ends[1]] - times[:, ends[0]])).T, phases
        )

    def _level(self, ranks: np.ndarray) -> np.ndarray:
        return np.interp(ranks, np.arange(len(self._levels)), self._levels)

    def _at(
        self, point: np.ndarray, placements: Placements, kept: Collection[int] = ()
    ) -> np.ndarray:
        """A copy of the point for each placement. A parameter that cannot be solved for stays."""
        component, parameters = self.component, self._model.parameters
        trials = np.tile(point, (len(placements.phases), 1))
        low, high = np.log(_PLAIN)
        set_by_rule = {setting.parameter for setting in component.settings}
        for position in self.positions:
            if parameters[position] not in set_by_rule and position not in kept:
                trials[:, position] = np.exp(self._rng.uniform(low, high, len(trials)))
        places = component.having(Role.LOCATION, Role.PHASE)
        scales = component.having(Role.SCALE, Role.FREQUENCY, Role.BALANCE)
        # The offset in c + d*x depends on the scale, and the scale in (x - m)**2/s on the offset.
        again = [each for each in places if not each.rest.free_symbols.isdisjoint(set_by_rule)]
        for setting in (*places, *scales, *again):
            if (position := parameters.index(setting.parameter)) not in kept:
                before = trials[:, position].copy()
                found = self._solved(setting, trials, placements)
                trials[:, position] = np.where(np.isfinite(found), found, before)
        return self._model.constraints.applied(trials)

    def _solved(self, setting: Setting, trials: np.ndarray, placements: Placements) -> np.ndarray:
        position = self._model.parameters.index(setting.parameter)
        centres, edges, changes, phases = placements
        if changes.ndim > 1:
            changes = changes[int(setting is self.component.having(Role.FREQUENCY)[1])]

        def side(values: Any) -> np.ndarray:
            trials[:, position] = values
            if setting.role in (Role.LOCATION, Role.PHASE):
                return self._of(setting.part, trials, centres)
            at_edge = self._of(setting.part, trials, edges)
            if setting.role is Role.BALANCE:
                return at_edge
            return np.asarray(at_edge - self._of(setting.part, trials, centres))

        if setting.role is Role.BALANCE:
            wanted = self._of(setting.rest, trials, edges)
        elif setting.role in (Role.LOCATION, Role.PHASE):
            wanted = phases * (setting.role is Role.PHASE) - self._of(setting.rest, trials, centres)
        else:
            is_steady = setting.role is Role.SCALE and self.is_wave
            wanted = np.sign(changes) if is_steady else changes
        return _inverse(side, wanted)

    def _of(self, expr: sympy.Expr, trials: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """An expression's values, with each trial at a place of its own."""
        leaves = zip(
            (*self._model.parameters, *self.component.columns), (*trials.T, *columns), strict=True
        )
        values = TrialValues(dict(leaves)).of(self._table.intern(expr))
        return np.asarray(values + np.zeros(columns.shape[1]))


def _notable(sums: np.ndarray, span: float) -> np.ndarray:
    """The ranks where a residual with these running sums has bumps or jumps of about this span."""
    count, reach = len(sums) - 1, max(round(span), 1)
    if count <= 2 * _CENTRES * span:
        return np.linspace(0, count - 1, max(round(count / span), 2 * _CENTRES - 3))
    ranks = np.arange(count)

    def total(start: int, stop: int) -> np.ndarray:
        return np.asarray(
            sums.take(ranks + stop, mode="clip") - sums.take(ranks + start, mode="clip")
        )

    bumps = 2 * total(1 - reach, reach) - total(1 - 2 * reach, 2 * reach)
    jumps = total(1, 1 + 2 * reach) - total(1 - 2 * reach, 1)
    found = []
    for heights, offset in ((np.abs(bumps), 0.0), (np.abs(jumps), 0.5)):
        for _ in range(_CENTRES):
            best = int(heights.argmax())
            found.append(best + offset)
            heights[max(best - reach, 0) : best + reach + 1] = 0
    return np.minimum(found, count - 1)


def _inverse(function: Callable[[Any], np.ndarray], wanted: np.ndarray) -> np.ndarray:
    """For each trial, where the function has the wanted value, or failing that its negative.

    One secant step solves a power, a line, a logarithm or an exponential, each on its own axes.
    Anything else is taken for a power, step by step. It is NaN where that fails too.
    """

    def are_solved(values: np.ndarray) -> np.ndarray:
        return np.asarray(np.abs(np.abs(values) - np.abs(wanted)) <= _SOLVED * np.abs(wanted))

    def as_power(a: Any, b: Any, at_a: np.ndarray, at_b: np.ndarray) -> np.ndarray:
        return np.asarray(
            a * (b / a) ** (np.log(np.abs(wanted / at_a)) / np.log(np.abs(at_b / at_a)))
        )

    one, two = function(1.0), function(2.0)
    steps = (wanted - one) / (two - one)
    exponential = 1 + np.log(np.abs(wanted / one)) / np.log(np.abs(two / one))
    power = as_power(1.0, 2.0, one, two)
    guesses = [power, 1 + steps, 2**steps, exponential]
    found = np.full(len(wanted), np.nan)
    for turn in range(len(guesses) + _SECANT_STEPS):
        if turn == len(guesses):
            last, guess = np.full(len(wanted), 2.0), power
        if turn < len(guesses):
            guess = guesses[turn]
        else:
            last, guess = guess, as_power(last, guess, function(last), function(guess))
        found = np.where(np.isnan(found) & are_solved(function(guess)), guess, found)
        if not (np.isnan(found) & np.isfinite(one + wanted) & (wanted != 0)).any():
            break
    found = np.where(np.isnan(found) & (wanted == 0), 1 + steps, found)
    is_reversed = np.abs(function(-found) - wanted) < np.abs(function(found) - wanted)
    return np.where(is_reversed, -found, found)
