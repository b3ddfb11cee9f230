"""An easy fit from the shell loads little, and the state of the cache changes no result."""

import json
import os
import subprocess
import sys

import numpy as np

from symgp.cli.output import as_csv
from symgp.fitting.fitter import load_kernels

# Each of these would add from 10 ms to a second to every command.
HEAVY = {
    *("astropy", "joblib", "matplotlib", "numba", "pandas", "pint", "polars", "pyarrow", "rich"),
    *("sklearn", "uncertainties", "sympy.physics.units", "sympy.stats"),
    *("scipy.fft", "scipy.integrate", "scipy.interpolate", "scipy.ndimage", "scipy.optimize"),
    *("scipy.signal", "scipy.stats"),
}
SCRIPT = "import sys, symgp.cli.main; symgp.cli.main.main(); print(*sys.modules, file=sys.stderr)"


def fit(folder, columns, *options, **variables):
    """The front that a new process finds, and the modules that it loads."""
    (folder / "table.csv").write_text(as_csv(columns))
    command = [sys.executable, "-c", SCRIPT, "fit", folder / "table.csv", "--json", *options]
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    return json.loads(done.stdout)["front"], set(done.stderr.split())


def test_a_clean_file_loads_no_heavy_library(tmp_path):
    a, b = np.random.default_rng(0).uniform(1, 5, (2, 40))
    front, modules = fit(tmp_path, {"a": a, "b": b, "y": a * b**2}, XDG_CACHE_HOME=str(tmp_path))
    assert front[-1]["formula"] == "a*b**2"
    assert "scipy.linalg" in modules
    assert not modules & {*HEAVY, "scipy.sparse", "scipy.spatial"}
    assert not (tmp_path / "symgp").exists()


def test_a_fit_gives_one_result_with_and_without_machine_code(tmp_path):
    t = np.linspace(0, 10, 30)
    y = np.round(3.2 * np.exp(-0.43 * t) + np.random.default_rng(0).normal(0, 0.02, 30), 3)
    load_kernels()  # With the cache filled, the first process changes over in mid-search.
    (mixed, modules), (uncompiled, _) = (
        fit(tmp_path, {"t": t, "y": y}, "--max-evaluations=150", NUMBA_DISABLE_JIT=setting)
        for setting in "01"
    )
    assert mixed == uncompiled and any("exp" in entry["formula"] for entry in mixed)
    assert modules & HEAVY == {"numba"}
