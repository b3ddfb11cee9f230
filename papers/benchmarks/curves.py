"""Bench-top curves: one variable, few rows, awkward units, and sometimes one slipped value.

    for case in make_cases("development", seeds=range(3)):
        model = SymbolicRegressor().fit(case.X, case.y)
        print(case.name, case.judge(model.predict))

The yardstick and the verdicts use SciPy, and none of symgp's own fitting.
"""

import csv
import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import sympy
from scipy.optimize import least_squares

from symgp.experiments.judge import read_answer
from symgp.experiments.numerics import Array, column_symbols, evaluate, numpy_function
from symgp.experiments.problems import MeasuredProblem, Variable, read_formula, typed
from symgp.experiments.refit import Skeleton

HERE = Path(__file__).resolve().parent
FAMILY_FILES = {"development": "curves_development.csv", "held-out": "curves_held_out.csv"}

ROWS = (12, 200)
DIGITS = 5
NOISE = (0.01, 0.05)  # of the curve's deviation
UNIT_DECADES = 3  # either way, for each axis
ORIGIN_DISTANCE = 15  # in ranges
SLIP = (2, 3)  # in deviations of the target

MARGIN = 0.25  # of the range, on each side
INSIDE_POINTS, MARGIN_POINTS = 801, 200
YARDSTICK_FACTOR = 3
INSIDE_DEVIATIONS, BEYOND_DEVIATIONS = 3, 9
# A law of a positive quantity says nothing below zero, and often has a pole at or near it.
LOWEST_SHARE = 0.8  # of the smallest x: the left margin of such a law ends here
FORM_TOLERANCE = 1e-6  # of the curve's deviation
FORM_STRIDE = 10  # forms are compared on every so many points of the grid


@dataclass(frozen=True)
class Family:
    """A law of x with ranges for its constants and for x, in units in which all are near 1.

    It is `usual` if a curve fitter's list of shapes would have it. It has `any_origin` if a shift
    of x only changes its constants.
    """

    name: str
    usual: bool
    any_origin: bool
    text: str
    constants: tuple[Variable, ...]
    low: float
    high: float

    @cached_property
    def function(self) -> Callable[..., Array]:
        names = ["x", *(constant.name for constant in self.constants)]
        return numpy_function(read_formula(self.text, names), column_symbols(len(names)))

    def fit(self, x: Array, y: Array, start: Array) -> Array:
        """The least-squares constants nearest `start`."""
        tolerances = dict.fromkeys(("xtol", "ftol", "gtol"), 1e-14)
        return least_squares(lambda c: self.function(x, *c) - y, start, **tolerances).x


@dataclass(frozen=True)
class Soundness:
    """An answer's worst error as a multiple of what is allowed, inside the range and beyond it."""

    inside: float = np.inf
    beyond: float = np.inf

    @property
    def factor(self) -> float:
        return max(self.inside, self.beyond)

    @property
    def sound(self) -> bool:
        return self.factor <= 1


@dataclass(frozen=True, eq=False, kw_only=True)
class Case(MeasuredProblem):
    """Rows `X`, `y` about the curve `y_unit * family(x/x_unit - origin)`.

    `deviation` is that of the noise, and `outlier` is the row of the slipped value, if any.
    """

    family: Family
    constants: Array
    x_unit: float
    y_unit: float
    origin: float
    deviation: float
    outlier: int | None

    @property
    def x(self) -> Array:
        return self.X[:, 0]

    def sample(self, seed: int = 0) -> tuple[Array, Array]:
        return self.X, self.y

    def curve(self, x: Array, constants: Array | None = None) -> Array:
        """The true curve, or its family's with other constants."""
        constants = self.constants if constants is None else constants
        return self.y_unit * self.family.function(self._natural(x), *constants)

    @cached_property
    def grid(self) -> Array:
        """The points at which an answer is judged: the range of the rows and its margins."""
        low, high = self.x.min(), self.x.max()
        lowest, highest = low - MARGIN * (high - low), high + MARGIN * (high - low)
        if not self.family.any_origin and self.family.low >= 0:
            lowest = max(lowest, LOWEST_SHARE * low)
        parts = [
            np.linspace(lowest, low, MARGIN_POINTS),
            np.linspace(low, high, INSIDE_POINTS),
            np.linspace(high, highest, MARGIN_POINTS),
        ]
        return np.unique(np.concatenate(parts))

    def yardstick(self, X: Array) -> Array:
        """The predictions of the true family, fitted without the slipped row."""
        kept = np.arange(len(self.y)) != self.outlier
        x, y = self._natural(self.x[kept]), self.y[kept] / self.y_unit
        return self.curve(X[:, 0], self.family.fit(x, y, self.constants))

    @cached_property
    def allowed(self) -> Array:
        """The largest sound error, inside the range and up to the ends of the margins."""
        floors = self.deviation * np.array([INSIDE_DEVIATIONS, BEYOND_DEVIATIONS])
        return np.maximum(YARDSTICK_FACTOR * self._worst_errors(self.yardstick), floors)

    def judge(self, predict: Callable[[Array], Array]) -> Soundness:
        """Judge a function of a table with one column, such as a model's `predict`."""
        return Soundness(*map(float, self._worst_errors(predict) / self.allowed))

    def judge_text(self, text: str | None) -> Soundness:
        """Judge a formula of x0. One that is missing or unreadable is not sound."""
        try:
            formula = read_answer(text or "", 1)
        except ValueError:
            return Soundness()
        return self.judge(lambda X: evaluate(formula, X))

    def has_true_form(self, text: str) -> bool:
        """Whether a formula of x0 is of the true family, with no constant spare or lacking.

        The family must be able to reproduce the formula, and the formula, refitted, the true curve.
        """
        X = self.grid[::FORM_STRIDE, None]
        x, truth = X[:, 0], self.curve(X[:, 0])
        tolerance = FORM_TOLERANCE * truth.std()
        try:
            formula = read_answer(text, 1)
        except ValueError:
            return False
        values = evaluate(formula, X)
        if not np.isfinite(values).all():
            return False
        nearest = self.family.fit(self._natural(x), values / self.y_unit, self.constants)
        if np.abs(self.curve(x, nearest) - values).max() > tolerance:
            return False
        if self.origin:  # About a distant zero, the constants are too entangled to refit.
            shift, (x0,) = self.origin * self.x_unit, column_symbols(1)
            formula, X = sympy.expand_power_exp(formula.xreplace({x0: x0 + shift})), X - shift
        return _refitted_error(formula, X, truth) <= tolerance

    def _natural(self, x: Array) -> Array:
        return x / self.x_unit - self.origin

    def _worst_errors(self, predict: Callable[[Array], Array]) -> Array:
        with np.errstate(all="ignore"):
            errors = np.abs(predict(self.grid[:, None]) - self.curve(self.grid))
        errors[np.isnan(errors)] = np.inf
        inside = (self.x.min() <= self.grid) & (self.grid <= self.x.max())
        return np.array([errors[inside].max(), errors.max()])


def _refitted_error(formula: sympy.Expr, X: Array, truth: Array) -> float:
    skeleton = Skeleton(formula, 1)
    constants = skeleton.refit(X, truth, np.full(len(X), truth.std()))
    return float(np.abs(skeleton(X, constants) - truth).max())


def load_families(which: str) -> list[Family]:
    """The "development" or the "held-out" families."""
    lines = (HERE / FAMILY_FILES[which]).read_text("utf-8").splitlines()
    return [
        Family(
            row["name"],
            row["kind"] == "usual",
            row["origin"] == "any",
            row["formula"],
            tuple(map(Variable.from_text, row["constants"].split())),
            *map(float, row["range"].split(":")),
        )
        for row in csv.DictReader(lines)
    ]


def make_case(family: Family, seed: int) -> Case:
    """One draw. Of six seeds in a row two have a slipped value, and three a distant origin."""
    code = zlib.crc32(family.name.encode())
    rng = np.random.default_rng([seed, code])
    constants = np.concatenate([c.at(rng.random(1), rng) for c in family.constants])
    rows = round(np.exp(rng.uniform(*np.log(ROWS))))
    x_unit, y_unit = 10 ** rng.uniform(-UNIT_DECADES, UNIT_DECADES, 2)
    width = family.high - family.low
    origin = ORIGIN_DISTANCE * width if family.any_origin and (code + seed) % 2 else 0.0
    places = np.linspace(0, 1, rows) if rng.random() < 0.5 else np.sort(rng.random(rows))
    x = typed(x_unit * (origin + family.low + width * places), DIGITS)
    curve = y_unit * family.function(x / x_unit - origin, *constants)
    deviation = rng.uniform(*NOISE) * curve.std()
    y = curve + deviation * rng.standard_normal(rows)
    outlier = int(rng.integers(rows)) if (code + seed) % 3 == 0 else None
    if outlier is not None:
        y[outlier] += rng.choice([-1, 1]) * rng.uniform(*SLIP) * y.std()
    return Case(
        f"{family.name}/{seed}",
        x[:, None],
        typed(y, DIGITS),
        family=family,
        constants=constants,
        x_unit=x_unit,
        y_unit=y_unit,
        origin=origin,
        deviation=deviation,
        outlier=outlier,
    )


def make_cases(which: str, seeds: Iterable[int]) -> list[Case]:
    """A case for each seed and each of the "development" or "held-out" families."""
    families = load_families(which)
    return [make_case(family, seed) for seed in seeds for family in families]
