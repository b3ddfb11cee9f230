import numpy as np
import pytest
import sympy

from symgp.algebra.primitives import DEFAULT_NAMES
from symgp.bank.enumeration import Bank
from symgp.semantics.values import evaluate
from tests.strategies import NAMES, SYMBOLS, UNUSUAL, language_of, sample

x, y, z = SYMBOLS


def bank_of(language, columns, seed=0):
    bank = Bank(language, columns, 400, np.random.default_rng(seed))
    return bank, [bank.expression(index) for index in range(len(bank))]


@pytest.mark.parametrize("low", [0.2, -2.0])
@pytest.mark.parametrize("names", [DEFAULT_NAMES, UNUSUAL, ("+", "*"), ("*", "sin")], ids=len)
def test_entries_are_distinct_allowed_and_equal_to_their_expressions(names, low):
    language, columns = language_of(names), sample(x, rows=24, low=low, high=2).columns
    bank, entries = bank_of(language, columns)
    table = bank.values(columns)
    assert len(bank) > 200 and np.isfinite(table).all() and (np.diff(bank.costs) >= 0).all()
    scaled = table / np.abs(table).max(axis=1, keepdims=True)
    assert len(np.unique(scaled.round(13), axis=0)) == len(bank)
    for entry, values in zip(entries, table, strict=True):
        assert language.allows(entry), entry
        np.testing.assert_allclose(evaluate(entry.expr, NAMES, columns), values, 1e-7, 1e-10)


def test_the_simplest_formulas_are_all_there_and_a_seed_repeats():
    columns = sample(x).columns
    first, second = ([e.expr for e in bank_of(language_of(), columns)[1]] for _ in range(2))
    assert first == second
    assert {1, x, x * y, z / x, y**2, x + 1, x + z, sympy.sqrt(y), sympy.sin(z)} <= set(first)
