"""Boolean expressions on every assignment at once, with a bit for each."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from itertools import product
from operator import and_, or_, xor
from typing import Any

import sympy
from sympy import Basic

from symgp.algebra.programs.program import Program
from symgp.algebra.sympy_internals import stored_args
from symgp.process.turns import thread_safe

_MOST_VARIABLES = 20
_ENTRY_BYTES = 600  # With the expression that an entry keeps alive.
_FOLDED: dict[type, Callable[[int, int], int]] = {sympy.And: and_, sympy.Or: or_, sympy.Xor: xor}

# The name and the truth table of each function that may be called.
_Scope = tuple[tuple[str, int], ...]


class _UnknownVariable(ValueError):
    """An expression uses a variable for which the table has no column."""


@thread_safe
class TruthTable:
    """A truth table holds all 2**n assignments of n variables.

    In row r, variable i has the value of bit i of r. A column is an integer whose bit r is the
    value in row r. Columns are cached per subexpression, within about `max_bytes`.

    >>> a, b = sympy.symbols("a b")
    >>> table = TruthTable([a, b])
    >>> bin(table.bits(a & ~b)), table.misses(a | b, table.column(lambda a, b: a != b))
    ('0b10', 1)
    """

    def __init__(self, variables: Iterable[sympy.Symbol | str], max_bytes: int = 64 << 20) -> None:
        if isinstance(variables, str):
            raise TypeError(f"variables must be a list of symbols or names, not {variables!r}")
        self.names = tuple(getattr(variable, "name", variable) for variable in variables)
        if len(set(self.names)) < len(self.names):
            raise ValueError(f"a variable is listed twice in {self.names}")
        if len(self.names) > _MOST_VARIABLES:
            raise ValueError(
                f"a truth table takes at most {_MOST_VARIABLES} variables, not {len(self.names)}; "
                "use CaseTable on a sample of the assignments"
            )
        self.rows = 1
        self._columns: dict[Any, int] = {}
        for name in self.names:  # Each variable doubles the rows, and is true in the new half.
            self._columns = {n: bits | bits << self.rows for n, bits in self._columns.items()}
            self._columns[name] = ((1 << self.rows) - 1) << self.rows
            self.rows *= 2
        self._ones = (1 << self.rows) - 1
        self._max_bytes = max_bytes
        self._capacity = max_bytes // (self.rows // 7 + _ENTRY_BYTES)
        # By identity, which is far quicker than SymPy's equality. An entry holds its expression.
        self._cache: dict[tuple[int, _Scope], tuple[int, Basic]] = {}
        self._over_parameters: dict[Basic, TruthTable] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return TruthTable, (self.names, self._max_bytes)

    def column(self, rule: Callable[..., Any]) -> int:
        """The column of a Python function that takes a bool for each variable."""
        from_last_row = product((True, False), repeat=len(self.names))
        return int("".join("1" if rule(*row[::-1]) else "0" for row in from_last_row), 2)

    def misses(self, expr: Basic | Program, target: int) -> int:
        """In how many rows the expression differs from a column."""
        if not isinstance(target, int) or not 0 <= target <= self._ones:
            raise ValueError(f"target must come from column() or bits(), but is {target!r}")
        return (self.bits(expr) ^ target).bit_count()

    def bits(self, expr: Basic | Program) -> int:
        """The column of an expression, or of a program's one output."""
        if not isinstance(expr, Program):
            return self._of(sympy.sympify(expr, strict=True), ())
        scope: _Scope = ()
        try:
            for name, definition in expr.definitions:
                scope += ((name, self._table_of(definition, scope)),)
            return self._of(expr.output, scope)
        except _UnknownVariable:  # A definition may use more than its parameters.
            return self._of(expr.flat()[0], ())

    def _table_of(self, definition: sympy.Lambda, scope: _Scope) -> int:
        """A definition's own column, over all assignments of its parameters."""
        table = self._over_parameters.get(definition.signature)
        if table is None:
            table = TruthTable(definition.variables, self._max_bytes // 8)
            self._over_parameters[definition.signature] = table
        return table._of(definition.expr, scope)

    def _of(self, expr: Basic, scope: _Scope) -> int:
        key = (id(expr), scope)
        entry = self._cache.get(key)
        if entry is None:
            entry = (self._compute(expr, scope), expr)
            if len(self._cache) >= self._capacity:
                self._cache.clear()
            self._cache[key] = entry
        return entry[0]

    def _compute(self, expr: Basic, scope: _Scope) -> int:
        head = type(expr)
        parts = stored_args(expr) if head is sympy.Xor else expr.args
        args = [self._of(part, scope) for part in parts]
        if head in _FOLDED:
            return reduce(_FOLDED[head], args)
        if head is sympy.Not:
            return self._ones ^ args[0]
        if head is sympy.ITE:
            return (args[0] & args[1]) | (~args[0] & args[2])
        for name, table in scope:
            if name == head.__name__:
                return self._looked_up(table, args)
        if isinstance(expr, sympy.Symbol):
            if expr.name not in self._columns:
                raise _UnknownVariable(f"{expr} is not among the variables {self.names}")
            return self._columns[expr.name]
        if expr is sympy.true or expr is sympy.false:
            return self._ones if expr else 0
        if head is sympy.Implies:
            return (self._ones ^ args[0]) | args[1]
        if head is sympy.Equivalent:
            return reduce(and_, args) | (self._ones ^ reduce(or_, args))
        raise ValueError(f"a truth table is for logic alone, but met {expr!r}; use CaseTable")

    def _looked_up(self, table: int, args: Sequence[int]) -> int:
        """A function of columns, by Shannon's expansion of its table in the last argument."""
        if not table or not args:
            return self._ones if table else 0
        *rest, last = args
        half = 1 << len(rest)
        if_false, if_true = table & ((1 << half) - 1), table >> half
        low = self._looked_up(if_false, rest)
        if if_true == if_false:
            return low
        return (~last & low) | (last & self._looked_up(if_true, rest))
