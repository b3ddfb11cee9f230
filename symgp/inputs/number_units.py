"""The units that a formula's numbers must have, given those of its columns.

The unit of each part is a product of powers of known and unknown units, so its logarithm is linear
in theirs. Terms of a sum share a unit and a function takes none, which gives linear equations.
"""

from __future__ import annotations

from collections.abc import Sequence
from enum import IntEnum
from fractions import Fraction
from typing import NamedTuple

import sympy
from sympy import Add, Mul, Pow

from symgp.inputs.column_units import ColumnUnits
from symgp.inputs.readings import has_absolute_zero, readings_among
from symgp.inputs.unit import NamedUnit, Unit, product_text
from symgp.inputs.unit_names import by_symbol

# Their arguments and their value share one unit.
_ALIKE = Add | sympy.Abs | sympy.Min | sympy.Max | sympy.Mod
# Their arguments share one unit, and their value has none.
_COMPARING = sympy.core.relational.Relational | sympy.atan2 | sympy.sign
# A fitted exponent stands at this value where it must cancel whatever its value is.
_ANY_EXPONENT = sympy.Rational(1009, 727)
_WITHOUT_OFFSET = {"°C": "K", "°F": "°R"}


class _Priority(IntEnum):
    """The equations are solved for the earliest unknowns, so that the later ones have no unit."""

    FITTED = 0
    COLUMN = 1  # One whose unit is not known.
    TERM = 2  # An exact number that is added.
    FACTOR = 3
    UNWRITTEN = 4  # The factor 1 of a term that has no other.


class _Unknown(NamedTuple):
    """An unknown unit is that of a fitted constant, a column, or an exact number in some `part`."""

    priority: _Priority
    number: sympy.Basic
    part: sympy.Basic = sympy.S.One


_Powers = dict[NamedUnit | _Unknown, sympy.Expr]


class ExactNumber(NamedTuple):
    """An exact number that needs a unit, and the `part` that it multiplies, or 1."""

    number: sympy.Basic
    part: sympy.Basic
    unit: str


class NumberUnits:
    """These are the units of the `fitted` symbols or floats, which count alike with either sign.

    With `has_unwritten`, a term without a factor has the factor 1, which may have a unit; without
    it only the argument of a logarithm has. If no units will do, `mismatch` is the ratio of two
    that should be equal. A constant is in °C or °F only if it is a temperature on that scale.

    >>> from symgp.inputs.column_units import column_units
    >>> V, K, S = sympy.symbols("V K S")
    >>> units = column_units(["S"], "v", {}, {"S": "mM", "v": "mM/min"})
    >>> found = NumberUnits(V * S / (K + S), [V, K], units)
    >>> found.of(V), found.of(K)
    ('mM/min', 'mM')
    """

    def __init__(
        self,
        expr: sympy.Expr,
        fitted: Sequence[sympy.Expr],
        units: ColumnUnits,
        has_unwritten: bool = False,
    ) -> None:
        self._fitted, self._units, self._has_unwritten = (
            set(map(_key, fitted)),
            units,
            has_unwritten,
        )
        self._equations: list[_Powers] = []
        self._solved: dict[_Unknown, _Powers] = {}
        self._equate(self._term(expr), self._known(units.target, sympy.Dummy()))
        unknowns = (k for row in self._equations for k in row if isinstance(k, _Unknown))
        for unknown in sorted(dict.fromkeys(unknowns), key=lambda each: each.priority):
            self._eliminate(unknown)
        left_over = (unit for unit in map(_unit_in, self._equations) if not unit.is_one)
        self.mismatch = next(left_over, None)
        self._is_absolute = has_absolute_zero(expr)
        in_degrees = [c for c in fitted if _unit_in(self._powers_of(c)).zero]
        readings = readings_among(in_degrees, expr, units) if in_degrees else ()
        self._readings = set(map(_key, readings))

    def of(self, constant: sympy.Expr) -> str | None:
        """A fitted constant's unit, which is "1" for a pure number; None if it does not follow."""
        return self._text_of(_Unknown(_Priority.FITTED, _key(constant)))

    def has_dimension(self, constant: sympy.Expr) -> bool:
        """Whether a fitted constant is known to be more than a pure number."""
        return self.of(constant) is not None and bool(_unit_in(self._powers_of(constant)).dimension)

    def exact_numbers(self) -> list[ExactNumber]:
        """The exact numbers, written or not, without whose units the formula is inconsistent."""
        return [
            ExactNumber(unknown.number, unknown.part, text)
            for unknown, powers in self._solved.items()
            if unknown.priority >= _Priority.TERM and unknown.number != 0
            if (text := self._text_of(unknown)) and not _unit_in(powers).is_one
        ]

    def _powers_of(self, constant: sympy.Expr) -> _Powers:
        return self._solved.get(_Unknown(_Priority.FITTED, _key(constant)), {})

    def _without_offsets(self, powers: _Powers) -> _Powers:
        """The powers with K for °C, except in a rate such as Ω/°C of a law in differences."""
        dimension = _unit_in(powers).dimension
        is_temperature = len(dimension) == 1 and dimension.get("temperature", 0) > 0
        if not (self._is_absolute or is_temperature):
            return powers
        total: _Powers = {}
        for key, power in powers.items():
            if isinstance(key, NamedUnit) and key.zero and key.symbol in _WITHOUT_OFFSET:
                key = by_symbol()[_WITHOUT_OFFSET[key.symbol]]
            total = _sum(total, {key: power}, 1)
        return total

    def _text_of(self, unknown: _Unknown) -> str | None:
        powers = self._solved.get(unknown)
        if powers is None or self.mismatch is not None:
            return None
        if any(isinstance(key, _Unknown) and key.priority < _Priority.TERM for key in powers):
            return None
        # An exact number that is added to a temperature is quoted in that temperature's unit.
        is_added = unknown.priority == _Priority.TERM and _unit_in(powers).zero
        if not (is_added or unknown.number in self._readings):
            powers = self._without_offsets(powers)
        known = {key: power for key, power in powers.items() if isinstance(key, NamedUnit)}
        if not all(power.is_Rational for power in known.values()):
            return product_text((k.symbol, _exponent(power)) for k, power in known.items())
        unit = _unit_in(powers)
        # As J/(N m) is 1, and J/N is a column's m.
        for plain in filter(None, (Unit(), *self._units.inputs.values(), self._units.target)):
            if len(unit.factors) > max(len(plain.factors), 1) and not plain.zero:
                ratio = unit.over(plain)
                unit = plain if ratio.is_one and not ratio.of_kind("level") else unit
        return str(unit)

    def _eliminate(self, unknown: _Unknown) -> None:
        row = min((row for row in self._equations if unknown in row), key=len, default=None)
        if row is None:
            return
        self._equations.remove(row)
        value = _sum({}, row, -1 / row[unknown])
        del value[unknown]

        def without(powers: _Powers) -> _Powers:
            rest = {key: power for key, power in powers.items() if key != unknown}
            return _sum(rest, value, powers[unknown]) if unknown in powers else powers

        self._equations = list(map(without, self._equations))
        self._solved = {key: without(powers) for key, powers in self._solved.items()}
        self._solved[unknown] = value

    def _equate(self, first: _Powers, second: _Powers) -> None:
        self._equations.append(_sum(first, second, -1))

    def _known(self, unit: Unit | None, symbol: sympy.Basic) -> _Powers:
        if unit is None:
            return {_Unknown(_Priority.COLUMN, symbol): sympy.S.One}
        return {named: sympy.Rational(power) for named, power in unit.factors}

    def _number(self, number: sympy.Expr, priority: _Priority, part: sympy.Basic) -> _Powers:
        floats = [each for each in Mul.make_args(number) if each.is_Float]
        if floats and _key(floats[0]) in self._fitted:
            return {_Unknown(_Priority.FITTED, _key(floats[0])): sympy.S.One}
        return {_Unknown(priority, number, part): sympy.S.One}

    def _term(self, expr: sympy.Expr, has_unwritten: bool = False) -> _Powers:
        """The unit of a part that stands where it could have a factor."""
        powers = self._of(expr)
        has_factor = any(abs(arg) != 1 for arg in Mul.make_args(expr) if arg.is_number)
        if not (has_unwritten or self._has_unwritten) or has_factor or expr.is_number:
            return powers
        return _sum(powers, self._number(sympy.S.One, _Priority.UNWRITTEN, expr), 1)

    def _of(self, expr: sympy.Basic) -> _Powers:
        if expr.is_Symbol:
            if expr in self._fitted:
                return {_Unknown(_Priority.FITTED, expr): sympy.S.One}
            return self._known(self._units.inputs.get(expr.name), expr)
        if expr.is_number:
            # Each place is its own, as the 1 in (1 + x)/(1 + t) has two units.
            return self._number(expr, _Priority.TERM, sympy.Dummy())
        if isinstance(expr, Mul):
            number = Mul(*(arg for arg in expr.args if arg.is_number))
            others = [arg for arg in expr.args if not arg.is_number]
            powers = (
                {} if abs(number) == 1 else self._number(number, _Priority.FACTOR, Mul(*others))
            )
            for arg in others:
                powers = _sum(powers, self._of(arg), 1)
            return powers
        if isinstance(expr, Pow):
            return self._of_power(*expr.args)
        if isinstance(expr, sympy.Piecewise):
            for _, condition in expr.args:
                for comparison in sympy.ordered(condition.atoms(sympy.Rel)):
                    self._of(comparison)
            return self._shared([value for value, _ in expr.args])
        if isinstance(expr, sympy.Heaviside):
            self._of(expr.args[0])
        elif isinstance(expr, _ALIKE | _COMPARING):
            powers = self._shared(expr.args)
            return powers if isinstance(expr, _ALIKE) else {}
        else:
            for arg in expr.args:
                self._equate(self._term(arg, isinstance(expr, sympy.log)), {})
        return {}

    def _shared(self, terms: Sequence[sympy.Expr]) -> _Powers:
        first, *others = map(self._term, terms)
        for other in others:
            self._equate(first, other)
        return first

    def _of_power(self, base: sympy.Expr, exponent: sympy.Expr) -> _Powers:
        self._equate(self._term(exponent), {})
        if base.is_number or not exponent.free_symbols <= self._fitted:
            self._equate(self._term(base), {})
            return {}
        if exponent.is_number and not exponent.is_Rational:
            exponent = sympy.Rational(repr(float(exponent)))
        return _sum({}, self._of(base), exponent)


def _key(constant: sympy.Expr) -> sympy.Expr:
    return sympy.Float(abs(float(constant))) if constant.is_Float else constant


def _sum(first: _Powers, second: _Powers, times: sympy.Expr | int) -> _Powers:
    total = dict(first)
    for key, power in second.items():
        added = total.get(key, 0) + times * power
        total[key] = added if added.is_Rational else sympy.cancel(added)
    return {key: power for key, power in total.items() if power != 0}


def _unit_in(powers: _Powers) -> Unit:
    """The known part of a unit."""
    factors = []
    for key, power in powers.items():
        if isinstance(key, NamedUnit):
            value = power.subs(dict.fromkeys(power.free_symbols, _ANY_EXPONENT))
            factors.append((key, Fraction(str(value)) if value.is_Rational else Fraction(1)))
    return Unit.of(factors)


def _exponent(power: sympy.Expr) -> Fraction | str:
    return Fraction(str(power)) if power.is_Rational else str(power)
