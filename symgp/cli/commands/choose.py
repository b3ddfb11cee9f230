"""`symgp choose` makes another formula the model of a saved run."""

from __future__ import annotations

import argparse
from typing import Any

from symgp.cli.sources import add_data_options


def register(commands: Any) -> None:
    parser = commands.add_parser(
        "choose",
        help="make another formula the model of a saved run",
        description="Make a formula of the front, a rival or any other formula the model of a "
        "saved run: refitted, made exact, and with its own errors and evidence. The run is saved "
        "again, and the earlier file is kept beside it.",
    )
    parser.add_argument("saved", metavar="RUN", help="a file from `symgp fit --save`")
    which = parser.add_mutually_exclusive_group(required=True)
    which.add_argument(
        "formula", metavar="N", nargs="?", help="a formula of the front, from 0; or one written out"
    )
    which.add_argument("--rival", metavar="N", type=int, help="one of the rivals, from 0")
    parser.add_argument("--target", metavar="NAME", help="which, if the run has several")
    parser.add_argument("--save", metavar="NEW", help="save here, and leave RUN as it is")
    parser.add_argument(
        "--save-data", action="store_true", help="keep up to about 2,000 of the rows in the file"
    )
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    add_data_options(parser)
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> str:
    from symgp.cli.choosing import choose

    return choose(arguments)
