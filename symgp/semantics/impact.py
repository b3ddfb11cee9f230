"""Impact: how strongly each place in an expression bears on its output.

A site's impact on a row is the derivative of the whole in that site's output. By the chain rule it
is the product of the partial derivatives on the way down from the root.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import reduce
from typing import Any

import sympy

from symgp.algebra.interning import Interned
from symgp.algebra.primitives import primitive_of
from symgp.algebra.sites import Path
from symgp.semantics.values import Values


def backpropagate(
    node: Interned, values: Values, from_above: Any = 1.0, path: Path = ()
) -> Iterator[tuple[Path, Interned, Any]]:
    """Each site with its per-row impact, which is a scalar where it is the same on all rows."""
    yield path, node, from_above
    for index, partial in enumerate(_partials(node, values)):
        # The constant partial of a sum needs no pass over the rows.
        below = from_above if isinstance(partial, int) and partial == 1 else from_above * partial
        yield from backpropagate(node.args[index], values, below, (*path, index))


def _partials(node: Interned, values: Values) -> list[Any]:
    """The node's derivative in each of its arguments."""
    if not node.args:
        return []
    if node.head is sympy.Add:
        return [1] * len(node.args)
    primitive = primitive_of(node.head, len(node.args))
    outputs = [values.of(arg) for arg in node.args]
    if primitive.arity == len(outputs):
        return [partial(*outputs) for partial in primitive.partials]
    # A flattened product or extreme: each argument against all the others combined.
    return [
        primitive.partials[0](output, reduce(primitive.evaluate, outputs[:i] + outputs[i + 1 :]))
        for i, output in enumerate(outputs)
    ]
