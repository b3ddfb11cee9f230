import io
import json
import os
import signal
import subprocess
import sys

import numpy as np
import pytest
import sympy

from symgp.cli.commands.example import PLANETS
from symgp.cli.main import main

QUICK = ["--max-evaluations", "500"]


@pytest.fixture
def run(capsys, monkeypatch):
    def run(*arguments, table=""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(table.encode())))
        status = main(arguments)
        return status, *capsys.readouterr()

    return run


def as_csv(columns):
    rows = np.array(list(columns.values())).T.tolist()
    return "\n".join([",".join(columns), *(",".join(map(repr, row)) for row in rows)])


def test_the_example_gives_keplers_law(run):
    _, table, _ = run("example")
    status, out, err = run("fit", "-", *QUICK, table=table)
    assert (status, err) == (0, "")
    (law,) = (line for line in out.splitlines() if line.startswith("T = "))
    assert law.endswith("a**(3/2)")
    assert all(heading in out for heading in ("size", "LaTeX", "Evidence", "Domain", "Stopped"))


@pytest.mark.parametrize("names", [("E", "I", "gamma"), ("lambda", "flow rate", "flow_rate")])
def test_json_reads_back_for_awkward_names(run, tmp_path, names):
    a, b, c = np.random.default_rng(0).uniform(1, 5, (3, 60))
    path = tmp_path / "data.csv"
    path.write_text(as_csv({"Out": a * b**2 / c, **dict(zip(names, (a, b, c), strict=True))}))
    status, out, _ = run("fit", str(path), "--target", "OUT", "--json", *QUICK)
    result = json.loads(out)
    columns = {sympy.Symbol(k): sympy.Symbol(name) for k, name in result["symbols"].items()}
    a, b, c = map(sympy.Symbol, names)
    assert (status, result["target"], result["evidence"]["level"]) == (0, "Out", "exact")
    assert sympy.sympify(result["formula"]).xreplace(columns) == a * b**2 / c
    assert sympy.sympify(result["domain"]).xreplace(columns) == sympy.Ne(c, 0)
    assert result["latex"] in [entry["latex"] for entry in result["front"]]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["no such file.csv"], "cannot read no such file.csv"),
        (["-", "--target", "mass"], "no column 'mass'; the columns are 'a', 'T'"),
        (["-", "--ignore", "a"], "at least two columns"),
        (["-", "--method", "magic"], "unknown method 'magic'"),
        (["-", "--primitives", "+,*,sine"], "unknown primitive 'sine'"),
        (["-", "--max-time", "nan"], "max_time"),
        (["-", "--seed", "-1"], "--seed"),
        (["-", "--integer", "A"], "'a' is declared integer"),
        (["-", "--positive", "T"], "'T' is the target"),
    ],
)
def test_bad_input_gets_one_line(run, arguments, cause):
    status, out, err = run("fit", *arguments, table=PLANETS)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert cause in err


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_terminal_shows_progress_and_ctrl_c_prints_the_best_so_far(tmp_path):
    path = tmp_path / "noise.csv"
    x, noise = np.random.default_rng(0).normal(size=(2, 100))
    path.write_text(as_csv({"x": x, "y": x + noise}))
    screen, terminal = os.openpty()
    command = [sys.executable, "-m", "symgp", "fit", path, "--json", "--method", "gp"]
    environment = {**os.environ, "TERM": "xterm"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=terminal, env=environment) as fit:
        os.close(terminal)
        shown = b""
        while b"formulas, loss" not in shown:
            shown += os.read(screen, 4096)
        fit.send_signal(signal.SIGINT)
        result = json.loads(fit.communicate(timeout=60)[0])
    os.close(screen)
    assert "interrupt" in result["stop_reason"]
    assert result["front"]


def test_uncertainties_come_from_columns_or_numbers(run):
    rng = np.random.default_rng(0)
    x, error = rng.uniform(1, 5, 50), rng.uniform(0.01, 0.05, 50)
    table = as_csv({"x": x, "y": 1.377 * x + error * rng.normal(size=50), "dy": error})
    status, out, _ = run(
        "fit", "-", "--json", "--error", "Y=DY", "--error", "x=1e-4", *QUICK, table=table
    )
    result = json.loads(out)
    (constant,) = result["constants"]
    assert (status, result["target"], list(result["symbols"])) == (0, "y", ["x"])
    assert constant["value"] == pytest.approx(1.377, abs=3 * constant["standard_error"])
    assert result["loss"] == pytest.approx(1, rel=0.5)


@pytest.mark.parametrize(
    ("option", "message"), [("T", "NAME=SOURCE"), ("T=dT", "'dT'"), ("T=T", "cannot both")]
)
def test_a_bad_error_option_is_named(run, option, message):
    status, _, err = run("fit", "-", "--error", option, table=PLANETS)
    assert status == 2 and message in err
