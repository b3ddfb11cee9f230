import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from symgp.engine.budget import Budget
from symgp.learners.cases import Cases
from symgp.learners.coefficients import USUAL_PRECISION, Regression


def random_cases(rng, classes, rows):
    columns = rng.normal(size=(2, rows))
    scores = rng.normal(size=(max(classes, 1), 2)) @ columns + rng.gumbel(size=(classes or 1, rows))
    target = scores.argmax(axis=0) if classes else scores[0]
    return Cases.of("ab", columns, target, rng.integers(1, 4, rows).astype(float), classes)


@given(st.integers(0, 10**6), st.sampled_from([0, 2, 3, 5]))
def test_gradient_and_hessian_are_the_derivatives_of_the_loss(seed, classes):
    rng = np.random.default_rng(seed)
    cases = random_cases(rng, classes, 12)
    scores, nudge = rng.normal(size=(2, cases.outputs, 12))
    here, above, below = (cases.likelihood(scores + step * nudge) for step in (0, 1e-5, -1e-5))
    assert (below.loss - above.loss) / 2e-5 == pytest.approx(
        (here.gradient * nudge).sum(), abs=1e-5
    )
    if classes:
        bend = here.diagonal * nudge
        if classes > 2:
            bend -= here.coupling * (here.coupling * nudge).sum(axis=0)
        np.testing.assert_allclose((below.gradient - above.gradient) / 2e-5, bend, atol=1e-6)


def test_on_many_rows_the_fit_is_logistic_regression():
    cases = random_cases(np.random.default_rng(0), 3, 5000)
    table = np.vstack([np.ones(len(cases)), cases.data.columns])
    outputs, terms = np.repeat(np.arange(3), 3), np.tile(np.arange(3), 3)
    regression = Regression(cases, table, outputs, terms, Budget())
    start = np.zeros((3, len(cases)))
    found = regression.fit(start, cases.likelihood(start), USUAL_PRECISION)
    rows = cases.data.columns.T
    expected = LogisticRegression(C=100).fit(rows, cases.labels, cases.counts).predict_proba(rows)
    np.testing.assert_allclose(softmax(regression.scores(found.values), 0).T, expected, atol=0.01)


def test_a_sample_keeps_rare_classes_and_makes_up_for_it():
    labels = np.repeat([0, 1, 2], [5, 300, 3000])
    cases = Cases.of("a", np.arange(len(labels))[None], labels, None, 3)
    sample = cases.sample(205)
    assert sample.class_totals.tolist() == [5, 100, 100]
    true_odds = np.log(cases.class_totals)[:, None] * np.ones(len(sample))
    np.testing.assert_allclose(sample.likelihood(true_odds).gradient.sum(axis=1), 0, atol=1e-9)
