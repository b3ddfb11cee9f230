"""How often does a random constant come back as a fraction, an integer or a closed form?"""

import argparse
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import sympy
from tables import RESULTS, publish

from symgp.experiments.judge import read_answer
from symgp.experiments.methods import symgp_method
from symgp.experiments.numerics import Array, column_symbols, evaluate
from symgp.experiments.problems import Problem, Variable, typed
from symgp.experiments.runner import run_method
from symgp.experiments.tables import ResultsTable

x, z = column_symbols(2)
a, b, c = CONSTANTS = sympy.symbols("a b c", positive=True)
# No constant is redundant in any of these, so a faithful answer has at least as many floats.
SHAPES = (
    a * x,
    a * x + b,
    a * x * z,
    a * x / z**2,
    a * sympy.sqrt(x * z),
    a * x**2 - b * z + c,
    a * x / (b + x),
    a * x ** (b / 4),
    a * sympy.exp(-b * x / 4),
    a * sympy.log(x) + b * z,
    a * sympy.sin(b * x),
    z * sympy.sqrt(a + b * x**2),
)
KINDS = ("full precision", "rounded to 4 to 10 digits", "noise of 1e-8 to 1e-3")
ROW_COUNTS = (20, 100, 1000)
MAX_TIME = 5.0


@dataclass(frozen=True)
class RoundedProblem(Problem):
    """A problem whose target is written with `digits` significant digits."""

    digits: int = 17

    def sample(self, seed: int = 0) -> tuple[Array, Array]:
        X, y = super().sample(seed)
        return X, typed(y, self.digits)


def make_problem(seed: int, index: int) -> RoundedProblem:
    """A random shape with constants that are log-uniform on [0.2, 8]. Kinds of data take turns."""
    rng = np.random.default_rng([seed, index])
    values = np.exp(rng.uniform(np.log(0.2), np.log(8), len(CONSTANTS)))
    shape = SHAPES[rng.integers(len(SHAPES))]
    formula = shape.xreplace(dict(zip(CONSTANTS, map(sympy.Float, values), strict=True)))
    variables = (Variable("x", 0.5, 3), Variable("z", 0.5, 3))
    problem = RoundedProblem(f"{seed}-{index}", formula, variables, int(rng.choice(ROW_COUNTS)))
    changes = [{}, {"digits": int(rng.integers(4, 11))}, {"noise": 10 ** rng.uniform(-8, -3)}]
    return replace(problem, **changes[index % len(KINDS)])


def has_exact_constant(part: sympy.Expr) -> bool:
    """Whether there is an exact number other than a sign, a 1 or an exponent."""
    if part.is_number:
        return not part.is_Float and abs(part) not in (0, 1)
    children = [part.base] if part.is_Pow and part.exp.is_Rational else part.args
    return any(map(has_exact_constant, children))


def is_false(answer: sympy.Expr, truth: sympy.Expr) -> bool:
    """Whether the answer shows an exact constant, or lost a float to an unwritten 1 or a power."""

    def floats(formula: sympy.Expr) -> int:
        return len({abs(number) for number in formula.atoms(sympy.Float)})

    return has_exact_constant(answer) or floats(answer) < floats(truth)


def is_accurate(answer: sympy.Expr, problem: RoundedProblem) -> bool:
    """Whether it is about as near the truth as the data are."""
    X, y = problem.sample()
    truth = evaluate(problem.formula, X)
    allowed = 3 * np.linalg.norm(y - truth) + 1e-9 * np.linalg.norm(truth)
    return bool(np.linalg.norm(evaluate(answer, X) - truth) <= allowed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--results", type=Path, default=RESULTS)
    parser.add_argument("--redo", action="store_true", help="repeat stored fits")
    options = parser.parse_args()
    folder = options.results / "false-constants"
    problems = [make_problem(options.seed, index) for index in range(options.count)]
    runs = run_method(
        symgp_method(),
        problems,
        folder / "symgp.jsonl",
        max_time=MAX_TIME,
        workers=options.workers,
        redo=options.redo,
    )
    counts = np.zeros((len(KINDS), 4), int)
    cases = []
    for index, (problem, run) in enumerate(zip(problems, runs, strict=True)):
        kind = index % len(KINDS)
        if run.formula is None:
            counts[kind] += [1, 1, 0, 0]
            continue
        answer = read_answer(run.formula, len(problem.variables))
        false = is_false(answer, problem.formula)
        counts[kind] += [1, 0, is_accurate(answer, problem), false]
        if false:
            cases.append([problem.name, KINDS[kind], str(problem.formula), run.formula])
    rows = [
        [kind, *map(str, numbers)]
        for kind, numbers in zip([*KINDS, "all"], [*counts, counts.sum(axis=0)], strict=True)
    ]
    header = ["Target", "Fits", "Failed", "Accurate", "False constant"]
    tables = [ResultsTable("Fits of formulas with random constants", header, rows)]
    if cases:
        tables.append(
            ResultsTable("False constants", ["Fit", "Target", "Truth", "Answer"], cases, 4)
        )
    publish(folder, tables)


if __name__ == "__main__":
    main()
