"""SymPy expressions as rows of a table, each distinct subexpression once.

A row is a head's name and the numbers of earlier rows. Reading evaluates nothing, so an expression
comes back exactly as it was, and no row can start a long computation.
"""

from __future__ import annotations

from typing import Any

import sympy
from sympy.core.function import AppliedUndef
from sympy.functions.elementary.piecewise import ExprCondPair
from sympy.functions.special.hyper import TupleArg

from symgp.algebra.primitives import Defined, Primitive
from symgp.algebra.sympy_internals import (
    DOUBLE_BITS,
    binary_float,
    precision_of,
    raw_float,
    unevaluated,
)

MAX_NODES, MAX_DEPTH, MAX_PRECISION = 2_000_000, 250, 10_000_000

_ATOMS = {
    type(atom).__name__: atom
    for atom in (
        *(sympy.pi, sympy.E, sympy.EulerGamma, sympy.Catalan, sympy.GoldenRatio, sympy.oo),
        *(-sympy.oo, sympy.nan, sympy.true, sympy.false, sympy.Integers, sympy.Reals, sympy.Id),
    )
}
_CONTAINERS = (sympy.Lambda, sympy.Tuple, ExprCondPair, TupleArg)
_HEADS = {
    head.__name__: head
    for head in (
        *(f for f in vars(sympy.functions).values() if isinstance(f, sympy.FunctionClass)),
        *(sympy.Add, sympy.Mul, sympy.Pow, sympy.Mod, sympy.Contains, *_CONTAINERS),
        *(sympy.Eq, sympy.Ne, sympy.Lt, sympy.Le, sympy.Gt, sympy.Ge),
        *(sympy.And, sympy.Or, sympy.Not, sympy.Xor, sympy.ITE),
    )
}


class ExpressionWriter:
    def __init__(self) -> None:
        self.rows: list[list[Any]] = []
        self._numbers: dict[sympy.Basic, int] = {}

    def add(self, expr: sympy.Basic) -> int:
        """The number of the expression's row."""
        if expr not in self._numbers:
            self.rows.append(self._row(expr))
            self._numbers[expr] = len(self.rows) - 1
        return self._numbers[expr]

    def _row(self, expr: sympy.Basic) -> list[Any]:
        name = type(expr).__name__
        if isinstance(expr, sympy.Symbol):
            assumed = {k: v for k, v in expr.assumptions0.items() if k != "commutative"}
            return ["Symbol", expr.name, assumed, getattr(expr, "dummy_index", None)]
        if isinstance(expr, sympy.Rational):
            return ["Rational", whole_to_json(expr.p), whole_to_json(expr.q)]
        if isinstance(expr, sympy.Float):
            if precision_of(expr) == DOUBLE_BITS and 1e-300 < abs(float(expr)) < 1e300:
                return ["Double", float(expr)]
            sign, mantissa, exponent, _ = raw_float(expr)
            signed = whole_to_json(-mantissa if sign else mantissa)
            return ["Float", signed, exponent, precision_of(expr)]
        if _ATOMS.get(name) is expr:
            return [name]
        args = list(map(self.add, expr.args))
        if isinstance(expr, Defined):
            return ["Defined", name, self.add(expr.definition), *args]
        if isinstance(expr, AppliedUndef):
            return ["Call", name, *args]
        if _HEADS.get(name) is not type(expr):
            raise ValueError(f"a formula that holds {name} cannot be saved")
        return [name, *args]


def read_expressions(rows: list[list[Any]]) -> list[sympy.Basic]:
    built: list[sympy.Basic] = []
    measures: list[tuple[int, int]] = []
    for head, *rest in rows:
        numbers = rest[1:] if head in ("Defined", "Call") else rest if head in _HEADS else []
        if not all(type(number) is int and 0 <= number < len(built) for number in numbers):
            raise ValueError("a formula refers to a part that is not there")
        size = 1 + sum(measures[number][0] for number in numbers)
        depth = 1 + max((measures[number][1] for number in numbers), default=0)
        if size > MAX_NODES or depth > MAX_DEPTH:
            raise ValueError(f"a formula is past {MAX_NODES:,} nodes or {MAX_DEPTH} levels")
        built.append(_node(head, rest, [built[number] for number in numbers]))
        measures.append((size, depth))
    return built


def _node(head: str, rest: list[Any], args: list[sympy.Basic]) -> sympy.Basic:
    match head, rest:
        case "Symbol", [str(name), dict(assumed), None]:
            return sympy.Symbol(name, **assumed)
        case "Symbol", [str(name), dict(assumed), int(index)]:
            return sympy.Dummy(name, index, **assumed)
        case "Rational", [top, bottom]:
            return sympy.Rational(whole_from_json(top), whole_from_json(bottom))
        case "Double", [float(value)]:
            return sympy.Float(value)
        case "Float", [mantissa, int(exponent), int(precision)]:
            if max(abs(exponent), abs(precision)) > MAX_PRECISION:
                raise ValueError(f"a number is past {MAX_PRECISION:,} bits")
            return binary_float(whole_from_json(mantissa), exponent, precision)
        case "Call", [str(name), *_]:
            return sympy.Function(name)(*args)
        case "Defined", [str(name), *_]:
            return Primitive(name, args[0]).head(*args[1:], evaluate=False)  # type: ignore[misc]
    if head in _ATOMS:
        return _ATOMS[head]
    if head not in _HEADS:
        raise ValueError(f"a formula holds the unknown part {head!r:.40}")
    return unevaluated(_HEADS[head], args)


def whole_to_json(value: int) -> int | str:
    """Hexadecimal if it is long, since readers of JSON round or refuse long integers."""
    return int(value) if abs(value) < 2**53 else hex(value)


def whole_from_json(value: int | str) -> int:
    return value if isinstance(value, int) else int(value, 16)
