"""The options and the run loop that scripts with generated problems share."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from run import SECONDS, positive, show
from tables import RESULTS

from symgp.experiments.methods import Method
from symgp.experiments.problems import AnyProblem
from symgp.experiments.runner import TimedRun, run_method


def make_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    add = parser.add_argument
    add("--max-time", type=float, default=SECONDS, help="seconds a fit (default: 10)")
    add("--workers", type=positive, default=1, help="fits at a time; give each a free core")
    add("--results", type=Path, default=RESULTS, help="where runs and tables are kept")
    add("--redo", action="store_true", help="repeat stored runs, as after a change to a method")
    return parser


def results_folder(name: str, options: argparse.Namespace) -> Path:
    """The folder for these runs. Those under another limit than the protocol's are kept apart."""
    suffix = "" if options.max_time == SECONDS else f"-{options.max_time:g}s"
    return options.results / f"{name}{suffix}"


def run_missing(
    method: Method,
    problems: Sequence[AnyProblem],
    folder: Path,
    options: argparse.Namespace,
    quiet: bool = False,
) -> list[TimedRun]:
    """A run for each problem, from the folder or else made now. `quiet` shows a dot for each."""
    return run_method(
        method,
        problems,
        folder / f"{method.name}.jsonl",
        max_time=options.max_time,
        workers=options.workers,
        redo=options.redo,
        on_run=(lambda run: print(end=".", file=sys.stderr, flush=True)) if quiet else show,
    )
