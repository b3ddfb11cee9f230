"""Replacing a formula's floats by exact numbers, where the rows support it."""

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
_MAX_REFUSALS = 6
_SEVERAL = 3


class Snapped(NamedTuple):
    """A formula, with the standard deviation of each float that has no form, by its magnitude."""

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
    recogniser = _Recogniser(_pruned(estimate, builder), builder, max_chance)
    recogniser.run()
    estimate = recogniser.estimate
    unknown = {abs(float(estimate.values[i])): d for i, d in estimate.deviations.items()}
    forms = recogniser.forms()
    for i, tie in estimate.ties.items():
        if i not in forms:
            share = estimate.deviations[tie.leader] / estimate.values[tie.leader]
            unknown[abs(float(estimate.values[i]))] = abs(tie.degree * share * estimate.values[i])
    return Snapped(estimate.built(builder, forms), unknown, estimate.misfit, estimate.unit)


def _pruned(estimate: FloatEstimates, builder: ExactBuilder) -> FloatEstimates:
    """Make the changes that alter the formula's shape: zero terms, and simple exponents."""
    sample, refusals = estimate.sample, 0
    while True:
        for targets in _structural_changes(estimate):
            trial = estimate.holding({i: float(value) for i, value in targets.items()})
            if trial is not None:
                node = trial.built(builder, {i: builder.number(v) for i, v in targets.items()})
                if node is not builder.undefined:
                    rebuilt = sample.estimate(normalised(node, builder, sample.data))
                    if rebuilt.misfit <= 2 * trial.misfit + 100 * sample.floor:
                        estimate = rebuilt.fitted()
                        break
            refusals += 1
            if refusals > _MAX_REFUSALS:
                return estimate
        else:
            return estimate


def _structural_changes(estimate: FloatEstimates) -> list[dict[int, Fraction]]:
    # The search has already weighed each term against the noise, and on very few rows any term
    # is within its uncertainty of zero although the loss needs it.
    affordable = math.sqrt(0.3 * max(estimate.misfit, estimate.sample.floor) / estimate.unit)
    near_zero = TOLERANCE if estimate.sample.is_clean else min(2.0, affordable)
    near = TOLERANCE if estimate.sample.is_clean else REACH
    zeros, exponents = [], []
    for i, deviation in estimate.deviations.items():
        value = float(estimate.values[i])
        if estimate.is_exponent(i):
            match = _simple_exponent(value, deviation, near)
            if match:
                simple = Fraction(match.expr.p, match.expr.q)
                exponents.append((match.chance / simple.denominator, i, simple))
        elif abs(value) <= near_zero * deviation and estimate.unit < math.inf:
            zeros.append((estimate.effect(i), i, Fraction(0)))
    noise = 100 * math.sqrt(estimate.unit)
    sure = [zero for zero in zeros if zero[0] <= noise and estimate.sample.is_clean]
    batches = [{i: value for _, i, value in batch} for batch in (sure, exponents) if len(batch) > 1]
    return batches + [{i: value} for _, i, value in (*sorted(zeros), *sorted(exponents))]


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


class _Recogniser:
    """Fixes constants in order of certainty; each one that is fixed sharpens the others."""

    def __init__(self, estimate: FloatEstimates, builder: ExactBuilder, max_chance: float) -> None:
        self.estimate = estimate
        self._builder, self._max_chance = builder, max_chance
        self._forms: dict[int, Interned] = {}
        self._tried: dict[int, float] = {}
        self._refusals = 0

    def run(self) -> None:
        steps = (self._recognise, self._fix_redundant, self._round, self._tie, self._join)
        while self.estimate.free and self._refusals <= _MAX_REFUSALS:
            if not any(step() for step in steps):
                break

    def forms(self) -> dict[int, Interned]:
        forms = dict(self._forms)
        for i, tie in self.estimate.ties.items():
            if tie.leader in forms:
                forms[i] = self._builder.scale(
                    tie.ratio, self._builder.raised(forms[tie.leader], tie.degree)
                )
        return forms

    def _free(self) -> list[tuple[int, float, float]]:
        values = self.estimate.values.tolist()
        return [(i, values[i], deviation) for i, deviation in self.estimate.deviations.items()]

    def _take(self, matches: dict[int, Match]) -> bool:
        trial = self.estimate.holding({i: match.value for i, match in matches.items()})
        if trial is None:
            self._refusals += 1
            return False
        self.estimate = trial
        self._forms |= {i: self._builder.canonical(match.expr) for i, match in matches.items()}
        return True

    def _take_some(self, matches: dict[int, Match]) -> bool:
        """All of the matches, or failing that the most certain one that holds."""
        if len(matches) > 1 and self._take(matches):
            return True
        ranked = sorted(matches, key=lambda i: matches[i].chance)[:3]
        return any(self._take({i: matches[i]}) for i in ranked)

    def _recognise(self) -> bool:
        matches, builder = {}, self._builder
        # The risk that matters is that of a whole fit, so fewer constants may each take more.
        max_chance = self._max_chance * max(1, _SEVERAL / len(self.estimate.free))
        is_alone = self.estimate.sample.is_clean and len(self.estimate.values) == 1
        for i, value, deviation in self._free():
            if is_alone and value:
                max_chance = max(max_chance, min(_ALONE, 2 * _FEW_FORMS * deviation / abs(value)))
            if deviation / max_chance < 0.7 * self._tried.get(i, math.inf):
                match = best_match(value, deviation, max_chance)
                # Zero is left to pruning, which judges it whatever the constant's scale.
                if (
                    match
                    and match.value
                    and builder.language.offers(builder.intern(match.expr).uses)
                ):
                    matches[i] = match
                else:
                    self._tried[i] = deviation / max_chance
        return self._take_some(matches)

    def _fix_redundant(self) -> bool:
        if self.estimate.unit == math.inf:
            return False
        signs = {
            i: math.copysign(1, v) for i, v, deviation in self._free() if deviation == math.inf
        }
        ranked = sorted(signs, key=lambda i: abs(np.log(abs(self.estimate.values[i]))))[:3]
        return any(self._take({i: _whole_match(int(signs[i]), 1.0)}) for i in ranked)

    def _round(self) -> bool:
        matches = {}
        for i, value, deviation in self._free():
            match = _small_integer(value, deviation)
            if match:
                matches[i] = match
        return self._take_some(matches)

    def _tie(self) -> bool:
        found = simplest_tie(self.estimate, self._max_chance)
        trial = found and self.estimate.holding(found)
        self.estimate = trial or self.estimate
        return bool(trial)

    def _join(self) -> bool:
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


def _whole_match(number: int, chance: float) -> Match:
    return Match(sympy.Integer(number), float(number), chance)


def simplest_tie(estimate: FloatEstimates, max_chance: float = MAX_CHANCE) -> dict[int, Tie] | None:
    """The surest relation that makes a free constant a small multiple of another or its square."""
    leaders = {tie.leader for tie in estimate.ties.values()}
    known = [(row, i) for row, i in enumerate(estimate.free) if estimate.deviations[i] < math.inf]
    best, least = None, 1.0
    for (row, i), (other_row, j) in permutations(known, 2):
        for degree in () if j in leaders else (1, 2):
            quotient = float(estimate.values[j] / estimate.values[i] ** degree)
            if not 0.04 < abs(quotient) < 25:
                continue
            top = round(quotient * 24)
            distance = abs(top / 24 / quotient - 1)
            if distance > 0.02:
                continue
            spread = estimate.spreads[other_row] - degree * estimate.spreads[row]
            deviation = math.sqrt(spread @ spread) * estimate.inflation[[row, other_row]].max()
            simple = Fraction(top, 24)
            height = abs(simple.numerator) * simple.denominator * degree**2
            share = 2 * max(distance, deviation) * height * len(known)
            share /= _EQUAL if height == 1 else max_chance
            if distance <= REACH * deviation + 1e-15 and share < least:
                best, least = {j: Tie(i, simple, degree)}, share
    return best
