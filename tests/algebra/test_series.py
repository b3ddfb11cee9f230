import pytest
import sympy
from sympy import Max, Rational, asin, cos, exp, log, sin, sqrt, tanh

from symgp.algebra.series import round_point_in, taylor_series

x, y, z = sympy.symbols("x y z")


@pytest.mark.parametrize(
    "expr",
    [exp(x * y) / (1 + y), sqrt(x + y**2) * log(y), y**x, asin(x * y / 2), (x - 1) ** 2],
    ids=str,
)
def test_coefficients_are_the_scaled_derivatives(expr):
    centre = {x: 1, y: 1}
    series, order = taylor_series(expr, centre, 3)
    assert order == 3 and sympy.total_degree(series, x, y) <= 3 and not series.has(sympy.Float)
    for i, j in [(0, 0), (1, 0), (1, 1), (0, 3), (2, 1)]:
        gap = (series - expr).diff(x, i, y, j).subs(centre)
        assert abs(gap.evalf(30, chop=True)) < 1e-25


def test_a_kink_away_from_the_centre_does_no_harm():
    assert taylor_series(abs(x) + Max(x, -3), {x: -1}, 4)[0] == 0


@pytest.mark.parametrize(
    "expr", [1 / x, sqrt(x), log(x - 1), abs(x), Max(x, 0), sin(x) / x], ids=str
)
def test_there_is_no_series_where_a_part_is_not_smooth(expr):
    with pytest.raises(ValueError, match="centre"):
        taylor_series(expr, {x: 0}, 3)


def test_too_much_work_lowers_the_order_or_is_refused():
    assert 0 < taylor_series(tanh(sin(x * y) + cos(y * z)), {x: 1, y: 2, z: 3}, 8)[1] < 8
    with pytest.raises(ValueError, match="too large"):
        taylor_series(x ** (10**9), {x: Rational(3, 2)}, 2)


@pytest.mark.parametrize("side", [(1e-30, 3e-30), (-7e20, -1e20), (1000, 1000.001), (-1, 9)])
def test_a_round_point_is_well_inside(side):
    low, high = side
    assert 0.24 < (round_point_in(low, high) - low) / (high - low) < 0.76
