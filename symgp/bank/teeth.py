"""Staircases and sawtooth waves of one core: `floor`, `ceiling`, `frac` and the remainder.

No descent can find the period of one of these, since its slope says nothing of its jumps. So the
periods that a person would write are all tried, as exact numbers, which a fit leaves as they are.
"""

from __future__ import annotations

from fractions import Fraction
from functools import lru_cache
from typing import Any

import numpy as np
import sympy

from symgp.algebra.canonical import Builder
from symgp.algebra.interning import Interned
from symgp.algebra.sites import walk
from symgp.bank.expression_table import ExpressionTable
from symgp.semantics.fitted import Fitted
from symgp.semantics.values import Values

# Periods have up to two digits, as 1.5 and 24 have, or are the reciprocals of such numbers.
_MANTISSAS = range(10, 100)
# The rows must show each tooth at so many places, on average, and span so many teeth.
_ROWS_PER_TOOTH, _FEWEST_TEETH = 2, 1.5
# On whole numbers, every phase is tried for periods up to this one.
_LONGEST_SHIFTED = 12
# Staircases are matched on so many rows, and so many of the best matches are tried on them all.
_ROWS_COMPARED, _MATCHES_TRIED = 300, 8


def teeth(head: Any, builder: Builder, core: Interned, values: np.ndarray) -> ExpressionTable:
    """The function at each period and phase that parts the core's `values` in a way of its own.

    >>> builder = Builder()
    >>> table = teeth(sympy.Mod, builder, builder.intern(sympy.Symbol("n")), np.arange(6.0))
    >>> [table.expression(index).expr for index in range(3)]
    [Mod(n, 2), Mod(n, 3), Mod(n + 1, 2)]
    """
    span, is_whole = float(np.ptp(values)), not np.any(values % 1)
    shortest = _ROWS_PER_TOOTH * span / len(np.unique(values))
    grid = _grid(shortest, span / _FEWEST_TEETH, is_whole)
    tops, bottoms, shifts = (
        np.array([(period.numerator, period.denominator, shift) for period, shift in grid], float)
        .reshape(-1, 3)
        .T[..., None]
    )
    turns = (values + shifts) * bottoms / tops
    stairs = np.ceil(turns) if head is sympy.ceiling else np.floor(turns)
    kept = np.sort(np.unique(stairs - stairs[:, :1], axis=0, return_index=True)[1])
    outputs = turns - stairs if head in (sympy.frac, sympy.Mod) else stairs
    outputs = outputs * tops / bottoms if head is sympy.Mod else outputs

    def expression(index: int) -> Interned:
        period, shift = grid[kept[index]]
        argument = builder.add([core, builder.number(shift)])
        if head is sympy.Mod:
            return builder.apply(head, argument, builder.number(period))
        return builder.apply(head, builder.scale(1 / period, argument))

    return ExpressionTable(outputs[kept], np.zeros(len(kept)), expression)


def with_plain_stairs(fitted: Fitted, builder: Builder) -> Fitted:
    """The formula with exact staircases for those in floats, wherever that fits no worse."""
    for site in dict.fromkeys(node for _, node in walk(fitted.node)):
        if site.head in (sympy.floor, sympy.ceiling) and site.expr.has(sympy.Float):
            nearest = _nearest_exact(site, fitted.cache, builder)
            nodes = (builder.substitute(fitted.node, {site: exact}) for exact in nearest)
            trials = (Fitted.of(node, fitted.data, fitted.cache) for node in nodes)
            fitted = min([*filter(None, trials), fitted], key=_misfit)
    return fitted


def _nearest_exact(stairs: Interned, cache: Values, builder: Builder) -> list[Interned]:
    """The exact staircases that agree with this one on the most rows."""
    if len(symbols := stairs.expr.free_symbols) > 1:
        return []
    variable = builder.intern(*symbols)
    values, levels = (cache.vector(node)[:_ROWS_COMPARED] for node in (variable, stairs))
    if not (np.ptp(values) > 0 and np.isfinite(levels).all()):
        return []
    table = teeth(stairs.head, builder, variable, values)
    gaps = levels - table.values
    offsets = np.median(gaps, axis=1).round()
    order = np.count_nonzero(gaps - offsets[:, None], axis=1).argsort(kind="stable")
    return [
        builder.add([table.expression(index), builder.number(int(offsets[index]))])
        for index in order[:_MATCHES_TRIED].tolist()
    ]


def _misfit(fitted: Fitted) -> float:
    return float(fitted.data.weights @ (fitted.residuals / fitted.data.spread) ** 2)


@lru_cache(maxsize=16)
def _grid(shortest: float, longest: float, is_whole: bool) -> list[tuple[Fraction, int]]:
    """The periods in this range with their shifts, the plainest first."""
    low, high = np.floor(np.log10([shortest, longest])).astype(int).tolist()
    periods: set[Fraction] = set()
    for decade in range(low, high + 1):
        unit = Fraction(10) ** decade
        periods |= {unit * m / 10 for m in _MANTISSAS} | {unit * 100 / m for m in _MANTISSAS}
    grid = []
    for period in periods:
        has_phases = is_whole and period.denominator == 1 and period <= _LONGEST_SHIFTED
        if shortest <= period <= longest:
            grid += [(period, shift) for shift in range(int(period) if has_phases else 1)]
    return sorted(grid, key=lambda e: (e[0].numerator * e[0].denominator * (1 + e[1]), e))
