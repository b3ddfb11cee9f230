"""A standard place for constants, in which no scale is split between two of them."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np
from sympy import Add, Mul, Pow, cos, exp, log, sin

from symgp.algebra.interning import Interned, Number
from symgp.algebra.rewriting.exact_builder import (
    ExactBuilder,
    coefficient_of,
    magnitude_of,
    ratio,
    terms_of,
)
from symgp.semantics.dataset import Dataset
from symgp.semantics.values import Values


class OffsetLog(NamedTuple):
    """In `a*u*log(v) + b*u` with a float `b`: the first term, the logarithm, and the second."""

    term: Interned
    call: Interned
    offset: Interned


def has_float(term: Interned) -> bool:
    return isinstance(coefficient_of(term), float)


def normalised(root: Interned, builder: ExactBuilder, data: Dataset) -> Interned:
    """Give a coefficient of 1 to a term of each sum whose scale another float can take up."""
    values = Values(data.symbols, data.columns[:, :32])

    def leading_size(total: Interned) -> Number:
        """The coefficient of the largest term, as a tiny one may be about to be pruned."""
        return magnitude_of(max(terms_of(total), key=lambda term: np.abs(values.of(term)).max()))

    def folded(node: Interned) -> Interned:
        return builder.number(float(values.of(node))) if builder.is_constant(node) else node

    def visit(node: Interned) -> Interned:
        if not node.args or builder.is_constant(node):
            return node
        args = tuple(map(visit, node.args))
        if args != node.args:
            node = builder.build(node.head, args)
        if (
            node.head is Pow
            and isinstance(base := node.args[0].value, float)
            and builder.offers(exp)
        ):
            node = builder.apply(exp, builder.scale(math.log(base), node.args[1]))
        if node.head in (Add, Mul) and isinstance(node.args[0].value, float):
            node = builder.build(node.head, [folded(arg) for arg in node.args])
        if node.head is Mul:
            loose = [
                b for b in builder.powers(node) if b.head is Add and all(map(has_float, b.args))
            ]
            for total in loose if has_float(node) else loose[1:]:
                if total in builder.powers(node):
                    node = rescaled(builder, node, total, leading_size(total))
        for term, call, _ in list(offset_logs(builder, node)):
            if all(map(has_float, terms_of(call.args[0]))) and term in node.args:
                node = with_log_rescaled(builder, node, term, call, leading_size(call.args[0]))
        return node

    return visit(root)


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
            if whole_numbers and has_float(term):
                term = builder.term(math.remainder(term.coefficient, 2 * math.pi), counts)
            terms.append(term)
        args = [builder.add(terms)]
    return builder.build(node.head, args)


def divided(builder: ExactBuilder, total: Interned, divisor: Number) -> Interned:
    """Each term over a number. Unlike `over`, this takes no two floats to be in proportion."""

    def quotient(number: Number) -> Number:
        return number / divisor if isinstance(divisor, float) else ratio(number, divisor)

    return builder.add(
        builder.term(quotient(coefficient_of(t)), builder.powers(t)) for t in terms_of(total)
    )


def rescaled(builder: ExactBuilder, node: Interned, total: Interned, divisor: Number) -> Interned:
    """An equal product, in which one of its sums is divided by a number."""
    degree = builder.powers(node)[total]
    outside = builder.term(node.coefficient, {**builder.powers(node), total: 0})
    inside = builder.raised(divided(builder, total, divisor), degree)
    return builder.mul([outside, builder.raised(builder.number(divisor), degree), inside])


def offset_logs(builder: ExactBuilder, node: Interned) -> Iterator[OffsetLog]:
    for term in node.args if node.head is Add else ():
        powers = builder.powers(term)
        for call in (base for base, degree in powers.items() if base.head is log and degree == 1):
            rest = {base: degree for base, degree in powers.items() if base is not call}
            for other in node.args:
                if has_float(other) and builder.powers(other) == rest:
                    yield OffsetLog(term, call, other)


def with_scaled_log(
    builder: ExactBuilder, term: Interned, call: Interned, divisor: Number
) -> Interned:
    """The term with the argument of its logarithm divided by a number."""
    scaled = builder.apply(log, divided(builder, call.args[0], divisor))
    return builder.mul([builder.over(term, 1, {call: 1}), scaled])


def with_log_rescaled(
    builder: ExactBuilder, node: Interned, term: Interned, call: Interned, divisor: Number
) -> Interned:
    """An equal sum, in which the argument of one logarithm is divided by a number."""
    others = [other for other in terms_of(node) if other is not term]
    shift = builder.scale(math.log(divisor), builder.over(term, 1, {call: 1}))
    return builder.add([*others, with_scaled_log(builder, term, call, divisor), shift])
