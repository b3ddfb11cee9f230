"""Formulas that users hand over, as text or as SymPy expressions, in terms of their columns."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence

import sympy
from sympy.core.function import AppliedUndef

from symgp.algebra.conditionals import substituted
from symgp.algebra.parsing import ParseLimits, names_in, parse
from symgp.algebra.printing import text

# An `E` that is neither part of a name nor the base of a power with a variable exponent.
_E_ALONE = re.compile(r"(?<![\w.`])E(?![\w`]|\s*(?:\^|\*\*)(?!\s*\d))")


def read_formula(
    given: str | sympy.Expr,
    names: Sequence[str],
    functions: Collection[str] = (),
    exact_decimals: bool = False,
) -> sympy.Expr:
    """The formula in plain symbols with these names, and with these unknown `functions`.

    An expression goes through text too, so that the same limits and checks apply to both.
    """
    unknown = {name: sympy.Function(name) for name in functions}
    return parse(_as_text(given, names), names, exact_decimals=exact_decimals, functions=unknown)


def unknown_names(
    given: str | sympy.Expr, names: Sequence[str], meant: Collection[str] = ()
) -> tuple[list[str], list[str]]:
    """The variables that are not among `names`, and the functions that are not built in.

    `pi` is a number unless it is `meant` or is a symbol of an expression. So is `E`, but in text
    only as the base of a power that is not a number: elsewhere it is more likely an energy.
    """
    variables, functions = names_in(_as_text(given, names))
    if not isinstance(given, str):
        meant = {*meant, *(symbol.name for symbol in given.free_symbols)}
        own = {call.name for call in given.atoms(AppliedUndef)}
        functions = [name for name in functions if name in own]
    elif _E_ALONE.search(given):
        meant = {*meant, "E"}
    unknown = (name for name in variables if name not in ("pi", "E") or name in meant)
    # A longer name is more likely a misspelt or missing function than an unknown one.
    letters = [name for name in functions if len(name.rstrip("0123456789_")) == 1]
    return [name for name in unknown if name not in names], letters


def with_numbers(expr: sympy.Expr, numbers: Mapping[sympy.Symbol, float]) -> sympy.Expr:
    floats = {symbol: sympy.Float(value) for symbol, value in numbers.items()}
    if expr.has(sympy.besselj, sympy.besseli):  # A negative number in one must leave it real.
        return substituted(expr, floats)
    return expr.xreplace(floats)


def _as_text(given: str | sympy.Expr, names: Sequence[str]) -> str:
    """The formula as text. An expression is measured first, since printing is recursive."""
    if isinstance(given, str):
        return given
    level, limits = [given], ParseLimits()
    for _ in range(2 * limits.depth):
        level = [arg for part in level for arg in part.args]
        if not level:
            return text(given, names)
        if len(level) > limits.length:
            break
    raise ValueError("the formula is too large or is nested too deeply")
