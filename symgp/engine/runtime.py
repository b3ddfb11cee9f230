"""Keeping Python's cycle collector and BLAS's threads out of the way."""

from __future__ import annotations

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

_thread_pools = cache(ThreadpoolController)


@contextmanager
def collector_paused() -> Iterator[None]:
    """Pause Python's cycle collector.

    Expressions hold no cycles, yet looking for cycles among them takes a third of a search.
    Whoever pauses for long calls `collect_young` at times when few expressions are alive.
    """
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Hold BLAS to one thread: the matrices are small, and more would only make sums differ."""
    with _thread_pools().limit(limits=1):
        yield


def collect_young() -> None:
    """Free the cycles among objects that were made since the last collection."""
    gc.collect(0)
