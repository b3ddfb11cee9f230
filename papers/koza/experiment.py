"""Even-5-parity and the 6-multiplexer, with and without ADFs: success rates and Koza's effort."""

import argparse
import math
import statistics
from itertools import product
from pathlib import Path

from symgp import ADFOptions, GPOptions, Limits, evolve
from symgp.experiments.grid import repeat
from symgp.experiments.significance import wilson
from symgp.report import tex
from symgp.semantics.case_table import CaseTable
from symgp.semantics.truth_table import TruthTable

CONFIDENCE = 0.99
# SymPy spells nand and nor with two levels, so 17 levels of primitives are up to 34.
LIMITS = Limits(max_size=1000, max_depth=34)
ARITIES = (2, 3)


def even_parity(*bits):
    return sum(bits) % 2 == 0


def multiplexer(a0, a1, *data):
    return data[a0 + 2 * a1]


PROBLEMS = {
    "even-5-parity": (even_parity, ["d0", "d1", "d2", "d3", "d4"], ["and", "or", "nand", "nor"]),
    "6-multiplexer": (
        multiplexer,
        ["a0", "a1", "d0", "d1", "d2", "d3"],
        ["and", "or", "not", "if"],
    ),
}


def run(seed, problem, adfs, population, generations):
    rule, names, primitives = problem
    table = TruthTable(names)
    wanted = table.column(rule)
    shared = {"population_size": population, "generations": generations, "mutation_rate": 0}
    options = ADFOptions(**shared, arities=ARITIES, flatten=False) if adfs else GPOptions(**shared)
    found = evolve(
        lambda program: table.misses(program, wanted),
        primitives,
        names,
        target=0,
        limits=LIMITS,
        options=options,
        seed=seed,
    )
    # Count the misses again, with the other evaluator and without the table's row order.
    rows = list(product((0, 1), repeat=len(names)))
    values = CaseTable(dict(zip(names, zip(*rows, strict=True), strict=True))).values(found.program)
    misses = sum(value != rule(*row) for value, row in zip(values, rows, strict=True))
    if misses != found.fitness:
        raise RuntimeError(f"the evaluators disagree on {found.program}")
    return {
        "solved": found.reached_target,
        "misses": misses,
        "generation": found.best.generation,
        "evaluations": found.statistics.evaluations,
        "size": found.best.size,
        "program": str(found.program) if found.reached_target else None,
    }


def runs_needed(chance):
    """How many independent runs give at least one success, with probability CONFIDENCE."""
    return 1 if chance >= CONFIDENCE else math.ceil(math.log(1 - CONFIDENCE) / math.log(1 - chance))


def effort(successes, runs, population, generations):
    """Koza's effort, the generation that gives it, and its range over Wilson's interval there.

    `successes` lists the generation of each success. With none there is only a lower end, which
    holds for runs of full length.
    """
    if not successes:
        least = population * (generations + 1) * runs_needed(wilson(0, runs)[1])
        return None, generations, (least, None)

    def solved_by(generation):
        return sum(success <= generation for success in successes)

    def individuals(generation, chance):
        return population * (generation + 1) * runs_needed(chance)

    least, at = min((individuals(g, solved_by(g) / runs), g) for g in successes)
    low, high = wilson(solved_by(at), runs)
    return least, at, (individuals(at, high), individuals(at, low))


def row(records):
    first, runs = records[0], len(records)
    solved = [record for record in records if record["solved"]]
    low, high = wilson(len(solved), runs)
    successes = [record["generation"] for record in solved]
    least, at, ends = effort(successes, runs, first["population"], first["generations"])
    return [
        first["problem"],
        "yes" if first["adfs"] else "no",
        f"{len(solved)}/{runs} ({low:.0%} to {high:.0%})",
        f"{least:,} ({ends[0]:,} to {ends[1]:,})" if solved else f"over {ends[0]:,}",
        str(at),
        f"{statistics.median(record['size'] for record in solved):g}" if solved else "-",
        f"{statistics.median(record['misses'] for record in records):g}",
    ]


def write_tables(records, folder):
    header = ["Problem", "ADFs", "Solved", "Effort", "Generation", "Size", "Misses"]
    rows = [
        row([r for r in records if (r["problem"], r["adfs"]) == (problem, adfs)])
        for problem, adfs in product(PROBLEMS, (False, True))
    ]
    caption = (
        f"Population {records[0]['population']:,}, {records[0]['generations']} generations after "
        "the first. Effort is the number of individuals for a 99% chance of success, with runs "
        "ended at the generation shown. Ranges follow from 95% Wilson intervals; where no run "
        "succeeded, only that bound is given. Size is the median number of nodes in a solution, "
        "and misses are the median over all runs."
    )
    table = tex.table(header, rows, align="llrrrrr", caption=caption, style=r"\footnotesize")
    lines = [f"| {' | '.join(cells)} |" for cells in (header, ["---"] * len(header), *rows)]
    markdown = "\n".join([*lines, "", caption, ""])
    (folder / "table.md").write_text(markdown, "utf-8")
    title = "Boolean problems with and without ADFs"
    (folder / "report.tex").write_text(tex.document(title, table), "utf-8")
    return markdown


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a few tiny runs, as a check")
    parser.add_argument("--runs", type=int, help="seeds for each row (7, or 2 if quick)")
    parser.add_argument("--jobs", type=int, help="worker processes")
    parser.add_argument("--output", type=Path, help="the folder (results, or results-quick)")
    parser.add_argument("--redo", action="store_true", help="repeat stored runs too")
    asked = parser.parse_args(arguments)
    folder = asked.output or Path(__file__).parent / ("results-quick" if asked.quick else "results")
    folder.mkdir(parents=True, exist_ok=True)
    runs, population, generations = (2, 100, 3) if asked.quick else (7, 2000, 50)
    grid = {
        "seed": range(asked.runs or runs),
        "problem": PROBLEMS,
        "adfs": [False, True],
        "population": [population],
        "generations": [generations],
    }
    records = repeat(run, grid, n_jobs=asked.jobs, store=folder / "runs.jsonl", redo=asked.redo)
    print(write_tables(records, folder))


if __name__ == "__main__":
    main()
