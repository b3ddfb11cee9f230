import time

import numpy as np
import pandas as pd
import pytest
import sympy
from sklearn.datasets import load_digits, load_wine
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import symgp
from symgp import GEPOptions, Limits, SymbolicTransformer
from symgp.algebra.programs.program import Program
from symgp.learners.term_evolution import TermEvolution
from symgp.learners.term_models import ModelScorer
from symgp.learners.term_screening import TermScreen
from symgp.learners.term_search import TermSearch

X = np.random.default_rng(0).uniform(-2, 2, (300, 4))
Y = 3 * X[:, 0] * X[:, 1] + 2 * X[:, 2] ** 2 + X[:, 3]
x0, x1, x2, x3 = SYMBOLS = sympy.symbols("x0:4")


def quick(*arguments, **parameters):
    defaults = {"max_evaluations": 120, "random_state": 0}
    return SymbolicTransformer(*arguments, **defaults | parameters)


def worst_correlation(features):
    return np.abs(np.triu(np.corrcoef(features.T), 1)).max()


@pytest.mark.filterwarnings("ignore:only . uncorrelated")
@parametrize_with_checks([quick(2, max_evaluations=6)])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_the_parts_of_a_sum_come_strongest_first():
    model = quick(3, standardize=False).fit(X, Y)
    assert model.sympy() == [x0 * x1, x2**2, x3]
    assert model.latex(1) == model.latex()[1] == "x_{2}^{2}"
    assert model.target_type_ == "numeric"


@pytest.mark.parametrize("count", [1, 2, 6])
def test_any_number_of_features_keeps_the_signal(count):
    model = quick(count)
    features = model.fit_transform(X, Y)
    assert LinearRegression().fit(features, Y).score(features, Y) > 0.9999
    np.testing.assert_allclose(features.mean(axis=0), np.zeros(count), atol=0.02)
    np.testing.assert_allclose(features.std(axis=0), 1, atol=0.02)
    np.testing.assert_allclose(features.T, sympy.lambdify(SYMBOLS, model.sympy())(*X.T), atol=1e-12)


@pytest.mark.parametrize(("bound", "max_size"), [(0.3, 80), (0.02, 80), (0.3, 14)])
def test_correlations_and_sizes_stay_within_their_bounds(bound, max_size):
    model = quick(4, max_correlation=bound, limits=Limits(max_size))
    assert worst_correlation(model.fit_transform(*load_wine(return_X_y=True))) <= bound
    assert max(len(list(sympy.preorder_traversal(f))) for f in model.sympy()) <= max_size


def test_one_feature_makes_rings_linearly_separable():
    y = np.array(["in", "mid", "out"])[np.digitize(X[:, 0] ** 2 + X[:, 1] ** 2, [1, 3])]
    pipeline = make_pipeline(quick(1), LogisticRegression(C=100))
    assert pipeline.fit(X[:200], y[:200]).score(X[200:], y[200:]) > 0.93


def test_built_features_beat_principal_components_on_many_classes():
    rows, y = load_digits(return_X_y=True)
    built, principal = (
        make_pipeline(step, LogisticRegression(max_iter=500))
        .fit(rows[::3], y[::3])
        .score(rows[1::3], y[1::3])
        for step in (quick(5, max_evaluations=400), PCA(5, whiten=True, random_state=0))
    )
    assert built > principal + 0.02


def test_names_and_frames():
    frame = pd.DataFrame(X, columns=["a", "b", "flow rate", "E"], index=np.arange(300) + 7)
    model = quick(2).set_output(transform="pandas").fit(frame, Y)
    features = model.transform(frame[frame.columns[::-1]])
    assert list(features) == list(model.get_feature_names_out())
    assert features.index.equals(frame.index)
    np.testing.assert_array_equal(features, quick(2).fit_transform(X, Y))


@pytest.mark.parametrize(
    ("y", "kind"), [(np.arange(30) % 3, "classes"), (np.arange(30) ** 2, "numeric")]
)
def test_whole_numbers_are_classes_only_if_they_repeat(y, kind):
    assert quick(1, max_evaluations=1).fit(X[:30], y).target_type_ == kind


def test_columns_that_can_give_no_more_are_reported():
    with pytest.warns(UserWarning, match="only 1 uncorrelated"):
        model = quick(3).fit([[0], [1]] * 10, [0, 1] * 10)
    assert model.sympy()[1:] == [0, 0]


def test_ctrl_c_still_gives_every_feature(monkeypatch):
    def interrupted(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(ModelScorer, "fit", interrupted)
    model = quick(3).fit(X, Y)
    assert model.stop_reason_ == "it was interrupted"
    assert all(formula.free_symbols for formula in model.sympy())


def test_ctrl_c_keeps_the_terms_of_the_unfinished_search(monkeypatch):
    def interrupted(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(TermEvolution, "breed", interrupted)
    a, b, c = X.T[:3]
    (feature,) = quick(1).fit(X, a * b + c).sympy()
    assert feature.free_symbols == set(SYMBOLS[:3])


def test_gep_features_share_definitions(tmp_path):
    options = GEPOptions(population_size=50, genes=4, head=3)
    model = quick(3, method="gep", options=options, max_evaluations=1000)
    features = model.fit_transform(X, Y)
    assert model.program_.definitions
    assert worst_correlation(features) <= 0.3
    assert LinearRegression().fit(features, Y).score(features, Y) > 0.6
    flat = sympy.lambdify(SYMBOLS, list(model.program_.flat()))(*X.T)
    np.testing.assert_allclose(features.T, flat, atol=1e-9)
    model.save(tmp_path / "features.json")
    assert symgp.load(tmp_path / "features.json").program_ == model.program_


@pytest.mark.parametrize(
    "parameters", [{"n_components": 0}, {"max_correlation": 2}, {"target_type": "text"}]
)
def test_bad_settings_are_named(parameters):
    with pytest.raises(ValueError, match=next(iter(parameters))):
        quick(**parameters).fit(X, Y)


def test_only_the_feature_outside_its_domain_is_nan():
    model = quick(2, standardize=False, primitives=["+", "*", "log"])
    model.fit(np.exp(X[:, :2]), 3 * X[:, 0] + np.exp(X[:, 1]) / 2)
    assert model.sympy() == [sympy.log(x0), x1]
    with pytest.warns(RuntimeWarning, match="1 of 2 rows are outside"):
        np.testing.assert_array_equal(model.transform([[-1, 2], [1, 2]]), [[np.nan, 2], [0, 2]])


def clocked(monkeypatch, owner, name):
    """Make the first call of this method take a second, and nothing else any time."""
    calls, method = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given: calls.append(1) or method(*given))
    monkeypatch.setattr(time, "time", lambda: 1.0 + bool(calls))
    return calls


def test_past_the_deadline_one_ranking_completes_the_features(monkeypatch):
    rows = np.random.default_rng(1).normal(size=(400, 20))
    rankings = clocked(monkeypatch, TermScreen, "ranked")
    model = quick(15, max_time=0.5).fit(rows, rows[:, 0])
    assert all(formula.free_symbols for formula in model.formulas_)
    assert len(rankings) <= 3


def test_a_share_of_time_too_short_for_one_term_is_not_the_end(monkeypatch):
    searches = clocked(monkeypatch, TermSearch, "run")
    model = quick(3, max_time=2.3, standardize=False).fit(X, Y)
    assert len(searches) > 1 and model.n_evaluations_ > 1


def test_past_the_deadline_gep_rounds_its_constants_together(monkeypatch):
    writings = clocked(monkeypatch, Program, "flat")
    model = quick(4, method="gep", options=GEPOptions(population_size=30), max_time=0.5).fit(X, Y)
    assert len(writings) <= 3
    assert all(
        float(n) == float(f"{n:.9g}") for m in model.program_.main for n in m.atoms(sympy.Float)
    )
