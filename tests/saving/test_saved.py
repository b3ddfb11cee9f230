import json
import pickle
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

import symgp
from symgp import GPOptions, Prior, SymbolicRegressor
from symgp.saving import files
from symgp.saving.values import from_json, to_json

VERSIONS = Path(__file__).parent / "saved"
x, y = sympy.symbols("x y")
X = {"x": np.linspace(1, 3, 30), "cost_% 温度": np.cos(np.arange(30.0))}
Y = 2.5 * X["x"] ** 2 + X["cost_% 温度"] + np.random.default_rng(0).normal(0, 0.01, 30)


def round_trip(value):
    return from_json(json.loads(json.dumps(to_json(value), allow_nan=False)))


@pytest.fixture(scope="module")
def model():
    return SymbolicRegressor(max_evaluations=200, random_state=0).fit(X, Y)


@pytest.fixture
def path(model, tmp_path):
    model.save(tmp_path / "run.json")
    return tmp_path / "run.json"


@pytest.mark.parametrize(
    "value",
    [
        sympy.Float("1.234567890123456789012345678901234567890e-400", 40) * x + 0.1 + 10**5000,
        sympy.Min(x, y, 2) * sympy.binomial(2 * x, x) / sympy.pi ** sympy.Rational(1, 3),
        sympy.Piecewise((1, sympy.Eq(y, 0) | (x > 2)), (x / y, True)),
        sympy.Contains(x, sympy.Integers) & sympy.Ne(x, 0) & ~(x & y),
        sympy.Lambda((x, y), sympy.Function("ADF0")(x, sympy.Dummy("d", positive=True))),
        symgp.Primitive("bump", sympy.Lambda(x, sympy.exp(-(x**2)))).head(x + 1),
        (3**9999, Fraction(1, 3), -np.inf, None, True, b"\xff", [1, (2,)], {(1, 2): "a"}),
    ],
    ids=range(7),
)
def test_a_value_comes_back_equal(value):
    assert round_trip(value) == value


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_every_digit_of_a_double_is_kept(value):
    number, array = round_trip((sympy.Float(value), np.array([[value, np.inf]])))
    assert (float(number), array.tolist()) == (value, [[value, np.inf]])


@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"prior": Prior(["x^2"], constants={"g": 2.5}, monotonic={"x": "increasing"})},
        {"prior": Prior(template="a*x^2 + b*`cost_% 温度`")},
        {"primitives": ["+", "*", sympy.Lambda(x, sympy.exp(-(x**2)))], "method": "gp"},
        {"method": "gp", "options": GPOptions(50, crossover="ssc", selection="lexicase")},
        {"method": "gep"},
        {"method": "adf", "options": symgp.ADFOptions(population_size=50)},
        {"method": "taylor"},
    ],
    ids=range(8),
)
def test_a_model_opens_whole(parameters, tmp_path):
    model = SymbolicRegressor(max_evaluations=120, random_state=0, **parameters).fit(X, Y)
    model.save(tmp_path / "run.json")
    assert "Unsaved" not in (tmp_path / "run.json").read_text()
    for copy in (symgp.load(tmp_path / "run.json"), pickle.loads(pickle.dumps(model))):
        assert copy.get_params() == model.get_params()
        assert copy.result_ == model.result_
        assert to_json(copy.run_) == to_json(model.run_.without_rows())
        assert np.array_equal(copy.predict(X), model.predict(X))


def test_a_users_function_is_left_out_and_asked_for_again(tmp_path):
    model = SymbolicRegressor(loss=lambda a, b: abs(a - b), max_evaluations=30).fit(X, Y)
    model.save(tmp_path / "run.json")
    copy = symgp.load(tmp_path / "run.json")
    assert np.array_equal(copy.predict(X), model.predict(X))
    with pytest.raises(ValueError, match="is code and was not saved"):
        copy.fit(X, Y)


def test_a_file_of_each_version_opens():
    assert {p.name[:2] for p in VERSIONS.iterdir()} == {f"v{n + 1}" for n in range(files.VERSION)}
    expected = json.loads((VERSIONS.parent / "saved_predictions.json").read_text())
    for file in VERSIONS.iterdir():
        model = symgp.load(file)
        outputs = getattr(model, "predict_proba", None) or getattr(model, "predict", None)
        rows = {name: values[:2] for name, values in X.items()}
        assert np.allclose((outputs or model.transform)(rows), expected[file.name], rtol=1e-13)


def test_other_spacing_and_line_ends_do_not_matter(model, path):
    text = json.dumps(json.loads(path.read_text()), indent=2, sort_keys=True, ensure_ascii=False)
    path.write_text(text, "utf-8-sig", newline="\r\n")
    assert symgp.load(path).result_ == model.result_


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[: len(text) // 2], "cut short"),
        (lambda text: text.replace("1.0", "1.5", 1), "checksum"),
        (lambda text: text.replace('"version":2', '"version":99'), "upgrade symgp"),
        (lambda text: "x,y\n1,2\n", "not a symgp model"),
        (lambda text: "[" * 100_000, "not a symgp model"),
    ],
)
def test_a_damaged_file_is_refused(path, damage, message):
    path.write_text(damage(path.read_text()))
    with pytest.raises(ValueError, match=message):
        symgp.load(path)


def test_no_other_file_is_replaced_and_a_failed_save_loses_nothing(model, path, monkeypatch):
    (table := path.with_name("table.csv")).write_text("x,y\n")
    with pytest.raises(ValueError, match="not a saved symgp model"):
        model.save(table)
    before = path.read_bytes()
    monkeypatch.setattr(files.os, "fsync", lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        model.save(path)
    assert (table.read_text(), path.read_bytes()) == ("x,y\n", before)
    assert set(path.parent.iterdir()) == {table, path}


def test_a_small_file_cannot_stand_for_a_huge_formula_or_a_long_computation():
    doubling = [["Symbol", "x", {}, None], *(["Add", n, n] for n in range(40))]
    with pytest.raises(ValueError, match="nodes"):
        from_json({"value": None, "expressions": doubling})
    tower = [["Rational", 9, 1], *(["Pow", 0, n] for n in range(4))]
    assert from_json({"value": {"expression": 4}, "expressions": tower}).is_Pow


def test_names_in_a_file_are_never_run(model, tmp_path):
    code = f"open({str(tmp_path / 'ran')!r}, 'w')"
    stray = symgp.Primitive("f", sympy.Lambda(x, x + sympy.Symbol(code))).head(x)
    for formula in (sympy.Function(code)(x), stray):
        with pytest.raises(ValueError, match="cannot be computed"):
            symgp.impact(round_trip(formula), X)
    assert not (tmp_path / "ran").exists()


def places(item):
    keys = item if isinstance(item, dict) else range(min(len(item), 9))
    for key in keys:
        yield item, key
        if isinstance(item[key], dict | list):
            yield from places(item[key])


@settings(max_examples=60)
@given(st.data())
def test_any_change_opens_or_is_refused(model, tmp_path_factory, data):
    model.save(path := tmp_path_factory.getbasetemp() / "changed.json")
    body = json.loads(path.read_text())
    head = {key: body.pop(key) for key in ("format", "version", "sha256")}
    holder, key = data.draw(st.sampled_from(list(places(body))))
    holder[key] = data.draw(st.sampled_from([None, -1, 2**70, "Add", "os", [], {}, [[0]], 1.5]))
    path.write_text(json.dumps({**head, "sha256": files._digest(body), **body}))
    try:
        assert isinstance(symgp.load(path), SymbolicRegressor)
    except ValueError as error:
        assert str(path) in str(error)
