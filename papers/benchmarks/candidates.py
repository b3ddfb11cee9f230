"""Candidates that the default search fits in a second of CPU time, on hard generated formulas."""

import argparse
import time
from dataclasses import dataclass, replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
from tables import RESULTS, publish

import symgp
from symgp.experiments.large_formulas import deep_problem
from symgp.experiments.tables import ResultsTable
from symgp.fitting.fitter import load_kernels
from symgp.search.evolution.child_fitting import ChildFitter

SEED = 0
# Each deep formula's index, and its noise.
PROBLEMS = ((0, 0.0), (1, 0.0), (2, 0.0), (3, 0.0), (4, 0.01))
EVALUATIONS = 30_000


@dataclass(frozen=True)
class Measurement:
    """The children that one search bred, those of them that it fitted, and its CPU seconds."""

    bred: int
    fitted: int
    seconds: float

    def cells(self) -> list[str]:
        rate = self.fitted / self.seconds
        return [f"{self.bred:,}", f"{self.fitted:,}", f"{self.seconds:.1f}", f"{rate:,.0f}"]


def measure(X: np.ndarray, y: np.ndarray, evaluations: int) -> Measurement:
    """One default fit. All of it is timed, the stages that fit no children too."""
    fit, fitted = ChildFitter._fitted, 0

    def counted(*arguments, must_round):
        nonlocal fitted
        fitted += not must_round  # Rounding its exponents does not make another candidate.
        return fit(*arguments, must_round=must_round)

    options = symgp.AutoOptions(stop_at_noise=False)
    model = symgp.SymbolicRegressor(options=options, max_evaluations=evaluations, random_state=0)
    with patch.object(ChildFitter, "_fitted", counted):
        start = time.process_time()
        model.fit(X, y)
        return Measurement(model.n_evaluations_, fitted, time.process_time() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--evaluations", type=int, default=EVALUATIONS)
    parser.add_argument("--results", type=Path, default=RESULTS)
    options = parser.parse_args()
    problems = [replace(deep_problem(SEED, index), noise=noise) for index, noise in PROBLEMS]
    load_kernels()
    measure(*problems[0].sample(), evaluations=1000)  # imports, and tables that are made once
    runs = [measure(*problem.sample(), options.evaluations) for problem in problems]
    lines = [
        [problem.name, str(len(problem.variables)), f"{problem.noise:.0%}", *run.cells()]
        for problem, run in zip(problems, runs, strict=True)
    ]
    total = Measurement(
        sum(run.bred for run in runs),
        sum(run.fitted for run in runs),
        sum(run.seconds for run in runs),
    )
    lines.append(["all", "", "", *total.cells()])
    header = ["Problem", "Columns", "Noise", "Evaluations", "Fitted", "CPU s", "Fitted a second"]
    table = ResultsTable("Candidates fitted by the default search on 1,000 rows", header, lines)
    publish(options.results / "candidates", [table])


if __name__ == "__main__":
    main()
