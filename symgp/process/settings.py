"""These are all the process-wide settings that symgp changes. Each change lasts for one block.

The block runs in a turn, so other threads in symgp do not see the change. No other module touches
such a setting, which `tests/process/test_settings.py` checks.
"""

from __future__ import annotations

import gc
import os
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import lru_cache, partial
from types import ModuleType
from typing import Any, TypeVar

import flint
import mpmath

from symgp.process.turns import turn

Block = AbstractContextManager[None]
Record = TypeVar("Record", bound=type)


def mpmath_bits(bits: int) -> Block:
    """Calculate in mpmath with so many bits."""
    return _attribute(mpmath.mp, "prec", bits)


def mpmath_digits(digits: int) -> Block:
    """Calculate in mpmath with so many digits.

    >>> with mpmath_digits(30):
    ...     print(+mpmath.pi)
    3.14159265358979323846264338328
    """
    return mpmath_bits(mpmath.libmp.dps_to_prec(digits))


def flint_bits(bits: int) -> Block:
    """Calculate with FLINT's balls to so many bits."""
    return _attribute(flint.ctx, "prec", bits)


def series_length(count: int) -> Block:
    """Cut FLINT's series after so many terms."""
    return _attribute(flint.ctx, "cap", max(count, 1))


@contextmanager
def long_integers() -> Iterator[None]:
    """Lift Python's refusal to print over 4,300 digits. The inputs have limits of their own."""
    with _setting(sys.get_int_max_str_digits, sys.set_int_max_str_digits, 0):
        yield


def with_long_repr(record: Record) -> Record:
    """Let a class's `repr` show integers of any length."""
    record.__repr__ = long_integers()(record.__repr__)  # type: ignore[method-assign]
    return record


def collector_paused() -> Block:
    """Pause Python's cycle collector.

    Expressions hold no cycles, yet looking for cycles among them takes a third of a search.
    Whoever pauses for long calls `collect_young` at times when few expressions are alive.
    """
    return _setting(gc.isenabled, lambda is_on: gc.enable() if is_on else gc.disable(), False)


def collect_young() -> None:
    """Free the cycles among objects that were made since the last collection."""
    gc.collect(0)


def one_blas_thread() -> Block:
    """Hold BLAS to one thread: the matrices are small, and more would only make sums differ."""
    return turn(lambda: _thread_pools(len(sys.modules)).limit(limits=1))


@lru_cache(maxsize=1)
def _thread_pools(module_count: int) -> Any:
    """The libraries that have threads. Finding them is slow, and only an import brings more."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def ignored_warnings(category: type[Warning]) -> Block:
    """Ignore a library's warnings of this category."""
    return turn(lambda: warnings.catch_warnings(action="ignore", category=category))


def environment_variable(name: str, value: str) -> Block:
    """Set a variable for the processes that a library starts."""

    def write(text: str | None) -> None:
        if text is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = text

    return _setting(partial(os.environ.get, name), write, value)


def pickled_by_value(modules: Sequence[ModuleType]) -> Block:
    """Make cloudpickle copy the functions and classes of these modules, and not just name them."""
    import cloudpickle

    @contextmanager
    def change() -> Iterator[None]:
        before = cloudpickle.list_registry_pickle_by_value()
        with ExitStack() as undoing:
            for module in modules:
                if module.__name__ not in before:
                    cloudpickle.register_pickle_by_value(module)
                    undoing.callback(cloudpickle.unregister_pickle_by_value, module)
            yield

    return turn(change)


def plot_setting(name: str, value: Any) -> Block:
    """Set one of matplotlib's `rcParams`."""
    from matplotlib import rcParams

    settings: Any = rcParams
    return _setting(partial(settings.get, name), partial(settings.__setitem__, name), value)


def numba_cache_folder(folder: str) -> Block:
    """Make the functions that Numba is given meanwhile keep their machine code in this folder."""
    import numba

    return _attribute(numba.config, "CACHE_DIR", folder)


def _attribute(owner: Any, name: str, value: Any) -> Block:
    return _setting(partial(getattr, owner, name), partial(setattr, owner, name), value)


def _setting(read: Callable[[], Any], write: Callable[[Any], Any], value: Any) -> Block:
    @contextmanager
    def change() -> Iterator[None]:
        before = read()
        try:
            write(value)
            yield
        finally:
            write(before)

    return turn(change)
