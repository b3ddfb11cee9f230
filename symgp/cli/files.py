"""Opening the table that a subcommand names."""

from __future__ import annotations

import argparse
import re
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import numpy as np

    from symgp.inputs.table import ReadOptions, Table


def add_table_options(group: Any) -> None:
    group.add_argument(
        "--decimal", choices=(".", ","), metavar="MARK", help=". or , if the file is ambiguous"
    )
    group.add_argument("--sheet", metavar="NAME", help="which sheet of a workbook")
    group.add_argument("--encoding", metavar="NAME", help="a text file's, if it is ambiguous")
    group.add_argument(
        "--drop-missing", action="store_true", help="leave out rows that lack a value"
    )
    group.add_argument(
        "--date-order", choices=("dmy", "mdy", "ymd"), help="for dates such as 01/02/2024"
    )


def read_matrix(arguments: argparse.Namespace) -> np.ndarray | None:
    """The matrix in the file that --covariance names, if it names one."""
    from symgp.inputs.table import ReadOptions

    if (path := arguments.covariance) is None:
        return None
    table = _read(path, ReadOptions(decimal=arguments.decimal))
    # A matrix needs no names.
    _tell(f"{path}: {note}" for note in table.notes if not re.search("no header|no names", note))
    return table.columns.T


def open_table(
    arguments: argparse.Namespace, ignore: Sequence[str] = (), columns: Sequence[str] | None = None
) -> Table:
    """Read `arguments.file`, and tell the user of whatever was left out."""
    from symgp.inputs.table import ReadOptions

    options = ReadOptions(
        ignore,
        arguments.decimal,
        columns,
        arguments.sheet,
        arguments.drop_missing,
        arguments.encoding,
        arguments.date_order,
    )
    table = _read(arguments.file, options)
    _tell(table.notes)
    return table


def open_plain_table(path: str) -> Table:
    """Read one of several files with no options, and tell the user of whatever was left out."""
    from symgp.inputs.table import ReadOptions

    table = _read(path, ReadOptions())
    _tell(f"{path}: {note}" for note in table.notes)
    return table


def _read(path: str, options: ReadOptions) -> Table:
    from symgp.inputs.table import table_in

    label = "standard input" if path == "-" else path
    try:
        return table_in(sys.stdin.buffer if path == "-" else path, options)
    except OSError as error:
        raise ValueError(f"cannot read {label}: {error.strerror}") from None
    except ValueError as error:
        raise ValueError(f"{label}: {error}") from None


def _tell(notes: Iterable[str]) -> None:
    for note in notes:
        print(f"symgp: {note}", file=sys.stderr)
