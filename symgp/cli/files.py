"""Opening the table that a subcommand names."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import numpy as np

    from symgp.inputs.table import Table


def add_table_options(group: Any) -> None:
    group.add_argument(
        "--decimal", choices=(".", ","), metavar="MARK", help=". or , if the file is ambiguous"
    )
    group.add_argument("--sheet", metavar="NAME", help="which sheet of a workbook")
    group.add_argument("--encoding", metavar="NAME", help="a text file's, if it is ambiguous")
    group.add_argument(
        "--drop-missing", action="store_true", help="leave out rows that lack a value"
    )


def read_matrix(arguments: argparse.Namespace) -> np.ndarray | None:
    """The matrix in the file that --covariance names, if it names one."""
    from symgp.inputs.table import read_table

    path = arguments.covariance
    try:
        return None if path is None else read_table(path, decimal=arguments.decimal).columns.T
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error.strerror}") from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def open_table(
    arguments: argparse.Namespace, ignore: Sequence[str] = (), columns: Sequence[str] | None = None
) -> Table:
    """Read `arguments.file`, and tell the user of whatever was left out."""
    from symgp.inputs.table import read_table

    path = arguments.file
    label = "standard input" if path == "-" else path
    options = {
        "columns": columns,
        "sheet": arguments.sheet,
        "encoding": arguments.encoding,
        "drop_missing": arguments.drop_missing,
    }
    try:
        with nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb") as file:
            table = read_table(file, ignore, arguments.decimal, **options)
    except OSError as error:
        raise ValueError(f"cannot read {label}: {error.strerror}") from None
    except ValueError as error:
        raise ValueError(f"{label}: {error}") from None
    for note in table.notes:
        print(f"symgp: {note}", file=sys.stderr)
    return table
