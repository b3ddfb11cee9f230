"""Seconds from process start to the first progress report, and the peak memory of a default fit."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from tables import RESULTS, publish

from symgp.experiments.processes import ONE_THREAD
from symgp.experiments.tables import ResultsTable

QUICK_STARTS = 4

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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--results", type=Path, default=RESULTS)
    options = parser.parse_args()
    if sys.platform != "linux":
        parser.error("XDG_CACHE_HOME and the unit of peak memory hold on Linux only")
    with tempfile.TemporaryDirectory() as cache:
        empty, filled = launch(cache, "end"), launch(cache, "end")
        filled[0] = median([filled[0], *(launch(cache, "start")[0] for _ in range(QUICK_STARTS))])
    rows = [
        [name, f"{first:.2f}", f"{whole:.1f}", f"{peak:.0f}"]
        for name, (first, whole, peak) in (("empty", empty), ("filled", filled))
    ]
    header = ["Cache", "First report (s)", "Whole process (s)", "Peak memory (MB)"]
    table = ResultsTable("A default fit on 1,000 rows of noise in 5 columns", header, rows)
    publish(options.results / "startup", [table])


if __name__ == "__main__":
    main()
