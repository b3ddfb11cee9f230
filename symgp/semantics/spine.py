"""The operations between an expression's root and one site, each seen from the site's side."""

from __future__ import annotations

from collections.abc import Iterator
from functools import reduce
from typing import Any, NamedTuple

from sympy import Add

from symgp.algebra.interning import Interned
from symgp.algebra.primitives import Primitive, primitive_of
from symgp.algebra.sites import Path
from symgp.semantics.values import Values


class SpineStep(NamedTuple):
    """A step is an operation, its arguments' outputs, and the position of the one on the path."""

    primitive: Primitive
    arguments: list[Any]
    position: int

    def with_argument(self, outputs: Any) -> list[Any]:
        """The arguments, with other outputs in place of those of the one on the path."""
        return [outputs if i == self.position else own for i, own in enumerate(self.arguments)]


def steps(node: Interned, path: Path, values: Values) -> Iterator[SpineStep]:
    """The steps from the root down to a site.

    A flat sum or product is given two arguments: the one on the path, and all the others combined.
    """
    for index in path:
        primitive = primitive_of(node.head, len(node.args))
        outputs = [values.of(arg) for arg in node.args]
        if primitive.arity == len(outputs):
            yield SpineStep(primitive, outputs, index)
        else:
            own = outputs.pop(index)
            yield SpineStep(primitive, [own, reduce(primitive.evaluate, outputs)], 0)
        node = node.args[index]


def impact_at(node: Interned, path: Path, values: Values) -> Any:
    """One site's impact on each row, or a scalar, without visiting the other sites."""
    impact = 1.0
    for index in path:
        if node.head is not Add:
            primitive, arguments, position = next(steps(node, (index,), values))
            impact = impact * primitive.partials[position](*arguments)
        node = node.args[index]
    return impact
