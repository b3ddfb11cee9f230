"""Running jobs in worker processes before a search needs them. A result never depends on that."""

from __future__ import annotations

import os
import pickle
import signal
import sys
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import BrokenExecutor, Executor, Future, wait
from contextlib import ExitStack, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, TypeVar
from weakref import WeakSet

import cloudpickle

from symgp.algebra.meter import excuse
from symgp.engine.budget import Budget
from symgp.fitting.fitter import load_kernels
from symgp.process.notices import warn
from symgp.process.settings import (
    collect_young,
    collector_paused,
    environment_variable,
    one_blas_thread,
)
from symgp.process.turns import standing_aside, thread_safe

Output = TypeVar("Output")
Job = Callable[[], Output]

# Workers take a few seconds to start, which an easy problem or a short search should not wait for.
_WORK_BEFORE_WORKERS = 3.0
_SECONDS_TO_START = 4.0
# A job ends within a grace period of the deadline, unless its worker is stuck or yet to start.
_GRACE_PERIODS_TO_WAIT = 2.0
# "All cores" is at most one worker for so many bytes of memory, over twice what a worker takes.
_MEMORY_PER_WORKER = 10**9
# The memory that is assumed where the system does not tell.
_USUAL_MEMORY = 8 * 10**9
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
# How often a worker checks that its search is still there, in seconds.
_WATCH_INTERVAL = 0.5
# Left to itself, each worker's BLAS would start a thread for every core.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class Workers(Generic[Output]):
    """The processes that a search may use once it has proved long enough, until they are closed.

    They run the jobs that the search expects to need, each known by a number. `users_code` is
    whatever the jobs will carry of the user's own functions. It is pickled at once, so that a
    search does not fail in the middle.
    """

    def __init__(self, n_jobs: int | None, budget: Budget, users_code: object) -> None:
        self._n_jobs, self._budget = n_jobs, budget
        self._pool: _Pool | None = None
        self._sent: dict[int, Future[Output]] = {}
        if (n_jobs is not None and n_jobs < 0) or self.count > 1:
            try:
                cloudpickle.dumps(users_code)
            except (TypeError, pickle.PicklingError) as error:
                message = f"the loss or a primitive cannot be sent to workers ({error})"
                raise ValueError(f"{message}; use n_jobs=1") from error

    @cached_property
    def count(self) -> int:
        """The number of workers, by `n_jobs` and joblib's configuration."""
        # Importing joblib takes as long as an easy fit. Until then, nobody has configured it.
        if self._n_jobs == 1 or (self._n_jobs is None and "joblib" not in sys.modules):
            return 1
        from joblib.parallel import effective_n_jobs, get_active_backend

        count: int = effective_n_jobs(self._n_jobs)
        if getattr(get_active_backend()[0], "uses_threads", False):  # They would only take turns.
            return 1
        if (self._n_jobs or 0) < 0 and _dask_client() is None:
            return max(1, min(count, _memory() // _MEMORY_PER_WORKER))
        return count

    @property
    def is_search_long(self) -> bool:
        """Whether the search has done enough work to be worth workers, if it may have any."""
        return self._budget.work > _WORK_BEFORE_WORKERS

    @property
    def are_worth_using(self) -> bool:
        seconds = min(self._budget.seconds_left(), self._budget.work_left)
        has_time = self._pool is not None or seconds > _SECONDS_TO_START
        return self.is_search_long and has_time and self.count > 1

    def expect(self, jobs: Mapping[int, Callable[[], Job[Output]]]) -> None:
        """Have these jobs run in this order, and drop all others. A job is made only to be sent."""
        for number in self._sent.keys() - jobs.keys():
            self._sent.pop(number).cancel()
        if not self.are_worth_using:
            return
        unsent = [number for number in jobs if number not in self._sent]
        if self._pool is None:
            started = time.time()
            load_kernels()  # With an empty cache, every worker would compile them.
            excuse(time.time() - started)
            self._pool = _Pool(self.count)
            del unsent[:1]  # The search runs that itself, while the workers start.
        try:
            self._pool.grow(len(jobs))
        except OSError as error:
            self._go_on_with_fewer(error)
            return
        for number in unsent:
            self._sent[number] = self._pool.submit(jobs[number]())

    def has_finished(self, number: int) -> bool:
        return number in self._sent and self._sent[number].done()

    def output(self, number: int) -> Output | None:
        """Wait for a job's output. None if it was not sent, its worker failed, or time ran out."""
        if (future := self._sent.pop(number, None)) is None:
            return None
        seconds = self._budget.seconds_left(_GRACE_PERIODS_TO_WAIT)
        with standing_aside():
            if not wait([future], min(max(seconds, 0), threading.TIMEOUT_MAX)).done:
                return None
        try:
            return future.result()
        except Exception as error:
            # Dask is not a dependency, so its error is known by name.
            has_died = isinstance(error, BrokenExecutor) or type(error).__name__ == "KilledWorker"
            if not (has_died or isinstance(error, OSError | MemoryError)):
                raise
            self._go_on_with_fewer(None if has_died else error)
        return None

    def _go_on_with_fewer(self, error: Exception | None) -> None:
        """Halve the workers, since one has died or the system has refused it with `error`."""
        self.close()
        self.count //= 2  # The likeliest cause is a lack of memory, or a limit on processes.
        what = "died" if error is None else f"failed ({error!r})"
        message = f"a worker process {what}; its work is redone, and nothing found is lost"
        warn(message, RuntimeWarning)

    def close(self) -> None:
        """Drop all jobs and end the workers."""
        pool, self._pool, self._sent = self._pool, None, {}
        if pool is not None:
            pool.close()


class _Pool:
    """A pool is up to `count` of joblib's processes, or the Dask cluster that it is set to use."""

    def __init__(self, count: int) -> None:
        from concurrent.futures import ThreadPoolExecutor
        from queue import SimpleQueue

        self._count, self._size, self._endings = count, 0, ExitStack()
        # An executor is here once for each of its workers that is free.
        self._free: SimpleQueue[Executor] = SimpleQueue()
        # Jobs wait here for a free worker, since those in an executor's queue cannot be dropped.
        self._couriers = ThreadPoolExecutor(count, initializer=_block_ctrl_c)
        self._delivering = threading.Lock()
        self._delivered: WeakSet[Future[Any]] = WeakSet()

    def grow(self, jobs: int) -> None:
        """Have enough workers for so many jobs. An executor starts all of its own at once."""
        if self._size < min(jobs, self._count):
            added = min(max(jobs, 2 * self._size), self._count) - self._size
            executor = self._executor(added)
            self._size += added
            for _ in range(added):
                self._free.put(executor)

    def _executor(self, size: int) -> Executor:
        from joblib.externals.loky import ProcessPoolExecutor

        executor: Executor
        if (client := _dask_client()) is not None:
            executor = client.get_executor(pure=False)
            self._endings.callback(executor.shutdown, wait=False)
            return executor
        # A new process would otherwise take a `numbers.py` in the working folder for Python's own.
        with environment_variable("PYTHONSAFEPATH", "1"):
            if os.name == "posix":
                from multiprocessing import resource_tracker

                # Starting it with the first worker would also unblock Ctrl-C for that worker.
                resource_tracker.ensure_running()
            executor = ProcessPoolExecutor(
                size,
                initializer=_end_with,
                initargs=(os.getpid(),),
                env={"PYTHONSAFEPATH": "1", **_ONE_THREAD},
            )
        self._endings.callback(self._kill, executor)
        return executor

    def _kill(self, executor: Any) -> None:
        # Its manager thread would fail on a job that it has been given and has yet to look at.
        while not all(future.running() or future.done() for future in self._delivered):
            time.sleep(0.001)
        executor.shutdown(kill_workers=True)

    def submit(self, job: Job[Output]) -> Future[Output]:
        return self._couriers.submit(self._deliver, job)

    def _deliver(self, job: Job[Output]) -> Output:
        executor = self._free.get()
        try:
            with self._delivering:
                self._delivered.add(future := executor.submit(_run_in_worker, job))
            return future.result()
        finally:
            self._free.put(executor)

    def close(self) -> None:
        self._couriers.shutdown(wait=False, cancel_futures=True)
        with self._delivering:
            self._endings.close()


def _block_ctrl_c() -> None:
    """Keep Ctrl-C from the workers that this thread starts. The search gets it, and ends them."""
    if os.name == "posix":
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})


def _end_with(parent: int) -> None:
    """Have this worker end if its parent is killed, or it would wait for jobs for ever."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(_WATCH_INTERVAL)
        os._exit(1)

    if os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()


def _dask_client() -> Any:
    from joblib.parallel import get_active_backend

    return getattr(get_active_backend()[0], "client", None)


def _memory() -> int:
    """The bytes of memory that the machine has, or the container if that has fewer."""
    sizes = []
    with suppress(AttributeError, OSError, ValueError):
        sizes.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            sizes.append(int(Path(path).read_text()))
    return min(sizes, default=_USUAL_MEMORY)


def run_here(job: Job[Output]) -> Output:
    """Run a job in this process, and free the cycles that it leaves."""
    output = job()
    collect_young()
    return output


@thread_safe
def _run_in_worker(job: Job[Output]) -> Output:
    with one_blas_thread(), collector_paused():
        return run_here(job)
