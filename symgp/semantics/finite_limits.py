"""Rows where a formula is 0/0 or the like but has a finite limit, as sin(x)/x has at 0.

Such a row is moved to a point so near that the formula's value there is the limit, to about eight
digits or better. Everything that follows, derivatives included, can then take it for any other row.
The row is approached in steps of a decade, for as long as rounding lets the values be told apart.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
import sympy

from symgp.algebra.interning import Interned, InternTable
from symgp.algebra.sites import walk
from symgp.semantics.impact import backpropagate
from symgp.semantics.values import values_by_name

# The distances from a row that are tried, rising: from a zero, and as shares of any other value.
_FROM_ZERO, _SHARES = 10.0 ** np.arange(-60, 11), np.geomspace(1e-15, 0.1, 71)
# A change between two of them is real if it is so many times the rounding error.
_RESOLVED = 4.0
# Values converge if their last real change is this share of the largest of so many before it.
_SHRUNK, _EARLIER = 0.02, 20
# The limits from two sides are one if they agree to this share, or to within the last change.
_AGREEMENT = 1e-3
_BLOCK_ROWS = 1000


@np.errstate(all="ignore")
def singular_cells(expr: sympy.Expr, names: Sequence[str], columns: np.ndarray) -> np.ndarray:
    """By column and row, whether it makes a zero there that some part of the formula cannot take.

    >>> x = sympy.Symbol("x")
    >>> singular_cells(sympy.log(x), ["x"], np.array([[-1.0, 0.0, 1.0]])).tolist()
    [[False, True, False]]
    """
    root, values = InternTable().intern(expr), values_by_name(expr, names, columns)
    found = np.zeros(columns.shape, bool)
    if not np.isnan(values.vector(root)).any():
        return found
    for node in {node for _, node in walk(root)}:
        for arg in node.args if node.head not in (sympy.Add, sympy.Mul) else ():
            is_singular = np.isnan(values.vector(node)) & (values.vector(arg) == 0)
            found[[names.index(symbol.name) for symbol in arg.expr.free_symbols]] |= is_singular
    return found


@np.errstate(all="ignore")
def at_limits(expr: sympy.Expr, names: Sequence[str], columns: np.ndarray) -> np.ndarray:
    """The columns, with each row where the formula has only a finite limit moved to where it is it.

    A side on which the formula is undefined or unbounded does not count. If two finite limits
    differ, as those of abs(x)/x do, there is none and the row stays.

    >>> x = sympy.Symbol("x")
    >>> moved = at_limits((1 - sympy.cos(x)) / x**2, ["x"], np.zeros((1, 1)))
    >>> ((1 - np.cos(moved)) / moved**2).round(6).tolist()
    [[0.5]]
    >>> at_limits(1 / x, ["x"], np.zeros((1, 1))).tolist()
    [[0.0]]
    """
    cells = singular_cells(expr, names, columns)
    if not len(rows := np.flatnonzero(cells.any(axis=0))):
        return columns
    root, moved = InternTable().intern(expr), columns.copy()
    for block in np.array_split(rows, len(rows) // _BLOCK_ROWS + 1):
        points = columns[:, block]
        sides = [_approach(root, names, points, way) for way in _directions(cells[:, block])]
        places, limits, sizes = map(np.array, zip(*sides, strict=True))
        first, each = np.isfinite(limits).argmax(axis=0), np.arange(len(block))
        are_apart = np.abs(limits - limits[first, each]) > _AGREEMENT * np.fmax.reduce(sizes)
        has_limit = np.isfinite(limits[first, each]) & ~are_apart.any(axis=0)
        moved[:, block[has_limit]] = places[first, :, each].T[:, has_limit]
    return moved


def _directions(cells: np.ndarray) -> Iterator[np.ndarray]:
    """Both ways along all the columns at fault, and along each alone."""
    involved = np.flatnonzero(cells.any(axis=1))
    # Unequal speeds part columns that are at fault for being equal.
    ways = [cells / np.sqrt(np.arange(1, len(cells) + 1))[:, None]]
    if len(involved) > 1:
        ways += [cells * (np.arange(len(cells)) == column)[:, None] for column in involved]
    for way in ways:
        yield from (1.0 * way, -1.0 * way)


def _approach(
    root: Interned, names: Sequence[str], points: np.ndarray, way: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each point, where the limit is best seen, that limit or NaN, and the values' size."""
    steps = np.where(points[..., None] == 0, _FROM_ZERO, np.abs(points[..., None]) * _SHARES)
    ladder = points[..., None] + way[..., None] * steps
    values = values_by_name(root.expr, names, ladder.reshape(len(points), -1))
    outputs = values.vector(root).reshape(ladder.shape[1:])
    effects = (
        np.abs(impact * values.vector(part)) for _, part, impact in backpropagate(root, values)
    )
    rounding = np.finfo(float).eps * sum(np.nan_to_num(each, posinf=0.0) for each in effects)
    rounding = np.where(np.isfinite(outputs), np.reshape(rounding, outputs.shape), np.inf)
    changes = np.abs(np.diff(outputs))
    is_real = changes > _RESOLVED * (rounding[:, 1:] + rounding[:, :-1])
    each, is_level = np.arange(len(outputs)), ~is_real.any(axis=1)
    rungs = np.where(is_level, rounding[:, :-1].argmin(axis=1), is_real.argmax(axis=1))
    earlier = np.minimum(rungs[:, None] + np.arange(_EARLIER), changes.shape[1] - 1)
    largest = np.fmax.reduce(changes[each[:, None], earlier], axis=1)
    converges = is_level | (changes[each, rungs] <= _SHRUNK * largest)
    limits = np.where(converges & np.isfinite(outputs[each, rungs]), outputs[each, rungs], np.nan)
    sizes = np.maximum(np.abs(limits), changes[each, rungs] / _AGREEMENT)
    return ladder[:, each, rungs], limits, sizes
