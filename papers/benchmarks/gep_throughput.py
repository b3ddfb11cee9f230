"""Individuals scored a second by symgp's GEP and by geppy, side by side on one core.

Both get the same rows, primitives, gene shape, population, selection and operator rates. geppy
evaluates whole NumPy columns, and its count is of the individuals that it scored. Times are CPU
time, and symgp's is that of a whole fit. A repeat is an individual whose formula was scored before
in its run: symgp remembers its error, and geppy computes it again. Needs `pip install geppy`.
"""

import argparse
import operator
import random
import time
from dataclasses import dataclass, replace
from functools import partial, reduce
from pathlib import Path

import geppy
import numpy as np
from deap import base, creator, tools
from tables import RESULTS, publish
from threadpoolctl import threadpool_limits

import symgp
from symgp.experiments.random_formulas import random_problems
from symgp.experiments.tables import ResultsTable
from symgp.gep.breeding import RATES
from symgp.gep.roulette import Roulette
from symgp.operators.selection import Tournament

FUNCTIONS = {
    **{"add": np.add, "sub": np.subtract, "mul": np.multiply, "div": np.divide},
    **{"sqrt": np.sqrt, "log": np.log, "sin": np.sin, "cos": np.cos},
}
ROWS, POPULATION, GENES, HEAD = 1000, 200, 3, 6
CONSTANT_RANGE = (-5.0, 5.0)
NOISE = 0.01  # so that neither stops early on an exact fit
SELECTIONS = {
    "roulette": (Roulette(), tools.selRoulette),
    "tournament": (Tournament(7), partial(tools.selTournament, tournsize=7)),
}


@dataclass(frozen=True)
class Measurement:
    """The individuals that one run scored, how many of them were repeats, and its CPU time."""

    individuals: int
    repeats: float
    seconds: float


def measure_symgp(X, y, selection: str, constants: int, generations: int) -> Measurement:
    options = symgp.GEPOptions(
        POPULATION,
        generations,
        selection=SELECTIONS[selection][0],
        genes=GENES,
        head=HEAD,
        cells=0,
        constants=constants,
        constant_range=CONSTANT_RANGE,
    )
    model = symgp.SymbolicRegressor("gep", list(FUNCTIONS), options=options, random_state=0)
    start = time.process_time()
    statistics = model.fit(X, y).result_.statistics
    seconds = time.process_time() - start
    count = statistics.evaluations
    return Measurement(count, statistics.repeat_share * count, seconds)


def draw() -> float:
    """A random constant. Given a bound method, geppy would copy its generator with every gene."""
    return random.uniform(*CONSTANT_RANGE)


def geppy_toolbox(variables: int, constants: int) -> geppy.Toolbox:
    primitives = geppy.PrimitiveSet("main", [f"x{i}" for i in range(variables)])
    for name, function in FUNCTIONS.items():
        primitives.add_function(function, function.nin, name=name)
    gene = partial(geppy.Gene, primitives, HEAD)
    if constants:
        primitives.add_rnc_terminal()
        gene = partial(geppy.GeneDc, primitives, HEAD, draw, constants)
    toolbox = geppy.Toolbox()
    toolbox.register(
        "individual", creator.Individual, gene, GENES, lambda *genes: reduce(operator.add, genes)
    )
    toolbox.register("compile", geppy.compile_, pset=primitives)
    toolbox.register(
        "mut_point", geppy.mutate_uniform, pset=primitives, ind_pb=RATES["mutation"], pb=1
    )
    by_rate = {
        "mut_inversion": geppy.invert,
        "mut_is_transposition": geppy.is_transpose,
        "mut_ris_transposition": geppy.ris_transpose,
        "mut_gene_transposition": geppy.gene_transpose,
        "cx_one_point_recombination": geppy.crossover_one_point,
        "cx_two_point_recombination": geppy.crossover_two_point,
        "cx_gene_recombination": geppy.crossover_gene,
    }
    if constants:
        by_rate |= {"mut_dc_inversion": geppy.invert_dc, "mut_dc_transposition": geppy.transpose_dc}
        toolbox.register("mut_dc", geppy.mutate_uniform_dc, ind_pb=RATES["dc_mutation"], pb=1)
        redraw = partial(geppy.mutate_rnc_array_dc, rnc_gen=draw, ind_pb=RATES["constant_redraw"])
        toolbox.register("mut_constants", redraw, pb=1)
    for name, function in by_rate.items():
        toolbox.register(name, function, pb=RATES[name.partition("_")[2]])
    return toolbox


def measure_geppy(X, y, selection: str, constants: int, generations: int) -> Measurement:
    """One run of geppy. Its repeats are counted after the clock stops, by the genes' text."""
    random.seed(0)  # geppy draws from the global generator
    columns, variance = np.ascontiguousarray(X.T), y.var()
    toolbox = geppy_toolbox(len(columns), constants)
    scored = []

    def fitness(individual):
        scored.append(individual)
        residual = toolbox.compile(individual)(*columns) - y
        error = residual @ residual / len(y) / variance
        return (1 / (1 + error) if error < np.inf else 0.0,)

    toolbox.register("evaluate", fitness)
    toolbox.register("select", SELECTIONS[selection][1])
    start = time.process_time()
    with np.errstate(all="ignore"):
        population = [toolbox.individual() for _ in range(POPULATION)]
        geppy.gep_simple(population, toolbox, generations, n_elites=1, verbose=False)
    seconds = time.process_time() - start
    distinct = {tuple(map(str, individual)) for individual in scored}
    return Measurement(len(scored), len(scored) - len(distinct), seconds)


def summary(measurements: list[Measurement]) -> tuple[float, float]:
    """Individuals a second, and the share of them that were repeats."""
    individuals = sum(m.individuals for m in measurements)
    seconds, repeats = sum(m.seconds for m in measurements), sum(m.repeats for m in measurements)
    return individuals / seconds, repeats / individuals


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--generations", type=int, default=50)
    parser.add_argument("--problems", type=int, default=3)
    parser.add_argument("--results", type=Path, default=RESULTS)
    options = parser.parse_args()
    creator.create("Fitness", base.Fitness, weights=(1,))
    creator.create("Individual", geppy.Chromosome, fitness=creator.Fitness)
    problems = random_problems(seed=0, count=options.problems)
    samples = [replace(problem, rows=ROWS, noise=NOISE).sample() for problem in problems]
    lines = []
    with threadpool_limits(1):
        for measure in (measure_symgp, measure_geppy):
            measure(*samples[0], "roulette", 10, generations=1)  # imports
        for selection in SELECTIONS:
            for constants in (0, 10):
                ours, theirs = [], []
                for sample in samples:
                    ours.append(measure_symgp(*sample, selection, constants, options.generations))
                    theirs.append(measure_geppy(*sample, selection, constants, options.generations))
                (rate, repeats), (their_rate, their_repeats) = summary(ours), summary(theirs)
                ratio = rate / their_rate
                lines.append(
                    [
                        *(selection, "yes" if constants else "no"),
                        *(f"{rate:,.0f}", f"{repeats:.0%}"),
                        *(f"{their_rate:,.0f}", f"{their_repeats:.0%}"),
                        f"{ratio:.1f}",
                        f"{ratio * (1 - repeats) / (1 - their_repeats):.1f}",
                    ]
                )
    header = ["Selection", "Constants", "symgp", "Repeats", "geppy", "Repeats", "Ratio", "New only"]
    title = f"GEP individuals scored a second on {ROWS:,} rows"
    publish(options.results / "gep-throughput", [ResultsTable(title, header, lines, 2)])


if __name__ == "__main__":
    main()
