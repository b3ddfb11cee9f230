import pickle

import numpy as np
import pytest
import sympy

import symgp
from symgp import GEPOptions, Limits, SymbolicRegressor
from symgp.engine.budget import Budget
from symgp.methods.gep_cells import evolve_cells
from symgp.methods.gep_outputs import search_outputs
from symgp.methods.settings import Settings
from symgp.operators import context
from symgp.semantics.dataset import Dataset
from symgp.semantics.values import evaluate

X = np.random.default_rng(0).uniform(1, 2, (60, 2))
A, B = X.T
x0, x1 = sympy.symbols("x0 x1")
ARITHMETIC = ["+", "-", "*", "/"]


def fit(y, primitives=ARITHMETIC, evaluations=30_000, parameters=None, **options):
    model = SymbolicRegressor(
        "gep", primitives, options=GEPOptions(**options), max_evaluations=evaluations
    )
    return model.set_params(random_state=0, **parameters or {}).fit(X, y)


@pytest.mark.parametrize(
    "options",
    [{}, {"linking": "*"}, {"genes": 1}, {"cells": 3}, {"cells": 1, "cell_primitives": ["+", "*"]}],
    ids=str,
)
def test_each_shape_finds_a_formula_and_shows_its_program(options):
    model = fit(A * B * (A + B), constants=0, **options)
    assert sympy.cancel(model.sympy() - x0 * x1 * (x0 + x1)) == 0
    assert model.result_.stop_reason == "an exact fit was found"
    (flat,) = model.result_.program.flat()
    assert sympy.cancel(flat - model.sympy()) == 0
    assert model.result_.program.definitions


def test_whole_constants_give_exact_coefficients():
    model = fit(4 * A + B / 5, whole_constants=True, constant_range=(1, 5))
    assert sympy.expand(model.sympy()) == 4 * x0 + x1 / 5


def test_a_user_defined_function_is_written_out_and_can_link():
    hypot = sympy.Lambda((x0, x1), sympy.sqrt(x0**2 + x1**2))
    model = fit(np.hypot(A * B, A), ["*", hypot], genes=2, head=2, linking=hypot, constants=0)
    assert sympy.expand(model.sympy() ** 2) == x0**2 * x1**2 + x0**2
    assert model.result_.program.flat() == (model.sympy(),)


def test_defaults_repeat_and_survive_pickling():
    first, second = (
        SymbolicRegressor("gep", max_evaluations=1500, random_state=1).fit(X, np.exp(A) / B)
        for _ in range(2)
    )
    restored = pickle.loads(pickle.dumps(first))
    assert restored.result_.program == second.result_.program
    assert first.score(X, np.exp(A) / B) > 0.8
    (flat,) = first.result_.program.flat()
    assert evaluate(flat, ["x0", "x1"], X.T) == pytest.approx(first.predict(X))


def test_freeing_memory_changes_nothing(monkeypatch):
    def searches():
        single = fit(np.sin(5 * A), evaluations=1500, population_size=50, cells=2)
        settings = Settings("gep", max_evaluations=600, options=GEPOptions(50))
        several = search_outputs(datasets(np.sin(5 * A), A**B), settings, 0)
        return [result.program for result in (single.result_, *several)]

    roomy = searches()
    monkeypatch.setattr(context, "_SPARE_NODES", 50)
    assert searches() == roomy


def test_generations_limits_and_the_target_loss_are_kept():
    limited = {"limits": Limits(max_size=9)}
    model = fit(np.sin(5 * A), parameters=limited, population_size=20, generations=5)
    assert model.n_evaluations_ == 20 + 5 * 19
    assert max(formula.size for formula in model.front_) <= 9
    met = fit(100 * np.exp(A), target_loss=5000).result_
    assert met.stop_reason == "the target loss was met" and 0 < met.best.loss < 6000


def test_another_loss_ignores_an_outlier():
    y = np.where(np.arange(60) == 7, 500, A * B)
    model = fit(y, evaluations=3000, parameters={"loss": "absolute"}, genes=1, constants=0)
    assert model.sympy() == x0 * x1


@pytest.mark.parametrize("selection", ["roulette", "lexicase"])
def test_selections_go_by_name(selection):
    assert fit(A * B, selection=selection, genes=1).sympy() == x0 * x1


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"genes": 0}, "genes must be an integer"),
        ({"head": 2.5}, "head must be an integer"),
        ({"linking": "sin"}, "two arguments"),
        ({"linking": "max"}, "among the primitives"),
        ({"linking": "*", "cells": 2}, "only one"),
        ({"cells": 1, "cell_primitives": ["exp"]}, "among the primitives"),
        ({"constant_range": (2, 1)}, "high end"),
        ({"constant_range": 3}, "must be .low, high."),
        ({"constant_range": (0.2, 0.8), "whole_constants": True}, "no whole number"),
        ({"rates": {"mutaton": 0.1}}, "choose from mutation"),
        ({"rates": {"inversion": 2}}, "rate of inversion"),
        ({"rates": 0.1}, "rates must map"),
        ({"operators": [print]}, "operators must list"),
        ({"selection": "best"}, "unknown selection"),
    ],
    ids=str,
)
def test_bad_options_name_their_cause(options, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        fit(A, **options)


def datasets(*targets):
    return [Dataset.of(["x0", "x1"], X.T, target) for target in targets]


def test_outputs_share_their_definitions():
    options = symgp.GEPOptions(genes=2, head=3, cell_head=2, constants=0)
    settings = Settings("gep", primitives=ARITHMETIC, max_evaluations=30_000, options=options)
    results = search_outputs(datasets((A + B) ** 2, A * (A + B)), settings, 0)
    for result, law in zip(results, [(x0 + x1) ** 2, x0 * (x0 + x1)], strict=True):
        assert sympy.cancel(result.best.expression - law) == 0
        assert result.program.flat() == (result.best.expression,)
        assert result.evidence.level.name == "EXACT"
    assert set(results[0].program.definitions) & set(results[1].program.definitions)


def test_unfinished_outputs_still_come_from_one_chromosome():
    options = GEPOptions(genes=2, cell_head=1)
    settings = Settings("gep", primitives=ARITHMETIC, max_evaluations=2000, options=options)
    results = search_outputs(datasets(np.sin(5 * A), A**B, np.log(B)), settings, 0)
    definitions = [pair for result in results for pair in result.program.definitions]
    assert len(set(definitions)) == len(dict(definitions)) < len(definitions)


def cells(error_of, outputs=2, **options):
    (data,) = datasets(A)
    language, rng = Settings("gep", primitives=ARITHMETIC).language(data), np.random.default_rng(0)
    budget = Budget(max_evaluations=5000)
    return data, lambda: evolve_cells(
        language, data, outputs, error_of, GEPOptions(**options), budget, rng
    )


def test_cells_minimise_the_callers_error_and_it_sees_only_finite_values():
    def rows_wrong(values):
        assert values.shape == (2, 60) and np.isfinite(values).all()
        return np.sum((values[0] > values[1]) != (data.columns[0] > data.columns[1]))

    data, run = cells(rows_wrong)
    best, program, reason = run()
    assert (best.error, reason) == (0, "the target loss was met")
    assert (
        rows_wrong(np.array([evaluate(e, data.names, data.columns) for e in program.flat()])) == 0
    )


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"generations": 1}, "no formulas with a finite error"),
        ({"linking": "+"}, "leave out linking"),
        ({"selection": "lexicase"}, "one target"),
    ],
)
def test_cells_refuse_what_cannot_work(options, cause):
    with pytest.raises(ValueError, match=cause):
        cells(lambda values: np.nan, **options)[1]()
