"""Children scored a second by symgp's standard GP and by gplearn, side by side on one core."""

import argparse
import time
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import mean

import numpy as np
from gplearn.genetic import SymbolicRegressor as GplearnRegressor
from tables import RESULTS, publish
from threadpoolctl import threadpool_limits

import symgp
from symgp.experiments.random_formulas import random_problems
from symgp.experiments.tables import ResultsTable

FUNCTIONS = ["add", "sub", "mul", "div", "sqrt", "log", "sin", "cos"]
POPULATION = 1000
GENERATIONS = {100: 15, 1_000: 15, 10_000: 6, 100_000: 2}  # by rows; gplearn's time sets them
NOISE = 0.01  # so that neither stops early on an exact fit


@dataclass(frozen=True)
class Measurement:
    """The children that one run scored, its time, their mean size and the share of repeats."""

    children: int
    seconds: float
    mean_size: float
    repeat_share: float


def measure_symgp(X: np.ndarray, y: np.ndarray, generations: int) -> Measurement:
    """One run of symgp. The whole fit is timed, set-up and choice of the result included."""
    model = symgp.SymbolicRegressor(
        method="gp", primitives=FUNCTIONS, max_evaluations=generations * POPULATION, random_state=0
    )
    start = time.perf_counter()
    model.fit(X, y)
    seconds = time.perf_counter() - start
    statistics = model.result_.statistics
    return Measurement(model.n_evaluations_, seconds, statistics.mean_size, statistics.repeat_share)


def measure_gplearn(X: np.ndarray, y: np.ndarray, generations: int) -> Measurement:
    """One run of gplearn, a generation at a time as it discards old ones.

    The counting is not timed.
    """
    model = GplearnRegressor(
        population_size=POPULATION, function_set=FUNCTIONS, warm_start=True, random_state=0
    )
    seconds, programs = 0.0, []
    for generation in range(1, generations + 1):
        start = time.perf_counter()
        model.set_params(generations=generation).fit(X, y)
        seconds += time.perf_counter() - start
        for child in model._programs[-1]:
            programs.append(tuple(getattr(node, "name", node) for node in child.program))
    repeat_share = 1 - len(set(programs)) / len(programs)
    return Measurement(len(programs), seconds, mean(map(len, programs)), repeat_share)


def rate(measurements: list[Measurement]) -> float:
    return sum(m.children for m in measurements) / sum(m.seconds for m in measurements)


def cells(measurements: list[Measurement]) -> list[str]:
    return [
        f"{rate(measurements):,.0f}",
        f"{mean(m.mean_size for m in measurements):.1f}",
        f"{mean(m.repeat_share for m in measurements):.0%}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", nargs="+", type=int, choices=GENERATIONS, default=GENERATIONS)
    parser.add_argument("--results", type=Path, default=RESULTS)
    options = parser.parse_args()
    problems = random_problems(seed=0, count=3)
    lines = []
    with threadpool_limits(1):
        for measure in (measure_symgp, measure_gplearn):
            measure(*problems[0].sample(), generations=2)  # imports and compilation
        for rows in options.rows:
            start, cpu_start = time.perf_counter(), time.process_time()
            ours, theirs = [], []
            for problem in problems:
                X, y = replace(problem, rows=rows, noise=NOISE).sample()
                ours.append(measure_symgp(X, y, GENERATIONS[rows]))
                theirs.append(measure_gplearn(X, y, GENERATIONS[rows]))
            cpu_share = (time.process_time() - cpu_start) / (time.perf_counter() - start)
            ratio = f"{rate(ours) / rate(theirs):.1f}"
            lines.append([f"{rows:,}", *cells(ours), *cells(theirs), ratio, f"{cpu_share:.0%}"])
    header = ["Rows", "symgp", "Size", "Repeats", "gplearn", "Size", "Repeats", "Ratio", "CPU"]
    table = ResultsTable("Children scored a second", header, lines, labels=0)
    publish(options.results / "throughput", [table])


if __name__ == "__main__":
    main()
