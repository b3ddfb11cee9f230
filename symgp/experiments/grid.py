"""Repeat a seeded function over a grid of settings, in parallel, resuming from a file."""

import json
import time
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from itertools import product
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from symgp.experiments.fingerprint import fingerprint
from symgp.experiments.jobs import Job, run_jobs
from symgp.experiments.store import Record, Store, digest


class _Coordinate(NamedTuple):
    """One value on one axis of a grid, with the `label` that stands for it in a record."""

    axis: str
    label: Any
    value: Any
    fingerprint: str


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
    code = fingerprint(function if setup is None else setup)
    jobs: dict[Any, Job] = {}
    for point in product(*(_axis(name, values) for name, values in grid.items())):
        labels = {at.axis: at.label for at in point}
        arguments = {at.axis: at.value for at in point}
        key = digest(code, sorted((at.axis, at.label, at.fingerprint) for at in point))
        jobs[key] = partial(_call, function, arguments, {**labels, "setup": key})
    stored = Store(None if store is None else Path(store), key=lambda record: record.get("setup"))
    return list(run_jobs(jobs, stored, redo=redo, n_jobs=n_jobs, on_record=on_record).values())


def _axis(name: str, values: Iterable[Any]) -> list[_Coordinate]:
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise TypeError(f"the axis {name!r} must list its values, but is {values!r}")
    pairs = values.items() if isinstance(values, Mapping) else ((v, v) for v in values)
    axis = [
        _Coordinate(name, _as_stored(label), value, fingerprint(value)) for label, value in pairs
    ]
    if len({repr(coordinate.label) for coordinate in axis}) < len(axis):
        raise ValueError(f"the axis {name!r} lists a value twice")
    return axis


def _call(function: Callable[..., Mapping[str, Any]], arguments: Record, labels: Record) -> Record:
    """The record of one point of the grid."""
    started = time.process_time()
    outcome = function(**arguments)
    seconds = round(time.process_time() - started, 4)
    if not isinstance(outcome, Mapping):
        raise TypeError(f"the function must return a dict of its results, not {outcome!r}")
    if clashes := [name for name in labels if name in outcome and outcome[name] != labels[name]]:
        raise ValueError(f"the function's result {clashes[0]!r} has the name of an argument")
    return _as_stored({**labels, "cpu_seconds": seconds, **outcome})


def _as_stored(value: Any) -> Any:
    """The value as JSON gives it back, so that a fresh record and a stored one cannot differ."""

    def plain(item: object) -> Any:
        if isinstance(item, np.generic | np.ndarray):
            return item.tolist()
        raise TypeError(f"{item!r} cannot be stored: use numbers, text, lists and dicts")

    return json.loads(json.dumps(value, default=plain))
