"""Fitting the place of a step, which no descent can move since its derivative is zero."""

from __future__ import annotations

import numpy as np
import sympy

from symgp.algebra.canonical import Builder
from symgp.algebra.interning import Interned
from symgp.algebra.sites import walk
from symgp.algebra.special.jumps import is_step
from symgp.semantics.fitted import Fitted

# The place is written with the fewest digits that keep it within this middle share of its gap.
_MIDDLE_SHARE = 0.6
# A stretch with fewer rows than this could be given any values, as if they were outliers.
_FEWEST_ROWS = 3
_KINKS = (sympy.Abs, sympy.Max, sympy.Min)


def steps_in(root: Interned) -> list[Interned]:
    """The formula's distinct calls of `sign` and `Heaviside`."""
    return list(dict.fromkeys(node for _, node in walk(root) if node.args and is_step(node.head)))


def with_steps_placed(fitted: Fitted, builder: Builder) -> Fitted:
    """The formula with each step, such as `sign(u - c)`, moved to the gap where it fits best.

    >>> from symgp.semantics.dataset import Dataset
    >>> rows, builder = np.arange(10.0), Builder()
    >>> data = Dataset.of(["x"], [rows], np.sign(rows - 6.4))
    >>> start = Fitted.of(builder.intern(sympy.sign(2.0 * data.symbols[0] - 3.0)), data)
    >>> with_steps_placed(start, builder).node.args[0].args[0].value
    -6.5
    """
    root, weights = fitted.node, fitted.data.weights
    if not (steps := steps_in(root)):
        return fitted
    for step in steps:
        levels = (builder.apply(step.head, side) for side in (builder.minus_one, builder.one))
        below, above = (
            Fitted.of(builder.substitute(root, {step: level}), fitted.data, fitted.cache)
            for level in levels
        )
        if below is None or above is None or step.args[0].head is not sympy.Add:
            continue
        core = _core(step.args[0], fitted, builder)
        losses = weights * (below.residuals / fitted.data.spread) ** 2
        losses -= weights * (above.residuals / fitted.data.spread) ** 2
        if (place := _best_gap(fitted.cache.vector(core), losses)) is not None:
            moved = builder.apply(step.head, builder.add([core, builder.number(-place)]))
            root = builder.substitute(root, {step: moved})
    return Fitted.of(root, fitted.data, fitted.cache) or fitted


def _core(argument: Interned, fitted: Fitted, builder: Builder) -> Interned:
    """The plainest expression that puts the rows in the same order as a step's argument does."""
    varying = builder.add([term for term in argument.args if term.value is None])
    if len(symbols := argument.expr.free_symbols) == 1:
        variable = builder.intern(*symbols)
        order = np.argsort(fitted.cache.vector(variable))
        changes = np.diff(fitted.cache.vector(varying)[order])
        for direction in (1, -1):
            if np.all(direction * changes >= 0):
                return builder.scale(direction, variable)
    leading = varying.args[0] if varying.head is sympy.Add else varying
    return builder.scale(1 / abs(float(leading.coefficient)), varying)


def _best_gap(values: np.ndarray, losses: np.ndarray) -> float | None:
    """A short number between two of the values, below which the losses have the least sum."""
    levels, which = np.unique(values, return_inverse=True)
    if len(levels) < 2:
        return None
    last = int(np.cumsum(np.bincount(which, losses))[:-1].argmin())
    low, high = levels[last : last + 2].tolist()
    middle, reach = (low + high) / 2, _MIDDLE_SHARE * (high - low) / 2
    shortened = (float(f"{middle:.{digits}e}") for digits in range(17))
    return next(each for each in shortened if abs(each - middle) <= reach)


def isolates_rows(fitted: Fitted) -> bool:
    """Whether the steps and kinks that were placed along some column cut off a row or two."""
    sides: dict[frozenset[sympy.Basic], list[np.ndarray]] = {}
    for _, node in walk(fitted.node):
        if (node.head in _KINKS or is_step(node.head)) and (
            argument := node.args[-1]
        ).head is sympy.Add:
            is_placed = argument.args[0].value is not None and len(argument.args) == 2
            if is_placed and (len(node.args) == 1 or node.args[0].value == 0):
                columns = frozenset(argument.expr.free_symbols)
                sides.setdefault(columns, []).append(fitted.cache.vector(argument) > 0)
    counts = (np.unique(each, axis=1, return_counts=True)[1] for each in sides.values())
    return any(count.min() < _FEWEST_ROWS for count in counts)
