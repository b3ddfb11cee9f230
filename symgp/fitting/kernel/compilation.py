"""How the kernel is compiled: Numba's options, and a cache in the user's folder."""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import platformdirs
import sympy

from symgp.algebra import conditionals, primitives
from symgp.fitting import nodes

# Reordering lets sums be vectorised. NaN and infinity must keep their meaning.
_OPTIONS = {
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "nsz"},
    "no_cfunc_wrapper": True,
}
# Without reference counts or an entry point from Python, a function compiles and runs much faster.
HELPER_OPTIONS = {**_OPTIONS, "no_cpython_wrapper": True, "_nrt": False}


def entry_point(function: Callable[..., Any]) -> Any:
    """Compile on first use, keeping the result for later processes where that is possible."""
    previous, numba.config.CACHE_DIR = numba.config.CACHE_DIR, _cache_folder()
    try:
        return numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # No folder can be written.
        return numba.njit(**_OPTIONS)(function)
    finally:
        numba.config.CACHE_DIR = previous


def helper(function: Callable[..., Any]) -> Any:
    """Compile a function that only the kernel calls, and that allocates nothing."""
    return numba.njit(**HELPER_OPTIONS)(function)


def allocating_helper(function: Callable[..., Any]) -> Any:
    """Compile a function that only the kernel calls, and that makes arrays or Python objects."""
    return numba.njit(no_cpython_wrapper=True, _nrt=True, **_OPTIONS)(function)


def _cache_folder() -> str:
    """Numba misses changes to what a kernel calls, so the folder's name covers them all."""
    sources = sorted(Path(__file__).parent.glob("*.py"))
    sources += [Path(str(module.__file__)) for module in (nodes, primitives, conditionals)]
    digest = hashlib.sha256(sympy.__version__.encode() + b"".join(map(Path.read_bytes, sources)))
    return str(platformdirs.user_cache_path("symgp") / digest.hexdigest()[:16])
