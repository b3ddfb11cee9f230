"""The outputs of all of an expression's subtrees, as one matrix."""

from __future__ import annotations

from operator import attrgetter
from typing import NamedTuple

import numpy as np

from symgp.algebra.interning import Interned
from symgp.semantics.values import Values

_MOST_BYTES = 32 << 20


class Subtrees(NamedTuple):
    """These are an expression's distinct subtrees, from small to large, each with its outputs."""

    nodes: list[Interned]
    outputs: np.ndarray


class SubtreeTables:
    """This is a cache of recent parents' subtrees, since a good parent is chosen many times."""

    def __init__(self, values: Values, rows: int) -> None:
        self._values, self._rows = values, rows
        self._tables: dict[Interned, Subtrees] = {}
        self._bytes = 0

    def of(self, root: Interned) -> Subtrees:
        """The subtrees of an expression that is defined on every row; call within `np.errstate`."""
        if root not in self._tables:
            if self._bytes > _MOST_BYTES:
                self._tables, self._bytes = {}, 0
            sites = [root]
            for node in sites:  # The list grows as it is read, which visits it breadth first.
                sites += node.args
            nodes = sorted(dict.fromkeys(sites), key=attrgetter("size"))
            outputs = np.empty((len(nodes), self._rows))
            for index, node in enumerate(nodes):
                outputs[index] = self._values.of(node)
            self._tables[root] = Subtrees(nodes, outputs)
            self._bytes += outputs.nbytes
        return self._tables[root]
