import json
import time
from dataclasses import replace

import numpy as np
import pytest

from symgp.experiments.methods import Method
from symgp.experiments.numerics import column_symbols
from symgp.experiments.problems import MeasuredProblem, Problem, Variable
from symgp.experiments.runner import TimedRun, load_runs, run_method
from symgp.experiments.scoring import RunScore, score, score_runs
from symgp.experiments.store import read_lines

x0, x1 = column_symbols(2)
SUM = Problem("sum", x0 + x1, (Variable("a", 1, 2), Variable("b", 1, 2)), rows=20)
PRODUCT = replace(SUM, name="product", formula=x0 * x1)

# The warm-up uses seed 0, and the seed chooses the behaviour.
FAKE = """
import os, time

def fit(X, y, max_time, seed, answer="x0 + x1"):
    print("chatter")
    if seed == 1:
        raise ValueError("no luck")
    if seed == 2:
        os._exit(1)
    if seed == 3:
        time.sleep(60)
    if seed == 4:
        time.sleep(1.3 * max_time)
    return answer if seed != 5 else os.environ["OMP_NUM_THREADS"]
"""


@pytest.fixture
def method(tmp_path):
    (tmp_path / "fake.py").write_text(FAKE)
    return Method("fake", f"{tmp_path / 'fake.py'}:fit")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "results" / "runs.jsonl"


def stored(formula, **changes):
    return replace(TimedRun("m", "sum", 0, "setup", 10.0, 1.0, 1.0, formula, None), **changes)


def test_errors_crashes_and_hangs_are_recorded_and_the_rest_runs(method, path):
    runs = run_method(method, [SUM], path, seeds=[1, 2, 3, 0, 5], max_time=0.4)
    errors = ["ValueError: no luck", "the process died", "killed after 1.2 s", None, None]
    assert [run.error for run in runs] == errors
    assert [run.formula for run in runs[3:]] == ["x0 + x1", "1"]
    assert load_runs(method, [SUM], path, 0.4) == runs


def test_what_a_method_returns_beside_its_formula_is_stored(method, path):
    method = replace(method, options={"answer": {"formula": "x0", "outliers": [3]}})
    run_method(method, [SUM], path)
    (run,) = load_runs(method, [SUM], path)
    assert (run.formula, run.details) == ("x0", {"outliers": [3]})


def test_waiting_shows_as_a_disturbance_and_only_a_strict_method_misses_when_late(method, path):
    (lenient,) = run_method(method, [SUM], path, seeds=[4], max_time=0.5)
    (strict,) = run_method(replace(method, strict=True), [SUM], path, seeds=[4], max_time=0.5)
    assert lenient.disturbed
    assert lenient.error is None
    assert "1.2 times" in strict.error


def test_resuming_runs_only_what_is_missing_disturbed_or_changed(method, path):
    def newly_run(method, problems, **options):
        fresh = []
        run_method(method, problems, path, on_run=fresh.append, **options)
        # Load on the test machine must not count as a disturbance.
        lines = [{**line, "cpu_share": 1.0} for line in read_lines(path)]
        path.write_text("".join(json.dumps(line) + "\n" for line in lines))
        return sorted(run.problem for run in fresh)

    assert newly_run(method, [SUM]) == ["sum"]
    path.write_text(path.read_text() + '{"method": "cut sho')
    assert newly_run(method, [SUM, PRODUCT]) == ["product"]
    assert newly_run(method, [SUM, PRODUCT]) == []
    assert newly_run(method, [SUM, PRODUCT], redo=True, workers=2) == ["product", "sum"]
    disturbed = {**read_lines(path)[0], "seconds": 5.0, "cpu_share": 0.5}
    path.write_text(path.read_text() + json.dumps(disturbed) + "\n")
    assert newly_run(method, [SUM, PRODUCT]) == ["sum"]
    assert newly_run(method, [replace(SUM, noise=0.1), PRODUCT]) == ["sum"]
    assert newly_run(replace(method, options={"answer": "x0"}), [PRODUCT]) == ["product"]


def test_an_interruption_keeps_finished_runs_and_does_not_wait_for_the_next(method, path):
    def interrupt(run):
        time.sleep(0.1)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_method(method, [SUM], path, seeds=[0, 3], max_time=100, on_run=interrupt)
    assert [line["seed"] for line in read_lines(path)] == [0]


def test_a_method_that_cannot_start_is_reported_and_not_scored(path):
    with pytest.raises(RuntimeError, match="No module named 'absent'"):
        run_method(Method("absent", "absent:fit"), [SUM], path)
    assert not path.exists()


def test_verdicts_are_kept_and_a_failed_run_is_a_miss(path):
    runs = [stored("x0 + x1"), stored("x0"), stored("x0 + x1", error="late")]
    scores = score_runs(runs, [SUM], path)
    assert [found.exact for found in scores] == [True, False, False]
    assert score_runs(runs, [SUM], path, timeout=0) == scores
    (unjudged,) = score_runs(runs[:1], [SUM], path, timeout=0, redo=True)
    assert (unjudged.judged, unjudged.form) == (False, False)
    assert len(read_lines(path)) == 2


def test_measured_data_is_scored_on_its_test_rows():
    X = np.arange(1.0, 41.0)[:, None]
    problem = MeasuredProblem("line", X, 2 * X[:, 0])
    test_y = problem.held_out(7)[1]
    assert score(problem, "2*x0", 7) == RunScore(r2=1.0, nodes=3)
    assert score(problem, "2*x0 + 3", 7).r2 == pytest.approx(1 - 9 / np.var(test_y))
    assert score(problem, "sqrt(-x0)", 7).r2 is None
