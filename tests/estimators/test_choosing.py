"""Rivals, bands and choosing another formula, through the estimator."""

import copy
import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import sympy

import symgp
from symgp import Prior, SymbolicRegressor, parse

X = {"x": np.linspace(1, 4, 25)}
NOISE = np.random.default_rng(0).normal(size=25)
Y = 3.1 * X["x"] / (1.3 + X["x"]) + 0.03 * NOISE
NEW = {"x": np.array([1.1, 2.0, 3.9])}
FORMAT_1 = Path(__file__).parent.parent / "saving" / "saved"


def quick(**parameters):
    return SymbolicRegressor(**{"max_evaluations": 200, "random_state": 0} | parameters)


@pytest.fixture(scope="module")
def fitted():
    return quick().fit(X, Y)


@pytest.fixture
def model(fitted):
    return copy.deepcopy(fitted)


def has_band(model, X=NEW):
    values, deviations = model.predict(X, return_std=True)
    low, high = model.predict_interval(X)
    inner_low, inner_high = model.predict_interval(X, noise=False)
    assert values.shape == deviations.shape == low.shape == high.shape
    ends = np.array([low, inner_low, values, inner_high, high])
    return np.isfinite(ends).all() and (np.diff(ends, axis=0) > 0).all() and deviations.min() > 0


def test_few_noisy_rows_leave_rivals_which_widen_the_band_beyond_them(model):
    rivals, far = model.rivals_, {"x": [12.0]}
    assert len(rivals) > 1 and rivals[0].expression == model.sympy()
    assert sum(rival.probability for rival in rivals) == pytest.approx(1)
    assert not 1 < model.next_measurement_.point["x"] < 4
    wide = model.predict(far, return_std=True, noise=False)[1]
    model.runs_ = (replace(model.run_, result=replace(model.result_, rivals=rivals[:1])),)
    assert wide > 1.2 * model.predict(far, return_std=True, noise=False)[1]


def test_bands_are_saved_and_need_no_rows(model, tmp_path):
    expected = model.predict_interval(NEW)
    model.save(tmp_path / "run.json")
    for other in (symgp.load(tmp_path / "run.json"), pickle.loads(pickle.dumps(model))):
        assert other.rivals_ == model.rivals_
        assert other.next_measurement_ == model.next_measurement_
        np.testing.assert_array_equal(other.predict_interval(NEW), expected)


@pytest.mark.parametrize(
    "parameters",
    [
        {"method": "gp"},
        {"method": "gep"},
        {"method": "adf"},
        {"method": "taylor"},
        {"method": "gp", "primitives": ["+", "*", "pdiv", "plog"]},
        {"loss": "robust"},
        {"loss": lambda y, prediction: np.abs(y - prediction) ** 1.5},
        {"prior": Prior(template="x*f(x)")},
        {"prior": Prior(constants={"c": 1.3})},
    ],
    ids=lambda parameters: str(parameters).partition(" at 0x")[0],
)
def test_every_kind_of_fit_has_a_band_and_can_choose(parameters):
    model = quick(**{"max_evaluations": 60} | parameters).fit(X, Y)
    assert has_band(model, X)
    other = 0 if model.sympy(0) != model.sympy() else -1
    assert has_band(model.choose(other), X)
    assert model.sympy(other) == model.sympy() == model.rivals_[0].expression


def test_several_targets_have_a_band_each_and_choose_one_at_a_time():
    model = quick().fit(X, {"u": Y, "v": 2.1 * X["x"] + 0.1 * NOISE})
    assert has_band(model) and model.predict_interval(NEW)[0].shape == (3, 2)
    with pytest.raises(ValueError, match="choose an output"):
        model.choose(0)
    before = model.sympy()
    after = model.choose(0, output="v").sympy()
    assert after[0] == before[0] and after[1].is_number


@pytest.mark.parametrize(
    "y", [3 * X["x"] ** 2, [3 * k * k for k in range(25)]], ids=["doubles", "ints"]
)
def test_an_exact_fit_has_one_rival_and_a_band_of_no_width(y):
    model = quick().fit({"x": list(range(25))} if isinstance(y, list) else X, y)
    assert [(r.expression, r.probability) for r in model.rivals_] == [(parse("3*x^2"), 1)]
    np.testing.assert_allclose(model.predict_interval(NEW), [3 * NEW["x"] ** 2] * 2, rtol=1e-13)
    evidence = model.evidence_
    assert model.choose("x^3").evidence_.level != "exact"
    assert model.choose("x^2").sympy() == parse("3*x^2")
    assert (model.evidence_.level, model.evidence_.is_lossless) == ("exact", evidence.is_lossless)


@pytest.mark.parametrize("name", ["regressor", "formula", "gp", "gep", "adf"])
def test_a_file_from_before_rivals_has_a_band(name):
    model = symgp.load(FORMAT_1 / f"v1-{name}.json")
    run = model.runs_[0]
    low, high = model.predict_interval(dict(zip(run.inputs, run.sample.columns, strict=False)))
    low, high = (np.reshape(end, (len(run.sample), -1))[:, 0] for end in (low, high))
    assert np.mean((low <= run.sample.target) & (run.sample.target <= high)) > 0.85
    assert np.median(high - low) < 8 * run.result.best.loss**0.5 + 1e-9


def test_outside_the_domain_the_band_is_nan():
    model = symgp.fit_formula("a*sqrt(x)", X, Y)
    with pytest.warns(RuntimeWarning, match="1 of 2 rows") as caught:
        ends = [*model.predict_interval([[-1], [1]]), *model.predict([[-1], [1]], return_std=True)]
    assert np.isnan(ends).tolist() == [[True, False]] * 4
    assert {warning.filename for warning in caught} == {__file__}


def test_a_member_of_the_front_becomes_the_model_and_the_others_keep_their_places(model):
    front, best = model.front_, model.sympy()
    with pytest.raises(ValueError, match=r"choose\(0\)"):
        model.predict(NEW, 0, return_std=True)
    assert model.choose(0) is model
    (mean,) = model.constants_
    assert mean.standard_error == pytest.approx(Y.std(ddof=1) / 5, rel=0.02)
    assert model.evidence_.level == "none" and model.result_.is_users_choice
    assert model.front_[1:] == front[1:]
    assert model.rivals_[0].probability < 1e-6 and model.rivals_[1].expression == best
    assert len(model.choose(model.rivals_[1]).constants_) > 1
    assert not any(rival.expression.is_number for rival in model.rivals_)


def test_choosing_a_rival_changes_no_probability(model):
    first, second, *others = model.rivals_
    model.choose(symgp.text(second.expression))
    expected = [rival.probability for rival in (second, first, *others)]
    assert [rival.probability for rival in model.rivals_] == pytest.approx(expected)
    np.testing.assert_allclose(
        model.predict(NEW), [float(second.expression.subs("x", x)) for x in NEW["x"]], 1e-2
    )


def test_any_formula_is_fitted_as_fit_formula_would_and_is_listed_once(model):
    own = symgp.fit_formula("a*sinh(b/x) + c", X, Y)
    x = sympy.Symbol("x", positive=True)
    count = len(model.choose(3 - sympy.sinh(2 / x)).rivals_)
    np.testing.assert_allclose(model.predict(X), own.predict(X), rtol=3e-3)
    assert model.sympy().has(sympy.sinh) and model.result_.best.loss < 1.01 * own.result_.best.loss
    assert model.sympy() in [formula.expression for formula in model.front_]
    assert (
        len(model.choose("x/(1 + x)").rivals_) == len(model.choose("1/(1 + 1/x)").rivals_) <= count
    )


def outline(expr):
    """The tree of a formula, whatever its numbers and the order of its terms."""
    if expr.is_number or not expr.args:
        return "number" if expr.is_number else str(expr)
    parts = sorted(outline(arg) for arg in expr.args if not (expr.is_Mul and arg.is_number))
    return parts[0] if expr.is_Mul and len(parts) == 1 else f"{expr.func.__name__}{parts}"


@pytest.mark.parametrize(
    "typed", ["x + 1", "x^2 + x + 1", "x/(1 + 0.01*x)", "tanh(0.1*x)", "1/(0.1 + 1/x)"]
)
def test_a_typed_formula_keeps_what_the_noise_would_let_go(typed):
    y = 2 * X["x"] + 0.03 * NOISE
    model = quick(max_evaluations=5).fit(X, y).choose(typed)
    assert outline(model.sympy()) == outline(parse(typed))
    assert np.std(model.predict(X) - y) < 0.03


@pytest.mark.parametrize(
    ("x", "law", "typed", "expected"),
    [
        (X["x"], lambda x: 3 * x**2 / (2 + x), "x + 1 + 1/(x + 1)", "3*x - 6 + 12/(x + 2)"),
        (X["x"], lambda x: 3 * x**2 / (2 + x), "x^2.1/(1 + x) + 1", "3*x^2/(x + 2)"),
        (X["x"], lambda x: np.sin(2 * np.pi * x), "sin(3.1*x)*cos(3.2*x)", "2*sin(pi*x)*cos(pi*x)"),
        (range(1, 30), lambda n: n * (n + 1) * (n + 2), "x^3 + x^2 + x", "x^3 + 3*x^2 + 2*x"),
    ],
)
def test_a_typed_formula_is_made_exact_where_it_stands(x, law, typed, expected):
    model = quick(max_evaluations=5).fit({"x": list(x)}, list(map(law, x))).choose(typed)
    assert model.sympy() == parse(expected) and model.evidence_.level == "exact"


def test_a_choice_keeps_the_outliers_aside():
    model = quick().fit(X, np.where(np.arange(25) == 20, 30, Y)).choose("log(x) + 1")
    assert model.result_.outliers == (20,)
    assert np.abs(model.predict(X) - Y).max() < 0.15


@pytest.mark.parametrize(
    ("choice", "error", "message"),
    [
        (99, IndexError, "index must be from 0"),
        (1.5, TypeError, "an index into the front"),
        ("a*x", ValueError, "the formula has 'a'"),
        ("log(x - 2)", ValueError, "undefined on some rows"),
        ("sqrt(-1)", ValueError, "real"),
    ],
)
def test_a_bad_choice_is_refused_and_changes_nothing(model, choice, error, message):
    before = model.result_
    with pytest.raises(error, match=message):
        model.choose(choice)
    assert model.result_ is before


def test_a_choice_must_keep_the_prior_knowledge():
    model = quick(max_evaluations=20, prior=Prior(monotonic={"x": "increasing"})).fit(X, Y)
    with pytest.raises(ValueError, match="does not keep the declared"):
        model.choose("1/x")


def test_a_choice_is_refitted_on_all_rows_or_asks_for_them(tmp_path):
    x = np.linspace(1, 4, 5000)
    y = 1.7 * x**2 + 0.1 * np.random.default_rng(0).normal(size=5000)
    model = quick(max_evaluations=5).fit({"x": x}, y)
    model.save(tmp_path / "run.json")
    (mean,) = model.choose(0).constants_
    assert mean.standard_error == pytest.approx(y.std() / 5000**0.5, rel=0.01)
    opened = symgp.load(tmp_path / "run.json")
    with pytest.raises(ValueError, match="pass X and y"):
        opened.choose(0)
    with pytest.raises(ValueError, match="not the same"):
        opened.choose(0, {"x": x[1:]}, y[1:])
    assert opened.choose(0, {"x": x}, y).constants_ == (mean,)


@pytest.mark.parametrize("unit", [1e200, 1e-200])
def test_an_extreme_target_has_losses_that_rank_and_a_band(unit):
    model = quick(max_evaluations=20).fit(X, unit * Y)
    losses = [formula.loss for formula in model.front_]
    assert len(losses) > 1 and np.inf > losses[0] and (np.diff([*losses, 0]) < 0).all()
    misses = (model.predict(X) - unit * Y) / model.result_.loss_unit
    assert model.result_.best.loss == pytest.approx(np.mean(misses**2))
    assert np.median(model.predict(X, return_std=True)[1]) == pytest.approx(0.03 * unit, 0.5, 0)
    assert has_band(model.choose(0))


def test_a_resumed_search_has_the_rivals_of_an_unbroken_one(tmp_path):
    whole = quick(max_evaluations=500).fit(X, Y)
    quick(max_evaluations=400).fit(X, Y, checkpoint=tmp_path / "run.json")
    resumed = quick(max_evaluations=500).fit(X, Y, checkpoint=tmp_path / "run.json", resume=True)
    assert resumed.result_.state.place.pool == whole.result_.state.place.pool != ()
    assert resumed.rivals_ == whole.rivals_
