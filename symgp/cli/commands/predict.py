"""`symgp predict`."""

from __future__ import annotations

import argparse
from typing import Any

from symgp.cli.files import add_table_options, open_table


def register(commands: Any) -> None:
    parser = commands.add_parser(
        "predict",
        help="apply a saved formula to a table",
        description="Print a saved formula's value on each row of a table, as CSV. "
        "Columns are matched by name, and others are ignored.",
    )
    parser.add_argument("saved", metavar="RUN", help="a file from `symgp fit --save`")
    parser.add_argument("file", metavar="FILE", help="a table; - for standard input")
    parser.add_argument("--index", metavar="N", type=int, help="a formula of the front, from 0")
    add_table_options(parser)
    parser.set_defaults(run=_predict)


def _predict(arguments: argparse.Namespace) -> str:
    import sys
    import warnings

    from symgp.cli.output import as_csv
    from symgp.estimators.job import read_runs

    runs = read_runs(arguments.saved)
    table = open_table(arguments, columns=runs[0].inputs)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            values = {
                run.target: run.predict(table.columns, arguments.index).tolist() for run in runs
            }
        except IndexError as error:
            raise ValueError(f"--{error}") from None
    for warning in caught:
        print(f"symgp: {warning.message}", file=sys.stderr)
    return as_csv(values)
