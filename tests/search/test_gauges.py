import numpy as np
import pytest
import sympy

from symgp.algebra.parsing import parse
from tests.search.test_exactness import closed_forms, dataset, finished, x, y


@pytest.mark.parametrize(
    ("found", "truth"),
    [
        # One digit.
        ("2.01*log(x) + 8.9", "2*log(7*x) + 5"),
        ("-0.41*exp(0.3*x)", "-3*exp(3*x/10 - 2)"),
        # Three digits.
        ("1.4*log(x) + 2.4", "1.37*log(4.19*x) + 0.473"),
        ("log(x + 0.3) + 2.9", "log(6.43*x + 1.87) + 1.09"),
        ("3.2*sqrt(x + 0.24*y)", "1.23*sqrt(6.71*x + 1.63*y)"),
        ("cos(y + log(x) - 1.8)", "cos(y + log(2.71*x) + 3.47)"),
        # Fractions.
        ("log(x) + 1.13", "log(7*x/3) + 2/7"),
        ("2.3*exp(0.2*x)", "5*exp(x/5 + 1/3)/3"),
        ("cos(y + log(x) - 2.9)", "cos(y + log(2*x/3) + 34/9)"),
        ("2*log(x) + log(y) + 0.42", "2*log(2*x/3) + log(3*y) + 1/7"),
    ],
)
def test_short_constants_of_any_shape_are_found_in_another_gauge(found, truth):
    exact = parse(truth, exact_decimals=True)
    result = finished(found, dataset(exact))
    as_written = result.xreplace(
        {f: sympy.Rational(repr(float(f))) for f in result.atoms(sympy.Float)}
    )
    assert abs((as_written - exact).subs({x: 2, y: 3}).evalf(50)) < 1e-40


@pytest.mark.parametrize("digits", [None, 6, 9, 12])
def test_a_scan_finds_nothing_in_random_constants(digits):
    for seed in range(4):
        a, b = np.random.default_rng(seed).uniform(0.3, 3, 2).tolist()
        shapes = (
            sympy.log(x) + 2 * sympy.log(y) + a,
            sympy.cos(y + sympy.log(x) + a),
            a * sympy.exp(x) + b * sympy.sqrt(x + 2 * y),
        )
        for truth in shapes:
            result = finished(truth, dataset(truth, 60, digits, seed=seed))
            assert len(result.atoms(sympy.Float)) == len(truth.atoms(sympy.Float))
            assert not closed_forms(result)
