"""Operators on programs of several branches, each of which keeps to its own grammar (Koza 1994)."""

from __future__ import annotations

from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from symgp.algebra.programs.adf_branches import Architecture, Genome
from symgp.operators.initialisation import RandomTrees
from symgp.operators.typed import typed_crossover, typed_mutation, typed_tree


@dataclass(frozen=True)
class RandomBranches:
    """A random tree for each branch."""

    architecture: Architecture
    trees: RandomTrees

    def __call__(self, context: object, rng: np.random.Generator) -> Genome:
        branches = []
        for grammar in self.architecture.grammars:
            tree = typed_tree(self.trees, grammar, grammar.kind, rng)
            if tree is None:
                raise ValueError(f"no valid program was drawn within {grammar.limits}")
            branches.append(tree.expr)
        return tuple(branches)


@dataclass(frozen=True)
class BranchCrossover:
    """Cut the first parent anywhere, and the second in the same branch."""

    architecture: Architecture

    def __call__(
        self, parents: Sequence[Genome], context: object, rng: np.random.Generator
    ) -> list[Genome]:
        at = _pick_branch(parents[0], self.architecture, rng)
        grammar = self.architecture.grammars[at]
        children = typed_crossover([parent[at] for parent in parents], grammar, rng)
        return [(*p[:at], child, *p[at + 1 :]) for p, child in zip(parents, children, strict=True)]


@dataclass(frozen=True)
class BranchMutation:
    """Subtree mutation in one branch."""

    architecture: Architecture
    trees: RandomTrees

    def __call__(
        self, parents: Sequence[Genome], context: object, rng: np.random.Generator
    ) -> list[Genome]:
        parent = parents[0]
        at = _pick_branch(parent, self.architecture, rng)
        child = typed_mutation(parent[at], self.trees, self.architecture.grammars[at], rng)
        return [(*parent[:at], child, *parent[at + 1 :])]


def _pick_branch(genome: Genome, architecture: Architecture, rng: np.random.Generator) -> int:
    """Each in proportion to its size."""
    if len(genome) == 1:
        return 0
    ends = list(accumulate(architecture.builder.intern(branch).size for branch in genome))
    return bisect(ends, rng.random() * ends[-1])
