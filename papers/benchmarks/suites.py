"""The benchmark suites and the methods compared on them."""

import argparse
import csv
import shlex
import sys
from dataclasses import replace
from pathlib import Path

from symgp.experiments.large_formulas import assembled_problem, deep_problem
from symgp.experiments.methods import Method, symgp_method
from symgp.experiments.problems import MeasuredProblem, Problem, load_measured, load_suite
from symgp.experiments.random_formulas import random_problem
from symgp.experiments.store import read_lines

HERE = Path(__file__).resolve().parent
OWN_PYTHON = shlex.quote(sys.executable)
PROTOCOL_ROWS = 1000
GENERATORS = {"random": random_problem, "assembled": assembled_problem, "deep": deep_problem}
SUITES = (
    "feynman",
    "feynman-irrelevant",
    "srsd",
    "classic",
    "taylorgp",
    "livermore2",
    "nesymres",
    "syneq",
    "wide",
    *GENERATORS,
    "laws",
    "fresh-laws",
    "measured",
)


def stating_method(name: str = "symgp", **options: object) -> Method:
    """symgp, with what it states about its formula stored too."""
    return replace(symgp_method(name, **options), function=f"{HERE / 'statements.py'}:fit")


def all_methods(pysr_python: str, operon_python: str = OWN_PYTHON) -> dict[str, Method]:
    """Every method by name. A variant of symgp, as for an ablation, is one more line."""
    peers = HERE / "peers.py"
    methods = [
        stating_method("symgp"),
        replace(symgp_method("symgp-units"), takes_units=True),
        symgp_method("symgp-gp", method="gp"),
        symgp_method("symgp-iac", method="iac"),
        symgp_method("symgp-taylor", method="taylor"),
        symgp_method("symgp-no-linear-algebra", options={"linear_algebra": False}),
        symgp_method("symgp-no-symmetries", options={"symmetries": False}),
        symgp_method("symgp-no-evolution", options={"evolution": False}),
        symgp_method("symgp-no-shapes", options={"shapes": False}),
        symgp_method("symgp-no-parts", options={"parts": False}),
        Method("operon", f"{peers}:fit_operon", interpreter=tuple(shlex.split(operon_python))),
        Method("pysr", f"{peers}:fit_pysr", interpreter=tuple(shlex.split(pysr_python))),
        Method("gplearn", f"{peers}:fit_gplearn"),
    ]
    return {method.name: method for method in methods}


def load_feynman(data: Path) -> list[Problem]:
    """The 120 equations, from the published tables or else from a suite file."""
    published = data / "feynman_published"
    if not published.is_dir():
        return load_suite(data / "feynman.csv", PROTOCOL_ROWS)
    tables = ("FeynmanEquations.csv", "BonusEquations.csv")
    problems = [problem for table in tables for problem in load_suite(published / table)]
    if not (published / "units.csv").exists():
        return problems
    outputs = {
        row["Filename"]: row["Output"] for table in tables for row in rows_of(published / table)
    }
    # The table's T is a temperature.
    bases = {"m": "m", "s": "s", "kg": "kg", "T": "K", "V": "V"}
    units = {
        row["Variable"]: "*".join(f"{unit}^{row[base]}" for base, unit in bases.items())
        for row in rows_of(published / "units.csv")
    }
    return [
        replace(p, units=tuple(units[n] for n in (*p.names, outputs[p.name]))) for p in problems
    ]


def rows_of(path: Path) -> list[dict[str, str]]:
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


def load_problems(
    suite: str, options: argparse.Namespace, folder: Path
) -> list[Problem] | list[MeasuredProblem]:
    """All problems of a suite. A generated one reaches as far as the runs stored in `folder`."""
    if suite in GENERATORS:
        stored = (
            line.get("problem") for path in folder.glob("*.jsonl") for line in read_lines(path)
        )
        counts = [int(name.rsplit("-", 1)[1]) + 1 for name in stored if name]
        count = max([options.random_count, *counts])
        problems = [GENERATORS[suite](options.random_seed, index) for index in range(count)]
    elif suite in ("laws", "fresh-laws"):
        problems = load_suite(HERE / f"{suite.replace('-', '_')}.csv")
    elif options.data is None:
        raise ValueError(f"the suite {suite} needs --data")
    elif suite == "measured":
        paths = sorted((options.data / "measured").glob("*.csv"))
        if not paths:
            raise ValueError(f"there is no CSV file in {options.data / 'measured'}")
        return [load_measured(path) for path in paths]
    elif suite == "feynman":
        problems = load_feynman(options.data)
    elif suite == "feynman-irrelevant":
        problems = [problem.with_irrelevant(3) for problem in load_feynman(options.data)]
    else:
        rows = PROTOCOL_ROWS if suite == "srsd" else None
        problems = load_suite(options.data / f"{suite}.csv", rows)
    return [
        replace(p, noise=options.noise, outliers=options.outliers, rows=options.rows or p.rows)
        for p in problems
    ]
