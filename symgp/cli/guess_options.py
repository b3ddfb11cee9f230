"""What the subcommands that guess from numbers have in common."""

from __future__ import annotations

import argparse
import os
import re
import sys
from contextlib import nullcontext
from typing import Any


def add_guess_options(parser: Any) -> None:
    """Add the time limit and --json, which every exact method takes."""
    # Otherwise -1/2 and -1,2,3 would be taken for options.
    parser._negative_number_matcher = re.compile(r"-\.?[0-9]")
    parser.add_argument(
        "--max-time",
        metavar="S",
        type=float,
        default=10.0,
        help="stop after S seconds (default: 10)",
    )
    parser.add_argument("--json", action="store_true", help="print the result as JSON")


def add_terms(parser: Any, name: str) -> None:
    """Add a list of terms, called `name` in the help, and the options that go with it."""
    parser.add_argument(
        "numbers",
        metavar=name,
        nargs="+",
        help="integers or fractions; or a file of them, or an OEIS b-file; - for standard input",
    )
    parser.add_argument("--next", metavar="K", type=int, default=0, help="predict K more")
    add_guess_options(parser)


def given_text(words: list[str]) -> str:
    """The numbers on the command line, or the content of the one file that is named."""
    from symgp.exact.sequences.term_lists import read_text

    path = words[0]
    is_numeric = re.fullmatch(r"[-+0-9\s.,;/eE_()\[\]{}…\N{MINUS SIGN}]+", path) and path != "-"
    if len(words) > 1 or is_numeric or ("," in path and not os.path.exists(path)):
        return " ".join(words)
    try:
        with nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb") as file:
            return read_text(file)
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error.strerror}") from None


def with_predictions(found: Any, given: int, arguments: argparse.Namespace, sought: str) -> str:
    """A conjecture as it is printed, with the further terms that were asked for."""
    import json

    from symgp.exact.arithmetic.numbers import to_fmpq
    from symgp.exact.conjecture import NothingFound, printed

    if arguments.next < 0:
        raise ValueError(f"--next must not be negative, not {arguments.next}")
    output = printed(found, arguments.json, sought)
    if isinstance(found, NothingFound) or not arguments.next:
        return output
    further = [str(to_fmpq(term)) for term in found.terms(given + arguments.next)[given:]]
    if arguments.json:
        return json.dumps({**json.loads(output), "next": further}, indent=2)
    width = max(len(label) for label, _ in [*found.lines(), ("Evidence", None)]) + 2
    return f"{output}\n{'Next':<{width}}{', '.join(further)}"
