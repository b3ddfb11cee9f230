import math
import pickle
import shutil
import subprocess

import numpy as np
import pytest
import sympy
from sympy import Rational, exp, log, sin

from symgp import analyze
from tests.boxes import both_back_ends
from tests.taylor.samples import sampled

x, y, z = sympy.symbols("x y z")

# Formula, range, then additive and multiplicative groups, parity and monotonicity by initial.
CASES = [
    ("1.1*x + 0.2*x^2 + 1.5*sin(y) - 3.7", (-1, 1), "x y", "xy", "nn", "ii"),
    ("6*sin(x)*cos(y)", (-3, 3), "xy", "x y", "oe", "nn"),
    ("x*z + cos(y*w)", (-1.5, 1.5), "xz yw", "xyzw", "nene", "nnnn"),
    ("(x + z)*exp(-y)", (1, 3), "xyz", "xz y", "nnn", "idi"),
    ("-x*y/z", (1, 3), "xyz", "x y z", "ooo", "ddi"),
    ("sin(x + y)", (-2, 2), "xy", "xy", "nn", "nn"),
]


def initials(by_name):
    return "".join(value[0] for value in by_name.values())


def sets(groups):
    return [set(group) for group in groups.split()]


@pytest.mark.parametrize("noise", [0, 0.01])
@pytest.mark.parametrize(("formula", "side", "added", "multiplied", "parity", "trend"), CASES)
def test_features_of_data(formula, side, added, multiplied, parity, trend, noise):
    found = analyze(*sampled(formula, *side, rows=600, noise=noise))
    assert found.additive_groups == sets(added)
    assert found.multiplicative_groups == sets(multiplied)
    assert min(found.confidence["additive_groups"], found.confidence["multiplicative_groups"]) > 0.5
    assert initials(found.parity) == (parity if side[0] < 0 else "u" * len(parity))
    assert initials(found.monotonicity) == trend


@both_back_ends
@pytest.mark.parametrize(("formula", "side", "added", "multiplied", "parity", "trend"), CASES[1:5])
def test_features_of_a_formula(formula, side, added, multiplied, parity, trend, intervals):
    frame, target = sampled(formula, *side)
    found = analyze(formula, dict.fromkeys(frame, side), order=3, intervals=intervals)
    assert (found.additive_groups, found.multiplicative_groups) == (sets(added), sets(multiplied))
    assert (initials(found.parity), initials(found.monotonicity)) == (parity, trend)
    low, high = found.bounds
    assert low <= target.min() and target.max() <= high < low + 1.5 * np.ptp(target)


@pytest.mark.parametrize(
    ("formula", "side", "rows"),
    [
        ("x^3/3 - 2*x/7", (1, 3), 20),
        ("x^4 - x^3 + y^2/2 - y", (-1, 1), 20),
        ("x^2*y^2*z", (1, 5), 20),
        ("x^2 - y", (1000, 1001), 100),
        ("x*y/(2*pi)", (1, 5), 100),
    ],
)
def test_a_polynomial_comes_back_exactly(formula, side, rows):
    found = analyze(*sampled(formula, *side, rows=rows))
    assert found.is_polynomial and found.polynomial == sympy.parse_expr(formula.replace("^", "**"))


def test_a_series_is_not_taken_for_a_polynomial():
    found = analyze(*sampled("sin(x)", -0.5, 0.5))
    assert found.is_polynomial is False
    assert [found.polynomial.coeff(x, k) for k in range(4)] == [0, 1, 0, Rational(-1, 6)]


def test_the_polynomial_of_a_few_rows_holds_between_them():
    rows = np.linspace(0.2, 2, 20)
    found = analyze({"x": rows}, np.log(rows))
    assert found.centre == {"x": 1}
    assert max(abs(found.polynomial.subs(x, v) - math.log(v)) for v in rows[1:] - 0.05) < 1e-3


def test_arbitrary_coefficients_stay_floats():
    found = analyze(*sampled("0.7318204519377*x^2 + 1.41937750281*y", noise=1e-4))
    assert all(c.is_Float for c in sympy.Poly(found.polynomial).coeffs())
    assert sympy.Poly(found.polynomial).monoms() == [(2, 0), (0, 1)]


@pytest.mark.parametrize(("across", "up"), [(1e-30, 1e30), (1e30, 1e-30), (1e-30, 1e-200)])
def test_units_do_not_matter(across, up):
    frame, target = sampled("sin(x)*(y^2 + 1)", -1, 1)
    found = analyze({name: across * column for name, column in frame.items()}, up * target)
    assert found.multiplicative_groups == sets("x y")
    assert (initials(found.parity), initials(found.monotonicity)) == ("oe", "in")


def test_a_power_law_over_sixty_decades():
    first, second = 10 ** np.random.default_rng(0).uniform(-30, 30, (2, 100))
    found = analyze({"x": first, "y": second}, first**2 / second)
    assert (found.additive_groups, found.multiplicative_groups) == (sets("xy"), sets("x y"))
    assert initials(found.monotonicity) == "id"


def test_dozens_of_irrelevant_columns():
    found = analyze(*sampled("x*y*w + sin(z)", rows=1000, columns=30, noise=0.02))
    assert found.additive_groups == sets("xyw z") and len(found.irrelevant) == 26


def test_many_rows():
    frame, target = sampled("x^2 + y", rows=200_000, noise=0.1)
    found = analyze(frame, target)
    assert found.additive_groups == sets("x y") and found.bounds == (target.min(), target.max())


def test_a_quotient_across_zero():
    found = analyze(*sampled("x/y^2"))
    assert found.multiplicative_groups == sets("x y") and initials(found.parity) == "oe"


@pytest.mark.parametrize(("rows", "columns"), [(1, 1), (3, 2), (20, 1), (20, 8), (500, 3)])
def test_nothing_is_found_in_noise(rows, columns):
    rng = np.random.default_rng(rows)
    found = analyze(rng.uniform(-1, 1, (rows, columns)), rng.normal(size=rows))
    assert {*found.parity.values(), *found.monotonicity.values()} == {"unknown"}
    assert found.is_polynomial is None and not found.confidence["additive_groups"]
    assert "additive groups         unknown" in str(found)


def test_noise_hides_the_difference_between_a_sum_and_a_product():
    found = analyze(*sampled("x*y", 100, 101, noise=0.1))
    assert found.confidence["additive_groups"] == found.confidence["multiplicative_groups"] == 0


def test_the_effects_of_duplicate_columns_are_unknown():
    frame, target = sampled("x^2 + y")
    found = analyze(frame | {"copy": 2 * frame["x"], "fixed": np.ones(len(target))}, target)
    assert initials(found.monotonicity) == "uiuu" and not found.confidence["additive_groups"]


def test_a_constant_target():
    found = analyze(sampled("x + y")[0], np.full(400, 3.0))
    assert (found.polynomial, found.irrelevant, found.additive_groups) == (3, {"x", "y"}, [])


def test_rows_of_weight_zero_are_ignored():
    frame, target = sampled("x^2")
    target[:50] = 9
    assert analyze(frame, target, sample_weight=np.arange(400) >= 50).polynomial == x**2


def test_a_formula_has_its_exact_series():
    assert analyze(sin(x), {x: (-1, 1)}).polynomial == x - x**3 / 6 + x**5 / 120
    assert analyze((x + 1) ** 9, {x: (2, 3)}).polynomial == sympy.expand((x + 1) ** 9)
    found = analyze(log(x), domain={x: sympy.Interval(0, 2)}, order=2)
    assert (found.centre, found.monotonicity["x"]) == ({"x": 1}, "increasing")
    assert found.bounds == (-math.inf, pytest.approx(math.log(2)))


def test_what_the_rules_miss_is_found_but_not_called_proved():
    found = analyze(y * exp(x) + y * exp(-x))
    assert found.parity == {"x": "even", "y": "odd"} and found.multiplicative_groups == sets("x y")
    assert found.confidence["parity"]["x"] < found.confidence["parity"]["y"] == 1
    assert analyze(x - sin(x)).confidence["monotonicity"]["x"] == 1
    assert analyze(1 / x, {x: (-1, 1)}).monotonicity["x"] == "neither"
    assert analyze(x + y + x * y / 10**30).additive_groups == sets("xy")


@pytest.mark.parametrize(
    ("args", "options", "message"),
    [
        ((x + y, {x: (0, 1)}), {}, "no range for 'y'"),
        ((x, {x: (1, 0)}), {}, "range of 'x'"),
        ((x, [0, 1]), {}, "must map each variable"),
        ((log(x), {x: (-2, -1)}), {}, "no real value"),
        ((sympy.Function("f")(x),), {}, "undefined functions"),
        ((x,), {"order": 1000}, "order must be"),
        ((x,), {"intervals": "arb"}, "intervals must be"),
        (([[1.0], [2.0]], [1.0, math.nan]), {}, "NaN"),
        (([[1.0], [2.0]],), {}, "y is None"),
        (([[1.0], [2.0]], [1, 2]), {"order": 2}, "for a formula"),
    ],
)
def test_bad_input_names_its_cause(args, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        analyze(*args, **options)


@pytest.fixture(scope="module")
def oddly_named():
    frame, target = sampled("sin(x) - y^2", columns=3)
    return analyze(dict(zip(["cost_%", "flow rate", "E"], frame.values(), strict=True)), target)


def test_the_text_names_every_feature(oddly_named):
    shown = " ".join(str(pickle.loads(pickle.dumps(oddly_named))).split())
    assert "`cost_%` - `flow rate`**2 - `cost_%`**3/6 +" in shown
    assert "parity in `flow rate` even (0.99)" in shown and "no effect {E}" in shown


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_the_latex_compiles(oddly_named, tmp_path):
    body = oddly_named.latex() + analyze(1 / x).latex()
    page = (
        rf"\documentclass{{article}}\usepackage{{amsmath}}\begin{{document}}{body}\end{{document}}"
    )
    (tmp_path / "page.tex").write_text(page)
    subprocess.run(["pdflatex", "-halt-on-error", "page.tex"], cwd=tmp_path, check=True, input=b"")
