"""The fast constructor: SymPy's normal form, reached without asking for assumptions.

What it builds is a fixed point of SymPy's constructors, so it survives pickling and rebuilding.
It goes a little further where that is sound on the reals (`log(exp(x))` is `x`), folds irrational
constants to floats, and gives NaN for what is not a real number. Rare shapes are left to SymPy.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterable, Sequence
from fractions import Fraction
from functools import cache
from operator import attrgetter
from typing import Any

import numpy as np
import sympy
from sympy import Add, Mul, Pow, exp, log

from symgp.algebra.conditionals import MOST_IN_CONDITION
from symgp.algebra.interning import (
    DELICATE,
    Interned,
    InternTable,
    Number,
    is_too_costly_for_sympy,
)
from symgp.algebra.meter import UNMETERED, Event, Meter
from symgp.algebra.primitives import Defined, Primitive, primitive_of
from symgp.algebra.special.calls import real_call
from symgp.algebra.special.table import special_of
from symgp.algebra.sympy_internals import LeadingSign, Shortcuts

_by_order = attrgetter("order")
# A higher power overflows for all but a narrow range of bases, and counts as undefined.
_MAX_EXPONENT = 1000
# A higher power of a fraction is computed in floats, since it would be long.
_MAX_EXACT_DEGREE = 16
# An exponent's offset stays inside between these. Past the second, a double has no fraction left.
LARGE_OFFSET, HUGE_OFFSET = 30, 1e15
# The most nodes in the argument of a restricted function.
_SHORT = 14
# SymPy leaves these functions of a variable alone, except to take out a sign or undo an inverse.
_PLAIN_HEADS = {
    *(sympy.sin, sympy.cos, sympy.tan, sympy.asin, sympy.acos, sympy.atan),
    *(sympy.sinh, sympy.cosh, sympy.tanh, sympy.erf, sympy.gamma),
}
_CIRCULAR = {sympy.sin, sympy.cos, sympy.tan}
_INVERSE_CIRCULAR = {sympy.asin, sympy.acos, sympy.atan}
_PARITY = {head: primitive_of(head, 1).parity for head in _PLAIN_HEADS}
_U = sympy.Symbol("u")


@cache
def _composition(outer: Any, inner: Any) -> sympy.Expr:
    """A circular function of an inverse one, such as `sqrt(1 - u**2)` for `cos(asin(u))`."""
    return outer(inner(_U))


def _conditionals(node: Interned) -> int:
    """How many calls of conditional primitives the expression holds."""
    if not node.args:
        return 0
    return getattr(node.head, "is_conditional", False) + sum(map(_conditionals, node.args))


def _is_short_and_rational(node: Interned) -> bool:
    if node.head is Pow and node.args[1].value not in (-2, -1, 2):
        return False
    is_arithmetic = not node.args or node.head in (Add, Mul, Pow)
    return is_arithmetic and node.size <= _SHORT and all(map(_is_short_and_rational, node.args))


Spelling = Callable[["Builder", Sequence[Interned]], Interned]


def _spelling(variables: sympy.Tuple, body: sympy.Expr) -> Spelling:
    """A function that builds the body of an arithmetic primitive around given arguments."""
    if body in variables:
        position = variables.index(body)
        return lambda _, args: args[position]
    if not body.args:
        value = int(body) if body.is_Integer else Fraction(int(body.p), int(body.q))
        return lambda builder, _: builder.number(value)
    head, parts = type(body), [_spelling(variables, arg) for arg in body.args]
    return lambda builder, args: builder.build(head, [part(builder, args) for part in parts])


class Builder(InternTable):
    """A builder makes canonical SymPy expressions, and hands them out as `Interned` records.

    >>> builder = Builder()
    >>> x = builder.intern(sympy.Symbol("x"))
    >>> builder.add([x, builder.apply(sympy.sin, builder.scale(-2, x)), x]).expr
    2*x - sin(2*x)
    >>> builder.apply(sympy.log, builder.minus_one).expr
    nan
    """

    def __init__(
        self,
        shortcuts: Shortcuts | None = None,
        meter: Meter = UNMETERED,
        restricted: Collection[Any] = (),
    ) -> None:
        """A `restricted` function is undefined unless its arguments are short and rational."""
        super().__init__(shortcuts)
        self._restricted = restricted
        self._meter = meter
        self._leading_sign = LeadingSign(self._shortcuts)
        self._spellings: dict[str, Spelling] = {}

    def build(self, head: Any, args: Sequence[Interned]) -> Interned:
        """The canonical form of `head(*args)`."""
        if head is Add:
            return self.add(args)
        if head is Mul:
            return self.mul(args)
        if head is Pow:
            return self.power(*args)
        return self.apply(head, *args)

    def canonical(self, expr: sympy.Expr) -> Interned:
        """Rebuild any expression from the leaves up, with its irrational constants as floats."""
        node = self.intern(expr)
        if node.args:
            return self.build(node.head, [self.canonical(arg.expr) for arg in node.args])
        if expr.is_Symbol:
            return node
        if node.value is not None:
            return self.number(node.value)
        return self.number(float(expr)) if expr.is_real else self.undefined

    def refusal(self, expr: sympy.Expr) -> str | None:
        """Why a real expression has no canonical form, as the end of a sentence; or None."""
        for part in sympy.postorder_traversal(expr):
            if not (part.is_Function and part.free_symbols):
                continue
            head, args = part.func, [self.canonical(arg) for arg in part.args]
            if self.undefined in args or self.build(head, args) is not self.undefined:
                continue
            if head in self._restricted:
                return (
                    f"has more within {head.__name__} than a search allows unless it is a primitive"
                )
            if is_too_costly_for_sympy(head, args):
                return f"has an argument of {head.__name__} that SymPy would take too long over"
        return None

    def call(self, primitive: Primitive, args: Sequence[Interned]) -> Interned:
        """The canonical form of a primitive of these arguments."""
        if primitive.head is not None:
            return self.apply(primitive.head, *args)
        if primitive.name not in self._spellings:
            self._spellings[primitive.name] = _spelling(*primitive.form.args)
        return self._spellings[primitive.name](self, args)

    def substitute(self, node: Interned, bound: dict[Interned, Interned]) -> Interned:
        """The expression with each key of `bound` replaced by its value."""
        if node in bound or not node.args:
            return bound.get(node, node)
        return self.build(node.head, [self.substitute(arg, bound) for arg in node.args])

    def scale(self, factor: Number, node: Interned) -> Interned:
        """The expression times a number, which is distributed over a sum."""
        if factor == 1:
            return node
        if node.value is not None:
            return self.number(factor * node.value)
        if node.head is Add:
            return self.add([self.scale(factor, term) for term in node.args])
        return self._rescale(factor * node.coefficient, node)

    def combination(self, parts: Iterable[tuple[Interned, Number]]) -> Interned:
        """The sum of expressions, each times its number."""
        terms = []
        for part, factor in parts:
            for term in part.args if part.head is Add else (part,):
                terms.append(term if factor == 1 else self.scale(factor, term))
        return terms[0] if len(terms) == 1 else self.add(terms)

    def _rescale(self, coefficient: Number, term: Interned) -> Interned:
        """The term with another coefficient in place of its own."""
        rest = term.unscaled or term
        if coefficient == 1:
            return self.node(Mul, rest) if isinstance(rest, tuple) else rest
        number = self.number(coefficient)
        if coefficient == 0 or number is self.undefined:
            return number
        return self.node(Mul, (number, *rest) if isinstance(rest, tuple) else (number, rest))

    def add(self, terms: Iterable[Interned]) -> Interned:
        """The sum, flattened, with like terms collected."""
        constant: Number = 0
        collected: dict[Any, Interned] = {}
        for operand in terms:
            for term in operand.args if operand.head is Add else (operand,):
                if term.value is not None:
                    constant += term.value
                    continue
                rest = term.unscaled or term
                if rest in collected:
                    term = self._rescale(collected.pop(rest).coefficient + term.coefficient, term)
                    if term.value is not None:
                        constant += term.value
                        continue
                collected[rest] = term
        args = sorted(collected.values(), key=_by_order)
        if constant != 0 or not args:
            number = self.number(constant)
            if number is self.undefined:
                return number
            args.insert(0, number)
        return self.node(Add, tuple(args)) if len(args) > 1 else args[0]

    def mul(self, factors: Iterable[Interned]) -> Interned:
        """The product, flattened, with the powers of each base merged."""
        coefficient: Number = 1
        collected: dict[Any, Interned] = {}
        merged = []
        # SymPy merges powers of numbers by rules of its own: any two, or one of an exact number.
        numeric_bases = 0
        for operand in factors:
            for factor in operand.args if operand.head is Mul else (operand,):
                if factor.value is not None:
                    coefficient *= factor.value
                    continue
                kind: Any = factor  # Factors of one kind are powers of one base.
                if factor.head is Pow:
                    base, exponent = factor.args
                    kind = base
                    if exponent.value is None:
                        kind = (base, exponent.unscaled or exponent)
                    if base.value is not None:
                        numeric_bases += 2 if factor.uses & DELICATE else 1
                elif factor.head is exp:
                    kind = (None, factor.args[0].unscaled or factor.args[0])
                if kind in collected:
                    merged.append(self._merge(collected.pop(kind), factor))
                else:
                    collected[kind] = factor
        number = self.one if coefficient == 1 else self.number(coefficient)
        if merged:
            return self.mul([number, *collected.values(), *merged])
        if not collected or coefficient == 0 or number is self.undefined:
            return number
        args = sorted(collected.values(), key=_by_order)
        if len(args) == 1:
            return self.scale(coefficient, args[0])
        if numeric_bases > 1:
            return self._through_sympy(Mul, [number, *args])
        return self.node(Mul, tuple(args) if number is self.one else (number, *args))

    def _merge(self, first: Interned, second: Interned) -> Interned:
        """The product of two powers of one base."""
        if first.head is exp and second.head is exp:
            return self._exponential(self.add([first.args[0], second.args[0]]))
        base, exponent = first.args if first.head is Pow else (first, self.one)
        other = second.args[1] if second.head is Pow else self.one
        return self.power(base, self.add([exponent, other]))

    def raised(self, base: Interned, exponent: Number) -> Interned:
        return base if exponent == 1 else self.power(base, self.number(exponent))

    def power(self, base: Interned, exponent: Interned) -> Interned:
        degree, head = exponent.value, base.head
        if base is self.undefined or (degree is not None and not abs(degree) <= _MAX_EXPONENT):
            return self.undefined
        if degree == 0 or base is self.one:
            return self.one
        if degree == 1:
            return base
        if base.value is not None:
            return self._power_of_number(base.value, exponent)
        whole = isinstance(degree, int)
        if head is exp:
            return self._exponential(self.mul([base.args[0], exponent]))
        if head is Pow:
            inner = base.args[1].value
            # An even power hides the sign of its base: sqrt(x**2) is not x.
            if whole or (inner is not None and inner % 2 != 0):
                return self.power(base.args[0], self.mul([base.args[1], exponent]))
        elif head is Mul and whole:
            return self.mul([self.power(factor, exponent) for factor in base.args])
        elif head is Mul and degree is not None and abs(base.coefficient) != 1:
            magnitude = self.power(self.number(abs(base.args[0].value)), exponent)
            rest = self._rescale(1 if base.coefficient > 0 else -1, base)
            return self.mul([magnitude, self.power(rest, exponent)])
        if base.uses & DELICATE or (degree is None and self._divides_by_log(exponent, base)):
            return self._through_sympy(Pow, [base, exponent])
        return self.node(Pow, (base, exponent))

    def _power_of_number(self, base: Number, exponent: Interned) -> Interned:
        degree = exponent.value
        if degree is None:
            if base <= 0:
                return self.undefined
            return self.node(Pow, (self.number(float(base)), exponent))
        try:
            is_exact = isinstance(degree, int) and not isinstance(base, float)
            if is_exact and abs(degree) <= _MAX_EXACT_DEGREE:
                return self.number(Fraction(base) ** degree)
            return self.number(math.pow(base, degree))
        except (ArithmeticError, ValueError):
            return self.undefined

    def _divides_by_log(self, exponent: Interned, base: Interned) -> bool:
        """Whether the power is `b**(u/log(b))`, which SymPy turns into `exp(u)`."""
        if exponent.head is Add:
            return all(self._divides_by_log(term, base) for term in exponent.args)
        return any(
            factor.head is Pow and factor.args[0].head is log and factor.args[0].args[0] is base
            for factor in (exponent.args if exponent.head is Mul else (exponent,))
        )

    def apply(self, head: Any, *args: Interned) -> Interned:
        """A function of arguments, with its sign taken out if it is odd or even."""
        argument = args[0]
        if argument.value is not None or len(args) > 1:
            if all(arg.value is not None for arg in args):
                return self._fold(head, args)
            if self.undefined in args:
                return self.undefined
        if head in self._restricted and not all(map(_is_short_and_rational, args)):
            return self.undefined
        if head in _PLAIN_HEADS:
            if head in _CIRCULAR and argument.head in _INVERSE_CIRCULAR:
                composed = self.intern(_composition(head, argument.head))
                return self.substitute(composed, {self.intern(_U): argument.args[0]})
            parity = _PARITY[head]
            if parity and self._leading_sign.is_negative(argument):
                mirrored = self.apply(head, self.scale(-1, argument))
                return mirrored if parity == "even" else self.scale(-1, mirrored)
            return self.node(head, args)
        if head is exp:
            return self._exponential(argument)
        if head is log:
            return argument.args[0] if argument.head is exp else self.node(log, args)
        if issubclass(head, Defined):
            return self._guarded(head, args)
        return self._through_sympy(head, args)

    def _guarded(self, head: Any, args: tuple[Interned, ...]) -> Interned:
        """A call to a definition, unless its conditions would be too large to write out."""
        if head.compared and sum(_conditionals(args[i]) for i in head.compared) > MOST_IN_CONDITION:
            return self.undefined
        return self.node(head, args)

    def _exponential(self, argument: Interned) -> Interned:
        """`exp` of the argument, with numbers and multiples of logarithms taken out as factors.

        A large offset stays inside as an exact number, where SymPy leaves it. Its factor could
        overflow, and a fit could hardly move the rate without it.
        """
        pulled_out, kept = [], []
        for term in argument.args if argument.head is Add else (argument,):
            rest = term.unscaled or term
            if term is not argument and LARGE_OFFSET < abs(term.value or 0) < HUGE_OFFSET:
                whole = round(term.value) if isinstance(term.value, float) else term.value
                kept.append(self.number(whole))
                if whole != term.value:
                    pulled_out.append(self.number(math.exp(term.value - whole)))
                elif kept[-1] is not term:
                    pulled_out.append(self.one)
            elif term.value is not None:
                pulled_out.append(self._fold(exp, (term,)))
            elif not isinstance(rest, tuple) and rest.head is log:
                pulled_out.append(self.raised(rest.args[0], term.coefficient))
            else:
                kept.append(term)
        if not pulled_out:
            return self.node(exp, (argument,))
        return self.mul([*pulled_out, self._exponential(self.add(kept))] if kept else pulled_out)

    def _fold(self, head: Any, args: Sequence[Interned]) -> Interned:
        """The value of a function of numbers."""
        if head in (sympy.Min, sympy.Max) and len(args) > 2:  # SymPy has flattened nested ones.
            args = [args[0], self._fold(head, args[1:])]
        function = primitive_of(head, len(args)).evaluate
        with np.errstate(all="ignore"):
            value = complex(function(*(np.float64(arg.value) for arg in args)))
        return self.number(value.real) if value.imag == 0 else self.undefined

    def _through_sympy(self, head: Any, args: Sequence[Interned]) -> Interned:
        """What SymPy's own constructor makes of a rare shape, unless that is not real.

        It also counts as undefined if SymPy could take long, since no time limit could stop that.
        """
        if is_too_costly_for_sympy(head, args):
            return self.undefined
        try:
            expr = real_call(head, [arg.expr for arg in args])
        except (ValueError, TypeError, ArithmeticError):  # As for Max(I, x) and Mod(x, 0).
            return self.undefined
        finally:
            asks_signs = head in (sympy.Min, sympy.Max, sympy.Abs) or special_of(head, len(args))
            event = Event.SYMPY_SIGNS if asks_signs else Event.SYMPY_CALL
            self._meter.count(event, sum(arg.size for arg in args))
        if expr.has(sympy.I, sympy.zoo, sympy.nan, sympy.oo, -sympy.oo):
            return self.undefined
        if expr.has(sympy.re, sympy.im, sympy.arg):  # A plain symbol could be complex; ours is not.
            return self.undefined
        return self.intern(expr)
