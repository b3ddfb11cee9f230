"""Every standard shape of one core, on grids that are read from the core's values.

The core is mapped onto z in [0, 1], and a member of a shape's family has u = start + length*z. The
grids are fine enough that a fit from the closest member reaches the best one.
"""

from __future__ import annotations

import math
from functools import cache

import numpy as np
import sympy

from symgp.algebra.canonical import Builder
from symgp.algebra.interning import Interned, InternTable
from symgp.algebra.shape_table import Placement, StandardShape, s, u
from symgp.bank.expression_table import ExpressionTable
from symgp.bank.teeth import teeth
from symgp.semantics.values import Values

# A peak or a sigmoid has one of these widths, and its centres are this many widths apart.
_WIDTHS, _CENTRE_SPACING = (0.012, 0.03, 0.07, 0.15, 0.33, 0.7), 1.0
# The distance from the rows to a pole or to the edge of a domain.
_GAPS = (0.003, 0.02, 0.1, 0.4, 2.0)
# A kink is tried at so many quantiles; a fit moves it from there.
_VERTICES = 24
# The e-foldings of an exponential over the rows.
_RATES = (0.4, 1.2, 2.5, 5.0, 10.0, 25.0)
# Waves are tried up to so many turns, or one for every two rows, in these steps and phases.
_MOST_TURNS, _TURN_STEP, _PHASES = 64, 0.33, 3
# The scales of an argument that is measured from zero, and how far they reach beyond the rows.
_SCALES, _SCALE_REACH = 24, 3.0
# A core that starts more than so many of its ranges from zero has no use for that zero.
_FURTHEST_ORIGIN = 8.0


@cache
def _variant(form: sympy.Expr, variant: float) -> Interned:
    return InternTable().intern(form.subs(s, variant))


def _evaluated(form: sympy.Expr, arguments: np.ndarray, variant: float) -> np.ndarray:
    """The shape at each argument, which is NaN outside its domain."""
    node = _variant(form, variant)
    return Values([u], arguments.reshape(1, -1), by_row=True).vector(node).reshape(arguments.shape)


def _both_ways(starts: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.r_[starts, -starts], np.r_[lengths, -lengths]


@cache
def _is_symmetric(form: sympy.Expr) -> bool:
    """Whether mirroring the shape gives itself again, up to a factor and an offset."""
    points = np.array([0.3, 0.8, 1.7, 2.9])
    right, left = (_evaluated(form, way * points, 1.0) for way in (1, -1))
    return bool(np.ptp(right - left) < 1e-12 or np.ptp(right + left) < 1e-12)


class ShapeScan:
    """A shape scan tabulates standard shapes of one core, whose `values` on the rows must vary."""

    def __init__(self, builder: Builder, core: Interned, values: np.ndarray) -> None:
        self._builder, self._core, self._values = builder, core, values
        self._low, self._range = float(values.min()), float(np.ptp(values))
        self._z = (values - self._low) / self._range
        self._levels = np.unique(self._z)

    @np.errstate(all="ignore")
    def family(self, shape: StandardShape) -> ExpressionTable:
        """The shape's members that are finite and vary, on the unit interval."""
        if shape.placement is Placement.TEETH:
            return teeth(
                shape.form.func, self._builder, self._core, self._values
            ).on_unit_interval()
        starts, lengths = self._grid(shape)
        arguments = starts[:, None] + lengths[:, None] * self._z
        values = np.vstack([_evaluated(shape.form, arguments, each) for each in shape.variants])

        def expression(index: int) -> Interned:
            variant, place = divmod(index, len(starts))
            return self._member(shape, shape.variants[variant], starts[place], lengths[place])

        return ExpressionTable(values, np.zeros(len(values)), expression).on_unit_interval()

    def _member(
        self, shape: StandardShape, variant: float, start: float, length: float
    ) -> Interned:
        builder, slope = self._builder, float(length / self._range)
        offset = 0.0 if shape.placement is Placement.ORIGIN else float(start - slope * self._low)
        argument = builder.add([builder.scale(slope, self._core), builder.number(offset)])
        bound = {builder.intern(u): argument, builder.intern(s): builder.number(variant)}
        return builder.substitute(builder.intern(shape.form), bound)

    def _grid(self, shape: StandardShape) -> tuple[np.ndarray, np.ndarray]:
        """The start and the length of u for each member."""
        match shape.placement:
            case Placement.ACROSS:
                grid = self._across()
            case Placement.VERTEX:
                between = (self._levels[1:] + self._levels[:-1]) / 2
                centres = np.unique(np.quantile(between, np.linspace(0, 1, _VERTICES)))
                grid = -centres, np.ones(len(centres))
            case Placement.BESIDE:
                gaps = np.array(_GAPS)
                return np.r_[gaps, gaps + 1], np.repeat([1.0, -1.0], len(gaps))
            case Placement.RATE:
                rates = np.array(_RATES)
                return np.r_[0 * rates, -rates], np.r_[-rates, rates]
            case Placement.WAVE:
                turns = np.arange(_TURN_STEP, min(len(self._levels) / 2, _MOST_TURNS), _TURN_STEP)
                phases = np.arange(_PHASES) * math.pi / _PHASES
                return np.tile(phases, len(turns)), np.repeat(math.tau * turns, _PHASES)
            case Placement.ORIGIN:
                return self._from_origin()
        return grid if _is_symmetric(shape.form) else _both_ways(*grid)

    def _across(self) -> tuple[np.ndarray, np.ndarray]:
        # A peak that is narrower than the gaps between rows could only meet a single one.
        widths = [width for width in _WIDTHS if width > np.median(np.diff(self._levels)) / 2]
        # The odd shift keeps a centre off the rows of an even grid, where sinc is undefined.
        pairs = [
            (centre, width)
            for width in widths or _WIDTHS[-1:]
            for centre in np.arange(-0.37 * width, 1 + width, _CENTRE_SPACING * width)
        ]
        centres, chosen = np.array(pairs).T
        return -centres / chosen, 1 / chosen

    def _from_origin(self) -> tuple[np.ndarray, np.ndarray]:
        """Scales from below the least positive value to beyond the greatest."""
        gap = self._low / self._range
        if not 0 <= gap < _FURTHEST_ORIGIN:
            return np.empty(0), np.empty(0)
        least = gap or self._levels[1]
        scales = np.geomspace(least / _SCALE_REACH, (1 + gap) * _SCALE_REACH, _SCALES)
        return gap / scales, 1 / scales
