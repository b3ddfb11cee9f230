"""`symgp series` guesses a function from its Taylor coefficients."""

from __future__ import annotations

import argparse
from typing import Any

from symgp.cli.guess_options import add_terms, given_text, with_predictions


def register(commands: Any) -> None:
    parser = commands.add_parser(
        "series",
        help="guess a function from its Taylor coefficients",
        description="Guess a function from its Taylor coefficients at 0, from that of x^0.",
        epilog="Try: symgp series 1 1 3/2 5/2 35/8 63/8 231/16",
    )
    add_terms(parser, "COEFFICIENTS")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> str:
    from symgp.exact.conjecture import explained
    from symgp.exact.sequences.guess_series import guess_series
    from symgp.exact.sequences.term_lists import read_terms

    text = given_text(arguments.numbers)
    found = explained(guess_series, text, arguments.max_time)
    return with_predictions(found, read_terms(text).indices.stop, arguments, "function")
