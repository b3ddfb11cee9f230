"""The fits that historical.py and scaling.py time. Each runs in a worker process."""

import gc
import pickle
import time
from pathlib import Path
from unittest import mock

import numpy as np

import symgp
from symgp.experiments.methods import formula_text
from symgp.experiments.numerics import Array, evaluate
from symgp.experiments.problems import Problem
from symgp.search.look_ahead import LookAhead

SLEEP = 0.05


def megabytes(field: str) -> float:
    """This process's resident memory: "VmRSS" is the present one and "VmHWM" the peak."""
    lines = Path("/proc/self/status").read_text().splitlines()
    return int(dict(line.split(":", 1) for line in lines)[field].split()[0]) * 1024 / 1e6


def draw(problem: Problem) -> tuple[Array, Array]:
    """Uniform rows without the copies that `Problem.sample` makes, which would set the peak."""
    rng = np.random.default_rng(0)
    low, high = np.array([(variable.low, variable.high) for variable in problem.variables]).T
    X = rng.uniform(low, high, (problem.rows, len(low)))
    y = evaluate(problem.formula, X)
    return X, y + problem.noise * np.sqrt(np.mean(y**2)) * rng.standard_normal(len(y))


def noise(rows: int, columns: int, seed: int = 0) -> tuple[Array, Array]:
    rng = np.random.default_rng(seed)
    return rng.uniform(1, 5, (rows, columns)), rng.standard_normal(rows)


def slow_loss(y: Array, prediction: Array) -> Array:
    time.sleep(SLEEP)
    return (y - prediction) ** 2


def endless(**settings: object) -> symgp.SymbolicRegressor:
    """A search that noise does not end before its budget."""
    options = symgp.AutoOptions(stop_at_noise=False)
    return symgp.SymbolicRegressor(options=options, random_state=0, **settings)


def timed_fit(model: symgp.SymbolicRegressor, X: Array, y: Array) -> dict:
    start = time.perf_counter()
    model.fit(X, y)
    return {
        "seconds": time.perf_counter() - start,
        "peak": megabytes("VmHWM"),
        "evaluations": model.n_evaluations_,
        "stop": model.result_.stop_reason,
        "picked": formula_text(model.sympy()),
        "front": [formula_text(formula.expression) for formula in model.front_],
    }


def fit_table(X: Array, y: Array, max_time: float, seed: int) -> dict:
    return timed_fit(symgp.SymbolicRegressor(max_time=max_time, random_state=seed), X, y)


def fit_law(problem: Problem, max_time: float | None) -> dict:
    return timed_fit(symgp.SymbolicRegressor(max_time=max_time, random_state=0), *draw(problem))


def fit_to_limit(problem: Problem, max_time: float, slow: bool) -> dict:
    return timed_fit(endless(max_time=max_time, loss=slow_loss if slow else "auto"), *draw(problem))


def fit_noise(n_jobs: int, max_time: float) -> dict:
    return timed_fit(endless(max_time=max_time, n_jobs=n_jobs), *noise(1000, 5))


def fit_hard(problem: Problem, n_jobs: int, work: float) -> dict:
    with mock.patch("symgp.engine.budget.DEFAULT_WORK", work):
        return timed_fit(endless(n_jobs=n_jobs), *draw(problem))


def record_turns(problem: Problem, work: float) -> list[dict]:
    """A fit of so much work in one process, with each turn of its jobs that were planned ahead.

    A turn has the work done `before` it, the jobs then `planned`, and the `work` of the first of
    them. `sending` is the processor time that making and pickling that job takes.
    """
    turns, take = [], LookAhead.take

    def recorded(ahead: LookAhead) -> list:
        before, plans, start = ahead._budget.work, ahead.plans, time.process_time()
        pickle.dumps(ahead._job(plans[0], np.inf))
        turn = {"before": before, "sending": time.process_time() - start}
        candidates = take(ahead)
        planned = [plan.seed for plan in plans]
        turns.append(turn | {"planned": planned, "work": ahead._budget.work - before})
        return candidates

    with mock.patch.object(LookAhead, "take", recorded):
        fit_hard(problem, 1, work)
    return turns


def memory_in_long_fit(max_time: float, readings: int) -> list[tuple[float, float]]:
    """Seconds and resident MB at the first report, after each interval, and after the fit."""
    interval, samples = max_time / readings, []
    start = time.perf_counter()

    def on_progress(progress: object) -> None:
        seconds = time.perf_counter() - start
        if not samples or seconds // interval > samples[-1][0] // interval:
            samples.append((seconds, megabytes("VmRSS")))

    endless(max_time=max_time).fit(*noise(1000, 5), on_progress=on_progress)
    return [*samples, (time.perf_counter() - start, megabytes("VmRSS"))]


def memory_after_fits(counts: list[int], max_time: float) -> list[float]:
    """Resident MB after each of these numbers of fits. Every fit has new data and a new seed."""
    samples = []
    for count in range(1, max(counts) + 1):
        X, errors = noise(1000, 5, seed=count)
        y = X[:, 0] * np.sin(X[:, 1]) + X[:, 2] / X[:, 3] + 0.05 * errors
        symgp.SymbolicRegressor(max_time=max_time, random_state=count).fit(X, y)
        if count in counts:
            gc.collect()
            samples.append(megabytes("VmRSS"))
    return samples
