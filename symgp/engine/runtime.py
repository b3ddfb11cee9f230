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
    """Expressions hold no cycles, yet looking for cycles among them takes a third of a search.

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
def undisturbed() -> Iterator[None]:
    """The matrices are small, and threads would only add delay and make sums differ."""
    with _thread_pools().limit(limits=1), collector_paused():
        yield


def collect_young() -> None:
    gc.collect(0)
