"""A whole regression as the estimator and the command line run it.

This adds several targets, checkpoint files and going on from an earlier run. It does not import
scikit-learn, which takes a second.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import partial
from pathlib import Path
from typing import Any

from symgp.algebra.reading import unknown_names
from symgp.engine.result import Progress, Result
from symgp.engine.state import AutoPlace
from symgp.engine.stop_reason import StopReason
from symgp.estimators.columns import column_attributes
from symgp.estimators.rows import for_saving
from symgp.estimators.targets import Target
from symgp.methods.record import Run
from symgp.methods.regression import Continuity, search, unstarted
from symgp.methods.result_units import result_with_units, settings_with_units
from symgp.methods.row_summary import Source
from symgp.methods.settings import Settings
from symgp.operators.parameters import require_number
from symgp.saving import files
from symgp.saving.values import to_json
from symgp.search.prior.declaration import Prior

REGRESSOR = "SymbolicRegressor"
_MAY_CHANGE = ("max_time", "max_evaluations", "n_jobs")
_UNFINISHED = {StopReason.UNFINISHED, StopReason.INTERRUPTED}


@dataclass
class Job:
    """A job is one call of `fit`: the targets, the settings, and where to save and resume.

    `is_labelled` says that the user named the columns. `started` is a `time.time()`. The checkpoint
    holds rows only with `saves_data`, and records the `source` that they were read from.
    """

    targets: Sequence[Target]
    settings: Settings
    seed: int
    is_labelled: bool
    started: float = field(default_factory=time.time)
    on_progress: Callable[[Progress], None] | None = None
    checkpoint: files.PathLike | None = None
    checkpoint_every: float = 10.0
    saves_data: bool = False
    source: Source | None = None
    _earlier: Sequence[Run] = ()
    _is_warm: bool = False
    _saves: int = 0

    def resume(self) -> bool:
        """Go on from the checkpoint, with its seed, and its budget if none is set.

        False if there is no such file yet. A file that holds rows goes on holding them.
        """
        if self.checkpoint is None:
            raise ValueError("resuming needs the checkpoint's path")
        if not Path(self.checkpoint).exists():
            return False
        earlier = read_runs(self.checkpoint)
        if (change := self._change_from(earlier)) is not None:
            raise ValueError(f"cannot resume from {self.checkpoint}: {change}")
        self._earlier, self.seed = earlier, earlier[0].seed
        self.saves_data |= earlier[0].sample is not None
        self.source = self.source or earlier[0].source
        if self.settings.max_time is None and self.settings.max_evaluations is None:
            before = earlier[0].settings
            budget = {"max_time": before.max_time, "max_evaluations": before.max_evaluations}
            self.settings = replace(self.settings, **budget)  # type: ignore[arg-type]
        return True

    def warm_start(self, earlier: Sequence[Run]) -> None:
        """Go on from these runs; or start from their fronts, if the data or settings differ."""
        names = [target.data.names for target in self.targets]
        if [run.inputs for run in earlier] != names:
            raise ValueError("a warm start needs the same columns and targets as the earlier fit")
        self._earlier, self._is_warm = earlier, True
        if self._change_from(earlier) is None:
            self.seed = earlier[0].seed
        elif (
            self.settings.method != "auto" or (self.settings.prior or Prior()).template is not None
        ):
            raise ValueError(
                f"cannot warm start: {self._change_from(earlier)}, which only the default search "
                "without a template can take"
            )

    def run(self) -> tuple[Run, ...]:
        """One run for each target. They take turns, and share the budget."""
        require_number("checkpoint_every", self.checkpoint_every, 0, 1e9)
        results: list[Result | None] = [run.result for run in self._earlier]
        if not results or self._change_from(self._earlier) is not None:
            results = [None] * len(self.targets)
        self._check_unknowns()
        if self.checkpoint is None:
            if self.saves_data:
                raise ValueError("saving the data needs a file: give checkpoint, or --save")
            return self._run_all(results)
        self._check_replaceable(self.checkpoint)
        undo = files.undoing(self.checkpoint)
        self._save(results)
        try:
            return self._run_all(results)
        except BaseException:
            # The first save holds nothing new, so it must not cost the model that was there.
            if self._saves == 1:
                undo()
            raise

    def _check_unknowns(self) -> None:
        """Refuse a template that names the target, which would be taken for a number to fit."""
        prior = self.settings.prior
        if prior is None or prior.template is None:
            return
        known = [*self.targets[0].data.names, *prior.constants, *prior.unknowns_named]
        unknown = unknown_names(prior.template, known)[0]
        name = next((target.name for target in self.targets if target.name in unknown), None)
        if name is not None:
            raise ValueError(
                f"the formula has {name!r}, which is the target; give only the right-hand side, "
                "or a starting value if it is meant as an unknown"
            )

    def _run_all(self, results: list[Result | None]) -> tuple[Run, ...]:
        if len(self.targets) > 1 and self.settings.method == "gep":
            from symgp.methods.gep_outputs import search_outputs

            datasets = [target.data for target in self.targets]
            return self._save(search_outputs(datasets, self.settings, self.seed, self.started))
        for place in range(len(self.targets)):
            results[place] = result = self._search(place, results)
            if result.stop_reason is StopReason.INTERRUPTED:
                break
        return self._save(results)

    def _search(self, place: int, results: list[Result | None]) -> Result:
        settings, earlier, count = self.settings, results[place], len(self.targets)
        started = self.started if count == 1 else time.time()
        if count > 1 and settings.max_time is not None:
            left = self.started + settings.max_time - started
            settings = replace(settings, max_time=max(left / (count - place), 1e-3))
        if count > 1 and settings.max_evaluations is not None:
            settings = replace(settings, max_evaluations=max(settings.max_evaluations // count, 1))

        def keep(result: Result) -> None:
            self._save([*results[:place], result, *results[place + 1 :]])

        front = self._earlier[place].result.front if self._earlier and earlier is None else ()
        continuity = Continuity(
            earlier,
            tuple(formula.expression for formula in front),
            self._is_warm and earlier is not None and earlier.stop_reason is StopReason.WORK_DONE,
            None if self.checkpoint is None else keep,
            self.checkpoint_every,
        )
        target, run = self.targets[place], partial(search, continuity=continuity)
        settings = settings_with_units(settings, target.units(settings.prior))
        if target.exact is None:
            return run(target.data, settings, self.seed, self.on_progress, started)
        from symgp.exact.regression.fit import fit_exact

        return fit_exact(target.exact, settings, self.seed, self.on_progress, started, run)

    def _save(self, results: Sequence[Result | None]) -> tuple[Run, ...]:
        settings, runs = self.settings, []
        for result, target in zip(results, self.targets, strict=True):
            units = target.units(settings.prior)
            result = result or unstarted(target.data, settings_with_units(settings, units))
            result = result_with_units(result, units)
            run = Run.of(result, settings, self.seed, target.name, target.data, target.rows)
            runs.append(replace(run, source=self.source, times=target.times))
        if self.checkpoint is not None:
            parameters = {each.name: getattr(settings, each.name) for each in fields(settings)}
            parameters["random_state"] = self.seed
            attributes = {
                "runs_": for_saving(runs, self.saves_data),
                **column_attributes(runs[0].inputs, self.is_labelled),
            }
            files.write(self.checkpoint, files.Saved(REGRESSOR, parameters, attributes))
            self._saves += 1
        return tuple(runs)

    def _check_replaceable(self, path: files.PathLike) -> None:
        files.check_writable(path)
        if (self._earlier and not self._is_warm) or not Path(path).exists():
            return
        try:
            held = read_runs(path)
        except ValueError:
            return
        is_ours = _identities(held) == _identities(self._earlier)
        if not is_ours and {run.result.stop_reason for run in held} & _UNFINISHED:
            raise ValueError(f"{path} holds an unfinished run; resume it, or delete it first")

    def _change_from(self, earlier: Sequence[Run]) -> str | None:
        if [run.fingerprint for run in earlier] != [t.data.fingerprint for t in self.targets]:
            return "the data is not the same"
        for run, target in zip(earlier, self.targets, strict=True):
            if _names_rows(run.result) and not run.has_order_of(target.data):
                return "the rows are in another order"
        for each in fields(Settings):
            before, now = (getattr(s, each.name) for s in (earlier[0].settings, self.settings))
            if each.name not in _MAY_CHANGE and _content(before) != _content(now):
                return f"the setting {each.name} is not the same"
        return None


def _names_rows(result: Result) -> bool:
    """Whether it holds numbers of rows, which in another order would stand for others."""
    place = result.state and result.state.place
    has_notes = isinstance(place, AutoPlace) and (place.missed or place.suspects)
    return bool(result.outliers or has_notes)


def _identities(runs: Sequence[Run]) -> list[tuple[str, int]]:
    return [(run.fingerprint, run.seed) for run in runs]


def _content(setting: Any) -> Any:
    return to_json(None if isinstance(setting, Prior) and setting == Prior() else setting)


def read_runs(path: files.PathLike) -> tuple[Run, ...]:
    saved = files.read(path)
    runs = saved.attributes.get("runs_")
    if not isinstance(runs, tuple) or not runs or not all(isinstance(run, Run) for run in runs):
        raise ValueError(f"{path} holds a {saved.estimator:.40}, and not a regression")
    return runs
