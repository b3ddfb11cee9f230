"""A time limit that holds whatever the work is doing, because the work is another process.

Neither a signal handler nor a second thread can interrupt one huge integer operation.
"""

from __future__ import annotations

import faulthandler
import gc
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
import traceback
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import IO, Any, Generic, NoReturn, TypeVar

import cloudpickle

T = TypeVar("T")
Work = Callable[[], Iterable[Any]]
Child = tuple[IO[bytes], Callable[[], None]]
"""What the child writes to, and what kills it."""

DEFAULT_TIME = 10.0
_LONGEST = 1e6
_GRACE = 1.0
_VALUE, _ERROR, _END = range(3)
# A child forked by another thread must not inherit the writing end of a pipe.
_FORKING = threading.Lock()


@dataclass(frozen=True)
class Outcome(Generic[T]):
    """The last value yielded, if any, and whether the work came to its own end."""

    best: T | None
    is_finished: bool


def checked_time(max_time: Any) -> float:
    if isinstance(max_time, bool) or not isinstance(max_time, Real):
        raise TypeError(f"max_time must be a number of seconds, not {max_time!r}")
    if not 0 < float(max_time) <= _LONGEST:
        raise ValueError(f"max_time must be above 0 and at most {_LONGEST:,.0f}, not {max_time!r}")
    return float(max_time)


def best_within(max_time: float, work: Callable[..., Iterable[T]], *arguments: Any) -> Outcome[T]:
    """Run the generator `work(*arguments)` for at most `max_time` seconds.

    It should yield ever better results. What it raises is raised here, and what else it changes,
    imports or caches is lost. Where there is no `fork`, it runs in a fresh interpreter, and the
    limit counts from when that has imported it.

    >>> def work():
    ...     yield "rough"
    ...     yield "better"
    >>> best_within(600, work)
    Outcome(best='better', is_finished=True)
    >>> best_within(0.1, time.sleep, 600)
    Outcome(best=None, is_finished=False)
    """
    seconds, best = checked_time(max_time), None
    start = _forked if hasattr(os, "fork") else _spawned
    with start(partial(work, *arguments), seconds) as (stream, kill):
        began, timer = time.monotonic(), threading.Timer(seconds, kill)
        timer.start()
        try:
            for kind, value in _messages(stream):
                if kind == _ERROR:
                    raise value
                if kind == _END:
                    return Outcome(best, True)
                best = value
        finally:
            timer.cancel()
            timer.join()
    if time.monotonic() < began + seconds:
        raise ChildProcessError("the calculation crashed, perhaps for lack of memory")
    return Outcome(best, False)


def _messages(stream: IO[bytes]) -> Iterator[tuple[int, Any]]:
    with suppress(EOFError, pickle.UnpicklingError):  # The child may be killed in mid-message.
        while True:
            yield pickle.load(stream)


def _report(work: Work, stream: IO[bytes]) -> None:
    def send(kind: int, value: Any) -> None:
        _flush()
        stream.write(cloudpickle.dumps((kind, value)))
        stream.flush()

    try:
        for value in work():
            send(_VALUE, value)
    except Exception as error:
        send(_ERROR, _portable(error))
    else:
        send(_END, None)


def _portable(error: Exception) -> Exception:
    """The error with its traceback as a note, or a stand-in if it does not survive pickling."""
    trace = "".join(traceback.format_tb(error.__traceback__))
    try:
        copy = pickle.loads(cloudpickle.dumps(error))
    except Exception:
        copy = RuntimeError(f"{type(error).__name__}: {error}")
    copy.add_note(f"Raised in the time-limited process:\n{trace}")
    return copy


def _flush() -> None:
    # A notebook's own streams are left alone: flushing them waits for a thread.
    for stream in (sys.__stdout__, sys.__stderr__):
        if stream is not None:
            with suppress(OSError, ValueError):
                stream.flush()


@contextmanager
def _forked(work: Work, seconds: float) -> Iterator[Child]:
    _flush()
    with _FORKING, warnings.catch_warnings():
        # Python warns that the child of a threaded process may deadlock. The limit ends that too.
        warnings.simplefilter("ignore", DeprecationWarning)
        reading, writing = os.pipe()
        try:
            child = os.fork()
        except OSError:
            os.close(reading)
            os.close(writing)
            raise
        os.close(writing if child else reading)
    if not child:
        _serve(work, seconds, writing)

    def kill() -> None:
        for send in (os.kill, os.killpg):
            with suppress(ProcessLookupError, PermissionError):
                send(child, signal.SIGKILL)

    try:
        with open(reading, "rb") as stream:
            yield stream, kill
    finally:
        kill()
        with suppress(ChildProcessError):  # The program may ignore SIGCHLD.
            os.waitpid(child, 0)


def _serve(work: Work, seconds: float, descriptor: int) -> NoReturn:
    try:
        # In a group of its own, any processes that the work starts are killed with it.
        os.setpgid(0, 0)
        # The kernel ends the child even if the parent was killed outright.
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.setitimer(signal.ITIMER_REAL, seconds + _GRACE)
        gc.freeze()
        with open(descriptor, "wb") as stream:
            _report(work, stream)
    finally:
        os._exit(0)


@contextmanager
def _spawned(work: Work, seconds: float) -> Iterator[Child]:
    job = pickle.dumps(sys.path) + cloudpickle.dumps((work, seconds))
    command = [sys.executable, "-m", __name__]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        try:
            assert child.stdin is not None and child.stdout is not None
            child.stdin.write(job)
            child.stdin.close()
            child.stdout.read(1)
            yield child.stdout, child.kill
        finally:
            child.kill()
            child.wait()


def _serve_spawned() -> None:
    stream = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    sys.path[:] = pickle.load(sys.stdin.buffer)
    work, seconds = pickle.load(sys.stdin.buffer)
    # This watchdog is a C thread, so it needs no interpreter lock.
    with open(os.devnull, "w") as nowhere:
        faulthandler.dump_traceback_later(seconds + _GRACE, exit=True, file=nowhere)
        stream.write(b".")
        stream.flush()
        _report(work, stream)


if __name__ == "__main__":
    _serve_spawned()
