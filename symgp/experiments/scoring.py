"""Judge stored runs, each within a time limit, and keep the verdicts beside them."""

from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass
from functools import partial
from operator import itemgetter
from pathlib import Path

import numpy as np

from symgp.engine.child_process import ChildProcess
from symgp.experiments.jobs import run_jobs
from symgp.experiments.judge import Verdict, judge, read_answer
from symgp.experiments.numerics import count_nodes, evaluate
from symgp.experiments.problems import AnyProblem, Problem
from symgp.experiments.processes import one_thread_process
from symgp.experiments.runner import TimedRun
from symgp.experiments.store import Record, Store, digest


@dataclass(frozen=True)
class RunScore(Verdict):
    """A verdict, or for measured data the test R² (None unless finite) and the formula's size.

    `judged` is false where the judge itself failed or ran out of time. That counts as a miss.
    """

    r2: float | None = None
    nodes: int | None = None
    judged: bool = True


def score(problem: AnyProblem, text: str, seed: int) -> RunScore:
    """Score the formula that a run with this seed picked."""
    if isinstance(problem, Problem):
        return RunScore(**asdict(judge(problem, text)))
    X, y = problem.held_out(seed)
    try:
        formula = read_answer(text, X.shape[1])
    except ValueError as error:
        return RunScore(reason=f"unreadable: {error}")
    with np.errstate(all="ignore"):
        r2 = float(1 - np.mean((evaluate(formula, X) - y) ** 2) / np.var(y))
    if not np.isfinite(r2):
        return RunScore(reason="not finite on a test row", nodes=count_nodes(formula))
    return RunScore(r2=r2, nodes=count_nodes(formula))


def score_runs(
    runs: Sequence[TimedRun],
    problems: Iterable[AnyProblem],
    path: Path,
    *,
    redo: bool = False,
    timeout: float = 30.0,
) -> list[RunScore]:
    """A score for each run. Those in the file at `path` are reused unless `redo` is set."""
    by_name = {problem.name: problem for problem in problems}
    store = Store(path, key=itemgetter("run"), keeps=itemgetter("judged"))
    with closing(one_thread_process()) as process:

        def scored(run: TimedRun) -> Record:
            found = _score_within(timeout, process, by_name[run.problem], run)
            return {"run": _key(run), **asdict(found)}

        jobs = {_key(run): partial(scored, run) for run in runs if not run.error}
        records = run_jobs(jobs, store, redo=redo, n_jobs=1, in_threads=True)
    return [RunScore(reason=run.error) if run.error else _read(records[_key(run)]) for run in runs]


def _key(run: TimedRun) -> str:
    return digest(run.setup, run.problem, run.seed, run.formula, run.error)


def _read(record: Record) -> RunScore:
    return RunScore(**{name: value for name, value in record.items() if name != "run"})


def _score_within(
    timeout: float, process: ChildProcess, problem: AnyProblem, run: TimedRun
) -> RunScore:
    result = process.call(score, timeout, problem, run.formula, run.seed)
    if result.error:
        return RunScore(reason=f"not judged: {result.error}", judged=False)
    return result.value
