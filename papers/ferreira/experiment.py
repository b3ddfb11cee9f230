"""The three experiments of Ferreira (2006), chapter 6, at her settings."""

from dataclasses import replace

import numpy as np
import sympy
from sklearn.datasets import load_iris

from symgp import GEPOptions, Limits
from symgp.algebra.language import Language
from symgp.algebra.primitives import resolve_primitives
from symgp.engine.budget import Budget
from symgp.experiments.fingerprint import Pinned
from symgp.experiments.grid import repeat
from symgp.gep.roulette import Roulette
from symgp.methods.gep_cells import evolve_cells
from symgp.semantics.dataset import Dataset
from symgp.semantics.values import evaluate

ARITHMETIC = ("+", "-", "*", "/")
# The chromosome's shape is her only limit on a formula.
NO_LIMITS = Limits(max_size=10_000, max_depth=100)
SELECTION_RANGE = 100  # percent

SEXTIC = {
    f"{count} ADF{'s' * (count > 1)}": GEPOptions(
        50, 200, genes=count, head=6, cells=3, cell_head=4, constants=0
    )
    for count in (1, 2, 3, 4)
}
KEPLER = {
    "one gene": GEPOptions(10, 50, genes=1, head=7, constants=0),
    "two linked genes": GEPOptions(10, 50, genes=2, head=7, linking="*", constants=0),
    "two ADFs": GEPOptions(10, 50, genes=2, head=5, cells=3, cell_head=4, constants=0),
}
# A run ends once it has her result, with one row wrong.
IRIS = {
    "5 ADFs": GEPOptions(50, 20_000, target_loss=1, genes=5, head=7, cell_head=7, constants=0),
}
DISTANCES = (0.72, 1.0, 1.52, 5.2, 9.53, 19.1)
PERIODS = (0.61, 1.0, 1.84, 11.9, 29.4, 83.5)


def evolved(columns, primitives, outputs, error_of, max_fitness, options, seed):
    """The best individual, and what is recorded of every run."""
    table = np.array(list(columns.values()), dtype=float)
    rows = table.shape[1]
    data = Dataset(tuple(map(sympy.Symbol, columns)), table, np.zeros(rows), np.ones(rows))
    language = Language(data.symbols, resolve_primitives(primitives), NO_LIMITS)
    options, budget = replace(options, selection=Roulette(max_fitness)), Budget()
    improvements = []

    def note(individual):
        if individual.error < (improvements[-1][1] if improvements else np.inf):
            # The founders are generation 0, and each later one has one copy beside its children.
            generation = max(budget.evaluations - 2, 0) // (options.population_size - 1)
            improvements.append((generation, individual.error))

    rng = np.random.default_rng(seed)
    best, program, _ = evolve_cells(language, data, outputs, error_of, options, budget, rng, note)
    return best, {
        "success": best.error <= options.target_loss,
        "fitness": max_fitness - best.error,
        "generation": improvements[-1][0],
        "program": program.latex(),
    }


def regression(name, inputs, target, law, primitives, tolerance, options, seed):
    """A case scores 100 less its error in percent, and a full 100 within the tolerance."""

    def error_of(values):
        percents = 100 * np.abs(values[0] / target - 1)
        return np.minimum(percents, SELECTION_RANGE) @ (percents > tolerance)

    max_fitness = SELECTION_RANGE * len(target)
    best, record = evolved({name: inputs}, primitives, 1, error_of, max_fitness, options, seed)
    elsewhere = np.geomspace(1.1, 50, 20)
    values = evaluate(best.expressions[0], [name], elsewhere[None])
    return {**record, "is_law": np.allclose(values, law(elsewhere), rtol=1e-8, atol=0)}


def sextic(options, seed):
    def law(x):
        return x**6 - 2 * x**4 + x**2

    points = np.random.default_rng(2006).uniform(-1, 1, 50)
    return regression("x", points, law(points), law, ARITHMETIC, 0.01, options, seed)


def kepler(options, seed):
    def law(distance):
        return distance**1.5

    primitives = (*ARITHMETIC, "sqrt")
    return regression("D", DISTANCES, np.array(PERIODS), law, primitives, 2.0, options, seed)


def kepler_by_squares(options, seed):
    """The same with the fitness 1/(1 + mean squared error), to see what it changes."""
    periods = np.array(PERIODS)

    def error_of(values):
        if np.all(np.abs(values[0] / periods - 1) <= 0.02):
            return 0.0
        return 1 - 1 / (1 + np.mean((values[0] - periods) ** 2))

    return evolved({"D": DISTANCES}, (*ARITHMETIC, "sqrt"), 1, error_of, 1.0, options, seed)[1]


def iris(options, seed):
    """A row is right if its own class's cell, and no other, is above 0.5."""
    measurements, classes = load_iris(return_X_y=True)
    wanted = classes == np.arange(3)[:, None]

    def rows_wrong(values):
        return np.count_nonzero(((values > 0.5) != wanted).any(axis=0))

    columns = dict(zip("abcd", measurements.T, strict=True))
    return evolved(columns, ARITHMETIC, 3, rows_wrong, len(classes), options, seed)[1]


# Each experiment's variants, and its runs for each of them.
PLAN = {
    sextic: (SEXTIC, 100),
    kepler: (KEPLER, 100),
    kepler_by_squares: (KEPLER, 100),
    iris: (IRIS, 10),
}
# The stored runs stand through edits to the code, and under any version of Python.
SETUPS = {
    sextic: Pinned("adf894b32088"),
    kepler: Pinned("a8d6c2693686"),
    kepler_by_squares: Pinned("3516a703ca63"),
    iris: Pinned("fef3cc46a4fe"),
}
QUICK_RUNS, QUICK_GENERATIONS = 2, 10


def run(results, quick, n_jobs=None, on_record=None):
    """Run what the folder `results` does not hold yet."""
    for function, (variants, runs) in PLAN.items():
        if quick:
            runs = QUICK_RUNS
            variants = {n: replace(o, generations=QUICK_GENERATIONS) for n, o in variants.items()}
        grid = {"seed": range(runs), "options": variants}
        store = results / f"{function.__name__}.jsonl"
        repeat(
            function, grid, n_jobs=n_jobs, store=store, on_record=on_record, setup=SETUPS[function]
        )
