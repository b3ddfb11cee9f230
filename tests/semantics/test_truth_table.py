import pickle
from itertools import product

import pytest
import sympy
from hypothesis import given, settings

from symgp.algebra.programs.program import Program
from symgp.semantics.truth_table import TruthTable
from tests.programs import a, b, bred, c, interpreted, seeds, x

ROOMY, CRAMPED = TruthTable([a, b, c]), TruthTable(["a", "b", "c"], max_bytes=3000)


def by_sympy(expr, bodies=()):
    rows = (row[::-1] for row in product((sympy.false, sympy.true), repeat=3))
    points = (dict(zip((a, b, c), row, strict=True)) for row in rows)
    return sum(bool(interpreted(expr, p, bodies)) << r for r, p in enumerate(points))


@settings(max_examples=25)
@given(seeds)
def test_bits_agree_with_sympy(seed):
    architecture, genomes = bred("logic", seed, arities=(2, 3), max_size=15)
    for genome in genomes[-2:]:
        program = architecture.program(architecture.used_branches(genome))
        expected = by_sympy(genome[-1], genome[:-1])
        assert ROOMY.bits(program) == CRAMPED.bits(program) == expected
        if program.flat_size() < 200:
            assert ROOMY.bits(program.flat()[0]) == expected


@pytest.mark.parametrize("expr", [a >> b, sympy.Equivalent(a, b, c), sympy.true, ~c])
def test_other_connectives(expr):
    assert pickle.loads(pickle.dumps(ROOMY)).bits(expr) == by_sympy(expr)


def test_a_rule_and_its_expression_have_one_column():
    wanted = ROOMY.column(lambda p, q, r: q if p else not r)
    assert ROOMY.misses(sympy.ITE(a, b, ~c), wanted) == 0
    assert ROOMY.misses(sympy.ITE(a, b, c), wanted) == 4


def test_a_definition_may_use_the_variables():
    program = Program((("k", sympy.Lambda((), a & b)),), (sympy.Symbol("k") | c,))
    assert ROOMY.bits(program) == ROOMY.bits(a & b | c)


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda: ROOMY.bits(a & x), "x is not among"),
        (lambda: ROOMY.bits(a + b), "logic alone"),
        (lambda: ROOMY.misses(a, [0, 1]), "target must"),
        (lambda: TruthTable([a, "a"]), "twice"),
        (lambda: TruthTable(sympy.symbols("v:21")), "at most 20"),
    ],
)
def test_bad_input_is_named(action, message):
    with pytest.raises(ValueError, match=message):
        action()
