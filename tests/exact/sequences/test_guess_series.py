import math
import random
from fractions import Fraction

import flint
import pytest
import sympy
from sympy import Rational, asin, atan, cos, exp, log, sin, sqrt, tan

from symgp import guess_series
from symgp.algebra.series import taylor_series
from symgp.engine.budget import Budget
from symgp.exact.arithmetic.numbers import to_sympy
from symgp.exact.sequences import summation
from symgp.exact.sequences.power_series import NoRationalSeries, coefficients
from symgp.exact.sequences.stages import quick_stages
from symgp.exact.sequences.summation import series_guess
from symgp.exact.sequences.term_lists import read_terms
from symgp.exact.sequences.verification import GuessVerifier

x, n = sympy.symbols("x n")
PATIENT = 20


@pytest.mark.parametrize(
    "function",
    [
        sqrt(3) * exp(-x / 2) * sin(sqrt(3) * x / 2) + cos(sqrt(2) * x),
        sqrt(4 - x) * tan(x) / (8 + x) ** Rational(2, 3),
        (1 + x) ** x + asin(x) * log(1 - x) - atan(sqrt(5) * x) / sqrt(5),
    ],
    ids=str,
)
def test_coefficients_agree_with_the_general_expansion(function):
    cap = flint.ctx.cap
    polynomial = sum(to_sympy(c) * x**k for k, c in enumerate(coefficients(function, 7)))
    assert polynomial == sympy.expand(taylor_series(function, {x: 0}, 6)[0])
    assert flint.ctx.cap == cap


@pytest.mark.parametrize("function", [1 / x, sqrt(x), log(x), exp(1 + x), sqrt(2 + x), abs(x)])
def test_what_has_no_rational_series_is_refused(function):
    with pytest.raises(NoRationalSeries):
        coefficients(function, 5)


@pytest.mark.parametrize(
    ("function", "count"),
    [
        (1 / sqrt(1 - 2 * x), 7),
        (exp(x) * cos(7 * x), 10),
        (x / (exp(x) - 1), 12),
        (atan(5 * x) + 3 * log(1 + x), 12),
        (2 / (1 + sqrt(1 - 4 * x)), 10),
        (log(cos(x)), 14),
        (exp(2 * x) * log(1 + x) / (1 - x), 14),
        (sin(tan(x)) - tan(sin(x)), 16),
    ],
    ids=str,
)
def test_a_function_comes_back(function, count):
    found = guess_series(coefficients(function, count), PATIENT)
    assert found.expression == function
    assert found.terms(count + 4) == [to_sympy(c) for c in coefficients(function, count + 4)]


def test_a_hypergeometric_series_gets_its_name_and_recurrence():
    found = guess_series("".join(f"{k} 1/{k * k}\n" for k in range(1, 12)), PATIENT)
    assert found.expression == sympy.polylog(2, x)
    assert found.terms(13)[12] == Fraction(1, 144)


def test_a_sum_starts_where_its_formula_does(monkeypatch):
    forms = [{"expression": 1 / n, "holds_from": 1}, {"recurrence": None, "holds_from": 0}]
    monkeypatch.setattr(summation.LawRewriter, "forms", lambda _: forms)
    verifier = GuessVerifier(read_terms([5, *(Fraction(1, k) for k in range(1, 12))]))
    guess = verifier.first(quick_stages(verifier.terms, Budget(max_work=1)))
    found = next(
        f for f in summation.series_forms(guess, verifier, Budget(max_work=1)) if "expression" in f
    )
    assert found["expression"] == 5 + sympy.Sum(x**n / n, (n, 1, sympy.oo))


def test_random_coefficients_give_nothing():
    rng = random.Random(1)
    for scale in (lambda k: 1, math.factorial):
        terms = read_terms([Fraction(rng.randint(-5, 5), scale(k)) for k in range(12)])
        assert series_guess(GuessVerifier(terms), Budget(max_work=0.4)) is None


@pytest.mark.parametrize("terms", ["-1 1\n0 1\n1 2", [1] * 5001], ids=["negative", "long"])
def test_what_is_no_taylor_series_or_too_long_is_refused(terms):
    with pytest.raises(ValueError, match=r"index -1|limit of 5,000"):
        guess_series(terms)
