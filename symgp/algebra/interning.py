"""Hash-consing: one shared SymPy object for each distinct expression, with facts about it."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import sympy
from sympy import Add, Mul, Pow, S
from sympy.core.function import Application

from symgp.algebra.primitives import Primitive, outermost_call
from symgp.algebra.special.table import special_call
from symgp.algebra.sympy_internals import (
    DOUBLE_BITS,
    Assembler,
    Shortcuts,
    SortKey,
    assembler_of,
    key_of,
    make_double,
    precision_of,
    verified_shortcuts,
)

Number = int | Fraction | float
# What makes a temperature in Celsius or in Fahrenheit absolute. As fractions these are known
# beforehand, so no score charges for them.
ABSOLUTE_ZEROS = (Fraction("273.15"), Fraction("459.67"))

# Bits of `Interned.uses`. Functions and variables get theirs on first use. DELICATE marks a part
# whose sign or value SymPy knows, so that its constructors may rewrite what is built on it.
SUM, PRODUCT, RECIPROCAL, ROOT, GENERAL_POWER, DELICATE = (1 << bit for bit in range(6))
_DELICATE_HEADS = (sympy.Abs, sympy.sign, sympy.Min, sympy.Max)

# SymPy answers questions about these by splitting them into real and imaginary parts. That takes
# exponential time for nested hyperbolic functions, and multiplies out high powers.
HYPERBOLIC = (sympy.sinh, sympy.cosh, sympy.tanh)
HIGH_POWER = 16
# SymPy takes up to about a tenth of a second over parts with this many terms.
_MOST_TERMS = 150

# Longer fractions become floats, so that repeated arithmetic cannot grow them without bound.
_MAX_EXACT = 1 << 62


@dataclass(slots=True, eq=False, repr=False)
class Interned:
    """A SymPy expression and what would otherwise be recomputed from it at every use.

    `size` counts SymPy nodes and `inner` those that are not leaves. `uses` has a bit for each
    variable and kind of operation in it. `order` sorts as `Basic.compare` does. `value` is set
    for a number. `unscaled` is a product without its coefficient, as one factor or a tuple of
    them, and terms of a sum are alike if they share it. For anything but a product it is None,
    which stands for the expression itself without making a reference cycle.
    """

    expr: sympy.Expr
    head: Any
    args: tuple[Interned, ...]
    size: int
    inner: int
    depth: int
    uses: int
    order: SortKey
    value: Any
    unscaled: Interned | tuple[Interned, ...] | None

    def __repr__(self) -> str:
        return f"Interned({self.expr})"

    @property
    def coefficient(self) -> Number:
        """The numeric factor of a term that is not itself a number."""
        leading = self.args[0].value if self.head is Mul else None
        return 1 if leading is None else leading


class InternTable:
    """A table that holds one `Interned` for each distinct expression that it has met."""

    def __init__(self, shortcuts: Shortcuts | None = None) -> None:
        self._shortcuts = shortcuts or verified_shortcuts()
        self._is_direct = self._shortcuts.construction
        self._bits: dict[Any, int] = {Add: SUM, Mul: PRODUCT}
        self._bit_count = DELICATE.bit_length()
        self._heads: dict[Any, tuple[Assembler, int]] = {}
        self._by_id: dict[int, Interned] = {}
        self._by_structure: dict[Any, Interned] = {}
        self._floats: dict[float, Interned] = {}
        self._exact: dict[int | Fraction, Interned] = {}
        self.undefined = self._leaf(S.NaN, math.nan)
        self.zero, self.one, self.minus_one = map(self.number, (0, 1, -1))

    def __len__(self) -> int:
        return len(self._by_id)

    def keep_only(self, expressions: Iterable[sympy.Expr]) -> None:
        """Free all else. Records other than those of these expressions must not be used again."""
        pending = [self.undefined, self.zero, self.one, self.minus_one]
        pending.extend(map(self.intern, expressions))
        live = set()
        while pending:
            node = pending.pop()
            if node not in live:
                live.add(node)
                pending.extend(node.args)
        self._by_id = {id(node.expr): node for node in live}
        self._by_structure = {key: n for key, n in self._by_structure.items() if n in live}
        self._floats = {key: n for key, n in self._floats.items() if n in live}
        self._exact = {key: n for key, n in self._exact.items() if n in live}

    def bit(self, symbol_or_head: Any) -> int:
        """The bit that marks a variable or a function in `Interned.uses`."""
        if symbol_or_head not in self._bits:
            self._bits[symbol_or_head] = 1 << self._bit_count
            self._bit_count += 1
        return self._bits[symbol_or_head]

    def intern(self, expr: sympy.Expr) -> Interned:
        """The record of an expression, which keeps its structure exactly."""
        return self._by_id.get(id(expr)) or self._take_in(expr)

    def number(self, value: Number) -> Interned:
        """A SymPy number. The floats 0, 1 and -1 become exact, and huge fractions floats."""
        if isinstance(value, float):
            found = self._floats.get(value)
            if found is not None:
                return found
            if value == 0.0 or value == 1.0 or value == -1.0:
                return self._exact[int(value)]
            if not math.isfinite(value):
                return self.undefined
            expr, order = make_double(value, self._shortcuts)
            found = Interned(expr, sympy.Float, (), 1, 0, 0, 0, order, float(value), None)
            self._floats[value] = self._by_id[id(expr)] = found
            return found
        found = self._exact.get(value)
        if found is None:
            top, bottom = value.numerator, value.denominator
            if abs(top) > _MAX_EXACT or bottom > _MAX_EXACT:
                return self.number(float(sympy.Rational(top, bottom)))
            value = top if bottom == 1 else value
            found = self._exact[value] = self._leaf(sympy.Rational(top, bottom), value)
        return found

    def node(self, head: Any, args: tuple[Interned, ...]) -> Interned:
        """`head(*args)`, which the caller holds to be in SymPy's normal form already.

        Where the installed SymPy is not known to agree, its constructor has the last word.
        """
        found = self._by_structure.get((head, args))
        if found is not None:
            return found
        if self._is_direct or _is_slow_to_evaluate(head, args):
            return self._branch(head, args)
        return self.intern(head(*(arg.expr for arg in args)))

    def verbatim(self, head: Any, args: tuple[Interned, ...]) -> Interned:
        """`head(*args)` as it stands, whatever SymPy's constructor would make of it."""
        return self._by_structure.get((head, args)) or self._branch(head, args)

    def _branch(
        self, head: Any, args: tuple[Interned, ...], shown: sympy.Expr | None = None
    ) -> Interned:
        """Make the record of a new node. Its expression is `shown`, if that is given."""
        assemble, uses = self._heads.get(head) or self._describe(head)
        size = inner = 1
        depth = 0
        children, keys = [], []
        for arg in args:
            size += arg.size
            inner += arg.inner
            uses |= arg.uses
            if arg.depth > depth:
                depth = arg.depth
            children.append(arg.expr)
            keys.append(arg.order)
        expr, order = assemble(children, keys)
        unscaled: Any = None
        if head is Mul:
            rest = args if args[0].value is None else args[1:]
            unscaled = rest if len(rest) > 1 else rest[0]
        elif head is Pow:
            uses |= power_bits(args[1].value)
            if children[0].is_Rational:
                uses |= DELICATE
        elif shown is not None:
            expr = shown
        node = Interned(expr, head, args, size, inner, depth + 1, uses, order, None, unscaled)
        self._by_structure[head, args] = self._by_id[id(expr)] = node
        return node

    def _describe(self, head: Any) -> tuple[Assembler, int]:
        """How to make the nodes of a head, and the bits that they add to `Interned.uses`."""
        uses = 0 if head is Pow else self.bit(head)
        if issubclass(head, _DELICATE_HEADS):
            uses |= DELICATE
        self._heads[head] = assembler_of(head, self._shortcuts), uses
        return self._heads[head]

    def _leaf(self, expr: sympy.Expr, value: Number | None, uses: int = 0) -> Interned:
        order = key_of(expr, self._shortcuts)
        leaf = Interned(expr, type(expr), (), 1, 0, 0, uses, order, value, None)
        self._by_id[id(expr)] = leaf
        return leaf

    def _take_in(self, expr: sympy.Expr) -> Interned:
        """Find or make the record of an expression that was built elsewhere."""
        if expr.args:
            if is_operation(expr):
                return self.verbatim(type(expr), tuple(map(self.intern, expr.args)))
            return self._take_in_whole(expr)
        if expr.is_Rational and max(abs(expr.p), expr.q) <= _MAX_EXACT:
            return self.number(Fraction(int(expr.p), int(expr.q)))
        value = float(expr) if expr.is_Number else None
        is_double = expr.is_Float and precision_of(expr) == DOUBLE_BITS
        if value is not None and is_double and abs(value) not in (0, 1):
            return self.number(value)
        if expr not in self._by_structure:
            is_plain = expr.is_Symbol and len(expr.assumptions0) == 1
            uses = (self.bit(expr) if expr.is_Symbol else 0) | (0 if is_plain else DELICATE)
            self._by_structure[expr] = self._leaf(expr, value, uses)
        return self._by_structure[expr]

    def _take_in_whole(self, expr: sympy.Expr) -> Interned:
        """Treat what has parts that are not numbers, such as `Piecewise`, as one primitive."""
        if special_call(expr):
            primitive, parts = outermost_call(expr)
        else:
            parts = tuple(sympy.ordered(expr.free_symbols))
            primitive = Primitive(type(expr).__name__, sympy.Lambda(parts, expr))
        head, args = primitive.head, tuple(map(self.intern, parts))
        return self._by_structure.get((head, args)) or self._branch(head, args, shown=expr)


def is_operation(expr: sympy.Basic) -> bool:
    """Whether the expression is a sum, product, power or function of numbers."""
    is_known = isinstance(expr, (Add, Mul, Pow, Application))
    return is_known and all(isinstance(arg, sympy.Expr) for arg in expr.args)


def _is_slow_to_evaluate(
    head: Any, args: tuple[Interned, ...], in_hyperbolic: bool = False
) -> bool:
    if head in HYPERBOLIC:
        if in_hyperbolic:
            return True
        in_hyperbolic = True
    elif head is Pow and abs(args[1].value or 0) > HIGH_POWER:
        return True
    return any(_is_slow_to_evaluate(arg.head, arg.args, in_hyperbolic) for arg in args)


def is_too_costly_for_sympy(head: Any, args: Sequence[Interned]) -> bool:
    """Whether SymPy's constructor could take more than a moment over `head(*args)`.

    To find a sign, it splits the argument of each hyperbolic function into real and imaginary
    parts, and multiplies those out. For `tanh(x + 1/(y + x**3)**4)` that takes seconds. It also
    multiplies out both sides of a remainder, to look for a common factor.
    """
    if head in HYPERBOLIC or head is sympy.Mod:
        return sum(map(_terms_once_split, args)) > _MOST_TERMS
    return any(is_too_costly_for_sympy(arg.head, arg.args) for arg in args)


def _terms_once_split(node: Interned) -> int:
    """About how many terms the real and imaginary parts have, up to just past `_MOST_TERMS`."""
    if not node.args:
        return 2 if node.value is None else 1
    counts = list(map(_terms_once_split, node.args))
    degree = node.args[1].value if node.head is Pow else None
    if node.head is Add:
        terms = sum(counts)
    elif node.head is Mul:
        terms = math.prod(counts)
    elif isinstance(degree, int):
        # A reciprocal brings in the square of the modulus.
        degree = min(degree if degree > 0 else -2 * degree, _MOST_TERMS)
        terms = math.comb(degree + counts[0] - 1, degree)
    else:
        terms = (6 if node.head in HYPERBOLIC else 3) * sum(counts)
    return min(terms, _MOST_TERMS + 1)


def power_bits(exponent: Number | None) -> int:
    """The bits of `Interned.uses` for a power. Halves, quarters and so on are square roots."""
    if exponent is None or isinstance(exponent, float):
        return GENERAL_POWER
    denominator = exponent.denominator
    if denominator & (denominator - 1):
        return GENERAL_POWER
    bits = RECIPROCAL if exponent.numerator < 0 else 0
    return bits | (ROOT if denominator > 1 else 0)


def is_absolute_zero(value: Number | None) -> bool:
    return isinstance(value, Fraction) and abs(value) in ABSOLUTE_ZEROS
