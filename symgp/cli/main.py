"""The `symgp` command. Each subcommand imports what it needs, so that help is instant."""

from __future__ import annotations

import argparse
import io
import os
import sys
from collections.abc import Sequence

import symgp

# Mercury to Neptune: semi-major axis in astronomical units, sidereal period in years.
PLANETS = """\
a,T
0.3871,0.2408
0.7233,0.6152
1.000,1.000
1.524,1.881
5.203,11.86
9.537,29.45
19.19,84.02
30.07,164.8
"""
_BAD_INPUT, _INTERRUPTED, _PIPE_CLOSED = 2, 130, 141


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line and return its exit status."""
    parser = _parser()
    arguments = parser.parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        if arguments.version:
            print(f"symgp {symgp.__version__}")
        elif arguments.command == "example":
            print(PLANETS, end="")
        elif arguments.command == "fit":
            from symgp.cli.fit import fit

            print(fit(arguments))
        else:
            parser.print_help()
        sys.stdout.flush()
    except BrokenPipeError:
        # Python would otherwise complain when it flushes the stream at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _PIPE_CLOSED
    except (ValueError, OSError) as error:
        print(f"symgp: error: {error}", file=sys.stderr)
        return _BAD_INPUT
    except KeyboardInterrupt:
        print("symgp: interrupted before there was a result", file=sys.stderr)
        return _INTERRUPTED
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="symgp",
        description="Find the exact formula behind data.",
        epilog="Try: symgp example | symgp fit -",
    )
    parser.add_argument("--version", action="store_true", help="print the version")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")
    commands.add_parser("example", help="print a small table of the planets' orbits")
    fit = commands.add_parser(
        "fit",
        help="find a formula for one column of a table",
        description="Find a formula for one column of a table in terms of the others. "
        "Ctrl-C stops the search and prints the best so far.",
    )
    fit.add_argument("file", metavar="FILE", help="a CSV or similar table; - for standard input")
    fit.add_argument("--json", action="store_true", help="print the result as JSON")

    table = fit.add_argument_group("the table")
    table.add_argument("--target", metavar="NAME", help="the column to explain (default: the last)")
    for option, meaning in (
        ("--ignore", "columns to leave out"),
        ("--positive", "columns that are always positive"),
        ("--integer", "columns that are always integers"),
    ):
        table.add_argument(
            option, metavar="NAMES", action="append", default=[], help=f"{meaning}, as in a,b"
        )
    table.add_argument(
        "--error",
        metavar="NAME=SOURCE",
        action="append",
        default=[],
        help="a column's standard uncertainty, as a number or another column, as in y=dy",
    )
    table.add_argument(
        "--decimal", choices=(".", ","), metavar="MARK", help=". or , if the file is ambiguous"
    )

    search = fit.add_argument_group("the search")
    search.add_argument("--max-time", metavar="S", type=float, help="stop after S seconds")
    search.add_argument(
        "--max-evaluations", metavar="N", type=int, help="stop after scoring N formulas"
    )
    search.add_argument("--seed", metavar="N", type=int, default=0, help="(default: 0)")
    search.add_argument("--method", metavar="NAME", default="auto", help="(default: auto)")
    search.add_argument(
        "--primitives", metavar="NAMES", help="the operations to use, as in add,mul,div,sin"
    )
    search.add_argument(
        "--loss", metavar="NAME", default="auto", help="auto, squared, relative, absolute or robust"
    )
    search.add_argument("--jobs", metavar="N", type=int, help="processes; -1 for all cores")
    return parser
