"""Initialisation, crossover and mutation that keep numbers and truth values apart (Montana 1995).

With one kind only, they are the plain operators.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import sympy

from symgp.algebra.interning import Interned
from symgp.algebra.programs.grammar import Grammar, Kind
from symgp.algebra.sites import pick_site, replace
from symgp.operators.initialisation import RandomTrees
from symgp.operators.subtree_crossover import INNER_RATE, random_cuts, swapped

_TRIES = 20
# A full tree that could have this many times the limit on nodes would only be thrown away.
_HOPELESS_SIZE = 50


def typed_tree(
    trees: RandomTrees, grammar: Grammar, kind: Kind, rng: np.random.Generator
) -> Interned | None:
    """A tree of one kind, by the method and depths of `trees`, made shallower until allowed."""
    builder = grammar.builder

    def subtree(kind: Kind, room: int, must_branch: bool) -> Interned:
        operations = grammar.operations_within(kind, room)
        terminals = () if operations and must_branch else grammar.terminals[kind]
        choice = int(rng.random() * (len(operations) + len(terminals)))
        if choice >= len(operations):
            return terminals[choice - len(operations)].draw(builder, rng)
        operation = operations[choice]
        return operation.call(builder, [subtree(k, room - 1, full) for k in operation.takes])

    depth = int(rng.integers(trees.depths[0], trees.depths[1] + 1))
    full = trees.method == "full" or (trees.method == "ramped" and rng.random() < 0.5)
    widest = max((len(operation.takes) for operation in grammar.operations), default=1)
    while full and widest**depth > _HOPELESS_SIZE * grammar.limits.max_size:
        depth -= 1
    for attempt in range(depth + _TRIES):
        tree = subtree(kind, max(depth - attempt, int(grammar.least_depth[kind])), True)
        if grammar.allows(tree):
            return tree
    return None


def typed_crossover(
    parents: Sequence[sympy.Basic], grammar: Grammar, rng: np.random.Generator
) -> list[sympy.Basic]:
    """Swap two random subtrees of the same kind, giving two children."""
    first, second = grammar.builder.intern(parents[0]), grammar.builder.intern(parents[1])
    for _ in range(_TRIES):
        cuts = random_cuts(first, second, rng)
        if len(grammar.kinds) == 1 or grammar.kind_of(cuts[0][1]) is grammar.kind_of(cuts[1][1]):
            return swapped(first, second, cuts, grammar)
    return list(parents)


def typed_mutation(
    parent: sympy.Basic, trees: RandomTrees, grammar: Grammar, rng: np.random.Generator
) -> sympy.Basic:
    """Put a new random tree in the place of a random subtree of its kind."""
    builder = grammar.builder
    root = builder.intern(parent)
    path, part = pick_site(root, rng.random(), rng.random() < INNER_RATE)
    donor = typed_tree(trees, grammar, grammar.kind_of(part), rng)
    return parent if donor is None else grammar.admit(replace(builder, root, path, donor), parent)
