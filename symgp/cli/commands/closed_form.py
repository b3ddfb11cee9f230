"""`symgp closed-form` finds a formula for an integral or a sum with parameters."""

from __future__ import annotations

import argparse
import re
from typing import Any

from symgp.cli.equation_options import add_equation_options

_SPAN = re.compile(r"\s*([^\W\d]\w*)\s*=(.+?)\.\.(.+)")
_SPAN_NAME = "NAME=LOW..HIGH"


def register(commands: Any) -> None:
    parser = commands.add_parser(
        "closed-form",
        help="find a closed form for an integral or sum with parameters",
        description="Find a closed form for an integral or a sum, in terms of its parameters.",
        epilog='Try: symgp closed-form "exp(-a*t)*sin(t)/t" --integral t=0..inf --for a=1..4',
    )
    parser.add_argument("term", help="the integrand or summand")
    over = parser.add_mutually_exclusive_group(required=True)
    over.add_argument("--integral", metavar=_SPAN_NAME, help="a limit is a formula, inf or -inf")
    over.add_argument("--sum", metavar=_SPAN_NAME, help="likewise, over whole numbers")
    for option, dest, meaning in (
        ("--for", "real", "a parameter's range (default: 0.5..3)"),
        ("--for-whole", "whole", "that of a whole parameter (default in a sum's limits: 1..40)"),
    ):
        parser.add_argument(
            option, dest=dest, metavar=_SPAN_NAME, action="append", default=[], help=meaning
        )
    add_equation_options(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> str:
    from symgp.exact.conjecture import explained, printed
    from symgp.exact.equations.quadrature import IntegralOrSum

    ranges: dict[str, Any] = {name: ends for name, *ends in map(_span, arguments.real)}
    for name, low, high in map(_span, arguments.whole):
        if not all(end.removeprefix("-").isdecimal() for end in (low, high)):
            raise ValueError(f"the range of {name} must be of whole numbers, not {low}..{high}")
        ranges[name] = range(int(low), int(high) + 1)
    is_sum = arguments.integral is None
    span = _span(arguments.sum if is_sum else arguments.integral)
    accumulation = IntegralOrSum(arguments.term, *span, is_sum, ranges)
    return printed(explained(accumulation.closed_form, ranges, arguments.max_time), arguments.json)


def _span(text: str) -> tuple[str, str, str]:
    if (match := _SPAN.fullmatch(text)) is None:
        raise ValueError(f"expected {_SPAN_NAME}, such as t=0..inf, not {text[:60]!r}")
    return match[1], match[2].strip(), match[3].strip()
