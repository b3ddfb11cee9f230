"""Whole searches on awkward data, under evaluation budgets."""

import pickle

import numpy as np
import pytest
import sympy
from sympy import cos, exp, log, pi, sin, sqrt

import symgp
from symgp import Limits, SymbolicRegressor
from symgp.engine import workers
from tests.strategies import LOGISTIC, NAMES, SYMBOLS, true_value

x, y, z = SYMBOLS


def columns(low=1.0, high=5.0, rows=100, names=NAMES):
    return dict(
        zip(names, np.random.default_rng(0).uniform(low, high, (len(names), rows)), strict=True)
    )


def values(expr, table):
    symbols = list(expr.free_symbols)
    return sympy.lambdify(symbols, expr)(*(np.array(table[s.name], float) for s in symbols))


def fit(table, target, **parameters):
    target = values(target, table) if isinstance(target, sympy.Expr) else target
    parameters = {"max_evaluations": 1000, "random_state": 0, **parameters}
    model = SymbolicRegressor(**parameters).fit(table, target)
    assert 0 < model.n_evaluations_ <= parameters["max_evaluations"]
    return model


def assert_front_is_honest(model, table, target):
    """Each printed member predicts as mpmath says, with its stated size and loss."""
    points = np.array([table.get(name, table["x"]) for name in NAMES], dtype=float).T
    scale = np.abs(target).max()
    for index, member in enumerate(model.front_):
        predicted = model.predict(table, index)
        printed = symgp.parse(symgp.text(member.expression), NAMES)
        wanted = [float(true_value(printed, point)) for point in points[:5]]
        np.testing.assert_allclose(predicted[:5], wanted, rtol=1e-9, atol=1e-11 * scale)
        loss = np.mean((predicted - target) ** 2)
        assert member.loss == pytest.approx(loss, rel=1e-6, abs=(1e-14 * scale) ** 2)
        assert member.size == len(list(sympy.preorder_traversal(member.expression)))
    assert (np.diff([member.size for member in model.front_]) > 0).all()
    assert (np.diff([member.loss for member in model.front_]) < 0).all()


EXACT_CASES = {
    "near a pole": (1 / x, {"x": [1e-4, 2e-4, 5e-4, 1e-3, 1]}),
    "a large offset": (10000 + x / 1000, columns()),
    "pi": (1 / (2 * pi * x), columns()),
    "fractions": (x**3 / 3 - 2 * x / 7, columns(-3, 3)),
    "negative inputs": (sqrt(-x) * y / z, columns(-5, -1)),
    "inputs that cross zero": (x * exp(-(y**2)), columns(-2, 2)),
    "integers": (x * (x + 1) / 2, {"x": list(range(-10, 20))}),
    "irrelevant columns": (x * log(y) + 2, columns(names=[*NAMES, *"abcde"])),
    "twenty rows": (x * cos(y) / z**2, columns(rows=20)),
    "a constant column": (x**2, {**columns(), "y": np.full(100, 3.0)}),
}


@pytest.mark.parametrize("case", EXACT_CASES)
def test_the_exact_formula_is_found(case):
    truth, table = EXACT_CASES[case]
    model = fit(table, truth)
    assert sympy.expand(model.sympy() - truth) == 0 and not model.sympy().has(sympy.Float)
    assert model.evidence_.level == "exact"
    assert_front_is_honest(model, table, values(truth, table))


def test_a_decimal_near_a_multiple_of_pi_stays_a_decimal():
    assert float(fit(columns(), 0.1591 / x).sympy() * x) == pytest.approx(0.1591, rel=1e-13)


def test_enough_digits_are_printed_where_terms_cancel():
    table, truth = columns(999, 1001), 1.0004 * x - z
    model = fit(table, truth)
    assert model.result_.best.loss < 1e-22
    assert_front_is_honest(model, table, values(truth, table))


@pytest.mark.parametrize("constant", [6.62607015e-34, 6.62607015e166])
def test_a_tiny_or_huge_constant_is_kept(constant):
    model = fit(columns(5e14, 2e15), constant * x)
    assert float(model.sympy() / x) == pytest.approx(constant, rel=1e-12, abs=0)


@pytest.mark.parametrize(("first", "second"), [(1e-30, 1e30), (1e30, 1e30), (1e-30, 1e-30)])
def test_scales_do_not_change_the_structure(first, second):
    table = columns()
    table = {"x": first * table["x"], "y": first * table["y"], "z": second * table["z"]}
    model = fit(table, z**2 / (x + y))
    assert sympy.cancel(model.sympy() * (x + y) / z**2) == 1


def test_a_sequence_of_huge_integers():
    assert fit({"x": list(range(61))}, [3**n + 1 for n in range(61)]).sympy() == 3**x + 1


@pytest.mark.parametrize("digits", [5, 6])
def test_a_target_typed_with_few_digits(digits):
    table = {name: column.round(2) for name, column in columns().items()}
    truth = x * sqrt(y) / 3
    model = fit(table, [float(f"{value:.{digits}g}") for value in values(truth, table)])
    assert (model.sympy(), model.evidence_.level) == (truth, "exact")


def test_a_real_cube_root():
    model = fit({"x": [-27, -8, -1, 1, 8]}, [-3, -2, -1, 1, 2], primitives=["+", "*", "/", "cbrt"])
    assert model.predict({"x": [-64]}) == pytest.approx([-4])
    assert model.sympy().subs(x, -64) == -4


def test_awkward_names_stay_distinct():
    names = ["E", "I", "S", "gamma", "lambda", "flow rate", "flow_rate", "cost_%", "vocal", "温度"]
    table = columns(names=names)
    named = dict(zip(names, map(sympy.Symbol, names), strict=True))
    model = fit(table, table["I"] * table["flow rate"] / table["温度"] / table["flow_rate"] ** 2)
    assert (
        model.sympy() == named["I"] * named["flow rate"] / named["温度"] / named["flow_rate"] ** 2
    )


@pytest.mark.parametrize("level", [0.0, 2.5])
def test_a_constant_target(level):
    found = fit(columns(), np.full(100, level)).sympy()
    assert float(found) == level


def test_duplicate_columns_give_a_formula_in_one_of_them():
    column = columns()["x"]
    assert fit({"x": column, "y": column}, column**3).sympy() in (x**3, y**3)


@pytest.mark.parametrize("rows", [1, 2])
def test_one_or_two_rows_are_no_evidence(rows):
    assert fit({"x": [1, 2][:rows]}, [3, 5][:rows], max_evaluations=100).evidence_.level != "exact"


@pytest.mark.parametrize("shape", [(100, 2), (30, 60)])
def test_pure_noise_gives_a_constant_and_no_law(shape):
    rng = np.random.default_rng(0)
    model = fit(rng.normal(size=shape), rng.normal(size=shape[0]), max_evaluations=500)
    assert model.sympy().is_number and model.evidence_.level == "none"


def test_a_noisy_law_is_found_but_not_called_exact():
    table = columns()
    target = values(2.7 * x / y, table) + np.random.default_rng(1).normal(0, 0.03, 100)
    model = fit(table, target)
    assert float(model.sympy() * y / x) == pytest.approx(2.7, rel=0.01)
    assert model.evidence_.level == "approximate"
    assert_front_is_honest(model, table, target)


@pytest.mark.parametrize("method", ["auto", "gp", "iac", "taylor"])
@pytest.mark.parametrize("budget", [1, 7, 150])
def test_the_evaluation_limit_is_never_passed(method, budget):
    model = fit(columns(), sin(x * y * z), method=method, max_evaluations=budget)
    assert model.n_evaluations_ == budget


@pytest.mark.parametrize("method", ["auto", "gp", "iac", "taylor"])
@pytest.mark.parametrize("limits", [Limits(1), Limits(9), Limits(30, 2)], ids=str)
def test_primitives_and_limits_hold_for_every_printed_member(method, limits):
    def depth(expr):
        return 1 + max(map(depth, expr.args), default=-1)

    table, truth = columns(), exp(x / 2) / y + cos(z)
    model = fit(
        table,
        truth,
        method=method,
        primitives=["+", "*", "sin"],
        limits=limits,
        max_evaluations=300,
    )
    assert_front_is_honest(model, table, values(truth, table))
    for member in model.front_:
        expr = member.expression
        assert member.size <= limits.max_size and depth(expr) <= limits.max_depth
        assert {type(call) for call in expr.atoms(sympy.Function) if call.free_symbols} <= {sin}
        assert all(p.exp.is_Integer and p.exp > 0 for p in expr.atoms(sympy.Pow) if p.free_symbols)


def test_a_users_primitive_is_written_out_and_survives_workers_and_pickling(monkeypatch):
    monkeypatch.setattr(workers, "_WORK_BEFORE_WORKERS", 0)
    table = columns(-3, 3)
    target = values(y * LOGISTIC(1.7 * x + 0.3) + sin(3 * z) / 50, table)
    model = fit(table, target, primitives=["+", "*", "max", LOGISTIC], n_jobs=2)
    assert model.sympy().has(exp) and model.score(table, target) > 0.99
    assert_front_is_honest(pickle.loads(pickle.dumps(model)), table, target)
