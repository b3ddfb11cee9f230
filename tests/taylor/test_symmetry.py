import numpy as np
import pytest
import sympy
from sympy import cos, exp, log, sin

from symgp.algebra.canonical import Builder
from symgp.semantics.values import evaluate
from symgp.taylor.reformulation import Reformulation
from symgp.taylor.symmetry import reductions
from tests.strategies import NAMES, SYMBOLS, language_of, sample

x, y, z = SYMBOLS


def reduced(data, proceed=True):
    return list(reductions(Reformulation.identity(data), lambda: proceed))


@pytest.mark.parametrize(
    ("truth", "variables"),
    [
        (sin(x - y) + log(z), [{x - y, z}]),
        (cos(x * y / (2 * z)), [{x * y / z}, {z / (x * y)}]),
        (z**2 * exp(-x / y), [{x / y}, {y / x}]),
        (z + sin((x**2 + y**2) / 5), [{x**2 + y**2, z}]),
    ],
    ids=lambda value: "" if isinstance(value, list) else str(value),
)
def test_variables_that_act_together_are_merged(truth, variables):
    assert set(reduced(sample(truth, rows=400))[-1].variables) in variables


def test_nothing_is_merged_without_a_symmetry_enough_rows_or_leave():
    assert reduced(sample(sin(2 * x) * y + exp(z / y) + x**2 * z, rows=400)) == []
    assert reduced(sample(0 * x, rows=400, noise=1.0)) == []
    assert reduced(sample(sin(x - y) + z, rows=20)) == []
    assert reduced(sample(sin(x - y) + z, rows=400), proceed=False) == []


def test_an_answer_is_restored_through_new_variables_and_an_outer_function():
    truth = z * exp(x / y + 1)
    problem = Reformulation.identity(sample(truth)).with_variables([x / y], z)
    [inner] = [p for p in problem.peeled(language_of()) if p.template.has(exp)]
    np.testing.assert_allclose(inner.data.target, inner.data.columns[0] + 1)
    found = inner.restore(x + 1, Builder()).expr
    columns = sample(x, seed=1).columns
    np.testing.assert_allclose(evaluate(found, NAMES, columns), evaluate(truth, NAMES, columns))


def test_what_cannot_be_undone_is_not_offered():
    problem = Reformulation.identity(sample(4 * x, low=-1, high=1))
    templates = [p.template for p in problem.peeled(language_of())]
    assert templates and not any(t.has(exp, sin, sympy.tanh) for t in templates)
    assert problem.with_variables([log(x)]) is None
