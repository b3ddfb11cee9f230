"""The trials of a comparison: medians, rank tests, tables and curves."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from operator import attrgetter, itemgetter
from os import PathLike
from pathlib import Path
from statistics import median
from typing import TYPE_CHECKING, Any

import numpy as np

from symgp.experiments.significance import friedman, holm, rank_sum, signed_rank
from symgp.experiments.store import Store
from symgp.experiments.tables import MISSING, ResultsTable
from symgp.experiments.trial import EXACT, Trial
from symgp.process.turns import thread_safe
from symgp.report.numbers import for_json

if TYPE_CHECKING:
    from matplotlib.figure import Figure

LEVEL = 0.05  # of significance
MEASURES = {
    "test": "test error",
    "train": "training error",
    "size": "size",
    "evaluations": "evaluations",
    "cpu_seconds": "CPU seconds",
}
_MARKS = {1: " (+)", 0: "", -1: " (\N{MINUS SIGN})"}
_HUGE = 1e300  # stands for infinity, so that two infinite medians differ by 0

Measure = str | Callable[[Trial], float | None]


@dataclass(frozen=True)
class Contrast:
    """A method against the baseline, on one problem or, if that is None, across all.

    `advantage` is above 1/2 if the method is ahead. `adjusted` is `p_value` by Holm's correction.
    """

    method: str
    problem: str | None
    advantage: float
    p_value: float
    adjusted: float

    @property
    def sign(self) -> int:
        """1 if the method is significantly better, -1 if it is worse, and otherwise 0."""
        return int(np.sign(self.advantage - 0.5)) if self.adjusted < LEVEL else 0


@thread_safe
@dataclass(frozen=True, repr=False)
class Comparison:
    """The trials that `compare` ran, with their statistics, tables and curves.

    A `measure` is a key of `MEASURES` or a function of a `Trial`.

    Lower is better. The `baseline` is the first method unless another is named.
    """

    trials: tuple[Trial, ...]

    @classmethod
    def load(cls, store: str | PathLike[str]) -> Comparison:
        """The latest trial in a file for each method, problem and seed, without running any."""
        records = Store(Path(store), key=itemgetter("method", "problem", "seed")).latest()
        if not records:
            raise ValueError(f"no trial is stored in {store}")
        try:
            loaded = cls(tuple(map(Trial.of, records.values())))
        except TypeError:
            raise ValueError(f"{store} was not written by a comparison") from None
        if len({(t.method, t.budget) for t in loaded.trials}) > len(loaded.methods):
            raise ValueError(f"{store} mixes budgets for one method; call compare with it instead")
        return loaded

    @cached_property
    def methods(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(trial.method for trial in self.trials))

    @cached_property
    def problems(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(trial.problem for trial in self.trials))

    @cached_property
    def _cells(self) -> dict[tuple[str, str], list[Trial]]:
        cells: dict[tuple[str, str], list[Trial]] = {}
        for trial in self.trials:
            cells.setdefault((trial.method, trial.problem), []).append(trial)
        return cells

    def select(
        self,
        methods: Sequence[str] | None = None,
        problems: Sequence[str] | None = None,
        seeds: Collection[int] | None = None,
    ) -> Comparison:
        """A comparison of just those trials, with the methods and problems in the order given."""
        methods = [_known(name, self.methods, "method") for name in methods or self.methods]
        problems = [_known(name, self.problems, "problem") for name in problems or self.problems]
        cells = (self._cells.get((m, p), ()) for m in methods for p in problems)
        return Comparison(tuple(t for c in cells for t in c if seeds is None or t.seed in seeds))

    def values(self, method: str, problem: str, measure: Measure = "test") -> list[float]:
        """The measure for each seed, leaving out the trials that lack it."""
        key = _known(method, self.methods, "method"), _known(problem, self.problems, "problem")
        read = measure if callable(measure) else attrgetter(_known(measure, MEASURES, "measure"))
        return [value for value in map(read, self._cells.get(key, ())) if value is not None]

    def medians(self, measure: Measure = "test") -> dict[str, dict[str, float]]:
        """The median over seeds, by method and then by problem."""
        return {
            m: {p: median(values) for p in self.problems if (values := self.values(m, p, measure))}
            for m in self.methods
        }

    def contrasts(self, measure: Measure = "test", baseline: str | None = None) -> list[Contrast]:
        """Mann and Whitney's test of each method on each problem, all corrected together."""
        baseline = baseline or self.methods[0]
        return _corrected(
            (method, problem, *rank_sum(values, reference))
            for problem in self.problems
            if (reference := self.values(baseline, problem, measure))
            for method in self.methods
            if method != baseline and (values := self.values(method, problem, measure))
        )

    def overall(self, measure: Measure = "test", baseline: str | None = None) -> list[Contrast]:
        """Wilcoxon's signed-rank test of each method across problems, on ratios of medians.

        A measure that is ever negative has no such ratios, so there it is on differences.
        """
        medians = self.medians(measure)
        is_signed = any(value < 0 for row in medians.values() for value in row.values())

        def level(value: float) -> float:
            if is_signed:
                return min(max(value, -_HUGE), _HUGE)
            return math.log(min(max(value, EXACT), 1 / EXACT))

        levels = {m: {p: level(value) for p, value in row.items()} for m, row in medians.items()}
        reference = levels.pop(_known(baseline or self.methods[0], self.methods, "method"))
        return _corrected(
            (method, None, *signed_rank([row[p] - reference[p] for p in row if p in reference]))
            for method, row in levels.items()
            if row
        )

    def ranks(self, measure: Measure = "test") -> tuple[dict[str, float], float | None]:
        """Each method's mean rank over the problems that all ran, and Friedman's p-value."""
        medians = {method: row for method, row in self.medians(measure).items() if row}
        shared = [p for p in self.problems if all(p in row for row in medians.values())]
        if not medians or not shared:
            return {}, None
        means, p_value = friedman([[row[p] for row in medians.values()] for p in shared])
        return dict(zip(medians, means, strict=True)), p_value

    def table(
        self, measure: str = "test", baseline: str | None = None, transpose: bool = False
    ) -> ResultsTable:
        """The medians, a row for each problem, with the significant differences marked."""
        baseline, medians = baseline or self.methods[0], self.medians(measure)
        signs = {(c.method, c.problem): c.sign for c in self.contrasts(measure, baseline)}
        rows = [["Method" if transpose else "Problem", *self.methods]]
        for p in self.problems:
            cells = (figure(medians[m].get(p)) + _MARKS[signs.get((m, p), 0)] for m in self.methods)
            rows.append([p, *cells])
        header, *body = zip(*rows, strict=True) if transpose else rows
        title = f"Median {MEASURES[measure]}."
        if any(signs.values()):
            title += (
                f" Lower{_MARKS[1]} or higher{_MARKS[-1]} than {baseline}:"
                f" rank-sum test with Holm's correction, at {LEVEL:.0%}."
            )
        elif signs:
            title += f" No method differs significantly from {baseline} on a single problem."
        return ResultsTable(title, header, body)

    def summary(self, measure: str = "test", baseline: str | None = None) -> ResultsTable:
        """A table with a row for each method, over all problems."""
        baseline, medians = baseline or self.methods[0], self.medians(measure)
        ranks, p_value = self.ranks(measure)
        overall = {c.method: c for c in self.overall(measure, baseline)}
        header = ["Method", "Runs", "Failed", "Rank", "Median", "Wins:losses", "p"]
        header += ["Exact", "Size", "CPU s"]
        rows = []
        for method, row in medians.items():
            trials = [trial for trial in self.trials if trial.method == method]
            pairs = [(row[p], other) for p, other in medians[baseline].items() if p in row]
            tally = f"{sum(a < b for a, b in pairs)}:{sum(a > b for a, b in pairs)}"
            contrast = overall.get(method)
            rows.append(
                [
                    method,
                    str(len(trials)),
                    str(sum(trial.failure is not None for trial in trials)),
                    f"{ranks[method]:.2f}" if method in ranks else MISSING,
                    _median_figure(row.values()),
                    tally if contrast else MISSING,
                    f"{contrast.adjusted:.2g}{_MARKS[contrast.sign]}" if contrast else MISSING,
                    f"{np.mean([trial.test <= EXACT for trial in trials]):.0%}",
                    _median_figure(trial.size for trial in trials if trial.size is not None),
                    figure(float(np.mean([trial.cpu_seconds for trial in trials]))),
                ]
            )
        if all(trial.failure is None for trial in self.trials):
            failed = header.index("Failed")
            for cells in (header, *rows):
                del cells[failed]
        title = f"Mean rank by median {MEASURES[measure]}"
        title += "." if p_value is None else f" (Friedman p = {p_value:.2g})."
        if overall:
            title += (
                f" Wins and losses count problems, against {baseline};"
                " p is by the signed-rank test across them, with Holm's correction."
            )
        return ResultsTable(title, header, rows)

    def markdown(self, measure: str = "test", baseline: str | None = None) -> str:
        """The table and the summary, as Markdown."""
        return "\n\n".join(table.markdown() for table in self._tables(measure, baseline))

    def latex(self, measure: str = "test", baseline: str | None = None) -> str:
        """The table and the summary, as LaTeX for the booktabs package."""
        return "\n\n".join(table.latex() for table in self._tables(measure, baseline))

    def _tables(self, measure: str, baseline: str | None) -> list[ResultsTable]:
        return [self.table(measure, baseline), self.summary(measure, baseline)]

    def as_dict(self, measure: str = "test", baseline: str | None = None) -> dict[str, Any]:
        """The statistics and trials for JSON, with None for an infinite error."""
        ranks, p_value = self.ranks(measure)
        return for_json(
            {
                "measure": measure,
                "baseline": baseline or self.methods[0],
                "medians": self.medians(measure),
                "ranks": ranks,
                "friedman_p": p_value,
                "contrasts": list(map(asdict, self.contrasts(measure, baseline))),
                "overall": list(map(asdict, self.overall(measure, baseline))),
                "trials": list(map(asdict, self.trials)),
            }
        )

    def plot(
        self,
        path: str | PathLike[str] | None = None,
        groups: Mapping[str, Collection[str]] | None = None,
    ) -> Figure:
        """Training error against evaluations, with a panel for each problem or group of them."""
        from symgp.experiments.convergence import convergence_figure  # Matplotlib loads slowly.

        groups = groups or {problem: [problem] for problem in self.problems}
        panels = {title: self.select(problems=[*names]).trials for title, names in groups.items()}
        drawn = convergence_figure(panels, self.methods)
        if path is not None:
            drawn.savefig(Path(path))
        return drawn

    def __str__(self) -> str:
        return self.markdown()

    def _repr_markdown_(self) -> str:
        return self.markdown()

    def __repr__(self) -> str:
        return f"<Comparison of {', '.join(self.methods)} in {len(self.trials)} trials>"


def figure(value: float | None) -> str:
    """A number as a table's cell shows it.

    >>> [figure(value) for value in (0.12345, 2.5e-5, EXACT, 12500, math.inf, None)]
    ['0.123', '2.5e-05', 'exact', '12500', 'inf', '-']
    """
    if value is None:
        return MISSING
    if value == EXACT:
        return "exact"
    if 100 <= value < 1e6:
        return f"{value:.0f}"
    return f"{value:.3g}" if value >= 0.01 else f"{value:.2g}"


def _median_figure(values: Iterable[float]) -> str:
    listed = list(values)
    return figure(median(listed) if listed else None)


def _known(name: str, names: Collection[str], kind: str) -> str:
    """The name, which must be one of `names`."""
    if name not in names:
        raise ValueError(f"there is no {kind} {name!r}; choose from {', '.join(names)}")
    return name


def _corrected(tests: Iterable[tuple[str, str | None, float, float]]) -> list[Contrast]:
    """Contrasts from a family of tests, each a method, problem, advantage and p-value."""
    listed = list(tests)
    adjusted = holm([test[-1] for test in listed])
    return [Contrast(*test, p_value) for test, p_value in zip(listed, adjusted, strict=True)]
