"""Does a subtree change the output more at a site of high impact than at one of low impact?"""

from dataclasses import dataclass
from itertools import count, islice
from pathlib import Path

import numpy as np

from symgp.algebra.language import Language, Limits
from symgp.algebra.primitives import resolve_primitives
from symgp.algebra.sites import replace, walk
from symgp.experiments.fingerprint import Pinned
from symgp.experiments.grid import repeat
from symgp.operators.context import Context
from symgp.operators.impact_crossover import ImpactCrossover
from symgp.operators.initialisation import RandomTrees
from symgp.semantics.dataset import Dataset

PRIMITIVES = ["+", "-", "*", "/", "sin", "cos", "exp", "log"]
DONORS, ROWS, FEWEST_NODES = 20, 100, 7


@dataclass(frozen=True)
class BlindCrossover(ImpactCrossover):
    """The control: the same in all but the ranking of the sites, which is random."""

    def ranked_sites(self, root, context, rng):
        paths = [path for path, _ in walk(root) if path]
        return [paths[i] for i in rng.permutation(len(paths))] or [()]


RANKINGS = {
    "magnitude of the mean": ImpactCrossover(),
    "mean magnitude": ImpactCrossover(measure="magnitude"),
    "random (control)": BlindCrossover(),
}
SITES = ("halves", "extremes")
# The stored runs stand through edits to the code, and under any version of Python.
SETUP = Pinned("5da93e65e744")


def insertions(ranking: ImpactCrossover, sites: str, trees: int) -> dict:
    """For each tree, log10 of the median change at high sites over that at low ones."""
    rng = np.random.default_rng(0)
    columns = rng.uniform(-1, 1, (2, ROWS))
    data = Dataset.of(["x", "y"], columns, columns[0])
    context = Context(Language(data.symbols, resolve_primitives(PRIMITIVES), Limits()), data)

    def valid(draw: RandomTrees, fewest: int, rng):
        while True:
            tree = context.builder.intern(draw(context, rng))
            if tree.size >= fewest and context.error(tree) < np.inf:
                return tree

    def change(tree, path, donor) -> float:
        child = replace(context.builder, tree, path, donor)
        if child is context.builder.undefined or context.error(child) == np.inf:
            return np.nan
        return np.abs(context.values.vector(child) - context.values.vector(tree)).mean()

    def log_ratio(index: int) -> float | None:
        rng = np.random.default_rng([1, index])  # so that every ranking meets the same trees
        tree = valid(RandomTrees(), FEWEST_NODES, rng)
        donors = [valid(RandomTrees("grow", (1, 3)), 1, rng) for _ in range(DONORS)]
        ranked = ranking.ranked_sites(tree, context, rng)
        ranks = rng.integers((len(ranked) + 1) // 2 if sites == "halves" else 1, size=(DONORS, 2))
        changes = np.array(
            [
                (change(tree, ranked[-1 - high], donor), change(tree, ranked[low], donor))
                for donor, (high, low) in zip(donors, ranks, strict=True)
            ]
        )
        defined = changes[np.isfinite(changes).all(axis=1)]
        if not len(defined) or not (medians := np.median(defined, axis=0)).all():
            return None
        return round(float(np.log10(medians[0]) - np.log10(medians[1])), 3)

    ratios = (ratio for ratio in map(log_ratio, count()) if ratio is not None)
    return {"log_ratios": list(islice(ratios, trees))}


def measure_validity(trees: int, store: Path, n_jobs: int | None = None) -> list[dict]:
    grid = {"ranking": RANKINGS, "sites": SITES, "trees": [trees]}
    return repeat(insertions, grid, store=store, n_jobs=n_jobs, setup=SETUP)
