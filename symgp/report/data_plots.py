"""Plots of the rows: the fit, the residuals and the rivals, with error bands and outliers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import sympy
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from symgp.algebra.printing import text
from symgp.inference.noise_estimate import NoiseEstimate
from symgp.methods.record import Run
from symgp.process.notices import collected_warnings
from symgp.report.canvas import (
    AS_TEXT,
    BESIDE_A_POINT,
    FAINT,
    FORMULA,
    OUTLIERS,
    POINTS,
    RIVALS,
    legible,
)
from symgp.report.findings import are_set_aside, probability_text
from symgp.semantics.values import evaluate

_CURVE_POINTS = 600
_MOST_TICK_GAPS = 6
# Data gets a logarithmic axis if it spans this ratio, and its median is this far below its top.
_WIDE_RANGE, _LOW_MEDIAN = 1e3, 20
_CROWD = 200  # More points than this are drawn smaller and fainter.
_MOST_NUMBERED = 5  # The row numbers of more outliers would hide each other.
# The axis grows by at most this share of its height, each way, to hold an outlier.
_OUTLIER_REACH = 0.6
_EDGE = 0.03  # A farther outlier is drawn this share of the height inside the frame.
_RIVALS_BEYOND = 0.25  # Rivals are drawn this share of the range beyond the rows.
_LEGEND: dict[str, Any] = {
    "loc": "lower center",
    # Within the axes it could hide an outlier, and just over them the axis's power of ten.
    "bbox_to_anchor": (0.5, 1.05),
    "frameon": False,
    "fontsize": "small",
    "handlelength": 1.4,
    "labelspacing": 0.3,
    "columnspacing": 1,
}


def draw_fit(ax: Axes, run: Run, expr: sympy.Expr) -> None:
    """The curve through the data, or with several variables the data against the formula."""
    abscissa = _Abscissa(run, [expr])
    abscissa.label(ax, run.target)
    if (data := run.sample) is not None:
        if _is_wide(data.target[~run.is_outlier]):
            ax.set_yscale("log")
        _scatter(ax, run, abscissa.values, data.target, expected=abscissa.predicted)
    places, columns = abscissa.points()
    curve = evaluate(expr, run.names, columns)
    ax.plot(places, curve, color=FORMULA, linewidth=1.2, label="formula", zorder=3)
    _bands(ax, run, expr, abscissa)
    ax.legend(**_LEGEND, ncols=3)


def draw_residuals(ax: Axes, run: Run, expr: sympy.Expr) -> None:
    """The data less the formula, within the bands."""
    abscissa = _Abscissa(run, [expr])
    curve = evaluate(expr, run.names, abscissa.points()[1])
    _bands(ax, run, expr, abscissa, about=curve)
    _scatter_residuals(ax, run, expr, abscissa)
    ax.axhline(0, color=FORMULA, linewidth=1.2)


def draw_rivals(ax: Axes, run: Run, _: sympy.Expr) -> None:
    """The likeliest rivals less the chosen formula, over its residuals and out to where they part.

    The curves themselves would lie on top of one another.
    """
    advice, rivals, chosen = (
        run.result.next_measurement,
        run.rivals[: 1 + len(RIVALS)],
        run.formula(),
    )
    abscissa = _Abscissa(run, [rival.expression for rival in rivals])
    next_place = advice.point[abscissa.name] if advice and abscissa.name is not None else None
    places, columns = abscissa.points(_RIVALS_BEYOND, next_place)
    curves = np.array([evaluate(rival.expression, run.names, columns) for rival in rivals])
    with np.errstate(all="ignore"):
        curves = (curves - curves[0]) / _residual_unit(run, chosen, curves[0])
    if next_place is not None:
        ax.axvline(next_place, color=FAINT, linestyle=":", label="next measurement")
        nearest = np.abs(places - next_place).argmin()
        ax.update_datalim([(next_place, difference) for difference in curves[:, nearest]])
    _scatter_residuals(ax, run, chosen, abscissa)
    for rival, curve, colour in zip(rivals, curves, (FORMULA, *RIVALS), strict=False):
        style = "-" if rival is rivals[0] else "." if abscissa.name is None else "--"
        label = f"{probability_text(rival.probability)}: {text(rival.expression, run.names)}"
        ax.plot(places, curve, style, color=colour, lw=1.2, ms=2, label=legible(label, 60))
    for entry in ax.legend(**_LEGEND).get_texts():
        entry.set(**AS_TEXT)


def _scatter_residuals(ax: Axes, run: Run, expr: sympy.Expr, abscissa: _Abscissa) -> None:
    unit = _residual_unit(run, expr, abscissa.predicted)
    label = f"{'rival' if run.sample is None else 'data'} \N{MINUS SIGN} formula"
    abscissa.label(ax, label if _uneven_noise(run, expr) is None else f"({label}) / noise")
    if run.sample is not None:
        residuals = (run.sample.target - abscissa.predicted) / unit
        _scatter(ax, run, abscissa.values, residuals, expected=np.zeros(len(residuals)))
    ax.ticklabel_format(axis="y", scilimits=(-3, 4), useMathText=True)


def _uneven_noise(run: Run, expr: sympy.Expr) -> NoiseEstimate | None:
    """The noise, if it grows with the value, so that small residuals would vanish beside large."""
    noise = run.result.noise
    if noise is None or not (noise.relative or noise.per_count) or run.has_errors:
        return None
    is_never_zero = noise.deviations(evaluate(expr, run.names, _columns(run))).all()
    return noise if is_never_zero and _has_bands(run, expr) else None


def _residual_unit(run: Run, expr: sympy.Expr, values: np.ndarray) -> np.ndarray | float:
    """What residuals are divided by, where the formula has these values."""
    noise = _uneven_noise(run, expr)
    return 1.0 if noise is None else noise.deviations(values)


def has_one_variable(run: Run, formulas: Sequence[sympy.Expr]) -> bool:
    """Whether the formulas are curves over one column, which can be drawn without rows."""
    return _Abscissa(run, formulas).name is not None


def _columns(run: Run) -> np.ndarray:
    """The sample's columns; without rows, each one's ends and middle."""
    if run.sample is not None:
        return run.sample.columns
    ends = [*run.ranges, *((value, value) for value in run.constants.values())]
    return np.array([(low, low / 2 + high / 2, high) for low, high in ends])


class _Abscissa:
    """What runs along the horizontal axis: the only variable, or else the first formula's value."""

    def __init__(self, run: Run, formulas: Sequence[sympy.Expr]) -> None:
        self._run, self._columns = run, _columns(run)
        symbols = {symbol.name for formula in formulas for symbol in formula.free_symbols}
        used = [name for name in run.inputs if name in symbols] or run.inputs[:1]
        self.name = used[0] if len(used) == 1 else None
        self.predicted = evaluate(formulas[0], run.names, self._columns)
        self.values = (
            self.predicted if self.name is None else self._columns[run.names.index(self.name)]
        )
        self._title = legible(self.name or f"{legible(run.target, 24)} by the formula")

    def label(self, ax: Axes, ylabel: str) -> None:
        if _is_wide(self.values):
            ax.set_xscale("log")
        else:  # Matplotlib leaves room for labels of three digits, but not for years like 1992.5.
            ax.xaxis.set_major_locator(MaxNLocator(_MOST_TICK_GAPS, steps=[1, 2, 5, 10]))
        ax.set_xlabel(self._title, **AS_TEXT)
        ax.set_ylabel(legible(ylabel), **AS_TEXT)

    def points(
        self, beyond: float = 0.0, including: float | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Rising places on the axis, and the columns there: a fine grid, or else the rows.

        The grid reaches a share `beyond` of the range further each way, but does not cross zero.
        """
        if self.name is None:
            order = np.argsort(self.values)
            return self.values[order], self._columns[:, order]
        low, high = self.values.min(), self.values.max()
        margin = beyond * (high - low)
        ends = [
            max(low - margin, low / 2) if low >= 0 and beyond else low - margin,
            min(high + margin, high / 2) if high <= 0 and beyond else high + margin,
            *([] if including is None else [including]),
        ]
        spaced = np.geomspace if _is_wide(self.values) and min(ends) > 0 else np.linspace
        grid = spaced(min(ends), max(ends), _CURVE_POINTS)
        if self.name in self._run.settings.integer:
            grid = np.unique(grid.round())
        # Other columns matter only as named constants, or to a rival in the band.
        typical = np.quantile(self._columns, 0.5, axis=1, method="lower", keepdims=True)
        columns = np.repeat(typical, len(grid), axis=1)
        columns[self._run.names.index(self.name)] = grid
        return grid, columns


def _has_bands(run: Run, expr: sympy.Expr) -> bool:
    """Whether this is the chosen formula, on data that is not exact."""
    return (
        expr == run.formula() and run.result.evidence.level != "exact" and not run.is_beyond_doubles
    )


def _bands(
    ax: Axes,
    run: Run,
    expr: sympy.Expr,
    abscissa: _Abscissa,
    about: np.ndarray | None = None,
) -> None:
    """The 95% bands, or for residuals their distances from the curve that they are `about`."""
    if not _has_bands(run, expr):
        return
    places, columns = abscissa.points()
    bands = {"95% of data": (True, 0.1), "95% for the curve": (False, 0.28)}
    for label, (noise, alpha) in bands.items():
        # Stated errors are drawn as bars, and the curve has no band without an axis of its own.
        if run.has_errors if noise else (abscissa.name is None):
            continue
        with collected_warnings():  # A gap in the domain shows as a gap.
            ends = np.array(run.interval(columns[: len(run.inputs)], noise=noise))
            ends = ends if about is None else (ends - about) / _residual_unit(run, expr, about)
        is_known = np.isfinite(ends).all(axis=0)
        if not is_known.any():
            continue
        limits = ax.dataLim.frozen()
        ax.fill_between(
            places, ends[0], ends[1], is_known, color=FORMULA, alpha=alpha, lw=0, label=label
        )
        if about is not None:  # Its usual width sets the scale, and not its width at a pole.
            ax.dataLim.set(limits)
            ax.update_datalim([(places[0], y) for y in np.median(ends[:, is_known], axis=1)])


def _scatter(ax: Axes, run: Run, x: np.ndarray, y: np.ndarray, expected: np.ndarray) -> None:
    """Draw the rows and fix the vertical axis on them, so that no outlier or pole flattens them.

    `expected` is where the formula puts each row.
    """
    errors, is_crowded, is_outlier = run.held_rows.errors, len(x) > _CROWD, run.is_outlier
    ax.errorbar(
        x[~is_outlier],
        y[~is_outlier],
        None if errors is None else errors[-1][~is_outlier],
        fmt="o",
        color=POINTS,
        markersize=2 if is_crowded else 3.5,
        markeredgewidth=0,
        elinewidth=0.6,
        alpha=0.5 if is_crowded else 0.9,
        label="data",
    )
    ax.update_datalim(np.column_stack([x, expected])[is_outlier])
    ax.autoscale_view()
    if is_outlier.any():
        rows, kind = run.held_rows.row_numbers, "outlier" if are_set_aside(run) else "suspect"
        _mark_outliers(ax, x[is_outlier], y[is_outlier], rows[is_outlier], kind)
    ax.set_autoscaley_on(False)


def _mark_outliers(ax: Axes, x: np.ndarray, y: np.ndarray, rows: np.ndarray, kind: str) -> None:
    """A cross on each outlier, or a triangle at the frame for one that is far off the scale."""
    scale = ax.yaxis.get_transform()
    low, high = scale.transform(np.array(ax.get_ylim()))
    heights = (scale.transform(y) - low) / (high - low)
    is_above, is_below = heights > 1 + _OUTLIER_REACH, heights < -_OUTLIER_REACH
    at_frame = ax.get_xaxis_transform()
    groups = (
        (~is_above & ~is_below, y, ax.transData, "x", kind),
        (is_above, np.full(len(y), 1 - _EDGE), at_frame, "^", f"far {kind}"),
        (is_below, np.full(len(y), _EDGE), at_frame, "v", f"far {kind}"),
    )
    for members, levels, transform, marker, label in groups:
        if not members.any():
            continue
        places = x[members], levels[members]
        ax.plot(*places, marker, color=OUTLIERS, ms=4.5, transform=transform, label=label)
        if len(rows) <= _MOST_NUMBERED:
            offset = (0, 5) if marker == "v" else (0, -11)
            for row, place in zip(rows[members], zip(*places, strict=True), strict=True):
                ax.annotate(str(row), place, offset, transform, ha="center", **BESIDE_A_POINT)
    ax.set_ymargin(0.1)  # room for the numbers, and for the triangles apart from the other rows
    ax.autoscale_view()


def _is_wide(values: np.ndarray) -> bool:
    """Whether they are positive and spread over decades, not just near zero now and then."""
    least, middle, most = values.min(), np.median(values), values.max()
    return bool(least > 0 and most / _WIDE_RANGE > least and middle < most / _LOW_MEDIAN)
