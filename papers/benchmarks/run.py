"""Run methods on benchmark suites, judge what they pick, and write the tables."""

import argparse
import sys
from pathlib import Path

from suites import GENERATORS, OWN_PYTHON, SUITES, all_methods, load_problems
from tables import RESULTS, publish, share

from symgp.experiments.methods import Method
from symgp.experiments.runner import TimedRun, load_runs, run_method
from symgp.experiments.scoring import score_runs
from symgp.experiments.summary import Scored, accuracy_table, recovery_table, shared_runs
from symgp.experiments.tables import ResultsTable

SECONDS, MEASURED_SECONDS = 10.0, 20.0


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--data", type=Path, help="the folder of benchmark files (see README.md)")
    add("--suites", nargs="+", choices=SUITES, required=True)
    add(
        "--methods",
        nargs="*",
        choices=all_methods(""),
        default=["symgp"],
        help="default: symgp; give no name to judge and tabulate only what is stored",
    )
    add("--seeds", nargs="+", type=int, default=[0])
    add("--every", type=positive, default=1, metavar="N", help="run every Nth problem only")
    add("--first", type=int, default=0, metavar="K", help="beginning with problem K, from 0")
    add("--random-seed", type=int, default=2027, help="of generated suites (default: 2027)")
    add("--random-count", type=positive, default=40, help="their size (default: 40)")
    add("--noise", type=float, default=0.0, help="as a share of the target's RMS")
    add("--outliers", type=float, default=0.0, metavar="SHARE", help="of rows that are far off")
    add("--rows", type=positive, help="rows a problem, in place of the suite's own")
    add("--max-time", type=float, help="seconds a fit (default: 10, and 20 on measured data)")
    add("--workers", type=positive, default=1, help="fits at a time; give each a free core")
    add("--pysr-python", default=OWN_PYTHON, help="command of a Python with PySR")
    add("--operon-python", default=OWN_PYTHON, help="command of a Python with pyoperon")
    add("--results", type=Path, default=RESULTS, help="where runs and tables are kept")
    add("--redo", action="store_true", help="repeat stored runs, as after a change to a method")
    add("--rejudge", action="store_true", help="judge stored runs again")
    return parser


def folder_name(suite: str, options: argparse.Namespace) -> str:
    """The suite's folder. Runs under other conditions than the protocol's are kept apart."""
    return (
        suite
        + (f"-{options.random_seed}" if suite in GENERATORS else "")
        + (f"-noise{options.noise:g}" if options.noise and suite != "measured" else "")
        + (f"-outliers{options.outliers:g}" if options.outliers and suite != "measured" else "")
        + (f"-rows{options.rows}" if options.rows and suite != "measured" else "")
        + (f"-{options.max_time:g}s" if options.max_time else "")
    )


def show(run: TimedRun) -> None:
    outcome = run.error or run.formula or ""
    print(f"{run.method} {run.problem} {run.seconds:.2f} s  {outcome[:100]}", file=sys.stderr)


def naming_row(method: str, scored: Scored) -> list[str]:
    """How often a method named outliers, or nothing if it does not say."""
    counts = [len(run.details["outliers"]) for run, _ in scored if "outliers" in run.details]
    if not counts:
        return []
    return [method, str(len(counts)), share([count > 0 for count in counts]), str(max(counts))]


def run_suite(suite: str, methods: dict[str, Method], options: argparse.Namespace) -> None:
    """Run the chosen methods, then tabulate everything that is stored for the suite."""
    folder = options.results / folder_name(suite, options)
    max_time = options.max_time or (MEASURED_SECONDS if suite == "measured" else SECONDS)
    problems = load_problems(suite, options, folder)
    chosen = problems[options.first :: options.every]
    if suite in GENERATORS:
        chosen = problems[: options.random_count]
    for name in options.methods:
        run_method(
            methods[name],
            chosen,
            folder / f"{name}.jsonl",
            seeds=options.seeds,
            max_time=max_time,
            workers=options.workers,
            redo=options.redo,
            on_run=show,
        )
    results = {}
    for name, method in methods.items():
        if runs := load_runs(method, problems, folder / f"{name}.jsonl", max_time):
            scores = score_runs(runs, problems, folder / "verdicts.jsonl", redo=options.rejudge)
            results[name] = list(zip(runs, scores, strict=True))
    if not results:
        return
    if suite == "measured":
        tables = [accuracy_table(f"{folder.name}: test R² (nodes)", results)]
    else:
        tables = [recovery_table(folder.name, results)]
        if (shared := shared_runs(results)) != results and any(shared.values()):
            tables.append(recovery_table(f"{folder.name}: problems that all methods ran", shared))
    if naming := [row for name in results if (row := naming_row(name, results[name]))]:
        header = ["Method", "Fits", "Name an outlier", "Most rows named"]
        tables.append(ResultsTable(f"{folder.name}: outliers", header, naming))
    publish(folder, tables)
    misses = [
        [name, run.problem, str(run.seed), score.reason]
        for name, scored in results.items()
        for run, score in scored
        if score.reason and methods[name].strict
    ]
    if misses:
        header = ["Method", "Problem", "Seed", "Reason"]
        table = ResultsTable(f"{folder.name}: symgp's misses", header, misses, labels=4)
        print(table.markdown(), end="\n\n")


def main() -> None:
    parser = make_parser()
    options = parser.parse_args()
    methods = all_methods(options.pysr_python, options.operon_python)
    try:
        for suite in options.suites:
            run_suite(suite, methods, options)
    except (OSError, RuntimeError, ValueError) as error:
        parser.exit(1, f"{error}\n")
    except KeyboardInterrupt:
        parser.exit(130, "Stopped. The same command resumes.\n")


if __name__ == "__main__":
    main()
