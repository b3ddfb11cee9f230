import json
import subprocess
import sys
import time

import numpy as np
import pytest

import symgp
from symgp import GPOptions, SymbolicRegressor
from symgp.methods.plain_search import PlainSearch
from symgp.saving import files
from symgp.search.default_search import DefaultSearch

rng = np.random.default_rng(0)
X = {"a": rng.uniform(1, 4, 60), "b": rng.uniform(1, 4, 60)}
Y = np.sin(X["a"] * np.exp(np.cos(3 * X["b"]))) / X["b"] + np.log(X["a"] + np.sin(5 * X["b"]) + 1)


def outcome(model):
    return model.front_, model.sympy(), model.n_evaluations_, model.derivation_


@pytest.mark.parametrize(
    ("evaluations", "parameters"),
    [
        (5000, {}),
        (600, {"method": "gp", "options": GPOptions(60)}),
        (600, {"method": "gp", "options": GPOptions.preset("gsgp", population_size=60)}),
        (600, {"method": "gep", "options": symgp.GEPOptions(population_size=40)}),
        (600, {"method": "adf", "options": symgp.ADFOptions(population_size=60)}),
    ],
    ids=["auto", "gp", "gsgp", "gep", "adf"],
)
def test_going_on_from_a_checkpoint_equals_an_unbroken_run(
    evaluations, parameters, tmp_path, monkeypatch
):
    def model(**more):
        return SymbolicRegressor(max_evaluations=evaluations, **parameters, **more)

    path, written, write = tmp_path / "run.json", [], files.write
    monkeypatch.setattr("symgp.engine.workers._WORK_BEFORE_WORKERS", 0)
    monkeypatch.setattr(files, "write", lambda _, saved: written.append(saved))
    monkeypatch.setattr("symgp.engine.checkpoints._SEARCH_PER_CHECKPOINT", 0)
    unbroken = model(random_state=1).fit(X, Y, checkpoint=path, checkpoint_every=0)
    checkpoints = written[len(written) * 2 // 3], written[-2]
    assert len(written) > 6
    for saved in checkpoints:
        write(path, saved)
        assert outcome(model().fit(X, Y, checkpoint=path, resume=True)) == outcome(unbroken)


@pytest.mark.parametrize("parameters", [{}, {"method": "gp", "options": GPOptions(100)}])
def test_a_warm_start_with_a_larger_budget_equals_one_run(parameters, tmp_path):
    model = SymbolicRegressor(max_evaluations=1300, random_state=1, **parameters)
    model.fit(X, Y).save(tmp_path / "run.json")
    warm = symgp.load(tmp_path / "run.json").set_params(warm_start=True, max_evaluations=1800)
    steps = []
    warm.fit(X, Y, on_progress=steps.append)
    assert steps[0].evaluations > 900
    assert outcome(warm) == outcome(model.set_params(max_evaluations=1800).fit(X, Y))


def test_a_warm_start_on_other_rows_begins_from_the_front():
    truth = "sin(a*exp(cos(3*b)))/b"
    target = symgp.impact(symgp.parse(truth), X)[0].outputs
    model = SymbolicRegressor(max_evaluations=3, prior=symgp.Prior([truth]), warm_start=True)
    model.fit(X, target).set_params(prior=None).fit(X, 2 * target)
    assert model.sympy() == 2 * symgp.parse(truth)
    with pytest.raises(ValueError, match="same columns"):
        model.fit({"a": X["a"]}, target)


def test_other_data_or_settings_are_refused_and_the_file_stays(tmp_path):
    path = tmp_path / "run.json"

    def interrupt(_):
        raise KeyboardInterrupt

    model = SymbolicRegressor(max_evaluations=5).fit(X, Y, on_progress=interrupt, checkpoint=path)
    before = path.read_bytes()
    with pytest.raises(ValueError, match="the data is not the same"):
        model.fit(X, Y + 1e-9, checkpoint=path, resume=True)
    with pytest.raises(ValueError, match="the setting loss is not the same"):
        model.set_params(loss="robust").fit(X, Y, checkpoint=path, resume=True)
    with pytest.raises(ValueError, match="unfinished run"):
        model.fit(X, Y, checkpoint=path)
    assert path.read_bytes() == before


def test_a_killed_command_resumes_in_a_new_process(tmp_path):
    table, path = tmp_path / "table.csv", tmp_path / "run.json"
    np.savetxt(table, np.c_[X["a"], X["b"], Y], delimiter=",", header="a,b,y", comments="")
    command = [sys.executable, "-m", "symgp", "fit", table, "--json", "--population", "200"]
    budget = ["--max-evaluations", "20000", "--checkpoint-every", "0"]
    with subprocess.Popen([*command, *budget, "--save", path], stdout=subprocess.DEVNULL) as first:
        while first.poll() is None and not (path.exists() and symgp.load(path).n_evaluations_):
            time.sleep(0.01)
        first.kill()
    resumed = json.loads(subprocess.check_output([*command, "--resume", path]))
    unbroken = SymbolicRegressor(
        "gp", options=GPOptions(200), max_evaluations=20000, random_state=0
    )
    assert outcome(symgp.load(path)) == outcome(unbroken.fit(X, Y))
    assert resumed["statistics"]["evaluations"] == 20000


def test_a_fit_that_fails_leaves_the_path_as_it_was(tmp_path):
    path, fresh = tmp_path / "run.json", tmp_path / "fresh.json"
    symgp.fit_formula("k*a", X, Y, checkpoint=path)
    before = path.read_bytes()
    for checkpoint in (path, fresh):
        with pytest.raises(ValueError, match="undefined"):
            symgp.fit_formula("log(k - a)", X, Y, {"k": -9}, checkpoint=checkpoint)
    assert path.read_bytes() == before
    assert list(tmp_path.iterdir()) == [path]


def test_a_warm_start_replaces_no_unfinished_run_but_its_own(tmp_path):
    def interrupt(_):
        raise KeyboardInterrupt

    path = tmp_path / "run.json"
    first, other = (SymbolicRegressor(max_evaluations=3, warm_start=True) for _ in range(2))
    first.fit(X, Y, on_progress=interrupt, checkpoint=path)
    with pytest.raises(ValueError, match="unfinished run"):
        other.fit(X, -Y).fit(X, -Y, checkpoint=path)
    first.fit(X, Y, checkpoint=path)


@pytest.mark.parametrize(("method", "search"), [("auto", DefaultSearch), ("gp", PlainSearch)])
def test_ctrl_c_while_a_state_is_being_rebuilt_loses_nothing(method, search, tmp_path, monkeypatch):
    path, restore = tmp_path / "run.json", search.restore
    model = SymbolicRegressor(method, max_evaluations=1200, random_state=0)
    before = model.fit(X, Y, checkpoint=path).result_

    def interrupted(self, place):
        restore(self, place)
        self.budget.count_evaluations(5000, 1)
        raise KeyboardInterrupt

    monkeypatch.setattr(search, "restore", interrupted)
    after = model.set_params(max_evaluations=9000).fit(X, Y, checkpoint=path, resume=True).result_
    assert after.stop_reason == "it was interrupted"
    assert (after.front, after.history, after.statistics) == (
        before.front,
        before.history,
        before.statistics,
    )


def test_resuming_with_less_than_was_spent_ends_at_once():
    model = SymbolicRegressor(max_evaluations=5000, random_state=0, warm_start=True)
    before = model.fit(X, Y).front_
    assert model.result_.state.place.episodes > 1
    after = model.set_params(max_evaluations=1).fit(X, Y)
    assert (after.front_, after.result_.stop_reason) == (before, "the evaluation limit was reached")
