import numpy as np
import pytest
import sympy

from symgp import SymbolicRegressor, TaylorOptions
from symgp.algebra.parsing import parse
from symgp.engine.stop_reason import StopReason
from symgp.methods.regression import search
from symgp.methods.settings import Settings
from symgp.semantics.values import evaluate
from tests.boxes import needs_pyinterval
from tests.taylor.samples import dataset, sampled

SMALL = TaylorOptions(population_size=100)


def searched(data, evaluations=3000, **settings):
    return search(
        data, Settings("taylor", max_evaluations=evaluations, options=SMALL, **settings), 0
    )


def assert_same_beyond_the_data(result, formula, names):
    far = np.random.default_rng(1).uniform(3, 5, (len(names), 20))
    found, truth = (evaluate(e, names, far) for e in (result.best.expression, parse(formula)))
    assert found == pytest.approx(truth, rel=1e-8)


def test_a_low_order_polynomial_needs_no_evolution():
    result = searched(dataset("x^3/3 - x*y"))
    assert result.statistics.evaluations == 0
    assert_same_beyond_the_data(result, "x^3/3 - x*y", "xy")
    assert searched(dataset("x^2 + y", noise=0.01)).stop_reason == StopReason.POLYNOMIAL_FITS


@pytest.mark.parametrize(
    ("formula", "intervals"),
    [
        ("1.1*x + 0.2*x^2 + 1.5*sin(y) - 3.7", "mpmath"),
        pytest.param("6*sin(x)*cos(y)", "pyinterval", marks=needs_pyinterval),
        ("x*sin(z) + exp(y)", "mpmath"),
    ],
)
def test_parts_are_solved_and_reassembled(formula, intervals):
    data = dataset(formula)
    assert_same_beyond_the_data(searched(data, intervals=intervals), formula, data.names)


def test_the_primitives_bind_the_polynomial_and_the_split():
    result = searched(dataset("x^2 + y"), 300, primitives=["*", "sin"])
    assert not any(formula.expression.has(sympy.Add) for formula in result.front)


def test_the_budget_holds_and_a_seed_repeats():
    data = dataset("sin(x*y) + sqrt(z^2 + x^2)", rows=100)
    first, second = searched(data, 250), searched(data, 250)
    assert first.statistics.evaluations == 250 and first.front == second.front


def test_generations_end_the_search():
    options = TaylorOptions(population_size=20, generations=1)
    frame, target = sampled("sin(x*y) + sqrt(y^2 + x^2)", rows=100)
    model = SymbolicRegressor(method="taylor", options=options, random_state=0)
    assert model.fit(np.transpose(list(frame.values())), target).n_evaluations_ == 40


def test_rates_above_one_are_refused():
    with pytest.raises(ValueError, match="fresh_rate"):
        TaylorOptions(recombination_rate=0.9, fresh_rate=0.2)
