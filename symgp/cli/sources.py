"""Recording the table that a run was fitted to, and reading its rows again."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from symgp.cli.files import add_table_options, open_table, read_matrix

if TYPE_CHECKING:
    from symgp.estimators.targets import Target
    from symgp.methods.record import Run
    from symgp.methods.row_summary import Source

HOW_TO_GIVE_ROWS = "name the table that was fitted with --data"


def add_data_options(parser: argparse.ArgumentParser) -> None:
    table = parser.add_argument_group("the rows, if the table is not where it was")
    table.add_argument("--data", metavar="FILE", dest="file", help="the table that was fitted")
    _add_reading_options(table)


def _add_reading_options(group: Any) -> None:
    group.add_argument(
        "--error", metavar="NAME=SOURCE", action="append", default=[], help="as for `symgp fit`"
    )
    group.add_argument("--covariance", metavar="FILE", help="as for `symgp fit`")
    add_table_options(group)


def _reading_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """The options on how to read a table that are not at their defaults."""
    parser = argparse.ArgumentParser()
    _add_reading_options(parser)
    defaults, given = vars(parser.parse_args([])), vars(arguments)
    return {name: given[name] for name in defaults if given[name] != defaults[name]}


def describes_table(arguments: argparse.Namespace) -> bool:
    """Whether the user named a table, or said how to read one."""
    return arguments.file is not None or bool(_reading_options(arguments))


def source_of(arguments: argparse.Namespace, saved: str) -> Source:
    """The record of the table that `symgp fit` was given, for a run that is `saved` there."""
    from symgp.methods.row_summary import Source

    options = _reading_options(arguments)
    if "covariance" in options:
        options["covariance"] = _recorded_name(options["covariance"], saved)
    return Source(_recorded_name(arguments.file, saved), options)


def _recorded_name(typed: str, saved: str) -> str | None:
    """A file's path down from the run's folder or the working one, or else its bare name.

    The folders above those would tell whoever gets the run of the user's name and projects.
    """
    if typed == "-" or not os.path.isfile(typed):
        return None
    path = Path(os.path.abspath(typed))
    folders = [Path(os.path.abspath(saved)).parent, *([] if os.path.isabs(typed) else [Path.cwd()])]
    names = [path.relative_to(folder) for folder in folders if path.is_relative_to(folder)]
    return min(names, key=lambda name: len(name.parts), default=Path(path.name)).as_posix()


def _files_named(name: str | None, saved: str) -> Iterator[str]:
    """The files that a recorded name may stand for."""
    if name is not None:
        folders = (Path(saved).parent, Path())
        paths = (folder / part for part in (name, Path(name).name) for folder in folders)
        yield from filter(os.path.isfile, dict.fromkeys(map(str, paths)))


def fitted_targets(arguments: argparse.Namespace, runs: Sequence[Run]) -> list[Target] | None:
    """Each run's rows, from --data or else from the recorded table; None if that is lost.

    Other rows are an error under --data. A recorded table that has changed gets a remark.
    """
    source = runs[0].source
    if arguments.file is not None:
        return _read(arguments, runs, arguments.file)
    if source is None or source.name is None:
        if option := next(iter(_reading_options(arguments)), None):
            raise ValueError(f"--{option.replace('_', '-')} describes a table, so it needs --data")
        return None
    faults = []
    for file in _files_named(source.name, arguments.saved):
        try:
            return _read(arguments, runs, file)
        except ValueError as error:
            faults.append(f"{file} was not used: {error}")
    for fault in faults or [f"{source.name} is neither beside the run nor in the working folder"]:
        print(f"symgp: {fault}", file=sys.stderr)
    return None


def _read(arguments: argparse.Namespace, runs: Sequence[Run], file: str) -> list[Target]:
    """A table's rows for each run, read as they were for the fit unless options say otherwise."""
    from symgp.cli.fitting import targets_in
    from symgp.estimators.rows import targets_for

    source = runs[0].source
    recorded = dict(source.options if source else {})
    if matrix := recorded.get("covariance"):
        recorded["covariance"] = next(_files_named(matrix, arguments.saved), matrix)
    if source and source.name and Path(file).suffix != Path(source.name).suffix:
        recorded.pop("sheet", None)  # The sheet may have been exported as text.
    options = vars(arguments) | recorded | _reading_options(arguments) | {"file": file}
    reading = argparse.Namespace(**options)
    names = [run.target for run in runs]
    columns = dict.fromkeys([*runs[0].inputs, *names, *_error_columns(reading.error)])
    table = open_table(reading, columns=list(columns))
    return targets_for(runs, targets_in(table, names, reading.error, read_matrix(reading)))


def _error_columns(options: Sequence[str]) -> Iterator[str]:
    """The columns that --error names as holding uncertainties."""
    from symgp.inputs.files.time_cells import is_time

    for _, equals, source in (option.rpartition("=") for option in options):
        with suppress(ValueError):
            float(source)
            continue
        if equals and not is_time(source):
            yield source
