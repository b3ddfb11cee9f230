"""Microseconds of CPU for a child of each operator, and for each evaluation that it is charged.

Every operator breeds from one population of 500 random trees of 15 to 45 nodes, in the real loop,
so a figure covers selecting, making and scoring a child. Selections and population steps are run
with subtree crossover. The default search's moves are scored without their fit.
"""

import argparse
import time
from itertools import count, islice
from pathlib import Path

import numpy as np
from tables import RESULTS, publish
from threadpoolctl import threadpool_limits

from symgp.engine.budget import Budget
from symgp.engine.loop import evolve
from symgp.engine.mating import mate
from symgp.experiments.tables import ResultsTable
from symgp.methods.options import GPOptions
from symgp.methods.settings import Settings
from symgp.methods.tree_gp import TreeGP
from symgp.operators.catalogue import CATALOGUE, Entry
from symgp.operators.context import Context
from symgp.operators.initialisation import RandomTrees
from symgp.process.settings import collector_paused
from symgp.semantics.dataset import Dataset

FUNCTIONS = ["add", "sub", "mul", "div", "sqrt", "exp", "log", "sin", "cos"]
POPULATION = 500
SIZES = range(15, 46)
ROWS = (100, 1000)


def context_on(rows: int, budget: Budget) -> Context:
    columns = np.random.default_rng(0).uniform(1, 3, (3, 1000))[:, :rows]
    x, y, z = columns
    data = Dataset.of(["x", "y", "z"], columns, x * np.sin(2 * y) / (1 + z) + np.exp(-x * z))
    return Context(Settings(primitives=FUNCTIONS).language(data), data, meter=budget)


def parents() -> list:
    context, rng = context_on(max(ROWS), Budget()), np.random.default_rng(0)
    trees = (context.builder.intern(RandomTrees()(context, rng)) for _ in count())
    fitting = (tree.expr for tree in trees if tree.size in SIZES and context.error(tree) < 1e6)
    return list(islice(fitting, POPULATION))


def measure(entry: Entry, founders: list, rows: int, generations: int) -> tuple[float, float]:
    """Seconds for a child and for an evaluation. A first generation, not timed, does the set-up."""
    role = "crossover" if entry.parents else entry.kind
    # The slow operators are measured on fewer matings.
    is_slow = entry.kind == "move" or entry.name in ("context_aware", "trait_keeping")
    matings = POPULATION // 10 if is_slow else POPULATION
    rates = {"crossover_rate": 1, "mutation_rate": 0}
    options = GPOptions(POPULATION, generations + 1, **rates, **{role: entry.operator})
    budget, marks = Budget(), []

    class SameParents(TreeGP):
        def founders(self, rng):
            return (self.context.builder.intern(founder).expr for founder in founders)

        def breed(self, population, rng):
            return islice(mate(self.variations, matings, population, self.context, rng), POPULATION)

        def survive(self, population, children):
            marks.append((time.process_time(), budget.evaluations, len(children)))
            return population or children

    algorithm = SameParents(options, context_on(rows, budget))
    with collector_paused():
        evolve(algorithm, budget, np.random.default_rng(0), lambda child: None)
    seconds, evaluations, _ = np.subtract(marks[-1], marks[1])
    return seconds / sum(children for *_, children in marks[2:]), seconds / evaluations


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--operators", nargs="+", choices=CATALOGUE, default=CATALOGUE)
    parser.add_argument("--generations", type=int, default=2)
    parser.add_argument("--results", type=Path, default=RESULTS)
    options = parser.parse_args()
    founders, lines = parents(), []
    with threadpool_limits(1):
        for entry in map(CATALOGUE.get, options.operators):
            costs = [measure(entry, founders, rows, options.generations) for rows in ROWS]
            cells = [f"{1e6 * seconds:,.0f}" for pair in costs for seconds in pair]
            lines.append([entry.name, entry.kind.replace("_", " "), *cells])
    header = ["Operator", "Kind"]
    header += [f"{unit}, {rows:,} rows" for rows in ROWS for unit in ("Child", "Evaluation")]
    table = ResultsTable("Microseconds for a child and for a counted evaluation", header, lines, 2)
    publish(options.results / "operator-cost", [table])


if __name__ == "__main__":
    main()
