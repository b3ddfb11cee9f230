import importlib
from pathlib import Path

import numpy as np
import pytest

from symgp.experiments.judge import judge, read_answer
from symgp.experiments.numerics import evaluate
from symgp.experiments.problems import load_suite, read_formula

BENCHMARKS = Path(__file__).parents[2] / "papers" / "benchmarks"


@pytest.fixture
def script(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    return importlib.import_module


@pytest.mark.parametrize(
    ("answer", "false"),
    [
        ("1.571*x0/(x0 + 0.998)", False),
        ("1.571/(1 + 0.998/x0)", False),
        ("pi*x0/(2*(x0 + 0.998))", True),
        ("11*x0/(7*x0 + 6.986) + 0.001", True),
        ("1.571*x0/(x0 + 1)", True),
        ("1.571*x0/(x0 + log(2) + 0.305)", True),
    ],
)
def test_a_false_constant_is_noticed(script, answer, false):
    truth = read_answer("1.5712*x0/(x0 + 0.9981)", 1)
    assert script("false_constants").is_false(read_answer(answer, 1), truth) == false


def test_false_constant_problems_are_clean_rounded_and_noisy_in_turn(script):
    module = script("false_constants")
    clean, rounded, noisy = problems = [module.make_problem(0, index) for index in range(3)]
    assert (clean.digits, clean.noise) == (17, 0)
    assert noisy.noise > 0
    y = rounded.sample()[1]
    assert np.array_equal(y, [float(f"{value:.10g}") for value in y])
    for problem in problems:
        assert module.is_accurate(problem.formula, problem)
        assert not module.is_accurate(1.1 * problem.formula, problem)
        assert not module.is_false(problem.formula, problem.formula)


@pytest.mark.parametrize(("file", "count"), [("laws.csv", 30), ("fresh_laws.csv", 40)])
def test_the_textbook_laws_sample_and_pass_the_judge(file, count):
    problems = load_suite(BENCHMARKS / file)
    assert len(problems) == count
    for problem in problems:
        assert problem.formula.free_symbols == set(problem.symbols)
        assert problem.sample()[1].std() > 0
        verdict = judge(problem, problem.formula)
        assert verdict.form and verdict.exact, problem.name


def test_other_row_counts_get_their_own_folder(script, tmp_path):
    run = script("run")
    options = run.make_parser().parse_args(["--suites", "laws", "--rows", "50", "--noise", "0.1"])
    assert run.folder_name("laws", options) == "laws-noise0.1-rows50"
    assert {problem.rows for problem in run.load_problems("laws", options, tmp_path)} == {50}


def test_gross_outliers_move_their_share_of_the_rows(script, tmp_path):
    run = script("run")
    options = run.make_parser().parse_args(["--suites", "laws", "--outliers", "0.02"])
    assert run.folder_name("laws", options) == "laws-outliers0.02"
    problem = run.load_problems("laws", options, tmp_path)[4]
    X, y = problem.sample()
    truth = evaluate(problem.formula, X)
    sizes = np.abs(y - truth)[y != truth] / truth.std()
    assert len(sizes) == 20 and sizes.min() >= 3 and sizes.max() <= 10
    assert judge(problem, problem.formula).form


def test_tables_for_false_claims_are_finite_and_varied(script):
    module = script("false_claims")
    for make, fewest in ((module.function_table, 10), (module.noise_table, 20)):
        tables = [make(0, index) for index in range(100)]
        assert len({table.name.split("/")[0] for table in tables}) == 4
        for X, y in (table.sample() for table in tables):
            assert fewest <= len(y) == len(X) <= 1000
            assert np.isfinite(y).all() and y.std() > 0


@pytest.mark.parametrize(
    ("answer", "holds"),
    [("39.6*x0**3/(exp(0.527*x0) - 1)", True), ("39.6*x0**3/(exp(0.527*x0) - 0.99)", False)],
)
def test_a_user_case_is_checked_by_form(script, answer, holds):
    has_form, x = script("user_case_checks").has_form, np.linspace(2, 21, 40)
    assert has_form(read_answer(answer, 1), "a*x**3/(exp(b*x) - 1)", x, a=39.7, b=0.528) == holds


@pytest.mark.parametrize(
    ("formula", "constants", "right", "wrong"),
    [
        (
            "c0 + c1*2**x",
            [0.4, 0.3],
            ["0.41 + 0.3*2**x0", "0.4 + exp(0.691*x0 - 1.2)"],
            ["0.4 + 0.3*exp(0.68*x0)", "0.3*2**x0", "0.4 + 0.3*2**x0 + 1e-4*x0"],
        ),
        (
            "c0*x**c1*exp(-x/c2)",
            [5, -1.23, 3],
            ["5*exp(-0.33*x0)/x0**(5/4)", "5.1*x0**(-1.22)*0.72**x0"],
            ["5*exp(-0.4*x0)/x0", "2.5*x0**(-1.23)", "50*exp(-x0/3)/x0**1.23"],
        ),
        (
            "c0*x**(3/2)",
            [7],
            ["7.1*x0*sqrt(x0)"],
            ["7*x0**1.501", "7*x0**(3/2) + 0.001", "7", "0", "log(-x0)", "nonsense("],
        ),
    ],
)
def test_a_historical_law_is_judged_by_form(script, formula, constants, right, wrong):
    formula = read_formula(formula, ["x", *(f"c{i}" for i in range(len(constants)))])
    X = np.linspace(0.5, 6, 20)[:, None]
    y = evaluate(formula, np.column_stack([X, np.tile(constants, (len(X), 1))]))
    law = script("historical").Law(formula, [1.2 * c for c in constants], X, y)
    assert [answer for answer in right + wrong if law.matches(answer)] == right


@pytest.mark.parametrize(("depth", "speed_up"), [(1, 1), (4, 4), (64, 8)])
def test_a_replay_is_limited_by_the_workers_and_by_the_jobs_planned(script, depth, speed_up):
    turns = [
        {"before": job, "work": 1, "sending": 0, "planned": range(job, job + depth)}
        for job in range(1000)
    ]
    run = script("replay").replay(turns, 8)
    assert run.work / run.seconds == pytest.approx(speed_up, rel=0.03)
    assert run.useful_late == pytest.approx(speed_up / 8, rel=0.03)
