"""Seconds from the start of a process to its answer or first report, and a fit's peak memory."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np
from tables import RESULTS, publish

from symgp.experiments.processes import ONE_THREAD
from symgp.experiments.tables import ResultsTable

QUICK_STARTS = 4
COLD_COMMANDS, WARM_COMMANDS = 3, 5

# A user's whole program. It prints the time of its first progress report, then its peak in KiB.
PROGRAM = """
import os, resource, sys, time
import numpy as np
import symgp

reports = []

def on_progress(progress):
    if not reports:
        reports.append(time.time())
        print(reports[0], flush=True)
        if sys.argv[1] == "start":
            os._exit(0)

rng = np.random.default_rng(0)
X, y = rng.uniform(1, 5, (1000, 5)), rng.standard_normal(1000)
symgp.SymbolicRegressor(random_state=0).fit(X, y, on_progress=on_progress)
if not reports:
    sys.exit("the fit never reported progress")
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
"""


def launch(cache: str, until: str) -> list[float]:
    """Seconds to the first report; if run until the "end", also all its seconds and its peak MB."""
    start = time.time()
    output = subprocess.check_output(
        [sys.executable, "-c", PROGRAM, until],
        env={**os.environ, **ONE_THREAD, "XDG_CACHE_HOME": cache},
    )
    first_report, *peak = map(float, output.split())
    return [first_report - start, time.time() - start, *(kib * 1024 / 1e6 for kib in peak)]


def easy_files() -> dict[str, tuple[list[np.ndarray], int]]:
    """Each file's columns, with the target last, and the digits to which they are written."""
    rng = np.random.default_rng(0)
    x, columns = np.linspace(0.5, 10, 40), rng.uniform(1, 5, (3, 1000))
    product = np.vstack([columns, columns.prod(axis=0)])
    return {
        "cubic": ([x, x**3 - 2 * x + 1], 17),
        **{f"product, {n:,} rows": (list(product[:, :n]), 17) for n in (20, 200, 1000)},
        "decay": ([x, 3.2 * np.exp(-0.43 * x)], 17),
        "decay, 6 digits": ([x, 3.2 * np.exp(-0.43 * x)], 6),
        "power law, 8 rows of 4 digits": ([x[::5], x[::5] ** 1.5], 4),
        "noisy line": ([x, 2.1 * x + 0.7 + rng.normal(0, 0.3, len(x))], 4),
    }


def command(path: Path, cache: Path) -> tuple[float, float, str]:
    """The seconds that `symgp fit` takes, those of them that it searches for, and its formula."""
    start = time.time()
    output = subprocess.check_output(
        [sys.executable, "-m", "symgp", "fit", path, "--json"],
        env={**os.environ, "XDG_CACHE_HOME": str(cache)},
    )
    seconds, result = time.time() - start, json.loads(output)
    return seconds, result["statistics"]["seconds"], result["formula"]


def commands_table(folder: Path) -> ResultsTable:
    """`folder` is a filled cache, since an easy fit would not fill one."""
    rows = []
    for index, (name, (columns, digits)) in enumerate(easy_files().items()):
        path, names = folder / f"{index}.csv", ",".join([*"abc"[: len(columns) - 1], "y"])
        np.savetxt(path, np.column_stack(columns), f"%.{digits}g", ",", header=names, comments="")
        caches = [folder / f"cache-{index}-{run}" for run in range(COLD_COMMANDS)]
        cold = [command(path, cache) for cache in caches]
        warm = [command(path, folder) for _ in range(WARM_COMMANDS)]
        if len({formula for *_, formula in cold + warm}) > 1:
            sys.exit(f"{name}: one seed gave several formulas")
        times = [[run[0] for run in cold], [run[0] for run in warm], [run[1] for run in warm]]
        rows.append([name, *(f"{median(seconds):.2f}" for seconds in times)])
    header = ["File", "Empty cache (s)", "Filled cache (s)", "Of which search (s)"]
    return ResultsTable("A fit from the shell, from start to answer: medians", header, rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--results", type=Path, default=RESULTS)
    options = parser.parse_args()
    if sys.platform != "linux":
        parser.error("XDG_CACHE_HOME and the unit of peak memory hold on Linux only")
    with tempfile.TemporaryDirectory() as cache:
        empty, filled = launch(cache, "end"), launch(cache, "end")
        filled[0] = median([filled[0], *(launch(cache, "start")[0] for _ in range(QUICK_STARTS))])
        commands = commands_table(Path(cache))
    rows = [
        [name, f"{first:.2f}", f"{whole:.1f}", f"{peak:.0f}"]
        for name, (first, whole, peak) in (("empty", empty), ("filled", filled))
    ]
    header = ["Cache", "First report (s)", "Whole process (s)", "Peak memory (MB)"]
    table = ResultsTable("A default fit on 1,000 rows of noise in 5 columns", header, rows)
    publish(options.results / "startup", [commands, table])


if __name__ == "__main__":
    main()
