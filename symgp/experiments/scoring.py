"""Judge stored runs, each within a time limit, and keep the verdicts beside them."""

from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from symgp.experiments.judge import Verdict, judge, read_answer
from symgp.experiments.numerics import count_nodes, evaluate
from symgp.experiments.problems import MeasuredProblem, Problem
from symgp.experiments.runner import WARM_UP_TIMEOUT, Run
from symgp.experiments.store import append_line, digest, read_lines
from symgp.experiments.worker import Worker


@dataclass(frozen=True)
class Score(Verdict):
    """A verdict, or for measured data the test R² (None unless finite) and the formula's size.

    `judged` is false where the judge itself failed or ran out of time. That counts as a miss.
    """

    r2: float | None = None
    nodes: int | None = None
    judged: bool = True


def score(problem: Problem | MeasuredProblem, text: str, seed: int) -> Score:
    """Score the formula that a run with this seed picked."""
    if isinstance(problem, Problem):
        return Score(**asdict(judge(problem, text)))
    X, y = problem.held_out(seed)
    try:
        formula = read_answer(text, X.shape[1])
    except ValueError as error:
        return Score(reason=f"unreadable: {error}")
    with np.errstate(all="ignore"):
        r2 = float(1 - np.mean((evaluate(formula, X) - y) ** 2) / np.var(y))
    if not np.isfinite(r2):
        return Score(reason="not finite on a test row", nodes=count_nodes(formula))
    return Score(r2=r2, nodes=count_nodes(formula))


def score_runs(
    runs: Sequence[Run],
    problems: Iterable[Problem | MeasuredProblem],
    path: Path,
    *,
    redo: bool = False,
    timeout: float = 30.0,
) -> list[Score]:
    """A score for each run. Those in the file at `path` are reused unless `redo` is set."""
    by_name = {problem.name: problem for problem in problems}
    known = {} if redo else {line.pop("run"): Score(**line) for line in read_lines(path)}
    scores = []
    with closing(Worker()) as worker:
        for run in runs:
            key = digest(run.setup, run.problem, run.seed, run.formula, run.error)
            if run.error:
                known[key] = Score(reason=run.error)
            elif key not in known:
                known[key] = _score_in(worker, by_name[run.problem], run, timeout)
                if known[key].judged:
                    append_line(path, {"run": key, **asdict(known[key])})
            scores.append(known[key])
    return scores


def _score_in(
    worker: Worker, problem: Problem | MeasuredProblem, run: Run, timeout: float
) -> Score:
    if not worker.running:
        worker.call(f"{__name__}:Score", WARM_UP_TIMEOUT)  # imports do not count against the limit
    outcome = worker.call(f"{__name__}:score", timeout, problem, run.formula, run.seed)
    if outcome.error:
        return Score(reason=f"not judged: {outcome.error}", judged=False)
    return outcome.value
