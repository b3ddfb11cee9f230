"""Fits against the clock, each in a process that can be killed, and resumed from a file."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path

import numpy as np

from symgp.engine.child_process import LOADING_LIMIT, ChildProcess
from symgp.experiments.jobs import run_jobs
from symgp.experiments.methods import GRACE, Method
from symgp.experiments.problems import AnyProblem, Problem
from symgp.experiments.processes import ProcessPool
from symgp.experiments.store import Record, Store, digest

# A run with a smaller share of its core is disturbed, unless it waited only TIMER_SLACK seconds.
MIN_CPU_SHARE = 0.9
TIMER_SLACK = 0.02
# Other programs overrun their limit as a rule, so a fit is killed only at this multiple of it.
KILL_FACTOR = 3
WARM_UP_SECONDS = 2.0
_WARM_UP_SHAPE = (1000, 3)  # The rows of the protocol, in a few columns.

RunKey = tuple[str, str, int]
"""A run's setup, problem and seed."""


@dataclass(frozen=True)
class TimedRun:
    """One fit: the formula that was picked, or else the error, and how long it took.

    `setup` is a digest of the problem, the limit and the method's options, so that a run made under
    other conditions is never taken for the present one. `details` has whatever else the method
    returned beside its formula.
    """

    method: str
    problem: str
    seed: int
    setup: str
    max_time: float
    seconds: float
    cpu_share: float | None
    formula: str | None
    error: str | None
    details: Record = field(default_factory=dict)

    @property
    def key(self) -> RunKey:
        return self.setup, self.problem, self.seed

    @property
    def disturbed(self) -> bool:
        """Whether other load took a noticeable part of the core."""
        share = 1.0 if self.cpu_share is None else self.cpu_share
        return share < MIN_CPU_SHARE and (1 - share) * self.seconds > TIMER_SLACK


def load_runs(
    method: Method, problems: Iterable[AnyProblem], path: Path, max_time: float = 10.0
) -> list[TimedRun]:
    """The latest stored run of `method` for each problem and seed, if made under this setup."""
    setups = {problem.name: _setup(method, problem, max_time) for problem in problems}
    runs = (TimedRun(**record) for record in _store(path).latest().values())
    return [run for run in runs if run.setup == setups.get(run.problem)]


def run_method(
    method: Method,
    problems: Sequence[AnyProblem],
    path: Path,
    *,
    seeds: Sequence[int] = (0,),
    max_time: float = 10.0,
    workers: int = 1,
    redo: bool = False,
    on_run: Callable[[TimedRun], None] = lambda run: None,
) -> list[TimedRun]:
    """Fit each problem with each seed, and append the runs to `path` as they end.

    A run that the file already holds is kept, unless it was disturbed or `redo` is set. Each fit is
    timed alone in a warmed-up process on one thread, which is killed at three times the limit.
    """
    setups = [(problem, _setup(method, problem, max_time)) for problem in problems]
    tasks = [((setup, p.name, seed), p, seed) for seed in seeds for p, setup in setups]
    with closing(ProcessPool(workers, method.interpreter)) as pool:

        def fit(problem: AnyProblem, seed: int) -> Record:
            with pool.borrowed() as process:
                return asdict(_timed_fit(process, method, problem, seed, max_time))

        records = run_jobs(
            {key: partial(fit, problem, seed) for key, problem, seed in tasks},
            _store(path),
            redo=redo or (lambda record: TimedRun(**record).disturbed),
            n_jobs=workers,
            in_threads=True,
            on_record=lambda record: on_run(TimedRun(**record)),
        )
    return [TimedRun(**records[key]) for key, _, _ in tasks]


def _store(path: Path) -> Store[RunKey]:
    return Store(path, key=lambda record: TimedRun(**record).key)


def _setup(method: Method, problem: AnyProblem, max_time: float) -> str:
    """A digest of a run's conditions. Stored runs are found by it, so its parts cannot change."""
    data: object
    if isinstance(problem, Problem):
        law = (str(problem.formula), problem.variables, problem.rows, problem.sampling)
        data = (law, problem.noise, problem.outliers) if problem.outliers else (law, problem.noise)
    else:
        table = (problem.X.tobytes(), problem.y.tobytes())
        data = table if problem.rows is None else (table, problem.rows)
    return digest(method.name, sorted(method.options.items()), data, float(max_time))


def warm_up(process: ChildProcess, method: Method, max_time: float) -> None:
    """Pay for imports and compilation, on noise, which runs every stage, and on an easy law."""
    rng = np.random.default_rng(0)
    X = rng.uniform(1, 2, _WARM_UP_SHAPE)
    for y in (X[:, 0] + rng.standard_normal(len(X)), X[:, 0] * X[:, 1] / 3):
        arguments = (X.tolist(), y.tolist(), min(max_time, WARM_UP_SECONDS), 0)
        result = process.call(method.function, LOADING_LIMIT, *arguments, **method.options)
        if result.error:
            raise RuntimeError(f"{method.name} failed its warm-up: {result.error}")


def _timed_fit(
    process: ChildProcess, method: Method, problem: AnyProblem, seed: int, max_time: float
) -> TimedRun:
    if not process.running:
        warm_up(process, method, max_time)
    X, y = problem.sample(seed)
    options = dict(method.options)
    if method.takes_units and isinstance(problem, Problem):
        options["units"] = problem.units
    arguments = (X.tolist(), y.tolist(), max_time, seed)
    result = process.call(method.function, KILL_FACTOR * max_time, *arguments, **options)
    error = result.error
    if not error and method.strict and result.seconds > GRACE * max_time:
        error = f"took over {GRACE} times the limit"
    cpu_share = None
    if result.cpu_seconds is not None and result.seconds > 0:
        cpu_share = round(result.cpu_seconds / result.seconds, 3)
    details = result.value if isinstance(result.value, dict) else {"formula": result.value}
    formula = details.pop("formula")
    return TimedRun(
        method=method.name,
        problem=problem.name,
        seed=seed,
        setup=_setup(method, problem, max_time),
        max_time=max_time,
        seconds=round(result.seconds, 4),
        cpu_share=cpu_share,
        formula=formula,
        error=error,
        details=details,
    )
