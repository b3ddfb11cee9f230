"""Fits against the clock, each in a process that can be killed, and resumed from a file."""

import queue
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

import numpy as np

from symgp.experiments.grid import run_jobs
from symgp.experiments.methods import GRACE, Method
from symgp.experiments.problems import MeasuredProblem, Problem
from symgp.experiments.store import Record, digest, read_lines
from symgp.experiments.worker import Worker

MIN_CPU_SHARE = 0.9
TIMER_SLACK = 0.02  # seconds of waiting that do not count as a disturbance
WARM_UP_TIMEOUT = 900.0  # Julia compiles for minutes
WARM_UP_SECONDS = 2.0


@dataclass(frozen=True)
class Run:
    """One fit: the formula that was picked, or else the error, and how long it took.

    `setup` is a digest of the problem, the limit and the method's options, so that a run made under
    other conditions is never taken for the present one.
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

    @property
    def disturbed(self) -> bool:
        """Whether other load took a noticeable part of the core."""
        share = 1.0 if self.cpu_share is None else self.cpu_share
        return share < MIN_CPU_SHARE and (1 - share) * self.seconds > TIMER_SLACK


def load_runs(
    method: Method,
    problems: Iterable[Problem | MeasuredProblem],
    path: Path,
    max_time: float = 10.0,
) -> list[Run]:
    """The latest stored run of `method` for each problem and seed, if made under this setup."""
    setups = {problem.name: _setup(method, problem, max_time) for problem in problems}
    runs = (Run(**record) for record in read_lines(path))
    latest = {(run.problem, run.seed): run for run in runs if setups.get(run.problem) == run.setup}
    return list(latest.values())


def run_method(
    method: Method,
    problems: Sequence[Problem | MeasuredProblem],
    path: Path,
    *,
    seeds: Sequence[int] = (0,),
    max_time: float = 10.0,
    workers: int = 1,
    redo: bool = False,
    on_run: Callable[[Run], None] = lambda run: None,
) -> list[Run]:
    """Fit each problem with each seed, and append the runs to `path` as they end.

    A run that the file already holds is kept, unless it was disturbed or `redo` is set. Each fit is
    timed alone in a warmed-up process on one thread, which is killed at three times the limit.
    """
    stored = [] if redo else load_runs(method, problems, path, max_time)
    runs = {(run.problem, run.seed): run for run in stored if not run.disturbed}
    pool = [Worker(method.interpreter) for _ in range(workers)]
    idle: queue.SimpleQueue[Worker] = queue.SimpleQueue()
    for worker in pool:
        idle.put(worker)

    def fit(problem: Problem | MeasuredProblem, seed: int) -> Record:
        worker = idle.get()
        try:
            return asdict(_fit(worker, method, problem, seed, max_time))
        finally:
            idle.put(worker)

    tasks = [(problem, seed) for seed in seeds for problem in problems]
    jobs = [partial(fit, p, seed) for p, seed in tasks if (p.name, seed) not in runs]
    try:
        with closing(run_jobs(jobs, path, workers, "threads")) as records:
            for record in records:
                run = runs[record["problem"], record["seed"]] = Run(**record)
                on_run(run)
    finally:
        for worker in pool:
            worker.close()  # which ends a call in progress
        for _ in pool:
            idle.get().close()  # one that was just starting
    return [runs[problem.name, seed] for problem, seed in tasks]


def _setup(method: Method, problem: Problem | MeasuredProblem, max_time: float) -> str:
    if isinstance(problem, Problem):
        data: object = (str(problem.formula), problem.variables, problem.rows, problem.sampling)
        data = (data, problem.noise)
    else:
        data = (problem.X.tobytes(), problem.y.tobytes())
        data = data if problem.rows is None else (data, problem.rows)
    return digest(method.name, sorted(method.options.items()), data, float(max_time))


def warm_up(worker: Worker, method: Method, max_time: float) -> None:
    """Pay for imports and compilation, on noise, which runs every stage, and on an easy law."""
    rng = np.random.default_rng(0)
    X = rng.uniform(1, 2, (1000, 3))
    for y in (X[:, 0] + rng.standard_normal(len(X)), X[:, 0] * X[:, 1] / 3):
        arguments = (X.tolist(), y.tolist(), min(max_time, WARM_UP_SECONDS), 0)
        outcome = worker.call(method.function, WARM_UP_TIMEOUT, *arguments, **method.options)
        if outcome.error:
            raise RuntimeError(f"{method.name} failed its warm-up: {outcome.error}")


def _fit(
    worker: Worker, method: Method, problem: Problem | MeasuredProblem, seed: int, max_time: float
) -> Run:
    if not worker.running:
        warm_up(worker, method, max_time)
    X, y = problem.sample(seed)
    options = dict(method.options)
    if method.takes_units and isinstance(problem, Problem):
        options["units"] = problem.units
    outcome = worker.call(
        method.function, 3 * max_time, X.tolist(), y.tolist(), max_time, seed, **options
    )
    error = outcome.error
    if not error and method.strict and outcome.seconds > GRACE * max_time:
        error = f"took over {GRACE} times the limit"
    cpu = outcome.cpu_seconds
    return Run(
        method.name,
        problem.name,
        seed,
        _setup(method, problem, max_time),
        max_time,
        round(outcome.seconds, 4),
        None if cpu is None else round(cpu / outcome.seconds, 3),
        outcome.value,
        error,
    )
