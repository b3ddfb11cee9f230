"""The cases of `user_cases.py`. Each fits its data, and says which of its claims hold."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
import sympy
from curves import Case, Family
from scipy import integrate, signal, special
from suites import rows_of

import symgp
from symgp.experiments.methods import formula_text
from symgp.experiments.numerics import Array, count_nodes
from symgp.experiments.problems import Variable

Claims = dict[str, bool]
CASES: dict[str, Callable[["Bench"], Claims]] = {}
x0, x1 = sympy.symbols("x0 x1")
DEFAULT_SECONDS = 30


@dataclass
class Bench:
    """What a case works with: the data folder, a seed, the budget, and its latest model."""

    data: Path
    seed: int
    max_time: float | None = None
    max_evaluations: int | None = None
    model: symgp.SymbolicRegressor | None = None
    rng: np.random.Generator = field(init=False)

    def __post_init__(self) -> None:
        self.rng = np.random.default_rng(self.seed)

    def read(self, name: str, *columns: str, **where: str) -> list[Array]:
        rows = rows_of(self.data / "real" / f"{name}.csv")
        rows = [row for row in rows if all(row[key] == value for key, value in where.items())]
        return [np.array([float(row[column]) for row in rows]) for column in columns]

    def noisy(self, curve: Array, level: float) -> Array:
        """The curve with noise of this share of its deviation."""
        return curve + level * curve.std() * self.rng.standard_normal(len(curve))

    def fit(self, X: Array, y: Array, primitives: list | None = None, **errors) -> sympy.Expr:
        budget = {"max_time": self.max_time, "max_evaluations": self.max_evaluations}
        model = symgp.SymbolicRegressor(primitives=primitives, random_state=self.seed, **budget)
        self.model = model.fit(X.reshape(len(y), -1), y, **errors)
        return model.sympy()

    def predict(self, x: Array | list[float]) -> Array:
        return self.model.predict(np.reshape(x, (-1, 1)))

    @property
    def outliers(self) -> list[int]:
        return list(self.model.result_.outliers)

    @property
    def level(self) -> str:
        return str(self.model.evidence_.level)

    def answer(self) -> str:
        if self.model is None:
            return "none"
        named = f", outliers {self.outliers[:10]}" if self.outliers else ""
        return f"{symgp.text(self.model.sympy())} ({self.level}{named})"


def case(function: Callable[[Bench], Claims]) -> Callable[[Bench], Claims]:
    CASES[function.__name__.replace("_", "-")] = function
    return function


def has_form(formula: sympy.Expr, law: str, x: Array, **constants: float) -> bool:
    """Whether the formula is this law of x, with constants near these and none to spare."""
    ranges = tuple(Variable(name, 0, 1) for name in constants)
    family = Family(law, True, False, law, ranges, x.min(), x.max())
    truth = {"constants": np.array(list(constants.values()), float), "origin": 0, "outlier": None}
    curve = Case(law, x[:, None], x, family=family, x_unit=1, y_unit=1, deviation=0, **truth)
    return curve.has_true_form(formula_text(formula))


def shows(formula: sympy.Expr, value: float, tolerance: float) -> bool:
    return any(abs(abs(number) - value) < tolerance for number in formula.atoms(sympy.Number))


@case
def slip_in_noise(bench: Bench) -> Claims:
    x = np.linspace(1, 5, 30)
    y = 3 * x * (1 + 0.01 * bench.rng.standard_normal(30))
    y[7] *= 10
    found = bench.fit(x, y)
    return {"3x": has_form(found, "a*x", x, a=3), "row named": bench.outliers == [7]}


def slip_in_exact_data(bench: Bench, rows: int, slip: Callable[[float], float]) -> Claims:
    x = np.linspace(1, 5, rows)
    y, row = 3 * x, int(bench.rng.integers(rows))
    y[row] = slip(y[row])
    found = bench.fit(x, y)
    return {
        "3x": found == 3 * x0,
        "exact": bench.level == "exact",
        "row named": bench.outliers == [row],
    }


CASES["exact-one-added"] = partial(slip_in_exact_data, rows=30, slip=lambda y: y + 1)
CASES["exact-one-scaled"] = partial(slip_in_exact_data, rows=15, slip=lambda y: 1.5 * y)


@case
def phone_calls(bench: Bench) -> Claims:
    bench.fit(*bench.read("phone_calls", "year", "calls"))
    curve = bench.predict(np.linspace(52, 76, 200))
    return {
        "rises gently": bool(np.all(np.diff(curve) > 0)) and 24 < curve[-1] < 50,
        # The years on either side of the six were partly in the other unit.
        "rows named": set(range(14, 20)) <= set(bench.outliers) <= set(range(13, 21)),
    }


@case
def distant_gaussian(bench: Bench) -> Claims:
    x = np.linspace(1560, 1600, 100)
    found = bench.fit(x, bench.noisy(10 + 100 * np.exp(-((x - 1582) ** 2) / 18), 0.01))
    law = "a + b*exp(-(x - c)**2/d)"
    return {
        "Gaussian": has_form(found, law, x, a=10, b=100, c=1582, d=18),
        "shows its centre": shows(found, 1582, 0.1),
    }


@case
def distant_lorentzian(bench: Bench) -> Claims:
    x = np.linspace(1560, 1600, 100)
    found = bench.fit(x, bench.noisy(10 + 900 / ((x - 1582) ** 2 + 9), 0.01))
    return {
        "Lorentzian": has_form(found, "a + b/((x - c)**2 + d)", x, a=10, b=900, c=1582, d=9),
        "shows its centre": shows(found, 1582, 0.1),
    }


@case
def distant_decay(bench: Bench) -> Claims:
    x = np.linspace(1950, 2080, 60)
    found = bench.fit(x, bench.noisy(2 + 7 * np.exp(-(x - 1950) / 37), 0.05))
    return {"exponential": has_form(found, "a + b*exp(-(x - 1950)/c)", x, a=2, b=7, c=37)}


@case
def firas(bench: Bench) -> Claims:
    x, error, y = bench.read("firas", "nu", "sigma", "I")
    found = bench.fit(x, y, y_error=error)
    return {"Planck's law": has_form(found, "a*x**3/(exp(b*x) - 1)", x, a=39.7, b=0.528)}


@case
def theophylline(bench: Bench) -> Claims:
    x, y = bench.read("theophylline", "Time", "conc", Subject="2")
    bench.fit(x, y)
    grid = np.linspace(0.02, 26, 500)
    curve = bench.predict(grid)
    peak = int(np.argmax(curve))
    rise, decay = np.diff(curve[: peak + 1]), np.diff(curve[peak:])
    return {
        "a law": bench.level != "none",
        "a rise and a decay": 0.4 < grid[peak] < 4 and all(rise >= 0) and all(decay <= 0),
        "near the rows": np.median(np.abs(bench.predict(x) - y)) < 0.7,
    }


@case
def apnea(bench: Bench) -> Claims:
    *columns, y = bench.read("apnea", "Scorer_1", "Scorer_2", "Subject", "target")
    X = np.column_stack(columns)
    train, test = np.split(bench.rng.permutation(len(y)), [round(0.75 * len(y))])
    bench.fit(X[train], y[train])
    r2 = bench.model.score(X[test], y[test])
    huge = np.flatnonzero(y[train] > 5000)
    return {
        f"test R² of 0.8 (it is {r2:.2f})": r2 >= 0.8,
        "huge counts kept": np.isin(huge, bench.outliers).mean() < 0.2,
    }


@case
def puromycin(bench: Bench) -> Claims:
    x, y = bench.read("puromycin", "conc", "rate", state="treated")
    bench.fit(x, y)
    leading = [rival.expression for rival in bench.model.rivals_[:3]]
    is_law = partial(has_form, law="a*x/(b + x)", x=x, a=212, b=0.064)
    return {"Michaelis-Menten among the first three": any(map(is_law, leading))}


@case
def mauna_loa(bench: Bench) -> Claims:
    x, y = bench.read("mauna_loa", "year", "CO2")
    found = bench.fit(x, y)
    waves = found.atoms(sympy.sin, sympy.cos)
    rates = [sympy.diff(wave.args[0], x0) / (2 * sympy.pi) for wave in waves]
    # Twice the cycles a year are whole, since the square of a wave has half its period.
    is_yearly = [r.is_number and abs(2 * r - round(2 * r)) < 0.02 and abs(r) > 0.4 for r in rates]
    return {
        "waves of period 1 only": bool(waves) and all(is_yearly),
        "within 1.2 ppm": np.std(bench.predict(x) - y) < 1.2,
    }


@case
def lotka_volterra(bench: Bench) -> Claims:
    def rates(t: float, state: Array) -> list[float]:
        prey, hunters = state
        return [1.1 * prey - 0.4 * prey * hunters, 0.1 * prey * hunters - 0.4 * hunters]

    t = np.linspace(0, 30, 600)
    path = integrate.solve_ivp(rates, (0, 30), [10, 3], t_eval=t, rtol=1e-9).y
    noisy = np.array([bench.noisy(state, 0.01) for state in path])
    smooth = partial(signal.savgol_filter, noisy, 21, 3, delta=t[1])
    found = bench.fit(smooth().T, smooth(deriv=1)[0])
    terms = set(sympy.expand(found).as_coefficients_dict())
    return {"the law alone": terms == {x0, x0 * x1}}


def kink(bench: Bench, primitives: list[str] | None = None) -> Claims:
    x = np.linspace(0, 10, 100)
    start = time.perf_counter()
    found = bench.fit(x, bench.noisy(np.maximum(0, 1.7 * (x - 4.2)), 0.02), primitives)
    return {
        "in time": time.perf_counter() - start < 1.5 * (bench.max_time or DEFAULT_SECONDS),
        "the kink": has_form(found, "max(0, a*(x - c))", x, a=1.7, c=4.2),
    }


CASES["kink"] = kink
CASES["kink-with-max"] = partial(kink, primitives=["+", "-", "*", "/", "exp", "log", "sin", "max"])


@case
def line_with_uncertain_x(bench: Bench) -> Claims:
    true_x = bench.rng.uniform(0, 10, 100)
    x, y = true_x + bench.rng.standard_normal(100), 2.3 * true_x + 4
    found = bench.fit(x, y + 0.3 * bench.rng.standard_normal(100), y_error=0.3, X_error=1.0)
    return {"the line": has_form(found, "a*x + b", x, a=2.3, b=4)}


def approximation(bench: Bench, x: Array, function: Callable[[Array], Array]) -> Claims:
    bench.fit(x, function(x))
    return {"approximate": bench.level == "approximate"}


@np.vectorize
def log_apery(n: int) -> float:
    n = int(n)
    return math.log(sum((math.comb(n, k) * math.comb(n + k, k)) ** 2 for k in range(n + 1)))


CASES["bessel"] = partial(approximation, x=np.linspace(0, 1, 50), function=special.j0)
CASES["erf"] = partial(approximation, x=np.linspace(1, 1.01, 50), function=special.erf)
CASES["apery"] = partial(approximation, x=np.arange(100.0, 299), function=log_apery)


@case
def nearly_three_halves(bench: Bench) -> Claims:
    x = np.linspace(1, 10, 30)
    found = bench.fit(x, 3.028 * x**1.529 * (1 + 0.02 * bench.rng.standard_normal(30)))
    near = [abs(c.value - 3.028) < 3 * c.standard_error for c in bench.model.constants_]
    return {"a power": count_nodes(found) <= 5, "the factor within 3 errors": any(near)}


@case
def two_walks(bench: Bench) -> Claims:
    bench.fit(*bench.rng.standard_normal((2, 200)).cumsum(axis=1))
    return {"no law": bench.level == "none"}


@case
def decaying_counts(bench: Bench) -> Claims:
    x, covered = np.linspace(0, 10, 40), 0
    for _ in range(20):
        bench.fit(x, bench.rng.poisson(80 * np.exp(-x / 2)))
        low, high = bench.model.predict_interval(np.zeros((1, 1)), noise=False)
        covered += bool(low[0] <= 80 <= high[0])
    return {f"the amplitude covered in 17 of 20 (it is in {covered})": covered >= 17}


def extreme_scale(bench: Bench, scale: float) -> Claims:
    x = np.linspace(1, 5, 50)
    bench.fit(x, scale * bench.noisy(x**2 + 3 / x, 0.01))
    losses = [member.loss for member in bench.model.front_]
    return {"losses rank": len(losses) > 1 and all(map(lambda a, b: a > b, losses, losses[1:]))}


CASES["huge-target"] = partial(extreme_scale, scale=1e200)
CASES["tiny-target"] = partial(extreme_scale, scale=1e-200)
