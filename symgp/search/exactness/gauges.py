"""Other ways to place the constants of one formula, in which they may turn out to be short."""

from __future__ import annotations

import cmath
import math
from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import cache
from itertools import combinations, product

import numpy as np
from sympy import Add, Mul, Pow, cos, exp, log, sin, tan

from symgp.algebra.interning import Interned, Number
from symgp.algebra.rewriting.exact_builder import (
    ExactBuilder,
    coefficient_of,
    factors_of,
    magnitude_of,
    terms_of,
)
from symgp.algebra.rewriting.polynomial_rules import complete_powers
from symgp.algebra.rewriting.rules import Forms
from symgp.algebra.sites import replace, walk
from symgp.constants.recognition import shortest_decimal
from symgp.search.exactness.normal_form import (
    divided,
    has_float,
    offset_logs,
    relogged,
    rescaled,
    with_scaled_log,
)

_QUARTER = math.pi / 2
_TURNS = np.array(sorted(range(-12, 13), key=abs))
# The error of the arithmetic in a scan, whose terms are of the order of ten.
_SCAN_ROUNDING = 2e-15


@cache
def _short_decimals() -> list[Fraction]:
    """Decimals of up to two digits from 0.01 to 99, the commonest first."""
    found = (
        Fraction(m, scale) for top in (10, 100) for scale in (1, 10, 100) for m in range(1, top)
    )
    return list(dict.fromkeys(found))


@cache
def _short_floats() -> np.ndarray:
    return np.array(_short_decimals(), dtype=float)


class _Scales:
    """The divisors that leave a sum's exact coefficients with at most three decimals."""

    def __init__(self, total: Interned) -> None:
        sizes = np.array([magnitude_of(term) for term in terms_of(total)], dtype=float)
        thousandths = 1000 * np.outer(_short_floats(), sizes / sizes[0])
        fits = (np.abs(thousandths - thousandths.round()) < 1e-6).all(axis=1)
        self._leader = magnitude_of(terms_of(total)[0])
        self._chosen = np.flatnonzero(fits & (not any(map(has_float, terms_of(total)))))
        self.values = sizes[0] / _short_floats()[self._chosen]

    def exact(self, place: int | np.integer) -> Number:
        return self._leader / _short_decimals()[self._chosen[place]]


class Gauges:
    """Equal formulas that place the `unknown` floats, given with their deviations, differently."""

    def __init__(self, builder: ExactBuilder, unknown: Mapping[float, float]) -> None:
        self._builder, self._unknown = builder, unknown

    def of(self, root: Interned, is_clean: bool) -> Forms:
        """The likeliest first. On noisy data, only those that could save a constant."""
        rules = [self._phases, self._merged_waves, self._squares]
        if is_clean:
            rules += [self._short_offsets, self._short_factors, self._log_scales, self._scales]
            rules += [self._split_waves, self._expansions]
        sites = [site for site in walk(root) if site[1].args and self._holds_unknown(site[1])]
        for rule, (path, node) in product(rules, sites):
            for form in rule(node):
                if form is not node:
                    yield replace(self._builder, root, path, form)

    def _holds_unknown(self, node: Interned) -> bool:
        if node.args:
            return any(map(self._holds_unknown, node.args))
        return self._deviation(node.value) is not None

    def _deviation(self, number: Number | None) -> float | None:
        return self._unknown.get(abs(number)) if isinstance(number, float) else None

    def _phases(self, node: Interned) -> Forms:
        """Quarter turns that make a phase short, or small."""
        if node.head not in (sin, cos, tan):
            return
        builder, angle = self._builder, node.args[0]
        phase = terms_of(angle)[0].value
        if self._deviation(phase) is None:
            return
        stride = 1 if node.head is not tan and builder.offers(sin) and builder.offers(cos) else 2
        nearest = stride * round(phase / _QUARTER / stride)
        turns = nearest + stride * _TURNS
        if found := self._shifted(angle, angle.args[0], -_QUARTER * turns, 0):
            yield self._turned(node, found[0], int(turns[found[1]]))
        if abs(nearest):
            small = builder.add([angle, builder.number(-nearest * _QUARTER)])
            yield self._turned(node, small, nearest)

    def _turned(self, call: Interned, angle: Interned, turns: int) -> Interned:
        """The call's function of `angle + turns*pi/2`."""
        if call.head is tan:
            return self._builder.apply(tan, angle)
        turns += call.head is cos
        wave = self._builder.apply(cos if turns % 2 else sin, angle)
        return self._builder.scale(-1 if turns % 4 > 1 else 1, wave)

    def _short_offsets(self, node: Interned) -> Forms:
        for offset in dict.fromkeys(found.offset for found in offset_logs(self._builder, node)):
            if found := self._shifted(node, offset, np.zeros(1), 1):
                yield found[0]

    def _shifted(
        self, total: Interned, offset: Interned, shifts: np.ndarray, fewest_logs: int
    ) -> tuple[Interned, int] | None:
        """The sum plus one of the shifts, with its logarithms scaled to make the offset short."""
        builder, deviation = self._builder, self._deviation(coefficient_of(offset))
        if deviation is None:
            return None
        logs = [
            f for f in offset_logs(builder, total) if f.offset is offset and not has_float(f.term)
        ]
        for count in range(fewest_logs, fewest_logs + 2):
            for chosen in combinations(logs[:3], count):
                scales = [_Scales(found.call.args[0]) for found in chosen]
                offsets = coefficient_of(offset) + shifts
                for found, scale in zip(chosen, scales, strict=True):
                    offsets = np.add.outer(
                        offsets, float(found.term.coefficient) * np.log(scale.values)
                    )
                if short := shortest_decimal(offsets.ravel(), deviation + _SCAN_ROUNDING):
                    shift, *places = np.unravel_index(short[0], offsets.shape)
                    terms = {term: term for term in total.args}
                    terms[offset] = builder.term(short[1], builder.powers(offset))
                    for (term, call, _), scale, place in zip(chosen, scales, places, strict=True):
                        terms[term] = with_scaled_log(builder, term, call, scale.exact(place))
                    return builder.add(terms.values()), int(shift)
        return None

    def _short_factors(self, node: Interned) -> Forms:
        """A scale inside a root or an offset in an exponent that makes the factor short."""
        if (deviation := self._deviation(node.coefficient)) is None:
            return
        builder, size = self._builder, float(node.coefficient)
        for factor in factors_of(node):
            if factor.head is Pow and isinstance(degree := factor.args[1].value, Fraction):
                scales = _Scales(factor.args[0])
                shares = scales.values ** float(degree)
            elif factor.head is exp:
                shares = np.exp(np.outer(_short_floats(), (-1, 1)).ravel())
            else:
                continue
            short = shortest_decimal(size * shares, deviation * shares)
            if short is None or not short[1]:
                continue
            if factor.head is exp:
                shift = _short_decimals()[short[0] // 2] * (-1) ** short[0]
                moved = builder.apply(exp, builder.add([factor.args[0], builder.number(shift)]))
            else:
                scaled = divided(builder, factor.args[0], scales.exact(short[0]))
                moved = builder.power(scaled, factor.args[1])
            others = (other for other in node.args[1:] if other is not factor)
            yield builder.mul([builder.number(short[1]), moved, *others])

    def _merged_waves(self, node: Interned) -> Forms:
        """`a*sin(u) + b*cos(u)` is `r*sin(u + p)`, and likewise for waves that have phases."""
        builder = self._builder
        waves: dict[tuple[Interned, Interned], dict[Interned, complex]] = {}
        for term in node.args if node.head is Add else ():
            for call, angle, phase in self._waves(term):
                outside = builder.term(1, {**builder.powers(term), call: 0})
                waves.setdefault((outside, angle), {})[term] = cmath.rect(term.coefficient, phase)
        head, turn = (sin, 1) if builder.offers(sin) else (cos, -1j)
        for (outside, angle), alike in waves.items():
            if len(alike) > 1:
                amplitude, phase = cmath.polar(turn * sum(alike.values()))
                wave = builder.apply(head, builder.add([angle, builder.number(phase)]))
                others = (term for term in node.args if term not in alike)
                yield builder.add(
                    [builder.mul([builder.number(amplitude), outside, wave]), *others]
                )

    def _split_waves(self, node: Interned) -> Forms:
        builder = self._builder
        for call, angle, phase in self._waves(node):
            if self._deviation(terms_of(call.args[0])[0].value):
                outside = builder.over(node, 1, {call: 1})
                yield builder.add(
                    builder.mul([outside, builder.number(share), builder.apply(head, angle)])
                    for share, head in ((math.cos(phase), sin), (math.sin(phase), cos))
                )

    def _waves(self, term: Interned) -> Sequence[tuple[Interned, Interned, float]]:
        """Each factor that is `sin(angle + phase)`, with that angle and phase."""
        found = []
        for call in factors_of(term):
            if call.head in (sin, cos):
                phase = terms_of(call.args[0])[0].value or 0
                angle = self._builder.minus(call.args[0], self._builder.number(phase))
                found.append((call, angle, phase + _QUARTER * (call.head is cos)))
        return found

    def _squares(self, node: Interned) -> Forms:
        """Every square completed. In an exponent, what is left over joins the factor outside."""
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
        for _ in range(min(len(node.args), 6)):
            if node.head is Add:
                forms = complete_powers(self._builder, node, always=True)
                node = min(forms, key=lambda form: form.size, default=node)
        return node

    def _log_scales(self, node: Interned) -> Forms:
        """A logarithm takes in the offset beside it, or gives out one of its coefficients."""
        builder = self._builder
        for term, call, offset in offset_logs(builder, node):
            if abs(shift := float(coefficient_of(offset) / term.coefficient)) < 700:
                others = (other for other in node.args if other not in (term, offset))
                yield builder.add([with_scaled_log(builder, term, call, math.exp(-shift)), *others])
        for size in self._unknown_sizes(node.args[0]) if node.head is log else ():
            yield relogged(builder, node, node, node, size)

    def _unknown_sizes(self, total: Interned) -> list[Number]:
        return [size for size in map(magnitude_of, terms_of(total)) if self._deviation(size)][:4]

    def _scales(self, node: Interned) -> Forms:
        """A sum takes in the factor outside it, or gives out one of its coefficients."""
        for total, degree in self._builder.powers(node).items() if node.head in (Mul, Pow) else ():
            if total.head is Add:
                divisors = self._unknown_sizes(total)
                if self._deviation(node.coefficient):
                    divisors.append(float(np.power(float(magnitude_of(node)), -1 / float(degree))))
                for divisor in divisors:
                    if 0 < divisor < math.inf:
                        yield rescaled(self._builder, node, total, divisor)

    def _expansions(self, node: Interned) -> Forms:
        if node.head is Add or node.head is Mul:
            yield self._builder.expand(node)
