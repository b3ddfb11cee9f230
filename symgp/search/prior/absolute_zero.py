"""Temperatures on a scale with an offset, such as Celsius's.

A law may be in the absolute temperature, T + 273.15, or in T as it stands, as one in differences
is. Both are tried, and the score decides. Within a search the offset is a fraction, which no fit
moves and which has no error, and users see it as a decimal.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import combinations, islice

import numpy as np
import sympy

from symgp.algebra.canonical import Builder
from symgp.algebra.interning import Interned
from symgp.inputs.column_units import ColumnUnits
from symgp.semantics.dataset import Dataset
from symgp.semantics.derivation import Hint, Route
from symgp.taylor.reformulation import Reformulation

# Choices of which temperatures are absolute: this many are all those of three temperatures.
_MOST_CHOICES = 7
# A fitted offset within this share of the absolute zero is tried at that zero.
_NEAR = 0.5


@dataclass(frozen=True)
class AbsoluteZeros:
    """These are what makes each such column absolute, and the target, for which it may be 0."""

    columns: Mapping[sympy.Symbol, sympy.Rational]
    target: sympy.Rational

    @classmethod
    def of(cls, units: ColumnUnits) -> AbsoluteZeros:
        zeros = {name: unit.zero for name, unit in units.inputs.items() if unit.zero}
        return cls(
            {sympy.Symbol(name): sympy.Rational(f"{zero:.12g}") for name, zero in zeros.items()},
            sympy.Rational(f"{units.target.zero if units.target else 0:.12g}"),
        )

    def __bool__(self) -> bool:
        return bool(self.columns or self.target)

    def problems(self, data: Dataset) -> list[Reformulation]:
        """The problem with all its temperatures absolute, and then with fewer and fewer."""
        whole = Reformulation.identity(data)
        scales = [*self.columns, *([None] if self.target else [])]
        choices = (c for count in range(len(scales), 0, -1) for c in combinations(scales, count))
        found = []
        for chosen in islice(choices, _MOST_CHOICES):
            shifts = {s: self.columns[s] if s in chosen else sympy.S.Zero for s in data.symbols}
            moves = np.array([[float(shift)] for shift in shifts.values()])
            lift = self.target if None in chosen else sympy.S.Zero
            moved = replace(data, columns=data.columns + moves, target=data.target + float(lift))
            variables = tuple(symbol + shift for symbol, shift in shifts.items())
            inverse = None if lift else tuple((s, s - shift) for s, shift in shifts.items())
            template = whole.template - lift
            route = Route((Hint.ABSOLUTE_ZERO,), variables, template)
            found.append(Reformulation(moved, variables, template, inverse=inverse, route=route))
        return found

    def held(self, root: Interned, builder: Builder) -> Interned | None:
        """The formula with the absolute zero for each offset near it; None if it has none."""

        def visit(node: Interned) -> Interned:
            if not node.args:
                return node
            args = list(map(visit, node.args))
            if node.head is sympy.Add and isinstance(offset := args[0].value, float):
                zero = _nearest(offset, self._zeros_beside(args[1:], node is root))
                args[0] = args[0] if zero is None else builder.intern(zero)
            elif node.head is sympy.Mul:
                args = [factor for arg in args for factor in self._factored(arg, builder)]
            elif node.head is sympy.Pow and len(parts := self._factored(args[0], builder)) > 1:
                return builder.mul([builder.power(part, args[1]) for part in parts])
            return node if tuple(args) == node.args else builder.build(node.head, args)

        found = visit(root)
        return found if found.expr.has(*self._signed) else None

    def _zeros_beside(self, terms: list[Interned], is_whole: bool) -> list[sympy.Rational]:
        """The offsets that would make one of these terms absolute, or their sum if `is_whole`."""
        parts = [term.expr.as_coeff_Mul() for term in terms]
        zeros = [k * self.columns[x] for k, x in parts if x in self.columns and abs(k) == 1]
        return [*zeros, -self.target] if is_whole and self.target else zeros

    def _factored(self, node: Interned, builder: Builder) -> list[Interned]:
        """A line in a temperature as a slope and T + 273.15, if it is near that; or else itself."""
        if node.head is not sympy.Add or len(node.args) != 2 or node.args[0].value is None:
            return [node]
        slope, symbol = node.args[1].expr.as_coeff_Mul()
        if symbol not in self.columns or not slope.is_Float:
            return [node]
        zero = _nearest(float(node.args[0].value / float(slope)), [self.columns[symbol]])
        return [node] if zero is None else [builder.intern(slope), builder.intern(symbol + zero)]

    def as_decimals(self, expr: sympy.Expr) -> sympy.Expr:
        return expr.xreplace({z: sympy.Float(float(z)) for z in self._signed}) if self else expr

    def as_fractions(self, expr: sympy.Expr) -> sympy.Expr:
        return expr.xreplace({sympy.Float(float(z)): z for z in self._signed}) if self else expr

    @property
    def _signed(self) -> list[sympy.Rational]:
        zeros = {*self.columns.values(), self.target} - {0}
        return [sign * zero for zero in zeros for sign in (1, -1)]


def _nearest(offset: float, zeros: list[sympy.Rational]) -> sympy.Rational | None:
    return next((zero for zero in zeros if abs(offset / float(zero) - 1) < _NEAR), None)
