"""Recovery rates, times and test accuracy of scored runs, as Markdown and LaTeX tables."""

import math
from collections.abc import Mapping, Sequence
from statistics import median

from symgp.experiments.runner import TimedRun
from symgp.experiments.scoring import RunScore
from symgp.experiments.tables import MISSING, ResultsTable

Scored = Sequence[tuple[TimedRun, RunScore]]
"""One method's runs, each with its score."""


def shared_runs(results: Mapping[str, Scored]) -> dict[str, Scored]:
    """Each method's runs on just the problems and seeds that all of the methods ran."""
    tasks = [{(run.problem, run.seed) for run, _ in scored} for scored in results.values()]
    shared = set.intersection(*tasks)
    return {
        method: [(run, score) for run, score in scored if (run.problem, run.seed) in shared]
        for method, scored in results.items()
    }


def recovery_table(title: str, results: Mapping[str, Scored]) -> ResultsTable:
    """A table of how often and how soon each method recovered the true formula.

    "Failed" counts runs that crashed, overran or could not be judged, and "Disturbed" those that
    shared their core. "Time" is the median in seconds with each miss by form counted as the limit,
    and "Solved" is the median over the others.
    """
    header = ["Method", "Runs", "Form", "Exact", "SRBench", "Failed", "Disturbed", "Time", "Solved"]
    rows = [[method, *_recovery_cells(scored)] for method, scored in results.items() if scored]
    return ResultsTable(title, header, rows)


def _recovery_cells(scored: Scored) -> list[str]:
    passes = [
        sum(getattr(score, rule) for _, score in scored) for rule in ("form", "exact", "srbench")
    ]
    solved = [run.seconds for run, score in scored if score.form]
    return [
        str(len(scored)),
        *(f"{count} ({count / len(scored):.0%})" for count in passes),
        str(sum(bool(run.error) or not score.judged for run, score in scored)),
        str(sum(run.disturbed for run, _ in scored)),
        f"{median(run.seconds if score.form else run.max_time for run, score in scored):.2f}",
        f"{median(solved):.2f}" if solved else MISSING,
    ]


def accuracy_table(title: str, results: Mapping[str, Scored]) -> ResultsTable:
    """Each data set's median test R² over seeds, with the median formula size in brackets.

    The last row is the median of those sizes, over the data sets that a method has a size for.
    """
    names = sorted({run.problem for scored in results.values() for run, _ in scored})
    rows = [
        [name, *(_accuracy_cell(scored, name) for scored in results.values())] for name in names
    ]
    sizes = ["median size", *map(_median_size, results.values())]
    return ResultsTable(title, ["Data", *results], [*rows, sizes])


def _median_size(scored: Scored) -> str:
    sizes: dict[str, list[int]] = {}
    for run, score in scored:
        if score.nodes:
            sizes.setdefault(run.problem, []).append(score.nodes)
    return f"{median(map(median, sizes.values())):g}" if sizes else MISSING


def _accuracy_cell(scored: Scored, problem: str) -> str:
    scores = [score for run, score in scored if run.problem == problem]
    if not scores:
        return MISSING
    r2 = median(-math.inf if score.r2 is None else score.r2 for score in scores)
    if r2 == -math.inf:
        return "failed"
    return f"{r2:.3f} ({median(score.nodes for score in scores if score.nodes):.0f})"
