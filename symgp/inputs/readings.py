"""Which constants of a formula are temperatures on a scale such as Celsius's.

Such a reading moves with the scale's zero, as `T0` does in `T - T0`. Any other constant in degrees
is a difference or an absolute temperature.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import combinations

import sympy
from sympy import Add, Mul

from symgp.algebra.interning import ABSOLUTE_ZEROS
from symgp.inputs.column_units import ColumnUnits

_CHOICES = sympy.Min | sympy.Max


def readings_among(
    constants: Collection[sympy.Expr], expr: sympy.Expr, units: ColumnUnits
) -> set[sympy.Expr]:
    """Those of these symbols or floats, all in degrees, that are readings.

    >>> from symgp.inputs.column_units import column_units
    >>> a, b, t = sympy.symbols("a b t")
    >>> units = column_units(["t"], "T", {}, {"t": "s", "T": "°C"})
    >>> readings_among([a, b], a + b * sympy.exp(-t), units)
    {a}
    """
    symbols = {constant: sympy.Dummy() for constant in constants}
    expr = expr.xreplace({-c: -s for c, s in symbols.items() if c.is_Float} | symbols)
    known = {sympy.Symbol(name) for name, unit in units.inputs.items() if unit.zero}
    sums, unknown = list(_compared(expr)), set(symbols.values())
    if units.target and units.target.zero:
        known.add(target := sympy.Dummy())
        for value in _values(expr):
            sums.append(
                Add(*(sympy.expand_mul(t, deep=False) for t in Add.make_args(value))) - target
            )
            # The factor of the whole is the target's value where the rest is 1.
            if len(factors := unknown.intersection(Mul.make_args(value))) == 1:
                known |= factors
    groups = [group for total in sums for group in _groups(total, known | unknown)]
    for _ in symbols:
        for group in groups:
            if len(rest := group.keys() - known) == 1 and sum(group.values()) == 0:
                known |= rest
    return {constant for constant, symbol in symbols.items() if symbol in known}


def has_absolute_zero(expr: sympy.Expr) -> bool:
    """Whether the formula makes some temperature absolute."""
    return any(map(_is_zero, expr.atoms(sympy.Number)))


def _is_zero(term: sympy.Expr) -> bool:
    return bool(term.is_Number) and abs(float(term)) in map(float, ABSOLUTE_ZEROS)


def _compared(expr: sympy.Expr) -> Iterator[sympy.Expr]:
    """Each sum, and the difference of any two things that are compared."""
    yield from expr.atoms(Add)
    for comparison in expr.atoms(sympy.Min, sympy.Max, sympy.Rel):
        yield from (first - second for first, second in combinations(comparison.args, 2))


def _values(expr: sympy.Expr) -> list[sympy.Expr]:
    """The formulas that the whole chooses among."""
    if isinstance(expr, sympy.Piecewise):
        return [value for branch, _ in expr.args for value in _values(branch)]
    if isinstance(expr, _CHOICES):
        return [value for branch in expr.args for value in _values(branch)]
    return [expr]


def _groups(total: sympy.Expr, degrees: set[sympy.Expr]) -> list[dict[sympy.Expr, sympy.Expr]]:
    """The weights of the temperatures that share a factor. Where they cancel, the zero does too."""
    terms = Add.make_args(total)
    if any(map(_is_zero, terms)):
        return []
    groups: dict[sympy.Expr, dict[sympy.Expr, sympy.Expr]] = defaultdict(dict)
    for term in terms:
        for symbol in degrees.intersection(Mul.make_args(term)):
            weight, factor = (term / symbol).as_coeff_Mul()
            groups[factor][symbol] = weight
    return list(groups.values())
