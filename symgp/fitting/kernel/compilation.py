"""The kernel as Numba compiles it. Only this module imports Numba, which takes a while."""

from __future__ import annotations

import math
import shutil
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any

import numba
import numpy as np
from numba.extending import overload

from symgp.fitting.kernel import entry, functions, passes, vector_math, vectors
from symgp.process.settings import numba_cache_folder

# There is no fast math, since reordered or fused arithmetic would differ from the uncompiled.
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}
# Without reference counts or an entry point from Python, a function compiles and runs much faster.
_HELPER = {**_OPTIONS, "no_cpython_wrapper": True, "_nrt": False}
_SIGNATURE = (
    "(i8[:, ::1], f8[::1], f8[:, :, ::1], f8[:, ::1], f8[:, ::1], i8[:, ::1], f8[:, ::1],"
    " f8[:, :, ::1], f8, f8, f8, i8, f8, b1)"
)


def compiled_kernel(folder: Path | None) -> Any:
    """`entry.run` in machine code, or None if the user has turned Numba off."""
    return None if numba.config.DISABLE_JIT else compiled(twin(entry.run), _SIGNATURE, folder)


def compiled(function: Callable[..., Any], signature: str, folder: Path | None) -> Any:
    """Compile a function, with a cache in this folder if that can be written."""
    dispatcher = _dispatcher(function, folder)
    # A damaged file may raise anything. A full disk does so only once the code is ready.
    with suppress(Exception):
        dispatcher.compile(signature)
    if not dispatcher.signatures:
        if folder is not None:
            shutil.rmtree(folder, ignore_errors=True)
        dispatcher = _dispatcher(function, None if folder is None or folder.exists() else folder)
        with suppress(OSError):
            dispatcher.compile(signature)
    dispatcher.disable_compile()
    return dispatcher


def _dispatcher(function: Callable[..., Any], folder: Path | None) -> Any:
    if folder is not None:
        with numba_cache_folder(str(folder)), suppress(RuntimeError):
            dispatcher = numba.njit(cache=True, **_OPTIONS)(function)
            # If the folder cannot be written, Numba picks one whose name ignores the sources.
            if Path(dispatcher.stats.cache_path).is_relative_to(folder):
                return dispatcher
    return numba.njit(**_OPTIONS)(function)


def _call_back(code: int, node: int, ends: Any, outputs: Any, partials: Any) -> None:
    # No view that a helper made may go back to Python: without reference counts it has no owner.
    with numba.objmode():
        functions.apply_in_numpy(code, node, ends, outputs, partials)


# What these functions are in machine code.
_FORMS: dict[Any, Any] = {
    # An index that might be negative would keep a loop from being vectorised.
    vectors.entries: lambda vector: range(np.uintp(len(vector))),
    vectors.where: lambda condition, if_true, if_false: if_true if condition else if_false,
    vectors.dot: lambda first, second: np.dot(first, second),
    vector_math.to_bits: lambda x: np.float64(x).view(np.int64),
    vector_math.from_bits: lambda bits: np.int64(bits).view(np.float64),
}


def twin(function: Any) -> Callable[..., Any]:
    """A copy of a function that calls compiled helpers. The original stays as it is for Python."""
    names = {"__name__": function.__module__}
    for name in function.__globals__.keys() & function.__code__.co_names:
        value = function.__globals__[name]
        names[name] = _helper(value) if isinstance(value, FunctionType) else value
    return FunctionType(function.__code__, names)


@cache
def _helper(function: Any) -> Any:
    if function is functions.apply_built_in:
        return _all_loops
    if function is functions.apply_in_numpy:
        return numba.njit(**_HELPER | {"_nrt": True})(_call_back)
    # A loop is vectorised only if all that it calls is inlined. And on few rows, passing the tuples
    # of arrays to a helper for each node would take as long as the helper's work.
    is_inlined = function.__module__ in (vector_math.__name__, vectors.__name__) or (
        function.__module__ == passes.__name__ and function.__name__.startswith("_")
    )
    return numba.njit(forceinline=is_inlined, **_HELPER)(twin(_FORMS.get(function, function)))


def _all_loops(*arguments: Any) -> None:
    """The name by which compiled code calls the generated function."""


# Numba asks for this only when it compiles, which spares every later start the differentiating.
@overload(_all_loops, jit_options=_HELPER, strict=False)
def _generated(*types: Any) -> Any:
    return twin(functions.generated(range(functions.COMPILED_COUNT), math))
