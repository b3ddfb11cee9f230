"""The command line finds the table of a saved run again, by its name and checksum."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import symgp
from symgp.cli.main import main

FIT = ["--ignore", "batch", "--formula", "a*x^2 + b"]
SEARCH = ["--ignore", "batch", "--error", "y=dy", "--max-evaluations", "5"]


def write_table(path, seed=0):
    x = np.linspace(1, 4, 20)
    y = 1.7 * x**2 + 0.4 + 0.05 * np.random.default_rng(seed).normal(size=20)
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    table = np.c_[np.arange(20) % 7, x, 0.05 + 0 * x, y]
    np.savetxt(path, table, delimiter=",", header="batch,x,dy,y", comments="")


def has_rows(path):
    return symgp.load(path).run_.sample is not None


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    (tmp_path / "work" / "runs").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "work")
    write_table("data.csv")

    def run(*arguments, status=0):
        assert main(list(map(str, arguments))) == status
        return capsys.readouterr().err

    return run


@pytest.mark.parametrize(
    ("table", "saved", "name"),
    [
        ("tables/t.csv", "runs/run.json", "tables/t.csv"),
        ("runs/t.csv", "runs/run.json", "t.csv"),
        ("{home}/work/runs/t.csv", "run.json", "runs/t.csv"),
        ("{home}/secret/t.csv", "run.json", "t.csv"),
        ("../secret/t.csv", "run.json", "t.csv"),
    ],
)
def test_the_recorded_name_has_no_folder_above_the_work(run, tmp_path, table, saved, name):
    write_table(table := table.format(home=tmp_path))
    run("fit", table, *FIT, "--save", saved)
    assert symgp.load(saved).run_.source.name == name and not has_rows(saved)
    assert tmp_path.name not in Path(saved).read_text() and "secret" not in Path(saved).read_text()


def test_a_report_finds_the_table_or_says_what_is_missing(run):
    def has_points():
        return r"\section{Taylor" in Path("report.tex").read_text()

    np.savetxt("cov.csv", 0.002 * np.eye(20) + 0.001, delimiter=",")
    run("fit", "data.csv", *FIT, "--covariance", "cov.csv", "--save", "run.json")
    for name in ("data.csv", "cov.csv", "run.json"):
        shutil.move(name, "runs")
    assert not run("report", "runs/run.json") and has_points()
    write_table("runs/data.csv", seed=1)
    remarks = run("report", "runs/run.json")
    assert "data.csv was not used" in remarks and "--data" in remarks and not has_points()
    assert "not the same" in run("report", "runs/run.json", "--data", "runs/data.csv", status=2)


def test_choosing_reads_the_table_as_the_fit_did(run):
    run("fit", "data.csv", *SEARCH, "--save", "run.json")
    run("choose", "run.json", "x")
    shutil.move("data.csv", "moved.csv")
    remarks = run("choose", "run.json", "0", status=2)
    assert "data.csv is neither" in remarks and "--data" in remarks
    data = ["--data", "moved.csv"]
    assert "not the same" in run("choose", "run.json", "0", *data, "--error", "y=1", status=2)
    run("choose", "run.json", "0", *data)
    assert symgp.load("run.json").sympy().is_number and not has_rows("run.json")
    run("choose", "run.json", "x", *data, "--save-data")
    assert has_rows("run.json")


def test_a_model_from_python_needs_its_table_named(run):
    table = symgp.read_table("data.csv")
    symgp.fit_formula("a*x", {"x": table["x"]}, table["y"]).save("run.json")
    assert "--data" in run("report", "run.json")
    assert "needs --data" in run("report", "run.json", "--error", "y=dy", status=2)


def test_rows_stay_in_their_file_and_go_to_no_other(run):
    assert "--save" in run("fit", "data.csv", *SEARCH, "--save-data", status=2)
    run("fit", "data.csv", *SEARCH, "--save", "run.json", "--save-data")
    Path("data.csv").unlink()
    run("choose", "run.json", "x")
    run("choose", "run.json", "0", "--save", "other.json")
    assert has_rows("run.json") and not has_rows("other.json")
