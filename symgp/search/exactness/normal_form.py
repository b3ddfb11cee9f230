"""The normal form of a fitted formula, in which no scale is split between two constants."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np
from sympy import Abs, Add, Max, Mul, Pow, cos, exp, log, sin

from symgp.algebra.interning import Interned, Number
from symgp.algebra.rewriting.exact_builder import (
    ExactBuilder,
    coefficient_of,
    magnitude_of,
    ratio,
    terms_of,
)
from symgp.algebra.rewriting.rules import Forms, rewritten_everywhere
from symgp.semantics.dataset import Dataset
from symgp.semantics.values import Values

# A few rows tell which term of a sum is the largest.
_SAMPLE_ROWS = 32
# A higher power of a whole number magnifies the rounding of a frequency too much.
_WHOLE_DEGREES = range(1, 9)


class OffsetLog(NamedTuple):
    """A term `a*u*log(v)` of a sum, its logarithm, and a term `b*u` beside it with a float `b`."""

    term: Interned
    call: Interned
    offset: Interned


def has_float(term: Interned) -> bool:
    return isinstance(coefficient_of(term), float)


def _is_exponential(term: Interned) -> bool:
    return getattr(term.unscaled or term, "head", None) is exp


def normalised(root: Interned, builder: ExactBuilder, data: Dataset) -> Interned:
    """Give a coefficient of 1 to a term of each sum whose scale another float can take up."""
    return _Normaliser(builder, data).of(root)


class _Normaliser:
    """A walk from the leaves up that leaves one float for each scale."""

    def __init__(self, builder: ExactBuilder, data: Dataset) -> None:
        self._builder = builder
        self._values = Values(data.symbols, data.columns[:, :_SAMPLE_ROWS])

    def of(self, node: Interned) -> Interned:
        builder = self._builder
        if not node.args or builder.is_constant(node):
            return node
        args = tuple(map(self.of, node.args))
        if args != node.args:
            node = builder.build(node.head, args)
        if node.head is Pow and isinstance(node.args[0].value, float) and builder.offers(exp):
            node = builder.apply(exp, builder.scale(math.log(node.args[0].value), node.args[1]))
        if node.head in (Abs, Max):
            node = self._with_scale_outside(node)
        if node.head in (Add, Mul) and isinstance(node.args[0].value, float):
            node = builder.build(node.head, [self._folded(arg) for arg in node.args])
        if node.head is Mul:
            node = self._with_sums_rescaled(node)
        return self._with_logs_rescaled(node)

    def _folded(self, node: Interned) -> Interned:
        """A constant as a float, so that it joins the float beside it."""
        if self._builder.is_constant(node):
            return self._builder.number(float(self._values.of(node)))
        return node

    def _with_scale_outside(self, call: Interned) -> Interned:
        """A kink as a multiple of `Max(0, x - c)` or `Abs(x - c)`, which shows where it is."""
        *levels, argument = call.args
        varying = [term for term in terms_of(argument) if term.value is None]
        if any(level.value != 0 for level in levels) or not varying or not has_float(varying[0]):
            return call
        builder, size = self._builder, magnitude_of(varying[0])
        return builder.scale(
            size, builder.apply(call.head, *levels, divided(builder, argument, size))
        )

    def _with_sums_rescaled(self, product: Interned) -> Interned:
        builder = self._builder
        sums = [b for b in builder.powers(product) if b.head is Add and all(map(has_float, b.args))]
        if not has_float(product):  # One sum must keep the product's scale.
            sums = sums[1:]
        for total in sums:
            if total in builder.powers(product):
                product = rescaled(builder, product, total, self._leading_size(total))
        return product

    def _with_logs_rescaled(self, node: Interned) -> Interned:
        """A sum whose offsets have taken up the scales inside its logarithms."""
        for term, call, _ in list(offset_logs(self._builder, node)):
            if all(map(has_float, terms_of(call.args[0]))) and term in node.args:
                size = self._leading_size(call.args[0])
                node = with_log_rescaled(self._builder, node, term, call, size)
        return node

    def _leading_size(self, total: Interned) -> Number:
        """The coefficient of the largest term, as a tiny one may be about to be pruned.

        Beside an exponential it is the offset, as in a logistic curve.
        """
        first, *others = terms_of(total)
        if first.value is not None and len(others) == 1 and _is_exponential(others[0]):
            return magnitude_of(first)
        largest = max(terms_of(total), key=lambda term: np.abs(self._values.of(term)).max())
        return magnitude_of(largest)


def without_aliases(root: Interned, builder: ExactBuilder, integer: Collection[str]) -> Interned:
    """The formula with the lowest of the frequencies that agree where these variables are whole."""

    def lowest(term: Interned) -> Interned:
        powers = builder.powers(term)
        is_whole = bool(powers) and all(
            base.expr.is_Symbol and base.expr.name in integer and degree in _WHOLE_DEGREES
            for base, degree in powers.items()
        )
        if not is_whole or not has_float(term):
            return term
        return builder.term(math.remainder(term.coefficient, 2 * math.pi), powers)

    def slowest_wave(node: Interned) -> Forms:
        if node.head in (sin, cos) and not builder.is_constant(node):
            yield builder.apply(node.head, builder.add(map(lowest, terms_of(node.args[0]))))

    return rewritten_everywhere(builder, root, slowest_wave) if integer else root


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
    """Each logarithm of a sum that has a float offset beside it."""
    if node.head is not Add:
        return
    for term in node.args:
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
