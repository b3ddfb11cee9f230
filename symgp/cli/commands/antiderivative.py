"""`symgp antiderivative` finds an antiderivative and proves it."""

from __future__ import annotations

import argparse
from typing import Any

from symgp.cli.equation_options import add_equation_options


def register(commands: Any) -> None:
    parser = commands.add_parser(
        "antiderivative",
        help="find an antiderivative, with a proof",
        description="Find an antiderivative, and prove it on an interval.",
        epilog='Try: symgp antiderivative "x*exp(x)"',
    )
    parser.add_argument("integrand", help="a formula in one variable")
    parser.add_argument("variable", nargs="?", help="its name (default: the one in the formula)")
    parser.add_argument("--near", metavar="X", help="a point that the interval must hold")
    add_equation_options(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> str:
    from symgp.exact.conjecture import explained, printed
    from symgp.exact.equations.solving import antiderivative

    found = explained(
        antiderivative,
        arguments.integrand,
        arguments.variable,
        near=arguments.near,
        max_time=arguments.max_time,
    )
    return printed(found, arguments.json)
