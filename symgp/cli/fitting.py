"""`symgp fit`: from a file and options to a printed result."""

from __future__ import annotations

import argparse
import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from symgp.algebra.printing import text
from symgp.cli.files import open_table, read_matrix
from symgp.cli.output import shown
from symgp.cli.search_options import settings_from
from symgp.cli.sources import source_of
from symgp.engine.result import Progress
from symgp.estimators.job import Job
from symgp.estimators.targets import Target, targets_of
from symgp.fitting.kernel.loading import notices
from symgp.inputs.column_units import column_units
from symgp.inputs.files.time_cells import is_time, read_times
from symgp.inputs.names import find_column, find_columns
from symgp.inputs.quantities import Measured
from symgp.inputs.table import Table
from symgp.inputs.times import holds_times
from symgp.inputs.validation import listed

_SECONDS_BETWEEN_UPDATES = 0.2


def fit(arguments: argparse.Namespace) -> str:
    """Read the table, run or resume the search, and return the text to print."""
    if arguments.seed < 0:
        raise ValueError(f"--seed must not be negative, but is {arguments.seed}")
    path = _checkpoint_path(arguments)
    table = open_table(arguments, arguments.ignore)
    targets = targets_in(table, arguments.target, arguments.error, read_matrix(arguments))
    inputs, outputs = list(targets[0].data.names), [target.name for target in targets]
    settings = settings_from(arguments, inputs, outputs)
    with _live_progress() as on_progress:
        job = Job(
            targets,
            settings,
            arguments.seed,
            True,
            time.time(),
            on_progress,
            path,
            arguments.checkpoint_every,
            saves_data=arguments.save_data,
            source=None if path is None else source_of(arguments, path),
        )
        if arguments.resume is not None and not job.resume():
            print(f"symgp: {path} is not there yet, so the search starts afresh", file=sys.stderr)
        runs = job.run()
    if arguments.drop_missing and any(run.result.outliers for run in runs):
        print("symgp: rows are counted without any that were dropped", file=sys.stderr)
    return shown(runs, arguments.json, arguments.explain)


def targets_in(
    table: Table, names: list[str], errors: list[str], covariance: np.ndarray | None
) -> list[Target]:
    """The targets that --target names, or else the last column, with their uncertainties."""
    columns: dict[str, Any] = dict(table)
    stated = _take_errors(errors, columns, table.units)
    chosen = find_columns(names, tuple(columns)) or list(columns)[-1:]
    if len(columns) <= len(set(chosen)):
        raise ValueError(f"a fit needs at least two columns, but found {listed(columns) or 'none'}")
    if table.exact and not stated and covariance is None:
        columns = {name: table.exact[name] for name in columns}
    outputs = {name: columns.pop(name) for name in dict.fromkeys(chosen)}
    y_errors = {name: stated.pop(name, None) for name in outputs}
    y_error: Any = y_errors
    if covariance is not None:
        if len(outputs) > 1 or y_errors[chosen[0]] is not None:
            raise ValueError("--covariance is for one target, and takes the place of its --error")
        rows = len(outputs[chosen[0]])
        if covariance.shape != (rows, rows):
            found = "{:,} by {:,}".format(*covariance.shape)
            raise ValueError(f"--covariance is {found}, but the table has {rows:,} rows")
        y_error = covariance
    elif len(outputs) == 1:
        y_error = y_errors[chosen[0]]
    elif all(error is None for error in y_errors.values()):
        y_error = None
    return targets_of(columns, outputs, None, y_error, stated or None, table.units)


def _checkpoint_path(arguments: argparse.Namespace) -> str | None:
    """The one file that --save and --resume name, if any. A bare --resume is an empty name."""
    paths = {arguments.save, arguments.resume} - {None, ""}
    if len(paths) > 1 or (arguments.resume == "" and not paths):
        raise ValueError("--resume needs one file, named by itself or by --save")
    return paths.pop() if paths else None


def _take_errors(
    options: list[str], columns: dict[str, np.ndarray], texts: dict[str, str]
) -> dict[str, Any]:
    """The uncertainties by column. Columns that hold them are taken out of `columns`.

    Those are converted where their names, or the `texts` of a row of units, give another unit.
    """
    names, stated = tuple(columns), {}
    for option in options:
        name, equals, source = option.rpartition("=")
        if not equals:
            raise ValueError(f"--error takes NAME=SOURCE, as in y=dy or y=0.1, not {option!r}")
        try:
            error: Any = source if source in names else float(source)
        except ValueError:
            if is_time(source):
                error = read_times([source], None, lambda _: "--error")[0][0]
            else:
                error = find_column(source, names)
        stated[find_column(name, names)] = error
    sources = {error for error in stated.values() if isinstance(error, str)}
    if both := [name for name in stated if name in sources]:
        raise ValueError(f"column {both[0]!r} cannot both hold uncertainties and have them")
    held = {name: columns.pop(name) for name in sources}
    units = column_units(names if held else (), "", texts, {}).inputs
    for name, source in stated.items():
        if source in held:
            own = units.get(source) if name in units and not holds_times(held[source]) else None
            label = f"column {source!r}, the uncertainty of {name!r},"
            column = Measured(held[source], own)
            stated[name] = column.in_unit(units.get(name), label, are_differences=True)
    return stated


@contextmanager
def _live_progress() -> Iterator[Callable[[Progress], None] | None]:
    """A status line and notices on standard error, if that is a terminal."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.text import Text

    console, next_update = Console(stderr=True), 0.0

    def show(progress: Progress) -> None:
        nonlocal next_update
        if time.monotonic() >= next_update:
            counts = f"{progress.seconds:.0f} s, {progress.evaluations:,} formulas"
            line = Text(f"{counts}, loss {progress.loss:.3g}: {text(progress.expression)}")
            line.truncate(console.width - 3, overflow="ellipsis")
            status.update(line)
            next_update = time.monotonic() + _SECONDS_BETWEEN_UPDATES

    with console.status("Searching; Ctrl-C stops with the best so far") as status:
        # While the status is shown, rich puts what is written to standard error above it.
        handler = logging.StreamHandler(sys.stderr)
        handler.setFormatter(logging.Formatter("symgp: %(message)s"))
        notices.setLevel(logging.INFO)
        notices.addHandler(handler)
        try:
            yield show
        finally:
            notices.removeHandler(handler)
