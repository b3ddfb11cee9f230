"""The loop under every experiment: run the jobs that a store lacks, and store each as it ends.

`repeat`, and so `compare`, gives it the points of a grid. `run_method` gives it fits against the
clock, and `score_runs` their verdicts.
"""

from collections.abc import Callable, Generator, Iterable, Mapping
from contextlib import closing
from typing import TypeVar

import joblib

from symgp.experiments.store import Record, Store
from symgp.process.settings import ignored_warnings

Key = TypeVar("Key")
Job = Callable[[], Record]


def run_jobs(
    jobs: Mapping[Key, Job],
    store: Store[Key],
    *,
    redo: bool | Callable[[Record], bool] = False,
    n_jobs: int | None = None,
    in_threads: bool = False,
    on_record: Callable[[Record], None] | None = None,
) -> dict[Key, Record]:
    """The record of each job, in their order. A job's key is the store's key of its record.

    A stored record is reused, unless `redo` is true, or true of that record. The other jobs are
    started in order, `n_jobs` at a time, and `on_record` sees each new record once it is stored.
    They run in worker processes, or `in_threads` if all they do is wait for a process of their own.
    """
    stored = store.latest()
    records = {}
    for key in jobs.keys() & stored.keys():
        is_outdated = redo(stored[key]) if callable(redo) else redo
        if not is_outdated:
            records[key] = stored[key]
    missing = [job for key, job in jobs.items() if key not in records]
    with closing(_as_completed(missing, n_jobs, in_threads)) as fresh:
        for record in fresh:
            store.add(record)
            records[store.key(record)] = record
            if on_record is not None:
                on_record(record)
    return {key: records[key] for key in jobs}


def _as_completed(
    jobs: Iterable[Job], n_jobs: int | None, in_threads: bool
) -> Generator[Record, None, None]:
    backend = {"require": "sharedmem"} if in_threads else {"prefer": "processes"}
    parallel = joblib.Parallel(n_jobs, return_as="generator_unordered", batch_size=1, **backend)
    records = parallel(joblib.delayed(job)() for job in jobs)
    try:
        # `yield from` would close them itself, outside the filter below.
        for record in records:  # noqa: UP028
            yield record
    finally:
        with ignored_warnings(UserWarning):  # joblib warns of the jobs that it drops.
            records.close()
