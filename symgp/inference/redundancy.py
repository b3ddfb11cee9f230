"""Parameters that no rows like these could determine, and the combinations of them that they do.

In a*b*x, a change of a can be undone by one of b, so the Jacobian has a null space. That is the
form's fault if it has one at other values of the parameters too. A combination is determined if its
gradient is at right angles to that null space everywhere.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import combinations, product
from typing import NamedTuple

import numpy as np
import scipy  # Its subpackages load on first use.
import sympy
from sympy import Add, Mul

from symgp.algebra.interning import InternTable
from symgp.fitting.parameters import Parametric
from symgp.fitting.trial_values import TrialValues

# Rounding leaves singular values of about 1e-16, and a quintic in the calendar year has 1e-12.
_NULL = 5e-14
# A unit vector with less than this in a null space lies outside it.
_OUTSIDE = 1e-6
# At other values rounding may be worse, so only a singular value above this refutes a null space.
_CLEAR = 1e-8
# Those values differ by these factors, one of which softens a step that is too sharp to show its
# parameters' separate effects. Each is also changed by a little of its own.
_FACTORS, _JITTER = (30.0, 1 / 30, 1e3, 1e-3), 0.05
# A formula with more operations is not multiplied out in search of its coefficients.
_MOST_EXPANDED = 20


class Redundancy(NamedTuple):
    """A redundancy lists the positions of `undetermined` parameters, and what is known of them.

    With those that are `spare` held at any values, the rest could still give the same curves.
    There may be fewer `combinations` than it takes to say all that is known.
    """

    undetermined: tuple[int, ...] = ()
    spare: tuple[int, ...] = ()
    combinations: tuple[sympy.Expr, ...] = ()


class _Degeneracy(NamedTuple):
    """A degeneracy is a null space at a point, as orthonormal rows in parameters times `norms`."""

    point: np.ndarray
    norms: np.ndarray
    basis: np.ndarray


def redundancy_of(model: Parametric, point: np.ndarray, positions: Sequence[int]) -> Redundancy:
    """The redundancy among the parameters at these positions. Use it within `np.errstate`.

    >>> from symgp.semantics.dataset import Dataset
    >>> x, a, b, c = sympy.symbols("x a b c")
    >>> data = Dataset.of(["x"], np.arange(9.0)[None], np.arange(9.0))
    >>> redundancy_of(Parametric(a * b * x + c, (a, b, c), data), np.ones(3), [0, 1, 2])[::2]
    ((0, 1), (a*b,))
    """
    positions = list(positions)
    if not positions or not len((own := _null_space(model, point, positions)).basis):
        return Redundancy()
    is_suspect = np.linalg.norm(own.basis, axis=0) > _OUTSIDE
    others = _other_points(point, positions, np.array(positions)[is_suspect].tolist())
    spaces = [own, *(_null_space(model, other, positions, _CLEAR) for other in others)]
    if not (nullity := min(len(space.basis) for space in spaces)):
        return Redundancy()
    spaces = [space for space in spaces if len(space.basis) == nullity][:2]
    is_involved = np.linalg.norm(spaces[0].basis, axis=0) > _OUTSIDE
    undetermined = [i for i, flag in zip(positions, is_involved, strict=True) if flag]
    pivots = scipy.linalg.qr(spaces[0].basis, pivoting=True)[2][:nullity]
    found = _determined(model, positions, undetermined, spaces)
    return Redundancy(tuple(undetermined), tuple(positions[i] for i in pivots), tuple(found))


def value_and_gradient(
    expr: sympy.Expr, parameters: Sequence[sympy.Symbol], point: np.ndarray
) -> tuple[float, np.ndarray]:
    """Those of a formula in the parameters alone."""
    table, values = InternTable(), TrialValues(dict(zip(parameters, point, strict=True)))
    node, gradient = table.intern(expr), np.zeros(len(point))
    holders = {table.intern(part) for part in sympy.preorder_traversal(expr) if part.free_symbols}
    for leaf, impact in values.impacts(node, holders):
        gradient[parameters.index(leaf)] += impact
    return float(values.of(node)), gradient


def _other_points(
    point: np.ndarray, positions: list[int], suspects: list[int]
) -> Iterator[np.ndarray]:
    """Points near this one, and others with all the suspects or just one of them rescaled."""
    rng = np.random.default_rng(0)
    changes = [([], 1.0), *product([suspects, *([i] for i in suspects)], _FACTORS)]
    for (which, factor), jitter in product(changes, (_JITTER, _JITTER**4)):
        other = point.copy()
        other[positions] = np.where(point, point, 1.0)[positions]
        other[positions] *= rng.normal(1, jitter, len(positions))
        other[which] *= factor
        yield other


def _null_space(
    model: Parametric, point: np.ndarray, positions: list[int], cutoff: float = _NULL
) -> _Degeneracy:
    columns = model.jacobian(point)[positions]
    norms = np.abs(columns).max(axis=1)
    norms[norms == 0] = 1.0
    padded = np.pad(columns / norms[:, None], ((0, 0), (0, len(columns))))
    _, sizes, directions = np.linalg.svd(padded.T, full_matrices=False)
    return _Degeneracy(point, norms, directions[sizes <= cutoff * sizes[0]])


def _determined(
    model: Parametric, positions: list[int], undetermined: list[int], spaces: list[_Degeneracy]
) -> Iterator[sympy.Expr]:
    """Independent combinations that are determined, the formula's own first."""
    symbols = [model.parameters[i] for i in undetermined]
    wanted, known = len(symbols) - len(spaces[0].basis), np.empty((0, len(positions)))
    is_involved = np.isin(positions, undetermined)
    for candidate in _candidates(model, symbols):
        if len(known) == wanted:
            return
        units = []
        for space in spaces:
            gradient = value_and_gradient(candidate, model.parameters, space.point)[1][positions]
            gradient = gradient / space.norms * is_involved
            units.append(gradient / np.abs(gradient).max())
        leaks = [
            np.abs(space.basis @ unit).max() for space, unit in zip(spaces, units, strict=True)
        ]
        if all(leak < _OUTSIDE for leak in leaks):
            more = np.vstack([known, units[0]])
            if np.linalg.matrix_rank(more, _OUTSIDE) == len(more):
                known = more
                yield candidate


def _candidates(model: Parametric, symbols: list[sympy.Symbol]) -> Iterator[sympy.Expr]:
    """The formula's coefficients, simple pairs, and then its coefficients once multiplied out."""
    expr, columns = model.expr, model.data.symbols

    def coefficients(form: sympy.Expr) -> list[sympy.Expr]:
        found = []
        for part in sympy.preorder_traversal(form):
            if part.is_Mul:
                found.append(Mul(*(a for a in part.args if not (a.has(*columns) or a.is_number))))
            elif part.is_Add:
                alike: dict[sympy.Expr, list[sympy.Expr]] = {}
                for term in part.args:
                    coefficient, rest = term.as_independent(*columns, as_Add=False)
                    alike.setdefault(rest, []).append(coefficient)
                found += [Add(*each) for each in alike.values() if len(each) > 1]
        return sorted((each for each in found if each.has(*symbols)), key=sympy.default_sort_key)

    yield from coefficients(expr)
    for a, b in combinations(symbols, 2):
        yield from (a / b, a * b, a + b, a - b)
    if sympy.count_ops(expr) <= _MOST_EXPANDED:
        yield from coefficients(sympy.expand(expr, multinomial=False))
