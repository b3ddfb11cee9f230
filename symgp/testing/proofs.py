"""Symbolic arguments about one child, which hold wherever the expressions are defined.

False means only that no proof was found.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import sympy

from symgp.algebra.canonical import Builder
from symgp.algebra.interning import Interned
from symgp.algebra.parity import Parity, parity_of
from symgp.algebra.sites import walk

# The relative error that rounding a coefficient to a double, a few times over, can leave.
_ROUNDING = 1e-13
# Expanding takes time that is exponential in these.
_MOST_NODES, _MOST_DEGREE = 60, 16


@np.errstate(all="ignore")
def nearest_on_segment(
    point: np.ndarray, first: np.ndarray, second: np.ndarray
) -> tuple[float, np.ndarray]:
    """The r in [0, 1] for which r*first + (1 - r)*second is nearest the point, and that blend."""
    scale = np.abs(first - second).max()
    direction = (first - second) / scale
    share = float(np.nan_to_num(direction @ ((point - second) / scale) / (direction @ direction)))
    share = min(max(share, 0.0), 1.0)
    return share, share * first + (1 - share) * second


def is_convex_blend(child: Interned, parents: Sequence[Interned]) -> bool:
    """Whether the child is r*p1 + (1 - r)*p2 for a number r in [0, 1], term by term.

    >>> x, y = sympy.symbols("x y")
    >>> *children, p1, p2 = map(Builder().intern, [x + y / 4, x + 2 * y, x + y, x])
    >>> [is_convex_blend(child, [p1, p2]) for child in children]
    [True, False]
    """
    if len(parents) != 2:
        return child in parents
    sums = [node.expr.as_coefficients_dict() for node in (child, *parents)]
    terms = list(dict.fromkeys(term for terms in sums for term in terms))
    point, first, second = np.array([[float(each.get(t, 0)) for t in terms] for each in sums])
    _, blend = nearest_on_segment(point, first, second)
    return bool((np.abs(point - blend) <= _ROUNDING * (np.abs(first) + np.abs(second))).all())


def are_equal(first: Interned, second: Interned, builder: Builder) -> bool:
    """Whether their difference expands to zero."""
    difference = builder.add([first, builder.scale(-1, second)])
    if difference.value is not None:
        return difference is builder.zero
    degree = 1.0
    for _, node in walk(difference):
        if node.head is sympy.Pow and node.args[0].args and node.args[1].value is not None:
            degree *= max(abs(node.args[1].value), 1)
    is_small = difference.size <= _MOST_NODES and degree <= _MOST_DEGREE
    return is_small and sympy.expand(difference.expr) == 0


def has_parity(child: Interned, symbol: sympy.Symbol, parity: Parity, builder: Builder) -> bool:
    """Whether the parity rules show this parity, or else f(-x) and ±f(x) expand to the same.

    >>> x, builder = sympy.Symbol("x"), Builder()
    >>> has_parity(builder.intern(sympy.exp(x) - sympy.exp(-x)), x, "odd", builder)
    True
    """
    if parity_of(child.expr, symbol) == parity:
        return True
    variable = builder.intern(symbol)
    mirrored = builder.substitute(child, {variable: builder.scale(-1, variable)})
    return are_equal(mirrored, builder.scale(1 if parity == "even" else -1, child), builder)
