"""Shapes as donors: functions of one argument, each on a coarse grid of inner constants.

Descent cannot find a frequency, a pole or a sharp peak from afar, so these are scanned. A shape is
applied to a core, which is any expression: the core's range on the rows is mapped linearly onto a
stretch of the shape's argument u. Each stretch gives one donor, and a fit then tunes the map.

The shapes are the language's own functions of one argument, and the donors among its standard
shapes. `shape_scan.py` tries all the standard shapes, on finer grids and on a few cores.
"""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np
import sympy

from symgp.algebra.interning import Interned, InternTable
from symgp.algebra.language import Language
from symgp.algebra.primitives import Primitive
from symgp.algebra.shape_table import Placement, StandardShape, s, u
from symgp.algebra.skeleton import Skeletons
from symgp.bank.expression_table import ExpressionTable

# A stretch holds the values of u at the core's least and at its greatest value.
Stretches = tuple[tuple[float, float], ...]


def _both_ways(*stretches: tuple[float, float]) -> Stretches:
    return tuple(way for start, stop in stretches for way in ((start, stop), (stop, start)))


# For a pole or the edge of a domain at 0: very near it, near it and well away.
BESIDE_ZERO = _both_ways(*((gap, gap + 1) for gap in (0.03, 0.15, 0.7)))
# For a peak or a step at 0: in the middle, at one end and off centre.
ACROSS_ZERO = ((-2, 2), *_both_ways((0, 3), (-1.2, 3.8)))
# For a vertex at 0. A parabola has no width of its own, so only the vertex's place matters.
AROUND_VERTEX = ((-0.2, 0.8), (-0.5, 0.5), (-0.8, 0.2))
# For a domain that ends at -1 and 1.
WITHIN_ONE = ((-0.97, 0.97), *_both_ways((0.0, 0.97)))
# For the exponential: gentle, moderate and steep.
DECAYS = _both_ways((-1.5, 0), (-4, 0), (-9, 0))
# For a periodic function, in periods: ten lengths, each at three phases.
WAVES = tuple(
    (phase, phase + length)
    for length in (0.4, 0.75, 1.1, 1.5, 1.95, 2.4, 2.9, 3.4, 4.0, 4.6)
    for phase in (0, 1 / 6, 2 / 6)
)

_STRETCHES = {
    Placement.BESIDE: BESIDE_ZERO,
    Placement.VERTEX: AROUND_VERTEX,
    Placement.ACROSS: ACROSS_ZERO,
}

# A stretch is used only if the function is defined at this many even steps along it.
_POINTS_CHECKED = 9


def stretches_of(function: Primitive) -> Stretches:
    """The stretches for one of the language's functions, by its period and its domain."""
    if function.period is not None:
        period = float(function.period)
        return tuple((start * period, stop * period) for start, stop in WAVES)
    if not _is_defined(function, [3.0]) and not _is_defined(function, [-3.0]):
        return WITHIN_ONE
    if not _is_defined(function, [-2.0, 0.0]):
        return BESIDE_ZERO
    return DECAYS if function.head is sympy.exp else ACROSS_ZERO


@np.errstate(all="ignore")
def _is_defined(function: Primitive, points: list[float]) -> bool:
    values = function.evaluate(np.array(points))
    return bool(np.all(np.isfinite(values) & (np.imag(values) == 0)))


@dataclass(frozen=True, eq=False)
class _ShapeFamily:
    """A family is `function(start + length*z)` for z in [0, 1], with a member for each stretch."""

    function: Primitive
    starts: np.ndarray
    lengths: np.ndarray
    is_composite: bool

    def lengths_at(self, frequency: float) -> np.ndarray:
        return self.lengths * np.float32(frequency) if self.function.period else self.lengths


def _family(function: Primitive, stretches: Stretches, is_composite: bool) -> _ShapeFamily:
    usable = [
        (start, stop)
        for start, stop in stretches
        if _is_defined(function, np.linspace(start, stop, _POINTS_CHECKED).tolist())
    ]
    starts, stops = np.array(usable, np.float32).reshape(-1, 2).T
    return _ShapeFamily(function, starts, stops - starts, is_composite)


@lru_cache(maxsize=256)
def _function_family(function: Primitive) -> _ShapeFamily:
    return _family(function, stretches_of(function), is_composite=False)


@cache
def _shape_family(shape: StandardShape) -> _ShapeFamily:
    form = shape.form.subs(s, shape.variants[0])
    cost = Skeletons().complexity(InternTable().intern(form))
    function = Primitive(shape.name, sympy.Lambda(u, form), cost)
    return _family(function, _STRETCHES[shape.placement], is_composite=True)


class DonorShapes:
    """These are the shapes that one language can write, with a member for each stretch."""

    def __init__(self, language: Language) -> None:
        self._builder = language.builder
        functions = [function for function in language.functions.values() if function.arity == 1]
        if sympy.sin in language.functions:  # With a free phase, the cosine adds nothing.
            functions = [function for function in functions if function.head is not sympy.cos]
        self._families = [
            *map(_function_family, functions),
            *(_shape_family(shape) for shape in language.shapes if shape.is_donor),
        ]
        self._members = [
            (family, place) for family in self._families for place in range(len(family.starts))
        ]
        self._costs = np.array([family.function.cost for family, _ in self._members])

    @np.errstate(all="ignore")
    def applied_to(self, cores: ExpressionTable, frequency: float = 1.0) -> ExpressionTable:
        """Every shape of every core, whose values must be on the unit interval.

        Waves have their frequencies multiplied by `frequency`, which can fill in their grid.
        """
        count, rows = cores.values.shape
        values = np.empty((len(self._members), count * rows), np.float32)
        flat, filled = cores.values.reshape(1, -1), 0
        for family in self._families:
            arguments = family.lengths_at(frequency)[:, None] * flat
            arguments += family.starts[:, None]
            values[filled : filled + len(arguments)] = family.function.evaluate(arguments)
            filled += len(arguments)

        def expression(index: int) -> Interned:
            member, core = divmod(index, count)
            return self._expression(member, frequency, cores, core)

        def family_and_core(index: int) -> Hashable:
            member, core = divmod(index, count)
            return self._members[member][0], core

        costs = (self._costs[:, None] + cores.costs).ravel()
        return ExpressionTable(values.reshape(-1, rows), costs, expression, family=family_and_core)

    def _expression(
        self, member: int, frequency: float, cores: ExpressionTable, core: int
    ) -> Interned:
        builder, (family, place) = self._builder, self._members[member]
        length = float(family.lengths[place]) * (frequency if family.function.period else 1.0)
        slope = length / float(cores.scales[core])
        offset = float(family.starts[place]) - slope * float(cores.offsets[core])
        argument = builder.combination([(cores.expression(core), slope), (builder.one, offset)])
        if family.is_composite:
            form = builder.intern(family.function.form.expr)
            return builder.substitute(form, {builder.intern(u): argument})
        return builder.call(family.function, [argument])
