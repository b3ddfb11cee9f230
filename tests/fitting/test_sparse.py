import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from symgp.fitting.sparse import prune, pursue, unit_rows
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
