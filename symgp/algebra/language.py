"""The formulas that a search may consider: its variables, primitives and limits."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from numbers import Integral
from typing import Any

import sympy

from symgp.algebra import interning
from symgp.algebra.canonical import Builder
from symgp.algebra.interning import Interned
from symgp.algebra.meter import UNMETERED, Meter
from symgp.algebra.primitives import Defined, Primitive, expand_definitions, resolve_primitives
from symgp.algebra.shape_table import SHAPES, UNASKED, StandardShape, s, shapes_of, u

# Formulas are walked recursively, so their limits have limits too.
_LARGEST = {"max_size": 10_000, "max_depth": 100}
_POWER_BITS = {"div": interning.RECIPROCAL, "sqrt": interning.ROOT, "pow": interning.GENERAL_POWER}
_ARITHMETIC_BITS = {
    "add": interning.SUM,
    "sub": interning.SUM,
    "div": interning.RECIPROCAL,
    "sqrt": interning.ROOT,
    "pow": interning.RECIPROCAL | interning.ROOT | interning.GENERAL_POWER,
}


@dataclass(frozen=True)
class Limits:
    """Limits are bounds on a formula's SymPy tree: its count of nodes, and its depth.

    `nesting` says how deeply one primitive may be nested inside another, so {"exp": {"exp": 0}}
    allows no exp inside exp.
    """

    max_size: int = 80
    max_depth: int = 17
    nesting: Mapping[str, Mapping[str, int]] = field(default_factory=dict, hash=False)

    def __post_init__(self) -> None:
        for name, largest in _LARGEST.items():
            value = getattr(self, name)
            if not isinstance(value, Integral) or not 1 <= int(value) <= largest:
                raise ValueError(f"{name} must be an integer from 1 to {largest}, not {value!r}")
        nesting = self.nesting
        if not isinstance(nesting, Mapping) or not all(
            isinstance(inner, Mapping) for inner in nesting.values()
        ):
            raise TypeError(f"nesting must be like {{'exp': {{'exp': 0}}}}, not {nesting!r}")
        for outer, inners in nesting.items():
            for inner, most in inners.items():
                _marker(outer)  # These refuse a name that no nesting limit can apply to.
                _marker(inner)
                if not isinstance(most, Integral) or int(most) < 0:
                    raise ValueError(f"{inner} in {outer} needs a depth from 0 up, not {most!r}")

    def admit(self, node: Interned, forbidden: int) -> bool:
        """Whether a formula is real, is small enough, and has none of these bits in its `uses`."""
        return (
            node.size <= self.max_size
            and node.depth <= self.max_depth
            and not node.uses & forbidden
            and node.expr is not sympy.nan
        )


def arithmetic_bits(primitives: Iterable[Primitive]) -> int:
    """The bits of `Interned.uses` for the sums and the kinds of power that primitives offer."""
    bits = 0
    for primitive in primitives:
        if primitive.head is None:
            bits |= _ARITHMETIC_BITS.get(primitive.name, 0)
    return bits


@lru_cache(maxsize=256)
def _marker(name: str) -> Any:
    """The class of a primitive's nodes, or the bit of its kind of power."""
    (primitive,) = resolve_primitives([name])
    if primitive.head is None and primitive.name not in _POWER_BITS:
        raise ValueError(f"nesting limits apply to functions, div, sqrt and pow, not to {name!r}")
    return primitive.head or _POWER_BITS[primitive.name]


def _nested(node: Interned, outer: Any, inner: Any) -> tuple[int, int]:
    """How deeply `inner` is nested in the formula, and how deeply within some `outer`."""
    below = [_nested(arg, outer, inner) for arg in node.args if arg.args]
    depth, within = (max(side) for side in zip((0, 0), *below, strict=True))
    bits = interning.power_bits(node.args[1].value) if node.head is sympy.Pow else 0

    def matches(marker: Any) -> bool:
        return bool(bits & marker) if isinstance(marker, int) else node.head is marker

    return depth + matches(inner), max(within, depth if matches(outer) else 0)


class Language:
    """A language is a set of variables, primitives and limits, with a builder of its formulas.

    Products and whole positive powers are always allowed, since collecting like terms and
    scaling by a constant bring them about. `rule` is any further condition on a whole formula.
    With `has_shapes`, `shapes` holds the standard shapes that it can write. With `has_unasked`,
    that includes a few, such as kinks, whose functions are allowed but are not in `functions`.
    `with_known_numbers` offers a formula with known numbers in place of floats near them, or None.
    """

    def __init__(
        self,
        symbols: Sequence[sympy.Symbol],
        primitives: Sequence[Primitive],
        limits: Limits,
        rule: Callable[[Interned], bool] | None = None,
        meter: Meter = UNMETERED,
        *,
        has_shapes: bool = True,
        has_unasked: bool = False,
        with_known_numbers: Callable[[Interned, Builder], Interned | None] | None = None,
    ) -> None:
        self.with_known_numbers = with_known_numbers
        self.has_shapes, self.has_unasked = has_shapes, has_unasked
        self.symbols = tuple(symbols)
        self.primitives = tuple(primitives)
        self.limits = limits
        self.rule = rule
        self._nesting = [
            (outer, inner, most)
            for outer, inners in limits.nesting.items()
            for inner, most in inners.items()
        ]
        self._is_plain = rule is None and not self._nesting
        self.positions = {symbol: index for index, symbol in enumerate(self.symbols)}
        self.functions = {p.head: p for p in primitives if p.head is not None}
        unasked = [head for head in UNASKED if has_unasked and head not in self.functions]
        # SymPy can take minutes over the sign of a long argument, as it does to build a kink.
        self.builder = Builder(meter=meter, restricted=frozenset(unasked))
        self.variable_bits = sum(map(self.builder.bit, self.symbols))
        self.function_bits = sum(map(self.builder.bit, self.functions))
        allowed = self.variable_bits | interning.PRODUCT | interning.DELICATE
        allowed |= arithmetic_bits(self.primitives) | self.function_bits
        allowed |= sum(map(self.builder.bit, unasked))
        self._forbidden = ~allowed

    @cached_property
    def shapes(self) -> tuple[StandardShape, ...]:
        return _spelled_shapes(self.primitives, self.has_unasked) if self.has_shapes else ()

    def in_symbols(self, symbols: Sequence[sympy.Symbol], meter: Meter) -> Language:
        """The language of a problem in other variables, to which the `rule` does not apply."""
        return Language(
            symbols,
            self.primitives,
            self.limits,
            meter=meter,
            has_shapes=self.has_shapes,
            has_unasked=self.has_unasked,
        )

    @property
    def variables(self) -> list[Interned]:
        return [self.builder.intern(symbol) for symbol in self.symbols]

    def offers(self, bits: int) -> bool:
        """Whether formulas may use all that these bits of `Interned.uses` stand for."""
        return not bits & self._forbidden

    def can_spell(self, form: sympy.Lambda) -> bool:
        """Whether formulas may use all the operations in a definition."""
        arguments = sum(map(self.builder.bit, form.variables))
        return self.offers(self.builder.intern(form.expr).uses & ~arguments)

    def spelled(self, node: Interned) -> Interned:
        """The formula with calls such as `besselj(0, x)` as those primitives that define them."""
        args = [self.spelled(arg) for arg in node.args]
        for head, primitive in self.functions.items():
            body = self.builder.intern(primitive.form.expr)
            if body.head is not node.head or len(body.args) != len(args):
                continue
            given = {part.expr: arg for part, arg in zip(body.args, args, strict=True)}
            variables = primitive.form.variables
            if all(v in given for v in variables) and len(given) == len(args):
                rest = (part for part in body.args if part.expr not in variables)
                if all(part.value is not None and given[part.expr] is part for part in rest):
                    return self.builder.build(head, [given[v] for v in variables])
        return self.builder.build(node.head, args) if args else node

    def allows(self, node: Interned) -> bool:
        """Whether a formula meets every constraint."""
        if not self.limits.admit(node, self._forbidden):
            return False
        return self._is_plain or self._keeps_conditions(node)

    def _keeps_conditions(self, node: Interned) -> bool:
        return self._misnested(node) is None and (self.rule is None or self.rule(node))

    def _misnested(self, node: Interned) -> tuple[str, str, int] | None:
        """The first nesting limit that a formula breaks, as it is or with definitions expanded."""
        forms = [node]
        if self._nesting and any(issubclass(head, Defined) for head in self.functions):
            forms.append(self.builder.intern(expand_definitions(node.expr)))
        for outer, inner, most in self._nesting:
            if any(_nested(form, _marker(outer), _marker(inner))[1] > most for form in forms):
                return outer, inner, most
        return None

    def fault(self, node: Interned, written: sympy.Expr = sympy.nan) -> str | None:
        """Why the primitives and limits do not allow a formula, as the end of a sentence.

        `written` is the expression that it was made from.
        """
        if node is self.builder.undefined:
            return self.builder.refusal(written) or "has no real value"
        if node.size > self.limits.max_size:
            return f"has {node.size} nodes, and the limit is {self.limits.max_size}"
        if node.depth > self.limits.max_depth:
            return f"has depth {node.depth}, and the limit is {self.limits.max_depth}"
        if node.uses & self._forbidden:
            return f"needs more than the primitives {', '.join(p.name for p in self.primitives)}"
        if broken := self._misnested(node):
            outer, inner, most = broken
            return f"nests {inner} in {outer} more than {most} deep"
        return None


@lru_cache(maxsize=32)
def _spelled_shapes(
    primitives: tuple[Primitive, ...], has_unasked: bool
) -> tuple[StandardShape, ...]:
    language = Language([u], primitives, Limits(), has_unasked=has_unasked)
    spelled = (
        shape
        for shape in SHAPES
        if language.can_spell(sympy.Lambda(u, shape.form.subs(s, shape.variants[0])))
    )
    return (*spelled, *(shape for each in language.functions.values() for shape in shapes_of(each)))
