"""How symgp scales: with rows, against its time limit, with workers, and in memory over time."""

import argparse
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import product
from pathlib import Path
from typing import Any

from tables import RESULTS, publish

from symgp.engine.child_process import ChildProcess
from symgp.experiments.judge import judge
from symgp.experiments.methods import symgp_method
from symgp.experiments.problems import Problem, Variable, read_formula
from symgp.experiments.processes import one_thread_process
from symgp.experiments.runner import WARM_UP_SECONDS, warm_up
from symgp.experiments.tables import ResultsTable

WORKLOADS = Path(__file__).resolve().parent / "workloads.py"
TIMEOUT = 1800.0
FEW_ROWS, MANY_ROWS = 1000, 1_000_000
LAWS = (
    "2.7*x1*x4**2/sqrt(x8)",
    "1.3*x0*x3 + 4.1*sin(x6) - 0.6*x9**2",
    "x2*exp(-0.4*x5)/(1.8 + x7)",
)


def law(formula: str, rows: int, noise: float, columns: int = 10) -> Problem:
    names = [f"x{index}" for index in range(columns)]
    variables = tuple(Variable(name, 1, 5) for name in names)
    return Problem(formula, read_formula(formula, names), variables, rows, noise=noise)


def shrunk(count: int, scale: float) -> int:
    return max(1, round(count * scale))


@contextmanager
def fresh_process(scale: float) -> Iterator[ChildProcess]:
    """A new process on one thread, with imports and compilation paid."""
    with closing(one_thread_process()) as process:
        warm_up(process, symgp_method(), WARM_UP_SECONDS * scale)
        yield process


def call(process: ChildProcess, workload: str, *arguments: Any) -> Any:
    result = process.call(f"{WORKLOADS}:{workload}", TIMEOUT, *arguments)
    if result.error:
        raise RuntimeError(f"{workload} failed: {result.error}")
    return result.value


def measure_rows(scale: float) -> list[ResultsTable]:
    lines = []
    for formula, noise in product(LAWS[: shrunk(len(LAWS), scale)], (0.0, 0.01)):
        for rows in (FEW_ROWS, shrunk(MANY_ROWS, scale)):
            problem = law(formula, rows, noise)
            with fresh_process(scale) as process:
                fit = call(process, "fit_law", problem, None if scale == 1 else 30 * scale)
            found = "yes" if judge(problem, fit["picked"]).form else "no"
            measured = [f"{fit['seconds']:.2f}", f"{fit['peak']:.0f}", found]
            lines.append([formula, f"{noise:.0%}", f"{rows:,}", *measured])
    header = ["Law", "Noise", "Rows", "Seconds", "Peak memory (MB)", "Form"]
    return [ResultsTable("Default fits of laws in 10 columns", header, lines)]


def measure_limits(scale: float) -> list[ResultsTable]:
    rows = shrunk(MANY_ROWS, scale)
    cases = [
        (f"{rows:,} rows", law(LAWS[1], rows, 0.01), 1 * scale, False),
        ("a loss that sleeps 50 ms", law(LAWS[1], FEW_ROWS, 0.01), 2 * scale, True),
        ("300 columns", law(LAWS[1], FEW_ROWS, 0.01, columns=300), 5 * scale, False),
    ]
    lines = []
    for name, problem, max_time, slow in cases:
        with fresh_process(scale) as process:
            fit = call(process, "fit_to_limit", problem, max_time, slow)
        seconds = [f"{max_time:g}", f"{fit['seconds']:.2f}", f"{fit['seconds'] - max_time:+.2f}"]
        lines.append([name, fit["stop"], *seconds])
    header = ["Case", "Stopped by", "Limit (s)", "Wall (s)", "Over (s)"]
    return [ResultsTable("Wall time against max_time", header, lines, 2)]


def measure_workers(scale: float) -> list[ResultsTable]:
    max_time, fits = 30 * scale, {}
    for n_jobs in (1, 2):
        with fresh_process(scale) as process:
            fits[n_jobs] = call(process, "fit_noise", n_jobs, max_time)
    lines = [
        [
            str(n_jobs),
            f"{fit['seconds']:.1f}",
            f"{fit['evaluations']:,}",
            f"{fit['evaluations'] / fits[1]['evaluations']:.2f}",
        ]
        for n_jobs, fit in fits.items()
    ]
    header = ["Workers", "Wall (s)", "Evaluations", "Ratio"]
    return [ResultsTable(f"Evaluations in {max_time:g} s on noise", header, lines, 0)]


def measure_memory(scale: float) -> list[ResultsTable]:
    max_time, counts = 600 * scale, sorted({shrunk(count, scale) for count in (1, 100, 200)})
    with fresh_process(scale) as process:
        samples = call(process, "memory_in_long_fit", max_time, 10)
    with fresh_process(scale) as process:
        sizes = call(process, "memory_after_fits", counts, 0.5)
    during = [[f"{seconds:.0f}", f"{size:.0f}"] for seconds, size in samples]
    after = [[str(count), f"{size:.0f}"] for count, size in zip(counts, sizes, strict=True)]
    return [
        ResultsTable(
            f"Memory in a fit of {max_time:g} s on noise", ["Second", "Resident MB"], during, 0
        ),
        ResultsTable("Memory after short fits in one process", ["Fits", "Resident MB"], after, 0),
    ]


PARTS = {
    "rows": measure_rows,
    "limits": measure_limits,
    "workers": measure_workers,
    "memory": measure_memory,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--scale", type=float, default=1.0, help="shrink the work, for a trial")
    parser.add_argument("--results", type=Path, default=RESULTS)
    options = parser.parse_args()
    if not 0 < options.scale <= 1:
        parser.error("--scale must be above 0 and at most 1")
    suffix = "" if options.scale == 1 else f"-scale{options.scale:g}"
    try:
        for part in options.parts:
            publish(options.results / f"scaling-{part}{suffix}", PARTS[part](options.scale))
    except RuntimeError as error:
        parser.exit(1, f"{error}\n")


if __name__ == "__main__":
    main()
