"""Derivatives of special functions where SymPy has none, or where its formula is 0/0."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import sympy

# The cube root of a double's rounding, at which a central difference errs least.
_STEP = 6e-6


def slope_between_jumps(expr: sympy.Expr, variable: sympy.Symbol) -> sympy.Expr:
    """SymPy's derivative, with that of `floor` and its kin taken as zero.

    >>> x, y = sympy.symbols("x y", real=True)
    >>> slope_between_jumps(sympy.Mod(x**2, y), x), slope_between_jumps(sympy.Mod(x, y), y)
    (2*x, -floor(x/y))
    """
    if not expr.has(sympy.floor, sympy.ceiling, sympy.frac, sympy.Mod):
        return expr.diff(variable)
    expr = expr.replace(sympy.Mod, lambda x, y: x - y * sympy.floor(x / y))
    expr = expr.replace(sympy.frac, lambda x: x - sympy.floor(x))
    held = {step: sympy.Dummy(real=True) for step in expr.atoms(sympy.floor, sympy.ceiling)}
    return expr.xreplace(held).diff(variable).xreplace({v: step for step, v in held.items()})


def with_differences(
    function: Callable[..., Any], position: int, partial: Callable[..., Any] | None
) -> Callable[..., Any]:
    """A partial derivative on arrays, by central differences wherever `partial` is not finite.

    It is zero in an argument that cannot vary, such as the degree of a polynomial.
    """

    @np.errstate(all="ignore")
    def slope(*args: Any) -> Any:
        given = np.nan if partial is None else partial(*args)
        if np.isfinite(given).all():
            return given
        slopes, *arrays = np.broadcast_arrays(given, *args)
        missing, slopes = ~np.isfinite(slopes), np.array(slopes, dtype=float)
        points = [array[missing] for array in arrays]
        step = _STEP * np.maximum(np.abs(points[position]), 1.0)
        below, above = (
            function(*points[:position], points[position] + shift, *points[position + 1 :])
            for shift in (-step, step)
        )
        differences = np.real(above - below) / (2 * step)
        otherwise = np.where(np.isnan(slopes[missing]), 0.0, slopes[missing])
        slopes[missing] = np.where(np.isfinite(differences), differences, otherwise)
        return slopes[()]

    return slope
