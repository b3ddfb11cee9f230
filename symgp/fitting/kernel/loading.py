"""The kernel's machine code, which a process loads once, from the user's cache if it is there."""

from __future__ import annotations

import threading
from pathlib import Path

import platformdirs
import sympy

from symgp.algebra import conditionals, primitives
from symgp.fitting import nodes
from symgp.fitting.kernel import entry
from symgp.fitting.kernel.compiler.machine_code import MachineCode
from symgp.fitting.kernel.functions import apply_in_numpy
from symgp.semantics import dataset

_lock = threading.Lock()
_loaded: list[MachineCode] = []


def is_loaded() -> bool:
    return bool(_loaded)


def machine_code() -> MachineCode:
    """The compiled `entry.run`. Of several threads, one loads it while the others wait."""
    if not _loaded:
        with _lock:
            if not _loaded:
                _loaded.append(
                    MachineCode(entry.run, entry.ARGUMENTS, apply_in_numpy, _folder(), _sources())
                )
    return _loaded[0]


def _folder() -> Path | None:
    """The user's cache folder, or None for a user who has no home."""
    try:
        folder = platformdirs.user_cache_path("symgp")
    except RuntimeError:
        return None
    return folder if folder.is_absolute() else None


def _sources() -> bytes:
    """All that the kernel is made from, so that code made from anything else is not used."""
    paths = sorted(Path(__file__).parent.glob("*.py"))
    paths += [Path(str(module.__file__)) for module in (nodes, primitives, conditionals, dataset)]
    return sympy.__version__.encode() + b"".join(map(Path.read_bytes, paths))
