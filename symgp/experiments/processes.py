"""The processes in which fits are timed. Each is held to one thread, so that times compare."""

import queue
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from symgp.engine.child_process import InterpreterProcess

ONE_THREAD = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "NUMBA_NUM_THREADS": "1",
    "JULIA_NUM_THREADS": "1",
}


def one_thread_process(interpreter: Sequence[str] = (sys.executable,)) -> InterpreterProcess:
    """A process whose numerical libraries use one thread."""
    return InterpreterProcess(interpreter, ONE_THREAD)


class ProcessPool:
    """A fixed number of one-thread processes, each of which is lent to one job at a time."""

    def __init__(self, size: int, interpreter: Sequence[str]) -> None:
        self._processes = [one_thread_process(interpreter) for _ in range(size)]
        self._idle: queue.SimpleQueue[InterpreterProcess] = queue.SimpleQueue()
        for process in self._processes:
            self._idle.put(process)

    @contextmanager
    def borrowed(self) -> Iterator[InterpreterProcess]:
        """An idle process, for the length of the block."""
        process = self._idle.get()
        try:
            yield process
        finally:
            self._idle.put(process)

    def close(self) -> None:
        """End every process, and with it any call in progress."""
        for process in self._processes:
            process.close()
        # A borrower may have been just about to start its process.
        for _ in self._processes:
            self._idle.get().close()
