import json

import numpy as np
import pytest
import sympy

import symgp
from symgp.cli.main import main

L = np.linspace(0.2, 2, 30)


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    table = np.c_[L, np.cos(L * 9) + 2, 2 * np.pi * np.sqrt(L / 9.81)]
    np.savetxt("pendulum.csv", table, delimiter=",", header="L,m,=T", comments="")

    def run(*arguments):
        return main(arguments), *capsys.readouterr()

    return run


def fitted(run, *options):
    status, out, err = run("fit", "pendulum.csv", "--json", *options)
    assert status == 0, err
    return json.loads(out)


def test_units_constants_and_a_shape(run):
    known = ("--unit", "L=m,m=kg,g=m/s^2", "--unit", "=T=s", "--constant", "g=9.81")
    result = fitted(run, *known, "--increasing", "l", "--bounds", "0:", "--range", "L=0.1:5")
    assert symgp.parse(result["formula"]) ** 2 == symgp.parse("4*pi^2*L/g")
    assert len(result["claims"]) == 3
    assert "L from 0.1 to 5" in result["claims"][1]


def test_the_users_own_formula(run):
    result = fitted(run, "--formula", "a*L^p", "--start", "a=1,p=1")
    assert {c["name"]: round(c["value"], 3) for c in result["constants"]} == {"a": 2.006, "p": 0.5}


def test_a_covariance_matrix_is_read_from_a_file(run):
    line = ("--formula", "a + b*L")
    np.savetxt("own.csv", 0.01 * np.eye(30), delimiter=",")
    np.savetxt("shared.csv", 0.01 * np.eye(30) + 4, delimiter=",")
    own, shared = (fitted(run, *line, "--covariance", f) for f in ("own.csv", "shared.csv"))
    # An error that all rows share adds to the offset's variance, and leaves the slope's alone.
    added = np.subtract(shared["covariance"], own["covariance"])
    assert added[0, 0] >= 3.99 and abs(added[1, 1]) < 1e-6
    np.savetxt("small.csv", 0.01 * np.eye(4), delimiter=",")
    for options, cause in (
        (("small.csv",), "is 4 by 4, but the table has 30 rows"),
        (("absent.csv",), "cannot read absent.csv"),
        (("own.csv", "--error", "=T=1"), "takes the place of its --error"),
    ):
        status, _, err = run("fit", "pendulum.csv", *line, "--covariance", *options)
        assert status == 2 and cause in err


def test_operators_by_name(run):
    operators = ("--crossover", "ssc", "--mutation", "hoist", "--selection", "lexicase")
    fitted(run, *operators, "--population", "20", "--generations", "2", "--save", "run.json")
    model = symgp.load("run.json")
    assert model.options == symgp.GPOptions(
        20, 2, crossover="ssc", mutation="hoist", selection="lexicase"
    )
    assert model.n_evaluations_ == 60


def test_predict_matches_columns_by_name_and_counts_undefined_rows(run, tmp_path):
    fitted(run, "--save", "run.json")
    (tmp_path / "new.csv").write_text("note;M;L\nfine;1;9,81\nodd;1;-1\n")
    status, out, err = run("predict", "run.json", "new.csv")
    header, first, second = out.splitlines()
    assert (status, header, second) == (0, "'=T", "nan")
    assert float(first) == pytest.approx(2 * np.pi)
    assert "1 of 2 rows" in err


def test_whole_numbers_in_a_file_lose_no_digit(run, tmp_path):
    (tmp_path / "a.csv").write_text("n,a\n" + "".join(f"{n},{3**n + 1}\n" for n in range(61)))
    assert "a = 3**n + 1" in run("fit", "a.csv", "--save", "run.json")[1]
    (tmp_path / "new.csv").write_text("n\n200\n201\n")
    assert run("predict", "run.json", "new.csv")[1].split()[1] == str(3**200 + 1)


def test_several_targets(run):
    assert [r["target"] for r in fitted(run, "--target", "=T,m")] == ["=T", "m"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--save", "pendulum.csv"), "not a saved symgp model"),
        (("--save", "nowhere/run.json"), "cannot save"),
        (("--resume",), "needs one file"),
        (("--unit", "L=m,m=kg"), "needed for the target"),
        (("--odd", "L", "--even", "L"), "both odd and even"),
        (("--nesting", "exp=0"), "OUTER:INNER=DEPTH"),
        (("--constant", "g=much"), "not a number"),
        (("--crossover", "best"), "ssc"),
        (("--method", "auto", "--population", "9"), "does not apply"),
        (("--method", "gp", "--guess", "L"), "runs as published"),
    ],
)
def test_bad_options_name_their_cause(run, options, message):
    status, _, err = run("fit", "pendulum.csv", *options)
    assert status == 2
    assert message in err


def test_whole_inputs_to_a_law_of_doubles_give_doubles(run, tmp_path):
    (tmp_path / "a.csv").write_text("x,y\n" + "".join(f"{n},{1 / n}\n" for n in range(1, 20)))
    assert "y = 1/x" in run("fit", "a.csv", "--save", "run.json")[1]
    (tmp_path / "new.csv").write_text("x\n4\n8\n")
    assert run("predict", "run.json", "new.csv")[1].split() == ["y", "0.25", "0.125"]


def test_a_law_of_many_digits_predicts_with_them(run, tmp_path):
    rows = "".join(f"{n},{sympy.sqrt(n + 1).evalf(40)}\n" for n in range(1, 20))
    (tmp_path / "a.csv").write_text("x,y\n" + rows)
    assert run("fit", "a.csv", "--save", "run.json")[0] == 0
    predicted = run("predict", "run.json", "a.csv")[1].split()[1]
    assert predicted.startswith("1.4142135623730950488016887")


def test_a_name_in_a_list_of_pairs_may_hold_a_comma(run, tmp_path):
    (tmp_path / "a.csv").write_text(
        '"m, dry";v;p\n' + "".join(f"{v + 2};{v};{v * v + 2 * v}\n" for v in L)
    )
    status, out, _ = run("fit", "a.csv", "--unit", "v=m/s,m, dry=kg,p=N s")
    assert status == 0 and "Has the unit N s" in out


def test_all_cores_are_the_default(run, tmp_path):
    fitted(run, "--max-evaluations", "5", "--save", str(tmp_path / "model.json"))
    assert symgp.load(tmp_path / "model.json").n_jobs == -1
