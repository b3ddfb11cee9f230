"""Predictions that are right even where a part of the formula overflows or underflows a double.

Doubles do nearly every row. A row is done again in mpmath, whose exponents have no bound, only if
its value changes when the parts that left the range are put back just inside it.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import reduce
from typing import Any

import mpmath
import numpy as np
import sympy

from symgp.algebra.interning import Interned, InternTable
from symgp.algebra.primitives import Defined, expand_definitions, outermost_call, primitive_of
from symgp.algebra.sympy_internals import to_mpmath
from symgp.process.settings import mpmath_digits
from symgp.semantics.values import Values, values_by_name

_LARGEST, _SMALLEST = np.finfo(float).max, np.finfo(float).smallest_normal
# Doubles reach this many powers of ten either way, with some to spare.
_DECADES = 300
# All the parts of a formula on so many rows stay in the cache, and are computed once.
_BLOCK_ROWS = 1 << 15
# A change below this is not worth the time: the far tail of every peak would make one.
_NEGLIGIBLE = 1e-280
# Each is tried in turn while huge terms cancel, until a sum keeps a double's digits.
_DIGITS, _KEPT_DIGITS = (40, 400, 4000), 20
# Functions that are quick for an argument of any size. To others, one past doubles is infinite.
_OF_ANY_SIZE = (sympy.log, sympy.asinh, sympy.acosh, sympy.Abs, sympy.Min, sympy.Max, sympy.atan2)
# A zero of one of these is a true one, and no underflow.
_TRUE_ZEROS = (sympy.Add, sympy.log, sympy.acos, sympy.acosh, sympy.binomial)


def predictions(expr: sympy.Expr, names: Sequence[str], columns: np.ndarray) -> np.ndarray:
    """The expression's value on each row, NaN where it is not defined.

    >>> x = sympy.Symbol("x")
    >>> predictions(sympy.log(1 + sympy.exp(x)), ["x"], np.array([[1000.0]]))
    array([1000.])
    """
    root, count = InternTable().intern(expr), np.shape(columns)[1]
    values, is_doubtful = np.empty(count), np.zeros(count, bool)
    with np.errstate(all="ignore"):
        for start in range(0, max(count, 1), _BLOCK_ROWS):
            block = slice(start, start + _BLOCK_ROWS)
            cache = values_by_name(expr, names, columns[:, block])
            values[block] = cache.vector(root)
            if not _is_far_within_range(root, cache):
                bounded, has_left = _within_range(root, cache)
                is_settled = np.isclose(values[block], bounded, rtol=1e-15, atol=_NEGLIGIBLE)
                is_doubtful[block] = has_left & ~is_settled
    if len(rows := np.flatnonzero(is_doubtful)):
        expr = expand_definitions(expr)
        used = {symbol: columns[list(names).index(symbol.name)] for symbol in expr.free_symbols}
        for row in rows:
            point = {symbol: float(column[row]) for symbol, column in used.items()}
            values[row] = _unbounded_value(expr, point, otherwise=values[row])
    return values


def _is_far_within_range(node: Interned, cache: Values, decades: float = _DECADES) -> bool:
    """Whether every part is so moderate that no product of some of a node's factors can leave."""
    sizes = np.abs(cache.of(node))
    if not 10.0**-decades < sizes.min(initial=1) <= sizes.max(initial=1) < 10.0**decades:
        return False
    return all(_is_far_within_range(arg, cache, _DECADES / len(node.args)) for arg in node.args)


def _within_range(node: Interned, cache: Values) -> tuple[Any, Any]:
    """The values if every step stopped at the ends of the range, and the rows where one did."""
    if not node.args:
        return _clipped(cache.of(node), may_underflow=not node.expr.is_Symbol and node.expr != 0)
    parts = [_within_range(arg, cache) for arg in node.args]
    args, has_left = [part[0] for part in parts], reduce(np.logical_or, [p[1] for p in parts])
    primitive = primitive_of(node.head, len(args))
    if issubclass(node.head, Defined):
        return _composite_within_range(node, cache, has_left)
    can_underflow = node.head not in _TRUE_ZEROS and not primitive.is_exact
    while True:  # A flattened sum, product or extreme goes two arguments at a time.
        taken, args = args[: primitive.arity], args[primitive.arity :]
        values = np.real(primitive.evaluate(*taken))
        if primitive.is_defined_at is not None:
            values = np.where(primitive.is_defined_at(*np.broadcast_arrays(*taken)), values, np.nan)
        factors = taken if node.head is sympy.Mul else taken[-1:]
        factors = taken[:1] if node.head is sympy.Pow else factors
        are_nonzero = reduce(np.logical_and, [factor != 0 for factor in factors])
        values, leaves = _clipped(values, can_underflow & are_nonzero)
        has_left = has_left | leaves
        if not args:
            return values, has_left
        args = [values, *args]


def _composite_within_range(node: Interned, cache: Values, has_left: Any) -> tuple[Any, Any]:
    """A `Piecewise` or the like is not looked into. It is suspect where it has no finite value."""
    values = cache.of(node)
    return np.where(has_left | np.isinf(values), np.nan, values), has_left | ~np.isfinite(values)


def _clipped(values: Any, may_underflow: Any) -> tuple[Any, Any]:
    sizes = np.abs(values)
    is_over, is_under = sizes > _LARGEST, (sizes < _SMALLEST) & may_underflow
    if not np.any(is_over | is_under):
        return values, np.False_
    ends = np.copysign(np.where(is_over, _LARGEST, _SMALLEST), values)
    return np.where(is_over | is_under, ends, values), is_over | is_under


class _Cancelled(Exception):
    """Terms beyond the range of doubles cancelled by more digits than there were to spare."""


def _unbounded_value(
    expr: sympy.Expr, point: Mapping[sympy.Symbol, float], otherwise: float
) -> float:
    for digits in _DIGITS:
        try:
            with mpmath_digits(digits):
                return float(_value(expr, point))
        except _Cancelled:
            continue
        except (ArithmeticError, ValueError, TypeError, NameError, mpmath.libmp.NoConvergence):
            break
    return otherwise


def _value(expr: sympy.Basic, point: Mapping[sympy.Symbol, float]) -> Any:
    """The value in mpmath. Outside the domain it raises a `ValueError`."""
    if not expr.args:
        return mpmath.mpf(point[expr] if expr.is_Symbol else to_mpmath(expr))
    if isinstance(expr, sympy.Piecewise):
        numbers = {symbol: sympy.Float(number) for symbol, number in point.items()}
        taken = (branch for branch, test in expr.args if test.xreplace(numbers) is sympy.true)
        return _value(next(taken, sympy.nan), point)
    primitive, parts = outermost_call(expr)
    args = [_value(part, point) for part in parts]
    if expr.is_Add:
        total, largest = mpmath.fsum(args), max(map(abs, args))
        if largest > _LARGEST and abs(total) < largest * mpmath.eps * 10**_KEPT_DIGITS:
            raise _Cancelled
        return total
    if expr.is_Mul:
        return mpmath.fprod(args)
    if expr.is_Pow:
        args[1] = _or_infinite(args[1])
    elif not isinstance(expr, _OF_ANY_SIZE):
        args = list(map(_or_infinite, args))
    function = primitive.evaluate_precisely
    value = reduce(function, args) if len(args) > primitive.arity else function(*args)
    is_pole = mpmath.isinf(value) and all(map(mpmath.isfinite, args))
    if isinstance(value, mpmath.mpc) or mpmath.isnan(value) or is_pole:
        raise ValueError("not a real number")
    return mpmath.mpf(value)


def _or_infinite(number: Any) -> Any:
    return number if abs(number) <= _LARGEST else number * mpmath.inf
