"""Operators on programs of several branches, each of which keeps to its own grammar (Koza 1994)."""

from __future__ import annotations

from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
import sympy

from symgp.algebra.programs.adf_branches import Architecture, Genome
from symgp.operators.initialisation import RandomTrees
from symgp.operators.typed import typed_crossover, typed_mutation, typed_tree


@dataclass(frozen=True)
class RandomBranches:
    """This initialisation draws a random tree for each branch."""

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
    """This crossover cuts the first parent anywhere, and the second in the same branch."""

    architecture: Architecture

    def __call__(
        self, parents: Sequence[Genome], context: object, rng: np.random.Generator
    ) -> list[Genome]:
        at = _pick_branch(parents[0], self.architecture, rng)
        grammar = self.architecture.grammars[at]
        children = typed_crossover([parent[at] for parent in parents], grammar, rng)
        pairs = zip(parents, children, strict=True)
        return [_with_branch(parent, at, child) for parent, child in pairs]


@dataclass(frozen=True)
class BranchMutation:
    """This is subtree mutation in one random branch."""

    architecture: Architecture
    trees: RandomTrees

    def __call__(
        self, parents: Sequence[Genome], context: object, rng: np.random.Generator
    ) -> list[Genome]:
        parent = parents[0]
        at = _pick_branch(parent, self.architecture, rng)
        child = typed_mutation(parent[at], self.trees, self.architecture.grammars[at], rng)
        return [_with_branch(parent, at, child)]


def _with_branch(genome: Genome, at: int, branch: sympy.Basic) -> Genome:
    return (*genome[:at], branch, *genome[at + 1 :])


def _pick_branch(genome: Genome, architecture: Architecture, rng: np.random.Generator) -> int:
    """The index of a random branch, with chances in proportion to their sizes."""
    if len(genome) == 1:
        return 0
    ends = list(accumulate(architecture.builder.intern(branch).size for branch in genome))
    return bisect(ends, rng.random() * ends[-1])
