"""Functions that a formula uses over so short a stretch that they only imitate a polynomial."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from sympy import Add, Mul, Pow

from symgp.algebra.exact_builder import ExactBuilder
from symgp.algebra.interning import Interned
from symgp.algebra.primitives import primitive_of
from symgp.algebra.sites import replace, walk
from symgp.semantics.dataset import Dataset
from symgp.semantics.values import Values

_MAX_STRETCH = 0.2
_ROWS = 200


def straightened(root: Interned, builder: ExactBuilder, data: Dataset) -> Iterator[Interned]:
    """The formula with one such function replaced by its tangent, or at a peak by a parabola.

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
