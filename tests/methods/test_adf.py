import json
import runpy
from pathlib import Path

import numpy as np
import pytest
import sympy

import symgp
from symgp import ADFOptions, SymbolicRegressor
from symgp.algebra.canonical import Builder
from symgp.algebra.meter import Event
from symgp.engine.budget import Budget
from symgp.semantics.case_table import CaseTable

KOZA = Path(__file__).parents[2] / "papers" / "koza" / "experiment.py"


def test_the_program_is_the_model():
    columns = dict(zip("xy", np.random.default_rng(0).uniform(-1, 1, (2, 40)), strict=True))
    target = sum(column**3 + column for column in columns.values())
    definitions = 0
    for seed in range(3):
        model = SymbolicRegressor(
            method="adf",
            primitives=["+", "*"],
            options=ADFOptions(population_size=200),
            max_evaluations=800,
            random_state=seed,
        ).fit(columns, target)
        program = model.result_.program
        definitions += len(program.definitions)
        assert model.score(columns, target) > 0.5
        for form in (program, program.flat()[0]):
            np.testing.assert_allclose(CaseTable(columns).values(form), model.predict(columns))
    assert definitions


@pytest.mark.parametrize(
    "settings", [{"arities": []}, {"arities": [0]}, {"arities": 2}, {"mutation": "point"}]
)
def test_bad_options_are_refused(settings):
    with pytest.raises((ValueError, TypeError), match=r"arit|mutation"):
        ADFOptions(**settings)


def test_effort_follows_its_definition():
    effort = runpy.run_path(KOZA)["effort"]
    # Half succeed by generation 4, and 0.5**7 < 0.01: that is 7 runs of 5 generations.
    least, at, (low, high) = effort([4] * 5 + [40], 10, 100, 50)
    assert (least, at) == (100 * 5 * 7, 4) and low < least < high
    assert effort([2] * 10, 10, 100, 50)[0] == 300
    assert effort([], 10, 100, 50)[0] is None


def test_the_experiment_runs(tmp_path):
    runpy.run_path(KOZA)["main"](["--quick", "--output", str(tmp_path)])
    records = [json.loads(line) for line in (tmp_path / "runs.jsonl").read_text().splitlines()]
    assert len(records) == 8 and all(r["solved"] == (r["misses"] == 0) for r in records)
    assert (tmp_path / "report.tex").read_text().count("even-5-parity") == 2


def test_nested_extremes_fold_and_are_paid_for(monkeypatch):
    counted = []
    monkeypatch.setattr(Budget, "count", lambda self, event, *_, **__: counted.append(event))
    X = np.random.default_rng(0).uniform(1, 3, (20, 2))
    options = symgp.ADFOptions(population_size=20, generations=0)
    model = symgp.SymbolicRegressor("adf", ["+", "max"], options=options, random_state=0)
    model.fit(X, np.sin(X[:, 0] * X[:, 1]))
    assert Event.SYMPY_SIGNS in counted
    builder = Builder()
    assert builder.apply(sympy.Max, *map(builder.number, (1, 3, 2))).value == 3
