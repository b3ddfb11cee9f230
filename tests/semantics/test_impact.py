import numpy as np
import pandas as pd
import pytest
import sympy
from hypothesis import given, settings

import symgp
from tests.strategies import NAMES, POINTS, SYMBOLS, formulas, stable_value

x, y, z = SYMBOLS
COLUMNS = dict(zip(NAMES, POINTS.T, strict=True))
NUDGE = sympy.Symbol("nudge")


def nudged(expr, path):
    if not path:
        return expr + NUDGE
    args = list(expr.args)
    args[path[0]] = nudged(args[path[0]], path[1:])
    return expr.func(*args, evaluate=False)


@given(formulas(max_leaves=5))
@settings(max_examples=60)
def test_impact_is_sympys_derivative_at_each_site(expr):
    sites = symgp.impact(expr, COLUMNS)
    assert [site.expression for site in sites] == list(sympy.preorder_traversal(expr))
    for site in sites:
        slope = nudged(expr, site.path).diff(NUDGE)
        with sympy.evaluate(False):
            slope = slope.xreplace({NUDGE: sympy.S.Zero})
        for point, found in zip(POINTS, site.per_row, strict=True):
            wanted = stable_value(slope, point)
            if wanted is not None and stable_value(expr, point) is not None:
                assert found == pytest.approx(wanted, rel=1e-7, abs=1e-10)


def test_a_frame_gives_the_same_as_a_mapping():
    expr, frame = sympy.sin(x * y) * z, pd.DataFrame(COLUMNS)[["z", "x", "y"]]
    for one, other in zip(symgp.impact(expr, frame), symgp.impact(expr, COLUMNS), strict=True):
        assert (one.path, one.impact) == (other.path, other.impact)


def test_rows_of_opposite_sign_cancel_only_in_the_papers_measure():
    site = symgp.impact(x * y, {"x": [1, 2], "y": [-3, 3]})[1]
    assert (site.expression, site.impact, site.mean_magnitude) == (x, 0, 3)
    assert site.outputs.tolist() == [1, 2]


def test_a_flattened_maximum_passes_impact_to_its_largest_argument():
    sites = symgp.impact(sympy.Max(x, y, z), {"x": [3, 0, 0], "y": [1, 3, 1], "z": [2, 2, 3]})
    np.testing.assert_array_equal([site.per_row for site in sites[1:]], np.eye(3))


def test_rows_outside_the_domain_have_no_impact():
    for site in symgp.impact(sympy.log(x) + y, {"x": [2, -2], "y": [1, 1]}):
        assert np.isnan(site.per_row).tolist() == [False, True]


def test_text_and_missing_columns_are_refused():
    with pytest.raises(TypeError, match="SymPy expression"):
        symgp.impact("x + 1", COLUMNS)
    with pytest.raises(ValueError, match="no column 'y'"):
        symgp.impact(x + y, {"x": [1.0]})
