import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from symgp.fitting.sparse import StepwiseFit, TermScores, prune, pursue, unit_rows
from symgp.taylor.collisions import collide, offset_product

TABLE = unit_rows(np.random.default_rng(0).normal(size=(300, 80)))[0]
NOISE = np.random.default_rng(1).normal(size=80)
EVEN = np.ones(300)
COEFFICIENTS = st.floats(0.01, 10) | st.floats(-10, -0.01)


def sums(fewest, most):
    return st.dictionaries(st.integers(1, 299), COEFFICIENTS, min_size=fewest, max_size=most)


def total(terms):
    return sum(coefficient * TABLE[index] for index, coefficient in terms.items())


def terms_of(found):
    return dict(zip(found.indices, found.coefficients, strict=True))


@given(sums(1, 5))
def test_pursuit_finds_a_sparse_sum_and_drops_an_idle_fixed_row(terms):
    assert terms_of(pursue(TABLE, total(terms), EVEN, [0], 12)) == pytest.approx(terms)


def test_pursuit_explains_little_of_noise_and_pruning_keeps_none_of_it():
    assert pursue(TABLE, NOISE, EVEN, [0], 5).residual > 0.5
    assert prune(TABLE, NOISE, [0, 1, 2, 3]).indices == []


def test_of_two_equal_rows_the_less_handicapped_wins():
    assert pursue(TABLE[[0, 0]], TABLE[0], np.array([0.9, 1]), [], 2).indices == [1]


def squared_error(rows, target=NOISE):
    residual = target - np.linalg.lstsq(rows.T, target)[0] @ rows
    return residual @ residual


def fitted(indices):
    fit = StepwiseFit(NOISE, len(indices) + 1)
    fit.add_all(TABLE[indices])
    return fit


SUBSETS = st.lists(st.integers(0, 299), min_size=2, max_size=12, unique=True)


@given(SUBSETS, st.integers(0, 12))
def test_terms_give_least_squares_whether_they_enter_singly_or_together(indices, singly):
    fit = StepwiseFit(NOISE, len(indices))
    for index in indices[:singly]:
        fit.add(TABLE[index], 1e-8)
    fit.add_all(TABLE[indices[singly:]])
    rows, posterior = TABLE[indices], fit.posterior()
    np.testing.assert_allclose(posterior.mean, np.linalg.lstsq(rows.T, NOISE)[0], atol=1e-12)
    covariance = posterior.spread @ posterior.spread.T
    np.testing.assert_allclose(covariance, np.linalg.inv(rows @ rows.T), atol=1e-12)
    assert fit.squared_error == pytest.approx(squared_error(rows))


@given(SUBSETS)
def test_a_gain_is_the_fall_in_error_that_a_refit_shows(indices):
    *present, new = indices
    fit = fitted(present)
    scores = fit.scores(TABLE)
    fall = fit.squared_error - squared_error(TABLE[indices])
    assert scores.gains()[new] == pytest.approx(fall, abs=1e-10)
    assert not scores.gains()[present].any()
    share = fit.add(TABLE[new], 1e-8)
    scores.update(fit.directions[-1], share)
    np.testing.assert_allclose(scores.gains(), fit.scores(TABLE).gains(), atol=1e-10)


def test_under_fisher_weights_a_gain_is_raos_statistic():
    labels = (NOISE > 0.4).astype(float)
    weights = np.full(80, labels.mean() * (1 - labels.mean()))
    gradient, intercept = labels - labels.mean(), weights[None] / np.sqrt(weights.sum())
    gains = TermScores(TABLE, TABLE**2 @ weights, gradient, intercept).gains()
    # Against an intercept alone, the statistic is the rows times the squared correlation.
    np.testing.assert_allclose(gains, 80 * np.corrcoef(labels, TABLE)[0, 1:] ** 2)


def test_a_sum_of_earlier_terms_is_refused():
    fit = StepwiseFit(NOISE, 5)
    assert fit.add_all(np.array([TABLE[0], 0 * NOISE, TABLE[1], TABLE[0] - TABLE[1]])) == [0, 2]
    assert fit.add(TABLE[0] + 2 * TABLE[1], 1e-8) is None
    assert fit.add_all(TABLE[[0]] + 1e-6 * TABLE[2], condition=1e4) == []
    assert fit.add_all(TABLE[[0]] + 1e-6 * TABLE[2], condition=1e8) == [0]


@given(SUBSETS)
def test_elimination_takes_the_term_that_does_least_for_its_price(indices):
    fit, prices = fitted(indices), np.arange(len(indices), dtype=float)
    errors = [squared_error(np.delete(TABLE[indices], i, axis=0)) for i in range(len(indices))]
    weakest = 1 + np.argmin((errors[1:] - np.array(fit.squared_error)) / prices[1:])
    kept = fit.prune(lambda removals: [next(removals).term], prices)
    assert kept == [i for i in range(len(indices)) if i != weakest]
    assert fit.squared_error == pytest.approx(errors[weakest])


def test_a_term_without_a_price_is_never_removed():
    prices = np.array([1.0, 0.0, 1.0])
    assert fitted([4, 5, 6]).prune(lambda removals: [r.term for r in removals], prices) == [1]


def test_rows_that_cannot_be_scaled_become_zero():
    table = np.array([[3, 4], [0, 0], [np.nan, 1], [np.inf, 1]])
    np.testing.assert_allclose(unit_rows(table)[0], [[0.6, 0.8], [0, 0], [0, 0], [0, 0]])


@given(sums(1, 2))
def test_collisions_find_any_pair_beside_the_fixed_rows(terms):
    terms = {0: 1.5, **terms}
    assert terms_of(collide(TABLE, total(terms), [0], EVEN)) == pytest.approx(terms)


@given(sums(3, 4))
def test_longer_sums_do_not_collide(terms):
    assert collide(TABLE, total(terms), [0], EVEN) is None


def test_noise_and_too_few_rows_do_not_collide():
    assert collide(TABLE, TABLE[5] + TABLE[9] + 1e-6 * NOISE, [0], EVEN) is None
    assert collide(TABLE[:, :5], TABLE[7, :5], [0], EVEN) is None


def test_an_offset_product_is_found_only_where_there_is_one():
    product = 3 + 20 * TABLE[4] * TABLE[170]
    assert offset_product(TABLE, product, 10) == (4, 170)
    assert offset_product(TABLE, product + 1e-6 * NOISE, 10) is None
    assert offset_product(TABLE, NOISE, 10) is None
