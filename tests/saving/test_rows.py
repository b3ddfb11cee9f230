"""No file or pickle holds rows unless asked, and what needs them takes them again."""

import copy
import decimal
import json
import pickle
import re
import shutil
from fractions import Fraction
from pathlib import Path

import cloudpickle
import joblib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import symgp
from symgp import GPOptions, Prior, SymbolicRegressor
from symgp.methods.row_summary import rough_range
from symgp.saving import files
from symgp.saving.values import from_json, to_json
from symgp.search import tuning

FORMAT_1 = Path(__file__).parent / "saved"
rng = np.random.default_rng(5)
a, b, unused, weights = rng.uniform(1, 4, (4, 30))
errors, noise = rng.uniform(0.02, 0.04, 30), 0.03 * rng.normal(size=30)
X = {"a": a, "b": b, "unused": unused}
Y = 3.1 * a / (1.3 + a) + 0.2 * b + noise
SLIPPED = np.where(np.arange(30) == 7, 41.273918465012, Y)
COVARIANCE = np.diag(errors**2) + 0.3 * np.outer(errors, errors)
PLANTED = np.r_[a, b, unused, Y, errors, weights, weights / weights.mean(), np.diag(COVARIANCE)]


def quick(**parameters):
    return SymbolicRegressor(**{"max_evaluations": 60, "random_state": 0} | parameters)


def found_in(content, planted=PLANTED):
    """The planted values that the bytes hold to ten digits, as text or as doubles."""
    numbers = [float(text) for text in re.findall(rb"\d+\.\d+(?:e[-+]?\d+)?", content)]
    for order in "<>":
        for start in range(8):
            numbers.extend(np.frombuffer(content, f"{order}f8", (len(content) - start) // 8, start))
    with np.errstate(all="ignore"):
        sizes = np.abs(numbers)
        return [v for v in np.abs(planted) if (np.abs(sizes - v) < 1e-10 * v).any()]


def every_form(model, folder):
    model.save(folder / "run.json")
    joblib.dump(model, folder / "run.joblib")
    parts = [getattr(model, name, None) for name in ("run_", "result_", "front_", "rivals_")]
    pickles = [pickle.dumps([model, parts]), cloudpickle.dumps(model)]
    return b"".join([*pickles, *(path.read_bytes() for path in folder.iterdir())])


@pytest.fixture(scope="module")
def model():
    return quick().fit(X, Y, y_error=errors)


@pytest.fixture
def opened(model, tmp_path):
    model.save(tmp_path / "run.json")
    return symgp.load(tmp_path / "run.json")


@pytest.mark.parametrize(
    ("parameters", "options"),
    [
        ({}, {"sample_weight": weights}),
        ({}, {"X": {"a": a}, "y": SLIPPED}),
        ({}, {"y_error": errors, "X_error": {"a": errors[::-1]}}),
        ({}, {"y_error": COVARIANCE}),
        ({}, {"y": {"u": Y, "v": unused}}),
        ({}, {"X": {"a": a}, "y": np.where(a > 2.5, 2, 1) + noise}),
        ({"method": "gp", "options": GPOptions(30)}, {}),
        ({"method": "gp", "options": GPOptions.preset("gsgp", population_size=20)}, {}),
        ({"method": "iac"}, {}),
        ({"method": "taylor"}, {}),
        ({"method": "gep"}, {"y": {"u": Y, "v": unused}}),
        ({"method": "adf"}, {}),
        ({"prior": Prior(template="p*a/(q + a) + r*b")}, {"y": SLIPPED, "y_error": errors}),
        ({"prior": Prior(template="a*f(a, b)", constants={"g": 9.81})}, {}),
    ],
    ids=range(14),
)
def test_no_value_of_a_row_is_in_a_file_a_checkpoint_or_a_pickle(parameters, options, tmp_path):
    options = {"X": X, "y": Y, "checkpoint": tmp_path / "checkpoint.json"} | options
    model = quick(**parameters).fit(**options)
    planted = np.r_[PLANTED, model.runs_[0].sample.target]
    assert not found_in(every_form(model, tmp_path), planted)


def test_the_search_for_values_finds_them_where_they_were_asked_for(model, tmp_path):
    model.save(tmp_path / "run.json", data=True)
    quick().fit(X, Y, checkpoint=tmp_path / "checkpoint.json", save_data=True)
    for path in tmp_path.iterdir():
        assert len(found_in(path.read_bytes(), Y)) == len(Y)
        assert len(symgp.load(path).plot().axes) == 4
    assert len(found_in(pickle.dumps(model.run_.sample), Y)) == len(Y)


def test_the_next_measurement_is_no_row(model):
    point = model.next_measurement_.point
    assert not np.isclose(a, point["a"], rtol=1e-6).any()
    assert abs(point["unused"] - np.median(unused)) < 0.5


@pytest.mark.parametrize("scale", [1, 10**400], ids=["fractions", "beyond doubles"])
def test_an_exact_fit_keeps_no_rows_and_its_band(scale, tmp_path):
    n = [Fraction(value).limit_denominator(10**9) for value in a]
    model = quick().fit({"n": n}, [scale * (3 * k**2 + 1) for k in n])
    content = every_form(model, tmp_path)
    assert not found_in(content) and not any(str(k.numerator).encode() in content for k in n)
    opened = symgp.load(tmp_path / "run.json")
    assert opened.predict_exactly({"n": [2]})[0] == 13 * scale
    assert opened.run_.is_beyond_doubles == model.run_.is_beyond_doubles == (scale > 1)


def test_the_learners_keep_only_their_ranges(tmp_path):
    for kind in (symgp.SymbolicClassifier, symgp.SymbolicTransformer):
        model = kind(max_evaluations=30, random_state=0).fit(X, Y > 2.5, weights)
        assert set(found_in(every_form(model, tmp_path))) == set(model.ranges_.flat)
        with pytest.raises(ValueError, match="keeps no rows"):
            model.save(tmp_path / "run.json", data=True)


def test_evolve_keeps_nothing_of_its_fitness_function():
    def fitness(expr):
        return float(np.abs(symgp.impact(expr, X)[0].outputs - Y).sum())

    found = symgp.evolve(fitness, ["+", "*"], ["a", "b"], max_evaluations=20, seed=0)
    assert not found_in(cloudpickle.dumps(found))


def test_rows_that_an_attempt_missed_are_saved_by_number_and_resumed(tmp_path, monkeypatch):
    monkeypatch.setattr(tuning, "SEARCH_ROWS", 100)
    x = np.random.default_rng(0).uniform(1, 4, 3000)
    y, path = 2 * x + 5 * np.maximum(0, 0.01 - np.abs(x - 2.5)), tmp_path / "run.json"
    first = quick(max_evaluations=100).fit({"x": x}, y, checkpoint=path)
    (missed, *_) = first.result_.state.place.missed
    assert not found_in(every_form(first, tmp_path), x[list(missed)])
    with pytest.raises(ValueError, match="another order"):
        quick().fit({"x": x[::-1]}, y[::-1], checkpoint=path, resume=True)
    resumed = quick(max_evaluations=150).fit({"x": x}, y, checkpoint=path, resume=True)
    assert resumed.front_ == quick(max_evaluations=150).fit({"x": x}, y).front_


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=3))
def test_a_rough_range_holds_the_values_and_keeps_their_signs(values):
    with decimal.localcontext(prec=2):
        low, high = rough_range(np.array(values))
    assert -np.inf < low <= min(values) and max(values) <= high < np.inf
    assert np.sign([low, high]).tolist() == np.sign([min(values), max(values)]).tolist()


def test_what_needs_no_rows_is_unchanged(model, opened):
    for other in (opened, pickle.loads(pickle.dumps(model))):
        assert other.run_.sample is None and str(other) == str(model)
        for method in ("latex_equation", "latex_rivals", "latex_table", "export", "_repr_html_"):
            assert getattr(other, method)() == getattr(model, method)()
        np.testing.assert_array_equal(other.predict_interval(X), model.predict_interval(X))


def test_a_copy_keeps_the_rows_and_so_does_the_model_that_was_pickled(model):
    pickle.dumps(model)
    for twin in (copy.copy(model), copy.deepcopy([model])[0]):
        assert len(twin.run_.sample) == 30 and twin.choose(0).sympy().is_number
    assert len(model.run_.sample) == 30 and not model.sympy().is_number


def test_a_report_given_the_rows_is_the_whole_one(model, opened, tmp_path):
    whole = model.report(tmp_path / "report.tex").read_text()
    frame = {"other": b, **dict(reversed(X.items()))}
    for columns in (X, frame, np.column_stack(list(X.values()))):
        assert opened._given_targets(opened.runs_, columns, Y, y_error=errors)
    assert opened.report(tmp_path / "report.tex", X, Y, y_error=errors).read_text() == whole
    assert opened.run_.sample is None


def test_dates_and_their_errors_are_known_again_among_other_columns():
    t = np.datetime64("2024-03-01T10:11:12") + (a * 864_000).astype("m8[s]")
    stated = {"y_error": errors, "X_error": {"t": np.timedelta64(1, "h")}}
    opened = pickle.loads(
        pickle.dumps(symgp.fit_formula("p*t + q*b", {"t": t, "b": b}, Y, **stated))
    )
    assert opened.plot("residuals", X={"other": a, "b": b, "t": t}, y=Y, **stated).axes[0].lines


def test_a_report_without_rows_says_how_to_add_them(opened, tmp_path):
    with pytest.warns(UserWarning, match="pass X and y"):
        source = opened.report(tmp_path / "report.tex").read_text()
    assert "-data" in source and r"$\chi^2$ per row" in source and r"\section{Rivals}" in source
    assert r"\section{Taylor" not in source


@pytest.mark.parametrize("kind", ["summary", "fit", "residuals", "rivals", "tree"])
def test_a_plot_without_rows_says_how_to_add_them(opened, kind):
    curve = pickle.loads(pickle.dumps(symgp.fit_formula("p*a + q", X, Y)))
    for model in (opened, curve):
        words = model.plot(kind).findobj(lambda artist: hasattr(artist, "get_text"))
        assert any("pass X and y" in each.get_text() for each in words)
    if kind == "fit":
        x, y = curve.plot(kind).axes[0].lines[0].get_data()
        assert x[0] < a.min() and x[-1] > a.max()
        np.testing.assert_allclose(y, curve.predict(dict.fromkeys(X, x)))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"y": Y + 1e-9}, "not the same"),
        ({"y_error": None}, "not the same"),
        ({"X": {"a": a}}, "no column 'b'"),
        ({"y": None}, "both X and y"),
        ({"X": {k: v[::-1] for k, v in X.items()}, "y": Y[::-1], "y_error": errors[::-1]}, "order"),
    ],
)
def test_other_data_is_refused(opened, changes, message, tmp_path):
    data = {"X": X, "y": Y, "y_error": errors} | changes
    for method, first in (("plot", "fit"), ("report", tmp_path / "r.tex"), ("choose", 0)):
        with pytest.raises(ValueError, match=message):
            getattr(opened, method)(first, **data)


def test_rows_that_are_not_there_cannot_be_saved(opened, tmp_path):
    opened.choose(0, X, Y, y_error=errors)
    with pytest.raises(ValueError, match="holds no rows"):
        opened.save(tmp_path / "run.json", data=True)
    with pytest.raises(ValueError, match="needs a file"):
        quick().fit(X, Y, save_data=True)


def test_an_old_file_keeps_its_rows_in_place_but_passes_none_on(tmp_path):
    path, other = shutil.copy(FORMAT_1 / "v1-regressor.json", tmp_path), tmp_path / "other.json"
    old = symgp.load(path)
    rows = dict(zip(old.run_.inputs, old.run_.sample.columns, strict=False))
    old.save(path)
    old.save(other)
    assert symgp.load(path).run_.sample.fingerprint == old.run_.sample.fingerprint
    for bare in (symgp.load(other), pickle.loads(pickle.dumps(old))):
        assert bare.run_.sample is None
        np.testing.assert_array_equal(bare.predict_interval(rows), old.predict_interval(rows))
        bare.plot("fit", X=rows, y=old.run_.sample.target)
    old.save(path, data=False)
    assert symgp.load(path).run_.sample is None


def test_resuming_keeps_a_files_rows_and_a_new_fit_does_not(tmp_path):
    path = tmp_path / "run.json"
    quick().fit(X, Y, checkpoint=path, save_data=True)
    model = quick().fit(X, Y, checkpoint=path, resume=True)
    assert symgp.load(path).run_.sample is not None
    model.save(path)
    assert symgp.load(path).run_.sample is None


def test_the_missed_rows_of_an_old_checkpoint_are_not_passed_on(tmp_path):
    body = json.loads((FORMAT_1 / "v1-regressor.json").read_text())
    head = {key: body.pop(key) for key in ("format", "version", "sha256")}
    parameters, attributes = from_json(body)
    (run,) = attributes["runs_"]
    vars(run.result.state.place)["missed"] = (run.sample,)
    body |= to_json((parameters, attributes))
    path = tmp_path / "run.json"
    path.write_text(json.dumps({**head, "sha256": files._digest(body), **body}))
    old = symgp.load(path)
    assert not found_in(pickle.dumps(old), run.sample.target)
    rows = dict(zip(run.inputs, run.sample.columns, strict=False))
    old.fit(rows, run.sample.target, checkpoint=path, resume=True)
    assert old.result_.best.loss < 2 * run.result.best.loss
