import importlib
from pathlib import Path

import numpy as np
import pytest

from symgp.experiments.judge import read_answer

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
