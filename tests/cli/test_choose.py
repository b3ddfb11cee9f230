"""Choosing another formula for a saved run, and printing its band."""

import io
import json
from pathlib import Path

import numpy as np
import pytest

import symgp
from symgp.cli.main import main

LINEAR_ALGEBRA = ["--max-evaluations", "5"]


def write_table(rows):
    x = np.linspace(1, 4, rows)
    y = 1.7 * x**2 + 0.4 + 0.05 * np.random.default_rng(0).normal(size=rows)
    table = np.c_[np.arange(rows) % 7, x, 0.05 + 0 * x, y]
    np.savetxt("data.csv", table, delimiter=",", header="batch,x,dy,y", comments="")


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        assert main(arguments) == status
        out, err = capsys.readouterr()
        return err if status else out

    return run


@pytest.fixture
def saved(run):
    write_table(30)
    run("fit", "data.csv", "--ignore", "batch,dy", "--save", "run.json", *LINEAR_ALGEBRA)
    return Path("run.json").read_bytes()


def test_choosing_saves_the_run_and_keeps_every_earlier_file(run, saved):
    best = symgp.load("run.json").sympy()
    assert json.loads(run("choose", "run.json", "0", "--json"))["size"] == 1
    assert symgp.load("run.json").sympy().is_number
    run("choose", "run.json", "--rival", "1")
    assert symgp.load("run.json").sympy().free_symbols == best.free_symbols
    assert Path("run.1.json").read_bytes() == saved
    assert symgp.load("run.2.json").sympy().is_number


def test_saving_elsewhere_leaves_the_run_as_it_is(run, saved):
    assert "exp(" in run("choose", "run.json", "exp(0.5*x)", "--save", "other.json")
    assert Path("run.json").read_bytes() == saved
    assert "exp(" in str(symgp.load("other.json").sympy())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["99"], "the index must be from 0 to"),
        (["--rival", "99"], "--rival must be from 0 to"),
        (["2*z"], "the formula has 'z'"),
        (["log(x - 2)"], "undefined on some rows"),
        (["0", "--save", "data.csv"], "is not a saved symgp model"),
    ],
)
def test_a_bad_choice_changes_no_file(run, saved, arguments, message):
    assert message in run("choose", "run.json", *arguments, status=2)
    assert Path("run.json").read_bytes() == saved
    assert sorted(path.name for path in Path().iterdir()) == ["data.csv", "run.json"]


def test_predict_prints_the_band(run, saved):
    def table(*options):
        return np.genfromtxt(
            io.StringIO(run("predict", "run.json", "data.csv", *options)), delimiter=",", names=True
        )

    model, X = symgp.load("run.json"), {"x": np.linspace(1, 4, 30)}
    for options, band in (
        (["--interval"], model.predict_interval(X)),
        (["--interval", "0.5", "--curve"], model.predict_interval(X, 0.5, noise=False)),
    ):
        printed = table(*options)
        np.testing.assert_allclose([printed["y_low"], printed["y_high"]], band)
    assert table().dtype.names == ("y",)
    predict = ["predict", "run.json", "data.csv", "--interval"]
    assert "between 0 and 1" in run(*predict, "95", status=2)
    assert "symgp choose" in run(*predict, "--index", "0", status=2)
