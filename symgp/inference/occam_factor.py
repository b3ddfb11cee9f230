"""What a formula's constants cost: Laplace's approximation to the integral over their values.

Let each row of E be the change in the formula's values, in units of the noise, when one constant
moves by the width of its prior. The data then narrows the prior by the factor sqrt(det(I + E E')).
Its logarithm is the price of the constants' digits.

Every term has a coefficient, whether or not one is written, and its prior is as wide as it is
large. An offset is a location, whose prior is no wider than the range of what it is added to. So
neither a change of units nor a shift of origin changes the price.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import sympy
from sympy import Add, Mul, Pow

from symgp.algebra.interning import Interned, is_absolute_zero
from symgp.algebra.sites import Path
from symgp.algebra.special.jumps import PERIODIC_JUMPS, is_step
from symgp.inference.noise_models import NoiseModel
from symgp.semantics.dataset import DISTANT_ORIGIN
from symgp.semantics.fitted import Fitted

# For each constant: the share of its prior that lies at about the size that it has.
_NATS_PER_CONSTANT = 0.7
# A constant's effect is usually between these shares of the formula's whole variation. A fainter
# one is a small correction, and a stronger one cancels against others or makes a fast wave. Beyond
# each end, the chance falls as this power of the share.
_FAINT, _FAINT_TAIL = 0.1, 0.5
_STRONG, _STRONG_TAIL = 3.0, 1.0
# A constant with no effect at all pays as one with this share.
_NO_EFFECT = 1e-12
# The widths of the priors of a phase and of a free exponent.
_PHASE_WIDTH, _EXPONENT_WIDTH = 1.8, 1.5
# A wave that turns more than half a cycle from one row to the next can pass through any rows.
_NATS_FOR_ALIASING = 12.0
# One that turns less than this angle over all rows stands in for a polynomial. Its chance falls as
# this power of its angle.
_SLOW_WAVE, _SLOW_TAIL = 2.5, 4.0

# A power of a column takes that column's zero to matter. Where the zero is far from the rows, the
# chance of that falls as this power of its distance. It stays possible, as for kelvins.
_DISTANCE_TAIL, _MOST_FOR_DISTANCE = 1.5, 2.0

# A sigmoid's slope lies within this reach of its steepest argument. With fewer rows than the second
# number on it, it is a step with a spare constant, and pays these nats more than a step does.
_SLOPE_REACH, _FEWEST_ON_A_SLOPE, _NATS_FOR_JUMP = 3.0, 3, 2.0

_SIGMOIDS = (sympy.tanh, sympy.atan, sympy.erf)
_WAVES = (sympy.sin, sympy.cos, sympy.tan)
# The scale of such a function's argument moves outside it, so it is no constant of its own.
_HOMOGENEOUS = (sympy.Abs, sympy.Min, sympy.Max)


class _Effect(NamedTuple):
    """A constant's `change` to the values, and the change that another can make up for."""

    change: np.ndarray
    absorbed: np.ndarray | None = None


def length_of_constants(fitted: Fitted, noise: NoiseModel) -> float:
    """The nats for the values of a formula's constants. Use it within `np.errstate`."""
    data, sites = fitted.data, _EffectWalk(fitted)
    constants = list(sites.constants())
    level = np.ones(len(data))
    table = [fitted.values, level, *(c.change for c in constants)]
    table += [0 * level if c.absorbed is None else c.absorbed for c in constants]
    whitened = noise.whitened(fitted, np.nan_to_num(table, posinf=0.0, neginf=0.0))
    changes, absorbed = np.split(whitened[2:] * math.sqrt(data.repeats), 2)
    changes = _without(changes, absorbed)
    if not np.isfinite(changes).all():
        return math.inf
    stacked = np.vstack([changes.T, np.eye(len(changes))])
    digits = float(np.log(np.abs(np.diagonal(np.linalg.qr(stacked, "r")))).sum())
    nats = digits + _NATS_PER_CONSTANT * (len(changes) - sites.redundant) + sites.surcharge
    variation = np.linalg.norm(_without(whitened[:1], whitened[1:2])) * math.sqrt(data.repeats)
    if fitted.node.value is None and variation > 0:
        shares = np.linalg.norm(_without(changes, whitened[1:2]), axis=1) / variation
        # The outermost offset has no effect on the variation, and is not faint for that.
        shares = shares[[constant.change is not sites.level for constant in constants]] + _NO_EFFECT
        nats += _FAINT_TAIL * float(np.log(np.maximum(_FAINT / shares, 1)).sum())
        nats += _STRONG_TAIL * float(np.log(np.maximum(shares / _STRONG, 1)).sum())
    return nats


def length_of_jumps(fitted: Fitted) -> float:
    """The nats for sigmoids that jump within a row or two, whose place no derivative shows."""
    jumps = 0
    for path, site, impact in fitted.impacts:
        if site.head in _SIGMOIDS or (site.head is sympy.exp and len(path) > 2):
            arguments = fitted.cache.vector(site.args[0])
            # The argument that matters most: for an exponential, where it changes the formula most.
            effects = np.nan_to_num(np.abs(impact * fitted.cache.vector(site)))
            steepest = effects.argmax() if site.head is sympy.exp else np.abs(arguments).argmin()
            on_the_slope = arguments[np.abs(arguments - arguments[steepest]) < _SLOPE_REACH]
            jumps += len(np.unique(on_the_slope)) < _FEWEST_ON_A_SLOPE
    return jumps * (math.log(len(fitted.data)) + _NATS_FOR_JUMP)


def _without(vectors: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """Each vector less its component along its direction, which may be zero."""
    units = directions / (np.abs(directions).max(axis=1, keepdims=True) + 1e-300)
    along = (vectors * units).sum(axis=1) / ((units * units).sum(axis=1) + 1e-300)
    return vectors - along[:, None] * units


class _EffectWalk:
    """A walk over a formula that lists its constants.

    It also counts those that are `redundant`, and adds up a `surcharge` for what derivatives do not
    show. `level` is the change that the outermost offset makes.
    """

    def __init__(self, fitted: Fitted) -> None:
        self._fitted, self._ones = fitted, np.ones(len(fitted.data))
        self._impacts = {path: impact for path, _, impact in fitted.impacts}
        self.redundant, self.surcharge = 0, 0.0
        self.level: np.ndarray | None = None

    def constants(self) -> Iterator[_Effect]:
        return self._of_sum(self._fitted.node, (), None)

    def _values(self, node: Interned) -> np.ndarray:
        return self._fitted.cache.vector(node)

    def _of_sum(self, node: Interned, path: Path, head: Any) -> Iterator[_Effect]:
        """The coefficients and offset of a sum or a single term, which is an argument of `head`."""
        impact = self._impacts[path] * self._ones
        terms = [(node, path)]
        if node.head is Add:
            terms = [(term, (*path, place)) for place, term in enumerate(node.args)]
        has_offset = terms[0][0].value is not None
        offset = terms.pop(0)[0] if has_offset else None
        if offset is not None and is_absolute_zero(offset.value):
            offset, has_offset = None, False
        # A factor outside an exponential is an offset inside it, and is counted there.
        if offset is not None and head is not sympy.exp:
            yield _Effect(self._offset_change(node, offset, impact, head))
        absorbed = impact if has_offset or head is sympy.exp else None
        for term, place in terms:
            yield _Effect(impact * self._values(term), absorbed)
            yield from self._inside(term, place)

    def _offset_change(
        self, total: Interned, offset: Interned, impact: np.ndarray, head: Any
    ) -> np.ndarray:
        if head is None:
            data = self._fitted.data
            self.level = impact * math.hypot(data.spread, float(np.median(data.target)))
            return self.level
        if head in _WAVES:
            return impact * _PHASE_WIDTH
        values = self._values(total)
        largest = np.abs(values).max()
        typical = largest * math.sqrt(np.mean((values / largest) ** 2))
        return impact * min(abs(float(offset.value)), typical)

    def _inside(self, node: Interned, path: Path) -> Iterator[_Effect]:
        """The constants within a term, apart from its coefficient."""
        head, args = node.head, node.args
        if head is Pow and args[1].value is None:
            yield from self._of_sum(args[1], (*path, 1), sympy.exp)
            if args[0].value is None:
                yield from self._of_sum(args[0], (*path, 0), Pow)
        elif head is Pow:
            if isinstance(args[1].value, float):
                scaling = self._impacts[path] * self._values(node)
                yield _Effect(self._impacts[(*path, 1)] * _EXPONENT_WIDTH * self._ones, scaling)
            self._charge_for_origin(args[0])
            yield from self._up_to_scale(args[0], (*path, 0))
        elif is_step(head):  # A step lies in one of the gaps between rows.
            self.surcharge += math.log(len(self._ones))
        else:
            if head in PERIODIC_JUMPS:  # Each float places jumps, which no slope shows.
                self.surcharge += math.log(len(self._ones)) * len(node.expr.atoms(sympy.Float))
            if head in _WAVES:
                self.surcharge += _length_of_pace(self._values(args[0]))
            # The scale inside a logarithm is mostly the same constant as an offset outside it.
            self.redundant += head is sympy.log
            for place, arg in enumerate(args):
                if arg.value is not None:
                    continue
                if head is Mul or (head in _HOMOGENEOUS and place == len(args) - 1):
                    yield from self._up_to_scale(arg, (*path, place))
                else:
                    yield from self._of_sum(arg, (*path, place), head)

    def _charge_for_origin(self, base: Interned) -> None:
        if base.expr.is_Symbol and (width := np.ptp(column := self._values(base))):
            distance = abs(column.max() + column.min()) / 2 / width
            nats = _DISTANCE_TAIL * math.log(max(distance / DISTANT_ORIGIN, 1))
            self.surcharge += min(nats, _MOST_FOR_DISTANCE)

    def _up_to_scale(self, node: Interned, path: Path) -> Iterator[_Effect]:
        """The constants of a part whose scale a constant further out takes up."""
        if node.head is not Add:
            return self._inside(node, path)
        self.redundant += 1
        return self._of_sum(node, path, Mul)


def _length_of_pace(angles: np.ndarray) -> float:
    """The nats for a wave that is too fast for the rows to show, or too slow."""
    gaps = np.diff(np.unique(angles))
    if not len(gaps):
        return 0.0
    slowness = _SLOW_TAIL * math.log(max(_SLOW_WAVE / gaps.sum(), 1))
    return slowness + _NATS_FOR_ALIASING * bool(np.median(gaps) > math.pi)
