"""One fit of one estimator to one problem, at a budget of evaluations."""

import math
import time
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from sklearn.base import clone

from symgp.estimators.regressor import SymbolicRegressor
from symgp.experiments.methods import formula_text
from symgp.experiments.numerics import Array
from symgp.experiments.problems import MeasuredProblem, Problem
from symgp.experiments.store import Record
from symgp.fitting.fitter import load_kernels
from symgp.methods.registry import METHODS
from symgp.process.notices import collected_warnings
from symgp.semantics.values import evaluate

# Smaller errors tie, so that rounding decides no rank. Stored trials hold this floor, which is a
# rule of the comparison for every estimator and not the search's own test of an exact fit.
EXACT = 1e-9
# A history keeps enough steps for a smooth curve, from this share of the budget on.
_CHECKPOINTS = 24
_FIRST_CHECKPOINT = 0.005


@dataclass(frozen=True)
class Trial:
    """What a fit gave. An error is the root mean square over the target's standard deviation.

    It is at least `EXACT`, and infinite if the model is undefined on any row or the fit failed.
    `history` pairs a number of evaluations with the training error of the best model by then.
    """

    method: str
    problem: str
    seed: int
    cpu_seconds: float
    budget: int
    train: float = math.inf
    test: float = math.inf
    size: int | None = None
    evaluations: int | None = None
    history: tuple[tuple[int, float], ...] = ()
    formula: str | None = None
    failure: str | None = None

    @classmethod
    def of(cls, record: Record) -> Self:
        """The trial in a stored record, where None stands for an infinite error."""
        known = {f.name: record[f.name] for f in fields(cls) if record.get(f.name) is not None}
        steps = ((count, error or math.inf) for count, error in known.pop("history", ()))
        return cls(**known, history=tuple(steps))

    def error_after(self, evaluations: float) -> float:
        """The training error at the last step of the history within that many evaluations."""
        reached = bisect_right(self.history, (evaluations, math.inf))
        return self.history[reached - 1][1] if reached else math.inf


def checkpoints(budget: int) -> list[int]:
    """The numbers of evaluations at which a history is kept, evenly spaced in the logarithm."""
    counts = np.geomspace(max(budget * _FIRST_CHECKPOINT, 1), budget, _CHECKPOINTS)
    return sorted({round(count) for count in counts.tolist()})


def run_trial(
    method: Any,
    problem: Problem | MeasuredProblem,
    seed: int,
    budget: int,
    keep_formulas: bool = True,
    keep_going: bool = False,
) -> Record:
    """Fit a copy of the estimator `method`. Every method gets the same rows for the same seed."""
    model = clone(method)
    imposed = {"random_state": seed, "max_evaluations": budget}
    parameters = ((name, name.rpartition("__")[2]) for name in model.get_params())
    model.set_params(**{name: imposed[last] for name, last in parameters if last in imposed})
    try:
        with collected_warnings():  # Rows outside a formula's domain count in its score.
            return _measure(model, problem, seed, budget, keep_formulas)
    except Exception as error:
        if keep_going:
            return {"failure": f"{type(error).__name__}: {error}"}
        error.add_note(f"while fitting {problem.name!r} with seed {seed} by {method!r}")
        raise


def _measure(
    model: Any, problem: Problem | MeasuredProblem, seed: int, budget: int, keep_formulas: bool
) -> Record:
    """Fit the model, and record its time, its errors and whatever it tells of its search."""
    (X, y), (test_X, test_y) = problem.sample(seed), problem.held_out(seed)
    names = problem.names or [f"x{i}" for i in range(X.shape[1])]
    is_ours = isinstance(model, SymbolicRegressor)
    inputs: Any = dict(zip(names, X.T, strict=True)) if is_ours else X
    test_inputs: Any = dict(zip(names, test_X.T, strict=True)) if is_ours else test_X
    if is_ours and model.method in METHODS and METHODS[model.method].fits_constants:
        load_kernels()  # Compiling is no part of a fit's time.
    started = time.process_time()
    model.fit(inputs, y)
    record: Record = {"cpu_seconds": round(time.process_time() - started, 3)}
    record["train"] = _error(model.predict(inputs), y)
    record["test"] = _error(model.predict(test_inputs), test_y)
    if is_ours:
        result, columns = model.result_, np.ascontiguousarray(X.T)
        record["size"] = result.best.size
        if keep_formulas:
            record["formula"] = formula_text(result.best.expression)
        steps = _thinned([(step.evaluations, step.expression) for step in result.history], budget)
        history = [(count, _error(evaluate(expr, names, columns), y)) for count, expr in steps]
    else:
        steps = _thinned(getattr(model, "history_", ()), budget)
        history = [(count, _error(prediction, y)) for count, prediction in steps]
    if (used := getattr(model, "n_evaluations_", None)) is not None:
        final = (min(used, budget), record["train"])
        record["evaluations"] = used
        record["history"] = [step for step in history if step[0] < final[0]] + [final]
    return record


def _thinned(steps: Sequence[tuple[int, Any]], budget: int) -> list[tuple[int, Any]]:
    """The last of the steps, which are in order of evaluations, by each checkpoint."""
    counts = [count for count, _ in steps]
    reached = {bisect_right(counts, checkpoint) for checkpoint in checkpoints(budget)}
    return [steps[index - 1] for index in sorted(reached - {0})]


@np.errstate(all="ignore")
def _error(prediction: Array, target: Array) -> float | None:
    """A trial's error to four digits, or None, for JSON's sake, if it is not finite."""
    unit = np.abs(target).max() or 1.0  # so that no square overflows
    residuals = (np.ravel(prediction) - target) / unit
    error = float(np.sqrt(np.mean(residuals**2)) / (np.std(target / unit) or 1.0))
    return float(f"{max(error, EXACT):.4g}") if math.isfinite(error) else None
