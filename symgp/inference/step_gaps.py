"""The gaps between rows in which a formula steps from one level to another.

No row says where in its gap a step lies, and no derivative shows that doubt. A sigmoid that is
level on the rows to either side is a step too.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import sympy

from symgp.algebra.interning import Interned, InternTable
from symgp.algebra.sites import Path, walk
from symgp.semantics.values import Values

# The path to a step, and its argument on the nearest rows below and above it.
Gap = tuple[Path, float, float]

# Beyond this argument, `tanh` is within 5% of its level.
_SATURATED = 1.8


class _Switch(NamedTuple):
    """A switch passes between its `levels` where its argument is within its `width` of zero."""

    argument: np.ndarray
    levels: tuple[sympy.Expr, sympy.Expr]
    width: float


def _as_step(site: Interned, values: Values) -> _Switch | None:
    """The site as a step, if it is `sign(u)`, `Heaviside(u)`, `tanh(u)` or `1/(a + b*exp(u))`."""
    if site.head in (sympy.sign, sympy.tanh):
        width = _SATURATED if site.head is sympy.tanh else 0.0
        return _Switch(values.vector(site.args[0]), (sympy.S.NegativeOne, sympy.S.One), width)
    if site.head is sympy.Heaviside:
        return _Switch(values.vector(site.args[0]), (sympy.S.Zero, sympy.S.One), 0.0)
    if site.head is not sympy.Pow or site.args[1].value != -1:
        return None
    terms = site.args[0].args if site.args[0].head is sympy.Add else ()
    if len(terms) != 2:
        return None
    number, term = sorted(terms, key=lambda each: each.value is None)
    if not number.value or not term.expr.has(sympy.exp):
        return None
    argument = np.log(values.vector(term) / float(number.value)) / 2
    return _Switch(argument, (1 / number.expr, sympy.S.Zero), _SATURATED)


def gaps_of(
    node: Interned, values: Values, is_kept: np.ndarray, parameters: Collection[str] | None
) -> tuple[Gap, ...]:
    """The gap of each step among the rows kept. With `parameters`, only of the steps they move."""
    gaps: dict[Interned, Gap] = {}
    for path, site in walk(node):
        if (step := _as_step(site, values)) is None:
            continue
        if parameters is None or any(s.name in parameters for s in site.expr.free_symbols):
            argument = step.argument[is_kept]
            below, above = argument[argument <= 0], argument[argument >= 0]
            if len(below) and len(above) and min(-below.max(), above.min()) > step.width:
                gaps.setdefault(site, (path, float(below.max()), float(above.min())))
    return tuple(gaps.values())


def jumps_in(gaps: Sequence[Gap], form: sympy.Expr, values: Values) -> list[np.ndarray]:
    """For each level of a step, the way there at the points in its gap, and elsewhere 0."""
    table = InternTable()
    node, jumps = table.intern(form), []
    sites = dict(walk(node))
    for path, low, high in gaps:
        step = _as_step(sites[path], values)
        assert step is not None
        is_open = (low < step.argument) & (step.argument < high)
        for level in step.levels if is_open.any() else ():
            with sympy.evaluate(False):
                levelled = table.intern(form.xreplace({sites[path].expr: level}))
            jumps.append(np.where(is_open, values.vector(levelled) - values.vector(node), 0.0))
    return jumps
