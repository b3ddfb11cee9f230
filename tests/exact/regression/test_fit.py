import random
from decimal import Decimal
from fractions import Fraction

import mpmath
import numpy as np
import pandas as pd
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

from symgp import AutoOptions, Limits, parse
from symgp.exact.regression.fit import fit_exact
from symgp.exact.regression.prediction import evaluate_exactly
from symgp.exact.regression.rows import exact_rows
from symgp.methods.regression import search
from symgp.methods.settings import Settings

N = list(range(61))
A, B = (random.Random(seed).choices(range(1, 40), k=60) for seed in (1, 2))


def fit(X, y, **chosen):
    return fit_exact(exact_rows(X, y), Settings(**{"max_evaluations": 2000, **chosen}), 0)


@settings(max_examples=5, deadline=None)
@given(st.lists(st.fractions(-(10**30), 10**30, max_denominator=10**25), min_size=3, max_size=3))
def test_a_polynomial_with_any_coefficients_is_recovered(c):
    result = fit(
        {"a": A, "b": B},
        [c[0] * a**3 * b + c[1] * b + c[2] * a + a * a for a, b in zip(A, B, strict=True)],
    )
    a, b = sympy.symbols("a b")
    assert sympy.expand(result.best.expression) == c[0] * a**3 * b + c[1] * b + c[2] * a + a * a
    assert result.evidence.is_lossless


@pytest.mark.parametrize(
    ("columns", "law"),
    [
        ({"n": range(0, 900, 9)}, "7^n - 2*n"),
        ({"a": A, "b": B}, "10^400*2^a + b"),
        ({"a": A, "b": B}, "10^40*2^a + 3^b"),
        ({"a": A, "b": B}, "(a^2 + 10^20)/(a + 3*b)"),
    ],
)
def test_no_digit_is_lost(columns, law):
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    result = fit(columns, [parse(law).subs(row) for row in rows])
    assert result.best.expression == parse(law)
    assert result.evidence.level == "exact" and result.evidence.is_lossless
    assert result.best in result.front


def test_right_in_doubles_but_wrong_in_one_last_digit_is_not_exact():
    result = fit({"n": N}, [3**n + (n == 55) for n in N])
    assert result.evidence.level == "approximate"


def test_constants_are_identified_or_keep_their_digits():
    with mpmath.workdps(50):
        x, unknown = [mpmath.mpf(k) / 17 for k in range(40)], mpmath.besselj(0, 1)
        result = fit({"x": x}, [unknown * mpmath.sqrt(v) + mpmath.zeta(3) for v in x])
        (kept,) = result.best.expression.atoms(sympy.Float)
        assert abs(kept - unknown) < 1e-47
    assert result.best.expression.has(sympy.zeta(3))
    assert result.evidence.level == "exact" and result.evidence.digits > 46


def test_counts_without_a_law_get_the_ordinary_result():
    rows = exact_rows({"a": A, "b": B}, random.Random(0).choices(range(1, 6), k=60))
    chosen = Settings(max_evaluations=300)
    assert fit_exact(rows, chosen, 0).best == search(rows.dataset, chosen, 0).best


@pytest.mark.parametrize("chosen", [{"primitives": ["+", "*"]}, {"limits": Limits(max_size=4)}])
def test_linear_algebra_keeps_to_the_language(chosen):
    result = fit({"n": N[:20]}, [3**n + 1 for n in N[:20]], max_evaluations=300, **chosen)
    assert result.best.expression != parse("3^n + 1") and result.evidence.level != "exact"


def test_a_large_table_is_checked_to_its_last_row():
    X = np.random.default_rng(0).integers(1, 1000, (30_000, 2))
    y, law = X[:, 0] * X[:, 1] + 7, parse("x0*x1 + 7")
    result = fit(X, y)
    assert result.best.expression == law and result.evidence.is_lossless
    y[-1] += 1
    assert not exact_rows(X, y).equal_in_doubles(law)
    # In doubles, the 1 would be rounded away.
    assert not exact_rows({"n": [2**30]}, [0]).equal_in_doubles(parse("n^2 + 1 - 2^30*n"))


def test_which_tables_are_exact():
    big = [2**63 + 1, 5, -1]
    for X in ([[1], [2], [3]], pd.DataFrame({"n": [1.0, 2, 3]}), {"n": [0.5, 0.25, 0.1]}):
        assert exact_rows(X, big).samples(np.arange(3)).target == big
    short = [Decimal("0.5"), Decimal("1.25"), Decimal(2)]
    for y in ([0.5, 1.0, 2.0], np.ones(3), short, [1, 2], [1, None, 3], ["1", "2", "3"], None):
        assert exact_rows([[1], [2], [3]], y) is None
    assert exact_rows([[1], [2]], [Decimal(f"{v:.18e}") for v in (0.1, np.pi)]) is None
    assert exact_rows([[-1], [70]], [2**-1 + 1, 2**70 + 1]) is not None
    assert exact_rows(np.array([[0.5], [1.5], [2.5]]), [1, 2, 3]) is None


def test_prediction_is_exact_where_it_can_be():
    golden = parse("(((1 + sqrt(5))/2)^n - ((1 - sqrt(5))/2)^n)/sqrt(5)")
    assert evaluate_exactly(golden, {"n": [100]})[0] == sympy.fibonacci(100)
    root, irrational, outside = evaluate_exactly(parse("sqrt(x)"), {"x": ["9/4", 2, -1]})
    assert root == Fraction(3, 2) and mpmath.isnan(outside)
    with mpmath.workdps(60):
        assert abs(irrational**2 - 2) < 1e-49


def test_ctrl_c_during_verification_keeps_the_searchs_formula_unverified(monkeypatch):
    def interrupted(*_):
        raise KeyboardInterrupt

    X, y = {"a": A, "b": B}, [a * b for a, b in zip(A, B, strict=True)]
    options = AutoOptions(linear_algebra=False)
    assert fit(X, y, options=options).evidence.is_lossless
    monkeypatch.setattr("symgp.exact.regression.fit.best_within", interrupted)
    result = fit(X, y, options=options)
    assert (result.best.expression, result.evidence.level) == (parse("a*b"), "approximate")
    assert result.stop_reason == "it was interrupted"


def test_a_search_that_used_all_the_time_is_still_verified(monkeypatch):
    rows = exact_rows({"a": A, "b": B}, [a * b for a, b in zip(A, B, strict=True)])
    found = search(rows.dataset, Settings(max_evaluations=2000), 0)
    monkeypatch.setattr("symgp.engine.budget._GRACE_SECONDS", 600)
    result = fit_exact(rows, Settings(max_time=1), 0, started=1.0, search=lambda *_: found)
    assert result.evidence.is_lossless and not found.evidence.is_lossless


def test_a_long_coefficient_lengthens_the_description():
    short, long = (fit({"n": N}, [(10**k + 1) * n**2 for n in N]).best for k in (1, 400))
    assert long.description_length > short.description_length + 800
