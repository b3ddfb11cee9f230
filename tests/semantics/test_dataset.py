import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from symgp.semantics.dataset import Dataset

CELLS = st.sampled_from([-2.0, -0.0, 0.0, 1.0, 2.5, 1e30])
ROWS = st.lists(st.tuples(CELLS, CELLS, CELLS, st.integers(1, 3)), min_size=1, max_size=12)


def dataset(rows):
    table = np.array(rows, dtype=float).T
    return Dataset.of(["a", "b"], table[:2], table[2], table[3])


def assert_same(first, second):
    for part in ("columns", "target", "weights"):
        np.testing.assert_allclose(getattr(first, part), getattr(second, part), rtol=1e-14)


@given(ROWS, st.data())
def test_row_order_does_not_matter(rows, data):
    assert_same(dataset(rows), dataset(data.draw(st.permutations(rows))))


@given(ROWS)
def test_a_weight_is_a_number_of_repeats(rows):
    repeated = [(*row[:3], 1) for row in rows for _ in range(row[3])]
    assert_same(dataset([*rows, (7, 7, 7, 0)]), dataset(repeated))


@given(ROWS)
def test_each_distinct_row_is_kept_once(rows):
    data = dataset(rows)
    assert sorted(zip(*data.columns, data.target, strict=True)) == sorted({row[:3] for row in rows})
    assert data.weights.mean() == pytest.approx(1)


def test_a_prefix_of_sorted_input_is_a_fair_sample():
    column = np.arange(2000.0)
    assert Dataset.of(["a"], column[None], column).target[:200].mean() == pytest.approx(
        1000, abs=150
    )


@pytest.mark.parametrize(
    ("target", "spread"),
    [([1e300, 3e300], 1e300), ([1e-300, 3e-300], 1e-300), ([-4, -4], 4), ([0, 0], 1)],
)
def test_the_spread_is_never_zero_or_infinite(target, spread):
    assert Dataset.of(["a"], [[1, 2]], target).spread == pytest.approx(spread, abs=0, rel=1e-12)


@given(ROWS, st.integers(1, 5))
def test_blocks_cover_the_rows_with_the_weights_and_spread_of_the_whole(rows, size):
    data = dataset(rows)
    blocks = list(data.blocks(size))
    for part in ("columns", "target", "weights"):
        joined = np.hstack([getattr(block, part) for block in blocks])
        np.testing.assert_array_equal(joined, getattr(data, part))
    assert {block.spread for block in blocks} == {data.spread}
