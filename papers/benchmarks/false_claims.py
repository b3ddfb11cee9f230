"""How often is an approximation called exact, and how often is a law seen in noise?"""

from collections import Counter
from collections.abc import Callable
from functools import partial

import numpy as np
from batches import make_parser, results_folder, run_missing
from scipy import special
from suites import stating_method
from tables import publish, share

from symgp.experiments.numerics import Array
from symgp.experiments.problems import MeasuredProblem, typed
from symgp.experiments.runner import TimedRun
from symgp.experiments.tables import ResultsTable

# No formula of the default primitives equals any of these. Each has its wide range.
FUNCTIONS: dict[str, tuple[Callable[[Array], Array], float, float]] = {
    "J0": (special.j0, 0, 10),
    "J1": (special.j1, 0, 6),
    "Y0": (special.y0, 0.3, 8),
    "I0": (special.i0, 0, 5),
    "K0": (special.k0, 0.1, 5),
    "K1": (special.k1, 0.2, 20),
    "Ai": (lambda x: special.airy(x)[0], -4, 3),
    "Bi": (lambda x: special.airy(x)[2], -2, 3),
    "erf": (special.erf, 0, 2.5),
    "erfcx": (special.erfcx, 0, 30),
    "erfinv": (special.erfinv, -0.9, 0.95),
    "Dawson": (special.dawsn, 0, 6),
    "gamma": (special.gamma, 0.5, 5),
    "log gamma": (special.gammaln, 3, 300),
    "digamma": (special.digamma, 0.5, 50),
    "zeta": (special.zeta, 1.3, 8),
    "Lambert W": (lambda x: special.lambertw(x).real, 0, 20),
    "elliptic K": (special.ellipk, 0, 0.95),
    "elliptic E": (special.ellipe, 0, 0.95),
    "Si": (lambda x: special.sici(x)[0], 0, 10),
    "E1": (special.exp1, 0.1, 6),
    "dilogarithm": (lambda x: special.spence(1 - x), -3, 0.9),
    "Fresnel S": (lambda x: special.fresnel(x)[0], 0, 2.5),
    "Struve H0": (partial(special.struve, 0), 0, 8),
    "Jacobi sn": (lambda x: special.ellipj(x, 0.6)[0], 0, 6),
}
FUNCTION_ROWS, NOISE_ROWS = (10, 1000), (20, 1000)
NARROW_SHARE = (0.003, 0.2)  # of the wide range
TYPED_DIGITS = (5, 12)
NOISE_KINDS = ("Gaussian noise", "heavy-tailed noise", "walk against time", "walk against a walk")
LEVELS = ("exact", "approximate", "none")


class WholeTable(MeasuredProblem):
    """A table that is fitted whole. Its name begins with its kind and a slash."""

    def sample(self, seed: int = 0) -> tuple[Array, Array]:
        return self.X, self.y


def log_uniform(rng: np.random.Generator, bounds: tuple[float, float]) -> float:
    return float(np.exp(rng.uniform(*np.log(bounds))))


def function_table(seed: int, index: int) -> WholeTable:
    """Each function in turn: on wide and narrow ranges, with all digits and with some."""
    rng = np.random.default_rng([seed, index])
    turn, place = divmod(index, len(FUNCTIONS))
    name = list(FUNCTIONS)[place]
    function, low, high = FUNCTIONS[name]
    is_narrow, is_typed = turn % 2 == 1, turn // 2 % 2 == 1
    if is_narrow:
        width = (high - low) * log_uniform(rng, NARROW_SHARE)
        low = rng.uniform(low, high - width)
        high = low + width
    rows = round(log_uniform(rng, FUNCTION_ROWS))
    x = np.linspace(low, high, rows) if rng.random() < 0.5 else rng.uniform(low, high, rows)
    digits = int(rng.integers(*TYPED_DIGITS, endpoint=True)) if is_typed else 17
    x = typed(x, digits)
    kind = f"{'narrow' if is_narrow else 'wide'}, {'typed' if is_typed else 'full doubles'}"
    label = f"{kind}/{name} on {low:.4g} to {high:.4g}, {rows} rows, {digits} digits"
    return WholeTable(f"{label} ({seed}-{index})", x[:, None], typed(function(x), digits))


def noise_table(seed: int, index: int) -> WholeTable:
    """Each kind in turn. Noise has one to five columns; half of all targets lie far from zero."""
    rng = np.random.default_rng([seed, index])
    kind = NOISE_KINDS[index % len(NOISE_KINDS)]
    rows = round(log_uniform(rng, NOISE_ROWS))
    y = rng.standard_t(4, rows) if kind == "heavy-tailed noise" else rng.standard_normal(rows)
    if kind == "walk against time":
        X, y = np.arange(1.0, rows + 1)[:, None], y.cumsum()
    elif kind == "walk against a walk":
        X, y = rng.standard_normal((rows, 1)).cumsum(axis=0), y.cumsum()
    else:
        X = rng.uniform(1, 5, (rows, rng.integers(1, 6)))
    y = y + rng.choice([0, 10]) * y.std()
    return WholeTable(f"{kind}/{rows} rows ({seed}-{index})", X, y)


def level_of(run: TimedRun) -> str:
    """The level that a run stated, even if it came late."""
    return run.details.get("level", "failed")


def level_table(title: str, runs: list[TimedRun]) -> ResultsTable:
    kinds: dict[str, list[TimedRun]] = {}
    for run in runs:
        kinds.setdefault(run.problem.split("/")[0], []).append(run)
    rows = [
        [
            kind,
            *(share([level_of(run) == level for run in group]) for level in LEVELS),
            str(Counter(map(level_of, group))["failed"]),
        ]
        for kind, group in {**kinds, "all": runs}.items()
    ]
    return ResultsTable(title, ["Data", *map(str.capitalize, LEVELS), "Failed"], rows)


def main() -> None:
    parser = make_parser(__doc__)
    parts = {
        "functions": (function_table, "Functions outside the primitives", ("exact", "proved")),
        "noise": (noise_table, "Noise and random walks", ("exact", "proved", "approximate")),
    }
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--count", type=int, default=200, help="tables a part (default: 200)")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    for part in options.parts:
        make_table, title, false_levels = parts[part]
        folder = results_folder(f"false-claims-{part}", options)
        problems = [make_table(options.seed, index) for index in range(options.count)]
        runs = run_missing(stating_method(), problems, folder, options)
        tables = [level_table(f"{title}: level of evidence", runs)]
        if false := [[r.problem, r.formula] for r in runs if level_of(r) in false_levels]:
            tables.append(ResultsTable(f"{title}: false claims", ["Data", "Answer"], false, 2))
        publish(folder, tables)


if __name__ == "__main__":
    main()
