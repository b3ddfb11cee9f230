"""An imitation is a part of a formula that, on the rows, equals something simpler.

These rules propose the simpler part. They are not identities, so their forms must be fitted.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from sympy import Abs, Pow

from symgp.algebra.interning import Interned
from symgp.algebra.primitives import primitive_of
from symgp.algebra.rewriting.exact_builder import ExactBuilder, whole
from symgp.algebra.rewriting.rules import Forms, rewrites_at_one_site
from symgp.algebra.sites import walk
from symgp.semantics.dataset import Dataset
from symgp.semantics.values import Values

# The built-in functions bend on a scale of 1, so over a stretch this short a parabola follows them.
_MAX_STRETCH = 0.2
# A line does, if the derivative changes by less than this share along the stretch.
_MAX_BEND = 0.2
# So many rows show about the whole range of an argument.
_SAMPLE_ROWS = 200


def straightened(root: Interned, builder: ExactBuilder, data: Dataset) -> Iterator[Interned]:
    """The formula with a function that is used over a short stretch made a line or a parabola.

    A search meets `x` as `1e6*sin(1e-6*x)`, whose constants have no best values.
    """
    values = Values(data.symbols, data.columns[:, :_SAMPLE_ROWS])

    def is_call(node: Interned) -> bool:
        return len(node.args) == 1 and not builder.is_constant(node)

    def rule(call: Interned) -> Forms:
        inputs = values.of(call.args[0])
        return _local_polynomial(builder, call, float(inputs.min()), float(inputs.max()))

    return rewrites_at_one_site(builder, root, [rule], is_call)


def _local_polynomial(builder: ExactBuilder, call: Interned, low: float, high: float) -> Forms:
    """A call's tangent, or else its parabola about the nearest turning point, on a short range."""
    if not 0 < high - low < _MAX_STRETCH:
        return
    primitive = primitive_of(call.head, 1)
    first, last = np.broadcast_to(primitive.partials[0](np.array([low, high])), 2).tolist()
    if abs(last - first) < _MAX_BEND * abs(first):
        centre, degree, factor = (low + high) / 2, 1, (first + last) / 2
    elif first != last:
        curvature = (last - first) / (high - low)
        centre, degree, factor = low - first / curvature, 2, curvature / 2
    else:
        return
    height = float(primitive.evaluate(np.float64(centre)))
    offset = builder.raised(builder.add([call.args[0], builder.number(-centre)]), degree)
    yield builder.add([builder.number(height), builder.scale(factor, offset)])


def unsigned(root: Interned, builder: ExactBuilder) -> Iterator[Interned]:
    """The formula with `u` or `-u` for one `abs(u)` or `sqrt(u**2)`, wherever that stands.

    `u` may change sign on the rows, since another copy can undo that, as in `abs(u)*sin(abs(u))`.
    """
    for node in dict.fromkeys(node for _, node in walk(root)):
        signed = _signed(builder, node)
        if signed is not None:
            for sign in (1, -1):
                yield builder.substitute(root, {node: builder.scale(sign, signed)})


def _signed(builder: ExactBuilder, node: Interned) -> Interned | None:
    """What an absolute value, or a square root of squares, equals up to its sign."""
    if node.head is Abs:
        return node.args[0]
    degree = node.args[1].value if node.head is Pow else None
    if degree is None or degree % 1 != 0.5:
        return None
    powers = builder.powers(node.args[0])  # A sum is its own base, to the power of 1.
    squares = {base: own for base, own in powers.items() if own % 2 == 0}
    if not squares:
        return None
    roots = builder.term(1, {base: whole(own * degree) for base, own in squares.items()})
    return builder.mul([roots, builder.raised(builder.over(node.args[0], 1, squares), degree)])
