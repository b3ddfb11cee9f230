import enum
import pickle
import time

import numpy as np
import pandas as pd
import pytest
import sympy
from scipy.special import expit, softmax
from sklearn.datasets import load_wine
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import symgp
from symgp import AutoOptions, GEPOptions, Limits, SymbolicClassifier
from symgp.engine.stop_reason import StopReason
from symgp.learners import classification
from symgp.learners.term_models import ModelScorer

X = np.random.default_rng(0).uniform(-2, 2, (2300, 3))
TRAIN, TEST = slice(300), slice(300, None)
RINGS = np.digitize(X[:, 0] ** 2 + X[:, 1] ** 2, [1, 3])
NOISE = np.random.default_rng(1).logistic(size=len(X))
x0, x1, x2 = sympy.symbols("x0:3")


def quick(**parameters):
    return SymbolicClassifier(**{"max_evaluations": 120, "random_state": 0, **parameters})


def terms(formula):
    return {term.as_coeff_Mul()[1] for term in sympy.Add.make_args(formula)} - {1}


def size(formula):
    return sum(1 for _ in sympy.preorder_traversal(formula))


def values(formulas, rows):
    return np.column_stack(
        [sympy.lambdify([x0, x1, x2], f)(*rows.T) + 0 * rows[:, 0] for f in formulas]
    )


@pytest.fixture(scope="module")
def rings():
    return quick().fit(X[TRAIN], np.array(["in", "mid", "out"])[RINGS[TRAIN]])


@parametrize_with_checks([quick(max_evaluations=12)])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("rows", "rule", "expected"),
    [
        (X, lambda a, b, c: a**2 + b**2 < 2, {x0**2, x1**2}),
        (X, lambda a, b, c: a * b > 0.5, {x0 * x1}),
        (X + 2.5, lambda a, b, c: 6 * a / c - 7 > NOISE, {x0 / x2}),
    ],
)
def test_a_true_boundary_is_found_as_a_short_formula(rows, rule, expected):
    assert terms(quick().fit(rows[TRAIN], rule(*rows.T)[TRAIN]).sympy()) == expected


def test_a_constant_inside_a_function_is_fitted():
    y = X[:, 1] > np.sin(3 * X[:, 0])
    model = quick(max_evaluations=None).fit(X[TRAIN], y[TRAIN])
    (wave,) = model.sympy().atoms(sympy.sin, sympy.cos)
    assert float(wave.args[0].coeff(x0)) == pytest.approx(3, abs=0.1)


def test_noise_gives_a_constant_and_an_early_stop():
    model = quick(max_evaluations=100_000).fit(X[TRAIN], NOISE[TRAIN] > 1)
    assert expit(float(model.sympy())) == pytest.approx(np.mean(NOISE[TRAIN] > 1), abs=0.01)
    assert model.n_evaluations_ < 2000


def test_the_formulas_are_the_model(rings):
    formulas = rings.sympy()
    assert list(formulas) == ["in", "mid", "out"]
    scores = values(formulas.values(), X[TEST])
    np.testing.assert_allclose(rings.decision_function(X[TEST]), scores, atol=1e-10)
    np.testing.assert_allclose(rings.predict_proba(X[TEST]), softmax(scores, axis=1), atol=1e-10)
    assert np.mean(scores.argmax(axis=1) == RINGS[TEST]) > 0.97
    assert rings.latex("in") == rings.latex()["in"] == symgp.latex(formulas["in"])
    for number in formulas["in"].atoms(sympy.Float):
        assert float(number) == float(f"{float(number):.4g}")


def test_probabilities_are_nearly_as_good_as_the_true_ones():
    odds = 2 * X[:, 0] * X[:, 1] - X[:, 2]
    y = odds > NOISE
    chances = quick().fit(X[TRAIN], y[TRAIN]).predict_proba(X[TEST])
    assert log_loss(y[TEST], chances) < log_loss(y[TEST], expit(odds[TEST])) + 0.02


def test_imitating_all_columns_helps_within_the_size_limit(monkeypatch):
    rows, y = load_wine(return_X_y=True)
    model = quick(max_evaluations=400, limits=Limits(max_size=25))
    loss = log_loss(y[1::2], model.fit(rows[::2], y[::2]).predict_proba(rows[1::2]))
    assert max(map(size, model.formulas_)) <= 25
    monkeypatch.setattr(ModelScorer, "with_every_column", lambda *_: (None, np.inf))
    assert loss < log_loss(y[1::2], model.fit(rows[::2], y[::2]).predict_proba(rows[1::2]))


class Colour(enum.Enum):
    RED, BLUE = 1, 2


@pytest.mark.parametrize("pair", [("no", "yes"), (-7, 10**12), (1.0, 2.0), (0, "a"), tuple(Colour)])
def test_labels_of_any_type(pair):
    y = [pair[int(value > 0)] for value in X[:40, 0]]
    model, rows = quick(max_evaluations=10).fit(X[:40], y), [[-1, 0, 0], [1, 0, 0]]
    assert tuple(model.predict(rows)) == pair
    assert model.score([*rows, rows[1]], [*pair, pair[0]], sample_weight=[1, 2, 1]) == 0.75


def test_a_weight_is_a_repeat_and_the_order_of_rows_is_nothing():
    rows, y, counts = X[:80], X[:80, 0] > NOISE[:80], np.arange(80) % 4
    weighted = quick().fit(rows, y, sample_weight=counts)
    repeated = quick().fit(rows.repeat(counts, axis=0)[::-1], y.repeat(counts)[::-1])
    assert weighted.sympy() == repeated.sympy()
    assert weighted.sympy().has(x0)


def test_repeats_are_evidence_and_tiny_weights_do_not_erase_it():
    corners, y = np.array([[-1, -1], [-1, 1], [1, -1], [1, 1]]), np.array([0, 1, 1, 0])
    assert quick().fit(corners, y).sympy().is_number
    assert terms(quick().fit(corners, y, sample_weight=[50] * 4).sympy()) == {x0 * x1}
    tiny = quick().fit(X[TRAIN], X[TRAIN, 0] > 0, sample_weight=np.full(300, 1 / 300))
    assert terms(tiny.sympy()) == {x0}


def test_class_weights_move_the_odds():
    y = 2 * X[:, 0] - 4 > NOISE
    odds = [
        quick(max_evaluations=20, class_weight=weights).fit(X, y).decision_function([[1, 0, 0]])[0]
        for weights in (None, {True: 5}, "balanced")
    ]
    expected = [np.log(5), np.log((1 - y.mean()) / y.mean())]
    np.testing.assert_allclose(np.array(odds[1:]) - odds[0], expected, atol=0.25)


def test_one_class_and_a_class_of_one_row():
    alone = quick().fit(X[:10], ["a"] * 10)
    assert alone.predict_proba(X[:2]).tolist() == [[1], [1]]
    y = np.where(np.arange(100) == 0, 2, X[:100, 0] > 0)
    model = quick().fit(X[:100], y)
    assert model.score(X[TEST], X[TEST, 0] > 0) > 0.95
    assert 0 < model.predict_proba(X[TEST])[:, 2].mean() < 0.05


def test_a_rare_class_among_many_rows_keeps_its_true_odds():
    rng = np.random.default_rng(2)
    rows = rng.normal(size=(30_000, 2))
    y = 2 * rows[:, 0] - 7 > rng.logistic(size=len(rows))
    formula = quick(max_evaluations=30).fit(rows, y).sympy()
    assert float(formula.coeff(x0)) == pytest.approx(2, abs=0.2)
    assert float(formula.as_coeff_Add()[0]) == pytest.approx(-7, abs=0.4)


def test_two_of_many_columns():
    rows = np.random.default_rng(3).normal(size=(150, 600))
    found = quick(max_evaluations=30).fit(rows, rows[:, 0] + rows[:, 599] > 0).sympy()
    assert terms(found) == {x0, sympy.Symbol("x599")}


@pytest.mark.parametrize("unit", [1e-120, 1e120])
def test_units_and_constant_columns_do_not_matter(unit):
    rows = X * [unit, unit, 0]
    y = X[:, 0] > X[:, 1]
    assert quick().fit(rows[TRAIN], y[TRAIN]).score(rows[TEST], y[TEST]) > 0.97


def test_a_column_given_in_two_units_is_used_once():
    rows = X[TRAIN, :1] * [1, 1.8, -1] + [0, 32, 1]
    assert terms(quick().fit(rows, rows[:, 0] > 0).sympy()) == {x0}


def test_no_pole_among_the_rows_even_if_it_fits():
    y = 1 / X[:, 0] > NOISE
    model = quick(primitives=["+", "*", "/"]).fit(X[TRAIN], y[TRAIN])
    line = np.linspace(-2.2, 2.2, 4401)[:, None] * [1, 0, 0]
    assert model.sympy().has(x0)
    assert np.abs(model.decision_function(line)).max() < 30


def test_a_row_outside_the_domain_has_no_score_and_gets_the_commonest_class():
    rows, y = np.exp(2 * X[TRAIN, :1]), (4 * X[:, 0] + 3 > NOISE)[TRAIN]
    model = quick(primitives=["+", "*", "log"]).fit(rows, y)
    assert model.sympy().has(sympy.log)
    new = [[-1], [rows.min()]]
    for method in (model.decision_function, model.predict_proba, model.predict_log_proba):
        with pytest.warns(RuntimeWarning, match="1 of 2 rows are outside .* NaN") as caught:
            outside, inside = method(new)
        assert np.isnan(outside).all() and np.isfinite(inside).all() and len(caught) == 1
    with pytest.warns(RuntimeWarning, match="1 of 2 rows .* commonest class"):
        assert model.predict(new).tolist() == [True, False]
    assert model.class_prior_[1] == pytest.approx(y.mean())


def test_a_column_scaled_to_start_at_zero_may_go_below_it():
    roots = (X[:, :1] - X[:, 0].min()) / 4
    model = quick(primitives=["+", "*", "sqrt"]).fit(roots**2, 20 * roots[:, 0] - 5 > NOISE)
    assert np.isfinite(model.decision_function([[-0.05]])).all()


def test_balanced_classes_have_no_offset_of_rounding_error():
    assert quick(max_evaluations=1).fit(X[:60], np.arange(60) % 3).formulas_ == (0, 0, 0)


def test_no_more_rows_are_taken_on_than_the_time_left_allows(monkeypatch):
    rows = np.random.default_rng(2).normal(size=(30_000, 2))
    sizes, start = set(), ModelScorer.__init__

    def counted(scorer, language, cases, *rest):
        sizes.add(len(cases))
        start(scorer, language, cases, *rest)

    monkeypatch.setattr(ModelScorer, "__init__", counted)
    monkeypatch.setattr(time, "time", lambda: 1.0)
    for max_time, is_enough in ((0.002, False), (10, True)):
        model = quick(max_time=max_time, options=AutoOptions(evolution=False))
        model.fit(rows, rows[:, 0] > 0)
        assert (max(sizes) > 10_000) == is_enough


def test_ctrl_c_keeps_the_best_so_far(monkeypatch):
    fit = ModelScorer.fit

    def interrupted(scorer, *arguments):
        if scorer.budget.evaluations == 8:
            raise KeyboardInterrupt
        return fit(scorer, *arguments)

    monkeypatch.setattr(ModelScorer, "fit", interrupted)
    model = quick().fit(X[TRAIN], X[TRAIN, 0] > 0)
    assert model.stop_reason_ == "it was interrupted"
    assert terms(model.sympy()) == {x0}


def test_ctrl_c_while_rounding_still_gives_the_formula(monkeypatch):
    expected = quick().fit(X[TRAIN], X[TRAIN, 0] > 0).sympy()
    interruptions, rounded = [KeyboardInterrupt], classification.rounded_formula

    def interrupted(*arguments):
        if interruptions:
            raise interruptions.pop()
        return rounded(*arguments)

    monkeypatch.setattr(classification, "rounded_formula", interrupted)
    assert quick().fit(X[TRAIN], X[TRAIN, 0] > 0).sympy() == expected
    assert not interruptions


@pytest.mark.parametrize(
    ("y", "reason"), [([0, 1] * 10, StopReason.EVALUATION_LIMIT), ([0] * 20, StopReason.ONE_CLASS)]
)
def test_the_stop_reason_is_one_of_the_enum_after_reopening_too(y, reason, tmp_path):
    model = quick(max_evaluations=1).fit(X[:20], y)
    model.save(tmp_path / "model.json")
    assert model.stop_reason_ is symgp.load(tmp_path / "model.json").stop_reason_ is reason


def test_without_evolution_only_the_stepwise_start_runs():
    model = quick(max_evaluations=None, options=AutoOptions(evolution=False))
    assert model.fit(X[TRAIN], RINGS[TRAIN]).n_evaluations_ < 100


def test_gep_has_a_cell_for_each_class():
    options = GEPOptions(population_size=40, genes=4, head=3)
    model = quick(method="gep", options=options, max_evaluations=600, limits=Limits(max_size=25))
    y = np.digitize(X[:, 0], [-0.7, 0.7])
    model.fit(X[:100], y[:100])
    assert model.score(X[TEST], y[TEST]) > 0.85
    assert max(map(size, model.formulas_)) <= 25
    flat = values(model.program_.flat(), X[TEST])
    np.testing.assert_allclose(model.decision_function(X[TEST]), flat, atol=1e-9)


def test_saving_and_pickling(rings, tmp_path):
    rings.save(tmp_path / "rings.json")
    for copy in (symgp.load(tmp_path / "rings.json"), pickle.loads(pickle.dumps(rings))):
        assert copy.sympy() == rings.sympy()
        assert copy.predict(X[:50]).tolist() == rings.predict(X[:50]).tolist()


def test_grid_search_over_a_pipeline_on_a_frame():
    frame = pd.DataFrame(X[:150], columns=["E", "flow rate", "S"])
    pipeline = make_pipeline(StandardScaler(), quick(max_evaluations=30))
    grid = {"symbolicclassifier__limits": [Limits(max_size=1), None]}
    search = GridSearchCV(pipeline.set_output(transform="pandas"), grid, cv=2)
    search.fit(frame, frame["flow rate"] > 0)
    assert terms(search.best_estimator_[-1].sympy()) == {sympy.Symbol("flow rate")}


@pytest.mark.parametrize(
    ("parameters", "y", "message"),
    [
        ({}, [0.5, 1, 2], "continuous"),
        ({}, ["a", None, "b"], "missing value .* row 1"),
        ({}, ["a", "b", np.nan], "missing value .* row 2"),
        ({}, [0, 1], "2 rows, but the data has 3"),
        ({"method": "iac"}, [0, 1, 1], "choose from auto, gep"),
        ({"class_weight": {"1": 2}}, [0, 1, 1], "class_weight names '1'"),
        ({"class_weight": {1: -2}}, [0, 1, 1], "0 or more"),
        ({"class_weight": {0: 0, 1: 0}}, [0, 1, 1], "zero for every class"),
    ],
)
def test_bad_input_is_named(parameters, y, message):
    with pytest.raises(ValueError, match=message):
        quick(**parameters).fit(X[:3], y)
