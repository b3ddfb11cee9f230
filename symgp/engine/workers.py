"""Running independent jobs, in worker processes or in this one, with the same results."""

from __future__ import annotations

import math
import pickle
import sys
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import closing
from itertools import islice
from typing import TypeVar

import cloudpickle

from symgp.engine.budget import Budget
from symgp.process.notices import warn
from symgp.process.settings import (
    collect_young,
    collector_paused,
    environment_variable,
    ignored_warnings,
    one_blas_thread,
)
from symgp.process.turns import standing_aside, thread_safe

Output = TypeVar("Output")

# Workers take a few seconds to start, which an easy problem or a short search should not wait for.
_WORK_BEFORE_WORKERS = 1.0
_SECONDS_TO_START = 4.0
# Without a time limit a seed must repeat, so the size of a round cannot follow `n_jobs`.
_REPEATABLE_ROUND = 4
# Jobs differ in length, and a few for each worker keep all busy until near the end of a round.
_JOBS_PER_WORKER = 3
# A process has one pool, and a search that stops early kills it. So others meanwhile do without.
_in_use = threading.Lock()


class Workers:
    """The processes that a search may use, through joblib, once it has proved long enough.

    `users_code` is whatever the jobs will carry of the user's own functions. It is pickled at once,
    so that a search does not fail in the middle.
    """

    def __init__(self, n_jobs: int | None, budget: Budget, users_code: object) -> None:
        self._count, self._backend = _count_and_backend(n_jobs)
        if self._count > 1:
            try:
                cloudpickle.dumps(users_code)
            except (TypeError, pickle.PicklingError) as error:
                message = f"the loss or a primitive cannot be sent to workers ({error})"
                raise ValueError(f"{message}; use n_jobs=1") from error
        self._budget = budget
        self._has_started = False

    @property
    def _are_worth_using(self) -> bool:
        has_time = self._has_started or self._budget.seconds_left() > _SECONDS_TO_START
        return self._count > 1 and has_time and self._budget.work > _WORK_BEFORE_WORKERS

    def round_size(self) -> int:
        """How many jobs to plan at once."""
        budget = self._budget
        if budget.deadline == math.inf or budget.max_evaluations < math.inf:
            return _REPEATABLE_ROUND if budget.work > _WORK_BEFORE_WORKERS else 1
        return _JOBS_PER_WORKER * self._count if self._are_worth_using else 1

    def run(self, jobs: Sequence[Callable[[], Output]]) -> Generator[Output, None, None]:
        """Yield the jobs' outputs in order. Jobs that a dead worker took with it are run here."""
        done = 0
        if self._are_worth_using and _in_use.acquire(blocking=False):
            try:
                with closing(self._from_workers(jobs)) as outputs:
                    for output in outputs:
                        done += 1
                        yield output
            finally:
                _in_use.release()
        for job in jobs[done:]:
            output = job()
            collect_young()
            yield output

    def _from_workers(self, jobs: Sequence[Callable[[], Output]]) -> Generator[Output, None, None]:
        """Yield the jobs' outputs in order, until a worker dies."""
        import joblib

        self._has_started = True
        parallel = joblib.Parallel(self._count, self._backend, "generator", batch_size=1)
        # A new worker would otherwise take a `numbers.py` in the working folder for Python's own.
        with environment_variable("PYTHONSAFEPATH", "1"):
            outputs = parallel(map(joblib.delayed(_run_in_worker), jobs))
        try:
            yield from _awaited(outputs)
        except Exception as error:
            # Dask is not a dependency, so its error is known by name.
            if not isinstance(error, BrokenExecutor) and type(error).__name__ != "KilledWorker":
                raise
            message = "a worker process died; its work is redone, and nothing found is lost"
            warn(message, RuntimeWarning)
        finally:
            with ignored_warnings(UserWarning):  # joblib warns of outputs that are not needed.
                outputs.close()


def _count_and_backend(n_jobs: int | None) -> tuple[int, str | None]:
    """The number of workers, and a backend of joblib's to use in place of the active one."""
    # Importing joblib takes as long as an easy fit. Until then, nobody has configured it.
    if n_jobs is None and "joblib" not in sys.modules:
        return 1, None
    from joblib.parallel import effective_n_jobs, get_active_backend

    count, (backend, _) = effective_n_jobs(n_jobs), get_active_backend()
    if getattr(backend, "uses_threads", False):  # Threads would only take turns.
        return 1, None
    # The multiprocessing backend forks, and hands over no output until all are done.
    return count, None if backend.supports_return_generator else "loky"


def dismiss_workers(n_jobs: int | None) -> None:
    """End the idle workers that joblib keeps for the next call, as none should outlive Ctrl-C."""
    if _count_and_backend(n_jobs)[0] > 1 and not _in_use.locked():
        from joblib.externals.loky import get_reusable_executor

        get_reusable_executor(reuse=True).shutdown(kill_workers=True)


def _awaited(outputs: Iterator[Output]) -> Iterator[Output]:
    """Yield the outputs, standing aside until each has come."""
    while True:
        with standing_aside():
            ready = list(islice(outputs, 1))
        if not ready:
            return
        yield ready[0]


@thread_safe
def _run_in_worker(job: Callable[[], Output]) -> Output:
    with one_blas_thread(), collector_paused():
        return job()
