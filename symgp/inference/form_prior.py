"""The prior over forms: what a formula costs to write down, in nats, apart from its constants.

A form pays for each symbol, and more for a function that is rare in real formulas or stands where
real formulas rarely have one (compare Bartlett, Desmond and Ferreira 2023). A standard shape of one
variable has a price of its own, which is lower. All prices were set by judgement.
"""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence
from enum import Enum, auto
from fractions import Fraction
from functools import lru_cache

import numpy as np
import sympy
from sympy import Add, Mul, Pow

from symgp.algebra.canonical import Builder
from symgp.algebra.interning import Interned, is_absolute_zero
from symgp.algebra.shape_table import Placement, StandardShape, s, u
from symgp.algebra.skeleton import Skeletons
from symgp.semantics.values import Values

# For one unit of a skeleton's complexity: about the choice of one symbol among six.
NATS_PER_SYMBOL = 1.8
# A symbol's price already covers the choice among this many columns.
_FREE_COLUMNS = 3
# The probability of a fraction p/q falls as this power of p*q, so that simple ones are cheap.
_HEIGHT_EXPONENT = 1.5
# A standard shape is priced with its usual offsets; a further one costs this much.
_NATS_PER_EXTRA_OFFSET = 1.5
# A shape saves most as a term of the whole formula, this share as a factor, and nothing deeper.
_SHARE_OF_FACTOR = 0.4
# About one curve in three has a baseline, which is far more than of the sums within formulas.
_BASELINE_DISCOUNT = 1.3
# Laws often use one part twice. The second time it costs so many symbols, whatever its size.
_SYMBOLS_FOR_A_REPEAT = 2.0
# These need no more digits in an argument for its being large, as a wave or an exponential does.
_SCALE_FREE = (Add, Mul, Pow, sympy.log, sympy.Abs, sympy.Min, sympy.Max)


class _Kind(Enum):
    """A kind of function, as far as nesting goes."""

    WAVE = auto()
    EXPONENTIAL = auto()
    LOGARITHM = auto()
    ROOT = auto()  # Any power that is not whole.
    OTHER = auto()


_KINDS = {
    **dict.fromkeys((sympy.sin, sympy.cos, sympy.tan), _Kind.WAVE),
    sympy.exp: _Kind.EXPONENTIAL,
    sympy.log: _Kind.LOGARITHM,
}
# The extra nats for a function, by the kind of each function above it. Decays of logarithms and of
# powers are common, and so are logarithms of sums of exponentials. Little else is nested.
_NESTING = {
    _Kind.WAVE: (8.0, 4.0, 4.0, 3.0, 4.0),
    _Kind.EXPONENTIAL: (3.0, 3.0, 1.5, 0.5, 3.0),
    _Kind.LOGARITHM: (3.0, 1.0, 3.0, 1.0, 3.0),
    _Kind.ROOT: (2.0, 1.0, 1.5, 1.5, 3.0),
    _Kind.OTHER: (2.0, 3.0, 3.0, 2.0, 5.0),
}
# The extra nats for a power whose base and exponent both vary, and for an exponential of what
# itself grows faster than a line.
_VARYING_POWER, _EXPLOSION = 3.0, 4.0
# The same for a power of a number plus a function, which can bend any curve into a near neighbour.
_REBENDING = 2.0
# And for an exponent such as 1/3 or 1/8, which is far rarer than a half.
_ODD_FRACTION = 1.0
# Exponents above this are rare, and their chance falls as this power of their size.
_USUAL_EXPONENT, _EXPONENT_TAIL = 4.0, 4.0


def _kind(node: Interned) -> _Kind | None:
    """The kind of function at a node, or None for arithmetic and whole powers."""
    if node.head is Pow:
        if node.args[1].value is None:
            return _Kind.EXPONENTIAL
        return None if isinstance(node.args[1].value, int) else _Kind.ROOT
    return None if node.head in (Add, Mul) else _KINDS.get(node.head, _Kind.OTHER)


class FormPrior:
    """The prior over forms in so many columns, which favours these standard `shapes`."""

    def __init__(
        self,
        columns: int,
        shapes: tuple[StandardShape, ...] = (),
        free_columns: int = _FREE_COLUMNS,
    ) -> None:
        self._skeletons = Skeletons()
        self._shapes = _prices_by_outline(shapes)
        # Among many columns, some will fit by chance: naming one must cost accordingly.
        self.nats_per_variable = math.log(max(columns / free_columns, 1))

    def complexity(self, node: Interned) -> float:
        """About one for each symbol and operation of the skeleton; 0 for a number."""
        return self._skeletons.of(node)[0] if node.value is None else 0.0

    def skeleton(self, node: Interned) -> int:
        """A number that is the same for formulas that differ in their constants alone."""
        return self._skeletons.of(node)[1]

    def length(self, node: Interned) -> float:
        """The nats for its symbols, its choice of columns and its exact numbers."""
        return NATS_PER_SYMBOL * self.complexity(node) + self._length_of_leaves(node)

    def _length_of_leaves(self, node: Interned) -> float:
        if node.head is sympy.exp and node.args[0].head is Add:
            terms = (term for term in node.args[0].args if term.value is None)
            return sum(map(self._length_of_leaves, terms))
        if node.args:
            return sum(map(self._length_of_leaves, node.args))
        if node.value is None:
            return self.nats_per_variable
        if isinstance(node.value, float) or is_absolute_zero(node.value):
            return 0.0
        height = abs(node.value.numerator) * node.value.denominator
        return _HEIGHT_EXPONENT * (math.log(max(height, 2)) - math.log(2))

    def length_as_law(self, node: Interned) -> float:
        """The nats for its form, by how much it looks like a real formula."""
        has_baseline = node.head is Add and node.args[0].value is not None
        nats = self.length(node) + self._adjustment(node, (), 1.0, set())
        return nats + _length_of_exponents(node, 1.0) - _BASELINE_DISCOUNT * has_baseline

    def _adjustment(
        self, node: Interned, above: tuple[_Kind, ...], share: float, seen: set[int]
    ) -> float:
        """What nesting adds to the symbols' price, and standard shapes and repeats save.

        A shape here gets this `share` of its saving. `seen` gathers the skeletons met so far.
        """
        if not node.args:
            return 0.0
        kind, complexity, is_repeat = (
            _kind(node),
            self.complexity(node),
            self.skeleton(node) in seen,
        )
        nats = 0.0 if kind is None else _nesting(above, kind)
        inside = above if kind is None else (*above, kind)
        factors = sum(arg.value is None for arg in node.args) if node.head is Mul else 1
        below = share * (node.head in (Add, Mul)) * (_SHARE_OF_FACTOR if factors > 1 else 1)
        nats += sum(self._adjustment(arg, inside, below, seen) for arg in node.args)
        nats += _EXPLOSION * _explodes(node) + _REBENDING * _rebends(node)
        if share and self._shapes and (price := self._price_as_shape(node)) is not None:
            nats -= share * max(nats + NATS_PER_SYMBOL * complexity - price, 0)
        seen.add(self.skeleton(node))
        if is_repeat and not _only_rescales(node):
            return min(nats, NATS_PER_SYMBOL * (_SYMBOLS_FOR_A_REPEAT - complexity))
        return nats

    def _price_as_shape(self, node: Interned) -> float | None:
        if len(node.expr.free_symbols) != 1:
            return None
        outline, offsets = _outline(node)
        # A baseline is extra, even where the shape lacks one of its own offsets.
        baseline = node.head is Add and node.args[0].value is not None
        prices = (
            nats + _NATS_PER_EXTRA_OFFSET * (baseline + max(offsets - baseline - usual, 0))
            for nats, usual in self._shapes.get(outline, ())
        )
        return min(prices, default=None)


def _only_rescales(node: Interned) -> bool:
    """Whether it is one part times or plus a number, and so has that part's skeleton."""
    return node.head in (Add, Mul) and sum(arg.value is None for arg in node.args) == 1


def _nesting(above: tuple[_Kind, ...], kind: _Kind) -> float:
    return sum(_NESTING[outer][kind.value - 1] for outer in above)


def _length_of_exponents(node: Interned, degree: float) -> float:
    """The nats for varying and for large exponents, in a part that is raised to this degree.

    Powers of powers count by their product, as they make as sharp an edge as one high power.
    """
    if node.head is not Pow:
        inside = degree if node.head in (Add, Mul) else 1.0
        return sum(_length_of_exponents(arg, inside) for arg in node.args)
    base, exponent = node.args
    if exponent.value is None:
        below = sum(_length_of_exponents(arg, 1.0) for arg in node.args)
        return below + _VARYING_POWER * (base.value is None)
    raised = degree * abs(float(exponent.value))
    excess = math.log(max(raised / max(degree, _USUAL_EXPONENT), 1))
    is_odd = isinstance(exponent.value, Fraction) and exponent.value.denominator > 2
    return _EXPONENT_TAIL * excess + _ODD_FRACTION * is_odd + _length_of_exponents(base, raised)


def _outline(node: Interned) -> tuple[Hashable, int]:
    """A form of one variable without its coefficients and offsets, and the count of its offsets."""
    if not node.args:
        return "u", 0
    parts = [_outline(arg) for arg in node.args if arg.value is None]
    outlines, offsets = sorted((part[0] for part in parts), key=repr), sum(p[1] for p in parts)
    if node.head is Add:
        offsets += node.args[0].value is not None
    if node.head is sympy.exp and node.args[0].head is Add:  # That offset is a coefficient.
        offsets -= node.args[0].args[0].value is not None
    if node.head in (Add, Mul) and len(parts) == 1:
        return outlines[0], offsets
    name = "sin" if node.head is sympy.cos else node.head.__name__
    if node.head is Pow and (degree := node.args[1].value) is not None:
        name = "free power" if isinstance(degree, float) else f"power {degree}"
    return ("explosion" if _explodes(node) else name, *outlines), offsets


def _explodes(node: Interned) -> bool:
    """Whether it grows faster than an exponential, as `exp(u**2)` does and real formulas do not."""
    if node.head is not sympy.exp or node.args[0].coefficient < 0:
        return False
    inner = node.args[0].unscaled or node.args[0]
    if isinstance(inner, tuple):
        return False
    return inner.head is sympy.exp or (inner.head is Pow and (inner.args[1].value or 0) > 1)


def _rebends(node: Interned) -> bool:
    """Whether it is `(c + f)**p` for a call or a power f; but 1/(1 + f) is common."""
    if node.head is not Pow or node.args[0].head is not Add or node.args[1].value == -1:
        return False
    offset, *terms = node.args[0].args
    inner = terms[0].unscaled or terms[0]
    if offset.value is None or len(terms) > 1 or isinstance(inner, tuple) or not inner.args:
        return False
    return not (inner.head is Pow and inner.args[1].value == 2)


@lru_cache(maxsize=32)
def _prices_by_outline(shapes: Sequence[StandardShape]) -> dict[Hashable, list[tuple[float, int]]]:
    """For each outline, the price of each shape that has it, and its usual count of offsets."""
    builder = Builder()
    prices: dict[Hashable, list[tuple[float, int]]] = {}
    for shape in shapes:
        shift = 0.0 if shape.placement is Placement.ORIGIN else 0.3
        argument = builder.add([builder.intern(u), builder.number(shift)])
        bound = {builder.intern(u): argument, builder.intern(s): builder.number(shape.variants[0])}
        outline, offsets = _outline(builder.substitute(builder.intern(shape.form), bound))
        prices.setdefault(outline, []).append((shape.nats, offsets))
    return prices


class TermPrior(FormPrior):
    """The prior over the terms of a weighted sum, whose coefficients the evidence pays for.

    A term's first symbol is free, and each column pays for the whole choice, of at least two. Terms
    are priced before any fit, so a float inside one is taken to need the digits that so many
    `observations` usually determine. `values` gives the sizes of arguments.
    """

    def __init__(self, columns: int, observations: float, values: Values) -> None:
        super().__init__(max(columns, 2), free_columns=1)
        self._nats_per_float, self._values = 0.5 * math.log1p(observations), values

    def length(self, node: Interned) -> float:
        """The nats for its form and for the digits of the floats inside it."""
        return super().length(node) - NATS_PER_SYMBOL + self._length_of_digits(node)

    def _length_of_digits(self, node: Interned) -> float:
        if not node.args:
            return self._nats_per_float if isinstance(node.value, float) else 0.0
        length = sum(map(self._length_of_digits, node.args))
        if node.head not in _SCALE_FREE:
            length += math.log1p(float(np.abs(self._values.of(node.args[0])).mean()) / 2)
        return length


def length_of_set(lengths: Sequence[float]) -> float:
    """The nats for distinct parts of these lengths, whose order says nothing."""
    return sum(lengths) - math.lgamma(len(lengths) + 1)
