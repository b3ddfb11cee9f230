import math
import pickle
import random
import sys
from fractions import Fraction
from itertools import accumulate

import pytest
import sympy
from flint import fmpz
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from sympy import Eq, binomial, factorial, harmonic, sqrt

from symgp import guess_sequence
from symgp.engine.budget import Budget
from symgp.exact.sequences.recurrences import linear_guesses
from symgp.exact.sequences.stages import all_stages
from symgp.exact.sequences.term_lists import read_terms
from symgp.exact.sequences.verification import GuessVerifier

n, k, x, y = sympy.symbols("n k x y")
a = sympy.Function("a")
# Long enough never to be reached; each search ends at its answer.
PATIENT = 30


def guess(terms, start=None):
    return guess_sequence(terms, start, PATIENT)


def values(formula, count, start=0):
    return [formula.subs(n, i).doit() for i in range(start, start + count)]


def law_of(terms, budget=0.25):
    verifier = GuessVerifier(read_terms(terms))
    return verifier.first(all_stages(verifier.terms, Budget(max_work=budget)))


@pytest.mark.parametrize(
    ("formula", "count", "start"),
    [
        (binomial(2 * n, n) / (n + 1), 8, 0),
        (factorial(n) + 2**n, 10, 0),
        (2 ** (n**2) - n, 8, 0),
        ((n**2 + 1) / (2 * n + 3), 9, 0),
        (2**n + n, 12, -5),
        (binomial(10, n), 14, 0),
        (factorial(n) * harmonic(n), 12, 1),
        (n**n - 3 * (-1) ** n * binomial(2 * n, n) + n, 14, 1),
        (n**n * (n**2 + 3 * n + 7) / (2 * n + 5), 14, 1),
        (sympy.Sum(k**k, (k, 1, n)), 12, 1),
        (sympy.Product(2**k - 1, (k, 1, n)), 10, 0),
    ],
    ids=str,
)
def test_a_formula_comes_back_and_predicts(formula, count, start):
    found = guess(values(formula, count, start), start)
    assert (found.expression, found.holds_from) == (formula, start)
    assert found.terms(count + 3) == values(formula, count + 3, start)


def test_the_circle_regions_are_a_quartic():
    found = guess([1, 2, 4, 8, 16, 31, 57, 99])
    assert sympy.expand(24 * found.expression) == n**4 - 2 * n**3 + 11 * n**2 + 14 * n + 24
    assert str(found.evidence) == "Conjecture: confirmed exactly on 3 unused terms."


def test_lucas_numbers_come_in_every_form():
    found = guess("2, 1, 3, 4, 7, 11, 18, 29, 47, 76")
    assert found.expression == ((1 + sqrt(5)) / 2) ** n + ((1 - sqrt(5)) / 2) ** n
    assert (found.recurrence, found.initial_terms) == (Eq(a(n), a(n - 1) + a(n - 2)), (2, 1))
    assert found.generating_function == (2 - x) / (1 - x - x**2)
    assert pickle.loads(pickle.dumps(found)).terms(11)[-1] == 123
    assert r"a{\left(n - 2 \right)}" in found.latex()


def test_holonomic_sequences_give_their_recurrences():
    motzkin = guess([1, 1, 2, 4, 9, 21, 51, 127, 323, 835, 2188, 5798])
    assert motzkin.recurrence == Eq((n + 2) * a(n), (2 * n + 1) * a(n - 1) + (3 * n - 3) * a(n - 2))
    assert motzkin.generating_function == (1 - x - sqrt(1 - 2 * x - 3 * x**2)) / (2 * x**2)
    derangements = guess(values(sympy.subfactorial(n), 11))
    assert derangements.recurrence == Eq(a(n), (n - 1) * a(n - 1) + (n - 1) * a(n - 2))
    assert derangements.exponential_generating_function == sympy.exp(-x) / (1 - x)


def test_an_algebraic_equation_counts_from_the_first_index():
    ternary = binomial(3 * n, n) / (2 * n + 1)
    assert guess(values(ternary, 12)).equation == Eq(x * y**3 - y + 1, 0)
    assert guess(values(ternary, 12), 1).equation.lhs == y**3 - x * y + x**2


@pytest.mark.parametrize(
    ("term", "count", "start"),
    [
        (sympy.bell, 12, 0),
        (sympy.partition, 20, 0),
        (sympy.divisor_sigma, 20, 1),
        (lambda i: [1, 4, 2, 8, 5][i % 5], 25, 0),
        (lambda i: 3**i if i % 2 else math.factorial(i // 2), 16, 3),
        (lambda i: 2**2**i + 1, 7, 0),
    ],
)
def test_laws_beyond_the_linear_classes_predict(term, count, start):
    terms = [term(i) for i in range(start, start + count + 4)]
    assert guess(terms[:count], start).terms(count + 4) == terms


def test_nested_products_have_their_own_indices():
    terms = [math.prod(j * j + 1 for m in range(i + 1) for j in range(m + 1)) for i in range(12)]
    assert values(guess(terms[:11]).expression, 1, 11) == terms[11:]


def test_a_nonlinear_recurrence():
    somos = [1, 1, 1, 1]
    while len(somos) < 20:
        somos.append((somos[-1] * somos[-3] + somos[-2] ** 2) // somos[-4])
    assert guess(somos).recurrence.rhs == (a(n - 1) * a(n - 3) + a(n - 2) ** 2) / a(n - 4)


def test_leading_exceptions_are_named_and_kept():
    terms = [7, 5, *values(n**3 + 2**n, 14, 2)]
    found = guess(terms)
    assert (found.expression, found.holds_from) == (n**3 + 2**n, 2)
    assert "n >= 2" in str(found)
    assert found.terms(16) == terms
    assert sympy.series(found.generating_function, x, 0, 3).removeO() == 7 + 5 * x + 12 * x**2


small = st.integers(-5, 5)


def check_closed_form(terms, start, count):
    verifier = GuessVerifier(read_terms(terms[:count], start))
    found = verifier.best(linear_guesses(verifier.terms, range(1), Budget(max_work=1)))
    assume(found is not None and (formula := found.law.expression()) is not None)
    for i in (count, count + 1):
        assert abs(formula.subs(n, start + i).doit().evalf(40) - terms[i]) <= 1e-25 * (
            1 + abs(terms[i])
        )


@settings(max_examples=25)
@given(small, small.filter(bool), small, small, st.integers(-3, 3))
def test_closed_forms_solve_constant_recurrences(p, q, first, second, start):
    terms = [first, second]
    while len(terms) < 26:
        terms.append(p * terms[-1] + q * terms[-2])
    check_closed_form(terms, start, 24)


factors = st.lists(st.tuples(st.integers(1, 4), st.integers(0, 6)), max_size=3)


@settings(max_examples=25)
@given(factors, factors, small.filter(bool), st.integers(0, 3))
def test_closed_forms_solve_first_order_recurrences(tops, bottoms, base, start):
    terms = [sympy.Integer(3)]
    for i in range(start + 1, start + 20):
        top, bottom = (math.prod(p * i + q for p, q in part) for part in (tops, bottoms))
        terms.append(terms[-1] * base * top / bottom)
    check_closed_form(terms, start, 18)


def lawless():
    rng = random.Random(0)
    yield [sympy.prime(i) for i in range(1, 31)]
    yield [rng.randint(0, 1) for _ in range(24)]
    yield list(accumulate(rng.choice([-1, 1]) for _ in range(16)))
    yield [2**i + rng.randint(0, 1) for i in range(12)]
    yield [rng.randint(1, 10**6) * (i % 2) for i in range(20)]
    yield [Fraction(rng.randint(1, 9), math.factorial(i)) for i in range(10)]
    yield [0, 0, 3, 0, 1, *[0] * 15]
    yield [i**2 + (i == 13) for i in range(16)]
    yield [1]


@pytest.mark.parametrize("terms", list(lawless()))
def test_lawless_sequences_give_nothing(terms):
    assert law_of(terms) is None


def test_every_term_is_checked():
    assert guess([i**2 for i in range(1000)]).evidence.unused_rows == 997
    assert guess([i**2 + (i == 999) for i in range(1000)]) is None


def test_terms_past_pythons_limit_on_digits_are_read_and_printed():
    limit = sys.get_int_max_str_digits()
    found = guess("".join(f"{i} {fmpz(10) ** 5000 * 3**i}\n" for i in range(1, 9)))
    assert found.terms(9)[-1] == 10**5000 * 3**9
    assert "0" * 5000 in str(found) and "0" * 5000 in found.as_dict()["initial_terms"][0]
    assert sys.get_int_max_str_digits() == limit


def test_terms_too_large_to_calculate_are_refused():
    with pytest.raises(ValueError, match="too large"):
        guess([2**2**i + 1 for i in range(8)]).terms(60)
