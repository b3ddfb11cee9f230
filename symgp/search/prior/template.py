"""A formula with unknown numbers and unknown functions in it."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count

import sympy
from sympy.core.function import AppliedUndef

from symgp.algebra.canonical import LARGE_OFFSET
from symgp.algebra.interning import ABSOLUTE_ZEROS
from symgp.algebra.printing import text
from symgp.algebra.reading import read_formula, unknown_names, with_numbers

_MOST_PARAMETERS, _MOST_HOLES = 50, 8
_E = sympy.Symbol("e")
# An origin of so few digits is one that the user wrote.
_ORIGIN_DIGITS = 11


@dataclass(frozen=True)
class Template:
    """`outer` has a symbol in place of each unknown function, and `holes` gives its arguments.

    With nothing else to fit, the decimals are parameters, which have `starts` at their values.
    `readings` has a sentence on each thing that might have been read otherwise.

    >>> template = Template.read("a*exp(-t)*f(x - y)", ["t", "x", "y"])
    >>> template.outer, template.holes, template.parameters
    (a*f()*exp(-t), {f(): (x - y,)}, (a,))
    """

    outer: sympy.Expr
    holes: Mapping[sympy.Symbol, tuple[sympy.Expr, ...]]
    parameters: tuple[sympy.Symbol, ...]
    starts: Mapping[str, float] = field(default_factory=dict)
    readings: tuple[str, ...] = ()

    @classmethod
    def read(
        cls, given: str | sympy.Expr, names: Sequence[str], named: Mapping[str, str] | None = None
    ) -> Template:
        """Names other than the columns' `names` are parameters.

        Those that some option has `named` are surely meant.
        """
        named = named or {}
        unknown, functions = unknown_names(given, names, named)
        for name in sorted(set(named) - set(unknown)):
            raise ValueError(
                f"{named[name]} names {name!r}, which is not an unknown of the formula; "
                f"its unknowns are: {', '.join(unknown) or 'none'}"
            )
        expr = read_formula(given, [*names, *unknown], functions, exact_decimals=True)
        starts: dict[str, float] = {}
        readings = []
        is_euler = "e" in unknown and "e" not in named and _is_euler(expr)
        if is_euler:
            unknown.remove("e")
        elif "e" in unknown and "e" not in named:
            readings.append("e was fitted as an unknown. For Euler's number, write exp(1).")
        if not unknown and not functions:
            expr, starts = _with_decimals_freed(read_formula(given, [*names, "e"]), names)
            unknown = list(starts)
            outcome = (
                "its decimals were refitted" if starts else "it was only compared with the data"
            )
            readings.append(f"The formula has no unknowns, so {outcome}.")
        if is_euler:
            expr = expr.xreplace({_E: sympy.E})
        used = {symbol.name for symbol in expr.free_symbols}
        for column in (name for name in names if name not in used):
            for name in (n for n in unknown if n.lower() == column.lower() and n not in named):
                raise ValueError(
                    f"the formula has {name!r} but the column is {column!r}; "
                    "if it is meant as an unknown, give it a starting value"
                )
        if not used & set(names) and not starts:
            raise ValueError(f"the formula uses none of the columns: {', '.join(names)}")
        calls = list(sympy.ordered(expr.atoms(AppliedUndef)))
        if len(unknown) > _MOST_PARAMETERS or len(calls) > _MOST_HOLES:
            raise ValueError(
                f"a formula may have {_MOST_PARAMETERS} unknown numbers "
                f"and {_MOST_HOLES} unknown functions, but no more"
            )
        for call in calls:
            if sum(other.name == call.name for other in calls) > 1:
                raise ValueError(f"the unknown function {call.name} has two sets of arguments")
            inner = {symbol.name for symbol in call.free_symbols}
            if not inner <= set(names) or any(arg.has(AppliedUndef) for arg in call.args):
                raise ValueError(f"the arguments of {call.name} must not hold unknowns")
        stand_ins = {call: sympy.Symbol(f"{call.name}()") for call in calls}
        if calls and (kinds := set(named.values()) - {"start"}):
            raise ValueError(f"{min(kinds)} applies only to a formula with no unknown function")
        parameters = tuple(sympy.Symbol(name) for name in unknown if name in used)
        holes = {stand_ins[call]: call.args for call in calls}
        return cls(expr.xreplace(stand_ins), holes, parameters, starts, tuple(readings))

    @property
    def repeats_an_unknown(self) -> bool:
        return any(self.outer.count(unknown) > 1 for unknown in (*self.holes, *self.parameters))


def with_values(form: sympy.Expr, values: Mapping[sympy.Symbol, float]) -> sympy.Expr:
    """The form with numbers for its parameters, and no factors that overflow needlessly.

    SymPy would split exp(2000.5 - x) in two, but it leaves an exact number inside.

    >>> x, k = sympy.symbols("x k")
    >>> text(with_values(sympy.exp(k * (x - 1950)), {k: -0.75}))
    'exp(-0.75*(x - 1950))'
    """
    if not form.args:
        return with_numbers(form, values)
    args = [with_values(arg, values) for arg in form.args]
    offset, rest = args[0].as_coeff_Add() if isinstance(form, sympy.exp) else (sympy.S.Zero, form)
    if not (offset.is_Float and rest.free_symbols and abs(offset) > LARGE_OFFSET):
        return form.func(*args)
    slope = float(rest.as_coeff_Mul()[0])
    origin = f"{float(offset) / slope:.{_ORIGIN_DIGITS}g}"
    if math.isclose(float(origin) * slope, offset, rel_tol=1e-15):
        return sympy.exp(sympy.Rational(origin) * sympy.Rational(repr(slope)) + rest)
    whole = round(float(offset))
    return math.exp(offset - whole) * sympy.exp(whole + rest)


def _is_euler(expr: sympy.Expr) -> bool:
    """Whether `e` is the base of an exponential. In `d*x^3 + e*x^4` it is the next coefficient."""
    powers = [p for p in expr.atoms(sympy.Pow) if p.base == _E and not p.exp.is_number]
    if powers and expr.replace(lambda p: p in powers, lambda p: sympy.exp(p.exp)).has(_E):
        raise ValueError(
            "the formula has e both as the base of an exponential and on its own; write exp(...) "
            "for the exponential, and exp(1) for Euler's number"
        )
    return bool(powers)


def _with_decimals_freed(
    expr: sympy.Expr, names: Sequence[str]
) -> tuple[sympy.Expr, dict[str, float]]:
    """The formula with c1, c2, ... for its floats, and their values. Equal sizes share a name.

    The 273.15 that makes a temperature absolute is exact, so it stays.
    """
    added = {term for total in expr.atoms(sympy.Add) for term in total.args if term.is_Float}
    zeros = [term for term in added if abs(float(term)) in map(float, ABSOLUTE_ZEROS)]
    expr = expr.xreplace({zero: sympy.Rational(repr(float(zero))) for zero in zeros})
    printed, floats = text(expr), expr.atoms(sympy.Float)
    sizes = sorted({abs(number) for number in floats if number})
    sizes.sort(key=lambda size: printed.find(text(size)))
    taken = {name.lower() for name in names}
    fresh = (name for number in count(1) if (name := f"c{number}") not in taken)
    symbols = {size: sympy.Symbol(name) for size, name in zip(sizes, fresh, strict=False)}
    freed = {number: sympy.sign(number) * symbols[abs(number)] for number in floats if number}
    return expr.xreplace(freed), {symbol.name: float(size) for size, symbol in symbols.items()}
