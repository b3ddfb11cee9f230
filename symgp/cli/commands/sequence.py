"""`symgp sequence` guesses the law of a sequence from its first terms."""

from __future__ import annotations

import argparse
from typing import Any

from symgp.cli.guess_options import add_terms, given_text, with_predictions


def register(commands: Any) -> None:
    parser = commands.add_parser(
        "sequence",
        help="guess the formula or recurrence of a sequence",
        description="Guess a sequence's formula, recurrence and generating function.",
        epilog="Try: symgp sequence 1 1 2 5 14 42 132 429",
    )
    add_terms(parser, "TERMS")
    parser.add_argument(
        "--start", metavar="N", type=int, help="the first index (default: a b-file's own, or 0)"
    )
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> str:
    from symgp.exact.conjecture import explained
    from symgp.exact.sequences.guess_sequence import guess_sequence
    from symgp.exact.sequences.term_lists import read_terms

    terms = read_terms(given_text(arguments.numbers), arguments.start)
    found = explained(guess_sequence, terms.values, terms.start, arguments.max_time)
    return with_predictions(found, len(terms), arguments, "law")
