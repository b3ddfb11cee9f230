"""Keeping Python's cycle collector out of the way."""

from __future__ import annotations

import gc
from collections.abc import Iterator
from contextlib import contextmanager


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


def collect_young() -> None:
    gc.collect(0)
