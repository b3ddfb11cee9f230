"""Numba kernels: generating those of the primitives, and caching all in the user's folder."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np
import platformdirs
import sympy
from sympy.printing.pycode import PythonCodePrinter

from symgp.algebra.primitives import BUILT_IN, Primitive, primitive_of
from symgp.fitting import vector_math
from symgp.fitting.plan_layout import END, KIND, OUTPUT, PARTIAL

# Reordering lets sums be vectorised. NaN and infinity must keep their meaning.
_OPTIONS = {"error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz"}}
_COMPILED = [
    BUILT_IN[name]
    for name in (
        *("exp", "log", "sin", "cos", "tan", "asin", "acos", "atan"),
        *("sinh", "cosh", "tanh", "abs", "erf", "pow"),
    )
]
_primitives: list[Primitive] = list(_COMPILED)


@cache
def function_code(head: type, arity: int) -> int:
    """The number by which kernels know a function. Others than the compiled ones call NumPy."""
    primitive = primitive_of(head, arity)
    if primitive not in _primitives:
        _primitives.append(primitive)
    return _primitives.index(primitive)


class _Printer(PythonCodePrinter):
    def _print_sign(self, expr: sympy.Expr) -> str:
        return f"np.sign({self._print(expr.args[0])})"

    def _print_Function(self, expr: sympy.Expr) -> str:
        return f"{type(expr).__name__}({self._print(expr.args[0])})"

    _print_exp = _print_log = _print_sin = _print_cos = _print_Function


def _generate_source() -> str:
    """One loop for each primitive, giving its output and SymPy's partial derivatives."""
    printer = _Printer()
    lines = ["def apply(code, node, end, outputs, partials):", " out = outputs[node]"]
    lines += [" child0 = node + 1", " child1 = min(end[child0], len(end) - 1)"]
    lines += [f" in{i}, slope{i} = outputs[child{i}], partials[child{i}]" for i in range(2)]
    for code, primitive in enumerate(_COMPILED):
        variables = primitive.derivatives[0].variables
        bodies = [primitive.form(*variables), *(slope.expr for slope in primitive.derivatives)]
        shared, (output, *slopes) = sympy.cse(bodies)
        lines += [f" if code == {code}:", "  for row in range(len(out)):"]
        lines += [f"   {variable} = in{i}[row]" for i, variable in enumerate(variables)]
        lines += [f"   {name} = {printer.doprint(body)}" for name, body in shared]
        lines += [f"   out[row] = {printer.doprint(output)}"]
        lines += [f"   slope{i}[row] = {printer.doprint(body)}" for i, body in enumerate(slopes)]
    return "\n".join(lines)


_SOURCE = _generate_source()


@cache
def _cache_folder() -> str:
    """Numba misses changes to what a kernel calls, so the folder's name covers them all."""
    here = Path(__file__).parent
    sources = sorted(
        [
            *here.glob("*_kernels.py"),
            here / "vector_math.py",
            here / "plan_layout.py",
            Path(__file__),
        ]
    )
    digest = hashlib.sha256(_SOURCE.encode() + b"".join(map(Path.read_bytes, sources)))
    return str(platformdirs.user_cache_path("symgp") / digest.hexdigest()[:16])


def kernel(function: Callable[..., Any]) -> Any:
    """Compile on first use, keeping the result for later processes where that is possible."""
    previous, numba.config.CACHE_DIR = numba.config.CACHE_DIR, _cache_folder()
    try:
        return numba.njit(cache=True, no_cfunc_wrapper=True, **_OPTIONS)(function)
    except RuntimeError:  # No folder can be written.
        return numba.njit(no_cfunc_wrapper=True, **_OPTIONS)(function)
    finally:
        numba.config.CACHE_DIR = previous


def helper(function: Callable[..., Any]) -> Any:
    """A function that only kernels call, and that allocates nothing.

    Without reference counts or an entry point from Python it compiles and runs much faster.
    """
    return allocating_helper(function, _nrt=False)


def allocating_helper(function: Callable[..., Any], **options: bool) -> Any:
    lean = {"no_cfunc_wrapper": True, "no_cpython_wrapper": True}
    return numba.njit(**lean, **_OPTIONS, **options)(function)


def _compile_generated() -> Any:
    namespace: dict[str, Any] = {"math": math, "np": np, **vector_math.FUNCTIONS}
    exec(_SOURCE, namespace)  # Made from the built-in records alone, never from users' text.
    return helper(namespace["apply"])


_apply_compiled = _compile_generated()
_COMPILED_COUNT = len(_COMPILED)


def _apply_in_numpy(node: int, structure: np.ndarray, work: np.ndarray) -> None:
    end, outputs, partials = structure[END], work[OUTPUT], work[PARTIAL]
    primitive = _primitives[structure[KIND, node]]
    children = [node + 1]
    while end[children[-1]] < end[node]:
        children.append(end[children[-1]])
    with np.errstate(all="ignore"):
        arguments = [outputs[child] for child in children]
        output = primitive.evaluate(*arguments)
        outputs[node] = np.where(np.imag(output) == 0, np.real(output), np.nan)
        for child, partial in zip(children, primitive.partials, strict=True):
            partials[child] = np.real(partial(*arguments))


@allocating_helper
def _call_back(node: int, structure: np.ndarray, work: np.ndarray) -> None:
    # Only whole arrays may go back to Python: a view made without reference counts has no owner.
    with numba.objmode():
        _apply_in_numpy(node, structure, work)


@helper
def apply_function(node: int, structure: np.ndarray, work: np.ndarray) -> None:
    """Fill in a node's outputs, and its partial derivative with respect to each child."""
    code = structure[KIND, node]
    if code < _COMPILED_COUNT:
        _apply_compiled(code, node, structure[END], work[OUTPUT], work[PARTIAL])
    else:
        _call_back(node, structure, work)
