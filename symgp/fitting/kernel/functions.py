"""The primitives inside the kernel: loops generated from their records, or calls back to NumPy."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
import sympy
from sympy.printing.pycode import PythonCodePrinter

from symgp.algebra.primitives import BUILT_IN, PROTECTED, Primitive, primitive_of
from symgp.fitting.kernel import vector_math
from symgp.fitting.kernel.vectors import entries, where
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


class _RowPrinter(PythonCodePrinter):
    """A printer of code for a loop over `entries`, in which NaN passes through every function."""

    def _call(self, name: str, *arguments: sympy.Basic) -> str:
        return f"{name}({', '.join(map(self._print, arguments))})"

    def _print_Min(self, expr: sympy.Expr) -> str:
        return self._call("minimum", *expr.args)

    def _print_Max(self, expr: sympy.Expr) -> str:
        return self._call("maximum", *expr.args)

    def _print_Heaviside(self, expr: sympy.Expr) -> str:
        return f"(0.5 + 0.5 * sign({self._print(expr.args[0])}))"

    def _print_Piecewise(self, expr: sympy.Expr) -> str:
        (value, condition), *others = expr.args
        return self._call("where", condition, value, sympy.Piecewise(*others))

    def _print_Pow(self, expr: sympy.Expr) -> str:
        # NumPy and Numba round `**` differently.
        if expr.exp.is_Number and expr.exp < 0:
            return f"(1 / ({self._print(sympy.Pow(expr.base, -expr.exp))}))"
        if name := {sympy.S.Half: "np.sqrt", 2: "np.square"}.get(expr.exp):
            return self._call(name, expr.base)
        return self._call("power", *expr.args)

    def _print_from_vector_math(self, expr: sympy.Expr) -> str:
        return self._call(type(expr).__name__, *expr.args)

    _print_exp = _print_log = _print_sin = _print_cos = _print_sign = _print_from_vector_math


def _loop_source(primitive: Primitive) -> list[str]:
    """The lines that fill in a node's outputs, and SymPy's partial derivative for each child."""
    show = _RowPrinter().doprint
    variables = primitive.derivatives[0].variables
    bodies = [primitive.form(*variables), *(partial.expr for partial in primitive.derivatives)]
    shared, (output, *partials) = sympy.cse(bodies, sympy.numbered_symbols("shared"))
    return [
        "for row in entries(out):",
        *(f" {variable} = in{i}[row]" for i, variable in enumerate(variables)),
        *(f" {name} = {show(body)}" for name, body in shared),
        f" out[row] = {show(output)}",
        *(f" partial{i}[row] = {show(body)}" for i, body in enumerate(partials)),
    ]


def generated(codes: Sequence[int], c_library: object) -> Callable[..., None]:
    """A function with the arguments of `apply_built_in`, and one loop for each of these codes."""
    lines = ["out = outputs[node]", "child = node + 1"]
    for i in range(max(_COMPILED[code].arity for code in codes)):
        lines += [f"in{i}, partial{i} = outputs[child], partials[child]"]
        lines += ["child = min(ends[child], len(ends) - 1)"]
    for code in codes:
        lines += [f"if code == {code}:", *(f" {line}" for line in _loop_source(_COMPILED[code]))]
    names: dict[str, Any] = {"math": c_library, "np": np, "entries": entries, "where": where}
    names |= {"__name__": __name__, **vector_math.FUNCTIONS}
    # The source is made from the built-in records alone, never from users' text.
    exec("\n ".join(["def apply(code, node, ends, outputs, partials):", *lines]), names)
    apply: Callable[..., None] = names["apply"]
    return apply


class _MathOnArrays:
    """These are the functions of `math`, for arrays. NumPy's own may differ in the last bit."""

    pi = math.pi

    def __getattr__(self, name: str) -> Callable[..., np.ndarray]:
        function = getattr(math, name)

        def on_one_row(*arguments: float) -> Any:
            try:
                return function(*arguments)
            except (ValueError, OverflowError):
                return getattr(np, name)(*arguments)  # NaN, or an infinity.

        return np.vectorize(on_one_row, [float])


@cache
def _uncompiled(code: int) -> Callable[..., None]:
    return generated([code], _MathOnArrays())


def apply_built_in(
    code: int, node: int, ends: np.ndarray, outputs: np.ndarray, partials: np.ndarray
) -> None:
    """Run a primitive's generated loop. In machine code this is one function with all the loops."""
    _uncompiled(code)(code, node, ends, outputs, partials)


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
        apply_built_in(code, node, nodes.ends, values.outputs, values.partials)
    else:
        apply_in_numpy(code, node, nodes.ends, values.outputs, values.partials)
