"""Measure the price of each event, and rewrite the table in symgp/engine/costs.py.

It runs a mix of searches and reads the processor's clock whenever an event is counted. The time
since the last event is put down to this one, or to that one if it was paid for in advance.
Every moment of a search thus belongs to some event, and the prices add up to real seconds. Each
event's three prices are then fitted to its times. Run it on an idle machine.

Prices that decide how much fits into a time limit must be bounds, and not averages. They are
measured and printed, but not rewritten: see that each stays well above its measured time.
"""

import argparse
import re
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import numpy as np
import scipy.optimize
import sympy

import symgp
from symgp.algebra.meter import Event
from symgp.engine import costs, time_limit
from symgp.engine.budget import Budget, Portion, price
from symgp.engine.child_process import CallEnding
from symgp.fitting.fitter import load_kernels
from symgp.methods.options import PRESETS
from symgp.operators.catalogue import CATALOGUE

# An event that was seen less often than this keeps its price.
FEWEST_SAMPLES = 3
# These set the time that learners keep free before a deadline, and the sizes of guessers' tables.
BOUNDS = {
    *(Event.CELLS_FINISHED, Event.FEATURES_FINISHED, Event.DEPENDENCY_SEARCH),
    *(Event.DIFFERENCE_TABLE, Event.FORMULA_BANK, Event.FUNCTION_BANK, Event.BANK_PASS),
    *(Event.FORMULA_SOLVED, Event.FUNCTION_SOLVED, Event.SERIES_TRANSFORMED),
    *(Event.SERIES_EXPANDED, Event.LATTICE_REDUCTION, Event.NUMBER_TABLES),
}
ARITHMETIC = ["+", "-", "*", "/"]
U = sympy.Symbol("u")

# For each event, a row of items, values and seconds for each time that it was counted.
Samples = dict[Event, list[list[float]]]


class ThisProcess:
    """This stands in for a child process, whose events could not be timed from here."""

    def call(self, work, seconds):
        values = [None, *work()]
        return SimpleNamespace(ending=CallEnding.RETURNED, value=values[-1])

    def close(self):
        pass


@contextmanager
def recording(samples: Samples) -> Iterator[None]:
    """Time the events that are counted within the block, all in this process."""
    count, spend, last = Budget.count, Budget.spend, time.process_time()
    is_paying, prepaid = False, None

    def timed_count(budget, event, items=0, values=0):
        nonlocal last, prepaid
        count(budget, event, items, values)
        if isinstance(budget, Portion):  # Its whole counts the event too.
            return
        done = prepaid or (None if is_paying else (event, items, values))
        if done is not None:
            samples[done[0]].append([*done[1:], time.process_time() - last])
        prepaid = (event, items, values) if is_paying else None
        last = time.process_time()

    def timed_spend(budget, *arguments, **named):
        nonlocal is_paying
        is_paying = True
        is_paid = spend(budget, *arguments, **named)
        is_paying = False
        return is_paid

    with (
        mock.patch.multiple(Budget, count=timed_count, spend=timed_spend),
        mock.patch.object(time_limit, "_process_like_this_one", ThisProcess),
    ):
        yield


def fitted_prices(table: np.ndarray) -> np.ndarray:
    """Prices that are not negative, with errors taken to grow as the root of the time."""
    design, seconds = np.column_stack([np.ones(len(table)), table[:, :2]]), table[:, 2]
    units = np.maximum(design.mean(axis=0), 1e-300)
    expected = np.full(len(table), seconds.mean())
    for _ in range(10):
        weights = 1 / np.sqrt(expected + 0.01 * seconds.mean())
        shares = scipy.optimize.nnls(design / units * weights[:, None], seconds * weights)[0]
        expected = design / units @ shares
    return shares / units * seconds.sum() / expected.sum()


def tangle(rows: int, columns: int, noise: float = 0.0) -> tuple[np.ndarray, np.ndarray]:
    """Data whose formula is too large to find, so that every stage runs."""
    rng = np.random.default_rng(rows + columns)
    X = rng.uniform(0.5, 3, (rows, columns))
    a, b, c = (X[:, index % columns] for index in range(3))
    y = np.exp(np.sin(1.3 * a * b) - 0.2 * c) + np.log(1 + c**2) / (a + np.cos(2.1 * b) + 1.2)
    return X, y * (1 + noise * rng.normal(size=rows))


def regression(rows: int, columns: int, noise: float = 0.0, **parameters) -> Callable[[], object]:
    model = symgp.SymbolicRegressor(random_state=0, **parameters)
    return partial(model.fit, *tangle(rows, columns, noise))


def default_searches() -> Iterator[tuple[str, Callable[[], object]]]:
    for rows, columns, noise in [
        (40, 1, 0), (300, 2, 0), (1000, 3, 0), (1000, 7, 0), (10_000, 3, 0),
        (100, 2, 0.02), (1000, 3, 0.01), (1000, 7, 0.01), (10_000, 5, 0.01),
    ]:  # fmt: skip
        name = f"auto, {rows} x {columns}, noise {noise}"
        yield name, regression(rows, columns, noise, max_evaluations=12_000)
    for name, primitives in {
        "max": [*ARITHMETIC, "exp", "max", "min", "abs"],
        "gamma": [*ARITHMETIC, "gamma"],
        "a Lambda": [*ARITHMETIC, sympy.Lambda(U, 1 / (1 + sympy.exp(-U)))],
    }.items():
        for rows in (100, 1000):
            yield (
                f"auto with {name}, {rows} rows",
                regression(rows, 2, 0.01, primitives=primitives, max_evaluations=3000),
            )
    for name, prior in {
        "a shape": symgp.Prior(bounds=(0, None), monotonic={"x0": "decreasing"}),
        "units": symgp.Prior(units={"x0": "m", "x1": "m", "x2": "s"}, target_unit="m/s"),
        "a template": symgp.Prior(template="f(x0) + a*g(x1, x2)"),
        "an own formula": symgp.Prior(template="a*sin(b*x0*x1) + c/(d + x2)"),
    }.items():
        for rows in (100, 2000):
            yield (
                f"auto with {name}, {rows} rows",
                regression(rows, 3, 0.01, prior=prior, max_evaluations=3000),
            )


def published_methods() -> Iterator[tuple[str, Callable[[], object]]]:
    options = {name: symgp.GPOptions.preset(name, population_size=200) for name in PRESETS}
    for name, entry in CATALOGUE.items():
        if entry.kind == "mutation":
            options[name] = symgp.GPOptions(
                200, crossover_rate=0.2, mutation_rate=0.8, mutation=name
            )
        elif entry.kind == "crossover" and name not in options:
            options[name] = symgp.GPOptions(200, crossover=name)
    for rows in (100, 1000, 10_000):
        for name, chosen in options.items():
            yield (
                f"gp {name}, {rows} rows",
                regression(rows, 3, method="gp", options=chosen, max_evaluations=3000),
            )
        for method, evaluations in {
            "gp": 40_000,
            "gep": 20_000,
            "adf": 8000,
            "taylor": 4000,
        }.items():
            yield (
                f"{method}, {rows} rows",
                regression(rows, 3, method=method, max_evaluations=evaluations),
            )


def learners() -> Iterator[tuple[str, Callable[[], object]]]:
    for rows, columns, classes in [(150, 4, 3), (600, 30, 2), (2000, 20, 8), (30_000, 6, 2)]:
        X, y = tangle(rows, columns, 0.1)
        labels = np.searchsorted(np.quantile(y, np.arange(1, classes) / classes), y)
        for learner in (symgp.SymbolicClassifier, symgp.SymbolicTransformer):
            for method in ("auto", "gep"):
                model = learner(method=method, max_evaluations=1500, random_state=0)
                yield (
                    f"{learner.__name__} {method}, {rows} x {columns}",
                    partial(model.fit, X, labels),
                )


def guessers() -> Iterator[tuple[str, Callable[[], object]]]:
    """Random input has no law, so every stage runs."""
    rng = np.random.default_rng(0)
    for count, growth in [(12, 2), (20, 3), (30, 1.2), (60, 2), (150, 1.5)]:
        terms = [int(growth**n) + int(rng.integers(1, 100)) for n in range(count)]
        yield f"a sequence of {count}", partial(symgp.guess_sequence, terms)
        coefficients = [Fraction(term % 17 + 1, n + 1) for n, term in enumerate(terms)]
        yield f"a series of {count}", partial(symgp.guess_series, coefficients)
    for count in (12, 20, 40, 100, 300):
        digits = "".join(map(str, rng.integers(10, size=count)))
        yield f"a number of {count} digits", partial(symgp.identify, f"1.{digits}")


WORKLOADS = {
    "search": default_searches,
    "methods": published_methods,
    "learners": learners,
    "guessers": guessers,
}


def rewrite(prices: dict[Event, np.ndarray]) -> None:
    path = Path(costs.__file__)
    source = path.read_text("utf-8")
    for event, numbers in prices.items():
        written = (f"{n:.1e}".replace("e-0", "e-") if n else "0" for n in numbers)
        source = re.sub(rf"(Event\.{event.name}: )\(.*\)", rf"\1({', '.join(written)})", source)
    path.write_text(source, "utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    parser.add_argument("--write", action="store_true", help="rewrite the table of prices")
    options = parser.parse_args()
    load_kernels()
    samples: Samples = defaultdict(list)
    print("measured  priced  workload")
    for group in options.workloads:
        for name, work in WORKLOADS[group]():
            own: Samples = defaultdict(list)
            with recording(own):
                work()
            seconds = sum(row[2] for rows in own.values() for row in rows)
            priced = sum(price(event, *row[:2]) for event, rows in own.items() for row in rows)
            print(f"{seconds:8.2f} {priced:7.2f}  {name}", flush=True)
            for event, rows in own.items():
                samples[event] += rows
    print("\nmeasured  priced   times  event")
    prices = {}
    for event in Event:
        table = np.reshape(samples[event], (-1, 3))
        priced = sum(price(event, *row[:2]) for row in table)
        print(f"{table[:, 2].sum():8.2f} {priced:7.2f} {len(table):7}  {event.name}")
        if len(table) >= FEWEST_SAMPLES and event not in BOUNDS:
            prices[event] = fitted_prices(table)
    if options.write:
        rewrite(prices)


if __name__ == "__main__":
    main()
