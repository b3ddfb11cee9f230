"""`symgp show` prints a saved run again."""

from __future__ import annotations

import argparse
from typing import Any


def register(commands: Any) -> None:
    parser = commands.add_parser(
        "show",
        help="print a saved run",
        description="Print a saved run as `symgp fit` did, with no search and no table.",
    )
    parser.add_argument("saved", metavar="RUN", help="a file from `symgp fit --save`")
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    parser.add_argument("--explain", action="store_true", help="say how the formula was found")
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> str:
    from symgp.cli.output import shown
    from symgp.estimators.job import read_runs

    return shown(read_runs(arguments.saved), arguments.json, arguments.explain)
