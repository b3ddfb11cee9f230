"""The primitives inside the kernel: loops generated from their records, or calls back to NumPy."""

from __future__ import annotations

import math
from functools import cache
from typing import Any

import numba
import numpy as np
import sympy
from numba.extending import overload
from sympy.printing.pycode import PythonCodePrinter

from symgp.algebra.primitives import BUILT_IN, PROTECTED, Primitive, primitive_of
from symgp.fitting.kernel import vector_math
from symgp.fitting.kernel.compilation import HELPER_OPTIONS, allocating_helper, helper
from symgp.fitting.nodes import Nodes, NodeValues

# Those without a head are sums, products and constant powers, which are kinds of node. The
# derivative of gamma needs the digamma function, which Numba lacks.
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
        return self._call("np.sign", expr)

    def _print_Min(self, expr: sympy.Expr) -> str:
        return self._call("np.minimum", expr)

    def _print_Max(self, expr: sympy.Expr) -> str:
        return self._call("np.maximum", expr)

    def _print_Heaviside(self, expr: sympy.Expr) -> str:
        return f"(0.5 + 0.5 * np.sign({self._print(expr.args[0])}))"

    def _print_from_vector_math(self, expr: sympy.Expr) -> str:
        return self._call(type(expr).__name__, expr)

    _print_exp = _print_log = _print_sin = _print_cos = _print_from_vector_math


def _loop_source(primitive: Primitive) -> list[str]:
    """The lines that fill in a node's outputs, and SymPy's partial derivative for each child."""
    show = _ScalarPrinter().doprint
    variables = primitive.derivatives[0].variables
    bodies = [primitive.form(*variables), *(partial.expr for partial in primitive.derivatives)]
    shared, (output, *partials) = sympy.cse(bodies, sympy.numbered_symbols("shared"))
    return [
        "for row in range(len(out)):",
        *(f" {variable} = in{i}[row]" for i, variable in enumerate(variables)),
        *(f" {name} = {show(body)}" for name, body in shared),
        f" out[row] = {show(output)}",
        *(f" partial{i}[row] = {show(body)}" for i, body in enumerate(partials)),
    ]


def _source() -> str:
    """A function with the arguments of `_apply_compiled`, and one loop for each primitive."""
    lines = ["out = outputs[node]", "child = node + 1"]
    for i in range(max(primitive.arity for primitive in _COMPILED)):
        lines += [f"in{i}, partial{i} = outputs[child], partials[child]"]
        lines += ["child = min(ends[child], len(ends) - 1)"]
    for code, primitive in enumerate(_COMPILED):
        lines += [f"if code == {code}:", *(f" {line}" for line in _loop_source(primitive))]
    return "\n ".join(["def apply(code, node, ends, outputs, partials):", *lines])


def _apply_compiled(
    code: int, node: int, ends: np.ndarray, outputs: np.ndarray, partials: np.ndarray
) -> None:
    """The name by which the kernel calls the generated function."""
    raise NotImplementedError("only the compiled kernel can call this")


# Numba asks for this only when it compiles, which spares every later start the differentiating.
@overload(_apply_compiled, jit_options=HELPER_OPTIONS, strict=False)
def _generated(*types: Any) -> Any:
    namespace: dict[str, Any] = {"math": math, "np": np, **vector_math.FUNCTIONS}
    exec(_source(), namespace)  # Made from the built-in records alone, never from users' text.
    return namespace["apply"]


def _apply_in_numpy(
    code: int, node: int, ends: np.ndarray, outputs: np.ndarray, partials: np.ndarray
) -> None:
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


@allocating_helper
def _call_back(
    code: int, node: int, ends: np.ndarray, outputs: np.ndarray, partials: np.ndarray
) -> None:
    # No view that a helper made may go back to Python: without reference counts it has no owner.
    with numba.objmode():
        _apply_in_numpy(code, node, ends, outputs, partials)


@helper
def apply_function(node: int, nodes: Nodes, values: NodeValues) -> None:
    """Fill in a node's outputs, and its partial derivative with respect to each child."""
    code = nodes.kinds[node]
    if code < COMPILED_COUNT:
        _apply_compiled(code, node, nodes.ends, values.outputs, values.partials)
    else:
        _call_back(code, node, nodes.ends, values.outputs, values.partials)
