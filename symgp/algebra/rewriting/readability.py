"""What a formula costs to read: about one for each symbol and operator that a person writes."""

from __future__ import annotations

import math
from decimal import Decimal
from functools import lru_cache

from sympy import Add, Mul, Pow

from symgp.algebra.interning import Interned, Number
from symgp.algebra.rewriting.exact_builder import coefficient_of, factors_of, magnitude

_BRACKETS = 1.2
_FUNCTION = 2.0
_ONE_OVER = 2.0
_MINUS = 0.4
_STACKED_FRACTION = 3.0
# People write sqrt(1 - u) even where it is not the shortest form.
_ROOT_OF_ONE_MINUS = -2.5
# Between forms that are written with as many signs, these prefer the smaller tree, and then the
# one that repeats fewer variables.
_NODE, _VARIABLE = 0.1, 0.15


@lru_cache(maxsize=4096, typed=True)
def number_cost(value: Number) -> float:
    """Short numbers are cheap, whether as fractions or as decimals."""
    size = magnitude(value)
    if isinstance(size, int):
        return 1 + 0.4 * math.log10(max(size, 1))
    digits = len(Decimal(f"{float(size):.15g}").normalize().as_tuple().digits)
    if isinstance(size, float):
        return 1.6 + 0.15 * digits
    as_decimal = 1.3 + 0.3 * digits + 0.7 * max(0, digits - 2) + 0.1 * abs(math.log10(size))
    as_fraction = number_cost(size.denominator) + 0.2
    if size.numerator > 1:
        as_fraction += 1 + number_cost(size.numerator)
    return min(as_decimal, as_fraction)


def _is_one_minus(node: Interned) -> bool:
    is_pair = node.head is Add and len(node.args) == 2
    return is_pair and node.args[0].value == 1 and node.args[1].coefficient < 0


def _is_divisor(factor: Interned) -> bool:
    return factor.head is Pow and (factor.args[1].value or 0) < 0


def _is_one_over(term: Interned) -> bool:
    return term.value is None and all(_is_divisor(f) for f in factors_of(term) if f.value is None)


class Readability:
    """Costs of expressions, remembered for each subexpression."""

    def __init__(self) -> None:
        self._costs: dict[Interned, float] = {}

    def __call__(self, node: Interned) -> float:
        cost = self._costs.get(node)
        if cost is None:
            cost = self._costs[node] = self._written(node) + _NODE
        return cost

    def _written(self, node: Interned) -> float:
        head, args = node.head, node.args
        if node.value is not None:
            return number_cost(node.value) if math.isfinite(node.value) else math.inf
        if not args:
            return 1 + _VARIABLE
        if head is Add:
            # A minus sign between terms takes the place of the plus sign.
            signs = sum(term.coefficient < 0 for term in args) * -_MINUS
            signs += 2 * _MINUS * all(coefficient_of(term) < 0 for term in args)
            return sum(map(self, args)) + len(args) - 1 + signs
        if head is Mul:
            return self._product(args)
        if head is Pow and args[1].value is not None:
            degree = abs(args[1].value)
            cost = self(args[0]) + 0.5 * (args[0].head is Add) + _ONE_OVER * (args[1].value < 0)
            if args[0].head is Add and args[1].value < 0 and any(map(_is_one_over, args[0].args)):
                cost += _STACKED_FRACTION
            if degree == 1:
                return cost + _NODE
            if degree == 0.5 and _is_one_minus(args[0]):
                cost += _ROOT_OF_ONE_MINUS
            if degree == 0.5 or isinstance(degree, int):
                return cost + 1.5 + 0.02 * float(degree)
            return cost + 1 + number_cost(degree)
        return _FUNCTION + sum(map(self, args))

    def _product(self, factors: tuple[Interned, ...]) -> float:
        cost = _MINUS * ((factors[0].value or 0) < 0)
        if factors[0].value == -1:
            cost, factors = cost + _NODE, factors[1:]
        cost += sum(map(self, factors)) + len(factors) - 1
        cost += _BRACKETS * sum(factor.head is Add for factor in factors)
        divisors = sum(map(_is_divisor, factors))
        return cost - _ONE_OVER * (divisors - (divisors == len(factors)))
