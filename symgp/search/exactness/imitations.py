"""Parts of a formula that, on the rows, only imitate something simpler."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from sympy import Abs, Add, Mul, Pow

from symgp.algebra.interning import Interned
from symgp.algebra.primitives import primitive_of
from symgp.algebra.rewriting.exact_builder import ExactBuilder, whole
from symgp.algebra.sites import replace, walk
from symgp.semantics.dataset import Dataset
from symgp.semantics.values import Values

_MAX_STRETCH = 0.2
_ROWS = 200


def straightened(root: Interned, builder: ExactBuilder, data: Dataset) -> Iterator[Interned]:
    """The formula with a function that is used over a short stretch made a line or a parabola.

    A search meets `x` as `1e6*sin(1e-6*x)`, whose constants have no best values.
    """
    values = Values(data.symbols, data.columns[:, :_ROWS])
    for path, node in walk(root):
        if len(node.args) != 1 or node.head in (Add, Mul, Pow) or builder.is_constant(node):
            continue
        inputs = values.of(node.args[0])
        low, high = float(inputs.min()), float(inputs.max())
        if not 0 < high - low < _MAX_STRETCH:
            continue
        primitive = primitive_of(node.head, 1)
        ends = np.array([low, high])
        first, last = np.broadcast_to(primitive.partials[0](ends), 2).tolist()
        if abs(last - first) < _MAX_STRETCH * abs(first):
            centre, degree, factor = (low + high) / 2, 1, (first + last) / 2
        elif first != last:
            curvature = (last - first) / (high - low)
            centre, degree, factor = low - first / curvature, 2, curvature / 2
        else:
            continue
        height = float(primitive.evaluate(np.float64(centre)))
        offset = builder.raised(builder.add([node.args[0], builder.number(-centre)]), degree)
        part = builder.add([builder.number(height), builder.scale(factor, offset)])
        yield replace(builder, root, path, part)


def unsigned(root: Interned, builder: ExactBuilder) -> Iterator[Interned]:
    """The formula with `u` or `-u` for one `abs(u)` or `sqrt(u**2)`, wherever that stands."""
    for node in dict.fromkeys(node for _, node in walk(root)):
        if node.head is Abs:
            plain = node.args[0]
        elif node.head is Pow and (degree := node.args[1].value) and degree % 1 == 0.5:
            powers = builder.powers(node.args[0])  # A sum is its own base, to the power of 1.
            squares = {base: own for base, own in powers.items() if own % 2 == 0}
            if not squares:
                continue
            roots = builder.term(1, {base: whole(own * degree) for base, own in squares.items()})
            plain = builder.mul(
                [roots, builder.raised(builder.over(node.args[0], 1, squares), degree)]
            )
        else:
            continue
        for sign in (1, -1):
            yield builder.substitute(root, {node: builder.scale(sign, plain)})
