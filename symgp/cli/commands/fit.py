"""The options of `symgp fit`."""

from __future__ import annotations

import argparse
from typing import Any


def register(commands: Any) -> None:
    fit = commands.add_parser(
        "fit",
        help="find a formula for one column of a table",
        description="Find a formula for one column of a table in terms of the others. "
        "Ctrl-C stops the search and prints the best so far.",
    )
    fit.add_argument("file", metavar="FILE", help="a CSV or similar table; - for standard input")
    fit.add_argument("--json", action="store_true", help="print the result as JSON")

    table = fit.add_argument_group("the table")
    table.add_argument("--target", metavar="NAME", help="the column to explain (default: the last)")
    for option, meaning in (
        ("--ignore", "columns to leave out"),
        ("--positive", "columns that are always positive"),
        ("--integer", "columns that are always integers"),
    ):
        table.add_argument(
            option, metavar="NAMES", action="append", default=[], help=f"{meaning}, as in a,b"
        )
    table.add_argument(
        "--error",
        metavar="NAME=SOURCE",
        action="append",
        default=[],
        help="a column's standard uncertainty, as a number or another column, as in y=dy",
    )
    table.add_argument(
        "--decimal", choices=(".", ","), metavar="MARK", help=". or , if the file is ambiguous"
    )

    search = fit.add_argument_group("the search")
    search.add_argument("--max-time", metavar="S", type=float, help="stop after S seconds")
    search.add_argument(
        "--max-evaluations", metavar="N", type=int, help="stop after scoring N formulas"
    )
    search.add_argument("--seed", metavar="N", type=int, default=0, help="(default: 0)")
    search.add_argument("--method", metavar="NAME", default="auto", help="(default: auto)")
    search.add_argument(
        "--primitives", metavar="NAMES", help="the operations to use, as in add,mul,div,sin"
    )
    search.add_argument(
        "--loss", metavar="NAME", default="auto", help="auto, squared, relative, absolute or robust"
    )
    search.add_argument("--jobs", metavar="N", type=int, help="processes; -1 for all cores")
    fit.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> str:
    from symgp.cli.fitting import fit

    return fit(arguments)
