"""Giving a run its rows again, and deciding whether a file gets them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from symgp.estimators.targets import Target
from symgp.methods.record import Run
from symgp.saving import files


def targets_for(runs: Sequence[Run], given: Sequence[Target]) -> list[Target]:
    """For each run, the target that has the very rows it was fitted to. Others are refused."""
    matched = []
    for run in runs:
        target = next((each for each in given if each.data.fingerprint == run.fingerprint), None)
        if target is None:
            raise ValueError(
                f"the data is not the same as the model of {run.target!r} was fitted to; "
                "give the same rows, with the same weights and uncertainties"
            )
        if not run.has_order_of(target.data):
            raise ValueError(
                "the rows are in another order than the model was fitted to, "
                "so its row numbers would name the wrong ones"
            )
        matched.append(target)
    return matched


def with_rows(runs: Sequence[Run], targets: Sequence[Target]) -> list[Run]:
    return [run.with_rows(target.data) for run, target in zip(runs, targets, strict=True)]


def for_saving(runs: Sequence[Run], data: bool) -> tuple[Run, ...]:
    """The runs as a file is to hold them: with their samples of rows only if `data` is asked."""
    if data and any(run.sample is None for run in runs):
        raise ValueError("the model holds no rows to save, since it was saved or pickled without")
    return tuple(run if data else run.without_rows() for run in runs)


def holds_rows_of(path: files.PathLike, runs: Sequence[Run]) -> bool:
    """Whether there is a saved model at the path, with rows of these runs' data."""
    try:
        held: Any = files.read(path).attributes.get("runs_", ())
    except (OSError, ValueError):
        return False
    fingerprints = {run.fingerprint for run in runs}
    return any(run.sample is not None and run.fingerprint in fingerprints for run in held)
