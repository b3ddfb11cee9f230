"""The `symgp` command. Each subcommand imports what it needs, so that help is instant."""

from __future__ import annotations

import argparse
import gc
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

import symgp

_COMMANDS = (
    *("fit", "example", "show", "choose", "predict", "report", "sequence", "series"),
    *("identify", "closed_form", "antiderivative", "ivp", "implicit", "compare"),
)
_BAD_INPUT, _INTERRUPTED, _PIPE_CLOSED = 2, 130, 141
_ALLOCATIONS_BETWEEN_COLLECTIONS = 100_000


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line and return its exit status."""
    parser = _parser()
    arguments = parser.parse_args(argv)
    most_digits = sys.get_int_max_str_digits()
    sys.set_int_max_str_digits(0)  # Exact results can be long; readers have limits of their own.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        if arguments.version:
            print(f"symgp {symgp.__version__}")
        elif arguments.command:
            print(arguments.run(arguments))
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
    finally:
        sys.set_int_max_str_digits(most_digits)
    return 0


def run() -> int:
    """Run `main` in a process that does nothing else, with few collections of garbage.

    Looking for cycles among the libraries' objects would take a fifth of a short command's time.
    """
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    status = main()
    gc.freeze()
    return status


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="symgp",
        description="Find the exact formula behind data.",
        epilog="Try: symgp example | symgp fit -",
    )
    parser.add_argument("--version", action="store_true", help="print the version")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")
    for module in _COMMANDS:
        import_module(f"symgp.cli.commands.{module}").register(commands)
    return parser
