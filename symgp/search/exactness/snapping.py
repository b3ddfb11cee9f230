"""Replacing a formula's floats by exact numbers, where the rows support it.

`symgp.constants` judges whether one number, known to some standard deviation, has a form. This
module decides which floats to put to it and in what order, and confirms each answer by a refit.
"""

from __future__ import annotations

import math
from fractions import Fraction
from itertools import permutations
from typing import NamedTuple

import numpy as np
import sympy

from symgp.algebra.interning import Interned
from symgp.algebra.rewriting.exact_builder import ExactBuilder
from symgp.constants.expected import REACH, expected_fraction
from symgp.constants.recognition import MAX_CHANCE, TOLERANCE, Match, best_match
from symgp.fitting.constraints import Tie
from symgp.search.exactness.float_estimates import FloatEstimates, Sample
from symgp.search.exactness.normal_form import normalised

# Some values are far likelier than their neighbours, so they need less evidence. Each of these is
# the largest chance of a coincidence at which such a value is taken.
_SIMPLE_EXPONENT = {1: 0.2, 2: 0.2, 3: 0.01, 4: 0.01}  # by denominator
_UNIT, _INTEGER, _EQUAL = 0.03, 0.003, 0.01
# Fractions that are each too weak are taken together if they leave no float.
_ONE_OF_SEVERAL, _ALL_TOGETHER = 1e-3, 1e-8
# The only constant of a formula that fits to the last recorded digit, if its form is very simple.
_ALONE, _FEW_FORMS = 2e-4, 100
_LARGEST_INTEGER = 12
# Within this distance of a whole number, a value may be so many standard deviations from it.
_VERY_CLOSE, _FURTHEST_REACH = 5e-5, 5.0
_ALL_BUT_EQUAL = 1e-6
# A change is refused if the refit does not bear it out. After so many, no more are tried.
_MAX_REFUSALS = 6
# Of several changes that cannot all be made, so many are tried singly.
_MOST_TRIED = 3
# The usual chance suits a formula with this many floats.
_SEVERAL = 3
# A float that had no form is looked at again once its deviation has fallen to this share.
_SHARPER = 0.7
# Under noise, a term may go if it is within so many deviations of zero, and if that raises the
# misfit by at most this share.
_NOISY_ZERO_REACH, _AFFORDABLE_RISE = 2.0, 0.3
# Under rounding, terms that move no row by more than so many deviations all go at once.
_SURE_ZERO_REACH = 100
# The ratio of a tie is a multiple of 1/24, which covers halves, thirds, quarters and eighths.
_RATIO_STEPS = 24
# A ratio that is further from such a multiple, as a share of itself, is not worth testing.
_RATIO_DISTANCE = 0.02


class Snapped(NamedTuple):
    """A formula after snapping, with its misfit and the `unit` of its `FloatEstimates`.

    `unknown` gives the standard deviation of each float that has no form, by its magnitude.
    """

    node: Interned
    unknown: dict[float, float]
    misfit: float
    unit: float


def snapped(
    node: Interned, sample: Sample, builder: ExactBuilder, goal: float, max_chance: float
) -> Snapped | None:
    """Prune, round exponents and recognise the rest; None unless the formula fits to `goal`."""
    estimate = sample.estimate(normalised(node, builder, sample.data)).fitted(goal)
    if not estimate.misfit <= goal:
        return None
    snapper = _Snapper(_pruned(estimate, builder), builder, max_chance)
    snapper.run()
    return _outcome(snapper, builder)


def snapped_in_place(estimate: FloatEstimates, builder: ExactBuilder) -> Snapped:
    """Recognise the floats where they stand. Only rows without noise can make one zero."""
    snapper = _Snapper(estimate, builder, MAX_CHANCE)
    snapper.take_structural_changes()
    snapper.run()
    return _outcome(snapper, builder)


def _outcome(snapper: _Snapper, builder: ExactBuilder) -> Snapped:
    estimate = snapper.estimate
    unknown = {abs(float(estimate.values[i])): d for i, d in estimate.deviations.items()}
    forms = snapper.forms()
    for i, tie in estimate.ties.items():
        if i not in forms:
            share = estimate.deviations[tie.leader] / estimate.values[tie.leader]
            unknown[abs(float(estimate.values[i]))] = abs(tie.degree * share * estimate.values[i])
    return Snapped(estimate.built(builder, forms), unknown, estimate.misfit, estimate.unit)


def _pruned(estimate: FloatEstimates, builder: ExactBuilder) -> FloatEstimates:
    """Make the changes that alter the formula's shape: zero terms, and simple exponents."""
    changes, refusals = _structural_changes(estimate), 0
    while changes and refusals <= _MAX_REFUSALS:
        changed = _reshaped(estimate, changes.pop(0), builder)
        if changed is None:
            refusals += 1
        else:
            estimate, changes = changed, _structural_changes(changed)
    return estimate


def _reshaped(
    estimate: FloatEstimates, targets: dict[int, Fraction], builder: ExactBuilder
) -> FloatEstimates | None:
    """The formula rebuilt with these exact numbers and refitted, or None if it fits worse."""
    trial, sample = estimate.holding({i: float(v) for i, v in targets.items()}), estimate.sample
    if trial is None:
        return None
    node = trial.built(builder, {i: builder.number(value) for i, value in targets.items()})
    if node is builder.undefined:
        return None
    rebuilt = sample.estimate(normalised(node, builder, sample.data))
    # The new shape may round worse, but must be the same function.
    return rebuilt.fitted() if rebuilt.misfit <= 2 * trial.misfit + 100 * sample.floor else None


class _Change(NamedTuple):
    """A change gives one float an exact value. Those with the least `doubt` are tried first."""

    doubt: float
    position: int
    value: Fraction


def _structural_changes(estimate: FloatEstimates) -> list[dict[int, Fraction]]:
    """The sets of changes to try, in order: all the sure ones of a kind together, and then each."""
    is_clean = estimate.sample.is_clean
    # The search has already weighed each term against the noise, and on very few rows any term
    # is within its uncertainty of zero although the loss needs it.
    rise = _AFFORDABLE_RISE * max(estimate.misfit, estimate.sample.floor)
    zero_reach = TOLERANCE if is_clean else min(_NOISY_ZERO_REACH, math.sqrt(rise / estimate.unit))
    zeros, exponents = [], []
    for i, deviation in estimate.deviations.items():
        value = float(estimate.values[i])
        if estimate.is_exponent(i):
            match = _simple_exponent(value, deviation, TOLERANCE if is_clean else REACH)
            if match:
                simple = Fraction(match.expr.p, match.expr.q)
                exponents.append(_Change(match.chance / simple.denominator, i, simple))
        elif abs(value) <= zero_reach * deviation and estimate.unit < math.inf:
            zeros.append(_Change(estimate.effect(i), i, Fraction(0)))
    unseen = _SURE_ZERO_REACH * math.sqrt(estimate.unit)
    sure_zeros = [zero for zero in zeros if is_clean and zero.doubt <= unseen]
    batches = [batch for batch in (sure_zeros, exponents) if len(batch) > 1]
    batches += [[change] for change in (*sorted(zeros), *sorted(exponents))]
    return [{change.position: change.value for change in batch} for batch in batches]


def _simple_exponent(value: float, deviation: float, reach: float) -> Match | None:
    """The exponent as a whole number, a half, a third or a quarter, if it may be one."""
    if deviation == math.inf:
        # An exponent that the rows leave open belongs to a term that is about to go.
        deviation = _ALL_BUT_EQUAL / reach
    return expected_fraction(
        value, deviation, lambda f: _SIMPLE_EXPONENT[f.denominator], len(_SIMPLE_EXPONENT), reach
    )


def _small_integer(value: float, deviation: float) -> Match | None:
    """The coefficient as a small whole number other than zero, if it may be one."""

    def max_chance(whole: Fraction) -> float:
        if abs(whole) == 1:
            return _UNIT
        return _INTEGER if 0 < abs(whole) <= _LARGEST_INTEGER else 0.0

    # Very close to a whole number, bad luck is likelier than another value.
    is_very_close = abs(math.remainder(value, 1)) < _VERY_CLOSE
    reach = _FURTHEST_REACH if is_very_close else REACH
    return expected_fraction(value, deviation, max_chance, reach=reach)


class _Snapper:
    """A snapper fixes floats in order of certainty. Each one that is fixed sharpens the others."""

    def __init__(self, estimate: FloatEstimates, builder: ExactBuilder, max_chance: float) -> None:
        self.estimate = estimate
        self._builder, self._max_chance = builder, max_chance
        self._forms: dict[int, Interned] = {}
        # For each float that had no form, its deviation over the chance that it was allowed.
        self._tried: dict[int, float] = {}
        self._refusals = 0

    def run(self) -> None:
        steps = (self._recognise, self._fix_redundant, self._round, self._tie, self._join)
        # Each step says whether it changed anything, and a change sends us back to the first.
        while self.estimate.free and self._refusals <= _MAX_REFUSALS:
            if not any(step() for step in steps):
                break

    def take_structural_changes(self) -> None:
        """Fix simple exponents, and zeros if the rows are clean, without rebuilding the formula."""
        is_clean = self.estimate.sample.is_clean
        for change in _structural_changes(self.estimate):
            if change.keys() <= set(self.estimate.free) and (is_clean or all(change.values())):
                self._take({i: Match(sympy.Rational(v), float(v), 1.0) for i, v in change.items()})
        self._refusals = 0

    def forms(self) -> dict[int, Interned]:
        """The form of each float that was fixed, or is tied to one that was."""
        forms = dict(self._forms)
        for i, tie in self.estimate.ties.items():
            if tie.leader in forms:
                forms[i] = self._builder.scale(
                    tie.ratio, self._builder.raised(forms[tie.leader], tie.degree)
                )
        return forms

    def _free(self) -> list[tuple[int, float, float]]:
        """The position, value and standard deviation of each free float."""
        values = self.estimate.values.tolist()
        return [(i, values[i], deviation) for i, deviation in self.estimate.deviations.items()]

    def _take(self, matches: dict[int, Match]) -> bool:
        """Fix floats at their matches, unless the refit refuses."""
        trial = self.estimate.holding({i: match.value for i, match in matches.items()})
        if trial is None:
            self._refusals += 1
            return False
        self.estimate = trial
        self._forms |= {i: self._builder.canonical(match.expr) for i, match in matches.items()}
        return True

    def _take_some(self, matches: dict[int, Match]) -> bool:
        """Take all of the matches, or failing that the most certain one that holds."""
        if len(matches) > 1 and self._take(matches):
            return True
        ranked = sorted(matches, key=lambda i: matches[i].chance)[:_MOST_TRIED]
        return any(self._take({i: matches[i]}) for i in ranked)

    def _recognise(self) -> bool:
        """Fix the floats that match a form of the grammar."""
        matches = {}
        # The risk that matters is that of a whole fit, so fewer constants may each take more.
        max_chance = self._max_chance * max(1, _SEVERAL / len(self.estimate.free))
        is_alone = self.estimate.sample.is_clean and len(self.estimate.values) == 1
        for i, value, deviation in self._free():
            if is_alone and value:
                max_chance = max(max_chance, min(_ALONE, 2 * _FEW_FORMS * deviation / abs(value)))
            if deviation / max_chance < _SHARPER * self._tried.get(i, math.inf):
                match = best_match(value, deviation, max_chance)
                # Zero is left to pruning, which judges it whatever the constant's scale.
                if match and match.value and self._is_offered(match.expr):
                    matches[i] = match
                else:
                    self._tried[i] = deviation / max_chance
        return self._take_some(matches)

    def _is_offered(self, form: sympy.Expr) -> bool:
        return self._builder.language.offers(self._builder.intern(form).uses)

    def _fix_redundant(self) -> bool:
        """Set a float that the others can stand in for to 1 or -1, the nearest to that first."""
        if self.estimate.unit == math.inf:
            return False
        signs = {
            i: math.copysign(1, v) for i, v, deviation in self._free() if deviation == math.inf
        }
        ranked = sorted(signs, key=lambda i: abs(np.log(abs(self.estimate.values[i]))))[
            :_MOST_TRIED
        ]
        units = {i: Match(sympy.Integer(int(signs[i])), signs[i], 1.0) for i in ranked}
        return any(self._take({i: unit}) for i, unit in units.items())

    def _round(self) -> bool:
        """Fix the floats that are near small whole numbers."""
        matches = {}
        for i, value, deviation in self._free():
            match = _small_integer(value, deviation)
            if match:
                matches[i] = match
        return self._take_some(matches)

    def _tie(self) -> bool:
        """Tie one float to another."""
        tie = simplest_tie(self.estimate, self._max_chance)
        trial = None if tie is None else self.estimate.holding(tie)
        if trial is not None:
            self.estimate = trial
        return trial is not None

    def _join(self) -> bool:
        """Fix all the floats as fractions, if together they are too much of a coincidence."""
        matches = {}
        if len(self.estimate.free) < 2:
            return False
        for i, value, deviation in self._free():
            match = best_match(value, deviation, _ONE_OF_SEVERAL)
            if match is None or not match.value or not match.expr.is_Rational:
                return False
            matches[i] = match
        # Whole numbers say nothing about whether their neighbours are fractions.
        chance = math.prod(m.chance for m in matches.values() if not m.expr.is_Integer)
        return chance <= _ALL_TOGETHER and self._take(matches)


def simplest_tie(estimate: FloatEstimates, max_chance: float = MAX_CHANCE) -> dict[int, Tie] | None:
    """The surest relation that makes a free float a small multiple of another or of its square."""
    leaders = {tie.leader for tie in estimate.ties.values()}
    known = [i for i, deviation in estimate.deviations.items() if deviation < math.inf]
    best, least = None, 1.0
    for leader, follower in permutations(known, 2):
        if follower in leaders:
            continue
        for degree in (1, 2):
            found = _simple_ratio(estimate, follower, leader, degree)
            if found is None:
                continue
            ratio, width = found
            height = abs(ratio.numerator) * ratio.denominator * degree**2
            chance = 2 * width * height * len(known)
            share_of_allowed = chance / (_EQUAL if height == 1 else max_chance)
            if share_of_allowed < least:
                best, least = {follower: Tie(leader, ratio, degree)}, share_of_allowed
    return best


def _simple_ratio(
    estimate: FloatEstimates, follower: int, leader: int, degree: int
) -> tuple[Fraction, float] | None:
    """`follower / leader**degree` as a fraction, with the relative width within which it is one."""
    quotient = float(estimate.values[follower] / estimate.values[leader] ** degree)
    if not 1 / (_RATIO_STEPS + 1) < abs(quotient) < _RATIO_STEPS + 1:
        return None
    steps = round(quotient * _RATIO_STEPS)
    distance = abs(steps / _RATIO_STEPS / quotient - 1)
    if distance > _RATIO_DISTANCE:
        return None
    rows = [estimate.free.index(follower), estimate.free.index(leader)]
    spread = estimate.spreads[rows[0]] - degree * estimate.spreads[rows[1]]
    deviation = math.sqrt(spread @ spread) * estimate.inflation[rows].max()
    # The quotient itself is rounded.
    if not distance <= REACH * deviation + 1e-15:
        return None
    return Fraction(steps, _RATIO_STEPS), max(distance, deviation)
