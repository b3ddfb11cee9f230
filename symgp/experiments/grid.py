"""Repeat a seeded function over a grid of settings, in parallel, resuming from a file."""

import json
import time
import warnings
from collections.abc import Callable, Generator, Iterable, Mapping
from contextlib import closing
from functools import partial
from itertools import product
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import joblib
import numpy as np

from symgp.experiments.fingerprint import fingerprint
from symgp.experiments.store import Record, append_line, digest, read_lines


def run_jobs(
    jobs: Iterable[Callable[[], Record]],
    store: Path | None,
    n_jobs: int | None = None,
    prefer: Literal["processes", "threads"] = "processes",
) -> Generator[Record, None, None]:
    """Each job's record as it ends, once it is stored. Workers last from one job to the next."""
    parallel = joblib.Parallel(n_jobs, return_as="generator_unordered", prefer=prefer, batch_size=1)
    records = parallel(joblib.delayed(job)() for job in jobs)
    try:
        for record in records:
            if store is not None:
                append_line(store, record)
            yield record
    finally:
        with warnings.catch_warnings(action="ignore"):  # joblib warns of the jobs that it drops.
            records.close()


def repeat(
    function: Callable[..., Mapping[str, Any]],
    grid: Mapping[str, Iterable[Any]],
    *,
    n_jobs: int | None = None,
    store: str | PathLike[str] | None = None,
    redo: bool | Callable[[Record], bool] = False,
    on_record: Callable[[Record], None] | None = None,
    setup: object = None,
) -> list[Record]:
    """Call `function` with each combination of the grid's values, the first axis slowest.

    It returns a mapping of what JSON can hold. A record is that, with the arguments, `cpu_seconds`
    and a `setup` digest. An axis lists numbers or strings, or maps names to any objects: then the
    function gets the object and the record gets the name.

    A record in the file `store` is reused if the arguments and the function's code are the same,
    unless `redo` is true, or true of that record. `on_record` sees each new one. If `setup` is
    given, it is what must be the same in place of the code.

    >>> def throw(sides, seed):
    ...     return {"six": np.random.default_rng(seed).integers(1, sides + 1) == 6}
    >>> records = repeat(throw, {"seed": range(50), "sides": [4, 6]})
    >>> len(records), any(record["six"] for record in records if record["sides"] == 4)
    (100, False)
    """
    path = None if store is None else Path(store)
    code = fingerprint(function if setup is None else setup)
    jobs = {}
    for point in product(*(_axis(name, values) for name, values in grid.items())):
        labels = {name: label for name, label, _, _ in point}
        arguments = {name: value for name, _, value, _ in point}
        key = digest(code, sorted((name, label, mark) for name, label, _, mark in point))
        jobs[key] = partial(_call, function, arguments, {**labels, "setup": key})
    stored = {record.get("setup"): record for record in read_lines(path)} if path else {}
    done = {s: r for s, r in stored.items() if not (redo(r) if callable(redo) else redo)}
    missing = [job for key, job in jobs.items() if key not in done]
    with closing(run_jobs(missing, path, n_jobs)) as records:
        for record in records:
            done[record["setup"]] = record
            if on_record is not None:
                on_record(record)
    return [done[key] for key in jobs]


def _axis(name: str, values: Iterable[Any]) -> list[tuple[str, Any, Any, str]]:
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise TypeError(f"the axis {name!r} must list its values, but is {values!r}")
    pairs = values.items() if isinstance(values, Mapping) else ((v, v) for v in values)
    axis = [(name, _as_stored(label), value, fingerprint(value)) for label, value in pairs]
    if len({repr(label) for _, label, _, _ in axis}) < len(axis):
        raise ValueError(f"the axis {name!r} lists a value twice")
    return axis


def _call(function: Callable[..., Mapping[str, Any]], arguments: Record, labels: Record) -> Record:
    started = time.process_time()
    outcome = function(**arguments)
    seconds = round(time.process_time() - started, 4)
    if not isinstance(outcome, Mapping):
        raise TypeError(f"the function must return a dict of its results, not {outcome!r}")
    if clashes := [name for name in labels if name in outcome and outcome[name] != labels[name]]:
        raise ValueError(f"the function's result {clashes[0]!r} has the name of an argument")
    return _as_stored({**labels, "cpu_seconds": seconds, **outcome})


def _as_stored(value: Any) -> Any:
    """So that a fresh record and a stored one cannot differ."""

    def plain(item: object) -> Any:
        if isinstance(item, np.generic | np.ndarray):
            return item.tolist()
        raise TypeError(f"{item!r} cannot be stored: use numbers, text, lists and dicts")

    return json.loads(json.dumps(value, default=plain))
