"""Warnings point to the user's own line, and one thread can mute them without a shared filter."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_collected: ContextVar[list[Warning] | None] = ContextVar("collected", default=None)


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Issue a warning from the line that called into symgp, however deep this call is."""
    if (collected := _collected.get()) is not None:
        collected.append(category(message))
        return
    frame, level = sys._getframe(), 1
    while frame.f_back is not None and frame.f_globals.get("__name__", "").startswith("symgp."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


@contextmanager
def collected_warnings() -> Iterator[list[Warning]]:
    """Put this thread's warnings from `warn` in a list, and do not issue them.

    >>> with collected_warnings() as collected:
    ...     warn("mind the gap")
    >>> collected
    [UserWarning('mind the gap')]
    """
    collected: list[Warning] = []
    token = _collected.set(collected)
    try:
        yield collected
    finally:
        _collected.reset(token)
