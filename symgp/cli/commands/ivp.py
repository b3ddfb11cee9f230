"""`symgp ivp` solves an initial-value problem in closed form."""

from __future__ import annotations

import argparse
from typing import Any

from symgp.cli.equation_options import add_equation_options


def register(commands: Any) -> None:
    parser = commands.add_parser(
        "ivp",
        help="solve an initial-value problem, with a proof",
        description="Find a differential equation's solution in closed form, and prove it.",
        epilog='Try: symgp ivp "y\' = 1 - y^2" "y(0) = 0"',
    )
    parser.add_argument("equation", help="such as \"y'' + y = sin(x)\"")
    parser.add_argument("initial", nargs="*", help='such as "y(0) = 1" "y\'(0) = 0"')
    add_equation_options(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> str:
    from symgp.exact.conjecture import explained, printed
    from symgp.exact.equations.solving import solve_ivp

    found = explained(
        solve_ivp, arguments.equation, *arguments.initial, max_time=arguments.max_time
    )
    return printed(found, arguments.json)
