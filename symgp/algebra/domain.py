"""Where a formula is defined on the reals, and where it may be unbounded."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence

import sympy
from sympy import Add, Mul, S
from sympy.logic.boolalg import Boolean

from symgp.algebra.intervals import Box, Encloser, holds_throughout
from symgp.algebra.primitives import BUILT_IN, Primitive, outermost_call, primitive_of
from symgp.algebra.special.table import special_call

# A set of the signs -1, 0 and 1.
Signs = frozenset[int]

_ANY = frozenset({-1, 0, 1})
_SIGNS_OF = {
    ">": frozenset({1}),
    ">=": frozenset({0, 1}),
    "<": frozenset({-1}),
    "<=": frozenset({-1, 0}),
    "!=": frozenset({-1, 1}),
    "==": frozenset({0}),
}
_POSITIVE, _NOT_NEGATIVE, _NONZERO = _SIGNS_OF[">"], _SIGNS_OF[">="], _SIGNS_OF["!="]
_RELATION_OF = {signs: relation for relation, signs in _SIGNS_OF.items()}


def _operations(expr: sympy.Expr) -> Iterator[tuple[Primitive, Sequence[sympy.Expr]]]:
    """Every power and call with its arguments, innermost first, and definitions written out."""
    if isinstance(expr, sympy.Piecewise):  # A branch need not be defined where it is not taken.
        return
    for arg in expr.args:
        yield from _operations(arg)
    if expr.is_Pow or isinstance(expr, sympy.Function):
        primitive, args = outermost_call(expr)
        if expr.is_Pow or special_call(expr) or primitive.definition is None:
            yield primitive, args
        else:
            yield from _operations(primitive.definition(*args))


def _vanishing_factors(expr: sympy.Expr) -> Iterator[sympy.Expr]:
    """Expressions of which one must be zero for this one to be."""
    if expr.is_Mul:
        for factor in expr.args:
            yield from _vanishing_factors(factor)
    elif isinstance(expr, sympy.Abs) or (expr.is_Pow and expr.exp.is_Number and expr.exp > 0):
        yield from _vanishing_factors(expr.args[0])
    elif not (isinstance(expr, sympy.exp) or (expr.is_Pow and expr.exp.is_Number)):
        yield expr


def singular_parts(expr: sympy.Expr, box: Box, intervals: str = "mpmath") -> list[sympy.Expr]:
    """The expressions whose zeros would be poles, and that intervals cannot keep from zero.

    They are the factors of denominators and of logarithms' arguments, the cosine under a
    tangent, and so on. An empty list proves that there is no pole in the box.

    >>> x = sympy.Symbol("x")
    >>> singular_parts(sympy.log(x) / (x - 2) + 1 / (x**2 - x + 1), {x: (1, 3)})
    [x - 2]
    """
    encloser = Encloser(box, intervals)
    parts: list[sympy.Expr] = []
    for primitive, args in _operations(expr):
        if primitive is BUILT_IN["pow"] and encloser.of(args[1]).low < 0:
            parts += _vanishing_factors(args[0])
        elif primitive.pole is not None:
            parts += _vanishing_factors(primitive.pole(*args))
    return [
        part
        for part in dict.fromkeys(parts)
        if 0 in encloser.of(part)
        and not holds_throughout(lambda values: 0 not in values, part, box, intervals)
    ]


def domain_of(
    expr: sympy.Expr,
    positive: Iterable[sympy.Symbol | str] = (),
    integer: Iterable[sympy.Symbol | str] = (),
) -> Boolean:
    """Conditions under which the formula has a real value, in plain symbols.

    The declarations about its variables are part of the result, and conditions that they imply
    are not. A power whose exponent varies over the reals is stated for a positive base.

    >>> x, y = sympy.symbols("x y")
    >>> domain_of(sympy.log(x - 1) / (x * (y**2 + 1)))
    x > 1
    >>> domain_of(sympy.sqrt(x) / (x + y), positive=[y])
    (x >= 0) & (y > 0)
    """
    plain = {symbol: sympy.Symbol(symbol.name) for symbol in expr.free_symbols}
    if any(symbol != twin for symbol, twin in plain.items()):
        expr = expr.xreplace(plain)

    def declared(names: Iterable[sympy.Symbol | str]) -> list[sympy.Symbol]:
        symbols = (sympy.Symbol(getattr(name, "name", name)) for name in names)
        return [symbol for symbol in symbols if symbol in plain.values()]

    conditions = _Conditions(declared(positive), declared(integer))
    for primitive, args in _operations(expr):
        if primitive is BUILT_IN["pow"]:
            conditions.require_power(*args)
        elif primitive.domain is not None:
            conditions.require_all(primitive.domain, args)
    return conditions.statement()


class _Conditions:
    """A record of the signs that subexpressions must have, each reduced by the others."""

    def __init__(self, positive: list[sympy.Symbol], integer: list[sympy.Symbol]) -> None:
        self._integer = integer
        self._declared = dict.fromkeys(positive, _POSITIVE)
        self._required: dict[sympy.Expr, Signs] = dict(self._declared)
        self._others = [sympy.Contains(n, S.Integers, evaluate=False) for n in integer]

    def require_power(self, base: sympy.Expr, exponent: sympy.Expr) -> None:
        may_divide = -1 in self._signs(exponent)
        if not self._is_whole(exponent):
            self._require(base, _POSITIVE if may_divide else _NOT_NEGATIVE)
        elif may_divide:
            self._require(base, _NONZERO)

    def require_all(self, domain: sympy.Lambda, args: Sequence[sympy.Expr]) -> None:
        """Require a primitive's domain of these arguments."""
        bound = dict(zip(domain.variables, args, strict=True))

        def as_signs(relation: Boolean) -> tuple[sympy.Expr, Signs]:
            return (relation.lhs - relation.rhs).xreplace(bound), _SIGNS_OF[relation.rel_op]

        for condition in sympy.And.make_args(domain.expr):
            if condition.is_Relational:
                self._require(*as_signs(condition))
            elif not any(self._signs(e) <= signs for e, signs in map(as_signs, condition.args)):
                self._others.append(condition.xreplace(bound))

    def _is_whole(self, expr: sympy.Expr) -> bool:
        if expr.is_Number:
            return float(expr).is_integer()
        if expr.is_Add or expr.is_Mul or (expr.is_Pow and expr.exp.is_Integer and expr.exp > 0):
            return all(map(self._is_whole, expr.args))
        return expr in self._integer

    def _require(self, expr: sympy.Expr, allowed: Signs) -> None:
        """Require one of these signs, of the simplest part that decides the expression's sign."""
        if self._signs(expr) <= allowed:
            return
        if expr.is_Mul:
            factors = [(factor, self._signs(factor)) for factor in expr.args]
            if allowed == _NONZERO:
                for factor in expr.args:
                    self._require(factor, allowed)
                return
            unsigned = [factor for factor, signs in factors if signs not in ({1}, {-1})]
            if len(unsigned) < len(factors):
                sign = math.prod(min(signs) for _, signs in factors if signs in ({1}, {-1}))
                self._require(Mul(*unsigned), _times(allowed, {sign}))
                return
        elif isinstance(expr, sympy.Abs) or (expr.is_Pow and expr.exp.is_Number):
            is_odd = expr.is_Pow and float(expr.exp) % 2 == 1
            kept = frozenset(s for s in _ANY if (s if is_odd else abs(s)) in allowed)
            self._require(expr.args[0], kept)
            return
        elif isinstance(expr, sympy.Function) and len(expr.args) == 1:
            primitive = primitive_of(expr.func, 1)
            if primitive.direction and primitive.inverse and (root := primitive.inverse(0)).is_real:
                self._require(expr.args[0] - root, _times(allowed, {primitive.direction}))
                return
        elif expr.is_Add:
            constant, rest = expr.as_coeff_Add()
            scale, unscaled = rest.as_coeff_Mul()
            if scale != 1:
                sign = 1 if scale > 0 else -1
                self._require(unscaled + constant / scale, _times(allowed, {sign}))
                return
            if rest.could_extract_minus_sign():
                expr, allowed = -expr, _times(allowed, {-1})
        self._required[expr] = self._required.get(expr, _ANY) & allowed

    def _signs(self, expr: sympy.Expr) -> Signs:
        """The signs that the expression can have where the conditions so far hold."""
        if expr.is_Number:
            return frozenset({(float(expr) > 0) - (float(expr) < 0)})
        signs = self._required.get(expr, _ANY)
        if expr.is_Mul:
            product = _POSITIVE
            for factor in expr.args:
                product = _times(product, self._signs(factor))
            return signs & product
        if isinstance(expr, sympy.exp):
            return _POSITIVE
        if expr.is_Pow:
            base = self._signs(expr.base)
            if base == _POSITIVE:
                return base
            if expr.exp.is_Number:
                base = base - {0} if expr.exp < 0 else base
                return signs & (base if float(expr.exp) % 2 == 1 else frozenset(map(abs, base)))
        if expr.is_Add:
            terms = [self._signs(term) for term in expr.args]
            for sign in (1, -1):
                if all(term <= {0, sign} for term in terms):
                    signs &= {sign} if {sign} in terms else {0, sign}
        if len(signs) > 1:
            values = Encloser(self._box()).of(expr)
            possible = {-1: values.low < 0, 0: 0 in values, 1: values.high > 0}
            signs = frozenset(s for s in signs if possible[s] or not values.pieces)
        return signs

    def _box(self) -> Box:
        """The bounds that the conditions put on single variables."""
        box: dict[sympy.Symbol, tuple[float, float]] = {}
        for expr, signs in self._required.items():
            constant, symbol = expr.as_coeff_Add()
            if symbol.is_Symbol:
                low, high = box.get(symbol, (-math.inf, math.inf))
                edge = -float(constant)
                if symbol in self._integer and 0 not in signs:
                    edge = math.floor(edge) + 1 if 1 in signs else math.ceil(edge) - 1
                low = low if -1 in signs else max(low, edge)
                high = high if 1 in signs else min(high, edge)
                box[symbol] = (min(low, high), high)
        return box

    def statement(self) -> Boolean:
        """All the conditions, as one SymPy condition."""
        # A later condition can imply an earlier one, or reduce it.
        for expr in list(self._required):
            if expr not in self._declared:
                self._require(expr, self._required.pop(expr))
        if not all(self._required.values()):
            return S.false
        relations = (_relation(expr, signs) for expr, signs in self._required.items())
        return sympy.And(*relations, *self._others)


def _times(first: Iterable[int], second: Iterable[int]) -> Signs:
    """The signs that a product can have."""
    return frozenset(a * b for a in first for b in second)


def _relation(expr: sympy.Expr, signs: Signs) -> Boolean:
    """`expr` compared with zero, with its constant and its negative terms on the right."""
    terms = Add.make_args(expr)
    left = [term for term in terms if not term.is_number and term.as_coeff_Mul()[0] > 0] or terms
    right = Add(*(-term for term in terms if term not in left))
    return sympy.Rel(Add(*left), right, _RELATION_OF[signs], evaluate=expr.is_number)
