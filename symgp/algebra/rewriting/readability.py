"""What a formula costs to read, by two measures.

`Readability` counts the symbols that a person writes, and suits laws with measured constants.
`tree_length` counts SymPy's nodes, so it prefers the factored forms that are customary in exact
mathematics: `n*(n + 1)*(2*n + 1)/6` to `n**3/3 + n**2/2 + n/6`.
"""

from __future__ import annotations

import math
from decimal import Decimal
from functools import lru_cache

from sympy import Add, Expr, Mul, Pow, exp

from symgp.algebra.interning import Interned, Number, is_absolute_zero
from symgp.algebra.rewriting.exact_builder import coefficient_of, factors_of, magnitude

# A variable, a one-digit number and an operator each cost 1. The other costs are preferences on
# that scale, and not measurements.
_BRACKETS = 1.2
_BRACKETS_OF_BASE = 0.5
_FUNCTION = 2.0
_ONE_OVER = 2.0
_MINUS = 0.4
_EXTRA_DIGIT = 0.4
_STACKED_FRACTION = 3.0
_SHORT_EXPONENT, _PER_DEGREE = 1.5, 0.02
# People write sqrt(1 - u) even where it is not the shortest form.
_ROOT_OF_ONE_MINUS = -2.5
# And they write a logistic curve with its height above the line.
_LOGISTIC = -2.5
# A product's scale stands in front, as in 2.9*x/(x + 1.1), and not in x/(0.34*x + 0.38).
_SCALE_INSIDE = 1.5
# Between forms that are written with as many signs, these prefer the smaller tree, and then the
# one that repeats fewer variables.
_NODE, _VARIABLE = 0.1, 0.15

# In `tree_length`, a node costs 1 unless it is one of these.
_CALL_NODE, _RECIPROCAL_NODE = 1.5, 0.8


def tree_length(expr: Expr) -> float:
    """The count of nodes, with long numbers and functions counting for more, and signs for less."""
    if expr.is_Rational:
        return 1 + _EXTRA_DIGIT * math.log10(max(abs(expr.p), 1) * expr.q) + _MINUS * (expr.p < 0)
    if expr.is_Mul and expr.args[0] == -1:
        return _MINUS + (len(expr.args) > 2) + sum(map(tree_length, expr.args[1:]))
    if expr.is_Pow and expr.exp == -1:
        return _RECIPROCAL_NODE + tree_length(expr.base)
    return (_CALL_NODE if expr.is_Function else 1) + sum(map(tree_length, expr.args))


@lru_cache(maxsize=4096, typed=True)
def number_cost(value: Number) -> float:
    """The cost of a number, which is low for a short one, whether as a fraction or a decimal."""
    size = 1 if is_absolute_zero(value) else magnitude(value)
    if isinstance(size, int):
        return 1 + _EXTRA_DIGIT * math.log10(max(size, 1))
    digits = len(Decimal(f"{float(size):.15g}").normalize().as_tuple().digits)
    if isinstance(size, float):  # Its digits count for little, as they are yet to be rounded.
        return 1.6 + 0.15 * digits
    as_decimal = 1.3 + 0.3 * digits + 0.7 * max(0, digits - 2) + 0.1 * abs(math.log10(size))
    as_fraction = number_cost(size.denominator) + 0.2
    if size.numerator > 1:
        as_fraction += 1 + number_cost(size.numerator)
    return min(as_decimal, as_fraction)


def _is_one_minus(node: Interned) -> bool:
    is_pair = node.head is Add and len(node.args) == 2
    return is_pair and node.args[0].value == 1 and node.args[1].coefficient < 0


def _is_logistic(terms: tuple[Interned, ...]) -> bool:
    """Whether the sum is `1 + c*exp(u)` with a measured `c`."""
    if len(terms) != 2 or terms[0].value != 1 or not isinstance(terms[1].coefficient, float):
        return False
    return getattr(terms[1].unscaled, "head", None) is exp


def _has_no_plain_term(factor: Interned) -> bool:
    """Whether it is a sum, or a power of one, with a measured coefficient on every term."""
    total = factor.args[0] if factor.head is Pow else factor
    return total.head is Add and all(isinstance(coefficient_of(t), float) for t in total.args)


def _is_divisor(factor: Interned) -> bool:
    return factor.head is Pow and (factor.args[1].value or 0) < 0


def _is_one_over(term: Interned) -> bool:
    return term.value is None and all(_is_divisor(f) for f in factors_of(term) if f.value is None)


class Readability:
    """A cost of about one for each symbol and operator that is written, remembered by part."""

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
            return self._sum(args)
        if head is Mul:
            return self._product(args)
        if head is Pow and args[1].value is not None:
            return self._power(args[0], args[1].value)
        return _FUNCTION + sum(map(self, args))

    def _sum(self, terms: tuple[Interned, ...]) -> float:
        # A minus sign between terms takes the place of the plus sign.
        signs = -_MINUS * sum(term.coefficient < 0 for term in terms)
        if all(coefficient_of(term) < 0 for term in terms):
            signs += 2 * _MINUS
        return sum(map(self, terms)) + len(terms) - 1 + signs + _LOGISTIC * _is_logistic(terms)

    def _product(self, factors: tuple[Interned, ...]) -> float:
        cost = _MINUS if (factors[0].value or 0) < 0 else 0.0
        if factors[0].value == -1:
            cost, factors = cost + _NODE, factors[1:]
        cost += sum(map(self, factors)) + len(factors) - 1
        cost += _BRACKETS * sum(factor.head is Add for factor in factors)
        cost += _SCALE_INSIDE * sum(map(_has_no_plain_term, factors))
        # A divisor is written below the line, and "1/" only if nothing stands above it.
        divisors = sum(map(_is_divisor, factors))
        return cost - _ONE_OVER * min(divisors, len(factors) - 1)

    def _power(self, base: Interned, exponent: Number) -> float:
        cost, degree = self(base), magnitude(exponent)
        if exponent < 0:
            cost += _ONE_OVER
        if base.head is Add:
            cost += _BRACKETS_OF_BASE
            if exponent < 0 and any(map(_is_one_over, base.args)):
                cost += _STACKED_FRACTION
        if degree == 1:
            return cost + _NODE
        if degree == 0.5 and _is_one_minus(base):
            cost += _ROOT_OF_ONE_MINUS
        if degree == 0.5 or isinstance(degree, int):
            return cost + _SHORT_EXPONENT + _PER_DEGREE * float(degree)
        return cost + 1 + number_cost(degree)
