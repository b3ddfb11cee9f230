"""A process that times function calls, and that can be killed when one overruns.

The child runs this file by its path and imports only the standard library, so it works under
another environment's interpreter, where symgp is not installed.
"""

import contextlib
import functools
import importlib
import os
import runpy
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any

THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "NUMBA_NUM_THREADS",
    "JULIA_NUM_THREADS",
)


def one_thread_environment() -> dict[str, str]:
    """This process's environment, with numerical libraries held to one thread."""
    return {**os.environ, **dict.fromkeys(THREAD_VARIABLES, "1")}


@dataclass(frozen=True)
class Outcome:
    """What a call returned, or why it did not. `cpu_seconds` is None if the process was lost."""

    value: Any
    error: str | None
    seconds: float
    cpu_seconds: float | None


class Worker:
    """A child process on one thread, started on the first call and again after a kill."""

    def __init__(self, interpreter: Sequence[str] = (sys.executable,)) -> None:
        self._interpreter = interpreter
        self._process: subprocess.Popen[bytes] | None = None

    @property
    def running(self) -> bool:
        return self._process is not None

    def call(self, function: str, timeout: float, /, *args: Any, **kwargs: Any) -> Outcome:
        """Call `function`, named as "module:name" or "file.py:name", for at most `timeout` s."""
        if not self.running:
            self._start()
        start = time.perf_counter()
        try:
            self._requests.send((function, args, kwargs))
            if self._replies.poll(timeout):
                return Outcome(*self._replies.recv())
            error = f"killed after {timeout:g} s"
        except (EOFError, BrokenPipeError):
            error = "the process died"
        seconds = time.perf_counter() - start
        self.close()
        return Outcome(None, error, seconds, None)

    def close(self) -> None:
        """End the process and anything that it started."""
        process, self._process = self._process, None
        if process is not None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    def _start(self) -> None:
        child_input, requests = os.pipe()
        replies, child_output = os.pipe()
        self._requests = Connection(requests, readable=False)
        self._replies = Connection(replies, writable=False)
        with open(child_input, "rb") as stdin, open(child_output, "wb") as stdout:
            self._process = subprocess.Popen(
                [*self._interpreter, "-P", __file__],  # -P: our siblings must not shadow modules
                stdin=stdin,
                stdout=stdout,
                env=one_thread_environment(),
                process_group=0,
            )


@functools.cache
def resolve(function: str) -> Callable[..., Any]:
    """What "module:name" or "file.py:name" stands for."""
    source, name = function.rsplit(":", 1)
    if source.endswith(".py"):
        return runpy.run_path(source)[name]
    return getattr(importlib.import_module(source), name)


def _serve() -> None:
    requests, replies = Connection(os.dup(0), writable=False), Connection(os.dup(1), readable=False)
    # Whatever the called code reads or prints must not touch the pipes.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    with contextlib.suppress(EOFError, BrokenPipeError):
        while True:
            function, args, kwargs = requests.recv()
            value = error = None
            start, cpu_start = time.perf_counter(), time.process_time()
            try:
                value = resolve(function)(*args, **kwargs)
            except Exception as exception:
                error = f"{type(exception).__name__}: {exception}"
            seconds, cpu_seconds = time.perf_counter() - start, time.process_time() - cpu_start
            replies.send((value, error, seconds, cpu_seconds))


if __name__ == "__main__":
    _serve()
