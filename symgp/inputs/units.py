"""Physical dimensions: checking that a formula respects them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any

import numpy as np
import sympy
from sympy import Add, Mul, Pow

from symgp.algebra.interning import Interned
from symgp.algebra.primitives import Defined
from symgp.inputs.unit import Unit
from symgp.inputs.unit_reading import read_unit

# Their arguments and their value share one dimension.
_ALIKE = Add | sympy.Abs | sympy.Min | sympy.Max | sympy.Mod
# Exponents are floats here, and are written as fractions with denominators up to this.
_WRITTEN_DENOMINATOR = 99
_EXPONENT_ROUNDING = 1e-9


def dimension_of(unit: str) -> dict[str, Fraction]:
    """The exponent of each base dimension. A name in brackets is a dimension of its own.

    >>> dimension_of("km/h") == dimension_of("m s^-1")
    True
    >>> {name: int(power) for name, power in dimension_of("[USD]/kg").items()}
    {'USD': 1, 'mass': -1}
    """
    return read_unit(unit).dimension


class Dimensions:
    """The dimensions of some variables, as vectors of exponents, and those that a formula needs.

    Numbers have no dimension. Terms of a sum share one, and a function or an exponent takes none.
    But a temperature on a scale such as Celsius's may have the offset that makes it absolute.
    """

    def __init__(self, units: Mapping[sympy.Symbol, Unit | str], target: Unit | str) -> None:
        read = [read_unit(u) if isinstance(u, str) else u for u in (*units.values(), target)]
        found = [unit.dimension for unit in read]
        bases = sorted({base for dimension in found for base in dimension})
        table = np.array([[float(d.get(base, 0)) for base in bases] for d in found])
        self.variables, self.target = table[:-1], table[-1]
        self._by_name = dict(zip((symbol.name for symbol in units), table, strict=False))
        self._none = np.zeros(len(bases))
        self._zeros = {unit.zero for unit in read if unit.zero}
        self._on_scales = {s.name for s, unit in zip(units, read, strict=False) if unit.zero}
        self._with_offset = next((row for row, u in zip(table, read, strict=True) if u.zero), None)

    def can_reach_target(self) -> bool:
        """Whether some product of powers of the variables, but 1, has the target's dimension."""
        if not self.target.any():
            count = len(self.variables)
            return not self.variables.any() or bool(np.linalg.matrix_rank(self.variables) < count)
        powers = np.linalg.lstsq(self.variables.T, self.target)[0]
        return _same(powers @ self.variables, self.target)

    def suit(self, node: Interned) -> bool:
        """Whether the formula is consistent and has the target's dimension. Zero has any."""
        offset, rest = node.expr.as_coeff_Add() if self._zeros else (0, node.expr)
        is_line = offset and self._scales_a_temperature(rest)
        found = self._of(rest if is_line else node.expr, self._by_name)
        return node.value == 0 or (found is not None and _same(found, self.target))

    def units_within(
        self, outer: sympy.Expr, hole: sympy.Symbol, arguments: Sequence[sympy.Expr]
    ) -> list[str] | None:
        """The units of an unknown function's arguments, and last the one asked of its value.

        The function stands at `hole`. None if other symbols of no known unit leave that open.
        """
        found = [self._of(argument, self._by_name) for argument in arguments]
        found.append(self._asked_of(hole, outer, self.target))
        known = [powers for powers in found if powers is not None]
        return list(map(_unit_with, known)) if len(known) == len(found) else None

    def _asked_of(
        self, hole: sympy.Symbol, expr: sympy.Basic, wanted: np.ndarray
    ) -> np.ndarray | None:
        """The dimension that `hole` needs for `expr` to have the wanted one, if that follows."""
        if expr == hole:
            return wanted
        part = next((arg for arg in expr.args if arg.has(hole)), None)
        if part is None:
            return None
        if isinstance(expr, Mul):
            rest = self._of(Mul(*(arg for arg in expr.args if arg is not part)), self._by_name)
            return None if rest is None else self._asked_of(hole, part, wanted - rest)
        if isinstance(expr, Pow) and expr.exp.is_number:
            return self._asked_of(hole, part, wanted / float(expr.exp))
        if isinstance(expr, Defined | sympy.sign | sympy.Heaviside):
            return None
        return self._asked_of(hole, part, wanted if isinstance(expr, _ALIKE) else self._none)

    def _has_zero(self, total: sympy.Basic, dimension: np.ndarray) -> bool:
        """Whether a sum of temperatures starts with a number that comes from absolute zeros."""
        first = total.args[0]
        if self._with_offset is None or not first.is_Number:
            return False
        # Between two such scales, the two zeros merge into one number.
        is_merged = len(self._zeros) > 1 and self._scales_a_temperature(total)
        is_zero = abs(float(first)) in self._zeros
        return (is_zero or is_merged) and _same(dimension, self._with_offset)

    def _scales_a_temperature(self, total: sympy.Basic) -> bool:
        """Whether a term is like 2*T, into which SymPy multiplies out 2*(T + 273.15)."""
        pairs = (term.as_coeff_Mul() for term in Add.make_args(total))
        return any(abs(k) != 1 and x.is_Symbol and x.name in self._on_scales for k, x in pairs)

    def _of(self, expr: sympy.Basic, known: Mapping[str, np.ndarray]) -> np.ndarray | None:
        """The expression's dimension, or None if it is inconsistent or has an unknown symbol."""
        if not expr.args:
            return known.get(expr.name) if expr.is_Symbol else self._none
        parts: list[Any] = [self._of(arg, known) for arg in expr.args]
        if any(part is None for part in parts):
            return None
        if isinstance(expr, Mul):
            return sum(parts, self._none)
        if isinstance(expr, _ALIKE):
            if self._has_zero(expr, parts[-1]):
                parts = parts[1:]
            return parts[0] if all(_same(part, parts[0]) for part in parts[1:]) else None
        if isinstance(expr, Pow) and expr.exp.is_number:
            return parts[0] * float(expr.exp)
        if isinstance(expr, sympy.sign | sympy.Heaviside):
            return self._none
        if all(_same(part, self._none) for part in parts):
            return self._none
        if isinstance(expr, Defined):
            names = (variable.name for variable in expr.definition.variables)
            return self._of(expr.definition.expr, dict(zip(names, parts, strict=True)))
        return None


def _unit_with(powers: np.ndarray) -> str:
    """A unit with these exponents of made-up base dimensions, one for each place."""
    fractions = (
        Fraction(power).limit_denominator(_WRITTEN_DENOMINATOR) for power in powers.tolist()
    )
    return " ".join(f"[d{place}]^({p})" for place, p in enumerate(fractions) if p) or "1"


def _same(first: np.ndarray, second: np.ndarray) -> bool:
    return bool(np.abs(first - second).max(initial=0.0) < _EXPONENT_ROUNDING)
