"""`symgp identify` finds a closed form for a number from its digits."""

from __future__ import annotations

import argparse
import re
from typing import Any

from symgp.cli.guess_options import add_guess_options, given_text


def register(commands: Any) -> None:
    parser = commands.add_parser(
        "identify",
        help="find a closed form for a number",
        description="Find a closed form or a minimal polynomial for a number. "
        "Give only digits that are right: they set the precision.",
        epilog="Try: symgp identify 1.64493406684822643647",
    )
    parser.add_argument(
        "digits",
        metavar="DIGITS",
        nargs="+",
        help="a decimal, or a file of one; - for standard input",
    )
    parser.add_argument(
        "--basis",
        metavar="CONSTANTS",
        action="append",
        help="constants in place of the default ones, as in 'pi^2,log(2),zeta(3)'",
    )
    add_guess_options(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> str:
    from symgp.exact.conjecture import explained, printed
    from symgp.exact.numbers.identification import identify

    # A comma inside brackets is between a function's arguments.
    basis = arguments.basis and re.split(r",(?![^(]*\))", ",".join(arguments.basis))
    found = explained(identify, given_text(arguments.digits), basis, arguments.max_time)
    return printed(found, arguments.json)
