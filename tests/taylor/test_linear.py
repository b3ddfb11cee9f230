import numpy as np
import pytest
import sympy
from sympy import cos, exp, log, sin, sqrt

from symgp.algebra.language import Language
from symgp.bank.enumeration import Bank
from symgp.semantics.values import evaluate
from symgp.taylor.linear import ALL_PAIRS, LinearSolver
from symgp.taylor.monomials import Monomials
from tests.strategies import NAMES, SYMBOLS, language_of, sample

x, y, z = SYMBOLS
COLUMNS, ELSEWHERE = sample(x, rows=200).columns, sample(x, low=3, high=5, seed=1).columns
LANGUAGE = language_of()
SOLVER = LinearSolver(
    LANGUAGE, Bank(LANGUAGE, COLUMNS, 1500, np.random.default_rng(0)), COLUMNS[:, :100]
)
MONOMIALS = Monomials(LANGUAGE, COLUMNS)
WAYS = {
    "sum": (SOLVER.sparse_sum, 2.5 * x * y - 0.7 * sin(z) + 4),
    "ratio": (SOLVER.sparse_ratio, sin(x) / (1 + 0.1 * z)),
    "product": (SOLVER.product, -3 * x**1.5 * sqrt(y + z) * exp(-x * y)),
    "pair sum": (lambda t: SOLVER.sparse_sum(t, ALL_PAIRS), log(x) - 0.9 * sqrt(x) + y),
    "pair ratio": (lambda t: SOLVER.sparse_ratio(t, ALL_PAIRS), cos(x) / (1 + 0.3 * y * z)),
    "pair product": (lambda t: SOLVER.product(t, ALL_PAIRS), sqrt(x + y) / (z + 1) * x**0.37),
    "polynomial": (MONOMIALS.polynomial, x**3 * y - 2 * y * z**2 + 0.3 * z - 1),
    "rational": (MONOMIALS.ratio, (x**2 - 3 * y) / (x * z + y**2 + 2)),
    "with a function": (
        Monomials(LANGUAGE, COLUMNS, LANGUAGE.builder.intern(sin(x))).ratio,
        y / (2 + sin(x)),
    ),
}


@pytest.mark.parametrize("way", WAYS)
def test_the_formula_found_holds_beyond_the_data(way):
    solve, truth = WAYS[way]
    proposal = solve(evaluate(truth, NAMES, COLUMNS))
    assert proposal.residual < 1e-9
    found, wanted = (evaluate(e, NAMES, ELSEWHERE) for e in (proposal.build().expr, truth))
    np.testing.assert_allclose(found, wanted, rtol=1e-7)


@pytest.mark.parametrize("way", WAYS)
def test_nothing_looks_exact_on_noise_or_on_a_formula_out_of_reach(way):
    noise = np.random.default_rng(2).normal(size=200)
    for target in (noise, evaluate(sin(2.3 * x * y + 0.4 * z) + 2, NAMES, COLUMNS)):
        assert WAYS[way][0](target).residual > 1e-6


def test_a_smooth_function_is_not_taken_for_a_polynomial_of_high_degree():
    line = Language([x], LANGUAGE.primitives, LANGUAGE.limits)
    assert Monomials(line, COLUMNS[:1]).polynomial(np.exp(COLUMNS[0])).build is None


def test_an_offset_product_gives_its_factors():
    target = evaluate(5 - 2 * sin(x) * (y + z), NAMES, COLUMNS)
    assert sympy.simplify(SOLVER.offset_product(target).build().expr / (sin(x) * (y + z))).is_number
