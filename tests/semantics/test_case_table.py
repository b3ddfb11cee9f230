import numpy as np
import pytest
import sympy
from hypothesis import given, settings
from numpy import nan

from symgp.semantics.case_table import CaseTable
from tests.programs import a, bred, seeds, x, y

COLUMNS = {x: [-1.5, 0.0, 2.0], y: [0.25, 0.75, 0.0], a: [True, False, True]}
ROOMY, CRAMPED = CaseTable(COLUMNS), CaseTable(COLUMNS, max_bytes=3000)


@pytest.mark.parametrize("name", ["mixed", "rule", "protected"])
@settings(max_examples=12)
@given(seed=seeds)
def test_values_agree_with_sympy(name, seed):
    architecture, genomes = bred(name, seed, max_size=14)
    expr = architecture.plain(architecture.builder.intern(genomes[-1][-1]))
    points = [{s: sympy.S(column[row]) for s, column in COLUMNS.items()} for row in range(3)]
    results = [expr.subs(point) for point in points]
    expected = [float(r if isinstance(r, sympy.Expr) else bool(r)) for r in results]
    for cases in (ROOMY, CRAMPED):
        np.testing.assert_allclose(cases.values(expr), expected, rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize(
    ("expr", "expected"),
    [
        (sympy.sign(1 / x), [-1, nan, 1]),
        (sympy.Pow(y + 1, sympy.log(-x)), [1.25 ** np.log(1.5), nan, nan]),
        (sympy.Piecewise((sympy.log(x), x > 0), (y, True)), [0.25, 0.75, np.log(2)]),
        (sympy.Piecewise((1, sympy.log(x) > 0), (2, True)), [nan, nan, 1]),
        (a & (sympy.log(x) > 0), [nan, 0, 1]),
        (a | (sympy.log(x) > 0), [1, nan, 1]),
        (sympy.Max(x, y, 0.5), [0.5, 0.75, 2]),
        (sympy.Equivalent(a, x > 0) ^ (a >> (y > 0)), [1, 0, 1]),
        (sympy.pi, [np.pi] * 3),
    ],
)
def test_what_is_undefined_is_nan_only_where_it_matters(expr, expected):
    np.testing.assert_allclose(ROOMY.values(expr), expected)


def test_writing_to_a_result_harms_nothing():
    for expr in (x, x + y):
        ROOMY.values(expr)[:] = 7
        assert ROOMY.values(expr)[2] == 2


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"x": [1], "y": [1, 2]}, "one length"),
        ({"x": ["high"]}, "'x' must hold numbers"),
        ({"x": [[1, 2]]}, "shape"),
        ({"y": [1]}, "no column 'x'"),
    ],
)
def test_bad_columns_are_named(columns, message):
    with pytest.raises(ValueError, match=message):
        CaseTable(columns).values(x)
