"""Stores that version 0.2 wrote are read and resumed: nothing that they hold is run again."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression

import symgp
from papers.ferreira import experiment as ferreira
from papers.iac import experiment as iac
from symgp.experiments.grid import repeat
from symgp.experiments.methods import Method, symgp_method
from symgp.experiments.numerics import column_symbols
from symgp.experiments.problems import MeasuredProblem, Problem, Variable
from symgp.experiments.runner import run_method
from symgp.experiments.scoring import score_runs
from symgp.experiments.standings import Comparison

x0, x1 = column_symbols(2)
X = np.arange(1.0, 41.0)[:, None]
PROBLEMS = [
    Problem("ohm", x0 / x1, (Variable("U", 1, 5), Variable("R", 1, 5)), rows=50),
    MeasuredProblem("line", X, 2 * X[:, 0]),
]


@pytest.fixture
def stores(tmp_path):
    return shutil.copytree(Path(__file__).parent / "stores_0.2", tmp_path / "stores")


def refuse(record):
    pytest.fail(f"a stored run was made again: {record}")


def test_a_comparison_is_resumed(stores):
    methods = {name: name for name in ("auto", "gp", "taylor", "gep")}
    methods |= {"preset": "ssc", "operator": "hoist"}
    methods |= {"options": symgp.GPOptions(mutation_rate=0.1), "regressor": LinearRegression()}
    store = stores / "compare.jsonl"
    result = symgp.compare(
        methods, PROBLEMS, 1, max_evaluations=60, population_size=20, store=store, on_trial=refuse
    )
    assert Comparison.load(store) == result


def test_a_grid_is_resumed_and_extended(stores):
    fresh = []
    grid = {"sides": [4, 6, 8], "die": {"fair": "fair"}}
    records = repeat(dict, grid, store=stores / "repeat.jsonl", on_record=fresh.append)
    assert [record["sides"] for record in records] == [4, 6, 8]
    assert fresh == records[2:]


def test_timed_runs_and_their_verdicts_are_resumed(stores):
    method = symgp_method("plain", method="gp")
    runs = run_method(method, PROBLEMS, stores / "runs.jsonl", max_time=1, on_run=refuse)
    ohm, line = score_runs(runs, PROBLEMS, stores / "verdicts.jsonl", timeout=0)
    assert ohm.exact
    assert line.r2 == 1


def test_a_papers_comparison_is_resumed(tmp_path):
    store = shutil.copy(Path(iac.__file__).parent / "results" / "runs.jsonl", tmp_path)
    # The blind control is the paper's own code, whose digest depends on the version of Python.
    methods = iac.PAPER_METHODS | iac.OTHER_METHODS
    del methods["Blind IAC"]
    symgp.compare(
        methods,
        [iac.classic_problem("Koza-2")],
        1,
        max_evaluations=iac.FULL.budget,
        population_size=iac.FULL.population,
        primitives=iac.PRIMITIVES,
        loss="squared",
        store=store,
        keep_formulas=False,
        on_trial=refuse,
    )


def test_a_papers_grids_are_resumed(tmp_path):
    results = shutil.copytree(Path(ferreira.__file__).parent / "results", tmp_path / "results")
    ferreira.run(results, quick=False, on_record=refuse)


def test_one_kind_of_store_is_not_taken_for_another(stores):
    before = {path: path.read_bytes() for path in stores.iterdir()}
    with pytest.raises(ValueError, match="another kind of experiment"):
        run_method(Method("absent", "absent:fit"), PROBLEMS, stores / "compare.jsonl")
    with pytest.raises(ValueError, match="another kind of experiment"):
        score_runs([], PROBLEMS, stores / "runs.jsonl")
    with pytest.raises(ValueError, match="not written by a comparison"):
        Comparison.load(stores / "runs.jsonl")
    assert {path: path.read_bytes() for path in stores.iterdir()} == before
