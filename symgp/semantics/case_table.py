"""The values of any expression that `evolve` breeds, numeric or logical, on a table of cases.

Logic has three values: 1, 0 and NaN for undefined. An undefined operand does no harm where the
other one settles the result, as in `False & undefined`.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any

import numpy as np
import sympy
from sympy import Basic
from sympy.logic.boolalg import BooleanAtom

from symgp.algebra.primitives import primitive_of
from symgp.algebra.programs.program import Program
from symgp.process.turns import thread_safe

_ENTRY_BYTES = 700  # With the expression that an entry keeps alive.


def _and(first: Any, second: Any) -> Any:
    return np.where(np.fmin(first, second) == 0, 0.0, first * second)


def _or(first: Any, second: Any) -> Any:
    return np.where(np.fmax(first, second) == 1, 1.0, first + second)


def _choose(condition: Any, then: Any, otherwise: Any) -> Any:
    return np.where(condition == 1, then, np.where(condition == 0, otherwise, np.nan))


# Operations on any number of arguments, which are applied to two at a time.
_FOLDED: dict[type, Callable[[Any, Any], Any]] = {
    sympy.Add: operator.add,
    sympy.Mul: operator.mul,
    sympy.Min: np.minimum,
    sympy.Max: np.maximum,
    sympy.And: _and,
    sympy.Or: _or,
    sympy.Xor: lambda first, second: abs(first - second),
}
_LOGICAL: dict[type, Callable[..., Any]] = {
    sympy.Not: lambda truth: 1 - truth,
    sympy.ITE: _choose,
    sympy.Implies: lambda premise, conclusion: _or(1 - premise, conclusion),
    sympy.Equivalent: lambda *truths: _or(reduce(_and, truths), 1 - reduce(_or, truths)),
}
# Operations that are undefined wherever an argument is, as the primitives are.
_STRICT: dict[type, Callable[..., Any]] = {
    sympy.Lt: np.less,
    sympy.Le: np.less_equal,
    sympy.Gt: np.greater,
    sympy.Ge: np.greater_equal,
    sympy.Eq: np.equal,
    sympy.Ne: np.not_equal,
    sympy.Pow: np.power,
}


@thread_safe
class CaseTable:
    """A case table holds columns of numbers or truth values by name, from a dict or a DataFrame.

    Values are cached per subexpression, within about `max_bytes`, so a child costs little more
    than the nodes in which it differs from its parents.

    >>> x = sympy.Symbol("x")
    >>> cases = CaseTable({"x": [-1, 0, 4]})
    >>> cases.values(sympy.sqrt(x)), cases.values(x > 0)
    (array([nan,  0.,  2.]), array([0., 0., 1.]))
    """

    def __init__(self, columns: Mapping[Any, Any], max_bytes: int = 64 << 20) -> None:
        if not hasattr(columns, "items"):
            raise TypeError("columns must map names to values, such as {'x': [1, 2, 3]}")
        self._columns = {
            str(getattr(name, "name", name)): _column(name, values)
            for name, values in columns.items()
        }
        lengths = sorted({len(column) for column in self._columns.values()})
        if len(lengths) != 1:
            raise ValueError(f"there must be columns of one length, but the lengths are {lengths}")
        self.rows = lengths[0]
        self._max_bytes = max_bytes
        self._capacity = max_bytes // (8 * self.rows + _ENTRY_BYTES)
        self._plain = _CaseEvaluator(self._columns, {}, self._capacity)

    def __reduce__(self) -> tuple[Any, ...]:
        return CaseTable, (self._columns, self._max_bytes)

    @np.errstate(all="ignore")
    def values(self, expr: Basic | Program) -> np.ndarray:
        """A float for each case: 1 and 0 for true and false, NaN where undefined or infinite.

        What is undefined in a branch that is not taken does no harm.
        """
        if isinstance(expr, Program):
            evaluator = _CaseEvaluator(self._columns, dict(expr.definitions), self._capacity)
            values = evaluator.of(expr.output)
        else:
            values = self._plain.of(sympy.sympify(expr, strict=True))
        return np.where(np.isfinite(values), values, np.full(self.rows, np.nan))


def _column(name: Any, values: Any) -> np.ndarray:
    try:
        column = np.array(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"column {name!r} must hold numbers or truth values: {error}") from error
    if column.ndim != 1:
        raise ValueError(f"column {name!r} must be a list of values, but has shape {column.shape}")
    return column


class _CaseEvaluator:
    """An evaluator is one scope: the columns, a program's definitions, and a call's arguments."""

    def __init__(
        self,
        columns: dict[str, Any],
        definitions: dict[str, sympy.Lambda],
        capacity: int,
        arguments: Mapping[Basic, Any] | None = None,
    ) -> None:
        self._columns, self._definitions, self._capacity = columns, definitions, capacity
        self._arguments = arguments or {}
        # By identity, which is far quicker than SymPy's equality. An entry holds its expression.
        self._cache: dict[int, tuple[Any, Basic]] = {}

    def of(self, expr: Basic) -> Any:
        entry = self._cache.get(id(expr))
        if entry is None:
            entry = (self._compute(expr), expr)
            if len(self._cache) >= self._capacity:
                self._cache.clear()
            self._cache[id(expr)] = entry
        return entry[0]

    def _compute(self, expr: Basic) -> Any:
        head: Any = type(expr)
        if head is sympy.Piecewise:
            values: Any = np.float64(np.nan)
            for value, condition in reversed(expr.args):
                taken = self.of(value)
                is_default = condition is sympy.true
                values = taken if is_default else _choose(self.of(condition), taken, values)
            return values
        args = [self.of(arg) for arg in expr.args]
        if not args:
            return self._leaf(expr)
        if head in _FOLDED:
            return reduce(_FOLDED[head], args)
        if head in _LOGICAL:
            return _LOGICAL[head](*args)
        if head.__name__ in self._definitions:
            return self._call(self._definitions[head.__name__], args)
        values = (_STRICT.get(head) or primitive_of(head, len(args)).evaluate)(*args)
        if np.iscomplexobj(values):
            values = np.where(values.imag == 0, values.real, np.nan)
        # Adding 0*v turns an infinity into NaN, and keeps NaN from being lost, as in 1**NaN.
        return reduce(lambda total, part: total + 0.0 * part, [values, *args], values)

    def _call(self, definition: sympy.Lambda, args: list[Any]) -> Any:
        arguments = dict(zip(definition.variables, args, strict=True))
        inner = _CaseEvaluator(self._columns, self._definitions, self._capacity, arguments)
        return inner.of(definition.expr)

    def _leaf(self, expr: Basic) -> Any:
        if isinstance(expr, BooleanAtom):
            return np.float64(bool(expr))
        if not expr.is_Symbol:
            return np.float64(expr if expr.is_Float or expr.is_real else np.nan)
        if expr in self._arguments:
            return self._arguments[expr]
        if expr.name in self._columns:
            return self._columns[expr.name]
        if expr.name in self._definitions:
            return self._call(self._definitions[expr.name], [])
        known = ", ".join(map(repr, self._columns))
        raise ValueError(f"there is no column {expr.name!r}; the columns are {known}")
