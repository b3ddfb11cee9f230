"""The values of expressions on rows of data, cached per subexpression."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import sympy
from sympy import Add, Mul, Pow

from symgp.algebra.interning import Interned, InternTable
from symgp.algebra.primitives import primitive_of
from symgp.algebra.special.jumps import PERIODIC_JUMPS, as_quotient

DEFAULT_BYTES = 32 << 20
_ENTRY_BYTES = 200  # What an entry of the cache takes, apart from its numbers.
_LARGEST_MULTIPLIED_POWER = 8
# NumPy raises a floating-point flag wherever one of these is undefined.
_RAISES_FLAGS = {
    *(Pow, sympy.exp, sympy.log, sympy.sin, sympy.cos, sympy.tan, sympy.asin, sympy.acos),
    *(sympy.atan, sympy.sinh, sympy.cosh, sympy.tanh, sympy.Abs),
}


class Values:
    """This is an evaluator on fixed rows, with a cache of the subexpressions that it saw lately.

    Two generations of entries share the byte budget: when the young one is full the old one is
    dropped, and an entry that is used again moves to the young one. Do not write to the arrays.

    With `by_row`, a row outside the domain is NaN. Without it, call within `Values.guard()`:
    an expression that is undefined on any row then raises `FloatingPointError`, at no cost to
    those that are defined.
    """

    def __init__(
        self,
        symbols: Sequence[sympy.Symbol],
        columns: np.ndarray,
        max_bytes: int = DEFAULT_BYTES,
        by_row: bool = False,
    ) -> None:
        self._columns = dict(zip(symbols, columns, strict=True))
        self._rows = columns.shape[1]
        self._capacity = max(2, max_bytes // (2 * (8 * self._rows + _ENTRY_BYTES)))
        self._by_row = by_row
        self._functions: dict[Any, Callable[..., Any]] = {}
        self._young: dict[Interned, Any] = {}
        self._old: dict[Interned, Any] = {}

    @staticmethod
    def guard() -> np.errstate:
        """The context in which an undefined value raises `FloatingPointError`."""
        return np.errstate(divide="raise", invalid="raise", over="ignore", under="ignore")

    def vector(self, node: Interned) -> np.ndarray:
        """One value for each row, for a constant too."""
        values = self.of(node)
        return values if np.ndim(values) else np.full(self._rows, values)

    def of(self, node: Interned) -> Any:
        """One value for each row, or a scalar for a constant."""
        values = self._young.get(node)
        if values is not None:
            return values
        if node.value is not None:
            return np.float64(node.value)
        values = self._old.pop(node, None)
        if values is None:
            values = self._compute(node)
        if len(self._young) >= self._capacity:
            self._old, self._young = self._young, {}
        self._young[node] = values
        return values

    def _compute(self, node: Interned) -> Any:
        head, args = node.head, node.args
        if not args:
            return self._leaf(node.expr)
        values = self.of(args[0])
        if head is Add or head is Mul:  # The first result is a new array, and is reused.
            second = self.of(args[1])
            values = values + second if head is Add else values * second
            for arg in args[2:]:
                if head is Add:
                    values += self.of(arg)
                else:
                    values *= self.of(arg)
            return values
        function = self._functions.get((head, len(args))) or self._look_up(head, len(args))
        if head in PERIODIC_JUMPS:
            values = self._by_division(args[0], values)
        if head is sympy.Min or head is sympy.Max:
            for arg in args[1:]:
                values = function(values, self.of(arg))
            return values
        if len(args) == 1:
            return function(values)
        if head is Pow and not self._by_row:
            return _power(function, values, args[1].value, self.of(args[1]))
        return function(values, *map(self.of, args[1:]))

    @np.errstate(all="ignore")
    def _by_division(self, argument: Interned, values: Any) -> Any:
        """The argument's `values` again, so that rounding carries no row across a jump."""
        top, bottom = as_quotient(argument.expr)
        if bottom == 1:
            return values
        table = InternTable()
        quotients = self.of(table.intern(top)) / self.of(table.intern(bottom))
        return np.where(np.isfinite(values + quotients), quotients, values)[()]

    def _leaf(self, expr: sympy.Expr) -> Any:
        if expr.is_Symbol:
            return self._columns[expr]
        return np.float64(expr if expr.is_real else np.nan)

    def _look_up(self, head: Any, arity: int) -> Callable[..., Any]:
        """The function that computes nodes with this head, which is kept for the next one."""
        primitive = primitive_of(head, arity)
        function, is_defined_at = primitive.evaluate, primitive.is_defined_at

        def real_or_nan(*args: Any) -> Any:
            values = function(*args)
            defined = np.imag(values) == 0
            if is_defined_at is not None:
                defined = defined & is_defined_at(*np.broadcast_arrays(*args))
            for arg in args:
                defined = defined & ~np.isnan(arg)
            return np.where(defined, np.real(values), np.nan)[()]

        # SciPy's functions and composite ones do not reliably raise NumPy's floating-point flags.
        flagged = not self._by_row and head in _RAISES_FLAGS
        self._functions[head, arity] = function if flagged else _quietly(real_or_nan)
        return self._functions[head, arity]


def _quietly(function: Callable[..., Any]) -> Callable[..., Any]:
    return np.errstate(all="ignore")(function)


def _power(function: Callable[..., Any], base: Any, degree: Any, exponent: Any) -> Any:
    """Small whole powers by multiplying, which is many times faster than `pow`."""
    if not isinstance(degree, int) or not 0 < abs(degree) <= _LARGEST_MULTIPLIED_POWER:
        return function(base, float(exponent) if degree is not None else exponent)
    product = base
    for _ in range(abs(degree) - 1):
        product = product * base
    return product if degree > 0 else 1.0 / product


def evaluate(expr: sympy.Expr, names: Sequence[str], columns: np.ndarray) -> np.ndarray:
    """The expression's value on each row, NaN where it is not defined.

    >>> evaluate(sympy.atan(1 / sympy.Symbol("x")), ["x"], np.array([[0.0, 1.0]])).round(3)
    array([  nan, 0.785])
    """
    values = values_by_name(expr, names, columns)
    with np.errstate(all="ignore"):
        return np.array(values.vector(InternTable().intern(expr)), dtype=float)


def values_by_name(expr: sympy.Expr, names: Sequence[str], columns: np.ndarray) -> Values:
    """Row-by-row values in which the expression's symbols match columns by name alone."""
    position = {name: index for index, name in enumerate(names)}
    symbols = list(sympy.ordered(expr.free_symbols))
    for symbol in symbols:
        if symbol.name not in position:
            known = ", ".join(map(repr, names))
            raise ValueError(f"there is no column {symbol.name!r}; the columns are {known}")
    chosen = np.asarray(columns, dtype=float)[[position[symbol.name] for symbol in symbols]]
    return Values(symbols, chosen, by_row=True)
