from flint import fmpq, fmpq_mat
from hypothesis import given, settings
from hypothesis import strategies as st

from symgp.engine.budget import Budget
from symgp.exact.arithmetic.null_space import (
    PRIME,
    NullSpace,
    combination,
    first_dependency,
    residues,
)
from symgp.exact.arithmetic.polynomial_relations import exponents, relations

ONES, COUNT, SQUARES = ([fmpq(k**power) for k in range(1, 9)] for power in range(3))
entries = st.builds(fmpq, st.integers(-2, 2), st.integers(1, 2))


@settings(max_examples=60)
@given(st.lists(st.lists(entries, min_size=4, max_size=4), min_size=1, max_size=7))
def test_the_dependencies_are_a_basis_of_the_null_space(columns):
    space = NullSpace([residues(column) for column in columns])
    found = list(space.dependencies())
    assert len(found) == len(columns) - fmpq_mat(columns).rank()
    for place, _, support in found:
        weights = space.solve({i: columns[i] for i in support}, columns[place])
        assert all(weights)
        terms = list(zip(weights, support, strict=True))
        assert [sum(w * columns[i][row] for w, i in terms) for row in range(4)] == columns[place]


def test_spare_columns_neither_enter_nor_use_rows():
    target = [fmpq(10**40, 3) * k for k in COUNT]
    assert combination([SQUARES, COUNT, COUNT, ONES], target) == ([0, fmpq(10**40, 3), 0, 0], 1)


def test_a_coefficient_may_be_a_multiple_of_the_prime():
    assert combination([ONES, COUNT], [1 + PRIME * k for k in COUNT]) == ([1, PRIME], 2)


def test_what_holds_only_modulo_the_prime_is_no_dependency():
    false = [*COUNT[:-1], COUNT[-1] + PRIME]
    assert combination([ONES, COUNT], false) is None
    assert first_dependency(lambda a: [a[:8], a[8:]], COUNT + false, Budget(max_work=1)) is None
    assert not list(relations([COUNT, false], exponents(2, 3)))


def test_a_dependency_needs_a_row_to_test_it():
    assert first_dependency(lambda a: [a[:2], a[2:4], a[4:6]], SQUARES, Budget(max_work=1)) is None
    assert not list(relations([COUNT[:2], SQUARES[:2]], exponents(2, 6)))
