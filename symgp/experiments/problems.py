"""Benchmark problems: a true formula with its ranges, or a measured table, and their files."""

import csv
import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import sympy

from symgp.algebra.parsing import parse
from symgp.experiments.numerics import Array, column_symbols, evaluate

FLAGS = ("log", "pm", "neg", "int")
MAX_REDRAWS = 200  # of all the rows, before a formula counts as hardly ever finite
TRAINING_SHARE = 0.75
TEST_ROWS = 500
OUTLIER_SIZES = (3, 10)  # in deviations of the target
_ROOT_ROUNDING = 1e-9  # so that the cube root of 1,000 is not rounded up to 11


@dataclass(frozen=True)
class Variable:
    """An input, uniform on [low, high] unless its flags say otherwise.

    The flags are "log" (log-uniform), "pm" (random sign), "neg" (negated) and "int" (integer).

    >>> Variable.from_text("q:0.1:10:log:pm")
    Variable(name='q', low=0.1, high=10.0, flags=('log', 'pm'))
    """

    name: str
    low: float
    high: float
    flags: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if unknown := [flag for flag in self.flags if flag not in FLAGS]:
            raise ValueError(f"variable {self.name!r} has the flag {unknown[0]!r}; use {FLAGS}")
        if not -math.inf < self.low < self.high < math.inf:
            raise ValueError(f"variable {self.name!r} needs finite bounds with low < high")
        if "log" in self.flags and self.low <= 0:
            raise ValueError(f"log-uniform variable {self.name!r} needs a positive range")

    @classmethod
    def from_text(cls, text: str) -> Self:
        """Read `name:low:high`, with any flags after further colons."""
        if text.count(":") < 2:
            raise ValueError(f"variable {text!r} is not written as name:low:high")
        name, low, high, *flags = text.split(":")
        return cls(name, float(low), float(high), tuple(flags))

    def at(self, quantiles: Array, rng: np.random.Generator) -> Array:
        """Map numbers in [0, 1] to this variable's values."""
        top = self.high + 1 if "int" in self.flags else self.high
        if "log" in self.flags:
            values = self.low * (top / self.low) ** quantiles
        else:
            values = self.low + (top - self.low) * quantiles
        if "int" in self.flags:
            values = np.floor(np.minimum(values, self.high))
        if "pm" in self.flags:
            values = values * rng.choice([-1.0, 1.0], len(values))
        return -values if "neg" in self.flags else values


@dataclass(frozen=True)
class Problem:
    """A true formula over x0, x1, ..., and how to draw data from it.

    `sampling` is "uniform" or "grid". Noise of level p is Gaussian, with p times the target's
    root mean square as its deviation. `units`, if known, are the columns' and then the target's.
    A share `outliers` of the rows is off by 3 to 10 of the target's deviations, either way.

    >>> x0, x1 = column_symbols(2)
    >>> ohm = Problem("ohm", x0 / x1, (Variable("U", 1, 5), Variable("R", 1, 5)), rows=50)
    >>> X, y = ohm.sample(seed=0)
    >>> X.shape, np.allclose(y, X[:, 0] / X[:, 1])
    ((50, 2), True)
    """

    name: str
    formula: sympy.Expr
    variables: tuple[Variable, ...]
    rows: int = 1000
    sampling: str = "uniform"
    noise: float = 0.0
    units: tuple[str, ...] = ()
    outliers: float = 0.0

    def __post_init__(self) -> None:
        if self.sampling not in ("uniform", "grid"):
            raise ValueError(f"sampling is 'uniform' or 'grid', not {self.sampling!r}")
        if self.rows < 1 or not self.variables:
            raise ValueError("a problem needs at least one row and one variable")
        if not 0 <= self.outliers <= 1:
            raise ValueError(f"outliers is a share of the rows, from 0 to 1, not {self.outliers}")
        if strangers := self.formula.free_symbols - set(self.symbols):
            raise ValueError(f"the formula uses {sorted(map(str, strangers))}, not x0, x1, ...")

    @property
    def symbols(self) -> tuple[sympy.Symbol, ...]:
        return column_symbols(len(self.variables))

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(variable.name for variable in self.variables)

    def sample(self, seed: int = 0) -> tuple[Array, Array]:
        """Inputs and target. A row with no finite value is redrawn, or on a grid left out."""
        rng = _generator(self.name, seed)
        X, y = self._grid(rng) if self.sampling == "grid" else self._uniform(rng)
        if self.noise:
            y = y + self.noise * math.hypot(*y) / math.sqrt(len(y)) * rng.standard_normal(len(y))
        if count := round(self.outliers * len(y)):
            deviation = math.hypot(*(y - y.mean())) / math.sqrt(len(y))
            sizes = rng.choice([-1, 1], count) * rng.uniform(*OUTLIER_SIZES, count)
            y[rng.choice(len(y), count, replace=False)] += sizes * deviation
        return X, y

    def held_out(self, seed: int = 0) -> tuple[Array, Array]:
        """500 fresh random rows on the same ranges, without noise."""
        return replace(self, rows=TEST_ROWS)._uniform(_generator(f"{self.name}, test", seed))

    def with_irrelevant(self, count: int, seed: int = 0) -> Self:
        """Add columns that the formula ignores, at random places and with its variables' ranges."""
        rng = _generator(self.name, seed)
        twins = rng.integers(len(self.variables), size=count)
        added = [replace(self.variables[t], name=f"irrelevant{i}") for i, t in enumerate(twins)]
        variables = [*self.variables, *added]
        order = rng.permutation(len(variables))
        moved = {
            self.symbols[old]: symbol
            for old, symbol in zip(order, column_symbols(len(order)), strict=True)
            if old < len(self.variables)
        }
        return replace(
            self, formula=self.formula.xreplace(moved), variables=tuple(variables[i] for i in order)
        )

    def _finite_rows(self, quantiles: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        X = np.column_stack([v.at(q, rng) for v, q in zip(self.variables, quantiles, strict=True)])
        y = evaluate(self.formula, X)
        return X[np.isfinite(y)], y[np.isfinite(y)]

    def _uniform(self, rng: np.random.Generator) -> tuple[Array, Array]:
        X, y = np.empty((0, len(self.variables))), np.empty(0)
        for _ in range(MAX_REDRAWS):
            more_X, more_y = self._finite_rows(rng.random((len(self.variables), self.rows)), rng)
            X, y = np.vstack([X, more_X]), np.concatenate([y, more_y])
            if len(y) >= self.rows:
                return X[: self.rows], y[: self.rows]
        raise ValueError(f"the formula of {self.name!r} is hardly ever finite on its ranges")

    def _grid(self, rng: np.random.Generator) -> tuple[Array, Array]:
        dimensions = len(self.variables)
        side = max(2, math.ceil(self.rows ** (1 / dimensions) - _ROOT_ROUNDING))
        # Where the row count is no perfect power, thin the next larger grid evenly.
        kept = np.linspace(0, side**dimensions - 1, self.rows).round().astype(int)
        steps = np.array(np.unravel_index(kept, (side,) * dimensions))
        return self._finite_rows(steps / (side - 1), rng)


@dataclass(frozen=True, eq=False)
class MeasuredProblem:
    """A table with no known formula, split 75/25 by the seed into training and test rows.

    `rows` keeps only that many of the training rows. `names` are those of the columns of X.
    """

    name: str
    X: Array
    y: Array
    rows: int | None = None
    names: tuple[str, ...] | None = None

    def sample(self, seed: int = 0) -> tuple[Array, Array]:
        """The training rows."""
        rows = self._split(seed)[0][: self.rows]
        return self.X[rows], self.y[rows]

    def held_out(self, seed: int = 0) -> tuple[Array, Array]:
        """The test rows."""
        rows = self._split(seed)[1]
        return self.X[rows], self.y[rows]

    def _split(self, seed: int) -> list[np.ndarray]:
        order = _generator(self.name, seed).permutation(len(self.y))
        return np.split(order, [round(TRAINING_SHARE * len(order))])


AnyProblem = Problem | MeasuredProblem


def _generator(name: str, seed: int) -> np.random.Generator:
    """A random generator that depends on the problem's name as well as on the seed."""
    return np.random.default_rng([seed, zlib.crc32(name.encode())])


def typed(values: Array, digits: int) -> Array:
    """The values as they read back once written with so many significant digits.

    >>> typed(np.array([np.pi, 123456.0]), 3).tolist()
    [3.14, 123000.0]
    """
    return np.array([float(f"{value:.{digits}g}") for value in values])


def read_formula(text: str, names: Sequence[str]) -> sympy.Expr:
    """Parse a formula, with decimals as exact fractions and `names` renamed x0, x1, ...."""
    if repeated := [name for name in names if names.count(name) > 1]:
        raise ValueError(f"the variable {repeated[0]!r} is listed twice")
    formula = parse(text, names=list(names), exact_decimals=True)
    columns = dict(zip(names, column_symbols(len(names)), strict=True))
    return formula.xreplace({symbol: columns[symbol.name] for symbol in formula.free_symbols})


def load_suite(path: str | Path, rows: int | None = None) -> list[Problem]:
    """Read a CSV file with the columns `name,formula,variables[,rows,sampling]`.

    `variables` lists `name:low:high[:flag...]`, separated by spaces. The tables published with
    AI Feynman (FeynmanEquations.csv, BonusEquations.csv) are read too. `rows` overrides the file's
    row counts; with neither, a problem has 1,000 rows.
    """
    problems: dict[str, Problem] = {}
    with open(path, encoding="utf-8-sig", newline="") as file:
        reader = csv.DictReader(file, restval="")
        for record in reader:
            if not any(record.values()):
                continue
            try:
                problem = _read_problem(record, rows)
                if problems.setdefault(problem.name, problem) is not problem:
                    raise ValueError(f"the name {problem.name!r} is used twice")
            except KeyError as error:
                raise ValueError(f"{path} has no column {error}") from error
            except ValueError as error:
                raise ValueError(f"{path}, line {reader.line_num}: {error}") from error
    return list(problems.values())


def _read_problem(record: dict[str, str], rows: int | None) -> Problem:
    if "Filename" in record:
        record = _from_published(record)
    variables = tuple(map(Variable.from_text, record["variables"].split()))
    return Problem(
        record["name"],
        read_formula(record["formula"], [variable.name for variable in variables]),
        variables,
        rows or int(record.get("rows") or Problem.rows),
        record.get("sampling") or Problem.sampling,
    )


def _from_published(record: dict[str, str]) -> dict[str, str]:
    """A row of AI Feynman's tables, as a row of a suite file."""
    # The "# variables" column is wrong in several rows, so go by the names that are filled in.
    stems = [key.removesuffix("name") for key in record if key.endswith("_name") and record[key]]
    variables = [":".join(record[stem + end] for end in ("name", "low", "high")) for stem in stems]
    return {
        "name": record["Filename"],
        "formula": record["Formula"].replace("arcsin", "asin").replace("arccos", "acos"),
        "variables": " ".join(variables),
    }


def load_measured(path: str | Path) -> MeasuredProblem:
    """Read a CSV file of numbers under one header row, with the target in the last column."""
    table = np.loadtxt(path, delimiter=",", skiprows=1, ndmin=2)
    return MeasuredProblem(Path(path).stem, table[:, :-1], table[:, -1])
