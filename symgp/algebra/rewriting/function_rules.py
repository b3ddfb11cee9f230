"""Identities of the elementary functions, each valid wherever the original is defined."""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction
from itertools import islice, permutations

import sympy
from sympy import Add, Pow, acos, asin, atan, cos, cosh, exp, log, sin, sinh, tan, tanh

from symgp.algebra.canonical import Builder
from symgp.algebra.interning import Interned, Number
from symgp.algebra.rewriting.exact_builder import (
    ExactBuilder,
    coefficient_of,
    factors_of,
    ratio,
    terms_of,
)
from symgp.algebra.rewriting.rules import Forms, rewritten_everywhere

_HALF = Fraction(1, 2)
# The pairs of terms or factors that a rule looks at: all ordered pairs among ten.
_MAX_PAIRS = 90
# A larger multiple of a logarithm reads better outside it than as a power inside.
_MAX_LOG_MULTIPLE = 8
# Only a term with one of these functions can join another.
_PAIRED = (sin, cos, exp, log, tanh)


def _calls(builder: ExactBuilder, term: Interned, *heads: type) -> list[Interned]:
    """The calls of these functions that are factors of a term, to the first power."""
    return [b for b, degree in builder.powers(term).items() if b.head in heads and degree == 1]


def _quotient(builder: ExactBuilder, top: Interned, bottom: Interned) -> Interned:
    return builder.over(top, coefficient_of(bottom), builder.powers(bottom))


def _exponent(builder: ExactBuilder, term: Interned) -> Interned | None:
    """`u`, if the term is `exp(u)` or `-exp(u)`."""
    factors = [factor for factor in factors_of(term) if factor is not builder.minus_one]
    if factors and all(factor.head is exp for factor in factors):
        return builder.add(factor.args[0] for factor in factors)
    return None


def join_terms(builder: ExactBuilder, node: Interned) -> Forms:
    """The sum with two terms joined: logarithms, waves, hyperbolic or logistic functions."""
    marks = sum(map(builder.bit, _PAIRED))
    pairs = (pair for pair in permutations(node.args, 2) if pair[0].uses & marks)
    for first, second in islice(pairs, _MAX_PAIRS):
        for rule in (_logarithms, _waves, _exponentials):
            for joined in rule(builder, first, second):
                yield builder.add([joined, *(t for t in node.args if t not in (first, second))])


def _logarithms(builder: ExactBuilder, first: Interned, second: Interned) -> Forms:
    """`log(a) + n*log(b)` is `log(a*b**n)`."""
    for one in _calls(builder, first, log):
        for other in _calls(builder, second, log):
            outside = _quotient(builder, first, one)
            degree = _quotient(builder, _quotient(builder, second, other), outside).value
            if (
                degree is not None
                and not isinstance(degree, float)
                and abs(degree) <= _MAX_LOG_MULTIPLE
            ):
                product = builder.mul([one.args[0], builder.raised(other.args[0], degree)])
                yield builder.mul([outside, builder.apply(log, product)])


def _waves(builder: ExactBuilder, first: Interned, second: Interned) -> Forms:
    """Two products of waves as the wave of a sum, or two waves as a product."""
    ones, others = (_calls(builder, term, sin, cos) for term in (first, second))
    if not ones or not others or ratio(first.coefficient, second.coefficient) not in (1, -1):
        return
    ones, others = [w for w in ones if w not in others], [w for w in others if w not in ones]
    if len(ones) != len(others) or len(ones) not in (1, 2):
        return
    outside = builder.over(first, 1, dict.fromkeys(ones, 1))
    sign = _quotient(builder, builder.over(second, 1, dict.fromkeys(others, 1)), outside).value
    if sign is None:
        return
    if len(ones) == 2:
        # cos(a)*cos(b) - sin(a)*sin(b) is cos(a + b), and sin(a)*cos(b) + cos(a)*sin(b) sin(a + b).
        swapped = {(cos if wave.head is sin else sin, wave.args[0]) for wave in ones}
        a, b = sorted(ones, key=lambda wave: wave.head is cos)
        if swapped == {(wave.head, wave.args[0]) for wave in others} and b.head is cos:
            turn = builder.scale(-sign if a.head is cos else sign, b.args[0])
            yield builder.mul([outside, builder.apply(a.head, builder.add([a.args[0], turn]))])
    elif ones[0].head is others[0].head:
        a, b = (builder.scale(_HALF, wave.args[0]) for wave in (*ones, *others))
        mean, gap = builder.add([a, b]), builder.minus(a, b)
        is_sine = ones[0].head is sin
        waves = [
            builder.apply(sin if is_sine == (sign > 0) else cos, mean),
            builder.apply(cos if sign > 0 else sin, gap),
        ]
        yield builder.mul([builder.number(2 if is_sine else 2 * sign), outside, *waves])


def _exponentials(builder: ExactBuilder, first: Interned, second: Interned) -> Forms:
    """Two exponentials as a hyperbolic function, or `1 + tanh(u)` as a logistic one."""
    if not any(factor.head in (exp, tanh) for factor in factors_of(first)):
        return
    quotient = _quotient(builder, first, second)
    sign = coefficient_of(quotient)
    if sign not in (1, -1):
        return
    if (call := builder.scale(sign, quotient)).head is tanh:
        # 1 + tanh(u) is 2/(1 + exp(-2*u)).
        decay = builder.apply(exp, builder.scale(-2 * sign, call.args[0]))
        below = builder.raised(builder.add([builder.one, decay]), -1)
        yield builder.mul([builder.number(2), second, below])
    head = cosh if sign > 0 else sinh
    if builder.offers(head) and (exponent := _exponent(builder, quotient)) is not None:
        half = builder.scale(_HALF, exponent)
        factors = [second, builder.apply(exp, half), builder.apply(head, half)]
        yield builder.mul([builder.number(2 * sign), *factors])


def join_factors(builder: ExactBuilder, node: Interned) -> Forms:
    """The product with factors joined: exponentials, double angles or tangents."""
    growths = [f for f in factors_of(node) if f.head is exp or f.expr is sympy.E]
    if len(growths) > 1:
        exponent = builder.add(f.args[0] if f.args else builder.one for f in growths)
        others = [factor for factor in factors_of(node) if factor not in growths]
        yield builder.mul([builder.apply(exp, exponent), *others])
    powers = builder.powers(node)
    for (one, degree), (other, other_degree) in islice(permutations(powers.items(), 2), _MAX_PAIRS):
        if not isinstance(degree, int) or abs(other_degree) != abs(degree):
            continue
        joined = None
        if one.args == other.args and (one.head, other.head) in ((sin, cos), (sinh, cosh)):
            if degree == other_degree:
                double = builder.apply(one.head, builder.scale(2, one.args[0]))
                joined = builder.scale(_HALF, double)
            else:
                joined = builder.apply(tan if one.head is sin else tanh, one.args[0])
        elif one.head is Add and other.head is Add and degree == -other_degree:
            joined = _hyperbolic_tangent(builder, one, other)
        if joined is not None:
            rest = builder.term(node.coefficient, {**powers, one: 0, other: 0})
            yield builder.mul([rest, builder.raised(joined, degree)])


def _hyperbolic_tangent(builder: ExactBuilder, top: Interned, bottom: Interned) -> Interned | None:
    """`a*(1 - exp(u))/(b*(1 + exp(u)))` is `-a*tanh(u/2)/b`."""
    if len(top.args) != 2 or len(bottom.args) != 2 or not top.uses & bottom.uses & builder.bit(exp):
        return None
    growth = _quotient(builder, bottom.args[1], bottom.args[0])
    exponent = _exponent(builder, growth)
    for first, second in permutations(top.args):
        if (
            exponent
            and growth.coefficient > 0
            and _quotient(builder, second, first) is builder.scale(-1, growth)
        ):
            outside = _quotient(builder, first, bottom.args[0])
            return builder.mul([outside, builder.apply(tanh, builder.scale(-_HALF, exponent))])
    return None


def unwrap_calls(builder: ExactBuilder, node: Interned) -> Forms:
    """`exp(x*log(b))` is `b**x`; and what follows from a positive argument."""
    argument = node.args[0]
    if node.head is exp:
        for term in terms_of(argument):
            for call in _calls(builder, term, log):
                power = builder.power(call.args[0], _quotient(builder, term, call))
                yield builder.mul([power, builder.apply(exp, builder.minus(argument, term))])
    elif node.head is log and argument.head is Pow:
        yield from unwrap_powers(builder, node, lambda base: int(builder.is_positive(base)))
    elif node.head is sympy.Abs and builder.is_positive(argument, strictly=False):
        yield argument
    elif node.head is sympy.sign and builder.is_positive(argument):
        yield builder.one


def unwrap_powers(builder: Builder, node: Interned, sign_of: Callable[[Interned], int]) -> Forms:
    """`sqrt(u**2)` is `u` or `-u`, and `log(c*u**p)` is linear in `log(u)`, if `u` keeps its sign.

    `sign_of` gives that sign, or 0 where it is not known.
    """
    if node.head not in (Pow, log):
        return
    argument = node.args[0]
    power = (argument.unscaled or argument) if node.head is log else argument
    if isinstance(power, tuple) or power.head is not Pow:
        return
    base, exponent = power.args
    sign = sign_of(base)
    is_even = exponent.value is not None and exponent.value % 2 == 0
    if sign == 0 or (sign < 0 and not is_even):
        return
    positive = builder.scale(sign, base)
    if node.head is Pow:
        yield builder.power(positive, builder.mul([exponent, node.args[1]]))
    else:
        offset = builder.apply(log, builder.number(argument.coefficient))
        yield builder.add([offset, builder.mul([exponent, builder.apply(log, positive)])])


def double_angles(builder: ExactBuilder, root: Interned) -> Forms:
    """`cos(u)**2` is `(1 + cos(2*u))/2`, and likewise `sin(u)**2`, throughout a formula."""

    def doubled(node: Interned) -> Forms:
        if node.head is Pow and node.args[1].value == 2 and node.args[0].head in (sin, cos):
            wave = node.args[0]
            double = builder.apply(cos, builder.scale(2, wave.args[0]))
            half = _HALF if wave.head is cos else -_HALF
            yield builder.add([builder.number(_HALF), builder.scale(half, double)])

    if root.uses & (builder.bit(sin) | builder.bit(cos)):
        yield rewritten_everywhere(builder, root, doubled)


def substitute_identities(builder: ExactBuilder, node: Interned) -> Forms:
    """Write one function of a sum in terms of its partner, so that something may cancel."""
    found = dict.fromkeys(pair for term in node.args for pair in builder.powers(term).items())
    for call, degree in found:
        for replacement in _partners(builder, call, degree):
            terms = (
                builder.mul([builder.over(term, 1, {call: degree}), replacement])
                if builder.powers(term).get(call) == degree
                else term
                for term in node.args
            )
            yield builder.expand(builder.add(terms))


def _partners(builder: ExactBuilder, call: Interned, degree: Number) -> Forms:
    """The ways to write a power of a circular function, or an inverse one, by its partner."""

    def one_less(multiple: int, head: type, angle: Interned) -> Interned:
        square = builder.raised(builder.apply(head, angle), 2)
        return builder.add([builder.one, builder.scale(-multiple, square)])

    head = call.head
    if head in (sin, cos) and degree == 2:
        yield one_less(1, cos if head is sin else sin, call.args[0])
    elif head is cos and degree == 1:
        half = builder.scale(_HALF, call.args[0])
        yield one_less(2, sin, half)
        yield builder.scale(-1, one_less(2, cos, half))
    elif head in (asin, acos, atan) and degree == 1:
        if head is not atan:
            partner = builder.apply(acos if head is asin else asin, call.args[0])
        elif builder.is_positive(call.args[0]):
            partner = builder.apply(atan, builder.raised(call.args[0], -1))
        else:
            return
        yield builder.minus(builder.scale(_HALF, builder.intern(sympy.pi)), partner)
