"""Does symgp rediscover nine historical laws from their raw columns?"""

import argparse
import csv
from contextlib import closing
from pathlib import Path

import numpy as np
import sympy
from scipy.optimize import least_squares
from tables import RESULTS, publish

from symgp.experiments.judge import MAX_ERROR_BEFORE_REFIT, most_nodes, read_answer
from symgp.experiments.methods import GRACE, symgp_method
from symgp.experiments.numerics import Array, column_symbols, count_nodes, evaluate, numpy_function
from symgp.experiments.problems import load_measured, read_formula
from symgp.experiments.processes import one_thread_process
from symgp.experiments.runner import warm_up
from symgp.experiments.store import append_line
from symgp.experiments.tables import ResultsTable

WORKLOADS = Path(__file__).resolve().parent / "workloads.py"
SAME_VALUES = 1e-8
TINY = 1e-150  # the judge keeps well clear of underflow, which Planck's data reaches
RATE_TOLERANCE, EXPONENT_TOLERANCE, CONSTANT_TOLERANCE = 0.01, 0.05, 0.25
# Rough values of c0, c1, ..., from which the judge fits each law. The search never sees them.
STARTS = {
    "hubble": [500],
    "kepler": [365],
    "newton": [7e-11],
    "planck": [1.5e-50, 4.8e-11],
    "leavitt": [-1, 15],
    "schechter": [0.1, -1.2, 2.5e8],
    "bode": [0.4, 0.3],
    "ideal_gas": [8],
    "rydberg": [9e-8],
}
ADDITIVE_NOISE = ("hubble", "leavitt")  # the others span decades, and are fitted by relative error


class Law:
    """A formula with free constants c0, c1, ..., fitted to its data by SciPy.

    `formula` is over x0, x1, ..., with the constants as further columns after those of X.
    """

    def __init__(
        self, formula: sympy.Expr, start: list[float], X: Array, y: Array, relative: bool = True
    ) -> None:
        self._columns, self._max_nodes = X.shape[1], most_nodes(formula)
        symbols = column_symbols(self._columns + len(start))
        constants = symbols[self._columns :]
        exponents = {power.exp for power in formula.atoms(sympy.Pow)}
        tolerances = [
            EXPONENT_TOLERANCE if c in exponents else CONSTANT_TOLERANCE for c in constants
        ]
        for index, constant in enumerate(constants):
            if not (formula / constant).has(constant):
                tolerances[index] = np.inf  # an overall factor shows in the values
        # 2**n is read as exp(log(2)*n), whose rate may be a little off.
        stretch = sympy.Symbol("stretch")
        stretched = formula.replace(
            lambda part: part.is_Pow and part.base.is_number and not part.exp.is_number,
            lambda power: power.base ** (stretch * power.exp),
        )
        self._function = numpy_function(stretched, [*symbols, stretch])
        self._tolerances = np.array([*tolerances, RATE_TOLERANCE])
        self._X = X
        X, y = X[np.abs(y) > TINY], y[np.abs(y) > TINY]
        self.constants = self._fit(X, y, np.array([*start, 1.0]), np.abs(y) if relative else 1.0)

    def values(self, X: Array, constants: Array) -> Array:
        return self._function(*X.T, *constants)

    def _fit(
        self, X: Array, y: Array, start: Array, scale: Array | float, stretch: bool = False
    ) -> Array:
        """Constants move by factors, as they range from 1e-50 to 1e8."""
        free = np.eye(len(start))[: None if stretch else -1]
        with np.errstate(all="ignore"):
            fit = least_squares(
                lambda steps: (self.values(X, start * np.exp(steps @ free)) - y) / scale,
                np.zeros(len(free)),
                method="lm",
                xtol=1e-15,
                ftol=1e-15,
                gtol=1e-15,
            )
            return start * np.exp(fit.x @ free)

    def matches(self, text: str) -> bool:
        """Whether the answer, as printed, is this law with constants near the fitted ones.

        The law is fitted to the answer and not the reverse, so no spare term can be fitted away.
        """
        try:
            answer = read_answer(text, self._columns)
        except ValueError:
            return False
        if count_nodes(answer) > self._max_nodes:
            return False
        rows = np.tile(self._X, (10, 1))
        X = np.vstack([self._X, rows * 3 ** np.random.default_rng(0).uniform(-1, 1, rows.shape)])
        X = X[np.abs(self.values(X, self.constants)) > TINY]
        y, expected = evaluate(answer, X), self.values(X, self.constants)
        if not (np.isfinite(y).all() and y.all()):
            return False
        if np.median(np.abs(y / expected - 1)) > MAX_ERROR_BEFORE_REFIT:
            return False
        # Far out in an exponential tail, the first fit would start too far from the answer.
        near = np.abs(y / expected - 1) < 1
        constants = self._fit(X[near], y[near], self.constants, np.abs(y[near]), stretch=True)
        with np.errstate(all="ignore"):
            return bool(
                np.all(np.abs(self.values(X, constants) / y - 1) < SAME_VALUES)
                and np.all(np.abs(constants / self.constants - 1) <= self._tolerances)
            )


def load_laws(folder: Path) -> dict[str, tuple[Law, list[str], Array, Array]]:
    """Each law of index.csv by name, with its columns' names, inputs and target."""
    laws = {}
    for record in csv.DictReader((folder / "index.csv").read_text("utf-8").splitlines()):
        name = record["name"]
        path = folder / f"{name}.csv"
        columns = next(csv.reader(path.read_text("utf-8").splitlines()))[:-1]
        constants = [f"c{index}" for index in range(len(STARTS[name]))]
        formula, data = read_formula(record["formula"], columns + constants), load_measured(path)
        law = Law(formula, STARTS[name], data.X, data.y, relative=name not in ADDITIVE_NOISE)
        laws[name] = law, columns, data.X, data.y
    return laws


def shown(text: str, columns: list[str]) -> str:
    """The formula in the columns' names, with floats cut to 4 digits."""
    formula = read_answer(text, len(columns))
    names = dict(zip(column_symbols(len(columns)), map(sympy.Symbol, columns), strict=True))
    floats = {number: sympy.Float(number, 4) for number in formula.atoms(sympy.Float)}
    return str(formula.xreplace(names | floats)).replace("opaque_", "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds laws/")
    parser.add_argument("--max-time", type=float, default=10.0)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--results", type=Path, default=RESULTS)
    options = parser.parse_args()
    max_time, seed = options.max_time, options.seed
    name = "historical"
    if max_time != parser.get_default("max_time"):
        name += f"-{max_time:g}s"
    if seed != parser.get_default("seed"):
        name += f"-seed{seed}"
    folder = options.results / name
    try:
        laws = load_laws(options.data / "laws")
    except (OSError, ValueError) as error:
        parser.exit(1, f"{error}\n")
    (folder / "fronts.jsonl").unlink(missing_ok=True)
    lines, totals = [], np.zeros(2, int)
    with closing(one_thread_process()) as process:
        for name, (law, columns, X, y) in laws.items():
            if not process.running:
                warm_up(process, symgp_method(), max_time)
            result = process.call(f"{WORKLOADS}:fit_table", 3 * max_time + 5, X, y, max_time, seed)
            fit, verdicts = result.value, [False, False]
            seconds, text = result.seconds, result.error
            if not result.error:
                append_line(folder / "fronts.jsonl", {"name": name, **fit})
                seconds, text = fit["seconds"], shown(fit["picked"], columns)
                if seconds > GRACE * max_time:
                    text += " (too late)"
                else:
                    verdicts = [any(map(law.matches, fit["front"])), law.matches(fit["picked"])]
            totals += verdicts
            lines.append([name, text, *("yes" if v else "no" for v in verdicts), f"{seconds:.2f}"])
    lines.append(["all", "", *(f"{total} of {len(laws)}" for total in totals), ""])
    header = ["Law", "Picked formula", "On the front", "Picked", "Seconds"]
    publish(folder, [ResultsTable(f"Historical laws in {max_time:g} s", header, lines, 2)])


if __name__ == "__main__":
    main()
