"""Does a default fit give what a scientist would, on data that has misled it before?"""

import argparse
import sys
import time
from functools import partial
from operator import itemgetter
from pathlib import Path

from run import positive
from tables import RESULTS, publish, share
from user_case_checks import CASES, Bench

from symgp.experiments.jobs import run_jobs
from symgp.experiments.store import Record, Store
from symgp.experiments.tables import ResultsTable


def run_case(name: str, seed: int, options: argparse.Namespace) -> Record:
    bench = Bench(options.data, seed, options.max_time, options.max_evaluations)
    start = time.perf_counter()
    try:
        failed = [claim for claim, holds in CASES[name](bench).items() if not holds]
    except Exception as error:  # A crash is a result, and the other cases must still run.
        failed = [f"{type(error).__name__}: {error}"]
    return {
        "case": name,
        "seed": seed,
        "answer": bench.answer(),
        "failed": failed,
        "seconds": time.perf_counter() - start,
    }


def cells(record: Record) -> list[str]:
    verdict = "NOT: " + "; ".join(record["failed"]) if record["failed"] else "holds"
    seconds = f"{record['seconds']:.1f}"
    return [record["case"], str(record["seed"]), verdict, record["answer"], seconds]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--data", type=Path, required=True, help="the folder that holds real/ (see README.md)")
    add("--cases", nargs="+", choices=CASES, default=list(CASES), metavar="CASE")
    add("--seeds", nargs="+", type=int, default=[0], help="for the data and the search")
    add("--max-time", type=float, help="seconds a fit, in place of the default work")
    add("--max-evaluations", type=positive, help="the same, in evaluations")
    add("--workers", type=positive, default=1, help="cases at a time")
    add("--results", type=Path, default=RESULTS, help="where runs and tables are kept")
    add("--redo", action="store_true", help="repeat stored cases")
    options = parser.parse_args()
    folder = options.results / (
        "user-cases"
        + (f"-{options.max_time:g}s" if options.max_time else "")
        + (f"-{options.max_evaluations}" if options.max_evaluations else "")
    )
    store = Store(folder / "symgp.jsonl", key=itemgetter("case", "seed"))
    keys = [(name, seed) for seed in options.seeds for name in options.cases]
    run_jobs(
        {key: partial(run_case, *key, options) for key in keys},
        store,
        redo=options.redo,
        n_jobs=options.workers,
        on_record=lambda record: print(" | ".join(cells(record)), file=sys.stderr),
    )
    records = list(store.latest().values())
    title = f"{folder.name}: {share([not record['failed'] for record in records])} hold"
    header = ["Case", "Seed", "Verdict", "Answer", "Seconds"]
    publish(folder, [ResultsTable(title, header, list(map(cells, records)), labels=4)])


if __name__ == "__main__":
    main()
