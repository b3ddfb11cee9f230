"""Seconds for each feature, through Python and the command line, on a small and a large input.

Tables have 100 or 100,000 rows of three columns. A sequence has 12 or 1,000 terms, a series 12 or
100 coefficients, and a number 30 or 1,000 digits. Python is timed after its imports, and the
command line from the start of its process.
"""

import argparse
import math
import os
import subprocess
import sys
import tempfile
import time
from fractions import Fraction
from functools import partial
from pathlib import Path

import mpmath
import numpy as np
import openpyxl
from tables import RESULTS, publish

import symgp
from symgp import Prior, SymbolicRegressor
from symgp.experiments.tables import ResultsTable

UNITS = {"m": "kg", "v": "m/s", "r": "m"}
LAW, OWN = "m*v^2/(3*r)", "a*m*v^p/r"
BUDGET = 2000


def features(large):
    """Write the inputs here, and give each feature as a function and as a command's arguments."""
    rows = 100_000 if large else 100
    rng = np.random.default_rng(0)
    X = {name: rng.uniform(1, 4, rows) for name in UNITS}
    y = X["m"] * X["v"] ** 2 / (3 * X["r"])
    table = np.column_stack([*X.values(), y])
    np.savetxt("t.csv", table, delimiter=",", header="m,v,r,F", comments="")
    sheet = (book := openpyxl.Workbook(write_only=True)).create_sheet()
    for row in [[*UNITS, "F"], *table.tolist()]:
        sheet.append(row)
    book.save("t.xlsx")
    np.savetxt("curve.csv", np.c_[X["m"], np.sqrt(25 - X["m"] ** 2)], delimiter=",")
    counts = range(rows)
    cubes = [10**20 * n**3 + n for n in counts]
    Path("whole.csv").write_text("n,a\n" + "".join(f"{n},{a}\n" for n, a in enumerate(cubes)))
    terms = [math.comb(3 * n, n) // (2 * n + 1) for n in range(1000 if large else 12)]
    Path("b.txt").write_text("".join(f"{n} {a}\n" for n, a in enumerate(terms)))
    series = [str(Fraction(n + 1, math.factorial(n))) for n in range(100 if large else 12)]
    with mpmath.workdps(1010):
        digits = mpmath.nstr(mpmath.zeta(3) / 5 + mpmath.log(3), 1000 if large else 30)

    def fit(target=y, method="auto", budget=None, **prior):
        settings = {"prior": Prior(**prior), "max_evaluations": budget, "random_state": 0}
        return lambda: SymbolicRegressor(method, **settings).fit(X, target)

    (model := fit()()).save("run.json")
    points = symgp.read_table("curve.csv")
    learner = {"max_evaluations": BUDGET, "random_state": 0}
    run = ["fit", "t.csv"]
    units = ["--unit", "m=kg,v=m/s,r=m,F=N"]
    yield "fit", fit(), run
    yield "fit, two targets", fit(np.c_[y, X["m"] * X["v"]]), None
    yield (
        "fit, exact integers",
        lambda: SymbolicRegressor().fit({"n": counts}, cubes),
        ["fit", "whole.csv"],
    )
    yield "fit, units", fit(units=UNITS, target_unit="N"), [*run, *units]
    yield "fit, guess", fit(guesses=[LAW]), [*run, "--guess", LAW]
    yield "fit, template", fit(template="m*f(v, r)"), [*run, "--template", "m*f(v, r)"]
    yield "fit, monotonic", fit(monotonic={"v": "increasing"}), [*run, "--increasing", "v"]
    yield "fit, own formula", lambda: symgp.fit_formula(OWN, X, y), [*run, "--formula", OWN]
    for method in ("gp", "iac", "taylor", "gep", "adf"):
        command = [*run, "--method", method, "--max-evaluations", str(BUDGET)]
        yield f"{method}, {BUDGET:,} evaluations", fit(method=method, budget=BUDGET), command
    yield "classifier", lambda: symgp.SymbolicClassifier(**learner).fit(X, y > 2), None
    yield "transformer", lambda: symgp.SymbolicTransformer(**learner).fit(X, y), None
    yield "analyze", lambda: symgp.analyze(X, y), None
    yield "read CSV", lambda: symgp.read_table("t.csv"), None
    yield "read xlsx", lambda: symgp.read_table("t.xlsx"), ["fit", "t.xlsx"]
    yield "save", lambda: model.save("run.json"), [*run, "--save", "run.json"]
    yield (
        "load and predict",
        lambda: symgp.load("run.json").predict(X),
        ["predict", "run.json", "t.csv"],
    )
    yield "plot", lambda: model.plot().savefig("plot.png"), None
    yield "report", lambda: model.report("report.tex"), ["report", "run.json", "--overwrite"]
    yield "export", lambda: model.export("c"), ["export", "run.json", "--to", "c"]
    yield "sequence", lambda: symgp.guess_sequence(terms), ["sequence", "b.txt"]
    yield "series", lambda: symgp.guess_series(series), ["series", *series]
    yield "identify", lambda: symgp.identify(digits), ["identify", digits]
    yield "implicit", lambda: symgp.implicit(points), ["implicit", "curve.csv"]
    if not large:
        ivp, integral = ["y' = x*y^2", "y(0) = 1"], ["exp(-a*t)*cos(t)", "--integral", "t=0..inf"]

        def laplace(a):
            return mpmath.quad(lambda t: mpmath.exp(-a * t) * mpmath.cos(t), [0, mpmath.inf])

        yield "closed form", lambda: symgp.closed_form(laplace), ["closed-form", *integral]
        yield (
            "antiderivative",
            lambda: symgp.antiderivative("x*sin(x)"),
            ["antiderivative", "x*sin(x)"],
        )
        yield "initial values", lambda: symgp.solve_ivp(*ivp), ["ivp", *ivp]
        yield "help", None, ["--help"]


def seconds(work, clock):
    began = clock()
    work()
    return f"{clock() - began:.2f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cpu", action="store_true", help="only print, and count CPU time")
    options = parser.parse_args()
    clock = (lambda: sum(os.times()[:4])) if options.cpu else time.perf_counter
    cells = {}
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for large in (False, True):
            for name, call, arguments in features(large):
                row = cells.setdefault(name, [""] * 4)
                if call is not None:
                    if not large:
                        call()  # imports
                    row[large] = seconds(call, clock)
                if arguments is not None:
                    command = [sys.executable, "-m", "symgp", *arguments]
                    run = partial(subprocess.run, command, check=True, stdout=subprocess.DEVNULL)
                    row[2 + large] = seconds(run, clock)
                print(name, *row, file=sys.stderr, sep="\t")
    header = ["Feature", "Python, small", "Python, large", "Command, small", "Command, large"]
    if not options.cpu:
        lines = [[name, *row] for name, row in cells.items()]
        publish(RESULTS / "features", [ResultsTable("Seconds for each feature", header, lines, 1)])


if __name__ == "__main__":
    main()
