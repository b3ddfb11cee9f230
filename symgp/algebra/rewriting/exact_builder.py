"""A builder that keeps irrational constants exact, and knows which expressions are positive."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import Any

import sympy
from sympy import Add, Mul, Pow, exp, log

from symgp.algebra.canonical import Builder
from symgp.algebra.interning import DELICATE, Interned, Number
from symgp.algebra.language import Language
from symgp.algebra.sites import walk

Powers = dict[Interned, Number]
"""A monomial: the exponent of each base."""

FLOAT_NOISE = 1e-13
"""Floats that differ by less than this share are taken to differ by rounding alone."""

MAX_LOGARITHM = 700
"""The exponential of a number much larger than this overflows a double."""

MAX_EXPANDED_DEGREE = 6
"""No higher power of a sum is multiplied out, or looked for in a polynomial."""

# Nothing is multiplied out to more terms than this.
_MAX_TERMS = 48
# SymPy computes the exact powers, roots and functions of numbers at once, so larger ones are kept
# from it. It takes a root of high order by raising the denominator to nearly that power.
_MAX_DEGREE, _MAX_ROOT_ORDER = 16, 20
_MAX_EXACT_ARGUMENT, _MAX_GAMMA_ARGUMENT = 10**12, 20
# Evaluating one part can let SymPy rewrite another, but seldom more than once.
_MAX_REEVALUATIONS = 3
# Two floats are in a simple proportion if it is a multiple of 1/48, which covers halves, thirds,
# quarters and their products, and is within this factor of 1.
_PROPORTION_STEPS, _MAX_PROPORTION = 48, 100


class ExactBuilder(Builder):
    """A builder that keeps `sqrt(2)`, `log(3)` and `exp(x + 1)`, which `Builder` folds to floats.

    It marks what a formula uses as the language's own builder does, so the language can judge it.
    """

    def __init__(self, language: Language, positive: Iterable[sympy.Symbol | str] = ()) -> None:
        self.language = language
        super().__init__()
        self._positive_names = set(map(str, positive))
        self._powers: dict[Interned, Powers] = {}

    def bit(self, symbol_or_head: Any) -> int:
        return self.language.builder.bit(symbol_or_head)

    def offers(self, head: Any) -> bool:
        return head in self.language.functions

    def is_constant(self, node: Interned) -> bool:
        return not node.uses & self.language.variable_bits

    def canonical(self, expr: sympy.Expr) -> Interned:
        node = self.intern(expr)
        if node.args:
            return self.build(node.head, [self.canonical(arg.expr) for arg in node.args])
        return node if node.value is None else self.number(node.value)

    def export(self, node: Interned) -> sympy.Expr:
        """The expression as a fixed point of SymPy's constructors, which know more about pi."""
        expr = node.expr
        for _ in range(_MAX_REEVALUATIONS):
            previous, expr = expr, self._reevaluated(self.intern(expr))
            if expr == previous:
                break
        return expr

    def _reevaluated(self, node: Interned) -> sympy.Expr:
        """The expression through SymPy's constructors, if it has a part that they may rewrite."""
        parts = (part for _, part in walk(node))
        if node.args and (
            node.uses & DELICATE or any(p.args and self.is_constant(p) for p in parts)
        ):
            return node.head(*map(self._reevaluated, node.args))
        return node.expr

    def power(self, base: Interned, exponent: Interned) -> Interned:
        # A negative base allows only a whole exponent, so that must not be refitted as a float.
        if isinstance(exponent.value, float) and exponent.value.is_integer():
            exponent = self.number(int(exponent.value))
        return super().power(base, exponent)

    def _power_of_number(self, base: Number, exponent: Interned) -> Interned:
        degree = exponent.value
        symbolic = degree is None and (base > 0 or base == -1)
        is_root = isinstance(degree, Fraction) and base > 0
        is_low_root = (
            is_root and abs(degree) <= _MAX_DEGREE and degree.denominator <= _MAX_ROOT_ORDER
        )
        if not isinstance(base, float) and (symbolic or is_low_root):
            return self._through_sympy(Pow, [self.number(base), exponent])
        return super()._power_of_number(base, exponent)

    def _fold(self, head: Any, args: Sequence[Interned]) -> Interned:
        if any(
            isinstance(arg.value, float) or abs(arg.value) > _MAX_EXACT_ARGUMENT for arg in args
        ):
            return super()._fold(head, args)
        if head is sympy.gamma and abs(args[0].value) > _MAX_GAMMA_ARGUMENT:
            return self.verbatim(head, tuple(args))
        return self._through_sympy(head, args)

    def _exponential(self, argument: Interned) -> Interned:
        terms = terms_of(argument)
        has_log = any(getattr(term.unscaled or term, "head", None) is log for term in terms)
        if len(terms) > 1 and not has_log and not isinstance(terms[0].value, float):
            return self.node(exp, (argument,))
        return super()._exponential(argument)

    def is_positive(self, node: Interned, strictly: bool = True) -> bool:
        """Whether it is surely positive, or else not negative, wherever it is defined."""
        head, args = node.head, node.args
        if node.value is not None:
            return node.value > 0
        if not args:
            return not node.expr.is_Symbol or node.expr.name in self._positive_names
        if head is Mul:
            return all(self.is_positive(arg, strictly) for arg in args)
        if head is Add:
            none_negative = all(self.is_positive(arg, False) for arg in args)
            return none_negative and any(self.is_positive(arg, strictly) for arg in args)
        if head is Pow:
            degree = args[1].value
            unsigned = degree is not None and degree % 2 != 1 and (degree < 0 or not strictly)
            return unsigned or self.is_positive(args[0], strictly)
        if head in (sympy.tanh, sympy.atan, sympy.sinh, sympy.erf):
            return self.is_positive(args[0], strictly)
        return head in (exp, sympy.cosh) or (head is sympy.Abs and not strictly)

    def powers(self, term: Interned) -> Powers:
        """A term's bases with their exponents, less its coefficient. Do not change the result."""
        found = self._powers.get(term)
        if found is None:
            found = self._powers[term] = {}
            for factor in factors_of(term):
                if factor.value is None:
                    base, degree = self._as_power(factor)
                    found[base] = found.get(base, 0) + degree
        return found

    def _as_power(self, factor: Interned) -> tuple[Interned, Number]:
        """A factor's base and numeric exponent. `exp(2*u)` is the square of `exp(u)`."""
        if factor.head is Pow and factor.args[0].value is None and factor.args[1].value is not None:
            return factor.args[0], factor.args[1].value
        if factor.head is exp and (multiple := factor.args[0].coefficient) != 1:
            return self.node(exp, (self._rescale(1, factor.args[0]),)), multiple
        return factor, 1

    def term(self, coefficient: Number, powers: Powers) -> Interned:
        """The product of a number and a monomial."""
        factors = [self.raised(base, whole(degree)) for base, degree in powers.items() if degree]
        return self.mul([self.number(coefficient), *factors])

    def over(self, node: Interned, coefficient: Number, powers: Powers) -> Interned:
        """Each term of a sum divided by a monomial."""
        quotients = []
        for term in terms_of(node):
            left = dict(self.powers(term))
            for base, degree in powers.items():
                left[base] = left.get(base, 0) - degree
            quotients.append(self.term(ratio(coefficient_of(term), coefficient), left))
        return self.add(quotients)

    def minus(self, node: Interned, other: Interned) -> Interned:
        """The difference, without the terms that only rounding has left."""
        sizes = {like(term): magnitude_of(term) for term in terms_of(node)}
        return self.add(
            term
            for term in terms_of(self.add([node, self.scale(-1, other)]))
            if not isinstance(left := coefficient_of(term), float)
            or abs(left) > FLOAT_NOISE * sizes.get(like(term), 0)
        )

    def expand(self, node: Interned) -> Interned:
        """Multiply out, but not inside functions or denominators, nor to very many terms."""
        if node.head is Add:
            return self.add([self.expand(term) for term in node.args])
        products = [self.one]
        for factor in factors_of(node):
            base, degree = self._as_power(factor)
            if (
                base.head is not Add
                or not isinstance(degree, int)
                or not 0 < degree <= MAX_EXPANDED_DEGREE
            ):
                base, degree = factor, 1
            parts = terms_of(self.expand(base)) if base.head is Add else (base,)
            for _ in range(degree):
                if len(products) * len(parts) > _MAX_TERMS:
                    return node
                products = list(
                    terms_of(self.add([self.mul([p, part]) for p in products for part in parts]))
                )
        return self.add(products)


def terms_of(node: Interned) -> tuple[Interned, ...]:
    return node.args if node.head is Add else (node,)


def factors_of(node: Interned) -> tuple[Interned, ...]:
    return node.args if node.head is Mul else (node,)


def coefficient_of(term: Interned) -> Number:
    return term.coefficient if term.value is None else term.value


def magnitude_of(term: Interned) -> Number:
    return magnitude(coefficient_of(term))


def magnitude(number: Number) -> Number:
    """The absolute value. With `abs`, a type checker would lose the kind of number."""
    return -number if number < 0 else number


def like(term: Interned) -> Any:
    """A key that terms share if they differ only in their coefficients."""
    return None if term.value is not None else term.unscaled or term


def whole(number: Number) -> Number:
    """The number as an int if it is a whole Fraction."""
    return number.numerator if isinstance(number, Fraction) and number.denominator == 1 else number


def ratio(top: Number, bottom: Number) -> Number:
    """The quotient, exact if both are, or if two floats are in a very simple proportion."""
    if bottom == 1 or bottom == -1:
        return top if bottom == 1 else -top
    if not isinstance(top, float) and not isinstance(bottom, float):
        return whole(Fraction(top, bottom))
    quotient = float(top / bottom)
    are_floats = isinstance(top, float) and isinstance(bottom, float)
    if are_floats and 1 / _MAX_PROPORTION < abs(quotient) < _MAX_PROPORTION:
        simple = Fraction(round(quotient * _PROPORTION_STEPS), _PROPORTION_STEPS)
        if abs(simple - quotient) <= FLOAT_NOISE * abs(quotient):
            return whole(simple)
    return quotient
