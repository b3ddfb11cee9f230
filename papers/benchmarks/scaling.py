"""How symgp scales: with rows, against its time limit, with workers, and in memory over time."""

import argparse
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import product
from pathlib import Path
from typing import Any

from replay import replay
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
# Neither is found within the default work: the first for its depth, the second for its noise too.
HARD_LAWS = {
    "clean": ("sin(x0**2*x1)*log(x2 + cos(3.1*x1) + 0.5) + x0/(1 + exp(sin(x2*x0)))", 0.0),
    "noisy": ("sqrt(x0 + sin(x1*x2)**2)*exp(cos(x0 - x1/x2))/(1 + x2*tanh(x0 - x1)**2)", 0.01),
}
# The default work, and a long search.
WORKS = (30, 300)
SIMULATED_WORKERS = (1, 2, 4, 8, 16, 32)


def law(formula: str, rows: int, noise: float, columns: int = 10) -> Problem:
    names = [f"x{index}" for index in range(columns)]
    variables = tuple(Variable(name, 1, 5) for name in names)
    return Problem(formula, read_formula(formula, names), variables, rows, noise=noise)


def hard_law(kind: str) -> Problem:
    formula, noise = HARD_LAWS[kind]
    return law(formula, FEW_ROWS, noise, columns=3)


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


def measure_seeded(scale: float) -> list[ResultsTable]:
    lines = []
    for kind in HARD_LAWS:
        fits = []
        for n_jobs in (1, 2):
            with fresh_process(scale) as process:
                fits.append(call(process, "fit_hard", hard_law(kind), n_jobs, WORKS[0] * scale))
        one, two = (fit["seconds"] for fit in fits)
        is_same = all(fits[0][key] == fits[1][key] for key in ("front", "evaluations"))
        lines.append(
            [kind, f"{one:.1f}", f"{two:.1f}", f"{one / two:.2f}", "yes" if is_same else "no"]
        )
    header = ["Law", "One worker (s)", "Two workers (s)", "Speed-up", "Same result"]
    return [ResultsTable("Hard default fits", header, lines)]


def measure_model(scale: float) -> list[ResultsTable]:
    lines = []
    for kind in HARD_LAWS:
        with fresh_process(scale) as process:
            recorded = call(process, "record_turns", hard_law(kind), WORKS[-1] * scale)
        # A search with less work is the beginning of one with more.
        for work, count in product(WORKS, SIMULATED_WORKERS):
            if turns := [turn for turn in recorded if turn["before"] < work]:
                run = replay(turns, count)
                shares = [f"{share:.0%}" for share in (run.busy, run.useful, run.useful_late)]
                figures = [f"{run.seconds:.1f}", f"{run.work / run.seconds:.1f}", *shares]
                lines.append([kind, f"{run.work:.0f}", str(len(turns)), str(count), *figures])
    header = ["Law", "Work (s)", "Jobs", "Workers", "Wall (s)", "Speed-up", "Busy", "Useful"]
    return [ResultsTable("Hard fits on simulated workers", [*header, "In second half"], lines)]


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
    "seeded": measure_seeded,
    "model": measure_model,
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
