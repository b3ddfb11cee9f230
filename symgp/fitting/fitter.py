"""Fitting the constants of an expression by weighted least squares."""

from __future__ import annotations

import math
import time
from typing import NamedTuple

import numpy as np
import sympy

from symgp.algebra.interning import InternTable
from symgp.algebra.sites import Path
from symgp.fitting import fit_kernels
from symgp.fitting.plan import Plan, StrictPlan
from symgp.semantics.dataset import Dataset
from symgp.semantics.meter import UNMETERED, Event, Meter

# More rows than this add little to a constant's precision, and much to the memory needed.
MAX_FITTED_ROWS = 20_000


class Fitter:
    """Fits plans to fixed rows. Errors are mean squares, relative to the target's variance."""

    def __init__(self, data: Dataset, meter: Meter = UNMETERED) -> None:
        self.data = data
        self.positions = {symbol: index for index, symbol in enumerate(data.symbols)}
        self.columns = np.require(data.columns, requirements=["C", "W"])
        self._rows = np.zeros((3, len(data)))
        self._rows[0] = data.target
        self._rows[1] = self.scale = np.sqrt(data.weights) / data.spread
        self._meter = meter

    def fit(
        self,
        plan: Plan,
        goal: float = math.inf,
        tolerance: float = 1e-9,
        max_steps: int = 200,
        allowance: float = -1.0,
        floor: float = 1e-29,
        must_round: bool = False,
    ) -> float:
        """Change `plan.numbers` and return the error; infinity if it is undefined on some row.

        A fit that will not reach the `goal` is abandoned. With an `allowance`, one that does reach
        it is pruned: each removal may raise the error by that share of it, plus `floor`.
        """
        count = len(self.scale)
        control = (goal * count, tolerance, max_steps, floor * count, allowance, must_round, 0)
        return self._run(plan, np.array(control))[0] / count

    def linearise(self, plan: Plan) -> np.ndarray:
        """Outputs, scaled impacts and scaled slopes, indexed by layer, node and row."""
        return self._run(plan, np.array((0.0, 0.0, -1.0, 0.0, 0.0, 0.0, 1.0)))[1]

    def _run(self, plan: Plan, control: np.ndarray) -> tuple[float, np.ndarray]:
        size, count = len(plan.numbers), len(self.scale)
        work = np.empty((4, size, count))
        scratch = (work, np.empty((4, size + 2, size)), np.empty((4, size), np.int64))
        arguments = (plan.structure, plan.numbers, self.columns, self._rows, control, *scratch)
        error = fit_kernels.fit(*arguments)
        visits = float(control[fit_kernels.PASSES]) * size
        self._meter.count(Event.KERNEL_FIT, visits, visits * count)
        return error, work


class Fit(NamedTuple):
    """An expression with fitted floats, and its weighted mean squared error."""

    expression: sympy.Expr
    loss: float


def fit_constants(expr: sympy.Expr, data: Dataset) -> Fit:
    """Fit every float in the expression, starting from its value. Exact numbers stay.

    >>> x = np.linspace(1, 2, 20)
    >>> data = Dataset.of(["x"], x[None], 3 * np.exp(-0.7 * x))
    >>> fit_constants(2.0 * sympy.exp(-0.5 * sympy.Symbol("x")), data).loss < 1e-25
    True
    """
    fitter = Fitter(data.rows(slice(MAX_FITTED_ROWS)) if len(data) > MAX_FITTED_ROWS else data)
    plan = StrictPlan(InternTable().intern(expr), fitter.positions)
    loss = fitter.fit(plan) * fitter.data.spread * fitter.data.spread
    floats = {path: plan.numbers[node] for node, path in plan.paths.items()}
    return Fit(with_floats(expr, (), floats), loss)


def load_kernels() -> float:
    """Make the kernels ready. Return the seconds that went on compiling, which happens only once
    after installing and is not counted against a time limit."""
    started = time.time()
    if not fit_kernels.fit.signatures:
        fit_constants(sympy.Float(1), Dataset.of(["x"], np.zeros((1, 1)), np.ones(1)))
        if not fit_kernels.fit.stats.cache_hits:
            return time.time() - started
    return 0.0


def with_floats(expr: sympy.Expr, path: Path, floats: dict[Path, float]) -> sympy.Expr:
    if path in floats:
        return sympy.Float(float(floats[path]), precision=53)
    args = [with_floats(arg, (*path, i), floats) for i, arg in enumerate(expr.args)]
    return expr if all(a is b for a, b in zip(args, expr.args, strict=True)) else expr.func(*args)
