"""A time limit that holds whatever the work is doing, because the work is another process."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from numbers import Real
from typing import Any, Generic, TypeVar

import numpy as np

from symgp.algebra.sympy_internals import verified_shortcuts
from symgp.engine.child_process import CallEnding, CallResult, ForkedProcess, is_safe_to_fork
from symgp.engine.clean_process import Work, call_in_clean_process
from symgp.process.settings import long_integers, one_blas_thread

T = TypeVar("T")

DEFAULT_TIME = 10.0
# The system's timers overflow on far longer limits, and this one is over eleven days.
_LONGEST = 1e6


@dataclass(frozen=True)
class BestSoFar(Generic[T]):
    """The last value that some work yielded, if any, and whether the work came to its own end.

    `uncounted_seconds` went on starting a process and loading code, outside the limit.
    """

    best: T | None
    is_finished: bool
    uncounted_seconds: float = field(default=0.0, compare=False, repr=False)


class TimeLimitWarning(UserWarning):
    """A search returned None because its time ran out, so a longer `max_time` may find something.

    A None without this warning means that the search had nothing left to try.
    """


def checked_time(max_time: Any) -> float:
    """A user's `max_time` in seconds. It is an error unless that is a positive, finite number."""
    if isinstance(max_time, bool) or not isinstance(max_time, Real):
        raise TypeError(f"max_time must be a number of seconds, not {max_time!r}")
    if not 0 < float(max_time) <= _LONGEST:
        raise ValueError(f"max_time must be above 0 and at most {_LONGEST:,.0f}, not {max_time!r}")
    return float(max_time)


def best_within(
    max_time: float,
    work: Callable[..., Iterable[T]],
    *arguments: Any,
    prepare: Callable[[], Any] = verified_shortcuts,
) -> BestSoFar[T]:
    """Run the generator `work(*arguments)` for at most `max_time` seconds.

    It should yield ever better results. What it raises is raised here, and what else it changes,
    imports or caches is lost. `prepare` loads what it needs, outside the limit and once for many
    calls. Where a fork is not safe, both are pickled and sent to a clean interpreter.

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
    started = time.perf_counter()
    result = _call(partial(_in_turn, work, arguments), seconds, prepare)
    if result.ending is CallEnding.RAISED:
        raise result.exception()
    if result.ending is CallEnding.DIED:
        raise ChildProcessError("the calculation crashed, perhaps for lack of memory")
    uncounted = time.perf_counter() - started - result.seconds
    return BestSoFar(result.value, result.ending is CallEnding.RETURNED, uncounted)


def _call(work: Work, seconds: float, prepare: Callable[[], Any]) -> CallResult:
    # Ending this block also restarts OpenBLAS's threads, which it may hang in restarting by itself.
    with one_blas_thread():
        if is_safe_to_fork():
            prepare()
            return ForkedProcess().call(work, seconds)
    return call_in_clean_process(work, seconds, prepare)


def _in_turn(work: Callable[..., Iterable[T]], arguments: tuple[Any, ...]) -> Iterator[T]:
    """Yield the work's values, with the same settings in any kind of child."""
    with long_integers(), one_blas_thread(), np.errstate(all="ignore"):
        yield from work(*arguments)
