"""`symgp fit`: from a file and options to a printed result."""

from __future__ import annotations

import argparse
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import numpy as np
from rich.console import Console
from rich.text import Text

from symgp.algebra.printing import text
from symgp.cli.output import as_json, as_text
from symgp.cli.table import Table, find_column, find_columns, read_table
from symgp.search.result import Progress
from symgp.search.run import search
from symgp.search.settings import Settings
from symgp.semantics.dataset import Dataset
from symgp.semantics.validation import checked_errors, named_columns

_SECONDS_BETWEEN_UPDATES = 0.2


def fit(arguments: argparse.Namespace) -> str:
    if arguments.seed < 0:
        raise ValueError(f"--seed must not be negative, but is {arguments.seed}")
    table = _read(arguments)
    for note in table.notes:
        print(f"symgp: {note}", file=sys.stderr)
    columns = dict(zip(table.names, table.columns, strict=True))
    stated = _take_errors(arguments.error, columns)
    wanted = list(columns)[-1] if arguments.target is None else arguments.target
    target = find_column(wanted, tuple(columns))
    y, y_error = columns.pop(target), stated.pop(target, None)
    names, inputs = named_columns(columns)
    positive = find_columns(arguments.positive, table.names)
    integer = find_columns(arguments.integer, table.names)
    if target in positive + integer:
        raise ValueError(f"--positive and --integer describe inputs, but {target!r} is the target")
    primitives = arguments.primitives
    settings = Settings(
        method=arguments.method,
        primitives=None if primitives is None else primitives.replace(",", " ").split(),
        max_time=arguments.max_time,
        max_evaluations=arguments.max_evaluations,
        n_jobs=arguments.jobs,
        positive=positive,
        integer=integer,
        loss=arguments.loss,
    )
    errors = checked_errors(y_error, stated or None, names, len(y))
    data = Dataset.of(names, inputs, y, errors=errors)
    with _live_progress() as on_progress:
        result = search(data, settings, arguments.seed, on_progress)
    return (as_json if arguments.json else as_text)(result, target, names)


def _take_errors(options: list[str], columns: dict[str, np.ndarray]) -> dict[str, Any]:
    """The uncertainties by column. Columns that hold them are taken out of `columns`."""
    names, stated = tuple(columns), {}
    for option in options:
        name, equals, source = option.rpartition("=")
        if not equals:
            raise ValueError(f"--error takes NAME=SOURCE, as in y=dy or y=0.1, not {option!r}")
        try:
            error: Any = source if source in names else float(source)
        except ValueError:
            error = find_column(source, names)
        stated[find_column(name, names)] = error
    sources = {error for error in stated.values() if isinstance(error, str)}
    for name in sources & stated.keys():
        raise ValueError(f"column {name!r} cannot both hold uncertainties and have them")
    held = {name: columns.pop(name) for name in sources}
    return {name: held.get(error, error) for name, error in stated.items()}


def _read(arguments: argparse.Namespace) -> Table:
    path = arguments.file
    label = "standard input" if path == "-" else path
    try:
        with nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb") as file:
            return read_table(file, arguments.ignore, arguments.decimal)
    except OSError as error:
        raise ValueError(f"cannot read {label}: {error.strerror}") from None
    except ValueError as error:
        raise ValueError(f"{label}: {error}") from None


@contextmanager
def _live_progress() -> Iterator[Callable[[Progress], None] | None]:
    """A status line on standard error, if that is a terminal."""
    console = Console(stderr=True)
    if not console.is_terminal:
        yield None
        return
    next_update = 0.0

    def show(progress: Progress) -> None:
        nonlocal next_update
        if time.monotonic() >= next_update:
            counts = f"{progress.seconds:.0f} s, {progress.evaluations:,} formulas"
            line = Text(f"{counts}, loss {progress.loss:.3g}: {text(progress.expression)}")
            line.truncate(console.width - 3, overflow="ellipsis")
            status.update(line)
            next_update = time.monotonic() + _SECONDS_BETWEEN_UPDATES

    with console.status("Searching; Ctrl-C stops with the best so far") as status:
        yield show
