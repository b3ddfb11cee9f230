"""Groups of variables whose effects add or multiply, and the data for each group."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import scipy

from symgp.semantics.dataset import Dataset
from symgp.taylor.assessment import CONSISTENT, VIOLATED, Assessment, confidence_from
from symgp.taylor.polynomial import PolynomialFit

Kind = Literal["additive", "multiplicative"]
Groups = tuple[tuple[int, ...], ...]

KINDS: tuple[Kind, Kind] = ("additive", "multiplicative")

# Each pair of columns is tested on so many rectangles.
_RECTANGLES = 64


def interactions(fit: PolynomialFit, axes: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
    """How far each pair of columns is from adding, and from multiplying, in errors.

    Take a row and move one column, the other and both to their values in a second row. On such a
    rectangle a sum has `f00 + f11 = f10 + f01`, and a product `f00 * f11 = f10 * f01`, whatever
    the signs.
    """
    rows = fit.data.columns[:, :_RECTANGLES]
    others = np.roll(rows, 1, axis=1)
    first, second = np.triu_indices(len(axes), 1)
    single = np.eye(len(rows), dtype=bool)[:, axes]
    moves = np.c_[np.zeros(len(rows), dtype=bool), single, single[:, first] | single[:, second]]
    corners = fit.estimate(np.where(moves[:, :, None], others[:, None], rows[:, None]))
    f00, f11 = corners[:1], corners[1 + len(axes) :]
    f10, f01 = corners[1 + first], corners[1 + second]
    tables = np.zeros((2, len(axes), len(axes)))
    tables[0, first, second] = (f00 + f11 - f10 - f01).significance()
    tables[1, first, second] = (f00 * f11 - f10 * f01).significance()
    return tables[0] + tables[0].T, tables[1] + tables[1].T


def components(linked: np.ndarray, axes: Sequence[int]) -> Groups:
    """The connected components of the graph on these axes, whose edges are `linked`."""
    count, labels = scipy.sparse.csgraph.connected_components(linked, directed=False)
    return tuple(tuple(np.asarray(axes)[labels == label].tolist()) for label in range(count))


def groups_from(misfit: np.ndarray, rival: np.ndarray, axes: Sequence[int]) -> Assessment[Groups]:
    """The finest groups that the data shows, given the misfits of one kind and of the other.

    A pair in doubt stays together. A split counts only if the other kind fails across it:
    over a narrow range, noise hides the difference between a sum and a product.
    """
    proved, groups = (
        components(misfit > limit, range(len(axes))) for limit in (VIOLATED, CONSISTENT)
    )
    named = tuple(tuple(axes[i] for i in group) for group in groups)
    if len(proved) == 1:
        return Assessment(named, confidence_from(misfit.max(axis=1).min()))
    across = np.ones(misfit.shape, dtype=bool)
    for group in groups:
        across[np.ix_(group, group)] = False
    contrast = np.sqrt(np.sum(rival[across] ** 2) / 2)
    if contrast < 2 * max(1.0, 2 * misfit[across].max(initial=0.0)):
        return Assessment((tuple(axes),), 0.0)
    return Assessment(named, confidence_from(contrast) if groups == proved else 0.5)


@dataclass(frozen=True, eq=False)
class Split:
    """A split writes the target as `constant` plus, or times, the target of each part.

    Each part has only its own group's columns. Its target is the real one with the fitted
    effect of the other groups taken out, so it keeps the noise and gains the fit's error.
    """

    kind: Kind
    parts: tuple[Dataset, ...]
    constant: float


def split(fit: PolynomialFit, kind: Kind, groups: Groups) -> Split:
    """Give each group a target of its own.

    The other groups' effect is the fit with this group's columns held at an anchor, which is the
    row where the fit is surest.
    """
    data, is_sum = fit.data, kind == "additive"
    rows = fit.estimate(data.columns)
    surest = np.argmin(rows.error) if is_sum else np.argmax(np.abs(rows.in_errors))
    anchor = data.columns[:, surest]
    if is_sum:  # A part that vanishes at zero can be seen to be odd.
        spans_zero = (data.columns.min(axis=1) < 0) & (data.columns.max(axis=1) > 0)
        anchor = np.where(spans_zero & ~fit.basis.is_logged, 0.0, anchor)
        anchor[fit.sign_axes] = data.columns[fit.sign_axes, 0]
    parts = []
    for group in map(list, groups):
        held = data.columns.copy()
        held[group] = anchor[group, None]
        rest = fit.predict(held)
        symbols = tuple(data.symbols[axis] for axis in group)
        part = Dataset(symbols, data.columns[group], data.target, data.weights)
        if is_sum:
            parts.append(part.with_target(data.target - rest))
            continue
        # Where the other factors nearly vanish, a row says little about this one.
        reliability = np.abs(rest / np.abs(rest).max()) if fit.log_unit is None else np.sign(rest)
        with np.errstate(all="ignore"):
            part = part.with_target(np.nan_to_num(data.target / rest, posinf=0.0, neginf=0.0))
        parts.append(part.reweighted(reliability**2))
    return Split(kind, tuple(parts), float(fit.predict(anchor[:, None])[0]))
