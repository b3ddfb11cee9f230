"""The primitives inside the kernel: loops generated from their records, or calls back to NumPy."""

from __future__ import annotations

import math
from functools import cache

import numpy as np
import sympy
from sympy.printing.pycode import PythonCodePrinter

from symgp.algebra.primitives import BUILT_IN, PROTECTED, Primitive, primitive_of
from symgp.fitting.kernel import vector_math
from symgp.fitting.kernel.compiler.directives import Generated, call_back
from symgp.fitting.nodes import Nodes, NodeValues

# Those without a head are sums, products and constant powers, which are kinds of node. The
# derivative of gamma needs the digamma function, which the C library lacks.
_COMPILED = [
    BUILT_IN["pow"],
    *(p for p in (BUILT_IN | PROTECTED).values() if p.head not in (None, sympy.gamma)),
]
COMPILED_COUNT = len(_COMPILED)
# The primitives by code. Those that are not compiled are added as they are met.
_primitives: list[Primitive] = list(_COMPILED)
_COMPILED_CODES = {p.head or sympy.Pow: code for code, p in enumerate(_COMPILED)}


@cache
def function_code(head: type, arity: int) -> int:
    """The kind of a node that calls this function. From `COMPILED_COUNT` up, NumPy computes it."""
    if head in _COMPILED_CODES:
        return _COMPILED_CODES[head]
    _primitives.append(primitive_of(head, arity))
    return len(_primitives) - 1


class _ScalarPrinter(PythonCodePrinter):
    """A printer of code for one row, in which NaN passes through every function."""

    def _call(self, name: str, expr: sympy.Expr) -> str:
        return f"{name}({', '.join(map(self._print, expr.args))})"

    def _print_sign(self, expr: sympy.Expr) -> str:
        return self._call("sign", expr)

    def _print_Min(self, expr: sympy.Expr) -> str:
        return self._call("minimum", expr)

    def _print_Max(self, expr: sympy.Expr) -> str:
        return self._call("maximum", expr)

    def _print_Heaviside(self, expr: sympy.Expr) -> str:
        return f"(0.5 + 0.5 * sign({self._print(expr.args[0])}))"

    def _print_from_vector_math(self, expr: sympy.Expr) -> str:
        return self._call(type(expr).__name__, expr)

    _print_exp = _print_log = _print_sin = _print_cos = _print_from_vector_math


def _loop_source(code: int, primitive: Primitive) -> list[str]:
    """The lines that fill in a node's outputs, and SymPy's partial derivative for each child."""
    show = _ScalarPrinter().doprint
    variables = primitive.derivatives[0].variables
    bodies = [primitive.form(*variables), *(partial.expr for partial in primitive.derivatives)]
    # A variable keeps its first type, so no two loops may share these names.
    shared, (output, *partials) = sympy.cse(bodies, sympy.numbered_symbols(f"shared{code}_"))
    return [
        "for row in range(len(out)):",
        *(f" {variable} = in{i}[row]" for i, variable in enumerate(variables)),
        *(f" {name} = {show(body)}" for name, body in shared),
        f" out[row] = {show(output)}",
        *(f" partial{i}[row] = {show(body)}" for i, body in enumerate(partials)),
    ]


def _source() -> str:
    """A function with the arguments of `apply_in_numpy`, and one loop for each primitive."""
    lines = ["out = outputs[node]", "child = node + 1"]
    for i in range(max(primitive.arity for primitive in _COMPILED)):
        lines += [f"in{i}, partial{i} = outputs[child], partials[child]"]
        lines += ["child = min(ends[child], len(ends) - 1)"]
    for code, primitive in enumerate(_COMPILED):
        lines += [f"if code == {code}:", *(f" {line}" for line in _loop_source(code, primitive))]
    return "\n ".join(["def apply(code, node, ends, outputs, partials):", *lines])


# The source is made from the built-in records alone, never from users' text.
_apply_compiled = Generated(_source, {"math": math, **vector_math.FUNCTIONS})


def apply_in_numpy(
    code: int, node: int, ends: np.ndarray, outputs: np.ndarray, partials: np.ndarray
) -> None:
    """The function that the kernel calls back, for a primitive that is not compiled."""
    primitive = _primitives[code]
    children = [node + 1]
    while ends[children[-1]] < ends[node]:
        children.append(ends[children[-1]])
    with np.errstate(all="ignore"):
        arguments = [outputs[child] for child in children]
        output = primitive.evaluate(*arguments)
        outputs[node] = np.where(np.imag(output) == 0, np.real(output), np.nan)
        for child, partial in zip(children, primitive.partials, strict=True):
            partials[child] = np.real(partial(*arguments))


def apply_function(node: int, nodes: Nodes, values: NodeValues) -> None:
    """Fill in a node's outputs, and its partial derivative with respect to each child."""
    code = nodes.kinds[node]
    if code < COMPILED_COUNT:
        _apply_compiled(code, node, nodes.ends, values.outputs, values.partials)
    else:
        call_back(code, node, nodes.ends, values.outputs, values.partials)
