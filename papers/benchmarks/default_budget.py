"""Seconds that the default amount of work takes, with several sets of primitives.

The data is a noisy kink, which `calibrate.py` does not use, and the search never stops for noise.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import sympy
from tables import RESULTS, publish

import symgp
from symgp.algebra.primitives import BUILT_IN, DEFAULT_NAMES
from symgp.experiments.tables import ResultsTable
from symgp.fitting.fitter import load_kernels

U = sympy.Symbol("u")
PRIMITIVES = {
    "default": DEFAULT_NAMES,
    "with max": [*DEFAULT_NAMES, "max"],
    "with gamma": [*DEFAULT_NAMES, "gamma"],
    "with a Lambda": [*DEFAULT_NAMES, sympy.Lambda(U, sympy.log(1 + sympy.exp(U)))],
    "protected": ["+", "-", "*", "protected_div", "protected_log", "iflte"],
    "all built in": list(BUILT_IN),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=200)
    parser.add_argument("--results", type=Path, default=RESULTS)
    options = parser.parse_args()
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 10, options.rows)
    y = np.maximum(0, 1.7 * (x - 4.2)) + 0.2 * rng.normal(size=len(x))
    load_kernels()
    lines = []
    for name, primitives in PRIMITIVES.items():
        endless = symgp.AutoOptions(stop_at_noise=False)
        model = symgp.SymbolicRegressor(primitives=primitives, options=endless, random_state=0)
        started = time.perf_counter()
        model.fit({"x": x}, y)
        lines.append([name, f"{time.perf_counter() - started:.0f}", f"{model.n_evaluations_:,}"])
        print(*lines[-1], model.sympy(), sep="  ", flush=True)
    header = ["Primitives", "Seconds", "Evaluations"]
    table = ResultsTable(f"The default budget on {options.rows:,} rows", header, lines, 1)
    publish(options.results / "default-budget", [table])


if __name__ == "__main__":
    main()
