from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

from symgp.inputs.validation import checked_target, checked_weights, named_columns

ROWS = [[1, 2.5], [3, 4]]


@pytest.mark.parametrize(
    ("data", "names"),
    [
        (ROWS, ("x0", "x1")),
        (np.float32(ROWS), ("x0", "x1")),
        (pd.DataFrame(ROWS), ("x0", "x1")),
        (pd.DataFrame(ROWS, columns=["flow rate", 2020], index=[7, 3]), ("flow rate", "2020")),
        (pd.DataFrame(ROWS, columns=["a", "b"]).convert_dtypes(), ("a", "b")),
        ({"E": (1, 3), "I": [Fraction(5, 2), 4]}, ("E", "I")),
        (np.rec.fromrecords(ROWS, names="a,b"), ("a", "b")),
    ],
)
def test_containers_give_the_same_columns(data, names):
    found, columns = named_columns(data)
    assert found == names
    assert columns.dtype == np.float64
    assert columns.tolist() == [[1, 3], [2.5, 4]]


def test_wanted_columns_are_picked_by_name_and_others_are_not_checked():
    data = {"b": [2], "label": ["text"], "a": [1]}
    assert named_columns(data, ["a", "b"])[1].tolist() == [[1], [2]]
    with pytest.raises(ValueError, match="no column 'c'"):
        named_columns(data, ["c"])


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ({"a": [1, np.nan]}, "'a' has a missing value .* row 1"),
        ({"a": [1, None]}, "'a' has a missing value .* row 1"),
        (pd.DataFrame({"a": [True, pd.NA]}, dtype="boolean"), "'a' has a missing value .* row 1"),
        (np.ma.masked_equal(ROWS, 3), "'x0' has a missing value .* row 1"),
        ([[1, 2], [3, -np.inf]], "'x1' has an infinite value .* row 1"),
        ([[1, 2], [3, "four"]], "'x1' has the text 'four' in row 1"),
        ({"a": [1j]}, "Complex.*'a'"),
        ([[1, 2], [3, 4j]], "Complex.*'x1' has 4j in row 1"),
        ({"a": [10**400]}, "'a' has a number too large"),
        ({"a": [Fraction(1, 10**400)]}, "'a' has a number too small"),
        ({"a": pd.date_range("2020", periods=2)}, "'a' holds dates"),
        ({"a": [1, 2], "b": [1]}, "'b' has 1 rows, but column 'a' has 2"),
        ([[1, 2], [3]], "row 1 has 1, row 0 has 2"),
        ({"a": []}, "no rows"),
        ([], "no rows"),
        ({}, "no columns"),
        ([1, 2], "Reshape"),
        (pd.DataFrame(ROWS, columns=["a", "a"]), "2 columns are named 'a'"),
    ],
)
def test_errors_name_the_cause(data, cause):
    with pytest.raises(ValueError, match=cause):
        named_columns(data)


def test_target():
    assert checked_target([[1], [2]], 2).tolist() == [1, 2]
    for target, cause in [([1], "1 rows"), (ROWS, "shape"), ([1, np.nan], "row 1"), (None, "None")]:
        with pytest.raises(ValueError, match=cause):
            checked_target(target, 2)


def test_weights():
    assert checked_weights(None, 2) is None
    assert checked_weights([0, 2], 2).tolist() == [0, 2]
    for weights, cause in [([1, -1], "negative .* row 1"), ([0, 0], "zero"), ([1], "1 rows")]:
        with pytest.raises(ValueError, match=cause):
            checked_weights(weights, 2)
