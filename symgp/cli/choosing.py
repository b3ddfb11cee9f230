"""`symgp choose`: from a saved run and a choice to the run saved again."""

from __future__ import annotations

import argparse
import re
import sys
from dataclasses import replace

from symgp.cli.output import shown
from symgp.cli.sources import HOW_TO_GIVE_ROWS, describes_table, fitted_targets
from symgp.estimators.choosing import chosen_run
from symgp.estimators.job import read_runs
from symgp.estimators.rows import for_saving, holds_rows_of, with_rows
from symgp.inputs.names import find_column
from symgp.inputs.validation import listed
from symgp.methods.choosing import Choice
from symgp.methods.record import Run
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
    choice = _choice(arguments, runs[place])
    # The file that is replaced may have the only copy of its rows.
    saves_data = arguments.save_data or (runs[0].sample is not None and holds_rows_of(path, runs))
    # Held rows are doubles, so the table is better if it has exact numbers.
    are_enough = runs[place].all_rows() is not None and not runs[place].result.evidence.is_lossless
    needs_table = describes_table(arguments) or not are_enough
    targets = fitted_targets(arguments, runs) if needs_table else None
    if targets and arguments.save_data:
        runs = with_rows(runs, targets)
    target = targets[place] if targets else None
    runs[place] = run = chosen_run(runs[place], choice, target, HOW_TO_GIVE_ROWS)
    saved = files.read(arguments.saved)
    attributes = saved.attributes | {"runs_": for_saving(runs, saves_data)}
    earlier = files.keep_copy(path)
    files.write(path, replace(saved, attributes=attributes))
    kept = "" if earlier is None else f"; the earlier file is now {earlier}"
    print(f"symgp: saved to {path}{kept}", file=sys.stderr)
    return shown([run], arguments.json, explains=False)


def _choice(arguments: argparse.Namespace, run: Run) -> Choice:
    if arguments.rival is not None:
        if not 0 <= arguments.rival < len(run.rivals):
            last = len(run.rivals) - 1
            raise ValueError(f"--rival must be from 0 to {last}, not {arguments.rival}")
        return run.rivals[arguments.rival]
    if not re.fullmatch(r"-?\d{1,9}", arguments.formula):
        return arguments.formula
    try:
        run.formula(index := int(arguments.formula))
    except IndexError as error:
        raise ValueError(f"the {error}") from None
    return index
