"""Writing a formula's numbers in terms of the constants that the user named."""

from __future__ import annotations

from collections.abc import Callable, Mapping

import sympy

from symgp.constants.expected import named_product
from symgp.inference.noise_models import Additive
from symgp.inference.uncertainty import fitted_constants
from symgp.semantics.dataset import Dataset

# The user expects these constants, so a weaker match is believed than for pi.
_MAX_CHANCE = 0.01
# A fraction is long if its numerator times its denominator is more than this.
_LONG = 1000
# No value is known to a smaller share of itself than a few roundings.
_FINEST = 2e-15


def with_named_constants(expr: sympy.Expr, named: Mapping[str, float], data: Dataset) -> sympy.Expr:
    """Rewrite each long number that is a simple multiple of a product of the named constants."""
    floated = _with_long_numbers(expr, _as_float)
    constants, _ = fitted_constants(floated, data, Additive())
    forms: dict[sympy.Float, sympy.Expr] = {}
    for constant in constants:
        size = abs(constant.value)
        # The value was rounded to a fraction of its error.
        uncertainty = max(1.1 * constant.standard_error, _FINEST * size)
        form = named_product(size, uncertainty, named, _MAX_CHANCE)
        if form is not None:
            forms[sympy.Float(size)], forms[sympy.Float(-size)] = form, -form
    if not forms:
        return expr
    return _with_long_numbers(expr, lambda number: forms.get(_as_float(number), number))


def _as_float(number: sympy.Expr) -> sympy.Float:
    return sympy.Float(float(number))


def _with_long_numbers(expr: sympy.Expr, change: Callable[[sympy.Expr], sympy.Expr]) -> sympy.Expr:
    """Change each numeric part, such as `9.81*pi`, that holds a float or a long fraction."""
    if expr.is_number:
        is_long = any(n.is_Float or abs(n.p) * n.q > _LONG for n in expr.atoms(sympy.Number))
        return change(expr) if is_long else expr
    args = expr.args
    if expr.is_Add or expr.is_Mul:
        numbers = [arg for arg in args if arg.is_number]
        args = (*(arg for arg in args if not arg.is_number), expr.func(*numbers))
    return expr.func(*(_with_long_numbers(arg, change) for arg in args)) if args else expr
