import pickle

import numpy as np
import pandas as pd
import pytest
import sympy
from sklearn.utils.estimator_checks import parametrize_with_checks

from symgp import SymbolicRegressor

FRAME = pd.DataFrame(np.random.default_rng(0).uniform(1, 5, (60, 2)), columns=["E", "flow rate"])
TARGET = np.sqrt(FRAME["E"]) * FRAME["flow rate"]


def quick(**parameters):
    return SymbolicRegressor(**{"max_evaluations": 200, "random_state": 0, **parameters})


@pytest.fixture(scope="module")
def model():
    return quick().fit(FRAME, TARGET)


@parametrize_with_checks([quick(max_evaluations=20)])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_the_formula_is_in_the_columns_own_names(model):
    energy, flow = map(sympy.Symbol, FRAME.columns)
    assert model.sympy() == sympy.sqrt(energy) * flow
    assert model.latex() == r"\sqrt{E} \cdot \mathrm{flow\ rate}"
    assert model.domain_ == (energy >= 0)
    assert model.evidence_.level == "exact"


def test_columns_are_matched_by_name(model):
    shuffled = FRAME[["flow rate", "E"]].assign(label="text")
    np.testing.assert_allclose(model.predict(shuffled), TARGET)
    np.testing.assert_allclose(model.predict(FRAME.to_numpy()), TARGET)
    with pytest.raises(ValueError, match="no column 'flow rate'"):
        model.predict(FRAME.rename(columns={"flow rate": "flow"}))


def test_rows_outside_the_domain_are_nan_and_counted(model):
    with pytest.warns(RuntimeWarning, match="2 of 3 rows"):
        values = model.predict({"E": [-1, 4, -9], "flow rate": [1, 3, 1]})
    np.testing.assert_array_equal(values, [np.nan, 6, np.nan])


def test_declarations_are_part_of_the_domain():
    n = np.arange(1, 31)
    model = quick(positive=["n"], integer=["n"]).fit({"n": n}, n**2)
    with pytest.warns(RuntimeWarning, match="2 of 3 rows"):
        np.testing.assert_array_equal(model.predict({"n": [-1, 1.5, 3]}), [np.nan, np.nan, 9])


def test_each_front_member_predicts_with_its_stated_loss(model):
    for index, formula in enumerate(model.front_):
        loss = np.mean((model.predict(FRAME, index) - TARGET) ** 2)
        assert loss == pytest.approx(formula.loss, rel=1e-12, abs=1e-20)


def test_pickles(model):
    copy = pickle.loads(pickle.dumps(model))
    assert copy.result_ == model.result_
    np.testing.assert_array_equal(copy.predict(FRAME), model.predict(FRAME))


def test_score_matches_targets_by_name():
    x = np.arange(1.0, 21.0)
    model = quick().fit({"x": x}, {"a": 2 * x, "b": x**2})
    assert model.score({"x": x}, {"b": x**2, "a": 2 * x}) == pytest.approx(1)
    with pytest.raises(ValueError, match="the model has 2"):
        model.score({"x": x}, x)


def test_a_refit_on_an_array_forgets_the_names():
    model = quick().fit(FRAME, TARGET).fit(FRAME.to_numpy(), TARGET)
    assert model.sympy().free_symbols == set(sympy.symbols("x0 x1"))
    np.testing.assert_allclose(model.predict(FRAME), TARGET)
    assert not hasattr(model, "feature_names_in_")


def test_a_bad_seed_is_refused():
    with pytest.raises(ValueError, match="random_state"):
        quick(random_state="seven").fit(FRAME, TARGET)
