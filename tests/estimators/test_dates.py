import json
import pickle

import numpy as np
import pandas as pd
import pytest

import symgp
from symgp.cli.main import main

STEPS = np.array([0, 1, 3, 4, 8, 9, 15, 20])
DAYS = np.datetime64("2024-02-27") + STEPS
LATER = np.array(["2024-04-07T12:00", "2024-04-08T00:00"], "M8[ns]")
Y, EXPECTED = 0.5 * STEPS + 3.25, [23.5, 23.75]


def test_new_dates_are_counted_from_the_fitted_origin(tmp_path):
    model = symgp.SymbolicRegressor(max_evaluations=300, random_state=0).fit({"t": DAYS}, Y)
    model.save(tmp_path / "m.json")
    for each in (model, symgp.load(tmp_path / "m.json"), pickle.loads(pickle.dumps(model))):
        assert "t is the time in days since 2024-02-27." in str(each)
        assert "// 't' is the time in days since 2024-02-27." in each.export("c")
        for new in (pd.DataFrame({"t": LATER}), LATER[:, None]):
            assert each.predict(new) == pytest.approx(EXPECTED)
            assert each.predict_exactly(new).astype(float) == pytest.approx(EXPECTED)
    for wrong in ([45_000.0], pd.DatetimeIndex(LATER, tz="UTC")):
        with pytest.raises(ValueError, match="'t' held dates without a time zone"):
            model.predict({"t": wrong})
    assert symgp.load(tmp_path / "m.json").choose("2*t", {"t": DAYS}, Y).time_scales_


def test_a_polars_frame():
    polars = pytest.importorskip("polars")
    model = symgp.fit_formula("a*t + b", polars.DataFrame({"t": DAYS}), Y)
    assert model.predict(polars.DataFrame({"t": LATER})) == pytest.approx(EXPECTED)


def test_a_duration_as_the_target():
    took = pd.Series(pd.to_timedelta(7 * STEPS, "min"), name="took")
    model = symgp.fit_formula("a*n", {"n": STEPS}, took)
    assert "took is a duration in minutes." in str(model)
    assert model.predict({"n": [2]}) == pytest.approx([14])
    assert model.score({"n": [60, 120]}, np.array([7, 14], "m8[h]")) == pytest.approx(1)


def test_the_uncertainty_of_a_time_is_a_duration():
    noisy, hours = Y + np.resize([0.1, -0.1, 0.05], len(Y)), np.timedelta64(12, "h")
    dated, plain = (
        symgp.fit_formula("a*t + b", {"t": t}, noisy, y_error=0.1, X_error={"t": error})
        for t, error in ((DAYS, hours), (STEPS, 0.5))
    )
    assert dated.covariance_ == pytest.approx(plain.covariance_)
    for error in (0.5, {"t": 0.5}):
        with pytest.raises(ValueError, match="'t' holds times, so give its uncertainty as"):
            dated.fit({"t": DAYS}, Y, y_error=0.1, X_error=error)


def test_constants_have_the_unit_in_which_time_is_counted():
    model = symgp.fit_formula("a*t + b", {"t": DAYS}, {"h (cm)": Y})
    assert model.parameters_["a"].unit == "cm/d"
    prior = symgp.Prior(units={"t": "s"}, target_unit="cm")
    with pytest.raises(ValueError, match=r"'t' .* in d, .* in s"):
        symgp.SymbolicRegressor(prior=prior).fit({"t": DAYS}, Y)


def test_the_classifier_keeps_its_origin(tmp_path):
    days = np.datetime64("2024-01-01") + np.arange(60)
    model = symgp.SymbolicClassifier(max_evaluations=30, random_state=0)
    model.fit({"t": days}, np.arange(60) > 30).save(tmp_path / "m.json")
    assert symgp.load(tmp_path / "m.json").predict({"t": days[50:]}).all()


def test_the_command_line(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame({"t": DAYS, "y": Y}).to_csv("old.csv.gz", index=False, date_format="%d.%m.%Y")
    fit = ["fit", "old.csv.gz", "--formula", "a*t + b", "--save", "run.json", "--json"]
    assert main([*fit, "--error", "t=1:00:00", "--error", "y=0.1"]) == 0
    assert json.loads(capsys.readouterr().out)["times"][0]["origin"] == "2024-02-27"
    assert main(["choose", "run.json", "0", "--save", "other.json"]) == 0
    assert "was not used" not in capsys.readouterr().err
    (tmp_path / "new.csv").write_text("t\n07/04/2024 12:00\n\n08/04/2024\n")
    assert main(["predict", "run.json", "new.csv", "--drop-missing"]) != 0
    assert "7 April 2024 (--date-order dmy) or 4 July 2024" in capsys.readouterr().err
    assert main(["predict", "run.json", "new.csv", "--drop-missing", "--date-order", "dmy"]) == 0
    printed = [float(line) for line in capsys.readouterr().out.split()[1:]]
    assert printed == pytest.approx([23.5, np.nan, 23.75], nan_ok=True)
