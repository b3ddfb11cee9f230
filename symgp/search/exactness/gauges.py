"""Gauges: equal formulas that place their constants differently.

A fit cannot tell `log(3*x + 2)` from `log(1.5*x + 1) + 0.693`, since a scale moves freely between
the argument and the offset. A phase may likewise gain quarter turns, and a factor may enter a root
or an exponent. The fitted constants may be short in one such gauge only.

Where the freedom is continuous, a scan makes one constant each short number in turn, the shortest
first, and stops if that makes the other constant short too, beyond what chance explains.
"""

from __future__ import annotations

import cmath
import math
from collections.abc import Mapping, Sequence
from fractions import Fraction
from itertools import combinations
from typing import NamedTuple

import numpy as np
from sympy import Add, Mul, Pow, cos, exp, log, sin, tan

from symgp.algebra.interning import Interned, Number
from symgp.algebra.rewriting.exact_builder import (
    MAX_LOGARITHM,
    ExactBuilder,
    coefficient_of,
    factors_of,
    magnitude_of,
    terms_of,
)
from symgp.algebra.rewriting.polynomial_rules import complete_powers
from symgp.algebra.rewriting.rules import Forms, Rule, rewrites_at_one_site
from symgp.constants.short_numbers import find_short_number, short_numbers
from symgp.search.exactness.normal_form import (
    OffsetLog,
    divided,
    has_float,
    offset_logs,
    rescaled,
    with_log_rescaled,
    with_scaled_log,
)

_QUARTER_TURN = math.pi / 2
# The quarter turns that a phase is tried with, the fewest first: three whole turns each way.
_TURNS = np.array(sorted(range(-12, 13), key=abs))
# The error of the arithmetic in a scan, whose terms are of the order of ten.
_SCAN_ROUNDING = 2e-15
# These bound the time of a scan. The first lets one constant run through the three-digit decimals
# from 0.01 to 1000, and the second lets two constants run through those of two digits together.
_MAX_SCANNED = 12_000
_MAX_COMBINATIONS = 250_000
# These bound the work on a long sum.
_MAX_LOGS, _MAX_DIVISORS, _MAX_SQUARES = 3, 4, 6


class _Wave(NamedTuple):
    """A factor `call` that equals `sin(angle + phase)`."""

    call: Interned
    angle: Interned
    phase: float


class _ShortScales:
    """The divisors of a sum that leave all its coefficients short, by their total length.

    There are none unless the coefficients are exact.
    """

    def __init__(self, total: Interned, most: int = _MAX_SCANNED) -> None:
        table, terms = short_numbers(), terms_of(total)
        self._leader = magnitude_of(terms[0])
        # The places in the table of the numbers that the first coefficient may become.
        places = table.shortest_first[: 0 if any(map(has_float, terms)) else _MAX_SCANNED]
        lengths = table.lengths[places]
        for term in terms[1:]:
            share = float(magnitude_of(term) / self._leader)
            lengths = lengths + table.lengths_of(share * table.values[places])
            places, lengths = places[lengths < math.inf], lengths[lengths < math.inf]
        shortest = np.argsort(lengths, kind="stable")[:most]
        self._places, self.lengths = places[shortest], lengths[shortest]
        self.values = float(self._leader) / table.values[self._places]

    def exact(self, index: int | np.integer) -> Number:
        return self._leader / short_numbers().fraction(self._places[index])


class Gauges:
    """The rules that move a formula's `unknown` floats, which are given with their deviations.

    Unlike a simplifier's rules, their forms are judged by fitting them and recognising constants.
    """

    def __init__(self, builder: ExactBuilder, unknown: Mapping[float, float]) -> None:
        self._builder, self._unknown = builder, unknown

    def of(self, root: Interned, is_clean: bool) -> Forms:
        """The formula's gauges, the likeliest first; on noisy data, those that save a constant."""
        rules: list[Rule] = [self._phases, self._merged_waves, self._squares]
        if is_clean:
            rules += [self._short_offsets, self._short_factors, self._log_scales, self._scales]
            rules += [self._split_waves, self._expansions]
        return rewrites_at_one_site(self._builder, root, rules, self._holds_unknown)

    def _holds_unknown(self, node: Interned) -> bool:
        return any(
            self._deviation(arg.value) is not None or self._holds_unknown(arg) for arg in node.args
        )

    def _deviation(self, number: Number | None) -> float | None:
        return self._unknown.get(abs(number)) if isinstance(number, float) else None

    def _phases(self, node: Interned) -> Forms:
        """A wave with the quarter turns that make its phase short, or else small."""
        if node.head not in (sin, cos, tan):
            return
        builder, angle = self._builder, node.args[0]
        phase = terms_of(angle)[0].value
        if self._deviation(phase) is None:
            return
        stride = 1 if node.head is not tan and builder.offers(sin) and builder.offers(cos) else 2
        nearest = stride * round(phase / _QUARTER_TURN / stride)
        turns = nearest + stride * _TURNS
        shifts = -_QUARTER_TURN * turns
        if found := self._with_short_offset(angle, angle.args[0], shifts, log_counts=(0, 1)):
            shifted, index = found
            yield self._turned(node, shifted, int(turns[index]))
        if nearest:
            small = builder.add([angle, builder.number(-nearest * _QUARTER_TURN)])
            yield self._turned(node, small, nearest)

    def _turned(self, call: Interned, angle: Interned, turns: int) -> Interned:
        """The call's function of `angle + turns*pi/2`."""
        if call.head is tan:
            return self._builder.apply(tan, angle)
        if call.head is cos:
            turns += 1
        wave = self._builder.apply(cos if turns % 2 else sin, angle)
        return self._builder.scale(-1 if turns % 4 > 1 else 1, wave)

    def _short_offsets(self, node: Interned) -> Forms:
        """A sum with the scales inside its logarithms that make its offset short."""
        for offset in dict.fromkeys(found.offset for found in offset_logs(self._builder, node)):
            if found := self._with_short_offset(node, offset, np.zeros(1), log_counts=(1, 2)):
                yield found[0]

    def _with_short_offset(
        self, total: Interned, offset: Interned, shifts: np.ndarray, log_counts: Sequence[int]
    ) -> tuple[Interned, int] | None:
        """The sum plus one of the shifts, with some logarithms rescaled to make the offset short.

        The index of that shift comes with it.
        """
        if self._deviation(coefficient_of(offset)) is None:
            return None
        logs = [
            found
            for found in offset_logs(self._builder, total)
            if found.offset is offset and not has_float(found.term)
        ]
        for count in log_counts:
            for chosen in combinations(logs[:_MAX_LOGS], count):
                if found := self._scan_offset(total, offset, shifts, chosen):
                    return found
        return None

    def _scan_offset(
        self, total: Interned, offset: Interned, shifts: np.ndarray, logs: Sequence[OffsetLog]
    ) -> tuple[Interned, int] | None:
        """Try each shift with each combination of short scales for these logarithms."""
        builder = self._builder
        most = int((_MAX_COMBINATIONS / len(shifts)) ** (1 / max(len(logs), 1)))
        scales = [_ShortScales(found.call.args[0], most) for found in logs]
        offsets, lengths = coefficient_of(offset) + shifts, np.log1p(np.arange(len(shifts)))
        for found, scale in zip(logs, scales, strict=True):
            offsets = np.add.outer(offsets, float(found.term.coefficient) * np.log(scale.values))
            lengths = np.add.outer(lengths, scale.lengths)
        deviation = self._unknown[float(magnitude_of(offset))] + _SCAN_ROUNDING
        short = find_short_number(offsets.ravel(), deviation, lengths.ravel())
        if short is None:
            return None
        place, number = short
        shift, *indices = np.unravel_index(place, offsets.shape)
        terms = {term: term for term in total.args}
        terms[offset] = builder.term(number, builder.powers(offset))
        for (term, call, _), scale, index in zip(logs, scales, indices, strict=True):
            terms[term] = with_scaled_log(builder, term, call, scale.exact(index))
        return builder.add(terms.values()), int(shift)

    def _short_factors(self, node: Interned) -> Forms:
        """A product with a scale in a root, or an offset in an exponent, that makes it short."""
        deviation = self._deviation(node.coefficient)
        if deviation is None:
            return
        for factor in factors_of(node):
            found = None
            if factor.head is Pow and isinstance(factor.args[1].value, Fraction):
                found = self._scan_root(factor, float(node.coefficient), deviation)
            elif factor.head is exp:
                found = self._scan_exponential(factor, float(node.coefficient), deviation)
            if found is not None:
                others = (other for other in node.args[1:] if other is not factor)
                yield self._builder.mul([*found, *others])

    def _scan_root(
        self, root: Interned, coefficient: float, deviation: float
    ) -> tuple[Interned, Interned] | None:
        """`coefficient * root` as a short number and a root of a sum with short coefficients."""
        builder, (base, degree) = self._builder, root.args
        scales = _ShortScales(base)
        short = _short_multiple(coefficient, deviation, scales.values ** float(degree.value))
        if short is None:
            return None
        index, number = short
        scaled = divided(builder, base, scales.exact(index))
        return builder.number(number), builder.power(scaled, degree)

    def _scan_exponential(
        self, growth: Interned, coefficient: float, deviation: float
    ) -> tuple[Interned, Interned] | None:
        """`coefficient * exp(u)` as a short number and `exp(u + s)` with a short `s`."""
        builder, table = self._builder, short_numbers()
        places = table.shortest_first[:_MAX_SCANNED]
        # A larger shift would underflow, and then pass for zero.
        places = places[table.values[places] < MAX_LOGARITHM / 2]
        shifts = np.outer(table.values[places], (1, -1)).ravel()
        short = _short_multiple(coefficient, deviation, np.exp(-shifts))
        if short is None:
            return None
        index, number = short
        shift = table.fraction(places[index // 2]) * (1 if shifts[index] > 0 else -1)
        exponent = builder.add([growth.args[0], builder.number(shift)])
        return builder.number(number), builder.apply(exp, exponent)

    def _merged_waves(self, node: Interned) -> Forms:
        """`a*sin(u) + b*cos(u)` is `r*sin(u + p)`, and likewise for waves that have phases."""
        if node.head is not Add:
            return
        builder = self._builder
        # For each angle and each factor outside its wave, the terms with their phasors.
        phasors: dict[tuple[Interned, Interned], dict[Interned, complex]] = {}
        for term in node.args:
            for call, angle, phase in self._waves(term):
                outside = builder.term(1, {**builder.powers(term), call: 0})
                phasors.setdefault((outside, angle), {})[term] = cmath.rect(term.coefficient, phase)
        head, turn = (sin, 1) if builder.offers(sin) else (cos, -1j)
        for (outside, angle), alike in phasors.items():
            if len(alike) > 1:
                amplitude, phase = cmath.polar(turn * sum(alike.values()))
                wave = builder.apply(head, builder.add([angle, builder.number(phase)]))
                merged = builder.mul([builder.number(amplitude), outside, wave])
                yield builder.add([merged, *(term for term in node.args if term not in alike)])

    def _split_waves(self, node: Interned) -> Forms:
        """`sin(u + p)` is `cos(p)*sin(u) + sin(p)*cos(u)`."""
        builder = self._builder
        for call, angle, phase in self._waves(node):
            if self._deviation(terms_of(call.args[0])[0].value):
                outside = builder.over(node, 1, {call: 1})
                yield builder.add(
                    builder.mul([outside, builder.number(share), builder.apply(head, angle)])
                    for share, head in ((math.cos(phase), sin), (math.sin(phase), cos))
                )

    def _waves(self, term: Interned) -> list[_Wave]:
        """The factors of a term that are sines or cosines."""
        found = []
        for call in factors_of(term):
            if call.head in (sin, cos):
                phase = terms_of(call.args[0])[0].value or 0
                angle = self._builder.minus(call.args[0], self._builder.number(phase))
                found.append(_Wave(call, angle, phase + (_QUARTER_TURN if call.head is cos else 0)))
        return found

    def _squares(self, node: Interned) -> Forms:
        """A sum with every square completed. In an exponent, the rest joins the factor outside."""
        builder = self._builder
        if node.head is Add:
            yield self._completed(node)
        elif node.head is Mul and (growths := [f for f in node.args if f.head is exp]):
            exponent = builder.add(factor.args[0] for factor in growths)
            completed = self._completed(exponent)
            if completed is not exponent:
                others = [factor for factor in node.args if factor not in growths]
                left = terms_of(completed)[0].value or 0
                growth = builder.apply(exp, builder.minus(completed, builder.number(left)))
                yield builder.mul([*others, builder.number(float(np.exp(float(left)))), growth])

    def _completed(self, node: Interned) -> Interned:
        for _ in range(min(len(node.args), _MAX_SQUARES)):
            if node.head is not Add:
                break
            forms = complete_powers(self._builder, node, always=True)
            node = min(forms, key=lambda form: form.size, default=node)
        return node

    def _log_scales(self, node: Interned) -> Forms:
        """A logarithm takes in the offset beside it, or gives out one of its coefficients."""
        builder = self._builder
        for term, call, offset in offset_logs(builder, node):
            shift = float(coefficient_of(offset) / term.coefficient)
            if abs(shift) < MAX_LOGARITHM:
                others = (other for other in node.args if other not in (term, offset))
                yield builder.add([with_scaled_log(builder, term, call, math.exp(-shift)), *others])
        if node.head is log:
            for size in self._unknown_sizes(node.args[0]):
                yield with_log_rescaled(builder, node, node, node, size)

    def _unknown_sizes(self, total: Interned) -> list[Number]:
        """The magnitudes of a sum's first few unknown coefficients."""
        sizes = map(magnitude_of, terms_of(total))
        return [size for size in sizes if self._deviation(size)][:_MAX_DIVISORS]

    def _scales(self, node: Interned) -> Forms:
        """A sum takes in the factor outside it, or gives out one of its coefficients."""
        if node.head not in (Mul, Pow):
            return
        for total, degree in self._builder.powers(node).items():
            if total.head is not Add:
                continue
            divisors = self._unknown_sizes(total)
            if self._deviation(node.coefficient):
                divisors.append(float(np.power(float(magnitude_of(node)), -1 / float(degree))))
            for divisor in divisors:
                if 0 < divisor < math.inf:
                    yield rescaled(self._builder, node, total, divisor)

    def _expansions(self, node: Interned) -> Forms:
        if node.head is Add or node.head is Mul:
            yield self._builder.expand(node)


def _short_multiple(
    coefficient: float, deviation: float, factors: np.ndarray
) -> tuple[int, Fraction] | None:
    """The index of a factor that makes the coefficient a short number, and that number."""
    short = find_short_number(coefficient * factors, deviation * factors)
    return short if short is not None and short[1] != 0 else None
