"""A process runs the kernel uncompiled, until getting machine code seems worth its cost.

Both ways give the same bits, so the moment of the change has no effect on any result.
"""

from __future__ import annotations

import hashlib
import logging
import sys
import time
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs
import sympy

from symgp.algebra import conditionals, primitives
from symgp.algebra.meter import excuse
from symgp.fitting import nodes
from symgp.fitting.kernel import entry
from symgp.process.turns import turn
from symgp.semantics import dataset

# The seconds that an uncompiled pass takes for each node, and for each of the node's values.
_PER_NODE, _PER_VALUE = 1.5e-5, 4e-9
# Importing Numba and reading its cache take three times as many seconds. An easy fit stays
# far below this, and most others go far beyond it.
_LOADING = 0.1
# Compiling takes three or four times as long as this, but serves all later processes too.
_COMPILING = 3.0

notices = logging.getLogger("symgp.kernel")


class Kernel:
    """A kernel runs `entry.run`, and goes over to machine code when that pays."""

    def __init__(self) -> None:
        self.machine_code: Any = None
        self._has_loaded = False
        self._work = 0.0

    def run(self, *arguments: Any) -> tuple[float, int]:
        """Call `entry.run`. The time that an empty cache costs counts against no time limit."""
        if self.machine_code is not None:
            outcome: tuple[float, int] = self.machine_code(*arguments)
            return outcome
        started = time.time()
        with np.errstate(all="ignore"):
            error, passes = entry.run(*arguments)
        if not self._has_loaded:
            _, size, rows = arguments[2].shape
            self._work += passes * size * (_PER_NODE + _PER_VALUE * rows)
            is_cached = self._work < _LOADING or self._is_cached
            if self._work >= (_LOADING if is_cached else _COMPILING):
                self.load()
            if not is_cached:
                excuse(time.time() - started)
        return float(error), passes

    def load(self) -> None:
        """Go over to machine code now."""
        with turn():
            if not self._has_loaded:
                self._work = 0.0  # After Ctrl-C here, a search concludes without compiling.
                if not self._is_cached:
                    notices.info("compiling for about 10 s, which later fits will not need to do")
                from symgp.fitting.kernel.compilation import compiled_kernel

                self.machine_code, self._has_loaded = compiled_kernel(self._folder), True

    @cached_property
    def _is_cached(self) -> bool:
        try:
            return self._folder is not None and any(self._folder.glob("*/*.nbc"))
        except OSError:
            return False

    @cached_property
    def _folder(self) -> Path | None:
        """The cache, if the user has a home. Its name covers all that the code is made from.

        Numba itself would miss a change to a function that `entry.run` calls.
        """
        from importlib.metadata import version

        paths = sorted(Path(__file__).parent.glob("*.py"))
        paths += [Path(str(m.__file__)) for m in (nodes, primitives, conditionals, dataset)]
        setting = f"{__file__} {sys.version} {sympy.__version__} {version('numba')}"
        digest = hashlib.sha256(ascii(setting).encode() + b"".join(map(Path.read_bytes, paths)))
        try:
            folder = platformdirs.user_cache_path("symgp") / digest.hexdigest()[:16]
        except RuntimeError:
            return None
        return folder if folder.is_absolute() else None


KERNEL = Kernel()
