"""`symgp implicit` finds a relation among a table's columns."""

from __future__ import annotations

import argparse
from typing import Any

from symgp.cli.files import add_table_options, open_table
from symgp.cli.guess_options import add_guess_options


def register(commands: Any) -> None:
    parser = commands.add_parser(
        "implicit",
        help="find a relation f(x, y) = 0 among a table's columns",
        description="Find an expression that vanishes on every row of a table.",
    )
    parser.add_argument("file", metavar="FILE", help="a table, or - for standard input")
    parser.add_argument(
        "--ignore", metavar="NAME", action="append", default=[], help="a column to leave out"
    )
    add_table_options(parser)
    add_guess_options(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> str:
    from symgp.exact.conjecture import explained, printed
    from symgp.exact.regression.implicit import implicit

    table = open_table(arguments, arguments.ignore)
    found = explained(implicit, table.exact or table, max_time=arguments.max_time)
    return printed(found, arguments.json, "relation")
