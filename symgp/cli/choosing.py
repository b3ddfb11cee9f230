"""`symgp choose`: from a saved run and a choice to the run saved again."""

from __future__ import annotations

import argparse
import re
import sys
from collections.abc import Sequence
from dataclasses import replace

from symgp.cli.files import open_table, read_matrix
from symgp.cli.fitting import targets_in
from symgp.cli.output import as_json
from symgp.estimators.choosing import chosen_run
from symgp.estimators.job import read_runs
from symgp.estimators.targets import Target
from symgp.inputs.names import find_column
from symgp.inputs.validation import listed
from symgp.methods.choosing import Choice
from symgp.methods.record import Run
from symgp.report.printed import as_text
from symgp.saving import files


def choose(arguments: argparse.Namespace) -> str:
    """Choose, save, and return the text to print."""
    path = arguments.save or arguments.saved
    runs = list(read_runs(arguments.saved))
    files.check_writable(path)
    names = [run.target for run in runs]
    if arguments.target is None and len(runs) > 1:
        raise ValueError(f"the run has the targets {listed(names)}; choose one with --target")
    place = names.index(find_column(arguments.target or names[0], names))
    if (arguments.error or arguments.covariance) and arguments.file is None:
        option = "--error" if arguments.error else "--covariance"
        raise ValueError(f"{option} describes a table, so it needs --data")
    target = None if arguments.file is None else _targets(arguments, runs)[place]
    choice = _choice(arguments, runs[place])
    runs[place] = run = chosen_run(runs[place], choice, target, "name their table with --data")
    saved = files.read(arguments.saved)
    earlier = files.keep_copy(path)
    files.write(path, replace(saved, attributes=saved.attributes | {"runs_": tuple(runs)}))
    kept = "" if earlier is None else f"; the earlier file is now {earlier}"
    print(f"symgp: saved to {path}{kept}", file=sys.stderr)
    return as_json([run]) if arguments.json else as_text(run)


def _choice(arguments: argparse.Namespace, run: Run) -> Choice:
    if arguments.rival is not None:
        if not 0 <= arguments.rival < len(run.rivals):
            last = len(run.rivals) - 1
            raise ValueError(f"--rival must be from 0 to {last}, not {arguments.rival}")
        return run.rivals[arguments.rival]
    if not re.fullmatch(r"-?\d{1,9}", arguments.formula):
        return arguments.formula
    try:
        return run.formula(int(arguments.formula))
    except IndexError as error:
        raise ValueError(f"the {error}") from None


def _targets(arguments: argparse.Namespace, runs: Sequence[Run]) -> list[Target]:
    """The table's rows for each run, with the columns that were fitted and in their order."""
    names = [run.target for run in runs]
    sources = [option.rpartition("=")[2] for option in arguments.error if "=" in option]
    errors = [source for source in sources if not _is_number(source)]
    table = open_table(arguments, columns=list(dict.fromkeys([*runs[0].inputs, *names, *errors])))
    return targets_in(table, names, arguments.error, read_matrix(arguments))


def _is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True
