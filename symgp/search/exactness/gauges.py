"""Other ways to place the constants of one formula, in which they may turn out to be short."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Mapping
from fractions import Fraction
from functools import cache
from itertools import combinations, product

import numpy as np
from sympy import Add, Mul, Pow, cos, exp, log, sin, tan

from symgp.algebra import polynomial_rules
from symgp.algebra.exact_builder import (
    ExactBuilder,
    coefficient_of,
    factors_of,
    magnitude_of,
    ratio,
    terms_of,
)
from symgp.algebra.interning import Interned, Number
from symgp.algebra.polynomial_rules import Forms
from symgp.algebra.sites import replace, walk
from symgp.constants.recognition import shortest_decimal
from symgp.search.exactness.estimates import Sample
from symgp.semantics.values import Values

_QUARTER = math.pi / 2
_TURNS = sorted(range(-16, 17), key=abs)


def _is_float(number: Number | None) -> bool:
    return isinstance(number, float)


def normalised(node: Interned, builder: ExactBuilder, sample: Sample) -> Interned:
    """One float for each degree of freedom that a scale has: no scale is split between two."""
    values = Values(sample.data.symbols, sample.data.columns[:, :32])

    def leading_size(total: Interned) -> float:
        """The coefficient of the largest term, as a tiny one may be about to be pruned."""
        leader = max(terms_of(total), key=lambda term: float(np.abs(values.of(term)).max()))
        return magnitude_of(leader)

    def visit(node: Interned) -> Interned:
        if not node.args or builder.is_constant(node):
            return node
        args = [visit(arg) for arg in node.args]
        if tuple(args) != node.args:
            node = builder.build(node.head, args)
        if node.head in (Add, Mul) and _is_float(node.args[0].value):
            constants = [
                builder.number(float(values.of(a))) if builder.is_constant(a) else a
                for a in node.args
            ]
            node = builder.build(node.head, constants)
        if node.head is Mul:
            loose = [base for base in builder.powers(node) if _is_loose(base, Add)]
            for total in loose if _is_float(node.coefficient) else loose[1:]:
                if total in builder.powers(node):
                    node = _rescaled(builder, node, total, leading_size(total))
        elif node.head is Add:
            for term, call, _ in list(_logarithms(builder, node)):
                if _is_loose(call.args[0], Add, Mul) and term in node.args:
                    node = _relogged(builder, node, term, call, leading_size(call.args[0]))
        return node

    return visit(node)


def without_aliases(node: Interned, builder: ExactBuilder, integer: Collection[str]) -> Interned:
    """The lowest of the frequencies that agree wherever these variables are whole numbers."""
    if not integer or builder.is_constant(node) or not node.args:
        return node
    args = [without_aliases(arg, builder, integer) for arg in node.args]
    if node.head in (sin, cos):
        terms = []
        for term in terms_of(args[0]):
            counts = builder.powers(term)
            whole_numbers = counts and all(
                base.expr.is_Symbol and base.expr.name in integer and degree in range(1, 9)
                for base, degree in counts.items()
            )
            if whole_numbers and _is_float(term.coefficient):
                term = builder.term(math.remainder(term.coefficient, 2 * math.pi), counts)
            terms.append(term)
        args = [builder.add(terms)]
    return builder.build(node.head, args)


def _is_loose(node: Interned, *heads: type) -> bool:
    return node.head in heads and all(_is_float(coefficient_of(t)) for t in terms_of(node))


def _divided(builder: ExactBuilder, total: Interned, divisor: Number) -> Interned:
    """Each term over a number. Unlike `over`, this takes no two floats to be in proportion."""
    return builder.add(
        builder.term(c / divisor if _is_float(divisor) else ratio(c, divisor), builder.powers(term))
        for term in terms_of(total)
        for c in [coefficient_of(term)]
    )


def _rescaled(builder: ExactBuilder, node: Interned, total: Interned, divisor: Number) -> Interned:
    """The product with one of its sums divided by a number."""
    degree = builder.powers(node)[total]
    outside = builder.term(node.coefficient, {**builder.powers(node), total: 0})
    inside = builder.raised(_divided(builder, total, divisor), degree)
    return builder.mul([outside, builder.raised(builder.number(divisor), degree), inside])


def _logarithms(
    builder: ExactBuilder, node: Interned
) -> Iterator[tuple[Interned, Interned, Interned]]:
    """In `a*u*log(v) + b*u` with a float `b`: the first term, the logarithm, and the second."""
    for term in node.args:
        powers = builder.powers(term)
        for call in (base for base, degree in powers.items() if base.head is log and degree == 1):
            rest = {base: degree for base, degree in powers.items() if base is not call}
            for other in node.args:
                if _is_float(coefficient_of(other)) and builder.powers(other) == rest:
                    yield term, call, other


def _relogged(
    builder: ExactBuilder, node: Interned, term: Interned, call: Interned, divisor: Number
) -> Interned:
    """The sum with the argument of one logarithm divided by a number."""
    outside = builder.over(term, 1, {call: 1})
    moved = builder.mul([outside, builder.apply(log, _divided(builder, call.args[0], divisor))])
    others = [other for other in node.args if other is not term]
    return builder.add([*others, moved, builder.scale(math.log(divisor), outside)])


@cache
def _short_decimals() -> list[Fraction]:
    """Decimals of up to two digits from 0.01 to 99, the commonest first."""
    found = dict.fromkeys(
        Fraction(m, scale) for top in (10, 100) for scale in (1, 10, 100) for m in range(1, top)
    )
    return list(found)


def _short_scales(total: Interned) -> list[Fraction]:
    """Divisors that leave a sum's exact coefficients as decimals of at most three digits."""
    numbers = [magnitude_of(term) for term in terms_of(total)]
    if any(map(_is_float, numbers)):
        return []
    leads = np.array([*map(float, _short_decimals())])
    thousandths = 1000 * np.outer(leads, [float(n / numbers[0]) for n in numbers])
    fits = (np.abs(thousandths - thousandths.round()) < 1e-6).all(axis=1)
    return [numbers[0] / _short_decimals()[i] for i in np.flatnonzero(fits)]


class Gauges:
    """Equal formulas that place the `unknown` floats, given with their deviations, differently."""

    def __init__(
        self,
        builder: ExactBuilder,
        unknown: Mapping[float, float],
        is_clean: bool,
    ) -> None:
        self._builder, self._unknown = builder, unknown
        self._is_clean = is_clean

    def of(self, root: Interned) -> Forms:
        """The likeliest first. On noisy data, only those that could save a constant."""
        rules = [
            self._phases,
            self._merged_waves,
            self._squares,
            self._short_logs,
            self._short_powers,
        ]
        if self._is_clean:
            rules += [self._split_waves, self._log_scales, self._scales, self._expansions]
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
        """Quarter turns that make a phase short or small."""
        if node.head not in (sin, cos, tan):
            return
        builder, angle = self._builder, node.args[0]
        phase = terms_of(angle)[0].value
        if (deviation := self._deviation(phase)) is None:
            return
        stride = 1 if node.head is not tan and builder.offers(sin) and builder.offers(cos) else 2
        nearest = stride * round(phase / _QUARTER / stride)
        turns = [nearest + stride * turn for turn in _TURNS]
        rest = builder.add(angle.args[1:])
        found = shortest_decimal(phase - _QUARTER * np.array(turns), deviation + 1e-15)
        if found is not None:
            yield self._turned(node, rest, found[1], turns[found[0]])
        yield self._turned(node, rest, phase - nearest * _QUARTER, nearest)

    def _turned(self, call: Interned, rest: Interned, phase: Number, turns: int) -> Interned:
        """The function of `rest + phase + turns*pi/2`."""
        builder = self._builder
        angle = builder.add([rest, builder.number(phase)])
        if call.head is tan:
            return builder.apply(tan, angle)
        turns += call.head is cos
        return builder.scale(
            -1 if turns % 4 > 1 else 1, builder.apply(cos if turns % 2 else sin, angle)
        )

    def _merged_waves(self, node: Interned) -> Forms:
        """`a*sin(u) + b*cos(u)` is `r*sin(u + p)`, and likewise for waves that have phases."""
        builder = self._builder
        waves: dict[tuple[Interned, Interned], list[tuple[Interned, complex]]] = {}
        for term in node.args if node.head is Add else ():
            for call, degree in builder.powers(term).items():
                if call.head in (sin, cos) and degree == 1:
                    phase = terms_of(call.args[0])[0].value or 0
                    angle = builder.minus(call.args[0], builder.number(phase))
                    outside = builder.term(1, {**builder.powers(term), call: 0})
                    amplitude = float(term.coefficient) * np.exp(
                        1j * (phase + _QUARTER * (call.head is cos))
                    )
                    waves.setdefault((outside, angle), []).append((term, amplitude))
        is_sine = builder.offers(sin)
        for (outside, angle), alike in waves.items():
            if len(alike) > 1:
                total = sum(amplitude for _, amplitude in alike) * (1 if is_sine else -1j)
                shifted = builder.add([angle, builder.number(float(np.angle(total)))])
                wave = builder.scale(
                    float(abs(total)), builder.apply(sin if is_sine else cos, shifted)
                )
                others = [t for t in node.args if t not in dict(alike)]
                yield builder.add([builder.mul([outside, wave]), *others])

    def _split_waves(self, node: Interned) -> Forms:
        builder = self._builder
        for call, degree in builder.powers(node).items() if node.head is Mul else ():
            if call.head in (sin, cos) and degree == 1:
                phase = terms_of(call.args[0])[0].value
                if self._deviation(phase):
                    angle = builder.add(call.args[0].args[1:])
                    phase += _QUARTER * (call.head is cos)
                    outside = builder.over(node, 1, {call: 1})
                    yield builder.add(
                        builder.mul([outside, builder.number(share), builder.apply(head, angle)])
                        for share, head in ((math.cos(phase), sin), (math.sin(phase), cos))
                    )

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
        for _ in range(len(node.args)):
            if node.head is not Add:
                break
            forms = list(polynomial_rules.complete_powers(self._builder, node, always=True))
            if not forms:
                break
            node = min(forms, key=lambda form: form.size)
        return node

    def _short_logs(self, node: Interned) -> Forms:
        """Scales inside one or two logarithms that make the offset beside them short."""
        if node.head is not Add:
            return
        builder = self._builder
        found = [
            entry for entry in _logarithms(builder, node) if not _is_float(entry[0].coefficient)
        ]
        for chosen in (*combinations(found[:3], 1), *combinations(found[:3], 2)):
            offset = chosen[0][2]
            deviation = self._deviation(coefficient_of(offset))
            if deviation is None or chosen[-1][2] is not offset:
                continue
            scales = [_short_scales(call.args[0]) for _, call, _ in chosen]
            offsets = np.array(coefficient_of(offset))
            for (term, _, _), choices in zip(chosen, scales, strict=True):
                shifts = float(term.coefficient) * np.log(np.array(choices, dtype=float))
                offsets = np.add.outer(offsets, shifts)
            short = shortest_decimal(offsets.ravel(), deviation + 2e-15)
            if short is not None:
                terms = [
                    t for t in node.args if t is not offset and t not in [c[0] for c in chosen]
                ]
                places = np.unravel_index(short[0], offsets.shape)
                for (term, call, _), choices, place in zip(chosen, scales, places, strict=True):
                    scaled = builder.apply(log, _divided(builder, call.args[0], choices[place]))
                    terms.append(builder.mul([builder.over(term, 1, {call: 1}), scaled]))
                yield builder.add([*terms, builder.term(short[1], builder.powers(offset))])

    def _short_powers(self, node: Interned) -> Forms:
        """A scale inside a root or an offset in an exponent that makes the factor short."""
        if (deviation := self._deviation(node.coefficient)) is None:
            return
        builder, size = self._builder, node.coefficient
        for factor in factors_of(node):
            others = [other for other in node.args[1:] if other is not factor]
            degree = factor.args[1].value if factor.head is Pow else None
            if isinstance(degree, Fraction) and (scales := _short_scales(factor.args[0])):
                shares = np.array(scales, dtype=float) ** float(degree)
                short = shortest_decimal(size * shares, deviation * shares)
                if short is not None:
                    scaled = _divided(builder, factor.args[0], scales[short[0]])
                    yield builder.mul(
                        [builder.number(short[1]), builder.raised(scaled, degree), *others]
                    )
            elif factor.head is exp:
                shifts = [sign * shift for shift in _short_decimals() for sign in (1, -1)]
                shares = np.exp(-np.array(shifts, dtype=float))
                short = shortest_decimal(size * shares, deviation * shares)
                if short is not None:
                    shifted = builder.add([factor.args[0], builder.number(shifts[short[0]])])
                    yield builder.mul(
                        [builder.number(short[1]), builder.apply(exp, shifted), *others]
                    )

    def _log_scales(self, node: Interned) -> Forms:
        """A logarithm takes in the offset beside it, or gives out one of its coefficients."""
        if node.head is log:
            for size in self._unknown_sizes(node.args[0]):
                yield _relogged(self._builder, self._builder.node(Add, (node,)), node, node, size)
        for term, call, offset in _logarithms(self._builder, node) if node.head is Add else ():
            shift = coefficient_of(offset) / term.coefficient
            if abs(shift) < 700:
                yield _relogged(self._builder, node, term, call, math.exp(-shift))

    def _unknown_sizes(self, total: Interned) -> list[Number]:
        numbers = [magnitude_of(term) for term in terms_of(total)]
        return [number for number in numbers if self._deviation(number)][:4]

    def _scales(self, node: Interned) -> Forms:
        """A sum takes in the factor outside it, or gives out one of its coefficients."""
        for total, degree in self._builder.powers(node).items() if node.head in (Mul, Pow) else ():
            if total.head is Add:
                divisors = self._unknown_sizes(total)
                if self._deviation(node.coefficient):
                    divisors.append(float(np.abs(float(node.coefficient)) ** (-1 / float(degree))))
                for divisor in divisors:
                    if 0 < divisor < math.inf:
                        yield _rescaled(self._builder, node, total, divisor)

    def _expansions(self, node: Interned) -> Forms:
        if node.head is Add or node.head is Mul:
            yield self._builder.expand(node)
