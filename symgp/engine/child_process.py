"""Calls that are made in another process, which is killed if one overruns its limit.

Neither a signal handler nor a second thread can interrupt one huge integer operation, or another
program's compiled code. A `ForkedProcess` starts at once, with all that this process holds, but
only if `is_safe_to_fork`. An `InterpreterProcess` is slow to start, but lasts from call to call and
may be another environment's.
"""

from __future__ import annotations

import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial
from pathlib import Path
from typing import IO, Any, NamedTuple

import cloudpickle

from symgp.engine import child_server
from symgp.process.settings import ignored_warnings
from symgp.process.turns import standing_aside

# The seconds allowed for imports and compilation, which take minutes in a program that uses Julia.
LOADING_LIMIT = 900.0
# The seconds to wait for a killed child's pipe to close: a process that left its group may hold it.
_LAST_REPLIES_LIMIT = 1.0
# A thread is listed for a moment after its end, so we count so often, so many seconds apart.
_THREAD_COUNTS, _COUNT_INTERVAL = 100, 0.002
_CLOSED = "closed"  # The kind of reply that stands for the end of the pipe.
# The threads that outlasted the last trial fork, and so need not be waited for again.
_outlasting: set[str] = set()


class CallEnding(Enum):
    """The ways in which a call in a child process can end."""

    RETURNED = auto()
    RAISED = auto()
    OVERRAN = auto()
    DIED = auto()


@dataclass(frozen=True)
class CallResult:
    """A call's last value, if it gave any, with how it ended and how long it took.

    `error` says in words why it did not return. `cpu_seconds` is None if the process was lost.
    """

    ending: CallEnding
    value: Any
    seconds: float
    cpu_seconds: float | None = None
    error: str | None = None
    traceback: str = ""
    pickled_exception: bytes = b""

    def exception(self) -> Exception:
        """What the call raised, or a stand-in if that does not survive pickling."""
        try:
            exception = pickle.loads(self.pickled_exception)
        except Exception:
            exception = RuntimeError(self.error)
        exception.add_note(f"Raised in the time-limited process:\n{self.traceback}")
        return exception


class _Reply(NamedTuple):
    """A message from the child, as `child_server` writes it."""

    kind: str
    content: Any = None
    seconds: float = 0.0
    cpu_seconds: float = 0.0


class _Connection:
    """A running child's replies, and the means to end it.

    A thread reads the replies, since a pipe cannot be read with a timeout on every system.
    """

    def __init__(self, replies: IO[bytes], end_child: Callable[[], None]) -> None:
        self._end_child = end_child
        self._events: queue.SimpleQueue[_Reply] = queue.SimpleQueue()
        self._pickled_value: bytes | None = None
        self._reader = threading.Thread(target=self._read, args=(replies,), daemon=True)
        self._reader.start()

    def _read(self, replies: IO[bytes]) -> None:
        # The child may be killed in mid-message.
        with replies, suppress(EOFError, pickle.UnpicklingError):
            while True:
                reply = _Reply(*pickle.load(replies))
                if reply.kind == child_server.VALUE:
                    self._pickled_value = reply.content
                else:
                    self._events.put(reply)
        self._events.put(_Reply(_CLOSED))

    def next_event(self, limit: float) -> _Reply | None:
        """The next reply other than a value, or None if none comes within `limit` seconds."""
        try:
            with standing_aside():
                return self._events.get(timeout=limit)
        except queue.Empty:
            return None

    def take_value(self) -> Any:
        """The last value of the call that has just ended, or None."""
        pickled, self._pickled_value = self._pickled_value, None
        return None if pickled is None else pickle.loads(pickled)

    def close(self) -> None:
        self._end_child()
        self._reader.join(_LAST_REPLIES_LIMIT)
        self._events.put(_Reply(_CLOSED))


class ChildProcess(ABC):
    """A process that makes one call at a time. It is started by a call, and again after a kill."""

    def __init__(self) -> None:
        self._connection: _Connection | None = None

    @property
    def running(self) -> bool:
        return self._connection is not None

    def call(
        self, function: Callable[..., Any] | str | bytes, limit: float, /, *args: Any, **kwargs: Any
    ) -> CallResult:
        """Call `function` in the child, for at most `limit` seconds.

        It may be pickled, or named as "module:name" or "file.py:name". If it returns an iterator,
        the result has the last value that this gave, even if it never ended. The limit counts from
        when the child has imported the function and its arguments.
        """
        try:
            return self._call(function, args, kwargs, limit)
        except BaseException:  # After Ctrl-C, the child must not go on.
            self.close()
            raise

    def close(self) -> None:
        """End the process and any that it started. Another thread may end a call in this way."""
        connection, self._connection = self._connection, None
        if connection is not None:
            connection.close()

    @abstractmethod
    def _call(
        self, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any], limit: float
    ) -> CallResult:
        """Hand the call to the child, and wait for its result."""

    def _result(
        self, connection: _Connection, reply: _Reply | None, start: float, limit: float
    ) -> CallResult:
        """What `reply` says of a wait that began at `start`. A child that is lost is ended."""
        waited = time.perf_counter() - start
        # The child's own clock and watchdog count too, as this process may have been late to look.
        if reply is None or reply.seconds > limit or (reply.kind == _CLOSED and waited > limit):
            self.close()
            error = f"killed after {limit:g} s"
            return CallResult(CallEnding.OVERRAN, connection.take_value(), waited, error=error)
        if reply.kind == _CLOSED:
            self.close()
            return CallResult(CallEnding.DIED, None, waited, error="the process died")
        value, times = connection.take_value(), (reply.seconds, reply.cpu_seconds)
        if reply.kind == child_server.RAISED:
            return CallResult(CallEnding.RAISED, value, *times, *reply.content)
        return CallResult(CallEnding.RETURNED, value, *times)

    def _await_result(self, connection: _Connection, limit: float) -> CallResult:
        """Wait until the child has loaded the call, and then until it has made it."""
        start = time.perf_counter()
        reply = connection.next_event(LOADING_LIMIT)
        if reply is None or reply.kind != child_server.LOADED:
            return self._result(connection, reply, start, LOADING_LIMIT)
        start = time.perf_counter()
        return self._result(connection, connection.next_event(limit), start, limit)


def can_fork() -> bool:
    """Whether a process with one thread can be forked. macOS's own libraries do not allow it."""
    return sys.platform == "linux" and hasattr(os, "fork")


def is_safe_to_fork() -> bool:
    """Whether a fork would copy the whole process, because this thread is its only one."""
    if not can_fork() or threading.active_count() > 1 or not os.path.isdir("/proc/self/task"):
        return False
    if len(threads := _threads()) == 1:
        return True
    if len(threads & _outlasting) > 1:
        return False
    # NumPy's OpenBLAS starts threads on import, but ends them at a fork. So fork once for nothing.
    with ignored_warnings(Warning):
        pid = os.fork()
    if pid == 0:
        os._exit(0)
    _end_forked(pid)
    for _ in range(_THREAD_COUNTS):
        if len(threads := _threads()) == 1:
            return True
        time.sleep(_COUNT_INTERVAL)
    _outlasting.clear()
    _outlasting.update(threads)
    return False


def _threads() -> set[str]:
    """The numbers of the threads in this process, with those of compiled libraries.

    The allocator jemalloc, which comes with pandas and Arrow, makes its own thread safe to fork.
    """
    threads = set()
    for thread in Path("/proc/self/task").iterdir():
        with suppress(OSError):  # The thread has just ended.
            if not (thread / "comm").read_bytes().startswith(b"jemalloc_bg"):
                threads.add(thread.name)
    return threads


class ForkedProcess(ChildProcess):
    """A copy of this process, made anew for each call, whose arguments need not be picklable."""

    def _call(
        self, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any], limit: float
    ) -> CallResult:
        load = partial(child_server.loaded_call, function, args, kwargs)
        child_server.flush_output()
        reading, writing = os.pipe()
        try:
            pid = os.fork()
        except OSError:
            os.close(reading)
            os.close(writing)
            raise
        os.close(writing if pid else reading)
        if pid == 0:
            child_server.serve_forked(load, limit, writing)
        connection = _Connection(os.fdopen(reading, "rb"), partial(_end_forked, pid))
        self._connection = connection
        result = self._await_result(connection, limit)
        self.close()
        return result


class InterpreterProcess(ChildProcess):
    """A fresh Python, run by the command `interpreter`, which need not have symgp.

    What a call imports or compiles is there for the next. `environment` adds to this process's
    variables. With `notice`, it is asked to end so many seconds before it is killed.

    >>> process = InterpreterProcess()
    >>> process.call("math:gcd", 600, 12, 18).value
    6
    >>> process.call("math:sqrt", 600, "four").error
    'TypeError: must be real number, not str'
    >>> process.call("time:sleep", 0.1, 600).error
    'killed after 0.1 s'
    """

    def __init__(
        self,
        interpreter: Sequence[str] = (sys.executable,),
        environment: Mapping[str, str] | None = None,
        notice: float = 0.0,
    ) -> None:
        super().__init__()
        self._notice = notice
        self._interpreter = interpreter
        self._environment = environment or {}

    def _call(
        self, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any], limit: float
    ) -> CallResult:
        # Pickled twice, so that the child can report a call that it cannot unpickle.
        request = pickle.dumps((cloudpickle.dumps((function, args, kwargs)), limit))
        connection = self._connection or self._start()
        with suppress(OSError):  # If the child has died, its replies show that.
            self._requests.write(request)
            self._requests.flush()
        return self._await_result(connection, limit)

    def _start(self) -> _Connection:
        process = subprocess.Popen(
            # Without -P, the server's sibling files would shadow modules of the same names.
            [*self._interpreter, "-P", child_server.__file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, **self._environment},
            process_group=0,
        )
        assert process.stdin is not None and process.stdout is not None
        self._requests = process.stdin
        connection = _Connection(process.stdout, partial(_end_interpreter, process, self._notice))
        self._connection = connection
        return connection


def _end_forked(pid: int) -> None:
    # The child may not have made its own group yet.
    with suppress(ProcessLookupError, PermissionError):
        os.kill(pid, signal.SIGKILL)
    _kill_group(pid)
    with suppress(ChildProcessError):  # The program may ignore SIGCHLD.
        os.waitpid(pid, 0)


def _end_interpreter(process: subprocess.Popen[bytes], notice: float) -> None:
    if notice:
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(notice)
    _kill_group(process.pid)
    process.kill()
    process.wait()
    assert process.stdin is not None
    with suppress(OSError):  # A part of a request may be left, which can no longer be written.
        process.stdin.close()


def _kill_group(leader: int) -> None:
    if hasattr(os, "killpg"):
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(leader, signal.SIGKILL)
