"""Rewrites of sums and products. Each yields forms that are equal wherever the original is defined.

None of them promises a shorter form: the `Simplifier` decides.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import cache, reduce
from itertools import combinations, islice
from typing import Any

from sympy import QQ, Add, Mul, Pow, exp
from sympy.polys.polyerrors import HeuristicGCDFailed
from sympy.polys.rings import ring

from symgp.algebra.interning import Interned, Number
from symgp.algebra.rewriting.exact_builder import (
    MAX_EXPANDED_DEGREE,
    MAX_LOGARITHM,
    ExactBuilder,
    Powers,
    coefficient_of,
    factors_of,
    magnitude,
    magnitude_of,
    ratio,
    terms_of,
    whole,
)
from symgp.algebra.rewriting.rules import Forms

# A greatest common divisor takes time in proportion to the product of the degrees.
_MAX_DENSE_TERMS = 3000
# Each term of a sum is tried as the one to scale to 1, if the sum has at most so many.
_MAX_LEADS = 4
# The pairs of a sum above the line and a sum below it that are tried for a common factor.
_MAX_RATIOS = 6
# Moving a float through a power and back leaves a coefficient this close to 1.
_UNIT_ROUNDING = 1e-14
# An exact fit fixes its constants to more digits than this, so a smaller share is only a trace.
_CANCELLED = 1e-10


def _common_monomial(builder: ExactBuilder, terms: Sequence[Interned]) -> Powers:
    """The highest monomial that divides every term."""
    common = dict(builder.powers(terms[0]))
    for term in terms[1:]:
        powers = builder.powers(term)
        common = {
            base: min(degree, powers[base], key=magnitude)
            for base, degree in common.items()
            if degree * powers.get(base, 0) > 0
        }
    return common


def _content(terms: Sequence[Interned]) -> Number:
    """The number that leaves coprime whole coefficients, or with floats the smallest of them."""
    numbers: list[Any] = [magnitude_of(term) for term in terms]
    if any(isinstance(number, float) for number in numbers):
        return min(numbers)
    top = math.gcd(*(number.numerator for number in numbers))
    return whole(Fraction(top, math.lcm(*(number.denominator for number in numbers))))


def pull_common_factors(builder: ExactBuilder, node: Interned) -> Forms:
    """`a*x + a*y + z` is `a*(x + y) + z`. Polynomials are not nested as in Horner's rule."""
    groups: dict[tuple[Interned, bool], list[Interned]] = {}
    for term in node.args:
        for base, degree in builder.powers(term).items():
            groups.setdefault((base, degree > 0), []).append(term)
    for group in dict.fromkeys(tuple(group) for group in groups.values() if len(group) > 1):
        if len(node.args) > 2 and all(len(builder.powers(term)) == 1 for term in group):
            continue
        others = [term for term in node.args if term not in group]
        common, total = _common_monomial(builder, group), builder.add(group)
        nested = any(builder.powers(t)[b] != d for t in group for b, d in common.items())
        if nested and others and len(group) == 2:
            continue
        sign = -1 if all(coefficient_of(term) < 0 for term in group) else 1
        for scale in dict.fromkeys((sign, sign * _content(group))):
            product = builder.mul([builder.term(scale, common), builder.over(total, scale, common)])
            yield builder.add([product, *others])


def _by_degree(
    builder: ExactBuilder, node: Interned
) -> dict[Interned, dict[Number, list[Interned]]]:
    """For each base, the terms that hold it, by its exponent."""
    found: dict[Interned, dict[Number, list[Interned]]] = {}
    for term in node.args:
        for base, degree in builder.powers(term).items():
            found.setdefault(base, {}).setdefault(degree, []).append(term)
    return found


def complete_powers(builder: ExactBuilder, node: Interned, always: bool = False) -> Forms:
    """`a*x**2 + b*x + c` is `a*(x + b/(2*a))**2` and a remainder; so too for higher powers.

    Any quadratic in floats can be so written, which is done only if a term goes, or `always`.
    """
    for base, by_degree in _by_degree(builder, node).items():
        if len(by_degree) < 2 or any(isinstance(degree, float) for degree in by_degree):
            continue
        *_, second, top = sorted(by_degree, key=magnitude)
        order = ratio(top, top - second)
        if len(by_degree[top]) > 1 or top * second < 0:
            continue
        leader, step = by_degree[top][0], top - second
        beside = {other: d for other, d in builder.powers(leader).items() if other is not base}
        following = by_degree[second]
        if not all(
            degree < 0 or builder.powers(term).get(other, 0) >= min(degree, 1)
            for other, degree in beside.items()
            for term in following
        ):
            continue
        for n in range(2, min(int(order), MAX_EXPANDED_DEGREE) + 1):
            if n > 2 and n != order and n >= len(node.args):
                continue
            shift = builder.over(builder.add(following), n * leader.coefficient, beside)
            inner = builder.add(
                [builder.term(1, {base: step}), builder.over(shift, 1, {base: second})]
            )
            outer = builder.term(leader.coefficient, {**beside, base: top - n * step})
            power = builder.mul([outer, builder.raised(inner, n)])
            expanded = builder.expand(power)
            remainder = builder.minus(node, expanded)
            terms_left = 0 if remainder is builder.zero else len(terms_of(remainder))
            shorter = terms_left < len(node.args) - 2
            exact = not any(isinstance(coefficient_of(term), float) for term in terms_of(expanded))
            if expanded is not power and (always or shorter or exact):
                tidiest = min([power, *rescale_sums(builder, power)], key=lambda form: form.size)
                yield builder.add([tidiest, remainder])


def rescale_sums(builder: ExactBuilder, node: Interned) -> Forms:
    """Move a factor between a sum and the product that it stands in, through any power."""
    powers, coefficient = builder.powers(node), node.coefficient
    for total, degree in powers.items():
        if total.head is not Add:
            continue
        others = builder.term(coefficient, {b: d for b, d in powers.items() if b is not total})
        seen = set()
        for scale, monomial in _divisors(builder, total, degree, others):
            key = (scale, *monomial.items())
            if key in seen or (scale == 1 and not monomial) or not 0 < magnitude(scale) < math.inf:
                continue
            seen.add(key)
            if not isinstance(degree, int) and not _is_positive(builder, scale, monomial):
                continue
            moved = builder.term(1, {base: own * degree for base, own in monomial.items()})
            outside = builder.mul([others, moved, builder.raised(builder.number(scale), degree)])
            if math.isclose(magnitude(left := coefficient_of(outside)), 1, rel_tol=_UNIT_ROUNDING):
                outside = builder.term(round(left), builder.powers(outside))
            yield builder.mul(
                [outside, builder.raised(builder.over(total, scale, monomial), degree)]
            )


def _is_positive(builder: ExactBuilder, scale: Number, monomial: Powers) -> bool:
    return scale > 0 and all(map(builder.is_positive, monomial))


def _divisors(
    builder: ExactBuilder, total: Interned, degree: Number, others: Interned
) -> Iterator[tuple[Number, Powers]]:
    """The numbers and monomials that a sum is worth dividing by, in `others * total**degree`."""
    terms = total.args
    content, common = _content(terms), _common_monomial(builder, terms)
    yield from ((content, common), (1, common), (content, {}))
    if 2 * sum(coefficient_of(term) < 0 for term in terms) >= len(terms):
        yield -1, {}
    if not isinstance(content, float) and (content != 1 or degree % 1):
        # These leave coefficients with one or two decimals.
        yield from ((whole(Fraction(content) * shift), {}) for shift in (10, 100))
    if len(terms) <= _MAX_LEADS:
        for term in terms:
            yield magnitude_of(term), {}
            if all(d < 0 or builder.is_positive(base) for base, d in builder.powers(term).items()):
                yield 1, builder.powers(term)
    denominators: Powers = {}
    for term in terms:
        for base, own in builder.powers(term).items():
            if own < denominators.get(base, 0):
                denominators[base] = own
    yield 1, denominators
    yield from _cancelling_divisors(builder, terms, degree, others)


def _cancelling_divisors(
    builder: ExactBuilder, terms: Sequence[Interned], degree: Number, others: Interned
) -> Iterator[tuple[Number, Powers]]:
    """The divisors of a sum that would cancel the variables, or the numbers, outside its power."""
    inside = {base for term in terms for base in builder.powers(term)}
    absorbed = {
        base: ratio(-own, degree)
        for base, own in builder.powers(others).items()
        if base in inside and (builder.is_positive(base) or own * degree > 0)
    }
    if all(builder.is_positive(base) or isinstance(own, int) for base, own in absorbed.items()):
        yield 1, absorbed
    numeric = [f for f in factors_of(others) if f.head is Pow and f.args[0].value is not None]
    numeric = [factor for factor in numeric if factor.args[1].value is not None]
    for size in (1, magnitude_of(others)):
        outer = builder.mul([builder.number(size), *numeric])
        if outer is not builder.one and (scale := _root(builder, outer, degree)) is not None:
            yield scale, {}
            if numeric and size == 1:
                yield from ((whole(Fraction(scale) * k * k), {}) for k in (2, 5, 10))


def _root(builder: ExactBuilder, outer: Interned, degree: Number) -> Number | None:
    """The number that a sum is divided by to absorb a constant from outside its power."""
    if isinstance(outer.value, float):
        exponent = -math.log(outer.value) / degree
        return math.exp(exponent) if abs(exponent) < MAX_LOGARITHM else None
    if outer.value is not None and isinstance(degree, int):
        exact = Fraction(outer.value)
        parts = [round(part ** (1 / abs(degree))) for part in (exact.numerator, exact.denominator)]
        root = Fraction(*parts)
        return whole(1 / root if degree > 0 else root) if root ** abs(degree) == exact else None
    return builder.raised(outer, ratio(-1, degree)).value


def regroup_roots(builder: ExactBuilder, node: Interned) -> Forms:
    """`sqrt(a)*sqrt(b)` is `sqrt(a*b)`, and a positive factor may leave a root."""
    powers = builder.powers(node)
    roots = {base: degree for base, degree in powers.items() if degree % 1 and base.head is not exp}
    if not roots:
        return
    plain = builder.term(node.coefficient, {b: d for b, d in powers.items() if b not in roots})
    apart = [plain]
    alike: dict[Number, Powers] = {}
    for base, degree in roots.items():
        inner = builder.powers(base) if base.head in (Mul, Pow) else {}
        free = {b: own for b, own in inner.items() if builder.is_positive(b)}
        apart.append(builder.term(1, {b: own * degree for b, own in free.items()}))
        apart.append(builder.raised(builder.over(base, 1, free) if free else base, degree))
        alike.setdefault(magnitude(degree), {})[base] = 1 if degree > 0 else -1
    yield builder.mul(apart)
    for sign in (1, -1):
        joined = [
            builder.raised(builder.term(1, {b: sign * s for b, s in bases.items()}), sign * degree)
            if len(bases) > 1
            else builder.term(1, {b: s * degree for b, s in bases.items()})
            for degree, bases in alike.items()
        ]
        yield builder.mul([plain, *joined])


@cache
def _ring(count: int) -> Any:
    return ring(f"g:{count}", QQ)[0]


class _Polynomials:
    """A translation between some sums and SymPy's sparse polynomials.

    `members` holds the sums as polynomials, and is empty if they hold floats or are large. A base,
    its reciprocal and each of its roots are taken as unrelated variables.
    """

    def __init__(self, builder: ExactBuilder, *nodes: Interned) -> None:
        self._builder = builder
        terms = [term for node in nodes for term in terms_of(node)]
        highest: dict[Interned, int] = {}
        for term in terms:
            for variable, degree in self._degrees(term).items():
                highest[variable] = max(degree, highest.get(variable, 0))
        self._variables = list(highest)
        is_small = 1 < math.prod(degree + 1 for degree in highest.values()) <= _MAX_DENSE_TERMS
        is_exact = not any(isinstance(coefficient_of(term), float) for term in terms)
        self.members = [self.of(terms_of(node)) for node in nodes] if is_small and is_exact else []

    def _degrees(self, term: Interned) -> dict[Interned, int]:
        degrees = {}
        for base, degree in self._builder.powers(term).items():
            count = abs(degree) if isinstance(degree, int) else 1
            if degree:
                degrees[self._builder.raised(base, ratio(degree, count))] = count
        return degrees

    def of(self, terms: Sequence[Interned]) -> Any:
        coefficients = {}
        for term in terms:
            degrees = self._degrees(term)
            monomial = tuple(degrees.get(variable, 0) for variable in self._variables)
            coefficients[monomial] = QQ(*coefficient_of(term).as_integer_ratio())
        return _ring(len(self._variables)).from_dict(coefficients)

    def node(self, polynomial: Any) -> Interned:
        return self._builder.add(
            self._builder.term(
                Fraction(int(c.numerator), int(c.denominator)),
                dict(zip(self._variables, degrees, strict=True)),
            )
            for degrees, c in polynomial.items()
        )


def _shared_factor(polynomials: Sequence[Any]) -> Any:
    """The greatest common divisor, or None if that is a single term."""
    try:
        divisor = reduce(lambda a, b: a.gcd(b), polynomials)
    except HeuristicGCDFailed:
        return None
    return divisor.primitive()[1] if len(divisor) > 1 else None


def factor_by_grouping(builder: ExactBuilder, node: Interned) -> Forms:
    """`x*y - x - y + 1` is `(x - 1)*(y - 1)`: the coefficients of powers of `x` share a factor."""
    for by_degree in _by_degree(builder, node).values():
        groups = list(by_degree.values())
        without_base = [term for term in node.args if not any(term in group for group in groups)]
        if without_base:
            groups.append(without_base)
        if len(groups) < 2 or min(map(len, groups)) < 2:
            continue
        polynomials = _Polynomials(builder, node)
        if polynomials.members and (shared := _shared_factor([*map(polynomials.of, groups)])):
            parts = (shared, polynomials.members[0].quo(shared))
            yield builder.mul(map(polynomials.node, parts))
            return


def cancel_ratios(builder: ExactBuilder, node: Interned) -> Forms:
    """Divide a sum above the line and one below it by what they share."""
    powers = builder.powers(node)
    sums = [base for base, degree in powers.items() if base.head is Add and isinstance(degree, int)]
    pairs = (pair for pair in combinations(sums, 2) if powers[pair[0]] * powers[pair[1]] < 0)
    for pair in islice(pairs, _MAX_RATIOS):
        if not pair[0].uses & pair[1].uses & builder.language.variable_bits:
            continue
        polynomials = _Polynomials(builder, *map(builder.expand, pair))
        if polynomials.members and (shared := _shared_factor(polynomials.members)):
            factors = [
                builder.term(node.coefficient, {b: d for b, d in powers.items() if b not in pair})
            ]
            for base, member in zip(pair, polynomials.members, strict=True):
                factors.append(builder.raised(polynomials.node(member.quo(shared)), powers[base]))
            factors.append(
                builder.raised(polynomials.node(shared), powers[pair[0]] + powers[pair[1]])
            )
            yield builder.mul(factors)


def divide_out(builder: ExactBuilder, node: Interned) -> Forms:
    """`(x*y + z + y)/(x + 1)` is `y + z/(x + 1)`."""
    powers = builder.powers(node)
    below = {base: degree for base, degree in powers.items() if degree < 0}
    if not any(base.head is Add and degree > 0 for base, degree in powers.items()):
        return
    for divisor in (base for base, degree in below.items() if base.head is Add and degree == -1):
        above = builder.expand(builder.over(node, 1, below))
        polynomials = _Polynomials(builder, above, builder.expand(divisor))
        if polynomials.members:
            quotient, remainder = map(
                polynomials.node, polynomials.members[0].div(polynomials.members[1])
            )
            rest = builder.term(1, {**below, divisor: 0})
            parts = [
                builder.mul([quotient, rest]),
                builder.mul([remainder, builder.term(1, below)]),
            ]
            yield builder.add(parts)


def join_fractions(builder: ExactBuilder, node: Interned) -> Forms:
    """`1 + x/(1 - x)` is `1/(1 - x)`."""
    below: Powers = {}
    for term in node.args:
        for base, degree in builder.powers(term).items():
            if base.head is Add and degree < below.get(base, 0):
                below[base] = degree
    if 0 < len(below) <= 2:
        yield builder.mul([builder.expand(builder.over(node, 1, below)), builder.term(1, below)])


def drop_cancelled_offset(builder: ExactBuilder, node: Interned) -> Forms:
    """The sum without a float offset that is negligible beside its coefficients.

    Fitted constants that should cancel leave such a trace. Unlike the other rules this is not an
    identity, so it suits only a formula that will be fitted again.
    """
    offset, terms = node.args[0].value, node.args[1:]
    if isinstance(offset, float) and abs(offset) < _CANCELLED * min(map(magnitude_of, terms)):
        yield builder.add(terms)


def round_unit_coefficient(builder: ExactBuilder, node: Interned) -> Forms:
    """The product with a fitted coefficient of 1 or -1 made exact, so that it matches others."""
    coefficient = node.coefficient
    if isinstance(coefficient, float) and abs(abs(coefficient) - 1) < _CANCELLED:
        yield builder.mul([builder.number(round(coefficient)), *node.args[1:]])


def multiply_out(builder: ExactBuilder, node: Interned) -> Forms:
    yield builder.expand(node)
