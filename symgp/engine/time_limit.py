"""A time limit that holds whatever the work is doing, because the work is another process."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import dataclass
from numbers import Real
from typing import Any, Generic, TypeVar

from symgp.engine.child_process import CallEnding, ChildProcess, ForkedProcess, InterpreterProcess

T = TypeVar("T")

DEFAULT_TIME = 10.0
# The system's timers overflow on far longer limits, and this one is over eleven days.
_LONGEST = 1e6


@dataclass(frozen=True)
class BestSoFar(Generic[T]):
    """The last value that some work yielded, if any, and whether the work came to its own end."""

    best: T | None
    is_finished: bool


def checked_time(max_time: Any) -> float:
    """A user's `max_time` in seconds. It is an error unless that is a positive, finite number."""
    if isinstance(max_time, bool) or not isinstance(max_time, Real):
        raise TypeError(f"max_time must be a number of seconds, not {max_time!r}")
    if not 0 < float(max_time) <= _LONGEST:
        raise ValueError(f"max_time must be above 0 and at most {_LONGEST:,.0f}, not {max_time!r}")
    return float(max_time)


def best_within(max_time: float, work: Callable[..., Iterable[T]], *arguments: Any) -> BestSoFar[T]:
    """Run the generator `work(*arguments)` for at most `max_time` seconds.

    It should yield ever better results. What it raises is raised here, and what else it changes,
    imports or caches is lost. Where there is no `fork`, it runs in a fresh interpreter, and the
    limit counts from when that has imported it.

    >>> def work():
    ...     yield "rough"
    ...     yield "better"
    >>> best_within(600, work)
    BestSoFar(best='better', is_finished=True)
    >>> import time
    >>> best_within(0.1, time.sleep, 600)
    BestSoFar(best=None, is_finished=False)
    """
    seconds = checked_time(max_time)
    with closing(_process_like_this_one()) as process:
        result = process.call(lambda: iter(work(*arguments)), seconds)
    if result.ending is CallEnding.RAISED:
        raise result.exception()
    if result.ending is CallEnding.DIED:
        raise ChildProcessError("the calculation crashed, perhaps for lack of memory")
    return BestSoFar(result.value, is_finished=result.ending is CallEnding.RETURNED)


def _process_like_this_one() -> ChildProcess:
    """A process that can import whatever this one can."""
    if hasattr(os, "fork"):
        return ForkedProcess()
    return InterpreterProcess(environment={"PYTHONPATH": os.pathsep.join(map(str, sys.path))})
