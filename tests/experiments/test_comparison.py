import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline

import symgp
from symgp.cli.main import main
from symgp.experiments.entrants import estimators_of, problems_of
from symgp.experiments.standings import Comparison
from symgp.experiments.trial import EXACT

HARD = "exp(x)*sin(3*y); x:0:2"
SMALL = {"max_evaluations": 150, "population_size": 30, "rows": 30}
X = np.random.default_rng(0).uniform(1, 2, (40, 2))
y = 3 * X[:, 0] - X[:, 1]


def mate_times(factor):
    def crossover(parents, context, rng):
        child = context.builder.scale(factor, context.builder.intern(parents[1]))
        return [context.admit(child, parents[0])]

    return crossover


def untimed(result):
    return [replace(trial, cpu_seconds=0) for trial in result.trials]


def test_every_kind_of_method_gets_the_same_budget():
    methods = {
        "method": "gp",
        "preset": "ssc",
        "operator": "hoist",
        "options": symgp.GPOptions(mutation_rate=0.1),
        "own": mate_times(2),
        "estimator": symgp.SymbolicRegressor("iac", max_evaluations=5),
    }
    result = symgp.compare(methods, [HARD], 1, **SMALL)
    assert result.methods == tuple(methods)
    assert {trial.evaluations for trial in result.trials} == {150}
    for trial in result.trials:
        assert trial.error_after(150) == trial.train
        assert trial.error_after(0) == np.inf


def test_errors_are_those_of_the_formula_on_the_training_and_test_rows():
    (problem,) = problems_of(HARD, 30).values()
    (trial,) = symgp.compare("gp", HARD, [3], **SMALL).trials
    formula = symgp.parse(trial.formula)
    for (inputs, target), error in (
        (problem.sample(3), trial.train),
        (problem.held_out(3), trial.test),
    ):
        values = [float(formula.evalf(subs={"x": a, "y": b})) for a, b in inputs]
        assert error == pytest.approx(np.sqrt(np.mean((values - target) ** 2)) / target.std(), 1e-3)


def test_workers_change_nothing_and_can_run_a_local_operator():
    methods = {"own": mate_times(2), "trees": make_pipeline(ExtraTreesRegressor(2))}
    alone = symgp.compare(methods, [HARD], 2, **SMALL)
    assert untimed(symgp.compare(methods, [HARD], 2, n_jobs=2, **SMALL)) == untimed(alone)


def test_a_stored_trial_is_reused_only_if_all_is_the_same(tmp_path):
    def newly_run(method=None, problem=(X, y), seeds=1, **changes):
        fresh, options = [], {**SMALL, "store": tmp_path / "runs.jsonl", **changes}
        methods = {"m": method or mate_times(2)}
        symgp.compare(methods, {"p": problem}, seeds, on_trial=fresh.append, **options)
        return len(fresh)

    assert [newly_run(keep_formulas=False), newly_run(), newly_run()] == [1, 1, 0]
    assert newly_run(seeds=2) == 1
    assert newly_run(mate_times(3)) == newly_run(problem=(X, y + 1e-9)) == 1
    for change in ({"population_size": 20}, {"primitives": ["+"]}, {"rows": 20}, {"redo": True}):
        assert newly_run(**change) == 1
    assert len(Comparison.load(tmp_path / "runs.jsonl").trials) == 2
    assert newly_run(max_evaluations=100) == 1
    with pytest.raises(ValueError, match="mixes budgets"):
        Comparison.load(tmp_path / "runs.jsonl")


def test_a_fit_that_raises_stops_the_comparison_unless_told_to_go_on(tmp_path):
    def broken(parents, context, rng):
        raise RuntimeError("no luck")

    with pytest.raises(RuntimeError, match="no luck"):
        symgp.compare([broken], HARD, 1, **SMALL)
    fresh = []
    options = {"keep_going": True, "store": tmp_path / "runs", "on_trial": fresh.append, **SMALL}
    for _ in range(2):
        result = symgp.compare(["gp", broken], HARD, 1, **options)
    assert [trial.method for trial in fresh] == ["gp", "broken", "broken"]
    assert result.ranks()[0] == {"gp": 1, "broken": 2}
    assert "Failed" in result.summary().header


def test_arrays_frames_and_files_are_the_same_problem(tmp_path):
    frame = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "y": y})
    frame.to_csv(tmp_path / "plane.csv", index=False)
    (tmp_path / "suite.csv").write_text("name,formula,variables\nline,2*t,t:0:1\nbend,t^2,t:0:1\n")
    problems = [(X, y), frame, tmp_path / "plane.csv", str(tmp_path / "suite.csv")]
    medians = symgp.compare(LinearRegression(), problems, 1).medians()["LinearRegression"]
    assert medians.pop("bend") > 0.1
    assert medians == dict.fromkeys(["data 1", "data 2", "plane", "line"], EXACT)
    assert len(problems_of((X, y))) == len(problems_of(frame)) == 1
    assert len(problems_of(("x", "y"))) == 2


def test_a_shared_population_spares_one_that_was_chosen():
    methods = {"a": "standard", "b": "klx", "c": symgp.GPOptions(50), "d": symgp.TaylorOptions()}
    estimators = estimators_of(methods, population_size=300).values()
    assert [e.options.population_size for e in estimators] == [300, 100, 50, 300]
    assert [e.method for e in estimators] == ["gp", "gp", "gp", "taylor"]


@pytest.mark.parametrize(
    ("methods", "problems", "options", "message"),
    [
        (["gp", "ssx"], HARD, {}, "unknown method 'ssx'.*ssc"),
        (["gp", "gp"], HARD, {}, "two methods are called 'gp'"),
        ([LinearRegression], HARD, {}, "give an instance"),
        ([3], HARD, {}, "a method is"),
        ([], HARD, {}, "no method"),
        ("gp", "2 + 2", {}, "no variable"),
        ("gp", "x; x:2:1", {}, "low < high"),
        ("gp", (X[:3], y[:3]), {}, "needs 8 rows"),
        ("gp", HARD, {"seeds": 0}, "seeds must be"),
        ("gp", HARD, {"seeds": []}, "no seed"),
        ("gp", HARD, {"max_evaluations": 0}, "max_evaluations"),
        ("gp", HARD, {"populaton": 5}, "'populaton' is not a setting"),
    ],
)
def test_bad_input_is_named(methods, problems, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        symgp.compare(methods, problems, **options)


@pytest.mark.parametrize("text", ["1,2\n" * 10, "a;b\n" + "1,5;2,5\n" * 10])
def test_a_file_that_would_be_misread_is_refused(tmp_path, text):
    (tmp_path / "odd.csv").write_text(text)
    with pytest.raises(ValueError, match="not a plain CSV table"):
        problems_of(tmp_path / "odd.csv")


def test_the_command_line(tmp_path, capsys):
    rows = (f"{t};{a};{b}".replace(".", ",") for (a, b), t in zip(X, y, strict=True))
    (tmp_path / "plane.csv").write_text("Y;a;b\n" + "\n".join(rows))
    (tmp_path / "mine.py").write_text("def keep(parents, context, rng):\n    return parents[:1]\n")
    methods = f"gp,{tmp_path / 'mine.py'}:keep,sklearn.linear_model:LinearRegression"
    command = ["compare", HARD, str(tmp_path / "plane.csv"), "--target", "y", "--methods", methods]
    command += ["--seeds", "2", "--max-evaluations", "60", "--population-size", "20"]
    command += ["--store", str(tmp_path / "runs.jsonl")]
    assert main([*command, "--json"]) == 0
    medians = json.loads(capsys.readouterr().out)["medians"]
    assert list(medians) == ["gp", "keep", "LinearRegression"]
    assert medians["LinearRegression"]["plane"] == EXACT
    assert main([*command, "--latex"]) == 0
    assert capsys.readouterr().out.count(r"\toprule") == 2
    assert len((tmp_path / "runs.jsonl").read_text().splitlines()) == 12
    for wrong in (["--methods", "absent:name"], ["--plot", "curves.doc"]):
        assert main([*command, *wrong]) == 2
        assert wrong[1] in capsys.readouterr().err
