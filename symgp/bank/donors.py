"""Blocks of candidate subexpressions with their values, ready to be scored in one product."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import sympy

from symgp.algebra.interning import Interned
from symgp.algebra.language import Language
from symgp.algebra.primitives import Primitive

_U = sympy.Symbol("u")


@dataclass(frozen=True, eq=False)
class Donors:
    """Donor i has the values `low[i] + width[i]*values[i]`. Screening needs only float32."""

    values: np.ndarray
    low: np.ndarray
    width: np.ndarray
    costs: np.ndarray
    expression: Callable[[int], Interned]
    # The same for donors that differ in their constants alone.
    likeness: Callable[[int], Hashable] = int

    @classmethod
    @np.errstate(all="ignore")
    def of(
        cls, values: np.ndarray, costs: np.ndarray, expression: Callable[[int], Interned]
    ) -> Donors:
        """Those rows that are finite and not constant, each mapped onto [0, 1]."""
        low, high = values.min(axis=1), values.max(axis=1)
        width = high - low
        kept = np.flatnonzero((width > 1e-12 * np.abs(high)) & (width < 1e150) & (width > 1e-150))
        low, width = low[kept], width[kept]
        scaled = ((values[kept] - low[:, None]) / width[:, None]).astype(np.float32)
        return cls(scaled, low, width, costs[kept], lambda i: expression(int(kept[i])))

    def __len__(self) -> int:
        return len(self.costs)

    def take(self, which: np.ndarray) -> Donors:
        parts = (self.values[which], self.low[which], self.width[which], self.costs[which])
        return Donors(*parts, lambda i: self.expression(int(which[i])))


@dataclass(frozen=True, eq=False)
class _Family:
    """`form(slope*z + start)` for z in [0, 1], with one slope and start for each member."""

    form: Primitive
    slopes: np.ndarray
    starts: np.ndarray
    is_composite: bool


class Shapes:
    """Functions of one argument on a grid of inner constants.

    Descent cannot find a frequency, a pole or a sharp peak from afar, so these are scanned. Which
    stretches of a function are worth trying follows from its period and its domain.
    """

    def __init__(self, language: Language) -> None:
        self._builder = language.builder
        forms = [f for f in language.functions.values() if f.arity == 1]
        if sympy.sin in language.functions:  # With a free phase, the cosine adds nothing.
            forms = [f for f in forms if f.head is not sympy.cos]
        forms += [f for f in _COMPOSITES if language.can_spell(f.form)]
        self._families = [_family(form) for form in forms]
        self._members = [(f, i) for f in self._families for i in range(len(f.slopes))]
        self._costs = np.array([family.form.cost for family, _ in self._members])

    def __len__(self) -> int:
        return len(self._members)

    @np.errstate(all="ignore")
    def applied_to(self, cores: Donors, stretch: float = 1.0) -> Donors:
        """Every shape of every core. `stretch` varies the frequencies, to fill in the grid."""
        count, rows = cores.values.shape
        table = np.empty((len(self), count * rows), np.float32)
        flat, filled = cores.values.reshape(1, -1), 0
        for family in self._families:
            slopes = family.slopes * np.float32(stretch if family.form.period else 1.0)
            arguments = slopes[:, None] * flat
            arguments += family.starts[:, None]
            table[filled : filled + len(slopes)] = family.form.evaluate(arguments)
            filled += len(slopes)

        def expression(index: int) -> Interned:
            member, core = divmod(index, count)
            family, place = self._members[member]
            slope = float(family.slopes[place]) * (stretch if family.form.period else 1.0)
            slope /= float(cores.width[core])
            start = float(family.starts[place]) - slope * float(cores.low[core])
            builder = self._builder
            scaled = builder.scale(slope, cores.expression(core))
            argument = builder.add([scaled, builder.number(start)])
            if family.is_composite:
                body = builder.intern(family.form.form.expr)
                return builder.substitute(body, {builder.intern(_U): argument})
            return builder.call(family.form, [argument])

        def likeness(index: int) -> Hashable:
            return self._members[index // count][0], index % count

        costs = (self._costs[:, None] + cores.costs).ravel()
        low, width = np.zeros(len(costs)), np.ones(len(costs))
        return Donors(table.reshape(-1, rows), low, width, costs, expression, likeness)


def _composite(name: str, body: sympy.Expr, cost: float) -> Primitive:
    return Primitive(name, sympy.Lambda(_U, body), cost)


_COMPOSITES = (
    _composite("pole", 1 / _U, 1.5),
    _composite("root", sympy.sqrt(_U), 2),
    _composite("inverse root", 1 / sympy.sqrt(_U), 2.5),
    _composite("free power", _U**-2.4, 3),
    _composite("parabola", _U**2, 1.5),
    _composite("bump", 1 / (1 + _U**2), 4),
    _composite("bell", sympy.exp(-(_U**2)), 4),
)


def _both_ways(stretches: Sequence[tuple[float, float]]) -> Iterator[tuple[float, float]]:
    for start, stop in stretches:
        yield from ((start, stop), (stop, start))


@lru_cache(maxsize=256)
def _family(form: Primitive) -> _Family:
    def defined(*points: float) -> bool:
        with np.errstate(all="ignore"):
            values = form.evaluate(np.array(points))
        return bool(np.all(np.isfinite(values) & (np.imag(values) == 0)))

    stretches: list[tuple[float, float]]
    if form.period is not None:
        turn = float(form.period)
        lengths = (0.4, 0.75, 1.1, 1.5, 1.95, 2.4, 2.9, 3.4, 4.0, 4.6)
        stretches = [(k * turn / 6, (k / 6 + n) * turn) for n in lengths for k in range(3)]
    elif not defined(3.0) and not defined(-3.0):
        stretches = [(-0.97, 0.97), *_both_ways([(0.0, 0.97)])]
    elif not defined(-2.0, 0.0):
        stretches = list(_both_ways([(gap, gap + 1) for gap in (0.03, 0.15, 0.7)]))
    elif form.head is sympy.exp:
        stretches = list(_both_ways([(-1.5, 0), (-4, 0), (-9, 0)]))
    elif form.name == "parabola":
        stretches = [(-0.2, 0.8), (-0.5, 0.5), (-0.8, 0.2)]
    else:
        stretches = [(-2, 2), *_both_ways([(0, 3), (-1.2, 3.8)])]
    grid = np.linspace(0, 1, 9)
    stretches = [s for s in stretches if defined(*(s[0] + (s[1] - s[0]) * grid))]
    starts, stops = np.array(stretches, np.float32).reshape(-1, 2).T
    return _Family(form, stops - starts, starts, form in _COMPOSITES)


def mixtures(language: Language, cores: Donors, count: int, rng: np.random.Generator) -> Donors:
    """Random weighted sums of two cores, among which to scan for a function of both."""
    builder = language.builder
    first, second = rng.integers(len(cores), size=(2, count))
    angles = rng.uniform(0.08, math.pi / 2 - 0.08, count) * rng.choice([-1, 1], count)
    shares = np.cos(angles), np.sin(angles)
    values = shares[0][:, None] * cores.values[first] + shares[1][:, None] * cores.values[second]

    def expression(index: int) -> Interned:
        terms = []
        for core, share in ((first[index], shares[0][index]), (second[index], shares[1][index])):
            weight = float(share / cores.width[core])
            terms.append(builder.scale(weight, cores.expression(core)))
            terms.append(builder.number(-weight * float(cores.low[core])))
        return builder.add(terms)

    return Donors.of(values, cores.costs[first] + cores.costs[second] + 1, expression)
