"""Fitting the constants of a search's candidates by weighted least squares, in the kernel."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
import sympy

from symgp.algebra.canonical import Builder
from symgp.algebra.meter import UNMETERED, Event, Meter
from symgp.fitting.kernel import entry, loading
from symgp.fitting.kernel.levenberg_marquardt import Convergence, TargetRows
from symgp.fitting.kernel.pruning import PruningRules
from symgp.fitting.nodes import NodeValues
from symgp.fitting.plan import Plan, StrictPlan
from symgp.semantics.dataset import Dataset
from symgp.semantics.tolerance import ROUNDING_ERROR

# More rows than this add little to a constant's precision, and much to the memory needed.
MAX_FITTED_ROWS = 20_000

# Loops over rows are about a tenth faster if their vectors start at a multiple of so many bytes.
_CACHE_LINE = 64
_LAYERS = len(NodeValues._fields)
_NO_STEPS = Convergence(goal=0.0, tolerance=0.0, floor=0.0, max_steps=0)
_NO_PRUNING = PruningRules(allowance=-1.0, must_round=False)


class Fitter:
    """A fitter runs the kernel on one set of rows, and counts its work on a meter.

    Its errors are mean squares, relative to the target's variance. A formula may miss the target
    for free by any combination of the rows of `leeway`; `ignored` is an orthonormal basis of those.
    """

    def __init__(
        self, data: Dataset, meter: Meter = UNMETERED, leeway: np.ndarray | None = None
    ) -> None:
        self.data = data
        self.positions = {symbol: index for index, symbol in enumerate(data.symbols)}
        self.scale = np.sqrt(data.weights) / data.spread
        # The kernel takes arrays of no other type or layout.
        self.columns = np.require(data.columns, float, ["C", "W", "A"])
        self.ignored = np.empty((0, len(data)))
        if leeway is not None and len(leeway):
            self.ignored = np.linalg.qr((leeway * self.scale).T)[0].T
        rows = TargetRows(data.target, self.scale, np.zeros(len(data)), self.ignored)
        self._rows = np.ascontiguousarray(np.vstack(rows), float)
        self._meter = meter
        self._memory = np.empty(0)

    def fit(
        self,
        plan: Plan,
        goal: float = math.inf,
        tolerance: float = 1e-9,
        max_steps: int = 200,
        allowance: float = -1.0,
        floor: float = ROUNDING_ERROR,
        must_round: bool = False,
    ) -> float:
        """Change `plan.numbers` and return the error; infinity if it is undefined on some row.

        A fit that will not reach the `goal` is abandoned. With an `allowance`, one that does reach
        it is pruned: each removal may raise the error by that share of it, plus `floor`.
        """
        count = len(self.scale)
        convergence = (float(goal * count), float(tolerance), float(floor * count), int(max_steps))
        layers = self._layers(len(plan.numbers))
        return self._run(plan, layers, *convergence, float(allowance), bool(must_round)) / count

    def linearise(self, plan: Plan) -> NodeValues:
        """The outputs, impacts and Jacobian at the plan's present numbers."""
        layers = np.empty((_LAYERS, len(plan.numbers), len(self.scale)))
        self._run(plan, layers, *_NO_STEPS, *_NO_PRUNING)
        return NodeValues(layers[0], layers[1], layers[2], layers[3], layers[4])

    def _layers(self, size: int) -> np.ndarray:
        """Room for the values of so many nodes, in memory that all fits share."""
        needed = _LAYERS * size * len(self.scale)
        if needed > len(self._memory):
            memory = np.empty(needed + _CACHE_LINE)
            self._memory = memory[-memory.ctypes.data % _CACHE_LINE // memory.itemsize :]
        return self._memory[:needed].reshape(_LAYERS, size, -1)

    def _run(self, plan: Plan, layers: np.ndarray, *rules: float) -> float:
        _, size, count = layers.shape
        arrays = plan.links, plan.numbers, layers, self.columns, self._rows
        error, passes = loading.KERNEL.run(*arrays, *entry.workspace(size), *rules)
        if plan.numpy_calls:
            self._meter.count(Event.NUMPY_CALL, passes * plan.numpy_calls, passes * size * count)
        else:
            self._meter.count(Event.KERNEL_FIT, passes * size, passes * size * count)
        return error


def fitted_rows(data: Dataset) -> Dataset:
    """As many of the rows as are worth fitting."""
    return data.rows(slice(MAX_FITTED_ROWS)) if len(data) > MAX_FITTED_ROWS else data


class Fit(NamedTuple):
    """A fit is an expression with fitted floats, and its weighted mean squared error."""

    expression: sympy.Expr
    loss: float


def fit_constants(expr: sympy.Expr, data: Dataset, meter: Meter = UNMETERED) -> Fit:
    """Fit every float in the expression, starting from its value. Exact numbers stay.

    >>> x = np.linspace(1, 2, 20)
    >>> data = Dataset.of(["x"], x[None], 3 * np.exp(-0.7 * x))
    >>> fit_constants(2.0 * sympy.exp(-0.5 * sympy.Symbol("x")), data).loss < 1e-25
    True
    """
    fitter = Fitter(fitted_rows(data), meter)
    builder = Builder()
    plan = StrictPlan(builder.intern(expr), fitter.positions)
    loss = fitter.fit(plan) * fitter.data.spread * fitter.data.spread
    floats = [builder.number(value) for value in plan.floats.tolist()]
    return Fit(plan.with_floats(floats, builder).expr, loss)


def load_kernels() -> None:
    """Go over to the compiled kernel now, as before forking or before timing a fit."""
    loading.KERNEL.load()
